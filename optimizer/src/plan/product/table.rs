//! Products whose operands are other entries of their own result, as in dynamic programs over intervals.
//!
//! The table is cut into tiles. The terms of a tile that read nothing of that tile are a plain product over a
//! semiring, and run first. That changes the order of each reduction, so it needs an integer one.

use polyloom_presburger::{Aff, Set, Space};
use polyloom_schedule_tree::Node;

use super::attach::ProductNest;
use super::detect::{Product, Side};
use crate::checker::updates::operators;
use crate::plan::axis::Axis;
use crate::plan::group::{Group, sequence};
use crate::plan::matrix::unit;
use crate::plan::{Planner, original};
use crate::recipe::Packing;
use crate::{Remark, Result};

/// About how many rows and columns a tile has. The share of the work outside the product grows with it,
/// and that of packing falls.
const TILE_SIDE: i64 = 48;
const MAX_STATEMENTS: usize = 10;

impl Planner<'_> {
    /// The tree for a component that fills such a table.
    pub fn tiled_table(&mut self, group: &Group) -> Result<Option<Node>> {
        let Some(product) = self.table_product(group) else { return Ok(None) };
        let (own, [height, width]) = (product.statement, self.blocking(&product, None).register);
        let both = num_integer::lcm(height, width);
        let side = (TILE_SIDE / both).max(1) * both;
        let free = self.with_free_updates(group)?;
        let [rows, columns] =
            [Side::Rows, Side::Columns].map(|along| self.table_axis(&free, &product, along, side));
        let (Some(rows), Some(columns)) = (rows?, columns?) else { return Ok(None) };

        // The terms whose operands both lie beyond the tile; those that read earlier rows of it; and the rest.
        let far = rows.beyond.intersect(&columns.beyond)?;
        let near = columns.beyond.subtract(&rows.beyond)?;
        let split = |group: &Group| -> Result<[Group; 3]> {
            let mut tile =
                Group { tiled: vec![rows.points.clone(), columns.points.clone()], ..group.clone() };
            tile.outer.extend([rows.tiles.clone(), columns.tiles.clone()]);
            let terms = |part: &Set| {
                tile.select(|s| s == own).restrict(|_, domain| Ok(domain.intersect(part)?.coalesce()?))
            };
            let rest = tile.restrict(|s, domain| {
                Ok(if s == own { domain.subtract(&columns.beyond)?.coalesce()? } else { domain.clone() })
            })?;
            Ok([terms(&far)?, terms(&near)?, rest])
        };
        let ([bulk, earlier_rows, rest], [.., free_rest]) = (split(group)?, split(&free)?);
        let mut within = free.clone();
        for dependence in &mut within.dependences {
            *dependence = dependence.tied(&rows.tiles)?.tied(&columns.tiles)?;
        }
        let is_ready = [&bulk, &earlier_rows].iter().all(|part| !part.parts.is_empty())
            && within.dependences_between(&free, &bulk)?.is_empty()
            && within.inside(&rows.points)?.dependences_between(&free, &earlier_rows)?.is_empty();
        let step = self.steps(&free_rest.inside(&rows.points)?, std::slice::from_ref(&product))?;
        let Some(step) = step.filter(|_| is_ready) else { return Ok(None) };

        let panel = Group { parts: group.parts.clone(), ..rest.clone() }.restrict(|s, domain| {
            Ok(if s == own { domain.subtract(&far)?.coalesce()? } else { domain.clone() })
        })?;
        let bulk_filter = bulk.filter();
        let bulk =
            self.renamed_product(ProductNest { tile: Some(side), ..ProductNest::new(bulk, product)? })?;
        let [earlier_rows, rest] =
            [earlier_rows, rest].map(|part| Group { is_threaded: true, ..part }.inside(&rows.points));
        let (earlier_rows, rest) = (earlier_rows?, rest?);
        let row = sequence(vec![
            (earlier_rows.filter(), self.group(&earlier_rows)?),
            (rest.filter(), self.outer_loop(&rest, &step)?),
        ]);
        let tile = sequence(vec![(bulk_filter, bulk), (panel.filter(), panel.loops(&[rows.points], row)?)]);
        let message =
            format!("tiled {side} x {side}, so that most terms of the integer reduction are plain products");
        self.remark(Remark::done(self.line(group), message));
        Ok(Some(group.loops(&[rows.tiles, columns.tiles], tile)?))
    }

    fn table_product(&self, group: &Group) -> Option<Product> {
        let [statement] = group.deepest().collect::<Vec<_>>()[..] else { return None };
        let product = self.product(group, statement).ok()?;
        let suits = self.recipe.tiles
            && self.recipe.packing == Packing::Both
            && group.outer.is_empty()
            && group.depth() == 3
            && group.parts.len() <= MAX_STATEMENTS
            && product.operands.is_some()
            && self.has_plain_body(statement)
            && operators(&self.source[statement], &self.arrays)[product.target].is_some();
        suits.then_some(product)
    }

    /// The group without the dependences between updates whose order is free.
    fn with_free_updates(&self, group: &Group) -> Result<Group> {
        let operators: Vec<_> =
            self.source.iter().map(|statement| operators(statement, &self.arrays)).collect();
        let commute = |accesses: [(usize, usize); 2]| {
            let [a, b] = accesses.map(|(statement, access)| operators[statement][access]);
            accesses.iter().any(|it| !group.parts.contains_key(&it.0)) || a.is_some() && a == b
        };
        let dependences =
            original::conflicts(&self.source, &self.levels, &Set::universe(&Space::unit()), commute)?;
        Ok(Group { dependences, ..group.clone() })
    }

    /// One side of the table, if all statements write to it and can be ordered along it.
    fn table_axis(
        &self,
        free: &Group,
        product: &Product,
        along: Side,
        size: i64,
    ) -> Result<Option<TableAxis>> {
        let (domain, footprints) =
            (&free.parts[&product.statement].domain, &self.footprints[product.statement]);
        let result = &footprints[product.target];
        let counter = unit(product.register_dimension(along), free.parts[&product.statement].free.len());
        let Some(position) = result.subscripts.iter().position(|at| at.linear == counter) else {
            return Ok(None);
        };
        let written = |s: usize| {
            let write = self.footprints[s].iter().find(|f| f.is_write && f.array == result.array)?;
            Some((s, write.subscript(position)?))
        };
        let Some(upwards) = free.statements().map(written).collect::<Option<_>>().map(Axis) else {
            return Ok(None);
        };
        let (own, tiles) = (upwards.of(product.statement).clone(), upwards.block(size)?);
        let (start, is_upwards) = (tiles.of(product.statement).scale(size), free.allows(&upwards)?);
        let directed =
            |axis: &Axis| axis.map(|aff: &Aff| Ok(if is_upwards { aff.clone() } else { aff.neg() }));
        let (points, tiles) = (directed(&upwards)?, directed(&tiles)?);

        let mut beyond = Set::universe(domain.space());
        for read in
            footprints.iter().filter(|f| f.array == result.array).filter_map(|f| f.subscript(position))
        {
            if !read.sub(&own)?.plain_is_zero() {
                let bound =
                    if is_upwards { read.lt_set(&start)? } else { read.ge_set(&start.add_constant(size))? };
                beyond = beyond.intersect(&bound)?;
            }
        }
        Ok((!beyond.plain_is_universe() && free.allows(&points)?).then_some(TableAxis {
            points,
            tiles,
            beyond,
        }))
    }
}

/// The rows or the columns of a table, in the order in which they are filled.
struct TableAxis {
    points: Axis,
    tiles: Axis,
    /// The terms that read other rows, or columns, only in earlier tiles.
    beyond: Set,
}
