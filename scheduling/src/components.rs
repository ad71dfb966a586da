//! Strongly connected components.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// The nodes that `start` reaches and that are not `seen` yet, each after those that it reaches.
fn finish_order(
    start: usize,
    neighbours: &BTreeMap<usize, Vec<usize>>,
    seen: &mut BTreeSet<usize>,
) -> Vec<usize> {
    let (mut finished, mut stack) = (Vec::new(), Vec::new());
    stack.extend(seen.insert(start).then(|| (start, neighbours[&start].iter())));
    while let Some((node, rest)) = stack.last_mut() {
        match rest.find(|next| seen.insert(**next)) {
            Some(next) => stack.push((*next, neighbours[next].iter())),
            None => {
                finished.push(*node);
                stack.pop();
            }
        }
    }
    finished
}

/// The components (by Kosaraju's method), each sorted, with every edge going forwards. Among those
/// that could come next, the one with the least node does.
pub fn in_order(
    nodes: impl Iterator<Item = usize>,
    edges: impl Iterator<Item = (usize, usize)>,
) -> Vec<Vec<usize>> {
    let mut successors: BTreeMap<usize, Vec<usize>> = nodes.map(|node| (node, Vec::new())).collect();
    let mut predecessors = successors.clone();
    for (from, to) in edges {
        successors.entry(from).or_default().push(to);
        predecessors.entry(to).or_default().push(from);
    }
    let mut seen = BTreeSet::new();
    let finished: Vec<usize> =
        successors.keys().flat_map(|node| finish_order(*node, &successors, &mut seen)).collect();
    seen.clear();
    let mut components: Vec<Vec<usize>> =
        finished.iter().rev().map(|node| finish_order(*node, &predecessors, &mut seen)).collect();
    components.retain(|component| !component.is_empty());
    components.iter_mut().for_each(|component| component.sort_unstable());
    components.sort_unstable();

    let owner: BTreeMap<usize, usize> = components
        .iter()
        .enumerate()
        .flat_map(|(at, nodes)| nodes.iter().map(move |node| (*node, at)))
        .collect();
    let outgoing = |at: usize| {
        components[at]
            .iter()
            .flat_map(|node| &successors[node])
            .map(|next| owner[next])
            .filter(move |next| *next != at)
    };
    let mut waiting_for = vec![0; components.len()];
    (0..components.len()).flat_map(outgoing).for_each(|next| waiting_for[next] += 1);
    let mut ready: BinaryHeap<_> =
        (0..components.len()).filter(|at| waiting_for[*at] == 0).map(Reverse).collect();
    let mut ordered = Vec::new();
    while let Some(Reverse(at)) = ready.pop() {
        ordered.push(components[at].clone());
        for next in outgoing(at) {
            waiting_for[next] -= 1;
            ready.extend((waiting_for[next] == 0).then_some(Reverse(next)));
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    #[test]
    fn cycles_merge_and_edges_go_forwards() {
        let edges = [(3, 1), (1, 2), (2, 1), (2, 4)];
        assert_eq!(super::in_order(0..5, edges.into_iter()), [vec![0], vec![3], vec![1, 2], vec![4]]);
    }
}
