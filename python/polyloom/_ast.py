"""Generated code: expressions and statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ._base import Id, IdLike, Immutable, required
from ._enums import ast_expr_op_type as op
from ._enums import ast_expr_type, ast_node_type, format, stat
from ._lists import AstNodeList
from ._native import Error
from ._printer import AstPrintOptions, Printer, expression_in_c, print_for, print_if, print_macros, print_statement
from ._val import Val, ValLike


@dataclass(frozen=True, repr=False)
class AstExpr(Immutable):
    """An integer, an identifier, or an operator with its arguments. It prints as C."""

    _head: Val | Id | op
    _arguments: tuple[AstExpr, ...] = ()

    @staticmethod
    def from_val(v: ValLike) -> AstExpr:
        """An integer."""
        return AstExpr(Val(v))

    @staticmethod
    def from_id(id: IdLike) -> AstExpr:
        """An identifier."""
        return AstExpr(Id(id))

    def get_type(self) -> ast_expr_type:
        """Which of the three it is."""
        return (
            ast_expr_type.int
            if isinstance(self._head, Val)
            else ast_expr_type.id
            if isinstance(self._head, Id)
            else ast_expr_type.op
        )

    def _head_as(self, wanted: type) -> Any:
        if not isinstance(self._head, wanted):
            raise Error(f"that does not apply to {self}, whose type is {self.get_type().name}")
        return self._head

    def get_val(self) -> Val:
        """The value of an integer."""
        return self._head_as(Val)

    def get_id(self) -> Id:
        """The identifier."""
        return self._head_as(Id)

    def get_op_type(self) -> op:
        """The operator."""
        return self._head_as(op)

    def get_op_n_arg(self) -> int:
        """The number of arguments. That of a call includes the function."""
        return len(self._arguments)

    def get_op_arg(self, pos: int) -> AstExpr:
        """One argument."""
        return required(dict(enumerate(self._arguments)).get(pos), f"the expression has no argument at position {pos}")

    int_get_val, id_get_id, op_get_type, op_get_n_arg, op_get_arg = (
        get_val,
        get_id,
        get_op_type,
        get_op_n_arg,
        get_op_arg,
    )

    def set_op_arg(self, pos: int, arg: AstExpr) -> AstExpr:
        """Replaces one argument."""
        self.get_op_arg(pos)
        return AstExpr(self._head, (*self._arguments[:pos], arg, *self._arguments[pos + 1 :]))

    def substitute_ids(self, id2expr: Mapping[Id, AstExpr]) -> AstExpr:
        """Replaces identifiers, by a dictionary."""
        if isinstance(self._head, Id):
            return id2expr.get(self._head, self)
        return AstExpr(self._head, tuple(argument.substitute_ids(id2expr) for argument in self._arguments))

    def neg(self) -> AstExpr:
        """`-self`."""
        return AstExpr(op.minus, (self,))

    def address_of(self) -> AstExpr:
        """`&self`."""
        return AstExpr(op.address_of, (self,))

    def add(self, other: AstExpr) -> AstExpr:
        """`self + other`."""
        return AstExpr(op.add, (self, other))

    def sub(self, other: AstExpr) -> AstExpr:
        """`self - other`."""
        return AstExpr(op.sub, (self, other))

    def mul(self, other: AstExpr) -> AstExpr:
        """`self * other`."""
        return AstExpr(op.mul, (self, other))

    def div(self, other: AstExpr) -> AstExpr:
        """`self / other`, which must be exact."""
        return AstExpr(op.div, (self, other))

    def pdiv_q(self, other: AstExpr) -> AstExpr:
        """`self / other`, where `self` is not negative."""
        return AstExpr(op.pdiv_q, (self, other))

    def pdiv_r(self, other: AstExpr) -> AstExpr:
        """`self % other`, where `self` is not negative."""
        return AstExpr(op.pdiv_r, (self, other))

    def and_(self, other: AstExpr) -> AstExpr:
        """`self && other`."""
        return AstExpr(op.and_, (self, other))

    def and_then(self, other: AstExpr) -> AstExpr:
        """`self && other`, which may skip `other`."""
        return AstExpr(op.and_then, (self, other))

    def or_(self, other: AstExpr) -> AstExpr:
        """`self || other`."""
        return AstExpr(op.or_, (self, other))

    def or_else(self, other: AstExpr) -> AstExpr:
        """`self || other`, which may skip `other`."""
        return AstExpr(op.or_else, (self, other))

    def eq(self, other: AstExpr) -> AstExpr:
        """`self == other`."""
        return AstExpr(op.eq, (self, other))

    def le(self, other: AstExpr) -> AstExpr:
        """`self <= other`."""
        return AstExpr(op.le, (self, other))

    def lt(self, other: AstExpr) -> AstExpr:
        """`self < other`."""
        return AstExpr(op.lt, (self, other))

    def ge(self, other: AstExpr) -> AstExpr:
        """`self >= other`."""
        return AstExpr(op.ge, (self, other))

    def gt(self, other: AstExpr) -> AstExpr:
        """`self > other`."""
        return AstExpr(op.gt, (self, other))

    def call(self, arguments: Iterable[AstExpr]) -> AstExpr:
        """A call of this function."""
        return AstExpr(op.call, (self, *arguments))

    def access(self, indices: Iterable[AstExpr]) -> AstExpr:
        """An element of this array."""
        return AstExpr(op.access, (self, *indices))

    def is_equal(self, other: AstExpr) -> bool:
        """Whether both are written alike."""
        return self == other

    def to_C_str(self) -> str:
        """The expression in C."""
        return expression_in_c(self)

    def print_macros(self, p: Printer) -> Printer:
        """Prints the macros that it needs."""
        return print_macros(p, [self])

    __str__ = to_C_str


@dataclass(frozen=True, repr=False)
class AstNode(Immutable):
    """A loop, a condition, a block, a mark or a user's statement. It prints as C."""

    _type: ast_node_type
    _expressions: tuple[AstExpr, ...] = ()
    """Of a loop: the iterator, the first value, the condition and the step. Of the others but a block: one."""
    _children: tuple[AstNode, ...] = ()
    _annotation: Id | None = None

    @staticmethod
    def user_from_expr(expr: AstExpr) -> AstNode:
        """The statement that evaluates `expr`."""
        return AstNode(ast_node_type.user, (expr,))

    alloc_user = user_from_expr

    def _as(self, wanted: ast_node_type) -> AstNode:
        if self._type != wanted:
            raise Error(f"expected a node of type {wanted.name}, but found one of type {self._type.name}")
        return self

    def get_type(self) -> ast_node_type:
        """The kind of statement."""
        return self._type

    def set_annotation(self, annotation: IdLike) -> AstNode:
        """Attaches an identifier."""
        return replace(self, _annotation=Id(annotation))

    def get_annotation(self) -> Id:
        """The identifier that was attached."""
        return required(self._annotation, "the node has no annotation")

    def for_get_iterator(self) -> AstExpr:
        """The counter of a loop."""
        return self._as(ast_node_type.for_)._expressions[0]

    def for_get_init(self) -> AstExpr:
        """The first value of the counter."""
        return self._as(ast_node_type.for_)._expressions[1]

    def for_get_cond(self) -> AstExpr:
        """The condition under which the loop goes on."""
        return self._as(ast_node_type.for_)._expressions[2]

    def for_get_inc(self) -> AstExpr:
        """The step."""
        return self._as(ast_node_type.for_)._expressions[3]

    def for_get_body(self) -> AstNode:
        """The body of a loop."""
        return self._as(ast_node_type.for_)._children[0]

    def for_is_degenerate(self) -> bool:
        """Whether the loop is written to run once."""
        return self.for_get_cond() == self.for_get_iterator().le(self.for_get_init())

    def if_get_cond(self) -> AstExpr:
        """The condition."""
        return self._as(ast_node_type.if_)._expressions[0]

    def if_get_then_node(self) -> AstNode:
        """What runs if it holds."""
        return self._as(ast_node_type.if_)._children[0]

    def if_has_else_node(self) -> bool:
        """Whether something runs if it does not hold."""
        return len(self._as(ast_node_type.if_)._children) > 1

    def if_get_else_node(self) -> AstNode:
        """What runs if it does not hold."""
        return required(self._children[1] if self.if_has_else_node() else None, "the condition has no else")

    if_get_then, if_has_else, if_get_else = if_get_then_node, if_has_else_node, if_get_else_node

    def block_get_children(self) -> AstNodeList:
        """The statements of a block."""
        return AstNodeList(self._as(ast_node_type.block)._children)

    def mark_get_id(self) -> Id:
        """The identifier of a mark."""
        return self._as(ast_node_type.mark)._expressions[0].get_id()

    def mark_get_node(self) -> AstNode:
        """What is marked."""
        return self._as(ast_node_type.mark)._children[0]

    def user_get_expr(self) -> AstExpr:
        """The expression of a user's statement; by default a call."""
        return self._as(ast_node_type.user)._expressions[0]

    def foreach_descendant_top_down(self, fn: Callable[[AstNode], bool]) -> stat:
        """Calls `fn` on this node, and wherever it returns true, on the children."""
        if fn(self):
            for child in self._children:
                child.foreach_descendant_top_down(fn)
        return stat.ok

    def map_descendant_bottom_up(self, fn: Callable[[AstNode], AstNode]) -> AstNode:
        """Rewrites the nodes below this one, children first, and then this one."""
        return fn(replace(self, _children=tuple(child.map_descendant_bottom_up(fn) for child in self._children)))

    def _all_expressions(self) -> list[AstExpr]:
        return [*self._expressions, *(expr for child in self._children for expr in child._all_expressions())]

    def print_(self, p: Printer, options: AstPrintOptions) -> Printer:
        """Prints the statement in C."""
        return print_statement(p, self, options)

    def for_print(self, p: Printer, options: AstPrintOptions) -> Printer:
        """Prints this loop in the usual way; `options` apply to its body."""
        return print_for(p, self, options)

    def if_print(self, p: Printer, options: AstPrintOptions) -> Printer:
        """Prints this condition in the usual way."""
        return print_if(p, self, options)

    def print_macros(self, p: Printer) -> Printer:
        """Prints the macros that it needs."""
        return print_macros(p, self._all_expressions())

    def to_C_str(self) -> str:
        """The statement in C."""
        return self.print_(Printer().set_output_format(format.C), AstPrintOptions()).get_str()

    __str__ = to_C_str
