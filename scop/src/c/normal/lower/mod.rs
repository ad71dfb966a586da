//! From the syntax tree to steps.
//!
//! An expression becomes the steps for its side effects, and then a value without any. Each variable that
//! the region or a function in it declares gets a new symbol, so one function can be written out twice.

mod aggregates;
mod calls;
mod complex;
mod expressions;
mod memory;
mod statements;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::{Code, Label, Step, Surroundings};
use crate::c::syntax::{ExprId, ExprKind, Obstacle, Stmt, SymbolId, Unit};
use crate::c::types::{Extent, Integer, Kind, Type};

/// The most operations in a region, with its calls written out.
const MAX_NODES: usize = 1 << 18;

type Lowered<T> = Result<T, Obstacle>;

/// What a variable of the source has become.
#[derive(Clone, Copy)]
enum Binding {
    Object(ExprId),
    /// A parameter that keeps the value of its argument, which no store can change.
    Value(ExprId),
}

/// The state within the region itself, or within one call.
#[derive(Default)]
struct Frame {
    bindings: HashMap<SymbolId, Binding>,
    /// A node that the parser shares is evaluated once.
    lowered: HashMap<ExprId, ExprId>,
    extents: HashMap<ExprId, ExprId>,
    /// The labels that a `goto` can reach by leaving blocks.
    labels: Vec<(String, Label)>,
    on_break: Option<Label>,
    on_continue: Option<Label>,
    /// With the object for the result.
    on_return: Option<(Label, Option<ExprId>)>,
}

struct Lowering<'a> {
    around: Surroundings<'a>,
    unit: &'a Unit<'a>,
    region: Range<usize>,
    code: Code<'a>,
    /// Of the innermost block so far.
    steps: Vec<Step>,
    /// Gives the parts of the function's structs their first values.
    prologue: Vec<Step>,
    frame: Frame,
    /// The functions that are being written out.
    calls: Vec<SymbolId>,
    /// The operations in the arguments that stand for their parameters, once for each use.
    repeated_nodes: usize,
    /// How many calls have been written out so far.
    written_calls: usize,
    /// How many calls so far have stored into memory that their callers can see.
    storing_calls: usize,
    /// The variables whose members are variables of their own, and those by their offsets.
    split: HashSet<SymbolId>,
    members: HashMap<(SymbolId, u64), SymbolId>,
}

pub fn run<'a>(
    around: Surroundings<'a>,
    items: &[Stmt],
    region: &Range<usize>,
) -> Lowered<(Code<'a>, Vec<Step>)> {
    let (steps, prologue, frame, calls, split, members) = Default::default();
    let (unit, region) = (around.unit, region.clone());
    let code = Code::new(unit, around.flags.signed_wraps);
    let mut lowering = Lowering {
        around,
        unit,
        region,
        code,
        steps,
        prologue,
        frame,
        calls,
        repeated_nodes: 0,
        written_calls: 0,
        storing_calls: 0,
        split,
        members,
    };
    lowering.block(items)?;
    Ok((lowering.code, [lowering.prologue, lowering.steps].concat()))
}

impl<'a> Lowering<'a> {
    /// What `lower` returns, and the steps that it adds, which are then not part of the block.
    fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<(T, Vec<Step>)> {
        let outer = std::mem::take(&mut self.steps);
        let result = lower(self);
        let steps = std::mem::replace(&mut self.steps, outer);
        Ok((result?, steps))
    }

    fn check_size(&self, token: usize) -> Lowered<()> {
        let cause =
            format_args!("the region has more than {MAX_NODES} operations, with its calls written out");
        if self.code.nodes() + self.repeated_nodes <= MAX_NODES {
            return Ok(());
        }
        Err(Obstacle::new(token, cause.to_string()).help("mark smaller regions"))
    }

    /// Declares a variable, and returns it as an object.
    fn declare(&mut self, name: &'a str, ty: Type, token: usize, escapes: bool) -> ExprId {
        let is_split = !escapes && self.can_split(&ty);
        let symbol = self.code.local(name, ty, token, escapes);
        let variable = self.code.variable(symbol, token);
        if is_split {
            self.split.insert(symbol);
            let parts = self.leaves(variable).unwrap_or_default();
            self.steps
                .extend(parts.iter().filter_map(|part| self.code.plain_variable(*part)).map(Step::Declare));
        } else {
            self.steps.push(Step::Declare(symbol));
        }
        variable
    }

    /// A value that later stores leave alone.
    fn saved(&mut self, value: ExprId) -> ExprId {
        if matches!(self.code[value].kind, ExprKind::Int(_) | ExprKind::Float(_)) {
            return value;
        }
        let name = self.code.loaded_variable(value).map_or("saved", |symbol| self.code[symbol].name);
        let copy = self.declare(name, self.code[value].ty.unqualified(), self.code[value].token, false);
        self.steps.push(Step::Assign(copy, value));
        self.code.load(copy)
    }

    /// The expression for the length that an array got. C evaluates it where the type first appears.
    fn extent(&mut self, extent: ExprId) -> Lowered<ExprId> {
        if self.calls.is_empty() && !self.region.contains(&self.unit[extent].token) {
            return Ok(extent);
        }
        if !self.frame.extents.contains_key(&extent) {
            let length = self.value(extent)?;
            let length = self.code.convert(length, &Integer::LONG.into());
            let length = self.saved(length);
            self.code.extents.extend(self.code.loaded_variable(length));
            self.frame.extents.insert(extent, length);
        }
        Ok(self.frame.extents[&extent])
    }

    fn ty(&mut self, ty: &Type) -> Lowered<Type> {
        let kind = match &ty.kind {
            _ if !is_variable(ty) => return Ok(ty.clone()),
            Kind::Pointer(pointee) => Kind::Pointer(Rc::new(self.ty(pointee)?)),
            Kind::Array(element, Extent::Variable(extent)) => {
                Kind::Array(Rc::new(self.ty(element)?), Extent::Variable(self.extent(*extent)?))
            }
            Kind::Array(element, extent) => Kind::Array(Rc::new(self.ty(element)?), *extent),
            other => other.clone(),
        };
        Ok(Type { kind, ..ty.clone() })
    }
}

/// Whether a variable-length array is part of the type.
fn is_variable(ty: &Type) -> bool {
    match &ty.kind {
        Kind::Array(_, Extent::Variable(_)) => true,
        Kind::Pointer(inner) | Kind::Array(inner, _) => is_variable(inner),
        _ => false,
    }
}
