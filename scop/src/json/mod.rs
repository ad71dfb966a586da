//! polyloom's own file format, which holds a whole [`Scop`] and its optimized versions as JSON.
//!
//! ```
//! use polyloom_scop::json::{self, Document};
//! use polyloom_scop::{Type, builder::Builder};
//!
//! let b = Builder::new();
//! let n = b.parameter("n");
//! let x = b.array("x", Type::F64, [n]);
//! b.for_range("i", 0, n, |i| b.assign(x.at(i), 2.0 * x.at(i)));
//! let text = Document::new("twice", b.finish()?, Vec::new()).to_string();
//! assert_eq!(json::read(&text)?[0].scop.program.arrays[0].name, "x");
//!
//! let error = json::read(&text.replace("0 <= i < n", "0 <= i < m")).unwrap_err();
//! assert_eq!(error.cause(), "unknown identifier `m`");
//! # Ok::<(), polyloom_scop::Error>(())
//! ```

mod expression;
mod read;
mod write;

use polyloom_presburger::Location;

use crate::error::Result;
use crate::located::Text;
use crate::{AccessKind, Provenance, Scop, Type, Version};

const FORMAT: &str = "polyloom-scop";
const VERSION: u32 = 1;

const TYPES: [(&str, Type); 12] = [
    ("bool", Type::Bool),
    ("i8", Type::I8),
    ("i16", Type::I16),
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("u8", Type::U8),
    ("u16", Type::U16),
    ("u32", Type::U32),
    ("u64", Type::U64),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("pointer", Type::Pointer),
];
const PROVENANCES: [(&str, Provenance); 3] =
    [("unknown", Provenance::Unknown), ("distinct", Provenance::Distinct), ("private", Provenance::Private)];
const KINDS: [(&str, AccessKind); 3] =
    [("read", AccessKind::Read), ("write", AccessKind::Write), ("may_write", AccessKind::MayWrite)];

fn name_in<T: PartialEq>(table: &[(&'static str, T)], item: T) -> &'static str {
    table.iter().find(|entry| entry.1 == item).expect("the table has every variant").0
}

/// One region of a file. It prints as the text that [`read`] takes.
///
/// See the [module](self) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Document {
    /// The name of the function that is generated for it.
    pub name: String,
    /// The region as it was written.
    pub scop: Scop,
    /// What the optimizer made of it, if anything.
    pub versions: Vec<Version>,
    /// Where in the text it begins, and then where each version does; empty unless it was read.
    pub locations: Vec<Location>,
}

impl Document {
    /// A document from its parts.
    pub fn new(name: impl Into<String>, scop: Scop, versions: Vec<Version>) -> Self {
        Self { name: name.into(), scop, versions, locations: Vec::new() }
    }
}

/// The documents that follow each other in a text.
///
/// Each has passed [`Scop::validate`] and [`Version::validate`]. That a version computes what its
/// region does is for the optimizer's checker to prove. A statement's line is its line in the text.
///
/// # Errors
/// Gives the line, the column and the cause.
pub fn read(text: &str) -> Result<Vec<Document>> {
    Text::new(text).values()?.into_iter().map(read::document).collect()
}
