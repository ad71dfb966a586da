"""Spaces and points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ._base import Id, IdLike, Immutable, Native, register
from ._context import Context
from ._dimensions import HasSpace, HasTuples
from ._enums import dim_type
from ._native import Error, call
from ._val import Val, ValLike

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import Aff, Map, MultiAff, MultiId, MultiPwAff, MultiUnionPwAff, MultiVal, PwAff, PwMultiAff, Set, UnionPwAff


class Shape(HasTuples):
    """What spaces and local spaces have in common."""

    def _with(self, space: Space) -> Self:
        return type(self)(space)  # type: ignore[call-arg]

    def _having(self, kind: dim_type) -> Space:
        """The space, with `[]` for a missing tuple of that kind."""
        space = self.space
        if kind == dim_type.in_ and not space.is_map():
            return space.from_range()
        return call("space_insert_dims", space, kind, 0, 0) if kind == dim_type.out and space.is_params() else space

    def is_params(self) -> bool:
        """Whether there is no tuple."""
        return call("is_params", self)

    def is_set(self) -> bool:
        """Whether there is no input tuple."""
        return not call("is_map", self)

    def is_equal(self, other: SpaceLike) -> bool:
        """Whether the parameters, in order, and the tuples are the same."""
        return call("has_equal_space", self, Space(other))

    def set_dim_id(self, type: dim_type, pos: int, id: IdLike) -> Self:
        """Names a dimension."""
        return self._with(call("space_set_dim_id", self, type, pos, id))

    def set_dim_name(self, type: dim_type, pos: int, name: str) -> Self:
        """Names a dimension."""
        return self.set_dim_id(type, pos, name)

    def set_tuple_id(self, type: dim_type, id: IdLike) -> Self:
        """Names a tuple."""
        if type == dim_type.param:
            raise Error("only the inputs and the outputs are tuples")
        return self._with(call("space_set_tuple_id", self._having(type), type, id))

    def insert_dims(self, type: dim_type, pos: int, n: int) -> Self:
        """Inserts unnamed dimensions."""
        return self._with(call("space_insert_dims", self._having(type), type, pos, n))

    def add_dims(self, type: dim_type, n: int) -> Self:
        """Appends unnamed dimensions."""
        return self.insert_dims(type, self.dim(type), n)

    def drop_dims(self, type: dim_type, first: int, n: int) -> Self:
        """Removes dimensions."""
        return self._with(call("space_drop_dims", self, type, first, n))

    def domain(self) -> Self:
        """The set space of the inputs."""
        return self._with(call("space_domain", self))

    def range(self) -> Self:
        """The set space of the outputs."""
        return self._with(call("space_range", self))

    def wrap(self) -> Self:
        """The set space of the pairs."""
        return self._with(call("space_wrap", self))

    def set_from_params(self) -> Self:
        """The space of `[]`, with these parameters."""
        return self._with(self.space.params().add_dims(dim_type.set, 0))

    def from_domain(self) -> Self:
        """The space of a map from this set space to `[]`; for a parameter space, that of `[]`."""
        return (
            self.set_from_params()
            if self.is_params()
            else self._with(self.space.map_from_domain_and_range(self.space.set_from_params()))
        )

    def flatten_domain(self) -> Self:
        """Removes the nesting of the input tuple."""
        return self._with(self.space.universe_map().flatten_domain().space)

    def flatten_range(self) -> Self:
        """Removes the nesting of the output tuple."""
        return self._with(
            self.space.universe_map().flatten_range().space if call("is_map", self) else call("space_flatten", self)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and call("has_equal_space", self, other)

    def __hash__(self) -> int:
        return hash(
            (*self.get_var_names(dim_type.param), self.dim(dim_type.in_), self.dim(dim_type.out), self.get_tuple_name())
        )


@register
class Space(Shape, Native):
    """Parameters, and no tuple (a parameter space), one (a set space) or two (a map space).

    The names of a tuple's dimensions do not count for `==`.
    """

    def _with(self, space: Space) -> Space:
        return space

    @staticmethod
    def unit(ctx: Context | None = None) -> Space:
        """The parameter space without parameters."""
        return call("parameter_space", [])

    @staticmethod
    def params_alloc(ctx: Context, nparam: int) -> Space:
        """A parameter space without names."""
        return Space.unit().add_dims(dim_type.param, nparam)

    @staticmethod
    def set_alloc(ctx: Context, nparam: int, dim: int) -> Space:
        """A set space without names."""
        return Space.params_alloc(ctx, nparam).add_dims(dim_type.set, dim)

    @staticmethod
    def alloc(ctx: Context, nparam: int, n_in: int, n_out: int) -> Space:
        """A map space without names."""
        return Space.set_alloc(ctx, nparam, n_in).from_domain().add_dims(dim_type.out, n_out)

    @staticmethod
    def create_from_names(
        ctx: Context | None,
        set: Sequence[str] | None = None,
        in_: Sequence[str] | None = None,
        out: Sequence[str] | None = None,
        params: Sequence[str] = (),
    ) -> Space:
        """A set space, given `set`; or a map space, given `in_` and `out`."""
        if (set is None) == (in_ is None) or (in_ is None) != (out is None):
            raise Error("a space needs either `set`, or both `in_` and `out`")
        tuples = [set] if set is not None else [in_ or (), out or ()]
        return _assemble_space(list(params), [(None, list(names)) for names in tuples])

    def is_map(self) -> bool:
        """Whether there are two tuples."""
        return call("is_map", self)

    def is_wrapping(self) -> bool:
        """Whether this is the space of a set of pairs."""
        return self.is_set() and self.range_is_wrapping()

    def is_product(self) -> bool:
        """Whether each tuple is a pair."""
        return self.range_is_wrapping() and (self.is_set() or self.domain_is_wrapping())

    def can_zip(self) -> bool:
        """Whether both tuples are pairs."""
        return self.domain_is_wrapping() and self.range_is_wrapping()

    def can_curry(self) -> bool:
        """Whether the input tuple is a pair."""
        return self.domain_is_wrapping()

    def can_uncurry(self) -> bool:
        """Whether this is a map space whose output tuple is a pair."""
        return self.is_map() and self.range_is_wrapping()

    def has_equal_params(self, other: Space) -> bool:
        """Whether the parameters are the same, in order."""
        return call("has_equal_params", self, other)

    def has_equal_tuples(self, other: Space) -> bool:
        """Whether the tuples are the same."""
        return call("has_equal_tuples", self, other)

    def tuple_is_equal(self, type1: dim_type, other: Space, type2: dim_type) -> bool:
        """Whether a tuple of this space is one of `other`."""
        return call("tuple_is_equal", self, type1, other, type2)

    def is_domain(self, other: Space) -> bool:
        """Whether this is the space of the inputs of `other`."""
        return self == other.domain()

    def is_range(self, other: Space) -> bool:
        """Whether this is the space of the outputs of `other`."""
        return self == other.range()

    def add_param_id(self, id: IdLike) -> Space:
        """Appends a parameter, unless it is there."""
        return call("add_param", self, id)

    def align_params(self, model: SpaceLike) -> Space:
        """Puts the parameters of `model` first, adding those that are missing."""
        return call("space_align_params", self, model)

    def params(self) -> Space:
        """The parameter space."""
        return call("space_params", self)

    def drop_all_params(self) -> Space:
        """Removes the parameters."""
        return self.drop_dims(dim_type.param, 0, self.dim(dim_type.param))

    def set_tuple_name(self, type: dim_type, name: str) -> Space:
        """Names a tuple."""
        return self.set_tuple_id(type, name)

    def set_domain_tuple_id(self, id: IdLike) -> Space:
        """Names the input tuple."""
        return self.set_tuple_id(dim_type.in_, id)

    def set_range_tuple_id(self, id: IdLike) -> Space:
        """Names the output tuple."""
        return self.set_tuple_id(dim_type.out, id)

    def reset_tuple_id(self, type: dim_type) -> Space:
        """Removes the name of a tuple."""
        return call("space_reset_tuple_id", self, type)

    def _without_names(self) -> Space:
        """As many dimensions of each kind, with no names and no nesting."""
        plain = Space.params_alloc(self.get_ctx(), self.dim(dim_type.param))
        if self.is_map():
            plain = plain.add_unnamed_tuple_ui(self.dim(dim_type.in_))
        return plain if self.is_params() else plain.add_unnamed_tuple_ui(self.dim(dim_type.out))

    def _universe(self) -> Set | Map:
        return self.universe_map() if self.is_map() else self.universe_set()

    def move_dims(self, dst_type: dim_type, dst_pos: int, src_type: dim_type, src_pos: int, n: int) -> Space:
        """Moves dimensions to another kind."""
        universe = self.universe_map() if dst_type == dim_type.in_ else self._universe()
        return universe.move_dims(dst_type, dst_pos, src_type, src_pos, n).space

    def add_unnamed_tuple_ui(self, dim: int) -> Space:
        """Gives a parameter space a tuple, or a set space a range."""
        return self.from_domain().add_dims(dim_type.out, dim)

    def add_named_tuple_id_ui(self, tuple_id: IdLike, dim: int) -> Space:
        """As `add_unnamed_tuple_ui`, with a name."""
        return self.add_unnamed_tuple_ui(dim).set_range_tuple_id(tuple_id)

    def map_from_set(self) -> Space:
        """The space of a map from this set space to itself."""
        return call("map_from_set", self)

    def map_from_domain_and_range(self, range: SpaceLike) -> Space:
        """The space of a map from this set space to another."""
        return call("map_from_domain_and_range", self, range)

    def from_range(self) -> Space:
        """The space of a map from `[]` to this set space."""
        return call("universe_map", self).space

    def reverse(self) -> Space:
        """Swaps the tuples."""
        return call("space_reverse", self)

    def unwrap(self) -> Space:
        """The map space of which this set space holds the pairs."""
        return call("space_unwrap", self)

    def product(self, other: SpaceLike) -> Space:
        """The space of the product."""
        return call("space_product", self, other)

    def join(self, other: Space) -> Space:
        """The space of the composition."""
        return self.universe_map().apply_range(other.universe_map()).space

    def domain_product(self, other: Space) -> Space:
        """`[a -> b] -> c`, from `a -> c` and `b -> c`."""
        return self.universe_map().domain_product(other.universe_map()).space

    def range_product(self, other: Space) -> Space:
        """`a -> [b -> c]`, from `a -> b` and `a -> c`."""
        return self.universe_map().range_product(other.universe_map()).space

    def factor_domain(self) -> Space:
        """The first factor of a product."""
        return self.universe_map().factor_domain().space if self.is_map() else self.unwrap().domain()

    def factor_range(self) -> Space:
        """The second factor of a product."""
        return self.universe_map().factor_range().space if self.is_map() else self.unwrap().range()

    def domain_factor_domain(self) -> Space:
        """The space of `Map.domain_factor_domain`."""
        return self.universe_map().domain_factor_domain().space

    def domain_factor_range(self) -> Space:
        """The space of `Map.domain_factor_range`."""
        return self.universe_map().domain_factor_range().space

    def range_factor_domain(self) -> Space:
        """The space of `Map.range_factor_domain`."""
        return self.universe_map().range_factor_domain().space

    def range_factor_range(self) -> Space:
        """The space of `Map.range_factor_range`."""
        return self.universe_map().range_factor_range().space

    def domain_map(self) -> Space:
        """The space of `Map.domain_map`."""
        return self.universe_map().domain_map().space

    def range_map(self) -> Space:
        """The space of `Map.range_map`."""
        return self.universe_map().range_map().space

    def domain_reverse(self) -> Space:
        """The space of `Map.domain_reverse`."""
        return self.universe_map().domain_reverse().space

    def range_reverse(self) -> Space:
        """The space of `Map.range_reverse`."""
        return self.universe_map().range_reverse().space

    def curry(self) -> Space:
        """The space of `Map.curry`."""
        return self.universe_map().curry().space

    def uncurry(self) -> Space:
        """The space of `Map.uncurry`."""
        return self.universe_map().uncurry().space

    def range_curry(self) -> Space:
        """The space of `Map.range_curry`."""
        return self.universe_map().range_curry().space

    def zip(self) -> Space:
        """The space of `Map.zip`."""
        return self.universe_map().zip().space

    def universe_set(self) -> Set:
        """All points of this set space."""
        return call("convert", call("universe_set", self), "Set")

    def universe_map(self) -> Map:
        """All pairs of this map space."""
        return call("convert", call("universe_map", self), "Map")

    def to_local_space(self) -> LocalSpace:
        """The same as a local space."""
        return LocalSpace(self)

    def zero_aff_on_domain(self) -> Aff:
        """The function 0."""
        return call("constant_aff", self, 0)

    def param_aff_on_domain_id(self, id: IdLike) -> Aff:
        """A parameter, as a function."""
        return call("parameter_aff", self, id)

    def multi_aff(self, list: Sequence[Aff]) -> MultiAff:
        """The function with these outputs."""
        return call("multi_aff", self, list)

    def zero_multi_aff(self) -> MultiAff:
        """The function whose outputs are all 0."""
        return call("zero_multi_aff", self)

    def identity_multi_aff_on_domain(self) -> MultiAff:
        """The identity on this set space."""
        return call("identity_multi_aff", self)

    def domain_map_multi_aff(self) -> MultiAff:
        """`[x -> y] -> x`."""
        return call("domain_map_multi_aff", self)

    def range_map_multi_aff(self) -> MultiAff:
        """`[x -> y] -> y`."""
        return call("range_map_multi_aff", self)

    def multi_val(self, list: Sequence[ValLike]) -> MultiVal:
        """The tuple of these numbers."""
        return call("multi_val", self, list)

    def _describe_tuple(self) -> tuple[Id | None, list[Any] | tuple[Any, Any]]:
        id = call("tuple_id", self, dim_type.set)
        if not self.is_wrapping():
            return id, self.get_var_ids(dim_type.set)
        return id, (self.unwrap().domain()._describe_tuple(), self.unwrap().range()._describe_tuple())

    def domain_wrapped_domain(self) -> Space:
        """`a`, from `[a -> b] -> c`."""
        return self.domain().factor_domain()

    def domain_wrapped_range(self) -> Space:
        """`b`, from `[a -> b] -> c`."""
        return self.domain().factor_range()

    def range_wrapped_domain(self) -> Space:
        """`b`, from `a -> [b -> c]`."""
        return self.range().factor_domain()

    def range_wrapped_range(self) -> Space:
        """`c`, from `a -> [b -> c]`."""
        return self.range().factor_range()

    def wrapped_reverse(self) -> Space:
        """`[b -> a]`, from `[a -> b]`."""
        return self.universe_set().wrapped_reverse().space

    def drop_inputs(self, first: int, n: int) -> Space:
        """Removes inputs."""
        return self.drop_dims(dim_type.in_, first, n)

    def drop_outputs(self, first: int, n: int) -> Space:
        """Removes outputs."""
        return self.drop_dims(dim_type.out, first, n)

    def multi_id(self, list: Sequence[IdLike]) -> MultiId:
        """The tuple of these identifiers."""
        return call("multi_id", self, list)

    def zero_multi_val(self) -> MultiVal:
        """The tuple of zeros."""
        return self.multi_val([0] * self.dim(dim_type.set))

    def multi_pw_aff(self, list: Sequence[PwAff]) -> MultiPwAff:
        """The function with these outputs."""
        return call("multi_pw_aff", self, list)

    def multi_union_pw_aff(self, list: Sequence[UnionPwAff]) -> MultiUnionPwAff:
        """The function with these outputs."""
        return call("multi_union_pw_aff", self, list)

    def zero_multi_pw_aff(self) -> MultiPwAff:
        """The function whose outputs are all 0."""
        return self.zero_multi_aff().to_multi_pw_aff()

    def identity_multi_pw_aff_on_domain(self) -> MultiPwAff:
        """The identity on this set space."""
        return self.identity_multi_aff_on_domain().to_multi_pw_aff()

    def identity_pw_multi_aff_on_domain(self) -> PwMultiAff:
        """The identity on this set space."""
        return self.identity_multi_aff_on_domain().to_pw_multi_aff()

    def domain_map_pw_multi_aff(self) -> PwMultiAff:
        """`[x -> y] -> x`."""
        return self.domain_map_multi_aff().to_pw_multi_aff()

    def range_map_pw_multi_aff(self) -> PwMultiAff:
        """`[x -> y] -> y`."""
        return self.range_map_multi_aff().to_pw_multi_aff()

    def __reduce__(self) -> tuple[Any, ...]:
        tuples = [] if self.is_params() else [self.domain(), self.range()] if self.is_map() else [self]
        return _assemble_space, (self.get_var_ids(dim_type.param), [side._describe_tuple() for side in tuples])


def _with_names(space: Space, kind: dim_type, ids: Sequence[IdLike | None]) -> Space:
    space = space.add_dims(kind, len(ids))
    for position, id in enumerate(ids):
        if id is not None:
            space = space.set_dim_id(kind, position, id)
    return space


def _assemble_space(params: Sequence[IdLike | None], tuples: Sequence[Any]) -> Space:
    """A tuple is described by its identifier, and by a list of its dimensions or a pair of tuples."""
    space, sides = _with_names(Space.unit(), dim_type.param, params), []
    for id, content in tuples:
        side = (
            _with_names(space, dim_type.set, content)
            if isinstance(content, list)
            else _assemble_space(params, content).wrap()
        )
        sides.append(side if id is None else side.set_tuple_id(dim_type.set, id))
    return sides[0].map_from_domain_and_range(sides[1]) if len(sides) == 2 else sides[0] if sides else space


class LocalSpace(Shape):
    """A space, for the calls to which isl passes a local one. It has no floors: a function holds its own."""

    def __init__(self, space: SpaceLike) -> None:
        self._operand = Space(space)

    @staticmethod
    def from_space(space: SpaceLike) -> LocalSpace:
        """As the constructor."""
        return LocalSpace(space)

    def __str__(self) -> str:
        return str(self._operand)


SpaceLike: TypeAlias = "Space | LocalSpace | str"


@register
class Point(HasSpace, Native):
    """A value for each parameter and each dimension of a set space."""

    @staticmethod
    def zero(space: SpaceLike) -> Point:
        """The origin."""
        return call("point", space, [0] * Space(space).dim(dim_type.all))

    @staticmethod
    def void(space: SpaceLike) -> VoidPoint:
        """No point."""
        return VoidPoint(Space(space))

    def is_void(self) -> bool:
        """`False`: see `VoidPoint`."""
        return False

    def get_coordinates(self, type: dim_type = dim_type.set) -> list[int]:
        """The values of the dimensions or of the parameters."""
        return call("coordinates", self, type)

    def _values(self) -> list[int]:
        return self.get_coordinates(dim_type.param) + self.get_coordinates()

    def _index(self, type: dim_type, pos: int) -> int:
        if not 0 <= pos < self.dim(type):
            raise Error(f"{self.space} has no dimension of that kind at position {pos}")
        return pos if type == dim_type.param else self.dim(dim_type.param) + pos

    def get_coordinate_val(self, type: dim_type, pos: int) -> Val:
        """One value."""
        return Val(self._values()[self._index(type, pos)])

    def set_coordinate_val(self, type: dim_type, pos: int, v: ValLike) -> Point:
        """Replaces one value."""
        values: list[ValLike] = [*self._values()]
        values[self._index(type, pos)] = v
        return call("point", self.space, values)

    def add_ui(self, type: dim_type, pos: int, val: int) -> Point:
        """Adds to one value."""
        return self.set_coordinate_val(type, pos, self.get_coordinate_val(type, pos) + val)

    def sub_ui(self, type: dim_type, pos: int, val: int) -> Point:
        """Subtracts from one value."""
        return self.add_ui(type, pos, -val)

    def get_multi_val(self) -> MultiVal:
        """The values of the dimensions."""
        return self.space.multi_val(self.get_coordinates())

    def to_set(self) -> Set:
        """The set of this point."""
        return call("convert", self, "Set")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Point) and self.space == other.space and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(tuple(self._values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return call, ("point", self.space, self._values())


class VoidPoint(Immutable):
    """The sample of an empty set. It has no coordinates."""

    def __init__(self, space: Space) -> None:
        self._space = space

    def get_space(self) -> Space:
        """The space of the set."""
        return self._space

    @property
    def space(self) -> Space:
        """The space of the set."""
        return self._space

    @property
    def _operand(self) -> Point:
        raise Error("the point is void")

    def is_void(self) -> bool:
        """`True`."""
        return True

    def to_set(self) -> Set:
        """The empty set."""
        return self._space.universe_set().complement()

    def get_coordinate_val(self, type: dim_type, pos: int) -> Val:
        """Raises an `Error`."""
        return self._operand.get_coordinate_val(type, pos)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VoidPoint) and self.space == other.space

    def __hash__(self) -> int:
        return hash(self.space)

    def __str__(self) -> str:
        return "void"
