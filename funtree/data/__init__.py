"""Tables: the Dataset, and everything that becomes one.

A table takes this way from a file to a Dataset:

1. `read` is the door. `opening` gets the bytes, and `formats` knows them for `parquet`, `arff`, a
   `workbook` or `delimited` text, in whose grid `layout` finds the table. A folder has `parts`.
2. That is a `RawTable` of `sources`, which also wraps arrays, lists and `frames`.
3. `assemble` types each column. For `text`, `notation` decides the meaning, and `parsing` parses.
4. The `plan` decides what the table is, from `summaries` of its columns.
5. The result is a `dataset` of `columns`. `decimals` gives its target and weights as exact numbers.

New rows take the first two steps. `rows` then reads them as a tree's schema knows their columns.

A source may come in batches, parts or workers' shares. Their summaries merge, each decision is made
once from the merged summaries, and batches only apply it. A table in memory is the case of one
batch, so the size of a source cannot change how it is read.
"""
