//! From a region to its checked versions.

use polyloom_presburger::{Aff, Dim, PwAff, Set, Space, UnionMap};
use polyloom_scop::{AccessKind, Program, Scop, Version};

use crate::checker::prove;
use crate::dataflow::{Dependences, Order};
use crate::plan::short::ShortLoops;
use crate::plan::{Outcome, Planner, cache_bytes, original};
use crate::product::{Packing, Sides};
use crate::scalars::{self, Expanded};
use crate::{Fusion, Options, Remark, Result};

/// Dependences are computed for each pair of statements, so a region with more keeps its order.
const MAX_STATEMENTS: usize = 256;
/// A product with no longer side stays in the first cache, where packing gains nothing.
const SMALL_SIDE: i64 = 40;
/// A product with no longer side is over before the run-time checks are.
const TINY_SIDE: i64 = 5;

/// What [`optimize`] made of a region.
///
/// See the [crate](crate) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The first is the main one. Where no condition holds, the original code should run.
    pub versions: Vec<Version>,
    /// What was done, and why not more.
    pub remarks: Vec<Remark>,
    /// Whether the cost model expects a gain over what a compiler does with the source.
    pub profitable: bool,
}

/// Finds faster orders for a region. Each version has passed [`verify`](crate::verify).
///
/// # Errors
/// If an option is out of its range, or the budget runs out.
pub fn optimize(scop: &Scop, options: &Options) -> Result<Optimized> {
    options.check()?;
    let mut result = Optimized { versions: Vec::new(), remarks: Vec::new(), profitable: false };
    match candidates(scop, options, &mut result) {
        Ok(candidates) => {
            for version in candidates {
                match prove(scop, &version) {
                    Ok(()) => result.versions.push(version),
                    Err(error) if error.is_budget_exhausted() => return Err(error),
                    Err(error) => result.remarks.push(Remark::missed(
                        0,
                        format!("the checker rejected the {} version: {error}", version.label),
                    )),
                }
            }
        }
        Err(error) if error.is_budget_exhausted() => return Err(error),
        Err(error) => result.remarks.push(Remark::missed(0, format!("no schedule was found: {error}"))),
    }
    if result.versions.is_empty() {
        result.profitable = false;
        result.remarks.retain(|remark| remark.is_missed);
        result.remarks.push(Remark::missed(0, "kept in its order, as no other is expected to be faster"));
        result.versions.push(Version::new("as written", Set::universe(&Space::unit()), scop.program.clone()));
    }
    Ok(result)
}

/// The value-based dependences of a region.
///
/// # Errors
/// If the budget runs out.
pub fn dependences(scop: &Scop) -> Result<Dependences> {
    let accesses = |kind: AccessKind| -> UnionMap {
        let all = scop.program.statements.iter().flat_map(|statement| &statement.accesses);
        all.filter(|access| access.kind == kind).map(|access| access.relation.clone()).collect()
    };
    let [reads, must_writes, may_writes] =
        [AccessKind::Read, AccessKind::Write, AccessKind::MayWrite].map(accesses);
    Ok(Dependences::of(&reads, &must_writes, &may_writes, &Order::Tree(scop.program.schedule.clone()))?)
}

fn candidates(scop: &Scop, options: &Options, result: &mut Optimized) -> Result<Vec<Version>> {
    let statements = &scop.program.statements;
    if statements.iter().all(|statement| statement.domain.dim(Dim::Set) == 0) {
        return Ok(Vec::new());
    } else if statements.len() > MAX_STATEMENTS {
        result.remarks.push(
            Remark::missed(0, format!("it has more than {MAX_STATEMENTS} statements"))
                .with_help("split the region"),
        );
        return Ok(Vec::new());
    }
    let Some(levels) = original::levels(&scop.program)? else { return Ok(Vec::new()) };
    let known = scop.facts(&scop.context)?;
    let start = |short: Vec<ShortLoops>| -> Result<_> {
        let mut program = scop.program.clone();
        let webs = scalars::expand(&mut program, &levels, &short)?;
        let bundles: Vec<_> =
            webs.iter().filter(|web| web.is_temporary).map(|web| web.statements.clone()).collect();
        Ok((Planner::new(&program, levels.clone(), short, &bundles, &known, options)?, webs))
    };
    // Which loops are short depends on the products, which show only once their scalars are expanded.
    let (mut planner, mut webs) = start(Vec::new())?;
    let short = planner.find_short_loops()?;
    if short.iter().any(|loops| !loops.is_empty()) {
        (planner, webs) = start(short)?;
    }

    let (mut main, outcome) = version("main", planner.clone(), &webs)?;
    result.remarks.extend(outcome.remarks.iter().cloned());
    result.profitable = outcome.saves_work || outcome.saves_traffic;
    if !result.profitable && !outcome.has_vectors {
        return Ok(Vec::new());
    }
    let mut others = Vec::new();
    let mut add = |label: &str, planner: Planner, condition: Set| -> Result<()> {
        let condition = condition.intersect(&main.condition)?;
        main.condition = main.condition.subtract(&condition)?.coalesce()?;
        if !condition.intersect(&scop.context)?.is_empty()? {
            others.push(Version::new(label, condition, version(label, planner, &webs)?.0.program));
        }
        Ok(())
    };
    if let [Some(sides)] = &outcome.products[..] {
        for (label, packing, condition) in small_shapes(sides, options)? {
            add(label, Planner { packing, ..planner.clone() }, condition)?;
        }
        main.condition = main.condition.subtract(&all_sides_within(sides, TINY_SIDE)?)?;
    } else if outcome.saves_traffic && !outcome.saves_work {
        let untiled = Options { tile: false, fusion: Fusion::Min, ..options.clone() };
        add(
            "untiled",
            Planner { options: &untiled, ..planner.clone() },
            fits_in_cache(&scop.program, options)?,
        )?;
    }
    // The other versions may leave it only the parameters for which nothing runs.
    let instances = scop.program.schedule.domain().intersect_params(&scop.context)?;
    let is_reachable = !instances.intersect_params(&main.condition)?.is_empty()?;
    Ok(is_reachable.then_some(main).into_iter().chain(others).collect())
}

fn version(label: &str, planner: Planner, webs: &[Expanded]) -> Result<(Version, Outcome)> {
    let (mut program, outcome) = planner.plan()?;
    webs.iter().try_for_each(|web| scalars::contract(&mut program, web))?;
    let condition =
        outcome.requirements.iter().try_fold(Set::universe(&Space::unit()), |all, one| all.intersect(one))?;
    Ok((Version::new(label, condition, program), outcome))
}

fn at_most(size: &PwAff, limit: i64) -> Result<Set> {
    Ok(size.le_set(&Aff::from_constant(&size.domain_space(), limit).into())?)
}

fn all_sides_within(sides: &Sides, limit: i64) -> Result<Set> {
    Ok(at_most(&sides.rows, limit)?
        .intersect(&at_most(&sides.columns, limit)?)?
        .intersect(&at_most(&sides.depth, limit)?)?)
}

/// The shapes of a lone product for which some packing costs more than it gains.
fn small_shapes(sides: &Sides, options: &Options) -> Result<Vec<(&'static str, Packing, Set)>> {
    let mut shapes = Vec::new();
    if options.tile && options.pack && sides.is_direct == [true, true] {
        // Without a buffer there is no padding, so the columns must fill their vectors.
        let whole_vectors = sides.columns.modulo(sides.lanes)?.zero_set()?;
        shapes.push((
            "small",
            Packing::Neither,
            all_sides_within(sides, SMALL_SIDE)?.intersect(&whole_vectors)?,
        ));
    }
    if options.tile && options.pack && sides.is_direct[0] {
        let few_columns = at_most(&sides.columns, 2 * sides.block_columns)?;
        shapes.push((
            "skinny",
            Packing::Columns,
            few_columns.subtract(&all_sides_within(sides, TINY_SIDE)?)?,
        ));
    }
    Ok(shapes)
}

/// The parameters for which the array with the most dimensions stays in the cache anyway.
fn fits_in_cache(program: &Program, options: &Options) -> Result<Set> {
    let accesses = program.statements.iter().flat_map(|statement| &statement.accesses);
    let mut fits = Set::universe(&Space::unit());
    let Some(access) =
        accesses.filter(|access| access.is_write()).max_by_key(|access| access.relation.dim(Dim::Out))
    else {
        return Ok(fits);
    };
    let touched = access.relation.range()?;
    // A line is tiled for the first cache. Either way, there is room for a second array.
    let room = cache_bytes(&options.target, usize::from(touched.dim(Dim::Set) > 1)) / 2;
    let elements = room / i64::from(program.arrays[access.array.0].element.bytes());
    let side = (elements as f64).powf(1.0 / touched.dim(Dim::Set).max(1) as f64) as i64;
    for dimension in 0..touched.dim(Dim::Set) {
        fits =
            fits.intersect(&at_most(&touched.dim_max(dimension)?.sub(&touched.dim_min(dimension)?)?, side)?)?;
    }
    Ok(fits.coalesce()?)
}
