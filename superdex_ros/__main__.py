import sys

from superdex_ros.cli.main import main

sys.exit(main())
