"""The local search for the best tree of each size. `trees` has its outline."""

from funtree.small.search.trees import Sizes, search

__all__ = ["Sizes", "search"]
