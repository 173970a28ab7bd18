from sum21lib.cli import main

raise SystemExit(main())
