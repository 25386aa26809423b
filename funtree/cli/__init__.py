"""The `funtree` command, a thin user of the library. `entry` lists its subcommands."""

from funtree.cli.entry import main

__all__ = ["main"]
