//! Arithmetic on complex numbers, after Annex G of C11.

use super::{Lowered, Lowering};
use crate::c::normal::{Otherwise, Step};
use crate::c::syntax::{Binary, ExprId, ExprKind, Unary};

impl Lowering<'_> {
    /// The real and the imaginary part of a conversion, or of an operation with a complex result.
    pub(super) fn complex_operation(&mut self, expr: ExprId) -> Lowered<Vec<ExprId>> {
        let (node, operands) = (&self.unit[expr], self.unit[expr].kind.operands());
        if let Some(&other) = operands
            .iter()
            .find(|it| !self.unit[**it].ty.is_arithmetic() && self.unit[**it].ty.part().is_none())
        {
            return self.unsupported(other);
        }
        let parts = self.unsequenced(&operands, Self::parts)?;
        let slices: Vec<&[ExprId]> = parts.iter().map(Vec::as_slice).collect();
        Ok(match (&node.kind, &slices[..]) {
            (ExprKind::Cast(from), [parts]) => self.converted(parts.to_vec(), &self.unit[*from].ty, &node.ty),
            (ExprKind::Unary(Unary::Negate, _), &[&[a, b]]) => vec![self.negated(a), self.negated(b)],
            (ExprKind::Unary(Unary::Complement, _), &[&[a, b]]) => vec![a, self.negated(b)],
            (ExprKind::Binary(Binary::Mul, ..), &[&[a, b], &[c, d]]) => self.complex_product([a, b, c, d]),
            (&ExprKind::Binary(operator, ..), [left, right]) => {
                let real = self.code.binary(operator, left[0], right[0]);
                let imaginary = match (operator, left.get(1), right.get(1)) {
                    (Binary::Add | Binary::Sub, Some(&b), None) | (Binary::Add, None, Some(&b)) => b,
                    (Binary::Sub, None, Some(&d)) => self.negated(d),
                    _ => self.code.binary(operator, left[left.len() - 1], right[right.len() - 1]),
                };
                vec![real, imaginary]
            }
            _ => return self.unsupported(expr),
        })
    }

    pub(super) fn negated(&mut self, value: ExprId) -> ExprId {
        self.code.like(value, ExprKind::Unary(Unary::Negate, value))
    }

    /// `(a + bi)(c + di)` as at school.
    fn plain_product(&mut self, [a, b, c, d]: [ExprId; 4]) -> [ExprId; 2] {
        let [ac, bd, ad, bc] =
            [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.code.binary(Binary::Mul, x, y));
        [self.code.binary(Binary::Sub, ac, bd), self.code.binary(Binary::Add, ad, bc)]
    }

    /// Where both parts come out as NaN, C tries again to find an infinity. That cannot happen to finite
    /// operands: `ac` and `bd` have the same sign exactly if `ad` and `bc` do.
    fn complex_product(&mut self, operands: [ExprId; 4]) -> Vec<ExprId> {
        // clang fuses none of these products.
        self.code.joins_products = true;
        let operands = operands.map(|operand| self.saved(operand));
        let result = self.plain_product(operands).map(|part| self.saved(part));
        if self.recovers_infinities() {
            let each = operands.map(|operand| {
                let zero = self.code.binary(Binary::Sub, operand, operand);
                self.compared(Binary::Eq, zero, 0.0)
            });
            let are_finite = self.joined(Binary::And, &each);
            let recovery = self.apart(|this| {
                this.recover_infinities(operands, result);
                Ok(())
            });
            let otherwise = recovery.map_or_else(Otherwise::Decline, |((), steps)| Otherwise::Run(steps));
            self.steps.push(Step::Expect(are_finite, otherwise));
        }
        result.to_vec()
    }

    fn recovers_infinities(&self) -> bool {
        let macros = &self.around.tokens.macros;
        let is_zero = |name| macros.get(name).is_some_and(|it| it.value == "0");
        // That is how gcc shows `-fcx-limited-range` and `-fcx-fortran-rules`.
        let is_limited = is_zero("__GCC_IEC_559_COMPLEX") && !is_zero("__GCC_IEC_559");
        !is_limited && !macros.contains_key("__FAST_MATH__")
    }

    fn compared(&mut self, operator: Binary, value: ExprId, constant: f64) -> ExprId {
        let constant = self.code.like(value, ExprKind::Float(constant));
        self.code.binary(operator, value, constant)
    }

    fn joined(&mut self, operator: Binary, conditions: &[ExprId]) -> ExprId {
        conditions[1..].iter().fold(conditions[0], |all, one| self.code.binary(operator, all, *one))
    }

    fn has_infinity(&mut self, values: &[ExprId]) -> ExprId {
        let signed = values.iter().flat_map(|value| [(*value, f64::INFINITY), (*value, f64::NEG_INFINITY)]);
        let tests: Vec<_> =
            signed.map(|(value, infinity)| self.compared(Binary::Eq, value, infinity)).collect();
        let any = self.joined(Binary::Or, &tests);
        self.saved(any)
    }

    /// An operand with an infinite part counts by its direction alone, and a NaN beside an infinity as zero.
    fn recover_infinities(&mut self, operands: [ExprId; 4], result: [ExprId; 2]) {
        let [a, b, c, d] = operands;
        let products = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.code.binary(Binary::Mul, x, y));
        let infinite = [self.has_infinity(&[a, b]), self.has_infinity(&[c, d]), self.has_infinity(&products)];
        let any = self.joined(Binary::Or, &infinite);
        let [x, y] = result.map(|part| self.code.binary(Binary::Ne, part, part));
        let is_lost = self.joined(Binary::And, &[x, y, any]);
        let is_lost = self.saved(is_lost);
        let cleaned = [0, 1, 2, 3].map(|position| {
            let part = operands[position];
            let [up, down, zero] =
                [1.0, -1.0, 0.0].map(|number| self.code.like(part, ExprKind::Float(number)));
            let [is_up, is_down] =
                [f64::INFINITY, f64::NEG_INFINITY].map(|it| self.compared(Binary::Eq, part, it));
            let below = self.code.choice(is_down, down, zero);
            let (direction, is_nan) =
                (self.code.choice(is_up, up, below), self.code.binary(Binary::Ne, part, part));
            let number = self.code.choice(is_nan, zero, part);
            let cleaned = self.code.choice(infinite[position / 2], direction, number);
            self.saved(cleaned)
        });
        for (part, direction) in result.into_iter().zip(self.plain_product(cleaned)) {
            let infinity = self.code.like(part, ExprKind::Float(f64::INFINITY));
            let recovered = self.code.binary(Binary::Mul, infinity, direction);
            let value = self.code.choice(is_lost, recovered, part);
            let variable = self.code.loaded_variable(part);
            self.steps.extend(variable.map(|variable| self.code.assignment(variable, value)));
        }
    }
}
