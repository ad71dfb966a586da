//! Versions that are broken on purpose must not get past the checker.

use polyloom::optimizer::{self, verify};
use polyloom::presburger::{Aff, Dim};
use polyloom::schedule_tree::ScheduleTree;
use polyloom::scop::{Expr, ExprKind, Scop, Target, UnaryOp, Version, c};

fn optimized(parameters: &str, region: &str, parallel: bool) -> (Scop, Version) {
    let text = format!("void f({parameters}) {{\n#pragma scop\n{region}\n#pragma endscop\n}}");
    let file = c::SourceFile::from_bytes("f.c", text.into(), &c::Options::default()).unwrap();
    let scop = file.regions()[0].model.as_ref().unwrap().scop.clone();
    let mut options = optimizer::Options::new(Target::named("x86-64-v3").unwrap());
    (options.parallel, options.recipe) = (parallel, Some("blocked".to_owned()));
    let version = optimizer::optimize(&scop, &options).unwrap().versions.remove(0);
    verify(&scop, &version).unwrap();
    (scop, version)
}

fn product(update: &str, parallel: bool) -> (Scop, Version) {
    let region = format!(
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) {update}"
    );
    optimized("int n, double C[n][n], double A[n][n], double B[n][n]", &region, parallel)
}

#[track_caller]
fn assert_rejected(scop: &Scop, version: &Version, complaint: &str) {
    let error = verify(scop, version).unwrap_err().to_string();
    assert!(error.contains(complaint), "{error}");
}

fn edit_tree(version: &mut Version, edit: impl Fn(String) -> String) {
    let before = version.program.schedule.to_string();
    let after = edit(before.clone());
    assert_ne!(before, after);
    version.program.schedule = after.parse::<ScheduleTree>().unwrap();
}

const PLAIN: &str = "C[i][j] += A[i][k] * B[k][j];";

#[test]
fn a_stale_buffer_is_rejected() {
    // The packed nest of a plain product, claimed for one whose operand is also its result.
    let (_, mut version) = product(PLAIN, false);
    let (mut scop, _) = product(PLAIN, false);
    for program in [&mut scop.program, &mut version.program] {
        let [result, operand] =
            ["C", "B"].map(|name| program.arrays.iter().position(|array| array.name == name).unwrap());
        for access in program
            .statements
            .iter_mut()
            .flat_map(|s| &mut s.accesses)
            .filter(|access| access.array.0 == operand)
        {
            (access.array.0, access.relation) = (result, access.relation.set_tuple_id(Dim::Out, &"C".into()));
        }
    }
    assert_rejected(&scop, &version, "stale");
}

#[test]
fn a_buffer_that_is_too_small_or_shared_is_rejected() {
    let (scop, version) = product(PLAIN, true);
    let buffer = version.program.arrays.iter().position(|array| array.is_private).unwrap();
    let (mut shared, mut small) = (version.clone(), version);
    shared.program.arrays[buffer].is_private = false;
    assert_rejected(&scop, &shared, "wrong threads");
    let extent = small.program.arrays[buffer].extents[0].as_mut().unwrap();
    *extent = Aff::from_constant(&extent.domain_space(), 1).into();
    assert_rejected(&scop, &small, "leaves its extent");
}

#[test]
fn a_register_tile_whose_extra_points_could_do_harm_is_rejected() {
    let claimed = |update: &str, loops: [&str; 3]| {
        let region = format!(
            "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) {update}"
        );
        let (scop, _) =
            optimized("int n, double C[n][n], double A[n][n], double B[n][n], double **R", &region, false);
        let statement = &scop.program.statements[0].name;
        let band = |counter: &str| format!("schedule: \"[{{ {statement}[i, j, k] -> [({counter})] }}]\"");
        let [steps, rows, columns] = loops.map(band);
        let mut version = Version::new("claimed", scop.context.clone(), scop.program.clone());
        let tree = format!(
            "{{ domain: \"{}\", child: {{ mark: \"register tile\", child: {{ {steps}, child: {{ mark: \"unroll 4\",
               child: {{ {rows}, child: {{ mark: \"unroll 4\", child: {{ {columns} }} }} }} }} }} }} }}",
            scop.program.schedule.domain()
        );
        version.program.schedule = tree.parse().unwrap();
        (scop, version)
    };
    let (scop, version) = claimed(PLAIN, ["k", "i", "j"]);
    verify(&scop, &version).unwrap();
    for (update, loops, complaint) in [
        (PLAIN, ["i", "k", "j"], "has two points for one element"),
        ("C[j][k] += A[i][j] * C[i][k];", ["i", "j", "k"], "reads an element of another point"),
        ("if (i != 2) C[i][j] += R[i][k] * B[k][j];", ["k", "i", "j"], "skips a row"),
        ("C[i][j] += (int)A[i][k] / (int)B[k][j];", ["k", "i", "j"], "can trap"),
    ] {
        let (scop, version) = claimed(update, loops);
        assert_rejected(&scop, &version, complaint);
    }
}

#[test]
fn a_copy_of_another_value_is_rejected() {
    let (scop, mut version) = product(PLAIN, false);
    let copy = version.program.statements.last_mut().unwrap().body.as_mut().unwrap();
    copy.value = Expr::new(copy.value.ty(), ExprKind::Unary(UnaryOp::Neg, copy.value.clone()));
    assert_rejected(&scop, &version, "computes something else");
}

#[test]
fn a_copy_that_can_trap_where_the_source_does_not_run_it_is_rejected() {
    let document =
        polyloom::scop::json::read(include_str!("formats/speculated_division.scop")).unwrap().remove(0);
    assert_rejected(&document.scop, &document.versions[0], "pack_A can trap");
}

#[test]
fn a_reversed_or_concurrent_dependence_is_rejected() {
    let (scop, version) =
        optimized("int n, double *a", "for (int i = 1; i < n; i++) a[i] += a[i - 1];", false);
    let (mut reversed, mut concurrent) = (version.clone(), version);
    edit_tree(&mut reversed, |tree| tree.replace("-> [(i)]", "-> [(-i)]"));
    assert_rejected(&scop, &reversed, "reverses");
    let band = concurrent.program.schedule.cursor().child(0).unwrap();
    concurrent.program.schedule = band.insert_mark("vector 4".into()).unwrap().tree();
    assert_rejected(&scop, &concurrent, "at the same time");
}

#[test]
fn a_temporary_that_is_overwritten_too_early_is_rejected() {
    let region =
        "for (int j = 0; j < n; j++) { double s = 0; for (int i = 0; i < n; i++) s += A[i][j]; v[j] += s; }";
    let (scop, mut version) = optimized("int n, double A[n][n], double *v", region, false);
    let expanded = version.program.arrays.len() - 1;
    version.program.arrays[expanded].extents.clear();
    for access in version
        .program
        .statements
        .iter_mut()
        .flat_map(|s| &mut s.accesses)
        .filter(|access| access.array.0 == expanded)
    {
        let name = access.relation.tuple_id(Dim::Out).unwrap().clone();
        access.relation = access.relation.project_out(Dim::Out, 0, 1).unwrap().set_tuple_id(Dim::Out, &name);
        access.subscripts.clear();
    }
    assert!(
        verify(&scop, &version).unwrap_err().to_string().contains(&version.program.arrays[expanded].name)
    );
}

const PATHS: &str = "for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
    d[i][j] = d[i][j] < d[i][k] + d[k][j] ? d[i][j] : d[i][k] + d[k][j];";

#[test]
fn a_snapshot_from_the_wrong_side_of_its_step_is_rejected() {
    let (scop, version) = optimized("int n, float d[n][n]", PATHS, false);
    let is_copy = |name: &str| name.starts_with("pack_");
    let copies: Vec<_> = version.program.statements.iter().filter(|it| is_copy(&it.name)).collect();
    assert_eq!(copies.len(), 4);
    // Two copies of one operand have the same instances, so they can change places.
    let alike =
        |a: usize, b: usize| copies[a].accesses[0].subscripts.len() == copies[b].accesses[0].subscripts.len();
    for (a, b) in (0..4).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|&(a, b)| alike(a, b)) {
        let (mut swapped, [a, b]) = (version.clone(), [a, b].map(|at| format!("{}[", copies[at].name)));
        edit_tree(&mut swapped, |tree| tree.replace(&a, "\0").replace(&b, &a).replace('\0', &b));
        assert_rejected(&scop, &swapped, "reverses");
    }
}

#[test]
fn only_integer_updates_with_one_operator_may_swap_and_none_may_run_at_once() {
    let verdict = |element: &str, body: &str, edit: fn(String) -> String| {
        let region = format!("for (int k = 0; k < n; k++) {{ {body} }}");
        let (scop, _) = optimized(&format!("int n, {element} *s, {element} *x"), &region, false);
        let mut version = Version::new("edited", "{ : }".parse().unwrap(), scop.program.clone());
        edit_tree(&mut version, edit);
        verify(&scop, &version).is_ok()
    };
    let reversed = |tree: String| tree.replace("[(k)]", "[(-k)]");
    for body in ["s[0] += x[k];", "s[0] = x[k] > s[0] ? x[k] : s[0];", "s[0] -= x[k]; s[0] += 2 * x[k];"] {
        assert!(verdict("int", body, reversed), "{body}");
        assert!(!verdict("float", body, reversed), "{body}");
    }
    for body in [
        "s[0] = x[k] - s[0];",
        "s[0] += s[0] * x[k];",
        "s[0] += x[k]; s[0] ^= x[k];",
        "s[0] += x[k]; x[k] = s[0];",
        "s[0] += s[k];",
        "s[0] = x[k] > s[0] ? x[k] + 1 : s[0];",
        "s[0] = x[k] > s[0] ? x[k] : s[0]; s[0] = x[k] + 9 < s[0] ? x[k] + 9 : s[0];",
    ] {
        assert!(!verdict("int", body, reversed), "{body}");
    }
    let threaded = |tree: String| {
        let tree: ScheduleTree = tree.parse().unwrap();
        tree.cursor().child(0).unwrap().insert_mark("parallel".into()).unwrap().tree().to_string()
    };
    assert!(!verdict("int", "s[0] += x[k];", threaded));
}

#[test]
fn lockstep_needs_each_dependence_between_iterations_to_lead_to_a_later_child() {
    let claimed = |body: &str| {
        let (scop, _) = optimized(
            "int n, float *a, float *b",
            &format!("for (int i = 1; i < n; i++) {{ {body} }}"),
            false,
        );
        let mut version = Version::new("as written", "{ : }".parse().unwrap(), scop.program.clone());
        let band = version.program.schedule.cursor().child(0).unwrap();
        version.program.schedule = band.insert_mark("lockstep 4".into()).unwrap().tree();
        (scop, version)
    };
    let (scop, forward) = claimed("a[i] = 2 * a[i]; b[i] = a[i - 1];");
    verify(&scop, &forward).unwrap();
    for (body, complaint) in [
        ("b[i] = a[i - 1]; a[i] = 2 * a[i];", "reverses"),
        ("a[i] = 2 * a[i]; b[i] = a[i + 1];", "reverses"),
        ("a[i] = 2 * a[i - 1]; b[i] = a[i];", "at the same time"),
        ("a[i] = 2 * a[i - 1];", "at the same time"),
    ] {
        let (scop, version) = claimed(body);
        assert_rejected(&scop, &version, complaint);
    }
}
