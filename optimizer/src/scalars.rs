//! Removes the false dependences of temporary scalars, and gives the memory back afterwards.
//!
//! The accesses that values connect form a web. A web that begins anew in each iteration of some
//! outer loops gets an element for each of them: the element that its result ends up in, if that is
//! free meanwhile, and else one of a new array. Once the schedule is known, that array shrinks to
//! what is live at once (Lefebvre and Feautrier, 1998).

use std::collections::BTreeSet;

use polyloom_presburger::{Aff, Dim, Map, MultiAff, Optimum, PwAff, Set, Space, UnionMap, UnionSet};
use polyloom_schedule_tree::{Kind, Node};
use polyloom_scop::{AccessKind, Array, ArrayId, LoopMark, Program, Storage};

use crate::Result;
use crate::dataflow::{Accesses, Order};
use crate::plan::axis::Axis;
use crate::plan::original::common_levels;
use crate::plan::short::ShortLoops;
use crate::plan::strides::{Footprint, single_piece};
use crate::recipe::Expansion;
use crate::rewrite::{affine_access, fresh_name};

/// A dimension that needs more elements at once than this is not folded.
const MAX_FOLD: i64 = 1 << 16;

/// A statement's reads, or its write, of one scalar.
type Use = (usize, bool);

struct Web {
    scalar: ArrayId,
    uses: BTreeSet<Use>,
    flow: UnionMap,
}

/// A web that has become an array.
pub struct Expanded {
    pub array: ArrayId,
    /// The statements, in the order of the source.
    pub statements: Vec<usize>,
    /// Whether it lives within one iteration of a loop that has no loops inside but short ones.
    pub is_temporary: bool,
    flow: UnionMap,
}

pub fn expand(
    program: &mut Program,
    levels: &[Axis],
    short: &[ShortLoops],
    expansion: Expansion,
) -> Result<Vec<Expanded>> {
    let times = Order::Map(program.schedule.flat_schedule()?);
    let mut expanded = Vec::new();
    for scalar in 0..program.arrays.len() {
        if program.arrays[scalar].rank() > 0 || program.arrays[scalar].live_out {
            continue;
        }
        for web in webs(program, ArrayId(scalar), &times)? {
            let statements: Vec<usize> =
                web.uses.iter().map(|u| u.0).collect::<BTreeSet<_>>().into_iter().collect();
            let depth = private_depth(&web, &statements, levels)?;
            let is_at_depth = |s: &usize| {
                program.statements[*s].domain.dim(Dim::Set) <= depth + short.get(*s).map_or(0, Vec::len)
            };
            let has_inner_loops = !statements.iter().all(is_at_depth);
            let is_innermost = |s: usize| {
                (0..program.statements.len())
                    .all(|other| shared_loops(levels, s, other) < depth || is_at_depth(&other))
            };
            let is_temporary = depth > 0 && !has_inner_loops && is_innermost(statements[0]);
            if has_inner_loops && depth > 0 && move_into_result(program, &web, &statements, depth)? {
                continue;
            }
            if expansion == Expansion::Temporaries && !is_temporary {
                continue;
            }
            if let Some(array) = give_array(program, &web, &statements, depth)? {
                program.arrays[array.0].is_private = is_temporary;
                expanded.push(Expanded { array, statements, is_temporary, flow: web.flow });
            }
        }
    }
    Ok(expanded)
}

/// The webs of a scalar that read no value from before the region.
fn webs(program: &Program, scalar: ArrayId, times: &Order) -> Result<Vec<Web>> {
    let (mut reads, mut writes) = (UnionMap::empty(), UnionMap::empty());
    let mut webs = Vec::new();
    for (position, statement) in program.statements.iter().enumerate() {
        for access in statement.accesses.iter().filter(|access| access.array == scalar) {
            if access.kind == AccessKind::MayWrite || statement.body.is_none() {
                return Ok(Vec::new());
            }
            let side = if access.is_write() { &mut writes } else { &mut reads };
            *side = side.add_map(&access.relation.intersect_domain(&statement.domain)?)?;
            if access.is_write() {
                webs.push(Web { scalar, uses: [(position, true)].into(), flow: UnionMap::empty() });
            }
        }
    }
    let position = |map: &Map, side| {
        program
            .statements
            .iter()
            .position(|s| map.tuple_id(side).is_some_and(|id| id.name() == s.name))
            .unwrap_or_default()
    };
    let mut accesses = Accesses::new(reads.coalesce()?);
    accesses.must_sources = writes;
    let found = accesses.flow(times)?;
    let (flow, unwritten) = (found.may_pairs()?, found.may_no_source);
    for pairs in flow.maps() {
        let ends = [(position(&pairs, Dim::In), true), (position(&pairs, Dim::Out), false)];
        let mut merged = Web { scalar, uses: ends.into(), flow: pairs.into() };
        for web in webs.extract_if(.., |web| ends.iter().any(|end| web.uses.contains(end))) {
            merged.uses.extend(web.uses);
            merged.flow = merged.flow.union(&web.flow)?;
        }
        webs.push(merged);
    }
    for read in unwritten.maps() {
        if !read.is_empty()? {
            webs.retain(|web| !web.uses.contains(&(position(&read, Dim::In), false)));
        }
    }
    Ok(webs)
}

fn shared_loops(levels: &[Axis], a: usize, b: usize) -> usize {
    levels[..common_levels(levels, a, b)].iter().filter(|level| !level.of(a).is_constant()).count()
}

/// The number of outer loops that no value of the web crosses.
fn private_depth(web: &Web, statements: &[usize], levels: &[Axis]) -> Result<usize> {
    let mut depth = statements.iter().map(|s| shared_loops(levels, statements[0], *s)).min().unwrap_or(0);
    for pairs in web.flow.maps() {
        depth = depth.min(pairs.dim(Dim::In)).min(pairs.dim(Dim::Out));
        while depth > 0 && !pairs.is_subset(&Map::equal_first(pairs.space(), depth)?)? {
            depth -= 1;
        }
    }
    Ok(depth)
}

/// From a statement's instances to the first `depth` of their counters, as points of `outer`.
fn outer_counters(domain: &Set, outer: &Space) -> Result<MultiAff> {
    let counters = (0..outer.dim(Dim::Set))
        .map(|d| Aff::var(domain.space(), Dim::Set, d))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(MultiAff::new(&Space::map_from_domain_and_range(domain.space(), outer)?, &counters)?)
}

/// Makes the web's accesses go to the element with the given functions of the outer counters.
fn redirect(
    program: &mut Program,
    web: &Web,
    array: ArrayId,
    subscripts: &[Aff],
    outer: &Space,
) -> Result<()> {
    for &(statement, is_write) in &web.uses {
        let statement = &mut program.statements[statement];
        let counters = outer_counters(&statement.domain, outer)?;
        let subscripts =
            subscripts.iter().map(|aff| aff.pullback(&counters)).collect::<Result<Vec<_>, _>>()?;
        for access in
            statement.accesses.iter_mut().filter(|a| a.array == web.scalar && a.is_write() == is_write)
        {
            *access = affine_access(
                access.kind,
                array,
                &program.arrays[array.0],
                &access.relation.domain()?,
                &subscripts,
            )?;
        }
    }
    Ok(())
}

/// Lets an accumulator live in the element that its last reader overwrites.
fn move_into_result(program: &mut Program, web: &Web, statements: &[usize], depth: usize) -> Result<bool> {
    let (first, last) = (statements[0], statements[statements.len() - 1]);
    let reader = &program.statements[last];
    let Some(position) = reader.accesses.iter().position(|access| access.kind == AccessKind::Write) else {
        return Ok(false);
    };
    let (result, outer) = (reader.accesses[position].clone(), reader.domain.space().clone());
    let (array, footprint) =
        (&program.arrays[result.array.0], &Footprint::all(reader, &program.arrays)[position]);
    let subscripts: Option<Vec<Aff>> = (0..array.rank()).map(|d| footprint.subscript(d)).collect();
    let fits = array.rank() > 0
        && array.element == program.arrays[web.scalar.0].element
        && outer.dim(Dim::Set) == depth;
    let Some(subscripts) = subscripts.filter(|_| fits && result.relation.is_injective().unwrap_or(false))
    else {
        return Ok(false);
    };
    for (position, statement) in program.statements.iter().enumerate().take(last + 1).skip(first) {
        let counters =
            outer_counters(&statement.domain, &outer)?.to_map()?.intersect_domain(&statement.domain)?;
        if statements.contains(&position) && !counters.range()?.is_subset(&reader.domain)? {
            return Ok(false);
        }
        // The statement that starts the web may still read the element, if it runs only once.
        let is_start = position == first && statement.domain.dim(Dim::Set) == depth;
        let own = counters.apply_range(&result.relation)?;
        for access in statement.accesses.iter().filter(|access| access.array == result.array) {
            let is_expected = if access.is_write() { position == last } else { is_start };
            if !is_expected && !access.relation.is_disjoint(&own)? {
                return Ok(false);
            }
        }
    }
    redirect(program, web, result.array, &subscripts, &outer).map(|()| true)
}

fn give_array(
    program: &mut Program,
    web: &Web,
    statements: &[usize],
    depth: usize,
) -> Result<Option<ArrayId>> {
    let outer = Space::set(depth);
    let mut iterations = Set::empty(&outer);
    for statement in statements.iter().map(|s| &program.statements[*s]) {
        iterations = iterations
            .union(&statement.domain.apply(&outer_counters(&statement.domain, &outer)?.to_map()?)?)?;
    }
    let iterations = Set::from(iterations.coalesce()?.simple_hull()?.remove_divs()?);
    let (mut subscripts, mut extents) = (Vec::new(), Vec::new());
    for dimension in 0..depth {
        let Some(least) = single_piece(&iterations.dim_min(dimension)?.coalesce()?) else { return Ok(None) };
        let count = iterations.dim_max(dimension)?.sub(&least.clone().into())?.add_constant(1);
        extents.push(Some(count.union_max(&constant_extent(1))?.coalesce()?));
        subscripts.push(Aff::var(&outer, Dim::Set, dimension)?.sub(&least.on_domain(&outer)?)?);
    }
    let scalar = &program.arrays[web.scalar.0];
    let name = fresh_name(&scalar.name, program.arrays.iter().map(|array| &array.name));
    program.arrays.push(Array::new(name, scalar.element, extents, Storage::Local));
    let array = ArrayId(program.arrays.len() - 1);
    redirect(program, web, array, &subscripts, &outer).map(|()| Some(array))
}

fn constant_extent(size: i64) -> PwAff {
    Aff::from_constant(&Space::unit(), size).into()
}

/// Shrinks an expanded web to the elements that the program's schedule needs at once.
pub fn contract(program: &mut Program, web: &Expanded) -> Result<()> {
    let rank = program.arrays[web.array.0].rank();
    let accesses = web
        .statements
        .iter()
        .flat_map(|s| &program.statements[*s].accesses)
        .filter(|access| access.array == web.array);
    let elements: UnionMap = accesses.map(|access| access.relation.clone()).collect();
    let is_shared = |s: usize| {
        !web.statements.contains(&s)
            && program.statements[s].accesses.iter().any(|access| access.array == web.array)
    };
    if rank == 0 || elements.plain_is_empty() || (0..program.statements.len()).any(is_shared) {
        return Ok(());
    }
    let mut folds = vec![Some(1); rank];
    if !web.is_temporary {
        let (outer, is_private) = enclosing_loops(program.schedule.root(), &elements.domain()?, &web.flow)?;
        let live = outer.apply_domain(&elements)?.as_map()?;
        let distances = live.apply_range(&live.reverse())?.deltas()?;
        for (dimension, fold) in folds.iter_mut().enumerate() {
            let Optimum::Finite(widest) = distances.dim_max_val(dimension)? else {
                *fold = None;
                continue;
            };
            *fold = widest.to_i64().filter(|widest| *widest < MAX_FOLD).map(|widest| widest + 1);
        }
        program.arrays[web.array.0].is_private = is_private;
    }

    let array = &mut program.arrays[web.array.0];
    let kept: Vec<(usize, Option<i64>)> =
        folds.into_iter().enumerate().filter(|fold| fold.1 != Some(1)).collect();
    // A dimension that is needed whole keeps its subscript, which starts at zero.
    let is_whole = |(dimension, fold): &(usize, Option<i64>)| {
        fold.is_none() || array.extents[*dimension].as_ref().and_then(crate::plan::strides::constant) == *fold
    };
    let kept: Vec<_> = kept.iter().map(|entry| (entry.0, entry.1.filter(|_| !is_whole(entry)))).collect();
    let old = program.arrays.clone();
    let array = &mut program.arrays[web.array.0];
    array.extents = kept
        .iter()
        .map(|(dimension, fold)| fold.map(constant_extent).or(array.extents[*dimension].clone()))
        .collect();
    for statement in &web.statements {
        let statement = &mut program.statements[*statement];
        let footprints = Footprint::all(statement, &old);
        for (access, footprint) in
            statement.accesses.iter_mut().zip(footprints).filter(|(access, _)| access.array == web.array)
        {
            let mut subscripts = Vec::new();
            for (dimension, fold) in &kept {
                let folded = fold
                    .map(|size| Aff::var(statement.domain.space(), Dim::Set, *dimension)?.modulo(size))
                    .transpose()?;
                subscripts.extend(folded.or_else(|| footprint.subscript(*dimension)));
            }
            *access = affine_access(access.kind, web.array, array, &access.relation.domain()?, &subscripts)?;
        }
    }
    Ok(())
}

/// The values of the outer loops that hold all of `instances` and that no value crosses, and whether
/// one of them is parallel.
fn enclosing_loops(mut node: &Node, instances: &UnionSet, flow: &UnionMap) -> Result<(UnionMap, bool)> {
    let (mut values, mut is_parallel, mut is_next_parallel) =
        (UnionMap::from_domain(instances), false, false);
    loop {
        let mut next = node.children().first();
        match node.kind() {
            Kind::Band(band) => {
                for member in &band.members {
                    let value = member.schedule.to_union_map()?.intersect_domain(instances)?;
                    if !flow.is_subset(&value.apply_range(&value.reverse())?)? {
                        return Ok((values, is_parallel));
                    }
                    values = values.flat_range_product(&value)?;
                    is_parallel |= is_next_parallel;
                }
            }
            Kind::Mark(id) if LoopMark::from_id(id) == Some(LoopMark::Parallel) => is_next_parallel = true,
            Kind::Sequence => {
                let holds_all = |child: &&Node| matches!(child.kind(), Kind::Filter(filter) if instances.is_subset(filter).unwrap_or(false));
                next = node.children().iter().find(holds_all);
            }
            Kind::Domain(_) | Kind::Filter(_) | Kind::Extension(_) => {}
            _ => next = None,
        }
        let Some(next) = next else { return Ok((values, is_parallel)) };
        node = next;
    }
}
