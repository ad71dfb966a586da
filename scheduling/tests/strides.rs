//! Dataflow through strides and remainders: against a replay, in few steps.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;

use polyloom_presburger::{Budget, Dim, UnionMap};
use polyloom_scheduling::dataflow::{Accesses, Order};

#[test]
fn a_strided_loop_writes_a_strided_window() -> Result<(), Box<dyn Error>> {
    let domain = "i mod 3 = 1 and 0 <= i <= n + m and 0 <= j <= m";
    let mut accesses = Accesses::new(format!("[n, m] -> {{ S[i, j] -> A[3i + j - 4] : {domain} }}").parse()?);
    let window = "(4 + 4i - 3j + a) mod 32 = 0 and -2 <= a + 2i - 3j <= 28";
    accesses.must_sources = format!("[n, m] -> {{ S[i, j] -> A[a] : {domain} and {window} }}").parse()?;
    let order = Order::Map("{ S[i, j] -> [-i, j] }".parse()?);
    let flow = Budget::new().with_steps(1_000_000).run(|| accesses.flow(&order))?;

    let (n, m) = (20_i64, 30);
    let (mut writers, mut pairs, mut unsourced) = (HashMap::new(), BTreeSet::new(), BTreeSet::new());
    for i in (0..=n + m).rev().filter(|i| i % 3 == 1) {
        for j in 0..=m {
            let read = 3 * i + j - 4;
            match writers.get(&read) {
                Some(&(x, y)) => pairs.insert(vec![x, y, i, j, read]),
                None => unsourced.insert(vec![i, j, read]),
            };
            let written =
                (-2..=28).map(|offset| offset - 2 * i + 3 * j).find(|a| (4 + 4 * i - 3 * j + a) % 32 == 0);
            writers.extend(written.map(|element| (element, (i, j))));
        }
    }
    let points = |relation: &UnionMap| -> Result<BTreeSet<Vec<i64>>, Box<dyn Error>> {
        let fixed = relation.intersect_params(&format!("[n, m] -> {{ : n = {n} and m = {m} }}").parse()?)?;
        let points = fixed.wrap().points()?;
        Ok(points
            .iter()
            .map(|point| point.coordinates(Dim::Set).iter().filter_map(|x| x.to_i64()).collect())
            .collect())
    };
    assert!(!pairs.is_empty() && points(&flow.must)? == pairs);
    assert_eq!(points(&flow.must_no_source)?, unsourced);
    Ok(())
}
