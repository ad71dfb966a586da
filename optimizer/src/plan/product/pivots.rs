//! Products in which each step reads its own row and column of the result, as in Floyd and Warshall's algorithm.
//!
//! The steps are cut into blocks. The rows and the columns of a block's steps run first, as written, and each step
//! leaves snapshots of its own. The rest of the result is then a plain product of those. A step changes its row
//! and its column on the way, so the rows above it need the row as it was before, and those below as it is after.
//! Columns are alike, which makes four quadrants.

use polyloom_presburger::{Aff, Dim, Map, PwAff, Set, Space, UnionMap};
use polyloom_schedule_tree::Node;
use polyloom_scop::{Expr, Storage};

use super::attach::ProductNest;
use super::detect::{Product, Side};
use crate::plan::Planner;
use crate::plan::copy::{Coordinate, Copy};
use crate::plan::group::{Group, sequence};
use crate::plan::matrix::unit;
use crate::plan::strides::Footprint;
use crate::recipe::Packing;
use crate::{Remark, Result};

/// About how many steps share a block.
const BLOCK_STEPS: i64 = 64;

/// An operand as it is before each step, or after.
struct Snapshot {
    side: Side,
    operand: Expr,
    is_after: bool,
    copy: Copy,
}

impl Planner<'_> {
    pub fn blocked_pivots(&mut self, group: &Group) -> Result<Option<Node>> {
        let Some(product) = self.product_with_pivots(group)? else { return Ok(None) };
        let (own, register) = (product.statement, self.blocking(&product, None).register);
        let both = num_integer::lcm(register[0], register[1]);
        let size = (BLOCK_STEPS / both).max(1) * both;
        let axes = ProductNest::new(group.clone(), product.clone())?.axes;
        let step = &axes[product.reduction[0].0];
        let block = step.block(size)?;
        // For the rows and for the columns: those before the block, those in it, and those after it.
        let start = block.of(own).scale(size);
        let thirds = |side: Side| -> Result<[Set; 3]> {
            let (at, end) = (axes[product.register_dimension(side)].of(own), start.add_constant(size));
            Ok([at.lt_set(&start)?, at.ge_set(&start)?.intersect(&at.lt_set(&end)?)?, at.ge_set(&end)?])
        };
        let (rows, columns) = (thirds(Side::Rows)?, thirds(Side::Columns)?);
        let within = Group { outer: vec![block.clone()], tiled: vec![step.clone()], ..group.clone() };
        let part = |set: &Set| within.restrict(|_, domain| Ok(domain.intersect(set)?));

        let (mut snapshots, mut quadrants) = (Vec::new(), Vec::new());
        for (row, column) in [(0, 0), (0, 2), (2, 0), (2, 2)] {
            let quadrant = Group {
                dependences: Vec::new(),
                tiled: Vec::new(),
                ..part(&rows[row].intersect(&columns[column])?)?
            };
            let filter = quadrant.filter();
            let nest = ProductNest { depth: Some(size), ..ProductNest::new(quadrant, product.clone())? };
            let node = self.renamed_product_with(nest, |this, product| {
                for (side, operand) in product.operands.take().into_iter().flatten() {
                    let is_after = if side == Side::Columns { row } else { column } == 2;
                    match snapshots.iter().find(|it: &&Snapshot| (it.side, it.is_after) == (side, is_after)) {
                        Some(known) => this.read_copy(product.statement, &known.operand, &known.copy)?,
                        None => {
                            let copy = this.snapshot(product, side, &operand, [size, register[1]])?;
                            snapshots.push(Snapshot { side, operand, is_after, copy });
                        }
                    }
                }
                Ok(())
            })?;
            quadrants.push((filter, node));
        }

        // The cross of the block's own rows and columns, in the order of the source.
        let (mut all, mut steps, mut extension) = (group.clone(), step.clone(), UnionMap::empty());
        let (mut cross, mut branches) = (part(&rows[1].union(&columns[1])?)?, Vec::new());
        for piece in [rows[0].intersect(&columns[1])?, rows[1].clone(), rows[2].intersect(&columns[1])?] {
            let piece = Group { is_threaded: true, ..part(&piece)? }.inside(step)?;
            branches.push((piece.filter(), self.group(&piece)?));
        }
        for Snapshot { side, is_after, copy, .. } in &snapshots {
            let copies = self.group_of(copy);
            let counter = |dimension| Aff::var(&copy.of_reader.space().domain(), Dim::Set, dimension);
            steps.0.extend(copy.axis(&counter(product.reduction[0].0)?)?.0);
            let along = copy.axis(&counter(product.register_dimension(*side))?)?;
            let loops = if *side == Side::Rows {
                vec![along]
            } else {
                vec![along.block(register[1])?, along.within(register[1])?]
            };
            branches.insert(
                if *is_after { branches.len() } else { 0 },
                (copies.filter(), copies.loops(&loops, Node::leaf())?),
            );
            extension = extension.add_map(&Map::from_range(&self.statements[copy.statement].domain))?;
            cross.parts.extend(copies.parts.clone());
            all.parts.extend(copies.parts);
        }
        quadrants.insert(0, (cross.filter(), cross.loops(std::slice::from_ref(&steps), sequence(branches))?));
        let message = format!(
            "blocked by {size} steps, which leave copies of their rows and columns for plain products"
        );
        self.remark(Remark::done(self.line(group), message));
        Ok(Some(Node::extension(extension, all.loops(&[steps.block(size)?], sequence(quadrants))?)))
    }

    /// The product, if the group is one whose outermost loop takes the steps over a whole square.
    fn product_with_pivots(&self, group: &Group) -> Result<Option<Product>> {
        let is_wanted = self.recipe.tiles && self.recipe.packing == Packing::Both && group.outer.is_empty();
        let [own] = group.statements().collect::<Vec<_>>()[..] else { return Ok(None) };
        let (true, Ok(product)) = (is_wanted && group.depth() == 3, self.product(group, own)) else {
            return Ok(None);
        };
        let [(step, true)] = product.reduction[..] else { return Ok(None) };
        let [row, column] = [Side::Rows, Side::Columns].map(|side| product.register_dimension(side));
        let (domain, footprints) = (&group.parts[&own].domain, &self.footprints[own]);
        let counter = |dimension| Aff::var(domain.space(), Dim::Set, dimension);
        let is_at = |footprint: &Footprint, place: [usize; 2]| {
            let matches = |at: usize| {
                footprint
                    .subscript(at)
                    .zip(counter(place[at]).ok())
                    .is_some_and(|(a, b)| a.sub(&b).is_ok_and(|d| d.plain_is_zero()))
            };
            footprint.array == footprints[product.target].array
                && footprint.subscripts.len() == 2
                && matches(0)
                && matches(1)
        };
        let places = [[row, column], [row, step], [step, column]];
        let loops: Vec<_> = self
            .levels
            .iter()
            .map(|level| level.row(own))
            .filter(|row| row.iter().any(|c| *c != 0))
            .collect();
        let fits = footprints.iter().all(|f| places.iter().any(|place| is_at(f, *place)))
            && places.iter().all(|place| footprints.iter().any(|f| is_at(f, *place)))
            && loops == [step, row, column].map(|dimension| unit(dimension, 3))
            && product.operands.as_ref().is_some_and(|operands| operands.len() == 2)
            && self.has_plain_body(own)
            && domain.is_subset(&domain.lower_bound(Dim::Set, row, 0)?.lower_bound(
                Dim::Set,
                column,
                0,
            )?)?;
        let mut has_quadrants = fits;
        for (above, left) in [(false, false), (false, true), (true, false), (true, true)] {
            let beside = |dimension, is_less| {
                let (at, step) = (counter(dimension)?, counter(step)?);
                if is_less {
                    at.add_constant(2 * BLOCK_STEPS).lt_set(&step)
                } else {
                    at.gt_set(&step.add_constant(2 * BLOCK_STEPS))
                }
            };
            has_quadrants = has_quadrants
                && !domain.is_disjoint(&beside(row, above)?.intersect(&beside(column, left)?)?)?;
        }
        Ok(has_quadrants.then_some(product))
    }

    /// A buffer for one side's operand over a block of steps. That of the columns is in panels of `width`.
    fn snapshot(
        &mut self,
        product: &Product,
        side: Side,
        operand: &Expr,
        [steps, width]: [i64; 2],
    ) -> Result<Copy> {
        let domain = self.source[product.statement].domain.clone();
        let (along, step) = (product.register_dimension(side), product.reduction[0].0);
        let counter = |dimension| Aff::var(domain.space(), Dim::Set, dimension);
        let number = |value: i64| PwAff::from(Aff::from_constant(&Space::unit(), value));
        let unit = if side == Side::Columns { width } else { 1 };
        let count = domain.dim_max(along)?.scale_down(unit)?.floor().add_constant(1).union_max(&number(1))?;
        let mut coordinates = vec![
            Coordinate { position: counter(along)?.scale_down(unit)?.floor(), extent: count.coalesce()? },
            Coordinate { position: counter(step)?.modulo(steps)?, extent: number(steps) },
        ];
        if side == Side::Columns {
            coordinates.push(Coordinate { position: counter(along)?.modulo(width)?, extent: number(width) });
        }
        let storage = if side == Side::Columns { Storage::Padded } else { Storage::Local };
        self.add_copy(product.statement, operand, &[step.min(along), step.max(along)], coordinates, storage)
    }
}
