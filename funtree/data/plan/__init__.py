"""The plan by which a table is read, decided once for the whole of it.

A source may come in batches, parts or workers' shares. Each batch is summarised in values that
merge, the plan is decided from the merged summaries, and batches then only apply it. A table in
memory is the case of one batch, so the size of a source cannot change how it is read.

- `summaries`: what a batch shows of a typed column, and how two such summaries merge.
- `notation`: what a column of text means, and under which decimal mark or order of day and month.
- `table`: each column's role, the target's classes, the levels of categories, and the ids.
"""
