//! From the normal form of a region to a [`Scop`].
//!
//! One walk in program order keeps the set of instances that reach the current step. An
//! integer is first tried as a quasi-affine function; where that fails, it is data. What the affine
//! reading takes for granted, such as that nothing wraps around or that a load may be hoisted, is
//! queued as an obligation, so that a failed attempt leaves no trace. Obligations are discharged
//! once the instances that evaluate the expression are known. Arrays get their shapes last, when
//! all their accesses have been seen.
//!
//! The walk is optimistic. Where a later step shows that a choice was wrong, it starts again with that [`Lesson`].
//!
//! What it builds is plain data, in `polynomial`, `formula`, `paths`, `expressions` and `drafts`. Each other
//! module adds one concern to the [`Extractor`].

mod accumulators;
mod addresses;
mod affine;
mod arrays;
mod assemble;
mod assumptions;
mod branches;
mod collapse;
mod definitions;
mod delinearize;
mod departures;
mod drafts;
mod expressions;
mod formula;
mod inputs;
mod loops;
mod paths;
mod pointers;
mod polynomial;
mod reroll;
mod statements;
mod surveys;
mod untile;
mod values;
mod windows;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use polyloom_presburger::{Set, Space, tick};

use self::assumptions::{Hoist, Obligation};
use self::branches::Guard;
use self::definitions::{Definition, Moved, Point, Scope};
use self::departures::Hoisted;
use self::drafts::Draft;
use self::formula::{Formula, Term};
use self::inputs::{InputKey, Slot};
use self::loops::FlatLoop;
use self::polynomial::Poly;
use self::surveys::Survey;
use super::flags::Flags;
use super::normal::{Code, Normal, Otherwise, Step, Surroundings, any_step};
use super::syntax::{ExprId, Function, Obstacle, SymbolId};
use super::tokens::Tokens;
use crate::{InputId, Scop};

/// The most statements in a region.
const MAX_STATEMENTS: usize = 4096;
/// The deepest nest of loops.
const MAX_LOOPS: usize = 32;
/// The deepest evaluation, counting the definitions of variables that it looks through.
const MAX_RECURSION: u32 = 1200;

/// A model, and the C expression for each of its arguments.
pub struct Extracted {
    pub scop: Scop,
    pub arguments: Vec<String>,
    /// Whether a product has moved from a temporary into another expression.
    pub joins_products: bool,
    /// The conditions on data that skip whole loops of a deep nest, as a zero factor does in a product.
    pub skips: Vec<ExprId>,
}

/// What one walk has found out for the next.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Lesson {
    /// The expression must be evaluated where it stands.
    Stays(ExprId),
    /// The load needs an input of its own, as only a survey shows that it happens.
    LoadedAgain(ExprId),
    /// The assignment of this value to this variable needs its store.
    Stored(ExprId, ExprId),
    /// The arm in which this condition has this outcome loads what a bound or a subscript needs.
    Witnessed(ExprId, bool),
    /// A condition is affine only for one value of the input of this name. The usual stride is 1.
    UnitStride(String),
    /// This condition on data is taken never to skip its loop.
    NeverSkips(ExprId),
    /// The input of this name points to a table of rows.
    RowTable(String),
    /// The loop with this condition runs over an array whose rows have the length of this input.
    /// The number counts the dimensions inside those rows.
    RowLength(ExprId, usize, String),
}

enum Stop {
    Obstacle(Obstacle),
    Engine(String),
    Again(Vec<Lesson>),
}

/// What decides whether an expression is evaluated, beyond affine conditions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Certainty {
    Sure,
    /// The guards of its statement.
    Guarded,
    /// Also a condition on data in the expression around it.
    Unsure,
}

impl Certainty {
    fn at(is_guarded: bool) -> Self {
        if is_guarded { Self::Guarded } else { Self::Sure }
    }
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

impl From<crate::Error> for Stop {
    fn from(error: crate::Error) -> Self {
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

struct Extractor<'a> {
    tokens: &'a Tokens<'a>,
    normal: &'a Normal<'a>,
    code: &'a Code<'a>,
    function: &'a Function<'a>,
    flags: &'a Flags,
    has_macros: bool,
    region: Range<usize>,
    lessons: &'a HashSet<Lesson>,
    /// Whether some arm leaves the function.
    may_depart: bool,

    // Where the walk is.
    place: Place,
    /// The first value of each counter around it.
    first_values: Vec<Poly>,
    scope: Scope,
    guards: Vec<Guard>,
    /// The variables that hold nothing of use, while the outermost guard lasts.
    fresh: BTreeSet<SymbolId>,
    hoisted: Vec<Hoisted>,

    // Where the evaluation of an expression is.
    /// The affine conditions of the `?:`, `&&` and `||` around it.
    conditions: Vec<Formula>,
    certainty: Certainty,
    /// Set while it is part of a definition that is looked through.
    view: Option<Scope>,
    moving: Option<(ExprId, Point)>,
    /// How many more operations of definitions may be written into it, and the variable that it is for.
    room: (usize, Option<SymbolId>),
    is_writing_out: bool,
    /// Whether it must not depend on counters or on memory that is not hoisted.
    invariant: bool,
    /// Whether each counter stands for its first value.
    is_first_iteration: bool,
    /// Whether the source evaluates it only further on.
    is_ahead: bool,
    recursion: u32,
    pending: Vec<Obligation>,
    draft: Draft,

    // What has been found.
    definitions: Vec<Definition>,
    moved: Vec<Moved>,
    /// The assignments that have no statement, and the reads of variables from memory.
    unstored: HashSet<(ExprId, ExprId)>,
    reloaded: Vec<(SymbolId, Scope)>,
    terms: Vec<Term>,
    term_indices: BTreeMap<Term, usize>,
    /// What each invariant number of iterations is, unless that is negative.
    trip_counts: BTreeMap<Poly, Poly>,
    flat_loops: Vec<FlatLoop>,
    surveys: Vec<Survey>,
    skips: Vec<ExprId>,
    inputs: Vec<Slot>,
    input_ids: HashMap<InputKey, InputId>,
    names: inputs::Names,
    hoists: Vec<Hoist>,
    /// C expressions for the extents of the variable-length arrays that were met.
    extent_texts: HashMap<ExprId, (SymbolId, String)>,
    drafts: Vec<Draft>,
    temporaries: usize,
    joins_products: bool,
    context: Set,
    assumptions: Set,
}

/// Models the normal form of the tokens `region`, for data that makes none of `skips` skip.
pub fn extract(
    around: Surroundings,
    normal: &Normal,
    region: Range<usize>,
    skips: &[ExprId],
) -> Result<Extracted, Obstacle> {
    let mut lessons: HashSet<_> = skips.iter().copied().map(Lesson::NeverSkips).collect();
    loop {
        let cause = match Extractor::new(around, normal, region.clone(), &lessons).run() {
            Ok(extracted) => return Ok(extracted),
            Err(Stop::Obstacle(obstacle)) => return Err(obstacle),
            Err(Stop::Again(new)) if new.iter().any(|lesson| !lessons.contains(lesson)) => {
                lessons.extend(new);
                continue;
            }
            Err(Stop::Again(_)) => "a value that must not move is needed elsewhere".to_owned(),
            Err(Stop::Engine(cause)) => cause,
        };
        let obstacle = Obstacle::new(region.start, format!("modelling gave up: {cause}"));
        return Err(obstacle.help("mark smaller regions, or raise the budget"));
    }
}

impl<'a> Extractor<'a> {
    fn new(
        around: Surroundings<'a>,
        normal: &'a Normal<'a>,
        region: Range<usize>,
        lessons: &'a HashSet<Lesson>,
    ) -> Self {
        let Surroundings { tokens, function, flags, has_macros, .. } = around;
        let once = Set::universe(&Space::set(0));
        Self {
            tokens,
            normal,
            code: &normal.code,
            function,
            flags,
            has_macros,
            region,
            lessons,
            may_depart: any_step(&normal.steps, &mut |step| {
                matches!(step, Step::Expect(_, Otherwise::Depart(_)))
            }),
            place: Place { instances: once.clone(), iterations: once },
            first_values: Vec::new(),
            scope: Scope::default(),
            guards: Vec::new(),
            fresh: BTreeSet::new(),
            hoisted: Vec::new(),
            conditions: Vec::new(),
            certainty: Certainty::Sure,
            view: None,
            moving: None,
            room: (0, None),
            is_writing_out: false,
            invariant: false,
            is_first_iteration: false,
            is_ahead: false,
            recursion: 0,
            pending: Vec::new(),
            draft: Draft::default(),
            definitions: Vec::new(),
            moved: Vec::new(),
            unstored: HashSet::new(),
            reloaded: Vec::new(),
            terms: Vec::new(),
            term_indices: BTreeMap::new(),
            trip_counts: BTreeMap::new(),
            flat_loops: Vec::new(),
            surveys: Vec::new(),
            skips: Vec::new(),
            inputs: Vec::new(),
            input_ids: HashMap::new(),
            names: inputs::Names::default(),
            hoists: Vec::new(),
            extent_texts: HashMap::new(),
            drafts: Vec::new(),
            temporaries: 0,
            joins_products: normal.code.joins_products,
            context: Set::universe(&Space::unit()),
            assumptions: Set::universe(&Space::unit()),
        }
    }

    fn run(mut self) -> Outcome<Extracted> {
        let mut order = Vec::new();
        self.block(&self.normal.steps, &mut order)?;
        self.reloaded.extend(self.normal.live_out.iter().map(|symbol| (*symbol, self.scope)));
        let lessons = [
            self.check_hoists()?,
            self.check_moves()?,
            self.check_stores()?,
            self.check_flat_loops(),
            self.check_surveys(),
        ]
        .concat();
        if !lessons.is_empty() {
            return Err(Stop::Again(lessons));
        }
        self.reroll(&mut order, 0)?;
        self.drop_useless_drafts()?;
        self.collapse(&order, 0)?;
        self.assemble(order)
    }

    fn has_learned(&self, lesson: Lesson) -> bool {
        self.lessons.contains(&lesson)
    }

    fn must_stay(&self, expr: ExprId) -> bool {
        self.has_learned(Lesson::Stays(expr))
    }

    fn refuse<T>(&self, expr: ExprId, cause: impl Into<String>) -> Outcome<T> {
        Err(Obstacle::new(self.code[expr].token, cause).into())
    }

    fn refuse_with<T>(&self, expr: ExprId, cause: impl Into<String>, help: &'static str) -> Outcome<T> {
        Err(Obstacle::new(self.code[expr].token, cause).help(help).into())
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
        let saved = (self.conditions.len(), self.certainty);
        if condition.is_none() {
            self.certainty = Certainty::Unsure;
        }
        self.conditions.extend(condition);
        let result = read(self);
        self.conditions.truncate(saved.0);
        self.certainty = saved.1;
        result
    }

    /// Whether the caller can pass the value that the variable has at the start of the region.
    fn is_argument(&self, symbol: SymbolId) -> bool {
        let variable = &self.code[symbol];
        variable.is_private() && !variable.ty.volatile && !self.code.is_own(symbol)
    }
}
