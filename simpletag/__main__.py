"""Lets launchers start the command as `-m simpletag`."""

from .cli import main

raise SystemExit(main())
