"""The one router of many rows, which is the compiled twin of `core.route`."""
