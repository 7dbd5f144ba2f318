"""Maps, charts and reports, as pages that open with no network."""
