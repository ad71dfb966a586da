//! The commands that read text: files as people save them, wrong keys, pictures and completions.

#![cfg(feature = "cli")]

mod sandbox;

use sandbox::{Sandbox, succeed, text};

const LOOPS: &str = "#define AT(i) \\
  a[i] // an element
void f(int n, double a[n]) {
  #pragma scop
  for (int t = 0; t < n; t++)
    for (int x = 1; x < n; x++)
      AT(x) += AT(x - 1);
  #pragma endscop
}
";
const TARGET: &str = "vector_bits = 256 # AVX2
vector_registers = 16
fma_latency = 4
fma_per_cycle = 2
caches = [
  { bytes = 32768, ways = 8, line = 64 },
]
";
const TREE: &str = r#"domain: "{ A[0:3]; B[] }" # two statements
child:
  sequence:
  - filter: { B[] }
  - filter: "{ A[i] }"
    child:
      mark: backwards
      child:
        schedule: "[{ A[i] -> [(-i)] }]"
"#;
const CONSTRAINTS: &str = "domain: { S[0:3] }\nvalidity: { S[i] ->\n  S[i - 1] }\n";
const ACCESSES: &str =
    "sink: { R[] -> a[] }\nmust_source: { W[0:9] -> a[] }\nschedule_map:\n  { W[i] -> [i]; R[] -> [10] }\n";
const SCRIPT: &str = "# a triangle\nD := { [i, j] :\n  0 <= j <= i < 4 };\nlexmax D; # its corner\n";

/// A command, its file, and a part of what it prints.
const CASES: [(&str, &str, &str, &str); 10] = [
    ("opt --emit deps", "in.c", LOOPS, "flow"),
    ("plot --at n=4 --tile-sizes 2", "in.c", LOOPS, "value flows"),
    ("plot", "in", "# a square\n{ Square[i, j] :\n  0 <= i, j < 4 }\n", ">Square<"),
    ("target", "in.toml", TARGET, "fma_latency = 4"),
    ("codegen", "in", TREE, "// backwards\n"),
    ("codegen --dot", "in", TREE, ">backwards<"),
    ("codegen", "in", "{ S[i] -> [i] :\n  0 <= i < 4 }\n{ : }\n{ }\n", "S(c0)"),
    ("schedule", "in", CONSTRAINTS, "[(-i0)]"),
    ("flow", "in", ACCESSES, "W[9]"),
    ("calc", "in", SCRIPT, "{ [3, 3] }"),
];

#[test]
fn the_way_a_file_is_saved_makes_no_difference() {
    for (command, name, clean, part) in CASES {
        let run = |content: &str| {
            text(
                &succeed(&mut Sandbox::with(&[(name, content)]).polyloom(&format!("{command} {name}")))
                    .stdout,
            )
        };
        let expected = run(clean);
        assert!(expected.contains(part), "{command}\n{expected}");
        let (windows, tabs) = (format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.replace("  ", "\t"));
        for saved in [&windows, tabs.trim_end()] {
            assert_eq!(run(saved), expected, "{command}\n{saved:?}");
        }
    }
}

#[test]
fn a_wrong_key_is_named_where_it_stands() {
    let cases = [
        ("target", TARGET, "fma_latency", "3:1"),
        ("target", TARGET, "ways", "6:20"),
        ("codegen", TREE, "domain", "1:1"),
        ("codegen", TREE, "schedule", "9:9"),
        ("schedule", CONSTRAINTS, "validity", "2:1"),
        ("flow", ACCESSES, "sink", "1:1"),
    ];
    for (command, clean, key, place) in cases {
        let sandbox = Sandbox::with(&[("in", &clean.replace(key, "typo"))]);
        let output = sandbox.polyloom(&format!("{command} in")).output().unwrap();
        let message = text(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert!(
            message.starts_with(&format!("error: in:{place}: ")) && message.contains("`typo`"),
            "{message}"
        );
    }
}

#[test]
fn a_script_that_stops_leaves_the_output_alone() {
    let sandbox = Sandbox::with(&[("in", "1; T; 2;"), ("out", "old")]);
    for (options, expected) in [("", "old"), ("--keep-going", "1\nerror\n2\n")] {
        let output = sandbox.polyloom(&format!("calc in -o out {options}")).output().unwrap();
        assert_eq!((output.status.code(), &sandbox.read("out")[..]), (Some(1), expected));
    }
}

#[test]
fn completions_know_the_options() {
    let script = text(&succeed(&mut Sandbox::with(&[]).polyloom("completions bash")).stdout);
    assert!(script.contains("--tile-sizes") && script.contains("--keep-going"));
}

/// Compiles only if values and errors can cross threads.
const _: () = {
    use polyloom::{astgen, calc, plot, presburger as sets, schedule_tree as trees};
    const fn shareable<T: Send + Sync + Clone + std::fmt::Debug>() {}
    shareable::<(sets::UnionMap, sets::UnionPwMultiAff, sets::Aff, sets::Point, sets::Budget, sets::Error)>();
    shareable::<(trees::ScheduleTree, trees::Cursor, trees::Error, astgen::Ast, astgen::Ranges, astgen::Error)>(
    );
    shareable::<(calc::Calculator, calc::Error, plot::View, plot::Error)>();
};
