"""The answers to questions about the shape of a set."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._base import required, visit
from ._enums import stat
from ._val import Val

if TYPE_CHECKING:
    from . import Aff, BasicSet, MultiAff, MultiVal, Set, Space


@dataclass(frozen=True)
class StrideInfo:
    """A dimension is an offset plus a multiple of a stride."""

    _stride: int
    _offset: Aff

    def get_stride(self) -> Val:
        """Positive; 1 if no congruence was found."""
        return Val(self._stride)

    def get_offset(self) -> Aff:
        """A function of the parameters and the other dimensions."""
        return self._offset


class FixedBox:
    """A box whose size is constant, and whose corner is a function of the parameters and inputs."""

    def __init__(self, space: Space, found: tuple[MultiAff, list[int]] | None) -> None:
        self._space, self._found = space, found

    def is_valid(self) -> bool:
        """Whether a box was found."""
        return self._found is not None

    def get_space(self) -> Space:
        """The space of the set or map."""
        return self._space

    def get_offset(self) -> MultiAff:
        """The least corner."""
        return required(self._found, "no box was found")[0]

    def get_size(self) -> MultiVal:
        """The number of points along each dimension."""
        return self._space.range().multi_val(required(self._found, "no box was found")[1])


@dataclass(frozen=True)
class Vertex:
    """A vertex of a parametric polytope."""

    _id: int
    _domain: BasicSet
    _coordinates: MultiAff

    def get_id(self) -> int:
        """Its position among the vertices."""
        return self._id

    def get_domain(self) -> BasicSet:
        """The values of the parameters for which it is a vertex."""
        return self._domain

    def get_expr(self) -> MultiAff:
        """Its coordinates."""
        return self._coordinates


@dataclass(frozen=True)
class Cell:
    """Values of the parameters for which the vertices are the same."""

    _domain: Set
    _vertices: tuple[Vertex, ...]

    def get_domain(self) -> Set:
        """Those values."""
        return self._domain

    def foreach_vertex(self, fn: Callable[[Vertex], object]) -> stat:
        """Calls `fn` on each of those vertices."""
        return visit(self._vertices, fn)


class Vertices:
    """The vertices of a parametric polytope, and its cells."""

    def __init__(self, vertices: list[tuple[BasicSet, MultiAff]], cells: list[tuple[Set, list[int]]]) -> None:
        self._vertices = [Vertex(id, *vertex) for id, vertex in enumerate(vertices)]
        self._cells = [Cell(domain, tuple(self._vertices[id] for id in ids)) for domain, ids in cells]

    def get_n_vertices(self) -> int:
        """The number of vertices."""
        return len(self._vertices)

    def foreach_vertex(self, fn: Callable[[Vertex], object]) -> stat:
        """Calls `fn` on each vertex."""
        return visit(self._vertices, fn)

    def foreach_disjoint_cell(self, fn: Callable[[Cell], object]) -> stat:
        """Calls `fn` on each cell. They do not overlap."""
        return visit(self._cells, fn)

    foreach_cell = foreach_disjoint_cell
