//! Where bundling starts.

use std::collections::{BTreeMap, HashMap, HashSet};

use polyloom_scop::BinaryOp;

use super::bundle::Bundler;
use super::graph::{Element, Graph};
use super::shape::Shape;
use crate::ir::{Function, Inst, Op, Place, Ty, Value};

/// A narrower vector gains less than it takes to get in and out of it.
const MIN_BYTES: u32 = 8;
/// Two terms take one addition either way.
const MIN_REDUCTION_LANES: u32 = 4;

pub enum Root {
    /// The positions of stores to adjacent elements, or to the lanes of a vector variable.
    Stores(Vec<usize>),
    /// A vector that is built lane by lane.
    Build(Value, Vec<Value>),
    /// `value` combines all terms with `op`: the bundled ones, and the others.
    Reduction { value: Value, op: BinaryOp, bundles: Vec<Vec<Value>>, others: Vec<Value> },
}

pub fn find(graph: &Graph, function: &Function, lanes: u32) -> Vec<Root> {
    let fits = |value: Value| {
        let bytes = function.ty(value).scalar.bytes() * lanes;
        (MIN_BYTES..=graph.facts.settings.vector_bytes).contains(&bytes)
    };
    let mut roots = Vec::new();
    for chain in store_chains(graph, function) {
        if matches!(graph.insts[chain[0]], Inst::Store(_, value) if fits(value)) {
            roots.extend(chain.chunks_exact(lanes as usize).map(|stores| Root::Stores(stores.to_vec())));
        }
    }
    let partial = partial_results(graph);
    for inst in &graph.insts {
        match inst {
            Inst::Let(value, Op::Build(parts)) if parts.len() == lanes as usize && fits(*value) => {
                let is_bundle = |part: &Value| Shape::of(*part, graph, function, lanes).is_bundle();
                roots.extend(parts.iter().any(is_bundle).then(|| Root::Build(*value, parts.clone())));
            }
            Inst::Let(value, Op::Binary(op, ..))
                if lanes >= MIN_REDUCTION_LANES && fits(*value) && !partial.contains(value) =>
            {
                roots.extend(reduction(graph, function, &partial, *value, *op, lanes));
            }
            _ => {}
        }
    }
    roots
}

/// The longest lists of scalar stores to adjacent elements. Of two stores to one element, the last counts.
pub fn store_chains(graph: &Graph, function: &Function) -> Vec<Vec<usize>> {
    let mut stores = BTreeMap::<Element, usize>::new();
    for (position, access) in graph.accesses.iter().enumerate() {
        let Some(access) = access.as_ref().filter(|a| a.reference.is_store && !a.reference.ty.is_vector())
        else {
            continue;
        };
        let is_variable = function.memories[access.reference.address.memory.0].variable_lanes.is_some();
        if is_variable || graph.facts.settings.store_roots {
            stores.insert(access.element, position);
        }
    }
    let stores: Vec<_> = stores.into_iter().collect();
    let chains = stores.chunk_by(|((row, offset), _), (next, _)| *next == (*row, offset + 1));
    chains.map(|chain| chain.iter().map(|store| store.1).collect()).collect()
}

/// The results of binary operations whose only use is in the same operation.
fn partial_results(graph: &Graph) -> HashSet<Value> {
    let mut users = HashMap::<Value, Vec<&Inst>>::new();
    for inst in &graph.insts {
        inst.operands().into_iter().for_each(|operand| users.entry(operand).or_default().push(inst));
    }
    let is_partial = |(value, users): &(Value, Vec<&Inst>)| match (graph.op(*value), &users[..]) {
        (Some(Op::Binary(op, ..)), [Inst::Let(_, Op::Binary(next, ..))]) => {
            op == next && !graph.around.live_out.contains(value)
        }
        _ => false,
    };
    users.into_iter().filter(is_partial).map(|entry| entry.0).collect()
}

/// Bundles the terms of the most frequent shape.
fn reduction(
    graph: &Graph,
    function: &Function,
    partial: &HashSet<Value>,
    value: Value,
    op: BinaryOp,
    lanes: u32,
) -> Option<Root> {
    let ty = function.ty(value);
    let may_reorder = ty.scalar.is_integer() || (ty.scalar.is_float() && graph.facts.settings.reassociate);
    if ty.is_vector() || !may_reorder || !super::shape::commutes(op) {
        return None;
    }
    let (mut terms, mut pending) = (Vec::new(), vec![value]);
    while let Some(next) = pending.pop() {
        match graph.op(next) {
            Some(Op::Binary(_, a, b)) if next == value || partial.contains(&next) => pending.extend([b, a]),
            _ => terms.push((Shape::of(next, graph, function, lanes), next)),
        }
    }
    let frequency = |shape: &Shape| terms.iter().filter(|term| term.0 == *shape).count();
    let shape = terms.iter().map(|term| term.0).filter(|shape| shape.is_bundle()).max_by_key(frequency)?;
    let (alike, others): (Vec<_>, Vec<_>) = terms.iter().partition(|term| term.0 == shape);
    let values = |terms: &[&(Shape, Value)]| terms.iter().map(|term| term.1).collect::<Vec<_>>();
    let chunks = alike.chunks_exact(lanes as usize);
    let others = [values(&others), values(chunks.remainder())].concat();
    let bundles: Vec<_> = chunks.map(values).collect();
    (!bundles.is_empty()).then_some(Root::Reduction { value, op, bundles, others })
}

impl Root {
    /// What a report calls it, if it is the user's.
    pub fn subject(&self, graph: &Graph, function: &Function) -> Option<String> {
        Some(match self {
            Root::Stores(stores) => {
                let address = graph.insts[stores[0]].address().expect("a store has an address");
                let memory = &function.memories[address.memory.0];
                match (memory.variable_lanes, memory.place) {
                    _ if memory.is_scratch => return None,
                    (Some(_), _) => format!("the lanes of `{}`", memory.name),
                    // It may be one that the source does not have.
                    (None, Place::Stack(_)) => "the stores to a local array".to_owned(),
                    (None, _) => format!("the stores to `{}`", memory.name),
                }
            }
            Root::Build(..) => "the parts of a vector".to_owned(),
            Root::Reduction { .. } => "the terms of a reduction".to_owned(),
        })
    }

    pub fn bundle(&self, bundler: &mut Bundler) {
        match self {
            Root::Stores(stores) => bundler.store(stores),
            Root::Build(value, parts) => {
                bundler.start_at(*value);
                let vector = bundler.whole(parts);
                bundler.redefine(*value, Op::Cast(vector));
            }
            Root::Reduction { value, op, bundles, others } => {
                bundler.start_at(*value);
                let vectors: Vec<_> = bundles.iter().map(|terms| bundler.whole(terms)).collect();
                let ty = bundler.ty(vectors[0]);
                let mut total =
                    vectors[1..].iter().fold(vectors[0], |a, &b| bundler.emit(ty, Op::Binary(*op, a, b)));
                for distance in super::lane_counts(ty.lanes).map(|lanes| lanes / 2) {
                    let picks = (0..ty.lanes).map(|lane| lane ^ distance).collect();
                    let swapped = bundler.emit(ty, Op::Shuffle(total, total, picks));
                    total = bundler.emit(ty, Op::Binary(*op, total, swapped));
                }
                let result = others.iter().fold(Op::Extract(total, 0), |so_far, &term| {
                    Op::Binary(*op, bundler.emit(Ty::scalar(ty.scalar), so_far), term)
                });
                bundler.redefine(*value, result);
            }
        }
    }
}
