//! What worked with release 0.1.0 keeps working: the programs of its manual, and the files that it wrote.
//!
//! Everything under `release/` comes from that release, and is never to be edited or regenerated.
//! Its SCoP file is `formats/version_1.scop`, which `formats.rs` builds and runs.

#![cfg(feature = "cli")]

mod sandbox;

use polyloom::presburger::UnionMap;
use polyloom::schedule_tree::ScheduleTree;
use sandbox::{Sandbox, succeed, text};

mod tutorial {
    include!("release/programs/tutorial.rs");
}

macro_rules! examples {
    ($($name:ident)*) => {$(
        mod $name {
            include!(concat!("release/programs/", stringify!($name), ".rs"));

            #[test]
            fn runs() {
                main().unwrap();
            }
        }
    )*};
}

examples!(dependences hand_schedule printer);

mod build_script {
    #![allow(dead_code, reason = "`main` needs Cargo's variables for a build script")]
    include!("release/programs/build.rs");

    #[test]
    fn generates_its_function() {
        let fast = polyloom::optimize("fast", &gemm().unwrap(), &Options::new(Target::native())).unwrap();
        assert!(fast.to_rust().contains("pub mod r#fast"));
    }
}

fn stored() -> Sandbox {
    macro_rules! files {
        ($($name:literal),*) => { [$(($name, include_str!(concat!("release/files/", $name)))),*] };
    }
    let [c, toml, jscop, tiled, tree, reversed] =
        files!("product.c", "target.toml", "product.jscop", "tiled.jscop", "product.yaml", "reversed.yaml");
    Sandbox::with(&[
        c,
        toml,
        jscop,
        tiled,
        tree,
        reversed,
        ("polly.jscop", include_str!("formats/product.jscop")),
    ])
}

fn printed(sandbox: &Sandbox, arguments: &str) -> String {
    text(&succeed(&mut sandbox.polyloom(arguments)).stdout)
}

#[test]
fn a_target_file_keeps_its_values_and_gives_right_code() {
    let sandbox = stored();
    let again = printed(&sandbox, "target target.toml");
    assert!(sandbox.read("target.toml").lines().all(|line| again.lines().any(|own| own == line)), "{again}");
    printed(&sandbox, "opt product.c --strict --target target.toml -o fast.c");
    assert_ne!(sandbox.read("fast.c"), sandbox.read("product.c"));
    assert_eq!(sandbox.build_and_run("fast.c"), sandbox.build_and_run("product.c"));
}

#[test]
fn jscop_files_keep_their_order() {
    let sandbox = stored();
    let order = |times: UnionMap| times.lex_lt(&times).unwrap();
    for (file, arguments) in [
        ("product.jscop", "opt product.jscop --emit tree"),
        ("tiled.jscop", "opt tiled.jscop --emit tree"),
        ("tiled.jscop", "opt polly.jscop --schedule tiled.jscop --emit tree"),
    ] {
        let found = printed(&sandbox, arguments).parse::<ScheduleTree>().unwrap().flat_schedule().unwrap();
        let file: serde_json::Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        let written = file["statements"].as_array().unwrap().iter().map(|statement| {
            let field = |key: &str| statement[key].as_str().unwrap();
            let times: polyloom::presburger::Map = field("schedule").parse().unwrap();
            times.intersect_domain(&field("domain").parse().unwrap()).unwrap()
        });
        let context = file["context"].as_str().unwrap().parse().unwrap();
        let [found, written] =
            [found, written.collect()].map(|times| order(times.intersect_params(&context).unwrap()));
        assert!(found.is_equal(&written).unwrap(), "{arguments}");
    }
}

#[test]
fn schedule_trees_give_loops() {
    let sandbox = stored();
    assert_eq!(
        printed(&sandbox, "codegen reversed.yaml"),
        "for (int c0 = 1 - n; c0 <= 0; c0 += 1)\n  S(-c0);\n"
    );
    let loops = printed(&sandbox, "codegen product.yaml");
    assert!(["pack_A(", "pack_B(", "S0("].iter().all(|call| loops.contains(call)), "{loops}");
}

#[test]
fn printed_sets_mean_the_same() {
    let questions = include_str!("release/files/questions.calc").lines();
    let pairs = questions.zip(include_str!("release/files/answers.txt").lines());
    let script: String = pairs.map(|(question, answer)| format!("x := {question} x = {answer};\n")).collect();
    assert_eq!(printed(&Sandbox::with(&[("same.calc", &script)]), "calc same.calc"), "True\n".repeat(7));
}

#[test]
fn the_options_of_its_manual_are_still_known() {
    let sandbox = stored();
    let constraints = r#"{ domain: "[n] -> { S[i] : 0 <= i < n }", validity: "{ S[i] -> S[i - 1] }" }"#;
    for (name, text) in [("constraints.yaml", constraints), ("one.calc", "card { [i] : 0 <= i < 77 };")] {
        std::fs::write(sandbox.path().join(name), text).unwrap();
    }
    let line = 1 + sandbox.read("product.c").lines().position(|line| line.contains("+=")).unwrap();
    for (arguments, expected) in [
        ("opt tiled.jscop --afresh --no-patterns --time --emit tree", "domain"),
        ("schedule constraints.yaml --cost uncarried --outer-coincidence --max-coefficient 4 --time", "(-i)"),
        ("calc one.calc --timeout 60000 --time", "77"),
        (&format!("plot product.c --at n=4,k=0 --axes j,i --line {line}"), "<svg"),
    ] {
        assert!(printed(&sandbox, arguments).contains(expected), "{arguments}");
    }
}
