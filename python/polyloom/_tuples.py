"""Quasi-affine functions with several outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._base import IdLike, register, required, visit
from ._constants import Element, MultiId, MultiVal, Tuple
from ._enums import dim_type, stat
from ._function import Domain, Function, HasPieces, OnOneSpace, Piecewise, from_members, from_pieces
from ._lists import AffList, PwAffList, PwMultiAffList, UnionPwAffList
from ._native import Error, call
from ._scalars import Aff, PwAff, PwAffLike, UnionPwAff
from ._space import Space, SpaceLike
from ._val import Val

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import Map, Set, UnionSet
    from ._maps import MapLike, UnionMapLike
    from ._sets import SetLike, UnionSetLike


class Vector(Function[Piecewise, Domain]):
    """Any function with a tuple of outputs in one space."""

    def add_constant_multi_val(self, mv: MultiVal | str) -> Self:
        """Adds a number to each output."""
        return call("add_constant_multi_val", self, mv)

    def scale_multi_val(self, mv: MultiVal | str) -> Self:
        """Multiplies each output by a number."""
        return call("scale_multi_val", self, mv)

    def scale_down_multi_val(self, mv: MultiVal | str) -> Self:
        """Divides each output by a number."""
        return call("scale_down_multi_val", self, mv)

    def mod_multi_val(self, mv: MultiVal | str) -> Self:
        """The remainder of each output."""
        return call("modulo_multi_val", self, mv)

    def min_multi_val(self) -> MultiVal:
        """The least value of each output, which must be finite."""
        return self.space.range().multi_val([Val(value) for value in call("min_multi_val", self)])

    def max_multi_val(self) -> MultiVal:
        """The greatest value of each output, which must be finite."""
        return self.space.range().multi_val([Val(value) for value in call("max_multi_val", self)])

    def to_multi_union_pw_aff(self) -> MultiUnionPwAff:
        """The same function, on several spaces."""
        return MultiUnionPwAff(self)


class VectorOnOneSpace(Vector[Piecewise, "Set"], OnOneSpace[Piecewise]):
    """What `MultiAff`, `PwMultiAff` and `MultiPwAff` have in common."""

    @classmethod
    def zero(cls, space: SpaceLike) -> Self:
        """The function whose outputs are all 0."""
        return cls(call("zero_multi_aff", space))

    @classmethod
    def identity(cls, space: SpaceLike) -> Self:
        """The identity, in a map space or on a set space."""
        return cls(call("identity_multi_aff", space))

    @classmethod
    def identity_on_domain_space(cls, space: SpaceLike) -> Self:
        """The identity on a set space."""
        return cls.identity(space)

    @classmethod
    def domain_map(cls, space: SpaceLike) -> Self:
        """`[x -> y] -> x`, for the map space `x -> y`."""
        return cls(call("domain_map_multi_aff", space))

    @classmethod
    def range_map(cls, space: SpaceLike) -> Self:
        """`[x -> y] -> y`, for the map space `x -> y`."""
        return cls(call("range_map_multi_aff", space))

    @classmethod
    def project_out_map(cls, space: Space, type: dim_type, first: int, n: int) -> Self:
        """The function on a set space that drops some dimensions."""
        return cls(MultiAff.identity(space).drop_dims(type, first, n))

    def product(self, other: Self | str) -> Self:
        """`[x -> y] -> [self(x) -> other(y)]`."""
        return call("product", self, other)

    def set_tuple_name(self, type: dim_type, name: str) -> Self:
        """Names the input or the output tuple."""
        return self.set_tuple_id(type, name)

    def to_multi_pw_aff(self) -> MultiPwAff:
        """The same function, with pieces for each output."""
        return MultiPwAff(self)

    def isa_multi_aff(self) -> bool:
        """Whether there is one piece, without constraints."""
        return call("as_multi_aff", self) is not None

    def as_multi_aff(self) -> MultiAff:
        """The only piece, which must have no constraints."""
        return required(call("as_multi_aff", self), "the function is not one expression on a whole space")

    def eq_map(self, other: VectorOnOneSpace[Any] | str) -> Map:
        """`x -> y` where `self(x)` equals `other(y)`."""
        return call("eq_map", self, other)

    def lex_lt_set(self, other: VectorOnOneSpace[Any] | str) -> Set:
        """The points where this function precedes the other."""
        return call("lex_lt_set", self, other)

    def lex_lt_map(self, other: VectorOnOneSpace[Any] | str) -> Map:
        """`x -> y` where `self(x)` precedes `other(y)`."""
        return call("lex_lt_map", self, other)

    def lex_le_set(self, other: VectorOnOneSpace[Any] | str) -> Set:
        """The points where this function precedes or equals the other."""
        return call("lex_le_set", self, other)

    def lex_le_map(self, other: VectorOnOneSpace[Any] | str) -> Map:
        """`x -> y` where `self(x)` precedes or equals `other(y)`."""
        return call("lex_le_map", self, other)

    def lex_gt_set(self, other: VectorOnOneSpace[Any] | str) -> Set:
        """The points where this function follows the other."""
        return call("lex_gt_set", self, other)

    def lex_gt_map(self, other: VectorOnOneSpace[Any] | str) -> Map:
        """`x -> y` where `self(x)` follows `other(y)`."""
        return call("lex_gt_map", self, other)

    def lex_ge_set(self, other: VectorOnOneSpace[Any] | str) -> Set:
        """The points where this function follows or equals the other."""
        return call("lex_ge_set", self, other)

    def lex_ge_map(self, other: VectorOnOneSpace[Any] | str) -> Map:
        """`x -> y` where `self(x)` follows or equals `other(y)`."""
        return call("lex_ge_map", self, other)


@register
class MultiAff(Tuple[Aff], VectorOnOneSpace["PwMultiAff"], HasPieces["MultiAff"]):
    """A tuple of `Aff` on one space."""

    _family, _assemble = "joint", "multi_aff"

    @staticmethod
    def from_aff(aff: Aff | str) -> MultiAff:
        """The function with one output."""
        return MultiAff(aff)

    @staticmethod
    def from_aff_list(space: SpaceLike, list: Sequence[Aff] | AffList) -> MultiAff:
        """The function with these outputs."""
        return call("multi_aff", space, list)

    @staticmethod
    def multi_val_on_domain_space(space: SpaceLike, mv: MultiVal | str) -> MultiAff:
        """A constant function."""
        constant: MultiAff = call("to_multi_aff", MultiVal(mv))
        return constant.align_params(space) if Space(space).is_params() else constant.insert_domain(space)

    multi_val_on_space = multi_val_on_domain_space

    def get_list(self) -> AffList:
        """The outputs."""
        return AffList(self._elements())

    def get_aff(self, pos: int) -> Aff:
        """One output."""
        return self.get_at(pos)

    def set_aff(self, pos: int, el: Aff | str) -> MultiAff:
        """Replaces one output."""
        return self.set_at(pos, el)

    def get_constant_multi_val(self) -> MultiVal:
        """The constant terms."""
        return self.space.range().multi_val([aff.get_constant_val() for aff in self._elements()])

    def drop_dims(self, type: dim_type, first: int, n: int) -> MultiAff:
        """Removes outputs; or parameters or inputs, as if they were zero."""
        return (
            self._drop_elements(first, n)
            if type == dim_type.out
            else self._with(
                self.space.drop_dims(type, first, n), [aff.drop_dims(type, first, n) for aff in self._elements()]
            )
        )

    def gist_params(self, context: SetLike) -> MultiAff:
        """`gist` within a parameter set."""
        return self.gist(self.domain().intersect_params(context))

    def bind(self, tuple: MultiId | str) -> Set:
        """The points where each output equals its parameter in `tuple`."""
        return call("bind", self, tuple)

    def to_pw_multi_aff(self) -> PwMultiAff:
        """The same function, in pieces."""
        return PwMultiAff(self)


@register
class PwMultiAff(VectorOnOneSpace["PwMultiAff"], HasPieces[MultiAff]):
    """A `MultiAff` on each of some disjoint sets of one space."""

    _family = "joint"

    @staticmethod
    def from_multi_aff(ma: MultiAff | str) -> PwMultiAff:
        """The function with one piece."""
        return PwMultiAff(ma)

    @staticmethod
    def from_pw_aff(pa: PwAffLike) -> PwMultiAff:
        """The function with one output."""
        return PwMultiAff(pa)

    @staticmethod
    def from_multi_pw_aff(mpa: MultiPwAff | str) -> PwMultiAff:
        """The function, where all its outputs are defined."""
        return call("to_pw_multi_aff", mpa)

    @staticmethod
    def from_map(map: MapLike) -> PwMultiAff:
        """A single-valued map as a function."""
        return call("as_pw_multi_aff", map)

    @staticmethod
    def from_set(set: SetLike) -> PwMultiAff:
        """The only point of a set, as a function of the parameters."""
        return call("convert", set, "Set").as_pw_multi_aff()

    @staticmethod
    def alloc(set: SetLike, maff: MultiAff | str) -> PwMultiAff:
        """`maff` on `set`."""
        return call("piece", set, MultiAff(maff))

    @staticmethod
    def empty(space: SpaceLike) -> PwMultiAff:
        """The function that is defined nowhere."""
        return call("empty_pw_multi_aff", space)

    @staticmethod
    def multi_val_on_domain(domain: Set, mv: MultiVal | str) -> PwMultiAff:
        """A constant function on a set."""
        return PwMultiAff.alloc(domain, MultiAff.multi_val_on_domain_space(domain.space, mv))

    def get_at(self, pos: int) -> PwAff:
        """One output."""
        return call("at", self, pos)

    get_pw_aff = get_at

    def _through_outputs(self, change: Callable[[MultiPwAff], MultiPwAff]) -> PwMultiAff:
        return PwMultiAff.from_multi_pw_aff(change(MultiPwAff(self)).intersect_domain(self.domain()))

    def _set_range_tuple_id(self, id: IdLike) -> PwMultiAff:
        return self._through_outputs(lambda outputs: outputs.set_range_tuple_id(id))

    def set_range_tuple_id(self, id: IdLike) -> PwMultiAff:
        """Names the output tuple."""
        return self._set_range_tuple_id(id)

    def set_pw_aff(self, pos: int, pa: PwAffLike) -> PwMultiAff:
        """Replaces one output."""
        return self._through_outputs(lambda outputs: outputs.set_at(pos, PwAff(pa)))

    def range_factor_domain(self) -> PwMultiAff:
        """The first half of a nested output tuple."""
        return self._through_outputs(MultiPwAff.range_factor_domain)

    def range_factor_range(self) -> PwMultiAff:
        """The second half of a nested output tuple."""
        return self._through_outputs(MultiPwAff.range_factor_range)

    def drop_dims(self, type: dim_type, first: int, n: int) -> PwMultiAff:
        """Removes outputs; or parameters or inputs, which must not occur."""
        return (
            self._through_outputs(lambda outputs: outputs.drop_dims(type, first, n))
            if type == dim_type.out
            else super().drop_dims(type, first, n)
        )

    def range_product(self, other: PwMultiAff | MultiAff | str) -> PwMultiAff:
        """`x -> [self(x) -> other(x)]`."""
        return call("range_product", self, other)

    def flat_range_product(self, other: PwMultiAff | MultiAff | str) -> PwMultiAff:
        """`x -> [self(x), other(x)]`."""
        return call("flat_range_product", self, other)

    def union_lexmin(self, other: PwMultiAff | MultiAff | str) -> PwMultiAff:
        """The lexicographically smaller value where both are defined, and elsewhere the one that is."""
        return call("union_min", self, other)

    def union_lexmax(self, other: PwMultiAff | MultiAff | str) -> PwMultiAff:
        """The lexicographically greater value where both are defined, and elsewhere the one that is."""
        return call("union_max", self, other)

    def to_union_pw_multi_aff(self) -> UnionPwMultiAff:
        """The same function, on several spaces."""
        return UnionPwMultiAff(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_pieces, (PwMultiAff.empty, self.space, self.get_pieces())


@register
class UnionPwMultiAff(Function["UnionPwMultiAff", "UnionSet"]):
    """A `PwMultiAff` in each of several spaces."""

    _family = "joint"

    @staticmethod
    def empty(space: SpaceLike) -> UnionPwMultiAff:
        """The function that is defined nowhere."""
        return UnionPwMultiAff("{ }").align_params(space)

    @staticmethod
    def from_pw_multi_aff(pma: PwMultiAff | MultiAff | UnionPwAff | PwAffLike) -> UnionPwMultiAff:
        """The same function, as this type."""
        return UnionPwMultiAff(pma)

    @staticmethod
    def from_union_map(umap: UnionMapLike) -> UnionPwMultiAff:
        """A single-valued map as a function."""
        return call("as_union_pw_multi_aff", umap)

    @staticmethod
    def from_multi_union_pw_aff(mupa: MultiUnionPwAff | str) -> UnionPwMultiAff:
        """The function, where all its outputs are defined."""
        return call("to_union_pw_multi_aff", mupa)

    from_aff = from_multi_aff = from_union_pw_aff = from_pw_multi_aff
    empty_space = empty

    def add_pw_multi_aff(self, pma: PwMultiAff | str) -> UnionPwMultiAff:
        """Adds a part."""
        return call("union_add", self, pma)

    def get_pw_multi_aff_list(self) -> PwMultiAffList:
        """The part in each space."""
        return PwMultiAffList(call("members", self))

    def n_pw_multi_aff(self) -> int:
        """The number of spaces."""
        return len(self.get_pw_multi_aff_list())

    def foreach_pw_multi_aff(self, fn: Callable[[PwMultiAff], object]) -> stat:
        """Calls `fn` on the part in each space."""
        return visit(self.get_pw_multi_aff_list(), fn)

    def extract_pw_multi_aff(self, space: SpaceLike) -> PwMultiAff:
        """The part in `space`."""
        return call("extract", self, space)

    def isa_pw_multi_aff(self) -> bool:
        """Whether there is exactly one space."""
        return self.n_pw_multi_aff() == 1

    def as_pw_multi_aff(self) -> PwMultiAff:
        """The part in the only space."""
        return required(
            self.get_pw_multi_aff_list()[0] if self.isa_pw_multi_aff() else None,
            "the function is not in exactly one space",
        )

    def as_multi_union_pw_aff(self) -> MultiUnionPwAff:
        """The same function, whose outputs must be in one space."""
        return call("as_multi_union_pw_aff", self)

    def get_union_pw_aff(self, pos: int) -> UnionPwAff:
        """One output."""
        return call("at", self, pos)

    def range_product(self, other: UnionPwMultiAff | str) -> UnionPwMultiAff:
        """`x -> [self(x) -> other(x)]`."""
        return call("range_product", self, other)

    def flat_range_product(self, other: UnionPwMultiAff | str) -> UnionPwMultiAff:
        """`x -> [self(x), other(x)]`."""
        return call("flat_range_product", self, other)

    def apply_union_pw_multi_aff(self, other: UnionPwMultiAff | str) -> UnionPwMultiAff:
        """`other(self(x))`."""
        return call("pullback", UnionPwMultiAff(other), self)

    def every_pw_multi_aff(self, test: Callable[[PwMultiAff], bool]) -> bool:
        """Whether the part in each space passes."""
        return self.get_pw_multi_aff_list().every(test)

    def plain_is_empty(self) -> bool:
        """Whether there is no part."""
        return self.n_pw_multi_aff() == 0

    def __reduce__(self) -> tuple[Any, ...]:
        return from_members, (UnionPwMultiAff, self.space, call("members", self))


class Outputs(Tuple[Element]):
    """A tuple of functions, each with its own pieces. Without any, it still has a domain."""

    def _with(self, space: Space, elements: Sequence[object]) -> Self:
        return _restricted(self._assemble, space, elements, None if elements else call("domain", self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restricted, (self._assemble, self.space, self._elements(), None if len(self) else call("domain", self))


def _restricted(assemble: str, space: Space, elements: Iterable[object], domain: Set | UnionSet | None) -> Any:
    result = call(assemble, space, elements)
    return result if domain is None else result.intersect_domain(domain)


@register
class MultiPwAff(Outputs[PwAff], VectorOnOneSpace["MultiPwAff"]):
    """A tuple of `PwAff` on one space."""

    _family, _assemble = "outputs", "multi_pw_aff"

    @staticmethod
    def from_pw_multi_aff(pma: PwMultiAff | MultiAff | PwAffLike) -> MultiPwAff:
        """The same function, as this type."""
        return MultiPwAff(pma)

    @staticmethod
    def from_pw_aff_list(space: SpaceLike, list: Sequence[PwAff] | PwAffList) -> MultiPwAff:
        """The function with these outputs."""
        return call("multi_pw_aff", space, list)

    from_aff = from_pw_aff = from_multi_aff = from_pw_multi_aff

    def get_list(self) -> PwAffList:
        """The outputs."""
        return PwAffList(self._elements())

    def get_pw_aff(self, pos: int) -> PwAff:
        """One output."""
        return self.get_at(pos)

    def set_pw_aff(self, pos: int, el: PwAffLike) -> MultiPwAff:
        """Replaces one output."""
        return self.set_at(pos, PwAff(el))

    def involves_dims(self, type: dim_type, first: int, n: int) -> bool:
        """Whether one of the variables occurs, in a value or in a domain."""
        return any(
            output.involves_dims(type, first, n)
            for output in self._elements() or [PwAff.val_on_domain(self.domain(), 0)]
        )

    def drop_dims(self, type: dim_type, first: int, n: int) -> MultiPwAff:
        """Removes outputs; or parameters or inputs, which must not occur."""
        return self._drop_elements(first, n) if type == dim_type.out else super().drop_dims(type, first, n)

    def min(self, other: MultiPwAff | str) -> MultiPwAff:
        """The smaller value of each output."""
        return call("min", self, MultiPwAff(other))

    def max(self, other: MultiPwAff | str) -> MultiPwAff:
        """The greater value of each output."""
        return call("max", self, MultiPwAff(other))

    def bind(self, tuple: MultiId | str) -> Set:
        """The points where each output equals its parameter in `tuple`."""
        return call("bind", self, tuple)

    def is_cst(self) -> bool:
        """Whether each piece of each output is a constant."""
        return all(output.is_cst() for output in self._elements())


@register
class MultiUnionPwAff(Outputs[UnionPwAff], Vector["MultiUnionPwAff", "UnionSet"]):
    """A tuple of `UnionPwAff`, such as the members of a band. Its space is that of its outputs."""

    _family, _assemble = "outputs", "multi_union_pw_aff"

    @staticmethod
    def from_union_pw_aff(upa: UnionPwAff | MultiAff | MultiPwAff | str) -> MultiUnionPwAff:
        """The same function, as this type."""
        return MultiUnionPwAff(UnionPwAff(upa) if isinstance(upa, str) else upa)

    @staticmethod
    def from_multi_pw_aff(mpa: MultiAff | MultiPwAff | str) -> MultiUnionPwAff:
        """The same function, as this type."""
        return MultiUnionPwAff(MultiPwAff(mpa))

    @staticmethod
    def from_union_pw_aff_list(space: SpaceLike, list: Sequence[UnionPwAff] | UnionPwAffList) -> MultiUnionPwAff:
        """The function with these outputs."""
        return call("multi_union_pw_aff", space, list)

    @staticmethod
    def from_union_pw_multi_aff(upma: UnionPwMultiAff | str) -> MultiUnionPwAff:
        """The same function, whose outputs must be in one space."""
        return UnionPwMultiAff(upma).as_multi_union_pw_aff()

    @staticmethod
    def from_union_map(umap: UnionMapLike) -> MultiUnionPwAff:
        """A single-valued map into one space, as a function."""
        return call("as_multi_union_pw_aff", umap)

    @staticmethod
    def multi_val_on_domain(domain: UnionSetLike, mv: MultiVal | str) -> MultiUnionPwAff:
        """A constant function on `domain`."""
        return MultiUnionPwAff(call("to_multi_aff", MultiVal(mv))).intersect_domain(domain)

    from_multi_aff = from_multi_pw_aff

    def get_list(self) -> UnionPwAffList:
        """The outputs."""
        return UnionPwAffList(self._elements())

    def get_union_pw_aff(self, pos: int) -> UnionPwAff:
        """One output."""
        return self.get_at(pos)

    def set_union_pw_aff(self, pos: int, el: UnionPwAff | str) -> MultiUnionPwAff:
        """Replaces one output."""
        return self.set_at(pos, el)

    def set_tuple_id(self, type: dim_type, id: IdLike) -> MultiUnionPwAff:
        """Names the output tuple."""
        return self._with(self.space.set_tuple_id(type, id), self._elements())

    set_tuple_name = set_tuple_id

    def drop_dims(self, type: dim_type, first: int, n: int) -> MultiUnionPwAff:
        """Removes outputs."""
        if type != dim_type.out:
            raise Error("only outputs can be dropped from a MultiUnionPwAff")
        return self._drop_elements(first, n)

    def apply_multi_aff(self, ma: MultiAff | PwMultiAff | str) -> MultiUnionPwAff:
        """`ma(self(x))`."""
        return call("apply_pw_multi_aff", self, ma)

    def apply_aff(self, aff: PwAffLike) -> UnionPwAff:
        """`aff(self(x))`."""
        return call("apply_pw_multi_aff", self, aff).get_at(0)

    apply_pw_multi_aff, apply_pw_aff = apply_multi_aff, apply_aff

    def intersect_range(self, set: SetLike) -> MultiUnionPwAff:
        """Restricts the function to the points that it maps into `set`."""
        return call("intersect_range", self, set)

    def zero_union_set(self) -> UnionSet:
        """The points where all outputs are zero."""
        return call("zero_set", self)

    def bind(self, tuple: MultiId | str) -> UnionSet:
        """The points where each output equals its parameter in `tuple`."""
        return call("bind", self, tuple)

    def extract_multi_pw_aff(self, space: SpaceLike) -> MultiPwAff:
        """The part on the set space `space`."""
        return call("extract", self, space)
