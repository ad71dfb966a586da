"""Exact numbers."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from ._base import Immutable
from ._context import Context
from ._native import Error, call

_SPECIAL = {"infty": math.inf, "-infty": -math.inf, "NaN": math.nan}


class Val(Immutable):
    """A rational number of any size, an infinity, or NaN. It compares and hashes as Python's number does."""

    _number: int | Fraction | float
    """A float only if it is not finite, and a fraction only if it is no integer."""

    def __init__(self, value: ValLike | float | None, context: Context | None = None) -> None:
        if type(value) is int:
            self._number = value
        elif isinstance(value, Val):
            self._number = value._number
        elif value is None:
            self._number = math.nan
        elif isinstance(value, str):
            self._number = _read(value)
        elif isinstance(value, Fraction):
            self._number = value.numerator if value.denominator == 1 else value
        elif isinstance(value, float):
            if math.isfinite(value):
                raise TypeError(f"a Val is exact, and {value} is a float")
            self._number = value
        else:
            self._number = operator.index(value)

    @property
    def _operand(self) -> int | Fraction:
        if isinstance(self._number, float):
            raise Error(f"expected a rational number, but found {self}")
        return self._number

    @staticmethod
    def zero(ctx: Context) -> Val:
        """0."""
        return Val(0)

    @staticmethod
    def one(ctx: Context) -> Val:
        """1."""
        return Val(1)

    @staticmethod
    def negone(ctx: Context) -> Val:
        """-1."""
        return Val(-1)

    @staticmethod
    def nan(ctx: Context) -> Val:
        """Not a number."""
        return Val(math.nan)

    @staticmethod
    def infty(ctx: Context) -> Val:
        """Positive infinity."""
        return Val(math.inf)

    @staticmethod
    def neginfty(ctx: Context) -> Val:
        """Negative infinity."""
        return Val(-math.inf)

    @staticmethod
    def int_from_si(ctx: Context, i: int) -> Val:
        """The integer `i`."""
        return Val(i)

    @staticmethod
    def read_from_str(ctx: Context, text: str) -> Val:
        """Reads `3`, `-1/2`, `infty`, `-infty` or `NaN`."""
        return Val(text)

    int_from_ui = int_from_si

    def to_python(self) -> int:
        """The integer. Any other value raises `ValueError`."""
        if not isinstance(self._number, int):
            raise ValueError(f"{self} is not an integer")  # noqa: TRY004
        return self._number

    __int__ = __index__ = to_python

    def to_fraction(self) -> Fraction:
        """The rational number."""
        return Fraction(self._operand)

    def get_num_si(self) -> int:
        """The numerator."""
        return self._operand.numerator

    def get_den_val(self) -> Val:
        """The denominator."""
        return Val(self._operand.denominator)

    def get_d(self) -> float:
        """The nearest float."""
        return float(self._number)

    __float__ = get_d

    def _combine(self, other: ValLike, operation: Callable[[Any, Any], Any]) -> Val:
        a, b = self._number, Val(other)._number
        if isinstance(a, float) or isinstance(b, float):
            # Beside an infinity only the sign matters, and a huge integer would not fit a float.
            result = operation(*(x if isinstance(x, float) else (x > 0) - (x < 0) for x in (a, b)))
            return Val(int(result) if math.isfinite(result) else result)
        return Val(operation(a, b))

    def add(self, other: ValLike) -> Val:
        """The sum."""
        return self._combine(other, operator.add)

    def sub(self, other: ValLike) -> Val:
        """The difference."""
        return self._combine(other, operator.sub)

    def mul(self, other: ValLike) -> Val:
        """The product."""
        return self._combine(other, operator.mul)

    def div(self, other: ValLike) -> Val:
        """The exact quotient; NaN for a divisor of 0."""
        return self._combine(
            other, lambda a, b: a / Fraction(b) if b and not isinstance(b, float) else a / b if b else math.nan
        )

    def inv(self) -> Val:
        """The reciprocal."""
        return Val(1).div(self)

    def neg(self) -> Val:
        """The negation."""
        return Val(-self._number)

    def abs(self) -> Val:
        """The absolute value."""
        return self.neg() if self.is_neg() else self

    def floor(self) -> Val:
        """Rounds down."""
        return Val(math.floor(self._number)) if self.is_rat() else self

    def ceil(self) -> Val:
        """Rounds up."""
        return Val(math.ceil(self._number)) if self.is_rat() else self

    def trunc(self) -> Val:
        """Rounds towards zero."""
        return Val(math.trunc(self._number)) if self.is_rat() else self

    def pow2(self) -> Val:
        """2 to this power."""
        return Val(Fraction(2) ** self._integer())

    def min(self, other: ValLike) -> Val:
        """The smaller value, or NaN if either is."""
        return self if self.is_nan() or self.le(other) else Val(other)

    def max(self, other: ValLike) -> Val:
        """The greater value, or NaN if either is."""
        return self if self.is_nan() or self.ge(other) else Val(other)

    def gcd(self, other: ValLike) -> Val:
        """The greatest common divisor of two integers."""
        return Val(math.gcd(self._integer(), Val(other)._integer()))

    two_exp = pow2

    def _integer(self) -> int:
        if not isinstance(self._number, int):
            raise Error(f"expected an integer, but found {self}")
        return self._number

    def mod(self, other: ValLike) -> Val:
        """The remainder of two integers, with the sign of the divisor."""
        divisor = Val(other)._integer()
        if divisor == 0:
            raise Error("the divisor is zero")
        return Val(self._integer() % divisor)

    def is_divisible_by(self, other: ValLike) -> bool:
        """Whether one integer is a multiple of another."""
        return self.is_zero() if Val(other).is_zero() else self.mod(other).is_zero()

    def sgn(self) -> int:
        """-1, 0 or 1."""
        return (self._number > 0) - (self._number < 0)

    def cmp_si(self, i: int) -> int:
        """The sign of `self - i`."""
        return self.sub(i).sgn()

    def is_zero(self) -> bool:
        """Whether it is 0."""
        return self._number == 0

    def is_one(self) -> bool:
        """Whether it is 1."""
        return self._number == 1

    def is_negone(self) -> bool:
        """Whether it is -1."""
        return self._number == -1

    def is_pos(self) -> bool:
        """Whether it is above 0."""
        return self._number > 0

    def is_neg(self) -> bool:
        """Whether it is below 0."""
        return self._number < 0

    def is_nonneg(self) -> bool:
        """Whether it is at least 0."""
        return self._number >= 0

    def is_nonpos(self) -> bool:
        """Whether it is at most 0."""
        return self._number <= 0

    def is_int(self) -> bool:
        """Whether it is an integer."""
        return isinstance(self._number, int)

    def is_rat(self) -> bool:
        """Whether it is finite."""
        return not isinstance(self._number, float)

    def is_nan(self) -> bool:
        """Whether it is NaN."""
        return isinstance(self._number, float) and math.isnan(self._number)

    def is_infty(self) -> bool:
        """Whether it is positive infinity."""
        return self._number == math.inf

    def is_neginfty(self) -> bool:
        """Whether it is negative infinity."""
        return self._number == -math.inf

    def lt(self, other: ValLike) -> bool:
        """Whether it is less."""
        return self._number < Val(other)._number

    def le(self, other: ValLike) -> bool:
        """Whether it is less or equal."""
        return self._number <= Val(other)._number

    def gt(self, other: ValLike) -> bool:
        """Whether it is greater."""
        return self._number > Val(other)._number

    def ge(self, other: ValLike) -> bool:
        """Whether it is greater or equal."""
        return self._number >= Val(other)._number

    def eq(self, other: ValLike) -> bool:
        """Whether it is equal. NaN equals nothing."""
        return self._number == Val(other)._number

    def ne(self, other: ValLike) -> bool:
        """Whether it is less or greater."""
        return self.lt(other) or self.gt(other)

    def abs_eq(self, other: ValLike) -> bool:
        """Whether the absolute values are equal."""
        return self.abs().eq(Val(other).abs())

    __lt__, __le__, __gt__, __ge__, __neg__, __abs__, __mod__, __truediv__ = lt, le, gt, ge, neg, abs, mod, div

    # A function on the right takes over, through its reflected operator.
    def __add__(self, other: ValLike) -> Val:
        return NotImplemented if _is_function(other) else self.add(other)

    def __sub__(self, other: ValLike) -> Val:
        return NotImplemented if _is_function(other) else self.sub(other)

    def __mul__(self, other: ValLike) -> Val:
        return NotImplemented if _is_function(other) else self.mul(other)

    def __rsub__(self, other: ValLike) -> Val:
        return Val(other).sub(self)

    __radd__, __rmul__ = add, mul

    def __eq__(self, other: object) -> bool:
        return self._number == (other._number if isinstance(other, Val) else other)

    def __hash__(self) -> int:
        return hash(self._number)

    def __bool__(self) -> bool:
        return not self.is_zero()

    def __str__(self) -> str:
        if isinstance(self._number, float):
            return "NaN" if self.is_nan() else "infty" if self.is_pos() else "-infty"
        # Unlike `int`, `Decimal` prints any number of digits.
        numerator, denominator = Decimal(self._number.numerator), Decimal(self._number.denominator)
        return f"{numerator}" if denominator == 1 else f"{numerator}/{denominator}"


ValLike: TypeAlias = "Val | int | Fraction | str"


def _is_function(value: object) -> bool:
    return isinstance(value, Immutable) and not isinstance(value, Val)


def _read(text: str) -> int | Fraction | float:
    if text.strip() in _SPECIAL:
        return _SPECIAL[text.strip()]
    return Val(call("convert", re.sub(r"\s*([-/])\s*", r"\1", text.strip()), "Number"))._number
