"""Routes and policies between places, under closures."""
