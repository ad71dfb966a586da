//! Writes the temporaries in front of an accumulation into it.
//!
//! `t = x[i][k] - y[j][k]; s += t * t;` is a product only as one statement. The temporary's own
//! statement stays, and is dropped later unless something else reads it.

use std::collections::BTreeSet;
use std::convert::Infallible;

use polyloom_presburger::Dim;

use super::Outcome;
use super::paths::Root;
use super::statements::{Draft, DraftAccess, Order};
use crate::{AccessKind, BinaryOp, Expr, ExprKind};

/// A shallower nest holds no product.
const MIN_LOOPS: usize = 3;
/// Each use repeats the temporary's expression, so a chain of them could double it at every step.
const MAX_NODES: usize = 96;

/// Returns whether the whole value of one was a product.
pub(super) fn inline_temporaries(order: &[Order], drafts: &mut [Draft]) -> Outcome<bool> {
    let mut has_product = false;
    for (position, item) in order.iter().enumerate() {
        has_product |= match item {
            Order::Loop { body, .. } => inline_temporaries(body, drafts)?,
            Order::Statement(user) if accumulates(&drafts[*user]) => {
                inline_into(*user, &order[..position], drafts)?
            }
            Order::Statement(_) => false,
        };
    }
    Ok(has_product)
}

fn is_product(value: &Expr) -> bool {
    match value.kind() {
        ExprKind::Unary(_, operand) => is_product(operand),
        kind => matches!(kind, ExprKind::Binary(BinaryOp::Mul, ..)) && value.ty().is_float(),
    }
}

/// The write of a statement that has no guard and no subscript that depends on data.
fn plain_write(draft: &Draft) -> Option<&DraftAccess> {
    let body = draft.body.as_ref().filter(|body| body.guard.is_none())?;
    let is_plain =
        body.target + 1 == draft.accesses.len() && !draft.accesses.iter().any(|a| a.path.has_data());
    draft.accesses.last().filter(|write| is_plain && write.kind == AccessKind::Write)
}

fn reads(draft: &Draft) -> &[DraftAccess] {
    &draft.accesses[..draft.accesses.len().saturating_sub(1)]
}

fn accumulates(draft: &Draft) -> bool {
    plain_write(draft).is_some_and(|write| {
        write.place.instances.dim(Dim::Set) >= MIN_LOOPS
            && reads(draft).iter().any(|read| read.path.is_same_as(&write.path))
    })
}

fn inline_into(user: usize, before: &[Order], drafts: &mut [Draft]) -> Outcome<bool> {
    let mut has_product = false;
    // What is written between a temporary and its user. No pointer can reach these.
    let mut overwritten = BTreeSet::new();
    let mut users = BTreeSet::from([user]);
    for item in before.iter().rev() {
        let Order::Statement(position) = *item else { break };
        let definition = &drafts[position];
        let Some(write) = plain_write(definition).filter(|write| matches!(write.path.root, Root::Local(_)))
        else {
            break;
        };
        let root = write.path.root;
        let is_shared = |(at, other): (usize, &Draft)| {
            !users.contains(&at) && reads(other).iter().any(|read| read.path.root == root)
        };
        polyloom_presburger::tick(drafts.len() as u64)?;
        if !overwritten.insert(root)
            || reads(definition).iter().any(|read| overwritten.contains(&read.path.root))
            || drafts.iter().enumerate().any(is_shared)
        {
            break;
        }
        let Some(merged) = merge(definition, &drafts[user])? else { break };
        has_product |= definition.body.as_ref().is_some_and(|body| is_product(&body.value));
        drafts[user] = merged;
        users.insert(position);
    }
    Ok(has_product)
}

/// The user with the value of `definition` in the place of its one read of that temporary.
fn merge(definition: &Draft, user: &Draft) -> Outcome<Option<Draft>> {
    let (Some(write), Some(own_write)) = (plain_write(definition), plain_write(user)) else {
        return Ok(None);
    };
    let (Some(defined), Some(body)) = (&definition.body, &user.body) else { return Ok(None) };
    let uses = user.accesses.iter().enumerate().filter(|(_, access)| access.path.root == write.path.root);
    let [(at, read)] = uses.collect::<Vec<_>>()[..] else { return Ok(None) };
    // A counter's value is a function on the instances of its own statement.
    let has_counter =
        defined.value.any(&mut |part| matches!(part.kind(), ExprKind::Affine(_) | ExprKind::Holds(_)));
    let fits = (read.kind, read.element, read.conditional) == (AccessKind::Read, write.element, false)
        && read.conditions.is_empty()
        && read.path.is_same_as(&write.path)
        && !has_counter
        && write.place.instances.is_equal(&own_write.place.instances)?;
    if !fits {
        return Ok(None);
    }
    let added = reads(definition).len();
    let value = with_loads(&defined.value, &|load, access| Expr::new(load.ty(), ExprKind::Load(at + access)));
    let value = with_loads(&body.value, &|load, access| match access.cmp(&at) {
        std::cmp::Ordering::Less => load.clone(),
        std::cmp::Ordering::Equal => value.clone(),
        std::cmp::Ordering::Greater => Expr::new(load.ty(), ExprKind::Load(access + added - 1)),
    });
    let mut nodes = 0;
    let is_too_large = value.any(&mut |_| {
        nodes += 1;
        nodes > MAX_NODES
    });
    let accesses = [&user.accesses[..at], reads(definition), &user.accesses[at + 1..]].concat();
    let body = crate::Body::new(accesses.len() - 1, value);
    Ok((!is_too_large).then(|| Draft { accesses, body: Some(body), ..*user }))
}

fn with_loads(expr: &Expr, replace: &impl Fn(&Expr, usize) -> Expr) -> Expr {
    match expr.kind() {
        ExprKind::Load(access) => replace(expr, *access),
        _ => {
            let Ok(expr) = expr.map_operands(|operand| Ok::<_, Infallible>(with_loads(operand, replace)));
            expr
        }
    }
}
