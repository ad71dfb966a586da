//! A piecewise quasi-polynomial or a fold that is printed reads back with the same values.

#![no_main]

use polyloom_presburger::{Budget, Dim, Point, Result, UnionPwQPolynomial, UnionPwQPolynomialFold};

/// Checks one type, if `$text` is of that type.
macro_rules! round_trip {
    ($text:expr, $type:ty) => {
        if let Ok(value) = $text.parse::<$type>() {
            let printed = value.to_string();
            let reread: $type = printed.parse()?;
            assert!(reread.domain().is_equal(&value.domain())?, "{printed}");
            for function in value.functions() {
                let space = function.domain_space();
                let n_var = (space.dim(Dim::Param) + space.dim(Dim::Set)) as i64;
                let mut points = vec![Point::new(space, (0..n_var).map(|var| 7 - 5 * var))?];
                for (domain, _) in function.pieces() {
                    points.extend(domain.sample_point()?);
                }
                for point in points {
                    assert_eq!(reread.eval(&point)?, function.eval(&point)?, "{printed} at {point}");
                }
            }
        }
    };
}

fn check(text: &str) -> Result<()> {
    round_trip!(text, UnionPwQPolynomial);
    round_trip!(text, UnionPwQPolynomialFold);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = Budget::new().with_steps(20_000).run(|| check(text)) {
        // Clearing denominators can give a number that is longer than a text may hold.
        assert!(error.is_budget_exhausted() || error.to_string().contains("a number may have"), "{error}");
    }
});
