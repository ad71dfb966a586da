"""Lists of elements in a space, and the tuples of numbers and of identifiers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._base import Id, IdLike, Native, register
from ._dimensions import HasTuples
from ._enums import dim_type
from ._function import reciprocal
from ._lists import IdList, ValList
from ._native import Error, call
from ._space import Space, SpaceLike
from ._val import Val, ValLike

if TYPE_CHECKING:
    from typing_extensions import Self


Element = TypeVar("Element")


class Tuple(HasTuples, Generic[Element]):
    """A value that is a list of elements in a space."""

    _assemble: str
    """The engine's call that takes the space and the elements."""

    def get_at(self, pos: int) -> Element:
        """One element."""
        return call("at", self, pos)

    def size(self) -> int:
        """The number of elements."""
        return self.dim(dim_type.out)

    __len__ = size

    def _elements(self) -> list[Element]:
        return [self.get_at(position) for position in range(len(self))]

    def _with(self, space: Space, elements: Sequence[object]) -> Self:
        return call(self._assemble, space, elements)

    def set_at(self, pos: int, el: Element | str | int) -> Self:
        """Replaces one element."""
        self.get_at(pos)
        elements = self._elements()
        return self._with(self.space, [*elements[:pos], el, *elements[pos + 1 :]])

    def range_product(self, other: Self | str) -> Self:
        """The elements of both, in a nested tuple."""
        return call("range_product", self, other)

    def flat_range_product(self, other: Self | str) -> Self:
        """The elements of both, in one tuple."""
        return call("flat_range_product", self, other)

    def _set_range_tuple_id(self, id: IdLike) -> Self:
        return self._with(self.space.set_range_tuple_id(id), self._elements())

    def set_range_tuple_id(self, id: IdLike) -> Self:
        """Names the tuple of the elements."""
        return self._set_range_tuple_id(id)

    def reset_range_tuple_id(self) -> Self:
        """Removes the name of the tuple of the elements."""
        return self._with(self.space.reset_tuple_id(dim_type.out), self._elements())

    def flatten_range(self) -> Self:
        """Removes the nesting of the tuple of the elements."""
        return self._with(self.space.flatten_range(), self._elements())

    def range_factor_domain(self) -> Self:
        """The first half of a nested tuple."""
        space = self.space.range_factor_domain() if self.space.is_map() else self.space.factor_domain()
        return self._with(space, self._elements()[: space.dim(dim_type.out)])

    def range_factor_range(self) -> Self:
        """The second half of a nested tuple."""
        space = self.space.range_factor_range() if self.space.is_map() else self.space.factor_range()
        return self._with(space, self._elements()[len(self) - space.dim(dim_type.out) :])

    def set_dim_id(self, type: dim_type, pos: int, id: IdLike) -> Self:
        """Names a dimension."""
        if type == dim_type.out:
            return self._with(self.space.set_dim_id(type, pos, id), self._elements())
        return call("set_dim_id", self, type, pos, id)

    def _drop_elements(self, first: int, n: int) -> Self:
        elements = self._elements()
        return self._with(self.space.drop_dims(dim_type.out, first, n), elements[:first] + elements[first + n :])

    def __reduce__(self) -> tuple[Any, ...]:
        return call, (self._assemble, self.space, self._elements())


class Constants(Tuple[Element], Native):
    """A tuple of numbers or identifiers."""

    def get_at(self, pos: int) -> Element:
        """One element."""
        if not 0 <= pos < len(self):
            raise Error(f"{self} has no element at position {pos}")
        return self._elements()[pos]

    def _elements(self) -> list[Element]:
        return call("elements", self)

    def plain_is_equal(self, other: Self) -> bool:
        """Whether the tuples and the elements are the same."""
        return self == other

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Constants)
            and self.space.has_equal_tuples(other.space)
            and self._elements() == other._elements()
        )

    def __hash__(self) -> int:
        return hash(tuple(self._elements()))


@register
class MultiId(Constants[Id]):
    """A tuple of identifiers."""

    _assemble = "multi_id"

    @staticmethod
    def from_id_list(space: SpaceLike, list: Sequence[IdLike] | IdList) -> MultiId:
        """The tuple of these identifiers."""
        return call("multi_id", space, list)

    def get_list(self) -> IdList:
        """The elements."""
        return IdList(self._elements())

    def get_id(self, pos: int) -> Id:
        """One element."""
        return self.get_at(pos)


@register
class MultiVal(Constants[Val]):
    """A tuple of rational numbers."""

    _assemble = "multi_val"

    def _elements(self) -> list[Val]:
        return [Val(element) for element in call("elements", self)]

    @staticmethod
    def from_val_list(space: SpaceLike, list: Sequence[ValLike] | ValList) -> MultiVal:
        """The tuple of these numbers."""
        return call("multi_val", space, list)

    @staticmethod
    def zero(space: Space) -> MultiVal:
        """The tuple of zeros."""
        return space.multi_val([0] * space.dim(dim_type.set))

    def get_list(self) -> ValList:
        """The elements."""
        return ValList(self._elements())

    def get_val(self, pos: int) -> Val:
        """One element."""
        return self.get_at(pos)

    def set_val(self, pos: int, el: ValLike) -> MultiVal:
        """Replaces one element."""
        return self.set_at(pos, Val(el))

    def is_zero(self) -> bool:
        """Whether all elements are 0."""
        return not any(self._elements())

    def _zip(self, other: MultiVal | str, combine: Callable[[Val, Val], Val]) -> MultiVal:
        other = MultiVal(other)
        if not self.space.has_equal_tuples(other.space):
            raise Error(f"the spaces {self.space} and {other.space} do not match")
        return self._with(self.space, list(map(combine, self._elements(), other._elements())))

    def add(self, other: MultiVal | str) -> MultiVal:
        """The sums."""
        return self._zip(other, operator.add)

    def sub(self, other: MultiVal | str) -> MultiVal:
        """The differences."""
        return self._zip(other, operator.sub)

    def scale_multi_val(self, other: MultiVal | str) -> MultiVal:
        """The products."""
        return self._zip(other, operator.mul)

    def min(self, other: MultiVal | str) -> MultiVal:
        """The minima."""
        return self._zip(other, Val.min)

    def max(self, other: MultiVal | str) -> MultiVal:
        """The maxima."""
        return self._zip(other, Val.max)

    def add_val(self, v: ValLike) -> MultiVal:
        """Adds a number to each element."""
        return self._with(self.space, [element + v for element in self._elements()])

    def scale_val(self, v: ValLike) -> MultiVal:
        """Multiplies each element."""
        return self._with(self.space, [element * v for element in self._elements()])

    def scale_down_val(self, v: ValLike) -> MultiVal:
        """Divides each element."""
        return self.scale_val(reciprocal(v))

    def neg(self) -> MultiVal:
        """The negations."""
        return self.scale_val(-1)

    def scale_down_multi_val(self, other: MultiVal | str) -> MultiVal:
        """The quotients."""
        return self._zip(other, Val.div)

    def mod_multi_val(self, other: MultiVal | str) -> MultiVal:
        """The remainders."""
        return self._zip(other, Val.mod)

    def mod_val(self, v: ValLike) -> MultiVal:
        """The remainder of each element."""
        return self._with(self.space, [element % v for element in self._elements()])
