"""Evacuation: a scenario is placed as a problem, planned, simulated, and summed up as a result."""
