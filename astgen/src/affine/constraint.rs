//! Constraints in normal form, and what can be seen of a conjunction without solving it.

use num_integer::Integer;
use polyloom_presburger::Int;

use super::{Linear, Var};

/// What a constraint says of its expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Relation {
    Zero,
    NonNegative,
    MultipleOf(Int),
}

/// The coefficients have no common factor. A constraint without variables is `0 >= 0` or `-1 >= 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Constraint {
    pub expr: Linear,
    pub relation: Relation,
}

pub(crate) type Conjunction = Vec<Constraint>;

impl Constraint {
    pub fn new(expr: Linear, relation: Relation) -> Self {
        match relation {
            Relation::Zero => Self::zero(expr),
            Relation::NonNegative => Self::non_negative(expr),
            Relation::MultipleOf(modulus) => Self::multiple(&expr, &modulus),
        }
    }

    pub fn constant(holds: bool) -> Self {
        Self { expr: Int::from(if holds { 0 } else { -1 }).into(), relation: Relation::NonNegative }
    }

    pub fn non_negative(expr: Linear) -> Self {
        let content = expr.content();
        if content.is_zero() {
            return Self::constant(!expr.constant.is_negative());
        }
        let expr = if content.is_one() { expr } else { expr.map(|value| value.div_floor(&content)) };
        Self { expr, relation: Relation::NonNegative }
    }

    pub fn zero(expr: Linear) -> Self {
        let content = expr.content();
        if content.is_zero() || !expr.constant.is_multiple_of(&content) {
            return Self::constant(expr.constant.is_zero());
        }
        let divisor = if expr.leads_negative() { -content } else { content };
        let expr = if divisor.is_one() { expr } else { expr.map(|value| value / &divisor) };
        Self { expr, relation: Relation::Zero }
    }

    pub fn multiple(expr: &Linear, modulus: &Int) -> Self {
        let expr = expr.reduced(modulus);
        let common = expr.content().gcd(modulus);
        if expr.terms.is_empty() || !expr.constant.is_multiple_of(&common) {
            return Self::constant(expr.constant.is_zero());
        }
        let (mut expr, modulus) = (expr.map(|value| value / &common), modulus / &common);
        // Scaling by the inverse of the last coefficient makes equal congruences look equal.
        if let Some((_, last)) = expr.terms.last() {
            let bezout = last.extended_gcd(&modulus);
            if bezout.gcd.is_one() {
                expr = expr.times(&bezout.x);
            } else if last.is_negative() {
                expr = expr.negated();
            }
        }
        Self { expr: expr.reduced(&modulus), relation: Relation::MultipleOf(modulus) }
    }

    /// Whether it holds, if it has no variables.
    pub fn truth(&self) -> Option<bool> {
        self.expr.terms.is_empty().then(|| self.expr.constant.is_zero())
    }

    pub fn level(&self) -> usize {
        self.expr.level()
    }

    pub fn is_inequality(&self) -> bool {
        self.relation == Relation::NonNegative
    }

    pub fn modulus(&self) -> Option<&Int> {
        match &self.relation {
            Relation::MultipleOf(modulus) => Some(modulus),
            _ => None,
        }
    }

    /// Whether a floor in it depends on the schedule dimension `var`, or on a later one.
    pub fn has_floor_of(&self, var: Var) -> bool {
        self.expr.terms.last().is_some_and(|(last, _)| last.is_floor() && *last > var)
    }

    /// Whether, for fixed outer dimensions, it holds on an interval of the dimension `var`.
    pub fn is_convex_in(&self, var: Var) -> bool {
        self.level() < var.level() || (self.modulus().is_none() && !self.has_floor_of(var))
    }

    /// The negation of an inequality.
    pub fn opposite(&self) -> Self {
        debug_assert!(self.is_inequality());
        Self::non_negative(self.expr.negated().shifted(-1))
    }

    /// An equality as two inequalities; anything else as it is.
    pub fn halves(&self) -> impl Iterator<Item = Self> + use<> {
        let pair = match self.relation {
            Relation::Zero => {
                [self.expr.clone(), self.expr.negated()].map(|half| Some(Self::non_negative(half)))
            }
            _ => [Some(self.clone()), None],
        };
        pair.into_iter().flatten()
    }

    /// The same constraint without `var`, where `equation` is zero.
    pub fn eliminating(&self, var: Var, equation: &Linear) -> Self {
        let (expr, scale) = self.expr.cancel(var, equation);
        match &self.relation {
            Relation::MultipleOf(modulus) => Self::multiple(&expr, &(modulus * &scale)),
            relation => Self::new(expr, relation.clone()),
        }
    }

    /// The least value of the variable part of `expr` that this constraint alone shows.
    pub fn least_of(&self, expr: &Linear) -> Option<Int> {
        match self.relation {
            Relation::MultipleOf(_) => None,
            _ if self.expr.terms == expr.terms => Some(-&self.expr.constant),
            Relation::Zero if self.expr.opposes(expr) => Some(self.expr.constant.clone()),
            _ => None,
        }
    }

    pub fn plainly_implies(&self, other: &Self) -> bool {
        match other.relation {
            Relation::NonNegative => {
                self.least_of(&other.expr).is_some_and(|least| !(&least + &other.expr.constant).is_negative())
            }
            _ => self == other,
        }
    }
}

/// Sorts, drops what a single other constraint implies, and joins opposite inequalities that meet.
/// Returns `None` if that shows a contradiction.
pub(crate) fn tidy(constraints: impl IntoIterator<Item = Constraint>) -> Option<Conjunction> {
    let constraints = constraints.into_iter();
    let mut kept = Conjunction::with_capacity(constraints.size_hint().0);
    for mut new in constraints {
        match new.truth() {
            Some(false) => return None,
            Some(true) => continue,
            None if kept.iter().any(|old| old.plainly_implies(&new)) => continue,
            None => {}
        }
        for old in kept.iter().filter(|old| old.modulus().is_none()) {
            let slack = match new.relation {
                Relation::MultipleOf(_) => None,
                _ if old.expr.opposes(&new.expr) => Some(&old.expr.constant + &new.expr.constant),
                _ if old.expr.terms != new.expr.terms => None,
                _ if !old.is_inequality() => return None,
                Relation::Zero => Some(&old.expr.constant - &new.expr.constant),
                Relation::NonNegative => None,
            };
            match slack {
                Some(slack) if slack.is_negative() => return None,
                Some(slack) if slack.is_zero() => new = Constraint::zero(new.expr),
                _ => {}
            }
        }
        kept.retain(|old| !new.plainly_implies(old));
        kept.push(new);
    }
    kept.sort_unstable_by(|a, b| a.expr.compare_cost(&b.expr).then_with(|| a.cmp(b)));
    Some(kept)
}
