//! Any text is read or refused: no panic, and an error points into the text.

#![no_main]

use polyloom_presburger::{Budget, Error, Literal, MultiAff, UnionPwAff, UnionPwMultiAff};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let errors = Budget::new().with_steps(20_000).run(|| {
        [
            text.parse::<Literal>().err(),
            text.parse::<MultiAff>().err(),
            text.parse::<UnionPwMultiAff>().err(),
            UnionPwAff::parse_list(text).err(),
        ]
    });
    for offset in errors.iter().flatten().filter_map(Error::offset) {
        assert!(text.is_char_boundary(offset));
    }
});
