"""Quasi-polynomials: counts, their sums and their bounds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._base import Comparable, Native, register, required, visit
from ._dimensions import HasSpace
from ._enums import dim_type, fold, stat
from ._function import Domain, HasPieces, reciprocal
from ._native import Error, call
from ._scalars import Aff, PwAffLike
from ._space import Point, Space, SpaceLike
from ._val import Val, ValLike

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import Set
    from ._maps import UnionMapLike
    from ._sets import (
        SetLike,
        UnionSet,  # noqa: F401  # Named in the bases below.
        UnionSetLike,
    )

Bound = TypeVar("Bound")


class Term:
    """A coefficient times powers of variables and of floors. Its variables are of the kinds `param` and `set`."""

    def __init__(self, domain: Space, coefficient: ValLike, powers: list[tuple[Aff, int]]) -> None:
        self._domain, self._coefficient, self._powers = domain, Val(coefficient), powers

    def _floors(self) -> list[tuple[Aff, int]]:
        return [(factor.get_div(0), exponent) for factor, exponent in self._powers if factor.involves_locals()]

    def dim(self, type: dim_type) -> int:
        """The number of variables of a kind, or of floors."""
        return len(self._floors()) if type == dim_type.div else self._domain.dim(type)

    def get_coefficient_val(self) -> Val:
        """The coefficient."""
        return self._coefficient

    def get_div(self, pos: int) -> Aff:
        """The argument of a floor."""
        return self._floors()[pos][0]

    def get_exp(self, type: dim_type, pos: int) -> int:
        """The exponent of a variable or a floor."""
        if type == dim_type.div:
            return self._floors()[pos][1]
        variable = Aff.var_on_domain(self._domain, type, pos)
        return sum(exponent for factor, exponent in self._powers if factor.plain_is_equal(variable))


class Arithmetic(HasSpace):
    """The operators of the three types of quasi-polynomial. A number is a constant function on the whole space."""

    def _result(self, value: Any) -> Self:
        return value

    def _lift(self, other: Arithmetic | ValLike) -> Arithmetic | str:
        if isinstance(other, Arithmetic | str):
            return other
        return call("constant_polynomial", call("domain_space", self).universe_set(), other)

    def _combine(self, name: str, other: Arithmetic | ValLike) -> Self:
        return (
            self._result(call(name, self, self._lift(other)))
            if isinstance(other, QPolynomial) or not isinstance(other, Arithmetic)
            else call(name, self, other)
        )

    def add(self, other: Arithmetic | ValLike) -> Self:
        """The sum."""
        return self._combine("add", other)

    def sub(self, other: Arithmetic | ValLike) -> Self:
        """The difference."""
        return self._combine("sub", other)

    def mul(self, other: Arithmetic | ValLike) -> Self:
        """The product."""
        return self._combine("mul", other) if isinstance(other, Arithmetic | str) else self.scale_val(other)

    def neg(self) -> Self:
        """The negation."""
        return self._result(call("neg", self))

    def pow(self, exponent: int) -> Self:
        """A power."""
        return self._result(call("pow", self, exponent)) if exponent else self.scale_val(0).add(1)

    def scale_val(self, v: ValLike) -> Self:
        """Multiplies by a number."""
        return self._result(call("scale", self, v))

    def scale_down_val(self, v: ValLike) -> Self:
        """Divides by a number."""
        return self.scale_val(reciprocal(v))

    def eval(self, pnt: Point) -> Val:
        """The value at a point."""
        return Val(call("eval", self, pnt))

    def is_equal(self, other: Arithmetic | str) -> bool:
        """Whether both have the same value at each point."""
        return call("is_equal", self, other)

    def is_zero(self) -> bool:
        """Whether it is 0 at each point."""
        return self.is_equal(self.scale_val(0))

    plain_is_equal = is_equal
    __add__ = __radd__ = add
    __mul__ = __rmul__ = mul
    __sub__, __neg__, __pow__ = sub, neg, pow

    def __rsub__(self, other: ValLike) -> Self:
        return self.neg().add(other)


class OnOneSpace(Arithmetic):
    """What `QPolynomial` and `PwQPolynomial` have in common. Their variables are of the kinds `param` and `in_`."""

    def get_domain_space(self) -> Space:
        """The space on which the function is defined."""
        return call("domain_space", self)

    def _terms_by_piece(self) -> list[tuple[Set, list[Any]]]:
        return [(set, call("terms", value)) for set, value in call("pieces", self)]

    def _reshape(self, change_set: Callable[[Set], Set], change_factor: Callable[[Aff], Aff]) -> Self:
        pieces = [
            (
                change_set(set),
                [
                    (coefficient, [(change_factor(factor), exponent) for factor, exponent in powers])
                    for coefficient, powers in terms
                ],
            )
            for set, terms in self._terms_by_piece()
        ]
        return self._result(_from_terms(change_set(self.get_domain_space().universe_set()).space, pieces))

    def set_dim_name(self, type: dim_type, pos: int, name: str) -> Self:
        """Names a variable."""
        return self._reshape(
            lambda set: set.set_dim_name(_in_set(type), pos, name), lambda aff: aff.set_dim_name(type, pos, name)
        )

    def insert_dims(self, type: dim_type, first: int, n: int) -> Self:
        """Inserts unnamed variables."""
        if n == 0 and self.get_domain_space().is_params():
            return self
        return self._reshape(
            lambda set: set.insert_dims(_in_set(type), first, n), lambda aff: aff.insert_dims(type, first, n)
        )

    def add_dims(self, type: dim_type, n: int) -> Self:
        """Appends unnamed variables."""
        return self.insert_dims(type, self.dim(type), n)

    def move_dims(self, dst_type: dim_type, dst_pos: int, src_type: dim_type, src_pos: int, n: int) -> Self:
        """Moves variables between the parameters and the inputs."""
        if n == 0 and self.get_domain_space().is_params():
            return self
        return self._reshape(
            lambda set: set.move_dims(_in_set(dst_type), dst_pos, _in_set(src_type), src_pos, n),
            lambda aff: aff.move_dims(dst_type, dst_pos, src_type, src_pos, n),
        )

    def align_params(self, model: SpaceLike) -> Self:
        """Puts the parameters of `model` first, adding those that are missing."""
        return self._reshape(lambda set: set.align_params(model), lambda aff: aff.align_params(model))

    def involves_dims(self, type: dim_type, first: int, n: int) -> bool:
        """Whether one of the variables occurs, in a value or in a domain."""
        return any(
            set.involves_dims(_in_set(type), first, n)
            or any(factor.involves_dims(type, first, n) for _, powers in terms for factor, _ in powers)
            for set, terms in self._terms_by_piece()
        )

    def drop_dims(self, type: dim_type, first: int, n: int) -> Self:
        """Removes variables, which must not occur."""
        if n == 0 and self.get_domain_space().is_params():
            return self
        if self.involves_dims(type, first, n):
            raise Error(f"a variable that is to be dropped occurs in {self}")
        return self._reshape(
            lambda set: set.project_out(_in_set(type), first, n), lambda aff: aff.drop_dims(type, first, n)
        )


def _in_set(kind: dim_type) -> dim_type:
    if kind == dim_type.out:
        raise Error("this applies to the parameters and inputs of a function, not to its outputs")
    return dim_type.set if kind == dim_type.in_ else kind


def _from_terms(domain: Space, pieces: list[tuple[Set, list[Any]]]) -> PwQPolynomial:
    total: PwQPolynomial = call("constant_polynomial", domain.universe_set(), 0)
    for set, terms in pieces:
        value = total.scale_val(0)
        for coefficient, powers in terms:
            factors = (PwQPolynomial.from_pw_aff(factor).pow(exponent) for factor, exponent in powers)
            value += reduce(PwQPolynomial.mul, factors, call("constant_polynomial", domain.universe_set(), coefficient))
        total += value.intersect_domain(set)
    return total


class QPolynomial(OnOneSpace):
    """A polynomial in variables and floors, on a whole space."""

    def __init__(self, total: PwQPolynomial) -> None:
        """`total` has one piece without constraints, or is 0."""
        self._operand = total

    def _result(self, value: PwQPolynomial) -> QPolynomial:
        return QPolynomial(value)

    @staticmethod
    def val_on_domain(domain: SpaceLike, val: ValLike) -> QPolynomial:
        """A constant."""
        return QPolynomial(call("constant_polynomial", Space(domain).universe_set(), val))

    @staticmethod
    def zero_on_domain(domain: SpaceLike) -> QPolynomial:
        """The constant 0."""
        return QPolynomial.val_on_domain(domain, 0)

    @staticmethod
    def one_on_domain(domain: SpaceLike) -> QPolynomial:
        """The constant 1."""
        return QPolynomial.val_on_domain(domain, 1)

    @staticmethod
    def var_on_domain(domain: SpaceLike, type: dim_type, pos: int) -> QPolynomial:
        """A parameter or a dimension of `domain`."""
        return QPolynomial.from_aff(Aff.var_on_domain(domain, type, pos))

    @staticmethod
    def from_aff(aff: Aff | str) -> QPolynomial:
        """The same function, as a polynomial."""
        return QPolynomial(PwQPolynomial.from_pw_aff(Aff(aff)))

    @staticmethod
    def from_term(term: Term) -> QPolynomial:
        """The polynomial of one term."""
        return QPolynomial(
            _from_terms(term._domain, [(term._domain.universe_set(), [(term._coefficient, term._powers)])])
        )

    def get_terms(self) -> list[Term]:
        """The terms that are not zero."""
        return [Term(self.get_domain_space(), *term) for term in call("terms", self)]

    def foreach_term(self, fn: Callable[[Term], object]) -> stat:
        """Calls `fn` on each term."""
        return visit(self.get_terms(), fn)

    def get_constant_val(self) -> Val:
        """The constant term."""
        return Val(sum(coefficient for coefficient, powers in call("terms", self) if not powers))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, QPolynomial) and self._operand == other._operand

    def __hash__(self) -> int:
        return hash(self._operand)

    def __str__(self) -> str:
        return str(self._operand)


class Restrictable(HasSpace, Generic[Domain]):
    """A count or a bound, in pieces."""

    def domain(self) -> Domain:
        """The union of the pieces' sets."""
        return call("domain", self)

    def intersect_domain(self, set: UnionSetLike) -> Self:
        """Keeps only what is on `set`."""
        return call("intersect_domain", self, set)

    def subtract_domain(self, set: UnionSetLike) -> Self:
        """Drops what is on `set`."""
        return call("subtract_domain", self, set)

    def intersect_params(self, set: SetLike) -> Self:
        """Restricts the parameters."""
        return call("intersect_params", self, set)

    def gist(self, context: UnionSetLike) -> Self:
        """A function that agrees with this one on `context`, and may be simpler."""
        return call("gist", self, context)

    def coalesce(self) -> Self:
        """The same function, with pieces merged where possible."""
        return call("coalesce", self)


class Count(Arithmetic, Restrictable[Domain], Comparable, Generic[Domain, Bound]):
    """A quasi-polynomial on each of some disjoint sets, and 0 elsewhere."""

    _family = "count"

    def add_disjoint(self, other: Self) -> Self:
        """The sum."""
        return self.add(other)

    def sum(self) -> Self:
        """The sum over the domain; for a function on `[a -> b]`, that over `b`."""
        return call("sum", self)

    def sum_over(self, set: UnionSetLike) -> Self:
        """The sum over the points of `set`."""
        return call("sum_over", self, set)

    def sum_over_images(self, map: UnionMapLike) -> Self:
        """For each point, the sum over its images."""
        return call("sum_over_images", self, map)

    def bound(self, type: fold) -> tuple[Bound, bool]:
        """A bound over the domain, and whether it is proved to be tight."""
        return call("upper_bound" if type == fold.max else "lower_bound", self)


@register
class PwQPolynomial(Count["Set", "PwQPolynomialFold"], OnOneSpace, HasPieces[QPolynomial]):
    """A `QPolynomial` on each of some disjoint sets of one space, and 0 elsewhere."""

    @staticmethod
    def zero(space: Space) -> PwQPolynomial:
        """The function 0. `space` includes the output."""
        return QPolynomial.zero_on_domain(space.domain())._operand

    @staticmethod
    def alloc(set: SetLike, qp: QPolynomial) -> PwQPolynomial:
        """`qp` on `set`."""
        return qp._operand.intersect_domain(set)

    @staticmethod
    def from_qpolynomial(qp: QPolynomial) -> PwQPolynomial:
        """The function with one piece."""
        return qp._operand

    @staticmethod
    def from_pw_aff(pwaff: PwAffLike) -> PwQPolynomial:
        """The same function, and 0 where that is undefined."""
        return call("polynomial_of", pwaff)

    def get_pieces(self) -> list[tuple[Set, QPolynomial]]:
        """Each set with its polynomial."""
        return [(set, QPolynomial(value)) for set, value in call("pieces", self)]

    def gist_params(self, context: SetLike) -> PwQPolynomial:
        """`gist` within a parameter set."""
        return self.gist(self.get_domain_space().universe_set().intersect_params(context))

    def fix_val(self, type: dim_type, pos: int, v: ValLike) -> PwQPolynomial:
        """Keeps only what is on the points where a variable equals `v`."""
        kind = dim_type.set if type == dim_type.in_ else type
        return self.intersect_domain(self.get_domain_space().universe_set().fix_val(kind, pos, v))

    def to_union_pw_qpolynomial(self) -> UnionPwQPolynomial:
        """The same function, on several spaces."""
        return UnionPwQPolynomial(self)

    def eval_with_dict(self, value_dict: Mapping[str, ValLike]) -> int:
        """The value, which must be an integer, for these values of the parameters."""
        space = self.get_domain_space()
        values = [value_dict[name] for name in space.get_var_names_not_none(dim_type.param)]
        return self.eval(call("point", space, values)).to_python()

    def isa_qpolynomial(self) -> bool:
        """Whether there is at most one piece, without constraints."""
        return self.n_piece() <= 1 and self.every_piece(lambda set, _: set.plain_is_universe())

    def as_qpolynomial(self) -> QPolynomial:
        """The only piece, which must have no constraints."""
        return QPolynomial(
            required(self if self.isa_qpolynomial() else None, "the function is not one polynomial on a whole space")
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_terms, (self.get_domain_space(), self._terms_by_piece())


@register
class UnionPwQPolynomial(Count["UnionSet", "UnionPwQPolynomialFold"]):
    """A `PwQPolynomial` in each of several spaces."""

    @staticmethod
    def from_pw_qpolynomial(pwqp: PwQPolynomial | str) -> UnionPwQPolynomial:
        """The function with one space."""
        return UnionPwQPolynomial(pwqp)

    def n_pw_qpolynomial(self) -> int:
        """The number of spaces."""
        return len(call("members", self))

    def foreach_pw_qpolynomial(self, fn: Callable[[PwQPolynomial], object]) -> stat:
        """Calls `fn` on the part in each space."""
        return visit(call("members", self), fn)

    def extract_pw_qpolynomial(self, space: Space) -> PwQPolynomial:
        """The part in `space`, which includes the output."""
        return call("extract", self, space.domain())

    def __reduce__(self) -> tuple[Any, ...]:
        return _sum_of, (self.space, call("members", self))


def _sum_of(params: Space, members: list[PwQPolynomial]) -> UnionPwQPolynomial:
    return reduce(UnionPwQPolynomial.add, members, UnionPwQPolynomial(QPolynomial.zero_on_domain(params)))


class QPolynomialFold:
    """The minimum or the maximum of some quasi-polynomials."""

    def __init__(self, polynomials: list[PwQPolynomial]) -> None:
        self._polynomials = [QPolynomial(polynomial) for polynomial in polynomials]

    def foreach_qpolynomial(self, fn: Callable[[QPolynomial], object]) -> stat:
        """Calls `fn` on each of them."""
        return visit(self._polynomials, fn)


class Fold(Restrictable[Domain], Native):
    """A bound. Two are `==` if they are written alike."""

    def eval(self, pnt: Point) -> Val:
        """The value at a point. As in isl, it is 0 outside the pieces."""
        return Val(call("eval", self, pnt) or 0)

    def fold(self, other: Self | str) -> Self:
        """The minimum or the maximum of both."""
        return call("fold", self, other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fold) and str(self) == str(other) and self.domain() == other.domain()

    def __hash__(self) -> int:
        return hash(str(self))


@register
class PwQPolynomialFold(Fold["Set"], HasPieces[QPolynomialFold]):
    """A `QPolynomialFold` on each of some disjoint sets of one space."""

    def get_domain_space(self) -> Space:
        """The space on which the function is defined."""
        return call("domain_space", self)

    def get_pieces(self) -> list[tuple[Set, QPolynomialFold]]:
        """Each set with its polynomials."""
        return [(set, QPolynomialFold(values)) for set, values in call("pieces", self)]

    def __reduce__(self) -> tuple[Any, ...]:
        # The notation loses user data and unusual names, so those travel in the space.
        space = self.get_domain_space()
        return _read_fold, (str(call("reset_domain_space", self, space._without_names())), space)


def _read_fold(text: str, domain: Space) -> PwQPolynomialFold:
    return call("reset_domain_space", PwQPolynomialFold(text), domain)


@register
class UnionPwQPolynomialFold(Fold["UnionSet"]):
    """A `PwQPolynomialFold` in each of several spaces."""

    def foreach_pw_qpolynomial_fold(self, fn: Callable[[PwQPolynomialFold], object]) -> stat:
        """Calls `fn` on the part in each space."""
        return visit(call("members", self), fn)

    def extract_pw_qpolynomial_fold(self, space: Space) -> PwQPolynomialFold:
        """The part in `space`, which includes the output."""
        return call("extract", self, space.domain())

    def __reduce__(self) -> tuple[Any, ...]:
        return _fold_of, (self.space, call("members", self))


def _fold_of(params: Space, members: list[PwQPolynomialFold]) -> UnionPwQPolynomialFold:
    nothing = UnionPwQPolynomialFold(call("extract", UnionPwQPolynomialFold("{ }"), params))
    return reduce(lambda total, member: call("fold", total, member), members, nothing)
