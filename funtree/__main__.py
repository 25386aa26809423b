"""`python -m funtree` is the `funtree` command."""

from funtree.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
