"""The pruning explorer: the data that its page holds, and the files that show it."""
