"""Decision trees as immutable values."""

from importlib import import_module
from typing import TYPE_CHECKING

from funtree.support.garbage import collecting_seldom

with collecting_seldom():
    from funtree import costs, measures, objectives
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
    from funtree.export.tree_file import from_json, load, save, to_json
    from funtree.grow.candidates import Candidate, candidates
    from funtree.grow.cart import cart
    from funtree.grow.custom import branch, leaf, partition, unfold
    from funtree.grow.model import model
    from funtree.grow.multiway import c45, id3
    from funtree.grow.refit import refit, regrow, stats_of
    from funtree.infer.predict import Predictor, predict, predict_one, predictor, proba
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
    from funtree.stage import pipe, stage
    from funtree.support.budget import BudgetExceeded
    from funtree.support.table import Table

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

# The rest is imported when it is first used: it would slow every start, or it needs an extra.
_MODULES = "laws", "plot", "sklearn", "strategies", "textbook"
_NAMES = {
    "algebra.combining": ("combine",),
    "algebra.mapping": ("map_leaves",),
    "export.certificate": ("certificate",),
    "export.dot": ("to_dot",),
    "export.html": ("to_html",),
    "export.onnx_model": ("to_onnx",),
    "export.python": ("to_python",),
    "export.sql": ("to_sql",),
    "export.svg": ("to_svg",),
    "export.text": ("to_text",),
    "grow.gains": ("FeatureGain", "GainTable", "gains", "keep_features"),
    "infer.blend": ("blend",),
    "infer.conformal": ("conformal",),
    "infer.covering": ("predict_interval", "predict_set"),
    "infer.drift": ("drift",),
    "infer.drift_report": ("Drift",),
    "infer.evaluate": ("evaluate", "score"),
    "infer.evaluation": ("Evaluation",),
    "infer.importances": ("importances",),
    "infer.reasons": ("Reason", "reasons"),
    "infer.rules": ("Rule", "explain", "rules"),
    "infer.segment": ("Segment",),
    "infer.segments": ("leaf_ids", "segments"),
    "infer.shapley": ("Contributions", "shapley"),
    "infer.subset": ("subset",),
    "large": ("Scan", "predict_into", "scan"),
    "pruning.by_size": ("best_by_size",),
    "pruning.rounding": ("round_thresholds",),
    "pruning.shrink": ("shrink",),
    "pruning.study": ("Link", "count_pruned_subtrees", "pruned_subtrees", "weakest_links"),
    "selection": (
        "Compared",
        "Forward",
        "Scored",
        "compare",
        "cross_validate",
        "select",
        "validate",
    ),
    "selection.honest": ("honest", "honest_refit"),
    "selection.stability": ("Stability", "stability"),
    "small.optimal": ("Optimum", "optimal_tree"),
    "small.search": ("Sizes", "search"),
    "verify.claims": ("bounds", "dependence", "monotonicity_violation", "violation"),
    "verify.counterfactual": ("Counterfactual", "counterfactual"),
    "verify.equivalence": ("Difference", "counterexample", "diff"),
    "verify.explanations": ("sufficient_reason",),
    "verify.simplify": ("restrict", "simplify"),
}

if TYPE_CHECKING:
    from funtree import laws, textbook
    from funtree import plot as plot
    from funtree import sklearn as sklearn
    from funtree import strategies as strategies
    from funtree.algebra.combining import combine
    from funtree.algebra.mapping import map_leaves
    from funtree.export.certificate import certificate
    from funtree.export.dot import to_dot
    from funtree.export.html import to_html
    from funtree.export.onnx_model import to_onnx
    from funtree.export.python import to_python
    from funtree.export.sql import to_sql
    from funtree.export.svg import to_svg
    from funtree.export.text import to_text
    from funtree.grow.gains import FeatureGain, GainTable, gains, keep_features
    from funtree.infer.blend import blend
    from funtree.infer.conformal import conformal
    from funtree.infer.covering import predict_interval, predict_set
    from funtree.infer.drift import drift
    from funtree.infer.drift_report import Drift
    from funtree.infer.evaluate import evaluate, score
    from funtree.infer.evaluation import Evaluation
    from funtree.infer.importances import importances
    from funtree.infer.reasons import Reason, reasons
    from funtree.infer.rules import Rule, explain, rules
    from funtree.infer.segment import Segment
    from funtree.infer.segments import leaf_ids, segments
    from funtree.infer.shapley import Contributions, shapley
    from funtree.infer.subset import subset
    from funtree.large import Scan, predict_into, scan
    from funtree.pruning.by_size import best_by_size
    from funtree.pruning.rounding import round_thresholds
    from funtree.pruning.shrink import shrink
    from funtree.pruning.study import Link, count_pruned_subtrees, pruned_subtrees, weakest_links
    from funtree.selection import (
        Compared,
        Forward,
        Scored,
        compare,
        cross_validate,
        select,
        validate,
    )
    from funtree.selection.honest import honest, honest_refit
    from funtree.selection.stability import Stability, stability
    from funtree.small.optimal import Optimum, optimal_tree
    from funtree.small.search import Sizes, search
    from funtree.verify.claims import bounds, dependence, monotonicity_violation, violation
    from funtree.verify.counterfactual import Counterfactual, counterfactual
    from funtree.verify.equivalence import Difference, counterexample, diff
    from funtree.verify.explanations import sufficient_reason
    from funtree.verify.simplify import restrict, simplify
else:

    def __getattr__(name):
        if name in _MODULES:
            return import_module(f"funtree.{name}")
        for home, names in _NAMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"funtree.{home}"), name))
        raise AttributeError(f"module 'funtree' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
