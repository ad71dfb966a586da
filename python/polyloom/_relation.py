"""What sets and maps have in common.

A basic set, a set and a union set are ever wider types, as are the three of maps. An operand may be of any
of the three, or a text. The result is then of the widest type among the operands.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._base import Comparable, IdLike, visit
from ._constraint import Constraint
from ._dimensions import NAMED_KINDS, HasSpace, HasTuples
from ._drawing import Svg, draw_points, draw_unasked
from ._enums import dim_type, stat
from ._lists import ConstraintList
from ._native import Error, call
from ._space import LocalSpace, Space, SpaceLike
from ._val import Val, ValLike

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import Aff, MultiPwAff, PwAff, PwMultiAff, Set
    from ._sets import SetLike

Operand = TypeVar("Operand")
"""The types of the other operand."""
Many = TypeVar("Many")
"""The narrowest type that can hold a disjunction."""
Hull = TypeVar("Hull")
"""The type with one conjunction in a space."""


class Relation(HasSpace, Comparable, Generic[Operand, Many, Hull]):
    """Any set or map. Parameters match by name."""

    def intersect(self, other: Operand) -> Self:
        """The points in both."""
        return call("intersect", self, other)

    def union(self, other: Operand) -> Many:
        """The points in either."""
        return call("union", self, other)

    def subtract(self, other: Operand) -> Many:
        """The points that are not in `other`."""
        return call("subtract", self, other)

    def product(self, other: Operand) -> Many:
        """All pairs of a point of `self` and one of `other`, in nested tuples."""
        return call("product", self, other)

    def intersect_params(self, params: SetLike) -> Self:
        """Restricts the parameters."""
        return call("intersect_params", self, params)

    def params(self) -> Set:
        """The values of the parameters for which there is a point."""
        return call("params", self)

    def is_empty(self) -> bool:
        """Whether there is no point, for any parameters."""
        return call("is_empty", self)

    def plain_is_empty(self) -> bool:
        """Whether there is no disjunct. `False` proves nothing."""
        return call("plain_is_empty", self)

    def is_subset(self, other: Operand) -> bool:
        """Whether every point is in `other`."""
        return call("is_subset", self, other)

    def is_strict_subset(self, other: Operand) -> bool:
        """Whether every point is in `other`, and `other` has more."""
        return call("is_strict_subset", self, other)

    def is_equal(self, other: Operand) -> bool:
        """Whether both have the same points."""
        return call("is_equal", self, other)

    def plain_is_equal(self, other: Operand) -> bool:
        """Whether both have the same constraints, and the same names in the same order. `False` proves nothing."""
        return call("plain_is_equal", self, other)

    def is_disjoint(self, other: Operand) -> bool:
        """Whether no point is in both."""
        return call("is_disjoint", self, other)

    def lexmin(self) -> Many:
        """The lexicographically least point, or image of each point. An `Error` if there is no bound."""
        return call("lexmin", self)

    def lexmax(self) -> Many:
        """The lexicographically greatest point, or image of each point. An `Error` if there is no bound."""
        return call("lexmax", self)

    def gist(self, context: Operand) -> Self:
        """Drops what `context` implies: the result agrees with `self` there."""
        return call("gist", self, context)

    def gist_params(self, context: SetLike) -> Many:
        """`gist` within a parameter set."""
        return call("gist_params", self, context)

    def coalesce(self) -> Many:
        """The same points, with empty disjuncts dropped and others merged where possible."""
        return call("coalesce", self)

    def detect_equalities(self) -> Self:
        """The same points, with each disjunct stating its implicit equalities."""
        return call("detect_equalities", self)

    def remove_redundancies(self) -> Self:
        """The same points, without constraints that the others imply."""
        return call("remove_redundancies", self)

    def compute_divs(self) -> Many:
        """The same points, with floors in place of existential variables."""
        return call("compute_divs", self)

    def make_disjoint(self) -> Many:
        """The same points, in disjuncts that do not overlap."""
        return call("make_disjoint", self)

    def remove_divs(self) -> Self:
        """A superset without floors or existential variables."""
        return call("remove_divs", self)

    def remove_unknown_divs(self) -> Self:
        """A superset without existential variables."""
        return call("remove_unknown_divs", self)

    def affine_hull(self) -> Hull:
        """The smallest affine space that holds the points. Strides are dropped."""
        return call("affine_hull", self)

    def simple_hull(self) -> Hull:
        """A conjunction around all disjuncts, from translates of their constraints."""
        return call("simple_hull", self)

    def unshifted_simple_hull(self) -> Hull:
        """A conjunction of those constraints that hold on all disjuncts."""
        return call("unshifted_simple_hull", self)

    def convex_hull(self) -> Hull:
        """The convex hull of the disjuncts as rational polyhedra."""
        return call("convex_hull", self)

    def align_params(self, model: SpaceLike) -> Self:
        """Puts the parameters of `model` first, adding those that are missing."""
        return call("align_params", self, model)

    def drop_unused_params(self) -> Self:
        """Removes the parameters that no constraint involves."""
        return call("drop_unused_params", self)

    def project_out_param_id(self, id: IdLike) -> Many:
        """Existentially quantifies a parameter, if it is there."""
        return call("project_out_param", self, id)

    def project_out_all_params(self) -> Many:
        """Existentially quantifies all parameters."""
        return call("project_out_all_params", self)

    polyhedral_hull, plain_unshifted_simple_hull, union_disjoint = convex_hull, unshifted_simple_hull, union

    def project_out_param_id_list(self, list: Iterable[IdLike]) -> Many:
        """Existentially quantifies those of the parameters that are there."""
        result = call("union", self, self)
        for id in list:
            result = result.project_out_param_id(id)
        return result

    def plot(self, at: Mapping[str, int] | None = None, axes: tuple[str, str] | None = None) -> Svg:
        """Draws a set, or a map from a space to itself, as SVG.

        `at` fixes parameters and dimensions by name. Other parameters get a small value. The `axes` are
        the first two dimensions that are left, unless they are named.
        """
        return draw_points(self, at or {}, axes or ())

    def _repr_svg_(self) -> str | None:
        return draw_unasked(self)

    __and__ = __rand__ = intersect
    __or__ = __ror__ = union
    __sub__, __le__, __lt__ = subtract, is_subset, is_strict_subset

    def __ge__(self, other: Operand) -> bool:
        return call("is_subset", other, self)

    def __gt__(self, other: Operand) -> bool:
        return call("is_strict_subset", other, self)

    def __bool__(self) -> bool:
        return not self.is_empty()


class InOneSpace(Relation[Operand, Many, Hull], HasTuples):
    """A set or map that is no union. A tuple loses its name and nesting when its dimensions change."""

    def reset_space(self, space: SpaceLike) -> Self:
        """The same constraints in a space with as many dimensions of each kind."""
        return call("reset_space", self, space)

    def set_dim_id(self, type: dim_type, pos: int, id: IdLike) -> Self:
        """Names a dimension. Two parameters cannot have the same name."""
        return call("set_dim_id", self, type, pos, id)

    def set_dim_name(self, type: dim_type, pos: int, name: str) -> Self:
        """Names a dimension. Two parameters cannot have the same name."""
        return call("set_dim_id", self, type, pos, name)

    def insert_dims(self, type: dim_type, pos: int, n: int) -> Self:
        """Inserts unnamed dimensions without constraints."""
        return call("insert_dims", self, type, pos, n)

    def add_dims(self, type: dim_type, n: int) -> Self:
        """Appends unnamed dimensions without constraints."""
        return call("insert_dims", self, type, self.dim(type), n)

    def move_dims(self, dst_type: dim_type, dst_pos: int, src_type: dim_type, src_pos: int, n: int) -> Self:
        """Moves dimensions to another kind."""
        return call("move_dims", self, dst_type, dst_pos, src_type, src_pos, n)

    def project_out(self, type: dim_type, first: int, n: int) -> Self:
        """Existentially quantifies dimensions."""
        return call("project_out", self, type, first, n)

    def eliminate(self, type: dim_type, first: int, n: int) -> Self:
        """Existentially quantifies dimensions, but keeps them in the space."""
        return call("eliminate", self, type, first, n)

    def remove_dims(self, type: dim_type, first: int, n: int) -> Self:
        """A superset of `project_out`, by elimination over the rationals."""
        return call("project_out_rational", self, type, first, n)

    def remove_divs_involving_dims(self, type: dim_type, first: int, n: int) -> Self:
        """A superset in which no floor depends on the dimensions."""
        return call("remove_divs_involving_dims", self, type, first, n)

    def drop_constraints_involving_dims(self, type: dim_type, first: int, n: int) -> Self:
        """A superset without the constraints that mention the dimensions."""
        return call("drop_constraints_involving_dims", self, type, first, n)

    def drop_constraints_not_involving_dims(self, type: dim_type, first: int, n: int) -> Self:
        """A superset with only the constraints that mention the dimensions."""
        return call("drop_constraints_not_involving_dims", self, type, first, n)

    def involves_dims(self, type: dim_type, first: int, n: int) -> bool:
        """Whether a constraint mentions one of the dimensions, also inside a floor."""
        return call("involves_dims", self, type, first, n)

    def involves_locals(self) -> bool:
        """Whether a constraint mentions a floor or an existential variable."""
        return call("involves_locals", self)

    def flatten(self) -> Self:
        """Removes the nesting of the tuples."""
        return call("flatten", self)

    def _unlisted(self, names: Collection[str], types: Collection[dim_type]) -> list[tuple[dim_type, int]]:
        """The named dimensions that are not listed, from last to first."""
        return [
            (kind, position)
            for kind in NAMED_KINDS
            if kind in types
            for position, name in reversed(list(enumerate(self.get_var_names(kind))))
            if name is not None and name not in names
        ]

    def project_out_except(self, names: Collection[str], types: Collection[dim_type]) -> Self:
        """Projects out the named dimensions of the kinds `types` that are not among `names`."""
        result = self
        for kind, position in self._unlisted(names, types):
            result = result.project_out(kind, position, 1)
        return result

    def eliminate_except(self, names: Collection[str], types: Collection[dim_type]) -> Self:
        """Eliminates the named dimensions of the kinds `types` that are not among `names`."""
        result = self
        for kind, position in self._unlisted(names, types):
            result = result.eliminate(kind, position, 1)
        return result

    def add_constraint(self, constraint: Constraint) -> Self:
        """Keeps the points that satisfy a constraint."""
        return call("add_constraint", self, constraint.get_aff(), constraint.is_equality())

    def add_constraints(self, constraints: Iterable[Constraint]) -> Self:
        """Keeps the points that satisfy all the constraints."""
        result = self
        for constraint in constraints:
            result = result.add_constraint(constraint)
        return result

    def fix_val(self, type: dim_type, pos: int, v: ValLike) -> Self:
        """Keeps the points where a dimension equals `v`."""
        return call("fix", self, type, pos, v)

    def lower_bound_val(self, type: dim_type, pos: int, value: ValLike) -> Self:
        """Keeps the points where a dimension is at least `value`."""
        return call("lower_bound", self, type, pos, value)

    def upper_bound_val(self, type: dim_type, pos: int, value: ValLike) -> Self:
        """Keeps the points where a dimension is at most `value`."""
        return call("upper_bound", self, type, pos, value)

    fix_si, lower_bound_si, upper_bound_si = fix_val, lower_bound_val, upper_bound_val

    def lower_bound_multi_pw_aff(self, lower: MultiPwAff | str) -> Many:
        """Bounds each set or output dimension from below."""
        return call("lower_bound_multi_pw_aff", self, lower)

    def upper_bound_multi_pw_aff(self, upper: MultiPwAff | str) -> Many:
        """Bounds each set or output dimension from above."""
        return call("upper_bound_multi_pw_aff", self, upper)

    def equate(self, type1: dim_type, pos1: int, type2: dim_type, pos2: int) -> Self:
        """Keeps the points where two dimensions are equal."""
        return call("equate", self, type1, pos1, type2, pos2)

    def order_le(self, type1: dim_type, pos1: int, type2: dim_type, pos2: int) -> Self:
        """Keeps the points where the first dimension is at most the second."""
        return call("order_le", self, type1, pos1, type2, pos2)

    def order_lt(self, type1: dim_type, pos1: int, type2: dim_type, pos2: int) -> Self:
        """Keeps the points where the first dimension is less than the second."""
        return call("order_lt", self, type1, pos1, type2, pos2)

    def order_ge(self, type1: dim_type, pos1: int, type2: dim_type, pos2: int) -> Self:
        """Keeps the points where the first dimension is at least the second."""
        return self.order_le(type2, pos2, type1, pos1)

    def order_gt(self, type1: dim_type, pos1: int, type2: dim_type, pos2: int) -> Self:
        """Keeps the points where the first dimension is greater than the second."""
        return self.order_lt(type2, pos2, type1, pos1)

    def complement(self) -> Many:
        """The other points of the space."""
        return call("complement", self)

    def neg(self) -> Self:
        """Negates the set or output dimensions."""
        return call("negated", self)

    def sum(self, other: Operand) -> Self:
        """The sums of a point, or an image, of each."""
        return call("sum", self, other)

    def plain_is_universe(self) -> bool:
        """Whether some disjunct has no constraint. `False` proves nothing."""
        return call("plain_is_universe", self)

    def is_universe(self) -> bool:
        """Whether every point of the space belongs."""
        return self.plain_is_universe() or call("complement", self).is_empty()

    def plain_get_val_if_fixed(self, type: dim_type, pos: int) -> Val:
        """The value of a dimension if an equality states it, or else NaN."""
        return Val(call("plain_fixed_value", self, type, pos))

    def dim_min(self, pos: int) -> PwAff:
        """The least value of a set or output dimension, as a function of the parameters and inputs."""
        return call("dim_min", self, pos)

    def dim_max(self, pos: int) -> PwAff:
        """The greatest value of a set or output dimension, as a function of the parameters and inputs."""
        return call("dim_max", self, pos)

    def min_multi_pw_aff(self) -> MultiPwAff:
        """`dim_min` for each dimension."""
        return call("min_multi_pw_aff", self)

    def max_multi_pw_aff(self) -> MultiPwAff:
        """`dim_max` for each dimension."""
        return call("max_multi_pw_aff", self)

    def lexmin_pw_multi_aff(self) -> PwMultiAff:
        """`lexmin` as a function."""
        return call("lexmin_pw_multi_aff", self)

    def lexmax_pw_multi_aff(self) -> PwMultiAff:
        """`lexmax` as a function."""
        return call("lexmax_pw_multi_aff", self)

    def partial_lexmin(self, dom: SetLike) -> tuple[Many, Set]:
        """The `lexmin` on `dom`, and the part of `dom` that has none."""
        return call("partial_lexmin", self, dom)

    def partial_lexmax(self, dom: SetLike) -> tuple[Many, Set]:
        """The `lexmax` on `dom`, and the part of `dom` that has none."""
        return call("partial_lexmax", self, dom)

    gist_basic_set = gist_basic_map = Relation.gist

    def __reduce__(self) -> tuple[Any, ...]:
        # The notation loses user data and unusual names, so those travel in the space.
        return _read_in_space, (type(self), str(self.reset_space(self.space._without_names())), self.space)


def _read_in_space(cls: type[InOneSpace[Any, Any, Any]], text: str, space: Space) -> InOneSpace[Any, Any, Any]:
    return cls(text).reset_space(space)


class Conjunction(HasSpace):
    """What only basic sets and basic maps have: constraints."""

    def get_constraints(self) -> list[Constraint]:
        """The constraints, equalities first. A floor's definition is not among them."""
        explicit = self
        if call("has_unknown_divs", self):
            parts = call("disjuncts", call("compute_divs", self))
            if len(parts) > 1:
                raise Error(f"{self} needs several conjunctions without its existential variables; see compute_divs")
            explicit = parts[0] if parts else call("empty_map" if self.space.is_map() else "empty_set", self.space)
        space = self.space
        return [Constraint(space, aff, is_equality) for aff, is_equality in call("constraints", explicit)]

    def get_constraint_list(self) -> ConstraintList:
        """As `get_constraints`."""
        return ConstraintList(self.get_constraints())

    def n_constraint(self) -> int:
        """The number of constraints."""
        return len(self.get_constraints())

    def foreach_constraint(self, fn: Callable[[Constraint], object]) -> stat:
        """Calls `fn` on each constraint."""
        return visit(self.get_constraints(), fn)

    def _floors(self) -> list[Aff]:
        """The arguments of the distinct floors, inner ones first."""
        found: list[Aff] = []

        def collect(aff: Aff) -> None:
            for _, argument in call("floors", aff):
                if not any(argument.plain_is_equal(known) for known in found):
                    collect(argument)
                    found.append(argument)

        for constraint in self.get_constraints():
            collect(constraint.get_aff())
        return found

    def _n_div(self) -> int:
        return len(self._floors()) if call("involves_locals", self) else 0

    def get_div(self, pos: int) -> Aff:
        """The argument of a floor."""
        if not 0 <= pos < self._n_div():
            raise Error(f"{self} has no floor at position {pos}")
        return self._floors()[pos]

    def get_local_space(self) -> LocalSpace:
        """The space."""
        return LocalSpace(self.space)

    def total_dim(self) -> int:
        """The number of parameters, dimensions and floors."""
        return self.dim(dim_type.all)


class Union(Relation[Operand, Many, Hull]):
    """What only union sets and union maps have. An operation ignores the spaces that it does not fit."""

    @classmethod
    def empty(cls, space: SpaceLike) -> Self:
        """No point, with the parameters of `space`."""
        return cls("{ }").align_params(space)

    @classmethod
    def empty_ctx(cls, ctx: object) -> Self:
        """No point and no parameter."""
        return cls("{ }")

    @classmethod
    def empty_space(cls, space: SpaceLike) -> Self:
        """As `empty`."""
        return cls.empty(space)

    def universe(self) -> Self:
        """All points of the spaces that occur."""
        return call("universe", self)

    def project_out(self, type: dim_type, first: int, n: int) -> Self:
        """Existentially quantifies parameters."""
        if type != dim_type.param:
            raise Error("only parameters can be projected out of a union")
        result = self
        for position in reversed(range(first, first + n)):
            result = call("project_out_param", result, self.get_dim_id(type, position))
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _unite, (self._family, self.space, call("members", self))


def _unite(family: str, params: Space, members: list[Any]) -> Union[Any, Any, Any]:
    return call(f"union_{family}_of", members).align_params(params)
