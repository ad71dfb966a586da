//! What a caller decides, and the limits within which each stage runs.

use polyloom_backend::{CDialect, Fusing};
use polyloom_presburger::Budget;
use polyloom_scop::{Target, c::Build};

use crate::{Error, Result, Tuned};

/// The stack for one stage, several times what the limits on nesting allow it to use.
const STACK_BYTES: usize = 256 << 20;

/// How to optimize a program.
///
/// ```
/// use std::time::Duration;
/// use polyloom::{Options, Target};
///
/// let mut options = Options::new(Target::native());
/// options.optimizer.parallel = true;
/// options.budget = options.budget.with_timeout(Duration::from_secs(10));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The target, and what the optimizer may do.
    pub optimizer: polyloom_optimizer::Options,
    /// Whether to fuse multiply-adds. Without it, LLVM IR and Rust output fuse none, and C output
    /// fuses only if the rest of its file may.
    pub contract: bool,
    /// The winners of `polyloom tune`. They count where a C file is optimized into C.
    pub tuned: Tuned,
    /// What the build of a C region asks of C output.
    pub(crate) c: CDialect,
    /// The limits on each stage of each region. By default they are on steps and memory, so results
    /// are reproducible. Stages run on threads of their own, where no other budget holds.
    pub budget: Budget,
}

impl Options {
    /// The steps of the default [`budget`](Self::budget).
    pub const DEFAULT_STEPS: u64 = 200_000_000;

    /// Code that computes the same bits as the original, on one thread.
    pub fn new(target: Target) -> Self {
        let optimizer = polyloom_optimizer::Options::new(target);
        Self {
            optimizer,
            c: CDialect::default(),
            contract: false,
            tuned: Tuned::default(),
            budget: Budget::new().with_steps(Self::DEFAULT_STEPS),
        }
    }

    /// The same, with the liberties that a build gives its compiler, and within its limits.
    pub(crate) fn following(&self, build: &Build) -> Self {
        let mut options = self.clone();
        options.optimizer.target = build.target(&self.optimizer.target);
        options.optimizer.reassociate |= build.reassociates;
        if let Some(level) = build.level {
            let compiler = &mut options.optimizer.compiler;
            compiler.vector_bits = build.vector_bits.min(256);
            // Below -O3, gcc makes vectors only where they need no further code.
            compiler.versions_loops = level >= 3 || level == 2 && build.is_clang;
            options.c.vectorizes = !compiler.versions_loops && self.optimizer.vectorize;
            compiler.fuses =
                !build.forbids_fusing && (build.has_fma && !build.discourages_fusing || self.contract);
            (compiler.reassociates, compiler.has_vector_math) = (build.reassociates, build.reassociates);
        }
        options.optimizer.parallel |= build.has_threads;
        options.optimizer.compiler.has_threads = build.has_threads;
        options.contract &= !build.forbids_fusing;
        options.c.target_attribute.clone_from(&build.target_attribute);
        options.c.rounds_products = build.rounds_products;
        options.c.fusing = match () {
            () if build.forbids_fusing || build.discourages_fusing => Fusing::Never,
            () if build.target_attribute.is_empty() => Fusing::AsInFile,
            () if build.has_fma => Fusing::AsFlagsSay,
            () => Fusing::Never,
        };
        options
    }
}

/// Runs `work` under the budget and on a thread of its own, so that no failure spreads further.
pub(crate) fn within<T: Send>(budget: &Budget, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = thread.spawn_scoped(scope, || budget.run(work));
        let thread = thread.map_err(|error| Error::caused_by(error).prefixed("cannot start a thread: "))?;
        thread.join().unwrap_or_else(|_| Err(Error::new("internal error; please report it, with this input")))
    })
}
