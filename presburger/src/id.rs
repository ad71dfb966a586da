//! Names of parameters, dimensions and tuples.

use std::any::Any;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};

/// A name, with optional user data.
///
/// Identifiers without data are equal if their names are. One with data equals only its clones.
/// A name that the notation cannot hold is printed with escapes such as `_x2e_`.
///
/// ```
/// # use polyloom_presburger::Id;
/// let tagged = Id::with_user("S", 7_u32);
/// assert_eq!(tagged.user::<u32>(), Some(&7));
/// assert!(Id::new("S") == Id::new("S") && tagged != Id::new("S"));
/// ```
#[derive(Clone)]
pub struct Id(Arc<Named>);

struct Named {
    /// The first bytes of the name, padded with zeros. Most names are told apart by these alone.
    prefix: u64,
    name: Box<str>,
    user: Option<Box<dyn Any + Send + Sync>>,
}

impl Id {
    /// An identifier without data.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self::named(name.as_ref(), None)
    }

    /// An identifier that carries `user`.
    pub fn with_user(name: impl AsRef<str>, user: impl Any + Send + Sync) -> Self {
        Self::named(name.as_ref(), Some(Box::new(user)))
    }

    fn named(name: &str, user: Option<Box<dyn Any + Send + Sync>>) -> Self {
        let prefix =
            u64::from_be_bytes(std::array::from_fn(|at| name.as_bytes().get(at).copied().unwrap_or(0)));
        Self(Arc::new(Named { prefix, name: name.into(), user }))
    }

    /// The order of the names.
    #[inline]
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        let (ours, theirs) = (&*self.0, &*other.0);
        ours.prefix.cmp(&theirs.prefix).then_with(|| match ours.name.len().min(theirs.name.len()) {
            ..=8 => ours.name.len().cmp(&theirs.name.len()),
            _ => ours.name.cmp(&theirs.name),
        })
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether it carries data.
    pub fn has_user(&self) -> bool {
        self.0.user.is_some()
    }

    /// The data, if it has type `T`.
    pub fn user<T: Any>(&self) -> Option<&T> {
        self.0.user.as_ref()?.downcast_ref()
    }

    /// A handle that does not keep the data alive.
    pub fn downgrade(&self) -> WeakId {
        WeakId(Arc::downgrade(&self.0))
    }
}

/// Finds an [`Id`] again while it is in use, as a table from data to identifiers must.
///
/// ```
/// # use polyloom_presburger::Id;
/// let id = Id::with_user("S", 7_u32);
/// let weak = id.downgrade();
/// assert_eq!(weak.upgrade(), Some(id));
/// assert!(!weak.is_alive());
/// ```
#[derive(Clone, Debug)]
pub struct WeakId(Weak<Named>);

impl WeakId {
    /// The identifier, unless all its clones are gone.
    pub fn upgrade(&self) -> Option<Id> {
        self.0.upgrade().map(Id)
    }

    /// Whether a clone is left. Unlike dropping an upgraded handle, asking never drops the data.
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl PartialEq for Id {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.order(other).is_eq() && self.0.user.is_none() && other.0.user.is_none())
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.name.hash(state);
    }
}

impl From<&str> for Id {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Id {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

#[test]
fn prefixes_keep_the_order_of_names() {
    let names =
        ["", "\0", "S", "S\0", "S1", "S10", "S2", "Stmt_for", "Stmt_for\0", "Stmt_for1", "Stmt_for2", "é"];
    for (a, b) in names.iter().flat_map(|a| names.iter().map(move |b| (a, b))) {
        assert_eq!(Id::new(a).order(&Id::new(b)), a.cmp(b), "{a:?} {b:?}");
    }
}
