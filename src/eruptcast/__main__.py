import sys

from eruptcast.cli import main

sys.exit(main())
