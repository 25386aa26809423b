"""What a tree says about rows."""
