//! From statements of C to a [`Scop`].
//!
//! One walk in program order keeps the set of instances that reach the current statement. An
//! integer is first tried as a quasi-affine function; where that fails, it is data. What the affine
//! reading takes for granted, such as that nothing wraps around or that a load may be hoisted, is
//! queued as an obligation, so that a failed attempt leaves no trace. Obligations are discharged
//! once the instances that evaluate the expression are known. Arrays get their shapes last, when
//! all their accesses have been seen.

mod affine;
mod arrays;
mod assemble;
mod assumptions;
mod choices;
mod delinearize;
mod formula;
mod inputs;
mod loops;
mod paths;
mod polynomial;
mod statements;
mod temporaries;
mod values;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use polyloom_presburger::{Set, Space, tick};

use self::assumptions::Obligation;
use self::formula::{Formula, Term};
use self::inputs::{Hoist, InputKey, Slot};
use self::statements::{Draft, Guard};
use super::flags::Flags;
use super::syntax::{ExprId, Function, Obstacle, Stmt, SymbolId, Unit};
use super::tokens::Tokens;
use crate::{InputId, Scop};

/// The most statements in a region.
const MAX_STATEMENTS: usize = 4096;
/// The deepest nest of loops.
const MAX_LOOPS: usize = 32;
/// The deepest evaluation, counting the definitions of variables that it looks through.
const MAX_RECURSION: u32 = 1200;

/// What all the regions of one function share.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub tokens: &'a Tokens<'a>,
    pub unit: &'a Unit<'a>,
    pub function: &'a Function<'a>,
    pub flags: &'a Flags,
    /// Whether the call goes into text that is still to be preprocessed.
    pub has_macros: bool,
}

/// A model, and the C expression for each of its arguments.
pub struct Extracted {
    pub scop: Scop,
    pub arguments: Vec<String>,
    /// Whether a product has moved from a temporary into another expression.
    pub joins_products: bool,
}

enum Stop {
    Obstacle(Obstacle),
    Engine(String),
    /// These expressions were hoisted but must not be. The walk has to start again.
    Unhoist(Vec<ExprId>),
}

type Outcome<T> = Result<T, Stop>;

impl From<Obstacle> for Stop {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(obstacle)
    }
}

impl From<polyloom_presburger::Error> for Stop {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self::Engine(error.to_string())
    }
}

impl From<polyloom_schedule_tree::Error> for Stop {
    fn from(error: polyloom_schedule_tree::Error) -> Self {
        Self::Engine(error.to_string())
    }
}

/// The instances that reach a point of the region. There is one dimension for each loop around it.
#[derive(Clone)]
struct Place {
    instances: Set,
    /// The instances if there were no `if`.
    iterations: Set,
}

/// `symbol = value`, with no other store to `symbol` up to the end of the block.
#[derive(Clone, Copy)]
struct Definition {
    symbol: SymbolId,
    value: ExprId,
    view: View,
}

/// How many of the counters and of the definitions an expression can see.
#[derive(Clone, Copy)]
struct View {
    counters: usize,
    definitions: usize,
}

struct Extractor<'a> {
    tokens: &'a Tokens<'a>,
    unit: &'a Unit<'a>,
    function: &'a Function<'a>,
    flags: &'a Flags,
    has_macros: bool,
    region: Range<usize>,
    unhoistable: &'a HashSet<ExprId>,
    /// For each loop counter, the tokens in which it counts, and those of the steps.
    counting: HashMap<SymbolId, Vec<Range<usize>>>,

    // Where the walk is.
    place: Place,
    counters: Vec<SymbolId>,
    definitions: Vec<Definition>,
    guards: Vec<Guard>,
    may_continue: bool,

    // Where the evaluation of an expression is.
    /// The affine conditions of the `?:`, `&&` and `||` around it.
    conditions: Vec<Formula>,
    /// Whether data decides if it is evaluated.
    data_dependent: bool,
    /// Set while it is part of a definition that is looked through.
    view: Option<View>,
    /// Whether it must not depend on counters or on memory that is not hoisted.
    invariant: bool,
    recursion: u32,
    pending: Vec<Obligation>,
    draft: Draft,

    // What has been found.
    terms: Vec<Term>,
    term_indices: BTreeMap<Term, usize>,
    inputs: Vec<Slot>,
    input_ids: HashMap<InputKey, InputId>,
    names: inputs::Names,
    hoists: Vec<Hoist>,
    /// C expressions for the extents of the variable-length arrays that were met.
    extent_texts: HashMap<ExprId, (SymbolId, String)>,
    drafts: Vec<Draft>,
    temporaries: usize,
    context: Set,
    assumptions: Set,
}

/// Models consecutive statements, which are the tokens `region`.
pub fn extract(around: Surroundings, items: &[Stmt], region: Range<usize>) -> Result<Extracted, Obstacle> {
    let mut unhoistable = HashSet::new();
    loop {
        match Extractor::new(around, region.clone(), &unhoistable).run(items) {
            Ok(extracted) => return Ok(extracted),
            Err(Stop::Obstacle(obstacle)) => return Err(obstacle),
            Err(Stop::Unhoist(exprs)) => unhoistable.extend(exprs),
            Err(Stop::Engine(cause)) => {
                let obstacle = Obstacle::new(region.start, format!("modelling gave up: {cause}"));
                return Err(obstacle.help("mark smaller regions, or raise the budget"));
            }
        }
    }
}

impl<'a> Extractor<'a> {
    fn new(around: Surroundings<'a>, region: Range<usize>, unhoistable: &'a HashSet<ExprId>) -> Self {
        let Surroundings { tokens, unit, function, flags, has_macros } = around;
        let once = Set::universe(&Space::set(0));
        Self {
            tokens,
            unit,
            function,
            flags,
            has_macros,
            region,
            unhoistable,
            counting: HashMap::new(),
            place: Place { instances: once.clone(), iterations: once },
            counters: Vec::new(),
            definitions: Vec::new(),
            guards: Vec::new(),
            may_continue: false,
            conditions: Vec::new(),
            data_dependent: false,
            view: None,
            invariant: false,
            recursion: 0,
            pending: Vec::new(),
            draft: Draft::default(),
            terms: Vec::new(),
            term_indices: BTreeMap::new(),
            inputs: Vec::new(),
            input_ids: HashMap::new(),
            names: inputs::Names::default(),
            hoists: Vec::new(),
            extent_texts: HashMap::new(),
            drafts: Vec::new(),
            temporaries: 0,
            context: Set::universe(&Space::unit()),
            assumptions: Set::universe(&Space::unit()),
        }
    }

    fn run(mut self, items: &[Stmt]) -> Outcome<Extracted> {
        items.iter().for_each(|item| self.find_counters(item));
        let mut order = Vec::new();
        self.block(items, &mut order)?;
        self.check_hoists()?;
        self.assemble(&order)
    }

    fn refuse<T>(&self, expr: ExprId, cause: impl Into<String>) -> Outcome<T> {
        Err(Obstacle::new(self.unit[expr].token, cause).into())
    }

    fn refuse_with<T>(&self, expr: ExprId, cause: impl Into<String>, help: &'static str) -> Outcome<T> {
        Err(Obstacle::new(self.unit[expr].token, cause).help(help).into())
    }

    /// Tries one reading of an expression. If C stands in its way, its obligations are dropped.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<Result<T, Obstacle>> {
        let pending = self.pending.len();
        match read(self) {
            Err(Stop::Obstacle(obstacle)) => {
                self.pending.truncate(pending);
                Ok(Err(obstacle))
            }
            other => other.map(Ok),
        }
    }

    /// Accounts for one step of a recursive evaluation.
    fn descend<T>(&mut self, expr: ExprId, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        tick(20)?;
        if self.recursion == MAX_RECURSION {
            return self.refuse(expr, "this value depends on too long a chain of others");
        }
        self.recursion += 1;
        let result = read(self);
        self.recursion -= 1;
        result
    }

    /// Evaluates an operand that runs only if `condition` holds; without one, if data says so.
    fn under<T>(
        &mut self,
        condition: Option<Formula>,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let saved = (self.conditions.len(), self.data_dependent);
        self.data_dependent |= condition.is_none();
        self.conditions.extend(condition);
        let result = read(self);
        self.conditions.truncate(saved.0);
        self.data_dependent = saved.1;
        result
    }

    fn seeing<T>(&mut self, view: View, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let outer = self.view.replace(view);
        let result = read(self);
        self.view = outer;
        result
    }

    fn current_view(&self) -> View {
        self.view.unwrap_or(View { counters: self.counters.len(), definitions: self.definitions.len() })
    }

    fn counter_position(&self, symbol: SymbolId) -> Option<usize> {
        self.counters[..self.current_view().counters].iter().position(|&counter| counter == symbol)
    }

    fn definition_of(&self, symbol: SymbolId) -> Option<Definition> {
        self.definitions[..self.current_view().definitions].iter().rfind(|d| d.symbol == symbol).copied()
    }

    fn is_declared_inside(&self, symbol: SymbolId) -> bool {
        self.region.contains(&self.unit[symbol].scope.start)
    }

    /// Whether the caller can pass the value of the variable.
    fn is_argument(&self, symbol: SymbolId) -> bool {
        let variable = &self.unit[symbol];
        variable.is_private()
            && !variable.ty.volatile
            && !self.is_declared_inside(symbol)
            && !variable.is_written_in(&self.region)
    }
}
