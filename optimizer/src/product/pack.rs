//! Packing: a buffer for each operand, a statement that fills it, and the product made to read it.

use polyloom_presburger::{Aff, Dim, Id, Map, MultiAff, PwAff, Space, UnionMap};
use polyloom_schedule_tree::Node;
use polyloom_scop::{Access, AccessKind, Array, ArrayId, Body, Expr, ExprKind, LoopMark, Statement, Storage};

use super::detect::{Side, same_value, unit};
use super::nest::Layout;
use crate::plan::Planner;
use crate::plan::axis::{Axis, marked};
use crate::plan::group::{Group, Part};
use crate::plan::strides::{Footprint, Stride, single_piece};
use crate::rewrite::{affine_access, fresh_name, loads, map_loads, replaced};
use crate::{Error, Result};

/// Source rows that are copied side by side: enough to fill each panel's cache lines in one visit.
const ROWS_AT_ONCE: i64 = 8;

/// One dimension of a buffer.
struct Coordinate {
    /// A function of the product's instances.
    position: Aff,
    extent: PwAff,
}

impl Layout<'_> {
    /// The place of a dimension within its cache block, counted in units of `unit` values.
    fn coordinate(&self, dimension: usize, unit: i64, may_shrink: bool) -> Result<Option<Coordinate>> {
        let value = self.nest.axes[dimension].of(self.nest.product.statement);
        let [least, greatest] = &self.ranges[dimension];
        let number = |value: i64| PwAff::from(Aff::from_constant(&least.domain_space(), value));
        let (position, extent) = match self.blocks[dimension] {
            Some(block) => {
                let position = value.scale_down(unit)?.floor().modulo(block / unit)?;
                let is_from_zero = least.lt_set(&number(0))?.is_empty()?;
                let needed = greatest.scale_down(unit)?.floor().add_constant(1);
                (
                    position,
                    if may_shrink && is_from_zero {
                        needed.min(&number(block / unit))?
                    } else {
                        number(block / unit)
                    },
                )
            }
            None => {
                let Some(start) = single_piece(least) else { return Ok(None) };
                (value.sub(&start.on_domain(value.domain_space())?)?, greatest.sub(least)?.add_constant(1))
            }
        };
        Ok(Some(Coordinate { position, extent: extent.union_max(&number(1))?.coalesce()? }))
    }

    /// The dimensions of a buffer: panels of register width, or else plain rows along the reduction.
    fn coordinates(
        &self,
        side: Side,
        in_panels: bool,
        element_bytes: u32,
    ) -> Result<Option<Vec<Coordinate>>> {
        let product = &self.nest.product;
        let width = self.blocking.register[side as usize];
        let mut all = Vec::new();
        for &dimension in product.side(side) {
            let unit = if in_panels && dimension == product.register_dimension(side) { width } else { 1 };
            all.push(self.coordinate(dimension, unit, true)?);
        }
        for (dimension, _) in &product.reduction {
            all.push(self.coordinate(*dimension, 1, in_panels)?);
        }
        let Some(mut all) = all.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
        if in_panels {
            let position = self.lane(side)?.of(product.statement).clone();
            all.push(Coordinate { position, extent: Aff::from_constant(&Space::unit(), width).into() });
        } else if let ([_], Some(row)) = (&product.reduction[..], all.last_mut()) {
            // One more cache line, so that the rows of a register block fall into different sets.
            row.extent = row.extent.add_constant(i64::from(64 / element_bytes));
        }
        Ok(Some(all))
    }
}

impl Planner<'_> {
    /// Puts the copies of one side's operands before `child`, which runs `group`.
    pub(super) fn with_packing(
        &mut self,
        layout: &Layout,
        side: Side,
        group: &Group,
        child: Node,
    ) -> Result<Node> {
        let product = &layout.nest.product;
        let mut extension = UnionMap::empty();
        let mut branches = Vec::new();
        for operand in product.operands_of(side) {
            if let Some((instances, node)) = self.pack(layout, side, operand, group)? {
                let instances = UnionMap::from(instances);
                branches.push((instances.range()?.universe(), node));
                extension = extension.union(&instances)?;
            }
        }
        if branches.is_empty() {
            return Ok(child);
        }
        branches.push((group.statement_filter(), child));
        Ok(Node::extension(extension, Node::sequence(branches)))
    }

    /// The instances of the copy for each value of the outer loops, and their order.
    fn pack(
        &mut self,
        layout: &Layout,
        side: Side,
        operand: &Expr,
        group: &Group,
    ) -> Result<Option<(Map, Node)>> {
        let product = &layout.nest.product;
        let source = self.source[product.statement].clone();
        let footprints = self.footprints[product.statement].clone();
        let width = layout.nest.axes.len();
        let mostly_contiguous = |dimension: usize| {
            let reads = |wanted| {
                loads(operand).iter().any(|read| footprints[*read].stride(&unit(dimension, width)) == wanted)
            };
            reads(Stride::Unit) && !reads(Stride::Far)
        };
        let (last_step, is_upwards) = product.reduction[product.reduction.len() - 1];
        let in_panels = side == Side::Columns || !is_upwards || !mostly_contiguous(last_step);
        let Some(coordinates) = layout.coordinates(side, in_panels, operand.ty().bytes())? else {
            return Ok(None);
        };

        let stem = loads(operand)
            .last()
            .map_or("operand", |read| &self.arrays[footprints[*read].array].name)
            .to_owned();
        let storage = if side == Side::Columns { Storage::Padded } else { Storage::Local };
        let extents = coordinates.iter().map(|c| Some(c.extent.clone())).collect();
        let mut buffer = Array::new(
            fresh_name(&format!("packed_{stem}"), self.arrays.iter().map(|a| &a.name)),
            operand.ty(),
            extents,
            storage,
        );
        buffer.is_private = group.is_threaded;
        let id = ArrayId(self.arrays.len());
        self.arrays.push(buffer.clone());

        // The copy has the product's dimensions, but for those of the other side.
        let other = product.side(if side == Side::Rows { Side::Columns } else { Side::Rows });
        let kept: Vec<usize> = (0..width).filter(|d| !other.contains(d)).collect();
        let name = fresh_name(&format!("pack_{stem}"), self.statements.iter().map(|s| &s.name));
        let (to_copy, from_copy) =
            projection(source.domain.space(), &Space::named_set(&Id::new(&name), kept.len()), &kept)?;
        let instances =
            group.values(product.statement, &[])?.apply_domain(&to_copy.to_map()?)?.reverse().coalesce()?;
        let domain = source.domain.apply(&to_copy.to_map()?)?.coalesce()?;

        let positions: Vec<Aff> = coordinates.into_iter().map(|c| c.position).collect();
        let on_copy =
            |affs: &[Aff]| affs.iter().map(|aff| aff.pullback(&from_copy)).collect::<Result<Vec<_>, _>>();
        let mut accesses =
            vec![affine_access(AccessKind::Write, id, &buffer, &domain, &on_copy(&positions)?)?];
        let value = map_loads(operand, &mut |access| -> Result<usize> {
            let footprint = &footprints[access];
            let subscripts: Option<Vec<Aff>> =
                (0..footprint.subscripts.len()).map(|d| footprint.subscript(d)).collect();
            let subscripts = subscripts
                .ok_or_else(|| Error::invalid("an operand of a product has a piecewise subscript"))?;
            accesses.push(affine_access(
                AccessKind::Read,
                ArrayId(footprint.array),
                &self.arrays[footprint.array],
                &domain,
                &on_copy(&subscripts)?,
            )?);
            Ok(accesses.len() - 1)
        })?;
        let mut copy = Statement::new(name, domain, accesses, Some(Body::new(0, value)));
        copy.line = source.line;
        let position = self.add_statement(copy);
        read_instead(
            &mut self.statements[product.statement],
            operand,
            &footprints,
            affine_access(AccessKind::Read, id, &buffer, &source.domain, &positions)?,
        );

        let axis = |aff: &Aff| -> Result<Axis> { Ok(Axis([(position, aff.pullback(&from_copy)?)].into())) };
        let axes = |dimensions: &[usize]| {
            dimensions
                .iter()
                .map(|d| axis(layout.nest.axes[*d].of(product.statement)))
                .collect::<Result<Vec<_>>>()
        };
        let mut own = axes(product.side(side))?;
        let mut steps = axes(&product.reduction.iter().map(|step| step.0).collect::<Vec<_>>())?;
        // Isolation needs no outer values here: only the edge of the whole domain makes a panel partial.
        let mut copies = Group {
            parts: [(position, Part { domain: self.statements[position].domain.clone(), free: Vec::new() })]
                .into(),
            ..Group::default()
        };
        let lanes = i64::from(self.options.target.vector_bits / 8 / operand.ty().bytes());
        let node = if in_panels {
            let (last, register) = (own.len() - 1, layout.blocking.register[side as usize]);
            let lane = own[last].within(register)?;
            own[last] = own[last].block(register)?;
            if mostly_contiguous(product.register_dimension(side)) && steps.len() == 1 {
                own.insert(last, steps[0].block(ROWS_AT_ONCE)?);
            }
            own.append(&mut steps);
            copies.outer.push(own[0].clone());
            self.panel_rows(&copies, group.outer.len(), &own[1..], lane, register, lanes)?
        } else {
            let last = steps.pop().unwrap_or_default();
            own.append(&mut steps);
            let vector = self.vector_of(lanes);
            copies.loops(&own[1..], marked(vector, copies.band([&last])?, Node::leaf()))?
        };
        let threads = self.wants_threads(group).then_some(LoopMark::Parallel);
        Ok(Some((instances, marked(threads, copies.band(&own[..1])?, node))))
    }
}

/// Replaces each occurrence of `operand` by a load through `access`.
fn read_instead(statement: &mut Statement, operand: &Expr, footprints: &[Footprint], access: Access) {
    let load = Expr::new(operand.ty(), ExprKind::Load(statement.accesses.len()));
    statement.accesses.push(access);
    if let Some(body) = &mut statement.body {
        body.value =
            replaced(&body.value, &|part| same_value(part, operand, footprints).then(|| load.clone()));
    }
}

/// The function that keeps the dimensions `kept`, and one back that puts zero for the others.
fn projection(whole: &Space, part: &Space, kept: &[usize]) -> Result<(MultiAff, MultiAff)> {
    let forth = kept.iter().map(|d| Aff::var(whole, Dim::Set, *d)).collect::<Result<Vec<_>, _>>()?;
    let back = (0..whole.dim(Dim::Set)).map(|d| {
        kept.iter().position(|k| *k == d).map_or(Ok(Aff::zero(part)), |at| Aff::var(part, Dim::Set, at))
    });
    Ok((
        MultiAff::new(&Space::map_from_domain_and_range(whole, part)?, &forth)?,
        MultiAff::new(
            &Space::map_from_domain_and_range(part, whole)?,
            &back.collect::<Result<Vec<_>, _>>()?,
        )?,
    ))
}
