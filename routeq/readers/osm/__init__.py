"""OpenStreetMap files to street graphs. The rules are set out in docs/streets.md."""
