//! Orders the old and the new instructions of an attempt.
//!
//! A vector access inherits the dependences of the scalar accesses that it performs, so any
//! topological order keeps the meaning of the code.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::bundle::Plan;
use super::graph::Graph;
use crate::ir::{Inst, Value};

/// The code with `plan` carried out and nothing dead in it, or `None` if it has a cycle.
pub fn order(graph: &Graph, plan: &Plan, extract: bool) -> Option<Vec<Inst>> {
    let old = graph.insts.len();
    let mut nodes = graph.insts.clone();
    for node in &mut nodes {
        if let Inst::Let(value, op) = node
            && let Some(new) = plan.redefined.get(value).or(plan.extracts.get(value).filter(|_| extract))
        {
            *op = new.clone();
        }
    }
    nodes.extend(plan.additions.iter().map(|addition| addition.inst.clone()));
    let definers: HashMap<Value, usize> = nodes
        .iter()
        .enumerate()
        .flat_map(|(at, node)| node.definitions().pop().map(|value| (value, at)))
        .collect();
    let definers_of =
        |values: Vec<Value>| values.iter().filter_map(|v| definers.get(v).copied()).collect::<Vec<_>>();
    let mut parents: Vec<_> = nodes.iter().map(|node| definers_of(node.operands())).collect();

    let mut performers: Vec<Vec<usize>> = (0..old).map(|position| vec![position]).collect();
    for (node, addition) in (old..).zip(&plan.additions) {
        for &position in &addition.performs {
            if matches!(addition.inst, Inst::Store(..)) {
                performers[position].clear();
            }
            performers[position].push(node);
        }
    }
    let stores = (0..old).filter(|&position| matches!(nodes[position], Inst::Store(..)));
    let mut pending: Vec<usize> = stores.map(|position| performers[position][0]).collect();
    pending.extend(definers_of(graph.around.live_out.iter().copied().collect()));
    let mut is_live = vec![false; nodes.len()];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_live[node], true) {
            pending.extend(&parents[node]);
        }
    }
    performers.iter_mut().for_each(|nodes| nodes.retain(|node| is_live[*node]));
    for (position, own) in performers.iter().enumerate() {
        for &node in own {
            parents[node]
                .extend(graph.earlier_accesses(position).iter().flat_map(|earlier| &performers[*earlier]));
        }
    }

    let near = |node: usize| if node < old { node } else { plan.additions[node - old].near };
    let order = topological(&parents, &is_live, near)?;
    Some(order.into_iter().map(|node| nodes[node].clone()).collect())
}

/// Of the live nodes that could come next, takes the one with the least `priority`.
fn topological(
    parents: &[Vec<usize>],
    is_live: &[bool],
    priority: impl Fn(usize) -> usize,
) -> Option<Vec<usize>> {
    let live = || (0..parents.len()).filter(|node| is_live[*node]);
    let mut children = vec![Vec::new(); parents.len()];
    live().for_each(|node| parents[node].iter().for_each(|parent| children[*parent].push(node)));
    let mut waiting: Vec<usize> = parents.iter().map(Vec::len).collect();
    let entry = |node| Reverse((priority(node), node));
    let mut ready: BinaryHeap<_> = live().filter(|node| waiting[*node] == 0).map(entry).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(node);
        for &child in &children[node] {
            waiting[child] -= 1;
            ready.extend((waiting[child] == 0).then(|| entry(child)));
        }
    }
    (order.len() == live().count()).then_some(order)
}
