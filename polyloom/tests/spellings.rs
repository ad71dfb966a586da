//! Loops as real programs spell them. Each runs its fast code, and prints what the source does.

#![cfg(feature = "cli")]

mod sandbox;

use sandbox::{POLYLOOM, Sandbox, succeed, text};

const PRELUDE: &str = r#"#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
static double A[20000], B[20000], C[20000];
static void run(void);
int main(void) {
  unsigned long digest = 0;
  for (int at = 0; at < 20000; at++) A[at] = 1 + at % 13 / 7.0, B[at] = 1 + at % 17 / 3.0, C[at] = at % 5;
  run();
  for (size_t at = 0; at < sizeof C; at++) digest = digest * 31 + ((unsigned char *)C)[at];
  return printf("%lx\n", digest) < 0;
}
"#;

struct Outcome {
    report: String,
    trace: String,
}

/// Builds the functions through the wrapper with the fullest recipe, and compares what `calls` leave in `C`.
#[track_caller]
fn compare(flags: &str, functions: &str, calls: &str) -> Outcome {
    let program = format!("{PRELUDE}{functions}\nstatic void run(void) {{ {calls} }}\n");
    let sandbox = Sandbox::with(&[("in.c", &program)]);
    let mut build = sandbox.polyloom(&format!("cc cc -O2 -ffp-contract=off {flags} in.c -o fast -lm"));
    let report = text(&succeed(build.env("POLYLOOM_FLAGS", "--recipe blocked --report text")).stderr);
    let output = succeed(sandbox.command("./fast", "").env("POLYLOOM_TRACE", "1"));
    assert_eq!(sandbox.build_and_run("in.c"), text(&output.stdout), "{report}");
    assert!(succeed(&mut sandbox.command("./fast", "")).stderr.is_empty());
    Outcome { report, trace: text(&output.stderr) }
}

fn kernel(parameters: &str, region: &str) -> String {
    format!("void f({parameters}) {{\n#pragma scop\n{region}\n#pragma endscop\n}}")
}

impl Outcome {
    #[track_caller]
    fn is_fast(&self) -> &Self {
        assert!(
            self.trace.contains("the fast code ran") && !self.trace.contains("the source ran"),
            "{}{}",
            self.trace,
            self.report
        );
        self
    }

    #[track_caller]
    fn is_product(&self) {
        assert!(self.is_fast().report.contains("register tile"), "{}", self.report);
    }

    #[track_caller]
    fn declines(&self, cause: &str) {
        assert!(self.trace.contains(cause), "{}{}", self.trace, self.report);
    }
}

const MATRICES: &str = "int n, double *c, const double *a, const double *b";

#[test]
fn windows_that_are_only_read_may_overlap() {
    let region =
        "for (int f = 0; f < 40; f++) for (int t = 0; t < taps; t++) c[f] += signal[f * hop + t] * B[t];";
    let function = kernel("int hop, int taps, double *c, const double *signal", region);
    compare("", &function, "f(3, 50, C, A); f(0, 9, C, A); f(-7, 20, C, A + 400);").is_fast();
}

#[test]
fn written_strides_must_not_meet() {
    let function = kernel(
        "int n, int ld, int step, double *c",
        "for (int j = 1; j <= n; j++) for (int i = 1; i <= n; i++) c[i * step + j * ld] += i;",
    );
    compare("", &function, "f(20, 20, 1, C); f(20, -1, 20, C + 50); f(1, 0, 0, C);").is_fast();
    compare("", &function, "f(20, 19, 1, C); f(9, 6, 4, C);").declines("strides of `c`");
}

#[test]
fn a_product_that_was_tiled_by_hand_is_a_product() {
    let region = "for (int ii = 0; ii < n; ii += 16) for (int kk = 0; kk < n; kk += 8) for (int jj = 0; jj < n; jj += 32)
        for (int i = ii; i < MIN(ii + 16, n); i++) for (int j = jj; j < MIN(jj + 32, n); j++) for (int k = kk; k < MIN(kk + 8, n); k++)
          c[i * n + j] += a[i * n + k] * b[k * n + j];";
    compare("", &kernel(MATRICES, region), "f(75, C, A, B);").is_product();
}

#[test]
fn a_register_tile_by_hand_is_a_product() {
    let region = "for (int ii = 0; ii < n; ii += 4) for (int j = 0; j < n; j++) { double sums[4];
        for (int i = 0; i < 4; i++) sums[i] = b[j];
        for (int k = 0; k < n; k++) { double factor = b[j * n + k]; for (int i = 0; i < 4; i++) sums[i] += a[(ii + i) * n + k] * factor; }
        for (int i = 0; i < LAST; i++) c[(ii + i) * n + j] = sums[i]; }";
    compare("", &kernel(MATRICES, &region.replace("LAST", "4")), "f(42, C, A, B);").is_product();
    compare("", &kernel(MATRICES, &region.replace("LAST", "3")), "f(42, C, A, B);").is_fast();
}

#[test]
fn loops_that_count_as_one_are_joined() {
    let region = "for (int s = 0; s < m; s++) for (int t = 0; t < n; t++) for (int j = 0; j < 20; j++) {
        double sum = bias ? bias[j] : 0;
        for (int k = 0; k < p; k++) sum += a[(s * n + t) * p + k] * B[j * p + k];
        c[s * n * 20 + t * 20 + j] = sum; }";
    let function = kernel("int m, int n, int p, double *c, const double *a, const double *bias", region);
    compare("", &function, "f(3, 7, 9, C, A, 0); f(5, 2, 11, C + 2000, A, A);").is_product();
    compare("", &function, "f(-3, -7, 9, C, A, 0); f(4, 0, 3, C, A, A);");
    let sandbox = Sandbox::with(&[("in.c", &format!("extern double B[];\n{function}"))]);
    let model = text(&succeed(&mut sandbox.polyloom("opt --emit scop in.c")).stdout);
    assert!(model.contains("[t, j, k]"), "{model}");
}

#[test]
fn joined_loops_leave_an_absent_array_alone() {
    for region in [
        "for (int s = 0; s < n; s++) for (int t = 0; t < n; t++) for (int j = 0; j < 20; j++)
           c[(s * n + t) * 20 + j] = bias ? bias[j][0] : 0;",
        "for (int ii = 0; ii < n; ii += 8) for (int j = 0; j < n; j++) for (int i = ii; i < ii + 8 && i < n; i++)
           c[i * n + j] = bias ? bias[i][j] : 1;",
    ] {
        compare("", &kernel("int n, double *c, double **bias", region), "f(19, C, 0);").is_fast();
    }
}

#[test]
fn local_variables_come_back_from_their_copies() {
    let function = |pointer: &str| {
        format!(
            "void f(int n) {{ double row[40] = {{7}}, sum = 1, *from = {pointer}; int i = -5;
#pragma scop
              for (i = 1; i < n; i++) {{ row[i] += from[i - 1]; sum += row[i]; }}
#pragma endscop
              for (int at = 0; at < 40; at++) C[at] += row[at] + sum * i; }}"
        )
    };
    compare("", &function("A"), "f(30); f(39);").is_fast();
    // A copy would hide that these reach the array.
    for pointer in ["row", "&row[0]", "&__real__ row[0]", "&(row[1]) - 1"] {
        compare("", &function(pointer), "f(30);").declines("may overlap");
    }
}

#[test]
fn the_copy_of_a_local_array_is_gone_before_the_next_call() {
    // Twice these frames would overflow the usual stack of 8 MiB.
    let function = "double f(int depth, int n) { double row[256] = {depth};
#pragma scop
        for (int j = 0; j < 256; j++) for (int i = 0; i < n; i++) row[j] += A[i * 256 + j];
#pragma endscop
        double rest = depth ? f(depth - 1, n) : 0; return rest + row[depth % 256]; }";
    compare("", function, "C[0] = f(2500, 3);").is_fast();
}

#[test]
fn tiles_stay_where_they_decide_the_result() {
    let region = "for (int ii = 0; ii < n; ii += 4) for (int jj = 0; jj < n; jj += 4)
        for (int i = ii; i < MIN(ii + 4, n); i++) for (int j = jj; j < MIN(jj + 4, n); j++) c[0] = c[0] * 0.5 + a[i * n + j];";
    compare("", &kernel(MATRICES, region), "f(10, C, A, B);");
}

#[test]
fn a_product_that_was_unrolled_by_hand_is_a_product() {
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) { double sum = 0; int k;
        for (k = 0; k + 1 < n; k += 2) { sum += a[i * n + k] * b[j * n + k]; sum += a[i * n + k + 1] * b[j * n + k + 1]; }
        for (; k < n; k++) sum += a[i * n + k] * b[j * n + k];
        c[i * n + j] = sum; }";
    compare("", &kernel(MATRICES, region), "f(41, C, A, B);").is_product();
}

#[test]
fn where_the_lines_break_changes_nothing() {
    let nest = "for (int c = 0; c < N; c++) for (int r = 1; r < N; r++) p[r][c] += p[r - 1][c]; }";
    for gap in [" ", "\n"] {
        let source =
            format!("#define KERNEL void\n#define N 99\nfloat p[N][N];\nKERNEL f(void) {{{gap}{nest}\n");
        let sandbox = Sandbox::with(&[("in.c", &source)]);
        let report =
            succeed(&mut sandbox.polyloom("opt --auto --recipe blocked --report json in.c -o out.c")).stderr;
        assert!(text(&report).contains("\"optimized\""), "{}", text(&report));
        succeed(&mut sandbox.command("cc", "-c out.c"));
    }
}

#[test]
fn rows_of_a_table_may_lie_in_any_order_but_apart() {
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) c[i][j] += a[i][k] * a[k][j];";
    let function = kernel("int n, double **c, double **a", region);
    let with = |change: &str| {
        let calls = format!(
            "double *c[37], *a[37]; for (int i = 0; i < 37; i++) c[i] = C + i * 11 % 37 * 74, a[i] = C + i * 5 % 37 * 74 + 37; {change} f(37, c, a);"
        );
        compare("", &function, &calls)
    };
    with("a[3] = a[4];").is_product();
    for change in ["c[30] = c[2];", "a[36] += 1;", "a[7] -= 1;", "a[0] = c[0] + 36;"] {
        with(change).declines("a row of `c` overlaps");
    }
}

#[test]
fn zero_factors_skip_infinities() {
    let region = "for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) { double factor = 2 * a[i * n + k];
        if (factor == 0) continue;
        for (int j = 0; j < n; j++) c[i * n + j] += factor * b[k * n + j]; }";
    compare("", &kernel(MATRICES, region), "f(50, C, A, B);").is_product();
    let outcome = compare("", &kernel(MATRICES, region), "A[52] = 0; B[107] = INFINITY; f(50, C, A, B);");
    outcome.declines("has_exception");
    assert!(outcome.trace.contains("the fast code ran"));
    compare("", &kernel(MATRICES, region), "memset(A, 0, sizeof A); f(50, NULL, A, NULL);");
}

#[test]
fn complex_products_recover_their_infinities() {
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];";
    let function = kernel("int n, double complex *c, double complex *a, double complex *b", region);
    compare("", &function, "f(30, (void *)C, (void *)A, (void *)B);").is_fast();
    compare("", &function, "A[0] = A[1] = INFINITY; f(30, (void *)C, (void *)A, (void *)B);")
        .declines("has_exception");
}

#[test]
fn compressed_rows_are_surveyed() {
    let region = "for (int i = 0; i < 30; i++) for (int j = 0; j < n; j++) { double sum = 0;
        for (int at = start[i]; at < start[i + 1]; at++) sum += A[at] * b[column[at] * n + j];
        c[i * n + j] = sum; }";
    let function = kernel("int n, double *c, const double *b, const int *start, const int *column", region);
    let with = |calls: &str| {
        let tables = "int start[31], column[300]; for (int i = 0; i < 300; i++) start[i % 31] = i % 31 * 3 - i % 31 % 2, column[i] = i * 7 % 30;";
        compare("", &function, &format!("{tables} {calls}"))
    };
    with("f(40, C, B, start, column);").is_fast();
    with("f(40, C + 1199, C, start, column);").declines("may overlap");
    with("start[30] = 290; f(40, C, B, start, column);").declines("longest");
}

#[test]
fn a_clamp_bounds_its_subscript() {
    let region = "for (int i = 0; i < n; i++) { int at = (int)a[i] * 40 - 45; c[i] = b[at < 0 ? 0 : at > n - 1 ? n - 1 : at]; }";
    compare("", &kernel(MATRICES, region), "f(30, C + 30, A, C);").is_fast();
    compare("", &kernel(MATRICES, region), "f(30, C + 29, A, C);").declines("may overlap");
}

#[test]
fn pointers_and_counters_keep_their_last_values() {
    let function = "long f(int n, double *c, const double *a, const double *end) { int i = -1; double *p = c;
#pragma scop
        for (i = 0; i < n; i++) for (const double *q = a; q != end; q++) *p++ = *q * i;
#pragma endscop
        return (p - c) * 1000 + i; }";
    compare(
        "",
        function,
        "C[9000] = f(7, C, A, A + 33); C[9001] = f(0, C, A, A + 5); C[9002] = f(3, C, A, A);",
    )
    .is_fast();
}

#[test]
fn a_search_that_returns_reads_no_further_than_the_source() {
    let region =
        "for (int i = 0; i < n; i++) { if (a[i] == 1) return; for (int j = 0; j < 9; j++) c[j] += a[i]; }";
    assert!(
        compare("", &kernel(MATRICES, region), "f(2000000000, C, A + 1, B);").report.contains("`return`")
    );
}

#[test]
fn loops_under_openmp_keep_their_threads() {
    let probe = Sandbox::with(&[("in.c", "int main(void) { return 0; }")]);
    if !probe.command("cc", "-fopenmp in.c").status().unwrap().success() {
        return eprintln!("skipped: the compiler has no OpenMP");
    }
    let nest = "for (i = 0; i < n; i++) for (j = 0; j < n; j++) for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];";
    let function = format!(
        "void f({MATRICES}) {{ int i, j;\n#pragma scop\n#pragma omp parallel for private(j) schedule(static)\n{nest}\n#pragma endscop\n}}"
    );
    assert!(compare("-fopenmp", &function, "f(100, C, A, B);").is_fast().report.contains("threads"));
    let shared = function.replace("endscop\n", "endscop\nc[0] = j;").replace("int i, j;", "int i, j = 100;");
    assert!(compare("-fopenmp", &shared, "f(100, C, A, B);").report.contains("its own `j`"));
}

#[test]
fn a_summary_counts_the_regions_of_a_build() {
    let header = "static inline void turn(int n, float *a) { for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) a[i * n + j] *= 2; }";
    let sandbox = Sandbox::with(&[
        ("turn.h", header),
        ("a.c", "#include \"turn.h\"\nvoid f(int n, float *a) { turn(n, a); }\n"),
        (
            "b.c",
            "int g(int), h(int);\nvoid e(int *a) { for (int i = 0; i < 9; i++) a[i] = g(i);\nwhile (h(0)) a++; }\n",
        ),
    ]);
    let summary =
        text(&succeed(&mut sandbox.polyloom(&format!("summary {POLYLOOM} cc cc -O2 -c a.c b.c"))).stdout);
    assert!(
        summary.starts_with("2 files, 3 regions: 1 rewritten, 0 left as written, 2 refused"),
        "{summary}"
    );
    assert!(
        summary.contains("2  the call of `...` may have side effects\n        as at b.c:2\n        remedy: "),
        "{summary}"
    );
    assert_eq!(sandbox.polyloom("summary sh -c false").status().unwrap().code(), Some(1));

    let sandbox = Sandbox::with(&[("log", "make: warning\r\n{\"version\": 1, \"file\": 3}\r\n")]);
    let error = sandbox.polyloom("summary --log log").output().unwrap();
    assert!(text(&error.stderr).starts_with("error: log:2:24: invalid type"), "{}", text(&error.stderr));
}
