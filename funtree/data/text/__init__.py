"""Columns of text, and the numbers, dates and categories that they spell."""
