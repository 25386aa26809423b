"""Exit statuses, which follow those of `diff` and of the shell."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    FINDING = 1
    ERROR = 2
    INTERRUPTED = 130
    CLOSED_PIPE = 141
