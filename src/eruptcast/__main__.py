import sys

from eruptcast.cli import start

sys.exit(start())
