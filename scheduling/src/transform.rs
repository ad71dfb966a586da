//! Loop transformations for people who schedule by hand, each checked against the dependences.
//!
//! Each takes a cursor and returns one at the same place in the new tree, or the pair of instances
//! that the change would reverse. Flags of the members that change are reset.
//!
//! ```
//! use polyloom_scheduling::transform::Checked;
//! use polyloom_schedule_tree::ScheduleTree;
//!
//! let tree: ScheduleTree = r#"
//! domain: "{ S[i, j] : 0 <= i < 7 and 1 <= j < 8 }"
//! child:
//!   schedule: "[{ S[i, j] -> [(i)] }, { S[i, j] -> [(j)] }]"
//! "#.parse()?;
//! let checked = Checked::new("{ S[i, j] -> S[i + 1, j - 1] }".parse()?);
//! let band = tree.cursor().child(0)?;
//! assert!(checked.tile(&band, &[3, 3]).is_err());
//! checked.tile(&checked.skew(&band, 1, 0, 1)?, &[3, 3])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use polyloom_presburger::{Int, UnionMap, UnionPwAff, UnionSet};
use polyloom_schedule_tree::{Band, Cursor, Kind, LoopType, Member, Node, Tiling};

use crate::{Error, Result, legality};

/// Transformations that keep the order of given pairs. See the [module](self) for an example.
///
/// Every method fails if the cursor is not at the kind of node that it needs, if a position is out
/// of range, or if [`legality::check`] rejects the result.
#[derive(Clone, Debug)]
pub struct Checked {
    dependences: UnionMap,
}

fn member(band: &Band, position: usize) -> Result<&UnionPwAff> {
    let missing = || Error::invalid(format!("the band has no member {position}"));
    Ok(&band.members.get(position).ok_or_else(missing)?.schedule)
}

/// The band at the cursor, unless a node below refers to its values.
fn free_band(at: &Cursor) -> Result<&Band> {
    if at.node().is_anchored() {
        return Err(Error::invalid("the subtree refers to the values of this band, so it cannot change"));
    }
    Ok(at.band()?)
}

fn child(node: &Node) -> Node {
    node.children()[0].clone()
}

impl Checked {
    /// The first instance of each pair must stay before the second.
    pub fn new(dependences: UnionMap) -> Self {
        Self { dependences }
    }

    /// Returns the result of an edit of your own, if it keeps the order of the pairs.
    pub fn checked(&self, result: Cursor) -> Result<Cursor> {
        legality::check(&result.tree(), &self.dependences).map(|()| result)
    }

    /// Replaces the band's members by what `edit` makes of them.
    fn edit(&self, at: &Cursor, edit: impl FnOnce(&Band, &mut Vec<Member>) -> Result<()>) -> Result<Cursor> {
        let band = free_band(at)?;
        let mut members = band.members.iter().map(|member| Member::new(member.schedule.clone())).collect();
        edit(band, &mut members)?;
        self.checked(at.replace(Node::band(Band::from_members(members), child(at.node())))?)
    }

    /// Swaps two members of a band.
    pub fn interchange(&self, at: &Cursor, a: usize, b: usize) -> Result<Cursor> {
        self.edit(at, |band, members| member(band, a.max(b)).map(|_| members.swap(a, b)))
    }

    /// Adds `factor` times the member `by` to another member of a band.
    pub fn skew(&self, at: &Cursor, skewed: usize, by: usize, factor: i64) -> Result<Cursor> {
        self.edit(at, |band, members| {
            let sum = member(band, skewed)?.add(&member(band, by)?.scale(factor))?;
            members[skewed].schedule = sum;
            Ok(())
        })
    }

    /// Runs a member of a band backwards.
    pub fn reverse(&self, at: &Cursor, position: usize) -> Result<Cursor> {
        self.edit(at, |band, members| {
            member(band, position).map(|value| members[position].schedule = value.neg())
        })
    }

    /// Puts a band over tiles of these sizes above a band.
    pub fn tile(&self, at: &Cursor, sizes: &[i64]) -> Result<Cursor> {
        let sizes: Vec<Int> = sizes.iter().map(|size| Int::from(*size)).collect();
        self.checked(at.tile(&sizes, Tiling::default())?)
    }

    /// Steps a member of a band by `factor`, and runs that many copies of what is innermost in it.
    pub fn unroll_and_jam(&self, at: &Cursor, position: usize, factor: i64) -> Result<Cursor> {
        let value = member(free_band(at)?, position)?;
        let copies =
            Band::from_members([Member::new(value.modulo(factor)?).with_loop_type(LoopType::Unroll)]);
        let mut members: Vec<UnionPwAff> =
            at.band()?.members.iter().map(|member| member.schedule.clone()).collect();
        members[position] = value.scale_down(factor)?.floor();

        self.checked(at.replace(Node::band(Band::new(members), at_leaves(&child(at.node()), &copies)))?)
    }

    /// At a sequence whose children all begin with a band: gives them `depth` common outer loops.
    pub fn fuse(&self, at: &Cursor, depth: usize) -> Result<Cursor> {
        let complaint =
            || Error::invalid(format!("fusion needs a sequence of bands with at least {depth} members each"));
        let mut shared = vec![UnionPwAff::empty(); depth];
        let mut branches = Vec::new();
        for branch in at.node().children() {
            let (Kind::Filter(filter), [nest]) = (branch.kind(), branch.children()) else {
                return Err(complaint());
            };
            let band = nest
                .as_band()
                .filter(|band| band.members.len() >= depth && band.isolate.is_none())
                .ok_or_else(complaint)?;
            for (all, own) in shared.iter_mut().zip(&band.members) {
                *all = all.union_add(&own.schedule.intersect_domain(filter)?)?;
            }
            let rest = band.members[depth..].iter().map(|member| member.schedule.clone());
            branches.push((
                filter.clone(),
                if rest.len() == 0 { child(nest) } else { Node::band(Band::new(rest), child(nest)) },
            ));
        }
        if branches.is_empty() {
            return Err(complaint());
        }
        self.checked(at.replace(Node::band(Band::new(shared), Node::sequence(branches)))?)
    }

    /// Runs the subtree once for each of the filters, in turn.
    pub fn distribute(&self, at: &Cursor, filters: impl IntoIterator<Item = UnionSet>) -> Result<Cursor> {
        self.checked(at.insert_sequence(filters)?)
    }
}

/// The subtree with `band` above each of its innermost bodies.
fn at_leaves(node: &Node, band: &Band) -> Node {
    fn has_band(node: &Node) -> bool {
        node.as_band().is_some() || node.children().iter().any(has_band)
    }
    if has_band(node) || matches!(node.kind(), Kind::Filter(_)) {
        node.with_children(node.children().iter().map(|child| at_leaves(child, band)))
    } else {
        Node::band(band.clone(), node.clone())
    }
}
