"""`python -m spkexplore`."""

from spkexplore.cli import main

raise SystemExit(main())
