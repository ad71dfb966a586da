//! `polyloom flow`.

use polyloom::scheduling::dataflow::Accesses;

pub use crate::job::Job as Args;

pub fn run(job: &Args) -> crate::Outcome {
    job.run(Accesses::from_yaml, |(accesses, order)| accesses.flow(order))
}
