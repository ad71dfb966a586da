//! Rust and LLVM output. What needs LLVM's tools is in `.ci/llvm-checks`.

mod sandbox;

use sandbox::{Sandbox, succeed, text};

const REGIONS: &str = include_str!("backends/regions.c");

const SMOOTH: &str = "
static void smooth(int n, int m, double out[n][m], const double *in) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      out[i][j] = 0.5 * in[j] + in[j + 1];
#pragma endscop
}";

#[test]
fn rust_computes_what_the_source_does() {
    let sandbox = Sandbox::with(&[("regions.c", REGIONS)]);
    let expected = sandbox.build_and_run("regions.c");
    for options in ["--parallel", "--target neon"] {
        succeed(&mut sandbox.polyloom(&format!(
            "opt regions.c --strict --recipe blocked --emit rust -o k.rs --host host.c {options}"
        )));
        assert_eq!(sandbox.read("host.c").matches("extern int").count(), 6);
        succeed(&mut sandbox.command("rustc", "--edition=2024 --crate-type=staticlib -Dwarnings k.rs"));
        assert_eq!(sandbox.build_and_run("host.c libk.a -pthread -ldl"), expected, "{options}");
    }
}

#[test]
fn the_safe_function_takes_exactly_the_slices_that_are_long_enough() {
    let main = r#"
        include!("smooth.rs");
        fn main() {
            let input = [2.0, 4.0, 6.0, 8.0];
            let mut out = [0.0; 6];
            assert!(!smooth_region0::run(2, 3, &input[..3], &mut out));
            assert!(!smooth_region0::run(2, 3, &input, &mut out[..5]));
            assert!(!smooth_region0::run(i32::MAX, i32::MAX, &input, &mut out));
            assert!(smooth_region0::run(0, 3, &[], &mut []));
            assert_eq!(out, [0.0; 6]);
            assert!(smooth_region0::run(2, 3, &input, &mut out));
            print!("{out:?}");
        }"#;
    let sandbox = Sandbox::with(&[("smooth.c", SMOOTH), ("main.rs", main)]);
    succeed(&mut sandbox.polyloom("opt smooth.c --emit rust -o smooth.rs"));
    succeed(&mut sandbox.command("rustc", "--edition=2021 -Dwarnings main.rs"));
    assert_eq!(sandbox.run("main"), "[5.0, 8.0, 11.0, 5.0, 8.0, 11.0]");
}

#[test]
fn a_region_that_follows_pointers_has_no_safe_function() {
    let rust = text(&succeed(&mut Sandbox::with(&[("r.c", REGIONS)]).polyloom("opt r.c --emit rust")).stdout);
    assert_eq!(rust.matches("// There is no safe function").count(), 2, "{rust}");
}

#[test]
fn accesses_through_hoisted_pointers_carry_scopes() {
    let llvm = text(
        &succeed(&mut Sandbox::with(&[("r.c", REGIONS)]).polyloom("opt r.c --recipe blocked --emit llvm"))
            .stdout,
    );
    let (checked, entries): (Vec<_>, Vec<_>) = llvm.split("define ").partition(|f| f.starts_with("internal"));
    // What clears a buffer touches nothing else.
    let lines =
        checked.iter().filter(|function| function.contains(" load ")).flat_map(|function| function.lines());
    let accesses: Vec<_> = lines.filter(|line| line.contains(" store ") || line.contains(" load ")).collect();
    assert!(accesses.len() > 20);
    for access in accesses {
        assert!(access.contains("!alias.scope") && access.contains("!noalias"), "{access}");
    }
    assert!(entries.concat().contains("load ptr") && !entries.concat().contains("!noalias"));
}

#[test]
fn multiply_adds_are_fused_only_on_request() {
    let sandbox = Sandbox::with(&[("smooth.c", SMOOTH)]);
    for (language, fused) in [("llvm", "llvm.fmuladd"), ("rust", "_mm256_fmadd_pd")] {
        for contract in ["", "--contract"] {
            let command = format!("opt smooth.c --target x86-64-v3 --emit {language} {contract}");
            let module = text(&succeed(&mut sandbox.polyloom(&command)).stdout);
            assert_eq!(module.contains(fused), !contract.is_empty(), "{command}");
        }
    }
}

#[test]
fn choices_are_kept_from_branching_in_a_recurrence_but_not_in_a_reduction() {
    let largest = "int largest(int n, int *a) {\n int most = 0;\n#pragma scop\n\
        for (int i = 0; i < n; i++) most = a[i] > most ? a[i] : most;\n#pragma endscop\n return most;\n}\n";
    let sandbox = Sandbox::with(&[("regions.c", REGIONS), ("largest.c", largest)]);
    for language in ["llvm", "rust"] {
        for (file, is_hinted) in [("regions.c", true), ("largest.c", false)] {
            let command =
                format!("opt {file} --strict --recipe blocked --target x86-64-v3 --emit {language}");
            let module = text(&succeed(&mut sandbox.polyloom(&command)).stdout);
            assert_eq!(module.contains("unpredictable"), is_hinted, "{command}");
        }
    }
}

#[test]
fn static_functions_of_two_files_get_different_symbols() {
    let sandbox = Sandbox::with(&[("a.c", SMOOTH), ("b.c", SMOOTH)]);
    let [a, b] = ["a.c", "b.c"].map(|file| {
        succeed(&mut sandbox.polyloom(&format!("opt {file} --recipe blocked --emit llvm --host host.c")));
        sandbox.read("host.c").lines().find(|line| line.starts_with("extern int")).unwrap().to_owned()
    });
    assert_ne!(a, b);
}

#[test]
fn a_host_needs_a_module_and_a_file_of_its_own() {
    let sandbox = Sandbox::with(&[("a.c", SMOOTH)]);
    for options in ["--host h.c", "--emit llvm --host h.c -o h.c"] {
        assert_eq!(sandbox.polyloom(&format!("opt a.c {options}")).output().unwrap().status.code(), Some(2));
    }
}

#[test]
fn masks_build_without_warnings_for_a_target_that_names_only_its_last_feature() {
    let source = "void f(int n, float *x, float *y, float *a) {\n#pragma scop\nfor (int i = 0; i < n; i++) {
        if (a[i] < 2 && y[i] <= 100) x[i] = x[i];
        if (a[i] > 0) y[i] = a[i] + 1;\n}\n#pragma endscop\n}";
    let target = "vector_bits = 256\nvector_registers = 16\nfma_latency = 4\nfma_per_cycle = 2
        caches = [{ bytes = 32768, ways = 8, line = 64 }]\nfeatures = [\"avx2\"]";
    let sandbox = Sandbox::with(&[("f.c", source), ("t.toml", target)]);
    let opt = "opt f.c --recipe blocked --target t.toml";
    assert!(
        text(&succeed(&mut sandbox.polyloom(&format!("{opt} --emit rust"))).stdout).contains("maskstore")
    );
    succeed(&mut sandbox.polyloom(&format!("{opt} -o g.c")));
    if cfg!(target_arch = "x86_64") {
        succeed(&mut sandbox.command("cc", "-O2 -Wall -Wno-unknown-pragmas -Werror -c g.c"));
    }
}
