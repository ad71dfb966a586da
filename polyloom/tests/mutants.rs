//! Schedules and copies are broken at random. The checker must refuse each mutant that computes something else.
//!
//! The judge is the C compiler: each mutant that is accepted runs against the source.

mod sandbox;

use polyloom::scop::c;
use polyloom::{Options, Plan, Target};
use sandbox::Sandbox;

const MUTANTS_EACH: usize = 40;

/// Edits of a tree's text. They reach band members, filters, marks, and the instances of copies.
const EDITS: [(&str, &str); 10] = [
    ("[(", "[(-"),
    ("[(", "[(1 + "),
    (" + ", " - "),
    (" - ", " + "),
    (" <= ", " < "),
    (" < ", " <= "),
    ("(i)", "(j)"),
    ("(k)", "(i)"),
    ("floor(", "-floor("),
    ("unroll", "vector"),
];

const REGIONS: [&str; 4] = [
    "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];",
    "for (int k = 0; k < n; k++) { for (int i = 1; i < n - 1; i++) B[0][i] = (A[0][i - 1] + A[0][i + 1]) / 2;
       for (int i = 1; i < n - 1; i++) A[0][i] = B[0][i]; }",
    "for (int j = 0; j < n; j++) { double s = 0; for (int i = 0; i < n; i++) s += A[i][j]; C[0][j] += s; }",
    "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) C[i][j] = 0.5 * (C[i - 1][j] + C[i][j - 1]);",
];

/// Prints, for each function, whether it ran and left what the source leaves.
const JUDGE: &str = r#"
int printf(const char *, ...), memcmp(const void *, const void *, unsigned long);
static double wanted[3][40][40], found[3][40][40];
static void judge(int (*mutant)(int, double (*)[40][40])) {
  for (int e = 0; e < 4800; e++) wanted[e / 1600][e / 40 % 40][e % 40] = found[e / 1600][e / 40 % 40][e % 40] = 1.0 / (1 + e % 97);
  source(37, wanted[0], wanted[1], wanted[2]);
  printf("%d", mutant(37, found) && !memcmp(wanted, found, sizeof found));
}
"#;

/// Some of the trees that one edit makes of `tree`, spread evenly over all.
fn mutants(tree: &str) -> Vec<String> {
    let edited = EDITS.iter().flat_map(|(old, new)| {
        tree.match_indices(old).map(move |(at, _)| format!("{}{new}{}", &tree[..at], &tree[at + old.len()..]))
    });
    let all: Vec<String> = edited.collect();
    all.iter().step_by(all.len().div_ceil(MUTANTS_EACH)).cloned().collect()
}

#[test]
fn no_mutant_that_computes_something_else_is_accepted() {
    let mut options = Options::new(Target::named("neon").unwrap());
    options.optimizer.tile_sizes = vec![16];
    options.optimizer.micro_kernel = polyloom::optimizer::MicroKernel::Size { rows: 2, columns: 4 };
    for region in REGIONS {
        let source = format!(
            "void source(int n, double A[][40], double B[][40], double C[][40]) {{\n#pragma scop\n{region}\n#pragma endscop\n}}\n"
        );
        let file = c::SourceFile::from_bytes("f.c", source.clone().into(), &c::Options::default()).unwrap();
        let scop = &file.regions()[0].model.as_ref().unwrap().scop;
        let plan = Plan::new(scop, &options).unwrap().optimize().unwrap();
        let argument = |name: &str| "ABC".find(name).map_or(name.to_owned(), |at| format!("arrays[{at}]"));
        let arguments = scop.inputs.iter().map(|input| argument(&input.name)).collect::<Vec<_>>().join(", ");

        let tree = plan.tree().to_string();
        let trees = [tree.clone()].into_iter().chain(mutants(&tree)).filter_map(|text| text.parse().ok());
        let (accepted, refused): (Vec<_>, Vec<_>) =
            trees.map(|tree| plan.with_tree(tree)).partition(Result::is_ok);
        assert!(!accepted.is_empty() && refused.len() >= 2, "{} refused of\n{tree}", refused.len());

        let (mut program, mut calls) = (source + JUDGE, String::new());
        for (number, mutant) in accepted.iter().flatten().enumerate() {
            program += &mutant.lower(&format!("mutant{number}")).unwrap().to_c();
            program += &format!(
                "static int call{number}(int n, double (*arrays)[40][40]) {{ return mutant{number}({arguments}); }}\n"
            );
            calls += &format!("judge(call{number});");
        }
        let sandbox = Sandbox::with(&[("all.c", &format!("{program}int main(void) {{ {calls} }}\n"))]);
        assert_eq!(sandbox.build_and_run("-O0 all.c"), "1".repeat(accepted.len()), "{tree}");
    }
}
