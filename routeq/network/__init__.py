"""A networkx graph as immutable arrays, and ways to find places on it."""
