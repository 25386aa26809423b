"""A tree as one SQL expression.

SQL's conditions are true, false or NULL, and only true takes a WHEN. So only branches that are not
the default are given conditions, and missing or unseen cells go past them to the default.

Fillers are written once each, as columns that are NULL wherever the real cell is known.
A condition on a filled feature is then true of the real cell or of the filled one.

Matching a category in any case or spacing costs ten times as much as comparing it. So a tree that
asks about text is written twice, and only a row with some other spelling takes the slow form.
"""

from collections.abc import Iterator, Mapping
from itertools import count

from attrs import evolve, field, frozen
from toolz import concat, groupby, unique

from funtree.core.equations import Slope, Term
from funtree.core.model import TreeOrModel, fillers_of, needs
from funtree.core.nodes import Tree, tree_table
from funtree.core.questions import AtMost, IsKnown, Multiway, OneOf
from funtree.core.schema import Feature, folded
from funtree.core.stats import Stats
from funtree.core.values import Value
from funtree.data.rows import is_coded
from funtree.errors import TreeError
from funtree.export import sql_equation
from funtree.export.covers import Covers, covers_for
from funtree.export.decision_list import (
    Clause,
    DecisionList,
    Output,
    decision_list,
    gives,
    label_for,
)
from funtree.export.spellings import leeway
from funtree.export.sql_dialects import Fill, SqlDialect, SQLite, membership
from funtree.export.sql_mysql import MySQL
from funtree.export.sql_readable import Readable
from funtree.export.sql_spark import Spark
from funtree.export.sql_typed import DuckDB, Postgres
from funtree.infer.covering import set_text
from funtree.stage import stage
from funtree.support.figures import figure

DIALECTS: Mapping[str, SqlDialect] = {
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgres": Postgres(),
    "mysql": MySQL(),
    "spark": Spark(),
}


@stage
def to_sql(
    tree: TreeOrModel,
    /,
    *,
    dialect: str = "sqlite",
    output: Output = "prediction",
    label: Value = None,
    readable: bool = False,
) -> str:
    """An expression that gives the tree's prediction from columns named as its features are.

    `dialect` is "sqlite", "duckdb", "postgres", "mysql" or "spark". `output="leaf"` gives what
    `leaf_ids` does, and `"proba"` the probability of `label`, by default the second of two.
    `readable=True` writes plain comparisons and notes each leaf's size. It trusts each column to
    have its proper type, NULL to be the only missing cell, and each category to be written as in
    training.

    From a Model that `conformal` has calibrated, `"low"` and `"high"` give the ends of the
    interval. `"set"` gives the set as a JSON array, or with a `label`, whether that is in it.

    The default form is exact, which takes some odd wording:

    - `x > 5 AND x <= 'inf'`: DuckDB, PostgreSQL and Spark sort NaN above infinity, and SQLite
      sorts text there, such as the empty cells of an imported CSV file.
    - A cast of a number that a bare tree cuts only at 0.5, since that column may hold booleans.
    - `CAST(2.5 AS NUMERIC)` makes SQLite compare a TEXT column of numbers as numbers.
    - `(1.0 * 5785872957524725 / 281474976710656)`: SQLite can misread a decimal by one bit.
    - A second copy of the tree, with `plan = 'Pro' OR lower(…) = 'pro'`: a category matches in any
      case or spacing. Rows that are written as in training take the first copy, which is quicker.
    - A CASE on the column's type: from 2⁵³ up, all engines but SQLite would round an integer to
      compare it with a float.
    - A CASE for each term of an equation, which clips its cell and gives the term of a missing one.
    - `CAST(… AS BINARY) = 'pro'`: MySQL's collations overlook case, accents and trailing spaces.
    - `X'E698AF'`: text in hexadecimal reads alike under every `sql_mode` and character set.
    - `x <= 5 AND (x <> 0 OR …)`: MySQL takes text such as `NA` for zero.
    - `CONCAT(x) + 0e0`: MySQL's FLOAT is compared as the decimal that prints it.
    """
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}")
    if output == "interval":
        either = gives("low") + " and " + gives("high")
        raise ValueError("an SQL expression has one value, so ask for each end: " + either)
    covers, used = covers_for(tree, output), needs(tree)
    root = covers.tree
    label = label_for(root, output, label, every=False)
    engine = Readable(DIALECTS[dialect]) if readable else DIALECTS[dialect]
    fillers = fillers_of(tree)
    nesting = engine.nesting - bool(fillers) * 2  # subqueries take their share of a parser's stack
    nesting -= tree_table(root).has_equations * sql_equation.NESTING
    plain = _Writer(
        engine, _columns(engine, used), used, nesting, covers, notes=readable, respells=not readable
    )
    writer = evolve(plain, output=output, label=label)
    if not fillers:
        return writer.tree(root, 0)
    taken = set(map(engine.identity, used))
    free = (name for n in count(1) if engine.identity(name := f"fill_{n}") not in taken)
    aliases = dict(zip(fillers, free, strict=False))
    fills = [plain.fill(name, filler, aliases[name]) for name, filler in fillers.items()]
    filled = {name: engine.fill_prefix + alias for name, alias in aliases.items()}
    return engine.with_fills(fills, evolve(writer, fills=filled).tree(root, 1))


def _columns(engine: SqlDialect, used: Mapping[str, Feature]) -> dict[str, str]:
    columns: dict[str, str] = {}
    owners: dict[bytes, str] = {}
    for name, feature in used.items():
        column = engine.column(name)
        columns[name] = engine.zero_or_one(column) if _may_be_boolean(feature) else column
        if (owner := owners.setdefault(engine.identity(name), name)) != name:
            raise TreeError(f"{engine.name} takes {owner!r} and {name!r} for the same column")
    return columns


def _may_be_boolean(feature: Feature) -> bool:
    """Whether a bare tree cuts a number only at a half, as scikit-learn's trees cut a boolean."""
    is_bare = feature.gaps is None and feature.kind == "number" and feature.range is not None
    return is_bare and all(0.5 <= end < 0.5000001 for end in feature.range or ())


def _respelt(engine: SqlDialect, column: str, feature: Feature, levels: list[str]) -> Iterator[str]:
    """Conditions for the other cells that `Feature.level_meant` takes for one of these levels."""
    by_leeway = groupby(lambda level: leeway(feature, level), levels)
    if spellings := list(unique(concat(map(_lower_spellings, by_leeway.get("folded", ()))))):
        cell = engine.folded(column, phrases=any(" " in each for each in spellings))
        yield membership(cell, list(map(engine.literal, spellings)))
    if padded := [level.strip() for level in by_leeway.get("padded", ())]:
        yield membership(engine.trimmed(column), list(map(engine.literal, padded)))


def _lower_spellings(level: str) -> list[str]:
    """A level's usual spellings, as engines lower them: ASCII alone, or letter by letter."""
    word = " ".join(level.split())
    by_letter = "".join(map(str.lower, word.upper())) if "Σ" in word.upper() else word.lower()
    cases = word.lower(), word, word.upper(), word.title(), word.capitalize(), by_letter
    lowered = (each.encode().lower().decode() for each in cases)
    return [each for each in lowered if folded(each) == folded(word)]


@frozen
class _Writer:
    engine: SqlDialect
    columns: Mapping[str, str]
    used: Mapping[str, Feature]
    nesting: int
    covers: Covers
    notes: bool
    respells: bool  # whether a category also matches in another case or spacing
    output: Output = "prediction"
    label: Value = None
    fills: Mapping[str, str] = field(factory=dict)  # by feature, the column of its filled cells

    def tree(self, tree: Tree, level: int) -> str:
        """A whole tree, with a quick form for the rows whose categories need no respelling."""
        decisions, margin = decision_list(tree), "\n" + "  " * level
        if not self.respells or not (checks := list(self.spelling_checks(tree))):
            return self.expression(decisions, level)
        lines = (
            "WHEN CASE /* Is each category written as in training? */",
            *(f"  WHEN NOT ({check}) THEN 0" for check in checks),
            "  ELSE 1",
            "END = 1 THEN " + evolve(self, respells=False).expression(decisions, level + 1),
            "ELSE /* The same tree, in any case or spacing. */ "
            + self.expression(decisions, level + 1),
        )
        return "CASE" + "".join(f"{margin}  {line}" for line in lines) + f"{margin}END"

    def fill(self, name: str, filler: Tree, alias: str) -> Fill:
        value = evolve(self, notes=False).tree(filler, 2)
        labels = () if filler.stats.task == "regression" else filler.stats.labels
        return Fill(alias, f"CASE WHEN {self.known(name)} THEN NULL ELSE {value} END", labels)

    def spelling_checks(self, tree: Tree) -> Iterator[str]:
        """For each column of text whose categories the tree asks about, that its cell is a level.

        A level that the engine may be unable to write is left to the slow form.
        """
        table = tree_table(tree)
        asked = [test.feature for test in table.tests if isinstance(test, OneOf | Multiway)]
        if self.output != "leaf":
            asked += concat(each.features for each in table.stats.take(table.leaves).equations())
        for name in unique(asked):
            if (feature := self.used[name]).kind == "text":
                levels = [level for level in feature.levels if level.isprintable()]
                yield self.engine.among(self.columns[name], levels or feature.levels)

    def expression(self, decisions: DecisionList, level: int) -> str:
        if not decisions.clauses:
            return self.result(decisions, level)
        margin = "\n" + "  " * level
        arms = list(self.arms(decisions, level + 1, ()))
        arms.append(f"ELSE {self.result(decisions, level + 1)}{self.note(decisions)}")
        return "CASE" + "".join(f"{margin}  {arm}" for arm in arms) + f"{margin}END"

    def arms(self, decisions: DecisionList, level: int, guards: tuple[str, ...]) -> Iterator[str]:
        """The WHENs. A list that would nest too deeply is spliced in behind its condition."""
        for clause in decisions.clauses:
            conditions = (*guards, self.condition(clause))
            if not clause.then.clauses or level + clause.then.nesting > self.nesting:
                yield from self.arms(clause.then, level, conditions)
                result = self.result(clause.then, level) + self.note(clause.then)
            else:
                result = self.expression(clause.then, level)
            yield f"WHEN {' AND '.join(conditions)} THEN {result}"

    def condition(self, clause: Clause) -> str:
        name = clause.test.feature
        named = self.named(clause, self.columns[name])
        if name in self.fills:
            named = f"({named} OR {self.named(clause, self.fills[name])})"
        return f"({named}) IS NOT {self.engine.literal(True)}" if clause.negated else named

    def named(self, clause: Clause, column: str) -> str:
        engine = self.engine
        match clause.test:
            case AtMost(threshold=threshold):
                return (engine.above if clause.branch else engine.at_most)(column, threshold)
            case IsKnown():
                return self.known(clause.test.feature, column)
        return self.among(clause.test.feature, column, clause.categories)

    def among(self, name: str, column: str, categories: list[Value]) -> str:
        feature, exact = self.used[name], self.engine.among(column, categories)
        if not self.respells or feature.kind != "text" or column != self.columns[feature.name]:
            return exact
        others = list(_respelt(self.engine, column, feature, categories))
        return f"({' OR '.join([exact, *others])})" if others else exact

    def known(self, name: str, column: str = "") -> str:
        column, feature = column or self.columns[name], self.used[name]
        if is_coded(feature):
            return self.engine.known_code(column, feature.kind)
        known = self.engine.known(column, feature.kind)
        nans = self.engine.nans if feature.kind == "text" else ()
        if levels := [*feature.blanks, *(n for n in nans if "nan" in map(folded, feature.levels))]:
            return f"({known} OR {self.engine.among(column, levels)})"
        return known

    def result(self, end: DecisionList, level: int) -> str:
        stats = end.otherwise
        if self.output == "leaf":
            return str(end.leaf)
        if self.output == "set":
            labels = self.covers.sets[end.leaf]
            return self.engine.literal(
                set_text(labels) if self.label is None else self.label in labels
            )
        if self.output in ("low", "high"):
            literal = self.engine.real if stats.equation else self.engine.double
            return self.covers.end(end, self.output, self.predicted(stats, level), literal)
        if stats.task == "regression":
            return self.predicted(stats, level)
        if self.output == "proba":
            return self.engine.double(float(stats.shares[stats.labels.index(self.label)]))
        return self.engine.label(stats.prediction, stats.labels)

    def predicted(self, stats: Stats, level: int) -> str:
        """The number that a leaf predicts, as an expression that needs no brackets."""
        if (equation := stats.equation) is None:
            return self.engine.double(stats.prediction)
        terms = map(self.term, equation.terms)
        return sql_equation.clipped_sum(self.engine, equation, terms, level)

    def term(self, term: Term) -> str:
        name, real = term.feature, self.engine.real
        columns = [each[name] for each in (self.columns, self.fills) if name in each]
        if isinstance(term, Slope):
            return sql_equation.slope(self.engine, term, columns)
        arms = [
            (" OR ".join(self.among(name, column, levels) for column in columns), real(amount))
            for amount, levels in groupby(dict(term.amounts).get, term.levels).items()
        ]
        if name in self.fills or term.missing == term.other:
            return sql_equation.case(arms, real(term.other))
        return sql_equation.case([*arms, (self.known(name), real(term.other))], real(term.missing))

    def note(self, end: DecisionList) -> str:
        if not self.notes:
            return ""
        return f"  -- leaf {self.covers.leaves[end.leaf]}, n = {figure(end.otherwise.n)}"
