"""Exact integer sets with islpy's interface, and a loop optimizer for C.

>>> import polyloom as isl
>>> triangle = isl.Set("[n] -> { [i, j] : 0 <= j <= i < n }")
>>> triangle.card().eval_with_dict({"n": 100})
5050

Values are immutable, and threads may share them. Wherever a call takes one, it also takes its text, or a
value of a narrower type.
"""

from ._align import _CHECK_DIM_TYPES, _align_dim_type, affs_from_space, align_spaces, align_two, make_zero_and_vars
from ._ast import AstExpr, AstNode
from ._ast_build import AstBuild
from ._base import Id
from ._constants import MultiId, MultiVal
from ._constraint import Constraint
from ._context import DEFAULT_CONTEXT, Context, budget
from ._counting import (
    PwQPolynomial,
    PwQPolynomialFold,
    QPolynomial,
    QPolynomialFold,
    Term,
    UnionPwQPolynomial,
    UnionPwQPolynomialFold,
)
from ._drawing import Svg
from ._enums import (
    ast_expr_op_type,
    ast_expr_type,
    ast_loop_type,
    ast_node_type,
    dim_type,
    fold,
    format,
    schedule_node_type,
    stat,
)
from ._geometry import Cell, FixedBox, StrideInfo, Vertex, Vertices
from ._lists import (
    AffList,
    AstExprList,
    AstNodeList,
    BasicMapList,
    BasicSetList,
    ConstraintList,
    IdList,
    MapList,
    PwAffList,
    PwMultiAffList,
    SetList,
    UnionMapList,
    UnionPwAffList,
    UnionSetList,
    ValList,
)
from ._maps import BasicMap, Map, UnionMap
from ._native import BudgetError, Error
from ._optimizer import Optimized, optimize
from ._printer import AstPrintOptions, Printer
from ._scalars import Aff, PwAff, UnionPwAff
from ._schedule import Schedule, ScheduleNode
from ._scheduling import ScheduleConstraints, UnionAccessInfo, UnionFlow
from ._sets import BasicSet, Set, UnionSet
from ._space import LocalSpace, Point, Space, VoidPoint
from ._tuples import MultiAff, MultiPwAff, MultiUnionPwAff, PwMultiAff, UnionPwMultiAff
from ._val import Val
from .version import VERSION, VERSION_TEXT

__version__ = VERSION_TEXT

__all__ = [
    "DEFAULT_CONTEXT",
    "VERSION",
    "VERSION_TEXT",
    "_CHECK_DIM_TYPES",
    "Aff",
    "AffList",
    "AstBuild",
    "AstExpr",
    "AstExprList",
    "AstNode",
    "AstNodeList",
    "AstPrintOptions",
    "BasicMap",
    "BasicMapList",
    "BasicSet",
    "BasicSetList",
    "BudgetError",
    "Cell",
    "Constraint",
    "ConstraintList",
    "Context",
    "Error",
    "FixedBox",
    "Id",
    "IdList",
    "LocalSpace",
    "Map",
    "MapList",
    "MultiAff",
    "MultiId",
    "MultiPwAff",
    "MultiUnionPwAff",
    "MultiVal",
    "Optimized",
    "Point",
    "Printer",
    "PwAff",
    "PwAffList",
    "PwMultiAff",
    "PwMultiAffList",
    "PwQPolynomial",
    "PwQPolynomialFold",
    "QPolynomial",
    "QPolynomialFold",
    "Schedule",
    "ScheduleConstraints",
    "ScheduleNode",
    "Set",
    "SetList",
    "Space",
    "StrideInfo",
    "Svg",
    "Term",
    "UnionAccessInfo",
    "UnionFlow",
    "UnionMap",
    "UnionMapList",
    "UnionPwAff",
    "UnionPwAffList",
    "UnionPwMultiAff",
    "UnionPwQPolynomial",
    "UnionPwQPolynomialFold",
    "UnionSet",
    "UnionSetList",
    "Val",
    "ValList",
    "Vertex",
    "Vertices",
    "VoidPoint",
    "_align_dim_type",
    "affs_from_space",
    "align_spaces",
    "align_two",
    "ast_expr_op_type",
    "ast_expr_type",
    "ast_loop_type",
    "ast_node_type",
    "budget",
    "dim_type",
    "fold",
    "format",
    "make_zero_and_vars",
    "optimize",
    "schedule_node_type",
    "stat",
]
