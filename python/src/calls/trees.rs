//! Schedule trees, dataflow and scheduling.

use polyloom::presburger::*;
use polyloom::schedule_tree::{Band, Cursor, Kind, LoopType, Member, Node, ScheduleTree, Tiling};
use polyloom::scheduling::dataflow::{Accesses, Order, Ties};
use polyloom::scheduling::scheduler::{Constraints, Fusion, Options};

use crate::failure::{Result, refuse};
use crate::table::{Table, calls};
use crate::value::{Outcome, Value};

/// In the order of their numbers in `ast_loop_type`.
const LOOP_TYPES: [LoopType; 4] = [LoopType::Default, LoopType::Atomic, LoopType::Unroll, LoopType::Separate];

fn loop_type(number: &Value) -> Result<LoopType> {
    LOOP_TYPES
        .get(number.get::<usize>()?)
        .map_or_else(|| refuse("there is no such loop type"), |found| Ok(*found))
}

/// The name of a node's kind, and what it holds. [`node`] takes the same.
fn content(node: &Node) -> Result<(&'static str, Vec<Value>)> {
    let number = |wanted| LOOP_TYPES.iter().position(|known| *known == wanted);
    let describe = |member: Member| {
        (member.schedule, member.coincident, number(member.loop_type), number(member.isolated_loop_type))
    };
    Ok(match node.kind().clone() {
        Kind::Domain(domain) => ("domain", vec![Value::UnionSet(domain)]),
        Kind::Context(context) => ("context", vec![Value::Set(context)]),
        Kind::Guard(guard) => ("guard", vec![Value::Set(guard)]),
        Kind::Filter(filter) => ("filter", vec![Value::UnionSet(filter)]),
        Kind::Extension(extension) => ("extension", vec![Value::UnionMap(extension)]),
        Kind::Mark(id) => ("mark", vec![Value::Id(id)]),
        Kind::Expansion { contraction, expansion } => {
            ("expansion", vec![Value::UnionPwMultiAff(contraction), Value::UnionMap(expansion)])
        }
        Kind::Band(band) => {
            let members: Vec<_> = band.members.into_iter().map(describe).collect();
            ("band", vec![members.into_value()?, Value::Bool(band.permutable), band.isolate.into_value()?])
        }
        Kind::Sequence => ("sequence", Vec::new()),
        Kind::Set => ("set", Vec::new()),
        Kind::Leaf => ("leaf", Vec::new()),
        _ => return refuse("isl has no such kind of node"),
    })
}

fn member(description: &Value) -> Result<Member> {
    let [schedule, coincident, outside, inside] = description.get::<&[Value]>()? else {
        return refuse("a member of a band has four parts");
    };
    Ok(Member::new(schedule.get::<&UnionPwAff>()?.clone())
        .with_coincident(coincident.get()?)
        .with_loop_type(loop_type(outside)?)
        .with_isolated_loop_type(loop_type(inside)?))
}

fn node(kind: &str, content: &[Value], children: Vec<Node>) -> Result<Node> {
    let leaf = Node::leaf();
    let childless = match (kind, content) {
        ("context", [Value::Set(context)]) => Node::context(context.clone(), leaf),
        ("guard", [Value::Set(guard)]) => Node::guard(guard.clone(), leaf),
        ("filter", [Value::UnionSet(filter)]) => Node::filter(filter.clone(), leaf),
        ("extension", [Value::UnionMap(extension)]) => Node::extension(extension.clone(), leaf),
        ("mark", [Value::Id(id)]) => Node::mark(id.clone(), leaf),
        ("expansion", [Value::UnionPwMultiAff(contraction), Value::UnionMap(expansion)]) => {
            Node::expansion(contraction.clone(), expansion.clone(), leaf)
        }
        ("band", [Value::List(members), Value::Bool(permutable), isolate]) => {
            let mut band = Band::from_members(members.iter().map(member).collect::<Result<Vec<_>>>()?);
            band.permutable = *permutable;
            band.isolate = isolate.get::<&Set>().ok().cloned();
            Node::band(band, leaf)
        }
        ("sequence" | "set", []) => {
            let branch = |child: &Node| match (child.kind(), child.children()) {
                (Kind::Filter(filter), [below]) => Ok((filter.clone(), below.clone())),
                _ => refuse(format!("the children of a {kind} must be filters")),
            };
            let branches = children.iter().map(branch).collect::<Result<Vec<_>>>()?;
            return Ok(if kind == "set" { Node::set(branches) } else { Node::sequence(branches) });
        }
        ("leaf", []) => leaf,
        _ => return refuse(format!("this is not what a {kind} node holds")),
    };
    Ok(childless.with_children(children))
}

fn flow(relations: Vec<UnionMap>, order: Order) -> Result<(UnionMap, UnionMap, UnionMap, UnionMap)> {
    let Ok([sinks, must_sources, may_sources, kills]) = <[_; 4]>::try_from(relations) else {
        return refuse("dataflow takes four relations");
    };
    let mut accesses = Accesses::new(sinks);
    (accesses.must_sources, accesses.may_sources, accesses.kills) = (must_sources, may_sources, kills);
    accesses.ties = Ties::AsIsl;
    let flow = accesses.flow(&order)?;
    Ok((flow.must, flow.may, flow.must_no_source, flow.may_no_source))
}

fn constraints(domain: &UnionSet, context: &Set, relations: Vec<UnionMap>) -> Result<Constraints> {
    let mut all = Constraints::new(domain.clone());
    all.context = context.clone();
    [all.validity, all.proximity, all.coincidence, all.condition, all.conditional_validity] =
        relations.try_into().or_else(|_| refuse("schedule constraints have five relations"))?;
    Ok(all)
}

pub fn add(table: &mut Table) {
    calls!(table, Held, {
        cursor(tree: &ScheduleTree);
        tree(at: &Cursor);
        path(at: &Cursor);
        child(at: &Cursor, position: usize);
        parent(at: &Cursor);
        schedule_depth(at: &Cursor);
        subtree(at: &Cursor) => at.node().clone();
        content(node: &Node) => content(node);
        children(node: &Node) => node.children().to_vec();
        is_anchored(node: &Node);
        node(kind: &str, content: &[Value], children: Vec<Node>) => node(kind, content, children);
    });
    calls!(table, Released, {
        schedule_of(domain: &UnionSet, child: &Node) => ScheduleTree::new(domain.clone(), child.clone());
        flat_schedule(tree: &ScheduleTree);
        domain(at: &Cursor);
        prefix_schedule(at: &Cursor);
        subtree_schedule(at: &Cursor);
        cut(at: &Cursor);
        delete(at: &Cursor);
        group(at: &Cursor, id: &Id);
        insert_band(at: &Cursor, members: &MultiUnionPwAff) =>
            at.insert_band(Band::new(members.elements().to_vec()));
        insert_mark(at: &Cursor, id: &Id) => at.insert_mark(id.clone());
        insert_filter(at: &Cursor, filter: &UnionSet) => at.insert_filter(filter.clone());
        insert_context(at: &Cursor, context: &Set) => at.insert_context(context.clone());
        insert_guard(at: &Cursor, guard: &Set) => at.insert_guard(guard.clone());
        insert_sequence(at: &Cursor, filters: Vec<UnionSet>);
        insert_set(at: &Cursor, filters: Vec<UnionSet>);
        order_before(at: &Cursor, filter: &UnionSet);
        order_after(at: &Cursor, filter: &UnionSet);
        graft_before(at: &Cursor, extension: &UnionMap, below: &Node) =>
            at.graft_before(extension.clone(), below.clone());
        graft_after(at: &Cursor, extension: &UnionMap, below: &Node) =>
            at.graft_after(extension.clone(), below.clone());
        split(at: &Cursor, count: usize);
        sink(at: &Cursor);
        tile(at: &Cursor, sizes: Vec<Int>) => at.tile(&sizes, Tiling::Unshifted);
        band_scale(at: &Cursor, factors: Vec<Int>) => at.scale(&factors);
        band_scale_down(at: &Cursor, divisors: Vec<Int>) => at.scale_down(&divisors);
        band_modulo(at: &Cursor, moduli: Vec<Int>) => at.modulo(&moduli);
        band_shift(at: &Cursor, offsets: &MultiUnionPwAff) => at.shift(offsets.elements());
        tile(at: &Cursor, sizes: Vec<Int>, scales_tiles: bool) =>
            at.tile(&sizes, if scales_tiles { Tiling::Offsets } else { Tiling::Indices });
        set_permutable(at: &Cursor, permutable: bool);
        set_coincident(at: &Cursor, member: usize, coincident: bool);
        set_loop_type(at: &Cursor, member: usize, number: &Value) =>
            at.set_loop_type(member, loop_type(number)?);
        set_isolated_loop_type(at: &Cursor, member: usize, number: &Value) =>
            at.set_isolated_loop_type(member, loop_type(number)?);
        set_isolate(at: &Cursor, isolate: &Value) => at.set_isolate(isolate.get::<&Set>().ok().cloned());

        flow(relations: Vec<UnionMap>, order: &ScheduleTree) => flow(relations, Order::Tree(order.clone()));
        flow(relations: Vec<UnionMap>, order: &UnionMap) => flow(relations, Order::Map(order.clone()));
        read_constraints(text: &str) => {
            let all = Constraints::from_yaml(text)?;
            let relations = vec![all.validity, all.proximity, all.coincidence, all.condition, all.conditional_validity];
            (all.domain, all.context, relations)
        };
        schedule(
            domain: &UnionSet, context: &Set, relations: Vec<UnionMap>,
            serializes: bool, outer_coincidence: bool, max_coefficient: i64
        ) => {
            let mut options = Options::default();
            options.outer_coincidence = outer_coincidence;
            if serializes {
                options.fusion = Fusion::Min;
            }
            // isl's -1 for no bound keeps the scheduler's own.
            options.max_coefficient = max_coefficient.try_into().unwrap_or(options.max_coefficient);
            constraints(domain, context, relations)?.schedule(&options)
        };
    });
}
