from calibreport.cli import main

raise SystemExit(main())
