//! Each edit, judged by the flat schedule that it leaves.

use polyloom_presburger::{Id, UnionMap};
use polyloom_schedule_tree::{Band, Cursor, Error, Kind, LoopType, Node, ScheduleTree, Tiling};

fn read<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

/// A cursor at the band `[i, j]` above a sequence of `A` and `B`.
fn nest() -> Cursor {
    let band = Band::new([
        read("{ A[i, j] -> [(i)]; B[i, j] -> [(i)] }"),
        read("{ A[i, j] -> [(j)]; B[i, j] -> [(j)] }"),
    ]);
    let body = Node::sequence([(read("{ A[i, j] }"), Node::leaf()), (read("{ B[i, j] }"), Node::leaf())]);
    let domain = read("{ A[i, j] : 0 <= i, j < 9; B[i, j] : 0 <= i, j < 9 }");
    ScheduleTree::new(domain, Node::band(band, body)).unwrap().cursor().child(0).unwrap()
}

#[track_caller]
fn assert_equal(actual: &UnionMap, expected: &UnionMap) {
    assert!(actual.is_equal(expected).unwrap(), "{actual} is not {expected}");
}

/// `times` is the time of both statements, with `#` for 0 in `A` and 1 in `B`.
#[track_caller]
fn assert_times(edited: Result<Cursor, Error>, times: &str) {
    let [a, b] = ["0", "1"].map(|position| times.replace('#', position));
    let expected = format!("{{ A[i, j] -> [{a}] : 0 <= i, j < 9; B[i, j] -> [{b}] : 0 <= i, j < 9 }}");
    let tree = edited.unwrap().tree();
    assert_equal(&tree.flat_schedule().unwrap(), &read(&expected));
    assert_equal(&read::<ScheduleTree>(&tree.to_string()).flat_schedule().unwrap(), &read(&expected));
}

#[track_caller]
fn assert_refused(edited: Result<Cursor, Error>, cause: &str) {
    let message = edited.expect_err("the edit must fail").to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn band_edits() {
    let sizes = [2.into(), 4.into()];
    assert_times(nest().split(1), "i, j, #");
    assert_times(nest().tile(&sizes, Tiling::Indices), "floor(i/2), floor(j/4), i mod 2, j mod 4, #");
    assert_times(nest().tile(&sizes, Tiling::Offsets), "2*floor(i/2), 4*floor(j/4), i mod 2, j mod 4, #");
    assert_times(nest().tile(&sizes, Tiling::Unshifted), "floor(i/2), floor(j/4), i, j, #");
    assert_times(nest().scale(&sizes), "2i, 4j, #");
    assert_times(nest().scale_down(&sizes), "floor(i/2), floor(j/4), #");
    assert_times(nest().modulo(&sizes), "i mod 2, j mod 4, #");
    assert_times(nest().permute(&[1, 0]), "j, i, #");
    assert_times(nest().sink(), "#, i, j");
    assert_times(nest().delete(), "#");
    let offsets =
        [read("{ A[i, j] -> [(0)]; B[i, j] -> [(1)] }"), read("{ A[i, j] -> [(i)]; B[i, j] -> [(i)] }")];
    assert_times(nest().shift(&offsets), "i + #, i + j, #");
}

#[test]
fn flags_and_options_survive_splitting_and_printing() -> Result<(), Error> {
    let band = nest().set_permutable(true)?.set_coincident(1, true)?.set_loop_type(0, LoopType::Separate)?;
    let band = band
        .set_isolated_loop_type(1, LoopType::Unroll)?
        .set_isolate(Some(read("[n] -> { [i, j] : i < j < n }")))?;
    let outer = read::<ScheduleTree>(&band.split(1)?.tree().to_string()).cursor().child(0)?;
    let inner = outer.child(0)?;
    let (outer, inner) = (outer.band()?, inner.band()?);
    assert!(
        outer.permutable && inner.permutable && !outer.members[0].coincident && inner.members[0].coincident
    );
    assert_eq!(
        (outer.members[0].loop_type, inner.members[0].isolated_loop_type),
        (LoopType::Separate, LoopType::Unroll)
    );
    assert!(outer.isolate.as_ref().unwrap().is_equal(&read("[n] -> { [i] : i < n - 1 }"))?);
    assert!(inner.isolate.as_ref().unwrap().is_equal(&read("[n] -> { [i, j] : i < j < n }"))?);
    Ok(())
}

#[test]
fn ordering_moves_instances_out() -> Result<(), Error> {
    assert_times(nest().order_before(&read("{ A[i, j] }")), "#, i, j, #");
    assert_times(nest().order_after(&read("{ A[i, j] }")), "1 - #, i, j, #");
    assert!(
        nest()
            .order_before(&read("{ A[i, j] }"))?
            .domain()?
            .is_equal(&read("{ B[i, j] : 0 <= i, j < 9 }"))?
    );
    Ok(())
}

#[test]
fn grafted_instances_have_a_time_for_each_run() -> Result<(), Error> {
    let inner = nest().split(1)?.child(0)?;
    let copy = Node::band(Band::new([read("{ copy[k] -> [(-k)] }")]), Node::leaf());
    let inner = inner.graft_before(read("{ [i] -> copy[k] : i <= k <= i + 1 }"), copy)?;
    let inner = inner.graft_after(read("{ [i] -> sync[] }"), Node::leaf())?;
    assert!(inner.band().is_ok());
    let expected = "{ copy[k] -> [i, 0, -k, 0, 0] : 0 <= i < 9 and i <= k <= i + 1; sync[] -> [i, 1, 1, 0, 0] : 0 <= i < 9;
        A[i, j] -> [i, 1, 0, j, 0] : 0 <= i, j < 9; B[i, j] -> [i, 1, 0, j, 1] : 0 <= i, j < 9 }";
    assert_equal(&inner.tree().flat_schedule()?, &read(expected));
    let sync = inner.parent()?.parent()?.descendant(&[1, 0])?;
    assert_equal(&sync.prefix_schedule()?, &read("{ sync[] -> [i] : 0 <= i < 9 }"));
    assert_equal(
        &inner.subtree_schedule()?,
        &read("{ A[i, j] -> [j, 0] : 0 <= i, j < 9; B[i, j] -> [j, 1] : 0 <= i, j < 9 }"),
    );
    assert_refused(inner.tree().cursor().child(0)?.scale(&[2.into()]), "outer band values");
    Ok(())
}

#[test]
fn grouping_hides_instances_from_the_outer_nodes() -> Result<(), Error> {
    let grouped = nest().split(1)?.child(0)?.group(&Id::new("row"))?;
    assert!(grouped.tree().domain().is_equal(&read("{ row[i] : 0 <= i < 9 }"))?);
    assert!(matches!(grouped.parent()?.node().kind(), Kind::Expansion { .. }));
    assert_times(Ok(grouped), "i, j, #");
    Ok(())
}

#[test]
fn rewriting_goes_bottom_up_and_leaves_the_old_tree() -> Result<(), Error> {
    let tree = nest().split(1)?.tree();
    let mut depths = Vec::new();
    let reversed = tree.map_bottom_up(|cursor| {
        if cursor.band().is_err() {
            return Ok(cursor);
        }
        depths.push(cursor.schedule_depth());
        cursor.scale(&[(-1).into()])
    })?;
    assert_eq!(depths, [1, 0]);
    assert_times(Ok(reversed.cursor()), "-i, -j, #");
    assert_times(Ok(tree.cursor()), "i, j, #");
    Ok(())
}

#[test]
fn edits_that_break_an_invariant_are_errors() -> Result<(), Error> {
    assert_refused(nest().insert_band(Band::new([read("{ A[i, j] -> [(i)] }")])), "no value for");
    let halves = || read("{ A[i, j] -> [(i/2)]; B[i, j] -> [(i)] }");
    assert_refused(nest().insert_band(Band::new([halves()])), "not an integer for");
    assert_refused(nest().shift(&[halves(), halves()]), "not an integer for");
    assert_refused(nest().insert_sequence([read("{ A[i, j] }")]), "no filter selects");
    assert_refused(
        nest().insert_set([read("{ A[i, j]; B[0, j] }"), read("{ B[i, j] }")]),
        "more than one filter",
    );
    assert_refused(nest().insert_guard(read("{ [i] : i > 0 }")), "1 dimensions, but there are 0");
    assert_refused(nest().graft_before(read("{ [] -> A[0, 0] }"), Node::leaf()), "instances that exist");
    assert_refused(nest().descendant(&[0, 0])?.insert_mark(Id::new("m")), "must stay a filter");
    assert_refused(nest().parent()?.cut(), "must stay a domain");
    assert_refused(nest().tile(&[0.into(), 1.into()], Tiling::Indices), "must be positive");
    assert_refused(nest().scale(&[2.into()]), "2 members, but 1");
    assert_refused(nest().permute(&[0, 0]), "not a permutation");
    assert_refused(nest().child(0)?.split(1), "not a band");
    assert_refused(nest().group(&Id::new("g"))?.group(&Id::new("h")), "under an extension or expansion");
    Ok(())
}
