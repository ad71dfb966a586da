//! Runs the engine under the thread's budget, without the interpreter's lock, and with an ear for signals.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use polyloom::presburger::Budget;
use pyo3::prelude::*;

use crate::failure::{BudgetError, Error, Result};

/// The time between two looks at the signals. Each takes the interpreter's lock.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(40);

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// What happens to the interpreter's lock during a call.
#[derive(Clone, Copy)]
pub enum Lock {
    /// For calls that only look at a value: getting the lock back could take far longer than they do.
    Held,
    Released,
}

/// What is left of a `with budget(...)` block and of those around it.
#[derive(Clone, Copy, Default)]
struct Limits {
    /// In terms of [`Budget::steps_taken`].
    last_step: Option<u64>,
    deadline: Option<Instant>,
    memory: Option<u64>,
}

thread_local! {
    static BLOCKS: RefCell<Vec<Limits>> = const { RefCell::new(Vec::new()) };
    /// `None` until a call has run long enough to ask for the time.
    static NEXT_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What a signal handler raised during this call.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

fn current_limits() -> Limits {
    BLOCKS.with_borrow(|blocks| blocks.last().copied().unwrap_or_default())
}

fn tighter<T: Ord>(outer: Option<T>, inner: Option<T>) -> Option<T> {
    outer.into_iter().chain(inner).min()
}

/// Starts a block of this thread. The limits of enclosing blocks hold too.
#[pyfunction]
pub fn push_budget(steps: Option<u64>, seconds: Option<f64>, memory: Option<u64>) {
    // More than a `Duration` holds is no limit.
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let outer = current_limits();
    let limits = Limits {
        last_step: tighter(outer.last_step, steps.map(|steps| steps.saturating_add(Budget::steps_taken()))),
        deadline: tighter(outer.deadline, timeout.and_then(|timeout| Instant::now().checked_add(timeout))),
        memory: tighter(outer.memory, memory),
    };
    BLOCKS.with_borrow_mut(|blocks| blocks.push(limits));
}

/// Ends the innermost block of this thread.
#[pyfunction]
pub fn pop_budget() {
    BLOCKS.with_borrow_mut(Vec::pop);
}

/// Runs the signal handlers now and then. Once one has raised, the answer stays yes.
fn is_interrupted() -> bool {
    let now = Instant::now();
    match NEXT_LOOK.get() {
        _ if RAISED.with_borrow(Option::is_some) => return true,
        Some(due) if now < due => return false,
        Some(_) => RAISED.set(Python::try_attach(|py| py.check_signals().err()).flatten()),
        None => {}
    }
    NEXT_LOOK.set(Some(Instant::now() + SIGNAL_INTERVAL));
    RAISED.with_borrow(Option::is_some)
}

pub fn run<T: Send>(py: Python, lock: Lock, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let Limits { last_step, deadline, memory } = current_limits();
    let mut budget =
        Budget::new().with_memory(memory.unwrap_or(Budget::DEFAULT_MEMORY)).with_cancel_test(is_interrupted);
    if let Some(last_step) = last_step {
        budget = budget.with_steps(last_step.saturating_sub(Budget::steps_taken()));
    }
    if let Some(deadline) = deadline {
        budget = budget.with_deadline(deadline);
    }
    NEXT_LOOK.set(None);
    let result = match lock {
        Lock::Held => budget.run(work),
        Lock::Released => py.detach(|| budget.run(work)),
    };
    RAISED.take().map_or_else(|| Ok(result?), Err)
}

/// Runs work whose stages have threads of their own, where the budget of this one does not hold.
///
/// It gets the budget for each stage, of at most `steps`. This thread watches the signals and the deadline. It
/// does not wait for cancelled work to wind down, as a stage may be waiting for another program.
pub fn run_in_stages<T: Send + 'static>(
    py: Python,
    steps: u64,
    work: impl FnOnce(Budget) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let Limits { last_step, deadline, memory } = current_limits();
    let is_cancelled = Arc::new(AtomicBool::new(false));
    let budget = Budget::new()
        .with_steps(last_step.map_or(steps, |last| last.saturating_sub(Budget::steps_taken()).min(steps)))
        .with_memory(memory.unwrap_or(Budget::DEFAULT_MEMORY))
        .with_cancel_flag(is_cancelled.clone());
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || _ = sender.send(work(budget)))?;
    let result = py.detach(move || {
        loop {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(BudgetError::new_err("the deadline has passed"));
            }
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return Ok(result?),
                Err(RecvTimeoutError::Timeout) => Python::try_attach(|py| py.check_signals()).transpose()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::new_err("internal error; please report it, with this input"));
                }
            };
        }
    });
    is_cancelled.store(true, Ordering::Relaxed);
    result
}
