//! JSCoP, the format in which Polly exports and imports regions.
//!
//! It has domains, accesses and a flat schedule, and no statement bodies. So such a region can be
//! analysed and rescheduled, but gives no code.
//!
//! ```
//! use polyloom_scop::jscop;
//!
//! let text = r#"{
//!   "name": "fill", "context": "[n] -> { : }",
//!   "arrays": [{ "name": "A", "sizes": ["*", "64"], "type": "float" }],
//!   "statements": [{
//!     "name": "S",
//!     "domain": "[n] -> { S[i, j] : 0 <= i < 64 and 0 <= j < n }",
//!     "schedule": "{ S[i, j] -> [i, j] }",
//!     "accesses": [{ "kind": "write", "relation": "{ S[i, j] -> A[j, i] }" }]
//!   }]
//! }"#;
//! let region = &jscop::read(text)?[0];
//! let outer = region.scop().program.schedule.cursor().child(0)?;
//! let interchanged = outer.sink()?.tree();
//! assert!(region.write_with(&interchanged)?.contains("S[i, j] -> [(j), (i)]"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod read;
mod times;
mod write;

use polyloom_presburger::Location;
use polyloom_schedule_tree::ScheduleTree;

use crate::error::Result;
use crate::located::Text;
use crate::{Scop, Type, Version};

/// The names of LLVM's types. It has no unsigned ones.
const TYPES: [(&str, Type); 6] = [
    ("double", Type::F64),
    ("float", Type::F32),
    ("i8", Type::I8),
    ("i16", Type::I16),
    ("i32", Type::I32),
    ("i64", Type::I64),
];

/// One region that was read. See the [module](self) for an example.
#[derive(Clone, Debug)]
pub struct Region {
    scop: Scop,
    /// All that was read, since Polly takes back only its own words.
    json: serde_json::Value,
    location: Location,
    schedule_locations: Vec<Location>,
}

impl Region {
    /// Its name.
    pub fn name(&self) -> &str {
        self.json["name"].as_str().unwrap_or_default()
    }

    /// Its model. Every write is a [`MayWrite`](crate::AccessKind::MayWrite), since the format does
    /// not say which are certain; and a statement's line is its line in the text.
    pub fn scop(&self) -> &Scop {
        &self.scop
    }

    /// Whether it was written by this module, so that its schedule is a chosen one.
    pub fn is_scheduled(&self) -> bool {
        self.json["scheduled"] == true
    }

    /// Where in the text it begins.
    pub fn location(&self) -> Location {
        self.location
    }

    /// Where in the text the schedule of a statement is.
    pub fn schedule_location(&self, statement: &str) -> Option<Location> {
        let position = self.scop.program.statements.iter().position(|other| other.name == statement)?;
        Some(self.schedule_locations[position])
    }

    /// The region with another order of its instances. All else keeps its words, so Polly can
    /// import the result. Nothing checks the order against the dependences here.
    ///
    /// # Errors
    /// If the tree runs other instances than the region's, or the budget runs out.
    pub fn write_with(&self, schedule: &ScheduleTree) -> Result<String> {
        write::rescheduled(self, schedule)
    }
}

/// The regions that follow each other in a text; Polly writes one. Each has passed [`Scop::validate`].
///
/// # Errors
/// Gives the line, the column and the cause.
pub fn read(text: &str) -> Result<Vec<Region>> {
    Text::new(text).values()?.into_iter().map(read::region).collect()
}

/// A version of a region as JSCoP, with its buffers and copy statements. Bodies and marks are lost,
/// and the assumptions and the version's condition join the context.
///
/// A statement whose instances run several times, as a copy's may, gets more dimensions that tell
/// the runs apart.
///
/// # Errors
/// If the budget runs out.
pub fn write(name: &str, scop: &Scop, version: &Version) -> Result<String> {
    write::version(name, scop, version)
}
