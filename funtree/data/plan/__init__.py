"""The plan by which a table is read."""
