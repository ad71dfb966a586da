"""Equalities and inequalities."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from ._dimensions import NAMED_KINDS, HasSpace
from ._enums import dim_type
from ._native import Error, call
from ._space import LocalSpace, Space, SpaceLike
from ._val import Val, ValLike

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import Aff

Coefficients: TypeAlias = "Mapping[str | Literal[1], ValLike] | Iterable[tuple[str | Literal[1], ValLike]]"


class Linear(HasSpace):
    """A sum of multiples of variables and floors, and a constant."""

    def _as_aff(self) -> Aff:
        raise NotImplementedError

    def _with_aff(self, aff: Aff) -> Self:
        raise NotImplementedError

    def _locate(self, type: dim_type, pos: int) -> tuple[dim_type, int]:
        """The kind and position of a variable within `_as_aff`."""
        return type, pos

    def _n_div(self) -> int:
        return len(call("floors", self._as_aff()))

    def _term(self, type: dim_type, pos: int) -> Aff:
        if type == dim_type.div:
            return self.get_div(pos).floor()
        type, pos = self._locate(type, pos)
        return call("variable_aff", self._as_aff().get_domain_space(), type, pos)

    def get_div(self, pos: int) -> Aff:
        """The argument of a floor."""
        floors = call("floors", self._as_aff())
        if not 0 <= pos < len(floors):
            raise Error(f"{self} has no floor at position {pos}")
        return floors[pos][1]

    def get_coefficient_val(self, type: dim_type, pos: int) -> Val:
        """The coefficient of a variable outside floors, or that of a floor."""
        if type == dim_type.div:
            self.get_div(pos)
            return Val(call("floors", self._as_aff())[pos][0])
        return Val(call("coefficient", self._as_aff(), *self._locate(type, pos)))

    def get_constant_val(self) -> Val:
        """The constant term."""
        return Val(call("constant", self._as_aff()))

    def set_constant_val(self, v: ValLike) -> Self:
        """Replaces the constant term."""
        return self._with_aff(self._as_aff().add_constant_val(Val(v) - self.get_constant_val()))

    def add_coefficient_val(self, type: dim_type, pos: int, v: ValLike) -> Self:
        """Adds to a coefficient."""
        return self._with_aff(self._as_aff().add(self._term(type, pos).scale_val(v)))

    def set_coefficient_val(self, type: dim_type, pos: int, v: ValLike) -> Self:
        """Replaces a coefficient."""
        return self.add_coefficient_val(type, pos, Val(v) - self.get_coefficient_val(type, pos))

    set_constant_si, set_coefficient_si = set_constant_val, set_coefficient_val

    def set_coefficients(self, dim_tp: dim_type, args: Sequence[ValLike]) -> Self:
        """Replaces the first coefficients of a kind."""
        result = self
        for position, value in enumerate(args):
            result = result.set_coefficient_val(dim_tp, position, value)
        return result

    def set_coefficients_by_name(
        self, iterable: Coefficients, name_to_dim: Mapping[str, tuple[dim_type, int]] | None = None
    ) -> Self:
        """Replaces coefficients by the names of their variables. The key 1 is the constant."""
        result, places = self, self.get_var_dict() if name_to_dim is None else name_to_dim
        for name, value in dict(iterable).items():
            result = result.set_constant_val(value) if name == 1 else result.set_coefficient_val(*places[name], value)
        return result

    def get_coefficients_by_name(
        self, dimtype: dim_type | None = None, dim_to_name: Mapping[tuple[dim_type, int], str] | None = None
    ) -> dict[str | Literal[1], Val]:
        """The coefficients of the named variables that are not zero. The key 1 is the constant."""
        if dim_to_name is None:
            dim_to_name = {place: name for name, place in self.get_var_dict(dimtype).items()}
        kinds = NAMED_KINDS if dimtype is None else [dimtype]
        terms: dict[str | Literal[1], Val] = {
            name: self.get_coefficient_val(*place) for place, name in dim_to_name.items() if place[0] in kinds
        }
        terms[1] = self.get_constant_val()
        return {name: value for name, value in terms.items() if value}

    def get_local_space(self) -> LocalSpace:
        """The space."""
        return LocalSpace(self.space)


class Constraint(Linear):
    """States that a quasi-affine expression on a set or map space is zero, or is not negative."""

    def __init__(self, space: Space, aff: Aff, is_equality: bool) -> None:
        """`aff` is on `space`, which is wrapped if it is a map's."""
        self._operand, self._aff, self._is_equality = space, aff, is_equality

    def _as_aff(self) -> Aff:
        return self._aff

    def _with_aff(self, aff: Aff) -> Constraint:
        if not aff.get_denominator_val().is_one():
            raise Error("the coefficients of a constraint must be integers")
        return Constraint(self._operand, aff, self._is_equality)

    def _locate(self, type: dim_type, pos: int) -> tuple[dim_type, int]:
        if not 0 <= pos < self.dim(type):
            raise Error(f"{self.space} has no dimension of that kind at position {pos}")
        return (dim_type.in_, self.dim(dim_type.in_) + pos) if type == dim_type.out else (type, pos)

    @staticmethod
    def alloc_equality(space: SpaceLike) -> Constraint:
        """`0 = 0`."""
        return Constraint(Space(space), call("constant_aff", space, 0), True)

    @staticmethod
    def alloc_inequality(space: SpaceLike) -> Constraint:
        """`0 >= 0`."""
        return Constraint(Space(space), call("constant_aff", space, 0), False)

    equality_alloc, inequality_alloc = alloc_equality, alloc_inequality

    @staticmethod
    def _from_aff(aff: Aff | str, is_equality: bool) -> Constraint:
        given: Aff = call("convert", aff, "Aff")
        return Constraint(given.get_domain_space(), given.scale_val(given.get_denominator_val()), is_equality)

    @staticmethod
    def equality_from_aff(aff: Aff | str) -> Constraint:
        """`aff = 0`."""
        return Constraint._from_aff(aff, True)

    @staticmethod
    def inequality_from_aff(aff: Aff | str) -> Constraint:
        """`aff >= 0`."""
        return Constraint._from_aff(aff, False)

    @staticmethod
    def eq_from_names(space: SpaceLike, coefficients: Coefficients | None = None) -> Constraint:
        """The equality with these coefficients. The key 1 is the constant."""
        return Constraint.alloc_equality(space).set_coefficients_by_name(coefficients or {})

    @staticmethod
    def ineq_from_names(space: SpaceLike, coefficients: Coefficients | None = None) -> Constraint:
        """The inequality with these coefficients. The key 1 is the constant."""
        return Constraint.alloc_inequality(space).set_coefficients_by_name(coefficients or {})

    def is_equality(self) -> bool:
        """Whether the expression is zero, rather than not negative."""
        return self._is_equality

    def get_aff(self) -> Aff:
        """The expression. For a map, it is a function of the wrapped pairs."""
        return self._aff

    def involves_dims(self, type: dim_type, first: int, n: int) -> bool:
        """Whether one of the variables occurs, also inside a floor."""
        return n > 0 and self._aff.involves_dims(*self._locate(type, first), n)

    def is_lower_bound(self, type: dim_type, pos: int) -> bool:
        """Whether the coefficient of a variable is positive."""
        return self.get_coefficient_val(type, pos).is_pos()

    def is_upper_bound(self, type: dim_type, pos: int) -> bool:
        """Whether the coefficient of a variable is negative."""
        return self.get_coefficient_val(type, pos).is_neg()

    def get_bound(self, type: dim_type, pos: int) -> Aff:
        """The value of a variable at which the expression is zero."""
        coefficient = self.get_coefficient_val(type, pos)
        if coefficient.is_zero():
            raise Error(f"{self} does not bound that variable")
        return self.set_coefficient_val(type, pos, 0)._aff.scale_val(-coefficient.inv())

    def negate(self) -> Constraint:
        """The inequality that holds where this one does not."""
        if self._is_equality:
            raise Error("the negation of an equality is not one constraint")
        return self._with_aff(-self._aff - 1)

    def is_equal(self, other: Constraint) -> bool:
        """Whether both have the same space, expression and kind."""
        return self == other

    def _key(self) -> tuple[Space, Aff, bool]:
        return self._operand, self._aff, self._is_equality

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constraint) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __str__(self) -> str:
        return str(self.space._universe().add_constraint(self))
