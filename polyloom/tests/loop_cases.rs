//! Small loops of kinds that optimizers get wrong. Each is optimized, compiled and run.

#![cfg(feature = "cli")]

mod sandbox;

use sandbox::{Sandbox, succeed, text};

const PRELUDE: &str = r#"#include <stdio.h>
#include <string.h>
#define FILL(a, type) for (size_t e = 0; e < sizeof a / sizeof(type); e++) ((type *)a)[e] = (e * 37 + __COUNTER__) % 101 / (type)7
#define HASH(a) { unsigned long h = 0; for (size_t e = 0; e < sizeof a; e++) h = h * 31 + ((unsigned char *)a)[e]; printf("%lx\n", h); }
"#;

struct Outcome {
    printed: String,
    report: String,
}

/// Checks that `opt` with `options` keeps what a program prints. `main` calls `kernel`. The sizes are so
/// small that the cost model would mostly keep the source, so the fullest recipe is also forced.
#[track_caller]
fn compare(options: &str, before: &str, region: &str, after: &str) -> Outcome {
    let program = format!("{PRELUDE}{before}\n#pragma scop\n{region}\n#pragma endscop\n{after}\n");
    let sandbox = Sandbox::with(&[("in.c", &program)]);
    let printed = sandbox.build_and_run("in.c");
    let [_, report] = ["", "--recipe blocked"].map(|recipe| {
        let command = format!("opt in.c -o out.c --report text {options} {recipe}");
        let report = text(&succeed(&mut sandbox.polyloom(&command)).stderr);
        assert_eq!(printed, sandbox.build_and_run("out.c"), "{report}");
        report
    });
    Outcome { printed, report }
}

#[test]
fn convolution_with_flat_constant_rows() {
    let rolled =
        "for (a = 0; a < 7; a++) for (b = 0; b < 7; b++) s += p[(y + a) * 1030 + x + b] * w[7 * a + b];";
    let unrolled: String =
        (0..49).map(|t| format!("s += p[(y + {}) * 1030 + x + {}] * w[{t}];\n", t / 7, t % 7)).collect();
    for taps in [rolled, &unrolled] {
        compare(
            "--strict",
            "void kernel(int y0, int y1, int x0, int x1, float *p, float *w, float *q) { int x, y, a, b; float s;",
            &format!("for (y = y0; y < y1; y++) for (x = x0; x < x1; x++) {{ s = 0; {taps} q[y * 1030 + x] = s; }}"),
            "} float p[20 * 1030], q[20 * 1030], w[49];
             int main() { FILL(p, float); FILL(w, float); kernel(1, 9, 3, 1020, p, w, q); kernel(9, 11, -5, 1040, p, w, q); HASH(q); }",
        );
    }
}

#[test]
fn wide_vectors_sum_deeper_and_prefetch_their_panel() {
    let source = "void kernel(int n, double C[n][n], double A[n][n], double B[n][n]) {
        #pragma scop
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];
        #pragma endscop
        }";
    let sandbox = Sandbox::with(&[("in.c", source)]);
    for (target, depth, prefetches) in [("x86-64-v3", 256, false), ("x86-64-v4", 512, true)] {
        let output = succeed(
            &mut sandbox.polyloom(&format!("opt in.c --report text --recipe blocked --target {target}")),
        );
        let (code, report) = (text(&output.stdout), text(&output.stderr));
        assert!(report.contains(&format!("x {depth} and packed operands")), "{report}");
        let is_of_panel = |line: &str| line.contains("__builtin_prefetch") && line.contains("packed_B");
        assert_eq!(code.lines().any(is_of_panel), prefetches, "{target}");
    }
}

#[test]
fn contraction_with_partial_blocks_of_every_shape() {
    let loops = ["a < m", "b < m", "c < n", "d < n", "e < p", "f < p"]
        .map(|bound| format!("for (int {0} = 0; {bound}; {0}++) ", &bound[..1]))
        .concat();
    let outcome = compare(
        "--strict",
        "void kernel(int m, int n, int p, double C[m][m][n][n], double A[m][p][m][p], double B[n][p][n][p]) {",
        &(loops + "C[a][b][c][d] += A[a][e][b][f] * B[d][f][c][e];"),
        "} double C[11 * 11 * 70 * 70], A[11 * 11 * 17 * 17], B[70 * 70 * 17 * 17];
         int main() {
           FILL(C, double); FILL(A, double); FILL(B, double);
           for (int n = 1; n <= 70; n += 3) kernel(7 + n % 5, n, n < 40 ? 17 : 3, (void *)C, (void *)A, (void *)B);
           HASH(C);
         }",
    );
    assert!(outcome.report.contains("a product, with"), "{}", outcome.report);
}

#[test]
fn product_with_a_scalar_accumulator() {
    for (shape, x) in [("[96][96]", "X[r][m]"), ("[96 * 96]", "X[96 * r + m]")] {
        let outcome = compare(
            "--strict",
            &format!(
                "double X{shape}, Y[96][96], Z[96][96]; int main() {{ int r, c, m; FILL(X, double); FILL(Y, double);"
            ),
            &format!(
                "for (r = 0; r < 96; r++) for (c = 0; c < 96; c++) {{ double t = 0; for (m = 0; m < 96; m++) t += {x} * Y[m][c]; Z[r][c] = t; }}"
            ),
            "HASH(Z); }",
        );
        assert!(outcome.report.contains("product"), "{}", outcome.report);
    }
}

#[test]
fn base_pointer_that_changes() {
    let outcome = compare(
        "",
        "int main() { int u[1], v[1], o[4], *cur[1], i;",
        "u[0] = 1; v[0] = 5; cur[0] = u; for (i = 0; i < 4; i++) { o[i] = cur[0][0]; if (i == 1) cur[0] = v; }",
        r#"printf("%d %d %d %d", o[0], o[1], o[2], o[3]); }"#,
    );
    assert_eq!(outcome.printed, "1 1 5 5");
}

#[test]
fn unsigned_counter_above_int_max() {
    let outcome = compare(
        "--strict --tile-sizes 2",
        "int kernel(unsigned lo) { int c = 0;",
        "for (unsigned i = lo > 5u ? lo : 5u; i < 4000000003u; i++) c++;",
        r#"return c; } int main() { printf("%d", kernel(4000000000u)); }"#,
    );
    assert_eq!(outcome.printed, "3");
}

#[test]
fn dependences_that_forbid_plain_tiles() {
    compare(
        "--strict --tile-sizes 3",
        "int G[7][20][20]; void kernel(int n, int a, int b) { int i, j;",
        "for (i = 1; i < n; i++) for (j = 0; j < n - 1; j++) G[a * b][i][j] = G[a * b][i - 1][j + 1] + 1;",
        "} int main() { FILL(G, int); kernel(20, 2, 3); HASH(G); }",
    );
    compare(
        "--strict --tile-sizes 3,3",
        "int H[8][8]; int main() { int i, j; FILL(H, int);",
        "for (i = 0; i < 7; i++) for (j = 1; j < 8; j++) H[i][j] = 2 * H[i + 1][j - 1];",
        "HASH(H); }",
    );
}

#[test]
fn vector_remainder() {
    let outcome = compare(
        "--strict --target x86-64-v2",
        "int main() { int v[16], i; for (i = 0; i < 16; i++) v[i] = 1;",
        "for (i = 0; i < 11; i++) v[i] += 2;",
        r#"for (i = 0; i < 16; i++) printf("%d", v[i]); }"#,
    );
    assert_eq!(outcome.printed, "3333333333311111");
}

#[test]
fn matrix_times_vector_with_and_without_overlap() {
    compare(
        "--strict",
        "void kernel(int h, int w, float *m, float *x, float *y) {",
        "for (int r = 0; r < h; r++) { float acc = 0; for (int c = 0; c < w; c++) acc += m[r * w + c] * x[c]; y[r] = acc; }",
        "} float m[37 * 41], x[41], y[41];
         int main() { FILL(m, float); FILL(x, float); kernel(37, 41, m, x, y); kernel(9, 41, m, x, x); HASH(x); HASH(y); }",
    );
}

#[test]
fn recurrence_in_both_directions() {
    compare(
        "--strict",
        "void kernel(int n, double D[n][n]) { int r, c;",
        "for (r = 1; r < n; r++) for (c = 1; c < n; c++) D[r][c] = 0.5 * (D[r - 1][c] + D[r][c - 1]);",
        "} double D[70][70]; int main() { FILL(D, double); kernel(70, D); HASH(D); }",
    );
}

#[test]
fn strided_loop() {
    let outcome = compare(
        "--strict --tile-sizes 4",
        "int seen[30]; int main() { int k;",
        "for (k = 4; k < 23; k += 5) seen[k]++;",
        r#"for (k = 0; k < 30; k++) if (seen[k]) printf("%d ", k); }"#,
    );
    assert_eq!(outcome.printed, "4 9 14 19 ");
}

#[test]
fn names_and_final_counter() {
    let outcome = compare(
        "--strict --tile-sizes 4",
        "int row_k_sum[9]; int kernel(int n) {",
        "int k, c0 = 3; for (k = 0; k < n; k++) row_k_sum[k] = c0;",
        r#"return k; } int main() { int a = kernel(-2), b = kernel(9); printf("%d %d %d", a, b, row_k_sum[8]); }"#,
    );
    assert_eq!(outcome.printed, "0 9 3");
}

#[test]
fn floors_are_exact_under_fast_math() {
    let program = r#"#include <stdio.h>
int kernel(int lo, int hi) {
  int count = 0;
#pragma scop
  for (int i = -9; i < 9; i++)
    if (49 * i > lo && 49 * i <= hi)
      count++;
#pragma endscop
  return count;
}
int main(int argc, char **argv) { printf("%d", kernel(-50 * argc, 49 * argc)); }"#;
    let sandbox = Sandbox::with(&[("in.c", program)]);
    succeed(&mut sandbox.polyloom("opt in.c -o out.c --strict --tile-sizes 2"));
    assert_ne!(sandbox.read("out.c"), program);
    assert_eq!(sandbox.build_and_run("-O2 -ffast-math out.c"), "3");
}

/// Runs `region` on small arrays at several sizes.
#[track_caller]
fn compare_at_sizes(options: &str, functions: &str, region: &str) -> Outcome {
    compare(
        options,
        &format!("{functions}\nint kernel(int n, float *a, float *b, int *x) {{ int k = 5;"),
        region,
        "return k; } float a[1600], b[1600]; int x[1600];
         int main() { FILL(a, float); FILL(b, float); FILL(x, int);
           for (int n = 0; n < 40; n += 13) { printf(\"%d\\n\", kernel(n, a, b, x)); HASH(a); HASH(b); HASH(x); } }",
    )
}

#[test]
fn small_static_functions_are_written_out() {
    let functions = "static inline int at(int i, int j, int n) { return i * n + j; }
        static int least(int a, int b) { if (a < b) return a; else if (a == b) { return a; } return b; }
        static unsigned char narrow(int v) { const int twice = 2 * v; return twice * twice; }
        static float *row(float *m, int i, int n) { return m + at(i, 0, n); }";
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < least(n, i + 3); j++)
        row(b, i, n)[j] = a[at(j, i, n)] + narrow(a[j] * 3.5f);";
    compare_at_sizes("--strict", functions, region);
}

#[test]
fn calls_keep_their_effects_and_hidden_names() {
    let functions =
        "int k = 2, calls; static int twice(int v) { return v + v; } static int none(int v) { return 0; }
        static int global(int v) { return v + k; } static int counted(int v) { calls++; return v + calls; }";
    for value in ["twice(k++)", "none(k++)", "none(counted(i)) + calls", "global(i)", "counted(i)"] {
        compare_at_sizes(
            "",
            functions,
            &format!("for (int i = 0; i < n; i++) x[i] = {value}; x[0] += k + calls;"),
        );
    }
}

#[test]
fn a_condition_may_count_down() {
    for head in ["size_t i = n; i-- > 0;", "unsigned i = n; i--;", "k = n - 5; k-- > 0;"] {
        let i = if head.starts_with('k') { "k" } else { "i" };
        compare_at_sizes("--strict", "", &format!("for ({head}) a[{i} + 1] = a[{i}] + b[{i}];"));
    }
}

#[test]
fn small_arrays_are_initialized_in_each_iteration() {
    let region = "for (int i = 0; i < n; i++) { float t[2][3] = {i, 2, a[i], 4};
        for (int j = 0; j < 3; j++) { t[1][j] += a[j]; b[3 * i + j] = t[0][j] * t[1][j]; } }";
    compare_at_sizes("--strict", "", region);
}

#[test]
fn branches_with_one_target_are_vectorized() {
    for body in [
        "float t = a[i]; if (t < 3) t = 3; if (t > 9) t = 9; b[i] = t;",
        "if (a[i] > 7) b[i] = a[i]; else if (a[i] > 2) { b[i] = 1; } else b[i] = -a[i];",
    ] {
        let outcome = compare_at_sizes("--strict", "", &format!("for (int i = 0; i < n; i++) {{ {body} }}"));
        assert!(outcome.report.contains("vectorized with"), "{}", outcome.report);
    }
    compare_at_sizes(
        "--strict",
        "",
        "for (int i = 0; i < n; i++) if (a[i] > 7) b[i] = 1; else b[i + 1] = 2;",
    );
}

#[test]
fn a_hint_keeps_its_loop() {
    for hint in ["GCC ivdep", "GCC unroll 4", "omp parallel for"] {
        let region = format!("#pragma {hint}\nfor (int i = 0; i < n; i++) b[i] += a[i];");
        assert!(compare_at_sizes("--strict", "", &region).report.contains("vectorized with"));
    }
}

#[test]
fn a_sum_of_type_long_reaches_the_code_after_the_region() {
    let outcome = compare(
        "--strict",
        "__attribute__((noinline)) long total(int n, const int *a) { long s = 0;",
        "for (int i = 0; i < n; i++) s += a[i];",
        r#"return s; } int a[1000];
           int main() { for (int i = 0; i < 1000; i++) a[i] = i; printf("%ld", total(1000, a)); }"#,
    );
    assert_eq!(outcome.printed, "499500");
}

#[test]
fn macros_named_like_keywords_leave_the_generated_code_alone() {
    let outcome = compare(
        "--strict",
        "#define double float\n#define int long long\ndouble a[300], b[300]; void kernel(int n) {",
        "for (int i = 1; i < n; i++) a[i] = (b[i] + 1e9) - 1e9;",
        r#"} signed main() { b[5] = 3; kernel(300); printf("%g %zu", a[5], sizeof(double)); }"#,
    );
    assert_eq!(outcome.printed, "3 4");
}

#[test]
fn the_compiler_keeps_the_call_of_a_nest_with_two_strides() {
    let outcome = compare(
        "--strict",
        "void kernel(float B[][132]) {",
        "for (int i = 0; i < 19; i++) for (int j = i + 1; j < 19; j++) for (int k = 0; k <= j; k++)
           B[44 + i][44 + k - i] = B[42 + j][44 + 2 * k] * B[44 + i][44 + i] / 64;",
        r#"} float B[132][132];
           int main() {
             for (int e = 0; e < 132 * 132; e++) B[e / 132][e % 132] = e % 101;
             kernel(B);
             printf("%a", B[44][45]);
           }"#,
    );
    assert_eq!(outcome.printed, "0x1.5a3932p-7");
}

#[test]
fn a_power_of_one_half_is_no_square_root() {
    let outcome = compare(
        "--strict",
        "#include <math.h>\n__attribute__((noinline)) void kernel(int n, const float *b, double *c) {",
        "for (int i = 0; i < n; i++) c[i] = pow(b[i], 0.5);",
        r#"} float b[100]; double c[100];
           int main() { b[50] = -INFINITY; b[51] = -0.0; kernel(100, b, c); printf("%g %g", c[50], c[51]); }"#,
    );
    assert_eq!(outcome.printed, "inf 0");
}

#[test]
fn an_operand_that_is_sometimes_the_accumulator_is_not_packed() {
    let region = "for (int i = 0; i < n; i++) for (int j = i; j < n; j++) for (int k = 0; k <= i; k++)
        a[k * 40 + i] += a[j * 40 + k] / 64 * b[j * 40 + i];";
    let outcome = compare_at_sizes("--strict", "", region);
    assert!(!outcome.report.contains("rejected"), "{}", outcome.report);
}
