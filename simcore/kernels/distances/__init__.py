"""Squared distances between design rows and queries, and Parzen's sums over them.

inputs, blocks    the rows and queries, and their distances block by block
float32_filter    those distances in float32, with a bound on the error
integer_products  a quicker and rougher way to them, for many features
class_rows        the filter's rows, class by class
kernel_sums       Parzen's sums in float64
rough_sums        the same in float32, where only decisions count
moment_bounds     bounds on them from each class's moments, for wide kernels
kernel_densities  from sums to densities
spreads           the spread that sets the kernel's sizes
"""

from simcore.kernels.distances.inputs import DesignRows, Queries
from simcore.kernels.distances.kernel_densities import ClassTerms, KernelSizes, to_log_densities
from simcore.kernels.distances.kernel_sums import BALL, CUBE, SMOOTH, KernelLadder, log_kernel_sums
from simcore.kernels.distances.moment_bounds import TiltedClasses, bound_log_sums
from simcore.kernels.distances.rough_sums import decide_roughly, rough_log_sums
from simcore.kernels.distances.spreads import lengths_from_medians, typical_lengths

__all__ = [
    "BALL",
    "CUBE",
    "SMOOTH",
    "ClassTerms",
    "DesignRows",
    "KernelLadder",
    "KernelSizes",
    "Queries",
    "TiltedClasses",
    "bound_log_sums",
    "decide_roughly",
    "lengths_from_medians",
    "log_kernel_sums",
    "rough_log_sums",
    "to_log_densities",
    "typical_lengths",
]
