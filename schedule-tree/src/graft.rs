//! The edits that add, reorder or group instances.

use polyloom_presburger::{Aff, Dim, Id, PwAff, Set, Space, UnionMap, UnionPwAff, UnionSet};

use crate::cursor::with_child;
use crate::{Cursor, Error, Kind, Node, Result, ScheduleTree};

impl Cursor {
    /// Runs the instances that `extension` maps the outer values to right before this node, in the
    /// order of `subtree`. The cursor follows this node to its new place.
    pub fn graft_before(&self, extension: UnionMap, subtree: Node) -> Result<Self> {
        self.graft(extension, subtree, 0)
    }

    /// As [`Cursor::graft_before`], but right after this node.
    pub fn graft_after(&self, extension: UnionMap, subtree: Node) -> Result<Self> {
        self.graft(extension, subtree, 1)
    }

    /// Runs the instances in `filter` before the others, each part under a copy of this subtree.
    /// The cursor follows the copy for the others.
    pub fn order_before(&self, filter: &UnionSet) -> Result<Self> {
        let others = self.domain()?.subtract(filter)?;
        self.insert_sequence([filter.clone(), others])?.descendant(&[1, 0])
    }

    /// As [`Cursor::order_before`], but after the others.
    pub fn order_after(&self, filter: &UnionSet) -> Result<Self> {
        let others = self.domain()?.subtract(filter)?;
        self.insert_sequence([others, filter.clone()])?.descendant(&[0, 0])
    }

    /// Makes one instance `id[outer values]` of all that reach this node with the same outer values.
    ///
    /// The nodes above then see only the groups, and a new expansion node right above this one
    /// restores their members. The cursor follows this node. There must be no extension or
    /// expansion above it.
    pub fn group(&self, id: &Id) -> Result<Self> {
        self.require_free_place()?;
        let members = self.domain()?;
        let space = Space::named_set(id, self.schedule_depth());
        let all_groups = UnionSet::from(Set::universe(&space));
        let mut contraction = UnionMap::empty();
        for map in self.prefix_schedule()?.maps() {
            contraction = contraction.union(&map.set_tuple_id(Dim::Out, id).into())?;
        }
        let groups = contraction.range()?;
        let expansion = contraction.reverse();
        let mut node = Node::expansion(contraction.as_union_pw_multi_aff()?, expansion, self.node().clone());
        let mut depth = self.schedule_depth();
        for (ancestor, position) in self.ancestors.iter().rev() {
            depth -= ancestor.member_count();
            let kind = match ancestor.kind() {
                Kind::Domain(domain) if !domain.intersect(&all_groups)?.is_empty()? => {
                    return Err(Error::new("a statement already has the name of the group"));
                }
                Kind::Domain(domain) => {
                    let domain = domain.subtract(&members)?.union(&groups)?;
                    return ScheduleTree::new(domain, node)?.cursor().descendant(&self.path())?.child(0);
                }
                Kind::Filter(filter) => Kind::Filter(filter.subtract(&members)?.union(&all_groups)?),
                Kind::Band(band) => {
                    let mut band = band.clone();
                    for (offset, member) in band.members.iter_mut().enumerate() {
                        let value = PwAff::from(Aff::var(&space, Dim::Set, depth + offset)?);
                        member.schedule = member.schedule.union_add(&UnionPwAff::from(value))?;
                    }
                    Kind::Band(band)
                }
                Kind::Extension(_) | Kind::Expansion { .. } => break,
                other => other.clone(),
            };
            node = with_child(&Node::new(kind, ancestor.children().to_vec()), *position, node);
        }
        Err(Error::new("cannot group under an extension or expansion"))
    }

    fn graft(&self, extension: UnionMap, subtree: Node, position: usize) -> Result<Self> {
        let mut branches = vec![(self.domain()?, self.node().clone())];
        branches.insert(position, (extension.range()?, subtree));
        self.replace(Node::extension(extension, Node::sequence(branches)))?.descendant(&[0, 1 - position, 0])
    }
}
