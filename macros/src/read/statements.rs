//! Blocks, loops, conditions and assignments.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Block, Stmt};

use super::expressions::{attributes, compound_operator};
use super::places::Place;
use super::{Reader, Value, check_attributes};
use crate::declared::{as_name, bare};
use crate::nest::{Expr, Kind, Statement};
use crate::refusal::{Refusal, Result, ensure};

/// For `if condition { statements; continue }`, the condition and the statements.
fn as_skip(statement: &Stmt) -> Option<(&syn::Expr, &[Stmt])> {
    let Stmt::Expr(syn::Expr::If(branch), _) = statement else { return None };
    let (Stmt::Expr(syn::Expr::Continue(jump), _), before) = branch.then_branch.stmts.split_last()? else {
        return None;
    };
    let is_plain = jump.label.is_none() && jump.attrs.is_empty() && branch.attrs.is_empty();
    (is_plain && branch.else_branch.is_none()).then_some((&branch.cond, before))
}

impl<'a> Reader<'a> {
    pub(super) fn statements(&mut self, statements: &'a [Stmt]) -> Result<()> {
        statements.iter().try_for_each(|statement| match statement {
            Stmt::Expr(expr, _) => self.statement(expr),
            Stmt::Local(local) => {
                check_attributes(&local.attrs)?;
                let init = local.init.as_ref().filter(|init| init.diverge.is_none());
                let init = init.ok_or_else(|| {
                    Refusal::new(local.span(), "this `let` has no plain value", "give it one")
                })?;
                let value = self.value(&init.expr)?;
                self.bind(&local.pat, value)
            }
            Stmt::Item(item) => Err(Refusal::unsupported(item.span(), "an item")),
            Stmt::Macro(call) => Err(Refusal::unsupported(call.span(), "a call of a macro")),
        })
    }

    fn loop_body(&mut self, statements: &'a [Stmt]) -> Result<()> {
        let mut skips =
            statements.iter().enumerate().filter_map(|(position, it)| Some((position, as_skip(it)?)));
        let Some((position, (source, before))) = skips.next() else { return self.statements(statements) };
        self.statements(&statements[..position])?;
        let condition = self.condition(source)?;
        let (then, ()) = self.nested(|this| this.statements(before))?;
        let (otherwise, ()) =
            self.descend(source, |this| this.nested(|this| this.loop_body(&statements[position + 1..])))?;
        self.emit(Statement::If { condition, then, otherwise })
    }

    pub(super) fn block_value(&mut self, block: &'a Block) -> Result<Value<'a>> {
        let Some((Stmt::Expr(last, None), before)) = block.stmts.split_last() else {
            return Err(Refusal::unsupported(block.span(), "an operand without a value"));
        };
        self.as_operand(|this| this.statements(before).and_then(|()| this.value(last)))
    }

    /// An expression whose value is not used.
    pub(super) fn statement(&mut self, source: &'a syn::Expr) -> Result<()> {
        if self.depth > 0 {
            check_attributes(attributes(source))?;
        }
        self.descend(source, |this| match bare(source) {
            syn::Expr::ForLoop(it) => {
                let items = this.value(&it.expr)?;
                let items = this.as_iter(items, it.expr.span())?;
                this.for_each(&items, |this, item| {
                    this.bind(&it.pat, item).and_then(|()| this.loop_body(&it.body.stmts))
                })
            }
            syn::Expr::Block(it) => this.scoped(|this| this.statements(&it.block.stmts)),
            syn::Expr::If(it) => {
                let condition = this.condition(&it.cond)?;
                let (then, ()) = this.nested(|this| this.statements(&it.then_branch.stmts))?;
                let (otherwise, ()) =
                    this.nested(|this| it.else_branch.iter().try_for_each(|it| this.statement(&it.1)))?;
                this.emit(Statement::If { condition, then, otherwise })
            }
            syn::Expr::Assign(it) => {
                let (value, target) = (this.number(&it.right)?, this.target(&it.left)?);
                this.assign(target, value)
            }
            syn::Expr::Binary(it) if let Some(op) = compound_operator(&it.op) => {
                let (operand, target) = (this.number(&it.right)?, this.target(&it.left)?);
                let value = this.binary(op, target.clone(), operand, it.op.span())?;
                this.assign(target, value)
            }
            syn::Expr::MethodCall(it)
                if ["for_each", "fill", "copy_from_slice", "swap"].iter().any(|name| it.method == name) =>
            {
                this.effect(it)
            }
            other => this.value(other).and_then(|value| this.discard(value)),
        })
    }

    pub(super) fn assign(&mut self, target: Expr, value: Expr) -> Result<()> {
        self.nest.types.unify(target.ty, value.ty, target.span)?;
        self.emit(Statement::Assign { target, value, is_definition: false })
    }

    fn check_barrier(&self, local: Option<usize>, span: Span) -> Result<()> {
        ensure(self.barrier.is_none_or(|first| local >= Some(first)), || {
            Refusal::new(
                span,
                "an operand assigns to a variable outside it",
                "make the assignment a statement of the loop",
            )
        })
    }

    fn target(&mut self, source: &'a syn::Expr) -> Result<Expr> {
        let span = source.span();
        let is_own_name = as_name(source).map_or(Ok(None), |name| self.lookup(name))?.is_some();
        match self.value(source)? {
            Value::Number(local) if is_own_name && let Kind::Local(id) = local.kind => {
                self.check_barrier(Some(id), span).map(|()| local)
            }
            Value::Place(place) if !is_own_name => {
                let pointer = match bare(source) {
                    syn::Expr::Unary(it) => Some(&it.expr),
                    _ => None,
                };
                // Through a reference of the nest's own, this could also change where a reference points.
                let is_direct = pointer
                    .is_none_or(|it| as_name(it).is_some_and(|it| matches!(self.lookup(it), Ok(None))));
                ensure(is_direct || !place.is_whole(), || {
                    Refusal::unsupported(span, "a reference to a single number")
                })?;
                self.written(place, pointer.is_some())
            }
            _ => Err(Refusal::new(
                span,
                "this target is not supported",
                "assign to a number, or to an element",
            )),
        }
    }

    fn written(&mut self, place: Place, is_dereferenced: bool) -> Result<Expr> {
        let (root, span) = (place.root, place.span);
        self.check_barrier(None, span)?;
        let element = self.as_number(Value::Place(place), span)?;
        self.note_write(root, is_dereferenced, span).map(|()| element)
    }

    /// A method that is called for what it writes.
    fn effect(&mut self, call: &'a syn::ExprMethodCall) -> Result<()> {
        self.check_method(&call.method)?;
        let (receiver, span) = (self.value(&call.receiver)?, call.method.span());
        let arguments: Vec<_> = call.args.iter().collect();
        if let ("for_each", [function]) = (call.method.to_string().as_str(), &arguments[..]) {
            self.check_captures(function)?;
            ensure(matches!(receiver, Value::Iter(_)), || {
                Refusal::new(span, "this `for_each` is not that of an iterator", "call `iter` first")
            })?;
            let (items, syn::Expr::Closure(closure)) = (self.as_iter(receiver, span)?, bare(function)) else {
                return Err(Refusal::new(function.span(), "this is no closure", "write one"));
            };
            return self.for_each(&items, |this, item| {
                closure.inputs.iter().try_for_each(|pattern| this.bind(pattern, item.clone()))?;
                this.statement(&closure.body)
            });
        }
        let place = self.as_place(receiver, span)?;
        self.require_sequence(&place)?;
        let store = |this: &mut Self, index: &Expr, value: Expr| {
            let element = this.element(&place, index)?;
            let target = this.written(element, false)?;
            this.assign(target, value)
        };
        let load = |this: &mut Self, from: &Place, index: &Expr| {
            let element = this.element(from, index)?;
            this.as_number(Value::Place(element), span)
        };
        match (call.method.to_string().as_str(), &arguments[..]) {
            ("fill", [value]) => {
                let (value, length) = (self.number(value)?, self.length(&place)?);
                let value = self.define(value)?;
                self.counted(Expr::exact(0, span), length, false, |this, index| store(this, &index, value))
            }
            ("copy_from_slice", [from]) => {
                let from = self.value(from).and_then(|from| self.as_place(from, span))?;
                let (length, other) = (self.length(&place)?, self.length(&from)?);
                self.emit(Statement::AtMost(length.clone(), other.clone()))?;
                self.emit(Statement::AtMost(other, length.clone()))?;
                self.counted(Expr::exact(0, span), length, false, |this, index| {
                    load(this, &from, &index).and_then(|value| store(this, &index, value))
                })
            }
            ("swap", [a, b]) => {
                let (a, b) = (self.size(a)?, self.size(b)?);
                let (first, second) = (load(self, &place, &a)?, load(self, &place, &b)?);
                let first = self.define(first)?;
                store(self, &a, second).and_then(|()| store(self, &b, first))
            }
            (name, _) => Err(Refusal::unsupported(span, format!("this call of `{name}`"))),
        }
    }
}
