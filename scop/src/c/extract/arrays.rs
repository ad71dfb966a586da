//! Groups paths into arrays, and gives each array its shape and each access its subscripts.
//!
//! Paths from one pointer that differ in offset or in strides become different arrays. Generated
//! code tests arrays for overlap, so that is always safe. Local variables get no such test.

use std::collections::BTreeMap;

use polyloom_presburger::{Dim, Id, Map, Set, Space};

use super::drafts::{Draft, DraftAccess, statement_id};
use super::expressions::{constant, convert};
use super::formula::Formula;
use super::paths::{Data, Level, Path, Root, Size};
use super::polynomial::Poly;
use super::{Extractor, Outcome};
use crate::c::liveness;
use crate::c::syntax::Obstacle;
use crate::c::types::Kind;
use crate::{
    Access, AccessKind, Array, ArrayId, BinaryOp, Expr, ExprKind as Op, Layout, Storage, Subscript, Type,
};

/// What the paths of one array share.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    root: Root,
    offset: i64,
    element: Type,
    sizes: Vec<Size>,
}

/// An access to the array that is being shaped.
pub struct Member<'a> {
    statement: usize,
    position: usize,
    /// Where its statement starts.
    token: usize,
    pub access: &'a DraftAccess,
    pub levels: Vec<Level>,
}

/// The accesses of the model, by statement and position.
pub type Accesses = BTreeMap<(usize, usize), Access>;

/// How many of `inner` make one `outer`.
fn ratio(outer: &Size, inner: &Size) -> Option<Poly> {
    let mut factors = outer.factors.clone();
    for factor in &inner.factors {
        factors.remove(factors.iter().position(|other| other == factor)?);
    }
    let constant = (outer.bytes % inner.bytes == 0).then(|| Poly::from(outer.bytes / inner.bytes))?;
    factors.iter().try_fold(constant, |product, factor| product.mul(factor))
}

/// The levels of a path, such that each is a dimension inside the one before. Where casts broke
/// that order, there is one level that counts elements.
fn nested_levels(path: &Path, element: Type) -> Option<Vec<Level>> {
    let levels = &path.levels[usize::from(matches!(path.root, Root::Rows(..)))..];
    if levels.windows(2).all(|pair| ratio(&pair[0].size, &pair[1].size).is_some())
        && levels
            .last()
            .is_none_or(|last| last.size.factors.is_empty() && last.size.bytes >= element.bytes().into())
    {
        return Some(levels.to_vec());
    }
    let size = Size { bytes: element.bytes().into(), factors: Vec::new() };
    let mut index = Poly::default();
    for level in levels.iter().filter(|level| !level.is_zero()) {
        index = index.add(&level.index.mul(&ratio(&level.size, &size)?)?);
    }
    (!path.has_data()).then(|| vec![Level { index, data: None, size }])
}

impl Extractor<'_> {
    pub(super) fn arrays(&mut self, drafts: &[(usize, Draft)]) -> Outcome<(Vec<Array>, Accesses)> {
        let mut positions = BTreeMap::new();
        let mut groups: Vec<(Shape, Vec<Member>)> = Vec::new();
        for (statement, draft) in drafts {
            for (position, access) in draft.accesses.iter().enumerate() {
                let DraftAccess { path, element, .. } = access;
                let Some(levels) = nested_levels(path, *element) else {
                    return Err(
                        Obstacle::new(draft.token, "a pointer cast here leaves no regular array").into()
                    );
                };
                let sizes = levels.iter().map(|level| level.size.clone()).collect();
                let shape = Shape { root: path.root, offset: path.offset, element: *element, sizes };
                let group = *positions.entry(shape).or_insert_with_key(|shape| {
                    groups.push((shape.clone(), Vec::new()));
                    groups.len() - 1
                });
                groups[group].1.push(Member {
                    statement: *statement,
                    position,
                    token: draft.token,
                    access,
                    levels,
                });
            }
        }
        self.check_locals(positions.keys().collect())?;
        let mut names = super::inputs::Names::default();
        drafts.iter().for_each(|(statement, _)| drop(names.fresh(statement_id(*statement).name())));
        let (mut arrays, mut accesses) = (Vec::new(), Accesses::new());
        for (shape, mut members) in groups {
            let name = names.fresh(match shape.root {
                Root::Input(input) | Root::Rows(input, _) => match members[0].access.path.variable {
                    Some(symbol) => self.code[symbol].name,
                    None => &self.inputs[input.0].input.name,
                },
                Root::Local(symbol) => self.code[symbol].name,
                Root::Temporary(_) => "saved",
            });
            let (mut extents, mut layout) = self.dimensions(&shape, &mut members)?;
            if let Root::Rows(..) = shape.root {
                layout = Layout::Rows { offset: shape.offset };
                self.add_rows(&mut extents, &mut members)?;
            }
            for member in &members {
                let access = self.finish_access(member, ArrayId(arrays.len()), &name, &extents)?;
                accesses.insert((member.statement, member.position), access);
            }
            arrays.push(Array { layout, ..self.finish_array(name, &shape, &extents, &members[0])? });
        }
        Ok((arrays, accesses))
    }

    /// A local variable must be one array, or scalars that do not overlap. The shapes are sorted.
    fn check_locals(&self, shapes: Vec<&Shape>) -> Outcome<()> {
        for (position, shape) in shapes.iter().enumerate() {
            let Root::Local(symbol) = shape.root else {
                continue;
            };
            let is_apart = |next: &&Shape| {
                next.root != shape.root
                    || shape.sizes.is_empty()
                        && next.sizes.is_empty()
                        && shape.offset + i64::from(shape.element.bytes()) <= next.offset
            };
            if !shapes.get(position + 1).is_none_or(is_apart) || !shape.sizes.is_empty() && shape.offset != 0
            {
                return Err(self.irregular_local(symbol).into());
            }
        }
        Ok(())
    }

    fn irregular_local(&self, symbol: crate::c::syntax::SymbolId) -> Obstacle {
        let variable = &self.code[symbol];
        Obstacle::new(
            variable.scope.start,
            format!("the local `{}` is not used as one regular array", variable.name),
        )
        .help("declare it before the region")
    }

    /// Puts the subscripts that pick the rows in front of the others.
    fn add_rows(&mut self, extents: &mut Vec<Option<Poly>>, members: &mut [Member]) -> Outcome<()> {
        let rows = |this: &Self, member: &Member| {
            let place = &member.access.place.instances;
            let row = this.function_of(&member.levels[0].index, place.space())?;
            Outcome::Ok(row.to_map()?.intersect_domain(place)?.range()?)
        };
        for member in &mut *members {
            let mut row = member.access.path.levels[0].clone();
            row.index = self
                .linear(&row.index)?
                .ok_or_else(|| Obstacle::new(member.token, "the subscript of this row is not affine"))?;
            if extents.is_empty() {
                member.levels.push(Level { index: Poly::default(), ..row.clone() });
            }
            member.levels.insert(0, row);
        }
        extents.splice(..0, vec![None; members[0].levels.len() - extents.len()]);
        // The test for overlap reads the table, so the source must surely read that far.
        let mut sure = Set::empty(&Space::set(1));
        for member in members.iter().filter(|member| !member.access.conditional) {
            sure = sure.union(&rows(self, member)?)?;
        }
        for member in members.iter().filter(|member| member.access.conditional) {
            if self.can_happen(&rows(self, member)?.subtract(&sure)?)? {
                let obstacle =
                    Obstacle::new(member.token, "data decides whether the pointer to this row is loaded");
                return Err(obstacle.help("load it before the condition").into());
            }
        }
        Ok(())
    }

    /// Settles the extents, and rewrites the levels of the members to match.
    fn dimensions(&mut self, shape: &Shape, members: &mut [Member]) -> Outcome<(Vec<Option<Poly>>, Layout)> {
        let Some(outermost) = shape.sizes.first() else {
            return Ok((Vec::new(), Layout::Dense));
        };
        // The whole size is known for local variables, and matters for vectors too.
        let whole = match (shape.root, members[0].access.path.variable) {
            (Root::Local(symbol), _) => Some(symbol),
            (_, variable) => variable.filter(|&symbol| matches!(self.code[symbol].ty.kind, Kind::Vector(..))),
        };
        let mut extents = vec![None];
        if let Some(symbol) = whole {
            let count = members[0].access.path.whole.as_ref().and_then(|size| ratio(size, outermost));
            let count = count.map_or(Ok(None), |count| self.linear(&count))?;
            extents[0] = Some(count.ok_or_else(|| self.irregular_local(symbol))?);
        }
        for pair in shape.sizes.windows(2) {
            let extent = ratio(&pair[0], &pair[1]).map_or(Ok(None), |extent| self.linear(&extent))?;
            extents.push(Some(
                extent.ok_or_else(|| self.obstacle_at_start("the extents of an array are not affine"))?,
            ));
        }
        let mut layout = Layout::Dense;
        if whole.is_none() {
            // `(*p)[i]` has one dimension, whatever the extent in the type of `p`.
            while extents.len() > 1 && members.iter().all(|member| member.levels[0].is_zero()) {
                members.iter_mut().for_each(|member| drop(member.levels.remove(0)));
                extents.remove(1);
            }
            if extents.len() == 1 && matches!(shape.root, Root::Input(_)) {
                layout = self.unflatten(&mut extents, members)?;
            } else {
                self.delinearize(&mut extents, members)?;
            }
        }
        for member in members {
            for level in &mut member.levels {
                match self.linear(&level.index)? {
                    Some(index) => level.index = index,
                    None => {
                        let space = member
                            .access
                            .place
                            .instances
                            .space()
                            .set_tuple_id(Dim::Set, &statement_id(member.statement));
                        let value = self.polynomial_value(&std::mem::take(&mut level.index), &space)?;
                        level.add_data(Data { value, range: None });
                    }
                }
            }
            // No check at run time can keep such a subscript in its row. `a[0][k]` is a flat view too.
            if let Some(inner) = member.levels.iter().skip(1).rposition(|level| level.data.is_some())
                && layout == Layout::Dense
                && (member.access.path.may_leave_rows || member.levels[..=inner].iter().all(Level::is_zero))
            {
                return Err(Obstacle::new(
                    member.token,
                    "this subscript is not affine, and may leave the row that its pointer is from",
                )
                .help("give each dimension a subscript of its own, or use the flat pointer throughout")
                .into());
            }
            for (level, extent) in member.levels.iter().zip(&extents) {
                if let (None, Some(extent)) = (&level.data, extent) {
                    self.assume(&member.access.place, &Formula::within(&level.index, extent))?;
                }
            }
        }
        Ok((extents, layout))
    }

    pub(super) fn delinearize(
        &mut self,
        extents: &mut Vec<Option<Poly>>,
        members: &mut [Member],
    ) -> Outcome<()> {
        if members.iter().any(|member| member.levels[0].data.is_some()) {
            return Ok(());
        }
        let instances: Vec<&Set> = members.iter().map(|member| &member.access.place.instances).collect();
        let mut rows: Vec<Poly> = members.iter().map(|member| member.levels[0].index.clone()).collect();
        while extents.len() < 16
            && let Some(split) = self.split(&rows, &instances)?
        {
            for ((member, row), column) in members.iter_mut().zip(&split.rows).zip(split.columns) {
                let size = member.levels[0].size.clone();
                member.levels[0].index = column;
                member.levels.insert(0, Level { index: row.clone(), data: None, size });
            }
            extents.insert(1, Some(split.extent));
            rows = split.rows;
        }
        Ok(())
    }

    /// A polynomial as an `I64`. It is computed modulo 2^64, as addresses are.
    pub(super) fn polynomial_value(&self, poly: &Poly, space: &Space) -> Outcome<Expr> {
        let combine = |operator, a, b| Expr::new(Type::U64, Op::Binary(operator, a, b));
        let mut sum = constant(Type::U64, 0);
        for (monomial, coefficient) in poly.terms() {
            let mut product = constant(Type::U64, coefficient.rem_euclid(1 << 64));
            for atom in monomial {
                let factor = Expr::new(Type::I64, Op::Affine(self.function_of(&atom.into(), space)?));
                product = combine(BinaryOp::Mul, product, convert(factor, Type::U64));
            }
            sum = combine(BinaryOp::Add, sum, product);
        }
        Ok(convert(sum, Type::I64))
    }

    fn finish_array(
        &self,
        name: String,
        shape: &Shape,
        extents: &[Option<Poly>],
        first: &Member,
    ) -> Outcome<Array> {
        let extents = extents
            .iter()
            .map(|extent| extent.as_ref().map(|e| self.function_of(e, &Space::unit())).transpose());
        let storage = match shape.root {
            Root::Input(base) | Root::Rows(base, _) => {
                let offset = if let Root::Rows(_, table) = shape.root { table } else { shape.offset };
                let pitch =
                    shape.sizes.last().map_or(Ok(shape.element.bytes()), |size| size.bytes.try_into());
                let pitch = pitch.map_err(|_| {
                    self.obstacle_at_start(format!("the elements of `{name}` are too far apart"))
                })?;
                Storage::Memory { base, offset, pitch }
            }
            _ => Storage::Local,
        };
        let mut array = Array::new(name, shape.element, extents.collect::<Outcome<_>>()?, storage);
        if let Some(symbol) = first.access.path.variable {
            array.is_vector = matches!(self.code[symbol].ty.kind, Kind::Vector(..));
            array.live_out &= !self.code.is_own(symbol)
                && liveness::is_live_out(self.function, &self.code[symbol], &self.region);
        }
        Ok(array)
    }

    fn finish_access(
        &self,
        member: &Member,
        array: ArrayId,
        name: &str,
        extents: &[Option<Poly>],
    ) -> Outcome<Access> {
        let instances =
            self.tidy(&member.access.place.instances)?.set_tuple_id(&statement_id(member.statement));
        let space = instances.space();
        // The relation is built as a set over the counters followed by the subscripts.
        let depth = instances.dim(Dim::Set);
        let (mut conditions, mut subscripts) = (Vec::new(), Vec::new());
        for (position, (level, extent)) in member.levels.iter().zip(extents).enumerate() {
            let subscript = Poly::from(super::polynomial::Atom::Counter(depth + position));
            let mut function = self.function_of(&level.index, space)?;
            if function.n_piece() > 1 {
                function = function.gist(&instances)?.coalesce()?;
            }
            let Some(Data { value, range }) = &level.data else {
                conditions.push(Formula::Zero(subscript.sub(&level.index)));
                subscripts.push(Subscript::Affine(function));
                continue;
            };
            conditions.extend(extent.iter().map(|extent| Formula::within(&subscript, extent)));
            conditions.extend(range.map(|(low, high)| {
                Formula::within(&subscript.sub(&level.index).plus(-low), &(high - low + 1).into())
            }));
            subscripts.push(Subscript::Data(if level.index.is_zero() {
                value.clone()
            } else {
                Expr::new(
                    Type::I64,
                    Op::Binary(BinaryOp::Add, Expr::new(Type::I64, Op::Affine(function)), value.clone()),
                )
            }));
        }
        let pairs = self.restrict(&instances.add_dims(Dim::Set, extents.len())?, &conditions)?;
        let relation = Map::from_range(&pairs)
            .move_dims(Dim::In, 0, Dim::Out, 0, depth)?
            .set_tuple_id(Dim::In, &statement_id(member.statement))
            .set_tuple_id(Dim::Out, &Id::new(name));
        // A subscript that is not affine shows only here, and no element of its range is surely written.
        let is_vague =
            member.access.kind == AccessKind::Write && member.levels.iter().any(|level| level.data.is_some());
        let kind = if is_vague { AccessKind::MayWrite } else { member.access.kind };
        Ok(Access {
            conditional: member.access.conditional,
            ..Access::new(kind, array, relation, subscripts)
        })
    }
}
