"""Floor plans and buildings as graphs of cells. docs/floors.md gives the formats."""
