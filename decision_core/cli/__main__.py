"""`python -m decision_core.cli`."""

import sys

from decision_core.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
