//! Spellings that look like ones the C reader rewrites, and mean something else.

#![cfg(feature = "cli")]

mod sandbox;

use sandbox::{Sandbox, succeed, text};

const PRELUDE: &str = r#"#include <complex.h>
#include <math.h>
#include <stdio.h>
static double A[400], B[400], C[400];
static int starts[400];
static void run(void);
int main(void) {
  for (int at = 0; at < 400; at++) A[at] = 1 + at % 13 / 7.0, B[at] = at % 17 / 3.0 - 2, starts[at] = at * 3 + at % 2;
  run();
  for (int at = 0; at < 400; at++) printf("%a ", C[at]);
  return 0;
}
"#;

const VECTORS: &str = "int n, double *restrict c, const double *restrict a, const double *restrict b";

/// The report and the trace of a program that prints the same with the wrapper as without it.
struct Outcome(String);

#[track_caller]
fn compare_with(flags: &str, functions: &str, calls: &str) -> Outcome {
    let program = format!("{PRELUDE}{functions}\nstatic void run(void) {{ {calls} }}\n");
    let sandbox = Sandbox::with(&[("in.c", &program)]);
    let arguments = format!("-O1 -ffp-contract=off {flags} in.c -lm -o");
    succeed(&mut sandbox.command("cc", &format!("{arguments} plain")));
    let mut build = sandbox.polyloom(&format!("cc cc {arguments} fast"));
    let report = text(&succeed(build.env("POLYLOOM_FLAGS", "--recipe blocked --report text")).stderr);
    let output = succeed(sandbox.command("./fast", "").env("POLYLOOM_TRACE", "1"));
    assert_eq!(sandbox.run("plain"), text(&output.stdout), "{report}");
    Outcome(report + &text(&output.stderr))
}

#[track_caller]
fn compare(functions: &str, calls: &str) -> Outcome {
    compare_with("", functions, calls)
}

fn kernel(parameters: &str, region: &str) -> String {
    format!("void f({parameters}) {{\n#pragma scop\n{region}\n#pragma endscop\n}}")
}

impl Outcome {
    #[track_caller]
    fn says(&self, words: &str) {
        assert!(self.0.contains(words), "{}", self.0);
    }

    #[track_caller]
    fn is_fast(&self) {
        self.says("the fast code ran");
    }
}

#[test]
fn a_variable_without_a_first_value_keeps_what_an_earlier_iteration_stored() {
    for inner in [
        "for (int j = 0; j < n; j++) if (b[j] > 1) t = a[i + j];",
        "for (int k = starts[i]; k < starts[i + 1]; k++) t = b[k];",
    ] {
        let region = format!("for (int i = 0; i < n; i++) if (a[i] > 1.2) {{ double t; {inner} c[i] = t; }}");
        compare(&kernel(VECTORS, &region), "f(40, C, A, B);").is_fast();
    }
}

#[test]
fn pointers_to_variable_length_arrays_differ_by_rows() {
    let function = kernel(
        "int m, double (*first)[m], double (*last)[m], double *c",
        "for (int i = 0; i < last - first; i++) c[i] = i;",
    );
    compare(&function, "f(3, (void *)A, (void *)(A + 30), C);").says("no fixed size");
}

#[test]
fn nested_structs_that_trade_places_are_read_first() {
    let types = "typedef struct { double x, y; } Point; typedef struct { Point from, to; } Line;";
    let function = kernel("int n, Line *s", "for (int i = 0; i < n; i++) s[i] = (Line){s[i].to, s[i].from};");
    compare(&format!("{types}{function}"), "for (int i = 0; i < 160; i++) C[i] = i; f(40, (Line *)C);")
        .is_fast();
}

#[test]
fn an_empty_struct_takes_no_value_from_a_list() {
    let types = "struct Nothing {}; typedef struct { struct Nothing e; double x, y; } Point;";
    let function =
        kernel("int n, Point *s, struct Nothing *e", "for (int i = 0; i < n; i++) s[i] = (Point){*e, i, 2};");
    compare(&format!("{types}{function}"), "f(40, (Point *)C, (void *)A);").is_fast();
}

#[test]
fn a_name_may_mean_something_else_in_a_called_function() {
    let reads = "for (int i = 0; i < n; i++) { c[i] = w; c[i] += get(); }";
    for (callee, parameters, region) in [
        ("static double w; return w;", "int n, double *c, double unused", reads),
        ("static double w = 5; return w;", "int n, double *c, double unused", reads),
        ("extern double w; return w;", "int n, double *c, double unused", reads),
        ("return w;", "int n, double *c, double w", "for (int i = 0; i < n; i++) { w += i; c[i] = get(); }"),
    ] {
        let functions =
            format!("double w = 2; static double get(void) {{ {callee} }} {}", kernel(parameters, region));
        compare(&functions, "f(40, C, 1);").says("two declarations of `w`");
    }
}

#[test]
fn a_static_variable_is_not_initialized_by_each_call() {
    let callee = "static int spread(int i) { static const int gap = 3; return i * gap; }";
    let function = kernel(VECTORS, "for (int i = 0; i < n; i++) c[i] = a[spread(i)];");
    compare(&format!("{callee}{function}"), "f(40, C, A, B);").is_fast();
}

#[test]
fn a_case_leads_into_an_arm_that_returns() {
    let region = "for (int i = 0; i < 40; i++) switch (k) { case 0: if (n > 100) { case 1: return; } default: c[i] = i; }";
    compare(&kernel("int n, int k, double *c", region), "f(40, 1, C);").says("apart from its `switch`");
}

#[test]
fn nothing_is_loaded_that_the_source_returns_before() {
    let with = |body: &str, arguments: &str| {
        let parameters = "int n, double *c, const int *step, int divisor, const int *cap";
        let function = kernel(parameters, &format!("for (int i = 0; i < n; i++) {{ {body} }}"));
        compare(&function, &format!("volatile int zero = 0; f(64, C, {arguments});"))
    };
    for body in [
        "if (i > 0) c[i + *step] = i; if (!step) return;",
        "if (i > 5) c[i + *step] = i; if (i >= *cap) return;",
        "if (i > 5) c[i + n / divisor] = i; if (i >= *cap) return;",
        "*c = 1; if (!step) return; c += *step;",
        "*c = 1; if (i >= *cap - 4) return; c += n / divisor;",
    ] {
        with(body, "0, zero, starts + 1").says("a `return` is not modelled");
    }
    for body in ["c[i + *step] = i; if (i >= *cap) return;", "if (!step) return; *c = i; c += *step;"] {
        with(body, "starts + 1, 1, starts + 99").is_fast();
    }
}

#[test]
fn the_compiler_orders_a_call_and_a_store_beside_it() {
    let function = kernel("int n, double *c", "for (int i = 0; i < n; i++) c[i] = get() + (g = i * 2);");
    compare(&format!("int g; static int get(void) {{ return g; }} {function}"), "f(40, C);")
        .says("may read what another operand stores");
}

#[test]
fn private_copies_take_the_stores_that_go_through_pointers() {
    for (declaration, clause, address) in
        [("x = 7", "private(x)", "&x"), ("x[1] = {7}", "default(firstprivate)", "x")]
    {
        let function = format!(
            "void f(int n, double *c) {{ double {declaration};\n#pragma scop\n#pragma omp parallel for {clause}
            for (int i = 0; i < n; i++) {{ double *p = {address}; *p = i; c[i] = *p; }}\n#pragma endscop\nc[99] = *{address}; }}"
        );
        compare_with("-fopenmp", &function, "f(40, C);").says("each thread may have its own `x`");
    }
}

#[test]
fn a_reduction_replaces_the_first_value_of_its_variable() {
    let function = "void f(double *c) { int n = 5;\n#pragma omp parallel reduction(+ : n) num_threads(1)\n{
#pragma scop\nfor (int i = 0; i < n + 3; i++) c[i] = 9;\n#pragma endscop\n} }";
    compare_with("-fopenmp", function, "f(C);").is_fast();
}

#[test]
fn a_jump_back_into_a_run_of_loops_finds_their_counters() {
    let function = "void f(int n, double *c) { int i = 7, round = 0;
        for (i = 0; i < n; i++) c[i] += 1;
        again: c[50] += i;
        for (i = 0; i < n - round; i++) c[i] *= 2;
        if (++round < 3) goto again; }";
    compare(function, "f(20, C);").is_fast();
}

#[test]
fn a_limited_range_recovers_no_infinities() {
    let function = kernel(
        "int n, double complex *c, double complex *a",
        "for (int i = 0; i < n; i++) c[i] = a[i] * a[i + 1];",
    );
    let calls = "A[4] = A[5] = INFINITY, A[7] = 0; f(40, (void *)C, (void *)A);
        for (int i = 0; i < 80; i++) C[i] = isnan(C[i]) ? 77 : C[i];";
    compare_with("-fcx-limited-range", &function, calls).is_fast();
}

/// What `opt` says of a file, if it ends in time.
fn report_on(source: &str) -> Outcome {
    let sandbox = Sandbox::with(&[("in.c", source)]);
    let arguments = format!("60 {} opt --budget 100000 --report text in.c -o out.c", sandbox::POLYLOOM);
    Outcome(text(&succeed(&mut sandbox.command("timeout", &arguments)).stderr))
}

#[test]
fn values_that_double_with_each_step_are_cut_off() {
    let choices = "if (a[i] > 0) { if (b[i] > 0) x = y + 1; }".repeat(60);
    let region = format!("int x = 0; for (int i = 0; i < n; i++) {{ int y = x; {choices} c[i] = x; }}");
    report_on(&kernel(VECTORS, &region)).says("a region in `f`");

    let mut source = format!("static void g0(int x, int *a) {{ {} }}", "*a += x;".repeat(500));
    source.extend(
        (1..9).map(|k| format!("static void g{k}(int x, int *a) {{ g{}(x ^ x ^ x ^ x, a); }}", k - 1)),
    );
    source += &kernel("int n, int *a", "for (int i = 0; i < n; i++) g8(i, a);");
    report_on(&source).says("more than 262144 operations");
}

#[test]
fn a_summary_keeps_the_advice_of_an_error() {
    let source = "void f(int n, int *at, float *x, float *y) {\n#pragma scop\n\
                  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[j] += x[at[j] * (long)at[i]];\n#pragma endscop\n}";
    let sandbox = Sandbox::with(&[("in.c", source)]);
    let log = succeed(&mut sandbox.polyloom("opt in.c --recipe blocked --report json")).stderr;
    std::fs::write(sandbox.path().join("log"), log).unwrap();
    let summary = text(&succeed(&mut sandbox.polyloom("summary --log log")).stdout);
    assert!(summary.contains("has no bound") && summary.contains("`restrict`"), "{summary}");
}

#[test]
fn a_summary_passes_over_the_messages_of_the_assembler() {
    let sandbox = Sandbox::with(&[("log", "{standard input}: Assembler messages:\n")]);
    let summary = text(&succeed(&mut sandbox.polyloom("summary --log log")).stdout);
    assert!(summary.starts_with("0 files, 0 regions"), "{summary}");
}
