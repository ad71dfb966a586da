// Dependence analysis with sets alone: which of these loops may run in parallel?
//
// ```c
// for (int i = 1; i < n; i++)
//   for (int j = 0; j < n; j++)
//     A[j][i % 2] = A[j][(i - 1) % 2] + B[i][j];
// ```

use polyloom_presburger::{Map, Result, Set};

/// From each iteration to the later ones that touch an element of its own, where one of them writes.
fn conflicts(reads: &Map, writes: &Map, earlier: &Map) -> Result<Map> {
    let with_a_write = reads.union(writes)?.apply_range(&writes.reverse())?;
    with_a_write.union(&with_a_write.reverse())?.intersect(earlier)
}

/// From each write to the reads that see its value: of the earlier writes, a read sees the last.
fn flow(reads: &Map, writes: &Map, earlier: &Map) -> Result<Map> {
    let candidates = writes.apply_range(&reads.reverse())?.intersect(earlier)?;
    Ok(candidates.reverse().lexmax()?.reverse())
}

/// Whether iterations that agree on the loops outside `depth` depend on each other only if they
/// agree on this loop too.
fn is_parallel(dependences: &Map, depth: usize) -> Result<bool> {
    let same = |loops| Map::equal_first(dependences.space(), loops);
    dependences.intersect(&same(depth)?)?.is_subset(&same(depth + 1)?)
}

fn analyse() -> Result<(Map, [bool; 2])> {
    let iterations: Set = "[n] -> { S[i, j] : 1 <= i < n and 0 <= j < n }".parse()?;
    let access = |text: &str| text.parse::<Map>()?.intersect_domain(&iterations);
    let writes = access("{ S[i, j] -> A[j, i mod 2] }")?;
    let reads = access("{ S[i, j] -> A[j, (i - 1) mod 2] }")?;
    let earlier = iterations.lex_lt(&iterations)?;

    let conflicts = conflicts(&reads, &writes, &earlier)?;
    let parallel = [is_parallel(&conflicts, 0)?, is_parallel(&conflicts, 1)?];
    Ok((flow(&reads, &writes, &earlier)?.coalesce()?, parallel))
}

fn main() -> Result<()> {
    let (flow, parallel) = analyse()?;
    println!("values flow along {flow}");
    println!("at the distances {}", flow.deltas()?.project_out_all_params()?.coalesce()?);
    for (counter, is_parallel) in ["i", "j"].into_iter().zip(parallel) {
        println!("loop {counter} is {}", if is_parallel { "parallel" } else { "sequential" });
    }
    Ok(())
}

#[test]
fn values_flow_along_the_outer_loop() -> Result<()> {
    let (flow, parallel) = analyse()?;
    assert!(flow.is_equal(&"[n] -> { S[i, j] -> S[i + 1, j] : 1 <= i < n - 1 and 0 <= j < n }".parse()?)?);
    assert_eq!(parallel, [false, true]);
    Ok(())
}
