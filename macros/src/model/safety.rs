//! Shows that the source cannot panic, or finds the tests under which it cannot.
//!
//! A nest can panic in an index, a slice, an adapter, a division, a shift, `clamp`, and with overflow
//! checks in arithmetic. If none of these fails, it runs to its end, and only its results can be seen.
//!
//! - In an index every operation must stay within its type, in any build, so that it equals its
//!   polynomial. Limits on the sizes rule out large values, and requirements rule out negative ones.
//! - An affine requirement becomes an assumption of the model, exactly. Any other is split into
//!   subscripts that are affine, and each of those is bounded.
//! - Arithmetic on data is bounded by intervals, which start from the ranges of the types.

use polyloom_scop::{BinaryOp, Type};
use proc_macro2::Span;

use super::delinearize::Layout;
use super::intervals::{self, ANYTHING, Interval, contains};
use super::{Greatest, Modeller, Reach, not_affine};
use crate::nest::{Expr, Kind};
use crate::polynomial::{Atom, Operation, Polynomial};
use crate::refusal::{Refusal, Result, ensure};
use crate::types::{Primitive, TypeId};

/// No size starts with a higher limit. It is the backend's too.
const MAX_SIZE: i128 = 1 << 40;
/// With a lower limit on a size, optimized code would hardly ever run.
const MIN_LIMIT: i128 = 16;

impl Modeller<'_> {
    /// Whether its form alone shows that.
    pub(super) fn is_non_negative(&self, polynomial: &Polynomial) -> bool {
        let all = |operands: &[Polynomial]| operands.iter().all(|operand| self.is_non_negative(operand));
        let of_atom = |atom: &Atom| match atom {
            Atom::Root(root) => !self.nest.types.get(self.nest.roots[*root].element).ty.is_signed(),
            Atom::Counter(counter) => all(&self.bounds[counter][..1]),
            Atom::Compound(Operation::Max, operands) => all(&operands[..1]) || all(&operands[1..]),
            Atom::Compound(Operation::IsZero | Operation::IsNonNegative, _) => true,
            _ => all(atom.operands()),
        };
        polynomial.terms().all(|(_, coefficient)| coefficient > 0) && polynomial.atoms().all(of_atom)
    }

    fn require_non_negative(&mut self, value: Polynomial, source: &Expr) -> Result<()> {
        let fails = || {
            Refusal::new(
                source.span,
                "this is out of range in some iteration, whatever the sizes",
                "check its bounds",
            )
        };
        if self.is_non_negative(&value) || !self.known.non_negative.insert(value.clone()) {
            return Ok(());
        }
        if value.is_invariant() {
            ensure(value.as_constant().is_none(), fails)?;
            self.tests.non_negative.insert(value);
            return Ok(());
        }
        if value.is_affine() {
            self.builder.require(self.index(&value).ge(0));
            return ensure(self.builder.is_reachable(), fails);
        }
        let Layout { extents, subscripts } =
            Layout::of(&[value], &self.bounds).ok_or_else(|| not_affine(source))?;
        extents
            .into_iter()
            .chain(subscripts.concat())
            .try_for_each(|part| self.require_non_negative(part, source))
    }

    /// A bound on the absolute value under the limits so far. It notes the sizes that this rests on.
    fn magnitude(&mut self, value: &Polynomial, sizes: &mut Vec<Atom>) -> Result<i128> {
        polyloom_presburger::tick(1)?;
        let mut sum = 0_i128;
        for (monomial, coefficient) in value.terms() {
            let mut product = coefficient.abs();
            for atom in monomial {
                let parts = match atom {
                    Atom::Counter(counter) => self.bounds[counter].to_vec(),
                    Atom::Compound(Operation::IsZero | Operation::IsNonNegative, _) => vec![1.into()],
                    Atom::Compound(Operation::Quotient, operands) => operands[..1].to_vec(),
                    Atom::Compound(_, operands) => operands.to_vec(),
                    size => {
                        sizes.push(size.clone());
                        vec![(*self.tests.limits.entry(size.clone()).or_insert(MAX_SIZE)).into()]
                    }
                };
                let largest =
                    parts.iter().try_fold(0, |most, part| self.magnitude(part, sizes).map(|it| it.max(most)));
                product = product.saturating_mul(largest?);
            }
            sum = sum.saturating_add(product);
        }
        Ok(sum)
    }

    /// Lowers the limits on the sizes, the highest first, until the absolute value is at most `most`.
    fn limit(&mut self, value: &Polynomial, most: i128, span: Span) -> Result<()> {
        loop {
            let mut sizes = Vec::new();
            if self.magnitude(value, &mut sizes)? <= most {
                return Ok(());
            }
            let limits = self
                .tests
                .limits
                .iter_mut()
                .filter(|(size, limit)| sizes.contains(size) && **limit > MIN_LIMIT);
            let overflow =
                || Refusal::new(span, "this may overflow its type even at small sizes", "use a wider type");
            *limits.map(|(_, limit)| limit).max().ok_or_else(overflow)? /= 2;
        }
    }

    /// Requires an expression to equal its polynomial, and not to panic.
    pub(super) fn check_index(&mut self, expr: &Expr) -> Result<()> {
        if let (Kind::Select, [condition, sides @ ..]) = (&expr.kind, &expr.operands[..]) {
            self.check_index(condition)?;
            let holds = self.affine(condition)?;
            let mut sides = sides.iter().zip([true, false]).filter(|(side, _)| side.size > 1);
            return sides
                .try_for_each(|(side, wanted)| self.when(&holds, wanted, |this| this.check_index(side)));
        }
        expr.operands.iter().try_for_each(|operand| self.check_index(operand))?;
        let is_from_iterator = |it: &Expr| it.ty == TypeId::EXACT;
        let (nest, primitive) = (self.nest, self.nest.type_of(expr));
        let may_be_negative = match expr.kind {
            _ if is_from_iterator(expr) => return Ok(()),
            Kind::Binary(BinaryOp::Div | BinaryOp::Rem) => {
                return self.require_non_negative(Polynomial::of(&expr.operands[1], nest)?.offset(-1), expr);
            }
            Kind::Cast if is_from_iterator(&expr.operands[0]) => return Ok(()),
            Kind::Cast => nest.type_of(&expr.operands[0]).ty.is_signed(),
            Kind::Binary(op) | Kind::Wrapping(op) if primitive.ty != Type::Bool => op == BinaryOp::Sub,
            Kind::Neg | Kind::Integer(_) => true,
            _ => return Ok(()),
        };
        let (value, (least, greatest)) = (Polynomial::of(expr, nest)?, primitive.range().unwrap_or_default());
        self.limit(&value, greatest, expr.span)?;
        if least == 0 && may_be_negative { self.require_non_negative(value, expr) } else { Ok(()) }
    }

    /// Requires an expression not to panic, and returns the values that it can have.
    pub(super) fn check(&mut self, expr: &Expr) -> Result<Interval> {
        let (nest, primitive) = (self.nest, self.nest.type_of(expr));
        let range = primitive.range().unwrap_or(ANYTHING);
        let is_affine_condition = |it: &Expr| Polynomial::of_affine_condition(it, nest);
        let operands = match (&expr.kind, &expr.operands[..]) {
            _ if primitive == Primitive::ANY_INTEGER && Polynomial::of(expr, nest).is_err() => {
                let reason = "nothing in the file tells the type of this number";
                return Err(Refusal::new(
                    expr.span,
                    reason,
                    "give the values that it comes from a type in a `let`",
                ));
            }
            (Kind::Load(_), _) => return Ok(range),
            (Kind::Local(local), _) => return Ok(self.intervals.get(local).copied().unwrap_or(range)),
            _ if [Primitive::EXACT, Primitive::ANY_INTEGER].contains(&primitive)
                || primitive == Primitive::BOOL && is_affine_condition(expr).is_some() =>
            {
                return self.check_index(expr).map(|()| range);
            }
            (Kind::Select, [condition, sides @ ..]) if let Some(holds) = is_affine_condition(condition) => {
                let mut operands = vec![self.check(condition)?, range, range];
                for (position, side) in sides.iter().enumerate() {
                    self.when(&holds, position == 0, |this| {
                        this.check(side).map(|it| operands[position + 1] = it)
                    })?;
                }
                operands
            }
            (_, operands) => operands.iter().map(|operand| self.check(operand)).collect::<Result<_>>()?,
        };
        if primitive.ty.is_float() {
            return Ok(ANYTHING);
        }
        let exact = intervals::of_operation(&expr.kind, &operands);
        let bits = 8 * i128::from(primitive.ty.bytes());
        match (&expr.kind, &expr.operands[..]) {
            (Kind::Binary(BinaryOp::Div | BinaryOp::Rem), [_, divisor])
                if operands[1].0 < 1 && operands[1].1 > -2 =>
            {
                self.or_as_index(
                    divisor,
                    "this divisor may be zero or -1",
                    "divide by a literal, a size or `x.max(1)`",
                )?;
                self.require_non_negative(Polynomial::of(divisor, nest)?.offset(-1), divisor)?;
            }
            (Kind::Binary(BinaryOp::Shl | BinaryOp::Shr), [_, count])
                if !contains((0, bits - 1), operands[1]) =>
            {
                self.or_as_index(count, "this shift may be too long", "mask its count")?;
                let value = Polynomial::of(count, nest)?;
                self.require_non_negative(value.scaled(-1).offset(bits - 1), count)?;
                self.require_non_negative(value, count)?;
            }
            (Kind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) | Kind::Neg, _)
                if self.checks_overflow && !contains(range, exact) =>
            {
                let remedy = "use a wider type, or `wrapping_add` and its kin";
                self.or_as_index(expr, "this may overflow, which panics in this build", remedy)?;
            }
            _ => {}
        }
        Ok(if contains(range, exact) { exact } else { range })
    }

    /// Where intervals prove too little, a test can help if the value depends on no data.
    fn or_as_index(&mut self, expr: &Expr, reason: &str, remedy: &str) -> Result<()> {
        ensure(Polynomial::of(expr, self.nest).is_ok(), || Refusal::new(expr.span, reason, remedy))?;
        self.check_index(expr)
    }

    pub(super) fn require_at_most(&mut self, a: &Expr, b: &Expr) -> Result<()> {
        let nest = self.nest;
        let unordered = || {
            Refusal::new(
                a.span,
                "these bounds may be out of order",
                "use literals, or variables from outside",
            )
        };
        if nest.type_of(a).ty.is_float() {
            let is_fixed = |it: &Expr| match it.kind {
                Kind::Load(root) => it.operands.is_empty() && !nest.roots[root].is_written,
                _ => matches!(it.kind, Kind::Float(_)),
            };
            self.tests.ordered.push([a.clone(), b.clone()]);
            return ensure(is_fixed(a) && is_fixed(b), unordered);
        }
        if self.check(a)?.1 <= self.check(b)?.0 {
            return Ok(());
        }
        let difference = Polynomial::of(b, nest)?.minus(&Polynomial::of(a, nest)?);
        self.check_index(a).and_then(|()| self.check_index(b))?;
        self.require_non_negative(difference, a)
    }

    pub(super) fn require_within(&mut self, root: usize, dimension: usize, end: &Expr) -> Result<()> {
        let last = Polynomial::of(end, self.nest)?.offset(-1);
        self.check_index(end)?;
        if self.known.reaches.insert((root, dimension, last.clone())) {
            let is_row = dimension == 0 && self.nest.roots[root].has_row_table();
            let negated = is_row.then(|| self.greatest(last.scaled(-1), end)).transpose()?;
            let greatest = self.greatest(last, end)?;
            self.tests.reaches.push(Reach { root, dimension, greatest, negated });
        }
        Ok(())
    }

    fn greatest(&mut self, index: Polynomial, source: &Expr) -> Result<Greatest> {
        let layout = match index.is_affine() {
            true => Layout { extents: Vec::new(), subscripts: vec![vec![index]] },
            false => Layout::of(&[index], &self.bounds).ok_or_else(|| not_affine(source))?,
        };
        let (mut stride, mut greatest) =
            (Polynomial::from(1), Greatest { offset: 0.into(), terms: Vec::new() });
        for (dimension, subscript) in layout.subscripts[0].iter().enumerate().rev() {
            let (varying, fixed) = subscript.split();
            if !self.known.greatest.contains_key(&varying) {
                let function = self.builder.greatest(self.index(&varying));
                self.known.greatest.insert(varying.clone(), function);
            }
            // There is no function only after a mistake, which the builder reports in the end.
            greatest
                .terms
                .extend(self.known.greatest[&varying].clone().map(|function| (stride.clone(), function)));
            greatest.offset = greatest.offset.plus(&fixed.times(&stride));
            if let Some(extent) = dimension.checked_sub(1).map(|inner| &layout.extents[inner]) {
                self.require_non_negative(extent.clone(), source)?;
                stride = stride.times(extent);
            }
        }
        Ok(greatest)
    }
}
