"""Relations between integer tuples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from ._base import IdLike, register, visit
from ._constraint import Constraint
from ._enums import dim_type, stat
from ._geometry import FixedBox, StrideInfo
from ._lists import BasicMapList, MapList
from ._native import Error, call
from ._relation import Conjunction, Hull, InOneSpace, Many, Relation, Union
from ._sets import BasicSet
from ._space import Space, SpaceLike
from ._val import ValLike

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import (
        Aff,
        MultiAff,
        MultiId,
        MultiPwAff,
        MultiUnionPwAff,
        PwAff,
        PwMultiAff,
        PwQPolynomial,
        UnionPwAff,
        UnionPwMultiAff,
        UnionPwQPolynomial,
    )
    from ._sets import Set, UnionSet, UnionSetLike  # noqa: F401  # Named in the bases below.

MapLike: TypeAlias = "BasicMap | Map | str"
UnionMapLike: TypeAlias = "BasicMap | Map | UnionMap | str"
Sets = TypeVar("Sets")
"""The type of the sets that are made from a map."""


class AnyMap(Relation[UnionMapLike, Many, Hull], Generic[Many, Hull, Sets]):
    """What the three types of map have in common."""

    _family = "map"

    @classmethod
    def from_domain(cls, set: UnionSetLike) -> Self:
        """The map from the points of `set` to `[]`."""
        return cls(call("from_domain", set))

    @classmethod
    def from_range(cls, set: UnionSetLike) -> Self:
        """The map from `[]` to the points of `set`."""
        return cls(call("from_range", set))

    @classmethod
    def from_domain_and_range(cls, domain: UnionSetLike, range: UnionSetLike) -> Self:
        """All pairs of a point of each."""
        return cls(call("from_domain_and_range", domain, range))

    def reverse(self) -> Self:
        """`y -> x` for each `x -> y`."""
        return call("reverse", self)

    def wrap(self) -> Sets:
        """The set of the pairs."""
        return call("wrap", self)

    def domain(self) -> Sets:
        """The points that have an image."""
        return call("domain", self)

    def range(self) -> Sets:
        """The images."""
        return call("range", self)

    def deltas(self) -> Sets:
        """`y - x` for each `x -> y`."""
        return call("deltas", self)

    def deltas_map(self) -> Self:
        """`[x -> y] -> y - x`."""
        return call("deltas_map", self)

    def domain_map(self) -> Self:
        """`[x -> y] -> x`."""
        return call("domain_map", self)

    def range_map(self) -> Self:
        """`[x -> y] -> y`."""
        return call("range_map", self)

    def apply_range(self, other: UnionMapLike) -> Self:
        """`x -> z`, from `x -> y` here and `y -> z` in `other`."""
        return call("apply_range", self, other)

    def apply_domain(self, other: UnionMapLike) -> Self:
        """`z -> y`, from `x -> y` here and `x -> z` in `other`."""
        return call("apply_domain", self, other)

    def intersect_domain(self, set: UnionSetLike) -> Self:
        """Keeps the pairs that start in `set`."""
        return call("intersect_domain", self, set)

    def intersect_range(self, set: UnionSetLike) -> Self:
        """Keeps the pairs that end in `set`."""
        return call("intersect_range", self, set)

    def subtract_domain(self, set: UnionSetLike) -> Many:
        """Drops the pairs that start in `set`."""
        return call("subtract_domain", self, set)

    def subtract_range(self, set: UnionSetLike) -> Many:
        """Drops the pairs that end in `set`."""
        return call("subtract_range", self, set)

    def gist_domain(self, context: UnionSetLike) -> Self:
        """`gist`, given that the inputs are in `context`."""
        return call("gist_domain", self, context)

    def gist_range(self, context: UnionSetLike) -> Many:
        """`gist`, given that the outputs are in `context`."""
        return call("gist_range", self, context)

    def range_product(self, other: UnionMapLike) -> Self:
        """`x -> [y -> z]`, from `x -> y` and `x -> z`."""
        return call("range_product", self, other)

    def flat_range_product(self, other: UnionMapLike) -> Self:
        """`x -> [y, z]`, from `x -> y` and `x -> z`."""
        return call("flat_range_product", self, other)

    def domain_product(self, other: UnionMapLike) -> Self:
        """`[x -> y] -> z`, from `x -> z` and `y -> z`."""
        return call("domain_product", self, other)

    def flat_domain_product(self, other: UnionMapLike) -> Many:
        """`[x, y] -> z`, from `x -> z` and `y -> z`."""
        return call("flat_domain_product", self, other)

    def factor_domain(self) -> Many:
        """`a -> c`, from `[a -> b] -> [c -> d]`."""
        return call("factor_domain", self)

    def factor_range(self) -> Many:
        """`b -> d`, from `[a -> b] -> [c -> d]`."""
        return call("factor_range", self)

    def domain_factor_domain(self) -> Many:
        """`a -> c`, from `[a -> b] -> c`."""
        return call("domain_factor_domain", self)

    def domain_factor_range(self) -> Many:
        """`b -> c`, from `[a -> b] -> c`."""
        return call("domain_factor_range", self)

    def range_factor_domain(self) -> Many:
        """`a -> b`, from `a -> [b -> c]`."""
        return call("range_factor_domain", self)

    def range_factor_range(self) -> Many:
        """`a -> c`, from `a -> [b -> c]`."""
        return call("range_factor_range", self)

    def curry(self) -> Self:
        """`a -> [b -> c]`, from `[a -> b] -> c`."""
        return call("curry", self)

    def uncurry(self) -> Self:
        """`[a -> b] -> c`, from `a -> [b -> c]`."""
        return call("uncurry", self)

    def range_curry(self) -> Many:
        """`a -> [b -> [c -> d]]`, from `a -> [[b -> c] -> d]`."""
        return call("range_curry", self)

    def zip(self) -> Self:
        """`[a -> c] -> [b -> d]`, from `[a -> b] -> [c -> d]`."""
        return call("zip", self)

    def domain_reverse(self) -> Many:
        """`[b -> a] -> c`, from `[a -> b] -> c`."""
        return call("domain_reverse", self)

    def range_reverse(self) -> Many:
        """`a -> [c -> b]`, from `a -> [b -> c]`."""
        return call("range_reverse", self)

    def flatten_domain(self) -> Self:
        """Removes the nesting of the input tuple."""
        return call("flatten_domain", self)

    def flatten_range(self) -> Self:
        """Removes the nesting of the output tuple."""
        return call("flatten_range", self)

    def intersect_domain_factor_domain(self, factor: UnionMapLike) -> Many:
        """Keeps the `[a -> b] -> c` whose `a -> c` is in `factor`."""
        return call("intersect_domain_factor_domain", self, factor)

    def intersect_domain_factor_range(self, factor: UnionMapLike) -> Many:
        """Keeps the `[a -> b] -> c` whose `b -> c` is in `factor`."""
        return call("intersect_domain_factor_range", self, factor)

    def intersect_range_factor_domain(self, factor: UnionMapLike) -> Many:
        """Keeps the `a -> [b -> c]` whose `a -> b` is in `factor`."""
        return call("intersect_range_factor_domain", self, factor)

    def intersect_range_factor_range(self, factor: UnionMapLike) -> Many:
        """Keeps the `a -> [b -> c]` whose `a -> c` is in `factor`."""
        return call("intersect_range_factor_range", self, factor)

    def intersect_domain_wrapped_domain(self, domain: UnionSetLike) -> Many:
        """Keeps the `[a -> b] -> c` whose `a` is in `domain`."""
        return call("intersect_domain_wrapped_domain", self, domain)

    def intersect_range_wrapped_domain(self, domain: UnionSetLike) -> Many:
        """Keeps the `a -> [b -> c]` whose `b` is in `domain`."""
        return call("intersect_range_wrapped_domain", self, domain)

    def intersect_domain_space(self, space: SpaceLike) -> UnionMap:
        """Keeps the pairs that start in `space`."""
        return UnionMap(self).intersect_domain(Space(space).universe_set())

    def intersect_range_space(self, space: SpaceLike) -> UnionMap:
        """Keeps the pairs that end in `space`."""
        return UnionMap(self).intersect_range(Space(space).universe_set())

    def intersect_domain_union_set(self, set: UnionSetLike) -> UnionMap:
        """`intersect_domain`, ignoring the spaces that do not fit."""
        return UnionMap(self).intersect_domain(set)

    def intersect_range_union_set(self, set: UnionSetLike) -> UnionMap:
        """`intersect_range`, ignoring the spaces that do not fit."""
        return UnionMap(self).intersect_range(set)

    def intersect_domain_wrapped_domain_union_set(self, set: UnionSetLike) -> UnionMap:
        """`intersect_domain_wrapped_domain`, ignoring the spaces that do not fit."""
        return UnionMap(self).intersect_domain_wrapped_domain(set)

    def intersect_range_wrapped_domain_union_set(self, set: UnionSetLike) -> UnionMap:
        """`intersect_range_wrapped_domain`, ignoring the spaces that do not fit."""
        return UnionMap(self).intersect_range_wrapped_domain(set)

    def preimage_domain_multi_aff(self, ma: MultiAff | str) -> Self:
        """`x -> y` where `ma(x) -> y` is a pair."""
        return call("preimage_domain", self, ma)

    def preimage_range_multi_aff(self, ma: MultiAff | str) -> Self:
        """`x -> y` where `x -> ma(y)` is a pair."""
        return call("preimage_range", self, ma)

    def preimage_domain_pw_multi_aff(self, pma: PwMultiAff | str) -> Many:
        """`x -> y` where `pma(x) -> y` is a pair."""
        return call("preimage_domain", self, pma)

    def preimage_range_pw_multi_aff(self, pma: PwMultiAff | str) -> Many:
        """`x -> y` where `x -> pma(y)` is a pair."""
        return call("preimage_range", self, pma)

    def preimage_domain_union_pw_multi_aff(self, upma: UnionPwMultiAff | str) -> UnionMap:
        """`x -> y` where `upma(x) -> y` is a pair."""
        return call("preimage_domain", UnionMap(self), upma)

    def preimage_range_union_pw_multi_aff(self, upma: UnionPwMultiAff | str) -> UnionMap:
        """`x -> y` where `x -> upma(y)` is a pair."""
        return call("preimage_range", UnionMap(self), upma)

    def is_single_valued(self) -> bool:
        """Whether each point has at most one image."""
        return call("is_single_valued", self)

    def is_injective(self) -> bool:
        """Whether no two points share an image."""
        return call("is_injective", self)

    def is_bijective(self) -> bool:
        """Whether the map is single-valued and injective."""
        return call("is_bijective", self)

    def is_identity(self) -> bool:
        """Whether each pair is `x -> x`."""
        return call("is_identity", self)

    def lex_lt_map(self, other: UnionMapLike) -> Many:
        """`x -> y` where an image of `x` precedes an image of `y` under `other`."""
        return call("lex_lt", self, other)

    def lex_le_map(self, other: UnionMapLike) -> Many:
        """`x -> y` where an image of `x` precedes or equals an image of `y` under `other`."""
        return call("lex_le", self, other)

    def lex_gt_map(self, other: UnionMapLike) -> Many:
        """`x -> y` where an image of `x` follows an image of `y` under `other`."""
        return call("lex_gt", self, other)

    def lex_ge_map(self, other: UnionMapLike) -> Many:
        """`x -> y` where an image of `x` follows or equals an image of `y` under `other`."""
        return call("lex_ge", self, other)

    def lex_lt_union_map(self, other: UnionMapLike) -> UnionMap:
        """`lex_lt_map`, ignoring the spaces that do not fit."""
        return UnionMap(self).lex_lt_map(other)

    def lex_le_union_map(self, other: UnionMapLike) -> UnionMap:
        """`lex_le_map`, ignoring the spaces that do not fit."""
        return UnionMap(self).lex_le_map(other)

    def lex_gt_union_map(self, other: UnionMapLike) -> UnionMap:
        """`lex_gt_map`, ignoring the spaces that do not fit."""
        return UnionMap(self).lex_gt_map(other)

    def lex_ge_union_map(self, other: UnionMapLike) -> UnionMap:
        """`lex_ge_map`, ignoring the spaces that do not fit."""
        return UnionMap(self).lex_ge_map(other)

    def eq_at_multi_pw_aff(self, time: MultiPwAff | MultiUnionPwAff | str) -> Many:
        """Keeps the `x -> y` where `time(x)` equals `time(y)`."""
        return call("eq_at", self, time)

    eq_at_multi_union_pw_aff = eq_at_multi_pw_aff

    def lex_lt_at_multi_pw_aff(self, time: MultiPwAff | MultiUnionPwAff | str) -> Many:
        """Keeps the `x -> y` where `time(x)` precedes `time(y)`."""
        return call("lex_lt_at", self, time)

    lex_lt_at_multi_union_pw_aff = lex_lt_at_multi_pw_aff

    def lex_le_at_multi_pw_aff(self, time: MultiPwAff | MultiUnionPwAff | str) -> Many:
        """Keeps the `x -> y` where `time(x)` precedes or equals `time(y)`."""
        return call("lex_le_at", self, time)

    lex_le_at_multi_union_pw_aff = lex_le_at_multi_pw_aff

    def lex_gt_at_multi_pw_aff(self, time: MultiPwAff | MultiUnionPwAff | str) -> Many:
        """Keeps the `x -> y` where `time(x)` follows `time(y)`."""
        return call("lex_gt_at", self, time)

    lex_gt_at_multi_union_pw_aff = lex_gt_at_multi_pw_aff

    def lex_ge_at_multi_pw_aff(self, time: MultiPwAff | MultiUnionPwAff | str) -> Many:
        """Keeps the `x -> y` where `time(x)` follows or equals `time(y)`."""
        return call("lex_ge_at", self, time)

    lex_ge_at_multi_union_pw_aff = lex_ge_at_multi_pw_aff

    def fixed_power_val(self, exp: ValLike) -> Many:
        """The map composed with itself `exp` times, reversed if that is negative."""
        return call("fixed_power", self, exp)

    def transitive_closure(self) -> tuple[Many, bool]:
        """A superset of the transitive closure, and whether it is proved to be exact."""
        return call("transitive_closure_overapproximation", self)

    def power(self) -> tuple[Many, bool]:
        """A superset of `[k] -> [x -> y]` for the paths of `k` steps, and whether it is proved to be exact."""
        return call("power_overapproximation", self)

    def bind_domain(self, tuple: MultiId | str) -> Sets:
        """The images of the point that the parameters in `tuple` make."""
        return call("bind_domain", self, tuple)

    def bind_range(self, tuple: MultiId | str) -> Sets:
        """The points whose image the parameters in `tuple` make."""
        return call("bind_range", self, tuple)

    def to_union_map(self) -> UnionMap:
        """The same pairs as a union map."""
        return UnionMap(self)

    def get_map_list(self) -> MapList:
        """The part in each space."""
        return MapList(call("members", self))

    def n_map(self) -> int:
        """The number of spaces."""
        return len(call("members", self))

    def foreach_map(self, fn: Callable[[Map], object]) -> stat:
        """Calls `fn` on the part in each space."""
        return visit(call("members", self), fn)

    def every_map(self, test: Callable[[Map], bool]) -> bool:
        """Whether the part in each space passes."""
        return self.get_map_list().every(test)

    def remove_map_if(self, fn: Callable[[Map], bool]) -> UnionMap:
        """Drops the parts that pass."""
        return call("union_map_of", [part for part in self.get_map_list() if not fn(part)]).align_params(self.space)

    def extract_map(self, space: SpaceLike) -> Map:
        """The part with the tuples of `space`, which may be empty."""
        return call("extract", self, space)

    def add_map(self, map: MapLike) -> UnionMap:
        """The union with a map in any space."""
        return UnionMap(self).union(map)

    def isa_map(self) -> bool:
        """Whether there is exactly one space."""
        return self.n_map() == 1

    def as_map(self) -> Map:
        """The part in the only space."""
        return call("only_member", self)

    def as_union_pw_multi_aff(self) -> UnionPwMultiAff:
        """This single-valued map as a function."""
        return call("as_union_pw_multi_aff", self)

    def as_multi_union_pw_aff(self) -> MultiUnionPwAff:
        """This single-valued map into one space as a function."""
        return call("as_multi_union_pw_aff", self)

    def domain_map_union_pw_multi_aff(self) -> UnionPwMultiAff:
        """`domain_map` as a function."""
        return self.domain_map().as_union_pw_multi_aff()


def _map_space(space: SpaceLike) -> Space:
    found = Space(space)
    if not found.is_map():
        raise Error(f"{found} is not the space of a map")
    return found


class MapInOneSpace(AnyMap["Map", "BasicMap", Sets], InOneSpace[UnionMapLike, "Map", "BasicMap"]):
    """What basic maps and maps have in common."""

    @classmethod
    def universe(cls, space: SpaceLike) -> Self:
        """All pairs of `space`. A set space is the range of `[]`."""
        return cls(call("universe_map", space))

    @classmethod
    def empty(cls, space: SpaceLike) -> Self:
        """No pair of `space`."""
        return cls(call("empty_map", space))

    @classmethod
    def identity(cls, space: SpaceLike) -> Self:
        """`x -> x`, in a map space."""
        return cls(call("identity_map", _map_space(space)))

    @classmethod
    def from_multi_aff(cls, maff: MultiAff | Aff | str) -> Self:
        """The graph of a function."""
        return cls(call("to_basic_map", maff))

    @classmethod
    def from_aff(cls, aff: Aff | str) -> Self:
        """The graph of a function."""
        return cls.from_multi_aff(aff)

    @classmethod
    def from_aff_list(cls, domain_space: Space, list: Sequence[Aff]) -> Self:
        """The graph of the function with these outputs."""
        return cls.from_multi_aff(domain_space.add_unnamed_tuple_ui(len(list)).multi_aff(list))

    def domain_tuple_dim(self) -> int:
        """The number of inputs."""
        return self.dim(dim_type.in_)

    def range_tuple_dim(self) -> int:
        """The number of outputs."""
        return self.dim(dim_type.out)

    def set_tuple_id(self, type: dim_type, id: IdLike) -> Self:
        """Names a tuple."""
        return self.reset_space(self.space.set_tuple_id(type, id))

    def set_domain_tuple_id(self, id: IdLike) -> Self:
        """Names the input tuple."""
        return self.set_tuple_id(dim_type.in_, id)

    def set_range_tuple_id(self, id: IdLike) -> Self:
        """Names the output tuple."""
        return self.set_tuple_id(dim_type.out, id)

    def reset_tuple_id(self, type: dim_type) -> Self:
        """Removes the name of a tuple."""
        return self.reset_space(self.space.reset_tuple_id(type))

    set_tuple_name = set_tuple_id

    def can_zip(self) -> bool:
        """Whether both tuples are pairs."""
        return self.space.can_zip()

    def can_curry(self) -> bool:
        """Whether the input tuple is a pair."""
        return self.domain_is_wrapping()

    def can_uncurry(self) -> bool:
        """Whether the output tuple is a pair."""
        return self.range_is_wrapping()

    is_product = can_zip

    def to_map(self) -> Map:
        """The same pairs as a map."""
        return Map(self)

    def get_basic_maps(self) -> list[BasicMap]:
        """The disjuncts. They may overlap."""
        return call("disjuncts", self)

    def get_basic_map_list(self) -> BasicMapList:
        """As `get_basic_maps`."""
        return BasicMapList(self.get_basic_maps())

    def n_basic_map(self) -> int:
        """The number of disjuncts."""
        return call("n_disjunct", self)

    def foreach_basic_map(self, fn: Callable[[BasicMap], object]) -> stat:
        """Calls `fn` on each disjunct."""
        return visit(self.get_basic_maps(), fn)

    def flat_product(self, other: MapLike) -> Self:
        """`[a, c] -> [b, d]`, from `a -> b` and `c -> d`."""
        return call("product", self, other).flatten()

    def fix_input_si(self, input: int, value: int) -> Self:
        """Keeps the pairs where an input equals `value`."""
        return self.fix_val(dim_type.in_, input, value)

    def remove_inputs(self, first: int, n: int) -> Self:
        """`remove_dims` on inputs."""
        return self.remove_dims(dim_type.in_, first, n)

    def preimage_domain_multi_pw_aff(self, mpa: MultiPwAff | str) -> Map:
        """`x -> y` where `mpa(x) -> y` is a pair."""
        return self.preimage_domain_pw_multi_aff(call("to_pw_multi_aff", mpa))

    def sample(self) -> BasicMap:
        """The map of one pair, or the empty map."""
        return call("wrap", self).sample().unwrap()

    def plain_is_single_valued(self) -> bool:
        """Whether equalities define all outputs. `False` proves nothing."""
        return call("plain_is_single_valued", self)

    def is_translation(self) -> bool:
        """Whether `y - x` is the same for all pairs."""
        return call("deltas", self).is_singleton()

    def image_is_bounded(self) -> bool:
        """Whether each point has finitely many images."""
        return call("range", self.move_dims(dim_type.param, 0, dim_type.in_, 0, self.domain_tuple_dim())).is_bounded()

    def as_pw_multi_aff(self) -> PwMultiAff:
        """This single-valued map as a function."""
        return call("as_pw_multi_aff", self)

    def card(self) -> PwQPolynomial:
        """The number of images, as a function of the parameters and inputs."""
        return call("card", self)

    def get_range_stride_info(self, pos: int) -> StrideInfo:
        """A congruence that an output satisfies."""
        return StrideInfo(*call("range_stride", self, pos))

    def get_range_simple_fixed_box_hull(self) -> FixedBox:
        """A box of constant size around the images of each point, if one is found."""
        return FixedBox(self.space, call("range_box_hull", self))

    def get_range_lattice_tile(self) -> FixedBox:
        """The offset and the size of the lattice that holds the images."""
        return FixedBox(self.space, call("range_lattice_tile", self))

    @classmethod
    def nat_universe(cls, space: SpaceLike) -> Self:
        """The pairs of `space` whose dimensions and parameters are not negative."""
        return cls(BasicSet.nat_universe(_map_space(space).wrap()).unwrap())

    def oppose(self, type1: dim_type, pos1: int, type2: dim_type, pos2: int) -> Self:
        """Keeps the pairs where two dimensions add up to zero."""
        return self.add_constraint(
            Constraint.alloc_equality(self.space)
            .add_coefficient_val(type1, pos1, 1)
            .add_coefficient_val(type2, pos2, 1)
        )

    def floordiv_val(self, d: ValLike) -> Self:
        """Divides each output, rounding down."""
        return self.apply_range(call("to_basic_map", self.space.range().identity_multi_aff_on_domain() // d))


@register
class BasicMap(MapInOneSpace["BasicSet"], Conjunction):
    """The pairs of integer tuples that satisfy a conjunction of quasi-affine constraints."""

    @staticmethod
    def from_constraint(constraint: Constraint) -> BasicMap:
        """The pairs that satisfy one constraint. A set space is the range of `[]`."""
        if not constraint.space.is_map():
            return call("from_range", call("universe_set", constraint.space).add_constraint(constraint))
        return BasicMap.universe(constraint.space).add_constraint(constraint)


@register
class Map(MapInOneSpace["Set"]):
    """A union of basic maps in one space."""

    @staticmethod
    def from_basic_map(bmap: MapLike) -> Map:
        """The same pairs as a map."""
        return Map(bmap)

    @staticmethod
    def from_union_map(umap: UnionMapLike) -> Map:
        """The part in the only space."""
        return call("only_member", umap)

    @staticmethod
    def from_pw_aff(pwaff: PwAff | Aff | str) -> Map:
        """The graph of a function."""
        return call("to_map", pwaff)

    @staticmethod
    def from_pw_multi_aff(pma: PwMultiAff | str) -> Map:
        """The graph of a function."""
        return call("to_map", pma)

    @staticmethod
    def from_multi_pw_aff(mpa: MultiPwAff | str) -> Map:
        """The graph of a function."""
        return call("to_map", mpa)

    @staticmethod
    def lex_lt(set_space: Space) -> Map:
        """`x -> y` where `x` lexicographically precedes `y`."""
        return Map.lex_lt_first(set_space.map_from_set(), set_space.dim(dim_type.set))

    @staticmethod
    def lex_lt_first(space: SpaceLike, n: int) -> Map:
        """`x -> y` where `x` precedes `y` on the first `n` dimensions."""
        return call("lex_lt_first", space, n)

    @staticmethod
    def lex_le(set_space: Space) -> Map:
        """`x -> y` where `x` lexicographically precedes or equals `y`."""
        return Map.lex_le_first(set_space.map_from_set(), set_space.dim(dim_type.set))

    @staticmethod
    def lex_le_first(space: SpaceLike, n: int) -> Map:
        """`x -> y` where `x` precedes or equals `y` on the first `n` dimensions."""
        return call("lex_le_first", space, n)

    @staticmethod
    def lex_gt(set_space: Space) -> Map:
        """`x -> y` where `x` lexicographically follows `y`."""
        return Map.lex_gt_first(set_space.map_from_set(), set_space.dim(dim_type.set))

    @staticmethod
    def lex_gt_first(space: SpaceLike, n: int) -> Map:
        """`x -> y` where `x` follows `y` on the first `n` dimensions."""
        return call("lex_gt_first", space, n)

    @staticmethod
    def lex_ge(set_space: Space) -> Map:
        """`x -> y` where `x` lexicographically follows or equals `y`."""
        return Map.lex_ge_first(set_space.map_from_set(), set_space.dim(dim_type.set))

    @staticmethod
    def lex_ge_first(space: SpaceLike, n: int) -> Map:
        """`x -> y` where `x` follows or equals `y` on the first `n` dimensions."""
        return call("lex_ge_first", space, n)


@register
class UnionMap(AnyMap["UnionMap", "UnionMap", "UnionSet"], Union[UnionMapLike, "UnionMap", "UnionMap"]):
    """Maps in several spaces."""

    @staticmethod
    def from_map(map: MapLike) -> UnionMap:
        """The same pairs as a union map."""
        return UnionMap(map)

    @staticmethod
    def from_union_pw_aff(upa: UnionPwAff | str) -> UnionMap:
        """The graph of a function."""
        return call("to_union_map", upa)

    @staticmethod
    def from_union_pw_multi_aff(upma: UnionPwMultiAff | str) -> UnionMap:
        """The graph of a function."""
        return call("to_union_map", upma)

    @staticmethod
    def from_multi_union_pw_aff(mupa: MultiUnionPwAff | str) -> UnionMap:
        """The graph of a function."""
        return call("to_union_map", mupa)

    from_basic_map = from_map

    def contains(self, space: SpaceLike) -> bool:
        """Whether there is a part with the tuples of `space`."""
        return not self.extract_map(space).plain_is_empty()

    def card(self) -> UnionPwQPolynomial:
        """The number of images, as a function of the parameters and inputs."""
        return call("card", self)
