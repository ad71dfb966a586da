//! Reading and writing isl's YAML.

use expect_test::expect;
use polyloom_presburger::{Id, UnionMap};
use polyloom_schedule_tree::{Kind, Node, ScheduleTree, yaml};
use proptest::prelude::*;

const TREE: &str = r#"# a comment
domain: "[n] -> { A[i] : 0 <= i < n; B[] }"
child:
  sequence:
  - filter: "{ A[i] }"
    child:
      schedule: "[n] -> [{ A[i] -> [(n - i)] }]"
      permutable: 1
      coincident: [ 1 ]
      options: "{ separate[0] }"

  - filter: "{ B[] }"
"#;

#[test]
fn all_styles_give_the_same_tree() {
    let flow = r#"{ domain: "[n] -> { A[i] : 0 <= i < n; \
        B[] }", child: { sequence: [ { filter: "{ A[i] }", child: { schedule: "[n] -> L[{ A[i] -> [(n - i)] }]",
        permutable: 1, coincident: [ 1 ], options: "{ separate[x] }" } }, { "filter": "{ B[] }" } ] } }"#;
    let bare = TREE.replace('"', "").replace("; ", "; # why not\n ");
    let saved = format!("\u{feff}{}", TREE.replace('\n', "\r\n").replace("  ", "\t"));
    let emitted = TREE.replace('"', "'").replace("permutable: 1", "'permutable': true");
    let expected = TREE.parse::<ScheduleTree>().unwrap().to_string();
    for text in [flow, &bare, &saved, &emitted, &expected] {
        assert_eq!(text.parse::<ScheduleTree>().unwrap().to_string(), expected, "{text}");
    }
}

#[test]
fn a_mark_keeps_any_name() {
    let name = "a \"b\" \\ # c\nchild: d";
    let tree =
        ScheduleTree::new("{ S[] }".parse().unwrap(), Node::mark(Id::new(name), Node::leaf())).unwrap();
    let reread: ScheduleTree = tree.to_string().parse().unwrap();
    assert!(matches!(reread.root().children()[0].kind(), Kind::Mark(id) if id.name() == name));
}

#[test]
fn a_graph_has_a_box_for_each_inner_node_and_names_stay_text() {
    let tree: ScheduleTree = format!("{TREE}    child:\n      mark: '<b>it''s & \\N'").parse().unwrap();
    let graph = tree.to_dot();
    let edges: Vec<_> = graph.lines().filter(|line| line.contains(" -> ")).map(str::trim).collect();
    assert_eq!(edges, ["n2 -> n3;", "n1 -> n2;", "n4 -> n5;", "n1 -> n4;", "n0 -> n1;"]);
    assert!(
        graph.contains(r"&lt;b&gt;it's &amp; \\N</td>") && graph.contains("coincident, separate"),
        "{graph}"
    );
}

#[test]
fn literals_follow_each_other() {
    let literals =
        yaml::parse_literals("# maps\n[n] ->\n { A[] -> [n] } { }\n[n]\n-> { B[] -> [0] }").unwrap();
    let starts: Vec<_> = literals.iter().map(|literal| literal.location().to_string()).collect();
    assert_eq!(starts, ["2:1", "3:17", "4:1"]);
    assert!(literals.iter().all(|literal| literal.parse::<UnionMap>().is_ok()));
}

#[test]
fn errors_have_a_line_a_column_and_a_cause() {
    let broken = [
        String::new(),
        TREE.replace("n - i", "n - k"),
        TREE.replace("domain", "domian"),
        TREE.replace("permutable", "permutible"),
        TREE.replace("[ 1 ]", "[ 1, 0 ]"),
        TREE.replace("[ 1 ]", "[ 1"),
        TREE.replace("separate[0]", "separate[0]; unroll[x]"),
        TREE.replace("A[i] -> [(n - i)]", "B[] -> [(0)]"),
        TREE.replace("- filter: \"{ B[] }\"", "- mark: m"),
        TREE.replace("\"{ B[] }\"", "\"{ B[] }"),
        TREE.replace("      permutable", "     permutable"),
        format!("{TREE}domain: x"),
        "[".repeat(5000),
    ];
    let messages: String =
        broken.iter().map(|text| format!("{}\n", text.parse::<ScheduleTree>().unwrap_err())).collect();
    expect![[r#"
        1:1: expected a value
        7:42: unknown identifier `k`
        2:1: unknown key `domian`; expected one of: domain, child
        8:7: unknown key `permutible`; expected one of: schedule, permutable, coincident, options, child
        9:19: expected 1 flags, one for each member
        10:7: expected `,` or `]`
        10:17: member 0 has two loop types
        7:7: member 0 of the band has no value for: [n] -> { A[i] : 0 <= i < n }
        4:3: the children of a sequence or set must be filters
        12:13: this quote is never closed
        8:6: unexpected text; is it indented correctly?
        13:1: repeated key `domain`
        1:401: nested more than 400 levels deep
    "#]]
    .assert_eq(&messages);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_text_is_read_or_located(at in 0..TREE.len(), cut in 0..6_usize, patch in r#"[-:,"\\#\[\]{}\n é]{0,3}"#) {
        let text = format!("{}{patch}{}", &TREE[..at], &TREE[TREE.len().min(at + cut)..]);
        match text.parse::<ScheduleTree>() {
            Ok(tree) => prop_assert!(tree.to_string().parse::<ScheduleTree>().is_ok()),
            Err(error) => prop_assert!(error.location().is_some_and(|at| at.line <= text.split('\n').count())),
        }
    }
}

#[test]
fn the_highest_tree_reads_back_and_a_higher_one_is_refused() {
    let all = || "{ S[] }".parse().unwrap();
    let nested = |count| (0..count).fold(Node::leaf(), |node, _| Node::sequence([(all(), node)]));
    let text = ScheduleTree::new(all(), nested(127)).unwrap().to_string();
    assert_eq!(text.parse::<ScheduleTree>().unwrap().to_string(), text);
    assert!(ScheduleTree::new(all(), nested(128)).unwrap_err().to_string().contains("256 nodes deep"));
}
