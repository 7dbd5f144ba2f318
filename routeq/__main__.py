from routeq.cli import main

raise SystemExit(main())
