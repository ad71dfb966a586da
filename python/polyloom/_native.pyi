from collections.abc import Sequence
from typing import Any, TypeVar

from typing_extensions import Self, disjoint_base

_Class = TypeVar("_Class", bound=type)

__all__ = [
    "VERSION_TEXT",
    "BudgetError",
    "Error",
    "Object",
    "call",
    "holder_of",
    "id_with_user",
    "optimize",
    "pop_budget",
    "push_budget",
    "register",
    "run_command",
]

VERSION_TEXT: str

class Error(Exception): ...
class BudgetError(Error): ...

@disjoint_base
class Object:
    def __new__(cls, other: Object) -> Self: ...

def register(cls: _Class) -> _Class: ...
def call(name: str, /, *operands: object) -> Any: ...
def id_with_user(name: str, user: object) -> Any: ...
def holder_of(id: Object) -> tuple[Any] | None: ...
def push_budget(steps: int | None, seconds: float | None, memory: int | None) -> None: ...
def pop_budget() -> None: ...
def optimize(text: str, request: dict[str, object]) -> tuple[str, str, str]: ...
def run_command(words: Sequence[str], interpreter: str, script: str) -> int: ...
