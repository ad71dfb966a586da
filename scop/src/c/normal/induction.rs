//! Makes each loop a counted one, and gives its induction variables closed forms.
//!
//! An *induction variable* gains the same step in each iteration: the chain of recurrences
//! `{start, +, step}` (Bachmann, Wang and Zima, 1994). Inside the loop, a copy of it starts each iteration
//! as `start + iteration * step`. The variable itself changes once, after the loop. Inner loops are solved
//! first, so that to the loop around them they look like one addition.

use std::collections::{BTreeSet, HashMap};

use super::exits::first_exit;
use super::values::{Values, only_sets_variables};
use super::{Code, Label, Otherwise, Step, any_step};
use crate::c::syntax::{Binary, ExprId, ExprKind, Head, Obstacle, SymbolId};
use crate::c::types::{Integer, Type};

const HELP: &str = "step a counter or a pointer toward a bound, by the same amount in each iteration";

#[derive(Clone, Copy)]
struct Induction {
    variable: SymbolId,
    /// A `long`.
    step: ExprId,
    /// Whether the additions cannot wrap around.
    is_exact: bool,
}

/// A loop with one condition for going on.
struct Shape {
    /// What runs before each test of the condition.
    before: Vec<Step>,
    condition: ExprId,
    /// What runs after it. `None` for a `do` loop, whose first iteration needs no test.
    after: Option<Vec<Step>>,
}

pub fn run(code: &mut Code, steps: &mut Vec<Step>) -> Result<(), Obstacle> {
    for mut step in std::mem::take(steps) {
        step.bodies_mut().iter_mut().try_for_each(|body| run(code, body))?;
        match step {
            Step::Loop(label, body, token) => {
                let shape = Shape::of(code, label, body, token)?;
                steps.extend(counted(code, shape, token)?);
            }
            other => steps.push(other),
        }
    }
    Ok(())
}

impl Shape {
    fn of(code: &mut Code, label: Label, mut body: Vec<Step>, token: usize) -> Result<Self, Obstacle> {
        let (mut before, mut tests, mut after) = (Vec::new(), Vec::new(), Vec::new());
        let is_exit = |arm: &Vec<Step>| matches!(arm[..], [Step::Exit(to, _)] if to == label);
        let (written, mut breaks) = (code.written(&body), Vec::new());
        body.reverse();
        while let Some(step) = body.pop() {
            match step {
                Step::If(mut branch)
                    if after.is_empty()
                        && let Some(exit) = branch.arms.iter().position(is_exit) =>
                {
                    // The exit that the head of a loop makes has the token of its condition.
                    let at = first_exit(&branch.arms[exit], label)
                        .filter(|at| *at != code[branch.condition].token);
                    breaks.extend(at.map(|at| (branch.condition, at)));
                    tests.push(if exit == 0 { code.opposite(branch.condition) } else { branch.condition });
                    body.extend(branch.arms[1 - exit].drain(..).rev());
                }
                step if tests.is_empty() => before.push(step),
                step => after.push(step),
            }
        }
        let misplaced = |token| {
            Obstacle::new(token, "a `break` in the middle of a loop is not modelled")
                .help("state the whole condition in the head of the loop")
        };
        if let Some(token) = first_exit(&before, label).or(first_exit(&after, label)) {
            return Err(misplaced(token));
        }
        let values = if breaks.is_empty() { Values::default() } else { Values::after(code, &before) };
        for (test, token) in breaks {
            let Ok(test) = values.evaluate(code, test) else { continue };
            let mut is_data = |part: ExprId| match code[part].kind {
                ExprKind::Load(object) => code.mentions(object, |symbol| written.contains(&symbol)),
                _ => false,
            };
            if code.any(test, &mut is_data) {
                return Err(Obstacle::new(token, "a `break` that data decides on is not modelled")
                    .help("mark the loops further in"));
            }
        }
        let condition = tests.into_iter().reduce(|all, test| code.binary(Binary::And, all, test));
        let condition =
            condition.ok_or_else(|| Obstacle::new(token, "this loop has no condition").help(HELP))?;
        if only_sets_variables(code, &before) {
            Ok(Self { before, condition, after: Some(after) })
        } else if after.is_empty() {
            Ok(Self { before, condition, after: None })
        } else {
            Err(misplaced(code[condition].token))
        }
    }
}

fn counted(code: &mut Code, shape: Shape, token: usize) -> Result<Vec<Step>, Obstacle> {
    let Shape { before, condition: test, after } = shape;
    let mut body = [&before[..], after.as_deref().unwrap_or_default()].concat();
    let written = code.written(&body);
    let unsolved = |code: &Code, symbol: Option<SymbolId>| {
        let cause = symbol.map_or("this condition is too long".to_owned(), |symbol| {
            format!("the condition reads `{}`, which does not change by a fixed step", code[symbol].name)
        });
        Obstacle::new(code[test].token, cause).help(HELP)
    };
    let condition = Values::after(code, &before).evaluate(code, test);
    let mut condition = condition.map_err(|symbol| unsolved(code, symbol))?;
    let inductions = inductions(code, &body, condition, &written);
    let mut others = written.iter().filter(|symbol| inductions.iter().all(|one| one.variable != **symbol));
    if let Some(&symbol) = others.find(|symbol| code.mentions(condition, |other| other == **symbol)) {
        return Err(unsolved(code, Some(symbol)));
    }

    let mut steps = Vec::new();
    if after.is_none() {
        condition = one_iteration_later(code, condition, &inductions)?;
        let obstacle = Obstacle::new(token, "this `do` loop may run although its condition does not hold");
        steps.push(Step::Expect(condition, Otherwise::Decline(obstacle.help(HELP))));
    }
    let (mut head, values) = head(code, &body, condition, &inductions, token);
    head.condition =
        Values::with(values.clone()).evaluate(code, condition).map_err(|it| unsolved(code, it))?;

    let (mut start, mut copies) = (Vec::new(), HashMap::new());
    for (variable, value) in values {
        let copy = code.local(code[variable].name, code[variable].ty.unqualified(), token, false);
        start.push(code.assignment(copy, value));
        copies.insert(variable, copy);
    }
    let mut rename = |code: &mut Code, part: ExprId| {
        let copy = *copies.get(&code.plain_variable(part)?)?;
        Some(code.like(part, ExprKind::Variable(copy)))
    };
    body.iter_mut().for_each(|step| step.change_exprs(&mut |expr| code.rewrite(expr, &mut rename)));
    start.append(&mut body);
    steps.push(Step::Counted(head, start));

    let count = code.local("trips", Integer::LONG.into(), token, false);
    let trips = code.node(ExprKind::Trips(head), Integer::LONG.into(), token);
    let trips = steady(code, trips);
    steps.push(code.assignment(count, trips));
    for induction in &inductions {
        let count = code.value_of(count, token);
        let distance = code.like(count, ExprKind::Repeated(count, induction.step));
        let last = induction.advanced(code, distance, token);
        steps.push(code.assignment(induction.variable, last));
    }
    steps.extend(before.into_iter().filter(|_| after.is_some()));
    Ok(steps)
}

fn steady(code: &mut Code, expr: ExprId) -> ExprId {
    if code.may_trap(expr) { code.like(expr, ExprKind::Steady(expr)) } else { expr }
}

/// Whether a subscript in the steps reads the variable itself.
fn is_subscript(code: &Code, steps: &[Step], variable: SymbolId) -> bool {
    let mut reads_it = |part: ExprId| match code[part].kind {
        ExprKind::Offset(_, _, index) => code.mentions(index, |symbol| symbol == variable),
        _ => false,
    };
    any_step(steps, &mut |step| step.exprs().into_iter().any(|expr| code.any(expr, &mut reads_it)))
}

fn inductions(
    code: &mut Code,
    body: &[Step],
    condition: ExprId,
    written: &BTreeSet<SymbolId>,
) -> Vec<Induction> {
    let mut found = Vec::new();
    for (variable, next) in Values::after(code, body).known() {
        let Some(mut induction) = Induction::of(code, variable, next) else { continue };
        // A step that may trap must stay the same in the whole region. A mere sum is not worth that demand.
        let is_worth_it = !code.may_trap(induction.step)
            || code[variable].ty.pointee().is_some()
            || code.mentions(condition, |symbol| symbol == variable)
            || is_subscript(code, body, variable);
        if is_worth_it && !code.mentions(induction.step, |symbol| written.contains(&symbol)) {
            induction.step = match (code.constant(induction.step), code[variable].ty.integer()) {
                (Some(step), Some(ty)) if !induction.is_exact => {
                    code.int(Integer { signed: true, ..ty }.wrap(step), Integer::LONG, code[next].token)
                }
                _ => steady(code, induction.step),
            };
            found.push(induction);
        }
    }
    found
}

/// The test at the end of an iteration, in terms of the values with which the next one starts.
fn one_iteration_later(
    code: &mut Code,
    condition: ExprId,
    inductions: &[Induction],
) -> Result<ExprId, Obstacle> {
    let token = code[condition].token;
    // Before the first iteration it would evaluate parts that the source may skip.
    let mut skips_load = |part: ExprId| match code[part].kind {
        ExprKind::Binary(Binary::And | Binary::Or, _, skipped) => code.reads_memory(skipped),
        ExprKind::Conditional(_, a, b) => code.reads_memory(a) || code.reads_memory(b),
        _ => false,
    };
    let obstacle = Obstacle::new(token, "the condition of this `do` loop is too involved").help(HELP);
    if code.any(condition, &mut skips_load) {
        return Err(obstacle);
    }
    let earlier: Vec<_> = (inductions.iter())
        .map(|induction| {
            let zero = code.int(0, Integer::LONG, token);
            let back = code.binary(Binary::Sub, zero, induction.step);
            (induction.variable, induction.advanced(code, back, token))
        })
        .collect();
    let condition = Values::with(earlier).evaluate(code, condition).map_err(|_| obstacle)?;
    Ok(steady(code, condition))
}

/// The head without its final condition, and the value of each induction variable in terms of its counter.
///
/// The source's own counter keeps the shape of the nest. Where other variables make the subscripts, a
/// new one that counts the iterations lets those run upwards and without gaps.
fn head(
    code: &mut Code,
    body: &[Step],
    condition: ExprId,
    inductions: &[Induction],
    token: usize,
) -> (Head, Vec<(SymbolId, ExprId)>) {
    let is_tested = |one: &&Induction| code.mentions(condition, |symbol| symbol == one.variable);
    let own = inductions.iter().filter(is_tested).find_map(|one| {
        let step = i64::try_from(code.constant(one.step)?).ok().filter(|step| *step != 0)?;
        let suits =
            inductions.len() == 1 || step == 1 || step == -1 && is_subscript(code, body, one.variable);
        (suits && code[one.variable].ty.integer().is_some()).then_some((*one, step))
    });
    let (head, iteration) = match own {
        Some((Induction { variable, is_exact, .. }, step)) => {
            let counter = code.local(code[variable].name, code[variable].ty.unqualified(), token, false);
            let start = code.value_of(variable, token);
            let now = code.value_of(counter, token);
            let [from, to] = if step > 0 { [start, now] } else { [now, start] }.map(|end| code.long(end));
            (
                Head { counter, start, step, condition, may_wrap: !is_exact },
                code.binary(Binary::Sub, to, from),
            )
        }
        None => {
            let name = inductions.iter().find(is_tested).map_or("iteration", |one| code[one.variable].name);
            let (counter, start) =
                (code.local(name, Integer::LONG.into(), token, false), code.int(0, Integer::LONG, token));
            (Head { counter, start, step: 1, condition, may_wrap: false }, code.value_of(counter, token))
        }
    };
    let value = |induction: &Induction| {
        if own.is_some_and(|(own, _)| own.variable == induction.variable) {
            return (induction.variable, code.value_of(head.counter, token));
        }
        let distance = code.binary(Binary::Mul, iteration, induction.step);
        (induction.variable, induction.advanced(code, distance, token))
    };
    (head, inductions.iter().map(value).collect())
}

impl Induction {
    /// Reads `next` as the variable plus something. That may still depend on anything.
    fn of(code: &mut Code, variable: SymbolId, next: ExprId) -> Option<Self> {
        let (ty, own) = (code[next].ty.clone(), code[variable].ty.clone());
        // Sums are right modulo the variable's width in any type that is as wide.
        let is_like_variable = match (ty.integer().zip(own.integer()), ty.pointee().zip(own.pointee())) {
            (Some((ty, own)), _) => ty.bits >= own.bits,
            (_, Some((a, b))) => std::ptr::eq(a, b) || a.computes_like(b) || same_size(code, a, b),
            _ => false,
        };
        if !is_like_variable {
            return None;
        }
        let overflows = ty.integer().is_none_or(|ty| ty.signed && !code.signed_wraps);
        let (operator, inner, added) = match code[next].kind {
            _ if code.loaded_variable(next) == Some(variable) => {
                return Some(Self {
                    variable,
                    step: code.int(0, Integer::LONG, code[next].token),
                    is_exact: true,
                });
            }
            ExprKind::Exact(inner) | ExprKind::Steady(inner) => return Self::of(code, variable, inner),
            ExprKind::Cast(inner) => {
                let mut integers = ty.integer().zip(code[inner].ty.integer()).into_iter();
                let keeps = integers.all(|(to, from)| to.holds(from.min()) && to.holds(from.max()));
                return Self::of(code, variable, inner)
                    .map(|it| Self { is_exact: it.is_exact && keeps, ..it });
            }
            ExprKind::Conditional(condition, a, b) => {
                let (a, b) = (Self::of(code, variable, a)?, Self::of(code, variable, b)?);
                let is_same = code.constant(a.step).is_some_and(|step| code.constant(b.step) == Some(step));
                let step = if is_same { a.step } else { code.choice(condition, a.step, b.step) };
                return Some(Self { variable, step, is_exact: a.is_exact && b.is_exact });
            }
            ExprKind::Binary(Binary::Add, a, b) if code.mentions(b, |symbol| symbol == variable) => {
                (Binary::Add, b, a)
            }
            ExprKind::Binary(operator @ (Binary::Add | Binary::Sub), a, b)
            | ExprKind::Offset(operator, a, b) => (operator, a, b),
            _ => return None,
        };
        let (inner, added) = (Self::of(code, variable, inner)?, code.long(added));
        let step = code.binary(operator, inner.step, added);
        Some(Self { variable, step, is_exact: inner.is_exact && overflows })
    }

    /// The variable plus a `long`.
    fn advanced(&self, code: &mut Code, distance: ExprId, token: usize) -> ExprId {
        let start = code.value_of(self.variable, token);
        if code[start].ty.pointee().is_some() {
            return code.like(start, ExprKind::Offset(Binary::Add, start, distance));
        }
        let wide = if self.is_exact { Integer::LONG } else { Integer::SIZE }.into();
        let [a, b] = [start, distance].map(|term| code.convert(term, &wide));
        let sum = code.binary(Binary::Add, a, b);
        if self.is_exact {
            code.like(start, ExprKind::Exact(sum))
        } else {
            code.convert(sum, &code[start].ty.clone())
        }
    }
}

fn same_size(code: &Code, a: &Type, b: &Type) -> bool {
    let size = |ty: &Type| ty.layout(&code.unit.records).map(|layout| layout.size);
    size(a).is_some() && size(a) == size(b)
}
