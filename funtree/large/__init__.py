"""The same exact trees from a table that is larger than memory, on threads or on Dask.

`batches` reads a source, and `loading` turns it into the blocks of integer keys that `store`
describes and one of the `engines` keeps. Everything else is a pass over those: a summary of each
block, and a way to merge two summaries.
"""

from funtree.large.predicting import predict_into
from funtree.large.scanning import Scan, scan

__all__ = ["Scan", "predict_into", "scan"]
