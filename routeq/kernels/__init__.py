"""Compiled loops over plain arrays. They check no index: their callers do."""
