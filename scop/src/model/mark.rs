//! The marks by which a schedule tells the backend how to run a loop.

use polyloom_presburger::Id;

/// How to run the first member of the band below a mark node.
///
/// The backend trusts a mark. The optimizer's checker proves that the iterations of a `Parallel` or
/// `Vector` loop are independent; the other two are hints that the backend tests itself.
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
    /// The loop only adds to elements that it does not move over. If the order of the sum is free,
    /// it runs in vectors of this many lanes.
    Sum(u32),
    /// The loop has at most this many iterations, and each gets its own code.
    Unroll(u32),
}

impl LoopMark {
    /// The identifier of a mark node that says this.
    pub fn to_id(self) -> Id {
        match self {
            Self::Parallel => Id::new("parallel"),
            Self::Vector(lanes) => Id::new(format!("vector {lanes}")),
            Self::Sum(lanes) => Id::new(format!("sum {lanes}")),
            Self::Unroll(count) => Id::new(format!("unroll {count}")),
        }
    }

    /// What a mark node says, if it is one of these marks.
    pub fn from_id(id: &Id) -> Option<Self> {
        let count = |text: &str| text.parse().ok().filter(|count| (1..=1024).contains(count));
        match id.name().split_once(' ') {
            None if id.name() == "parallel" => Some(Self::Parallel),
            Some(("vector", lanes)) => count(lanes).map(Self::Vector),
            Some(("sum", lanes)) => count(lanes).map(Self::Sum),
            Some(("unroll", times)) => count(times).map(Self::Unroll),
            _ => None,
        }
    }
}
