"""Splitting a batch of fits into parts that chose alike, and joining the parts' results."""

import numpy as np

from simcore.kernels.jit import Array


def part_of(by_fit: Array, numbers: Array) -> Array:
    """Those fits' part of an array [fit or 1, …]."""
    return by_fit if len(by_fit) in (1, len(numbers)) else by_fit[numbers]


def in_fit_order(by_part: list[Array], numbers_by_part: list[Array]) -> Array:
    """The parts' arrays, with fits on the second axis, as one array in the batch's order."""
    if len(by_part) == 1:
        return by_part[0]
    places = np.argsort(np.concatenate(numbers_by_part))
    return np.concatenate(by_part, axis=1).take(places, axis=1)
