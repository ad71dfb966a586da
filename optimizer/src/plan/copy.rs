//! A buffer for an operand, a statement that fills it, and the reader made to use it.

use polyloom_presburger::{Aff, Dim, Id, MultiAff, PwAff, Space};
use polyloom_scop::{Access, AccessKind, Array, ArrayId, Body, Expr, ExprKind, Statement, Storage};

use super::Planner;
use super::axis::Axis;
use super::group::{Group, Part};
use super::strides::{Footprint, same_value};
use crate::rewrite::{affine_access, fresh_name, loads, map_loads, replaced};
use crate::{Error, Result};

/// One dimension of a buffer.
pub struct Coordinate {
    /// A function of the reader's instances.
    pub position: Aff,
    pub extent: PwAff,
}

/// A statement that fills a buffer. It has some of the dimensions of the buffer's reader.
pub struct Copy {
    pub statement: usize,
    pub buffer: usize,
    /// From the reader's instances to the copy's.
    pub of_reader: MultiAff,
    /// Back, with zero for the other dimensions.
    to_reader: MultiAff,
    /// The reader's dimensions that it has.
    kept: Vec<usize>,
    /// The element that each of its instances fills.
    positions: Vec<Aff>,
}

impl Copy {
    /// A function of the reader's instances as a loop of the copy.
    pub fn axis(&self, value: &Aff) -> Result<Axis> {
        Ok(Axis([(self.statement, value.pullback(&self.to_reader)?)].into()))
    }
}

impl Planner<'_> {
    /// Makes `reader` load `operand`, which varies with its dimensions `kept` only, from a new buffer.
    pub fn add_copy(
        &mut self,
        reader: usize,
        operand: &Expr,
        kept: &[usize],
        coordinates: Vec<Coordinate>,
        storage: Storage,
    ) -> Result<Copy> {
        let (source, footprints) = (self.source[reader].clone(), self.footprints[reader].clone());
        let stem = loads(operand)
            .last()
            .map_or("operand", |read| &self.arrays[footprints[*read].array].name)
            .to_owned();
        let (positions, extents): (Vec<Aff>, _) =
            coordinates.into_iter().map(|c| (c.position, Some(c.extent))).unzip();
        let name = fresh_name(&format!("packed_{stem}"), self.arrays.iter().map(|a| &a.name));
        let (id, buffer) = (ArrayId(self.arrays.len()), Array::new(name, operand.ty(), extents, storage));
        self.arrays.push(buffer.clone());

        let name = fresh_name(&format!("pack_{stem}"), self.statements.iter().map(|s| &s.name));
        let (of_reader, to_reader) =
            projection(source.domain.space(), &Space::named_set(&Id::new(&name), kept.len()), kept)?;
        let domain = source.domain.apply(&of_reader.to_map()?)?.coalesce()?;
        let on_copy =
            |affs: &[Aff]| affs.iter().map(|aff| aff.pullback(&to_reader)).collect::<Result<Vec<_>, _>>();
        let positions = on_copy(&positions)?;
        let mut accesses = vec![affine_access(AccessKind::Write, id, &buffer, &domain, &positions)?];
        let value = map_loads(operand, &mut |access| -> Result<usize> {
            let footprint = &footprints[access];
            let subscripts: Option<Vec<Aff>> =
                (0..footprint.subscripts.len()).map(|d| footprint.subscript(d)).collect();
            let subscripts =
                subscripts.ok_or_else(|| Error::invalid("an operand has a piecewise subscript"))?;
            let (id, array) = (ArrayId(footprint.array), &self.arrays[footprint.array]);
            accesses.push(affine_access(AccessKind::Read, id, array, &domain, &on_copy(&subscripts)?)?);
            Ok(accesses.len() - 1)
        })?;
        let mut copy = Statement::new(name, domain, accesses, Some(Body::new(0, value)));
        copy.line = source.line;
        let copy = Copy {
            statement: self.add_statement(copy),
            buffer: id.0,
            of_reader,
            to_reader,
            kept: kept.to_vec(),
            positions,
        };
        self.read_copy(reader, operand, &copy).map(|()| copy)
    }

    /// Makes `reader`, which has the dimensions of the copy's first reader, load `operand` from its buffer.
    pub fn read_copy(&mut self, reader: usize, operand: &Expr, copy: &Copy) -> Result<()> {
        let domain = &self.source[reader].domain;
        let (of_reader, _) =
            projection(domain.space(), self.source[copy.statement].domain.space(), &copy.kept)?;
        let positions =
            copy.positions.iter().map(|aff| aff.pullback(&of_reader)).collect::<Result<Vec<_>, _>>()?;
        let read = affine_access(
            AccessKind::Read,
            ArrayId(copy.buffer),
            &self.arrays[copy.buffer],
            domain,
            &positions,
        )?;
        read_instead(&mut self.statements[reader], operand, &self.footprints[reader], read);
        Ok(())
    }

    /// All instances of a copy, which nothing orders.
    pub fn group_of(&self, copy: &Copy) -> Group {
        let part = Part { domain: self.statements[copy.statement].domain.clone(), free: Vec::new() };
        Group { parts: [(copy.statement, part)].into(), ..Group::default() }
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
