"""The HTTP service. docs/http.md describes its API, and docs/operating.md how to run it.

A request passes `server` and `protocol` (uvicorn), `middleware` (readiness, the token, origins) and
`app` (FastAPI) to its endpoint in `api`. `runtime` holds what they share: a `replica` of the router
for each thread, the `queues` of slow work, and in `evacuation` the jobs and the plan in force.
"""
