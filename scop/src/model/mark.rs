//! The marks by which a schedule tells the backend how to run a loop.

use polyloom_presburger::Id;

/// How to run the first member of the band below a mark node.
///
/// The backend trusts a mark. The optimizer's checker proves what `Parallel`, `Vector`, `Lockstep` and
/// `RegisterTile` claim; the others cannot change a result.
///
/// ```
/// use polyloom_scop::LoopMark;
///
/// assert_eq!(LoopMark::Vector(8).to_id().name(), "vector 8");
/// assert_eq!(LoopMark::from_id(&"parallel".into()), Some(LoopMark::Parallel));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoopMark {
    /// Threads may share the iterations. Each has its own copy of every local array that is used
    /// inside this loop alone.
    Parallel,
    /// The iterations are independent, and run in vectors of this many lanes.
    Vector(u32),
    /// The same, but the children of the sequence below the band take each vector in turn. So one may depend on
    /// what an earlier one does in an earlier iteration.
    Lockstep(u32),
    /// The loop only adds to elements that it does not move over. If the order of the sum is free,
    /// it runs in vectors of this many lanes.
    Sum(u32),
    /// The loop seldom stores, as one does that looks for a maximum. Vectors of this many lanes skip the
    /// iterations in which it would not.
    Search(u32),
    /// The loop has at most this many iterations, and each gets its own code.
    Unroll(u32),
    /// The loops from here down are the steps of a reduction around two unrolled ones: the rows and the
    /// columns of a tile. Each point updates one element of its own, reads no other's, and cannot trap. So
    /// a partial tile may be copied into a whole one, computed there, and copied back.
    RegisterTile,
    /// The loops from here down that are not unrolled request this ahead of its use.
    Prefetch(Prefetch),
}

/// What a loop around accumulators requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prefetch {
    /// Before it starts: the accumulators of the next rows.
    Accumulators,
    /// In each step: one of the next rows of each operand that it reads element by element.
    Rows,
    /// Before it starts: only the start of each of those rows.
    RowStarts,
    /// In each step: the vectors of a later step.
    Panel,
    /// Before it starts: one row of what the copies before it will read next time.
    Copy,
}

impl Prefetch {
    const ALL: [Self; 5] = [Self::Accumulators, Self::Rows, Self::RowStarts, Self::Panel, Self::Copy];

    fn name(self) -> &'static str {
        match self {
            Self::Accumulators => "accumulators",
            Self::Rows => "rows",
            Self::RowStarts => "row starts",
            Self::Panel => "panel",
            Self::Copy => "copy",
        }
    }
}

impl LoopMark {
    /// The identifier of a mark node that says this.
    pub fn to_id(self) -> Id {
        match self {
            Self::Parallel => Id::new("parallel"),
            Self::Vector(lanes) => Id::new(format!("vector {lanes}")),
            Self::Lockstep(lanes) => Id::new(format!("lockstep {lanes}")),
            Self::Sum(lanes) => Id::new(format!("sum {lanes}")),
            Self::Search(lanes) => Id::new(format!("search {lanes}")),
            Self::Unroll(count) => Id::new(format!("unroll {count}")),
            Self::RegisterTile => Id::new("register tile"),
            Self::Prefetch(what) => Id::new(format!("prefetch {}", what.name())),
        }
    }

    /// What a mark node says, if it is one of these marks.
    pub fn from_id(id: &Id) -> Option<Self> {
        let count = |text: &str| text.parse().ok().filter(|count| (1..=1024).contains(count));
        match id.name().split_once(' ') {
            None if id.name() == "parallel" => Some(Self::Parallel),
            Some(("vector", lanes)) => count(lanes).map(Self::Vector),
            Some(("lockstep", lanes)) => count(lanes).map(Self::Lockstep),
            Some(("sum", lanes)) => count(lanes).map(Self::Sum),
            Some(("search", lanes)) => count(lanes).map(Self::Search),
            Some(("unroll", times)) => count(times).map(Self::Unroll),
            Some(("register", "tile")) => Some(Self::RegisterTile),
            Some(("prefetch", name)) => {
                Prefetch::ALL.into_iter().find(|it| it.name() == name).map(Self::Prefetch)
            }
            _ => None,
        }
    }
}
