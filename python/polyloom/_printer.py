"""Text output, and generated code as C."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

from ._context import DEFAULT_CONTEXT, Context
from ._enums import ast_expr_op_type as op
from ._enums import ast_expr_type, ast_node_type, format
from ._native import Error

if TYPE_CHECKING:
    from . import AstExpr, AstNode


class Printer:
    """Collects text. Each call changes the printer, and returns it."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._format, self._indent, self._prefix, self._suffix = format.ISL, 0, "", ""

    @staticmethod
    def to_str(ctx: Context) -> Printer:
        """A printer without text."""
        return Printer()

    def get_ctx(self) -> Context:
        """The one context."""
        return DEFAULT_CONTEXT

    def get_str(self) -> str:
        """The text so far."""
        return "".join(self._parts)

    def get_output_format(self) -> format:
        """The language."""
        return self._format

    def set_output_format(self, output_format: int) -> Printer:
        """Chooses isl's notation or C. Generated code is always printed in C, and nothing else can be."""
        if output_format not in list(format):
            raise Error(f"there is no output format {output_format}")
        self._format = format(output_format)
        return self

    def set_indent(self, indent: int) -> Printer:
        """Sets the spaces at the start of a line."""
        self._indent = max(indent, 0)
        return self

    def indent(self, indent: int) -> Printer:
        """Adds to the spaces at the start of a line."""
        return self.set_indent(self._indent + indent)

    def set_prefix(self, prefix: str) -> Printer:
        """Sets the text after the spaces at the start of a line."""
        self._prefix = prefix
        return self

    def set_suffix(self, suffix: str) -> Printer:
        """Sets the text at the end of a line."""
        self._suffix = suffix
        return self

    def flush(self) -> Printer:
        """Discards the text so far."""
        self._parts = []
        return self

    def print_str(self, s: object) -> Printer:
        """Prints a text, a number or an expression."""
        self._parts.append(str(s))
        return self

    print_int = print_double = print_val = print_id = print_ast_expr = print_str

    def start_line(self) -> Printer:
        """Prints the spaces and the prefix."""
        return self.print_str(" " * self._indent + self._prefix)

    def end_line(self) -> Printer:
        """Prints the suffix and a line feed."""
        return self.print_str(self._suffix + "\n")

    def print_ast_node(self, node: AstNode) -> Printer:
        """Prints a statement in C."""
        return print_statement(self, node, AstPrintOptions())

    def print_set(self, value: object) -> Printer:
        """Prints a value in isl's notation."""
        if self._format != format.ISL:
            raise Error(f"a {type(value).__name__} cannot be printed in C; make an expression of it with AstBuild")
        return self.print_str(value)

    print_basic_set = print_union_set = print_basic_map = print_map = print_union_map = print_set
    print_space = print_local_space = print_point = print_constraint = print_set
    print_aff = print_pw_aff = print_union_pw_aff = print_multi_val = print_multi_id = print_set
    print_multi_aff = print_pw_multi_aff = print_union_pw_multi_aff = print_set
    print_multi_pw_aff = print_multi_union_pw_aff = print_set
    print_qpolynomial = print_pw_qpolynomial = print_union_pw_qpolynomial = print_pw_qpolynomial_fold = print_set
    print_schedule = print_schedule_node = print_schedule_constraints = print_set
    print_union_access_info = print_union_flow = print_set


PrintHook: TypeAlias = "Callable[[Printer, AstPrintOptions, AstNode], Printer]"


@dataclass(frozen=True)
class AstPrintOptions:
    """Functions that print some statements instead. As in islpy, a setter returns the function too."""

    _user: PrintHook | None = None
    _for: PrintHook | None = None

    @staticmethod
    def alloc(ctx: Context) -> AstPrintOptions:
        """No such function."""
        return AstPrintOptions()

    def set_print_user(self, print_user: PrintHook) -> tuple[AstPrintOptions, PrintHook]:
        """Sets the function for users' statements."""
        return replace(self, _user=print_user), print_user

    def set_print_for(self, print_for: PrintHook) -> tuple[AstPrintOptions, PrintHook]:
        """Sets the function for loops."""
        return replace(self, _for=print_for), print_for


# C's levels of precedence, loosest first.
_SELECT, _OR, _AND, _EQUALITY, _ORDER, _SUM, _PRODUCT, _PREFIX, _ATOM = range(9)
_INFIX = {
    op.or_: ("||", _OR),
    op.or_else: ("||", _OR),
    op.and_: ("&&", _AND),
    op.and_then: ("&&", _AND),
    op.eq: ("==", _EQUALITY),
    op.le: ("<=", _ORDER),
    op.lt: ("<", _ORDER),
    op.ge: (">=", _ORDER),
    op.gt: (">", _ORDER),
    op.add: ("+", _SUM),
    op.sub: ("-", _SUM),
    op.mul: ("*", _PRODUCT),
    op.div: ("/", _PRODUCT),
    op.pdiv_q: ("/", _PRODUCT),
    op.pdiv_r: ("%", _PRODUCT),
    op.zdiv_r: ("%", _PRODUCT),
}
_MACROS = {
    op.min: ("min", "(x, y) ((x) < (y) ? (x) : (y))"),
    op.max: ("max", "(x, y) ((x) > (y) ? (x) : (y))"),
    op.fdiv_q: ("floord", "(n, d) ((n) / (d) - ((n) % (d) < 0))"),
}


def expression_in_c(expr: AstExpr, needed: int = _SELECT) -> str:
    """The text of `expr`, where an operator must bind at least as tightly as `needed`."""
    text, binding = _text_and_binding(expr)
    return f"({text})" if binding < needed else text


def _text_and_binding(expr: AstExpr) -> tuple[str, int]:
    if expr.get_type() == ast_expr_type.int:
        return str(expr.get_val()), _PREFIX if expr.get_val().is_neg() else _ATOM
    if expr.get_type() == ast_expr_type.id:
        return expr.get_id().name, _ATOM
    operator, (first, *rest) = expr.get_op_type(), expr._arguments
    if operator in _INFIX:
        symbol, binding = _INFIX[operator]
        # Compilers warn of `a && b || c`.
        left, right = (_EQUALITY, _EQUALITY) if binding == _OR else (binding, binding + 1)
        return f"{expression_in_c(first, left)} {symbol} {expression_in_c(rest[0], right)}", binding
    if operator in _MACROS:
        return f"{_MACROS[operator][0]}({first}, {rest[0]})", _ATOM
    if operator in (op.select, op.cond):
        return f"{expression_in_c(first, _OR)} ? {expression_in_c(rest[0], _OR)} : {rest[1]}", _SELECT
    operand = expression_in_c(first, _ATOM)
    if operator == op.call:
        return f"{operand}({', '.join(map(str, rest))})", _ATOM
    if operator == op.access:
        return operand + "".join(f"[{index}]" for index in rest), _ATOM
    return ("-" if operator == op.minus else "&") + operand, _PREFIX


def print_macros(p: Printer, expressions: Iterable[AstExpr]) -> Printer:
    """Prints the definitions of the macros that occur."""
    used, pending = set(), list(expressions)
    while pending:
        expr = pending.pop()
        used.add(expr._head)
        pending += expr._arguments
    for operator, (name, definition) in _MACROS.items():
        if operator in used:
            _line(p, f"#define {name}{definition}")
    return p


def _line(p: Printer, text: str) -> Printer:
    return p.start_line().print_str(text).end_line()


def print_statement(p: Printer, node: AstNode, options: AstPrintOptions) -> Printer:
    """Prints any node, through the functions of `options`."""
    match node.get_type():
        case ast_node_type.user:
            return options._user(p, options, node) if options._user else _line(p, f"{node.user_get_expr()};")
        case ast_node_type.for_:
            return (options._for or (lambda p, options, node: print_for(p, node, options)))(p, options, node)
        case ast_node_type.if_:
            return print_if(p, node, options)
        case ast_node_type.mark:
            name = node.mark_get_id().name
            # Escaped and closed by a quote, a name can neither end the comment nor continue it.
            is_plain = all(character.isalnum() or character in "_- " for character in name)
            return print_statement(_line(p, f"// {name if is_plain else ascii(name)}"), node.mark_get_node(), options)
        case _:
            return _line(_print_indented(_line(p, "{"), node, options), "}")


def _print_indented(p: Printer, body: AstNode, options: AstPrintOptions) -> Printer:
    p = p.indent(2)
    for statement in body.block_get_children() if body.get_type() == ast_node_type.block else [body]:
        p = print_statement(p, statement, options)
    return p.indent(-2)


def _print_headed(p: Printer, head: str, body: AstNode, options: AstPrintOptions) -> Printer:
    kind = body.get_type()
    if kind in (ast_node_type.block, ast_node_type.mark) or (kind == ast_node_type.if_ and body.if_has_else_node()):
        return _line(_print_indented(_line(p, head + " {"), body, options), "}")
    return _print_indented(_line(p, head), body, options)


def print_for(p: Printer, node: AstNode, options: AstPrintOptions) -> Printer:
    """Prints a loop."""
    counter = node.for_get_iterator()
    head = f"for (int {counter} = {node.for_get_init()}; {node.for_get_cond()}; {counter} += {node.for_get_inc()})"
    return _print_headed(p, head, node.for_get_body(), options)


def print_if(p: Printer, node: AstNode, options: AstPrintOptions) -> Printer:
    """Prints a condition."""
    head = f"if ({node.if_get_cond()})"
    if not node.if_has_else_node():
        return _print_headed(p, head, node.if_get_then_node(), options)
    p = _print_indented(_line(p, head + " {"), node.if_get_then_node(), options)
    return _line(_print_indented(_line(p, "} else {"), node.if_get_else_node(), options), "}")
