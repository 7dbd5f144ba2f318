"""Trips that people really made: reading, matching and timing them, for the model to learn."""
