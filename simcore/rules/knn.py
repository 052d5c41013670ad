"""The two nearest-neighbour classifiers: by volume and by vote."""

from functools import cached_property
from typing import Annotated, ClassVar, Literal, get_args

import numpy as np
from pydantic import Field

from simcore.data.designs import Designs
from simcore.data.sample import Shape
from simcore.kernels import decisions
from simcore.kernels.jit import Array
from simcore.kernels.vectors import LANES32
from simcore.rules import nanoseconds as ns
from simcore.rules import racing, searching, volumes
from simcore.rules.deciding import RoughDecisions
from simcore.rules.geometry import CommonMetric
from simcore.rules.metric_costs import MetricCost
from simcore.rules.parzen import STEP, DensityRule
from simcore.rules.tuned import Auto, Candidates, TunedRule, candidates
from simcore.rules.tuning import Ladder
from simcore.rules.whitened import QueriedDesigns

LARGEST_AUTOMATIC_K = 64
AUTOMATIC_KS = np.unique(np.round(STEP ** np.arange(25)))
SIFTED_ROWS = 1000  # for the cost model: after so many rows, few more enter a list
VoteCount = Annotated[int, Field(ge=1, le=10**9)]
VolumeCount = Annotated[int, Field(ge=2, le=10**9)]


def _k_ladder(designs: Designs, least: int) -> Ladder:
    most = np.maximum(designs.counts.min(axis=1, keepdims=True) - 1, least)
    ks = AUTOMATIC_KS[(least <= AUTOMATIC_KS) & (most.max() >= AUTOMATIC_KS)]
    return Ladder(ks[None].repeat(len(designs), axis=0), np.full(len(designs), least), allowed=ks <= most)


class NeighbourCosts(TunedRule):
    """The cost model of both rules. A query needs one list of neighbours for each call of the kernel."""

    def _longest_list(self, shape: Shape) -> float:
        return min(max(self.values or [LARGEST_AUTOMATIC_K]), shape.rows / shape.n_classes)

    def n_rungs(self, cost: MetricCost) -> float:
        return len(self.values or AUTOMATIC_KS[self._longest_list(cost.shape) >= AUTOMATIC_KS])

    def scoring_nanoseconds(self, cost: MetricCost, queries: float, tuning: bool) -> float:
        shape = cost.shape
        length = self._longest_list(shape) / (2 if self.tunes_value and not tuning else 1)
        passes = 2 if tuning else 1
        per_pair = ns.FILTERED + ns.FILTERED_AXIS * cost.n_axes * passes
        per_list = ns.LIST + ns.LISTED * length + ns.LISTED_AXIS * cost.n_axes * (self.n_rungs(cost) if tuning else 1)
        sifted_rows = min(shape.rows, SIFTED_ROWS * self.scoring_calls(shape))
        per_query = (
            ns.SIFTED * sifted_rows
            + self.scoring_calls(shape) * per_list
            + ns.TIED_PAIR * shape.rows * shape.tied_fraction * passes
        )
        return cost.preparing_search(queries) + max(queries, LANES32) * shape.rows * per_pair + queries * per_query

    def weighting_nanoseconds(self, shape: Shape, queries: float) -> float:
        return queries * (ns.WEIGHTED_LIST * self.scoring_calls(shape) + ns.OUTPUT * shape.n_classes)


class KnnVolume(NeighbourCosts, DensityRule):
    """A density from the volume out to each class's k-th neighbour."""

    value_name: ClassVar[str] = "k"
    tempered: ClassVar[bool] = True
    k: VolumeCount | Auto | Candidates[VolumeCount] = Field(
        "auto", description='a whole number from 2, a list of them or "auto"'
    )
    threshold: float | Auto | Candidates[float] = Field("auto", description='a number, a list of them or "auto"')

    @property
    def thresholds(self) -> list[float] | None:
        return candidates(self.threshold)

    def automatic_ladder(self, designs: Designs, has_units: bool) -> Ladder:
        return _k_ladder(designs, least=2)

    def score_queries(self, queried: QueriedDesigns, values: Array) -> Array:
        if queried.geometry.sample.has_ties:
            return volumes.log_densities_with_ties(queried, values)
        return volumes.log_densities(queried, values)

    def decide_roughly(self, queried: QueriedDesigns, values: Array, offsets: Array) -> RoughDecisions | None:
        return racing.by_volume(queried, values, offsets)


class KnnVote(NeighbourCosts):
    """The fraction of votes among the k nearest rows."""

    value_name: ClassVar[str] = "k"
    k: VoteCount | Auto | Candidates[VoteCount] = Field(
        "auto", description='a whole number from 1, a list of them or "auto"'
    )
    metric: CommonMetric | Auto | Candidates[CommonMetric] = Field(
        "auto", description='"euclidean", "standardized" or "pooled", a list of them or "auto"'
    )
    ties: Literal["share", "reject"] = Field("share", description='"share" or "reject"')

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(candidates(self.metric) or get_args(CommonMetric)))

    @property
    def rejects_ties(self) -> bool:
        return self.ties == "reject"

    def automatic_ladder(self, designs: Designs, has_units: bool) -> Ladder:
        return _k_ladder(designs, least=1)

    def score_queries(self, queried: QueriedDesigns, values: Array) -> Array:
        sample = queried.geometry.sample
        votes = searching.votes(queried.whitened(None), values, sample.n_classes)
        decisions.log_vote_fractions(votes.reshape(sample.n_classes, -1), sample.priors / sample.shares)
        return votes

    def decide_roughly(self, queried: QueriedDesigns, values: Array, offsets: Array) -> RoughDecisions | None:
        return racing.by_vote(queried, values)
