"""Tables: the Dataset, and everything that becomes one.

A table takes this way from a file to a Dataset:

1. `read` is the door. `files` turns bytes into a `RawTable` of `sources`, which also wraps tables
   in memory. A text file's columns are then `text`, and any other's are `arrays` or `frames`.
2. `assemble` types each column and summarises it, and `plan` decides what the table is. For text,
   it goes by the grammar in `words`, which `parsing` applies to whole columns.
3. The result is a `dataset` of `columns`. `decimals` gives its target and weights as exact numbers.

New rows take the same first step. `rows` then reads them as a tree's schema knows their columns.
"""
