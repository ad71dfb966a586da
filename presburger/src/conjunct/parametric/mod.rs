//! Parametric integer programming (Feautrier, 1988).
//!
//! The lexicographic dual simplex runs on a tableau whose values are affine in the parameters. Where
//! the sign of a value depends on them, the *context* that holds their constraints is split. A Gomory
//! cut on a fractional value adds a floor to the context. The contexts of the leaves are disjoint, and
//! in each the vertex is the integer minimum.
//!
//! Cuts alone take as many rounds as a determinant is large: in a thin wedge, each round moves the
//! first unknown up by one, and leaves a piece behind. Two things prevent that. `presolve.rs` removes
//! the unknowns that the parameters determine. And where a few cuts do not reach an integer point, the
//! search goes back and *branches* instead: it solves both sides of a flat direction in the same
//! context, and takes the better answer. Branching need not end, so past a fixed depth only cuts are used.

mod context;
mod node;
mod presolve;

use self::node::Node;
use self::presolve::Problem;
use super::optima::Optima;
use super::{Conjunct, Expr, Part, Parts, Piece, coalesce};
use crate::arith::{Matrix, Vector};
use crate::budget::within;
use crate::solve::{Dual, Goal};
use crate::{Error, Int, Result};

/// The nested branches after which only cuts are used.
const MAX_DEPTH: usize = 3;
/// The steps of the first turn at branching: a few milliseconds.
const FIRST_ALLOWANCE: u64 = 30_000;

/// The least values of the last `n_out` variables, on disjoint sets of values of the others.
///
/// A `domain`, whose locals must be floors, restricts those others and asks for its unsolved points.
pub(super) fn lexmin(mut conjunct: Conjunct, n_out: usize, domain: Option<&Part>) -> Result<Optima> {
    let nothing = || Optima::nowhere(domain.map(|domain| Parts::from_iter([domain.clone()])));
    let context = domain.map_or_else(|| Conjunct::universe(conjunct.n_var() - n_out), |d| Conjunct::clone(d));
    if !context.is_universe() {
        conjunct.absorb(&context, &(0..=context.n_var()).collect::<super::Columns>());
    }
    let Some(conjunct) = conjunct.simplified()? else {
        return Ok(nothing());
    };
    let Some(conjunct) = conjunct.with_bounded_existentials()? else {
        return Ok(nothing());
    };
    let (mut problem, mut found) =
        (Problem::new(&conjunct, context)?, Optima::nowhere(domain.map(|_| Parts::new())));
    problem.presolve(&mut found.unsolved)?;
    let Some(dual) = Dual::of(problem.n_unknown, &problem.inequalities)? else {
        return if conjunct.is_empty()? { Ok(nothing()) } else { Err(Error::unbounded()) };
    };
    let search = Search { outputs: &problem.outputs, lists_unsolved: domain.is_some() };
    found.extend(search.solve(Node::new(dual, problem.context), 0)?);
    Ok(if found.pieces.is_empty() { nothing() } else { found })
}

/// The same points, without existentials: where they have a least value, they have one.
pub(super) fn eliminate_existentials(part: &Part) -> Result<Parts> {
    let Some(reduced) = Conjunct::clone(part).irredundant()? else {
        return Ok(Parts::new());
    };
    if !reduced.locals.has_existentials() {
        return Ok(Parts::from_iter([reduced.into()]));
    }
    let parts: Parts = lexmin(reduced, 0, None)?.pieces.into_iter().flat_map(|piece| piece.domain).collect();
    coalesce(&parts)
}

struct Search<'a> {
    /// The outputs in terms of the unknowns, as in a [`Problem`].
    outputs: &'a Matrix,
    lists_unsolved: bool,
}

impl Search<'_> {
    fn no_leaves(&self) -> Optima {
        Optima::nowhere(self.lists_unsolved.then(Parts::new))
    }

    /// The minimum of a node that lies under `depth` branches.
    fn solve(&self, root: Node, depth: usize) -> Result<Optima> {
        let (mut pending, mut found) = (vec![root], self.no_leaves());
        while let Some(mut node) = pending.pop() {
            if !node.relax(&mut pending, &mut found.unsolved)? {
                continue;
            }
            if node.dual.fractional_unknown().is_none() {
                found.pieces.extend(self.piece(node)?);
                continue;
            }
            // Cuts that work round each unknown about once.
            let max_cuts = if depth < MAX_DEPTH { node.dual.n_unknown() + 1 } else { usize::MAX };
            match self.by_cuts(node.fork()?, max_cuts)? {
                Some(by_cuts) => found.extend(by_cuts),
                None if depth == 0 => found.extend(self.by_turns(&node)?),
                None => found.extend(self.by_branching(node, depth)?),
            }
        }
        Ok(found)
    }

    /// The minimum, unless some leaf needs more than `max_cuts`.
    fn by_cuts(&self, root: Node, max_cuts: usize) -> Result<Option<Optima>> {
        let (mut pending, mut found) = (vec![root], self.no_leaves());
        while let Some(mut node) = pending.pop() {
            if !node.relax(&mut pending, &mut found.unsolved)? {
                continue;
            }
            match node.dual.fractional_unknown() {
                None => found.pieces.extend(self.piece(node)?),
                Some(_) if node.n_cut == max_cuts => return Ok(None),
                Some(unknown) => {
                    node.cut(unknown, &mut found.unsolved)?;
                    pending.push(node);
                }
            }
        }
        Ok(Some(found))
    }

    /// Branching blows up on some inputs that cuts finish at once. So both get a growing allowance.
    fn by_turns(&self, node: &Node) -> Result<Optima> {
        let mut steps = FIRST_ALLOWANCE;
        loop {
            if let Some(found) = within(steps, || self.by_branching(node.fork()?, 0))? {
                return Ok(found);
            } else if let Some(Some(found)) = within(steps / 2, || self.by_cuts(node.fork()?, usize::MAX))? {
                return Ok(found);
            }
            steps = steps.saturating_mul(4);
        }
    }

    fn by_branching(&self, node: Node, depth: usize) -> Result<Optima> {
        let direction = node.dual.flat_direction()?.expect("the unknowns are combinations of any basis");
        let [below, above] = node.branch(direction)?;
        self.solve(below, depth + 1)?.best_of(self.solve(above, depth + 1)?, Goal::Min)
    }

    /// The outputs at the vertex of a node, which is integral.
    fn piece(&self, Node { dual, context, .. }: Node) -> Result<Option<Piece>> {
        let (locals, constant) = (&context.conjunct().locals, 1 + dual.n_unknown());
        let mut values = Vec::with_capacity(self.outputs.height());
        for output in self.outputs.rows() {
            let (mut value, mut denominator) = (Vector::from(output.tail(constant)), Int::ONE);
            value.resize(context.width());
            for (unknown, factor) in output.slice(1..constant).terms() {
                value.combine(&dual.denominator(unknown), dual.value(unknown), &(factor * &denominator));
                denominator *= dual.denominator(unknown);
            }
            values.push(Expr::new(locals.clone(), value, denominator));
        }
        let domain = context.into_conjunct().into_part()?;
        Ok(domain.map(|domain| Piece { domain: Parts::from_iter([domain]), values }))
    }
}
