"""Maps, charts and reports, as pages that open with no network. docs/maps.md is the guide."""
