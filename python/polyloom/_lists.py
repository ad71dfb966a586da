"""isl's lists. Wherever a call takes one, a Python list will do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cmp_to_key, reduce
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from ._base import Immutable, visit
from ._context import Context
from ._enums import stat
from ._native import Error, call
from ._val import Val

if TYPE_CHECKING:
    from typing_extensions import Self

    # The bases of the classes below name these in quotes.
    from . import (
        Aff,
        AstExpr,
        AstNode,
        BasicMap,
        BasicSet,
        Constraint,
        Id,
        Map,
        PwAff,
        PwMultiAff,
        Set,
        UnionMap,
        UnionPwAff,
        UnionSet,
    )

T = TypeVar("T")


def _split(text: str) -> list[str]:
    """The elements of `(a, b)`."""
    text = text.strip()
    if not (text.startswith("(") and text.endswith(")")):
        raise Error(f"a list stands in parentheses, unlike {text!r}")
    elements, depth, start = [], 0, 1
    for position, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        if (character == "," and depth == 1) or position == len(text) - 1:
            elements.append(text[start:position].strip())
            start = position + 1
    return [] if elements == [""] else elements


class List(Immutable, Generic[T]):
    """An immutable list, made from its notation, from one element or from several."""

    _element: ClassVar[str | None] = None
    """The class to which the engine converts an element."""

    def __init__(self, elements: Iterable[T | str] | T | str = (), context: Context | None = None) -> None:
        given: Iterable[Any] = (
            _split(elements)
            if isinstance(elements, str)
            else elements
            if isinstance(elements, Iterable)
            else [elements]
        )
        self._operand: tuple[T, ...] = tuple(map(self._convert, given))

    def _convert(self, element: Any) -> T:
        return call("convert", element, self._element) if self._element else element

    @classmethod
    def alloc(cls, ctx: Context, n: int) -> Self:
        """The empty list."""
        return cls()

    @classmethod
    def read_from_str(cls, ctx: Context, text: str) -> Self:
        """Reads `(a, b)`."""
        return cls(text)

    def _check(self, first: int, n: int) -> None:
        if first < 0 or n < 0 or first + n > len(self):
            raise Error(f"a list of {len(self)} has no positions {first} to {first + n - 1}")

    def _splice(self, first: int, n: int, *new: T | str) -> Self:
        self._check(first, n)
        return type(self)([*self._operand[:first], *new, *self._operand[first + n :]])

    def get_at(self, index: int) -> T:
        """One element."""
        self._check(index, 1)
        return self._operand[index]

    def add(self, el: T | str) -> Self:
        """Appends an element."""
        return self._splice(len(self), 0, el)

    def insert(self, pos: int, el: T | str) -> Self:
        """Inserts an element."""
        return self._splice(pos, 0, el)

    def set_at(self, index: int, el: T | str) -> Self:
        """Replaces an element."""
        return self._splice(index, 1, el)

    def drop(self, first: int, n: int) -> Self:
        """Removes elements."""
        return self._splice(first, n)

    def clear(self) -> Self:
        """The empty list."""
        return type(self)()

    def swap(self, pos1: int, pos2: int) -> Self:
        """Exchanges two elements."""
        return self.set_at(pos1, self.get_at(pos2)).set_at(pos2, self.get_at(pos1))

    def reverse(self) -> Self:
        """The elements from last to first."""
        return type(self)(self._operand[::-1])

    def concat(self, other: Iterable[T]) -> Self:
        """Appends a list."""
        return self._splice(len(self), 0, *other)

    def map(self, fn: Callable[[T], T]) -> Self:
        """Replaces each element by its image."""
        return type(self)([fn(element) for element in self])

    def sort(self, cmp: Callable[[T, T], int]) -> Self:
        """Sorts by the sign of a comparison."""
        return type(self)(sorted(self, key=cmp_to_key(cmp)))

    def foreach(self, fn: Callable[[T], object]) -> stat:
        """Calls `fn` on each element."""
        return visit(self, fn)

    def every(self, test: Callable[[T], bool]) -> bool:
        """Whether all elements pass."""
        return all(test(element) for element in self)

    def size(self) -> int:
        """The number of elements."""
        return len(self._operand)

    __len__ = size

    def __getitem__(self, index: int) -> T:
        return self._operand[index]

    def __iter__(self) -> Iterator[T]:
        return iter(self._operand)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, List) and self._operand == other._operand

    def __hash__(self) -> int:
        return hash(self._operand)

    def __str__(self) -> str:
        return f"({', '.join(str(element) for element in self)})"


class IdList(List["Id"]):
    """A list of `Id`."""

    _element = "Id"

    @classmethod
    def from_id(cls, el: Id) -> Self:
        """The list of one element."""
        return cls([el])

    def n_id(self) -> int:
        """The number of elements."""
        return len(self)

    def get_id(self, index: int) -> Id:
        """One element."""
        return self.get_at(index)


class ValList(List[Val]):
    """A list of `Val`."""

    def _convert(self, element: Any) -> Val:
        return Val(element)

    @classmethod
    def from_val(cls, el: Val) -> Self:
        """The list of one element."""
        return cls([el])

    def n_val(self) -> int:
        """The number of elements."""
        return len(self)

    def get_val(self, index: int) -> Val:
        """One element."""
        return self.get_at(index)


class ConstraintList(List["Constraint"]):
    """A list of `Constraint`."""

    @classmethod
    def from_constraint(cls, el: Constraint) -> Self:
        """The list of one element."""
        return cls([el])

    def n_constraint(self) -> int:
        """The number of elements."""
        return len(self)

    def get_constraint(self, index: int) -> Constraint:
        """One element."""
        return self.get_at(index)


class BasicSetList(List["BasicSet"]):
    """A list of `BasicSet`."""

    _element = "BasicSet"

    @classmethod
    def from_basic_set(cls, el: BasicSet) -> Self:
        """The list of one element."""
        return cls([el])

    def n_basic_set(self) -> int:
        """The number of elements."""
        return len(self)

    def get_basic_set(self, index: int) -> BasicSet:
        """One element."""
        return self.get_at(index)


class SetList(List["Set"]):
    """A list of `Set`."""

    _element = "Set"

    @classmethod
    def from_set(cls, el: Set) -> Self:
        """The list of one element."""
        return cls([el])

    def n_set(self) -> int:
        """The number of elements."""
        return len(self)

    def get_set(self, index: int) -> Set:
        """One element."""
        return self.get_at(index)

    def union(self) -> Set:
        """The union of the elements, of which there must be one."""
        return reduce(lambda a, b: a.union(b), self, self.get_at(0))


class UnionSetList(List["UnionSet"]):
    """A list of `UnionSet`."""

    _element = "UnionSet"

    @classmethod
    def from_union_set(cls, el: UnionSet) -> Self:
        """The list of one element."""
        return cls([el])

    def n_union_set(self) -> int:
        """The number of elements."""
        return len(self)

    def get_union_set(self, index: int) -> UnionSet:
        """One element."""
        return self.get_at(index)

    def union(self) -> UnionSet:
        """The union of the elements."""
        return reduce(lambda a, b: a.union(b), self, call("union_set_of", []))


class BasicMapList(List["BasicMap"]):
    """A list of `BasicMap`."""

    _element = "BasicMap"

    @classmethod
    def from_basic_map(cls, el: BasicMap) -> Self:
        """The list of one element."""
        return cls([el])

    def n_basic_map(self) -> int:
        """The number of elements."""
        return len(self)

    def get_basic_map(self, index: int) -> BasicMap:
        """One element."""
        return self.get_at(index)


class MapList(List["Map"]):
    """A list of `Map`."""

    _element = "Map"

    @classmethod
    def from_map(cls, el: Map) -> Self:
        """The list of one element."""
        return cls([el])

    def n_map(self) -> int:
        """The number of elements."""
        return len(self)

    def get_map(self, index: int) -> Map:
        """One element."""
        return self.get_at(index)


class UnionMapList(List["UnionMap"]):
    """A list of `UnionMap`."""

    _element = "UnionMap"

    @classmethod
    def from_union_map(cls, el: UnionMap) -> Self:
        """The list of one element."""
        return cls([el])

    def n_union_map(self) -> int:
        """The number of elements."""
        return len(self)

    def get_union_map(self, index: int) -> UnionMap:
        """One element."""
        return self.get_at(index)


class AffList(List["Aff"]):
    """A list of `Aff`."""

    _element = "Aff"

    @classmethod
    def from_aff(cls, el: Aff) -> Self:
        """The list of one element."""
        return cls([el])

    def n_aff(self) -> int:
        """The number of elements."""
        return len(self)

    def get_aff(self, index: int) -> Aff:
        """One element."""
        return self.get_at(index)


class PwAffList(List["PwAff"]):
    """A list of `PwAff`."""

    _element = "PwAff"

    @classmethod
    def from_pw_aff(cls, el: PwAff) -> Self:
        """The list of one element."""
        return cls([el])

    def n_pw_aff(self) -> int:
        """The number of elements."""
        return len(self)

    def get_pw_aff(self, index: int) -> PwAff:
        """One element."""
        return self.get_at(index)


class PwMultiAffList(List["PwMultiAff"]):
    """A list of `PwMultiAff`."""

    _element = "PwMultiAff"

    @classmethod
    def from_pw_multi_aff(cls, el: PwMultiAff) -> Self:
        """The list of one element."""
        return cls([el])

    def n_pw_multi_aff(self) -> int:
        """The number of elements."""
        return len(self)

    def get_pw_multi_aff(self, index: int) -> PwMultiAff:
        """One element."""
        return self.get_at(index)


class UnionPwAffList(List["UnionPwAff"]):
    """A list of `UnionPwAff`."""

    _element = "UnionPwAff"

    @classmethod
    def from_union_pw_aff(cls, el: UnionPwAff) -> Self:
        """The list of one element."""
        return cls([el])

    def n_union_pw_aff(self) -> int:
        """The number of elements."""
        return len(self)

    def get_union_pw_aff(self, index: int) -> UnionPwAff:
        """One element."""
        return self.get_at(index)


class AstExprList(List["AstExpr"]):
    """A list of `AstExpr`."""

    @classmethod
    def from_ast_expr(cls, el: AstExpr) -> Self:
        """The list of one element."""
        return cls([el])

    def n_ast_expr(self) -> int:
        """The number of elements."""
        return len(self)

    def get_ast_expr(self, index: int) -> AstExpr:
        """One element."""
        return self.get_at(index)


class AstNodeList(List["AstNode"]):
    """A list of `AstNode`."""

    @classmethod
    def from_ast_node(cls, el: AstNode) -> Self:
        """The list of one element."""
        return cls([el])

    def n_ast_node(self) -> int:
        """The number of elements."""
        return len(self)

    def get_ast_node(self, index: int) -> AstNode:
        """One element."""
        return self.get_at(index)


def list_of(element: T) -> List[T]:
    """The list of one element, in the class for its type."""
    wanted = type(element).__name__ + "List"
    classes: dict[str, type[List[Any]]] = {cls.__name__: cls for cls in List.__subclasses__()}
    return classes.get(wanted, List)([element])
