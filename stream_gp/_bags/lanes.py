"""Explicit vectors, for the few inner loops that numba leaves scalar or checks at every turn.

LLVM splits a vector to fit the machine, so the results are the same everywhere.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 16


class Lanes:
    """Emits operations on `width` neighbouring items, of which the first is at `start`."""

    def __init__(self, builder: Any, width: int, start: Any) -> None:
        self._builder, self._width, self.start = builder, width, start

    def load(self, array: Any, offset: Any = None) -> Any:
        return self._builder.load(self._address(array, offset), align=4)

    def store(self, value: Any, array: Any, offset: Any = None) -> None:
        self._builder.store(value, self._address(array, offset), align=4)

    def constant(self, kind: Any, value: float) -> Any:
        return ir.VectorType(kind, self._width)([value] * self._width)

    def spread(self, value: Any) -> Any:
        """The same value in every lane."""
        word = ir.IntType(32)
        single = self._builder.insert_element(self.constant(value.type, 0), value, word(0))
        return self._builder.shuffle_vector(single, single, self.constant(word, 0))

    def each(self, vector: Any) -> list[Any]:
        return [
            self._builder.extract_element(vector, ir.IntType(32)(i)) for i in range(self._width)
        ]

    def indices(self) -> Any:
        steps = ir.VectorType(self.start.type, self._width)(list(range(self._width)))
        return self._builder.add(self.spread(self.start), steps)

    def reduce(self, operation: str, integers: Any) -> Any:
        """One integer from all the lanes, by LLVM's "add" or "smax"."""
        item = integers.type.element
        name = f"llvm.vector.reduce.{operation}.v{self._width}{item}"
        return self._call(name, item, integers)

    def popcount(self, integers: Any) -> Any:
        name = f"llvm.ctpop.v{self._width}{integers.type.element}"
        return self._call(name, integers.type, integers)

    def _call(self, name: str, result: Any, value: Any) -> Any:
        kind = ir.FunctionType(result, [value.type])
        function = cgutils.get_or_insert_function(self._builder.module, kind, name)
        return self._builder.call(function, [value])

    def _address(self, array: Any, offset: Any) -> Any:
        builder = self._builder
        at = self.start if offset is None else builder.add(offset, self.start)
        vector = ir.VectorType(array.data.type.pointee, self._width)
        return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())


@contextmanager
def in_steps(builder: Any, start: Any, stop: Any, width: int = LANES) -> Iterator[Lanes]:
    """A loop over items whose number is a multiple of `width`."""
    with cgutils.for_range_slice(builder, start, stop, stop.type(width)) as (first, _):
        yield Lanes(builder, width, first)


def across(builder: Any, count: Any, body: Callable[[Lanes], None]) -> None:
    """Emit `body` for `count` items: LANES at a time, and then the rest one by one."""
    whole = builder.and_(count, count.type(-LANES))
    for width, start, stop in ((LANES, count.type(0), whole), (1, whole, count)):
        with in_steps(builder, start, stop, width) as lanes:
            body(lanes)


def vector_loop(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *arguments)` into a function that kernels can call.

    Arrays arrive with `.data` and `.shape`. They must be contiguous, as the signature says.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, called: Any, packed: Any) -> Any:
            values = [
                context.cast(builder, value, given, kind)
                for value, given, kind in zip(
                    cgutils.unpack_tuple(builder, packed[0]),
                    called.args[0],
                    signature.args,
                    strict=True,
                )
            ]
            arguments = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *arguments)

        def typed(context: Any, *given: Any) -> Any:
            if not all(map(context.can_convert, given, signature.args)):
                return None
            return signature.return_type(types.StarArgTuple.from_types(given)), generate

        return intrinsic(typed)

    return decorate


def _on_stack(_context: Any, shape: Any, kind: Any) -> Any:
    is_tuple = isinstance(shape, types.UniTuple)
    given = types.UniTuple(types.intp, len(shape)) if is_tuple else types.intp
    result = types.Array(kind.dtype, len(shape) if is_tuple else 1, "C")

    def generate(context: Any, builder: Any, _called: Any, arguments: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, arguments[0]) if is_tuple else arguments[:1]
        item = context.get_data_type(kind.dtype)
        *strides, size = accumulate(lengths[::-1], builder.mul, initial=lengths[0].type(1))
        itemsize = size.type(context.get_abi_sizeof(item))
        strides = [builder.mul(stride, itemsize) for stride in strides[::-1]]
        array = context.make_array(result)(context, builder)
        context.populate_array(
            array,
            data=builder.alloca(item, size),
            shape=lengths,
            strides=strides,
            itemsize=itemsize,
            meminfo=None,
        )
        return array._getvalue()

    return result(given, kind), generate


# `np.empty` for lean kernels. The array lasts until the kernel returns, so it must be small, and
# not be made in a loop.
on_stack: Callable[[int | tuple[int, ...], type], Any] = cast(Any, intrinsic(_on_stack))
