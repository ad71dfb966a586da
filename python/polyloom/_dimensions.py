"""Questions about the dimensions and tuples of any value that has a space."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from ._base import Id, IdLike, Immutable, required
from ._enums import dim_type
from ._native import Error, call

if TYPE_CHECKING:
    from . import Space

Key = TypeVar("Key")

NAMED_KINDS = (dim_type.in_, dim_type.param, dim_type.set)


def _positions(keys: list[tuple[dim_type, list[Key | None]]]) -> dict[Key, tuple[dim_type, int]]:
    positions = {}
    for kind, of_kind in keys:
        for position, key in enumerate(of_kind):
            if key in positions:
                raise Error(f"two dimensions are named {key}")
            if key is not None:
                positions[key] = (kind, position)
    return positions


class HasSpace(Immutable):
    """A value with parameters and up to two tuples. Those of a function are its inputs and its outputs."""

    def get_space(self) -> Space:
        """The parameters and tuples."""
        return call("space", self)

    @property
    def space(self) -> Space:
        """The parameters and tuples."""
        return call("space", self)

    def _n_div(self) -> int:
        return 0

    def dim(self, type: dim_type) -> int:
        """The number of dimensions of a kind."""
        if 0 < type < 4:
            return call("dim", self, type)
        if type == dim_type.all:
            return sum(self.dim(kind) for kind in NAMED_KINDS) + self._n_div()
        return self._n_div() if type == dim_type.div else 0

    def get_dim_name(self, type: dim_type, pos: int) -> str | None:
        """The name of a dimension, if it has one."""
        return call("dim_name", self, type, pos)

    def has_dim_name(self, type: dim_type, pos: int) -> bool:
        """Whether a dimension has a name."""
        return self.get_dim_name(type, pos) is not None

    def get_dim_id(self, type: dim_type, pos: int) -> Id:
        """The identifier of a dimension, which must have one."""
        return required(call("dim_id", self, type, pos), "the dimension has no identifier")

    has_dim_id = has_dim_name

    def find_dim_by_name(self, type: dim_type, name: str) -> int:
        """The position of a dimension, or -1."""
        position = call("find_dim_by_name", self, type, name)
        return -1 if position is None else position

    def find_dim_by_id(self, type: dim_type, id: IdLike) -> int:
        """The position of a dimension, or -1."""
        position = call("find_dim_by_id", self, type, id)
        return -1 if position is None else position

    def get_var_names(self, dimtype: dim_type) -> list[str | None]:
        """The names of the dimensions of a kind, with `None` for a missing one."""
        return call("dim_names", self, dimtype)

    def get_var_ids(self, dimtype: dim_type) -> list[Id | None]:
        """The identifiers of the dimensions of a kind, with `None` for a missing one."""
        return call("dim_ids", self, dimtype)

    def get_var_names_not_none(self, dimtype: dim_type) -> list[str]:
        """The names of the dimensions of a kind. A missing one raises `ValueError`."""
        names = call("dim_names", self, dimtype)
        if None in names:
            raise ValueError(f"the dimension at position {names.index(None)} has no name")
        return names

    def get_var_dict(
        self, dimtype: dim_type | None = None, ignore_out: bool = False
    ) -> dict[str, tuple[dim_type, int]]:
        """The kind and the position of each named dimension, or of those of one kind."""
        if dimtype is not None:
            return _positions([(dimtype, self.get_var_names(dimtype))])
        params, inputs, outputs = call("all_dim_names", self)
        return _positions(list(zip(NAMED_KINDS, (inputs, params, [] if ignore_out else outputs), strict=True)))

    def get_id_dict(self, dimtype: dim_type | None = None) -> dict[Id, tuple[dim_type, int]]:
        """As `get_var_dict`, by identifier."""
        return _positions([(kind, self.get_var_ids(kind)) for kind in (NAMED_KINDS if dimtype is None else [dimtype])])

    def has_equal_space(self, other: HasSpace) -> bool:
        """Whether the parameters, in order, and the tuples are the same."""
        return call("has_equal_space", self, other)


class HasTuples(HasSpace):
    """A value in one space. The tuple of a set is its range."""

    def has_tuple_id(self, type: dim_type = dim_type.set) -> bool:
        """Whether a tuple has a name."""
        return call("tuple_id", self, type) is not None

    def get_tuple_id(self, type: dim_type = dim_type.set) -> Id:
        """The identifier of a tuple, which must have one."""
        return required(call("tuple_id", self, type), "the tuple has no identifier")

    def get_tuple_name(self, type: dim_type = dim_type.set) -> str | None:
        """The name of a tuple, if it has one."""
        return self.get_tuple_id(type).name if self.has_tuple_id(type) else None

    has_tuple_name = has_tuple_id

    def has_domain_tuple_id(self) -> bool:
        """Whether the input tuple has a name."""
        return self.has_tuple_id(dim_type.in_)

    def has_range_tuple_id(self) -> bool:
        """Whether the output tuple has a name."""
        return self.has_tuple_id(dim_type.out)

    def get_domain_tuple_id(self) -> Id:
        """The identifier of the input tuple."""
        return self.get_tuple_id(dim_type.in_)

    def get_range_tuple_id(self) -> Id:
        """The identifier of the output tuple."""
        return self.get_tuple_id(dim_type.out)

    def domain_is_wrapping(self) -> bool:
        """Whether the input tuple is a pair."""
        return call("tuple_is_wrapping", self, dim_type.in_)

    def range_is_wrapping(self) -> bool:
        """Whether the output tuple is a pair."""
        return call("tuple_is_wrapping", self, dim_type.out)
