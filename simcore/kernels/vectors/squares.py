"""Squares of a float64 matrix: one register's worth of columns from each of as many rows."""

from itertools import batched
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from simcore.kernels.vectors.lanes import INT32, LANES, VectorType, emit_shuffle, emit_splat, intrinsic
from simcore.kernels.vectors.memory import emit_address, emit_masked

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


def _emit_rows(builder: Any, square: Any) -> list[Any]:
    return [emit_shuffle(builder, square, lanes) for lanes in batched(range(SQUARE**2), SQUARE, strict=True)]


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
def store_transposed(_: Any, panel: Any, at: Any, square: Any, factor: Any, count: Any) -> Any:
    """Store the square's first `count` columns, times a factor, in SQUARE lanes of a panel's vectors from `at`."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target, place, values, scale, n_columns = args
        integer = place.type
        rows = _emit_rows(builder, builder.fmul(values, emit_splat(builder, scale, values.type)))
        if panel.dtype == types.float32:
            rows = [builder.fptrunc(row, ir.VectorType(ir.FloatType(), SQUARE)) for row in rows]
        for number, column in enumerate(_emit_transposed(builder, rows)):
            with builder.if_then(builder.icmp_signed("<", integer(number), n_columns)):
                position = builder.add(place, integer(number * VectorType(panel.dtype).lanes))
                address = emit_address(context, builder, panel, target, position, panel.dtype, integer(SQUARE))
                builder.store(column, builder.bitcast(address, column.type.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(panel, types.intp, square, types.float64, types.intp), build


@intrinsic
def zero_square(_: Any) -> Any:
    return SQUARE_VECTOR(), lambda context, *_: ir.Constant(context.get_value_type(SQUARE_VECTOR), None)


@intrinsic
def load_square(_: Any, matrix: Any, rows: Any, step: Any, first: Any, count: Any) -> Any:
    """`count` columns from `first`, and then zeros, at a tuple of SQUARE rows. A row has `step` columns."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        source, row_numbers, row_length, first_column, n_columns = args
        parts = []
        for row in cgutils.unpack_tuple(builder, row_numbers):
            position = builder.add(first_column, builder.mul(row_length, row))
            address = emit_address(context, builder, matrix, source, position, matrix.dtype, n_columns)
            address = builder.bitcast(address, _REGISTER.as_pointer())
            parts.append(emit_masked(builder, "load", [address], _REGISTER, n_columns))
        while len(parts) > 1:
            n_lanes = 2 * parts[0].type.count
            both = ir.Constant(ir.VectorType(INT32, n_lanes), list(range(n_lanes)))
            parts = [builder.shuffle_vector(*pair, both) for pair in batched(parts, 2, strict=True)]
        return parts[0]

    return SQUARE_VECTOR(matrix, rows, types.intp, types.intp, types.intp), build


@intrinsic
def row_totals(_: Any, square: Any) -> Any:
    """A register of the sum of each row."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        rows = _emit_rows(builder, args[0])
        size = 1
        while size < SQUARE:
            rows = [
                builder.fadd(*_emit_exchanged(builder, upper, lower, size))
                for upper, lower in batched(rows, 2, strict=True)
            ]
            size *= 2
        return rows[0]

    return VectorType(types.float64, SQUARE)(square), build
