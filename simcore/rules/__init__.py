"""The classifiers: fit, scores, leave-out scores and tuning."""

from simcore.rules.builtin import BuiltinRule
from simcore.rules.knn import KnnVolume, KnnVote
from simcore.rules.normal import Linear, Quadratic
from simcore.rules.parzen import Parzen

RULES: dict[str, type[BuiltinRule]] = {
    "linear": Linear,
    "quadratic": Quadratic,
    "parzen": Parzen,
    "knn_volume": KnnVolume,
    "knn_vote": KnnVote,
}
