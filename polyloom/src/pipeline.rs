//! The stages that take one program to code.

use polyloom_astgen::Ast;
use polyloom_backend::{Fusing, Kernel};
use polyloom_optimizer::verify;
use polyloom_presburger::{Set, Space};
use polyloom_schedule_tree::{Kind, Node, ScheduleTree};
use polyloom_scop::{Program, Scop, Version};

use crate::options::within;
use crate::{Error, Note, Options, Result};

const AS_WRITTEN: &str = "as written";

/// Optimizes a program, and makes it a function called `name`.
///
/// This is `Plan::new(scop, options)?.optimize()?.lower(name)`. See the [crate](crate) for an example.
///
/// # Errors
/// As for those three.
pub fn optimize(name: &str, scop: &Scop, options: &Options) -> Result<Compiled> {
    Plan::new(scop, options)?.optimize()?.lower(name)
}

/// A program, and ways to run it that are proved to compute the same.
///
/// ```
/// use polyloom::{Builder, Options, Plan, Target, Type};
///
/// let b = Builder::new();
/// let n = b.parameter("n");
/// let x = b.array("x", Type::F64, [n]);
/// b.for_range("i", 1, n, |i| b.assign(x.at(i), x.at(i) + x.at(i - 1)));
/// let plan = Plan::new(&b.finish()?, &Options::new(Target::native()))?;
///
/// let band = plan.tree().cursor().child(0)?;
/// let tiled = plan.with_tree(band.tile(&[64.into()], Default::default())?.tree())?;
/// assert!(tiled.lower("prefix_sum")?.to_c().contains("int prefix_sum("));
///
/// let backwards = r#"{ domain: "[n] -> { S0[i] : 0 < i < n }", child: { schedule: "[{ S0[i] -> [(-i)] }]" } }"#;
/// assert!(plan.with_tree(backwards.parse()?).unwrap_err().broken_dependence().is_some());
/// # Ok::<(), polyloom::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Plan {
    scop: Scop,
    options: Options,
    /// There is at least one.
    versions: Vec<Version>,
    notes: Vec<Note>,
    pub(crate) is_profitable: bool,
}

fn everywhere() -> Set {
    Set::universe(&Space::unit())
}

fn as_written(scop: &Scop) -> Version {
    Version::new(AS_WRITTEN, everywhere(), scop.program.clone())
}

/// The subtree with an order for the children of each set node, which allows any.
fn in_order(node: &Node) -> Node {
    let node = node.with_children(node.children().iter().map(in_order));
    let branch = |child: &Node| match child.kind() {
        Kind::Filter(filter) => Some((filter.clone(), child.children()[0].clone())),
        _ => None,
    };
    match node.kind() {
        Kind::Set => Node::sequence(node.children().iter().filter_map(branch)),
        _ => node,
    }
}

impl Plan {
    /// The program as it is written.
    ///
    /// # Errors
    /// If it is not [valid](Scop::validate).
    pub fn new(scop: &Scop, options: &Options) -> Result<Self> {
        within(&options.budget, || Ok(scop.validate()?))?;
        Ok(Self::of_valid(scop, options))
    }

    pub(crate) fn of_valid(scop: &Scop, options: &Options) -> Self {
        let (scop, options) = (scop.clone(), options.clone());
        Self { versions: vec![as_written(&scop)], scop, options, notes: Vec::new(), is_profitable: false }
    }

    fn with(&self, versions: Vec<Version>, notes: Vec<Note>, is_profitable: bool) -> Self {
        Self { scop: self.scop.clone(), options: self.options.clone(), versions, notes, is_profitable }
    }

    /// What the optimizer makes of the program as it is written. That may be the same order.
    ///
    /// A program without bodies has no code in which to choose among versions, so it gets one that
    /// is right for all parameters.
    ///
    /// # Errors
    /// If an option is out of its range, or the budget runs out.
    pub fn optimize(&self) -> Result<Self> {
        within(&self.options.budget, || {
            let found = polyloom_optimizer::optimize(&self.scop, &self.options.optimizer)?;
            let notes = found.remarks.iter().map(Note::of_remark).collect();
            let plan = self.with(found.versions, notes, found.profitable);
            if plan.has_bodies() {
                return Ok(plan);
            }
            Ok(match plan.for_all_parameters()? {
                Some(main) => Self { versions: vec![main], ..plan },
                None => {
                    let note =
                        Note::missed("the order that was found is not right for all parameters".into());
                    self.with(vec![as_written(&self.scop)], vec![note], false)
                }
            })
        })
    }

    /// The main version without its condition, if it is right without it.
    pub(crate) fn for_all_parameters(&self) -> Result<Option<Version>> {
        let mut main = self.versions[0].clone();
        if std::mem::replace(&mut main.condition, everywhere()).plain_is_universe() {
            return Ok(Some(main));
        }
        match verify(&self.scop, &main) {
            Err(error) if error.is_budget_exhausted() => Err(error.into()),
            proof => Ok(proof.is_ok().then_some(main)),
        }
    }

    /// The plan with another tree for its main version.
    ///
    /// Marks in it are [`LoopMark`](polyloom_scop::LoopMark)s. A set node becomes a sequence.
    ///
    /// # Errors
    /// As for [`with_program`](Self::with_program).
    pub fn with_tree(&self, tree: ScheduleTree) -> Result<Self> {
        let mut program = self.program().clone();
        program.schedule = tree;
        self.with_program(program)
    }

    /// The plan with another program for its main version: one with other arrays and statements,
    /// such as a buffer and the copy that fills it. Those of the source must keep their positions.
    ///
    /// # Errors
    /// If the checker cannot prove that it computes what the source does, with the reason.
    pub fn with_program(&self, mut program: Program) -> Result<Self> {
        let main = within(&self.options.budget, || {
            let tree = &program.schedule;
            program.schedule =
                ScheduleTree::new(tree.domain().clone(), in_order(&tree.root().children()[0]))?;
            let main = Version::new("edited", self.versions[0].condition.clone(), program);
            verify(&self.scop, &main)?;
            Ok(main)
        })?;
        let versions = [main].into_iter().chain(self.versions[1..].iter().cloned()).collect();
        Ok(self.with(versions, vec![Note::done("runs in a given order, which was checked".into())], true))
    }

    /// The plan with other versions, such as those that a [`Document`](polyloom_scop::json::Document) holds.
    ///
    /// # Errors
    /// If there is none, or the checker cannot prove that each computes what the source does.
    pub fn with_versions(&self, versions: Vec<Version>) -> Result<Self> {
        if versions.is_empty() {
            return Err(Error::new("a plan needs at least one version"));
        }
        within(&self.options.budget, || Ok(versions.iter().try_for_each(|one| verify(&self.scop, one))?))?;
        Ok(self.with(versions, vec![Note::done("runs in a given order, which was checked".into())], true))
    }

    /// The program as it is written.
    pub fn scop(&self) -> &Scop {
        &self.scop
    }

    /// The main version, and then any for special sizes.
    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// The arrays, the statements and the tree of the main version.
    pub fn program(&self) -> &Program {
        &self.versions[0].program
    }

    /// The schedule tree of the main version.
    pub fn tree(&self) -> &ScheduleTree {
        &self.program().schedule
    }

    /// The loops of the main version, with a call for each statement.
    ///
    /// # Errors
    /// If a loop has no bound, or the budget runs out.
    pub fn ast(&self) -> Result<Ast> {
        within(&self.options.budget, || {
            Ok(polyloom_astgen::generate(self.tree(), &self.scop.facts(&self.versions[0].condition)?)?)
        })
    }

    /// What was done, and why not more.
    pub fn report(&self) -> &[Note] {
        &self.notes
    }

    /// The function called `name` that runs the first version whose condition holds, and else the
    /// program as it is written.
    ///
    /// # Errors
    /// If a statement has no body, `name` is no identifier, an assumption cannot be tested at run
    /// time, or the budget runs out.
    pub fn lower(&self, name: &str) -> Result<Compiled> {
        self.lower_for(name, Caller::HasNoLoops)
    }

    pub(crate) fn lower_for(&self, name: &str, caller: Caller) -> Result<Compiled> {
        if !self.has_bodies() {
            return Err(Error::new("the statements have accesses but no bodies, so there can be no code"));
        }
        let optimizer = &self.options.optimizer;
        let mut lowering = polyloom_backend::Options::new(name, optimizer.target.clone());
        (lowering.vectorize, lowering.reassociate) = (optimizer.vectorize, optimizer.reassociate);
        (lowering.contract, lowering.c) = (self.options.contract, self.options.c.clone());
        if self.options.contract {
            lowering.c.fusing = Fusing::Always;
        }
        let kernel = within(&self.options.budget, || {
            optimizer.target.validate()?;
            let mut versions = self.versions.clone();
            if caller == Caller::HasNoLoops && self.leaves_parameters_out()? {
                versions.push(as_written(&self.scop));
            }
            Ok(polyloom_backend::lower(&self.scop, &versions, &lowering)?)
        })?;
        let mut plan = self.clone();
        plan.notes.extend(kernel.remarks().iter().cloned().map(Note::done));
        Ok(Compiled { plan, kernel })
    }

    /// The same versions, for code that neither fuses nor reorders.
    pub(crate) fn without_liberties(&self) -> Self {
        let mut plan = self.clone();
        (plan.options.contract, plan.options.optimizer.reassociate) = (false, false);
        plan.options.c.fusing = Fusing::Never;
        plan
    }

    fn leaves_parameters_out(&self) -> Result<bool> {
        let valid = self.scop.context.intersect(&self.scop.assumptions)?;
        let rest = self.versions.iter().try_fold(valid, |rest, version| rest.subtract(&version.condition))?;
        Ok(!rest.is_empty()?)
    }

    pub(crate) fn has_bodies(&self) -> bool {
        self.scop.program.statements.iter().all(|statement| statement.body.is_some())
    }

    pub(crate) fn is_as_written(&self) -> bool {
        self.versions[0].label == AS_WRITTEN
    }
}

/// Whether the code that calls a function can do its work itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Caller {
    HasTheLoops,
    HasNoLoops,
}

/// A function, ready to print in three languages. See the [crate](crate) for an example.
///
/// It takes the program's arguments in order, and returns whether it ran. It does not run, and
/// changes nothing, if an assumption fails, an array that it writes overlaps another, the processor
/// lacks a feature of the target, or there is no memory for its buffers.
#[derive(Clone, Debug)]
pub struct Compiled {
    plan: Plan,
    kernel: Kernel,
}

impl Compiled {
    /// The plan that it was made from, with the tree and the loop AST.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What was done, why not more, and what is tested at run time.
    pub fn report(&self) -> &[Note] {
        &self.plan.notes
    }

    /// A file of GNU C that defines it. Arrays are `void *`, and the result is an `int`.
    pub fn to_c(&self) -> String {
        self.kernel.to_c()
    }

    /// A Rust module of its name, with a safe function `run` over slices and an unsafe one `raw`.
    pub fn to_rust(&self) -> String {
        self.plan.options.budget.run(|| self.kernel.to_rust())
    }

    /// A module of textual LLVM IR that defines it, as in C.
    pub fn to_llvm(&self) -> String {
        polyloom_backend::llvm_module([&self.kernel])
    }

    /// The backend's form of it, which also has its declaration in C.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }
}
