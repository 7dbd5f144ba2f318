from routeq.cli import program

raise SystemExit(program())
