//! One tuple of a space.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::Id;

/// An optional name, and either dimensions or two nested tuples.
#[derive(Clone)]
pub(crate) struct Tuple(Arc<Node>);

struct Node {
    id: Option<Id>,
    len: usize,
    /// The number of tuples in this one, itself included.
    count: usize,
    content: Content,
}

#[derive(Clone)]
enum Content {
    /// The names of the first dimensions. The others have none.
    Flat(Vec<Option<Id>>),
    Pair(Tuple, Tuple),
}

impl Tuple {
    pub fn anonymous(len: usize) -> Self {
        Self(Arc::new(Node { id: None, len, count: 1, content: Content::Flat(Vec::new()) }))
    }

    pub fn flat(id: Option<Id>, names: Vec<Option<Id>>) -> Self {
        Self(Arc::new(Node { id, len: names.len(), count: 1, content: Content::Flat(names) }))
    }

    pub fn pair(left: &Self, right: &Self) -> Self {
        let (len, count) = (left.len() + right.len(), 1 + left.count() + right.count());
        let content = Content::Pair(left.clone(), right.clone());
        Self(Arc::new(Node { id: None, len, count, content }))
    }

    /// The dimensions of both, without name or nesting.
    pub fn concatenation(left: &Self, right: &Self) -> Self {
        Self::anonymous(left.len() + right.len())
    }

    pub fn id(&self) -> Option<&Id> {
        self.0.id.as_ref()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    pub fn count(&self) -> usize {
        self.0.count
    }

    pub fn factors(&self) -> Option<(&Self, &Self)> {
        match &self.0.content {
            Content::Flat(_) => None,
            Content::Pair(left, right) => Some((left, right)),
        }
    }

    pub fn dim_id(&self, position: usize) -> Option<&Id> {
        match &self.0.content {
            Content::Flat(names) => names.get(position)?.as_ref(),
            Content::Pair(left, _) if position < left.len() => left.dim_id(position),
            Content::Pair(left, right) => right.dim_id(position - left.len()),
        }
    }

    pub fn named(&self, id: Option<Id>) -> Self {
        Self(Arc::new(Node { id, content: self.0.content.clone(), ..*self.0 }))
    }

    pub fn with_dim_id(&self, position: usize, id: &Id) -> Self {
        let mut content = self.0.content.clone();
        match &mut content {
            Content::Flat(names) => {
                names.resize(self.len(), None);
                names[position] = Some(id.clone());
            }
            Content::Pair(left, _) if position < left.len() => *left = left.with_dim_id(position, id),
            Content::Pair(left, right) => *right = right.with_dim_id(position - left.len(), id),
        }
        Self(Arc::new(Node { id: self.0.id.clone(), content, ..*self.0 }))
    }

    /// With a name for each dimension.
    pub fn with_dim_ids(&self, ids: &[Id]) -> Self {
        let content = match self.factors() {
            None => Content::Flat(ids.iter().cloned().map(Some).collect()),
            Some((left, right)) => {
                Content::Pair(left.with_dim_ids(&ids[..left.len()]), right.with_dim_ids(&ids[left.len()..]))
            }
        };
        Self(Arc::new(Node { id: self.0.id.clone(), content, ..*self.0 }))
    }

    /// Swaps nested tuples. The name stays only if that leaves the space as it was.
    pub fn reversed(&self) -> Self {
        match self.factors() {
            Some((left, right)) => {
                Self::pair(right, left).named(self.id().filter(|_| left == right).cloned())
            }
            None => self.clone(),
        }
    }

    /// Adds the names of this tuple and of those in it.
    pub fn collect_ids<'a>(&'a self, ids: &mut Vec<&'a Id>) {
        ids.extend(self.id());
        self.factors().into_iter().flat_map(<[&Self; 2]>::from).for_each(|factor| factor.collect_ids(ids));
    }

    /// A nested tuple loses its name and nesting. A flat one stays.
    pub fn flattened(&self) -> Self {
        if self.factors().is_none() {
            return self.clone();
        }
        Self::flat(None, (0..self.len()).map(|position| self.dim_id(position).cloned()).collect())
    }

    /// A deterministic order. Only tuples that differ in nothing but user data tie.
    pub fn order(left: Option<&Self>, right: Option<&Self>) -> Ordering {
        let (Some(left), Some(right)) = (left, right) else {
            return left.is_some().cmp(&right.is_some());
        };
        if Arc::ptr_eq(&left.0, &right.0) {
            return Ordering::Equal;
        }
        let by_name = match (left.id(), right.id()) {
            (Some(ours), Some(theirs)) => ours.order(theirs),
            (ours, theirs) => ours.is_some().cmp(&theirs.is_some()),
        };
        by_name.then(left.len().cmp(&right.len())).then_with(|| match (left.factors(), right.factors()) {
            (Some(ours), Some(theirs)) => Self::order(Some(ours.0), Some(theirs.0))
                .then_with(|| Self::order(Some(ours.1), Some(theirs.1))),
            (ours, theirs) => ours.is_some().cmp(&theirs.is_some()),
        })
    }
}

impl PartialEq for Tuple {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.len() == other.len() && self.id() == other.id() && self.factors() == other.factors())
    }
}

impl Eq for Tuple {}
