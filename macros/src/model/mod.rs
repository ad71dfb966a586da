//! From a normalized [`Nest`] to a [`Scop`], and to the tests under which the source cannot panic.

mod delinearize;
mod intervals;
mod safety;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use polyloom_presburger::PwAff;
use polyloom_scop::builder::{ArrayRef, Builder, Value};
use polyloom_scop::{Scop, Type};

use self::delinearize::{Bounds, Layout};
use self::intervals::Interval;
use crate::nest::{Container, Expr, Kind, Nest, Statement};
use crate::polynomial::{Atom, Monomial, Polynomial};
use crate::refusal::{Refusal, Result, ensure};

pub struct Model {
    pub scop: Scop,
    /// One for each input of the `Scop`.
    pub arguments: Vec<Argument>,
    pub tests: Tests,
}

#[derive(PartialEq)]
pub enum Argument {
    Parameter(Monomial),
    /// A root that is a number, and is only read.
    Scalar(usize),
    Memory(usize),
}

/// What must hold beside the assumptions of the `Scop`.
#[derive(Default)]
pub struct Tests {
    /// A bound on the magnitude of sizes, under which no index overflows.
    pub limits: BTreeMap<Atom, i128>,
    pub non_negative: BTreeSet<Polynomial>,
    /// Pairs of floats, of which the first is at most the second.
    pub ordered: Vec<[Expr; 2]>,
    pub reaches: Vec<Reach>,
}

/// The greatest of some subscripts must be below the extent of a root in a dimension.
pub struct Reach {
    pub root: usize,
    pub dimension: usize,
    pub greatest: Greatest,
    /// For the rows of a table, also the greatest of their negatives.
    pub negated: Option<Greatest>,
}

/// An upper bound on an index: `offset`, plus each stride times its function of the parameters.
/// Where those are undefined, the index is never computed.
pub struct Greatest {
    pub offset: Polynomial,
    pub terms: Vec<(Polynomial, PwAff)>,
}

struct Modeller<'a> {
    nest: &'a Nest,
    builder: &'a Builder,
    checks_overflow: bool,
    bounds: Bounds,
    /// For each root with one dimension, its indices and how they divide.
    layouts: BTreeMap<usize, (Vec<Polynomial>, Layout)>,
    arguments: Vec<Argument>,
    tests: Tests,
    parameters: BTreeMap<Monomial, Value<'a>>,
    counters: BTreeMap<usize, Value<'a>>,
    scalars: BTreeMap<usize, Value<'a>>,
    arrays: BTreeMap<usize, ArrayRef<'a>>,
    locals: BTreeMap<usize, Value<'a>>,
    /// The values of the locals that are assigned once.
    intervals: BTreeMap<usize, Interval>,
    /// What is known about the iterations of the innermost loop or branch.
    known: Known,
    is_conditional: bool,
}

#[derive(Default)]
struct Known {
    non_negative: BTreeSet<Polynomial>,
    reaches: BTreeSet<(usize, usize, Polynomial)>,
    greatest: BTreeMap<Polynomial, Option<PwAff>>,
}

/// `checks_overflow` says whether integer overflow panics in this build.
pub fn model(nest: &Nest, checks_overflow: bool) -> Result<Model> {
    let builder = Builder::new();
    let mut modeller = Modeller {
        nest,
        builder: &builder,
        checks_overflow,
        bounds: Bounds::new(),
        layouts: BTreeMap::new(),
        arguments: Vec::new(),
        tests: Tests::default(),
        parameters: BTreeMap::new(),
        counters: BTreeMap::new(),
        scalars: BTreeMap::new(),
        arrays: BTreeMap::new(),
        locals: BTreeMap::new(),
        intervals: BTreeMap::new(),
        known: Known::default(),
        is_conditional: false,
    };
    modeller.survey()?;
    for [actual, guess] in &nest.guesses {
        let difference = Polynomial::of(actual, nest)?.minus(&Polynomial::of(guess, nest)?);
        modeller.tests.non_negative.extend([difference.scaled(-1), difference]);
    }
    modeller.block(&nest.body)?;
    let Modeller { arguments, tests, .. } = modeller;
    // Roots are different places, and what is written is borrowed exclusively.
    builder.promise_no_overlap();
    let scop = builder.finish().map_err(|error| match error.cause().contains("leaves its extent") {
        true => Refusal::new(
            None,
            "an index runs from one row into the next, whatever the sizes",
            "keep each column below the stride",
        ),
        false => error.into(),
    })?;
    ensure(!scop.program.statements.is_empty(), || Refusal::new(None, "it assigns nothing", "remove it"))?;
    Ok(Model { scop, arguments, tests })
}

fn not_affine(expr: &Expr) -> Refusal {
    Refusal::new(
        expr.span,
        "an index or a bound is not affine in the counters",
        "multiply counters only by strides such as `w` and `h * w`, and divide them only by literals",
    )
}

impl Modeller<'_> {
    fn affine(&self, expr: &Expr) -> Result<Polynomial> {
        let polynomial = Polynomial::of(expr, self.nest)?;
        ensure(polynomial.is_affine(), || not_affine(expr)).map(|()| polynomial)
    }

    /// Finds the bounds of all counters, and the dimensions of all flat slices.
    fn survey(&mut self) -> Result<()> {
        fn loads<'e>(expr: &'e Expr, found: &mut BTreeMap<usize, Vec<&'e Expr>>) {
            match (&expr.kind, expr.operands.first()) {
                (Kind::Load(root), Some(outermost)) => found.entry(*root).or_default().push(outermost),
                _ => expr.operands.iter().for_each(|operand| loads(operand, found)),
            }
        }
        let mut outermost = BTreeMap::new();
        for statement in self.nest.body.iter().flat_map(Statement::all) {
            match statement {
                Statement::For { counter, start, end, .. } => {
                    self.bounds.insert(*counter, [self.affine(start)?, self.affine(end)?]);
                }
                Statement::Assign { target, value, .. } => {
                    [target, value].into_iter().for_each(|it| loads(it, &mut outermost))
                }
                _ => {}
            }
        }
        for (id, sources) in outermost {
            let root = &self.nest.roots[id];
            let indices = sources.iter().map(|index| Polynomial::of(index, self.nest));
            let indices = Vec::from_iter(indices.collect::<Result<BTreeSet<_>>>()?);
            ensure(!root.has_row_table() || !indices.iter().all(Polynomial::is_invariant), || {
                Refusal::new(
                    root.span,
                    format!("the loop stays in one row of `{}`", root.name),
                    "bind that row before it",
                )
            })?;
            if root.dimensions() == 1 {
                let layout = Layout::of(&indices, &self.bounds).ok_or_else(|| not_affine(sources[0]))?;
                self.layouts.insert(id, (indices, layout));
            }
        }
        Ok(())
    }

    fn block(&mut self, block: &[Statement]) -> Result<()> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    /// Does `work` for other iterations than those so far.
    fn among_others<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.known);
        let result = work(self);
        self.known = outer;
        result
    }

    /// Does `work` where an affine condition is as `wanted`, unless it never is.
    fn when(
        &mut self,
        condition: &Polynomial,
        wanted: bool,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (builder, holds, mut result) = (self.builder, self.condition(condition), Ok(()));
        let outer = std::mem::replace(&mut self.is_conditional, true);
        builder.when(if wanted { holds } else { !holds }, || {
            if builder.is_reachable() {
                result = self.among_others(work);
            }
        });
        self.is_conditional = outer;
        result
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::For { counter, start, end, is_reversed, body } => {
                self.check_index(start).and_then(|()| self.check_index(end))?;
                self.counted(*counter, *is_reversed, body)
            }
            Statement::If { condition, then, otherwise } => {
                self.check_index(condition)?;
                let holds = self.affine(condition)?;
                let mut sides =
                    [(true, then), (false, otherwise)].into_iter().filter(|(_, side)| !side.is_empty());
                sides.try_for_each(|(wanted, side)| self.when(&holds, wanted, |this| this.block(side)))
            }
            Statement::Assign { target, value, is_definition } => {
                let interval = self.check(value)?;
                let assignments =
                    || self.nest.body.iter().flat_map(Statement::targets).filter(|other| *other == target);
                if let (Kind::Local(local), true) =
                    (&target.kind, *is_definition && assignments().count() == 1)
                {
                    self.intervals.insert(*local, interval);
                }
                let (target, computed) = (self.place(target)?, self.value(value)?);
                let is_bool = self.nest.type_of(value).ty == Type::Bool;
                self.builder
                    .assign(target, if is_bool { computed.cast(values::STORED_BOOL) } else { computed });
                Ok(())
            }
            Statement::Evaluate(expr) => self.check(expr).map(drop),
            Statement::AtMost(a, b) => self.require_at_most(a, b),
            Statement::Within { root, dimension, end } => self.require_within(*root, *dimension, end),
        }
    }

    fn counted(&mut self, counter: usize, is_reversed: bool, body: &[Statement]) -> Result<()> {
        let [start, end] = self.bounds[&counter].clone();
        let (builder, last, mut result) = (self.builder, end.minus(&start).offset(-1), Ok(()));
        // Nothing is lost if empty loops run as written, and all later sets are simpler without them.
        if last.is_invariant() && last.as_constant().is_none() && !self.is_conditional {
            builder.assume(self.index(&last).ge(0));
        }
        let (from, to, step) =
            if is_reversed { (end.offset(-1), start.offset(-1), -1) } else { (start, end, 1) };
        builder.for_step(&format!("i{counter}"), self.index(&from), self.index(&to), step, |value| {
            self.counters.insert(counter, value);
            if builder.is_reachable() {
                result = self.among_others(|this| this.block(body));
            }
        });
        result
    }

    /// The extents of all dimensions of a root but the outermost.
    fn inner_extents(&self, id: usize) -> Result<Vec<Polynomial>> {
        let root = &self.nest.roots[id];
        if let Some((_, layout)) = self.layouts.get(&id) {
            return Ok(layout.extents.clone());
        }
        let extent = |dimension| match (root.container, root.extents.get(dimension)) {
            (Container::Slices, _) => Ok(Atom::RowDistance.into()),
            (Container::Arrays, Some(Some(known))) => Polynomial::of(known, self.nest),
            _ => Ok(Atom::Pitch(id, dimension).into()),
        };
        (1..root.dimensions()).map(extent).collect()
    }
}
