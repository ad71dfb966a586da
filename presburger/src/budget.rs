//! Bounds on the work and the memory of a scope.
//!
//! Each thread has two counters. Algorithms add to the *steps* as they go. The *bytes held* go up
//! and down with the buffers of rows, the big numbers and the disjuncts that the thread makes and
//! drops, so no algorithm has to know what it keeps. Allocation cannot fail: passing a limit only
//! makes the next [`tick`] fail. Neither counter depends on the allocator or the clock, so a call
//! fails at the same place on every run.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Result};

/// The steps between two looks at the clock and the cancel flags.
const POLL_INTERVAL: u64 = 256;

/// Limits on the work done on this thread inside [`Budget::run`].
///
/// A step is about one pivot of a small tableau; large rows and big numbers cost more. Memory is
/// what the values made inside the run take while they live. Both are counted alike on every run.
///
/// ```
/// # use polyloom_presburger::{Budget, Set};
/// let line: Set = "{ [i] : 0 <= i < 1000000000000 }".parse()?;
/// let error = Budget::new().with_steps(10_000).run(|| line.points()).unwrap_err();
/// assert!(error.is_budget_exhausted());
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Budget {
    steps: Option<u64>,
    memory: u64,
    deadline: Option<Instant>,
    cancel: Option<Arc<AtomicBool>>,
    cancel_test: Option<fn() -> bool>,
}

thread_local! {
    static SPENT: Cell<u64> = const { Cell::new(0) };
    /// The value of `SPENT` past which the scopes must be checked.
    static CHECKPOINT: Cell<u64> = const { Cell::new(u64::MAX) };
    /// The bytes made on this thread less those dropped on it, which may have been made on another.
    static HELD: Cell<i64> = const { Cell::new(0) };
    /// The value of `HELD` past which the scopes must be checked.
    static CEILING: Cell<i64> = const { Cell::new(i64::MAX) };
    static SCOPES: RefCell<Vec<Scope>> = const { RefCell::new(Vec::new()) };
}

/// A budget that is being run.
struct Scope {
    budget: Budget,
    /// The last value of `SPENT` that it allows.
    last_step: u64,
    /// The last value of `HELD` that it allows.
    last_byte: i64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: None, memory: Self::DEFAULT_MEMORY, deadline: None, cancel: None, cancel_test: None }
    }
}

impl Budget {
    /// The bytes that a budget allows unless it is told otherwise: 1 GiB.
    pub const DEFAULT_MEMORY: u64 = 1 << 30;

    /// A budget whose only limit is [`DEFAULT_MEMORY`](Self::DEFAULT_MEMORY).
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows each run at most `steps`.
    #[must_use]
    pub fn with_steps(self, steps: u64) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// Allows the values that each run makes to take at most `bytes` at a time.
    #[must_use]
    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory: bytes, ..self }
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

    /// Ends the work once `is_cancelled` says so. The working thread calls it every few hundred
    /// steps, and it may use the engine itself, as an interpreter's signal handlers might.
    ///
    /// ```
    /// # use polyloom_presburger::{Budget, ErrorKind, Set};
    /// let line: Set = "{ [i, i] : 0 <= i < 1000000000000 }".parse()?;
    /// let budget = Budget::new().with_cancel_test(|| Budget::steps_taken() > 10_000);
    /// assert_eq!(budget.run(|| line.points()).unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok::<(), polyloom_presburger::Error>(())
    /// ```
    #[must_use]
    pub fn with_cancel_test(self, is_cancelled: fn() -> bool) -> Self {
        Self { cancel_test: Some(is_cancelled), ..self }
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
        let scope = Scope {
            budget: self.clone(),
            last_step: self.steps.map_or(u64::MAX, |steps| steps.saturating_add(SPENT.get())),
            last_byte: HELD.get().saturating_add_unsigned(self.memory),
        };
        SCOPES.with_borrow_mut(|scopes| scopes.push(scope));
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
    if spent > CHECKPOINT.get() { check_or_refund(spent, steps) } else { Ok(()) }
}

/// Work that is refused is not done. It uses up the tightest scope at most, so that no lump of
/// steps fills the counter and leaves later scopes without a limit.
#[cold]
fn check_or_refund(spent: u64, steps: u64) -> Result<()> {
    check_scopes(spent).inspect_err(|_| {
        let tightest = SCOPES.with_borrow(|scopes| scopes.iter().map(|scope| scope.last_step).min());
        SPENT.set(tightest.filter(|last| spent > *last).map_or(spent - steps, |last| last + 1));
        CHECKPOINT.set(0);
    })
}

fn check_scopes(spent: u64) -> Result<()> {
    // The scopes are not borrowed during a test, which may open one.
    let test_at = |depth: usize| SCOPES.with_borrow(|scopes| Some(scopes.get(depth)?.budget.cancel_test));
    if (0..).map_while(test_at).flatten().any(|is_cancelled| is_cancelled()) {
        return Err(cancelled());
    }
    SCOPES.with_borrow(|scopes| {
        let (mut checkpoint, mut ceiling) = (spent.saturating_add(POLL_INTERVAL), i64::MAX);
        for Scope { budget, last_step, last_byte } in scopes {
            if spent > *last_step {
                return Err(Error::new(ErrorKind::OutOfSteps, "the step budget is exhausted"));
            }
            if HELD.get() > *last_byte {
                return Err(out_of_memory());
            }
            if budget.cancel.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                return Err(cancelled());
            }
            if budget.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(Error::new(ErrorKind::DeadlinePassed, "the deadline has passed"));
            }
            (checkpoint, ceiling) = (checkpoint.min(*last_step), ceiling.min(*last_byte));
        }
        CHECKPOINT.set(checkpoint);
        CEILING.set(ceiling);
        Ok(())
    })
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the work was cancelled")
}

fn out_of_memory() -> Error {
    Error::new(ErrorKind::OutOfMemory, "the memory budget is exhausted")
}

/// Counts memory that was allocated. If it is too much, the next [`tick`] fails.
#[inline]
pub(crate) fn hold(bytes: usize) {
    let held = HELD.get().wrapping_add(bytes as i64);
    HELD.set(held);
    if held > CEILING.get() {
        CHECKPOINT.set(0);
    }
}

/// Takes back a [`hold`].
#[inline]
pub(crate) fn release(bytes: usize) {
    HELD.set(HELD.get().wrapping_sub(bytes as i64));
}

/// Memory that counts against the budgets of this thread until this value is dropped.
///
/// Sets, functions and numbers count by themselves. Keep a charge beside any other list that can blow up.
///
/// ```
/// # use polyloom_presburger::{Budget, Charge};
/// Budget::new().with_memory(1000).run(|| {
///     let mut charge = Charge::default();
///     assert!(charge.grow(600).is_ok() && charge.grow(600).is_err());
///     drop(charge);
///     assert!(Charge::default().grow(1000).is_ok());
/// });
/// ```
#[derive(Debug, Default)]
pub struct Charge(usize);

impl Charge {
    /// For memory that is already allocated.
    pub(crate) fn unchecked(bytes: usize) -> Self {
        hold(bytes);
        Self(bytes)
    }

    /// Adds `bytes` that are about to be allocated, or fails if they do not fit.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        let held = HELD.get().checked_add_unsigned(bytes as u64).ok_or_else(out_of_memory)?;
        if SCOPES.with_borrow(|scopes| scopes.iter().any(|scope| held > scope.last_byte)) {
            return Err(out_of_memory());
        }
        hold(bytes);
        self.0 += bytes;
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        release(self.0);
    }
}

/// The result of `work`, unless it needs more than `steps`.
pub(crate) fn within<T>(steps: u64, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    match Budget::new().with_memory(u64::MAX).with_steps(steps).run(work) {
        // The tick fails if it was an enclosing budget that ran out.
        Err(error) if error.kind() == ErrorKind::OutOfSteps => tick(1).map(|()| None),
        result => result.map(Some),
    }
}
