"""Loop generation.

The engine generates all the code first. The callbacks then run on it in the order of its text, and each gets a
build for its place. What holds there is read off the loops and conditions around it, with their counters as
parameters, and only if the callback asks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from ._ast import AstExpr, AstNode
from ._base import Id, IdLike, Immutable, required
from ._constants import MultiId
from ._context import Context
from ._enums import ast_expr_op_type as op
from ._enums import ast_expr_type, ast_node_type, dim_type
from ._maps import UnionMap, UnionMapLike
from ._native import Error, call
from ._scalars import PwAff, PwAffLike
from ._schedule import Schedule
from ._sets import Set, SetLike, UnionSet
from ._space import Space
from ._tuples import MultiPwAff, PwMultiAff

NodeHook: TypeAlias = "Callable[[AstNode, AstBuild], AstNode]"
_ZERO, _ONE = AstExpr.from_val(0), AstExpr.from_val(1)
_COMPARISONS = {op.eq: PwAff.eq_set, op.le: PwAff.le_set, op.lt: PwAff.lt_set, op.ge: PwAff.ge_set, op.gt: PwAff.gt_set}


def _value(expr: AstExpr) -> PwAff:
    """A generated expression as a function of its identifiers."""
    if expr.get_type() == ast_expr_type.int:
        return PwAff.zero_on_domain(Space.unit()) + expr.get_val()
    if expr.get_type() == ast_expr_type.id:
        return PwAff(Space.unit().param_aff_on_domain_id(expr.get_id()))
    operator, (first, *rest) = expr.get_op_type(), expr._arguments
    if operator == op.minus:
        return -_value(first)
    if operator == op.select:
        return _holds(first).indicator_function().cond(_value(rest[0]), _value(rest[1]))
    if operator in (op.pdiv_q, op.fdiv_q):
        return _value(first) // rest[0].get_val()
    if operator == op.pdiv_r:
        return _value(first) % rest[0].get_val()
    return call(operator.name, _value(first), _value(rest[0]))


def _holds(condition: AstExpr) -> Set:
    """The values of its identifiers for which a generated condition holds."""
    operator = condition._head
    if operator in (op.and_, op.or_):
        return call("intersect" if operator == op.and_ else "union", *map(_holds, condition._arguments))
    if isinstance(operator, op) and operator in _COMPARISONS:
        return _COMPARISONS[operator](*map(_value, condition._arguments)).coalesce()
    return _value(condition).non_zero_set()


@dataclass(frozen=True)
class _Place:
    """The loops and conditions around a node."""

    counters: tuple[Id, ...] = ()
    conditions: tuple[tuple[AstExpr, bool], ...] = ()

    def within(self, node: AstNode, child: int) -> _Place:
        """The place of a child of `node`, which is here."""
        if node.get_type() == ast_node_type.if_:
            return _Place(self.counters, (*self.conditions, (node.if_get_cond(), child == 0)))
        if node.get_type() != ast_node_type.for_:
            return self
        counter, first, goes_on, step = node._expressions
        tests = (counter.ge(first), goes_on, counter.sub(first).pdiv_r(step).eq(_ZERO))
        return _Place((*self.counters, counter.get_id()), self.conditions + tuple((test, True) for test in tests))

    def reached(self, context: Set) -> Set:
        """The parameters and counters for which the place is reached."""
        for condition, is_true in self.conditions:
            context = context & _holds(condition) if is_true else context - _holds(condition)
        return context

    def calls(self, node: AstNode) -> Iterator[tuple[AstExpr, _Place]]:
        """The calls in `node`, which is here, with their places."""
        if node.get_type() == ast_node_type.user:
            yield node.user_get_expr(), self
        for position, child in enumerate(node._children):
            yield from self.within(node, position).calls(child)


@dataclass(frozen=True, eq=False)
class AstBuild(Immutable):
    """Generates code. As in islpy, the setter of a callback returns the new build and the callback."""

    _context: Set
    _options: UnionMap = field(default_factory=lambda: UnionMap("{ }"))
    _iterators: tuple[Id, ...] = ()
    _hooks: dict[str, Callable[..., Any]] = field(default_factory=dict)
    _place: _Place = field(default_factory=_Place)
    _code: tuple[AstNode, _Place, UnionSet] | None = None
    """In a callback: its node as it was generated, the place of that node, and the domain of the schedule."""

    @staticmethod
    def alloc(ctx: Context) -> AstBuild:
        """A build that knows nothing of the parameters."""
        return AstBuild(Set("{ : }"))

    @staticmethod
    def from_context(set: SetLike) -> AstBuild:
        """A build for the parameters in `set`."""
        return AstBuild(Set(set).params())

    def restrict(self, set: SetLike) -> AstBuild:
        """Promises more about the parameters and counters."""
        return replace(self, _context=self._context & self._bound(Set(set)))

    def set_options(self, options: UnionMapLike) -> AstBuild:
        """For `node_from_schedule_map`: relates times to options such as `separate[d]` and `unroll[d]`."""
        return replace(self, _options=UnionMap(options))

    def set_iterators(self, iterators: Iterable[IdLike]) -> AstBuild:
        """Names the counters, by their dimension of the schedule."""
        return replace(self, _iterators=tuple(map(Id, iterators)))

    def _hooked(self, name: str, fn: Callable[..., Any]) -> tuple[AstBuild, Any]:
        return replace(self, _hooks={**self._hooks, name: fn}), fn

    def set_at_each_domain(self, fn: NodeHook) -> tuple[AstBuild, NodeHook]:
        """Has `fn` replace each user's statement."""
        return self._hooked("after user", fn)

    def set_before_each_for(self, fn: Callable[[AstBuild], Id]) -> tuple[AstBuild, object]:
        """Has `fn` give each loop its annotation, before the callbacks of its body."""
        return self._hooked("before for_", fn)

    def set_after_each_for(self, fn: NodeHook) -> tuple[AstBuild, NodeHook]:
        """Has `fn` replace each loop, after the callbacks of its body."""
        return self._hooked("after for_", fn)

    def set_before_each_mark(self, fn: Callable[[Id, AstBuild], object]) -> tuple[AstBuild, object]:
        """Calls `fn` on each mark, before the callbacks of its body."""
        return self._hooked("before mark", fn)

    def set_after_each_mark(self, fn: NodeHook) -> tuple[AstBuild, NodeHook]:
        """Has `fn` replace each mark, after the callbacks of its body."""
        return self._hooked("after mark", fn)

    def node_from_schedule(self, schedule: Schedule | str) -> AstNode:
        """The code that runs the instances of a tree in its order."""
        tree = Schedule(schedule)
        return self._finish(call("generate", tree, self._outermost_context()), tree.get_domain())

    def node_from_schedule_map(self, schedule: UnionMapLike) -> AstNode:
        """The code that runs instances in the order of their images."""
        times = UnionMap(schedule)
        return self._finish(call("generate", times, self._outermost_context(), self._options), times.domain())

    ast_from_schedule = node_from_schedule_map

    def _outermost_context(self) -> Set:
        if self._code is not None:
            raise Error("the build of a callback cannot generate further loops")
        return self._context

    def _finish(self, generated: Any, domain: UnionSet) -> AstNode:
        taken = {id.name for id in self._iterators} | set(_names(generated))
        # A callback may bring in a parameter that the code itself does not use.
        taken.update(name for known in (self._context, domain) for name in known.get_var_dict(dim_type.param))
        prefix = "c"
        while any(name.startswith(prefix) and name[len(prefix) :].isdigit() for name in taken):
            prefix += "_"
        root = _statement(
            generated, lambda depth: self._iterators[depth] if depth < len(self._iterators) else Id(f"{prefix}{depth}")
        )
        return self._run_hooks(root, _Place(), domain) if self._hooks else root

    def _run_hooks(self, node: AstNode, place: _Place, domain: UnionSet) -> AstNode:
        kind = node.get_type()
        inside = place.within(node, 0) if kind == ast_node_type.for_ else place
        build = replace(self, _place=inside, _code=(node, place, domain))
        if before := self._hooks.get(f"before {kind.name}"):
            if kind == ast_node_type.mark:
                before(node.mark_get_id(), build)
            else:
                node = node.set_annotation(before(build))
        children = [
            self._run_hooks(child, place.within(node, position), domain)
            for position, child in enumerate(node._children)
        ]
        node = replace(node, _children=tuple(children))
        after = self._hooks.get(f"after {kind.name}")
        return after(node, build) if after else node

    def get_schedule_space(self) -> Space:
        """The space with a dimension for the counter of each enclosing loop."""
        space = self._context.space.add_unnamed_tuple_ui(len(self._place.counters))
        for position, counter in enumerate(self._place.counters):
            space = space.set_dim_id(dim_type.set, position, counter)
        return space

    def get_schedule(self) -> UnionMap:
        """In a callback: the map from the instances that its node runs to the counters of the enclosing loops."""
        node, place, domain = required(self._code, "only the build of a callback has a schedule")
        counters = MultiId.from_id_list(self.get_schedule_space(), self._place.counters)
        schedule = UnionMap.empty(self._context.space)
        for invocation, inner in place.calls(node):
            function, *arguments = invocation._arguments
            space = _statement_space(domain, function.get_id(), len(arguments))
            instances = MultiPwAff.from_pw_aff_list(space, [_value(argument) for argument in arguments]).as_set()
            instances = instances.intersect_params(inner.reached(self._context))
            instances = instances.project_out_param_id_list(inner.counters[len(counters) :])
            schedule |= instances.unbind_params_insert_domain(counters).reverse().coalesce()
        return schedule

    def _bound(self, value: Any) -> Any:
        """A set or function on the schedule space, as one of the parameters and counters."""
        space = value.space if isinstance(value, Set) else value.get_domain_space()
        if space.is_params():
            return value
        if space.dim(dim_type.set) != len(self._place.counters):
            raise Error(f"the spaces {space} and {self.get_schedule_space()} do not match")
        counters = MultiId.from_id_list(space, self._place.counters)
        return value.bind(counters) if isinstance(value, Set) else value.bind_domain(counters)

    def _express(self, name: str, value: Set | PwAff) -> AstExpr:
        return _expression(
            call(name, self._bound(value), self._place.reached(self._context)), self._place.counters.__getitem__
        )

    def expr_from_set(self, set: SetLike) -> AstExpr:
        """A condition for a set of the parameters, or on the schedule space."""
        return self._express("parameter_condition", Set(set))

    def expr_from_pw_aff(self, pa: PwAffLike) -> AstExpr:
        """An expression for a function of the parameters, or on the schedule space."""
        return self._express("parameter_value", PwAff(pa))

    def _name_and_outputs(self, function: PwMultiAff | MultiPwAff | str) -> tuple[AstExpr, list[AstExpr]]:
        outputs = MultiPwAff(function)
        return AstExpr.from_id(outputs.get_tuple_id()), [self.expr_from_pw_aff(output) for output in outputs.get_list()]

    def access_from_pw_multi_aff(self, pma: PwMultiAff | MultiPwAff | str) -> AstExpr:
        """`A[i][j]`, for a function into `A[i, j]`."""
        return AstExpr.access(*self._name_and_outputs(pma))

    def call_from_pw_multi_aff(self, pma: PwMultiAff | MultiPwAff | str) -> AstExpr:
        """`S(i, j)`, for a function into `S[i, j]`."""
        return AstExpr.call(*self._name_and_outputs(pma))

    access_from_multi_pw_aff, call_from_multi_pw_aff = access_from_pw_multi_aff, call_from_pw_multi_aff


def _statement_space(domain: UnionSet, id: Id, n: int) -> Space:
    """The space of a call's instance. That of an extension's statement is not in the domain."""
    for space in (part.space for part in domain.get_set_list()):
        if space.dim(dim_type.set) == n and (space.get_tuple_id() if space.has_tuple_id() else Id("")) == id:
            return space
    return Space.unit().add_named_tuple_id_ui(id, n)


def _names(generated: object) -> Iterator[str]:
    if isinstance(generated, Id):
        yield generated.name
    elif isinstance(generated, tuple | list):
        for part in generated:
            yield from _names(part)


def _expression(generated: Any, counter: Callable[[int], Id]) -> AstExpr:
    head, content = generated
    if head == "int":
        return AstExpr.from_val(content)
    if head in ("id", "counter"):
        return AstExpr(content if head == "id" else counter(content))
    arguments = tuple(_expression(argument, counter) for argument in content)
    if head == "ne":
        return AstExpr(op.lt, arguments).or_(AstExpr(op.gt, arguments))
    return AstExpr(op[head], arguments)


def _statement(generated: Any, counter: Callable[[int], Id]) -> AstNode:
    match generated:
        case ("block", body):
            return AstNode(ast_node_type.block, (), tuple(_statement(child, counter) for child in body))
        case ("for_", depth, (lower, upper, step), body):
            iterator = AstExpr(counter(depth))
            goes_on = _at_most(iterator, _expression(upper, counter)) if upper else _ONE
            header = (iterator, _expression(lower, counter), goes_on, AstExpr.from_val(step))
            return AstNode(ast_node_type.for_, header, (_statement(body, counter),))
        case ("if_", condition, *branches):
            children = tuple(_statement(branch, counter) for branch in branches if branch)
            return AstNode(ast_node_type.if_, (_expression(condition, counter),), children)
        case ("mark", id, body):
            return AstNode(ast_node_type.mark, (AstExpr(id),), (_statement(body, counter),))
        case _:
            _, id, arguments = generated
            return AstNode.user_from_expr(
                AstExpr.from_id(id or "").call(_expression(argument, counter) for argument in arguments)
            )


def _at_most(iterator: AstExpr, upper: AstExpr) -> AstExpr:
    """`i < n` rather than `i <= n - 1`."""
    if upper._head == op.sub and upper.get_op_arg(1) == _ONE:
        return iterator.lt(upper.get_op_arg(0))
    return iterator.le(upper)
