"""`python -m marl_core`, which is how `torchrun -m` starts the command."""

import sys

from marl_core.cli import main

if __name__ == "__main__":
    sys.exit(main())
