//! Integers of any size.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};
use std::str::FromStr;
use std::sync::Arc;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, Gcd, UnsignedAbs};
use num_integer::Integer;
use num_traits::{Num, One, Signed, ToPrimitive, Zero};

use super::{fits, gcd};
use crate::budget::{hold, release};
use crate::{Error, Result};

/// An integer of any size. Small values need no allocation.
///
/// As for Rust's integers, `/` and `%` truncate, and panic on a zero divisor.
///
/// ```
/// # use polyloom_presburger::Int;
/// let big = Int::from(i64::MAX) * 4;
/// assert_eq!(big.to_i64(), None);
/// assert_eq!(big / 8, i64::MAX / 2);
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Int(Repr);

/// A value is `Small` exactly if it [`fits`], so that each has one representation.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64),
    Big(Arc<Big>),
}

/// A big number, whose digits count against the budget.
#[derive(PartialEq, Eq, Hash)]
struct Big(IBig);

impl Big {
    fn new(value: IBig) -> Self {
        let big = Self(value);
        hold(big.bytes());
        big
    }

    fn bytes(&self) -> usize {
        64 + size_of_val(self.0.as_sign_words().1)
    }
}

impl Drop for Big {
    fn drop(&mut self) {
        release(self.bytes());
    }
}

/// An exact fraction.
///
/// ```
/// # use polyloom_presburger::Rational;
/// assert_eq!(Rational::new(7.into(), 2.into()).floor().to_integer(), 3);
/// ```
pub type Rational = num_rational::Ratio<Int>;

impl Int {
    /// 0.
    pub const ZERO: Self = Self(Repr::Small(0));
    /// 1.
    pub const ONE: Self = Self(Repr::Small(1));
    /// -1.
    pub const MINUS_ONE: Self = Self(Repr::Small(-1));

    /// For a value that is known to fit.
    #[inline(always)]
    pub(super) const fn from_small(value: i64) -> Self {
        Self(Repr::Small(value))
    }

    #[inline(always)]
    pub(super) fn small(&self) -> Option<i64> {
        match self.0 {
            Repr::Small(value) => Some(value),
            Repr::Big(_) => None,
        }
    }

    #[cold]
    fn from_big(value: IBig) -> Self {
        match i64::try_from(&value) {
            Ok(small) if fits(small) => Self(Repr::Small(small)),
            _ => Self(Repr::Big(Arc::new(Big::new(value)))),
        }
    }

    #[cold]
    fn with_big<T>(&self, other: &Self, operation: impl FnOnce(&IBig, &IBig) -> T) -> T {
        match (&self.0, &other.0) {
            (Repr::Big(a), Repr::Big(b)) => operation(&a.0, &b.0),
            (Repr::Big(a), &Repr::Small(b)) => operation(&a.0, &b.into()),
            (&Repr::Small(a), Repr::Big(b)) => operation(&a.into(), &b.0),
            (&Repr::Small(a), &Repr::Small(b)) => operation(&a.into(), &b.into()),
        }
    }

    /// The value, if an `i64` holds it.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small(value) => Some(*value),
            Repr::Big(value) => i64::try_from(&value.0).ok(),
        }
    }

    /// The value, if an `i128` holds it.
    pub fn to_i128(&self) -> Option<i128> {
        self.with_big(self, |value, _| i128::try_from(value).ok())
    }

    /// -1, 0 or 1.
    #[inline]
    pub fn sign(&self) -> i32 {
        match &self.0 {
            Repr::Small(value) => value.signum() as i32,
            Repr::Big(value) if value.0.sign() == dashu_int::Sign::Negative => -1,
            Repr::Big(_) => 1,
        }
    }

    /// Whether the value is 0.
    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Repr::Small(0))
    }

    /// Whether the value is 1.
    #[inline]
    pub fn is_one(&self) -> bool {
        matches!(self.0, Repr::Small(1))
    }

    /// Whether the value is 1 or -1.
    #[inline]
    pub fn is_unit(&self) -> bool {
        matches!(self.0, Repr::Small(1 | -1))
    }

    /// Whether the value is below 0.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.sign() < 0
    }

    /// Whether the value is above 0.
    #[inline]
    pub fn is_positive(&self) -> bool {
        self.sign() > 0
    }

    /// The absolute value.
    #[inline]
    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The number of bits of the absolute value.
    pub fn bits(&self) -> usize {
        match &self.0 {
            Repr::Small(value) => 64 - value.unsigned_abs().leading_zeros() as usize,
            Repr::Big(value) => (&value.0).unsigned_abs().bit_len(),
        }
    }

    /// The value to the power `exponent`.
    pub fn pow(&self, exponent: u32) -> Self {
        Self::from_big(self.with_big(self, |base, _| base.pow(exponent as usize)))
    }

    /// [`pow`](Self::pow), after the [`Budget`](crate::Budget) has paid for it.
    pub fn budgeted_pow(&self, exponent: usize) -> Result<Self> {
        // Of 0, 1 and -1, only the parity of a positive exponent shows.
        let exponent = if self.bits() <= 1 && exponent > 2 { 2 + exponent % 2 } else { exponent };
        let words = (self.bits() as u64).saturating_mul(exponent as u64) / 64;
        crate::tick(words.saturating_mul(words) / 128)?;
        crate::Charge::default().grow(usize::try_from(words.saturating_mul(8)).unwrap_or(usize::MAX))?;
        let too_large = |_| Error::new(crate::ErrorKind::Limit, "the exponent is too large");
        Ok(self.pow(exponent.try_into().map_err(too_large)?))
    }

    /// `a * self + b * other`, without an `Int` for either product.
    pub(super) fn combined(&self, a: &Self, other: &Self, b: &Self) -> Self {
        if let [Some(x), Some(a), Some(y), Some(b)] = [self, a, other, b].map(Self::small) {
            return Self::from(i128::from(x) * i128::from(a) + i128::from(y) * i128::from(b));
        }
        Self::from_big(self.with_big(a, |x, a| x * a) + other.with_big(b, |y, b| y * b))
    }

    /// A summary that is negated with the value, and is the value itself if that is small.
    pub(super) fn fingerprint(&self) -> i64 {
        match &self.0 {
            Repr::Small(value) => *value,
            Repr::Big(value) => &value.0 % 0x1fff_ffff_ffff_ffff_i64,
        }
    }

    /// The machine words that the value takes.
    pub(super) fn words(&self) -> usize {
        match &self.0 {
            Repr::Small(_) => 1,
            Repr::Big(value) => value.0.as_sign_words().1.len(),
        }
    }

    /// The value, if it can serve as a divisor or modulus.
    pub(crate) fn positive(self) -> Result<Self> {
        if self.is_positive() {
            Ok(self)
        } else {
            Err(Error::invalid(format!("the divisor {self} is not positive")))
        }
    }
}

impl Default for Int {
    fn default() -> Self {
        Self::ZERO
    }
}

macro_rules! from_primitives {
    ($($primitive:ty),*) => {$(
        impl From<$primitive> for Int {
            #[inline]
            fn from(value: $primitive) -> Self {
                match i64::try_from(value).ok() {
                    Some(small) if fits(small) => Self(Repr::Small(small)),
                    _ => Self::from_big(value.into()),
                }
            }
        }
    )*};
}

from_primitives!(i32, i64, i128, isize, u32, u64, u128, usize);

impl From<&Int> for Int {
    fn from(value: &Int) -> Self {
        value.clone()
    }
}

macro_rules! operators {
    ($($trait:ident, $method:ident, $assign_trait:ident, $assign:ident, $checked:ident;)*) => {$(
        impl $trait<&Int> for &Int {
            type Output = Int;

            #[inline]
            fn $method(self, other: &Int) -> Int {
                if let (Repr::Small(a), Repr::Small(b)) = (&self.0, &other.0)
                    && let Some(result) = a.$checked(*b)
                    && fits(result)
                {
                    return Int(Repr::Small(result));
                }
                Int::from_big(self.with_big(other, |a, b| a.$method(b)))
            }
        }

        operators!(@forward $trait, $method, |a, b| (&a, &b), Int, Int);
        operators!(@forward $trait, $method, |a, b| (&a, b), Int, &Int);
        operators!(@forward $trait, $method, |a, b| (a, &b), &Int, Int);
        operators!(@forward $trait, $method, |a, b| (&a, &Int::from(b)), Int, i64);
        operators!(@forward $trait, $method, |a, b| (a, &Int::from(b)), &Int, i64);
        operators!(@assign $assign_trait, $assign, $method, Int, &Int, i64);
    )*};
    (@forward $trait:ident, $method:ident, |$a:ident, $b:ident| ($x:expr, $y:expr), $left:ty, $right:ty) => {
        impl $trait<$right> for $left {
            type Output = Int;

            #[inline]
            fn $method(self, $b: $right) -> Int {
                let $a = self;
                <&Int as $trait<&Int>>::$method($x, $y)
            }
        }
    };
    (@assign $trait:ident, $assign:ident, $method:ident, $($right:ty),*) => {$(
        impl $trait<$right> for Int {
            #[inline]
            fn $assign(&mut self, other: $right) {
                *self = (&*self).$method(other);
            }
        }
    )*};
}

operators! {
    Add, add, AddAssign, add_assign, checked_add;
    Sub, sub, SubAssign, sub_assign, checked_sub;
    Mul, mul, MulAssign, mul_assign, checked_mul;
    Div, div, DivAssign, div_assign, checked_div;
    Rem, rem, RemAssign, rem_assign, checked_rem;
}

impl Neg for &Int {
    type Output = Int;

    #[inline]
    fn neg(self) -> Int {
        match &self.0 {
            Repr::Small(value) => Int(Repr::Small(-value)),
            Repr::Big(value) => Int::from_big(-&value.0),
        }
    }
}

impl Neg for Int {
    type Output = Int;

    #[inline]
    fn neg(self) -> Int {
        -&self
    }
}

impl std::iter::Sum for Int {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

impl std::iter::Product for Int {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.fold(Self::ONE, Mul::mul)
    }
}

impl Ord for Int {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Small(a), Repr::Small(b)) => a.cmp(b),
            _ => self.with_big(other, IBig::cmp),
        }
    }
}

impl PartialOrd for Int {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq<i64> for Int {
    #[inline]
    fn eq(&self, other: &i64) -> bool {
        self.to_i64() == Some(*other)
    }
}

impl PartialOrd<i64> for Int {
    #[inline]
    fn partial_cmp(&self, other: &i64) -> Option<Ordering> {
        Some(self.cmp(&Self::from(*other)))
    }
}

impl Zero for Int {
    fn zero() -> Self {
        Self::ZERO
    }

    fn is_zero(&self) -> bool {
        self.is_zero()
    }
}

impl One for Int {
    fn one() -> Self {
        Self::ONE
    }
}

impl Num for Int {
    type FromStrRadixErr = Error;

    fn from_str_radix(text: &str, radix: u32) -> Result<Self> {
        let parsed = IBig::from_str_radix(text, radix);
        parsed.map(Self::from_big).map_err(|_| Error::invalid(format!("`{text}` is not an integer")))
    }
}

impl FromStr for Int {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse::<i64>().map(Self::from).or_else(|_| Self::from_str_radix(text, 10))
    }
}

impl Signed for Int {
    fn abs(&self) -> Self {
        self.abs()
    }

    fn abs_sub(&self, other: &Self) -> Self {
        (self - other).max(Self::ZERO)
    }

    fn signum(&self) -> Self {
        self.sign().into()
    }

    fn is_positive(&self) -> bool {
        self.is_positive()
    }

    fn is_negative(&self) -> bool {
        self.is_negative()
    }
}

impl ToPrimitive for Int {
    fn to_i64(&self) -> Option<i64> {
        self.to_i64()
    }

    fn to_i128(&self) -> Option<i128> {
        self.to_i128()
    }

    fn to_u64(&self) -> Option<u64> {
        self.to_i128()?.try_into().ok()
    }

    fn to_f64(&self) -> Option<f64> {
        Some(self.with_big(self, |value, _| value.to_f64().value()))
    }
}

impl Integer for Int {
    #[inline]
    fn div_floor(&self, other: &Self) -> Self {
        let (quotient, remainder) = self.div_rem(other);
        if remainder.sign() * other.sign() < 0 { quotient - 1 } else { quotient }
    }

    #[inline]
    fn div_ceil(&self, other: &Self) -> Self {
        let (quotient, remainder) = self.div_rem(other);
        if remainder.sign() * other.sign() > 0 { quotient + 1 } else { quotient }
    }

    #[inline]
    fn mod_floor(&self, other: &Self) -> Self {
        let remainder = self % other;
        if remainder.sign() * other.sign() < 0 { remainder + other } else { remainder }
    }

    #[inline]
    fn gcd(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (Repr::Small(a), Repr::Small(b)) => {
                Self::from_small(gcd(a.unsigned_abs(), b.unsigned_abs()) as i64)
            }
            _ => Self::from_big(self.with_big(other, |a, b| Gcd::gcd(a, b).into())),
        }
    }

    fn lcm(&self, other: &Self) -> Self {
        if self.is_zero() { Self::ZERO } else { (self / Integer::gcd(self, other) * other).abs() }
    }

    #[inline]
    fn is_multiple_of(&self, other: &Self) -> bool {
        other.is_one() || if other.is_zero() { self.is_zero() } else { (self % other).is_zero() }
    }

    fn is_even(&self) -> bool {
        (self % 2).is_zero()
    }

    fn is_odd(&self) -> bool {
        !self.is_even()
    }

    #[inline]
    fn div_rem(&self, other: &Self) -> (Self, Self) {
        (self / other, self % other)
    }
}

impl fmt::Display for Int {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Repr::Small(value) => value.fmt(out),
            Repr::Big(value) => value.0.fmt(out),
        }
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
