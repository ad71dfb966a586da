//! Any script runs or is refused, statement by statement: no panic, and a printed set reads back.

#![no_main]

use polyloom::calc::{Calculator, Grouping, Value, statements};
use polyloom::presburger::Budget;

libfuzzer_sys::fuzz_target!(|script: &str| {
    let budget = Budget::new().with_steps(20_000);
    let grouping = if script.len().is_multiple_of(2) { Grouping::Precedence } else { Grouping::LeftToRight };
    let mut calculator = Calculator::new().with_grouping(grouping);
    for statement in statements(script) {
        let Ok(Some(answer)) = budget.run(|| calculator.run(&statement)) else { continue };
        let printed = format!("{};", answer.value);
        if let Value::Set(_) | Value::Map(_) = answer.value {
            let again = budget.run(|| calculator.run(&statements(&printed).next().unwrap()));
            // A computed value may pass the limits of a text.
            let is_excused = |cause: &str| {
                ["may have", "limited to", "expands to"].iter().any(|words| cause.contains(words))
            };
            assert!(
                again.err().is_none_or(|error| error.is_budget_exhausted() || is_excused(error.cause())),
                "{printed}"
            );
        }
    }
});
