//! Bounds on the work of a scope.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Result};

/// The steps between two looks at the clock and the cancel flags.
const POLL_INTERVAL: u64 = 256;

/// Limits on the work done on this thread inside [`Budget::run`].
///
/// A step is about one pivot of a small tableau. Large rows, big numbers and new memory cost
/// more steps, so steps bound both time and memory. They are counted alike on every run.
///
/// ```
/// # use polyloom_presburger::{Budget, Set};
/// let line: Set = "{ [i] : 0 <= i < 1000000000000 }".parse()?;
/// let error = Budget::new().with_steps(10_000).run(|| line.points()).unwrap_err();
/// assert!(error.is_budget_exhausted());
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Budget {
    steps: Option<u64>,
    deadline: Option<Instant>,
    cancel: Option<Arc<AtomicBool>>,
}

thread_local! {
    static SPENT: Cell<u64> = const { Cell::new(0) };
    /// The value of `SPENT` past which the scopes must be checked.
    static CHECKPOINT: Cell<u64> = const { Cell::new(u64::MAX) };
    /// The open scopes, with `steps` as the last value of `SPENT` that they allow.
    static SCOPES: RefCell<Vec<Budget>> = const { RefCell::new(Vec::new()) };
}

impl Budget {
    /// A budget without limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows each run at most `steps`.
    #[must_use]
    pub fn with_steps(self, steps: u64) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// Ends the work at `deadline`.
    #[must_use]
    pub fn with_deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Ends the work `timeout` from now.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(timeout), ..self }
    }

    /// Ends the work once any thread sets `flag`.
    #[must_use]
    pub fn with_cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// Runs `work` within the limits. Those of enclosing runs hold too.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Close;
        impl Drop for Close {
            fn drop(&mut self) {
                SCOPES.with_borrow_mut(Vec::pop);
                CHECKPOINT.set(0);
            }
        }
        let steps = self.steps.map(|steps| steps.saturating_add(SPENT.get()));
        SCOPES.with_borrow_mut(|scopes| scopes.push(Self { steps, ..self.clone() }));
        CHECKPOINT.set(0);
        let _close = Close;
        work()
    }

    /// The steps that this thread has taken so far.
    pub fn steps_taken() -> u64 {
        SPENT.get()
    }
}

/// Counts `steps` against the budgets of this thread, and fails if one is exhausted.
///
/// Call it in every loop that can blow up.
#[inline]
pub fn tick(steps: u64) -> Result<()> {
    let spent = SPENT.get().saturating_add(steps);
    SPENT.set(spent);
    if spent > CHECKPOINT.get() { check_scopes(spent) } else { Ok(()) }
}

#[cold]
fn check_scopes(spent: u64) -> Result<()> {
    SCOPES.with_borrow(|scopes| {
        let mut checkpoint = spent.saturating_add(POLL_INTERVAL);
        for scope in scopes {
            if scope.steps.is_some_and(|last| spent > last) {
                return Err(Error::new(ErrorKind::OutOfSteps, "the step budget is exhausted"));
            }
            if scope.cancel.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                return Err(Error::new(ErrorKind::Cancelled, "the work was cancelled"));
            }
            if scope.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(Error::new(ErrorKind::DeadlinePassed, "the deadline has passed"));
            }
            checkpoint = checkpoint.min(scope.steps.unwrap_or(u64::MAX));
        }
        CHECKPOINT.set(checkpoint);
        Ok(())
    })
}
