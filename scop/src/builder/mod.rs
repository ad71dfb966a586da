//! Builds a [`Scop`] from Rust, with no C in between.
//!
//! ```
//! use polyloom_scop::{Type, builder::Builder};
//!
//! let b = Builder::new();
//! let (n, weight) = (b.parameter("n"), b.scalar("weight", Type::F32));
//! let (y, x) = (b.array("y", Type::F32, [n]), b.array("x", Type::F32, [n]));
//! b.for_range("i", 0, n, |i| {
//!     let left = i.gt(0).select(x.at(i - 1), 0.0);
//!     b.assign(y.at(i), weight * (left + x.at(i)));
//! });
//! let scop = b.finish()?;
//! let read = &scop.program.statements[0].accesses[0].relation;
//! assert!(read.is_equal(&"[n] -> { S0[i] -> x[i - 1] : 0 < i < n }".parse()?)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! No call but [`Builder::finish`] can fail. That one reports the first mistake, with the file, line
//! and column of the call that made it.

mod terms;
mod translate;
mod value;

use std::cell::RefCell;
use std::collections::HashSet;
use std::panic::Location;

use polyloom_presburger::{Aff, Dim, Id, PwAff, Set, Space, UnionPwAff, UnionSet};
use polyloom_schedule_tree::{Band, Node, ScheduleTree};

use self::terms::{Op, Term, TermId, Terms};
use self::translate::Translator;
pub use self::value::{ArrayRef, Operand, Operands, Value};
use crate::error::{Result, require};
use crate::validate::{check_identifier, hazards};
use crate::{
    Array, ArrayId, Error, Input, InputId, Origin, Program, Provenance, Scop, Statement, Storage, Type,
};

/// The most loops around one statement.
const MAX_LOOPS: usize = 32;

/// The place in the user's source from which the builder was called.
type Call = &'static Location<'static>;

/// A program under construction. See the [module](self) for an example.
///
/// Parameters, scalars and arrays become the arguments of the generated function, in the order in
/// which they are declared. Statements are called `S0`, `S1` and so on, in the order of the calls
/// of [`assign`](Self::assign). Each closure is called once, at once.
#[derive(Debug)]
pub struct Builder(RefCell<Draft>);

#[derive(Debug)]
struct Draft {
    terms: Terms,
    inputs: Vec<Input>,
    arrays: Vec<Array>,
    statements: Vec<Statement>,
    /// For each statement, the calls that made its accesses.
    calls: Vec<Vec<Call>>,
    assignments: usize,
    names: HashSet<String>,
    assumptions: Set,
    /// The counters of the open loops, outermost first, and the values that they take together.
    counters: Vec<TermId>,
    iterations: Set,
    /// What the innermost open loop holds so far.
    block: Vec<Branch>,
    error: Option<Error>,
}

/// A subtree, and the spaces of the statements in it.
type Branch = (Vec<Space>, Node);

fn sequence(mut block: Vec<Branch>) -> Branch {
    if block.len() <= 1 {
        return block.pop().unwrap_or_else(|| (Vec::new(), Node::leaf()));
    }
    let filter = |spaces: &[Space]| spaces.iter().map(Set::universe).collect::<UnionSet>();
    let node = Node::sequence(block.iter().map(|(spaces, node)| (filter(spaces), node.clone())));
    (block.into_iter().flat_map(|(spaces, _)| spaces).collect(), node)
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// A program that has nothing yet.
    pub fn new() -> Self {
        Self(RefCell::new(Draft {
            terms: Terms::default(),
            inputs: Vec::new(),
            arrays: Vec::new(),
            statements: Vec::new(),
            calls: Vec::new(),
            assignments: 0,
            names: HashSet::new(),
            assumptions: Set::universe(&Space::unit()),
            counters: Vec::new(),
            iterations: Set::universe(&Space::set(0)),
            block: Vec::new(),
            error: None,
        }))
    }

    /// Declares an `i64` argument that extents, bounds, conditions and subscripts may use.
    #[track_caller]
    pub fn parameter(&self, name: &str) -> Value<'_> {
        self.value(|draft| draft.declare(name, Type::I64).map(|_| Op::Parameter(Id::new(name))))
    }

    /// Declares an argument that only the values of statements may use: a number, or a `Bool`.
    #[track_caller]
    pub fn scalar(&self, name: &str, ty: Type) -> Value<'_> {
        self.value(|draft| {
            require(ty != Type::Pointer, || "a scalar cannot be a pointer; declare an array".into())?;
            Ok(Op::Input(draft.declare(name, ty)?, ty))
        })
    }

    /// Declares an argument that is a dense row-major array. Its extents are affine in the parameters.
    #[track_caller]
    pub fn array<'b>(&'b self, name: &str, element: Type, extents: impl Operands<'b>) -> ArrayRef<'b> {
        self.add_array(name, element, extents.terms(self), |draft| {
            let base = draft.declare(name, Type::Pointer)?;
            Ok(Storage::Memory { base, offset: 0, pitch: element.bytes() })
        })
    }

    /// As [`array`](Self::array), with one more dimension in front, whose extent is not known.
    #[track_caller]
    pub fn rows<'b>(&'b self, name: &str, element: Type, row: impl Operands<'b>) -> ArrayRef<'b> {
        let array = self.array(name, element, row);
        self.attempt(|draft| {
            draft.arrays[array.array.0].extents.insert(0, None);
            Ok(())
        });
        array
    }

    /// Promises that no array which is written overlaps another, so that the generated function need not
    /// test it. It holds for the arrays declared so far.
    pub fn promise_no_overlap(&self) {
        let inputs = &mut self.0.borrow_mut().inputs;
        for input in inputs.iter_mut().filter(|input| input.ty == Type::Pointer) {
            input.provenance = Provenance::Distinct;
        }
    }

    /// Declares an array that lives as long as one run. An element must be assigned before it is read.
    #[track_caller]
    pub fn local_array<'b>(&'b self, name: &str, element: Type, extents: impl Operands<'b>) -> ArrayRef<'b> {
        self.add_array(name, element, extents.terms(self), |draft| draft.claim(name).map(|()| Storage::Local))
    }

    /// Declares a local variable. It must be assigned before it is read.
    #[track_caller]
    pub fn variable(&self, name: &str, ty: Type) -> Value<'_> {
        self.local_array(name, ty, ()).at(())
    }

    /// A number as a [`Value`], for a place where a literal cannot stand. It takes its type from its use.
    #[track_caller]
    pub fn constant<'b>(&'b self, number: impl Operand<'b>) -> Value<'b> {
        Value { builder: self, term: number.term(self) }
    }

    /// A number of a given type, which no use can change.
    #[track_caller]
    pub fn literal<'b>(&'b self, ty: Type, number: impl Operand<'b>) -> Value<'b> {
        let number = number.term(self);
        self.value(|_| Ok(Op::Ascribe(ty, number)))
    }

    /// Calls a function of C's math library, such as `sqrt`, `exp` or `fma`, by the name of its
    /// `double` form. See [`MathFunction`](crate::MathFunction).
    #[track_caller]
    pub fn call<'b>(&'b self, function: &str, arguments: impl Operands<'b>) -> Value<'b> {
        let arguments = arguments.terms(self);
        self.value(|_| match crate::MathFunction::named(function) {
            Some(function) => Ok(Op::Call(function, arguments)),
            None => Err(Error::new(format!("{function:?} is not a known function of the math library"))),
        })
    }

    /// Lets the generated function decline to run unless an affine condition on the parameters holds.
    /// The optimizer may then rely on it.
    #[track_caller]
    pub fn assume(&self, condition: Value<'_>) {
        let condition = condition.term(self);
        self.attempt(|draft| {
            let holds = Translator::new(draft, &Space::unit(), &[]).condition(condition)?;
            draft.assumptions = draft.assumptions.intersect(&holds)?;
            require(!draft.assumptions.is_empty()?, || "no parameters meet the assumptions".into())
        });
    }

    /// Lets the generated function decline to run unless an affine condition holds in every iteration
    /// that gets here.
    ///
    /// ```
    /// let b = polyloom_scop::builder::Builder::new();
    /// let n = b.parameter("n");
    /// b.for_range("i", 0, n, |i| {
    ///     b.require((2 * i).lt(10));
    ///     let last = "[n] -> { [(2n - 2)] : n > 0 }".parse().unwrap();
    ///     assert!(b.greatest(2 * i).unwrap().is_equal(&last).unwrap());
    ///     b.when(i.gt(4), || assert!(!b.is_reachable()));
    /// });
    /// assert!(b.finish()?.assumptions.is_equal(&"[n] -> { : n <= 5 }".parse()?)?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn require(&self, condition: Value<'_>) {
        let condition = condition.term(self);
        self.attempt(|draft| {
            let holds = draft.translator().condition(condition)?;
            let failing = draft.iterations.subtract(&holds)?.intersect_params(&draft.assumptions)?;
            if !failing.is_empty()? {
                draft.assumptions = draft.assumptions.subtract(&failing.params()?)?.coalesce()?;
            }
            Ok(())
        });
    }

    /// Whether an iteration may get here under the assumptions so far. See [`require`](Self::require).
    #[track_caller]
    pub fn is_reachable(&self) -> bool {
        self.attempt(|draft| Ok(draft.iterations.intersect_params(&draft.assumptions)?.is_empty()?))
            != Some(true)
    }

    /// The greatest value that an affine index takes here, as a function of the parameters. It is
    /// undefined where no iteration gets here, and `None` after a mistake. See [`require`](Self::require).
    #[track_caller]
    pub fn greatest(&self, index: Value<'_>) -> Option<PwAff> {
        let index = index.term(self);
        self.attempt(|draft| {
            let values = draft.iterations.apply(&draft.translator().index(index)?.to_map()?)?;
            Ok(values.dim_max(0)?.coalesce()?)
        })
    }

    /// `for name in start..end`, with bounds that are affine in the parameters and the outer counters.
    #[track_caller]
    pub fn for_range<'b>(
        &'b self,
        name: &str,
        start: impl Operand<'b>,
        end: impl Operand<'b>,
        body: impl FnOnce(Value<'b>),
    ) {
        self.for_step(name, start, end, 1, body);
    }

    /// As [`for_range`](Self::for_range), in steps. With a negative step it counts down from `start`,
    /// while the counter is greater than `end`.
    #[track_caller]
    pub fn for_step<'b>(
        &'b self,
        name: &str,
        start: impl Operand<'b>,
        end: impl Operand<'b>,
        step: i64,
        body: impl FnOnce(Value<'b>),
    ) {
        let (start, end) = (start.term(self), end.term(self));
        let counter = self.value(|_| Ok(Op::Counter(name.to_owned())));
        let outside = self.attempt(|draft| draft.open_loop(name, counter.term, [start, end], step));
        body(counter);
        if let Some((iterations, block)) = outside {
            self.attempt(|draft| draft.close_loop(iterations, block, step));
        }
    }

    /// `if condition`, for a condition that is affine. For one on data, see [`Value::select`].
    #[track_caller]
    pub fn when(&self, condition: Value<'_>, body: impl FnOnce()) {
        let condition = condition.term(self);
        let outside = self.attempt(|draft| {
            let holds = draft.translator().condition(condition)?;
            let inside = draft.iterations.intersect(&holds)?;
            Ok(std::mem::replace(&mut draft.iterations, inside))
        });
        body();
        if let Some(iterations) = outside {
            self.0.borrow_mut().iterations = iterations;
        }
    }

    /// `target = value`, where `target` is an element or a variable, and `value` has its type.
    #[track_caller]
    pub fn assign<'b>(&'b self, target: Value<'b>, value: impl Operand<'b>) {
        let (target, value, call) = (target.term(self), value.term(self), Location::caller());
        self.attempt(|draft| {
            let name = format!("S{}", draft.assignments);
            draft.assignments += 1;
            let domain = draft.iterations.coalesce()?.remove_redundancies()?.set_tuple_id(&Id::new(&name));
            let translator = Translator::new(draft, domain.space(), &draft.counters);
            let (body, accesses, calls) = translator.store(target, value, &domain)?;
            if !domain.is_empty()? {
                draft.block.push((vec![domain.space().clone()], Node::leaf()));
                let statement = Statement::new(name, domain, accesses, Some(body));
                draft.statements.push(Statement { line: call.line(), ..statement });
                draft.calls.push(calls);
            }
            Ok(())
        });
    }

    /// The program.
    ///
    /// Parameters for which a subscript would leave its extent, or a local would be read before it
    /// has a value, are excluded by [`Scop::assumptions`]: the generated function declines them.
    ///
    /// # Errors
    /// The first mistake in a call; or an access that is wrong for all parameters for which it is made.
    pub fn finish(self) -> Result<Scop> {
        let Draft { inputs, arrays, statements, calls, mut assumptions, block, error, .. } =
            self.0.into_inner();
        error.map_or(Ok(()), Err)?;
        let instances = statements.iter().map(|statement| statement.domain.clone()).collect();
        let program = Program::new(arrays, statements, ScheduleTree::new(instances, sequence(block).1)?);
        let mut hazards = hazards::out_of_bounds(&program)?;
        hazards.extend(hazards::unwritten(&program, |_, _| true)?);
        for hazard in hazards {
            let happens = hazard.instances.params()?.coalesce()?;
            if happens.is_disjoint(&assumptions)? {
                continue;
            }
            let rest = assumptions.subtract(&happens)?.coalesce()?;
            let made = program.statements[hazard.statement].accesses[hazard.access].relation.params()?;
            if made.is_disjoint(&rest)? {
                let call = calls[hazard.statement][hazard.access];
                hazard.refuse_within(&assumptions).map_err(|error| error.at_call(call))?;
            }
            assumptions = rest;
        }
        Ok(Scop::new(inputs, Set::universe(&Space::unit()), assumptions, program))
    }

    /// Records the first error. After it nothing more is done, so that no second one follows from it.
    #[track_caller]
    fn attempt<T>(&self, step: impl FnOnce(&mut Draft) -> Result<T>) -> Option<T> {
        let (draft, call) = (&mut *self.0.borrow_mut(), Location::caller());
        if draft.error.is_some() {
            return None;
        }
        step(draft).map_err(|error| draft.error = Some(error.at_call(call))).ok()
    }

    #[track_caller]
    fn value(&self, op: impl FnOnce(&mut Draft) -> Result<Op>) -> Value<'_> {
        let call = Location::caller();
        let term = self.attempt(|draft| {
            let term = Term::new(op(draft)?, call, &draft.terms)?;
            Ok(draft.terms.push(term))
        });
        Value { builder: self, term: term.unwrap_or_default() }
    }

    #[track_caller]
    fn add_array(
        &self,
        name: &str,
        element: Type,
        extents: Vec<TermId>,
        storage: impl FnOnce(&mut Draft) -> Result<Storage>,
    ) -> ArrayRef<'_> {
        let array = self.attempt(|draft| {
            let is_number = element.is_integer() || element.is_float();
            require(is_number, || format!("an array holds numbers, not values of type {element}"))?;
            let translator = Translator::new(draft, &Space::unit(), &[]);
            let extents = extents.iter().map(|extent| Ok(Some(translator.index(*extent)?.coalesce()?)));
            let array = Array::new(name, element, extents.collect::<Result<_>>()?, storage(draft)?);
            draft.arrays.push(array);
            Ok(draft.arrays.len() - 1)
        });
        ArrayRef { builder: self, array: ArrayId(array.unwrap_or_default()) }
    }
}

impl Draft {
    fn translator(&self) -> Translator<'_> {
        Translator::new(self, self.iterations.space(), &self.counters)
    }

    fn claim(&mut self, name: &str) -> Result<()> {
        check_identifier(name)?;
        require(self.names.insert(name.to_owned()), || format!("`{name}` is declared already"))
    }

    fn declare(&mut self, name: &str, ty: Type) -> Result<InputId> {
        self.claim(name)?;
        self.inputs.push(Input::new(name, ty, Origin::Argument));
        Ok(InputId(self.inputs.len() - 1))
    }

    /// Returns the iterations and the block outside the loop.
    fn open_loop(
        &mut self,
        name: &str,
        counter: TermId,
        bounds: [TermId; 2],
        step: i64,
    ) -> Result<(Set, Vec<Branch>)> {
        let depth = self.counters.len();
        require(step != 0, || "the step of a loop cannot be zero".into())?;
        require(depth < MAX_LOOPS, || format!("more than {MAX_LOOPS} loops are nested"))?;
        self.claim(name)?;
        let all = self.iterations.add_dims(Dim::Set, 1)?.set_dim_id(Dim::Set, depth, &Id::new(name))?;
        let translator = Translator::new(self, all.space(), &self.counters);
        let (start, end) = (translator.index(bounds[0])?, translator.index(bounds[1])?);
        let value = PwAff::from(Aff::var(all.space(), Dim::Set, depth)?);
        let (done, left) = (value.sub(&start)?.scale(step.signum()), end.sub(&value)?.scale(step.signum()));
        let inside = all
            .intersect(&done.nonneg_set()?)?
            .intersect(&left.add_constant(-1).nonneg_set()?)?
            .intersect(&done.modulo(step.unsigned_abs())?.zero_set()?)?
            .coalesce()?;
        self.counters.push(counter);
        Ok((std::mem::replace(&mut self.iterations, inside), std::mem::take(&mut self.block)))
    }

    fn close_loop(&mut self, iterations: Set, block: Vec<Branch>, step: i64) -> Result<()> {
        if let Some(Op::Counter(name)) = self.counters.pop().map(|counter| &self.terms[counter].op) {
            self.names.remove(name);
        }
        self.iterations = iterations;
        let (spaces, body) = sequence(std::mem::replace(&mut self.block, block));
        let mut time = UnionPwAff::empty();
        for space in &spaces {
            time =
                time.union_add(&Aff::var(space, Dim::Set, self.counters.len())?.scale(step.signum()).into())?;
        }
        if !spaces.is_empty() {
            self.block.push((spaces, Node::band(Band::new([time]), body)));
        }
        Ok(())
    }
}
