"""Training between places: the world, the course, and what was learned."""
