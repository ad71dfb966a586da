//! A position in a tree: moving, and the edits that apply to any node.

use polyloom_presburger::{Id, Set, UnionMap, UnionSet};

use crate::check::{Filters, check, passed_on};
use crate::{Band, Error, Kind, Node, Result, ScheduleTree};

/// A node of a tree, with the way to it.
///
/// An edit returns a cursor into a new tree and leaves the old one as it was. Unless it says
/// otherwise, the new cursor is at the same place. Edits keep the invariants of [`ScheduleTree`];
/// they know nothing of dependences.
///
/// ```
/// use polyloom_presburger::Id;
/// use polyloom_schedule_tree::{Band, ScheduleTree};
///
/// let tree = ScheduleTree::from_domain("{ S[i] : 0 <= i < 8 }".parse()?);
/// let band = tree.cursor().child(0)?.insert_band(Band::new(["{ S[i] -> [(i)] }".parse()?]))?;
/// let mark = band.child(0)?.insert_mark(Id::new("body"))?;
/// assert_eq!(mark.schedule_depth(), 1);
/// assert!(mark.tree().to_string().contains("mark: \"body\""));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Cursor {
    /// The ancestors from the root on, each with the child taken. That child may be out of date.
    pub(crate) ancestors: Vec<(Node, usize)>,
    node: Node,
}

impl ScheduleTree {
    /// A cursor at the domain node.
    pub fn cursor(&self) -> Cursor {
        Cursor::at_root(self.root.clone())
    }

    /// Maps each instance that runs to when it runs, in one unnamed space in lexicographic order.
    ///
    /// A band gives a dimension for each member, a sequence or set gives the position of the
    /// child, and zeros fill the rest. An instance of an extension has a time for each of its runs.
    pub fn flat_schedule(&self) -> Result<UnionMap> {
        self.cursor().subtree_schedule()
    }

    /// Rewrites the tree bottom-up; see [`Cursor::map_bottom_up`].
    pub fn map_bottom_up<E: From<Error>>(
        &self,
        rewrite: impl FnMut(Cursor) -> Result<Cursor, E>,
    ) -> Result<Self, E> {
        Ok(self.cursor().map_bottom_up(rewrite)?.tree())
    }
}

impl Cursor {
    pub(crate) fn at_root(node: Node) -> Self {
        Self { ancestors: Vec::new(), node }
    }

    /// The node here, with its subtree.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// The tree that this cursor is in.
    pub fn tree(&self) -> ScheduleTree {
        let attach = |child, (parent, position): &(Node, usize)| with_child(parent, *position, child);
        ScheduleTree { root: self.ancestors.iter().rev().fold(self.node.clone(), attach) }
    }

    /// The child positions that lead here from the root.
    pub fn path(&self) -> Vec<usize> {
        self.ancestors.iter().map(|(_, position)| *position).collect()
    }

    /// The number of band members above this node.
    pub fn schedule_depth(&self) -> usize {
        self.ancestors.iter().map(|(node, _)| node.member_count()).sum()
    }

    /// The instances that reach this node, with all that the extensions above it can add.
    pub fn domain(&self) -> Result<UnionSet> {
        if let Kind::Domain(domain) = self.node.kind() {
            return Ok(domain.clone());
        }
        self.ancestors.iter().try_fold(UnionSet::empty(), |reaching, (node, _)| passed_on(node, &reaching))
    }

    /// Moves to a child.
    pub fn child(&self, position: usize) -> Result<Self> {
        let children = self.node.children();
        let Some(node) = children.get(position).cloned() else {
            return Err(Error::new(format!("no child {position}: the node has {}", children.len())));
        };
        let mut ancestors = self.ancestors.clone();
        ancestors.push((self.node.clone(), position));
        Ok(Self { ancestors, node })
    }

    /// Moves down along child positions.
    pub fn descendant(&self, path: &[usize]) -> Result<Self> {
        path.iter().try_fold(self.clone(), |cursor, &position| cursor.child(position))
    }

    /// Moves to the parent.
    pub fn parent(&self) -> Result<Self> {
        let Some(((parent, position), ancestors)) = self.ancestors.split_last() else {
            return Err(Error::new("the root has no parent"));
        };
        Ok(Self { ancestors: ancestors.to_vec(), node: with_child(parent, *position, self.node.clone()) })
    }

    /// Calls `rewrite` on each node of this subtree, children first.
    ///
    /// It must return a cursor at the place of the one that it was given.
    pub fn map_bottom_up<E: From<Error>>(
        &self,
        mut rewrite: impl FnMut(Cursor) -> Result<Cursor, E>,
    ) -> Result<Self, E> {
        self.clone().rewritten(&mut rewrite)
    }

    fn rewritten<E: From<Error>>(
        mut self,
        rewrite: &mut impl FnMut(Cursor) -> Result<Cursor, E>,
    ) -> Result<Self, E> {
        let mut position = 0;
        while position < self.node.children().len() {
            self = self.child(position)?.rewritten(rewrite)?.parent()?;
            position += 1;
        }
        let place = self.path();
        let cursor = rewrite(self)?;
        if cursor.path() != place {
            return Err(Error::new("a bottom-up rewrite moved the cursor").into());
        }
        Ok(cursor)
    }

    /// Replaces the subtree here.
    pub fn replace(&self, node: Node) -> Result<Self> {
        self.require_free_place()?;
        check(&node, &self.domain()?, self.schedule_depth(), self.ancestors.len(), Filters::Partition)
            .map_err(|fault| fault.error)?;
        Ok(self.with_node(node))
    }

    /// Replaces the subtree here by a leaf.
    pub fn cut(&self) -> Result<Self> {
        self.replace(Node::leaf())
    }

    /// Removes this node, which must have one child, and moves to that child.
    pub fn delete(&self) -> Result<Self> {
        match self.node.children() {
            [child] if self.node.member_count() > 0 && child.is_anchored() => Err(anchored()),
            [child] => self.replace(child.clone()),
            _ => Err(Error::new("only a node with one child can be deleted")),
        }
    }

    /// Inserts a band above this node.
    pub fn insert_band(&self, band: Band) -> Result<Self> {
        if !band.members.is_empty() && self.node.is_anchored() {
            return Err(anchored());
        }
        self.replace(Node::band(band, self.node.clone()))
    }

    /// Inserts a mark above this node.
    pub fn insert_mark(&self, id: Id) -> Result<Self> {
        self.replace(Node::mark(id, self.node.clone()))
    }

    /// Inserts a filter above this node. Instances that it does not select no longer run.
    pub fn insert_filter(&self, filter: UnionSet) -> Result<Self> {
        self.replace(Node::filter(filter, self.node.clone()))
    }

    /// Inserts a context above this node.
    pub fn insert_context(&self, context: Set) -> Result<Self> {
        self.replace(Node::context(context, self.node.clone()))
    }

    /// Inserts a guard above this node.
    pub fn insert_guard(&self, guard: Set) -> Result<Self> {
        self.replace(Node::guard(guard, self.node.clone()))
    }

    /// Inserts a sequence with a copy of this subtree under each filter.
    pub fn insert_sequence(&self, filters: impl IntoIterator<Item = UnionSet>) -> Result<Self> {
        self.replace(Node::sequence(filters.into_iter().map(|filter| (filter, self.node.clone()))))
    }

    /// Inserts a set with a copy of this subtree under each filter.
    pub fn insert_set(&self, filters: impl IntoIterator<Item = UnionSet>) -> Result<Self> {
        self.replace(Node::set(filters.into_iter().map(|filter| (filter, self.node.clone()))))
    }

    /// The same place with another subtree, which the caller knows to be valid there.
    pub(crate) fn with_node(&self, node: Node) -> Self {
        Self { ancestors: self.ancestors.clone(), node }
    }

    /// Fails where the kind of node is fixed: at the root and right under a sequence or set.
    pub(crate) fn require_free_place(&self) -> Result<()> {
        match self.ancestors.last() {
            None => Err(Error::new("the root must stay a domain node")),
            Some((parent, _)) if parent.is_branching() => {
                Err(Error::new("a child of a sequence or set must stay a filter; edit below it"))
            }
            Some(_) => Ok(()),
        }
    }
}

pub(crate) fn anchored() -> Error {
    Error::new(
        "the edit would change outer band values that an extension, guard, context or isolated set uses",
    )
}

pub(crate) fn with_child(parent: &Node, position: usize, child: Node) -> Node {
    let mut children = parent.children().to_vec();
    children[position] = child;
    parent.with_children(children)
}
