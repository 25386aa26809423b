"""Steps of a path, printed so that each alpha, typed back in, selects its step."""

from collections.abc import Sequence

from funtree.cli.output import HOW_TO_SEE_ALL
from funtree.core.stats import is_squared
from funtree.pruning.path import Step
from funtree.selection import Scored
from funtree.support.figures import counted, r_squared, ratio, step_cells
from funtree.support.numbers import root_mean
from funtree.support.table import Record
from funtree.support.tabular import aligned, numbered, worth_showing


def record(index: int, row: Step | Scored) -> Record:
    """A step for JSON: `alpha` and `until` are exact, as text."""
    step, figures = _step(row), row.record()
    exact = {"alpha": ratio(step.alpha), "until": ratio(step.until), "approx": figures["alpha"]}
    return {"step": index} | figures | exact


def price(step: Step) -> str:
    """The alpha that selects a step, with its cp."""
    cells = _heading(step)
    return f"alpha {cells['alpha']}" + (f" (cp {cells['cp']})" if cells.get("cp") else "")


def print_steps(rows: Sequence[Step | Scored], *, short: bool, best: int | None = None) -> None:
    """Print a table of steps; if `short`, those at each end and around the `best`."""
    shown = worth_showing(len(rows), best) if short else range(len(rows))
    lines = {
        index: _heading(_step(rows[index]))
        | _figures(rows[index], rows[-1])
        | ({} if best is None else {"chosen": "*" * (index == best)})
        for index in shown
    }
    print(aligned(numbered("step", lines)))
    if len(shown) < len(rows):
        print(f"… {counted(len(rows) - len(shown), 'step')} hidden: {HOW_TO_SEE_ALL}")


def _step(row: Step | Scored) -> Step:
    return row.step if isinstance(row, Scored) else row


def _heading(step: Step) -> Record:
    root_cost = step.schedule.root_cost if step.schedule else None
    return step_cells(step.alpha, step.until, root_cost, floats=False)


def _figures(row: Step | Scored, root: Step | Scored) -> Record:
    found = row.record()
    if isinstance(row, Scored) and isinstance(root, Scored) and is_squared(root.step.tree.stats):
        rmse, se = root_mean(row.error, row.se)
        found |= {"rmse": rmse, "se": se, "r2": r_squared(row.error, root.error)}
        del found["error"]
    names = "leaves", "cost", "error", "rmse", "se", "r2"
    return {name: found[name] for name in names if name in found}
