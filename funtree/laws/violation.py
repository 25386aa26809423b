"""A broken law, in words and with the evidence."""

from typing import Any, final

from attrs import field, frozen

from funtree.core.stats import Stats
from funtree.core.wording import spell


@final
@frozen
class Violation:
    """`law` does not hold, as `message` tells. `witness` is the row, address or step at fault."""

    law: str
    message: str
    witness: Any = field(hash=False)

    def __str__(self) -> str:
        return f"{self.law}: {self.message}"


def spell_stats(stats: Stats) -> str:
    """Stats on one line, exactly.

    >>> from funtree import Counts
    >>> spell_stats(Counts(("no", "yes"), (1, 0.5)))
    '{no: 1, yes: 1/2}'
    """
    if stats.task == "classification":
        pairs = zip(stats.labels, stats.mass, strict=True)
        return "{" + ", ".join(f"{spell(label)}: {mass}" for label, mass in pairs) + "}"
    return f"{{n: {stats.n}, total: {stats.total}, squares: {stats.squares}}}"
