//! Our own format and JSCoP: round trips, edits and damage.

#![cfg(feature = "cli")]

mod sandbox;

use polyloom::schedule_tree::ScheduleTree;
use polyloom::scop::{c, jscop, json};
use polyloom::{Emit, Options, Source, Target};
use sandbox::{Sandbox, succeed, text};

/// Written by version 1 of the format, and never to be regenerated: it must stay readable.
const STORED: &str = include_str!("formats/version_1.scop");
const PRODUCT: &str = include_str!("formats/product.jscop");

fn read(content: &str) -> polyloom::Result<Source> {
    Source::from_bytes("in", content.into(), &c::Options::default())
}

fn emit(source: polyloom::Result<Source>, what: Emit) -> polyloom::Result<String> {
    Ok(text(&source?.optimize(what, &Options::new(Target::named("x86-64-v2").unwrap()))?.text))
}

/// The instances of `found` may have more dimensions, by which the runs of a copy differ.
fn assert_same_order(found: &ScheduleTree, expected: &ScheduleTree) {
    use polyloom::presburger::{Dim, UnionMap};
    let (found, expected) = (found.flat_schedule().unwrap(), expected.flat_schedule().unwrap());
    let original = |instances: polyloom::presburger::Map| {
        let id = instances.tuple_id(Dim::In).unwrap().clone();
        let maps = expected.maps();
        let kept = maps.iter().find(|map| map.tuple_id(Dim::In) == Some(&id)).unwrap().dim(Dim::In);
        let added = instances.dim(Dim::In) - kept;
        instances.project_out(Dim::In, kept, added).unwrap().set_tuple_id(Dim::In, &id)
    };
    let found: UnionMap = found.maps().into_iter().map(original).collect();
    assert!(found.domain().unwrap().is_equal(&expected.domain().unwrap()).unwrap());
    assert!(found.lex_lt(&found).unwrap().is_equal(&expected.lex_lt(&expected).unwrap()).unwrap());
}

#[test]
fn a_stored_file_gives_code_that_runs() {
    let main = r#"
        int printf(const char *, ...), product_region0(int, void *, void *, void *);
        int count_region1(void *, int, int, void *);
        double A[10000], C[10000];
        int main(void) {
          for (int n = 2; n <= 100; n += 98) {
            for (int i = 0; i < n * n; i++) A[i] = i % n + 1, C[i] = 0;
            int ran = product_region0(n, C, A, A);
            printf("%d %g, ", ran, C[n * n - 1]);
          }
          struct { int n; unsigned char *pixels; } picture = { 3, (unsigned char[]){ 1, 1, 7, 7, 1 } };
          float bins[256] = { 0 };
          int ran = count_region1(&picture, 1, 2, bins);
          printf("%d %g %g", ran, bins[1], bins[7]);
        }"#;
    let sandbox = Sandbox::with(&[("main.c", main), ("old.scop", STORED)]);
    succeed(&mut sandbox.polyloom("opt old.scop --target x86-64-v2 -o regions.c"));
    assert_eq!(sandbox.build_and_run("main.c regions.c"), "1 6, 1 505000, 1 -0.3 0");
}

#[test]
fn buffers_and_copies_survive_both_formats() {
    let written = emit(read(STORED), Emit::Scop).unwrap();
    assert_eq!(emit(read(&written), Emit::Llvm).unwrap(), emit(read(STORED), Emit::Llvm).unwrap());

    let main = json::read(&written).unwrap().remove(0).versions.remove(0).program;
    let exported = emit(read(STORED), Emit::Jscop).unwrap();
    let again = jscop::read(&emit(read(&exported), Emit::Jscop).unwrap()).unwrap();
    let program = &again[0].scop().program;
    assert!(program.array_id("packed_A").and(program.array_id("packed_B")).is_some());
    assert_same_order(&program.schedule, &main.schedule);

    let afresh = emit(read(&written).map(Source::afresh), Emit::Scop).unwrap();
    let label = json::read(&afresh).unwrap().remove(0).versions.remove(0).label;
    assert!(polyloom::optimizer::RECIPES.contains(&label.as_str()), "{label}");
}

#[test]
fn a_jscop_is_tiled_and_keeps_all_else() {
    let sandbox = Sandbox::with(&[("a.jscop", PRODUCT)]);
    assert!(check_export(&sandbox, "a.jscop").contains("floor"));
    let error = sandbox.polyloom("opt a.jscop").output().unwrap();
    assert_eq!(error.status.code(), Some(1));
    assert!(text(&error.stderr).starts_with("error: a.jscop:1:1: JSCoP has no statement bodies"));
    assert!(text(&succeed(&mut sandbox.polyloom("opt a.jscop --emit dot")).stdout).starts_with("digraph"));
}

/// Returns the optimized tree.
fn check_export(sandbox: &Sandbox, file: &str) -> String {
    let opt = |input: &str, flags: &str| text(&succeed(sandbox.polyloom(flags).arg(input)).stdout);
    let tree = opt(file, "opt --emit tree");
    opt(file, "opt --strict --emit jscop -o out.jscop");
    for again in [opt("out.jscop", "opt --emit tree"), opt(file, "opt --schedule out.jscop --emit tree")] {
        assert_same_order(&again.parse().unwrap(), &tree.parse().unwrap());
    }
    let [before, after] = [file, "out.jscop"].map(|name| {
        let mut value: serde_json::Value = serde_json::from_str(&sandbox.read(name)).unwrap();
        value["scheduled"].take();
        value["statements"].as_array_mut().unwrap().iter_mut().for_each(|s| drop(s["schedule"].take()));
        value
    });
    assert_eq!(before, after);
    tree
}

#[test]
#[ignore = "needs Polly's exports of PolyBench, in the folder $POLYLOOM_JSCOP"]
fn pollys_exports_round_trip() {
    let products =
        ["2mm", "3mm", "cholesky", "correlation", "covariance", "gemm", "lu", "syr2k", "syrk", "trmm"];
    let files = std::fs::read_dir(std::env::var("POLYLOOM_JSCOP").unwrap()).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jscop"));
    assert_eq!(paths.len(), 30);
    for path in paths {
        println!("{}", path.display());
        let tree = check_export(&Sandbox::with(&[]), path.to_str().unwrap());
        let is_tiled = tree
            .lines()
            .filter(|line| line.contains("schedule:"))
            .any(|band| band.matches("}, {").count() > 0 && band.contains("floor"));
        assert!(is_tiled || !products.iter().any(|name| path.file_stem().unwrap() == *name), "{tree}");
    }
}

#[test]
fn an_edited_schedule_is_checked() {
    let with = |old: &str, new: &str| {
        let edited = Source::from_bytes("b.jscop", PRODUCT.replace(old, new).into(), &c::Options::default());
        emit(edited.and_then(|edited| read(PRODUCT)?.with_schedule(edited)), Emit::Ast)
    };
    assert!(with("[i0, i1, 1, i2]", "[i0, w + i2, i1]").unwrap().contains("Stmt_sum(c0, c2, c1 - w)"));
    let error = with("[i0, i1, 0, 0]", "[i0, i1, 1, 1]").unwrap_err().to_string();
    assert!(error.contains("unordered, between Stmt_"), "{error}");
    let error = with("[i0, i1, 0, 0]", "[i0, i1, 2, 0]").unwrap_err();
    assert!(error.broken_dependence().unwrap().wrap().is_singleton().unwrap());
    let expected = "b.jscop:29:19: the schedule reverses the dependence Stmt_init[0, 0] -> Stmt_sum[0, 0, 0] for h = 1, w = 1";
    assert_eq!(error.to_string(), expected);
    assert!(with("i2 <= 95", "i2 <= 94").unwrap_err().to_string().contains("other instances"));
}

#[test]
fn the_way_a_file_is_saved_makes_no_difference() {
    for clean in [STORED, PRODUCT] {
        let saved = format!("\u{feff}\r\n{}", clean.trim_end().replace("\n  ", "\n\t").replace('\n', "\r\n"));
        assert_eq!(emit(read(&saved), Emit::Tree).unwrap(), emit(read(clean), Emit::Tree).unwrap());
    }
}

/// Each case replaces the first occurrence of a text. If `is_there`, the error must be in that line.
#[track_caller]
fn assert_refused(clean: &str, cases: &[(&str, &str, &str, bool)]) {
    for (old, new, cause, is_there) in cases {
        let line = 1 + clean[..clean.find(old).expect(old)].matches('\n').count();
        let error = emit(read(&clean.replacen(old, new, 1)), Emit::Tree).expect_err(new).to_string();
        let place: Vec<usize> = error.split(':').skip(1).take(2).map(|n| n.parse().expect(&error)).collect();
        assert!(error.contains(cause) && (place[0] == line || !is_there), "{new}, in line {line}: {error}");
    }
}

#[test]
fn a_damaged_jscop_is_refused_with_its_place() {
    let cases = [
        ("\"domain\"", "\"domian\"", "16:7: unknown key \"domian\"", true),
        ("\"location\"", "\"name\": \"\", \"name\"", "\"name\" is given twice", true),
        ("\"name\": \"Stmt_init\",", "", "\"name\" is missing", false),
        ("\"write\"", "\"wrote\"", "not one of read, write", true),
        ("\"write\"", "write", "13:19: expected value", true),
        ("i0 < h", "i0 < H", "16:60: unknown identifier `H`", true),
        ("MemRef_x[i0, i2]", "MemRef_z[i0, i2]", "no array is called \"MemRef_z\"", true),
        ("MemRef_x[i0, i2]", "MemRef_x[i0]", "expected a relation to", true),
        ("[i0, i1, 0, 0]", "[i0, i1, 0, 0] : i0 > 0", "no time for Stmt_init[0, 0]", true),
        ("[i0, i1, 0, 0]", "[i0, i1, 0, t] : 0 <= t <= 1", "several times", true),
        ("[i0, i1, 1, i2]", "[i0, i1, 1, 0]", "leaves a dependence unordered", false),
        ("\n  ]\n}", "", "EOF", false),
    ];
    assert_refused(PRODUCT, &cases);
}

#[test]
fn an_edit_that_would_give_wrong_code_is_refused() {
    let deep = format!("{}[\"load\", 1]{}", "[\"neg\", ".repeat(5000), "]".repeat(5000));
    let cases = [
        ("\"version\": 1", "\"version\": 2, \"new\": 0", "has version 2", false),
        ("\"pitch\"", "\"stride\"", "unknown key \"stride\"", true),
        ("\"pitch\": 8", "\"pitch\": 4", "less than an element", false),
        ("\"base\": \"C\"", "\"base\": \"n\"", "pointer type", false),
        ("\"name\": \"C\"", "\"name\": \"C\\\"); evil(\"", "no earlier input", false),
        ("[\"load\", 1]", "[\"load\", 9]", "no access 9", true),
        ("[\"load\", 1]", "[\"load\", 3]", "access 3 is no read", true),
        ("[\"load\", 1]", "[\"input\", \"n\"]", "cannot give", true),
        ("[\"load\", 1]", &deep, "levels deep", true),
        ("A[i, k] : 0 <= i", "A[i, k] : 1 <= i", "lacks the element", false),
        ("-> [(k)] }\"", "-> [(k + 1)] }\"", "lacks the element", false),
        ("-> [(k)] }\"", "-> [(k/2)] }\"", "not always an integer", false),
        ("{ [(n)] }", "{ [(n - 1)] }", "leaves its extent", false),
        ("[(j)] }]", "[(x)] }]", "unknown identifier `x`", true),
        ("[{ S0[i, j, k] -> [(k)] }]", "[{ S0[i, j, k] -> [(-k)] }]", "reverses the dependence", false),
        ("[\"mul\", [\"load\", 3]", "[\"div\", [\"load\", 3]", "computes something else", false),
        ("{ [(4)] }", "{ [(3)] }", "leaves its extent", false),
        ("352i1 + 351", "352i1 + 350", "not filled with exactly", false),
    ];
    assert_refused(STORED, &cases);
    assert_refused(
        &STORED[STORED.rfind("{\n  \"format\"").unwrap()..],
        &[("o0 <= 255", "o0 <= 25", "lacks the element", false)],
    );
}
