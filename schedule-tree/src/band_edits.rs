//! The edits that apply to a band node.

use polyloom_presburger::{Dim, Int, Set, UnionPwAff};

use crate::check::check_band;
use crate::cursor::anchored;
use crate::{Band, Cursor, Error, Kind, LoopType, Member, Node, Result};

/// The values that the loops of a tiled member `f` take, for a tile size `n`.
///
/// ```
/// use polyloom_schedule_tree::Tiling;
///
/// assert_eq!(Tiling::default(), Tiling::Indices);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tiling {
    /// Tile loop `floor(f/n)`, point loop `f mod n`.
    #[default]
    Indices,
    /// Tile loop `n*floor(f/n)`, point loop `f mod n`, which is isl's default.
    Offsets,
    /// Tile loop `floor(f/n)`, point loop `f`.
    Unshifted,
}

impl Cursor {
    /// The band here.
    pub fn band(&self) -> Result<&Band> {
        self.node().as_band().ok_or_else(|| Error::new("the node is not a band"))
    }

    /// Splits the band into one of the first `count` members above one of the others.
    pub fn split(&self, count: usize) -> Result<Self> {
        let mut outer = self.band()?.clone();
        let total = outer.members.len();
        if count > total {
            return Err(Error::new(format!("cannot split off {count} of {total} members")));
        }
        let inner = Band { members: outer.members.split_off(count), ..outer.clone() };
        if let Some(isolate) = &inner.isolate {
            outer.isolate =
                Some(isolate.project_out(Dim::Set, self.schedule_depth() + count, total - count)?);
        }
        self.replace(Node::band(outer, Node::band(inner, self.below())))
    }

    /// Replaces the band by a band of tile loops above a band of point loops.
    ///
    /// Both keep the flags; the point loops keep the loop types.
    pub fn tile(&self, sizes: &[Int], tiling: Tiling) -> Result<Self> {
        require_positive(sizes)?;
        let mut tiles = self.changed_members(sizes, |schedule, size| {
            let index = schedule.scale_down(size)?.floor();
            Ok(if tiling == Tiling::Offsets { index.scale(size) } else { index })
        })?;
        for member in &mut tiles.members {
            (member.loop_type, member.isolated_loop_type) = Default::default();
        }
        let points = self.changed_members(sizes, |schedule, size| {
            Ok(if tiling == Tiling::Unshifted { schedule.clone() } else { schedule.modulo(size)? })
        })?;
        self.replace(Node::band(tiles, Node::band(points, self.below())))
    }

    /// Multiplies each member by its factor.
    pub fn scale(&self, factors: &[Int]) -> Result<Self> {
        Ok(self.with_band(self.changed_members(factors, |schedule, factor| Ok(schedule.scale(factor)))?))
    }

    /// Divides each member by its divisor, rounding down.
    pub fn scale_down(&self, divisors: &[Int]) -> Result<Self> {
        require_positive(divisors)?;
        let divide = |schedule: &UnionPwAff, divisor: &Int| Ok(schedule.scale_down(divisor)?.floor());
        Ok(self.with_band(self.changed_members(divisors, divide)?))
    }

    /// Reduces each member by its modulus.
    pub fn modulo(&self, moduli: &[Int]) -> Result<Self> {
        require_positive(moduli)?;
        Ok(self.with_band(self.changed_members(moduli, |schedule, modulus| Ok(schedule.modulo(modulus)?))?))
    }

    /// Adds to each member its offset, which must be defined for all instances.
    pub fn shift(&self, offsets: &[UnionPwAff]) -> Result<Self> {
        let band = self.changed_members(offsets, |schedule, offset| Ok(schedule.add(offset)?))?;
        check_band(&band, &self.domain()?, self.schedule_depth())?;
        Ok(self.with_band(band))
    }

    /// Reorders the members: the one at `order[k]` moves to position `k`.
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        let band = self.free_band()?;
        let count = band.members.len();
        if order.len() != count || !(0..count).all(|position| order.contains(&position)) {
            return Err(Error::new(format!("{order:?} is not a permutation of {count} members")));
        }
        let members = order.iter().map(|&position| band.members[position].clone()).collect();
        Ok(self.with_band(Band { members, ..band.clone() }))
    }

    /// Moves the band down to each leaf of its subtree.
    pub fn sink(&self) -> Result<Self> {
        fn above_leaves(node: &Node, band: &Node) -> Node {
            match node.kind() {
                Kind::Leaf => band.clone(),
                _ => node.with_children(node.children().iter().map(|child| above_leaves(child, band))),
            }
        }
        let band = Node::band(self.free_band()?.clone(), Node::leaf());
        self.replace(above_leaves(&self.below(), &band))
    }

    /// Sets [`Band::permutable`].
    pub fn set_permutable(&self, permutable: bool) -> Result<Self> {
        Ok(self.with_band(self.band()?.clone().with_permutable(permutable)))
    }

    /// Sets [`Member::coincident`].
    pub fn set_coincident(&self, member: usize, coincident: bool) -> Result<Self> {
        self.with_member(member, |member| member.coincident = coincident)
    }

    /// Sets [`Member::loop_type`].
    pub fn set_loop_type(&self, member: usize, loop_type: LoopType) -> Result<Self> {
        self.with_member(member, |member| member.loop_type = loop_type)
    }

    /// Sets [`Member::isolated_loop_type`].
    pub fn set_isolated_loop_type(&self, member: usize, loop_type: LoopType) -> Result<Self> {
        self.with_member(member, |member| member.isolated_loop_type = loop_type)
    }

    /// Sets [`Band::isolate`].
    pub fn set_isolate(&self, isolate: Option<Set>) -> Result<Self> {
        let band = Band { isolate, ..self.band()?.clone() };
        check_band(&band, &self.domain()?, self.schedule_depth())?;
        Ok(self.with_band(band))
    }

    fn below(&self) -> Node {
        self.node().children()[0].clone()
    }

    fn with_band(&self, band: Band) -> Self {
        self.with_node(Node::band(band, self.below()))
    }

    fn with_member(&self, position: usize, change: impl FnOnce(&mut Member)) -> Result<Self> {
        let mut band = self.band()?.clone();
        let member = band.members.get_mut(position);
        change(member.ok_or_else(|| Error::new(format!("the band has no member {position}")))?);
        Ok(self.with_band(band))
    }

    /// The band here, provided that nothing depends on the values of its members.
    fn free_band(&self) -> Result<&Band> {
        let band = self.band()?;
        if self.node().is_anchored() { Err(anchored()) } else { Ok(band) }
    }

    fn changed_members<T>(
        &self,
        operands: &[T],
        change: impl Fn(&UnionPwAff, &T) -> Result<UnionPwAff>,
    ) -> Result<Band> {
        let mut band = self.free_band()?.clone();
        let (count, given) = (band.members.len(), operands.len());
        if count != given {
            return Err(Error::new(format!("the band has {count} members, but {given} values were given")));
        }
        for (member, operand) in band.members.iter_mut().zip(operands) {
            member.schedule = change(&member.schedule, operand)?;
        }
        Ok(band)
    }
}

fn require_positive(values: &[Int]) -> Result<()> {
    match values.iter().find(|&value| *value <= Int::from(0)) {
        Some(value) => Err(Error::new(format!("a size or divisor must be positive, not {value}"))),
        None => Ok(()),
    }
}
