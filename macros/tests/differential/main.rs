//! Generated functions must do the same with the attribute as without: the same bits, and the same
//! panics after the same writes.
//!
//! `POLYLOOM_FUNCTIONS` sets how many each build gets, and `POLYLOOM_SEED` where they start.
//! `POLYLOOM_FLAGS` go to the compiler.

#[path = "../compiler/mod.rs"]
mod compiler;
mod generator;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn compare(build: u64, flags: &str) {
    let (count, first) = (setting("POLYLOOM_FUNCTIONS", 16), setting("POLYLOOM_SEED", 0) + 1_000_000 * build);
    let (mut text, mut calls) = (include_str!("driver.rs").to_owned(), String::new());
    for seed in first..first + count {
        let generator::Function { element, options, body } = generator::function(seed);
        let function = format!(
            "(&Sizes {{ n, m, p, w, o }}: &Sizes, s: {element}, a: &[{element}], b: &[{element}], c: &mut [{element}], \
             d: &mut [{element}], rows: &mut [Vec<{element}>], total: &mut {element}) {{
                let (n, m, p, w, o): (usize, usize, usize, usize, usize) = (n, m, p, w, o);
                {body}
            }}"
        );
        text += &format!("fn written_{seed}{function}\n");
        text += &format!(
            "#[polyloom_macros::optimize({options}, observe = observe)]\nfn optimized_{seed}{function}\n"
        );
        calls += &format!("compare({seed}, {body:?}, written_{seed}, optimized_{seed});\n");
    }
    text += &format!("fn main() {{ record_panics(); {calls} }}");

    let folder = tempfile::tempdir().unwrap();
    let more = std::env::var("POLYLOOM_FLAGS").unwrap_or_default();
    let flags = format!("{flags} {more} -Aunused -Aarithmetic_overflow --error-format=short");
    let (is_built, messages) = compiler::compile(folder.path(), &text, &flags);
    println!("{messages}");
    assert!(is_built && !messages.contains("internal error"));
    let report = compiler::run(folder.path());
    println!("{report}");
    let functions_with = |outcome: &str| report.lines().filter(|line| line.contains(outcome)).count() as u64;
    assert!(3 * functions_with("optimized") >= count, "too few functions ran optimized code");
    assert!(3 * functions_with("panicked") >= count, "too few functions panicked");
}

#[test]
fn in_a_release_build() {
    compare(0, "-Copt-level=3");
}

#[test]
fn in_a_release_build_with_overflow_checks() {
    compare(1, "-Copt-level=2 -Coverflow-checks=on");
}

#[test]
fn in_a_debug_build() {
    compare(2, "");
}
