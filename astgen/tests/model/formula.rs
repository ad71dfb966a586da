//! Random quasi-affine terms and conditions, which can be printed and evaluated.

use std::fmt;

/// A source of decisions. Once its bytes are used up, it picks the first and simplest option.
pub struct Choices<'a>(pub std::slice::Iter<'a, u8>);

impl Choices<'_> {
    pub fn below(&mut self, count: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % count)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}

/// The values of the parameters `n` and `m`, and of the variables `x0`, `x1` and so on.
#[derive(Clone, Copy)]
pub struct Point<'a>(pub [i64; 2], pub &'a [i64]);

#[derive(Clone, Debug)]
pub enum Term {
    Constant(i64),
    Parameter(usize),
    Variable(usize),
    Sum(Box<Term>, i64, Box<Term>),
    Floor(Box<Term>, i64),
    Mod(Box<Term>, i64),
}

impl Term {
    pub fn random(choices: &mut Choices, variables: usize, size: usize) -> Self {
        let part = |choices: &mut Choices| Box::new(Self::random(choices, variables, size - 1));
        match choices.below(if size == 0 { 6 } else { 14 }) {
            0..=3 if variables > 0 => Self::Variable(choices.below(variables)),
            0 | 4 => Self::Parameter(choices.below(2)),
            1..=5 => Self::Constant(choices.pick(&[0, 1, -1, 2, 3, 5])),
            6..=10 => Self::Sum(part(choices), choices.pick(&[1, -1, 1, 2, -2, 3, 4]), part(choices)),
            11 | 12 => Self::Floor(part(choices), choices.pick(&[2, 3, 4])),
            _ => Self::Mod(part(choices), choices.pick(&[2, 3, 4])),
        }
    }

    pub fn at(&self, point: Point) -> i64 {
        match self {
            Self::Constant(value) => *value,
            Self::Parameter(index) => point.0[*index],
            Self::Variable(index) => point.1[*index],
            Self::Sum(a, factor, b) => a.at(point) + factor * b.at(point),
            Self::Floor(a, divisor) => a.at(point).div_euclid(*divisor),
            Self::Mod(a, divisor) => a.at(point).rem_euclid(*divisor),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Constant(value) => write!(out, "({value})"),
            Self::Parameter(index) => write!(out, "{}", ["n", "m"][*index]),
            Self::Variable(index) => write!(out, "x{index}"),
            Self::Sum(a, factor, b) => {
                write!(out, "({a} {} {} * {b})", if *factor < 0 { '-' } else { '+' }, factor.abs())
            }
            Self::Floor(a, divisor) => write!(out, "floor({a} / {divisor})"),
            Self::Mod(a, divisor) => write!(out, "({a} mod {divisor})"),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Condition {
    Always,
    AtMost(Term, Term),
    Equal(Term, Term),
    Both(Box<Condition>, Box<Condition>),
    Either(Box<Condition>, Box<Condition>),
    Not(Box<Condition>),
}

impl Condition {
    pub fn random(choices: &mut Choices, variables: usize, size: usize) -> Self {
        let part = |choices: &mut Choices| Box::new(Self::random(choices, variables, size - 1));
        let term = |choices: &mut Choices| Term::random(choices, variables, 1);
        match choices.below(if size == 0 { 8 } else { 13 }) {
            0 => Self::Always,
            1..=5 => Self::AtMost(term(choices), term(choices)),
            6 => Self::Equal(term(choices), term(choices)),
            7 => Self::Equal(Term::Mod(Box::new(term(choices)), choices.pick(&[2, 3, 4])), Term::Constant(1)),
            8..=11 => Self::Both(part(choices), part(choices)),
            _ => Self::Either(part(choices), part(choices)),
        }
    }

    pub fn at(&self, point: Point) -> bool {
        match self {
            Self::Always => true,
            Self::AtMost(a, b) => a.at(point) <= b.at(point),
            Self::Equal(a, b) => a.at(point) == b.at(point),
            Self::Both(a, b) => a.at(point) && b.at(point),
            Self::Either(a, b) => a.at(point) || b.at(point),
            Self::Not(a) => !a.at(point),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Always => write!(out, "0 = 0"),
            Self::AtMost(a, b) => write!(out, "{a} <= {b}"),
            Self::Equal(a, b) => write!(out, "{a} = {b}"),
            Self::Both(a, b) => write!(out, "({a} and {b})"),
            Self::Either(a, b) => write!(out, "({a} or {b})"),
            Self::Not(a) => write!(out, "(not ({a}))"),
        }
    }
}

/// `[x0, x1, ..]`
pub fn tuple(variables: usize) -> String {
    format!("[{}]", (0..variables).map(|index| format!("x{index}")).collect::<Vec<_>>().join(", "))
}
