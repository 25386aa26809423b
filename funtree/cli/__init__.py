"""The `funtree` command, a thin user of the library. `entry` lists its subcommands."""

from funtree.support.garbage import collecting_seldom

with collecting_seldom():
    from funtree.cli.entry import main

__all__ = ["main"]
