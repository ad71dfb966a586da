//! Products over a window that the edges cut short, as in a convolution with padding.
//!
//! Index-set splitting takes off the results that lack some terms. The steps of the others do not change the
//! shape of their register tile. Each result keeps all its terms, in their order.

use polyloom_presburger::{Aff, Constraint, Dim, Int, Optimum, Set};
use polyloom_schedule_tree::Node;
use polyloom_scop::LoopMark;

use super::attach::ProductNest;
use super::detect::Side;
use crate::plan::Planner;
use crate::plan::axis::{Axis, isolated, marked};
use crate::plan::group::{Group, sequence};
use crate::{Remark, Result};

/// With a longer window, the border would be much of the work.
const MAX_WINDOW: u64 = 16;
/// Scalar accumulators that hide the latency of a multiply-add.
const BORDER_ROWS: i64 = 8;

/// The least and the greatest value of a dimension, whatever the parameters are, if they are close.
pub(super) fn window(domain: &Set, dimension: usize) -> Result<Option<[i64; 2]>> {
    let ends = [domain.dim_min_val(dimension)?, domain.dim_max_val(dimension)?];
    let [first, last] = ends.map(|end| if let Optimum::Finite(end) = end { end.to_i64() } else { None });
    Ok(first.zip(last).filter(|(first, last)| last.abs_diff(*first) < MAX_WINDOW).map(<[i64; 2]>::from))
}

impl Planner<'_> {
    /// The columns whose window is whole, if some have less.
    pub(super) fn interior(&self, nest: &ProductNest) -> Result<Option<Set>> {
        let (product, domain) = (&nest.product, &nest.group.parts[&nest.product.statement].domain);
        let [piece] = &domain.basic_sets()[..] else { return Ok(None) };
        let (column, mut bounds) = (product.register_dimension(Side::Columns), Vec::new());
        if domain.involves_locals() || !self.has_plain_body(product.statement) {
            return Ok(None);
        }
        for bound in
            piece.constraints()?.iter().filter(|bound| !bound.coefficient(Dim::Set, column).is_zero())
        {
            let mut worst = bound.aff().clone();
            for &(step, _) in
                product.reduction.iter().filter(|step| !bound.coefficient(Dim::Set, step.0).is_zero())
            {
                let Some(ends) = window(domain, step)?.filter(|_| !bound.is_equality()) else {
                    return Ok(None);
                };
                let end = ends[usize::from(bound.coefficient(Dim::Set, step) < Int::from(0))];
                worst = worst.substitute(Dim::In, step, &Aff::from_constant(domain.space(), end))?;
            }
            bounds.extend((!worst.plain_is_equal(bound.aff())).then(|| Constraint::inequality(&worst)));
        }
        let interior = Set::universe(domain.space()).add_constraints(&bounds)?;
        Ok((!domain.is_subset(&interior)? && !domain.is_disjoint(&interior)?).then_some(interior))
    }

    pub fn product_with_border(&mut self, nest: ProductNest) -> Result<Node> {
        let Some(interior) = self.interior(&nest)? else { return self.product_nest(&nest) };
        let inside =
            nest.group.restrict(|_, domain| Ok(domain.intersect(&interior)?.remove_redundancies()?))?;
        let outside =
            nest.group.parts[&nest.product.statement].domain.subtract(&interior)?.make_disjoint()?;
        let mut branches =
            vec![(inside.filter(), self.renamed_product(ProductNest::new(inside, nest.product.clone())?)?)];
        for piece in outside.basic_sets() {
            let edge = nest.group.restrict(|_, _| Ok(piece.clone().into()))?;
            branches.push((edge.filter(), self.border(&nest, &edge)?));
        }
        self.remark(Remark::done(self.line(&nest.group), "split off the columns whose window is cut short"));
        Ok(sequence(branches))
    }

    /// One column at a time, with several rows in registers.
    fn border(&self, nest: &ProductNest, edge: &Group) -> Result<Node> {
        let (product, row) = (&nest.product, nest.product.register_dimension(Side::Rows));
        let axis = |dimension: &usize| nest.axes[*dimension].clone();
        let mut outer: Vec<Axis> =
            product.batch.iter().chain(&product.rows).filter(|d| **d != row).map(axis).collect();
        outer.push(axis(&row).block(BORDER_ROWS)?);
        let mut inner: Vec<Axis> = product.columns.iter().map(axis).collect();
        let (steps, lane): (Vec<Axis>, _) =
            (product.reduction.iter().map(|step| axis(&step.0)).collect(), axis(&row).within(BORDER_ROWS)?);
        inner.extend(steps);
        let all: Vec<Axis> = outer.iter().chain(&inner).chain([&lane]).cloned().collect();
        let band = isolated(edge.band(&inner)?, edge.full_blocks(&all, &[BORDER_ROWS])?);
        edge.loops(
            &outer,
            Node::band(
                band,
                marked([LoopMark::Unroll(BORDER_ROWS as u32)], edge.band([&lane])?, Node::leaf()),
            ),
        )
    }
}
