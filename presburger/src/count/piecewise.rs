//! Functions with a value of any kind on each of some disjoint sets.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::polynomial::Polynomial;
use crate::conjunct::{self, Conjunct, Expr, Part, Parts, coalesce, subtract};
use crate::function::{Affine, context_on};
use crate::relation::{Family, Located, Member, Relation, Union, aligning_columns};
use crate::{Dim, Error, Id, Int, Result, Space, tick};

/// What a piece holds: a quasi-polynomial, or the extremum of several.
pub(crate) trait Value: Clone + Ord {
    /// Whether it is the same as having no piece.
    fn is_neutral(&self) -> bool;

    /// What two pieces that overlap have together.
    fn merged(&self, other: &Self) -> Result<Self>;

    fn try_map<E>(&self, transform: impl FnMut(&Polynomial) -> Result<Polynomial, E>) -> Result<Self, E>;
}

#[derive(Clone, Debug)]
pub(crate) struct Cell<V> {
    pub domain: Parts,
    pub value: V,
}

#[derive(Clone, Debug)]
pub(crate) struct Cells<V> {
    /// The domain: a set space or a parameter space.
    pub space: Space,
    /// Their domains are disjoint. The parts of one domain may overlap.
    pub cells: Vec<Cell<V>>,
}

impl<V: Value> Member for Cells<V> {
    fn space(&self) -> &Space {
        &self.space
    }

    fn is_void(&self) -> bool {
        self.cells.is_empty()
    }

    fn with_params(&self, params: &Arc<[Id]>) -> Self {
        self.on(self.space.with_params(params.clone()))
    }
}

impl<V: Value> Cells<V> {
    /// From cells with disjoint domains. Those with the same value become one.
    pub fn new(space: Space, cells: Vec<Cell<V>>) -> Result<Self> {
        let mut distinct: Vec<Cell<V>> = Vec::with_capacity(cells.len());
        let mut positions: BTreeMap<V, usize> = BTreeMap::new();
        for cell in cells.into_iter().filter(|cell| !cell.domain.is_empty() && !cell.value.is_neutral()) {
            tick(1)?;
            match positions.entry(cell.value.clone()) {
                Entry::Occupied(known) => distinct[*known.get()].domain.extend(cell.domain),
                Entry::Vacant(new) => {
                    new.insert(distinct.len());
                    distinct.push(cell);
                }
            }
        }
        Ok(Self { space, cells: distinct })
    }

    pub fn empty(space: Space) -> Self {
        Self { space, cells: Vec::new() }
    }

    pub fn on_set(set: &Relation, value: V) -> Self {
        let cell = Cell { domain: set.parts.clone(), value };
        let is_kept = |cell: &Cell<V>| !cell.domain.is_empty() && !cell.value.is_neutral();
        Self { space: set.space.clone(), cells: Some(cell).filter(is_kept).into_iter().collect() }
    }

    /// The same function in a space that has its parameters, and starts with its dimensions.
    pub(super) fn on(&self, space: Space) -> Self {
        if self.space.has_params(&space.params) && self.space.n_var() == space.n_var() {
            return Self { space, cells: self.cells.clone() };
        }
        let columns = aligning_columns(&self.space, &space.params);
        let cell = |Cell { domain, value }: &Cell<V>| {
            let Ok(value) = value.try_map::<std::convert::Infallible>(|value| Ok(value.rearranged(&columns)));
            Cell {
                domain: domain.iter().map(|part| part.rearranged(&columns, space.n_var()).into()).collect(),
                value,
            }
        };
        Self { cells: self.cells.iter().map(cell).collect(), space }
    }

    pub fn reset_domain_space(&self, space: &Space) -> Result<Self> {
        let space = Relation::empty(self.space.clone()).reset_space(space)?.space;
        Ok(Self { space, cells: self.cells.clone() })
    }

    /// Both functions in one space. One of them may be of the parameters alone.
    pub(super) fn matched(&self, other: &Self) -> Result<(Self, Self)> {
        let space = Affine::common_domain(&self.space, &other.space)?;
        Ok((self.on(space.clone()), other.on(space)))
    }

    /// The same pieces, with other values.
    pub(super) fn map_values<W: Value>(&self, transform: impl Fn(&V) -> Result<W>) -> Result<Cells<W>> {
        let cell =
            |Cell { domain, value }: &Cell<V>| Ok(Cell { domain: domain.clone(), value: transform(value)? });
        Cells::new(self.space.clone(), self.cells.iter().map(cell).collect::<Result<_>>()?)
    }

    pub fn domain(&self) -> Relation {
        let parts = self.cells.iter().flat_map(|cell| cell.domain.iter().cloned()).collect();
        Relation { space: self.space.clone(), parts }
    }

    pub fn split(&self) -> impl Iterator<Item = (Relation, &V)> {
        self.cells
            .iter()
            .map(|cell| (Relation { space: self.space.clone(), parts: cell.domain.clone() }, &cell.value))
    }

    /// The merged values where both have one, and elsewhere the value of either.
    pub fn merge(&self, other: &Self) -> Result<Self> {
        self.merge_by(other, V::merged)
    }

    pub(super) fn merge_by(&self, other: &Self, merged: impl Fn(&V, &V) -> Result<V>) -> Result<Self> {
        let (left, right) = self.matched(other)?;
        let mut cells = Vec::new();
        let mut right_covers = vec![Parts::new(); right.cells.len()];
        for a in &left.cells {
            let mut cover = Parts::new();
            for (b, b_cover) in right.cells.iter().zip(&mut right_covers) {
                let domain = common_points(&a.domain, &b.domain)?;
                if !domain.is_empty() {
                    cover.extend(b.domain.iter().cloned());
                    b_cover.extend(a.domain.iter().cloned());
                    cells.push(Cell { domain, value: merged(&a.value, &b.value)? });
                }
            }
            cells.push(Cell { domain: subtract(&a.domain, &cover)?, value: a.value.clone() });
        }
        for (b, cover) in right.cells.into_iter().zip(right_covers) {
            cells.push(Cell { domain: subtract(&b.domain, &cover)?, value: b.value });
        }
        Self::new(left.space, cells)
    }

    fn with_domains(&self, set: &Relation, change: fn(&[Part], &[Part]) -> Result<Parts>) -> Result<Self> {
        let function = self.on(Affine::common_domain(&self.space, &set.space)?);
        let set = context_on(set, &function.space)?;
        let cell = |Cell { domain, value }: Cell<V>| Ok(Cell { domain: change(&domain, &set.parts)?, value });
        Self::new(function.space, function.cells.into_iter().map(cell).collect::<Result<_>>()?)
    }

    pub fn intersect_domain(&self, set: &Relation) -> Result<Self> {
        self.with_domains(set, common_points)
    }

    pub fn subtract_domain(&self, set: &Relation) -> Result<Self> {
        self.with_domains(set, subtract)
    }

    pub fn intersect_params(&self, params: &Relation) -> Result<Self> {
        if !params.space.is_params() {
            return Err(Error::mismatch(&self.space.params(), &params.space));
        }
        self.intersect_domain(params)
    }

    /// The values at the points of a finite set.
    pub fn tabulate(&self, set: &Relation) -> Result<Self> {
        let (function, mut cells) = (self.on(Affine::common_domain(&self.space, &set.space)?), Vec::new());
        for Located { space, values } in set.points()? {
            cells.append(&mut function.intersect_domain(&Relation::point(space, &values))?.coalesce()?.cells);
        }
        Self::new(function.space, cells)
    }

    /// The function on a set, or on the pairs of a map as a function of the image; and the space that is
    /// left without the points or the images.
    pub(super) fn on_images(&self, relation: &Relation) -> Result<(Self, Space)> {
        let (function, relation) = self.aligned(relation);
        if !relation.space.is_map() {
            return Ok((function.intersect_domain(&relation)?, relation.space.params()));
        }
        let Self { space, cells } =
            function.on(Affine::common_domain(&relation.space.range(), &function.space)?);
        let (n_param, n_in) = (space.params.len(), relation.space.dim(Dim::In));
        let columns: Vec<usize> =
            (0..=space.n_var()).map(|at| if at > n_param { at + n_in } else { at }).collect();
        let mut on_pairs = Vec::with_capacity(cells.len());
        for Cell { domain, value } in cells {
            let pairs = relation.intersect_range(&Relation { space: space.clone(), parts: domain })?;
            let value = value.try_map(|value| Ok::<_, Error>(value.rearranged(&columns)))?;
            on_pairs.push(Cell { domain: pairs.parts, value });
        }
        Ok((Self::new(relation.space.wrap(), on_pairs)?, relation.space.domain()))
    }

    /// Drops the constraints that `context` implies, as long as that keeps the cells apart.
    pub fn gist(&self, context: &Relation) -> Result<Self> {
        let mut within = self.intersect_domain(context)?.coalesce()?;
        let context = context_on(context, &within.space)?;
        for at in 0..within.cells.len() {
            let wider = conjunct::gist(&within.cells[at].domain, &context.parts)?;
            let others = within.cells.iter().enumerate().filter(|(other, _)| *other != at);
            if conjunct::is_disjoint(
                &wider,
                &others.flat_map(|(_, cell)| cell.domain.clone()).collect::<Parts>(),
            )? {
                within.cells[at].domain = wider;
            }
        }
        Ok(within)
    }

    /// Simplifies each value by the equalities of its domain, lets a cell join one whose value
    /// agrees with its own on those, and coalesces the domains.
    pub fn coalesce(&self) -> Result<Self> {
        let (mut wide, mut thin) = (Vec::new(), Vec::new());
        for Cell { domain, value } in &self.cells {
            let mut rest = Parts::new();
            for part in coalesce(domain)? {
                let fixed = fixed_variables(&part)?;
                // Parts that overlap must stay in one cell.
                if fixed.iter().any(Option::is_some) && domain.len() == 1 {
                    thin.push((part, fixed, value));
                } else {
                    rest.push(part);
                }
            }
            wide.push((Cell { domain: rest, value: value.clone() }, false));
        }
        thin.sort_by_key(|(part, ..)| part.equalities.height());
        for (part, fixed, value) in thin {
            let restricted = |value: &V| value.try_map(|value| value.substituted(&|var| fixed[var].clone()));
            let value = restricted(value)?;
            let mut host = None;
            for (cell, has_grown) in wide.iter_mut().filter(|(cell, _)| !cell.domain.is_empty()) {
                if borders(&part, &cell.domain)? && restricted(&cell.value)? == value {
                    host = Some((cell, has_grown));
                    break;
                }
            }
            match host {
                Some((cell, has_grown)) => {
                    cell.domain.push(part);
                    *has_grown = true;
                }
                None => wide.push((Cell { domain: Parts::from_iter([part]), value }, false)),
            }
        }
        let cell = |(cell, has_grown): (Cell<V>, bool)| {
            Ok(if has_grown { Cell { domain: coalesce(&cell.domain)?, ..cell } } else { cell })
        };
        Self::new(self.space.clone(), wide.into_iter().map(cell).collect::<Result<_>>()?)
    }

    /// The value of the cell that holds a point, and the point in the variables of this function.
    pub fn locate(&self, space: &Space, values: &[Int]) -> Result<Option<(&V, Vec<Int>)>> {
        if Affine::common_domain(space, &self.space)? != *space {
            return Err(Error::mismatch(&self.space, space));
        }
        let columns = aligning_columns(&self.space, &space.params);
        let point: Vec<Int> = columns[1..].iter().map(|column| values[column - 1].clone()).collect();
        for cell in &self.cells {
            for part in &cell.domain {
                if holds(part, &point)? {
                    return Ok(Some((&cell.value, point)));
                }
            }
        }
        Ok(None)
    }
}

/// Whether a point is in a part.
fn holds(part: &Conjunct, point: &[Int]) -> Result<bool> {
    tick(part.cost())?;
    if part.locals.has_existentials() {
        let mut fixed = part.clone();
        for (var, value) in point.iter().enumerate() {
            fixed.constrain(&Expr::var(point.len(), var).plus_constant(&-value), true);
        }
        return Ok(!fixed.is_empty()?);
    }
    let mut values = point.to_vec();
    part.locals.evaluate(&mut values);
    Ok(part.equalities.rows().all(|row| row.eval(&values).is_zero())
        && part.inequalities.rows().all(|row| !row.eval(&values).is_negative()))
}

/// The intersection, in parts that each hold a point.
pub(super) fn common_points(left: &[Part], right: &[Part]) -> Result<Parts> {
    let mut parts = Parts::new();
    for part in conjunct::intersect(left, right)? {
        if !part.is_empty()? {
            parts.push(part);
        }
    }
    Ok(parts)
}

/// Whether a part is within one step of satisfying the inequalities of one of `others`.
fn borders(part: &Conjunct, others: &[Part]) -> Result<bool> {
    for other in others {
        let mut relaxed = Conjunct::clone(other);
        (0..relaxed.inequalities.height()).for_each(|row| relaxed.inequalities.add_at(row, 0, &Int::ONE));
        if !part.conjunction(&relaxed).tableau()?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For each variable that an equality of the normal form gives in terms of others, its value.
pub(super) fn fixed_variables(part: &Conjunct) -> Result<Vec<Option<Polynomial>>> {
    let mut values = vec![None; part.n_var()];
    for row in part.equalities.rows() {
        if let Some(column) = row.last_nonzero().filter(|column| (1..=part.n_var()).contains(column)) {
            let zero = Polynomial::of_row(&part.locals, row, &Int::ONE)?.scaled(&Int::ONE, &row.get(column));
            values[column - 1] = Some(Polynomial::var(column - 1).minus(&zero)?);
        }
    }
    Ok(values)
}

/// The same in several spaces.
impl<V: Value> Family<Cells<V>> {
    /// The [`merge`](Cells::merge) of `members`, with at least the parameters of `space`.
    pub fn merging(space: &Space, members: Vec<Cells<V>>) -> Result<Self> {
        let all = Self::gather(space, members, |into, member| into.merge(&member).map(|both| *into = both))?;
        Self::gather(
            all.space(),
            all.members().iter().filter(|member| !member.is_void()).cloned().collect(),
            |_, _| Ok(()),
        )
    }

    pub fn each<W: Value>(
        &self,
        transform: impl FnMut(&Cells<V>) -> Result<Cells<W>>,
    ) -> Result<Family<Cells<W>>> {
        Family::merging(self.space(), self.members().iter().map(transform).collect::<Result<_>>()?)
    }

    pub fn extract(&self, space: &Space) -> Cells<V> {
        self.find(space).cloned().unwrap_or_else(|| Cells::empty(space.align_params(self.space())))
    }

    pub fn domain(&self) -> Union {
        Union::new(self.space(), self.members().iter().map(Cells::domain).collect())
    }

    pub fn merge(&self, other: &Self) -> Result<Self> {
        let space = self.space().align_params(other.space());
        Self::merging(&space, self.members().iter().chain(other.members()).cloned().collect())
    }

    pub fn intersect_domain(&self, set: &Union) -> Result<Self> {
        self.each(|member| member.intersect_domain(&domain_in(set, &member.space)))
    }

    pub fn subtract_domain(&self, set: &Union) -> Result<Self> {
        self.each(|member| member.subtract_domain(&domain_in(set, &member.space)))
    }

    pub fn intersect_params(&self, params: &Relation) -> Result<Self> {
        self.each(|member| member.intersect_params(params))
    }

    pub fn tabulate(&self, set: &Union) -> Result<Self> {
        self.each(|member| member.tabulate(&domain_in(set, &member.space)))
    }

    pub fn gist(&self, context: &Union) -> Result<Self> {
        self.each(|member| member.gist(&domain_in(context, &member.space)))
    }

    pub fn coalesce(&self) -> Result<Self> {
        self.each(Cells::coalesce)
    }
}

/// What a union says about the points of `space`.
fn domain_in(set: &Union, space: &Space) -> Relation {
    set.find(space)
        .or_else(|| set.find(set.space()))
        .cloned()
        .unwrap_or_else(|| Relation::empty(space.clone()))
}
