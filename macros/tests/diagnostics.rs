//! What the user reads, and builds that the attribute must not break.

mod compiler;

use expect_test::{Expect, expect};

const CHECK: &str = "--crate-type=lib --emit=metadata -Aunused";

fn messages(text: &str, flags: &str) -> (bool, String) {
    compiler::compile(tempfile::tempdir().unwrap().path(), text, flags)
}

/// Each line of `bodies` is the body of a function.
fn check(options: &str, flags: &str, bodies: &str, expected: Expect) {
    let head = "(n: usize, a: &[f32], c: &mut [f32], k: &mut [i32], s: &Unknown)";
    let function = |(at, body): (usize, &str)| {
        format!("{body} }} #[polyloom_macros::optimize({options})] fn f{at}{head} {{\n")
    };
    let functions: String =
        [""].into_iter().chain(bodies.lines().map(str::trim)).enumerate().map(function).collect();
    let text = format!(
        "struct Unknown {{ x: Vec<<f32 as std::ops::Neg>::Output> }} fn g(x: f32) -> f32 {{ x {functions} }}"
    );
    let (_, messages) = messages(&text, &format!("{CHECK} --error-format=short {flags}"));
    let shorten = |line: &str| {
        let (place, rest) = line.split_once(" use of deprecated ")?;
        Some(format!("{place}{}", rest.split_once("left as written:")?.1))
    };
    let lines = messages.lines().filter(|line| line.starts_with("main.rs"));
    expected
        .assert_eq(&lines.map(|line| shorten(line).unwrap_or(line.to_owned()) + "\n").collect::<String>());
}

#[test]
fn loops_that_cannot_be_read() {
    let bodies = "for i in 0..n { c[i] = g(a[i]); }
        for i in 0..n { c[k[i] as usize] = 1.0; }
        for i in 0..n { for j in 0..n { if a[j] < 0.0 { break; } c[i] += a[j]; } }
        let mut i = 0; while i < n { c[i] = 0.0; i += 1; }
        let mut at = 0; for i in 0..n { c[at] = a[i]; at += 2; }
        for i in 0..n { c[(i + 1) % n] = a[i]; }
        for i in 0..n { c[i * i] = a[i]; }
        for i in 0..n { c[i - 1] = a[i]; }
        for i in 0..n { k[i] = 100 / k[i]; }
        for i in 0..n { k[i] = 1 << k[i]; }
        for i in 0..n { assert!(a[i] > 0.0); }
        for i in 0..n { k[i] = (s.x[i] * s.x[i]) as i32; }
        for (x, y) in a.iter().map(|x| x + a[9]).zip(c) { *y = x; }
        for x in c.iter_mut().filter(|x| **x > 0.0) { *x = 0.0; }
        let mut b = [1.0f32; 9]; for x in b { b[8] += x; }
        for i in 0..n { c[i] = c[0] + { c[0] = 1.0; 2.0 }; }
        for i in 0..n { #[cfg(any())] { c[i] = 1.0; } }
        for i in 0..n { if a[i] != 0.0 { for j in 0..n { c[j] += a[i]; } } }
        let later = || for i in 0..n { c[i] = 0.0; };
        #[allow(deprecated)] for i in 0..n { c[i] = g(a[i]); }
        let mut t = 0.0f32; a.iter().for_each(move |x| t += x);
        for i in 0..n { let mut t = a[i]; for x in a.iter().map(move |x| x * t) { t += x; } c[i] = t; }
        let m = i32::default(); for i in 0..n { c[i] = m.saturating_sub(5) as f32; }
        let guards = Vec::from_iter([String::new()]); for (x, _) in c.iter_mut().zip(guards) { *x = 0.0; }
        c.chunks_mut(n).by_ref().for_each(|row| for i in 0..n { row[i] = a[i] * s.x[i]; });
        trait Abs { fn abs(self) -> u32; } impl Abs for u32 { fn abs(self) -> u32 { self } } for x in k { *x = (*x as u32).abs() as i32; }
        #[allow(deprecated)] let sum: f32 = a.iter().map(|x| g(*x)).sum();
        for i in 0..n { c[i] = a[i] * s.x[i]; }";
    check(
        "",
        "",
        bodies,
        expect![[r#"
            main.rs:2:1: warning: it calls `g`, whose body the attribute cannot see (at 2:24); help: write its body in the loop
            main.rs:3:1: warning: an index or a bound depends on data (at 3:19); help: read it outside the loops that are to be optimized
            main.rs:4:1: warning: it can end early (at 4:49); help: put the condition into the bounds, or test it afterwards
            main.rs:5:16: warning: the number of iterations is not known beforehand (at 5:16); help: write it as a `for` loop
            main.rs:6:17: warning: an index or a bound depends on a variable that the loop changes (at 6:35); help: compute it from the counters
            main.rs:7:1: warning: an index or a bound is not affine in the counters (at 7:27); help: multiply counters only by strides such as `w` and `h * w`, and divide them only by literals
            main.rs:8:1: warning: an index or a bound is not affine in the counters (at 8:21); help: multiply counters only by strides such as `w` and `h * w`, and divide them only by literals
            main.rs:9:1: warning: this is out of range in some iteration, whatever the sizes (at 9:21); help: check its bounds
            main.rs:10:1: warning: this divisor may be zero or -1 (at 10:30); help: divide by a literal, a size or `x.max(1)`
            main.rs:11:1: warning: this shift may be too long (at 11:29); help: mask its count
            main.rs:12:1: warning: a call of a macro is not supported (at 12:17); help: move it out of the loop
            main.rs:13:1: warning: nothing in the file tells the type of `s.x` (at 13:25); help: give it a type in a `let`, or add an option such as `element = f32`
            main.rs:14:1: warning: `zip` follows a `map` (at 14:42); help: map afterwards
            main.rs:15:1: warning: the adapter `filter` is not supported (at 15:23); help: use a `for` loop
            main.rs:16:26: warning: this may copy a part of `b`, which the loop writes (at 16:35); help: borrow it with `&` or `iter`
            main.rs:17:1: warning: an operand assigns to a variable outside it (at 17:33); help: make the assignment a statement of the loop
            main.rs:18:1: warning: this attribute is not supported (at 18:17); help: move it out of the loop
            main.rs:19:1: warning: data decides whether an inner loop runs (at 19:20); help: drop the test if it only saves time
            main.rs:20:16: warning: it is in a closure, or in an async, const or unsafe block; help: move it into a function
            main.rs:22:30: warning: a `move` closure may copy `t` (at 22:48); help: leave out `move`
            main.rs:23:1: warning: a `move` closure may copy `t` (at 23:70); help: leave out `move`
            main.rs:24:25: warning: nothing in the file tells whether `saturating_sub` works on a signed number (at 24:50); help: give it a type in a `let`
            main.rs:25:47: warning: this may drop the elements of `guards` (at 25:74); help: borrow it with `&` or `iter`
            main.rs:26:26: warning: the adapter `by_ref` is not supported (at 26:17); help: use a `for` loop
            main.rs:26:41: warning: a closure captures the field `s.x` (at 26:73); help: bind it before the closure
            main.rs:27:86: warning: this call of `u32::abs` is not supported (at 27:116); help: move it out of the loop
        "#]],
    );
}

#[test]
fn loops_that_gain_nothing_or_may_overflow() {
    let bodies = "let sum: f32 = a.iter().sum();
        for i in 0..n { k[i] += 1; }
        for i in 0..n { for j in 0..n { for l in 0..n { c[i * n + j] += a[i * n + l] * a[l * n + j]; } } }";
    check(
        "budget = 12_000",
        "-Copt-level=3 -Coverflow-checks=on",
        bodies,
        expect![[r#"
            main.rs:2:25: warning: no other code is estimated to be faster, since each iteration waits for an earlier one; help: put a loop of independent iterations around it, or let the option `reassociate` reorder a sum
            main.rs:3:1: warning: this may overflow, which panics in this build (at 3:22); help: use a wider type, or `wrapping_add` and its kin
            main.rs:4:1: warning: the function has used up its budget; help: split the function, or raise `budget`
        "#]],
    );
}

#[test]
fn strict_makes_errors() {
    check(
        "strict",
        "",
        "for i in 0..n { c[i] = g(a[i]); }\nlet sum: f32 = a.iter().sum();",
        expect![[r#"
            main.rs:2:1: error: this loop is left as written: it calls `g`, whose body the attribute cannot see (at 2:24); help: write its body in the loop
            main.rs:3:25: error: this loop is left as written: no other code is estimated to be faster, since each iteration waits for an earlier one; help: put a loop of independent iterations around it, or let the option `reassociate` reorder a sum
        "#]],
    );
}

#[test]
fn bad_uses_of_the_attribute() {
    let text = "use polyloom_macros::optimize as fast;
        #[fast(fastest)] fn a() {}
        #[fast(target = \"z80\")] fn b() {}
        #[fast(element = String)] fn c() {}
        #[fast] struct D;";
    expect![[r#"
        main.rs:2:16: error: unknown option; expected strict, contract, reassociate, parallel, element, target, budget, recipe, report or observe
        main.rs:3:25: error: expected one of x86-64-v2, x86-64-v3, x86-64-v4, portable
        main.rs:4:26: error: expected a number type, such as `f32`
        main.rs:5:9: error: `optimize` belongs on a function or a method with a body
        error: aborting due to 4 previous errors
    "#]].assert_eq(&messages(text, &format!("{CHECK} --error-format=short")).1);
}

#[test]
fn errors_read_as_without_the_attribute() {
    for body in [
        "for i in 0..n { c[i] = missing[i]; }",
        "for i in 0..n { a[i] = c[i]; }",
        "for i in 0..n { c[i] = a[i] * n; }",
        "for i in 0..n { c[i] = a[i].no_such_method(); }",
        "for i in 0..missing.len() { c[i] = a[i].abs(); }",
        "for x in a.iter() { c[0] += x.abs() * n; }",
        "let sum = 0.0; for i in 0..n { sum += a[i]; }",
        "for i in 0..n { let x = a[i]; x += 1.0; c[i] = x; }",
        "for i in 0..n { c[i] = a[i] }; let wrong: u8 = 1.5;",
    ] {
        let [with, without] = ["#[polyloom_macros::optimize(recipe = \"plain\", target = \"portable\")]", ""]
            .map(|attribute| {
                let text =
                    format!("{attribute}\npub fn f(n: usize, a: &[f32], c: &mut [f32]) {{\n{body}\n}}");
                messages(&text, &format!("{CHECK} -Adeprecated -Copt-level=3"))
            });
        assert!(!with.0 && with.1 == without.1, "{}\n{}", with.1, without.1);
    }
}

const GEMM: &str = "
    /// A product.
    #[polyloom_macros::optimize(strict, target = \"x86-64-v3\")]
    pub fn gemm(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
        for i in 0..n { for j in 0..n { for k in 0..n { c[i * n + j] += a[i * n + k] * b[k * n + j]; } } }
    }";

const FIELDS_AND_METHODS: &str = "
    pub struct Samples { values: Vec<f32>, gains: Box<[f32]> }
    impl Samples {
        #[polyloom_macros::optimize(strict, recipe = \"plain\", target = \"portable\")]
        pub fn scale(&mut self) -> f32 {
            for (x, gain) in self.values.iter_mut().zip(self.gains.iter()) {
                let mut least = gain.abs();
                least = least.min(*x);
                *x = least;
            }
            self.values.chunks_exact_mut(4).for_each(|row| { let mut x = row[0]; x = x.abs(); row.fill(x) });
            self.values.iter().map(|x| x.sqrt()).sum()
        }
    }";

#[test]
fn strict_crates_and_old_editions_get_no_message() {
    let lints = "#![forbid(unsafe_code, unreachable_code, unused, nonstandard_style, unreachable_pub, unused_qualifications, rust_2018_idioms)]";
    for edition in ["2015", "2024"] {
        let flags = format!("--crate-type=lib --emit=metadata -Copt-level=3 --edition={edition}");
        assert_eq!(messages(&format!("{lints}{GEMM}{FIELDS_AND_METHODS}"), &flags), (true, String::new()));
    }
}

#[test]
fn unusual_surroundings_break_no_build() {
    let text = "#![no_implicit_prelude] #![forbid(unsafe_code, trivial_numeric_casts)]
        #![allow(non_upper_case_globals, deprecated)]
        const r0: f32 = 1.0; pub static value: u8 = 0; pub const outcome: u8 = 1;
        fn pair<T>(a: T, b: T) -> [T; 2] { [a, b] }
        #[::polyloom_macros::optimize(recipe = \"plain\", target = \"x86-64-v3\", parallel)]
        pub fn f(a: &mut [f32], b: &mut [f32], names: [&str; 3], size: &(usize,)) {
            for x in &mut *a { let _ = &names; *x = r0; }
            let items = a.iter_mut();
            for x in items { *x = 2.0f32; }
            let rows = pair(a, b);
            for i in 0..2 { for j in 0..size.0 { rows[i][j] = 1.0f32; } }
        }";
    assert_eq!(messages(text, "--crate-type=lib --emit=metadata"), (true, String::new()));
}

#[test]
fn lint_levels_hold_in_nests_that_call_methods() {
    let text = "#[polyloom_macros::optimize(strict, recipe = \"plain\", target = \"portable\")]
        pub fn f(rows: &mut [[f32; 4]]) {
            #[expect(unused_variables)]
            for (i, row) in rows.iter_mut().enumerate() {
                #[expect(unused_mut)]
                let mut x = row[0].abs();
                #[allow(unused_parens)]
                row[(1)..].fill((x));
            }
            #[allow(unused_parens)]
            rows.iter_mut().for_each(|row| row.fill((1.0)));
        }";
    assert_eq!(messages(text, "--crate-type=lib --emit=metadata"), (true, String::new()));
}

#[test]
fn a_program_without_std_needs_no_allocator() {
    let text = format!(
        "#![no_std] #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! {{ loop {{}} }} {GEMM}
        trait Float {{ fn exp(self) -> Self; }}
        impl Float for f32 {{ fn exp(self) -> f32 {{ 1.0 + self }} }}
        #[polyloom_macros::optimize(strict, recipe = \"plain\")]
        pub fn exp(a: &mut [f32]) {{ for x in a {{ *x = x.exp(); }} }}
        #[polyloom_macros::optimize(strict, recipe = \"plain\", target = \"x86-64-v3\", contract, parallel)]
        pub fn fused(a: &mut [f32]) {{ for x in a {{ *x = *x * *x + 2.0; }} }}
        mod local {{
            #[allow(deprecated)] #[polyloom_macros::optimize(recipe = \"plain\")]
            pub fn exp(a: &mut [f32]) {{ use super::Float; for x in a {{ *x = x.exp(); }} }}
        }}
        pub use local::exp as local_exp;"
    );
    assert_eq!(messages(&text, "--crate-type=staticlib -Copt-level=2 -Cpanic=abort"), (true, String::new()));
}

#[test]
fn lookalikes_run_as_written() {
    let text = "
        use std::ops::{Deref, Index};
        struct Backwards(Vec<f32>);
        impl Deref for Backwards { type Target = [f32]; fn deref(&self) -> &[f32] { &self.0 } }
        impl Index<usize> for Backwards { type Output = f32; fn index(&self, at: usize) -> &f32 { &self.0[2 - at] } }
        struct Pair { a: Vec<f32>, b: Vec<f32> }
        #[polyloom_macros::optimize(recipe = \"plain\", element = f32)]
        fn copy(from: &Backwards, shared: &std::cell::RefCell<Pair>, to: &mut [f32]) {
            for i in 0..3 { to[i] = from[i]; }
            let mut pair = shared.borrow_mut();
            for i in 0..3 { pair.b[i] = pair.a[i] + to[i]; }
        }
        struct Count(usize);
        impl std::iter::Sum<f32> for Count { fn sum<I: Iterator<Item = f32>>(all: I) -> Self { Self(all.count()) } }
        impl Index<u8> for Count { type Output = f32; fn index(&self, _: u8) -> &f32 { &0.5 } }
        #[polyloom_macros::optimize(recipe = \"plain\")]
        fn count(to: &mut [f32]) -> f32 {
            let count: Count = to.iter().copied().sum();
            let (mut sum, first): (f32, f32) = (0.0, to[0]);
            let times = 4;
            for i in 0..times { sum += count[i] * first; }
            to.iter().sum::<f32>() / sum + count.0 as f32
        }
        macro_rules! define { ($outer:ident) => {
            #[polyloom_macros::optimize(recipe = \"plain\")]
            fn hygienic($outer: usize, to: &mut [f32]) { for i in 0..3 { to[i] = $outer as f32; } }
        } }
        define!(i);
        trait Other { fn sqrt(&self) -> f32 { 7.0 } }
        impl Other for f32 {}
        #[polyloom_macros::optimize(recipe = \"plain\")]
        fn roots(a: &[f32]) -> f32 { a.iter().map(|x| x.sqrt()).sum() }
        fn main() {
            let (pair, mut to) = (Pair { a: vec![1.0; 3], b: vec![0.0; 3] }.into(), [0.0; 3]);
            copy(&Backwards(vec![1.0, 2.0, 3.0]), &pair, &mut to);
            hygienic(7, &mut to);
            print!(\"{:?} {} {}\", pair.borrow().b, count(&mut to), roots(&[4.0; 2]));
        }";
    let folder = tempfile::tempdir().unwrap();
    let (is_built, messages) = compiler::compile(folder.path(), text, "--error-format=short");
    assert!(is_built, "{messages}");
    assert_eq!(compiler::run(folder.path()), "[4.0, 3.0, 2.0] 4.5 14");
    for reason in [
        "this is no number, slice",
        "reached through `Deref`",
        "two variables of different macros",
        "another method `sqrt`",
    ] {
        assert!(messages.contains(reason), "{messages}");
    }
}

#[test]
fn huge_expressions_are_refused() {
    let doubled: String = (0..60).map(|at| format!("let x{} = x{at} + x{at};", at + 1)).collect();
    for body in
        [format!("let x0 = i; {doubled} c[x60] = 0.0;"), format!("c[i] = {}1.0;", "c[i] + ".repeat(300))]
    {
        let text = format!(
            "#[polyloom_macros::optimize] pub fn f(n: usize, c: &mut [f32]) {{ for i in 0..n {{ {body} }} }}"
        );
        let (is_built, messages) = messages(&text, &format!("{CHECK} --error-format=short"));
        assert!(is_built && messages.contains("too large"), "{messages}");
    }
}
