//! The commands `opt`, `try`, `target` and `cc`.

#![cfg(feature = "cli")]

mod sandbox;

use sandbox::{POLYLOOM, Sandbox, succeed, text};

const LOOPS: &str = "  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        C[i * n + j] += A[i * n + k] * B[k * n + j];
";

const MAIN: &str = r#"#include <stdio.h>
const char *product(int n, double *C, const double *A, const double *B);
double A[4900], C[4900];
int main(void) {
  for (int i = 0; i < 4900; i++) A[i] = i % 13;
  const char *place = product(70, C, A, A);
  printf("%s %g %g\n", place, C[71], C[4899]);
}
"#;

/// A function that returns the file and line of its own last statement.
fn product(body: &str) -> String {
    format!(
        "#define TEXT(x) #x\n#define LINE(x) TEXT(x)\nconst char *product(int n, REAL *C, const REAL *A, const REAL *B) {{
{body}  return __FILE__ \":\" LINE(__LINE__);\n}}\n"
    )
}

fn marked_product() -> String {
    product(&format!("#pragma scop\n{LOOPS}#pragma endscop\n"))
}

const REFUSED: &str = "void f(int n) {\n#pragma scop\n\twhile (n) n /= 2;\n#pragma endscop\n}\n";

#[test]
fn opt_keeps_results_and_positions() {
    let sandbox = Sandbox::with(&[("in.c", &marked_product()), ("main.c", MAIN)]);
    let output = succeed(&mut sandbox.polyloom("opt in.c -D REAL=double -o out.c --report json"));
    let report: serde_json::Value = serde_json::from_slice(&output.stderr).unwrap();
    assert_eq!(report["regions"][0]["status"], "optimized");
    let run = |name| {
        sandbox
            .build_and_run(&format!("-DREAL=double -Wall -Wextra -Wno-unknown-pragmas -Werror main.c {name}"))
    };
    assert_eq!(run("out.c"), run("in.c"));
}

#[test]
fn a_refused_region_is_a_warning_unless_strict() {
    let sandbox = Sandbox::with(&[("in.c", REFUSED), ("out.c", "old")]);
    let output = succeed(&mut sandbox.polyloom("opt in.c"));
    assert_eq!(text(&output.stdout), REFUSED);
    expect_test::expect![[r#"
        warning: a region in `f` cannot be modelled, and stays as written
         --> in.c:3:9
          |
        3 |     while (n) n /= 2;
          |            ^ the condition reads `n`, which does not change by a fixed step
          |
          = help: step a counter or a pointer toward a bound, by the same amount in each iteration

    "#]]
    .assert_eq(&text(&output.stderr));
    assert_eq!(sandbox.polyloom("opt in.c --strict -o out.c").output().unwrap().status.code(), Some(1));
    assert_eq!(sandbox.read("out.c"), "old");
}

#[test]
fn bad_input_and_bad_usage_leave_the_output_alone() {
    let files = [
        ("in.c", REFUSED),
        ("lost.c", "#include \"lost.h\"\n"),
        ("open.c", "\n #pragma scop\n"),
        ("t.toml", "speed = 1"),
        ("out.c", "old"),
    ];
    let sandbox = Sandbox::with(&files);
    for (arguments, status, message) in [
        ("missing.c", 1, "cannot read missing.c"),
        ("lost.c", 1, "lost.c:1:10"),
        ("open.c", 1, "open.c:2:2"),
        ("in.c --target t.toml", 1, "t.toml:1:1"),
        ("in.c --target vax", 2, "--target"),
        ("in.c --tile-sizes 0", 2, "--tile-sizes"),
        ("in.c --micro-kernel 4x", 2, "--micro-kernel"),
    ] {
        let output = sandbox.polyloom(&format!("opt {arguments} -o out.c")).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}");
        assert!(text(&output.stderr).contains(message), "{}", text(&output.stderr));
        assert_eq!(sandbox.read("out.c"), "old");
    }
}

#[test]
fn a_spent_budget_leaves_the_region_as_written() {
    let sandbox = Sandbox::with(&[("in.c", &marked_product())]);
    let output = succeed(&mut sandbox.polyloom("opt in.c -DREAL=float --budget 100"));
    assert_eq!(text(&output.stdout), marked_product());
    assert!(text(&output.stderr).contains("budget"));
}

#[test]
fn a_printed_target_is_a_target_file() {
    let printed = text(&succeed(&mut Sandbox::with(&[]).polyloom("target x86-64-v3")).stdout);
    let sandbox = Sandbox::with(&[("t.toml", &printed), ("in.c", &marked_product())]);
    let code =
        |target| succeed(&mut sandbox.polyloom(&format!("opt in.c -DREAL=float --target {target}"))).stdout;
    assert_eq!(code("t.toml"), code("x86-64-v3"));
}

#[test]
fn try_compares_what_is_printed() {
    let clock = "#include <stdio.h>\n#include <unistd.h>\nint main(void) { printf(\"%d\", getpid()); }";
    let sandbox = Sandbox::with(&[("in.c", &marked_product()), ("main.c", MAIN), ("pid.c", clock)]);
    let summary = text(&succeed(&mut sandbox.polyloom("try in.c -- -O1 -DREAL=double main.c")).stdout);
    assert!(summary.contains("1 of 1 optimized") && summary.contains("match"), "{summary}");
    let output = sandbox.polyloom("try pid.c").output().unwrap();
    assert!(!output.status.success() && text(&output.stderr).contains("the results differ"));
}

fn project() -> Sandbox {
    let source = format!("#include \"real.h\"\n{}", product(&format!("  int unused;\n{LOOPS}")));
    let rules = "program: main.o src/product.o\n\t$(CC) $^ -o $@\n";
    Sandbox::with(&[
        ("src/product.c", &source),
        ("src/real.h", "typedef double REAL;\n"),
        ("main.c", MAIN),
        ("Makefile", rules),
    ])
}

#[test]
fn cc_behaves_as_the_compiler() {
    let sandbox = project();
    let arguments = "-O1 -Wall -MD -c src/product.c main.c";
    let plain = succeed(&mut sandbox.command("cc", arguments));
    let (object, rule) = (sandbox.read("product.o"), sandbox.read("product.d"));
    let expected = sandbox.build_and_run("product.o main.o");
    let wrapped = succeed(&mut sandbox.polyloom(&format!("cc {arguments}")));
    assert!(text(&plain.stderr).contains("unused"));
    assert_eq!((text(&wrapped.stderr), sandbox.read("product.d")), (text(&plain.stderr), rule));
    assert_ne!(sandbox.read("product.o"), object);
    assert_eq!(sandbox.build_and_run("product.o main.o"), expected);
    assert_eq!(sandbox.polyloom("cc -c missing.c").output().unwrap().status.code(), Some(1));
    assert_eq!(
        succeed(&mut sandbox.polyloom("cc --version")).stdout,
        succeed(&mut sandbox.command("cc", "--version")).stdout
    );
}

#[test]
fn cc_drops_into_make() {
    let sandbox = project();
    if sandbox.command("make", "--version").output().is_err() {
        return eprintln!("skipped: make is not installed");
    }
    let mut make = sandbox.command("make", "CFLAGS=-O1");
    let output = succeed(make.arg(format!("CC='{POLYLOOM}' cc")).env("POLYLOOM_FLAGS", "--report text"));
    assert!(text(&output.stderr).contains("optimized a region in `product`"));
    assert_eq!(sandbox.run("program"), sandbox.build_and_run("main.c src/product.c"));
}

#[test]
fn rust_output_moves_bytes_by_instructions_and_not_lane_by_lane() {
    let gray = "void f(int n, unsigned char *restrict out, unsigned char *in) {\n#pragma scop\n\
                for (int i = 0; i < n; i++) out[i] = (3 * in[3 * i] + in[3 * i + 2]) >> 2;\n#pragma endscop\n}";
    let sandbox = Sandbox::with(&[("in.c", gray)]);
    let arguments = "opt in.c --emit rust --target x86-64-v3 --recipe blocked";
    let rust = text(&succeed(&mut sandbox.polyloom(arguments)).stdout);
    assert!(rust.contains("_mm256_cvtepu8_epi16"), "{rust}");
    assert!(!rust.lines().any(|line| line.contains("lanes!(l") && line.contains("__m128i")), "{rust}");
}
