"""Pruners: trees in, smaller trees out."""
