"""treegen's learners as scikit-learn estimators. A fitted one holds its tree as `model_`."""

from contextlib import suppress
from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError("treegen.sklearn needs scikit-learn: pip install scikit-learn")

from treegen.sklearn.estimators import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

__all__ = ["C45Classifier", "CARTClassifier", "CARTRegressor", "ID3Classifier"]

# skl2onnx may be absent, or too old for the installed scikit-learn; the estimators do not need it.
with suppress(ImportError):
    from treegen.sklearn.onnx import register

    register([ID3Classifier, C45Classifier, CARTClassifier, CARTRegressor])
