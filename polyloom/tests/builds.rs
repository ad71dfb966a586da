//! Builds as users run them, plainly and through `polyloom cc`.

#![cfg(feature = "cli")]

mod sandbox;

use sandbox::{POLYLOOM, Sandbox, succeed, text};

/// Its result is zero exactly if no multiply-add is fused.
const CANCELLING: &str = "void cancel(int n, double (*restrict r)[512], double (*a)[512], double (*b)[512]) {
  int i, j;
  for (j = 0; j < n; j++)
    for (i = 0; i < n; i++) r[i][j] = a[i][j] * b[i][j] - b[j][j] * a[j][j];
}
";

const CANCELLING_MAIN: &str = r#"#include <stdio.h>
void cancel(int n, double (*r)[512], double (*a)[512], double (*b)[512]);
double r[512][512], a[512][512], b[512][512];
int main(void) {
  int i;
  for (i = 0; i < 512 * 512; i++) a[i / 512][i % 512] = 0.1, b[i / 512][i % 512] = 0.7;
  cancel(512, r, a, b);
  printf("%g\n", r[9][70]);
  return 0;
}
"#;

const PRODUCT: &str = "void product(int n, float *c, const float *a, const float *b) {
  int i, j, k;
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
";

fn has(program: &str) -> bool {
    let found = Sandbox::with(&[]).command(program, "--version").output().is_ok();
    if !found {
        eprintln!("skipped in part: {program} is not installed");
    }
    found
}

/// gcc and clang, as far as they are installed.
fn compilers() -> Vec<&'static str> {
    ["cc"].into_iter().chain(["clang-22", "clang"].into_iter().find(|name| has(name))).collect()
}

#[cfg(target_arch = "x86_64")]
fn can_fuse() -> bool {
    is_x86_feature_detected!("fma") && is_x86_feature_detected!("avx2")
}

/// The report on the first source of `polyloom cc ARGUMENTS`.
fn wrapped(sandbox: &Sandbox, options: &str, arguments: &str) -> serde_json::Value {
    let mut command = sandbox.polyloom(&format!("cc {arguments}"));
    let printed = text(&succeed(command.env("POLYLOOM_FLAGS", format!("--report json {options}"))).stderr);
    serde_json::from_str(printed.lines().find(|line| line.starts_with('{')).expect(&printed)).unwrap()
}

fn is_optimized(report: &serde_json::Value) -> bool {
    report["regions"].as_array().unwrap().iter().any(|region| region["status"] == "optimized")
}

#[test]
#[cfg(target_arch = "x86_64")]
fn fusing_follows_the_build() {
    for cc in compilers().into_iter().filter(|_| can_fuse()) {
        let forbid = match cc {
            "cc" => "__attribute__((optimize(\"fp-contract=off\")))\n",
            _ => "#pragma STDC FP_CONTRACT OFF\n",
        };
        for (before, flags, options, fuses) in [
            ("", "", "", false),
            ("", "-mavx2", "", false),
            ("", "-ffp-contract=fast", "", false),
            ("", "-march=haswell", "", true),
            ("", "-march=haswell -ffp-contract=off", "", false),
            ("", "-march=haswell -std=c99", "", cc != "cc"),
            ("", "-std=c99", "--contract", true),
            ("", "", "--contract", true),
            ("__attribute__((target(\"avx2,fma\")))\n", "", "", true),
            (forbid, "-march=haswell", "", false),
            (forbid, "", "--contract", false),
        ] {
            let source = format!("{before}{CANCELLING}");
            let sandbox = Sandbox::with(&[("in.c", &source), ("main.c", CANCELLING_MAIN)]);
            let case = format!("{cc} -O2 {flags} in.c main.c -o program");
            assert!(is_optimized(&wrapped(&sandbox, options, &case)), "{before}{case}");
            assert_eq!(sandbox.run("program") != "0\n", fuses, "{before}{case} with {options:?}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn what_opt_writes_follows_the_build_that_compiles_it() {
    let sandbox = Sandbox::with(&[("in.c", CANCELLING), ("main.c", CANCELLING_MAIN)]);
    succeed(&mut sandbox.polyloom("opt --auto in.c -o out.c"));
    assert_ne!(sandbox.read("out.c"), CANCELLING);
    for cc in compilers().into_iter().filter(|_| can_fuse()) {
        for (flags, fuses) in [("", false), ("-march=haswell", true)] {
            succeed(&mut sandbox.command(cc, &format!("-O2 {flags} out.c main.c -o program")));
            assert_eq!(sandbox.run("program") != "0\n", fuses, "{cc} {flags}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn instructions_follow_the_build() {
    for cc in compilers() {
        for (before, flags, wanted, forbidden) in [
            ("", "-march=x86-64", "xmm", "ymm"),
            ("", "-march=x86-64-v3", "ymm", "zmm"),
            ("", "-march=x86-64-v4", "zmm", "tmm"),
            ("", "-mno-avx", "xmm", "ymm"),
            ("", "-march=x86-64-v4 -mprefer-vector-width=256", "ymm", "ps\t%zmm"),
            ("__attribute__((target(\"arch=nehalem\")))\n", "", "xmm", "ymm"),
            ("__attribute__((target(\"no-avx512f\")))\n", "-march=x86-64-v4", "ymm", "zmm"),
        ] {
            let sandbox = Sandbox::with(&[("in.c", &format!("{before}{PRODUCT}"))]);
            let case = format!("{cc} -O1 {flags} -S in.c");
            let report = wrapped(&sandbox, "--micro-kernel 2x16", &case);
            let code = sandbox.read("in.s");
            assert!(
                is_optimized(&report) && code.contains(wanted) && !code.contains(forbidden),
                "{before}{case}"
            );
        }
    }
}

#[test]
fn a_cross_compiler_gets_its_own_vectors() {
    for cc in &compilers()[1..] {
        let sandbox = Sandbox::with(&[("in.c", PRODUCT)]);
        assert!(is_optimized(&wrapped(
            &sandbox,
            "",
            &format!("{cc} --target=aarch64-linux-gnu -O2 -S in.c")
        )));
        assert!(sandbox.read("in.s").contains(".4s"));
    }
}

#[test]
fn other_builds_are_left_alone() {
    let sandbox = Sandbox::with(&[("in.c", PRODUCT), ("options", "-O2")]);
    for (flags, cause) in [
        ("", "without optimization"),
        ("-O2 -O0", "`-O0`"),
        ("-Og", "`-Og`"),
        ("-Os", "`-Os`"),
        ("-O2 --coverage", "coverage"),
        ("-O2 -fprofile-generate", "profiles"),
        ("-O2 -ffreestanding", "freestanding"),
        ("-O2 -fsanitize=undefined", "faults"),
        ("-O2 -ffixed-r15", "not known"),
        ("@options", "not known"),
    ] {
        let report = wrapped(&sandbox, "", &format!("{flags} -S in.c"));
        assert!(report["skipped"].as_str().unwrap().contains(cause), "{flags}: {report}");
        assert!(!sandbox.read("in.s").contains("pl_product"));
    }
}

#[test]
fn a_file_name_that_would_break_assembly_is_optimized_too() {
    let sandbox = Sandbox::with(&[("a\"b.c", PRODUCT)]);
    wrapped(&sandbox, "", "cc -O2 -c a\"b.c -o out.o");
    assert!(
        std::fs::read(sandbox.path().join("out.o")).unwrap().windows(10).any(|bytes| bytes == b"pl_product")
    );
}

#[test]
fn flags_that_a_script_adds_count() {
    let sandbox = Sandbox::with(&[("in.c", PRODUCT)]).with_script("strict", "exec cc -frounding-math \"$@\"");
    let report = wrapped(&sandbox, "", "./strict -O2 -c in.c");
    assert!(report["regions"][0]["notes"][0]["message"].as_str().unwrap().contains("-frounding-math"));
}

#[test]
fn the_build_outlives_a_rejection_and_a_crash() {
    let reject = "case \"$*\" in *in.i*) echo broken >in.o; exit 1;; esac; exec cc \"$@\"";
    // The optimizer is the process that runs the compiler on a preprocessed unit.
    let crash = "case \"$*\" in *in.i*) echo broken >in.o; kill -9 $PPID; exit 1;; esac; exec cc \"$@\"";
    let sandbox =
        Sandbox::with(&[("in.c", PRODUCT)]).with_script("reject", reject).with_script("crash", crash);
    succeed(&mut sandbox.command("cc", "-O2 -c in.c"));
    let plain = sandbox.read("in.o");
    assert_eq!(wrapped(&sandbox, "", "./reject -O2 -c in.c")["regions"][0]["status"], "failed");
    assert_eq!(sandbox.read("in.o"), plain);
    let warning = text(&succeed(&mut sandbox.polyloom("cc ./crash -O2 -c in.c")).stderr);
    assert!(warning.contains("stay as written"), "{warning}");
    assert_eq!(sandbox.read("in.o"), plain);
    assert!(!is_optimized(&wrapped(&sandbox, "--budget 100", "-O2 -c in.c")));
    assert_eq!(sandbox.read("in.o"), plain);
}

#[test]
fn objects_repeat_and_lead_back_to_the_source() {
    for cc in compilers() {
        let objects = [(); 2].map(|()| {
            let sandbox = Sandbox::with(&[("in.c", CANCELLING)]);
            let map = format!("-ffile-prefix-map={}=.", sandbox.path().display());
            assert!(is_optimized(&wrapped(
                &sandbox,
                "",
                &format!("{cc} -O2 -g {map} -Wp,-MD,in.d -c ./in.c")
            )));
            assert!(!sandbox.read("in.d").contains("polyloom"));
            assert_eq!(std::fs::read_dir(sandbox.path()).unwrap().count(), 3);
            sandbox.read("in.o")
        });
        assert!(
            objects[0] == objects[1]
                && objects[0].contains("pl_cancel_0")
                && !objects[0].replace("polyloom: in.c", "").contains("polyloom")
        );
    }
}

#[test]
fn c89_builds_work() {
    let source = CANCELLING.replace("restrict ", "");
    let sandbox = Sandbox::with(&[("in.c", &source), ("main.c", CANCELLING_MAIN)]);
    succeed(&mut sandbox.polyloom("opt --auto in.c -o out.c"));
    for cc in compilers() {
        let flags = "-O2 -std=c89 -pedantic-errors main.c -o program";
        assert!(is_optimized(&wrapped(&sandbox, "", &format!("{cc} in.c {flags}"))));
        succeed(&mut sandbox.command(cc, &format!("out.c {flags}")));
    }
}

#[test]
fn threads_wake_no_pragma() {
    let main = CANCELLING_MAIN.replace("  printf", "#pragma omp parallel num_threads(3)\n  printf");
    let sandbox = Sandbox::with(&[("in.c", &format!("{CANCELLING}{main}").replace("restrict ", ""))]);
    let report = wrapped(&sandbox, "--parallel", "-O2 -ffp-contract=off in.c -o program");
    assert!(report.to_string().contains("shared among threads") && is_optimized(&report));
    assert!(sandbox.read("program").contains("GOMP_parallel"));
    assert_eq!(sandbox.run("program"), "0\n");
}

#[test]
fn the_unit_keeps_its_text() {
    let source = "#include <stdio.h>\nint twice = 1;\n#define twice (2 * twice)\n#define SWEEP(i) for (int i = 0; i < 300; i++)
float p[300][300];\nint main(void) { SWEEP(j) SWEEP(i) p[i][j] += twice; printf(\"%g %s\", p[7][8], __FILE__); }\n";
    for cc in compilers() {
        let sandbox = Sandbox::with(&[("in.c", source)]);
        assert!(is_optimized(&wrapped(&sandbox, "", &format!("{cc} -O2 in.c -o program"))));
        assert_eq!(sandbox.run("program"), "2 in.c");
    }
}

#[test]
fn a_file_that_is_built_with_other_macros_runs_its_own_loops() {
    let source = "#include <stdio.h>\n#ifndef K\n#define K 2\n#endif\nfloat a[300][300];
int main(void) {\n#pragma scop\n  for (int j = 0; j < 300; j++) for (int i = 0; i < 300; i++) {\n    a[i][j] += K;
#ifdef TWICE\n    a[i][j] *= 2;\n#endif\n  }\n#pragma endscop\n  printf(\"%g\", a[1][2]);\n}\n";
    let sandbox = Sandbox::with(&[("in.c", source)]);
    succeed(&mut sandbox.polyloom("opt in.c -o out.c"));
    for (flags, result, is_fast) in [("", "2", true), ("-DK=5", "5", false), ("-DTWICE", "4", false)] {
        assert_eq!(sandbox.build_and_run(&format!("{flags} out.c")), result);
        assert_eq!(sandbox.read("program").contains("pl_main_0"), is_fast, "{flags}");
    }
}

#[test]
fn a_guarded_division_raises_no_exception() {
    let kernel = "void f(int n, double *restrict r, const double *a) {\n#pragma scop
  for (int i = 0; i < n; i++) r[i] = a[i] != 0 ? 1 / a[i] : 0;\n#pragma endscop\n}\n";
    let main = "#include <fenv.h>\n#include <stdio.h>\nvoid f(int, double *, const double *);\ndouble r[999], a[999];
int main(void) { a[5] = 4; f(999, r, a); printf(\"%g %d\", r[5], fetestexcept(FE_DIVBYZERO)); }\n";
    let sandbox = Sandbox::with(&[("in.c", kernel), ("main.c", main)]);
    succeed(&mut sandbox.polyloom("opt in.c -o out.c --recipe blocked"));
    assert!(sandbox.read("out.c").contains("__vector_size__"));
    assert_eq!(sandbox.build_and_run("out.c main.c"), "0.25 0");
}

#[test]
fn output_goes_to_streams() {
    let sandbox = Sandbox::with(&[("in.c", PRODUCT)]);
    let opt = format!("'{POLYLOOM}' opt in.c 2>/dev/null -o");
    let script = format!(
        "(echo before; {opt} /dev/stdout; echo after) >all; {opt} /dev/null; mkfifo pipe; {opt} pipe & cat pipe >piped"
    );
    succeed(sandbox.command("sh", "-ec").arg(script));
    assert_eq!(
        (sandbox.read("all"), sandbox.read("piped")),
        (format!("before\n{PRODUCT}after\n"), PRODUCT.into())
    );
}

#[test]
fn it_is_a_launcher_for_cmake_with_ccache_behind_it() {
    if !(has("cmake") && has("ccache") && has("make")) {
        return;
    }
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(program in.c main.c)\n";
    let files = [("CMakeLists.txt", project), ("in.c", CANCELLING), ("main.c", CANCELLING_MAIN)];
    let sandbox = Sandbox::with(&files);
    let run = |program, arguments| {
        let mut command = sandbox.command(program, arguments);
        command.env("CCACHE_DIR", sandbox.path().join("cache"));
        text(&succeed(command.env("CMAKE_C_COMPILER_LAUNCHER", format!("{POLYLOOM};cc;ccache"))).stdout)
    };
    run("cmake", "-B build -DCMAKE_BUILD_TYPE=RelWithDebInfo");
    run("cmake", "--build build");
    run("ccache", "--zero-stats");
    run("cmake", "--build build --clean-first");
    let statistics = run("ccache", "--print-stats");
    let count = |suffix: &str| -> u32 {
        let counters = statistics.lines().filter_map(|line| line.split_once('\t'));
        counters
            .filter(|(name, _)| name.ends_with(suffix))
            .map(|(_, value)| value.parse::<u32>().unwrap())
            .sum()
    };
    assert_eq!((count("cache_miss"), count("cache_hit")), (0, 3), "{statistics}");
    assert!(sandbox.read("build/program").contains("pl_cancel_0"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_product_that_the_source_rounds_stays_rounded() {
    let product = "static double product(double a, double b) { return a * b; }\n";
    for (attribute, body) in [
        ("", "{ double p = a[i][j] * b[i][j], q = b[j][j] * a[j][j]; r[i][j] = p - q; }"),
        ("", "{ r[i][j] = -(a[i][j] * b[i][j]); r[i][j] += 0.1 * 0.7; }"),
        (
            "",
            "{ int k; r[i][j] = -0.1 * 0.7; for (k = 0; k < n / 512; k++) { double p = a[i][k] * b[k][j]; r[i][j] += p; } }",
        ),
        ("", "r[i][j] = product(a[i][j], b[i][j]) - product(b[j][j], a[j][j]);"),
        ("__attribute__((noinline))", "r[i][j] = product(a[i][j], b[i][j]) - product(b[j][j], a[j][j]);"),
    ] {
        let loops = CANCELLING.replace("r[i][j] = a[i][j] * b[i][j] - b[j][j] * a[j][j];", body);
        let sandbox =
            Sandbox::with(&[("in.c", &format!("{attribute} {product}{loops}")), ("main.c", CANCELLING_MAIN)]);
        // gcc fuses across statements by itself.
        for cc in compilers().into_iter().filter(|cc| can_fuse() && (*cc != "cc" || !attribute.is_empty())) {
            let report = wrapped(
                &sandbox,
                "--recipe blocked",
                &format!("{cc} -O2 -march=haswell in.c main.c -o program"),
            );
            assert_eq!(
                (is_optimized(&report), &*sandbox.run("program")),
                (attribute.is_empty(), "0\n"),
                "{cc}: {body}"
            );
        }
    }
}

#[test]
fn sums_keep_their_order_where_gcc_withdraws_the_liberty() {
    let sum =
        "float total(int n, float *a) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }";
    let sandbox = Sandbox::with(&[("in.c", sum)]);
    for (flags, reorders) in
        [("-ffast-math", true), ("-ffast-math -ftrapping-math", false)].into_iter().filter(|_| has("gcc"))
    {
        let report = wrapped(&sandbox, "--recipe blocked", &format!("gcc -O2 {flags} -c in.c"));
        assert_eq!(report.to_string().contains("another order"), reorders, "{flags}");
    }
}

#[test]
fn an_object_needs_no_library_but_that_of_c() {
    let sandbox = Sandbox::with(&[("in.c", PRODUCT)]);
    assert!(is_optimized(&wrapped(&sandbox, "", "cc -O2 -fPIC -c in.c")));
    succeed(&mut sandbox.command("cc", "-shared -nostdlib -Wl,--no-undefined in.o -lc -o in.so"));
}

#[test]
fn a_limit_on_stack_frames_holds_at_the_link() {
    let sandbox = Sandbox::with(&[("in.c", PRODUCT)]);
    let flags = "-O2 -fPIC -flto -Werror -Wframe-larger-than=256";
    wrapped(&sandbox, "", &format!("cc {flags} -c in.c"));
    succeed(&mut sandbox.command("cc", &format!("{flags} -shared in.o -o in.so")));
}

#[test]
fn dependencies_that_the_environment_asks_for_are_written_once() {
    let sandbox = Sandbox::with(&[("in.c", PRODUCT)]);
    if has("gcc") {
        succeed(sandbox.polyloom("cc gcc -O2 -c in.c").env("DEPENDENCIES_OUTPUT", "wrapped.d"));
        succeed(sandbox.command("gcc", "-O2 -c in.c").env("DEPENDENCIES_OUTPUT", "plain.d"));
        assert_eq!(sandbox.read("wrapped.d"), sandbox.read("plain.d"));
    }
}
