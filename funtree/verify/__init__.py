"""Exact answers about trees over their whole input space."""
