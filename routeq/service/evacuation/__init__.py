"""Evacuations in the service: planned in the background, kept in force, and told to callers."""
