"""The local search for the best tree of each size. `trees` has its outline."""

from funtree.small.search.trees import search

__all__ = ["search"]
