"""Matching dimensions by name, and making functions of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Literal, TypeVar

from ._context import Context
from ._dimensions import NAMED_KINDS, HasSpace
from ._enums import dim_type
from ._function import OnOneSpace
from ._maps import BasicMap, Map
from ._native import Error, call
from ._scalars import Aff, PwAff
from ._sets import BasicSet, Set
from ._space import Space

Alignable = Space | BasicSet | Set | BasicMap | Map | Aff | PwAff
AlignableT = TypeVar("AlignableT", bound=Alignable)
AlignableT2 = TypeVar("AlignableT2", bound=Alignable)

_CHECK_DIM_TYPES = NAMED_KINDS


def _align_dim_type(
    template_dt: dim_type,
    obj: AlignableT,
    template: HasSpace,
    obj_bigger_ok: bool,
    obj_names: Collection[str],
    template_names: Collection[str],
) -> AlignableT:
    """Starts one kind of `obj` with the dimensions that `template` has there.

    Those in both collections move, and the others are new. loopy imports this from islpy, under this name.
    """
    shared = set(obj_names) & set(template_names)
    return _arrange(obj, template_dt, template.get_var_names(template_dt), shared, obj_bigger_ok)


def _arrange(obj: Any, kind: dim_type, wanted: list[str | None], movable: Collection[str], may_be_bigger: bool) -> Any:
    if None in wanted:
        raise Error("the template has a dimension without a name")
    present = obj.get_var_names(kind)
    for position, name in enumerate(wanted):
        if present[position : position + 1] == [name]:
            continue
        if name not in movable:
            obj = obj.insert_dims(kind, position, 1).set_dim_name(kind, position, name)
        elif name in present:
            obj = _move_within(obj, kind, present.index(name), position)
        else:
            obj = obj.move_dims(kind, position, *obj.get_var_dict()[name], 1)
        present = obj.get_var_names(kind)
    if len(present) > len(wanted) and not may_be_bigger:
        raise Error(f"the template has no place for the dimensions {present[len(wanted) :]}")
    return obj


def _move_within(obj: Any, kind: dim_type, source: int, target: int) -> Any:
    if kind == dim_type.param:
        return obj.align_params(
            call("parameter_space", [*obj.get_var_ids(kind)[:target], obj.get_dim_id(kind, source)])
        )
    # Dimensions move only between kinds, so this one goes by way of the parameters.
    return obj.move_dims(dim_type.param, 0, kind, source, 1).move_dims(kind, target, dim_type.param, 0, 1)


def align_spaces(obj: AlignableT, template: Alignable, obj_bigger_ok: bool = False) -> AlignableT:
    """Gives `obj` the dimensions of `template`, in their order and their kinds, matching them by name.

    Dimensions that only `obj` has come last, and are an `Error` unless `obj_bigger_ok`. The inputs of a
    function count as the dimensions of a set.
    """
    space = template.get_domain_space() if isinstance(template, OnOneSpace) else template.space
    params, inputs, outputs = call("all_dim_names", space)
    result: Any = obj
    if isinstance(obj, OnOneSpace):
        inputs, outputs = inputs if space.is_map() else outputs, None
    elif isinstance(obj, BasicSet | Set) and obj.is_params() and not space.is_params():
        result = obj.from_params()
    own = call("all_dim_names", result)
    movable = {name for names in own for name in names}
    for kind, wanted in zip(NAMED_KINDS, (inputs, params, outputs), strict=True):
        if wanted is not None:
            result = _arrange(result, kind, wanted, movable, obj_bigger_ok)
    return result


def align_two(obj1: AlignableT, obj2: AlignableT2) -> tuple[AlignableT, AlignableT2]:
    """Gives both the dimensions of either, those of `obj2` first. See `align_spaces`."""
    obj1 = align_spaces(obj1, obj2, obj_bigger_ok=True)
    return obj1, align_spaces(obj2, obj1, obj_bigger_ok=True)


def affs_from_space(space: Space) -> dict[str | Literal[0], PwAff]:
    """Each named parameter and dimension of a set space as a function, and the function 0 under the key 0."""
    affs: dict[str | Literal[0], PwAff] = {0: PwAff.zero_on_domain(space)}
    for name, place in space.get_var_dict().items():
        affs[name] = PwAff.var_on_domain(space, *place)
    return affs


def make_zero_and_vars(
    set_vars: Sequence[str], params: Sequence[str] = (), ctx: Context | None = None
) -> dict[str | Literal[0], PwAff]:
    """`affs_from_space` for the space with these names. Each list may be one text with commas."""

    def split(names: Sequence[str]) -> Sequence[str]:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    return affs_from_space(Space.create_from_names(ctx, set=split(set_vars), params=split(params)))
