from calibreport.cli.main import main

raise SystemExit(main())
