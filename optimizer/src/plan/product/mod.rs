//! Products: statements `C = f(C, A, B)` in which `A` ignores the columns and `B` ignores the rows.
//!
//! That one rule covers every loop order, transposes, batches, contractions, convolutions and
//! semirings. Such a statement gets the loop nest of BLIS (Van Zee and van de Geijn, TOMS 2015),
//! made of ordinary tiles, extension nodes and marks.

mod attach;
mod blocking;
mod border;
mod detect;
mod factorization;
mod nest;
mod pack;
mod pivots;
mod table;

pub use attach::ProductNest;
