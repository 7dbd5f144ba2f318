"""Evacuating a building. docs/buildings.md describes the model."""
