//! An `if` on data whose arms all store to one place is one store of a chosen value. Such a store
//! surely overwrites its element, and has a vector form.

use super::formula::Formula;
use super::statements::Order;
use super::values::select;
use super::{Extractor, Outcome};
use crate::Expr;
use crate::c::syntax::{ExprId, ExprKind, Stmt, StmtKind};

/// The value that a statement stores.
enum Choice {
    Value(ExprId),
    /// What the target holds already.
    Unchanged,
    Either(ExprId, Box<[Choice; 2]>),
}

impl Extractor<'_> {
    /// Drafts the `if` statement as one store, if it is one.
    pub(super) fn store_choice(&mut self, stmt: &Stmt, order: &mut Vec<Order>) -> Outcome<bool> {
        let Some((target, choice)) = self.choice(stmt)? else { return Ok(false) };
        self.store(self.unit[target].token, order, |this| {
            Ok((this.chosen_value(&choice, target)?, this.lane_path(target, 0)?))
        })?;
        Ok(true)
    }

    /// The one target of `stmt`, and what it gets.
    fn choice(&mut self, stmt: &Stmt) -> Outcome<Option<(ExprId, Choice)>> {
        let StmtKind::If(condition, then, otherwise) = &stmt.kind else {
            return match &stmt.kind {
                StmtKind::Block(items) if items.len() == 1 => self.choice(&items[0]),
                _ => Ok(self.one_store(stmt).map(|(target, value)| (target, Choice::Value(value)))),
            };
        };
        let Some((target, first)) = self.choice(then)? else { return Ok(None) };
        let second = match (otherwise, &self.unit[target].kind) {
            (Some(otherwise), _) => match self.choice(otherwise)? {
                Some((other, second)) if self.is_same_object(target, other)? => second,
                _ => return Ok(None),
            },
            // Nobody else can see the extra store, and the condition shows that there is a value to keep.
            (None, &ExprKind::Variable(symbol))
                if self.unit[symbol].is_private()
                    && !self.unit[symbol].uses_in(&(stmt.tokens.start..then.tokens.start)).is_empty() =>
            {
                Choice::Unchanged
            }
            _ => return Ok(None),
        };
        Ok(Some((target, Choice::Either(*condition, Box::new([first, second])))))
    }

    fn chosen_value(&mut self, choice: &Choice, target: ExprId) -> Outcome<Expr> {
        match choice {
            Choice::Value(value) => self.value(*value, 0),
            Choice::Unchanged => {
                let path = self.lane_path(target, 0)?;
                self.read(path, self.scalar_type(target, &self.unit[target].ty)?)
            }
            Choice::Either(condition, arms) => {
                let (test, formula) = self.branch_on(*condition)?;
                let negated = formula.as_ref().map(Formula::not);
                let then = self.under(formula, |this| this.chosen_value(&arms[0], target))?;
                let otherwise = self.under(negated, |this| this.chosen_value(&arms[1], target))?;
                Ok(select(test, then, otherwise))
            }
        }
    }

    /// Whether the two are spelled alike. Casts of pointers never are, as their types are not compared.
    fn is_same_object(&mut self, a: ExprId, b: ExprId) -> Outcome<bool> {
        use ExprKind::*;
        let (first, second) = (&self.unit[a], &self.unit[b]);
        // Members of a union share their offset.
        let name = |token: usize| self.tokens.list[token].text;
        let mut same = match (&first.kind, &second.kind) {
            (Int(x), Int(y)) => x == y && first.ty.integer() == second.ty.integer(),
            (Variable(x), Variable(y)) => x == y,
            (Member(_, x), Member(_, y)) => x == y && name(first.token) == name(second.token),
            (Binary(x, ..), Binary(y, ..)) | (Offset(x, ..), Offset(y, ..)) => x == y,
            (Cast(_), Cast(_)) => first.ty.is_arithmetic() && first.ty.computes_like(&second.ty),
            (Deref(_), Deref(_)) | (Load(_), Load(_)) | (Address(_), Address(_)) => true,
            _ => false,
        };
        for (x, y) in first.kind.operands().into_iter().zip(second.kind.operands()) {
            same = same && self.descend(x, |this| this.is_same_object(x, y))?;
        }
        Ok(same)
    }
}
