"""funtree in scikit-learn's pipelines, and scikit-learn's trees in funtree."""

from funtree.errors import missing_extra

try:
    from funtree.sklearn.estimators import TreeClassifier, TreeRegressor
    from funtree.sklearn.importing import from_sklearn
    from funtree.sklearn.policies import TreePolicy
except ImportError as error:
    raise missing_extra("funtree.sklearn", "sklearn") from error

__all__ = ["TreeClassifier", "TreePolicy", "TreeRegressor", "from_sklearn"]
