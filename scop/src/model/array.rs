//! Arrays and their layout in memory.

use polyloom_presburger::PwAff;

use super::{InputId, Type};

/// A position in [`Program::arrays`](super::Program::arrays).
///
/// See [`Scop`](super::Scop) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArrayId(pub usize);

/// A row-major array. A scalar that the region writes is an array with no dimension.
///
/// ```
/// use polyloom_scop::{Array, Storage, Type};
///
/// let row = Array::new("row", Type::F32, vec![Some("[n] -> { [(n + 1)] }".parse()?)], Storage::Local);
/// assert!(row.rank() == 1 && !row.live_out);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Array {
    /// An identifier: the name of the tuple that access relations map to.
    pub name: String,
    /// The type of an element.
    pub element: Type,
    /// The size of each dimension as a function of the parameters, outermost first. Only the
    /// outermost size of an array in `Memory` may be unknown, or those that its [`Layout`] does without, or any in a program without bodies.
    /// Under the region's assumptions every
    /// other subscript lies in `0..size`, so different subscripts name different elements.
    pub extents: Vec<Option<PwAff>>,
    /// Where the elements are.
    pub storage: Storage,
    /// How subscripts lead to an element in `Memory`.
    pub layout: Layout,
    /// Whether what the region leaves in it may be read afterwards.
    pub live_out: bool,
    /// Whether it stands for a variable of a vector type, with one element for each lane.
    pub is_vector: bool,
    /// Whether each thread has its own copy: no value enters, leaves or crosses an iteration of a
    /// parallel loop.
    pub is_private: bool,
}

impl Array {
    /// An array that is live after the region exactly if it is in `Memory`.
    pub fn new(
        name: impl Into<String>,
        element: Type,
        extents: Vec<Option<PwAff>>,
        storage: Storage,
    ) -> Self {
        let live_out = matches!(storage, Storage::Memory { .. });
        let layout = Layout::Dense;
        Self {
            name: name.into(),
            element,
            extents,
            storage,
            layout,
            live_out,
            is_vector: false,
            is_private: false,
        }
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// The size of a dimension, if it is the same for all parameters.
    pub fn constant_extent(&self, dimension: usize) -> Option<i64> {
        let pieces = self.extents.get(dimension)?.as_ref()?.pieces();
        let mut sizes = pieces.iter().map(|piece| piece.1.as_constant()?.to_integer().to_i64());
        let first = sizes.next()?;
        sizes.all(|other| other == first).then_some(first)?
    }
}

/// How the subscripts of an [`Array`] in memory lead to an element. Generated code tests that no two
/// lead to the same one, if the array is written.
///
/// See [`Array`] for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Row-major, by the extents.
    Dense,
    /// The position is the sum of the subscripts, each but the last times the input in its place here.
    /// Those may be any integers, and no extent is known.
    Strided(Vec<InputId>),
    /// `base + offset` is a table of pointers, and the first subscript picks one. The others are dense.
    /// The first two extents are not known.
    Rows {
        /// Bytes from each pointer to its first element.
        offset: i64,
    },
}

/// Where the elements of an [`Array`] are.
///
/// See [`Scop`](super::Scop) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// The caller's memory: the element at row-major position `p` is at `base + offset + p * pitch`.
    ///
    /// Arrays with the same `base` and `pitch` whose bytes within one pitch differ, such as the
    /// fields of an array of structs, are known to be disjoint.
    Memory {
        /// The pointer to it.
        base: InputId,
        /// Bytes from `base` to the element whose subscripts are all zero.
        offset: i64,
        /// Bytes from one element to the next; at least the size of an element.
        pitch: u32,
    },
    /// Memory that generated code provides for one run of the region.
    Local,
    /// Like `Local`, but its rows are whole vectors, so a load may include lanes that no statement
    /// has written. It starts out zero.
    Padded,
}
