"""`python -m ilk` is the `ilk` command."""

import sys

from ilk.cli import main

sys.exit(main())
