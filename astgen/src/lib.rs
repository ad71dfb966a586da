//! Loop generation: from a schedule tree to an AST that runs each instance once, in order.
//!
//! It covers what Grosser, Verdoolaege and Cohen describe in "Polyhedral AST Generation Is More
//! Than Scanning Polyhedra" (TOPLAS 2015): strides, shifted strides, separation, unrolling,
//! isolation and hoisted conditions.
//!
//! [`generate`] takes a tree of [`polyloom_schedule_tree`] and what is known about the parameters,
//! where `{ : }` says nothing. The [`Ast`] prints as C; match on it to print another language, and
//! use [`Hooks`] to get subscripts as expressions in the loop counters.
//!
//! ```
//! let tree = r#"
//! domain: "[n] -> { S[i, j] : 0 <= j <= i < n and i mod 2 = 0 }"
//! child:
//!   schedule: "[{ S[i, j] -> [(i)] }, { S[i, j] -> [(j)] }]"
//! "#.parse()?;
//! let ast = polyloom_astgen::generate(&tree, &"{ : }".parse()?)?;
//! assert_eq!(ast.to_string(), "\
//! for (int c0 = 0; c0 < n; c0 += 2)
//!   for (int c1 = 0; c1 <= c0; c1 += 1)
//!     S(c0, c1);
//! ");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

// Data flows down this list: a plan of convex pieces, their bounds, code with affine expressions,
// and the public AST. `affine` is the working form of sets throughout.
mod affine;

mod flat;
mod plan;
mod shadows;

mod code;
mod scan;

mod express;
mod lower;
mod site;

mod ast;
mod error;
mod interpret;
mod print;
mod ranges;

use polyloom_presburger::{Set, UnionMap};
use polyloom_schedule_tree::ScheduleTree;

pub use ast::{Ast, BinaryOp, Call, Comparison, Counter, Expr, For, If, Mark};
pub use error::{Error, Result};
pub use interpret::Values;
pub use ranges::{Interval, Ranges};
pub use site::{Hooks, Site, parameter_condition, parameter_value};

use affine::Context;
use plan::Plan;

/// The code for `tree`, valid for the parameter values for which `context` has a point.
///
/// # Errors
/// If a loop has no lower bound, if a member to be unrolled has no constant bound on its
/// number of values, or if the [`Budget`](polyloom_presburger::Budget) runs out.
pub fn generate(tree: &ScheduleTree, context: &Set) -> Result<Ast> {
    generate_with(tree, context, &mut ())
}

/// As [`generate`], with user data from `hooks` on each call and mark.
pub fn generate_with<H: Hooks>(
    tree: &ScheduleTree,
    context: &Set,
    hooks: &mut H,
) -> Result<Ast<H::Data>, H::Error> {
    let mut facts = Context::default();
    let plan = Plan::of_tree(tree, context, &mut facts)?;
    lower::generate(&plan, facts, hooks)
}

/// The code that runs each instance at each of the times that `schedule` relates it to.
///
/// Times in different spaces are unordered. `options` relates times to `atomic[d]`, `separate[d]`,
/// `unroll[d]` or `separation_class[[d] -> [class]]`, which then applies to dimension `d` there.
/// Pass `&mut ()` for no hooks.
///
/// ```
/// let schedule = "{ S[i] -> [i] : 0 <= i < 2 }".parse()?;
/// let options = "{ [t] -> unroll[0] }".parse()?;
/// let ast = polyloom_astgen::generate_from_map(&schedule, &"{ : }".parse()?, &options, &mut ())?;
/// assert_eq!(ast.to_string(), "{\n  S(0);\n  S(1);\n}\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn generate_from_map<H: Hooks>(
    schedule: &UnionMap,
    context: &Set,
    options: &UnionMap,
    hooks: &mut H,
) -> Result<Ast<H::Data>, H::Error> {
    let mut facts = Context::default();
    let plan = Plan::of_map(schedule, context, options, &mut facts)?;
    lower::generate(&plan, facts, hooks)
}
