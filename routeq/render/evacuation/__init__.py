"""An evacuation in words, on maps, and as a report."""
