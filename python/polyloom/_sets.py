"""Sets of integer tuples."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from ._base import IdLike, register, visit
from ._constraint import Constraint
from ._enums import dim_type, stat
from ._geometry import FixedBox, StrideInfo, Vertices
from ._lists import BasicSetList, SetList
from ._native import Error, call
from ._relation import Conjunction, Hull, InOneSpace, Many, Relation, Union
from ._space import Point, Space, SpaceLike, VoidPoint
from ._val import Val, ValLike

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import (
        Aff,
        Map,
        MultiAff,
        MultiId,
        MultiPwAff,
        MultiVal,
        PwAff,
        PwMultiAff,
        PwQPolynomial,
        Schedule,
        UnionPwMultiAff,
        UnionPwQPolynomial,
    )
    from ._maps import BasicMap, UnionMap, UnionMapLike  # noqa: F401  # Named in the bases below.

SetLike: TypeAlias = "BasicSet | Set | Point | str"
UnionSetLike: TypeAlias = "BasicSet | Set | UnionSet | Point | str"
Maps = TypeVar("Maps")
"""The type of the maps that are made from a set."""


class AnySet(Relation[UnionSetLike, Many, Hull], Generic[Many, Hull, Maps]):
    """What the three types of set have in common."""

    _family = "set"

    def apply(self, map: UnionMapLike) -> Self:
        """The image under `map`."""
        return call("apply", self, map)

    def preimage_multi_aff(self, ma: MultiAff | str) -> Self:
        """The points that the function maps into this set."""
        return call("preimage", self, ma)

    def preimage_pw_multi_aff(self, pma: PwMultiAff | str) -> Many:
        """The points that the function maps into this set."""
        return call("preimage", self, pma)

    def preimage_union_pw_multi_aff(self, upma: UnionPwMultiAff | str) -> UnionSet:
        """The points that the function maps into this set."""
        return call("preimage", UnionSet(self), upma)

    def unwrap(self) -> Maps:
        """The map of which this set holds the pairs."""
        return call("unwrap", self)

    def identity(self) -> Maps:
        """The map from each point to itself."""
        return call("identity", self)

    def wrapped_domain_map(self) -> Maps:
        """`[x -> y] -> x`, on this set of pairs."""
        return call("domain_map", self.unwrap())

    def wrapped_reverse(self) -> Many:
        """`[y -> x]` for each `[x -> y]`."""
        return call("wrapped_reverse", self)

    def intersect_factor_domain(self, domain: UnionSetLike) -> Many:
        """Keeps the `[x -> y]` whose `x` is in `domain`."""
        return call("intersect_factor_domain", self, domain)

    def intersect_factor_range(self, range: UnionSetLike) -> Many:
        """Keeps the `[x -> y]` whose `y` is in `range`."""
        return call("intersect_factor_range", self, range)

    def lift(self) -> Self:
        """Makes dimensions of the floors and existential variables."""
        return call("lift", self)

    def lex_lt_set(self, other: UnionSetLike) -> Maps:
        """The map from each point to the lexicographically greater points of `other`."""
        return call("lex_lt", self, other)

    def lex_le_set(self, other: UnionSetLike) -> Maps:
        """The map from each point to the greater or equal points of `other`."""
        return call("lex_le", self, other)

    def lex_gt_set(self, other: UnionSetLike) -> Maps:
        """The map from each point to the smaller points of `other`."""
        return call("lex_gt", self, other)

    def lex_ge_set(self, other: UnionSetLike) -> Maps:
        """The map from each point to the smaller or equal points of `other`."""
        return call("lex_ge", self, other)

    def lex_lt_union_set(self, other: UnionSetLike) -> UnionMap:
        """`lex_lt_set`, ignoring the spaces that do not fit."""
        return UnionSet(self).lex_lt_set(other)

    def lex_le_union_set(self, other: UnionSetLike) -> UnionMap:
        """`lex_le_set`, ignoring the spaces that do not fit."""
        return UnionSet(self).lex_le_set(other)

    def lex_gt_union_set(self, other: UnionSetLike) -> UnionMap:
        """`lex_gt_set`, ignoring the spaces that do not fit."""
        return UnionSet(self).lex_gt_set(other)

    def lex_ge_union_set(self, other: UnionSetLike) -> UnionMap:
        """`lex_ge_set`, ignoring the spaces that do not fit."""
        return UnionSet(self).lex_ge_set(other)

    def sample_point(self) -> Point | VoidPoint:
        """One point, with values for the parameters."""
        return call("sample_point", self) or VoidPoint(self.space)

    def sample(self) -> BasicSet:
        """The set of one point, or the empty set."""
        return (self.sample_point().to_set().get_basic_sets() or [BasicSet.empty(self.space)])[0]

    def get_points(self) -> list[Point]:
        """All points, parameters included. An `Error` if there are infinitely many."""
        return call("points", self)

    def foreach_point(self, fn: Callable[[Point], object]) -> stat:
        """Calls `fn` on each of `get_points`."""
        return visit(self.get_points(), fn)

    def to_union_set(self) -> UnionSet:
        """The same points as a union set."""
        return UnionSet(self)

    def get_set_list(self) -> SetList:
        """The part in each space."""
        return SetList(call("members", self))

    def n_set(self) -> int:
        """The number of spaces."""
        return len(call("members", self))

    def foreach_set(self, fn: Callable[[Set], object]) -> stat:
        """Calls `fn` on the part in each space."""
        return visit(call("members", self), fn)

    def every_set(self, test: Callable[[Set], bool]) -> bool:
        """Whether the part in each space passes."""
        return self.get_set_list().every(test)

    def extract_set(self, space: SpaceLike) -> Set:
        """The part with the tuple of `space`, which may be empty."""
        return call("extract", self, space)

    def add_set(self, set: SetLike) -> UnionSet:
        """The union with a set in any space."""
        return UnionSet(self).union(set)

    def isa_set(self) -> bool:
        """Whether there is exactly one space."""
        return self.n_set() == 1

    def as_set(self) -> Set:
        """The part in the only space."""
        return call("only_member", self)

    def get_basic_set_list(self) -> BasicSetList:
        """The disjuncts."""
        return BasicSetList([part for member in self.get_set_list() for part in member.get_basic_sets()])

    def identity_union_pw_multi_aff(self) -> UnionPwMultiAff:
        """The function from each point to itself."""
        return call("identity_function", self)

    def compute_schedule(self, validity: UnionMapLike, proximity: UnionMapLike) -> Schedule:
        """A schedule of these instances that respects `validity`, and keeps `proximity` short."""
        from ._scheduling import ScheduleConstraints

        problem = ScheduleConstraints.on_domain(UnionSet(self))
        return problem.set_validity(validity).set_proximity(proximity).compute_schedule()


def _expect_set_dimensions(kind: dim_type) -> None:
    if kind != dim_type.set:
        raise Error(f"this does not apply to a set's dimensions of the kind {dim_type(kind).name}")


def _set_space(space: SpaceLike) -> Space:
    found = Space(space)
    if found.is_map():
        raise Error(f"{found} is the space of a map, not of a set")
    return found


class SetInOneSpace(AnySet["Set", "BasicSet", Maps], InOneSpace[UnionSetLike, "Set", "BasicSet"]):
    """What basic sets and sets have in common."""

    @classmethod
    def universe(cls, space: SpaceLike) -> Self:
        """All points of `space`."""
        return cls(call("universe_set", _set_space(space)))

    @classmethod
    def empty(cls, space: SpaceLike) -> Self:
        """No point of `space`."""
        return cls(call("empty_set", _set_space(space)))

    @classmethod
    def nat_universe(cls, space: SpaceLike) -> Self:
        """The points of `space` whose dimensions and parameters are not negative."""
        result = cls.universe(space)
        for kind in (dim_type.param, dim_type.set):
            for position in range(result.dim(kind)):
                result = result.lower_bound_val(kind, position, 0)
        return result

    @classmethod
    def from_point(cls, pnt: Point | VoidPoint) -> Self:
        """The set of one point."""
        return cls(pnt.to_set().sample())

    @classmethod
    def box_from_points(cls, pnt1: Point, pnt2: Point) -> Self:
        """The box with these corners."""
        return cls(call("box_from_points", pnt1, pnt2))

    @classmethod
    def from_multi_aff(cls, ma: MultiAff | str) -> Self:
        """The point that a function of the parameters gives."""
        return cls(call("range", call("to_basic_map", ma)))

    def is_params(self) -> bool:
        """Whether there is no tuple."""
        return call("is_params", self)

    def is_wrapping(self) -> bool:
        """Whether the points are pairs."""
        return self.range_is_wrapping()

    def from_params(self) -> Self:
        """This parameter set, with the tuple `[]`."""
        return self.reset_space(self.space.set_from_params())

    def n_dim(self) -> int:
        """The number of dimensions."""
        return self.dim(dim_type.set)

    def n_param(self) -> int:
        """The number of parameters."""
        return self.dim(dim_type.param)

    def set_tuple_id(self, id: IdLike) -> Self:
        """Names the tuple."""
        return self.reset_space(self.space.set_tuple_id(dim_type.set, id))

    def reset_tuple_id(self) -> Self:
        """Removes the name of the tuple."""
        return self.reset_space(self.space.reset_tuple_id(dim_type.set))

    tuple_dim, set_tuple_name = n_dim, set_tuple_id

    def to_set(self) -> Set:
        """The same points as a set."""
        return Set(self)

    def get_basic_sets(self) -> list[BasicSet]:
        """The disjuncts. They may overlap."""
        return call("disjuncts", self)

    def n_basic_set(self) -> int:
        """The number of disjuncts."""
        return call("n_disjunct", self)

    def foreach_basic_set(self, fn: Callable[[BasicSet], object]) -> stat:
        """Calls `fn` on each disjunct."""
        return visit(self.get_basic_sets(), fn)

    def flat_product(self, other: SetLike) -> Self:
        """Concatenates each point with each point of `other`."""
        return call("flat_product", self, other)

    def fix_dim_si(self, dim: int, value: int) -> Self:
        """Keeps the points where a dimension equals `value`."""
        return self.fix_val(dim_type.set, dim, value)

    def eliminate_dims(self, first: int, n: int) -> Self:
        """A superset of `eliminate`, by elimination over the rationals."""
        return call("eliminate_rational", self, dim_type.set, first, n)

    def lower_bound_multi_val(self, lower: MultiVal | str) -> Set:
        """Bounds each dimension from below."""
        return self.lower_bound_multi_pw_aff(call("to_multi_aff", call("convert", lower, "MultiVal")))

    def upper_bound_multi_val(self, upper: MultiVal | str) -> Set:
        """Bounds each dimension from above."""
        return self.upper_bound_multi_pw_aff(call("to_multi_aff", call("convert", upper, "MultiVal")))

    def preimage_multi_pw_aff(self, mpa: MultiPwAff | str) -> Set:
        """The points that the function maps into this set."""
        return self.preimage_pw_multi_aff(call("to_pw_multi_aff", mpa))

    def is_bounded(self) -> bool:
        """Whether there are finitely many points for each value of the parameters."""
        return call("is_bounded", self)

    def is_singleton(self) -> bool:
        """Whether there is at most one point for each value of the parameters."""
        return call("is_singleton", self)

    def _has_bound(self, question: str, type: dim_type, pos: int) -> bool:
        if type == dim_type.param:
            return call(question, self.params().move_dims(dim_type.set, 0, type, pos, 1), 0)
        _expect_set_dimensions(type)
        return call(question, self, pos)

    def dim_has_lower_bound(self, type: dim_type, pos: int) -> bool:
        """Whether a dimension has a least value for each value of the parameters."""
        return self._has_bound("dim_has_lower_bound", type, pos)

    def dim_has_upper_bound(self, type: dim_type, pos: int) -> bool:
        """Whether a dimension has a greatest value for each value of the parameters."""
        return self._has_bound("dim_has_upper_bound", type, pos)

    def dim_is_bounded(self, type: dim_type, pos: int) -> bool:
        """Whether a dimension has both bounds."""
        return self.dim_has_lower_bound(type, pos) and self.dim_has_upper_bound(type, pos)

    def min_val(self, obj: Aff | str) -> Val:
        """The least value of `obj` for any parameters; NaN if the set is empty."""
        return Val(call("min_val", self, obj))

    def max_val(self, obj: Aff | str) -> Val:
        """The greatest value of `obj` for any parameters; NaN if the set is empty."""
        return Val(call("max_val", self, obj))

    def dim_min_val(self, pos: int) -> Val:
        """The least value of a dimension for any parameters; NaN if the set is empty."""
        return Val(call("dim_min_val", self, pos))

    def dim_max_val(self, pos: int) -> Val:
        """The greatest value of a dimension for any parameters; NaN if the set is empty."""
        return Val(call("dim_max_val", self, pos))

    def card(self) -> PwQPolynomial:
        """The number of points, as a function of the parameters."""
        return call("card", self)

    def count_val(self) -> Val:
        """The number of points, parameters included. It does not list them."""
        closed = self.drop_unused_params()
        closed = closed.move_dims(dim_type.set, 0, dim_type.param, 0, closed.n_param())
        return closed.card().eval(Point.zero(Space.unit()))

    def get_stride_info(self, pos: int) -> StrideInfo:
        """A congruence that a dimension satisfies."""
        return StrideInfo(*call("stride", self, pos))

    def get_stride(self, pos: int) -> Val:
        """The stride of a dimension."""
        return self.get_stride_info(pos).get_stride()

    def get_simple_fixed_box_hull(self) -> FixedBox:
        """A box of constant size around the points, if one is found."""
        return FixedBox(self.space, call("box_hull", self))

    def get_lattice_tile(self) -> FixedBox:
        """The offset and the size of the lattice that holds the points."""
        return FixedBox(self.space, call("lattice_tile", self))

    def translation(self) -> Map:
        """The map that adds a point of this set."""
        return call("translation", self)

    def insert_domain(self, domain: SpaceLike) -> Map:
        """The map from all of `domain` to this set."""
        return call("insert_domain", self, domain)

    def flatten_map(self) -> Map:
        """The map from each point to itself without nesting."""
        return call("flatten_map", self)

    def project_onto_map(self, type: dim_type, first: int, n: int) -> Map:
        """The map from each point to some of its dimensions."""
        _expect_set_dimensions(type)
        return call("project_onto_map", self, first, n)

    def indicator_function(self) -> PwAff:
        """The function that is 1 on this set, and 0 elsewhere."""
        return call("indicator_function", self)

    def bind(self, tuple: MultiId | str) -> Set:
        """The values of the parameters for which those of `tuple` make a point."""
        return call("bind", self, tuple)

    def unbind_params(self, tuple: MultiId | str) -> Set:
        """Makes dimensions of the parameters in `tuple`."""
        return call("unbind_params", self, tuple)

    def unbind_params_insert_domain(self, domain: MultiId | str) -> Map:
        """Makes inputs of the parameters in `domain`."""
        return call("unbind_params_insert_domain", self, domain)

    def as_pw_multi_aff(self) -> PwMultiAff:
        """The only point, as a function of the parameters."""
        if not self.is_singleton():
            raise Error("the set has more than one point")
        return self.lexmin_pw_multi_aff()

    def pw_aff_on_domain_val(self, v: ValLike) -> PwAff:
        """A constant on this set."""
        return call("piece", self, call("constant_aff", self.space, v))

    def param_pw_aff_on_domain_id(self, id: IdLike) -> PwAff:
        """A parameter on this set."""
        return call("piece", self, self.space.param_aff_on_domain_id(id))


@register
class BasicSet(SetInOneSpace["BasicMap"], Conjunction):
    """The integer points that satisfy a conjunction of quasi-affine constraints."""

    @staticmethod
    def from_constraint(constraint: Constraint) -> BasicSet:
        """The points that satisfy one constraint."""
        return BasicSet.universe(constraint.space).add_constraint(constraint)

    def params(self) -> BasicSet:  # type: ignore[override]
        """The values of the parameters for which there is a point."""
        return call("params", self)

    def compute_vertices(self) -> Vertices:
        """The vertices and chambers of the rational polytope."""
        return Vertices(*call("vertices", self))


@register
class Set(SetInOneSpace["Map"]):
    """A union of basic sets in one space. Without a tuple, it is a condition on the parameters."""

    @staticmethod
    def from_basic_set(bset: SetLike) -> Set:
        """The same points as a set."""
        return Set(bset)

    @staticmethod
    def from_union_set(uset: UnionSetLike) -> Set:
        """The part in the only space."""
        return call("only_member", uset)

    @staticmethod
    def from_pw_aff(pwaff: PwAff | Aff | str) -> Set:
        """The point that a function of the parameters gives."""
        return call("to_set", pwaff)

    @staticmethod
    def from_pw_multi_aff(pma: PwMultiAff | str) -> Set:
        """The point that a function of the parameters gives."""
        return call("to_set", pma)

    @staticmethod
    def from_multi_pw_aff(mpa: MultiPwAff | str) -> Set:
        """The point that a function of the parameters gives."""
        return call("to_set", mpa)


@register
class UnionSet(AnySet["UnionSet", "UnionSet", "UnionMap"], Union[UnionSetLike, "UnionSet", "UnionSet"]):
    """Sets in several spaces."""

    @staticmethod
    def from_set(set: SetLike) -> UnionSet:
        """The same points as a union set."""
        return UnionSet(set)

    @staticmethod
    def from_point(pnt: Point | VoidPoint) -> UnionSet:
        """The set of one point."""
        return UnionSet(pnt.to_set())

    from_basic_set = from_set

    def is_params(self) -> bool:
        """Whether the only part has no tuple."""
        return self.isa_set() and self.as_set().is_params()

    def contains(self, space: SpaceLike) -> bool:
        """Whether there is a part with the tuple of `space`."""
        return not self.extract_set(space).plain_is_empty()

    def card(self) -> UnionPwQPolynomial:
        """The number of points, as a function of the parameters."""
        return call("card", self)
