//! Values that do not change while a region runs.

use polyloom_presburger::Set;

use super::{Expr, Program, Type};

/// A position in [`Scop::inputs`](super::Scop::inputs).
///
/// See [`Scop`](super::Scop) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputId(pub usize);

/// A size, a coefficient or a base pointer.
///
/// See [`Scop`](super::Scop) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// An identifier that no other input has, and no keyword of the set notation.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Where the value comes from.
    pub origin: Origin,
    /// For a pointer, what is known about its target.
    pub provenance: Provenance,
}

impl Input {
    /// An input about whose target nothing is known.
    pub fn new(name: impl Into<String>, ty: Type, origin: Origin) -> Self {
        Self { name: name.into(), ty, origin, provenance: Provenance::Unknown }
    }
}

/// Where the value of an [`Input`] comes from.
///
/// ```
/// use polyloom_scop::{Input, InputId, Origin, Type};
///
/// // `image->width`, where `image` is the first input.
/// let origin = Origin::Load { base: InputId(0), offset: 8, when: "{ : }".parse()? };
/// let width = Input::new("width", Type::I32, origin);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Origin {
    /// The caller passes it. No store of the region can change it: a variable that a pointer may
    /// reach is a `Load` from its address instead.
    Argument,
    /// It is loaded once, before the region. No array that is written may overlap these bytes.
    Load {
        /// The pointer that is followed.
        base: InputId,
        /// Bytes from `base`.
        offset: i64,
        /// A condition on earlier inputs under which the region itself would load the value.
        /// Elsewhere nothing is loaded, the input is zero, and its value does not matter.
        when: Set,
    },
    /// It is computed from earlier inputs, as `a * b` is.
    Computed {
        /// The value. It holds no `Load`, `Affine` or `Holds`.
        value: Expr,
        /// As for `Load`: elsewhere the input is zero, since `value` might trap or overflow.
        when: Set,
    },
    /// It is what a program leaves in its last array, a local `I64` that starts out zero. The program uses
    /// earlier inputs. It writes nothing else, and reads only what the region reads and does not write.
    Survey(Box<Program>),
}

/// What is known about the memory behind a pointer.
///
/// Two different inputs are known to reach disjoint memory if either is `Private`, or if neither
/// is `Unknown`.
///
/// ```
/// use polyloom_scop::Provenance::{Distinct, Unknown};
///
/// assert!(Distinct.excludes(Distinct) && !Distinct.excludes(Unknown));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provenance {
    /// It may point anywhere.
    Unknown,
    /// It is the address of a declared object, or a `restrict` parameter that the function never
    /// assigns. An `Unknown` pointer may still be derived from it.
    Distinct,
    /// It is the address of a local variable that no other pointer can reach.
    Private,
}

impl Provenance {
    /// Whether two different inputs with these provenances cannot overlap where either is written.
    pub fn excludes(self, other: Self) -> bool {
        let either = |kind| self == kind || other == kind;
        either(Self::Private) || !either(Self::Unknown)
    }
}
