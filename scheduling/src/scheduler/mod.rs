//! Finds a schedule tree from dependences.
//!
//! Each strongly connected component gets a permutable band from Pluto's integer program, in the
//! form of Verdoolaege and Janssens, "Scheduling for PPCG" (2017). Neighbouring components are then
//! fused where that costs no depth and no parallelism. Where there is no band, one step of
//! Feautrier's algorithm carries as many dependences as it can.
//!
//! ```
//! use polyloom_scheduling::scheduler::{Constraints, Options};
//!
//! let mut constraints = Constraints::new("{ S[t, x] : 0 <= t, x < 100 }".parse()?);
//! constraints.validity = "{ S[t, x] -> S[t + 1, y] : x - 1 <= y <= x + 1 }".parse()?;
//! constraints.proximity = constraints.validity.clone();
//! let tree = constraints.schedule(&Options::default())?;
//! let skewed = "{ S[t, x] -> [t, t + x] : 0 <= t, x < 100 }".parse()?;
//! assert!(tree.flat_schedule()?.is_equal(&skewed)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod band;

mod graph;
mod live_ranges;
mod program;
mod tree;
mod vector;

use polyloom_presburger::{Aff, Set, Space, UnionMap, UnionSet};
use polyloom_schedule_tree::{ScheduleTree, yaml};

use crate::Result;

/// What a schedule must and should do. See the [module](self) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Constraints {
    /// The instances.
    pub domain: UnionSet,
    /// The parameter values for which the schedule must be right.
    pub context: Set,
    /// Pairs whose first instance must run before the second.
    pub validity: UnionMap,
    /// Pairs that should run close together.
    pub proximity: UnionMap,
    /// Pairs that a coincident band member must give the same value.
    pub coincidence: UnionMap,
    /// Live ranges, as pairs of instances or of tagged instances `[instance -> tag]`.
    pub condition: UnionMap,
    /// Pairs in the same form that a band may reverse, if every condition that ends at their first
    /// or begins at their second stays within one iteration of it.
    pub conditional_validity: UnionMap,
}

/// How to choose among the legal schedules. See the [module](self) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Which components share a band. `Smart` fuses neighbours with proximity pairs between them.
    pub fusion: Fusion,
    /// What each band member minimizes.
    pub cost: Cost,
    /// Whether a band must begin with a coincident member; else Feautrier's step comes first.
    pub outer_coincidence: bool,
    /// The largest coefficient of a counter in a permutable band. It keeps a band from merging two
    /// loops of constant size into one.
    pub max_coefficient: u32,
}

/// Which nests to fuse. See the [module](self) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fusion {
    /// Only those that a cycle of dependences ties together.
    Min,
    /// Those that stream through the same array, unless that costs a vector or a parallel loop.
    Smart,
    /// All that can share a loop.
    Max,
}

/// What each band member minimizes. See the [module](self) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cost {
    /// A bound on the distance of the proximity pairs, and then the coefficients.
    Distance,
    /// The coefficients alone.
    Coefficients,
    /// The dependences that are left to the inner loops: Feautrier's algorithm throughout.
    Uncarried,
}

impl Default for Options {
    fn default() -> Self {
        Self { fusion: Fusion::Smart, cost: Cost::Distance, outer_coincidence: false, max_coefficient: 20 }
    }
}

impl Constraints {
    /// Instances that may run in any order.
    pub fn new(domain: UnionSet) -> Self {
        let [validity, proximity, coincidence, condition, conditional_validity] = Default::default();
        let context = Set::universe(&Space::unit());
        Self { domain, context, validity, proximity, coincidence, condition, conditional_validity }
    }

    /// Reads what `isl_schedule` reads.
    ///
    /// # Errors
    /// Gives the line and the column of what is malformed.
    pub fn from_yaml(text: &str) -> Result<Self> {
        let file = yaml::parse(text)?;
        file.allow_keys(&[
            "domain",
            "context",
            "validity",
            "proximity",
            "coincidence",
            "condition",
            "conditional_validity",
        ])?;
        let pairs = |key| file.get(key).map_or(Ok(UnionMap::empty()), yaml::Value::parse);
        Ok(Self {
            domain: file.require("domain")?.parse()?,
            context: file.get("context").map_or(Ok(Set::universe(&Space::unit())), yaml::Value::parse)?,
            validity: pairs("validity")?,
            proximity: pairs("proximity")?,
            coincidence: pairs("coincidence")?,
            condition: pairs("condition")?,
            conditional_validity: pairs("conditional_validity")?,
        })
    }

    /// A tree of bands and sequences that orders every validity pair.
    ///
    /// # Errors
    /// If no affine schedule orders the pairs, as when they form a cycle, or if the budget runs out.
    pub fn schedule(&self, options: &Options) -> Result<ScheduleTree> {
        let (problem, graph) = graph::Problem::new(self, options)?;
        Ok(ScheduleTree::new(self.domain.clone(), problem.subtree(graph)?)?)
    }

    /// The members of one permutable band for all statements, each as one function a statement.
    #[doc(hidden)]
    pub fn outermost_band(&self, options: &Options) -> Result<Vec<Vec<Aff>>> {
        let (problem, graph) = graph::Problem::new(self, options)?;
        let members = problem.band(&graph, None)?.members;
        members
            .iter()
            .map(|member| member.rows.iter().map(|(node, row)| problem.function(*node, row)).collect())
            .collect()
    }
}
