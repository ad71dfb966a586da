//! From the model to the IR.

mod access;
mod arrays;
mod checks;
mod comments;
mod edge_tile;
mod index;
mod interleaved;
mod lookahead;
mod loops;
mod overlap;
mod reduction;
mod row_overlap;
mod search;
mod statement;
mod survey;
mod threads;

use std::collections::HashMap;

use polyloom_presburger::Dim;
use polyloom_scop::{ArrayId, Scop, Version, nest};

use crate::ir::{Address, Block, Builder, Function, If, Inst, Linear, MemoryId, Op, Ty, Value};
use crate::{Error, Options, Result};

pub fn function(
    scop: &Scop,
    versions: &[Version],
    options: &Options,
    remarks: &mut Vec<String>,
) -> Result<Function> {
    let name = &options.name;
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || identifier(name) != *name {
        return Err(Error::unsupported(format!("{name:?} is not an identifier")));
    }
    let features = options.target.features.clone();
    let mut lowering = Lowering {
        scop,
        builder: Builder::new(Function { name: name.clone(), features, ..Function::default() }),
        reassociate: options.reassociate,
        deepest: scop.program.statements.iter().map(|s| s.domain.dim(Dim::Set)).max().unwrap_or(0),
        inputs: Vec::new(),
        parameters: HashMap::new(),
        counters: Vec::new(),
        enclosing: Vec::new(),
        requests: Vec::new(),
        arrays: Vec::new(),
        label: String::new(),
        threads: None,
        worker: None,
        mode: Mode::default(),
    };
    let valid = lowering.check_inputs(versions, remarks)?;
    if !options.target.features.is_empty() {
        let supported = lowering.builder.op(Ty::BOOL, Op::HasFeatures);
        lowering.require(supported, "the processor lacks a feature");
    }

    let threads = lowering.builder.op(Ty::INDEX, Op::Threads);
    for version in versions {
        let applies = lowering.parameter_condition(&version.condition, &valid)?;
        lowering.when(applies, |this| this.version(version, threads))?;
    }
    lowering.builder.push(Inst::Return(false));
    Ok(lowering.builder.finish())
}

/// `name` with everything but ASCII letters and digits replaced by underscores.
fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

struct Lowering<'a> {
    scop: &'a Scop,
    builder: Builder,
    reassociate: bool,
    /// The most counters that a statement of the region has.
    deepest: usize,
    inputs: Vec<Value>,
    /// The integer inputs as indices, and a bound on the magnitude of each.
    parameters: HashMap<&'a str, (Value, f64)>,
    /// The value of each enclosing loop's counter, by schedule depth.
    counters: Vec<Linear>,
    /// The enclosing loops that are neither unrolled nor in vectors, outermost first.
    enclosing: Vec<lookahead::Enclosing>,
    /// What the register tiles that follow should prefetch.
    requests: Vec<lookahead::Request>,
    /// Where each array of the current version is.
    arrays: Vec<arrays::Binding>,
    /// What the current version is called.
    label: String,
    threads: Option<Value>,
    /// The number of the thread, inside a parallel loop.
    worker: Option<Value>,
    mode: Mode,
}

/// How statements are lowered at the moment.
#[derive(Clone, Default)]
struct Mode {
    lanes: Option<Lanes>,
    /// The depth of a loop whose statement is known to pass its guard.
    past_guard: Option<usize>,
    /// Whether this code runs so rarely that loops are better left rolled.
    rolled: bool,
    /// What stands for the element that the statement updates.
    accumulator: Option<Address>,
}

/// Several iterations of one loop at once. The counter has the value of the first.
#[derive(Clone)]
struct Lanes {
    depth: usize,
    count: u32,
    /// The local scalars of which each lane has its own.
    private: HashMap<ArrayId, MemoryId>,
}

impl Lowering<'_> {
    fn version(&mut self, version: &Version, threads: Value) -> Result<()> {
        let known = self.scop.facts(&version.condition)?;
        let nest = nest::of(&version.program, &known)?;
        self.check_magnitudes(&nest, &mut Vec::new())?;
        self.threads = nest.has_parallel_loop().then_some(threads);
        let allocation = self.bind_arrays(&version.program.arrays, &known)?;
        self.builder.open_sealed();
        self.declare_stack_arrays(false);
        self.label = identifier(&version.label);
        self.nest(&nest)?;
        let body = self.builder.close(Vec::new());
        self.builder.push(Inst::Checked(body));
        allocation.into_iter().for_each(|pointer| self.builder.push(Inst::Free(pointer)));
        self.builder.push(Inst::Return(true));
        Ok(())
    }

    /// Leaves the function, for this `cause`, unless `condition` holds.
    fn require(&mut self, condition: Value, cause: impl Into<String>) {
        if self.builder.as_int(condition) != Some(1) {
            let then = Block { insts: vec![Inst::Return(false)], yields: Vec::new() };
            let condition = self.builder.not(condition);
            self.builder.comment(condition, cause.into());
            self.builder.push(Inst::If(Box::new(If {
                condition,
                then,
                otherwise: Block::default(),
                results: Vec::new(),
            })));
        }
    }

    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.branch(condition, then, |_| Ok(()))
    }

    fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.choose(condition, |this| then(this).map(|()| None), |this| otherwise(this).map(|()| None))?;
        Ok(())
    }

    /// Evaluates one side only. Either both sides have a value or neither has.
    fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Result<Option<Value>>,
        otherwise: impl FnOnce(&mut Self) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        match self.builder.as_int(condition) {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        self.builder.open();
        let first = then(self)?;
        let then = self.builder.close(first.into_iter().collect());
        self.builder.open();
        let second = otherwise(self)?;
        let otherwise = self.builder.close(second.into_iter().collect());
        let result = first.map(|value| self.builder.fresh(self.builder.ty(value)));
        self.builder.push(Inst::If(Box::new(If {
            condition,
            then,
            otherwise,
            results: result.into_iter().collect(),
        })));
        Ok(result)
    }

    fn in_mode<T>(&mut self, mode: Mode, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.mode, mode);
        let result = lower(self);
        self.mode = outer;
        result
    }
}
