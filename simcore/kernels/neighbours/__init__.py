"""Nearest neighbours: one ordered list for each query serves every k, and every resample.

index         lists a fit's members, and copies them to float32, for `distances.float32_filter`
sieve         keeps, of a large design, only the rows that may be among the nearest
box_tree      lets the sieve skip whole runs of rows, when there are few features
sorting       brings the nearest candidates to the front, in float32's order
ranking       makes them lists, and settles close calls in float64
edges         finds where each k falls in the lists, and so which close calls matter
votes, radii  read the results off the lists
search        does all that, block by block

Where only a decision counts, `race` finds most by `counting` the rows within a radius, and sorts nothing.
"""

from simcore.kernels.neighbours.box_tree import LEAF_ROWS
from simcore.kernels.neighbours.counting import HEAVIEST_CLASS
from simcore.kernels.neighbours.index import NO_INDEX, NeighbourIndex, build_index
from simcore.kernels.neighbours.race import Race, run_race
from simcore.kernels.neighbours.search import nearest

__all__ = ["HEAVIEST_CLASS", "LEAF_ROWS", "NO_INDEX", "NeighbourIndex", "Race", "build_index", "nearest", "run_race"]
