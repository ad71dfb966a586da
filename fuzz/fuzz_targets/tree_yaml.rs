//! Any text gives a tree or an error with a position, and a printed tree reads back the same.

#![no_main]

use polyloom_presburger::Budget;
use polyloom_schedule_tree::{Error, ScheduleTree, yaml};

fn round_trip(tree: &ScheduleTree) -> Result<(), Error> {
    let reread: ScheduleTree = tree.to_string().parse()?;
    assert!(tree.flat_schedule()?.is_equal(&reread.flat_schedule()?)?, "{tree}\nbecame\n{reread}");
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let budget = Budget::new().with_steps(200_000);
    if let Err(error) = yaml::parse_literals(text) {
        assert!(error.location().is_some(), "{error}");
    }
    match budget.run(|| text.parse::<ScheduleTree>()) {
        Err(error) => assert!(error.location().is_some(), "{error}"),
        Ok(tree) => {
            if let Err(error) = budget.run(|| round_trip(&tree)) {
                assert!(error.is_budget_exhausted(), "{error}\n{tree}");
            }
        }
    }
});
