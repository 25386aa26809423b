"""Decision trees as immutable values."""

from importlib import import_module
from typing import TYPE_CHECKING

from funtree import costs, laws, measures, objectives, textbook
from funtree.algebra.combining import combine
from funtree.algebra.mapping import map_leaves
from funtree.core.conditions import Condition, Region
from funtree.core.curves import SurvivalCurve
from funtree.core.equations import Effects, Equation, Slope
from funtree.core.model import Model, needs
from funtree.core.nodes import Binary, Leaf, Split, Tree
from funtree.core.questions import AtMost, IsKnown, OneOf, Question
from funtree.core.rewards import Rewards
from funtree.core.schema import Feature, Schema
from funtree.core.stats import Counts, Moments, Stats
from funtree.core.sums import Sums
from funtree.core.tree_table import Address
from funtree.core.verdicts import Verdict
from funtree.core.walk import (
    collapse,
    depth,
    fold,
    graft,
    is_pruning_of,
    leaf_count,
    leaves,
    subtree_at,
    walk,
    with_children,
)
from funtree.costs import Cost
from funtree.data.assemble import dataset
from funtree.data.columns import Column
from funtree.data.dataset import Dataset
from funtree.data.read import example, read, read_for, read_rows
from funtree.errors import DataError, DataWarning, TreeError
from funtree.export.certificate import certificate
from funtree.export.dot import to_dot
from funtree.export.html import to_html
from funtree.export.onnx_model import to_onnx
from funtree.export.python import to_python
from funtree.export.sql import to_sql
from funtree.export.svg import to_svg
from funtree.export.text import to_text
from funtree.export.tree_file import from_json, load, save, to_json
from funtree.grow.candidates import Candidate, candidates
from funtree.grow.cart import cart
from funtree.grow.custom import branch, leaf, partition, unfold
from funtree.grow.gains import FeatureGain, GainTable, gains, keep_features
from funtree.grow.model import model
from funtree.grow.multiway import c45, id3
from funtree.grow.refit import refit, regrow, stats_of
from funtree.infer.blend import blend
from funtree.infer.conformal import conformal
from funtree.infer.covering import predict_interval, predict_set
from funtree.infer.drift import drift
from funtree.infer.drift_report import Drift
from funtree.infer.evaluate import evaluate, score
from funtree.infer.evaluation import Evaluation
from funtree.infer.importances import importances
from funtree.infer.predict import Predictor, predict, predict_one, predictor, proba
from funtree.infer.reasons import Reason, reasons
from funtree.infer.rules import Rule, explain, rules
from funtree.infer.segment import Segment
from funtree.infer.segments import leaf_ids, segments
from funtree.infer.shapley import Contributions, shapley
from funtree.infer.subset import subset
from funtree.large import Scan, predict_into, scan
from funtree.pruning.by_size import best_by_size
from funtree.pruning.classic import (
    prune_critical_value,
    prune_mdl,
    prune_minimum_error,
    prune_pessimistic,
    prune_quinlan,
    prune_reduced_error,
)
from funtree.pruning.optimal import loss, prune, prune_bottom_up
from funtree.pruning.path import Step, pruning_path
from funtree.pruning.rounding import round_thresholds
from funtree.pruning.shrink import shrink
from funtree.pruning.study import Link, count_pruned_subtrees, pruned_subtrees, weakest_links
from funtree.selection import Compared, Forward, Scored, compare, cross_validate, select, validate
from funtree.selection.honest import honest, honest_refit
from funtree.selection.stability import Stability, stability
from funtree.small.optimal import Optimum, optimal_tree
from funtree.small.search import Sizes, search
from funtree.stage import pipe, stage
from funtree.support.budget import BudgetExceeded
from funtree.support.table import Table
from funtree.verify.claims import bounds, dependence, monotonicity_violation, violation
from funtree.verify.counterfactual import Counterfactual, counterfactual
from funtree.verify.equivalence import Difference, counterexample, diff
from funtree.verify.explanations import sufficient_reason
from funtree.verify.simplify import restrict, simplify

__all__ = [
    "Address",
    "AtMost",
    "Binary",
    "BudgetExceeded",
    "Candidate",
    "Column",
    "Compared",
    "Condition",
    "Contributions",
    "Cost",
    "Counterfactual",
    "Counts",
    "DataError",
    "DataWarning",
    "Dataset",
    "Difference",
    "Drift",
    "Effects",
    "Equation",
    "Evaluation",
    "Feature",
    "FeatureGain",
    "Forward",
    "GainTable",
    "IsKnown",
    "Leaf",
    "Link",
    "Model",
    "Moments",
    "OneOf",
    "Optimum",
    "Predictor",
    "Question",
    "Reason",
    "Region",
    "Rewards",
    "Rule",
    "Scan",
    "Schema",
    "Scored",
    "Segment",
    "Sizes",
    "Slope",
    "Split",
    "Stability",
    "Stats",
    "Step",
    "Sums",
    "SurvivalCurve",
    "Table",
    "Tree",
    "TreeError",
    "Verdict",
    "best_by_size",
    "blend",
    "bounds",
    "branch",
    "c45",
    "candidates",
    "cart",
    "certificate",
    "collapse",
    "combine",
    "compare",
    "conformal",
    "costs",
    "count_pruned_subtrees",
    "counterexample",
    "counterfactual",
    "cross_validate",
    "dataset",
    "dependence",
    "depth",
    "diff",
    "drift",
    "evaluate",
    "example",
    "explain",
    "fold",
    "from_json",
    "gains",
    "graft",
    "honest",
    "honest_refit",
    "id3",
    "importances",
    "is_pruning_of",
    "keep_features",
    "laws",
    "leaf",
    "leaf_count",
    "leaf_ids",
    "leaves",
    "load",
    "loss",
    "map_leaves",
    "measures",
    "model",
    "monotonicity_violation",
    "needs",
    "objectives",
    "optimal_tree",
    "partition",
    "pipe",
    "predict",
    "predict_interval",
    "predict_into",
    "predict_one",
    "predict_set",
    "predictor",
    "proba",
    "prune",
    "prune_bottom_up",
    "prune_critical_value",
    "prune_mdl",
    "prune_minimum_error",
    "prune_pessimistic",
    "prune_quinlan",
    "prune_reduced_error",
    "pruned_subtrees",
    "pruning_path",
    "read",
    "read_for",
    "read_rows",
    "reasons",
    "refit",
    "regrow",
    "restrict",
    "round_thresholds",
    "rules",
    "save",
    "scan",
    "score",
    "search",
    "segments",
    "select",
    "shapley",
    "shrink",
    "simplify",
    "stability",
    "stage",
    "stats_of",
    "subset",
    "subtree_at",
    "sufficient_reason",
    "textbook",
    "to_dot",
    "to_html",
    "to_json",
    "to_onnx",
    "to_python",
    "to_sql",
    "to_svg",
    "to_text",
    "unfold",
    "validate",
    "violation",
    "walk",
    "weakest_links",
    "with_children",
]

# These modules need an extra, so each is imported when it is first used.
if TYPE_CHECKING:
    from funtree import plot as plot
    from funtree import sklearn as sklearn
    from funtree import strategies as strategies
else:

    def __getattr__(name):
        if name in ("plot", "sklearn", "strategies"):
            return import_module(f"funtree.{name}")
        raise AttributeError(f"module 'funtree' has no attribute {name!r}")
