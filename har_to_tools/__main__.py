from har_to_tools.cli.main import main

raise SystemExit(main())
