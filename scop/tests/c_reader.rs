//! The models that the C reader makes, and what it refuses.

#![cfg(feature = "c")]

use polyloom_presburger::{Map, Set};
use polyloom_scop::c::{Compiler, Options, Refusal, Replacement, SourceFile};
use polyloom_scop::{AccessKind, Origin, Provenance, Scop, Storage};

fn read_with(text: &[u8], options: &Options) -> SourceFile {
    SourceFile::from_bytes("test.c", text.to_vec(), options).unwrap()
}

fn read(text: &str) -> SourceFile {
    read_with(text.as_bytes(), &Options::default())
}

/// A file with one region, in which `[[` and `]]!` stand for the pragmas.
fn marked(text: &str) -> SourceFile {
    read(&text.replace("[[", "\n#pragma scop\n").replace("]]!", "\n#pragma endscop\n"))
}

fn model(text: &str) -> Scop {
    marked(text).regions()[0].model.clone().unwrap().scop
}

fn refusal(text: &str) -> Refusal {
    marked(text).regions()[0].model.clone().unwrap_err()
}

#[track_caller]
fn assert_set(scop: &Scop, actual: &Set, expected: &str) {
    let within = |set: &Set| set.intersect_params(&scop.context).unwrap();
    assert!(within(actual).is_equal(&within(&expected.parse().unwrap())).unwrap(), "{actual}");
}

/// Checks the write of the last statement, on that statement's domain.
#[track_caller]
fn assert_write(scop: &Scop, expected: &str) {
    let statement = scop.program.statements.last().unwrap();
    let actual = &statement.accesses[statement.body.as_ref().unwrap().target].relation;
    let expected = expected.parse::<Map>().unwrap().intersect_domain(&statement.domain).unwrap();
    assert!(actual.is_equal(&expected).unwrap(), "{actual}");
}

#[track_caller]
fn assert_domain(text: &str, expected: &str) {
    let scop = model(text);
    assert_set(&scop, &scop.program.statements[0].domain, expected);
}

#[test]
fn loops_of_any_step_and_direction() {
    assert_domain(
        "void f(int *a) { [[ for (int k = 4; k < 23; k += 5) a[k] = 0; ]]! }",
        "{ S0[4]; S0[9]; S0[14]; S0[19] }",
    );
    assert_domain(
        "void f(int n, int *a) { [[ for (int i = n; 0 <= i; i = i - 3) a[i] = 0; ]]! }",
        "[n] -> { S0[i] : 0 <= i <= n and (n - i) mod 3 = 0 }",
    );
    assert_domain(
        "void f(int n, int m, int *a) { [[ for (int i = 0; i < (n < m ? n : m); ++i) a[i] = 0; ]]! }",
        "[n, m] -> { S0[i] : 0 <= i < n and i < m }",
    );
    assert_domain(
        "void f(int *a) { [[ for (int i = 0; i < 5; i++) { if (i == 1 || i > 3) continue; a[i] = 0; } ]]! }",
        "{ S0[0]; S0[2]; S0[3] }",
    );
}

#[test]
fn division_rounds_toward_zero() {
    let with =
        |test| format!("void f(int *a) {{ [[ for (int i = -4; i < 5; i++) if ({test}) a[i + 4] = 0; ]]! }}");
    assert_domain(&with("i / 3 == 0"), "{ S0[i] : -2 <= i <= 2 }");
    assert_domain(&with("i % 2 == 1"), "{ S0[1]; S0[3] }");
    assert_domain(&with("i / -2 == 1"), "{ S0[-3]; S0[-2] }");
    assert_domain(&with("i >> 1 == -1"), "{ S0[-2]; S0[-1] }");
    assert_domain(&with("(i & 3) == 3"), "{ S0[-1]; S0[3] }");
}

#[test]
fn wrap_around_is_assumed_away_only_where_it_can_happen() {
    for (head, expected) in [
        ("unsigned long i = 0; i < n; i++", "[n] -> { : }"),
        ("unsigned long i = n; i > 0; i--", "[n] -> { : }"),
        ("unsigned long i = 0; i < n - 1; i++", "[n] -> { : n >= 1 }"),
        ("unsigned char i = 0; i < n; i++", "[n] -> { : n <= 255 }"),
        ("unsigned long i = 3; i != n; i++", "[n] -> { : n >= 3 }"),
    ] {
        let scop = model(&format!("void f(unsigned long n, int *a) {{ [[ for ({head}) a[i] = 0; ]]! }}"));
        assert_set(&scop, &scop.assumptions, expected);
    }
}

#[test]
fn signed_arithmetic_wraps_under_fwrapv() {
    let text =
        b"void f(int n, int *a) {\n#pragma scop\nfor (int i = 0; i <= n; i++) a[i] = 0;\n#pragma endscop\n}";
    let mut options = Options::default();
    options.compiler = Compiler::new(["cc", "-fwrapv"]);
    let scop = read_with(text, &options).regions()[0].model.clone().unwrap().scop;
    assert_set(&scop, &scop.assumptions, "[n] -> { : n < 2147483647 }");
}

#[test]
fn flat_subscripts_are_delinearized() {
    let nest = |store: &str| {
        model(&format!(
            "void f(int m, int n, int ld, float *a) {{ [[
               for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) {store} ]]! }}"
        ))
    };
    let scop = nest("a[i * ld + j] = 0;");
    assert_write(&scop, "{ S0[i, j] -> a[i, j] }");
    assert_set(&scop, &scop.assumptions, "[n, ld] -> { : n <= ld }");
    assert_write(&nest("a[i * n + n - 1 - j] = 0;"), "[n] -> { S0[i, j] -> a[i, n - 1 - j] }");
    assert_write(&nest("a[(i + 1) * (n + 2) + j + 1] = 0;"), "{ S0[i, j] -> a[i + 1, j + 1] }");
    assert_write(&nest("a[96 * i + j] = 0;"), "{ S0[i, j] -> a[i, j] }");
    assert_write(&nest("a[i + j] = 0;"), "{ S0[i, j] -> a[i + j] }");
    assert_write(&nest("{ float *row = a + i * n; row[j] = 0; }"), "{ S0[i, j] -> a[i, j] }");
    assert_write(&nest("{ int at = i * n + j; a[at] = 0; }"), "{ S0[i, j] -> a[i, j] }");
    assert_write(
        &nest("for (int k = 0; k < ld; k++) a[(i * n + j) * ld + k] = j;"),
        "{ S0[i, j, k] -> a[i, j, k] }",
    );
}

#[test]
fn an_extent_that_changed_is_not_recomputed() {
    let file = marked("void f(int n, int a[n][n]) { n--; [[ for (int i = 0; i < n; i++) a[i][i] = 0; ]]! }");
    let model = file.regions()[0].model.as_ref().unwrap();
    let output = String::from_utf8(file.rewrite(&[Replacement::new(model, "g", "")])).unwrap();
    assert!(output.contains("sizeof *a / sizeof **a"), "{output}");
}

#[test]
fn a_load_is_hoisted_under_the_condition_of_the_original() {
    let scop = model(
        "struct v { char tag; int size; double *data; };
         void f(int on, struct v *p) { [[ if (on > 0) for (int i = 0; i < p->size; i++) p->data[i] = 0; ]]! }",
    );
    let load = |name: &str| match &scop.inputs.iter().find(|input| input.name == name).unwrap().origin {
        Origin::Load { offset, when, .. } => (*offset, when.clone()),
        other => panic!("{other:?}"),
    };
    assert_eq!((load("p_size").0, load("p_data").0), (4, 8));
    assert_set(&scop, &load("p_size").1, "[on] -> { : on > 0 }");
    assert_set(&scop, &load("p_data").1, "[on, p_size] -> { : on > 0 and p_size > 0 }");
}

#[test]
fn a_load_from_an_invariant_address_is_hoisted() {
    let scop = model(
        "void f(int r, int *starts, float **rows) { int copy[] = { [0] = r };
           [[ for (int e = starts[r]; e < starts[r + 1]; e++) rows[r][e] = 0; ]]! }",
    );
    assert_eq!(scop.inputs.iter().filter(|input| matches!(input.origin, Origin::Load { .. })).count(), 3);
}

#[test]
fn fields_are_arrays_with_a_pitch() {
    let scop = model(
        "struct p { float x, y, z; }; void f(struct p *restrict a) { [[ for (int i = 0; i < 9; i++) a[i].z = 0; ]]! }",
    );
    assert!(matches!(scop.program.arrays[0].storage, Storage::Memory { offset: 8, pitch: 12, .. }));
    assert_eq!(scop.inputs[0].provenance, Provenance::Distinct);
}

#[test]
fn data_makes_may_accesses() {
    let scop =
        model("void f(unsigned char *x, int *h) { [[ for (int i = 0; i < 9; i++) h[x[i] & 15] = 1; ]]! }");
    assert_write(&scop, "{ S0[i] -> h[k] : 0 <= k < 16 }");
    let scop = model("void f(int *x) { [[ for (int i = 0; i < 9; i++) if (x[i]) x[i + 1] = 1; ]]! }");
    let write = scop.program.statements[0].accesses.last().unwrap();
    assert_eq!((write.kind, write.conditional), (AccessKind::MayWrite, true));
}

#[test]
fn only_live_variables_leave_the_region() {
    let live = |before: &str, after: &str| {
        let scop = model(&format!(
            "void g(); void f(int n, float *a) {{ int i; float t = 0; {before} [[
               for (i = 0; i < n; i++) {{ t = a[i]; a[i] = t * t; }} ]]! {after} }}"
        ));
        let names = scop.program.arrays.iter().filter(|array| array.live_out).map(|array| array.name.clone());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(live("", ""), "a");
    assert_eq!(live("", "for (i = 0; i < n; i++) { t = 1; g(i, t); }"), "a");
    assert_eq!(live("", "g(i);"), "a i");
    assert_eq!(live("", "if (n) t = 1; g(t);"), "a t");
    assert_eq!(live("g(&t);", ""), "a t");
    assert_eq!(live("while (n--) { g(t);", "}"), "a t");
    assert_eq!(live("again: g(i);", "if (n--) goto again;"), "a i");
    assert_eq!(live("", "if (n) goto in; t = 1; in: g(t);"), "a t");
}

#[test]
fn refusals_name_the_construct() {
    for (body, cause, at) in [
        ("for (int i = 0; i < n; i++) { a[i] = 0; i *= 2; }", "fixed step", "< n"),
        ("for (int i = 0; i < n; i++) if (a[i]) break;", "`break`", "break"),
        ("for (int i = 0; i < a[0]; i++) a[i] = 0;", "may be overwritten", "a[0]"),
        ("for (unsigned i = n; i < n; i--) a[i] = 0;", "does not bound", "< n"),
        ("for (int i = 0; i < n; i++) a[i] = sqrt(i);", "`noinline`", "sqrt"),
        ("for (int i = 0; i < n; i++) a[i] = port;", "volatile", "port"),
        ("for (int i = 0; i < n; i++) n -= a[i];", "fixed step", "< n"),
        ("for (int i = 0; i < n; i++) rows[a[i]][0] = 0;", "address that varies", "a[i]"),
        ("for (int i = 0; i < n; i++) a[i] = exp(i);", "through a pointer", "exp"),
        ("for (int i = 0; i < n; i++) grid[i][0] = (&grid[0][0])[a[i]];", "may leave the row", "grid[i]"),
        ("for (int i = 0; i < n; i++) grid[i][0] = grid[0][a[i]];", "may leave the row", "grid[i]"),
        ("a[0] = tight.i;", "packing", "i;"),
        ("a[0] = 1 +;", "expected an expression", ";"),
    ] {
        let refusal = refusal(&format!(
            "volatile int port; struct __attribute__((packed)) {{ char c; int i; }} tight; __attribute__((noinline)) double sqrt(double x) {{ return x; }}
             void f(int n, int *a, int **rows, int grid[][8], double exp(double)) {{ [[{body}]]! }}"
        ));
        assert!(refusal.cause.contains(cause), "{body}: {}", refusal.cause);
        assert_eq!(
            (refusal.location.line, refusal.location.column as usize),
            (4, body.find(at).unwrap() + 1),
            "{body}"
        );
    }
}

#[test]
fn system_headers_are_read() {
    let scop = model(
        "#define _GNU_SOURCE\n#include <complex.h>\n#include <math.h>\n#include <pthread.h>\n#include <signal.h>
         #include <stdatomic.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <sys/stat.h>
         #ifdef __x86_64__\n#include <immintrin.h>\n#endif\n#if __has_include(<omp.h>)\n#include <omp.h>\n#endif
         void f(size_t n, float *a, const uint8_t *b) { [[ for (size_t i = 0; i < n; i++) a[i] = sqrtf(b[i]); ]]! }",
    );
    assert_write(&scop, "{ S0[i] -> a[i] }");
}

#[test]
fn text_is_only_inserted() {
    let clean = "#define EACH(i) \\\n for (int i = 0; i < 9; i++)\nint pl_x, pl1_y;\nvoid f(int *a) {\n#pragma scop\n\tEACH(\n i) a[i] = 0; // end\n#pragma endscop\n}";
    for text in [
        clean.into(),
        clean.replace('\n', "\r\n").into_bytes(),
        [b"\xef\xbb\xbf/* \xe9 */", clean.as_bytes()].concat(),
    ] {
        let file = read_with(&text, &Options::default());
        assert_eq!((file.prefix(), file.rewrite(&[])), ("pl2_", text.clone()));
        let output = file.rewrite(&[Replacement::new(
            file.regions()[0].model.as_ref().unwrap(),
            "g",
            "int g(void *);",
        )]);
        let mut rest = output.iter();
        assert!(text.iter().all(|byte| rest.any(|other| other == byte)));
        let output = String::from_utf8_lossy(&output).replace('\r', "");
        assert!(output.contains("int g(void *);\n#line 1 \"test.c\"\n"), "{output}");
        assert!(
            output.contains("!g((void *)a)) {\n#line 6 \"test.c\"\n\tEACH(\n i) a[i] = 0; } } // end"),
            "{output}"
        );
    }
}

#[test]
fn a_declaration_that_outlives_a_region_stays_outside() {
    let file =
        marked("int f(int *a) { [[ a[0] = 1;\n int t = a[1];\n int u = 2; a[2] = t + u; ]]! return t; }");
    let lines: Vec<_> =
        file.regions().iter().map(|region| (region.location.line, region.model.is_ok())).collect();
    assert_eq!(lines, [(2, true), (5, true)]);
}

#[test]
fn regions_are_found_without_pragmas() {
    let text = "void g(void);
void f(int n, float *a, float *b) {
  for (int t = 0; t < n; t++) {
    for (int i = 0; i < n; i++) a[i] = b[i];
    a[0] = 0;
    for (int i = 0; i < n; i++) b[i] = a[i];
    g();
  }
#pragma omp for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i * n + j] = 0;
}";
    let mut options = Options::default();
    options.auto = true;
    let file = read_with(text.as_bytes(), &options);
    let statements = |model: &polyloom_scop::c::Model| model.scop.program.statements.len();
    let found: Vec<_> =
        file.regions().iter().map(|r| (r.location.line, r.model.as_ref().ok().map(statements))).collect();
    assert_eq!(found, [(3, None), (4, Some(3)), (10, Some(1))]);
}

#[test]
fn limits_are_refusals() {
    let region = |body: String| refusal(&format!("void f(int *a) {{ [[ {body} ]]! }}")).cause;
    assert!(
        region(format!("a[0] = {}1{};", "(".repeat(5000), ")".repeat(5000))).contains("nested more than")
    );
    assert!(region(format!("a[0] = {}1;", "a[1] + ".repeat(5000))).contains("operations deep"));
    assert!(region("for (int i = 0; i < 2; i++) ".repeat(40) + "a[0] = 0;").contains("nested more than"));
    let mut options = Options::default();
    options.steps = 10;
    let file = read_with(b"void f(int *a) {\n#pragma scop\na[0] = 1;\n#pragma endscop\n}", &options);
    assert!(file.regions()[0].model.as_ref().unwrap_err().cause.contains("gave up"));
}

#[test]
fn a_call_that_doubles_at_each_level_stays_small() {
    let call = format!("{}a[0]{}", "square(".repeat(40), ")".repeat(40));
    let text =
        format!("static int square(int x) {{ return x * x; }} void f(int *a) {{ [[ a[1] = {call}; ]]! }}");
    assert!(model(&text).program.statements.len() <= 41);
}

#[test]
fn the_first_clause_of_a_loop_covers_no_read_after_it() {
    let scop =
        model("int f(int n, int *a) { int i; for (i = 0; i < 1; i++) { } [[ i = a[n]; ]]! return i; }");
    assert!(scop.program.arrays.iter().any(|array| array.name == "i" && array.live_out));
}
