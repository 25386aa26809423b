"""Trees as values, and the ways to move through them."""
