//! The program model: what a region reads, computes and writes, and in which order.

mod array;
mod bounds;
mod expr;
mod input;
mod mark;
mod statement;

pub use array::{Array, ArrayId, Layout, Storage};
pub(crate) use bounds::Bounds;
pub use expr::{BinaryOp, Comparison, Expr, ExprKind, InputId, MathFunction, Type, UnaryOp};
pub use input::{Input, Origin, Provenance};
pub use mark::{LoopMark, Prefetch};
pub use statement::{Access, AccessKind, Body, Statement, Subscript};

use polyloom_presburger::{Set, Space};
use polyloom_schedule_tree::ScheduleTree;

/// A static control part: a region whose loops, conditions and subscripts are affine.
///
/// The model is exact for parameters in `assumptions`, provided that no written array overlaps
/// another array or a loaded input. Generated code tests both before it runs.
///
/// The [builder](crate::builder) and the readers make one. This is `for i in 0..n { x[i] = -x[i] }` by hand:
///
/// ```
/// use polyloom_presburger::Set;
/// use polyloom_scop::*;
///
/// let inputs = vec![Input::new("n", Type::I32, Origin::Argument), Input::new("x", Type::Pointer, Origin::Argument)];
/// let storage = Storage::Memory { base: InputId(1), offset: 0, pitch: 8 };
/// let array = Array::new("x", Type::F64, vec![None], storage);
///
/// let domain: Set = "[n] -> { S[i] : 0 <= i < n }".parse()?;
/// let element = "{ S[i] -> x[i] }".parse()?;
/// let read = Access::affine(AccessKind::Read, ArrayId(0), &element, &domain)?;
/// let write = Access::affine(AccessKind::Write, ArrayId(0), &element, &domain)?;
/// let value = Expr::new(Type::F64, ExprKind::Unary(UnaryOp::Neg, Expr::new(Type::F64, ExprKind::Load(0))));
/// let statement = Statement::new("S", domain, vec![read, write], Some(Body::new(1, value)));
///
/// let tree = r#"{ domain: "[n] -> { S[i] : 0 <= i < n }", child: { schedule: "[{ S[i] -> [(i)] }]" } }"#;
/// let program = Program::new(vec![array], vec![statement], tree.parse()?);
/// let always: Set = "{ : }".parse()?;
/// let scop = Scop::new(inputs, always.clone(), always, program.clone());
/// scop.validate()?;
/// Version::new("long", "[n] -> { : n > 100 }".parse()?, program).validate(&scop)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scop {
    /// The values that are fixed while the region runs. Each refers to earlier ones only.
    /// A parameter of any set in the model is the integer input of that name.
    pub inputs: Vec<Input>,
    /// What holds for the parameters in every run that has defined behaviour.
    pub context: Set,
    /// What must be tested at run time.
    pub assumptions: Set,
    /// The region as it was written.
    pub program: Program,
    /// The loops of the source, if they were tiled by hand and `program` is not. They are only priced, and are not stored.
    pub hand_tiled: Option<Box<Program>>,
}

impl Scop {
    /// A region from its parts.
    pub fn new(inputs: Vec<Input>, context: Set, assumptions: Set, program: Program) -> Self {
        Self { inputs, context, assumptions, program, hand_tiled: None }
    }

    /// The program of the region, and then those of its surveys.
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        let surveys = self
            .inputs
            .iter()
            .filter_map(|input| if let Origin::Survey(it) = &input.origin { Some(&**it) } else { None });
        [&self.program].into_iter().chain(surveys)
    }

    /// A conjunction that holds whenever generated code runs under `condition`.
    ///
    /// The ranges of types are left out: they simplify no loop, and their constants are large.
    ///
    /// # Errors
    /// If the budget runs out.
    pub fn facts(&self, condition: &Set) -> polyloom_presburger::Result<Set> {
        plain_facts(&[&self.context, &self.assumptions, condition])
    }
}

/// The constraints with small constants that each of these sets implies.
pub(crate) fn plain_facts(sets: &[&Set]) -> polyloom_presburger::Result<Set> {
    let mut facts = Set::universe(&Space::unit());
    for known in sets {
        let hull = known.unshifted_simple_hull()?.remove_divs()?;
        let mut constraints = hull.constraints()?;
        constraints.retain(|c| c.constant().to_i64().is_some_and(|c| c.unsigned_abs() < 1 << 24));
        facts = facts.intersect(&Set::universe(hull.space()).add_constraints(&constraints)?)?;
    }
    Ok(facts.remove_redundancies()?.drop_unused_params())
}

/// Statements over arrays, and the order of their instances.
///
/// See [`Scop`] for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    /// The arrays, scalars included. Their names differ.
    pub arrays: Vec<Array>,
    /// The statements. Their names differ.
    pub statements: Vec<Statement>,
    /// The order. Marks above bands are [`LoopMark`]s.
    pub schedule: ScheduleTree,
}

impl Program {
    /// A program from its parts.
    pub fn new(arrays: Vec<Array>, statements: Vec<Statement>, schedule: ScheduleTree) -> Self {
        Self { arrays, statements, schedule }
    }

    /// The array of that name.
    pub fn array_id(&self, name: &str) -> Option<ArrayId> {
        self.arrays.iter().position(|array| array.name == name).map(ArrayId)
    }
}

/// One way to run a region. Of several, the first whose condition holds is taken.
///
/// See [`Scop`] for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Version {
    /// What sets it apart, such as `packed` or `small`.
    pub label: String,
    /// The parameter values for which it is meant.
    pub condition: Set,
    /// The code. Its arrays begin with those of the region, in the same order.
    pub program: Program,
}

impl Version {
    /// A version from its parts.
    pub fn new(label: impl Into<String>, condition: Set, program: Program) -> Self {
        Self { label: label.into(), condition, program }
    }
}
