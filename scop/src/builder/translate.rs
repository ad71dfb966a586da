//! From terms to the functions, sets and expressions of the model.

use polyloom_presburger::{Aff, Dim, Id, Map, PwAff, Set, Space, tick};

use super::terms::{Op, Sort, TermId};
use super::{Call, Draft};
use crate::error::{Error, Result, require};
use crate::{
    Access, AccessKind, BinaryOp, Body, Comparison, Expr, ExprKind, MathFunction, Subscript, Type, UnaryOp,
};

pub struct Translator<'a> {
    draft: &'a Draft,
    /// It begins with a dimension for each of the counters.
    space: Space,
    counters: &'a [TermId],
    accesses: Vec<Access>,
    calls: Vec<Call>,
}

/// Values of affine terms, in order.
#[derive(Default)]
struct Affine {
    indices: Vec<PwAff>,
    conditions: Vec<Set>,
}

/// The instances that may evaluate a term.
#[derive(Clone)]
struct Place {
    instances: Set,
    /// Whether data decides which of them do.
    is_conditional: bool,
}

fn truth(value: bool) -> Expr {
    Expr::new(Type::Bool, ExprKind::Int(value.into()))
}

fn literal(value: i128, ty: Type) -> Result<Expr> {
    let (kind, fits) = match ty.range() {
        Some((least, greatest)) => (ExprKind::Int(value), (least..=greatest).contains(&value)),
        None if ty == Type::F32 => (ExprKind::Float(value as f64), value as f32 as i128 == value),
        None => (ExprKind::Float(value as f64), value as f64 as i128 == value),
    };
    require(fits, || format!("{value} is no value of type {ty}")).map(|()| Expr::new(ty, kind))
}

impl<'a> Translator<'a> {
    pub fn new(draft: &'a Draft, space: &Space, counters: &'a [TermId]) -> Self {
        Self { draft, space: space.clone(), counters, accesses: Vec::new(), calls: Vec::new() }
    }

    fn require_affine(&self, term: TermId, ty: Type, what: &str) -> Result<()> {
        let term = &self.draft.terms[term];
        require(term.sort.or_default() == ty, || format!("expected {what}, not a value of {}", term.sort))?;
        require(term.is_affine, || {
            format!(
                "{what} must be affine here: made of counters, parameters and integers, \
                 and multiplied or divided by literals only"
            )
        })
    }

    pub fn index(&self, term: TermId) -> Result<PwAff> {
        self.require_affine(term, Type::I64, "an index")?;
        Ok(self.affine(term)?.indices.remove(0))
    }

    pub fn condition(&self, term: TermId) -> Result<Set> {
        self.require_affine(term, Type::Bool, "a condition")?;
        Ok(self.affine(term)?.conditions.remove(0))
    }

    /// The one value of an affine term. The work is in other functions, to keep this frame small.
    fn affine(&self, term: TermId) -> Result<Affine> {
        let (mut operands, mut value) = (Affine::default(), Affine::default());
        for operand in self.draft.terms[term].op.operands() {
            let Affine { indices, conditions } = self.affine(operand)?;
            operands.indices.extend(indices);
            operands.conditions.extend(conditions);
        }
        match self.draft.terms[term].sort {
            Sort::Typed(Type::Bool) => value.conditions.push(self.condition_from(term, &operands)?),
            _ => value.indices.push(self.index_from(term, &operands)?),
        }
        Ok(value)
    }

    fn index_from(&self, term: TermId, operands: &Affine) -> Result<PwAff> {
        let terms = &self.draft.terms;
        Ok(match (&terms[term].op, &operands.indices[..]) {
            (Op::Integer(value), _) => Aff::from_constant(&self.space, *value).into(),
            (Op::Parameter(id), _) => Aff::param(&self.space, id).into(),
            (Op::Counter(name), _) => {
                let depth = self.counters.iter().position(|counter| *counter == term);
                let depth =
                    depth.ok_or_else(|| Error::new(format!("the counter `{name}` has no value here")))?;
                Aff::var(&self.space, Dim::Set, depth)?.into()
            }
            (Op::Unary(..), [a]) => a.neg(),
            (Op::Binary(BinaryOp::Add, ..), [a, b]) => a.add(b)?,
            (Op::Binary(BinaryOp::Sub, ..), [a, b]) => a.sub(b)?,
            (Op::Binary(BinaryOp::Mul, ..), [a, b]) => a.mul(b)?,
            (Op::Binary(op, _, divisor), [dividend, _]) => {
                let divisor = terms.as_integer(*divisor).unwrap_or(1);
                let exact = dividend.scale_down(divisor)?;
                let quotient = exact.floor().select(&dividend.nonneg_set()?, &exact.ceil())?;
                if *op == BinaryOp::Div { quotient } else { dividend.sub(&quotient.scale(divisor))? }
            }
            (Op::Extreme(Comparison::Lt, ..), [a, b]) => a.min(b)?,
            (Op::Extreme(..), [a, b]) => a.max(b)?,
            (Op::Select(..), [a, b]) => a.select(&operands.conditions[0], b)?,
            _ => unreachable!("no other operation gives an affine integer"),
        })
    }

    fn condition_from(&self, term: TermId, operands: &Affine) -> Result<Set> {
        Ok(match (&self.draft.terms[term].op, &operands.indices[..], &operands.conditions[..]) {
            (Op::Compare(comparison, ..), [a, b], _) => match comparison {
                Comparison::Eq => a.eq_set(b)?,
                Comparison::Ne => a.ne_set(b)?,
                Comparison::Lt => a.lt_set(b)?,
                Comparison::Le => a.le_set(b)?,
                Comparison::Gt => a.gt_set(b)?,
                Comparison::Ge => a.ge_set(b)?,
            },
            (Op::Unary(..), _, [a]) => a.complement()?,
            (Op::Binary(BinaryOp::And, ..), _, [a, b]) => a.intersect(b)?,
            (Op::Binary(..), _, [a, b]) => a.union(b)?,
            (Op::Select(..), _, [test, a, b]) => a.intersect(test)?.union(&b.subtract(test)?)?,
            _ => unreachable!("no other operation gives an affine condition"),
        })
    }

    /// The body of `target = value`, its accesses, and the call that made each of them.
    pub fn store(
        mut self,
        target: TermId,
        value: TermId,
        domain: &Set,
    ) -> Result<(Body, Vec<Access>, Vec<Call>)> {
        let terms = &self.draft.terms;
        let Op::Element(_, ty, _) = terms[target].op else {
            return Err(Error::new("only an element of an array or a variable can be assigned"));
        };
        Sort::Typed(ty).unify(terms[value].sort)?;
        let place = Place { instances: domain.clone(), is_conditional: false };
        let value = self.expr(value, ty, &place)?;
        let target = self.access(AccessKind::Write, target, &place)?;
        Ok((Body::new(target, value), self.accesses, self.calls))
    }

    /// The position of a new access to the element that `term` names.
    fn access(&mut self, kind: AccessKind, term: TermId, place: &Place) -> Result<usize> {
        let term = &self.draft.terms[term];
        let Op::Element(array, _, indices) = &term.op else { unreachable!("the callers pass an element") };
        let (mut relation, mut subscripts) = (Map::from_domain(&place.instances), Vec::new());
        for index in indices {
            let mut function = self.index(*index).map_err(|error| error.at_call(term.call))?;
            if function.n_piece() > 1 && !place.instances.is_empty()? {
                function = function.gist(&place.instances)?.coalesce()?;
            }
            // Where one piece is left, its condition says nothing more.
            if let [(_, only)] = &function.pieces()[..] {
                function = only.clone().into();
            }
            relation = relation.flat_range_product(&function.to_map()?)?;
            subscripts.push(Subscript::Affine(function));
        }
        let relation = relation.set_tuple_id(Dim::Out, &Id::new(&self.draft.arrays[array.0].name));
        let access = Access::new(kind, *array, relation, subscripts);
        self.accesses.push(Access { conditional: place.is_conditional, ..access });
        self.calls.push(term.call);
        Ok(self.accesses.len() - 1)
    }

    /// `ty` is the term's type, or one that its sort allows.
    fn expr(&mut self, term: TermId, ty: Type, place: &Place) -> Result<Expr> {
        tick(1)?;
        let mut operands = Vec::new();
        for (operand, ty, place) in self.operands(term, ty, place)? {
            operands.push(self.expr(operand, ty, &place)?);
        }
        self.expr_from(term, ty, place, operands)
    }

    fn stays_affine(&self, term: TermId, ty: Type) -> bool {
        self.draft.terms[term].is_affine && matches!(ty, Type::I64 | Type::Bool)
    }

    /// The operands that become expressions, each with its type and the place where it is evaluated.
    fn operands(&self, term: TermId, ty: Type, place: &Place) -> Result<Vec<(TermId, Type, Place)>> {
        let terms = &self.draft.terms;
        let all =
            |ty| terms[term].op.operands().into_iter().map(|operand| (operand, ty, place.clone())).collect();
        Ok(match terms[term].op {
            _ if self.stays_affine(term, ty) => Vec::new(),
            Op::Element(..) => Vec::new(),
            Op::Binary(op, a, b) if ty == Type::Bool => {
                let [then, otherwise] = *self.split(a, place)?;
                vec![(a, ty, place.clone()), (b, ty, if op == BinaryOp::And { then } else { otherwise })]
            }
            Op::Select(condition, a, b) => {
                let [then, otherwise] = *self.split(condition, place)?;
                vec![(condition, Type::Bool, place.clone()), (a, ty, then), (b, ty, otherwise)]
            }
            Op::Compare(_, a, b) => all(terms[a].sort.unify(terms[b].sort)?.or_default()),
            Op::Cast(_, a) => all(terms[a].sort.or_default()),
            _ => all(ty),
        })
    }

    fn expr_from(&mut self, id: TermId, ty: Type, place: &Place, operands: Vec<Expr>) -> Result<Expr> {
        use BinaryOp::{Add, And, Div, Mul, Sub};
        let term = &self.draft.terms[id];
        let operand = |position: usize| operands[position].clone();
        let kind = match term.op {
            Op::Integer(value) => return literal(value, ty).map_err(|error| error.at_call(term.call)),
            Op::Real(value) if ty == Type::F32 => ExprKind::Float((value as f32).into()),
            Op::Real(value) => ExprKind::Float(value),
            _ if self.stays_affine(id, ty) && ty == Type::Bool => ExprKind::Holds(self.condition(id)?),
            _ if self.stays_affine(id, ty) => ExprKind::Affine(self.index(id)?),
            Op::Input(input, _) => ExprKind::Input(input),
            Op::Element(..) => ExprKind::Load(self.access(AccessKind::Read, id, place)?),
            Op::Unary(..) if ty == Type::Bool => ExprKind::Select(operand(0), truth(false), truth(true)),
            Op::Binary(And, ..) if ty == Type::Bool => ExprKind::Select(operand(0), operand(1), truth(false)),
            Op::Binary(..) if ty == Type::Bool => ExprKind::Select(operand(0), truth(true), operand(1)),
            Op::Unary(op, _) if op == UnaryOp::Neg || ty.is_integer() => ExprKind::Unary(op, operand(0)),
            Op::Binary(op, ..) if matches!(op, Add | Sub | Mul | Div) || ty.is_integer() => {
                ExprKind::Binary(op, operand(0), operand(1))
            }
            Op::Unary(..) | Op::Binary(..) => {
                return Err(
                    Error::new(format!("an operation on integers cannot give {ty}")).at_call(term.call)
                );
            }
            Op::Extreme(comparison, ..) => {
                let function =
                    MathFunction::named(if comparison == Comparison::Lt { "fmin" } else { "fmax" });
                let test = Expr::new(Type::Bool, ExprKind::Compare(comparison, operand(0), operand(1)));
                match function.filter(|_| ty.is_float()) {
                    Some(function) => ExprKind::Call(function, operands),
                    None => ExprKind::Select(test, operand(0), operand(1)),
                }
            }
            Op::Compare(comparison, ..) => ExprKind::Compare(comparison, operand(0), operand(1)),
            Op::Select(..) => ExprKind::Select(operand(0), operand(1), operand(2)),
            Op::Cast(..) | Op::Ascribe(..) if operands[0].ty() == ty => return Ok(operand(0)),
            Op::Cast(..) | Op::Ascribe(..) => ExprKind::Cast(operand(0)),
            Op::Call(function, _) => ExprKind::Call(function, operands),
            Op::Parameter(_) | Op::Counter(_) => unreachable!("they are affine, and of type i64"),
        };
        Ok(Expr::new(ty, kind))
    }

    /// The parts of `place` in which a condition may be true, and may be false.
    fn split(&self, condition: TermId, place: &Place) -> Result<Box<[Place; 2]>> {
        let term = &self.draft.terms[condition];
        let swapped = |mut sides: Box<[Place; 2]>| {
            sides.reverse();
            sides
        };
        match term.op {
            _ if term.is_affine => place.cut(&self.condition(condition)?),
            Op::Unary(_, a) => self.split(a, place).map(swapped),
            Op::Binary(op, a, b) => {
                // The second operand decides where the first does not: if that is true for `&`, and false for `|`.
                let (open, decided) = if op == BinaryOp::And { (0, 1) } else { (1, 0) };
                let first = self.split(a, place)?;
                let mut sides = self.split(b, &first[open])?;
                sides[decided].absorb(&first[decided])?;
                Ok(sides)
            }
            _ => Ok(Box::new([(); 2].map(|()| Place { is_conditional: true, ..place.clone() }))),
        }
    }
}

impl Place {
    fn cut(&self, holds: &Set) -> Result<Box<[Self; 2]>> {
        let sides = [self.instances.intersect(holds)?, self.instances.subtract(holds)?];
        Ok(Box::new(sides.map(|instances| Self { instances, ..*self })))
    }

    fn absorb(&mut self, other: &Self) -> Result<()> {
        *self = Self { instances: self.instances.union(&other.instances)?.coalesce()?, is_conditional: true };
        Ok(())
    }
}
