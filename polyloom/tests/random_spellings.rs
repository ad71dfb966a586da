//! Random functions in all the spellings that the C reader knows print the same after `opt`.
//!
//! `POLYLOOM_SEEDS=FIRST..END` runs others.

#![cfg(feature = "cli")]

#[allow(dead_code, reason = "the interpreter's tests use the rest")]
#[path = "../../scop/src/c/normal/programs.rs"]
mod programs;
mod sandbox;

use sandbox::{Sandbox, succeed, text};

const BATCH: usize = 20;

#[test]
fn random_spellings_keep_their_results() {
    let seeds = std::env::var("POLYLOOM_SEEDS").unwrap_or("0..60".to_owned());
    let (first, end) = seeds
        .split_once("..")
        .map(|(a, b)| (a.parse::<usize>().unwrap(), b.parse::<usize>().unwrap()))
        .unwrap();
    let mut ran = 0;
    for first in (first..end).step_by(BATCH) {
        let function = |number: usize| programs::function(&format!("f{number}"), (first + number) as u64);
        let functions: Vec<String> = (0..BATCH).map(function).collect();
        let sandbox = Sandbox::with(&[(
            "in.c",
            &[programs::PRELUDE, &functions.concat(), &programs::driver(BATCH)].concat(),
        )]);
        let expected = sandbox.build_and_run("in.c");
        // The sizes are so small that the cost model would keep the source.
        let recipe = ["blocked", "source-order"][first / BATCH % 2];
        let report = succeed(
            &mut sandbox
                .polyloom(&format!("opt in.c -o out.c --recipe {recipe} --budget 8000000 --report text")),
        );
        assert!(!text(&report.stderr).contains("internal error"), "{}", text(&report.stderr));
        succeed(&mut sandbox.command("cc", "-O1 -w out.c -o out"));
        let output = sandbox.command("./out", "").env("POLYLOOM_TRACE", "1").output().unwrap();
        let found = text(&output.stdout);
        for (run, (expected, found)) in expected.lines().zip(found.lines()).enumerate() {
            let (number, sizes) = (run / programs::SIZES.len(), programs::SIZES[run % programs::SIZES.len()]);
            assert_eq!(expected, found, "seed {} at {sizes:?}:\n{}", first + number, functions[number]);
        }
        assert!(output.status.success(), "a function from seed {first} on crashes: {}", text(&output.stderr));
        ran += text(&output.stderr).matches("the fast code ran").count();
    }
    assert!(3 * ran > end - first, "the fast code of only {ran} functions ran");
}
