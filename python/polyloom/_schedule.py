"""Schedule trees, and positions in them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeAlias

from ._base import Id, IdLike, Native, register, required, visit
from ._constants import MultiVal
from ._drawing import Svg, draw_tree
from ._enums import ast_loop_type, dim_type, schedule_node_type, stat
from ._maps import Map, UnionMap, UnionMapLike
from ._native import Error, call
from ._sets import Set, SetLike, UnionSet, UnionSetLike
from ._space import Space, SpaceLike
from ._tuples import MultiUnionPwAff, UnionPwMultiAff

if TYPE_CHECKING:
    from ._lists import UnionSetList
    from ._val import ValLike


@register
class Subtree(Native):
    """A node with all below it. A band holds its members, whether they are permutable, and its isolated part."""

    @staticmethod
    def of(kind: str, content: Sequence[object], children: Sequence[Subtree]) -> Subtree:
        """The node with these `parts`."""
        return call("node", kind, content, children)

    def parts(self) -> tuple[str, list[Any], list[Subtree]]:
        """The name of its kind, what it holds, and its children."""
        kind, content = call("content", self)
        return kind, content, call("children", self)

    def _nodes(self) -> list[tuple[str, list[Any], int]]:
        """The kind, the content and the number of children of each node, breadth first.

        Python's limit on recursion is too low for the deepest trees.
        """
        nodes, subtrees = [], [self]
        for subtree in subtrees:
            kind, content, children = subtree.parts()
            nodes.append((kind, content, len(children)))
            subtrees += children
        return nodes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subtree) and self._nodes() == other._nodes()

    def __hash__(self) -> int:
        return hash(tuple((kind, n_children) for kind, _, n_children in self._nodes()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_nodes, (self._nodes(),)


def _from_nodes(nodes: list[tuple[str, list[Any], int]]) -> Subtree:
    orphans: deque[Subtree] = deque()
    for kind, content, n_children in reversed(nodes):
        orphans.append(Subtree.of(kind, content, [orphans.popleft() for _ in range(n_children)][::-1]))
    return orphans.pop()


@register
class Schedule(Native):
    """A tree that orders the instances of statements. Its notation is isl's YAML."""

    @staticmethod
    def from_domain(domain: UnionSetLike) -> Schedule:
        """The tree that leaves the instances in any order."""
        return call("schedule_of", domain, Subtree.of("leaf", [], []))

    @staticmethod
    def empty(space: SpaceLike) -> Schedule:
        """The tree without instances."""
        return Schedule.from_domain(UnionSet.empty(space))

    def get_root(self) -> ScheduleNode:
        """The domain node."""
        return call("cursor", self)

    def get_domain(self) -> UnionSet:
        """The instances."""
        return self.get_root().domain_get_domain()

    def get_map(self) -> UnionMap:
        """The map from each instance to its time."""
        return call("flat_schedule", self)

    def _body(self) -> Subtree:
        return self.get_root().child(0)._subtree()

    def foreach_schedule_node_top_down(self, fn: Callable[[ScheduleNode], bool]) -> stat:
        """See `ScheduleNode.foreach_descendant_top_down`."""
        return self.get_root().foreach_descendant_top_down(fn)

    def map_schedule_node_bottom_up(self, fn: Callable[[ScheduleNode], ScheduleNode]) -> Schedule:
        """See `ScheduleNode.map_descendant_bottom_up`."""
        return self.get_root().map_descendant_bottom_up(fn).get_schedule()

    def insert_partial_schedule(self, partial: MultiUnionPwAff | str) -> Schedule:
        """Inserts a band below the root."""
        return self.get_root().child(0).insert_partial_schedule(partial).get_schedule()

    def insert_context(self, context: SetLike) -> Schedule:
        """Inserts a context below the root."""
        return self.get_root().child(0).insert_context(context).get_schedule()

    def insert_guard(self, guard: SetLike) -> Schedule:
        """Inserts a guard below the root."""
        return self.get_root().child(0).insert_guard(guard).get_schedule()

    def intersect_domain(self, domain: UnionSetLike) -> Schedule:
        """Keeps the instances in `domain`."""
        return call("schedule_of", self.get_domain().intersect(domain), self._body())

    def align_params(self, space: SpaceLike) -> Schedule:
        """Puts the parameters of `space` first in the domain."""
        return call("schedule_of", self.get_domain().align_params(space), self._body())

    def _branches(self, kind: str) -> list[Subtree]:
        own_kind, _, children = self._body().parts()
        if own_kind != kind:
            return [Subtree.of("filter", [self.get_domain()], [self._body()])]
        return [
            Subtree.of("filter", [filter & self.get_domain()], below)
            for _, (filter,), below in map(Subtree.parts, children)
        ]

    def _join(self, kind: str, other: Schedule | str) -> Schedule:
        other = Schedule(other)
        body = Subtree.of(kind, [], self._branches(kind) + other._branches(kind))
        return call("schedule_of", self.get_domain() | other.get_domain(), body)

    def sequence(self, other: Schedule | str) -> Schedule:
        """Runs these instances, and then those of `other`."""
        return self._join("sequence", other)

    def set(self, other: Schedule | str) -> Schedule:
        """Runs the instances of both, in any order between them."""
        return self._join("set", other)

    def plot(self) -> Svg:
        """Draws the tree as SVG."""
        return draw_tree(self.get_root()._subtree(), None)

    def _repr_svg_(self) -> str:
        return self.plot()

    def plain_is_equal(self, other: Schedule) -> bool:
        """Whether both have the same shape, with equal sets and functions in it."""
        return self == other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and self.get_root()._subtree() == other.get_root()._subtree()

    def __hash__(self) -> int:
        return hash((self.get_domain(), self._body()))

    def __reduce__(self) -> tuple[Any, ...]:
        return call, ("schedule_of", self.get_domain(), self._body())


@dataclass(frozen=True)
class _Graft:
    """The data of a mark that stands for the extension at the top of a graft. The engine's trees start at a domain."""

    extension: UnionMap


@register
class ScheduleNode(Native):
    """A position in a schedule tree. An edit gives the same position in a new tree."""

    @staticmethod
    def from_domain(domain: UnionSetLike) -> ScheduleNode:
        """The root of `Schedule.from_domain`."""
        return Schedule.from_domain(domain).get_root()

    @staticmethod
    def from_extension(extension: UnionMapLike) -> ScheduleNode:
        """A graft. `extension` maps the values of the outer bands to its instances."""
        graft = _Graft(UnionMap(extension))
        return ScheduleNode.from_domain(graft.extension.range()).child(0).insert_mark(Id("extension", graft))

    def _subtree(self) -> Subtree:
        return call("subtree", self)

    def _kind_and_content(self) -> tuple[str, list[Any]]:
        kind, content = call("content", self._subtree())
        if kind == "mark" and isinstance(content[0].user, _Graft):
            return "extension", [content[0].user.extension]
        return kind, content

    def _content(self, wanted: str) -> list[Any]:
        kind, content = self._kind_and_content()
        if kind != wanted:
            raise Error(f"expected a {wanted} node, but found a {kind} node")
        return content

    def get_type(self) -> schedule_node_type:
        """The kind of the node."""
        return schedule_node_type[self._kind_and_content()[0]]

    def get_parent_type(self) -> schedule_node_type:
        """The kind of the parent."""
        return self.parent().get_type()

    def get_schedule(self) -> Schedule:
        """The whole tree."""
        return call("tree", self)

    def is_subtree_anchored(self) -> bool:
        """Whether something at or below the node depends on the outer bands."""
        return call("is_anchored", self._subtree())

    # Moving.

    def _path(self) -> list[int]:
        return call("path", self)

    def get_tree_depth(self) -> int:
        """The number of ancestors."""
        return len(self._path())

    def get_schedule_depth(self) -> int:
        """The number of band members above the node."""
        return call("schedule_depth", self)

    def has_parent(self) -> bool:
        """Whether this is not the root."""
        return self.get_tree_depth() > 0

    def n_children(self) -> int:
        """The number of children."""
        return len(call("children", self._subtree()))

    def has_children(self) -> bool:
        """Whether this is no leaf."""
        return self.n_children() > 0

    def get_child_position(self) -> int:
        """The position among its siblings."""
        return self.get_ancestor_child_position(self.parent())

    def get_ancestor_child_position(self, ancestor: ScheduleNode) -> int:
        """The position of the child of `ancestor` that leads here."""
        path, above = self._path(), ancestor._path()
        if len(above) >= len(path) or path[: len(above)] != above:
            raise Error("the other node is no ancestor of this one")
        return path[len(above)]

    def has_previous_sibling(self) -> bool:
        """Whether a sibling comes before it."""
        return self.has_parent() and self.get_child_position() > 0

    def has_next_sibling(self) -> bool:
        """Whether a sibling comes after it."""
        return self.has_parent() and self.get_child_position() + 1 < self.parent().n_children()

    def child(self, pos: int) -> ScheduleNode:
        """A child."""
        return call("child", self, pos)

    def first_child(self) -> ScheduleNode:
        """The first child."""
        return self.child(0)

    def grandchild(self, pos1: int, pos2: int) -> ScheduleNode:
        """A child of a child."""
        return self.child(pos1).child(pos2)

    def parent(self) -> ScheduleNode:
        """The parent."""
        return call("parent", self)

    def grandparent(self) -> ScheduleNode:
        """The parent's parent."""
        return self.ancestor(2)

    def ancestor(self, generation: int) -> ScheduleNode:
        """The node so many levels up."""
        return self.parent().ancestor(generation - 1) if generation else self

    def root(self) -> ScheduleNode:
        """The root."""
        return self.get_schedule().get_root()

    def previous_sibling(self) -> ScheduleNode:
        """The sibling before it."""
        return self.parent().child(self.get_child_position() - 1)

    def next_sibling(self) -> ScheduleNode:
        """The sibling after it."""
        return self.parent().child(self.get_child_position() + 1)

    get_child = child

    def get_shared_ancestor(self, other: ScheduleNode) -> ScheduleNode:
        """The lowest node at or above both."""
        node = self.root()
        for own, theirs in zip(self._path(), other._path(), strict=False):
            if own != theirs:
                break
            node = node.child(own)
        return node

    def _children(self) -> Iterator[ScheduleNode]:
        return map(self.child, range(self.n_children()))

    def foreach_descendant_top_down(self, fn: Callable[[ScheduleNode], bool]) -> stat:
        """Calls `fn` on this node, and wherever it returns true, on the children."""
        if fn(self):
            for child in self._children():
                child.foreach_descendant_top_down(fn)
        return stat.ok

    def every_descendant(self, test: Callable[[ScheduleNode], bool]) -> bool:
        """Whether this node and all below it pass."""
        return test(self) and all(child.every_descendant(test) for child in self._children())

    def foreach_ancestor_top_down(self, fn: Callable[[ScheduleNode], object]) -> stat:
        """Calls `fn` on each ancestor, from the root."""
        return visit(map(self.ancestor, range(self.get_tree_depth(), 0, -1)), fn)

    def map_descendant_bottom_up(self, fn: Callable[[ScheduleNode], ScheduleNode]) -> ScheduleNode:
        """Rewrites the nodes below this one, children first, and then this one. `fn` must keep the position."""
        node = self
        for position in range(self.n_children()):
            node = node.child(position).map_descendant_bottom_up(fn).parent()
        return fn(node)

    # Contents.

    def domain_get_domain(self) -> UnionSet:
        """The instances of the root."""
        return self._content("domain")[0]

    def filter_get_filter(self) -> UnionSet:
        """The instances that a filter lets through."""
        return self._content("filter")[0]

    def context_get_context(self) -> Set:
        """What a context promises."""
        return self._content("context")[0]

    def guard_get_guard(self) -> Set:
        """What a guard tests."""
        return self._content("guard")[0]

    def extension_get_extension(self) -> UnionMap:
        """The instances that an extension adds."""
        return self._content("extension")[0]

    def expansion_get_contraction(self) -> UnionPwMultiAff:
        """The group of each instance."""
        return self._content("expansion")[0]

    def expansion_get_expansion(self) -> UnionMap:
        """The instances of each group."""
        return self._content("expansion")[1]

    def mark_get_id(self) -> Id:
        """The identifier of a mark."""
        return self._content("mark")[0]

    def get_domain(self) -> UnionSet:
        """The instances that reach the node."""
        return call("domain", self)

    def get_universe_domain(self) -> UnionSet:
        """All points of their spaces."""
        return self.get_domain().universe()

    def get_prefix_schedule_relation(self) -> UnionMap:
        """The values of the outer bands at the instances that reach the node."""
        return call("prefix_schedule", self)

    def get_prefix_schedule_union_pw_multi_aff(self) -> UnionPwMultiAff:
        """The same as a function."""
        return self.get_prefix_schedule_relation().as_union_pw_multi_aff()

    def get_prefix_schedule_multi_union_pw_aff(self) -> MultiUnionPwAff:
        """The same as a function."""
        return self.get_prefix_schedule_relation().as_multi_union_pw_aff()

    def get_subtree_schedule_union_map(self) -> UnionMap:
        """The times that the subtree gives."""
        return call("subtree_schedule", self)

    get_prefix_schedule_union_map = get_prefix_schedule_relation

    # Edits.

    def insert_partial_schedule(self, schedule: MultiUnionPwAff | str) -> ScheduleNode:
        """Inserts a band here. As in isl, its members are rounded down."""
        return call("insert_band", self, MultiUnionPwAff(schedule).floor())

    def insert_filter(self, filter: UnionSetLike) -> ScheduleNode:
        """Inserts a filter here."""
        return call("insert_filter", self, filter)

    def insert_context(self, context: SetLike) -> ScheduleNode:
        """Inserts a context here."""
        return call("insert_context", self, context)

    def insert_guard(self, context: SetLike) -> ScheduleNode:
        """Inserts a guard here."""
        return call("insert_guard", self, context)

    def insert_mark(self, mark: IdLike) -> ScheduleNode:
        """Inserts a mark here."""
        return call("insert_mark", self, mark)

    def insert_sequence(self, filters: UnionSetList | Iterable[UnionSetLike]) -> ScheduleNode:
        """Inserts a sequence here, with a copy of the subtree under each filter."""
        return call("insert_sequence", self, list(filters))

    def insert_set(self, filters: UnionSetList | Iterable[UnionSetLike]) -> ScheduleNode:
        """As `insert_sequence`, without an order among the filters."""
        return call("insert_set", self, list(filters))

    def cut(self) -> ScheduleNode:
        """Replaces the subtree by a leaf."""
        return call("cut", self)

    def delete(self) -> ScheduleNode:
        """Replaces the node by its only child."""
        return call("delete", self)

    def group(self, group_id: IdLike) -> ScheduleNode:
        """Makes one instance of all that reach the node with the same outer values."""
        return call("group", self, group_id)

    def _order(self, name: str, filter: UnionSetLike) -> ScheduleNode:
        """With nothing on one side, the tree stays as it is."""
        domain = self.get_domain()
        return self if domain.is_disjoint(filter) or domain.is_subset(filter) else call(name, self, filter)

    def order_before(self, filter: UnionSetLike) -> ScheduleNode:
        """Runs the instances in `filter` before the others, and moves to the others."""
        return self._order("order_before", filter)

    def order_after(self, filter: UnionSetLike) -> ScheduleNode:
        """Runs the instances in `filter` after the others, and moves to the others."""
        return self._order("order_after", filter)

    def _graft(self, name: str, graft: ScheduleNode) -> ScheduleNode:
        top = graft.root().child(0)
        if top.get_type() == schedule_node_type.extension:
            return call(name, self, top.extension_get_extension(), top.child(0)._subtree())
        anywhere = Space.unit().add_unnamed_tuple_ui(self.get_schedule_depth()).universe_set()
        return call(
            name, self, UnionMap.from_domain_and_range(anywhere, graft.root().domain_get_domain()), top._subtree()
        )

    def graft_before(self, graft: ScheduleNode) -> ScheduleNode:
        """Runs the instances of another tree right before this node."""
        return self._graft("graft_before", graft)

    def graft_after(self, graft: ScheduleNode) -> ScheduleNode:
        """Runs the instances of another tree right after this node."""
        return self._graft("graft_after", graft)

    # Bands.

    def _members(self) -> list[tuple[Any, bool, int, int]]:
        return self._content("band")[0]

    def _member(self, pos: int) -> tuple[Any, bool, int, int]:
        return required(dict(enumerate(self._members())).get(pos), f"the band has no member at position {pos}")

    def band_n_member(self) -> int:
        """The number of members."""
        return len(self._members())

    def band_get_space(self) -> Space:
        """The space of the members' values."""
        return self.root().domain_get_domain().space.add_unnamed_tuple_ui(self.band_n_member())

    def band_get_partial_schedule(self) -> MultiUnionPwAff:
        """The members."""
        return MultiUnionPwAff.from_union_pw_aff_list(self.band_get_space(), [member[0] for member in self._members()])

    def band_get_partial_schedule_union_map(self) -> UnionMap:
        """The members, as a map."""
        return self.band_get_partial_schedule().as_union_map()

    def band_get_permutable(self) -> bool:
        """Whether the members may be permuted, and so tiled."""
        return self._content("band")[1]

    def band_set_permutable(self, permutable: int) -> ScheduleNode:
        """See `band_get_permutable`."""
        return call("set_permutable", self, bool(permutable))

    def band_member_get_coincident(self, pos: int) -> bool:
        """Whether a member carries no dependence."""
        return self._member(pos)[1]

    def band_member_set_coincident(self, pos: int, coincident: int) -> ScheduleNode:
        """See `band_member_get_coincident`."""
        return call("set_coincident", self, pos, bool(coincident))

    def band_member_get_ast_loop_type(self, pos: int) -> ast_loop_type:
        """How a member is scanned."""
        return ast_loop_type(self._member(pos)[2])

    def band_member_set_ast_loop_type(self, pos: int, type: ast_loop_type) -> ScheduleNode:
        """Says how a member is scanned."""
        return call("set_loop_type", self, pos, type.value)

    def band_member_get_isolate_ast_loop_type(self, pos: int) -> ast_loop_type:
        """How a member is scanned in the isolated part."""
        return ast_loop_type(self._member(pos)[3])

    def band_member_set_isolate_ast_loop_type(self, pos: int, type: ast_loop_type) -> ScheduleNode:
        """Says how a member is scanned in the isolated part."""
        return call("set_isolated_loop_type", self, pos, type.value)

    def band_get_ast_isolate_option(self) -> Set:
        """`isolate[[outer] -> [members]]`, for the part of the band that gets code of its own."""
        depth, isolate = self.get_schedule_depth(), self._content("band")[2]
        if isolate is None:
            isolate = Set.empty(self.band_get_space().add_dims(dim_type.set, depth))
        return Map.from_range(isolate).move_dims(dim_type.in_, 0, dim_type.out, 0, depth).wrap().set_tuple_id("isolate")

    def band_get_ast_build_options(self) -> UnionSet:
        """The isolated part and the loop types, as `band_set_ast_build_options` takes them."""
        options = UnionSet(self.band_get_ast_isolate_option())
        for position, (_, _, outside, inside) in enumerate(self._members()):
            if outside:
                options |= f"{{ {ast_loop_type(outside).name}[{position}] }}"
            if inside:
                options |= f"{{ [isolate[] -> {ast_loop_type(inside).name}[{position}]] }}"
        return options

    def band_set_ast_build_options(self, options: UnionSetLike) -> ScheduleNode:
        """Replaces the isolated part and the loop types.

        An option is `isolate[[outer] -> [members]]`, `unroll[x]` or `[isolate[] -> unroll[x]]`, and likewise
        for `atomic` and `separate`.
        """
        isolate, types = None, [[0, 0] for _ in self._members()]
        for option in UnionSet(options).get_set_list():
            if option.get_tuple_name() == "isolate":
                isolate = option.flatten().reset_tuple_id()
                continue
            is_inside = option.is_wrapping() and option.unwrap().get_tuple_name(dim_type.in_) == "isolate"
            positions = option.unwrap().range() if is_inside else option
            if positions.get_tuple_name() not in ("atomic", "unroll", "separate") or positions.n_dim() != 1:
                raise Error(f"unknown option {option}")
            for position, of_member in enumerate(types):
                if not positions.fix_dim_si(0, position).is_empty():
                    if of_member[is_inside]:
                        raise Error(f"member {position} has two loop types")
                    of_member[is_inside] = ast_loop_type[positions.get_tuple_id().name].value
        node = call("set_isolate", self, isolate)
        for position, (outside, inside) in enumerate(types):
            node = call("set_isolated_loop_type", call("set_loop_type", node, position, outside), position, inside)
        return node

    def band_split(self, pos: int) -> ScheduleNode:
        """Splits the band after its first `pos` members."""
        return call("split", self, pos)

    def band_sink(self) -> ScheduleNode:
        """Moves the band down to the leaves."""
        return call("sink", self)

    def band_shift(self, shift: MultiUnionPwAff | str) -> ScheduleNode:
        """Adds a function to each member."""
        return call("band_shift", self, shift)

    def band_scale(self, mv: Numbers) -> ScheduleNode:
        """Multiplies each member."""
        return call("band_scale", self, _numbers(mv))

    def band_scale_down(self, mv: Numbers) -> ScheduleNode:
        """Divides each member, rounding down."""
        return call("band_scale_down", self, _numbers(mv))

    def band_mod(self, mv: Numbers) -> ScheduleNode:
        """Takes the remainder of each member."""
        return call("band_modulo", self, _numbers(mv))

    def band_tile(self, sizes: Numbers) -> ScheduleNode:
        """Replaces the band by tile loops above point loops, as the context's two options of tiling say."""
        scales = bool(self.get_ctx().get_tile_scale_tile_loops())
        if self.get_ctx().get_tile_shift_point_loops():
            return call("tile", self, _numbers(sizes), scales)
        tiled = call("tile", self, _numbers(sizes))
        return tiled.band_scale(sizes) if scales else tiled

    def plot(self) -> Svg:
        """Draws the whole tree as SVG, with this node outlined."""
        return draw_tree(self.root()._subtree(), self._path())

    def _repr_svg_(self) -> str:
        return self.plot()

    def is_equal(self, other: ScheduleNode) -> bool:
        """Whether both are the same position in equal trees."""
        return self == other

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ScheduleNode)
            and self._path() == other._path()
            and self.get_schedule() == other.get_schedule()
        )

    def __hash__(self) -> int:
        return hash((self.get_schedule(), *self._path()))

    def __str__(self) -> str:
        return f"# at the children {self._path()} of\n{self.get_schedule()}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _descend, (self.get_schedule(), self._path())


Numbers: TypeAlias = "MultiVal | str | Sequence[ValLike]"


def _numbers(values: Numbers) -> Sequence[ValLike]:
    return call("elements", MultiVal(values)) if isinstance(values, MultiVal | str) else values


def _descend(tree: Schedule, path: list[int]) -> ScheduleNode:
    return reduce(ScheduleNode.child, path, tree.get_root())
