"""The HTTP service. docs/http.md describes its API, and docs/operating.md how to run it."""
