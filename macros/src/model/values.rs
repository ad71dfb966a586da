//! Expressions and polynomials as values of the builder.

use polyloom_scop::builder::Value;
use polyloom_scop::{BinaryOp, Comparison, Type};

use super::{Argument, Modeller};
use crate::nest::{Expr, Kind};
use crate::polynomial::{Atom, Monomial, Operation, Polynomial, is_invariant};
use crate::refusal::{Refusal, Result, ensure};
use crate::types::TypeId;

/// The model keeps no `bool` in memory.
pub const STORED_BOOL: Type = Type::I32;

impl<'a> Modeller<'a> {
    /// Adds an argument, and returns a name for it that recalls the source's.
    fn declare(&mut self, argument: Argument) -> String {
        let name = match &argument {
            Argument::Scalar(root) | Argument::Memory(root) => self.nest.roots[*root].name.clone(),
            Argument::Parameter(monomial) => match &monomial[..] {
                [Atom::Root(root)] => self.nest.roots[*root].name.clone(),
                [Atom::Extent(root, _)] => format!("{}_len", self.nest.roots[*root].name),
                _ => "size".to_owned(),
            },
        };
        self.arguments.push(argument);
        format!("{}_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), self.arguments.len())
    }

    fn parameter(&mut self, monomial: &Monomial) -> Value<'a> {
        if !self.parameters.contains_key(monomial) {
            let value = self.builder.parameter(&self.declare(Argument::Parameter(monomial.clone())));
            if self.is_non_negative(&Polynomial::from_iter([(monomial.clone(), 1)])) {
                self.builder.assume(value.ge(0));
            }
            self.parameters.insert(monomial.clone(), value);
        }
        self.parameters[monomial]
    }

    /// An affine polynomial.
    pub(super) fn index(&mut self, index: &Polynomial) -> Value<'a> {
        let mut sum = None;
        for (monomial, coefficient) in index.terms() {
            let term = match &monomial[..] {
                [] => self.builder.constant(coefficient),
                [atom] if !is_invariant(monomial) => self.varying(atom) * coefficient,
                _ => self.parameter(monomial) * coefficient,
            };
            sum = Some(sum.map_or(term, |sum: Value<'a>| sum + term));
        }
        sum.unwrap_or_else(|| self.builder.constant(0))
    }

    fn varying(&mut self, atom: &Atom) -> Value<'a> {
        match (atom, atom.operands()) {
            (Atom::Counter(counter), _) => self.counters[counter],
            (Atom::Compound(Operation::Quotient, _), [a, b]) => self.index(a) / b.constant(),
            (Atom::Compound(Operation::Min, _), [a, b]) => self.index(a).min(self.index(b)),
            (Atom::Compound(Operation::Max, _), [a, b]) => self.index(a).max(self.index(b)),
            (Atom::Compound(Operation::Choice, _), [a, b, c]) => {
                self.condition(a).select(self.index(b), self.index(c))
            }
            _ => self.condition(&atom.clone().into()).select(1, 0),
        }
    }

    /// Whether an affine polynomial is not zero.
    pub(super) fn condition(&mut self, condition: &Polynomial) -> Value<'a> {
        let atom = condition.as_atom().filter(|atom| atom.operands().iter().all(Polynomial::is_affine));
        match atom.map(|atom| (atom, atom.operands())) {
            Some((Atom::Compound(Operation::IsZero, _), [a])) => self.index(a).eq(0),
            Some((Atom::Compound(Operation::IsNonNegative, _), [a])) => self.index(a).ge(0),
            Some((Atom::Compound(Operation::Choice, _), [a, b, c])) => {
                self.condition(a).select(self.condition(b), self.condition(c))
            }
            _ => self.index(condition).ge(1),
        }
    }

    /// An element or a local, to read or to assign.
    pub(super) fn place(&mut self, expr: &Expr) -> Result<Value<'a>> {
        let ty = self.nest.type_of(expr).ty;
        let root = match expr.kind {
            Kind::Load(root) => root,
            Kind::Local(local) => {
                let ty = if ty == Type::Bool { STORED_BOOL } else { ty };
                let declare = || self.builder.variable(&format!("local{local}"), ty);
                return Ok(*self.locals.entry(local).or_insert_with(declare));
            }
            _ => unreachable!("only loads and locals are places"),
        };
        if !self.arrays.contains_key(&root) {
            ensure(ty != Type::Bool, || {
                Refusal::new(expr.span, "a `bool` in memory is not supported", "use `u8`")
            })?;
            let extents: Vec<_> = self.inner_extents(root)?.iter().map(|extent| self.index(extent)).collect();
            let name = self.declare(Argument::Memory(root));
            let array = match expr.operands.len() {
                0 => self.builder.array(&name, ty, ()),
                _ => self.builder.rows(&name, ty, extents),
            };
            self.arrays.insert(root, array);
        }
        let subscripts = match self.layouts.get(&root) {
            Some((indices, layout)) => {
                let position = indices.binary_search(&Polynomial::of(&expr.operands[0], self.nest)?);
                layout.subscripts[position.expect("all indices were surveyed")].clone()
            }
            None => expr.operands.iter().map(|subscript| self.affine(subscript)).collect::<Result<_>>()?,
        };
        let subscripts: Vec<_> = subscripts.iter().map(|subscript| self.index(subscript)).collect();
        Ok(self.arrays[&root].at(subscripts))
    }

    /// The value of an expression that [`check`](Self::check) has accepted. Integer operations wrap.
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value<'a>> {
        let (builder, ty) = (self.builder, self.nest.type_of(expr).ty);
        if ty == Type::Bool
            && let Some(condition) = Polynomial::of_affine_condition(expr, self.nest)
        {
            return Ok(self.condition(&condition));
        }
        let unsupported = || Refusal::unsupported(expr.span, "this operation");
        match &expr.kind {
            _ if expr.ty == TypeId::EXACT || matches!(expr.kind, Kind::Extent(..)) => {
                let index = self.affine(expr)?;
                return Ok(builder.literal(Type::I64, self.index(&index)).cast(ty));
            }
            Kind::Integer(value) => return Ok(builder.literal(ty, *value)),
            Kind::Float(digits) => {
                let value =
                    if ty == Type::F32 { digits.parse::<f32>().map(f64::from) } else { digits.parse() };
                return Ok(builder.literal(ty, value.map_err(|_| unsupported())?));
            }
            Kind::Load(root) if expr.operands.is_empty() && !self.nest.roots[*root].is_written => {
                if !self.scalars.contains_key(root) {
                    let value = builder.scalar(&self.declare(Argument::Scalar(*root)), ty);
                    self.scalars.insert(*root, value);
                }
                return Ok(self.scalars[root]);
            }
            Kind::Local(_) if ty == Type::Bool => return Ok(self.place(expr)?.ne(0)),
            Kind::Load(_) | Kind::Local(_) => return self.place(expr),
            _ => {}
        }
        let operands = expr.operands.iter().map(|operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
        Ok(match (&expr.kind, &operands[..]) {
            (Kind::Neg, &[a]) => -a,
            (Kind::Not, &[a]) => !a,
            (Kind::Cast, &[a]) => a.cast(ty),
            (Kind::Select, &[a, b, c]) => a.select(b, c),
            (Kind::Extreme(Comparison::Lt), &[a, b]) => a.min(b),
            (Kind::Extreme(_), &[a, b]) => a.max(b),
            (Kind::Math(function), _) => builder.call(function, operands),
            (Kind::Compare(comparison), &[a, b]) => match comparison {
                Comparison::Eq => a.eq(b),
                Comparison::Ne => a.ne(b),
                Comparison::Lt => a.lt(b),
                Comparison::Le => a.le(b),
                Comparison::Gt => a.gt(b),
                Comparison::Ge => a.ge(b),
            },
            (Kind::Binary(op) | Kind::Wrapping(op), &[a, b]) => match op {
                BinaryOp::Add => a + b,
                BinaryOp::Sub => a - b,
                BinaryOp::Mul => a * b,
                BinaryOp::Div => a / b,
                BinaryOp::Rem if !ty.is_float() => a % b,
                BinaryOp::And => a & b,
                BinaryOp::Or => a | b,
                BinaryOp::Xor if ty != Type::Bool => a ^ b,
                BinaryOp::Shl | BinaryOp::Shr => {
                    let count = if let Kind::Integer(count) = expr.operands[1].kind {
                        builder.constant(count)
                    } else {
                        b.cast(ty)
                    };
                    if *op == BinaryOp::Shl { a << count } else { a >> count }
                }
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        })
    }
}
