"""Quasi-affine functions with one output."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ._base import IdLike, register, required, visit
from ._constraint import Linear
from ._context import Context
from ._enums import dim_type, stat
from ._function import Domain, Function, HasPieces, OnOneSpace, Piecewise, from_members, from_pieces
from ._lists import PwAffList
from ._native import Error, call
from ._space import LocalSpace, Point, Space, SpaceLike
from ._val import Val, ValLike

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import BasicSet, Map, Set, UnionSet
    from ._sets import SetLike, UnionSetLike

PwAffLike: TypeAlias = "Aff | PwAff | str"


class Scalar(Function[Piecewise, Domain]):
    """Any function with one output."""

    _family = "scalar"

    def min_val(self) -> Val:
        """The least value for any parameters; NaN if there is none."""
        return Val(call("min_val", self))

    def max_val(self) -> Val:
        """The greatest value for any parameters; NaN if there is none."""
        return Val(call("max_val", self))

    def bind_id(self, id: IdLike) -> Domain:
        """The points where the function equals a parameter."""
        return call("bind", self, id)

    def to_union_pw_aff(self) -> UnionPwAff:
        """The same function, on several spaces."""
        return UnionPwAff(self)


class ScalarOnOneSpace(Scalar["PwAff", "Set"], OnOneSpace["PwAff"], HasPieces["Aff"]):
    """What `Aff` and `PwAff` have in common."""

    @classmethod
    def zero_on_domain(cls, space: SpaceLike) -> Self:
        """The function 0."""
        return cls(call("constant_aff", space, 0))

    @classmethod
    def var_on_domain(cls, space: SpaceLike, type: dim_type, pos: int) -> Self:
        """A parameter or a dimension of `space`."""
        return cls(call("variable_aff", space, type, pos))

    def to_pw_aff(self) -> PwAff:
        """The same function, in pieces."""
        return PwAff(self)

    def mul(self, other: PwAffLike) -> Self:
        """The product. One of the two must be constant."""
        return call("mul", self, other)

    def div(self, other: PwAffLike) -> Self:
        """The quotient, without rounding. The divisor must be constant."""
        return self._divided(other, lambda dividend, divisor: dividend.scale_down_val(divisor))

    def _divided(self, other: PwAffLike | int, divide: Callable[[Any, Val], Any]) -> Any:
        """Divides by each constant of `other`, on the set of its piece."""
        if isinstance(other, int):
            return divide(self, Val(other))
        divisor = PwAff(other)
        if not divisor.is_cst():
            raise Error(f"the divisor {divisor} is not constant")
        if divisor.isa_aff():
            return divide(self, divisor.as_aff().get_constant_val())
        pieces = [divide(self.intersect_domain(set), value.get_constant_val()) for set, value in divisor.get_pieces()]
        return from_members(PwAff, self.space, pieces)

    def tdiv_q(self, divisor: PwAffLike | int) -> PwAff:
        """The quotient by a constant, rounded towards zero."""
        return self._divided(divisor, partial(call, "tdiv_q"))

    def tdiv_r(self, divisor: PwAffLike | int) -> PwAff:
        """The remainder of `tdiv_q`."""
        return self._divided(divisor, partial(call, "tdiv_r"))

    def min(self, other: PwAffLike) -> PwAff:
        """The smaller value, where both are defined."""
        return call("min", self, other)

    def max(self, other: PwAffLike) -> PwAff:
        """The greater value, where both are defined."""
        return call("max", self, other)

    def union_min(self, other: PwAffLike) -> PwAff:
        """The smaller value where both are defined, and elsewhere the one that is."""
        return call("union_min", self, other)

    def union_max(self, other: PwAffLike) -> PwAff:
        """The greater value where both are defined, and elsewhere the one that is."""
        return call("union_max", self, other)

    def cond(self, pwaff_true: PwAffLike, pwaff_false: PwAffLike) -> PwAff:
        """The first function where this one is not zero, and the second where it is."""
        return (
            PwAff(pwaff_true)
            .intersect_domain(self.non_zero_set())
            .union_add(PwAff(pwaff_false).intersect_domain(self.zero_set()))
        )

    def eval(self, pnt: Point) -> Val:
        """The value at a point; NaN if there is none."""
        return Val(None) if pnt.is_void() else Val(call("eval", self, pnt))

    def is_cst(self) -> bool:
        """Whether each piece is a constant."""
        return self.every_piece(lambda _, aff: call("is_constant", aff))

    def isa_aff(self) -> bool:
        """Whether there is one piece, without constraints."""
        return call("as_aff", self) is not None

    def as_aff(self) -> Aff:
        """The only piece, which must have no constraints."""
        return required(call("as_aff", self), "the function is not one expression on a whole space")

    def zero_set(self) -> Set:
        """The points where it is zero."""
        return call("zero_set", self)

    def non_zero_set(self) -> Set:
        """The points where it is not zero."""
        return call("non_zero_set", self)

    def pos_set(self) -> Set:
        """The points where it is positive."""
        return call("pos_set", self)

    def nonneg_set(self) -> Set:
        """The points where it is not negative."""
        return call("nonneg_set", self)

    def eq_set(self, other: PwAffLike) -> Set:
        """The points where `self == other`."""
        return call("eq_set", self, other)

    def ne_set(self, other: PwAffLike) -> Set:
        """The points where `self != other`."""
        return call("ne_set", self, other)

    def lt_set(self, other: PwAffLike) -> Set:
        """The points where `self < other`."""
        return call("lt_set", self, other)

    def le_set(self, other: PwAffLike) -> Set:
        """The points where `self <= other`."""
        return call("le_set", self, other)

    def gt_set(self, other: PwAffLike) -> Set:
        """The points where `self > other`."""
        return call("gt_set", self, other)

    def ge_set(self, other: PwAffLike) -> Set:
        """The points where `self >= other`."""
        return call("ge_set", self, other)

    def eq_map(self, other: PwAffLike) -> Map:
        """`x -> y` where `self(x) == other(y)`."""
        return call("eq_map", self, other)

    def lt_map(self, other: PwAffLike) -> Map:
        """`x -> y` where `self(x) < other(y)`."""
        return call("lex_lt_map", self, other)

    def le_map(self, other: PwAffLike) -> Map:
        """`x -> y` where `self(x) <= other(y)`."""
        return call("lex_le_map", self, other)

    def gt_map(self, other: PwAffLike) -> Map:
        """`x -> y` where `self(x) > other(y)`."""
        return call("lex_gt_map", self, other)

    def ge_map(self, other: PwAffLike) -> Map:
        """`x -> y` where `self(x) >= other(y)`."""
        return call("lex_ge_map", self, other)


@register
class Aff(ScalarOnOneSpace, Linear):
    """A rational combination of variables and floors, on a whole space."""

    def eq_basic_set(self, other: Aff | str) -> BasicSet:
        """The points where `self == other`."""
        return call("eq_basic_set", self, other)

    def lt_basic_set(self, other: Aff | str) -> BasicSet:
        """The points where `self < other`."""
        return call("lt_basic_set", self, other)

    def le_basic_set(self, other: Aff | str) -> BasicSet:
        """The points where `self <= other`."""
        return call("le_basic_set", self, other)

    def gt_basic_set(self, other: Aff | str) -> BasicSet:
        """The points where `self > other`."""
        return call("gt_basic_set", self, other)

    def ge_basic_set(self, other: Aff | str) -> BasicSet:
        """The points where `self >= other`."""
        return call("ge_basic_set", self, other)

    def zero_basic_set(self) -> BasicSet:
        """The points where it is zero."""
        return self.eq_basic_set(self.scale_val(0))

    def neg_basic_set(self) -> BasicSet:
        """The points where it is negative."""
        return self.lt_basic_set(self.scale_val(0))

    def _as_aff(self) -> Aff:
        return self

    def _with_aff(self, aff: Aff) -> Aff:
        return aff

    @staticmethod
    def zero_on_domain_space(space: SpaceLike) -> Aff:
        """The function 0."""
        return Aff.zero_on_domain(space)

    @staticmethod
    def val_on_domain(space: SpaceLike, val: ValLike) -> Aff:
        """A constant function."""
        return call("constant_aff", space, val)

    @staticmethod
    def param_on_domain_space_id(space: SpaceLike, id: IdLike) -> Aff:
        """A parameter, as a function."""
        return call("parameter_aff", space, id)

    val_on_domain_space = val_on_domain

    def get_domain_local_space(self) -> LocalSpace:
        """The space on which the function is defined."""
        return LocalSpace(self.get_domain_space())

    def get_denominator_val(self) -> Val:
        """The common denominator of the terms."""
        return Val(call("denominator", self))

    def coefficient_sgn(self, type: dim_type, pos: int) -> int:
        """The sign of a coefficient."""
        return self.get_coefficient_val(type, pos).sgn()

    def is_cst(self) -> bool:
        """Whether no variable occurs."""
        return call("is_constant", self)

    def is_nan(self) -> bool:
        """`False`: an expression always has a value."""
        return False

    def plain_is_zero(self) -> bool:
        """Whether it is written as 0."""
        return call("plain_is_zero", self)

    def involves_locals(self) -> bool:
        """Whether there is a floor."""
        return self.dim(dim_type.div) > 0

    def pullback_aff(self, other: Aff | str) -> Aff:
        """`self(other(x))`."""
        return call("pullback", self, other)

    def gist_params(self, context: SetLike) -> Aff:
        """`gist` within a parameter set."""
        return self.gist(self.domain().intersect_params(context))

    def drop_dims(self, type: dim_type, first: int, n: int) -> Aff:
        """Removes parameters or inputs, as if they were zero."""
        result, zero = self, self.scale_val(0)
        for position in range(first, first + n):
            result = call("substitute", result, type, position, zero)
        return call("drop_dims", result, type, first, n)

    def __reduce__(self) -> tuple[Any, ...]:
        coefficients = [
            call("coefficient", self, kind, position) for kind in _VARIABLES for position in range(self.dim(kind))
        ]
        return _from_terms, (self.get_domain_space(), call("constant", self), coefficients, call("floors", self))


_VARIABLES = (dim_type.param, dim_type.in_)


def _from_terms(
    domain: Space, constant: Fraction, coefficients: list[Fraction], floors: list[tuple[Fraction, Aff]]
) -> Aff:
    result = Aff.val_on_domain(domain, constant)
    places = [(kind, position) for kind in _VARIABLES for position in range(result.dim(kind))]
    for place, coefficient in zip(places, coefficients, strict=True):
        if coefficient:
            result = result.add_coefficient_val(*place, coefficient)
    return sum((argument.floor() * coefficient for coefficient, argument in floors), result)


@register
class PwAff(ScalarOnOneSpace):
    """An `Aff` on each of some disjoint sets of one space."""

    @staticmethod
    def from_aff(aff: PwAffLike) -> PwAff:
        """The function with one piece."""
        return PwAff(aff)

    @staticmethod
    def alloc(set: SetLike, aff: Aff | str) -> PwAff:
        """`aff` on `set`."""
        return call("piece", set, Aff(aff))

    @staticmethod
    def empty(space: Space) -> PwAff:
        """The function that is defined nowhere. `space` includes the output."""
        return call("empty_pw_aff", space.domain())

    @staticmethod
    def val_on_domain(domain: SetLike, v: ValLike) -> PwAff:
        """A constant on a set."""
        return PwAff.alloc(domain, Aff.val_on_domain(call("convert", domain, "Set").space, v))

    @staticmethod
    def param_on_domain_id(domain: SetLike, id: IdLike) -> PwAff:
        """A parameter on a set."""
        return PwAff.alloc(domain, Aff.param_on_domain_space_id(call("convert", domain, "Set").space, id))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_pieces, (PwAff.empty, self.space, self.get_pieces())


@register
class UnionPwAff(Scalar["UnionPwAff", "UnionSet"]):
    """A `PwAff` in each of several spaces."""

    @staticmethod
    def empty(space: SpaceLike) -> UnionPwAff:
        """The function that is defined nowhere."""
        return UnionPwAff("{ }").align_params(space)

    @staticmethod
    def empty_ctx(ctx: Context) -> UnionPwAff:
        """The function that is defined nowhere."""
        return UnionPwAff("{ }")

    @staticmethod
    def from_pw_aff(pa: PwAffLike) -> UnionPwAff:
        """The function with one space."""
        return UnionPwAff(pa)

    empty_space, from_aff = empty, from_pw_aff

    @staticmethod
    def pw_aff_on_domain(domain: UnionSetLike, pa: PwAffLike) -> UnionPwAff:
        """A function of the parameters, on each part of `domain`."""
        union: UnionSet = call("convert", domain, "UnionSet")
        members = [PwAff(pa).intersect_domain(set) for set in union.get_set_list()]
        return from_members(UnionPwAff, union.space, members)

    aff_on_domain = pw_aff_on_domain

    @staticmethod
    def val_on_domain(domain: UnionSetLike, v: ValLike) -> UnionPwAff:
        """A constant on `domain`."""
        return UnionPwAff.pw_aff_on_domain(domain, Aff.val_on_domain(Space.unit(), v))

    @staticmethod
    def param_on_domain_id(domain: UnionSetLike, id: IdLike) -> UnionPwAff:
        """A parameter on `domain`."""
        return UnionPwAff.pw_aff_on_domain(domain, Space.unit().param_aff_on_domain_id(id))

    def add_pw_aff(self, pa: PwAffLike) -> UnionPwAff:
        """Adds a part."""
        return call("union_add", self, pa)

    def get_pw_aff_list(self) -> PwAffList:
        """The part in each space."""
        return PwAffList(call("members", self))

    def n_pw_aff(self) -> int:
        """The number of spaces."""
        return len(self.get_pw_aff_list())

    def foreach_pw_aff(self, fn: Callable[[PwAff], object]) -> stat:
        """Calls `fn` on the part in each space."""
        return visit(self.get_pw_aff_list(), fn)

    def every_pw_aff(self, test: Callable[[PwAff], bool]) -> bool:
        """Whether the part in each space passes."""
        return self.get_pw_aff_list().every(test)

    def extract_pw_aff(self, space: Space) -> PwAff:
        """The part in `space`, which includes the output."""
        return call("extract", self, space.domain())

    def zero_union_set(self) -> UnionSet:
        """The points where it is zero."""
        return call("zero_set", self)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_members, (UnionPwAff, self.space, call("members", self))
