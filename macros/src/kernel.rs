//! Runs the optimizer and the backend for each vector width.

use polyloom_presburger::{Budget, Set, Space};
use polyloom_scop::{Scop, Target};

use crate::invocation::{Invocation, Library};
use crate::options::Options;
use crate::refusal::{Refusal, Result};

/// Several times what the limits on nesting allow the engine to use.
const STACK_BYTES: usize = 256 << 20;

/// The steps that take as long as the compiler does for one line of a kernel.
const STEPS_PER_LINE: u64 = 100;

/// The code of a nest for one kind of processor.
pub struct Kernel {
    /// The level of x86-64 that it needs, if it is not portable.
    pub level: Option<u8>,
    /// The items of its module.
    pub text: String,
    /// The parameters for which it has a version.
    pub sizes: Set,
    pub report: Vec<String>,
}

/// A [`Refusal`] that can leave its thread.
struct Failure {
    reason: String,
    remedy: String,
}

impl From<Refusal> for Failure {
    fn from(Refusal { reason, remedy, .. }: Refusal) -> Self {
        Self { reason, remedy }
    }
}

/// Does `work` within so many steps, and takes off those that it uses.
pub fn within<T>(steps_left: &mut u64, work: impl FnOnce() -> T) -> T {
    Budget::new().with_steps(*steps_left).run(|| {
        let (before, result) = (Budget::steps_taken(), work());
        *steps_left = steps_left.saturating_sub(Budget::steps_taken() - before);
        result
    })
}

pub fn internal_error() -> Refusal {
    Refusal::new(None, "polyloom had an internal error", "please report it, with this function")
}

/// The levels of x86-64 to make code for, the widest first.
fn levels(options: &Options, invocation: &Invocation) -> Vec<Option<u8>> {
    match options.target.as_deref().map(|name| name.strip_prefix("x86-64-v")?.parse().ok()) {
        _ if !invocation.is_x86_64 => vec![None],
        Some(named) => vec![named],
        None => vec![Some(4), Some(3)],
    }
}

fn optimizer_options(
    level: Option<u8>,
    options: &Options,
    invocation: &Invocation,
) -> polyloom_optimizer::Options {
    // A core with 128 bits and no features to test for stands for all other architectures.
    let name = level.map_or("neon".to_owned(), |level| format!("x86-64-v{level}"));
    let mut optimizer = polyloom_optimizer::Options::new(Target::named(&name).expect("these targets exist"));
    if !invocation.names_processor {
        (optimizer.compiler.vector_bits, optimizer.compiler.widens_lanes) = (128, level.is_none());
    }
    // Only `std` has threads, and a portable way to fuse.
    let has_std = invocation.library == Library::Std;
    optimizer.compiler.fuses = options.contract && (has_std || level.is_some());
    optimizer.has_heap = invocation.library != Library::Core;
    (optimizer.reassociate, optimizer.parallel) = (options.reassociate, options.parallel && has_std);
    optimizer.recipe.clone_from(&options.recipe);
    optimizer
}

/// The kernels that are expected to gain, the widest first. Each is made on a thread of its own within
/// the steps that are left, from which those of the slowest are taken.
pub fn kernels(
    scop: &Scop,
    row_tables: &[usize],
    options: &Options,
    invocation: &Invocation,
    steps_left: &mut u64,
) -> Result<Vec<Kernel>> {
    let steps = *steps_left;
    let results: Vec<_> = std::thread::scope(|scope| {
        let start = |level| {
            let mut optimizer = optimizer_options(level, options, invocation);
            // The rest is for pricing and for the code.
            optimizer.steps = steps / 4 * 3;
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                let mut left = steps;
                let result = within(&mut left, || kernel(scop, row_tables, level, &optimizer));
                (result.map_err(Failure::from), left)
            })
        };
        let threads: Vec<_> = levels(options, invocation).into_iter().map(start).collect();
        let finished = threads.into_iter().map(|thread| thread.ok().and_then(|thread| thread.join().ok()));
        finished.map(|result| result.unwrap_or_else(|| (Err(internal_error().into()), steps))).collect()
    });
    *steps_left = results.iter().map(|(_, left)| *left).fold(steps, u64::min);
    let (mut kernels, mut failures) = (Vec::new(), Vec::new());
    for (result, _) in results {
        match result {
            Ok(kernel) => kernels.push(kernel),
            Err(failure) => failures.push(failure),
        }
    }
    match failures.into_iter().next() {
        Some(Failure { reason, remedy }) if kernels.is_empty() => Err(Refusal::new(None, reason, remedy)),
        _ => Ok(kernels),
    }
}

fn kernel(
    scop: &Scop,
    row_tables: &[usize],
    level: Option<u8>,
    options: &polyloom_optimizer::Options,
) -> Result<Kernel> {
    let before = Budget::steps_taken();
    let found = polyloom_optimizer::optimize(scop, options)
        .map_err(|it| Refusal::of_engine(it.is_budget_exhausted(), it))?;
    if !found.profitable {
        return Err(no_gain(&found.remarks));
    }
    let mut lowering = polyloom_backend::Options::new("kernel", options.target.clone());
    (lowering.contract, lowering.reassociate) = (options.compiler.fuses, options.reassociate);
    let text = polyloom_backend::embedded_rust(scop, &found.versions, &lowering, row_tables)
        .map_err(|it| Refusal::of_engine(it.is_budget_exhausted(), it))?;
    polyloom_presburger::tick(STEPS_PER_LINE * text.lines().count() as u64)?;
    let sizes = found
        .versions
        .iter()
        .try_fold(Set::empty(&Space::unit()), |all, version| all.union(&version.condition))?;
    // Obstacles name statements by their lines, which those of the builder lack.
    let done = found.remarks.into_iter().filter(|remark| !remark.is_missed);
    let mut report: Vec<_> = done.map(|remark| remark.message).collect();
    report.push(format!("took {} steps", Budget::steps_taken() - before));
    Ok(Kernel { level, text, sizes, report })
}

fn no_gain(remarks: &[polyloom_optimizer::Remark]) -> Refusal {
    const NO_GAIN: &str = "no other code is estimated to be faster";
    if remarks.iter().any(|remark| remark.help.as_ref().is_some_and(|help| help.contains("budget"))) {
        return Refusal::of_engine(true, "");
    }
    if remarks.iter().any(|remark| remark.message.starts_with("not vectorized")) {
        let remedy =
            "put a loop of independent iterations around it, or let the option `reassociate` reorder a sum";
        return Refusal::new(
            None,
            format!("{NO_GAIN}, since each iteration waits for an earlier one"),
            remedy,
        );
    }
    Refusal::new(None, NO_GAIN, "keep it so, with `#[allow(deprecated)]` on the loop")
}
