//! Checks the invariants of a model that was read from a file, or put together by hand.
//!
//! Code is printed from expressions and subscripts, while every proof is about the access relations.
//! So beyond names, ranks and types, this shows that the relations cover what the code touches.

mod expressions;
pub(crate) mod hazards;
mod order;
mod statements;

use std::collections::HashSet;

use polyloom_presburger::{Id, Set, Space, tick};

use crate::error::{Error, Part, Result, require};
use crate::{Array, Input, InputId, Layout, Origin, Program, Scop, Storage, Type, Version};

/// The most levels of one expression. Passes over expressions recurse, so this bounds their stacks.
pub(crate) const MAX_DEPTH: usize = 2000;
/// No object is this large, and a few such offsets add up without wrapping.
const MAX_OFFSET: u64 = 1 << 57;

impl Scop {
    /// Succeeds if the region keeps what the documentation of its parts says. The readers and the
    /// builder return no other, so this is for one that was put together or changed by hand.
    ///
    /// It takes on trust the context, each [`Provenance`](crate::Provenance), what is live
    /// afterwards, and that a subscript which depends on data stays within its extent.
    ///
    /// # Errors
    /// Names the first part that is wrong, or says that the budget ran out.
    pub fn validate(&self) -> Result<()> {
        let mut names = HashSet::new();
        for (position, input) in self.inputs.iter().enumerate() {
            check_name(&input.name, &mut names)
                .and_then(|()| check_input(input, Inputs(&self.inputs[..position])))
                .map_err(|error| error.about(Part::Input(position), format!("input `{}`", input.name)))?;
        }
        let inputs = Inputs(&self.inputs);
        inputs.check_condition(&self.context).map_err(|error| error.about(Part::Context, "the context"))?;
        let assumptions = inputs.check_condition(&self.assumptions);
        assumptions.map_err(|error| error.about(Part::Assumptions, "the assumptions"))?;
        let known = self.context.intersect(&self.assumptions)?;
        for (position, input) in self.inputs.iter().enumerate() {
            if let Origin::Survey(program) = &input.origin {
                let survey = Validator {
                    inputs: Inputs(&self.inputs[..position]),
                    known: known.clone(),
                    program,
                    is_source: true,
                };
                let name = format!("the survey `{}`", input.name);
                survey
                    .check()
                    .map_err(|error| Error::new(error.to_string()).about(Part::Input(position), name))?;
            }
        }
        Validator { inputs, known, program: &self.program, is_source: true }.check()
    }
}

impl Version {
    /// As [`Scop::validate`], for a version of a valid `scop`. That the two compute the same is for
    /// the optimizer's checker to prove.
    ///
    /// # Errors
    /// Names the first part that is wrong, or says that the budget ran out.
    pub fn validate(&self, scop: &Scop) -> Result<()> {
        let inputs = Inputs(&scop.inputs);
        let condition = inputs.check_condition(&self.condition);
        condition.map_err(|error| error.about(Part::Condition, "the condition"))?;
        let known = scop.context.intersect(&scop.assumptions)?.intersect(&self.condition)?;
        Validator { inputs, known, program: &self.program, is_source: false }.check()
    }
}

/// Requires an identifier that the set notation prints as it is.
pub(crate) fn check_identifier(name: &str) -> Result<()> {
    let is_word = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    require(is_word, || format!("{name:?} is not an identifier"))?;
    match format!("[{name}] -> {{ : }}").parse::<Set>() {
        Err(error) if error.is_budget_exhausted() => Err(error.into()),
        parsed => require(parsed.is_ok(), || format!("`{name}` is a keyword of the set notation")),
    }
}

fn check_name<'a>(name: &'a str, taken: &mut HashSet<&'a str>) -> Result<()> {
    check_identifier(name)?;
    require(taken.insert(name), || "its name is used twice".into())
}

fn check_input(input: &Input, earlier: Inputs) -> Result<()> {
    match &input.origin {
        Origin::Argument => Ok(()),
        Origin::Survey(program) => {
            let is_result =
                |array: &Array| (array.storage, array.element, array.rank()) == (Storage::Local, input.ty, 0);
            let is_read = |array: &Array| matches!(array.storage, Storage::Memory { .. });
            let mut writes =
                program.statements.iter().flat_map(|it| &it.accesses).filter(|access| access.is_write());
            let fits = program.arrays.split_last().is_some_and(|(last, others)| {
                is_result(last)
                    && others.iter().all(is_read)
                    && writes.all(|write| write.array.0 == others.len())
            });
            require(fits && input.ty == Type::I64, || {
                "a survey reads memory, and writes only its last array, a local i64".into()
            })
        }
        Origin::Load { base, offset, when } => {
            require(input.ty != Type::Bool, || "a truth value is never in memory".into())?;
            earlier.check_address(*base, *offset)?;
            earlier.check_condition(when)
        }
        Origin::Computed { value, when } => {
            expressions::Scope { inputs: earlier, statement: None }.expect(value, input.ty)?;
            earlier.check_condition(when)
        }
    }
}

/// The inputs that a part of the model may refer to.
#[derive(Clone, Copy)]
struct Inputs<'a>(&'a [Input]);

impl Inputs<'_> {
    fn check_address(self, base: InputId, offset: i64) -> Result<()> {
        let is_pointer = self.0.get(base.0).is_some_and(|input| input.ty == Type::Pointer);
        require(is_pointer, || "its base is no earlier input of pointer type".into())?;
        require(offset.unsigned_abs() <= MAX_OFFSET, || "its offset is too large".into())
    }

    fn check_parameters(self, space: &Space) -> Result<()> {
        space.param_ids().iter().try_for_each(|id| {
            tick(self.0.len() as u64)?;
            let is_it = |input: &Input| input.name == id.name() && input.ty.range().is_some();
            require(*id == Id::new(id.name()) && self.0.iter().any(is_it), || {
                format!("the parameter `{id}` is no integer input that is known here")
            })
        })
    }

    fn check_condition(self, set: &Set) -> Result<()> {
        require(set.is_params(), || {
            "expected a condition on the parameters, as in `[n] -> { : n > 0 }`".into()
        })?;
        self.check_parameters(set.drop_unused_params().space())
    }
}

struct Validator<'a> {
    inputs: Inputs<'a>,
    /// The parameter values for which the program runs.
    known: Set,
    program: &'a Program,
    /// The source is what versions are proved against, so nothing in it may need a proof itself.
    is_source: bool,
}

impl Validator<'_> {
    fn check(&self) -> Result<()> {
        let Program { arrays, statements, .. } = self.program;
        let has_code = statements.iter().any(|statement| statement.body.is_some());
        let mut names = HashSet::new();
        for (position, array) in arrays.iter().enumerate() {
            check_name(&array.name, &mut names)
                .and_then(|()| self.check_array(array, has_code))
                .map_err(|error| error.about(Part::Array(position), format!("array `{}`", array.name)))?;
        }
        names.clear();
        for (position, statement) in statements.iter().enumerate() {
            check_name(&statement.name, &mut names).and_then(|()| self.check_statement(position)).map_err(
                |error| error.about(Part::Statement(position), format!("statement `{}`", statement.name)),
            )?;
        }
        self.check_order().map_err(|error| error.about(Part::Schedule, "the schedule"))?;

        let mut hazards = if has_code { hazards::out_of_bounds(self.program)? } else { Vec::new() };
        if self.is_source {
            // Scalars start out zero, and C lets a program declare one that it sets only sometimes.
            let is_checked = |array: &Array, read: &crate::Access| array.rank() > 0 && !read.conditional;
            hazards.extend(hazards::unwritten(self.program, is_checked)?);
        }
        hazards.iter().try_for_each(|hazard| {
            let name = format!("statement `{}`", statements[hazard.statement].name);
            let found = hazard.refuse_within(&self.known);
            found.map_err(|error| error.about(Part::Access(hazard.statement, hazard.access), name))
        })
    }

    fn check_array(&self, array: &Array, has_code: bool) -> Result<()> {
        require(array.element.is_integer() || array.element.is_float(), || {
            "its elements must be numbers".into()
        })?;
        let is_callers = matches!(array.storage, Storage::Memory { .. });
        if let Storage::Memory { base, offset, pitch } = array.storage {
            self.inputs.check_address(base, offset)?;
            require(pitch >= array.element.bytes(), || "its pitch is less than an element".into())?;
        }
        require(is_callers || !array.live_out, || "a local array is not live after the region".into())?;
        require(!(self.is_source && (array.is_private || array.storage == Storage::Padded)), || {
            "only an array that a version adds can be private or padded".into()
        })?;
        let unknown = match &array.layout {
            Layout::Dense => usize::from(is_callers && !array.is_vector),
            Layout::Strided(strides) => {
                let is_integer =
                    |id: &InputId| self.inputs.0.get(id.0).is_some_and(|input| input.ty.is_integer());
                let fits = strides.len() + 1 == array.rank() && strides.iter().all(is_integer);
                require(fits, || "each dimension but the last needs an integer input for its stride".into())?;
                array.rank()
            }
            Layout::Rows { offset } => {
                require(offset.unsigned_abs() <= MAX_OFFSET && array.rank() >= 2, || {
                    "a table of rows needs two dimensions, and a small offset".into()
                })?;
                2
            }
        };
        let has_no_extents = array.extents.iter().take(unknown).all(Option::is_none);
        require(array.layout == Layout::Dense || is_callers && has_no_extents && !array.is_vector, || {
            "only the caller's arrays have strides or tables, and then no extents for those".into()
        })?;
        for (dimension, extent) in array.extents.iter().enumerate() {
            let Some(extent) = extent else {
                let may_be_unknown = !has_code || dimension < unknown;
                require(may_be_unknown, || format!("the extent of dimension {dimension} must be known"))?;
                continue;
            };
            require(extent.domain_space().is_params(), || {
                "an extent is a function of the parameters, as in `[n] -> { [(n)] }`".into()
            })?;
            self.inputs.check_parameters(extent.space())?;
            expressions::check_integral(extent)?;
        }
        Ok(())
    }
}
