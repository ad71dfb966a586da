"""isl's enumerations, with isl's numbers."""

from enum import Enum, IntEnum


class dim_type(IntEnum):
    """A kind of dimension. The dimensions of a set are outputs, and `div` counts floors."""

    cst = 0
    param = 1
    in_ = 2
    set = 3
    out = 3
    div = 4
    all = 5

    def __repr__(self) -> str:
        return f"dim_type.{self.name}"


class stat(Enum):
    """What a `foreach` call returns. A callback that returns `error` ends it with an `Error`."""

    error = -1
    ok = 0


class fold(Enum):
    """Whether a bound is a lower or an upper one."""

    min = 0
    max = 1


class format(IntEnum):
    """The language of a `Printer`."""

    ISL = 0
    C = 4


class schedule_node_type(Enum):
    """The kind of a node of a schedule tree."""

    band = 0
    context = 1
    domain = 2
    expansion = 3
    extension = 4
    filter = 5
    leaf = 6
    guard = 7
    mark = 8
    sequence = 9
    set = 10


class ast_loop_type(Enum):
    """How a member of a band is scanned."""

    default = 0
    atomic = 1
    unroll = 2
    separate = 3


class ast_node_type(Enum):
    """The kind of a generated statement."""

    for_ = 1
    if_ = 2
    block = 3
    mark = 4
    user = 5


class ast_expr_type(Enum):
    """The kind of a generated expression."""

    op = 0
    id = 1
    int = 2


class ast_expr_op_type(Enum):
    """The operator of a generated expression."""

    and_ = 0
    and_then = 1
    or_ = 2
    or_else = 3
    max = 4
    min = 5
    minus = 6
    add = 7
    sub = 8
    mul = 9
    div = 10
    fdiv_q = 11
    pdiv_q = 12
    pdiv_r = 13
    zdiv_r = 14
    cond = 15
    select = 16
    eq = 17
    le = 18
    lt = 19
    ge = 20
    gt = 21
    call = 22
    access = 23
    member = 24
    address_of = 25
