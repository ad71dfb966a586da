//! What flags, pragmas, attributes and keywords do to a model: they are understood, or refuse it.

#![cfg(feature = "c")]

use polyloom_scop::c::{Compiler, Model, Options, SourceFile};
use polyloom_scop::{Origin, Type};

const C23: &str = "#define __STDC_VERSION__ 202311L\n";
const LOOP: &str = "for (int i = 0; i < n; i++) a[i] += 1;";

/// The model of `region` in `before HEAD { region after }`. The text counts as preprocessed, so it need
/// not be of a dialect that the installed compiler knows.
fn read(flags: &str, before: &str, region: &str, after: &str) -> Result<Model, String> {
    let text = format!(
        "#define __SSE2__ 1\n{before} void f(int n, float *a) {{\n#pragma scop\n{region}\n#pragma endscop\n{after}\n}}\n"
    );
    let mut options = Options::default();
    options.compiler = Compiler::new(["cc"]).with_flags(flags.split_whitespace());
    options.rewrites_unit = true;
    let file = SourceFile::from_preprocessed("f.c", text.clone().into(), &text, &options).unwrap();
    file.regions().last().unwrap().model.clone().map_err(|refusal| refusal.cause)
}

#[track_caller]
fn refused(flags: &str, before: &str, region: &str, cause: &str) {
    let found = read(flags, before, region, "").expect_err(&format!("{flags} {before}"));
    assert!(found.contains(cause), "{flags} {before}: {found}");
}

fn element(model: &Model, name: &str) -> Type {
    let program = &model.scop.program;
    program.arrays[program.array_id(name).unwrap().0].element
}

#[test]
fn unknown_options_pragmas_and_attributes_refuse() {
    refused("-fnovel", "", LOOP, "`-fnovel` is not known");
    refused("-ffp-model=strict", "", LOOP, "not modelled");
    refused("", "#pragma novel\nint x;", LOOP, "`#pragma novel`");
    refused("", "#pragma STDC FENV_ROUND FE_UPWARD\n", LOOP, "FENV_ROUND");
    refused("", "#pragma clang fp eval_method(double)\n", LOOP, "clang fp eval_method");
    refused("", "#pragma GCC optimize(\"Ofast\")\n", LOOP, "`-Ofast`");
    refused("-ffast-math", "__attribute__((optimize(2)))", LOOP, "`-O2`");
    refused("", "__attribute__((novel))", LOOP, "`novel`");
    refused("", "[[vendor::novel]]", LOOP, "`vendor`");
    refused("", "void f(int, float *) __attribute__((optnone));", LOOP, "`optnone`");
    refused("", "extern int m __attribute__((novel));", "a[0] = m;", "attribute");
    refused("", "typedef long _Accum fixed; _Accum m;", "a[0] = m;", "unknown type");
    assert!(read("", "", LOOP, "#pragma novel\n;").is_err());
}

#[test]
fn pragmas_end_where_c_ends_them() {
    for before in [
        "#pragma GCC push_options\n#pragma GCC optimize(\"Ofast\")\nint x;\n#pragma GCC pop_options\n",
        "#pragma float_control(precise, off, push)\nint x;\n#pragma float_control(pop)\n",
        "void g(void) {\n#pragma STDC FENV_ACCESS ON\n#pragma STDC FP_CONTRACT OFF\n}",
        "#pragma GCC optimize(\"O3\", \"unroll-loops\")\n#pragma GCC diagnostic push\n[[gnu::hot, nodiscard]]",
    ] {
        assert!(!read("", before, LOOP, "").expect(before).build.forbids_fusing);
    }
    assert!(read("", "#pragma STDC FP_CONTRACT OFF\nint x;", LOOP, "").unwrap().build.forbids_fusing);
}

#[test]
fn wrapping_follows_pragmas_and_attributes() {
    let region = "for (int i = 0; i < 9; i++) if (n + i < 0) a[i] = 1;";
    let assumes = |before| !read("", before, region, "").unwrap().scop.assumptions.plain_is_universe();
    assert!(!assumes(""));
    assert!(
        assumes("#pragma GCC optimize(\"wrapv\")\n") && assumes("__attribute__((optimize(\"-fwrapv\")))")
    );
    let helper = "__attribute__((optimize(\"wrapv\"))) static int next(int x) { return x + 1; }";
    refused("", helper, "a[0] = next(n);", "`next`");
}

#[test]
fn flips_do_not_wrap_at_ordinary_sizes() {
    for (counter, subscript) in [("int", "(n - 1 - y) * n + x"), ("unsigned", "y * n + (n - 1 - x)")] {
        let region = format!(
            "for ({counter} y = 0; y < n; y++) for ({counter} x = 0; x < n; x++) a[{subscript}] += x;"
        );
        let assumptions = read("-fwrapv", "", &region, "").expect(subscript).scop.assumptions;
        assert!(
            !assumptions.intersect(&"[n] -> { : n = 1000 }".parse().unwrap()).unwrap().is_empty().unwrap()
        );
    }
}

#[test]
fn a_narrow_bound_may_wrap() {
    let region = "for (int b = 0; b < (unsigned char)(m - 200); b++) v[1][b] = 1;";
    read("", "unsigned char m; int v[9][9];", region, "").unwrap();
}

#[test]
fn sums_are_free_only_where_the_compiler_has_them_free() {
    let reassociates = |flags| read(flags, "#define __clang__ 1\n", LOOP, "").unwrap().build.reassociates;
    assert!(!read("-Ofast -ftrapping-math", "", LOOP, "").unwrap().build.reassociates);
    assert!(reassociates("-Ofast") && reassociates("-O2 -ffast-math"));
    assert!(reassociates("-fassociative-math -fno-signed-zeros -fno-trapping-math"));
    assert!(
        !reassociates("-O3") && !reassociates("-Ofast -fno-associative-math") && !reassociates("-Ofast -O2")
    );
}

#[test]
fn only_the_librarys_functions_are_pure() {
    let region = "a[0] = roundf(a[0]);";
    read("-fno-builtin-memcmp", "float roundf(float);", region, "").unwrap();
    for (flags, before) in [
        ("-fno-builtin", "float roundf(float);"),
        ("-fno-builtin-roundf", "float roundf(float);"),
        ("", "float roundf(float) __asm__(\"mine\");"),
        ("", "float roundf(float) __attribute__((weak));"),
        ("", "float roundf(float) __attribute__((overloadable));"),
        ("", "float roundf(float);\n#pragma redefine_extname roundf mine\n"),
    ] {
        refused(flags, before, region, "`roundf`");
    }
    let reads_errno = read("", "float sqrtf(float); extern int errno;", "a[0] = sqrtf(a[0]);", "n = errno;");
    assert!(reads_errno.unwrap_err().contains("errno"));
}

#[test]
fn the_sign_of_zero_in_fmax_is_the_compilers() {
    let before = "float fmaxf(float, float);";
    refused("", before, "a[0] = fmaxf(a[1], a[2]);", "which zero");
    read("", before, "a[0] = fmaxf(a[1], 0);", "").unwrap();
    read("-fno-signed-zeros", before, "a[0] = fmaxf(a[1], a[2]);", "").unwrap();
}

#[test]
fn a_weak_object_is_loaded_only_where_the_source_loads_it() {
    let region = "if (n) for (int i = 0; i < extra; i++) a[i] *= 2;";
    let always_loads = |before| {
        let inputs = read("", before, region, "").unwrap().scop.inputs;
        inputs
            .iter()
            .any(|input| matches!(&input.origin, Origin::Load { when, .. } if when.plain_is_universe()))
    };
    assert!(always_loads("extern int extra;"));
    assert!(!always_loads("extern int extra __attribute__((weak));"));
    assert!(!always_loads("extern int extra;\n#pragma weak extra\n"));
}

#[test]
fn a_pragma_reads_what_its_clauses_name() {
    let is_live = |pragma: &str| {
        let region = "n = 0; for (int i = 0; i < 9; i++) n += a[i]; a[0] = n;";
        let program =
            read("", "", region, &format!("#pragma omp parallel {pragma}\n;")).unwrap().scop.program;
        program.arrays.iter().any(|array| array.rank() == 0 && array.live_out)
    };
    assert!(is_live("num_threads(n)") && is_live("private(a) if(n > 1)") && !is_live("private(n)"));
}

#[test]
fn c23_has_its_keywords() {
    let before = format!(
        "{C23}typedef bool flag; flag m[9]; enum small : unsigned char {{ LOW, HIGH }} e[9];
constexpr int LENGTH = 1'0; static_assert(true); alignas(8) typeof_unqual(const double) d[LENGTH];"
    );
    let region = "[[likely]] for (int i = 0; i < LENGTH - 1; i++) {
  [[maybe_unused]] auto half = a[i] * 0.5; m[i] = half > 1 ? true : false; e[i] = HIGH; d[i] = half; }";
    let model = read("", &before, region, "").unwrap();
    assert_eq!(["m", "e", "d"].map(|name| element(&model, name)), [Type::U8, Type::U8, Type::F64]);
    refused("", &format!("{C23}_BitInt(7) m;"), "a[0] = m;", "bit-precise");
    // Before C23, the same words are the program's own.
    let old = read("", "typedef int bool; bool m[9];", "auto t = a[0]; m[0] = t; t += 1; m[1] = t;", "").unwrap();
    assert_eq!((element(&old, "m"), element(&old, "t")), (Type::I32, Type::I32));
}
