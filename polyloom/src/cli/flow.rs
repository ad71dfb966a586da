//! `polyloom flow`.

use crate::scheduling::dataflow::Accesses;

pub use super::job::Job as Args;

pub fn run(job: &Args) -> super::Outcome {
    job.run(Accesses::from_yaml, |(accesses, order)| accesses.flow(order))
}
