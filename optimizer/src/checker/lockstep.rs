//! The order of a tree whose loops may run in threads, in lanes or in lockstep.
//!
//! In lockstep, the children of a sequence take each vector of iterations in turn. Take two instances of one run of
//! such a loop. In different vectors, they have the loop's order. In the same, they have the order that
//! they would have if each child had a vector loop of its own. So a pair that both orders keep is kept for any
//! width of the vectors, and wherever the first one starts. Loop generation gives all statements of a loop one counter,
//! and never shifts one against another, so each iteration keeps the order of the sequence.

use polyloom_presburger::{Id, UnionMap};
use polyloom_schedule_tree::{Kind, Node, ScheduleTree};
use polyloom_scop::LoopMark;

use crate::{Result, legality};

fn frees_loop(mark: &Id) -> bool {
    matches!(LoopMark::from_id(mark), Some(LoopMark::Parallel | LoopMark::Vector(_)))
}

fn lockstep_lanes(node: &Node) -> Option<u32> {
    let Kind::Mark(id) = node.kind() else { return None };
    if let LoopMark::Lockstep(lanes) = LoopMark::from_id(id)? { Some(lanes) } else { None }
}

fn has_lockstep(node: &Node) -> bool {
    lockstep_lanes(node).is_some() || node.children().iter().any(has_lockstep)
}

/// The subtree with each loop in lockstep distributed over its sequence. One that has none is a plain vector loop.
fn distributed(node: &Node) -> Node {
    let Some(lanes) = lockstep_lanes(node) else {
        return node.with_children(node.children().iter().map(distributed).collect::<Vec<_>>());
    };
    let (below, vector) = (&node.children()[0], LoopMark::Vector(lanes).to_id());
    match (below.as_band(), below.children()) {
        (Some(band), [sequence]) if band.members.len() == 1 && matches!(sequence.kind(), Kind::Sequence) => {
            let own_loop = |filter: &Node| {
                let body = below.with_children(vec![distributed(&filter.children()[0])]);
                filter.with_children(vec![Node::mark(vector.clone(), body)])
            };
            sequence.with_children(sequence.children().iter().map(own_loop).collect::<Vec<_>>())
        }
        _ => Node::mark(vector, distributed(below)),
    }
}

/// Succeeds if the first instance of each pair runs before the second, however the marks are used.
pub fn keeps_order(tree: &ScheduleTree, pairs: &UnionMap) -> Result<()> {
    legality::check_with_marks(tree, pairs, frees_loop)?;
    if has_lockstep(tree.root()) {
        let apart = ScheduleTree::new(tree.domain().clone(), distributed(&tree.root().children()[0]))?;
        legality::check_with_marks(&apart, pairs, frees_loop)?;
    }
    Ok(())
}
