//! Replaces the call of a small `static` function by the expression that it returns.
//!
//! Neither the function nor the arguments may have a side effect, so it does not matter how often an
//! argument is evaluated. The function may name nothing but its parameters and locals: another name
//! could be hidden at the call.

use std::collections::HashMap;

use super::Parser;
use crate::MathFunction;
use crate::c::syntax::{Binary, ExprId, ExprKind, Stmt, StmtKind, Storage, SymbolId};
use crate::c::types::{Extent, Kind, Type};

/// The longest body that is read for its value.
pub const MAX_TOKENS: usize = 256;
/// The largest value when it is written out, which could otherwise double with each call.
const MAX_NODES: usize = 2048;

/// What a function returns, in terms of its parameters.
#[derive(Clone)]
pub struct Inlined {
    parameters: Vec<SymbolId>,
    value: ExprId,
    /// It means the same only in a function with the same flags.
    flags: Vec<String>,
}

type Bindings = HashMap<SymbolId, ExprId>;

/// Whether an object of this type can be replaced by its value, wherever that is used.
fn is_substitutable(ty: &Type) -> bool {
    match &ty.kind {
        _ if ty.volatile => false,
        Kind::Array(_, Extent::Variable(_)) => false,
        Kind::Pointer(inner) | Kind::Array(inner, _) => is_substitutable(inner),
        _ => true,
    }
}

impl Parser<'_> {
    /// The value of the function that was just parsed, if it does nothing but compute one.
    pub(super) fn inlined(&mut self, parameters: &[SymbolId], result: &Type, body: &Stmt) -> Option<Inlined> {
        let mut bindings = Bindings::new();
        for &parameter in parameters {
            let ty = Some(self.unit[parameter].ty.clone()).filter(is_substitutable)?;
            let variable = self.node(ExprKind::Variable(parameter), ty, body.tokens.start).ok()?;
            bindings.insert(parameter, self.value(variable).ok()?);
        }
        let value = self.returned(std::slice::from_ref(body), None, result, &mut bindings)?;
        Some(Inlined { parameters: parameters.to_vec(), value, flags: self.notes.flags.clone()? })
    }

    /// What `items` return, given what the statements `after` them do.
    fn returned(
        &mut self,
        items: &[Stmt],
        after: Option<ExprId>,
        result: &Type,
        bindings: &mut Bindings,
    ) -> Option<ExprId> {
        let Some((first, rest)) = items.split_first() else { return after };
        let token = first.tokens.start;
        match &first.kind {
            StmtKind::Block(inner) => {
                let after = self.returned(rest, after, result, bindings);
                self.returned(inner, after, result, bindings)
            }
            StmtKind::Declaration(declared) => {
                for &(symbol, _) in declared {
                    let local = &self.unit[symbol];
                    if local.storage != Storage::Automatic || local.escapes || !is_substitutable(&local.ty) {
                        return None;
                    }
                    let value = self.substitute(local.initializer?, bindings, token)?;
                    bindings.insert(symbol, value);
                }
                self.returned(rest, after, result, bindings)
            }
            StmtKind::If(condition, then, otherwise) => {
                let condition = self.substitute(*condition, bindings, token)?;
                let after = self.returned(rest, after, result, bindings);
                let then = self.returned(std::slice::from_ref(then), after, result, bindings)?;
                let otherwise = otherwise.as_deref().map_or(&[][..], std::slice::from_ref);
                let otherwise = self.returned(otherwise, after, result, bindings)?;
                self.node(ExprKind::Conditional(condition, then, otherwise), result.unqualified(), token).ok()
            }
            _ => {
                let value = self.substitute(*self.notes.returns.get(&token)?, bindings, token)?;
                self.convert(value, result).ok()
            }
        }
    }

    /// The value of a call, if it can be written out.
    pub(super) fn inline(
        &mut self,
        function: SymbolId,
        arguments: &[ExprId],
        token: usize,
    ) -> Option<ExprId> {
        let Inlined { parameters, value, flags } = self.inlined.get(&function)?.clone();
        let is_forbidden = self.never_inlined.contains(self.unit[function].name);
        if is_forbidden || parameters.len() != arguments.len() || self.notes.flags != Some(flags) {
            return None;
        }
        let mut bindings = Bindings::new();
        for (parameter, &argument) in parameters.into_iter().zip(arguments) {
            self.pure_nodes(argument)?;
            bindings.insert(parameter, self.convert(argument, &self.unit[parameter].ty.clone()).ok()?);
        }
        let value = self.substitute(value, &bindings, token)?;
        let is_product = |node: &ExprId| {
            matches!(self.unit[*node].kind, ExprKind::Binary(Binary::Mul, ..))
                && self.unit[*node].ty.is_floating()
        };
        if self.pure_nodes(value)?.iter().any(is_product) {
            self.unit.inlined_products.push(token);
        }
        Some(value)
    }

    /// The nodes of an expression, operands first, unless it is too large or may have a side effect.
    fn pure_nodes(&self, root: ExprId) -> Option<Vec<ExprId>> {
        let (mut pending, mut nodes) = (vec![root], Vec::new());
        while let Some(expr) = pending.pop() {
            let node = &self.unit[expr];
            let is_pure = match node.kind {
                ExprKind::Assign(..) | ExprKind::Unsupported(_) => false,
                ExprKind::Cast(_) => is_substitutable(&node.ty),
                ExprKind::Call(function, _) => {
                    let (name, is_own) = (self.unit[function].name, self.unit[function].user_defined);
                    let mut spellings = [name].into_iter().chain(name.strip_suffix('f'));
                    !is_own && (name == "abs" || spellings.any(|name| MathFunction::named(name).is_some()))
                }
                _ => !node.ty.volatile,
            };
            if !is_pure || nodes.len() == MAX_NODES {
                return None;
            }
            nodes.push(expr);
            pending.extend(node.kind.operands());
        }
        // A node is made after its operands.
        nodes.sort_unstable();
        nodes.dedup();
        Some(nodes)
    }

    /// A copy of `root` at `token`, with values in the place of all its variables.
    fn substitute(&mut self, root: ExprId, bindings: &Bindings, token: usize) -> Option<ExprId> {
        use ExprKind::*;
        let mut copies = HashMap::new();
        for expr in self.pure_nodes(root)? {
            let copy = |operand: &ExprId| copies.get(operand).copied();
            let kind = match &self.unit[expr].kind {
                // It gets no copy, so every use but a load fails.
                Variable(_) => continue,
                Load(object) if let Variable(symbol) = &self.unit[*object].kind => {
                    copies.insert(expr, *bindings.get(symbol)?);
                    continue;
                }
                Int(value) => Int(*value),
                Float(value) => Float(*value),
                Deref(a) => Deref(copy(a)?),
                Member(a, offset) if self.is_object(*a) => Member(copy(a)?, *offset),
                Address(a) => Address(copy(a)?),
                Load(a) => Load(copy(a)?),
                Cast(a) => Cast(copy(a)?),
                Unary(operator, a) => Unary(*operator, copy(a)?),
                Binary(operator, a, b) => Binary(*operator, copy(a)?, copy(b)?),
                Offset(operator, a, b) => Offset(*operator, copy(a)?, copy(b)?),
                Conditional(a, b, c) => Conditional(copy(a)?, copy(b)?, copy(c)?),
                Call(function, list) => Call(*function, list.iter().map(copy).collect::<Option<_>>()?),
                _ => return None,
            };
            copies.insert(expr, self.node(kind, self.unit[expr].ty.clone(), token).ok()?);
        }
        copies.get(&root).copied()
    }
}
