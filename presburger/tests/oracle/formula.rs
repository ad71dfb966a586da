//! Random Presburger formulas that can be printed and evaluated without the library.

use std::collections::BTreeSet;
use std::fmt;

/// The values of the parameter `n`, then of the dimensions.
pub type Tuple = Vec<i128>;
pub type Points = BTreeSet<Tuple>;

/// Bounded formulas keep the parameter within 1 of zero, and other variables within this.
pub const RADIUS: i128 = 3;

/// Decisions read from bytes. Zeros, which shrinking tends to, give the simplest formulas.
pub struct Choices<'a> {
    bytes: std::slice::Iter<'a, u8>,
    huge: bool,
}

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut choices = Self { bytes: bytes.iter(), huge: false };
        choices.huge = choices.below(4) == 3;
        choices
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.bytes.next().map_or(0, |byte| usize::from(*byte) % count)
    }

    fn pick(&mut self, options: &[i128]) -> i128 {
        options[self.below(options.len())]
    }

    /// An expression over `n_var` variables. With `floors`, it may have that many nested floors.
    pub fn term(&mut self, n_var: usize, floors: usize) -> Term {
        let coefficients = (0..n_var).map(|_| self.pick(&[0, 1, -1, 0, 1, -1, 2, -2, 3, -5])).collect();
        let floor = (floors > 0 && self.below(4) == 3).then(|| {
            (self.pick(&[1, -1, 2, -3]), Box::new(self.term(n_var, floors - 1)), self.pick(&[2, 3, 4, 7]))
        });
        Term { constant: self.pick(&[0, 1, -1, 2, -2, 3, 4, 6]), coefficients, floor }
    }

    /// Two half-spaces without unit coefficients, often parallel, whose projections have holes.
    pub fn steep(&mut self, n_var: usize) -> Formula {
        let mut slope =
            || -> Tuple { (0..n_var).map(|_| self.pick(&[2, -2, 3, -3, 5, -5, 7, -7])).collect() };
        let (first, mut second) = (slope(), slope());
        if self.below(2) == 0 {
            second = first.iter().map(|coefficient| -coefficient).collect();
        }
        let mut half_space = |coefficients| {
            Formula::NotNegative(Term { constant: self.pick(&[0, 1, 2, 4]), coefficients, floor: None })
                .into()
        };
        Formula::And(half_space(first), half_space(second))
    }

    fn atom(&mut self, n_var: usize) -> Formula {
        let mut term = self.term(n_var, 2);
        if self.huge && term.floor.is_none() && self.below(2) == 1 {
            // Nearly the same half-space, but with no common divisor to remove.
            let scale = self.pick(&[1 << 31, 1 << 62, (1 << 63) + 1, 1 << 90]);
            for entry in term.coefficients.iter_mut().chain([&mut term.constant]) {
                *entry = *entry * scale + self.pick(&[0, 1, -1]);
            }
            return Formula::NotNegative(term);
        }
        match self.below(8) {
            0..=5 => Formula::NotNegative(term),
            6 => Formula::Zero(term),
            _ => Formula::Divides(self.pick(&[2, 3, 4]), term),
        }
    }

    /// A formula over `n_var` variables.
    pub fn formula(&mut self, n_var: usize, depth: usize) -> Formula {
        let shape = if depth == 0 { 0 } else { self.below(10) };
        let mut inner = |n_var| Box::new(self.formula(n_var, depth - 1));
        match shape {
            0 | 1 => self.atom(n_var),
            2..=4 => Formula::And(inner(n_var), inner(n_var)),
            5..=7 => Formula::Or(inner(n_var), inner(n_var)),
            8 => Formula::Not(inner(n_var)),
            _ => Formula::Exists(n_var, Formula::And(inner(n_var + 1), inner(n_var + 1)).into()),
        }
    }
}

/// `constant + coefficients . variables + factor * floor(term / divisor)`.
pub struct Term {
    constant: i128,
    coefficients: Vec<i128>,
    floor: Option<(i128, Box<Term>, i128)>,
}

pub enum Formula {
    NotNegative(Term),
    Zero(Term),
    Divides(i128, Term),
    And(Box<Formula>, Box<Formula>),
    Or(Box<Formula>, Box<Formula>),
    Not(Box<Formula>),
    /// Quantifies the variable with this number, within [`RADIUS`].
    Exists(usize, Box<Formula>),
}

impl Term {
    pub fn value(&self, point: &[i128]) -> i128 {
        let floor = self
            .floor
            .as_ref()
            .map_or(0, |(factor, term, divisor)| factor * term.value(point).div_euclid(*divisor));
        self.constant + floor + self.coefficients.iter().zip(point).map(|(a, x)| a * x).sum::<i128>()
    }
}

impl Formula {
    pub fn holds(&self, point: &[i128]) -> bool {
        match self {
            Self::NotNegative(term) => term.value(point) >= 0,
            Self::Zero(term) => term.value(point) == 0,
            Self::Divides(divisor, term) => term.value(point) % divisor == 0,
            Self::And(a, b) => a.holds(point) && b.holds(point),
            Self::Or(a, b) => a.holds(point) || b.holds(point),
            Self::Not(a) => !a.holds(point),
            Self::Exists(_, body) => (-RADIUS..=RADIUS).any(|value| body.holds(&[point, &[value]].concat())),
        }
    }
}

pub fn name(var: usize) -> String {
    if var == 0 { "n".to_owned() } else { format!("x{var}") }
}

/// All tuples of a parameter and `n_dim` dimensions, to `margin` past their bounds.
pub fn grid(n_dim: usize, margin: i128) -> Points {
    let radii = [1].into_iter().chain(vec![RADIUS; n_dim]).map(|radius| radius + margin);
    radii.fold([Vec::new()].into(), |prefixes: Points, radius| {
        prefixes
            .iter()
            .flat_map(|prefix| (-radius..=radius).map(|value| [&prefix[..], &[value]].concat()))
            .collect()
    })
}

impl fmt::Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.constant)?;
        for (var, coefficient) in self.coefficients.iter().enumerate().filter(|(_, c)| **c != 0) {
            write!(out, " + {coefficient}{}", name(var))?;
        }
        self.floor
            .iter()
            .try_for_each(|(factor, term, divisor)| write!(out, " + {factor}*floor(({term})/{divisor})"))
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotNegative(term) => write!(out, "{term} >= 0"),
            Self::Zero(term) => write!(out, "{term} = 0"),
            Self::Divides(divisor, term) => write!(out, "({term}) mod {divisor} = 0"),
            Self::And(a, b) => write!(out, "({a} and {b})"),
            Self::Or(a, b) => write!(out, "({a} or {b})"),
            Self::Not(a) => write!(out, "not ({a})"),
            Self::Exists(var, body) => {
                write!(out, "(exists x{var} : -{RADIUS} <= x{var} <= {RADIUS} and {body})")
            }
        }
    }
}
