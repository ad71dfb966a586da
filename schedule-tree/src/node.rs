//! Nodes, and the constructors that build subtrees from the leaves up.

use std::sync::Arc;

use polyloom_presburger::{Id, Set, UnionMap, UnionPwMultiAff, UnionSet};

use crate::Band;

/// What a node does to the instances that reach it.
///
/// "Outer values" are those of all band members above the node, as one unnamed flat tuple.
///
/// ```
/// use polyloom_schedule_tree::{Kind, Node};
///
/// assert!(matches!(Node::leaf().kind(), Kind::Leaf));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Kind {
    /// The root: all instances.
    Domain(UnionSet),
    /// A promise about the parameters and the outer values.
    Context(Set),
    /// Loops.
    Band(Band),
    /// Runs its children, which are filters, in order.
    Sequence,
    /// Runs its children, which are filters, in any order.
    Set,
    /// Keeps only these instances.
    Filter(UnionSet),
    /// Adds instances: those that the outer values map to. They run again for each of these values.
    /// At outer values that no instance reaches they may or may not run.
    Extension(UnionMap),
    /// Runs its child only for these parameters and outer values.
    Guard(Set),
    /// Replaces each instance by a group of instances.
    Expansion {
        /// From each new instance to the one that it replaces.
        contraction: UnionPwMultiAff,
        /// From each instance to those that replace it.
        expansion: UnionMap,
    },
    /// A label that the generated code keeps.
    Mark(Id),
    /// Runs the instances in any order.
    Leaf,
}

/// A subtree. It is checked when it becomes part of a [`ScheduleTree`](crate::ScheduleTree).
///
/// ```
/// use polyloom_schedule_tree::{Band, Node};
///
/// let inner = Node::band(Band::new(["{ B[i] -> [(i)] }".parse()?]), Node::leaf());
/// let both = Node::sequence([("{ A[] }".parse()?, Node::leaf()), ("{ B[i] }".parse()?, inner)]);
/// assert_eq!(both.children().len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Node {
    kind: Arc<Kind>,
    children: Arc<[Node]>,
}

impl Node {
    pub(crate) fn new(kind: Kind, children: impl IntoIterator<Item = Node>) -> Self {
        Self { kind: Arc::new(kind), children: children.into_iter().collect() }
    }

    /// A [`Kind::Leaf`].
    pub fn leaf() -> Self {
        Self::new(Kind::Leaf, [])
    }

    /// A [`Kind::Band`].
    pub fn band(band: Band, child: Node) -> Self {
        Self::new(Kind::Band(band), [child])
    }

    /// A [`Kind::Sequence`] with a filter above each of the subtrees.
    pub fn sequence(branches: impl IntoIterator<Item = (UnionSet, Node)>) -> Self {
        Self::new(Kind::Sequence, branches.into_iter().map(|(set, child)| Self::filter(set, child)))
    }

    /// As [`sequence`](Self::sequence), but a leaf for no branches, and the subtree itself for one.
    pub fn in_order(mut branches: Vec<(UnionSet, Node)>) -> Self {
        match branches.len() {
            0 => Self::leaf(),
            1 => branches.remove(0).1,
            _ => Self::sequence(branches),
        }
    }

    /// A [`Kind::Set`] with a filter above each of the subtrees.
    pub fn set(branches: impl IntoIterator<Item = (UnionSet, Node)>) -> Self {
        Self::new(Kind::Set, branches.into_iter().map(|(set, child)| Self::filter(set, child)))
    }

    /// A [`Kind::Filter`].
    pub fn filter(filter: UnionSet, child: Node) -> Self {
        Self::new(Kind::Filter(filter), [child])
    }

    /// A [`Kind::Context`].
    pub fn context(context: Set, child: Node) -> Self {
        Self::new(Kind::Context(context), [child])
    }

    /// A [`Kind::Guard`].
    pub fn guard(guard: Set, child: Node) -> Self {
        Self::new(Kind::Guard(guard), [child])
    }

    /// A [`Kind::Extension`].
    pub fn extension(extension: UnionMap, child: Node) -> Self {
        Self::new(Kind::Extension(extension), [child])
    }

    /// A [`Kind::Expansion`].
    pub fn expansion(contraction: UnionPwMultiAff, expansion: UnionMap, child: Node) -> Self {
        Self::new(Kind::Expansion { contraction, expansion }, [child])
    }

    /// A [`Kind::Mark`].
    pub fn mark(id: Id, child: Node) -> Self {
        Self::new(Kind::Mark(id), [child])
    }

    /// What this node does.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The band, if this node is one.
    pub fn as_band(&self) -> Option<&Band> {
        match self.kind() {
            Kind::Band(band) => Some(band),
            _ => None,
        }
    }

    /// None for a leaf, the filters of a sequence or set, and one child for any other node.
    pub fn children(&self) -> &[Node] {
        &self.children
    }

    /// The same node above other children.
    #[must_use]
    pub fn with_children(&self, children: impl IntoIterator<Item = Node>) -> Self {
        Self { kind: self.kind.clone(), children: children.into_iter().collect() }
    }

    /// Whether this subtree refers to outer values, so that the bands above it must stay as they are.
    pub fn is_anchored(&self) -> bool {
        match self.kind() {
            Kind::Context(set) | Kind::Guard(set) if !set.space().is_params() => true,
            Kind::Extension(_) | Kind::Band(Band { isolate: Some(_), .. }) => true,
            _ => self.children().iter().any(Self::is_anchored),
        }
    }

    /// The number of band members that this node itself adds.
    pub(crate) fn member_count(&self) -> usize {
        self.as_band().map_or(0, |band| band.members.len())
    }

    pub(crate) fn is_branching(&self) -> bool {
        matches!(self.kind(), Kind::Sequence | Kind::Set)
    }
}
