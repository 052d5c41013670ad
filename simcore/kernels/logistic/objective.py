"""The penalised log loss of one design set, with its gradient and its Hessian.

The first class scores 0. The parameters are a flat [other class, term], where a term is a feature or, last, the
intercept. Arrays over rows are padded to whole vectors, with weights of zero.
"""

import math
from typing import NamedTuple

from simcore.kernels.jit import Array, helper
from simcore.kernels.logistic.products import combine_rows, dot_rows
from simcore.kernels.vectors import (
    LANES,
    TILE_ROWS,
    exp2,
    fma,
    get,
    load,
    log,
    maximum,
    put,
    splat,
    store,
    store_first,
    tile_products,
    total,
    where_equal,
)

LOG2_E = 1 / math.log(2)


class Objective(NamedTuple):
    terms: Array  # [row, term], padded, and with a spare row
    n_terms: int
    labels: Array  # [row]: 0 for the first class, and from 1 for the others
    weights: Array  # [row]
    probabilities: Array  # [other class, row], at the parameters last evaluated
    residuals: Array  # [other class, row]: the weight times (probability − outcome)
    penalty: float


@helper
def log_loss(objective: Objective, parameters: Array) -> float:
    """The weighted sum, with no penalty. It sets the probabilities and residuals."""
    terms, n_terms, labels, weights, probabilities, residuals, _ = objective
    n_others, stride = probabilities.shape
    for other in range(n_others):
        dot_rows(terms, parameters[other * n_terms :][:n_terms], probabilities[other, : len(labels)])
    zero = loss = splat(0.0)
    for row in range(0, len(labels), LANES):
        label = load(labels, row)
        weight = load(weights, row)
        best = true_score = zero
        for other in range(n_others):
            score = load(probabilities, other * stride + row)
            best = maximum(best, score)
            true_score = where_equal(label, splat(other + 1.0), score, true_score)
        mass = exp2(splat(0.0) - best, LOG2_E)
        wrong_mass = where_equal(label, zero, zero, mass)  # 1 − probability would lose the digits of a sure row
        for other in range(n_others):
            odds = exp2(load(probabilities, other * stride + row) - best, LOG2_E)
            store(probabilities, other * stride + row, odds)
            mass = mass + odds
            wrong_mass = wrong_mass + where_equal(label, splat(other + 1.0), zero, odds)
        loss = fma(weight, log(mass) + (best - true_score), loss)
        reciprocal = splat(1.0) / mass
        for other in range(n_others):
            probability = load(probabilities, other * stride + row) * reciprocal
            residual = where_equal(label, splat(other + 1.0), zero - wrong_mass * reciprocal, probability)
            store(probabilities, other * stride + row, probability)
            store(residuals, other * stride + row, weight * residual)
    return total(loss)


@helper
def _coupling(n_others: int) -> float:
    """The penalty's matrix over the other classes is the identity less this.

    Two classes have one vector of slopes. More have one each, and those sum to zero at the minimum.
    """
    return 0.0 if n_others == 1 else 1 / (n_others + 1)


@helper
def evaluate(objective: Objective, parameters: Array, gradient: Array) -> float:
    """The penalised loss. It sets the gradient."""
    value = log_loss(objective, parameters)
    n_terms = objective.n_terms
    n_others = len(objective.residuals)
    for other in range(n_others):
        residuals = objective.residuals[other, : len(objective.labels)]
        combine_rows(residuals, objective.terms, gradient[other * n_terms :][:n_terms])
    coupling = _coupling(n_others)
    for feature in range(n_terms - 1):
        common = 0.0
        for other in range(n_others):
            common += coupling * get(parameters, other * n_terms + feature)
        for other in range(n_others):
            at = other * n_terms + feature
            pull = objective.penalty * (get(parameters, at) - common)
            put(gradient, at, get(gradient, at) + pull)
            value += pull * get(parameters, at) / 2
    return value


@helper
def hessian_block(objective: Objective, first: int, second: int, panel: Array, out: Array, out_at: int) -> None:
    """The second derivatives in the terms of two of the other classes, at the parameters last evaluated.

    They go into the matrix `out` from the position `out_at`: for one class, only the upper triangle for certain.
    `panel` is scratch, of a vector for each row.
    """
    terms, n_terms, labels, weights, probabilities, _, penalty = objective
    stride = terms.shape[1]
    identity = 1.0 if first == second else 0.0
    for column in range(0, n_terms, LANES):
        for row in range(len(labels)):
            curvature = get(probabilities[first], row) * (identity - get(probabilities[second], row))
            store(panel, row * LANES, splat(get(weights, row) * curvature) * load(terms, row * stride + column))
        end = min(column + LANES, n_terms) if first == second else n_terms
        for top in range(0, end, TILE_ROWS):
            tile = tile_products(terms, top, 1, len(labels), panel, 0, splat(0.0), stride)
            for term in range(top, min(top + TILE_ROWS, end)):
                store_first(out, out_at + term * out.shape[1] + column, tile[term - top], n_terms - column)
    for feature in range(n_terms - 1):
        at = out_at + feature * (out.shape[1] + 1)
        put(out, at, get(out, at) + penalty * (identity - _coupling(len(probabilities))))
