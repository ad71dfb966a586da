//! The statements that the walk finds, and their order.

use polyloom_presburger::Id;

use super::Place;
use super::formula::Formula;
use super::paths::Path;
use crate::{AccessKind, Body, Type};

/// A statement whose arrays have no shape yet.
#[derive(Clone, Default)]
pub struct Draft {
    pub accesses: Vec<DraftAccess>,
    pub body: Option<Body>,
    pub token: usize,
}

#[derive(Clone)]
pub struct DraftAccess {
    pub kind: AccessKind,
    pub path: Path,
    pub element: Type,
    pub place: Place,
    pub conditions: Vec<Formula>,
    pub conditional: bool,
}

/// The order of the original program.
#[derive(Clone)]
pub enum Order {
    Statement(usize),
    Loop { step: i64, body: Vec<Order> },
}

pub fn holds(order: &[Order], statement: usize) -> bool {
    order.iter().any(|item| match item {
        Order::Statement(index) => *index == statement,
        Order::Loop { body, .. } => holds(body, statement),
    })
}

/// The body that so many loops around a statement lead to.
pub fn body_around(order: &[Order], statement: usize, depth: usize) -> &[Order] {
    let inside = order.iter().find_map(|item| match item {
        Order::Loop { body, .. } if depth > 0 && holds(body, statement) => Some(body),
        _ => None,
    });
    inside.map_or(order, |body| body_around(body, statement, depth - 1))
}

pub fn statement_id(index: usize) -> Id {
    Id::new(format!("S{index}"))
}
