"""Budgets, and the options that isl keeps in its context."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ._native import pop_budget, push_budget

_MOST = 2**64 - 1


@contextmanager
def budget(*, steps: int | None = None, seconds: float | None = None, memory: int | None = None) -> Iterator[None]:
    """Limits the calls that this thread makes in a `with` block. One that passes a limit raises `BudgetError`.

    The calls share `steps` and `seconds`. Each may hold `memory` bytes, 1 GiB by default. A step is about
    one pivot, and is counted alike on every run. The limits of enclosing blocks hold too.
    """
    for name, limit in (("steps", steps), ("seconds", seconds), ("memory", memory)):
        if limit is not None and not limit >= 0:
            raise ValueError(f"{name} must be at least 0, not {limit}")
    push_budget(steps and min(steps, _MOST), seconds, memory and min(memory, _MOST))
    try:
        yield
    finally:
        pop_budget()


_options = {
    "schedule_max_coefficient": -1,
    "schedule_outer_coincidence": 0,
    "schedule_serialize_sccs": 0,
    "tile_scale_tile_loops": 1,
    "tile_shift_point_loops": 1,
}


class Context:
    """The options of the scheduler and of tiling. Values belong to no context, so all contexts are the same one."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context)

    def __hash__(self) -> int:
        return hash(Context)

    def set_schedule_max_coefficient(self, val: int) -> None:
        """Sets the bound on a schedule's coefficients; -1 is the scheduler's own, 20."""
        _options["schedule_max_coefficient"] = val

    def get_schedule_max_coefficient(self) -> int:
        """See `set_schedule_max_coefficient`."""
        return _options["schedule_max_coefficient"]

    def set_schedule_outer_coincidence(self, val: int) -> None:
        """Sets whether the scheduler tries to start each band with a coincident member."""
        _options["schedule_outer_coincidence"] = val

    def get_schedule_outer_coincidence(self) -> int:
        """See `set_schedule_outer_coincidence`."""
        return _options["schedule_outer_coincidence"]

    def set_schedule_serialize_sccs(self, val: int) -> None:
        """Sets whether the scheduler keeps strongly connected components apart."""
        _options["schedule_serialize_sccs"] = val

    def get_schedule_serialize_sccs(self) -> int:
        """See `set_schedule_serialize_sccs`."""
        return _options["schedule_serialize_sccs"]

    def set_tile_scale_tile_loops(self, val: int) -> None:
        """Sets whether tile loops step by the tile size."""
        _options["tile_scale_tile_loops"] = val

    def get_tile_scale_tile_loops(self) -> int:
        """See `set_tile_scale_tile_loops`."""
        return _options["tile_scale_tile_loops"]

    def set_tile_shift_point_loops(self, val: int) -> None:
        """Sets whether point loops start at zero."""
        _options["tile_shift_point_loops"] = val

    def get_tile_shift_point_loops(self) -> int:
        """See `set_tile_shift_point_loops`."""
        return _options["tile_shift_point_loops"]


DEFAULT_CONTEXT = Context()
