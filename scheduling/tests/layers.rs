//! Dataflow against replayed accesses, and schedules against the legality check and a sorted trace.

use std::collections::{BTreeMap, BTreeSet};

use polyloom_presburger::{Budget, Dim, UnionMap, UnionSet};
use polyloom_schedule_tree::ScheduleTree;
use polyloom_scheduling::dataflow::{Accesses, Dependences, Order};
use polyloom_scheduling::scheduler::{Constraints, Cost, Options};
use polyloom_scheduling::transform::Checked;
use polyloom_scheduling::{Fusion, legality};
use proptest::prelude::*;

const SIDE: i64 = 4;

/// `a[x * i + y * j + z]`
type Subscript = [i64; 3];

/// A statement in a nest of two loops.
#[derive(Clone, Debug)]
struct Statement {
    read: Subscript,
    write: Subscript,
    /// 0 and 1 write certainly, 2 possibly, and 3 kills.
    kind: u8,
    /// Which outer loop it is in, and which inner loop of that.
    loops: [i64; 2],
    is_triangular: bool,
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let subscript = || [-1i64..3, -1i64..2, -1i64..2];
    let statement = (subscript(), subscript(), 0u8..4, [0i64..2, 0i64..2], any::<bool>());
    prop::collection::vec(
        statement.prop_map(|(read, write, kind, loops, is_triangular)| Statement {
            read,
            write,
            kind,
            loops,
            is_triangular,
        }),
        1..4,
    )
}

fn relation(program: &[Statement], image: impl Fn(usize, &Statement) -> Option<String>) -> UnionMap {
    let line = |(s, statement): (usize, &Statement)| {
        let shape = if statement.is_triangular { " and j <= i" } else { "" };
        Some(format!("S{s}[i, j] -> {} : 0 <= i, j < {SIDE}{shape};", image(s, statement)?))
    };
    format!("{{ {} }}", program.iter().enumerate().filter_map(line).collect::<String>()).parse().unwrap()
}

fn element([x, y, z]: Subscript) -> Option<String> {
    Some(format!("a[{x}i + {y}j + {z}]"))
}

fn writes(program: &[Statement], kinds: &[u8]) -> UnionMap {
    relation(program, |_, statement| element(statement.write).filter(|_| kinds.contains(&statement.kind)))
}

fn order(program: &[Statement]) -> Order {
    Order::Map(relation(program, |s, Statement { loops: [a, b], .. }| Some(format!("[{a}, i, {b}, j, {s}]"))))
}

/// The instances `[statement, i, j]` in the order of the program.
fn trace(program: &[Statement]) -> Vec<[i64; 3]> {
    let all = (0..program.len() as i64)
        .flat_map(|s| (0..SIDE * SIDE).map(move |point| [s, point / SIDE, point % SIDE]));
    let mut trace: Vec<_> = all.filter(|[s, i, j]| !program[*s as usize].is_triangular || j <= i).collect();
    trace.sort_by_key(|&[s, i, j]| [program[s as usize].loops[0], i, program[s as usize].loops[1], j, s]);
    trace
}

/// The pairs of a relation from statement instances, each side as its statement's number and its coordinates.
fn pairs(relation: &UnionMap) -> BTreeSet<(Vec<i64>, Vec<i64>)> {
    let mut all = BTreeSet::new();
    for map in relation.maps() {
        let number = |side| map.tuple_id(side).and_then(|id| id.name()[1..].parse::<i64>().ok());
        for point in map.wrap().points().unwrap() {
            let values: Vec<i64> =
                point.coordinates(Dim::Set).iter().map(|value| value.to_i64().unwrap()).collect();
            let side =
                |side, values: &[i64]| number(side).into_iter().chain(values.iter().copied()).collect();
            all.insert((side(Dim::In, &values[..2]), side(Dim::Out, &values[2..])));
        }
    }
    all
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 64,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn flow_is_what_a_replay_sees(program in statements()) {
        let (mut must, mut may, mut live_in) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        // For each element: whether anything certain has happened to it, and its possible writers.
        let mut state: BTreeMap<i64, (bool, Vec<[i64; 3]>)> = BTreeMap::new();
        for instance @ [s, i, j] in trace(&program) {
            let (statement, at) = (&program[s as usize], |[x, y, z]: Subscript| x * i + y * j + z);
            let (is_defined, writers) = state.entry(at(statement.read)).or_default();
            may.extend(writers.iter().map(|writer| (writer.to_vec(), instance.to_vec())));
            if let [only] = writers[..] && program[only[0] as usize].kind < 2 {
                must.insert((only.to_vec(), instance.to_vec()));
            }
            live_in.extend((!*is_defined).then(|| (instance.to_vec(), vec![at(statement.read)])));
            let entry = state.entry(at(statement.write)).or_default();
            if statement.kind != 2 {
                *entry = (true, Vec::new());
            }
            entry.1.extend((statement.kind != 3).then_some(instance));
        }
        let mut accesses = Accesses::new(relation(&program, |_, statement| element(statement.read)));
        [accesses.must_sources, accesses.may_sources, accesses.kills] = [&[0, 1][..], &[2], &[3]].map(|kinds| writes(&program, kinds));
        let flow = accesses.flow(&order(&program))?;
        prop_assert_eq!(pairs(&flow.must_pairs()?), must);
        prop_assert_eq!(pairs(&flow.may_pairs()?), may);
        prop_assert_eq!(pairs(&flow.may_no_source), live_in);
    }

    #[test]
    fn every_schedule_keeps_the_dependences(program in statements(), fusion in 0..3usize, cost in 0..3usize, outer_coincidence: bool) {
        let reads = relation(&program, |_, statement| element(statement.read));
        let dependences = Dependences::of(&reads, &writes(&program, &[0, 1, 3]), &writes(&program, &[2]), &order(&program))?.all()?;
        let mut constraints = Constraints::new(reads.domain()?);
        [constraints.validity, constraints.proximity, constraints.coincidence] = [(); 3].map(|()| dependences.clone());
        let mut options = Options::default();
        options.fusion = [Fusion::Min, Fusion::Smart, Fusion::Max][fusion];
        options.cost = [Cost::Distance, Cost::Coefficients, Cost::Uncarried][cost];
        options.outer_coincidence = outer_coincidence;
        let tree = constraints.schedule(&options)?;
        legality::check(&tree, &dependences)?;
        let times: BTreeMap<_, _> = pairs(&tree.flat_schedule()?).into_iter().collect();
        for (first, second) in pairs(&dependences) {
            prop_assert!(times[&first] < times[&second], "{first:?} {second:?}\n{tree}");
        }
        prop_assert_eq!(legality::check(&tree, &dependences.reverse()).is_ok(), dependences.is_empty()?);
    }
}

#[test]
fn a_counter_that_the_parameters_determine_is_scheduled() {
    let domain: UnionSet = "[P] -> { T[r, c] : 0 <= r < 50 and P <= 3c <= P + 2 }".parse().unwrap();
    let times = Constraints::new(domain).schedule(&Options::default()).unwrap().flat_schedule().unwrap();
    assert!(times.is_injective().unwrap());
    let outermost = times.as_map().unwrap();
    let outermost = outermost.project_out(Dim::Out, 1, outermost.dim(Dim::Out) - 1).unwrap();
    assert!(outermost.is_subset(&"{ T[r, c] -> [r] }".parse().unwrap()).unwrap());
}

#[test]
fn a_cycle_of_dependences_and_a_spent_budget_are_errors() {
    let mut constraints = Constraints::new("{ A[]; B[] }".parse().unwrap());
    constraints.validity = "{ A[] -> B[]; B[] -> A[] }".parse().unwrap();
    assert!(
        constraints.schedule(&Options::default()).unwrap_err().to_string().contains("no affine schedule")
    );
    assert!(
        Budget::new()
            .with_steps(1)
            .run(|| constraints.schedule(&Options::default()))
            .unwrap_err()
            .is_budget_exhausted()
    );
}

#[test]
fn malformed_input_is_located() {
    let error = Constraints::from_yaml("domain: \"{ S[] }\"\nvalidty: \"{ }\"\n").unwrap_err().to_string();
    assert!(error.starts_with("2:1") && error.contains("validty"), "{error}");
    assert!(
        Accesses::from_yaml("sink: \"{ S[] -> a[] }\"\n").unwrap_err().to_string().contains("schedule_map")
    );
}

#[test]
fn transformations_by_hand_are_checked() -> Result<(), Box<dyn std::error::Error>> {
    let tree: ScheduleTree = r#"
domain: "{ A[i, j] : 0 <= i, j < 6; B[i, j] : 0 <= i, j < 6 }"
child:
  sequence:
  - filter: "{ A[i, j] }"
    child:
      schedule: "[{ A[i, j] -> [(i)] }, { A[i, j] -> [(j)] }]"
  - filter: "{ B[i, j] }"
    child:
      schedule: "[{ B[i, j] -> [(i)] }, { B[i, j] -> [(j)] }]"
"#
    .parse()?;
    let checked = Checked::new("{ A[i, j] -> A[i + 1, j - 1]; A[i, j] -> B[i, j - 1] }".parse()?);
    let sequence = tree.cursor().child(0)?;
    let (first, second) = (sequence.descendant(&[0, 0])?, sequence.descendant(&[1, 0])?);
    assert!(checked.interchange(&first, 0, 1).unwrap_err().to_string().contains("the dependence A["));
    assert!(checked.reverse(&first, 0).is_err() && checked.unroll_and_jam(&first, 0, 2).is_err());
    assert!(checked.fuse(&sequence, 2).is_err() && checked.interchange(&first, 0, 2).is_err());
    _ = checked.reverse(&first, 1)?;
    _ = checked.interchange(&checked.skew(&first, 1, 0, 1)?, 0, 1)?;
    _ = checked.unroll_and_jam(&second, 0, 2)?;
    let fused = checked.fuse(&sequence, 1)?;
    assert!(checked.distribute(&fused, ["{ B[i, j] }".parse()?, "{ A[i, j] }".parse()?]).is_err());
    _ = checked.distribute(&fused, ["{ A[i, j] }".parse()?, "{ B[i, j] }".parse()?])?;
    Ok(())
}
