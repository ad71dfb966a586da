//! What the optimizer makes of some classic nests, and which code runs when.

#![cfg(feature = "cli")]

mod sandbox;

use sandbox::{Sandbox, succeed, text};

const TEXTBOOK_TARGET: &str = "vector_bits = 256\nvector_registers = 16\nfma_latency = 8\nfma_per_cycle = 1
caches = [{ bytes = 32768, ways = 8, line = 64 }, { bytes = 262144, ways = 8, line = 64 }]";

const GEMM: &str =
    "void gemm(double alpha, double beta, double C[1056][1056], double A[1056][1024], double B[1024][1056]) {
  int i, j, k;
#pragma scop
  for (i = 0; i < 1056; i++)
    for (j = 0; j < 1056; j++) {
      C[i][j] *= beta;
      for (k = 0; k < 1024; ++k)
        C[i][j] += alpha * A[i][k] * B[k][j];
    }
#pragma endscop
}";

/// Standard output and the report, with everything that the options allow at all sizes.
fn optimize(source: &str, options: &str) -> (String, String) {
    choose(source, &format!("--recipe blocked {options}"))
}

/// The same with the recipes that the cost model chooses.
fn choose(source: &str, options: &str) -> (String, String) {
    let sandbox = Sandbox::with(&[("in.c", source), ("target.toml", TEXTBOOK_TARGET)]);
    let output = succeed(
        &mut sandbox.polyloom(&format!("opt in.c --strict --report text --target target.toml {options}")),
    );
    (text(&output.stdout), text(&output.stderr))
}

fn kernel(parameters: &str, region: &str) -> String {
    format!("void kernel({parameters}) {{\n#pragma scop\n{region}\n#pragma endscop\n}}\n")
}

#[test]
fn the_textbook_product_has_a_block_of_four_by_eight() {
    let (loops, _) = optimize(GEMM, "--micro-kernel latency --no-tile --no-vectorize --emit ast");
    let product = &loops[loops.find("S0(").unwrap()..];
    for bound in ["<= 263", "<= 131", "<= 1023"] {
        assert_eq!(product.matches(bound).count(), 1, "{loops}");
    }
    assert_eq!((product.matches("for (").count(), product.matches("S1(").count()), (3, 32), "{loops}");
}

#[test]
fn each_packed_operand_has_an_extension_node() {
    let (tree, _) = optimize(GEMM, "--emit tree");
    assert_eq!(tree.matches("extension:").count(), 2, "{tree}");
    tree.parse::<polyloom::schedule_tree::ScheduleTree>().unwrap();
    assert!(!optimize(GEMM, "--emit tree --no-pack").0.contains("extension:"));
}

#[test]
fn fused_nests_are_tiled_as_one() {
    let nest = |addend| {
        format!(
            "for (int x = 0; x < 256; x++) for (int y = 0; y < 256; y++) for (int z = 0; z < 256; z++) sum[x][y][z] += {addend}[x][y][z];\n"
        )
    };
    let source = kernel(
        "int sum[256][256][256], int a[256][256][256], int b[256][256][256]",
        &(nest("a") + &nest("b")),
    );
    let (loops, _) = optimize(&source, "--fusion max --tile-sizes 32,32,32 --no-vectorize --emit ast");
    let body = &loops[loops.rfind("for (").unwrap()..];
    assert_eq!(
        (loops.matches("for (").count(), body.matches("S0(").count(), body.matches("S1(").count()),
        (6, 1, 1),
        "{loops}"
    );
}

#[test]
fn every_spelling_of_a_product_is_found() {
    let loops = |order: &str| {
        order.chars().map(|c| format!("for (int {c} = 0; {c} < n; {c}++) ")).collect::<String>()
    };
    let orders = ["ijk", "ikj", "jik", "jki", "kij", "kji"]
        .map(|order| loops(order) + "C[i][j] += A[i][k] * B[k][j];");
    let updates = [
        "C[j][i] -= B[j][k] * 2 * A[k][i];",
        "C[i][j] += 3 * (A[i][k] * B[k][j]);",
        "C[i][j] = C[i][j] > A[i][k] + B[k][j] ? C[i][j] : A[i][k] + B[k][j];",
        "if (j <= i) C[i][j] += A[i][k] * B[j][k] + B[i][k] * A[j][k];",
        "if (k < i) C[i][j] -= A[i][k] * C[k][j];",
    ];
    let others = [
        loops("tijk") + "C[i][j] += A[i][k] * B[k][j];",
        loops("ik") + "{ float a = A[i][k];" + &loops("j") + "C[i][j] += a * B[k][j]; }",
        loops("ijk") + "{ float d = A[i][k] - B[j][k]; C[i][j] += d * d; }",
    ];
    for region in orders.into_iter().chain(updates.map(|update| loops("ijk") + update)).chain(others) {
        let (_, report) =
            optimize(&kernel("int n, float C[n][n], float A[n][n], float B[n][n]", &region), "");
        assert!(report.contains("a product, with") && !report.contains("rejected"), "{region}\n{report}");
    }
}

#[test]
fn a_product_that_is_always_skinny_has_no_other_version() {
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < 19; j++) for (int k = 0; k < 19; k++) C[i][j] += A[i][k] * B[k][j];";
    let (_, report) = choose(&kernel("int n, double C[][19], double A[][19], double B[][19]", region), "");
    assert!(report.matches(", runs ").count() == 1 && !report.contains("rejected"), "{report}");
}

#[test]
fn stages_that_differ_only_in_their_rows_share_a_vector_loop() {
    let region = "for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) b[y][x] = 2 * a[y][x];
        for (int y = 1; y < n; y++) for (int x = 0; x < n; x++) c[y][x] = b[y - 1][x] + b[y][x];";
    let (loops, _) =
        optimize(&kernel("int n, float a[n][n], float b[n][n], float c[n][n]", region), "--emit ast");
    let body = &loops[loops.rfind("for (").unwrap()..];
    assert!(loops.contains("// vector") && body.contains("S0(") && body.contains("S1("), "{loops}");
}

#[test]
fn a_near_miss_names_its_cause() {
    let causes = [
        ("A[i][j] * B[k][j]", "`A` varies with both the rows and the columns"),
        ("C[i][k] * B[k][j]", "must wait for iteration"),
    ];
    for (term, cause) in causes {
        let region = format!(
            "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) C[i][j] += {term};"
        );
        let (_, report) =
            optimize(&kernel("int n, float C[n][n], float A[n][n], float B[n][n]", &region), "");
        assert!(
            report.lines().any(|line| line.contains("not a product") && line.contains(cause)),
            "{report}"
        );
    }
}

#[test]
fn a_stencil_is_tiled_in_time_and_runs_in_wavefronts() {
    let region = "for (int t = 0; t < m; t++) {
        for (int x = 1; x < n - 1; x++) b[x] = a[x - 1] + a[x + 1];
        for (int x = 1; x < n - 1; x++) a[x] = b[x]; }";
    let (_, report) = optimize(&kernel("int m, int n, double *a, double *b", region), "--parallel");
    assert!(report.contains("for reuse") && report.contains("shared among threads"), "{report}");
}

#[test]
fn a_row_sum_is_parallel_and_is_reordered_only_on_request() {
    let region = "for (int r = 0; r < h; r++) { float acc = 0; for (int c = 0; c < w; c++) acc += m[r * w + c] * x[c]; y[r] = acc; }";
    let source = kernel("int h, int w, float *m, float *x, float *y", region);
    let (_, report) = optimize(&source, "--parallel");
    assert!(report.contains("shared among threads") && !report.contains("another order"), "{report}");
    assert!(optimize(&source, "--reassociate").1.contains("another order"));
}

#[test]
fn a_small_window_is_unrolled_inside_the_vector_loop() {
    let region = "for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) { float s = 0;
        for (int a = 0; a < 3; a++) for (int b = 0; b < 3; b++) s += in[y + a][x + b] * w[a][b];
        out[y][x] = s; }";
    let (loops, _) =
        optimize(&kernel("int n, float in[][n + 2], float out[][n], float w[3][3]", region), "--emit ast");
    let marks: Vec<_> = loops.lines().filter_map(|line| line.trim().strip_prefix("// ")).collect();
    assert_eq!(marks, ["vector 8", "unroll 3", "unroll 3"], "{loops}");
}

#[test]
fn a_strided_operand_that_is_reused_is_copied_into_rows() {
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
        C[i][j] += (A[i][k] - A[i][j]) * B[j][k];";
    let source = kernel("int n, float C[n][n], float A[n][n], float B[n][n]", region);
    let (_, report) = optimize(&source, "");
    assert!(report.contains("transposed copy") && report.contains("vectorized with"), "{report}");
    assert!(!optimize(&source, "--no-pack").1.contains("transposed copy"));
}

#[test]
fn a_loop_with_a_guard_is_still_split_at_its_pivot() {
    let region = "for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
        if (D[i][k] + D[k][j] < D[i][j]) D[i][j] = D[i][k] + D[k][j];";
    let (_, report) = optimize(&kernel("int n, int D[n][n]", region), "");
    assert!(report.contains("split at the iteration"), "{report}");
}

/// For each call of `kernel`, `F` if the fast code ran and `O` if the original loops did.
fn paths(declarations: &str, parameters: &str, region: &str, calls: &[&str]) -> String {
    paths_with("--recipe blocked", declarations, parameters, region, calls)
}

fn paths_with(options: &str, declarations: &str, parameters: &str, region: &str, calls: &[&str]) -> String {
    let calls: String =
        calls.iter().map(|call| format!("original = 0; {call}; putchar(original ? 'O' : 'F');\n")).collect();
    let source = format!(
        "#include <stdio.h>\nint original;\n{declarations}\n{}int main(void) {{\n{calls}}}\n",
        kernel(parameters, region)
    );
    let (optimized, report) = choose(&source, options);
    assert_eq!(optimized.matches(region).count(), 1, "{report}");
    Sandbox::with(&[("out.c", &optimized.replace(region, &format!("original = 1; {region}")))])
        .build_and_run("out.c")
}

#[test]
fn overlapping_arrays_take_the_original_loops() {
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];";
    let call = |c: usize, a: usize, b: usize| {
        format!("kernel(50, (void *)(pool + {c}), (void *)(pool + {a}), (void *)(pool + {b}))")
    };
    let calls = [
        call(0, 2500, 5000),
        call(0, 2500, 2500),
        call(0, 0, 5000),
        call(0, 2499, 5000),
        call(4999, 0, 2500),
    ];
    let calls = calls.each_ref().map(String::as_str);
    assert_eq!(
        paths("double pool[8000];", "int n, double C[n][n], double A[n][n], double B[n][n]", region, &calls),
        "FFOOO"
    );
}

#[test]
fn rows_that_run_into_each_other_take_the_original_loops() {
    let region = "for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) a[i * stride + j] += 1;";
    let calls = ["kernel(9, 9, pool)", "kernel(9, 20, pool)", "kernel(9, 8, pool)"];
    assert_eq!(paths("float pool[200];", "int n, int stride, float *a", region, &calls), "FFO");
}

#[test]
fn arithmetic_that_wraps_takes_the_original_loops() {
    let region = "for (unsigned i = 1; i < n; i++) a[i + shift] += 1;";
    assert_eq!(
        paths(
            "float pool[200];",
            "unsigned n, unsigned shift, float *a",
            region,
            &["kernel(20, 3, pool)", "kernel(20, -1u, pool)"]
        ),
        "FO"
    );
    let region = "for (long i = low; i < high; i++) a[i - low] += 1;";
    let calls = ["kernel(5, 50, pool)", "kernel(0x7fffffffffffff00, 0x7fffffffffffff20, pool)"];
    assert_eq!(paths("float pool[200];", "long low, long high, float *a", region, &calls), "FO");
}

#[test]
fn a_bound_that_the_loop_may_overwrite_takes_the_original_loops() {
    let region = "for (int i = 0; i < *count; i++) a[i] = 7;";
    let calls = ["pool[99] = 30; kernel(pool, pool + 99)", "pool[5] = 30; kernel(pool, pool + 5)"];
    assert_eq!(paths("int pool[100];", "int *a, int *count", region, &calls), "FO");
}

#[test]
fn a_tiny_product_takes_the_original_loops() {
    let region = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];";
    let calls = [1, 2, 100].map(|n| format!("kernel({n}, (void *)c, (void *)a, (void *)a)"));
    let (arrays, parameters) =
        ("double a[10000], c[10000];", "int n, double C[n][n], double A[n][n], double B[n][n]");
    assert_eq!(paths_with("", arrays, parameters, region, &calls.each_ref().map(String::as_str)), "OOF");
    let (_, report) = choose(&kernel(parameters, region), "--at n=100");
    for part in ["times the speed of the source, runs if", "other recipes lost", "estimated cycles at n=100"]
    {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn a_loop_that_gains_nothing_stays_as_written() {
    for (parameters, region) in [
        ("int n, float *a", "for (int i = 1; i < n; i++) a[i] += a[i - 1];"),
        (
            "int n, int *d, unsigned char *x, unsigned char *y",
            "int s = 0; for (int p = 0; p < n; p++) s += abs(x[p] - y[p]); *d = s;",
        ),
    ] {
        let source = format!("#include <stdlib.h>\n{}", kernel(parameters, region));
        let (code, report) = choose(&source, "");
        assert_eq!(code, source, "{report}");
        assert!(!report.contains("optimized") && report.contains("no recipe gains enough"), "{report}");
    }
}

#[test]
fn vectors_are_reported_if_and_only_if_they_come_out() {
    for (body, is_vector) in [
        ("o[i] = a[c[i]];", false),
        ("o[i] = c[i] ? a[i] : 0;", false),
        ("o[i] = 2 * a[i];", true),
        ("double t = a[i]; if (i == 0) t += a[n]; else t += a[i - 1]; o[i] = t;", true),
    ] {
        let region = format!("for (int i = 0; i < n; i++) {{ {body} }}");
        let (code, report) = optimize(&kernel("int n, double *o, double *a, int *c", &region), "");
        assert_eq!(
            [report.contains("vectorized with"), code.contains("vector_size")],
            [is_vector; 2],
            "{report}"
        );
        assert!(!report.contains("rejected"), "{report}");
    }
}

#[test]
fn a_region_with_many_sizes_gets_a_version() {
    let product = |[c, a, b]: [&str; 3], [rows, columns, steps]: [&str; 3]| {
        format!(
            "for (int i = 0; i < {rows}; i++) for (int j = 0; j < {columns}; j++) {{ {c}[i][j] = 0;
               for (int k = 0; k < {steps}; k++) {c}[i][j] += {a}[i][k] * {b}[k][j]; }}"
        )
    };
    let region = product(["E", "A", "B"], ["p", "q", "r"])
        + &product(["F", "C", "D"], ["q", "s", "t"])
        + &product(["G", "E", "F"], ["p", "s", "q"]);
    let arrays = ["A", "B", "C", "D", "E", "F", "G"].map(|name| format!("double {name}[][1200]")).join(", ");
    let (_, report) = choose(&kernel(&format!("int p, int q, int r, int s, int t, {arrays}"), &region), "");
    assert!(report.contains("optimized a region"), "{report}");
}

#[test]
fn scalars_of_a_fixed_size_share_the_cache() {
    // Each array of sums fits the 256 KiB of the target, but the three together do not.
    let region = "for (int i = 0; i < 160; i++) for (int j = 0; j < 160; j++) { double s = 0, t = 0, u = 0;
        for (int k = 0; k < 160; k++) { s += A[i][k] * A[k][j]; t += A[k][i] * A[k][j]; u += A[i][k] * A[j][k]; }
        C[i][j] = s * t - u; }";
    let (_, report) = choose(&kernel("double C[][160], double A[][160]", region), "");
    assert!(!report.contains("the recipe `blocked`"), "{report}");
}

#[test]
fn memory_for_scalars_does_not_grow_with_the_sizes() {
    let region = "for (int i = 0; i < n; i++) { float s = 0;
        for (int j = 0; j < n; j++) { float d = x[j] - x[i]; float r = 1 / (d * d + 1); s += d * r; }
        v[i] += s; }";
    let source = format!(
        "#include <stdio.h>\n#include <stdlib.h>\n{}float x[30000], v[30000];
        int main(void) {{ kernel(30000, x, v); printf(\"%d\", most <= 1 << 20); }}",
        kernel("int n, float *x, float *v", region)
    );
    let counter = "static unsigned long most;
        static void *counted(unsigned long bytes) { most = bytes > most ? bytes : most; return 0; }\n";
    let (code, report) = choose(&source, "");
    assert!(report.contains("vectorized with"), "{report}");
    let code = counter.to_owned() + &code.replace("__builtin_malloc", "counted");
    assert_eq!(Sandbox::with(&[("out.c", &code)]).build_and_run("out.c"), "1");
}

#[test]
fn each_kind_of_nest_near_the_limit_gets_its_technique() {
    for (program, remark) in [
        ("best_split", "most terms of the integer reduction are plain products"),
        ("guarded_stores", "vectorized with 8 lanes"),
        ("gray_bytes", "vectorized with 16 lanes"),
        ("max_pool", "vectorized with 8 lanes"),
        ("padded_convolution", "split off the columns whose window is cut short"),
        ("tridiagonal_rows", "with a row in each lane of a vector"),
        ("../loops/shortest_paths", "leave copies of their rows and columns"),
        ("../traps/records", "searched in vectors"),
    ] {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../bench/kernels");
        let sandbox = Sandbox::with(&[]);
        let mut run = sandbox.polyloom("opt -o out.c --strict --report text --target x86-64-v3 -I");
        let report = text(&succeed(run.arg(folder).arg(format!("{folder}/limit/{program}.c"))).stderr);
        assert!(report.contains(remark) && !report.contains("rejected"), "{program}: {report}");
    }
}

#[test]
fn cheap_recurrences_are_not_jammed_where_their_rows_share_a_set_of_l1() {
    let source = |update: &str| {
        let region = format!("for (int i = 0; i < n; i++) for (int j = 1; j < n; j++) {update}");
        kernel("int n, double a[n][n], double b[n][n], double c[n][n]", &region)
    };
    assert!(optimize(&source("a[i][j] = a[i][j - 1] + b[i][j] * c[i][j];"), "").1.contains("n % 512 != 0"));
    assert!(optimize(&source("a[i][j] = b[i][j] / (a[i][j - 1] + c[i][j]);"), "").1.contains("runs always"));
}

#[test]
fn many_alternative_conditions_do_not_multiply_the_loops() {
    let step = |k| format!("if (w{k} && i == {k}) t += x[0][j]; else t += x[i + {k}][j];");
    let steps: String = (0..6).map(step).collect();
    let region = format!(
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {{ float t = 0; {steps} y[i][j] = t; }}"
    );
    let flags: String = (0..6).map(|k| format!("int w{k}, ")).collect();
    let (loops, _) =
        optimize(&kernel(&format!("int n, {flags}float x[][n], float y[][n]"), &region), "--emit ast");
    assert!(loops.matches("for (").count() < 10, "{loops}");
}
