//! Shared disjuncts.

use std::ops::Deref;
use std::sync::Arc;

use super::Conjunct;
use crate::budget::Charge;

/// A conjunct that may be shared between disjunctions.
///
/// Each handle counts against the budget, since unions can pile up handles without a new row.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    shared: Arc<(Conjunct, Charge)>,
    _handle: Handle,
}

/// A [`Charge`] that takes no room, for a pointer in a list that may be half full.
#[derive(Debug)]
struct Handle;

impl Handle {
    const BYTES: usize = 2 * size_of::<Part>();

    #[inline]
    fn new() -> Self {
        crate::budget::hold(Self::BYTES);
        Self
    }
}

impl Clone for Handle {
    #[inline]
    fn clone(&self) -> Self {
        Self::new()
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        crate::budget::release(Self::BYTES);
    }
}

impl Part {
    /// The conjunct, which is copied only if it is shared.
    pub fn into_conjunct(self) -> Conjunct {
        Arc::try_unwrap(self.shared).map_or_else(|shared| shared.0.clone(), |(conjunct, _)| conjunct)
    }
}

impl From<Conjunct> for Part {
    fn from(conjunct: Conjunct) -> Self {
        // In a union of spaces, a part may come with a space of its own, with a name for each variable.
        let charge = Charge::unchecked(2 * size_of::<Conjunct>() + 16 * conjunct.n_var());
        Self { shared: Arc::new((conjunct, charge)), _handle: Handle::new() }
    }
}

impl Deref for Part {
    type Target = Conjunct;

    #[inline]
    fn deref(&self) -> &Conjunct {
        &self.shared.0
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared) || **self == **other
    }
}
