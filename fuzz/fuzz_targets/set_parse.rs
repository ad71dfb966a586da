//! Any text is read or refused: no panic, and an error points into the text.

#![no_main]

use polyloom_presburger::{
    Budget, Error, Literal, Map, MultiAff, MultiId, MultiPwAff, MultiUnionPwAff, MultiVal, Point, Space,
    UnionPwMultiAff,
};

/// The error of reading a text. A value must print without a panic.
fn reprint<T: std::str::FromStr<Err = Error> + ToString>(text: &str) -> Option<Error> {
    text.parse::<T>().map(|value| value.to_string()).err()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let errors = Budget::new().with_steps(20_000).run(|| {
        [
            text.parse::<Literal>().err(),
            text.parse::<MultiAff>().err(),
            text.parse::<UnionPwMultiAff>().err(),
            reprint::<Map>(text),
            reprint::<MultiPwAff>(text),
            reprint::<MultiUnionPwAff>(text),
            reprint::<MultiVal>(text),
            reprint::<MultiId>(text),
            reprint::<Point>(text),
            reprint::<Space>(text),
        ]
    });
    for offset in errors.iter().flatten().filter_map(Error::offset) {
        assert!(text.is_char_boundary(offset));
    }
});
