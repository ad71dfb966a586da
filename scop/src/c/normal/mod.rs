//! Normalizes the statements of a region, so that the extractor meets one spelling of each thing.
//!
//! | pass | what is left afterwards |
//! |---|---|
//! | [`lower`] | assignments of numbers and pointers, without side effects inside. Calls are written out, aggregates are split, and each jump leaves a block or a loop |
//! | [`exits`] | no blocks: what a jump would skip stands under a condition |
//! | [`induction`] | only counted loops, in which each variable with a fixed step has a closed form |
//! | [`dead`] | no store to a variable that nobody reads |
//!
//! No checker follows these passes. Their oracle is an interpreter, which tests run before and after each.

mod code;
mod dead;
mod exits;
mod induction;
#[cfg(test)]
mod interpret;
mod lower;
#[cfg(test)]
mod programs;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

pub use self::code::Code;
use super::flags::Flags;
use super::liveness;
use super::syntax::{ExprId, ExprKind, Function, Head, Obstacle, Stmt, SymbolId, Unit};
use super::tokens::Tokens;

/// What all the regions of one function share.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub tokens: &'a Tokens<'a>,
    pub unit: &'a Unit<'a>,
    pub function: &'a Function<'a>,
    pub flags: &'a Flags,
    /// Whether the call goes into text that is still to be preprocessed.
    pub has_macros: bool,
    /// The most loops inside each other that a function may have and still be written out.
    pub max_inlined_depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

/// A statement whose expressions have no side effect.
#[derive(Clone, Debug)]
pub enum Step {
    /// The variable has no value from here on.
    Declare(SymbolId),
    /// Stores a number, a vector or a pointer into an object.
    Assign(ExprId, ExprId),
    If(If),
    /// An `if` on the opposite of a condition that nearly always holds.
    Expect(ExprId, Otherwise),
    Block(Label, Vec<Step>),
    /// Repeats until an exit leaves it. The number is its token.
    Loop(Label, Vec<Step>, usize),
    /// Continues after a block or a loop. The number is its token.
    Exit(Label, usize),
    Counted(Head, Vec<Step>),
}

/// What happens if an expectation fails.
#[derive(Clone, Debug)]
pub enum Otherwise {
    Run(Vec<Step>),
    /// The original has to run, and the obstacle says why.
    Decline(Obstacle),
    /// The same, and the original may not get any further.
    Depart(Obstacle),
}

#[derive(Clone, Debug)]
pub struct If {
    pub condition: ExprId,
    pub arms: [Vec<Step>; 2],
    /// The variables that it may write, and whose values before it nobody needs.
    pub fresh: BTreeSet<SymbolId>,
}

impl Step {
    fn branch(condition: ExprId, then: Vec<Step>, otherwise: Vec<Step>) -> Self {
        Self::If(If { condition, arms: [then, otherwise], fresh: BTreeSet::new() })
    }

    pub fn bodies(&self) -> &[Vec<Step>] {
        match self {
            Self::If(branch) => &branch.arms,
            Self::Expect(_, Otherwise::Run(body))
            | Self::Block(_, body)
            | Self::Loop(_, body, _)
            | Self::Counted(_, body) => std::slice::from_ref(body),
            _ => &[],
        }
    }

    fn bodies_mut(&mut self) -> &mut [Vec<Step>] {
        match self {
            Self::If(branch) => &mut branch.arms,
            Self::Expect(_, Otherwise::Run(body))
            | Self::Block(_, body)
            | Self::Loop(_, body, _)
            | Self::Counted(_, body) => std::slice::from_mut(body),
            _ => &mut [],
        }
    }

    /// The expressions of the step itself, not those of its bodies.
    fn exprs(&self) -> Vec<ExprId> {
        match *self {
            Self::Assign(target, value) => vec![target, value],
            Self::If(If { condition, .. }) | Self::Expect(condition, _) => vec![condition],
            Self::Counted(head, _) => vec![head.start, head.condition],
            _ => Vec::new(),
        }
    }

    fn change_exprs(&mut self, change: &mut impl FnMut(ExprId) -> ExprId) {
        match self {
            Self::Assign(a, b) | Self::Counted(Head { start: a, condition: b, .. }, _) => {
                (*a, *b) = (change(*a), change(*b));
            }
            Self::If(If { condition, .. }) | Self::Expect(condition, _) => *condition = change(*condition),
            _ => {}
        }
        self.bodies_mut().iter_mut().flatten().for_each(|step| step.change_exprs(change));
    }
}

/// Whether `test` holds for one of the steps, at any depth.
pub fn any_step(steps: &[Step], test: &mut impl FnMut(&Step) -> bool) -> bool {
    steps.iter().any(|step| test(step) || step.bodies().iter().any(|body| any_step(body, test)))
}

pub fn has_loop(steps: &[Step]) -> bool {
    any_step(steps, &mut |step| matches!(step, Step::Loop(..) | Step::Counted(..)))
}

/// A region in normal form.
pub struct Normal<'a> {
    pub code: Code<'a>,
    pub steps: Vec<Step>,
    /// The variables of the function that the region writes by name, or parts of which it does.
    pub written: BTreeSet<SymbolId>,
    /// Those of them whose values may be read afterwards.
    pub live_out: BTreeSet<SymbolId>,
    /// The plain variables whose values before the region may be needed.
    pub live_in: BTreeSet<SymbolId>,
}

impl Normal<'_> {
    /// Whether it uses a variable of this name from outside.
    pub fn names(&self, name: &str) -> bool {
        let code = &self.code;
        let mut is_it = |part: ExprId| matches!(code[part].kind, ExprKind::Variable(it) if !code.is_own(it) && code[it].name == name);
        any_step(&self.steps, &mut |step| step.exprs().into_iter().any(|expr| code.any(expr, &mut is_it)))
    }
}

type Pass = fn(&mut Normal) -> Result<(), Obstacle>;

const PASSES: [Pass; 3] = [
    |normal| exits::run(&mut normal.code, &mut normal.steps),
    |normal| induction::run(&mut normal.code, &mut normal.steps),
    |normal| {
        normal.live_in = dead::run(&normal.code, &mut normal.steps, normal.live_out.clone());
        Ok(())
    },
];

/// Normalizes consecutive statements, which are the tokens `region`.
pub fn normalize<'a>(
    around: Surroundings<'a>,
    items: &[Stmt],
    region: &Range<usize>,
) -> Result<Normal<'a>, Obstacle> {
    let mut normal = lowered(around, items, region)?;
    PASSES.iter().try_for_each(|pass| pass(&mut normal))?;
    Ok(normal)
}

fn lowered<'a>(
    around: Surroundings<'a>,
    items: &[Stmt],
    region: &Range<usize>,
) -> Result<Normal<'a>, Obstacle> {
    let (mut code, steps) = lower::run(around, items, region)?;
    check_namesakes(&code, &steps)?;
    let mut written = code.written(&steps);
    written.retain(|symbol| !code.is_own(*symbol));
    // Generated code tests that nothing else overlaps what it writes, so only a pointer that the
    // region makes itself can reach such a variable.
    code.promoted = written.clone();
    let mut addressed = Vec::new();
    any_step(&steps, &mut |step| {
        step.exprs().into_iter().any(|expr| {
            code.any(expr, &mut |part| {
                if let ExprKind::Address(object) = code[part].kind {
                    addressed.extend(code.root_variable(object));
                }
                false
            })
        })
    });
    addressed.iter().for_each(|symbol| _ = code.promoted.remove(symbol));
    let is_live_out = |symbol: &SymbolId| liveness::is_live_out(around.function, &code[*symbol], region);
    let live_out = written.iter().copied().filter(is_live_out).collect();
    Ok(Normal { code, steps, written, live_out, live_in: BTreeSet::new() })
}

/// Variables from outside are passed by name, and those with two symbols are taken for two objects.
fn check_namesakes(code: &Code, steps: &[Step]) -> Result<(), Obstacle> {
    let (mut meanings, mut clash) = (HashMap::new(), None);
    let mut clashes = |part: ExprId| {
        if let ExprKind::Variable(symbol) = code[part].kind
            && !code.is_own(symbol)
            && *meanings.entry(code[symbol].name).or_insert(symbol) != symbol
        {
            clash = Some((code[part].token, code[symbol].name));
        }
        clash.is_some()
    };
    any_step(steps, &mut |step| step.exprs().into_iter().any(|expr| code.any(expr, &mut clashes)));
    clash.map_or(Ok(()), |(token, name)| {
        let cause = format!("the region and the functions that it calls use two declarations of `{name}`");
        Err(Obstacle::new(token, cause).help("rename one of them, or declare it only once"))
    })
}
