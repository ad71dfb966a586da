//! What is printed reads back as the same set, map or function.

#![no_main]

use polyloom_presburger::{Budget, MultiPwAff, MultiUnionPwAff, Result, UnionMap, UnionPwMultiAff, UnionSet};

/// Checks one type, if `$text` is of that type.
macro_rules! round_trip {
    ($text:expr, $type:ty) => {
        if let Ok(value) = $text.parse::<$type>() {
            let printed = value.to_string();
            assert!(printed.parse::<$type>()?.is_equal(&value)?, "{printed}");
        }
    };
}

fn check(text: &str) -> Result<()> {
    round_trip!(text, UnionSet);
    round_trip!(text, UnionMap);
    round_trip!(text, UnionPwMultiAff);
    round_trip!(text, MultiPwAff);
    round_trip!(text, MultiUnionPwAff);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = Budget::new().with_steps(20_000).run(|| check(text)) {
        assert!(error.is_budget_exhausted(), "{error}");
    }
});
