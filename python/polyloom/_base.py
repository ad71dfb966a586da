"""What all values have in common, and identifiers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

from . import _native
from ._context import DEFAULT_CONTEXT, Context
from ._enums import stat
from ._native import Error, call

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._lists import List

T = TypeVar("T")
_Class = TypeVar("_Class", bound="type[Native]")


class Immutable:
    """A value that never changes, so that it is its own copy and threads may share it."""

    _base_name: ClassVar[str]
    """isl's name for the type, as in `Printer.print_basic_set`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._base_name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()

    def get_ctx(self) -> Context:
        """The one context."""
        return DEFAULT_CONTEXT

    def copy(self) -> Self:
        """The value itself."""
        return self

    def to_str(self) -> str:
        """The value in isl's notation."""
        return str(self)

    def to_list(self) -> List[Self]:
        """The list of this one value."""
        from ._lists import list_of

        return list_of(self)

    def dump(self) -> None:
        """Prints the value."""
        print(self)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f'{type(self).__name__}("{self}")'


class Native(Immutable, _native.Object):
    """A value of the engine. Its constructor reads isl's notation, or widens another value."""

    _class_name: ClassVar[str]

    def __new__(cls, s: object, context: Context | None = None) -> Self:
        return _native.Object.__new__(cls, call("convert", s, cls._class_name))

    @classmethod
    def read_from_str(cls, ctx: Context, text: str) -> Self:
        """Reads isl's notation."""
        return cls(text)

    def __str__(self) -> str:
        return call("to_text", self)


def register(cls: _Class) -> _Class:
    """Makes `cls` the class of the engine's results that have its name."""
    cls._class_name = cls.__name__
    return _native.register(cls)


class Comparable(Native):
    """A value whose `==` and `hash` depend on its meaning, however it is written."""

    _family: ClassVar[str]
    """Classes of one family, such as the three of sets, can be equal."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Comparable) or other._family != self._family:
            return NotImplemented
        return self is other or call("is_equal", self, other)

    def __hash__(self) -> int:
        if "_hash" not in self.__dict__:
            self.__dict__["_hash"] = hash(call("hash", self))
        return self.__dict__["_hash"]


@register
class Id(Native):
    """A name, with an optional Python object. Two are equal if they have the same name and the very same object."""

    def __new__(cls, name: IdLike, user: object = None, context: Context | None = None) -> Self:
        return super().__new__(cls, name if user is None else _native.id_with_user(str(name), user))

    @staticmethod
    def alloc(ctx: Context, name: str, user: object = None) -> Id:
        """As the constructor."""
        return Id(name, user)

    def get_name(self) -> str:
        """The name."""
        return call("name", self)

    def get_user(self) -> Any:
        """The object, or `None`."""
        return self.user

    @property
    def name(self) -> str:
        """The name."""
        return call("name", self)

    @property
    def user(self) -> Any:
        """The object, or `None`."""
        holder = _native.holder_of(self)
        return holder[0] if holder else None

    __str__ = get_name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Id) and call("is_same_id", self, other)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _held_id, (self.name, _native.holder_of(self) or ())


def _held_id(name: str, holder: tuple[object, ...]) -> Id:
    return Id(name, holder[0] if holder else None)


IdLike: TypeAlias = "Id | str"


def visit(items: Iterable[T], callback: Callable[[T], object]) -> stat:
    """The loop of all `foreach` calls."""
    for item in items:
        if callback(item) is stat.error:
            raise Error("the callback returned stat.error")
    return stat.ok


def required(value: T | None, cause: str) -> T:
    """The value; or else an `Error` that names the cause."""
    if value is None:
        raise Error(cause)
    return value
