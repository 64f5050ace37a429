from wiretest.cli import main

raise SystemExit(main())
