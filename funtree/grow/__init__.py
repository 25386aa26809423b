"""Builders: tables in, trees out."""
