"""What all quasi-affine functions have in common.

An `Aff`, a `PwAff` and a `UnionPwAff` are ever wider types, as are their counterparts with several outputs.
The result of a call is of the widest type among its operands.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._base import Comparable, IdLike, visit
from ._dimensions import HasSpace, HasTuples
from ._enums import dim_type, stat
from ._native import Error, call
from ._space import Space, SpaceLike
from ._val import Val, ValLike

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import Map, MultiAff, MultiId, MultiPwAff, PwMultiAff, Set, UnionMap, UnionPwMultiAff
    from ._sets import SetLike, UnionSetLike

Piecewise = TypeVar("Piecewise")
"""The narrowest type that can have a domain with constraints."""
Domain = TypeVar("Domain")
Piece = TypeVar("Piece")


def reciprocal(divisor: ValLike) -> Val:
    """What to scale by in order to divide."""
    if Val(divisor).is_zero():
        raise Error("the divisor is zero")
    return Val(Val(divisor).to_fraction()).inv()


class Function(HasSpace, Comparable, Generic[Piecewise, Domain]):
    """Any quasi-affine function. Its variables are of the kinds `param` and `in_`."""

    def add(self, other: Function[Any, Any] | str) -> Self:
        """The sum, where both are defined."""
        return call("add", self, other)

    def sub(self, other: Function[Any, Any] | str) -> Self:
        """The difference, where both are defined."""
        return call("sub", self, other)

    def union_add(self, other: Function[Any, Any] | str) -> Piecewise:
        """The sum where both are defined, and elsewhere the one that is."""
        return call("union_add", self, other)

    def neg(self) -> Self:
        """The negation."""
        return call("neg", self)

    def floor(self) -> Self:
        """Rounds down."""
        return call("floor", self)

    def ceil(self) -> Self:
        """Rounds up."""
        return call("ceil", self)

    def add_constant_val(self, v: ValLike) -> Self:
        """Adds a number."""
        return call("add_constant", self, v)

    def scale_val(self, v: ValLike) -> Self:
        """Multiplies by a number."""
        return call("scale", self, v)

    def scale_down_val(self, v: ValLike) -> Self:
        """Divides by a number, without rounding."""
        return self.scale_val(reciprocal(v))

    def mod_val(self, mod: ValLike) -> Self:
        """The remainder that is not negative, for a positive integer."""
        return call("modulo", self, mod)

    def pullback_multi_aff(self, ma: MultiAff | str) -> Self:
        """`self(ma(x))`."""
        return call("pullback", self, ma)

    def pullback_pw_multi_aff(self, pma: PwMultiAff | str) -> Piecewise:
        """`self(pma(x))`."""
        return call("pullback", self, pma)

    def pullback_multi_pw_aff(self, mpa: MultiPwAff | str) -> Piecewise:
        """`self(mpa(x))`."""
        return self.pullback_pw_multi_aff(call("to_pw_multi_aff", mpa))

    def pullback_union_pw_multi_aff(self, upma: UnionPwMultiAff | str) -> Any:
        """`self(upma(x))`, as a function on several spaces."""
        return call("pullback", self, call("convert", upma, "UnionPwMultiAff"))

    def domain(self) -> Domain:
        """The points at which it is defined."""
        return call("domain", self)

    def intersect_domain(self, set: UnionSetLike) -> Piecewise:
        """Restricts the function to `set`."""
        return call("intersect_domain", self, set)

    def subtract_domain(self, set: UnionSetLike) -> Piecewise:
        """Leaves the function undefined on `set`."""
        return self.intersect_domain(call("subtract", self.domain(), set))

    def intersect_params(self, set: SetLike) -> Piecewise:
        """Restricts the parameters."""
        return call("intersect_params", self, set)

    def gist(self, context: UnionSetLike) -> Self:
        """A function that agrees with this one on `context`, and may be simpler."""
        return call("gist", self, context)

    def gist_params(self, context: SetLike) -> Self:
        """`gist` within a parameter set."""
        return call("gist_params", self, context)

    def coalesce(self) -> Piecewise:
        """The same function, with pieces merged where possible."""
        return call("coalesce", self)

    def align_params(self, model: SpaceLike) -> Self:
        """Puts the parameters of `model` first, adding those that are missing."""
        return call("align_params", self, model)

    def is_equal(self, other: Function[Any, Any] | str) -> bool:
        """Whether both have the same domain and the same values."""
        return call("is_equal", self, other)

    def plain_is_equal(self, other: Function[Any, Any] | str) -> bool:
        """Whether both are written alike. `False` proves nothing."""
        return call("plain_is_equal", self, other)

    def involves_nan(self) -> bool:
        """`False`: where isl has NaN, a function is undefined."""
        return False

    def as_union_map(self) -> UnionMap:
        """The graph."""
        return call("to_union_map", self)

    def intersect_domain_union_set(self, set: UnionSetLike) -> Any:
        """`intersect_domain`, as a function on several spaces."""
        return self.intersect_domain(call("convert", set, "UnionSet"))

    def subtract_domain_union_set(self, set: UnionSetLike) -> Any:
        """`subtract_domain`, as a function on several spaces."""
        return self.subtract_domain(call("convert", set, "UnionSet"))

    __neg__, __mod__ = neg, mod_val

    def __add__(self, other: Function[Any, Any] | ValLike) -> Self:
        return self.add(other) if isinstance(other, Function | str) else self.add_constant_val(other)

    def __sub__(self, other: Function[Any, Any] | ValLike) -> Self:
        return self.sub(other) if isinstance(other, Function | str) else self.add_constant_val(-Val(other))

    def __rsub__(self, other: ValLike) -> Self:
        return self.neg() + other

    def __mul__(self, other: Function[Any, Any] | ValLike) -> Self:
        return call("mul", self, other) if isinstance(other, Function | str) else self.scale_val(other)

    def __floordiv__(self, other: ValLike) -> Self:
        return self.scale_down_val(other).floor()

    __radd__, __rmul__ = __add__, __mul__

    def intersect_domain_space(self, space: SpaceLike) -> Any:
        """Keeps the part on `space`."""
        return self.intersect_domain_union_set(Space(space).universe_set())

    def subtract_domain_space(self, space: SpaceLike) -> Any:
        """Drops the part on `space`."""
        return self.subtract_domain_union_set(Space(space).universe_set())


class OnOneSpace(Function[Piecewise, "Set"], HasTuples):
    """A function on one set space, or on a parameter space."""

    def get_domain_space(self) -> Space:
        """The space on which the function is defined."""
        return call("domain_space", self)

    def params(self) -> Set:
        """The values of the parameters for which it is defined somewhere."""
        return self.domain().params()

    def is_empty(self) -> bool:
        """Whether it is defined nowhere."""
        return self.domain().is_empty()

    def set_dim_id(self, type: dim_type, pos: int, id: IdLike) -> Self:
        """Names a parameter or an input."""
        return call("set_dim_id", self, type, pos, id)

    def set_dim_name(self, type: dim_type, pos: int, name: str) -> Self:
        """Names a parameter or an input."""
        return self.set_dim_id(type, pos, name)

    def insert_dims(self, type: dim_type, first: int, n: int) -> Self:
        """Inserts unnamed parameters or inputs."""
        return call("insert_dims", self, type, first, n)

    def add_dims(self, type: dim_type, n: int) -> Self:
        """Appends unnamed parameters or inputs."""
        return self.insert_dims(type, self.dim(type), n)

    def drop_dims(self, type: dim_type, first: int, n: int) -> Self:
        """Removes parameters or inputs, which must not occur."""
        return call("drop_dims", self, type, first, n)

    def move_dims(self, dst_type: dim_type, dst_pos: int, src_type: dim_type, src_pos: int, n: int) -> Self:
        """Moves variables between the parameters and the inputs."""
        return call("move_dims", self, dst_type, dst_pos, src_type, src_pos, n)

    def involves_dims(self, type: dim_type, first: int, n: int) -> bool:
        """Whether one of the variables occurs, in a value or in a domain."""
        return call("involves_dims", self, type, first, n)

    def involves_param_id(self, id: IdLike) -> bool:
        """Whether a parameter occurs."""
        return (pos := self.find_dim_by_id(dim_type.param, id)) >= 0 and self.involves_dims(dim_type.param, pos, 1)

    def drop_unused_params(self) -> Self:
        """Removes the parameters that do not occur."""
        result = self
        for position in reversed(range(self.dim(dim_type.param))):
            if not self.involves_dims(dim_type.param, position, 1):
                result = result.drop_dims(dim_type.param, position, 1)
        return result

    def set_tuple_id(self, type: dim_type, id: IdLike) -> Self:
        """Names the input or the output tuple."""
        if type not in (dim_type.in_, dim_type.out):
            raise Error("only the inputs and the outputs are tuples")
        if type == dim_type.out:
            return self._set_range_tuple_id(id)
        return call("set_domain_tuple_id", self.from_range() if self.get_domain_space().is_params() else self, id)

    def _set_range_tuple_id(self, id: IdLike) -> Self:
        raise Error("the one output of this function has no tuple to name")

    def insert_domain(self, domain: SpaceLike) -> Self:
        """This function of the parameters, on a set space."""
        return call("insert_domain", self, domain)

    def from_range(self) -> Self:
        """This function of the parameters, on `[]`."""
        return self.insert_domain(self.space.set_from_params())

    def project_domain_on_params(self) -> Self:
        """The function of the parameters alone. No input may occur."""
        return call("project_domain_on_params", self)

    def domain_reverse(self) -> Self:
        """The function on `[b -> a]`, from this one on `[a -> b]`."""
        return call("domain_reverse", self)

    def bind_domain(self, tuple: MultiId | str) -> Self:
        """Makes the inputs the parameters in `tuple`."""
        return call("bind_domain", self, tuple)

    def bind_domain_wrapped_domain(self, tuple: MultiId | str) -> Self:
        """Makes the `a` of a function on `[a -> b]` the parameters in `tuple`."""
        return call("bind_domain_wrapped_domain", self, tuple)

    def unbind_params_insert_domain(self, domain: MultiId | str) -> Self:
        """Makes inputs of the parameters in `domain`."""
        return call("unbind_params_insert_domain", self, domain)

    def intersect_domain_wrapped_domain(self, set: SetLike) -> Piecewise:
        """Restricts a function on `[a -> b]` to the `a` in `set`."""
        return call("intersect_domain_wrapped_domain", self, set)

    def intersect_domain_wrapped_range(self, set: SetLike) -> Piecewise:
        """Restricts a function on `[a -> b]` to the `b` in `set`."""
        return call("intersect_domain_wrapped_range", self, set)

    def as_map(self) -> Map:
        """The graph."""
        return call("to_map", self)

    def as_set(self) -> Set:
        """The point that this function of the parameters gives."""
        return call("to_set", self)


class HasPieces(Generic[Piece]):
    """A function in one space that has an expression on each of some disjoint sets."""

    def get_pieces(self) -> list[tuple[Set, Piece]]:
        """Each set with its expression."""
        return call("pieces", self)

    def n_piece(self) -> int:
        """The number of pieces."""
        return len(self.get_pieces())

    def foreach_piece(self, fn: Callable[[Set, Piece], object]) -> stat:
        """Calls `fn` on each set and its expression."""
        return visit(self.get_pieces(), lambda piece: fn(*piece))

    def every_piece(self, test: Callable[[Set, Piece], bool]) -> bool:
        """Whether all pieces pass."""
        return all(test(*piece) for piece in self.get_pieces())

    def get_aggregate_domain(self) -> Set:
        """The union of the sets."""
        return call("domain", self)


def from_pieces(empty: Any, space: Space, pieces: list[tuple[Set, Any]]) -> Any:
    """Unpickles a function. `empty` is its class's constructor of that name."""
    return reduce(lambda total, piece: total.union_add(call("piece", *piece)), pieces, empty(space))


def from_members(cls: Any, params: Space, members: list[Any]) -> Any:
    """Unpickles a function on several spaces."""
    return reduce(lambda total, member: total.union_add(member), members, cls.empty(params))
