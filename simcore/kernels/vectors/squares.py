"""Squares of a float64 matrix: one register's worth of columns from each of as many rows."""

from itertools import batched
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from simcore.kernels.vectors.lanes import INT32, LANES, VectorType, emit_shuffle, emit_splat, intrinsic
from simcore.kernels.vectors.memory import emit_address, emit_at_most, emit_masked

SQUARE = LANES // 2  # the float64 values in one register
ROW_NUMBERS = types.UniTuple(types.intp, SQUARE)
SQUARE_VECTOR = VectorType(types.float64, SQUARE**2)  # row after row
_REGISTER = ir.VectorType(ir.DoubleType(), SQUARE)


@intrinsic
def rows_from(_: Any, first: Any, last: Any) -> Any:
    """The SQUARE row numbers from `first`. Those past `last` repeat it."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        numbers = [builder.add(args[0], args[0].type(row)) for row in range(SQUARE)]
        limited = [builder.select(builder.icmp_signed("<", number, args[1]), number, args[1]) for number in numbers]
        return context.make_tuple(builder, ROW_NUMBERS, limited)

    return ROW_NUMBERS(types.intp, types.intp), build


@intrinsic
def rows_listed(_: Any, table: Any, places: Any, at: Any) -> Any:
    """The SQUARE row numbers table[places[at]], table[places[at + 1]] and so on."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        numbers = []
        for row in range(SQUARE):
            position = builder.add(args[2], args[2].type(row))
            place = builder.load(emit_address(context, builder, places, args[1], position, places.dtype))
            place = builder.sext(place, position.type)
            numbers.append(builder.load(emit_address(context, builder, table, args[0], place, table.dtype)))
        return context.make_tuple(builder, ROW_NUMBERS, numbers)

    return ROW_NUMBERS(table, places, types.intp), build


def _emit_rows(context: Any, builder: Any, kind: Any, matrix: Any, starts: list[Any], n_columns: Any) -> list[Any]:
    """A register from each flat position, with zeros after that many columns."""
    loaded = []
    for position in starts:
        address = emit_address(context, builder, kind, matrix, position, kind.dtype, n_columns)
        address = builder.bitcast(address, _REGISTER.as_pointer())
        loaded.append(emit_masked(builder, "load", [address], _REGISTER, n_columns))
    return loaded


def _emit_starts(builder: Any, rows: Any, step: Any, first: Any) -> list[Any]:
    return [builder.add(first, builder.mul(step, row)) for row in cgutils.unpack_tuple(builder, rows)]


def _emit_exchanged(builder: Any, upper: Any, lower: Any, size: int) -> list[Any]:
    """Two rows, with their blocks of that size swapped across the diagonal."""
    lanes = [lane if not lane & size else SQUARE + lane - size for lane in range(SQUARE)]
    masks = [ir.Constant(ir.VectorType(INT32, SQUARE), [lane + shift for lane in lanes]) for shift in (0, size)]
    return [builder.shuffle_vector(upper, lower, mask) for mask in masks]


def _emit_transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Each stage's blocks are twice as large as the last one's."""
    rows = list(rows)
    size = 1
    while size < SQUARE:
        for row in range(SQUARE):
            if not row & size:
                rows[row], rows[row + size] = _emit_exchanged(builder, rows[row], rows[row + size], size)
        size *= 2
    return rows


@intrinsic
def transpose_square(_: Any, matrix: Any, rows: Any, first: Any, factor: Any, panel: Any, at: Any) -> Any:
    """Copy a square of matrix[row, column], times a factor, to SQUARE lanes of a panel from `at`.

    `rows` is a tuple of SQUARE row numbers. The columns from `first`, as far as there are any, each go to one vector.
    """

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        source, row_numbers, first_column, scale, target, place = args
        integer = place.type
        step = builder.extract_value(context.make_array(matrix)(context, builder, source).shape, 1)
        n_columns = emit_at_most(builder, builder.sub(step, first_column), SQUARE)
        starts = _emit_starts(builder, row_numbers, step, first_column)
        loaded = _emit_rows(context, builder, matrix, source, starts, n_columns)
        loaded = [builder.fmul(values, emit_splat(builder, scale, _REGISTER)) for values in loaded]
        if panel.dtype == types.float32:
            loaded = [builder.fptrunc(values, ir.VectorType(ir.FloatType(), SQUARE)) for values in loaded]
        for column, values in enumerate(_emit_transposed(builder, loaded)):
            with builder.if_then(builder.icmp_signed("<", integer(column), n_columns)):
                position = builder.add(place, integer(column * VectorType(panel.dtype).lanes))
                address = emit_address(context, builder, panel, target, position, panel.dtype, integer(SQUARE))
                builder.store(values, builder.bitcast(address, values.type.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(matrix, rows, types.intp, types.float64, panel, types.intp), build


@intrinsic
def zero_square(_: Any) -> Any:
    return SQUARE_VECTOR(), lambda context, *_: ir.Constant(context.get_value_type(SQUARE_VECTOR), None)


@intrinsic
def load_square(_: Any, matrix: Any, rows: Any, step: Any, first: Any, count: Any) -> Any:
    """`count` columns from `first`, and then zeros, at a tuple of SQUARE rows. A row has `step` columns."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        parts = _emit_rows(context, builder, matrix, args[0], _emit_starts(builder, *args[1:4]), args[4])
        while len(parts) > 1:
            count = 2 * parts[0].type.count
            both = ir.Constant(ir.VectorType(INT32, count), list(range(count)))
            parts = [builder.shuffle_vector(*pair, both) for pair in batched(parts, 2, strict=True)]
        return parts[0]

    return SQUARE_VECTOR(matrix, rows, types.intp, types.intp, types.intp), build


@intrinsic
def row_totals(_: Any, square: Any) -> Any:
    """A register of the sum of each row."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        rows = [emit_shuffle(builder, args[0], lanes) for lanes in batched(range(SQUARE**2), SQUARE, strict=True)]
        size = 1
        while size < SQUARE:
            rows = [
                builder.fadd(*_emit_exchanged(builder, upper, lower, size))
                for upper, lower in batched(rows, 2, strict=True)
            ]
            size *= 2
        return rows[0]

    return VectorType(types.float64, SQUARE)(square), build
