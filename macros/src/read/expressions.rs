//! Expressions with a value.

use polyloom_scop::{BinaryOp, Comparison};
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{BinOp, Lit, UnOp};

use super::places::Place;
use super::roots::base;
use super::{Reader, Value, check_attributes};
use crate::declared::{Outline, as_name, bare, sort_of_literal};
use crate::nest::{Expr, Kind, Statement};
use crate::refusal::{Refusal, Result};
use crate::types::{Primitive, Sort, TypeId};

macro_rules! operators {
    ($($plain:ident $compound:ident $op:ident,)*) => {
        fn operator(op: &BinOp) -> Option<BinaryOp> {
            match op {
                $(BinOp::$plain(_) => Some(BinaryOp::$op),)*
                _ => None,
            }
        }

        pub fn compound_operator(op: &BinOp) -> Option<BinaryOp> {
            match op {
                $(BinOp::$compound(_) => Some(BinaryOp::$op),)*
                _ => None,
            }
        }
    };
}

operators! {
    Add AddAssign Add,
    Sub SubAssign Sub,
    Mul MulAssign Mul,
    Div DivAssign Div,
    Rem RemAssign Rem,
    BitAnd BitAndAssign And,
    BitOr BitOrAssign Or,
    BitXor BitXorAssign Xor,
    Shl ShlAssign Shl,
    Shr ShrAssign Shr,
}

fn comparison(op: &BinOp) -> Option<Comparison> {
    Some(match op {
        BinOp::Eq(_) => Comparison::Eq,
        BinOp::Ne(_) => Comparison::Ne,
        BinOp::Lt(_) => Comparison::Lt,
        BinOp::Le(_) => Comparison::Le,
        BinOp::Gt(_) => Comparison::Gt,
        BinOp::Ge(_) => Comparison::Ge,
        _ => return None,
    })
}

/// The attributes on an expression of a kind that the reader knows.
pub fn attributes(source: &syn::Expr) -> &[syn::Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => {
            match source {
                $(syn::Expr::$kind(it) => &it.attrs,)*
                _ => &[],
            }
        };
    }
    of!(Assign Binary Block Call Cast Field ForLoop If Index Lit MethodCall Paren Path Range Reference Tuple Unary)
}

/// A literal does, also under `-` and `!` and at the end of a block.
fn takes_type_of_cast(operand: &syn::Expr) -> bool {
    match bare(operand) {
        syn::Expr::Lit(_) => true,
        syn::Expr::Unary(it) => !matches!(it.op, UnOp::Deref(_)) && takes_type_of_cast(&it.expr),
        syn::Expr::Block(it) => {
            matches!(it.block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if takes_type_of_cast(last))
        }
        _ => false,
    }
}

fn unsupported(source: &syn::Expr) -> Refusal {
    use syn::Expr::*;
    let (reason, remedy) = match source {
        While(_) | Loop(_) => {
            ("the number of iterations is not known beforehand", "write it as a `for` loop")
        }
        Break(_) | Return(_) | Try(_) => {
            ("it can end early", "put the condition into the bounds, or test it afterwards")
        }
        Continue(_) => {
            ("this `continue` does not end an `if` in the loop's body", "put the rest under an `if`")
        }
        Match(_) | Let(_) => ("a match is not supported", "use `if`"),
        Macro(_) => ("a call of a macro is not supported", "move it out of the loop"),
        Unsafe(_) => ("unsafe code is not supported", "index plainly; optimized loops have no bounds checks"),
        Array(_) | Repeat(_) => ("an array inside a loop is not supported", "declare it before the loop"),
        Field(_) => ("a field of an element is not supported", "keep each field in a slice, or use arrays"),
        _ => ("this expression is not supported", "move it out of the loop"),
    };
    Refusal::new(source.span(), reason, remedy)
}

impl<'a> Reader<'a> {
    pub(super) fn number(&mut self, source: &'a syn::Expr) -> Result<Expr> {
        match self.value(source)? {
            Value::Number(number) => Ok(number),
            other => self.as_number(other, source.span()),
        }
    }

    pub(super) fn condition(&mut self, source: &'a syn::Expr) -> Result<Expr> {
        let condition = self.number(source)?;
        self.nest.types.unify(condition.ty, TypeId::BOOL, condition.span).map(|()| condition)
    }

    pub(super) fn value(&mut self, source: &'a syn::Expr) -> Result<Value<'a>> {
        if self.depth > 0 {
            check_attributes(attributes(source))?;
        }
        self.descend(source, |this| match bare(source) {
            syn::Expr::Lit(it) => this.constant(&it.lit).map(Value::Number),
            path @ (syn::Expr::Path(_) | syn::Expr::Field(_)) => this.path(path),
            syn::Expr::Index(it) => this.index(it),
            syn::Expr::Reference(it) => match this.value(&it.expr)? {
                Value::Place(place) => Ok(Value::Place(Place { is_reference: true, ..place })),
                number @ Value::Number(_) if it.mutability.is_none() => Ok(number),
                _ => Err(Refusal::unsupported(it.span(), "this reference")),
            },
            syn::Expr::Unary(it) => this.unary(it),
            syn::Expr::Binary(it) => this.operation(it).map(Value::Number),
            syn::Expr::Cast(it) => this.cast(it).map(Value::Number),
            syn::Expr::Tuple(it) => {
                it.elems.iter().map(|part| this.value(part)).collect::<Result<_>>().map(Value::Tuple)
            }
            syn::Expr::Block(it) => this.block_value(&it.block),
            syn::Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) => {
                let condition = this.condition(cond)?;
                let then = |this: &mut Self| {
                    this.block_value(then_branch).and_then(|it| this.as_number(it, then_branch.span()))
                };
                this.choice(condition, then, |this| this.number(otherwise)).map(Value::Number)
            }
            syn::Expr::Range(it) => this.range(it),
            syn::Expr::MethodCall(it) => this.method_call(it),
            syn::Expr::Call(it) => {
                let arguments = it.args.iter().map(|argument| this.value(argument)).collect::<Result<_>>();
                this.call(&it.func, arguments?).map(Value::Number)
            }
            other => Err(unsupported(other)),
        })
    }

    fn constant(&mut self, literal: &Lit) -> Result<Expr> {
        let unsupported = || Refusal::unsupported(literal.span(), "this literal");
        let sort = sort_of_literal(literal).ok_or_else(unsupported)?;
        let kind = match literal {
            Lit::Int(it) if it.suffix().starts_with('f') => Kind::Float(it.base10_digits().to_owned()),
            Lit::Int(it) => Kind::Integer(it.base10_parse::<u64>().map_err(|_| unsupported())?.into()),
            Lit::Float(it) => Kind::Float(it.base10_digits().to_owned()),
            Lit::Bool(it) => Kind::Integer(it.value.into()),
            Lit::Byte(it) => Kind::Integer(it.value().into()),
            _ => return Err(unsupported()),
        };
        Ok(self.literal(kind, sort, literal.span()))
    }

    /// A name or a chain of fields.
    fn path(&mut self, source: &'a syn::Expr) -> Result<Value<'a>> {
        let own = as_name(base(source)).map_or(Ok(None), |name| self.lookup(name))?;
        match (source, own) {
            (syn::Expr::Path(_), Some(value)) => Ok(value),
            (syn::Expr::Path(path), None) => self.limit(&path.path).map_or_else(|| self.outside(source), Ok),
            (_, None) if matches!(base(source), syn::Expr::Path(_)) => self.outside(source),
            (syn::Expr::Field(syn::ExprField { base, member: syn::Member::Unnamed(at), .. }), _) => {
                let Value::Tuple(mut parts) = self.value(base)? else { return Err(unsupported(source)) };
                let part = parts.get(at.index as usize).cloned().ok_or_else(|| unsupported(source))?;
                parts.drain(..).try_for_each(|part| self.discard(part)).map(|()| part)
            }
            _ => Err(unsupported(source)),
        }
    }

    /// A constant such as `u8::MAX` or `f32::INFINITY`.
    fn limit(&mut self, path: &syn::Path) -> Option<Value<'a>> {
        let [ty, name] = &path.segments.iter().map(|it| it.ident.to_string()).collect::<Vec<_>>()[..] else {
            return None;
        };
        let primitive = Primitive::named(ty)?;
        let kind = match (name.as_str(), primitive.range()) {
            ("MIN", Some((least, _))) => Kind::Integer(least),
            ("MAX", Some((_, greatest))) => Kind::Integer(greatest),
            ("INFINITY", None) => Kind::Float("inf".to_owned()),
            ("NEG_INFINITY", None) => Kind::Float("-inf".to_owned()),
            _ => return None,
        };
        Some(Value::Number(self.literal(kind, Sort::Known(primitive), path.span())))
    }

    fn unary(&mut self, source: &'a syn::ExprUnary) -> Result<Value<'a>> {
        if let UnOp::Deref(_) = source.op {
            return self.value(&source.expr).map(Value::dereferenced);
        }
        let operand = self.number(&source.expr)?;
        let (kind, operands) = match (&source.op, &operand.kind, bare(&source.expr)) {
            (UnOp::Neg(_), Kind::Integer(value), syn::Expr::Lit(_)) => (Kind::Integer(-value), Vec::new()),
            (UnOp::Neg(_), Kind::Float(digits), syn::Expr::Lit(_)) => {
                (Kind::Float(format!("-{digits}")), Vec::new())
            }
            (UnOp::Neg(_), ..) => (Kind::Neg, vec![operand.clone()]),
            _ => (Kind::Not, vec![operand.clone()]),
        };
        Ok(Value::Number(Expr::new(kind, operands, operand.ty, source.op.span())))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Expr, b: Expr, span: Span) -> Result<Expr> {
        if !matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            self.nest.types.unify(a.ty, b.ty, span)?;
        }
        let ty = a.ty;
        Ok(Expr::new(Kind::Binary(op), [a, b], ty, span))
    }

    fn operation(&mut self, source: &'a syn::ExprBinary) -> Result<Expr> {
        let (left, span) = (self.number(&source.left)?, source.op.span());
        let truth = |value: bool| {
            move |_: &mut Self| Ok(Expr::new(Kind::Integer(value.into()), [], TypeId::BOOL, span))
        };
        if let BinOp::And(_) | BinOp::Or(_) = source.op {
            self.nest.types.unify(left.ty, TypeId::BOOL, span)?;
            let right = |this: &mut Self| this.condition(&source.right);
            return match source.op {
                BinOp::And(_) => self.choice(left, right, truth(false)),
                _ => self.choice(left, truth(true), right),
            };
        }
        let right = self.number(&source.right)?;
        match (operator(&source.op), comparison(&source.op)) {
            (Some(op), _) => self.binary(op, left, right, span),
            (_, Some(comparison)) => {
                self.nest.types.unify(left.ty, right.ty, span).map(|()| left.compare(comparison, &right))
            }
            _ => Err(Refusal::unsupported(span, "an assignment as an operand")),
        }
    }

    fn cast(&mut self, source: &'a syn::ExprCast) -> Result<Expr> {
        let operand = self.number(&source.expr)?;
        let primitive = Outline::of_type(&source.ty).as_primitive().ok_or_else(|| {
            Refusal::new(
                source.ty.span(),
                "this type is not known to the attribute",
                "write a primitive type of up to 64 bits",
            )
        })?;
        if takes_type_of_cast(&source.expr) {
            self.nest.types.suggest(operand.ty, primitive);
        }
        Ok(Expr::new(Kind::Cast, [operand], self.nest.types.known(primitive), source.as_token.span))
    }

    /// `if condition { then } else { otherwise }`
    fn choice(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self) -> Result<Expr>,
        otherwise: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let ((mut then, a), (mut otherwise, b)) = (self.nested(then)?, self.nested(otherwise)?);
        self.nest.types.unify(a.ty, b.ty, b.span)?;
        let result = if then.iter().chain(&otherwise).all(Statement::only_checks) {
            condition.select(&a, &b)
        } else {
            let target = self.nest.new_local(a.ty, a.span);
            then.push(Statement::Assign { target: target.clone(), value: a, is_definition: true });
            otherwise.push(Statement::Assign { target: target.clone(), value: b, is_definition: false });
            target
        };
        if !then.is_empty() || !otherwise.is_empty() {
            self.emit(Statement::If { condition, then, otherwise })?;
        }
        Ok(result)
    }
}
