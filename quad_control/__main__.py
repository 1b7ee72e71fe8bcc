import sys

from quad_control.cli.main import main

sys.exit(main())
