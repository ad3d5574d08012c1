"""`python -m metart COMMAND ...` runs metagen, runclass or ustream."""

import sys

from ._commands import COMMANDS, run

if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
    sys.exit(f"usage: python -m metart {{{','.join(COMMANDS)}}} [ARGUMENT...]")
sys.exit(run(sys.argv[1], sys.argv[2:]))
