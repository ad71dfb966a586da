//! Bands: groups of consecutive loops.

use polyloom_presburger::{Set, UnionPwAff};

/// How the loop generator scans a band member.
///
/// ```
/// use polyloom_schedule_tree::{LoopType, Member};
///
/// let member = Member::new("{ S[i] -> [(i mod 4)] }".parse()?).with_loop_type(LoopType::Unroll);
/// assert_eq!(member.loop_type, LoopType::Unroll);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoopType {
    /// The generator chooses.
    #[default]
    Default,
    /// Statements share one loop, with conditions inside it.
    Atomic,
    /// The loop is cut wherever the set of statements changes, so that it needs no conditions.
    Separate,
    /// There is no loop, but a copy of the body for each value.
    Unroll,
}

impl LoopType {
    /// The types that are options in isl's notation, with their names there.
    pub(crate) const NAMED: [(LoopType, &str); 3] =
        [(Self::Atomic, "atomic"), (Self::Separate, "separate"), (Self::Unroll, "unroll")];
}

/// One loop of a band.
///
/// ```
/// use polyloom_schedule_tree::Member;
///
/// let member = Member::new("{ S[i, j] -> [(i + j)] }".parse()?).with_coincident(true);
/// assert!(member.coincident);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// The value of each instance, an integer; instances run in increasing order of it.
    pub schedule: UnionPwAff,
    /// Whether instances with different values are independent, given equal outer values.
    pub coincident: bool,
    /// How to scan it outside the isolated part of the band.
    pub loop_type: LoopType,
    /// How to scan it inside the isolated part of the band.
    pub isolated_loop_type: LoopType,
}

impl Member {
    /// A member that is not coincident and has no options.
    pub fn new(schedule: UnionPwAff) -> Self {
        let (loop_type, isolated_loop_type) = Default::default();
        Self { schedule, coincident: false, loop_type, isolated_loop_type }
    }

    /// Sets [`Member::coincident`].
    #[must_use]
    pub fn with_coincident(self, coincident: bool) -> Self {
        Self { coincident, ..self }
    }

    /// Sets [`Member::loop_type`].
    #[must_use]
    pub fn with_loop_type(self, loop_type: LoopType) -> Self {
        Self { loop_type, ..self }
    }

    /// Sets [`Member::isolated_loop_type`].
    #[must_use]
    pub fn with_isolated_loop_type(self, isolated_loop_type: LoopType) -> Self {
        Self { isolated_loop_type, ..self }
    }
}

impl From<UnionPwAff> for Member {
    fn from(schedule: UnionPwAff) -> Self {
        Self::new(schedule)
    }
}

/// Consecutive loops: instances run in the lexicographic order of their members' values.
///
/// ```
/// use polyloom_schedule_tree::Band;
///
/// let members = ["{ S[i, j] -> [(j)] }".parse()?, "{ S[i, j] -> [(i)] }".parse()?];
/// let band = Band::new(members).with_permutable(true);
/// assert_eq!(band.members.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Band {
    /// The members, outermost first.
    pub members: Vec<Member>,
    /// Whether the members may be permuted, and so tiled.
    pub permutable: bool,
    /// The part of the band that gets code of its own, such as its full tiles: a set with one
    /// dimension for each outer band member, followed by one for each member of this band.
    pub isolate: Option<Set>,
}

impl Band {
    /// A band of the given functions, with no flags and no options.
    pub fn new(schedules: impl IntoIterator<Item = UnionPwAff>) -> Self {
        Self::from_members(schedules.into_iter().map(Member::new))
    }

    /// A band of the given members that is not permutable and isolates nothing.
    pub fn from_members(members: impl IntoIterator<Item = Member>) -> Self {
        Self { members: members.into_iter().collect(), permutable: false, isolate: None }
    }

    /// Sets [`Band::permutable`].
    #[must_use]
    pub fn with_permutable(self, permutable: bool) -> Self {
        Self { permutable, ..self }
    }

    /// Sets [`Band::isolate`].
    #[must_use]
    pub fn with_isolate(self, isolate: Set) -> Self {
        Self { isolate: Some(isolate), ..self }
    }
}
