"""The rows of the table of pairs: each kind of model, grown on the same 60 made-up rows.

To add one, add a `Kind` to `KINDS`. Its name starts with the builder or objective that it stands
for, and `has` lists the traits that make it worth having, which a test confirms.
"""

from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import cache, cached_property
from io import StringIO
from itertools import product
from operator import itemgetter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import polars as pl

import funtree as ft
from funtree.cli import main
from tests.objectives import naive
from tests.pairs import plain, sums

SIZES = ["small", "medium", "large"]
# Squared error less the squared targets, so that its losses are negative.
SIGNED = ft.objectives.additive(
    name="signed",
    terms=lambda y: (y,),
    best=lambda n, totals: totals[0] / n,
    loss=lambda n, totals, p: p * (n * p - 2 * totals[0]),
)
OBJECTIVES = naive.EVERY | {
    "linear": ft.objectives.linear(),
    "additive": SIGNED,
    "gamma": ft.objectives.gamma,
    "tweedie": ft.objectives.tweedie(1.5),
    "survival": ft.objectives.survival(event="bought"),
}
AMOUNTS = ("amount", "claims", "price")
REWARDS = {"call": "gain", "mail": "margin", "skip": "nothing"}
UNSEEN = {"flag": [], "zip": [99999]}  # of the categories that are not text


def made_up_row(random):
    """The features all follow x, more or less, so each can be filled in from another."""

    def below(count):
        return int(count * random())

    x = below(4)
    colour = ["red", "red", "green", "blue"][x if random() < 0.6 else below(4)]
    level = x + 2 * (colour == "green") + below(3)
    return {
        "x": x,
        "z": [0.5, 1.25, 1.25, 2.5][x if random() < 0.7 else below(4)],
        "gappy": None if random() < 0.1 + 0.2 * (level > 4) else (x + below(2)) / 2,
        "colour": colour,
        "shape": None if random() < 0.2 else ["disc", "ring"][level > 2 + below(2)],
        "size": SIZES[min(x, 2) if random() < 0.8 else below(3)],
        "flag": level + below(3) > 3,
        "zip": [10115, 80331, 20095][x % 3],
        "code": f"k{x}" if random() < 0.35 else f"k{x}{below(30):02}",
        "day": date(2024, 2, 27) + timedelta(x + below(2)),
        "at": datetime(2024, 3, 1, 6) + timedelta(hours=7 * (level // 3)),
        "w": [0.5, 1, 2.5, 4][below(4)],
        "label": "abc"[min(level // 2, 2)],
        "bought": "no" if level + below(3) < 4 else "yes",
        "amount": (x % 3 + level + below(3)) / 4,
        "claims": below(level),
        "years": [0.5, 1, 2][(x + level) % 3],
        "price": 1 + level * level / 4,
        "gain": level / 2 - 1.5,
        "margin": [-0.5, 0.75, -0.25, 0.5][(x + level // 2) % 4],
        "nothing": 0,
        "stars": [1, 2, 10][min(level // 2, 2)],
    }


_random = Random(3).random
TABLE = [made_up_row(_random) for _ in range(60)]
LATER = [made_up_row(_random) for _ in range(40)]
small_cart = ft.cart(max_depth=3, min_leaf=6)


@dataclass(frozen=True, eq=False)
class Kind:
    """`grow` is any builder. `model` joins the tree that it gives to the table's schema."""

    name: str
    features: str = "x colour"
    target: str = "label"
    grow: Callable = small_cart
    model: bool = False
    objective: str | None = None
    weight: str | None = None
    exposure: str | None = None
    has: str = ""

    @cached_property
    def subject(self):
        """The tree or Model that every column is given."""
        grown = plain.largest(self.grow(self.data))
        return ft.model(grown, self.data) if self.model else grown

    @property
    def tree(self):
        return plain.tree_of(self.subject)

    @property
    def labels(self):
        return getattr(self.tree.stats, "labels", ())

    @property
    def last_label(self):
        return self.labels[-1] if self.labels else None

    @property
    def event(self):
        return "bought" if self.objective == "survival" else None

    @property
    def has_shares(self):
        return bool(self.labels) and not self.rewards

    @property
    def measure(self):
        """The figure of an evaluation that `score` gives."""
        if self.labels:
            return "reward" if self.rewards else "accuracy"
        return "concordance" if self.event else "r2"

    @property
    def rewards(self):
        return REWARDS if self.objective == "regret" else {}

    @property
    def outcomes(self):
        return list(self.rewards.values()) or [self.target]

    @property
    def names(self):
        return self.features.split()

    @property
    def covering(self):
        """The columns that a calibration adds to a file of predictions."""
        return (["set"] if self.labels else ["low", "high"]) * ("calibrated" in self.traits)

    def like(self, tree):
        """Another tree in the subject's place: a Model, if that is one."""
        return plain.with_tree(self.subject, tree)

    @cached_property
    def traits(self):
        """The words by which a column can name the rows that it refuses."""
        every = [node for _, node in plain.nodes(self.tree)]
        fillers, is_model = plain.fillers_of(self.subject), isinstance(self.subject, ft.Model)
        cost = sums.cost(self)
        found = {
            "model": is_model,
            "bare": not is_model,
            "no_target": not is_model or self.subject.schema.target is None,
            "classes": self.labels,
            "regression": not self.labels,
            "objective": self.objective,
            "exposure": self.exposure,
            "quantiles": self.objective in ("absolute", "quantile"),
            "verdicts": any(node.stats.verdict and plain.weight(node.stats) for node in every),
            "equations": plain.terms(self.tree),
            "no_rows": not plain.weight(self.tree.stats),
            "one_leaf": len(every) == 1,
            "harmful_split": any(
                sum(cost(child.stats) for child in node.children) > cost(node.stats)
                for node in every
                if node.children
            ),
            "multiway": any(len(node.children) > 2 for node in every),
            "missing_branch": any(None in getattr(node, "values", ()) for node in every),
            "is_known": any(isinstance(getattr(n, "test", None), ft.IsKnown) for n in every),
            "shared_rows": not (self.weight or self.exposure)
            and any(plain.weight(n.stats) % 1 for n in every),
            "three_features": len(plain.asked(self.tree)) > 2,
            "calibrated": is_model and self.subject.calibration,
            "honest": is_model and self.subject.honest,
            "monotone": self.name.endswith("monotone"),
            "ready_made": self.name.startswith(("load", "funtree fit")),
            "tie": is_model and getattr(self.subject.calibration, "tie", None),
            "sums": isinstance(self.tree.stats, ft.Sums),
            "functions": self.objective == "additive",
            "censored": self.event,
            "uncensored": not self.event,
            "rewards": self.rewards,
            "weights": self.weight,
            "priors": self.objective == "priors",
            "fillers": any(filler.children for filler in fillers.values()),
            "mutual_fillers": any(
                name in plain.asked(fillers.get(other, ft.leaf(0)))
                for name, filler in fillers.items()
                for other in plain.asked(filler)
            ),
        }
        return {trait for trait, holds in found.items() if holds}

    @cached_property
    def training(self):
        names = [
            *self.names,
            *filter(None, [self.weight, self.exposure, self.event]),
            *self.outcomes,
        ]
        return [{name: row[name] for name in names} for row in TABLE]

    @cached_property
    def data(self):
        return self.dataset(self.training)

    def frame(self, rows):
        types = {"size": pl.Enum(SIZES)} if rows is self.training else {}
        return pl.DataFrame(rows, schema_overrides=types, infer_schema_length=None)

    def dataset(self, rows):
        return ft.dataset(self.frame(rows), **self.roles)

    @property
    def roles(self):
        """The options of `dataset`."""
        if self.rewards:
            return {"rewards": self.rewards, **self.weighing}
        return {
            "target": self.target,
            "task": "regression" if self.target in AMOUNTS else "classification",
            "categorical": [name for name in self.names if name in ("zip", "code")],
            "objective": None if self.name == "exposure" else OBJECTIVES.get(self.objective),
            **self.weighing,
        }

    @property
    def weighing(self):
        options = {"weight": self.weight, "exposure": self.exposure}
        return {name: column for name, column in options.items() if column}

    @cached_property
    def cells(self):
        """By feature, a cell of each class that the subject tells apart, then a missing one."""
        return {name: [*self._known_cells(name), None] for name in self.names}

    def is_category(self, name):
        return name in ("colour", "shape", "size", "flag", "zip", "code")

    def _known_cells(self, name):
        seen = sorted({row[name] for row in TABLE} - {None})
        if self.is_category(name):
            named = plain.categories(self.subject, name)
            return [*sorted({*seen, *named}), *UNSEEN.get(name, ["new"])]
        limits = plain.thresholds(self.subject, name)
        far = 10 * (seen[-1] - seen[0])
        return sorted({seen[0] - far, *limits, *map(plain.just_above, limits), seen[-1] + far})

    @cached_property
    def grid(self):
        """Every combination of those cells: what holds of these rows holds of all."""
        return [dict(zip(self.names, row, strict=True)) for row in product(*self.cells.values())]

    @cached_property
    def predictions(self):
        return [plain.predict(self.subject, row) for row in self.grid]

    @cached_property
    def held_out(self):
        """Rows of the grid with targets and weights. A third of the targets are drawn at random."""
        random = Random(0)

        def labelled(row):
            other = random.choice(self.training)
            fits = plain.predict(self.subject, row) if random.random() < 2 / 3 else None
            fits = None if self.rewards else fits
            if fits is not None and not self.labels:
                fits = round(fits) if self.target == "claims" else round(4 * fits) / 4
            return other | row | ({} if fits is None else {self.target: fits})

        return [labelled(row) for row in random.choices(self.grid, k=40)]

    @cached_property
    def held_data(self):
        return self.dataset(self.held_out)

    def truth(self, row):
        """The label or the amount, which is a rate if there is an exposure; or a time and event."""
        if self.event:
            return Fraction(row[self.target]), int(row[self.event] == "yes")
        if self.rewards:
            return tuple(Fraction(row[name]) for name in self.outcomes)
        if self.labels:
            return row[self.target]
        return Fraction(str(row[self.target])) / Fraction(row.get(self.exposure, 1))

    def row_weight(self, row):
        return Fraction(row.get(self.weight, 1)) * Fraction(row.get(self.exposure, 1))


def filling(data):
    return ft.model(small_cart(data), data=data, fill=True)


def by_rule(data):
    def choose(rows):
        if len(rows) == len(data):
            return ft.IsKnown("gappy")
        return ft.AtMost("gappy", 1) if len(set(rows.column("gappy").cells())) > 3 else "flag"

    return ft.unfold(data, choose=choose, max_depth=3)


def policy(low, middle, high):
    """It asks twice about x, and names a colour that the table lacks."""
    by_colour = ft.OneOf("colour", {"red", "pink"}, {"green"})
    upper = ft.branch(ft.AtMost("x", 2), ft.leaf(middle), ft.leaf(high))
    lower = ft.branch(by_colour, ft.leaf(low), ft.leaf(middle), default=1)
    return lambda data: ft.branch(ft.AtMost("x", 1), lower, upper, default=1)


def written_equations(data):
    """A constant beside two equations, one of which reads a feature that no question does."""
    by_x = ft.Equation(0.5, [ft.Slope("x", 0.75, 1, 3, missing=1)], 1, 2.5)
    by_colour = ft.Equation(1, [ft.Effects("colour", {"red": -0.5, "blue": 2}, 0.25)], 0, 3)
    upper = ft.branch(ft.AtMost("x", 2), ft.leaf(by_x), ft.leaf(by_colour))
    return ft.branch(ft.AtMost("x", 0), ft.leaf(0.25), upper, default=1)


def linear_with_fillers(data):
    """Splits of the mean go deeper on so few rows than those of equations do."""
    return ft.model(small_cart(data, max_depth=2, criterion="squared_error"), data, fill=True)


def counted_policy(*predictions):
    return lambda data: ft.refit(policy(*predictions)(data), data, keep_predictions=True)


def columns_of(data):
    return {column.name: column.cells() for column in (*data.features, data.target)}


def on_a_scan(data):
    with TemporaryDirectory() as folder:
        pl.DataFrame(columns_of(data)).write_parquet(Path(folder, "part.parquet"))
        scan = ft.scan(folder)
        return ft.model(small_cart(scan), scan)


def imported(data):
    from sklearn.tree import DecisionTreeClassifier

    *features, target = columns_of(data).values()
    fitted = DecisionTreeClassifier(max_leaf_nodes=5, random_state=0)
    fitted.fit(pl.DataFrame(features).to_numpy(), target)
    return ft.sklearn.from_sklearn(fitted, feature_names=data.names)


def saved(name):
    """A file that an earlier release wrote from this table."""
    return lambda data: ft.load(Path(__file__).parent / "saved" / name)


@cache
def fitted():
    """What the command saves of this table."""
    options = "--target amount --weight w --max-depth 3 --min-leaf 6 --no-prune --fill-gaps"
    with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(StringIO()):
        pl.DataFrame(TABLE).select("z", "shape", "flag", "w", "amount").write_csv("table.csv")
        main(f"fit table.csv {options} --save tree.json".split())
        return ft.load("tree.json")


def shrunk(data):
    return ft.shrink(small_cart(data), strength=30)


def calibrated(target, grow=small_cart):
    """On more rows that are made up in the same way."""

    def builder(data):
        names = [*data.names, target]
        rows = [{name: row[name] for name in names} for row in LATER]
        held = ft.dataset(rows, target=target, task=data.task)
        return ft.conformal(ft.model(grow(data), data, fill=True), data=held)

    return builder


def answered(target):
    """The questions are chosen on more rows that are made up in the same way."""

    def builder(data):
        rows = [{name: row[name] for name in [*data.names, target]} for row in LATER]
        tree = ft.cart(ft.dataset(rows, target=target, task=data.task), max_depth=3, min_leaf=4)
        return ft.honest_refit(tree, data)

    return builder


def surrogate(data):
    """The teacher is wrong about most rows of one leaf."""

    def teacher(rows):
        cells = zip(rows["x"], rows["colour"], strict=True)
        return ["yes" if x in (1, 2, 3) and colour != "green" else "no" for x, colour in cells]

    return ft.search(data, teacher=teacher, max_leaves=3, taught=False)


def monotone(**trends):
    return small_cart(monotone=trends)


def overridden(data):
    """A Model that fills cells in, under a rule that sees them as they come."""
    rule = ft.branch(ft.AtMost("x", 0), ft.leaf("c"), ft.leaf("a"), default=1)
    grown = ft.model(small_cart(data, max_depth=1), data, fill=True)
    by_colour = ft.unfold(data, choose=lambda rows: "colour", max_depth=1)
    return ft.combine([rule, by_colour, grown], using=max)


def summed(data):
    trees = [filling(data), ft.model(small_cart(data, max_depth=1), data, fill=True)]
    return ft.combine(trees, using=lambda amounts: sum(amounts) / 2)


def merged_labels(data):
    """Grown on finer labels, of which it then keeps the first letter."""
    columns, name = columns_of(data), data.target.name
    finer = [f"{label}{x > 2}" for x, label in zip(columns["x"], columns[name], strict=True)]
    tree = ft.cart(ft.dataset(columns | {name: finer}), max_depth=3, min_leaf=4)
    return ft.map_leaves(tree, using=itemgetter(0))


KINDS = [
    # Builders.
    Kind("id3", "colour shape", grow=ft.id3, has="multiway missing_branch"),
    Kind("c45", "gappy colour", grow=ft.c45(max_depth=2), model=True, has="multiway shared_rows"),
    Kind("cart"),
    Kind("cart, as a Model", "gappy shape", "bought", model=True),
    Kind("cart, regression", "gappy colour", "amount"),
    Kind("cart, monotone", "z colour", "bought", monotone(z=+1), model=True, has="verdicts"),
    Kind("search", target="bought", grow=ft.search(max_leaves=4, taught=False)),
    Kind("search, with a teacher", target="bought", grow=surrogate, has="verdicts"),
    Kind("optimal_tree", "x flag", grow=ft.optimal_tree(max_depth=2), model=True),
    Kind("unfold", "gappy flag", grow=by_rule, has="is_known"),
    Kind("textbook.id3", "zip flag", grow=ft.textbook.id3, model=True, has="multiway"),
    Kind("textbook.c45", "colour flag", "bought", ft.textbook.c45, has="multiway"),
    Kind("textbook.cart", "z colour", "amount", ft.textbook.cart(min_split=20), model=True),
    # Objectives and weights.
    Kind("matrix", objective="matrix"),
    Kind("balanced", objective="balanced", model=True),
    Kind("priors", objective="priors", model=True),
    Kind("brier", objective="brier"),
    Kind("log_loss", objective="log_loss", weight="w"),
    Kind("poisson", target="amount", objective="poisson", weight="w"),
    Kind("tweedie", target="amount", objective="tweedie", exposure="years", model=True),
    Kind("gamma", "gappy colour", "price", objective="gamma", weight="w"),
    Kind("survival", "gappy colour", "price", objective="survival", weight="w", has="sums"),
    Kind("survival, filled", "x shape", "price", filling, objective="survival", has="fillers"),
    Kind("absolute", target="amount", objective="absolute", model=True),
    Kind("quantile", target="amount", objective="quantile"),
    Kind("additive", "gappy colour", "amount", objective="additive", weight="w", has="sums"),
    Kind("additive, filled", "x shape", "amount", filling, objective="additive", has="fillers"),
    Kind("regret", "gappy colour", objective="regret", weight="w", has="rewards"),
    Kind("regret, filled", "x colour", grow=filling, objective="regret", has="fillers"),
    Kind("weights", target="bought", weight="w", model=True),
    Kind("exposure", target="claims", objective="poisson", exposure="years", model=True),
    # Linear leaves.
    Kind("linear", "x shape", "amount", objective="linear", weight="w", has="equations"),
    Kind("linear, filled", "z shape", "amount", linear_with_fillers, objective="linear"),
    Kind("linear, by hand", target="amount", grow=written_equations, has="equations no_rows"),
    # Verdicts and policies.
    Kind("shrink", grow=shrunk, has="verdicts"),
    Kind("leaf", grow=lambda data: ft.leaf("c"), has="no_rows one_leaf"),
    Kind("branch", target="bought", grow=policy("no", "yes", "no"), model=True, has="no_rows"),
    Kind("branch, regression", target="amount", grow=policy(0.5, 1.0, 2.25), has="no_rows"),
    Kind("refit, of a policy", grow=counted_policy("c", "b", "a"), has="verdicts"),
    # Algebra.
    Kind("combine", grow=overridden, has="no_rows model multiway"),
    Kind("combine, regression", "x shape", "amount", summed, has="no_rows fillers"),
    Kind("map_leaves", grow=merged_labels, model=True),
    # Columns.
    Kind("dates", "day at", "bought", model=True),
    Kind("ordered levels", "size zip", "amount", model=True),
    Kind("pooled levels", "code flag", model=True),
    Kind("labels of whole numbers", "gappy zip", "stars", model=True),
    Kind("labels of truth values", "z shape", "flag"),
    # Fillers.
    Kind("fillers", "x z", "bought", filling, has="mutual_fillers"),
    Kind("fillers of categories", "colour size", grow=filling, has="mutual_fillers"),
    Kind("fillers, regression", "x shape flag", "amount", filling, has="fillers"),
    Kind("fillers, priced", "day colour", grow=filling, objective="matrix", weight="w"),
    # Intervals and sets.
    Kind("honest_refit", "colour flag", grow=answered("label"), weight="w", has="honest"),
    Kind("honest_refit, regression", "x shape", "amount", answered("amount"), has="honest"),
    Kind("conformal", grow=calibrated("label"), has="calibrated tie fillers"),
    Kind("conformal, regression", "gappy shape", "amount", calibrated("amount"), has="calibrated"),
    # Trees from elsewhere.
    Kind("scan", "gappy colour", "bought", on_a_scan),
    Kind("sklearn.from_sklearn", "gappy z", grow=imported),
    Kind(
        "funtree fit",
        "z shape flag",
        "amount",
        lambda data: fitted(),
        weight="w",
        has="fillers three_features",
    ),
    Kind("load, format 1", grow=saved("format1.json"), has="no_target"),
    Kind("load, format 2", grow=saved("format2.json"), objective="priors", has="fillers"),
]
