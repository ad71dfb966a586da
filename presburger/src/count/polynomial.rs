//! Quasi-polynomials on numbered variables.
//!
//! A quasi-polynomial is a polynomial in *atoms*: variables, and floors of quasi-polynomials of
//! degree one. Terms are sorted, coefficients are in lowest terms, and each floor has a canonical
//! argument, so like terms meet and cancel by comparing structure alone. Identities between
//! different floors are not known: two equal functions may still differ in form.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use num_integer::Integer;
use smallvec::{SmallVec, smallvec};

use crate::arith::Row;
use crate::budget::Charge;
use crate::conjunct::{Expr, Locals};
use crate::limits::{MAX_DEGREE, MAX_FLOOR_NESTING, MAX_FLOOR_SIZE};
use crate::{Error, ErrorKind, Int, Rational, Result, tick};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Atom {
    Var(usize),
    Floor(Arc<Floor>),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Floor {
    /// The floors around one another in it, and all floors in it as it is written out.
    depth: usize,
    size: usize,
    /// Of degree one, with coefficients strictly between 0 and 1.
    pub argument: Polynomial,
}

/// A product of atoms, sorted, each as often as its exponent says.
pub(crate) type Monomial = SmallVec<[Atom; 3]>;

type Term = (Monomial, Int);

/// The sum of the terms, over a positive denominator.
#[derive(Clone, Debug)]
pub(crate) struct Polynomial {
    terms: Arc<(Vec<Term>, Charge)>,
    denominator: Int,
}

impl Ord for Polynomial {
    fn cmp(&self, other: &Self) -> Ordering {
        let is_shared = Arc::ptr_eq(&self.terms, &other.terms);
        let by_terms = || if is_shared { Ordering::Equal } else { self.terms().cmp(other.terms()) };
        self.denominator.cmp(&other.denominator).then_with(by_terms)
    }
}

impl PartialOrd for Polynomial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Polynomial {
    fn eq(&self, other: &Self) -> bool {
        self.denominator == other.denominator && self.terms() == other.terms()
    }
}

impl Eq for Polynomial {}

impl From<Int> for Polynomial {
    fn from(value: Int) -> Self {
        Self::new(vec![(Monomial::new(), value)], Int::ONE)
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self::new(vec![(smallvec![atom], Int::ONE)], Int::ONE)
    }
}

impl Atom {
    /// Whether it is, or is a floor that holds, a variable that `picks` accepts.
    pub fn involves(&self, picks: &impl Fn(usize) -> bool) -> bool {
        match self {
            Self::Var(var) => picks(*var),
            Self::Floor(floor) => floor.argument.involves(picks),
        }
    }

    fn size(&self) -> usize {
        if let Self::Floor(floor) = self { floor.size } else { 1 }
    }

    pub fn to_expr(&self, n_var: usize) -> Expr {
        match self {
            Self::Var(var) => Expr::var(n_var, *var),
            Self::Floor(floor) => floor.argument.to_expr(n_var).floor(),
        }
    }

    /// The atom or the integer expression that a column of rows stands for.
    fn of_column(locals: &Locals, column: usize) -> Result<Polynomial> {
        match column.checked_sub(locals.first_column()) {
            None => Ok(Polynomial::var(column - 1)),
            Some(local) => {
                Polynomial::of_row(locals, locals.numerators.row(local), &locals.denominators[local])?.floor()
            }
        }
    }
}

impl Polynomial {
    /// From terms in any order, which may repeat a monomial.
    fn new(mut terms: Vec<Term>, mut denominator: Int) -> Self {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|next, kept| {
            let alike = next.0 == kept.0;
            if alike {
                kept.1 += &next.1;
            }
            alike
        });
        terms.retain(|(_, coefficient)| !coefficient.is_zero());
        let common = terms.iter().try_fold(denominator.clone(), |common, (_, coefficient)| {
            (!common.is_one()).then(|| common.gcd(coefficient))
        });
        if let Some(common) = common.filter(|common| !common.is_one()) {
            terms.iter_mut().for_each(|(_, coefficient)| *coefficient /= &common);
            denominator /= common;
        }
        let factors: usize = terms.iter().map(|(monomial, _)| monomial.len()).sum();
        let charge = Charge::unchecked(terms.capacity() * size_of::<Term>() + factors * size_of::<Atom>());
        Self { terms: Arc::new((terms, charge)), denominator }
    }

    pub fn zero() -> Self {
        Self::new(Vec::new(), Int::ONE)
    }

    pub fn one() -> Self {
        Int::ONE.into()
    }

    pub fn var(var: usize) -> Self {
        Atom::Var(var).into()
    }

    /// `row / denominator`, for a row that uses no existential.
    pub fn of_row(locals: &Locals, row: Row, denominator: &Int) -> Result<Self> {
        let (plain, floors): (Vec<_>, Vec<_>) = row.terms().partition(|term| term.0 < locals.first_column());
        let monomial = |column: usize| column.checked_sub(1).map(Atom::Var).into_iter().collect();
        let mut terms: Vec<Term> =
            plain.into_iter().map(|(column, entry)| (monomial(column), entry)).collect();
        for (column, entry) in floors {
            tick(1)?;
            terms.extend(Atom::of_column(locals, column)?.multiples(&entry));
        }
        Ok(Self::new(terms, denominator.clone()))
    }

    pub fn of_expr(expr: &Expr) -> Result<Self> {
        Self::of_row(&expr.locals, expr.numerator.row(), &expr.denominator)
    }

    /// For a degree of at most one.
    pub fn to_expr(&self, n_var: usize) -> Expr {
        let add = |sum: Expr, (monomial, coefficient): &Term| match monomial.first() {
            Some(atom) => sum.plus_multiple(&atom.to_expr(n_var), coefficient),
            None => sum.plus_constant(coefficient),
        };
        self.terms().iter().fold(Expr::constant(n_var, Int::ZERO), add).scaled(&Int::ONE, &self.denominator)
    }

    /// The monomials, with the numerators of their coefficients.
    pub fn terms(&self) -> &[Term] {
        &self.terms.0
    }

    pub fn denominator(&self) -> &Int {
        &self.denominator
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.terms().iter().flat_map(|(monomial, _)| monomial)
    }

    pub fn is_zero(&self) -> bool {
        self.terms().is_empty()
    }

    pub fn degree(&self) -> usize {
        self.terms().iter().map(|(monomial, _)| monomial.len()).max().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<Rational> {
        let numerator = || self.terms().first().map_or(Int::ZERO, |(_, value)| value.clone());
        (self.degree() == 0).then(|| Rational::new_raw(numerator(), self.denominator.clone()))
    }

    pub fn involves(&self, picks: &impl Fn(usize) -> bool) -> bool {
        self.atoms().any(|atom| atom.involves(picks))
    }

    /// The bits of its largest number.
    pub fn bits(&self) -> usize {
        self.terms()
            .iter()
            .map(|(_, coefficient)| coefficient.bits())
            .fold(self.denominator.bits(), usize::max)
    }

    /// The work of a pass over the terms, in small terms.
    fn bulk(&self) -> u64 {
        let bulk = |(monomial, coefficient): &Term| {
            1 + monomial.iter().map(Atom::size).sum::<usize>() / 8 + coefficient.bits() / 256
        };
        self.terms().iter().map(bulk).sum::<usize>() as u64
    }

    fn multiples<'a>(&'a self, factor: &'a Int) -> impl Iterator<Item = Term> + 'a {
        self.terms().iter().map(move |(monomial, coefficient)| (monomial.clone(), coefficient * factor))
    }

    /// `self * factor / divisor`, for a divisor that is not zero.
    pub fn scaled(&self, factor: &Int, divisor: &Int) -> Self {
        Self::new(
            self.multiples(&(factor * i64::from(divisor.sign()))).collect(),
            &self.denominator * divisor.abs(),
        )
    }

    pub fn negated(&self) -> Self {
        self.scaled(&Int::MINUS_ONE, &Int::ONE)
    }

    pub fn sum<'a>(addends: impl IntoIterator<Item = &'a Self, IntoIter: Clone>) -> Result<Self> {
        let addends = addends.into_iter();
        let denominator = addends.clone().fold(Int::ONE, |common, addend| common.lcm(&addend.denominator));
        let mut terms = Vec::with_capacity(addends.clone().map(|addend| addend.terms().len()).sum());
        for addend in addends {
            tick(addend.bulk() / 8 + (denominator.bits() as u64 / 1024).pow(2))?;
            terms.extend(addend.multiples(&(&denominator / &addend.denominator)));
        }
        Ok(Self::new(terms, denominator))
    }

    pub fn plus(&self, other: &Self) -> Result<Self> {
        Self::sum([self, other])
    }

    pub fn minus(&self, other: &Self) -> Result<Self> {
        self.plus(&other.negated())
    }

    pub fn times(&self, other: &Self) -> Result<Self> {
        Self::check_degree(self.degree() + other.degree())?;
        let work = self.bulk().saturating_mul(other.bulk());
        tick(1 + work / 8)?;
        let mut room = Charge::default();
        if work > 1024 {
            room.grow((work as usize).saturating_mul(size_of::<Term>()))?;
        }
        let mut terms = Vec::with_capacity(self.terms().len() * other.terms().len());
        for (ours, a) in self.terms() {
            for (theirs, b) in other.terms() {
                let mut monomial: Monomial = ours.iter().chain(theirs).cloned().collect();
                monomial.sort_unstable();
                terms.push((monomial, a * b));
            }
        }
        Ok(Self::new(terms, &self.denominator * &other.denominator))
    }

    pub fn power(&self, exponent: usize) -> Result<Self> {
        Self::check_degree(self.degree().saturating_mul(exponent))?;
        if self.degree() > 0 {
            // The exponent is small, and a square would multiply two long polynomials.
            return (0..exponent).try_fold(Self::one(), |power, _| power.times(self));
        }
        let numerator = self.terms().first().map_or(Int::ZERO, |(_, value)| value.clone());
        let terms = vec![(Monomial::new(), numerator.budgeted_pow(exponent)?)];
        Ok(Self::new(terms, self.denominator.budgeted_pow(exponent)?))
    }

    fn check_degree(degree: usize) -> Result<()> {
        if degree > MAX_DEGREE {
            return Err(Error::new(ErrorKind::Limit, format!("a polynomial may have degree {MAX_DEGREE}")));
        }
        Ok(())
    }

    /// Each floor replaced by the linear part of its argument, which is within 1 of it.
    pub fn without_floors(&self) -> Result<Self> {
        self.with_atoms(|atom| match atom {
            Atom::Var(_) => Ok(None),
            Atom::Floor(floor) => {
                let Floor { argument, .. } = &**floor;
                Self::new(argument.slopes().cloned().collect(), argument.denominator.clone())
                    .without_floors()
                    .map(Some)
            }
        })
    }

    /// The sum of `coefficients[k] * self^k`.
    pub fn horner(&self, coefficients: &[Self]) -> Result<Self> {
        let Some((leading, lower)) = coefficients.split_last() else {
            return Ok(Self::zero());
        };
        lower.iter().rev().try_fold(leading.clone(), |sum, coefficient| sum.times(self)?.plus(coefficient))
    }

    /// For a degree of at most one.
    ///
    /// Since `floor(f / d) = -floor((d - 1 - f) / d)`, and multiples of `d` move out of either,
    /// there are two arguments with coefficients in `[0, d)`. The lesser is the canonical one.
    pub fn floor(&self) -> Result<Self> {
        if self.denominator.is_one() {
            return Ok(self.clone());
        }
        let mirrored =
            self.negated().plus(&Self::from(&self.denominator - 1).scaled(&Int::ONE, &self.denominator))?;
        let ((whole, fraction), (mirrored_whole, mirrored_fraction)) = (self.divided(), mirrored.divided());
        if fraction.is_zero() {
            return Ok(whole);
        }
        if fraction.slopes().le(mirrored_fraction.slopes()) && !fraction.ties_above(&mirrored_fraction) {
            whole.plus(&fraction.into_floor()?)
        } else {
            Ok(mirrored_whole.plus(&mirrored_fraction.into_floor()?)?.negated())
        }
    }

    pub fn ceil(&self) -> Result<Self> {
        Ok(self.negated().floor()?.negated())
    }

    fn slopes(&self) -> impl Iterator<Item = &Term> {
        self.terms().iter().filter(|(monomial, _)| !monomial.is_empty())
    }

    /// Whether it differs from `other` only by a greater constant, which is not negative in either.
    fn ties_above(&self, other: &Self) -> bool {
        let constant =
            |of: &Self| of.terms().first().filter(|term| term.0.is_empty()).map(|term| term.1.clone());
        self.slopes().eq(other.slopes()) && constant(self) > constant(other)
    }

    /// An integer part, and a rest with coefficients in `[0, 1)`, whose sum has the same floor.
    fn divided(&self) -> (Self, Self) {
        let common = self.slopes().fold(self.denominator.clone(), |common, (_, slope)| common.gcd(slope));
        let denominator = &self.denominator / &common;
        let (whole, rest) = (self.terms().iter())
            .map(|(monomial, coefficient)| {
                let (whole, rest) = coefficient.div_floor(&common).div_mod_floor(&denominator);
                ((monomial.clone(), whole), (monomial.clone(), rest))
            })
            .unzip();
        (Self::new(whole, Int::ONE), Self::new(rest, denominator))
    }

    fn into_floor(self) -> Result<Self> {
        let (mut depth, mut size) = (1, 1);
        for atom in self.atoms() {
            if let Atom::Floor(inner) = atom {
                (depth, size) = (depth.max(1 + inner.depth), size + inner.size);
            }
        }
        if depth > MAX_FLOOR_NESTING || size > MAX_FLOOR_SIZE {
            return Err(Error::new(ErrorKind::Limit, "the floors of a polynomial are nested too deeply"));
        }
        tick(size as u64 / 4)?;
        Ok(Atom::Floor(Arc::new(Floor { depth, size, argument: self })).into())
    }

    /// The same function, with fewer terms if the remainders of its floors allow.
    ///
    /// The remainder `r` of a division by `d` is a root of `r (r - 1) .. (r - d + 1)`. That gives the
    /// power `d` of the floor in terms of lower ones, and terms that cancel in value then often do in form.
    pub fn shortened(&self) -> Result<Self> {
        let mut reduced = self.clone();
        loop {
            let runs = reduced.terms().iter().flat_map(|(monomial, _)| monomial.chunk_by(PartialEq::eq));
            let reducible = runs.filter_map(|run| match &run[0] {
                Atom::Floor(floor) if floor.argument.denominator <= run.len() as i64 => {
                    Some((floor.clone(), run.len()))
                }
                _ => None,
            });
            // A floor is greater than those in it, so no rewrite brings back what an earlier one removed.
            let Some((floor, exponent)) = reducible.max() else {
                return Ok(if reduced.terms().len() < self.terms().len() { reduced } else { self.clone() });
            };
            let (atom, divisor) = (Atom::Floor(floor.clone()), &floor.argument.denominator);
            let (mut zero, gap) = (Self::one(), Self::from(atom.clone()).minus(&floor.argument)?);
            for at in (0..exponent).map(Int::from) {
                let shift = Self::from(at.clone()).scaled(&Int::ONE, divisor);
                zero = zero.times(&if at < *divisor { gap.plus(&shift)? } else { atom.clone().into() })?;
            }
            if let Some((_, leading)) = reduced.collected(|other| *other == atom).pop() {
                reduced = reduced.minus(&leading.times(&zero)?)?;
            }
            if reduced.terms().len() > 8 * self.terms().len() {
                return Ok(self.clone());
            }
        }
    }

    /// As a polynomial in the atoms that `picks` accepts: its monomials, with their coefficients.
    pub fn collected(&self, mut picks: impl FnMut(&Atom) -> bool) -> Vec<(Monomial, Self)> {
        let mut groups: BTreeMap<Monomial, Vec<Term>> = BTreeMap::new();
        for (monomial, coefficient) in self.terms() {
            let (picked, rest) = monomial.iter().cloned().partition(&mut picks);
            groups.entry(picked).or_default().push((rest, coefficient.clone()));
        }
        groups
            .into_iter()
            .map(|(picked, terms)| (picked, Self::new(terms, self.denominator.clone())))
            .collect()
    }

    /// Replaces, all at once, the atoms for which `value` has one. It does not look into floors.
    pub fn with_atoms(&self, mut value: impl FnMut(&Atom) -> Result<Option<Self>>) -> Result<Self> {
        let mut values = BTreeMap::new();
        for atom in self.atoms() {
            if !values.contains_key(atom) {
                values.insert(atom, value(atom)?);
            }
        }
        if values.values().all(Option::is_none) {
            return Ok(self.clone());
        }
        // The monomials come sorted, so each shares a prefix, and its product, with the one before.
        let (mut previous, mut prefixes, mut addends) = (Monomial::new(), vec![Self::one()], Vec::new());
        for (monomial, coefficient) in self.collected(|atom| values[atom].is_some()) {
            let shared = previous.iter().zip(&monomial).take_while(|(a, b)| a == b).count();
            prefixes.truncate(1 + shared);
            for factor in monomial[shared..].iter().filter_map(|atom| values[atom].as_ref()) {
                prefixes.push(prefixes[prefixes.len() - 1].times(factor)?);
            }
            addends.push(coefficient.times(&prefixes[monomial.len()])?);
            previous = monomial;
        }
        Self::sum(&addends)
    }

    /// Replaces, also within floors, the variables for which `value` has one of degree at most one.
    pub fn substituted(&self, value: &impl Fn(usize) -> Option<Self>) -> Result<Self> {
        self.with_atoms(|atom| match atom {
            Atom::Var(var) => Ok(value(*var)),
            Atom::Floor(floor) => {
                let argument = floor.argument.substituted(value)?;
                (argument != floor.argument).then(|| argument.floor()).transpose()
            }
        })
    }

    /// The same function with the constant and the variables at `columns`. The floors keep their
    /// arguments, which may then not be the canonical ones.
    pub fn rearranged(&self, columns: &[usize]) -> Self {
        let moved = |atom: &Atom| match atom {
            Atom::Var(var) => Atom::Var(columns[1 + var] - 1),
            Atom::Floor(floor) => {
                Atom::Floor(Arc::new(Floor { argument: floor.argument.rearranged(columns), ..**floor }))
            }
        };
        let term = |(monomial, coefficient): &Term| {
            let mut monomial: Monomial = monomial.iter().map(moved).collect();
            monomial.sort_unstable();
            (monomial, coefficient.clone())
        };
        Self::new(self.terms().iter().map(term).collect(), self.denominator.clone())
    }

    pub fn eval(&self, point: &[Int]) -> Rational {
        let factor = |atom: &Atom| match atom {
            Atom::Var(var) => point[*var].clone(),
            Atom::Floor(floor) => crate::solve::floor(&floor.argument.eval(point)),
        };
        let term =
            |(monomial, coefficient): &Term| monomial.iter().map(factor).product::<Int>() * coefficient;
        Rational::new(self.terms().iter().map(term).sum(), self.denominator.clone())
    }
}
