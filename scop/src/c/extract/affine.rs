//! Reads integers as polynomials of counters and inputs, and conditions as formulas.

use super::assumptions::Duty;
use super::definitions::Meaning;
use super::formula::{Formula, Term};
use super::polynomial::{Atom, Poly};
use super::{Extractor, Lesson, Outcome, Stop};
use crate::c::syntax::{Binary, ExprId, ExprKind, Storage, Unary};
use crate::c::types::{Integer, Kind, Type};

/// A polynomial that equals a value modulo 2 to the width of its type. Sums and products respect
/// that, so wrap-around need only be ruled out where a value is compared, divided or widened.
pub struct Congruent {
    pub poly: Poly,
    /// Whether it is the value itself.
    pub exact: bool,
}

fn exactly(poly: Poly) -> Congruent {
    Congruent { poly, exact: true }
}

fn integer_type(ty: &Type) -> Option<Integer> {
    match ty.kind {
        Kind::Bool => Some(Integer { bits: 8, signed: false }),
        _ => ty.integer(),
    }
}

const AFFINE_HELP: &str = "bounds may add counters and values that the region does not change, and scale or divide them by constants";

impl Extractor<'_> {
    /// The value of an integer, of degree at most one.
    pub(super) fn affine(&mut self, expr: ExprId) -> Outcome<Poly> {
        let direct = self.attempt(|this| {
            let poly = this.exact(expr)?;
            match this.linear(&poly)? {
                Some(poly) => Ok(poly),
                None => this.refuse_with(expr, "this product of variables is not affine", AFFINE_HELP),
            }
        })?;
        match direct {
            Ok(poly) => Ok(poly),
            Err(obstacle) => Ok(self.attempt(|this| this.computed(expr))?.map_err(|_| obstacle)?),
        }
    }

    /// The value of an integer, on the assumption that it did not wrap around.
    pub(super) fn exact(&mut self, expr: ExprId) -> Outcome<Poly> {
        let Congruent { poly, exact } = self.congruent(expr)?;
        let Some(ty) = integer_type(&self.code[expr].ty).filter(|_| !exact) else {
            return Ok(poly);
        };
        if let Some(value) = poly.as_constant() {
            return Ok(ty.wrap(value).into());
        }
        // A narrow type wraps around for ordinary values, so an invariant is better computed than assumed not to.
        let range = Formula::All(vec![
            Formula::at_most(&ty.min().into(), &poly),
            Formula::at_most(&poly, &ty.max().into()),
        ]);
        if ty.bits < 32 && poly.depth() == 0 && poly.degree() == 1 && !self.is_certain(&range)? {
            return self.computed(expr);
        }
        if self.oblige_within(&poly, ty.min(), ty.max())? {
            Ok(poly)
        } else {
            self.refuse(expr, "this product of counters may wrap around")
        }
    }

    /// Requires `low <= poly <= high`. For `q * stride + r`, bounds on the three parts imply it.
    fn oblige_within(&mut self, poly: &Poly, low: i128, high: i128) -> Outcome<bool> {
        if let Some(poly) = self.linear(poly)? {
            let bounds = vec![Formula::at_most(&low.into(), &poly), Formula::at_most(&poly, &high.into())];
            self.oblige(Duty::Holds(Formula::All(bounds)));
            return Ok(true);
        }
        let strides = poly.strides().unwrap_or_default().into_iter().filter(|s| s.degree() > 0);
        let Some(stride) = strides.min_by_key(Poly::degree) else {
            return Ok(false);
        };
        let is_negative = stride.leading_term().is_some_and(|(_, coefficient)| coefficient < 0);
        let stride = if is_negative { stride.neg() } else { stride };
        let Some((mut quotient, mut remainder)) = poly.divide(&stride) else {
            return Ok(false);
        };
        // Division reads `i * n + (n - 1 - j)` as row `i + 1`, and a column below zero.
        if remainder.degree() <= 1 && self.is_certain(&Formula::less(&remainder, &0.into()))? {
            (quotient, remainder) = (quotient.plus(-1), remainder.add(&stride));
        }
        let most = (high / 2).isqrt();
        let least = |most: i128| if low < 0 { -most } else { 0 };
        Ok(most > 1
            && !quotient.is_zero()
            && self.oblige_within(&stride, least(most), most)?
            && self.oblige_within(&quotient, least(most), most)?
            && self.oblige_within(&remainder, least(high / 2), high / 2)?)
    }

    pub(super) fn congruent(&mut self, expr: ExprId) -> Outcome<Congruent> {
        let Some(ty) = integer_type(&self.code[expr].ty) else {
            return self.refuse_with(expr, "this is not an integer", AFFINE_HELP);
        };
        let value = match self.attempt(|this| this.descend(expr, |this| this.operation(expr, ty)))? {
            Ok(value) => value,
            Err(obstacle) => exactly(self.attempt(|this| this.computed(expr))?.map_err(|_| obstacle)?),
        };
        if !value.poly.is_tame() {
            return self.refuse(expr, "this expression has too many or too large terms");
        }
        if value.exact {
            return Ok(value);
        }
        let nearest = Integer { signed: true, ..ty };
        let poly = value.poly.terms().map(|(monomial, c)| (monomial, nearest.wrap(c))).collect();
        Ok(Congruent { poly, exact: false })
    }

    fn operation(&mut self, expr: ExprId, ty: Integer) -> Outcome<Congruent> {
        let code = self.code;
        // Signed arithmetic is exact, since overflow would be undefined.
        let exact = ty.signed && !self.flags.signed_wraps;
        let operand = |this: &mut Self, operand| {
            if exact { this.exact(operand) } else { Ok(this.congruent(operand)?.poly) }
        };
        let poly = match code[expr].kind {
            ExprKind::Int(value) => return Ok(exactly(value.into())),
            ExprKind::Load(object) => return self.integer_object(expr, object),
            ExprKind::Exact(operand) => return self.exact(operand).map(exactly),
            ExprKind::Steady(operand) => return self.ahead(|this| this.congruent(operand)),
            ExprKind::Extent(extent) => return self.extent(extent).map(exactly),
            ExprKind::Difference(a, _) if self.has_variable_pointee(a) => {
                let cause = "a difference of pointers to objects of no fixed size is not modelled";
                return self.refuse_with(expr, cause, "count the rows in an integer");
            }
            ExprKind::Difference(a, b) => return self.difference(a, b).map(exactly),
            ExprKind::Trips(ref head) => return self.trips(head).map(exactly),
            ExprKind::Repeated(count, step) => {
                let count = self.affine(count)?;
                let step = self.under(Some(Formula::less(&0.into(), &count)), |this| this.exact(step))?;
                return self
                    .multiply(&count, &step)
                    .map_or_else(|| self.not_affine(expr), |it| Ok(exactly(it)));
            }
            ExprKind::Cast(source) if !matches!(code[expr].ty.kind, Kind::Bool) => {
                return self.conversion(source, ty);
            }
            ExprKind::Unary(Unary::Negate, a) => Some(operand(self, a)?.neg()),
            ExprKind::Unary(Unary::Complement, a) => Some(operand(self, a)?.neg().plus(-1)),
            ExprKind::Binary(Binary::Add, a, b) => Some(operand(self, a)?.add(&operand(self, b)?)),
            ExprKind::Binary(Binary::Sub, a, b) => Some(operand(self, a)?.sub(&operand(self, b)?)),
            ExprKind::Binary(Binary::Mul, a, b) => {
                let (a, b) = (operand(self, a)?, operand(self, b)?);
                self.multiply(&a, &b)
            }
            ExprKind::Binary(Binary::Shl, a, b) => {
                let factor = Poly::from(1 << self.shift_count(b, ty)?);
                // gcc and clang let a signed shift lose bits.
                let poly = self.congruent(a)?.poly.mul(&factor);
                return poly
                    .map_or_else(|| self.not_affine(expr), |poly| Ok(Congruent { poly, exact: false }));
            }
            ExprKind::Binary(operator @ (Binary::Div | Binary::Rem | Binary::Shr | Binary::BitAnd), a, b) => {
                return self.division(expr, operator, (a, b), ty).map(exactly);
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let condition = self.formula(condition)?;
                let then = self.under(Some(condition.clone()), |this| this.affine(then))?;
                let otherwise = self.under(Some(condition.not()), |this| this.affine(otherwise))?;
                return Ok(exactly(self.term(Term::Select(condition, then, otherwise))));
            }
            ExprKind::Cast(source) => return self.truth_value(source),
            ExprKind::Unary(Unary::Not, _) | ExprKind::Binary(Binary::And | Binary::Or, ..) => {
                return self.truth_value(expr);
            }
            ExprKind::Binary(operator, a, _) if operator.is_comparison() && !code[a].ty.is_floating() => {
                return self.truth_value(expr);
            }
            _ => None,
        };
        poly.map_or_else(|| self.not_affine(expr), |poly| Ok(Congruent { poly, exact }))
    }

    /// Where a number of iterations is a factor, it is assumed that its loop does not end before its start.
    fn multiply(&mut self, a: &Poly, b: &Poly) -> Option<Poly> {
        let product = a.mul(b)?;
        if a.degree() == 0 || b.degree() == 0 {
            return Some(product);
        }
        product.substitute(|atom| {
            let count = self.trip_counts.get(&atom.into())?.clone();
            self.oblige(Duty::Holds(Formula::NonNegative(count.clone())));
            Some(count)
        })
    }

    fn not_affine<T>(&self, expr: ExprId) -> Outcome<T> {
        self.refuse_with(expr, "this operation is not affine", AFFINE_HELP)
    }

    fn truth_value(&mut self, condition: ExprId) -> Outcome<Congruent> {
        let condition = self.formula(condition)?;
        Ok(exactly(self.term(Term::Select(condition, 1.into(), 0.into()))))
    }

    fn conversion(&mut self, source: ExprId, to: Integer) -> Outcome<Congruent> {
        let Some(from) = integer_type(&self.code[source].ty) else {
            return self.not_affine(source);
        };
        let value = if to.bits > from.bits { exactly(self.exact(source)?) } else { self.congruent(source)? };
        Ok(Congruent { exact: value.exact && to.holds(from.min()) && to.holds(from.max()), ..value })
    }

    fn shift_count(&mut self, count: ExprId, ty: Integer) -> Outcome<i128> {
        let known = self.exact(count)?.as_constant().filter(|count| (0..ty.bits.into()).contains(count));
        known.map_or_else(|| self.not_affine(count), Ok)
    }

    /// `/` and `%` round toward zero; `>>`, and `&` with a mask of low bits, round down.
    fn division(
        &mut self,
        expr: ExprId,
        operator: Binary,
        (a, b): (ExprId, ExprId),
        ty: Integer,
    ) -> Outcome<Poly> {
        let divisor = match operator {
            Binary::Shr => Some(1 << self.shift_count(b, ty)?),
            Binary::BitAnd => {
                self.exact(b)?.as_constant().map(|mask| mask + 1).filter(|n| n.count_ones() == 1)
            }
            _ => self.exact(b)?.as_constant().filter(|&divisor| divisor != 0),
        };
        let Some(divisor) = divisor else {
            return self.not_affine(expr);
        };
        let dividend = self.affine(a)?;
        let mut quotient = self.term(Term::Floor(dividend.clone(), divisor.abs()));
        let non_negative = Formula::NonNegative(dividend.clone());
        if ty.signed && matches!(operator, Binary::Div | Binary::Rem) && !self.is_certain(&non_negative)? {
            let ceiling = self.term(Term::Floor(dividend.neg(), divisor.abs())).neg();
            quotient = self.term(Term::Select(non_negative, quotient, ceiling));
        }
        match operator {
            Binary::Div | Binary::Shr => Ok(if divisor < 0 { quotient.neg() } else { quotient }),
            _ => match quotient.mul(&divisor.abs().into()) {
                Some(multiple) => Ok(dividend.sub(&multiple)),
                None => self.not_affine(expr),
            },
        }
    }

    fn integer_object(&mut self, load: ExprId, object: ExprId) -> Outcome<Congruent> {
        let code = self.code;
        if let Some(symbol) = code.plain_variable(object)
            && let Some(definition) = self.definition_of(symbol)?
        {
            match definition.meaning {
                Meaning::Counter(value) => return self.counter_value(load, &value).map(exactly),
                Meaning::Assigned { value, is_data: false, .. } => {
                    return self.looking_back(definition.point, |this| this.congruent(value));
                }
                Meaning::Either(condition, arms) => {
                    return Ok(exactly(
                        match self.in_arms(symbol, &condition, arms, |this| this.exact(load))? {
                            (only, None) => only,
                            (a, Some(b)) => match (self.linear(&a)?, self.linear(&b)?) {
                                (Some(a), Some(b)) => self.term(Term::Select(condition, a, b)),
                                _ => return self.not_affine(load),
                            },
                        },
                    ));
                }
                _ => {}
            }
        } else if let ExprKind::Variable(symbol) = code[object].kind {
            let variable = &code[symbol];
            let is_fixed = || match variable.storage {
                // A clause may give each thread a copy with another value.
                Storage::Automatic if !variable.escapes && !variable.observed => {
                    !variable.is_written_in(&(0..usize::MAX))
                }
                _ => variable.ty.constant && !variable.aliased,
            };
            let initial = variable.initializer.and_then(|value| code.constant(value));
            if let Some(value) = initial.filter(|_| !variable.ty.volatile && is_fixed()) {
                return Ok(exactly(value.into()));
            }
        }
        let input = self.invariant_object(object)?;
        Ok(exactly(self.parameter(input)?))
    }

    pub(super) fn counter_value(&self, at: ExprId, counter: &Poly) -> Outcome<Poly> {
        let first = |atom| match atom {
            Atom::Counter(position) if self.is_first_iteration => Some(self.first_values[position].clone()),
            _ => None,
        };
        counter.substitute(first).map_or_else(|| self.not_affine(at), Ok)
    }

    /// Starts again if a condition fails to be affine only as a counter is scaled by an input, such as the
    /// stride of a convolution. An input that bounds a loop around it is a length, and seldom 1.
    pub(super) fn suspect_unit_stride(&mut self, condition: ExprId) -> Outcome<()> {
        let code = self.code;
        match code[condition].kind {
            ExprKind::Unary(Unary::Not, a) => self.suspect_unit_stride(a),
            ExprKind::Binary(Binary::And | Binary::Or, a, b) => {
                self.suspect_unit_stride(a).and_then(|()| self.suspect_unit_stride(b))
            }
            ExprKind::Binary(operator, a, b) if operator.is_comparison() && code[a].ty.is_integral() => {
                let difference =
                    self.attempt(|this| Ok(this.congruent(a)?.poly.sub(&this.congruent(b)?.poly)))?;
                self.pending.clear();
                let sizes = self.parameters_of(&self.place.iterations);
                let strides = difference.ok().and_then(|poly| poly.strides()).unwrap_or_default();
                let mut monomials = strides.iter().flat_map(Poly::terms).filter(|term| !term.0.is_empty());
                match (monomials.next().as_ref().map(|term| &term.0[..]), monomials.next()) {
                    (Some(&[Atom::Input(input)]), None) if !sizes.contains(&input) => {
                        Err(Stop::Again(vec![Lesson::UnitStride(self.inputs[input.0].input.name.clone())]))
                    }
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    /// Where a scalar is not zero.
    pub(super) fn formula(&mut self, expr: ExprId) -> Outcome<Formula> {
        self.descend(expr, |this| this.condition_at_root(expr))
    }

    fn condition_at_root(&mut self, expr: ExprId) -> Outcome<Formula> {
        let code = self.code;
        Ok(match code[expr].kind {
            ExprKind::Unary(Unary::Not, operand) => self.formula(operand)?.not(),
            ExprKind::Binary(Binary::And, a, b) => {
                let a = self.formula(a)?;
                let b = self.under(Some(a.clone()), |this| this.formula(b))?;
                Formula::All(vec![a, b])
            }
            ExprKind::Binary(Binary::Or, a, b) => {
                let a = self.formula(a)?;
                let b = self.under(Some(a.not()), |this| this.formula(b))?;
                Formula::Any(vec![a, b])
            }
            ExprKind::Binary(operator, a, b) if operator.is_comparison() && !code[a].ty.is_floating() => {
                let (a, b) = if code[a].ty.is_integral() && code[b].ty.is_integral() {
                    (self.affine(a)?, self.affine(b)?)
                } else if self.is_null(a) || self.is_null(b) {
                    let is_set = self.is_set(if self.is_null(a) { b } else { a })?;
                    return match operator {
                        Binary::Ne => Ok(is_set),
                        Binary::Eq => Ok(is_set.not()),
                        _ => self.not_affine(expr),
                    };
                } else {
                    let difference = self.difference(a, b)?;
                    (self.linear(&difference)?.map_or_else(|| self.not_affine(expr), Ok)?, Poly::default())
                };
                match operator {
                    Binary::Lt => Formula::less(&a, &b),
                    Binary::Le => Formula::at_most(&a, &b),
                    Binary::Gt => Formula::less(&b, &a),
                    Binary::Ge => Formula::at_most(&b, &a),
                    Binary::Eq => Formula::Zero(a.sub(&b)),
                    _ => Formula::NonZero(a.sub(&b)),
                }
            }
            _ if code[expr].ty.pointee().is_some() => self.is_set(expr)?,
            ExprKind::Steady(operand) => self.ahead(|this| this.formula(operand))?,
            _ => Formula::NonZero(self.affine(expr)?),
        })
    }
}
