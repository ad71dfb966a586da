"""Pictures for notebooks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from ._context import budget
from ._enums import dim_type
from ._native import Error, call

if TYPE_CHECKING:
    from ._schedule import Subtree

_USUAL_PARAMETER = 8
_STEPS_UNASKED = 2_000_000


class Svg(str):
    """The text of a picture, which a notebook shows as the picture."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


def draw_points(relation: Any, at: Mapping[str, int], axes: Sequence[str]) -> Svg:
    """See `Set.plot`."""
    shown, values = call("only_member", relation), dict(at)
    allowed, names = shown.params(), shown.get_var_names(dim_type.param)
    for position, name in enumerate(names):
        if name in values:
            allowed = allowed.fix_val(dim_type.param, position, values[name])
    for position, name in enumerate(names):
        if name not in values and not allowed.is_empty():
            usual = allowed.fix_val(dim_type.param, position, _USUAL_PARAMETER)
            values[name] = (
                (allowed if usual.is_empty() else usual).sample_point().get_coordinates(dim_type.param)[position]
            )
            allowed = allowed.fix_val(dim_type.param, position, values[name])
    return Svg(call("plot", shown, axes, list(values), list(values.values())))


def draw_unasked(relation: Any) -> str | None:
    """The picture of a small set or dependence in two dimensions. For any other, a notebook shows the text."""
    members = call("members", relation)
    if len(members) != 1 or members[0].dim(dim_type.set) != 2:
        return None
    try:
        with budget(steps=_STEPS_UNASKED):
            return draw_points(relation, {}, ())
    except Error:
        return None


_CHARACTER, _LINE, _INDENT, _PADDING, _GAP = 7.3, 16, 24, 5, 8
_COLOURS = {"band": "#dbeafe", "sequence": "#fef3c7", "set": "#fef3c7", "mark": "#dcfce7"}


def _label(kind: str, content: list[Any]) -> list[str]:
    if kind != "band":
        return [" ".join([kind, *map(str, content)])]
    members, is_permutable, _ = content
    lines = [f"{function}{', coincident' * is_coincident}" for function, is_coincident, _, _ in members]
    return ["permutable band" if is_permutable else "band", *lines]


def _outline(tree: Subtree, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], str, list[str]]]:
    kind, content, children = tree.parts()
    yield path, kind, _label(kind, content)
    for position, child in enumerate(children):
        yield from _outline(child, (*path, position))


def draw_tree(tree: Subtree, outlined: list[int] | None) -> Svg:
    """A box for each node, below and to the right of its parent. Leaves are left out."""
    shapes, bottoms, top, width = [], dict[tuple[int, ...], int](), _GAP, 0
    for path, kind, lines in _outline(tree, ()):
        is_outlined = list(path) == outlined
        if kind == "leaf" and not is_outlined:
            continue
        left, box_width = _GAP + _INDENT * len(path), round(_CHARACTER * max(map(len, lines))) + 2 * _PADDING
        bottoms[path] = top + _LINE * len(lines) + _PADDING
        if path:
            shapes.append(
                f'<path d="M{left - _INDENT // 2} {bottoms[path[:-1]]}V{top + 10}H{left}" fill="none" stroke="#64748b"/>'
            )
        stroke = 'stroke="#c2410c" stroke-width="2.5"' if is_outlined else 'stroke="#64748b"'
        shapes.append(
            f'<rect x="{left}" y="{top}" width="{box_width}" height="{bottoms[path] - top}" rx="4" fill="{_COLOURS.get(kind, "#f1f5f9")}" {stroke}/>'
        )
        shapes += [
            f'<text x="{left + _PADDING}" y="{top + _LINE * row - 1}">{escape(line)}</text>'
            for row, line in enumerate(lines, 1)
        ]
        top, width = bottoms[path] + _GAP, max(width, left + box_width + _GAP)
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" font-family="monospace" font-size="12">'
    return Svg("\n".join([head, *shapes, "</svg>\n"]))
