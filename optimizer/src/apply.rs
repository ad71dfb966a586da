//! Proposes recipes, and applies them.
//!
//! Generators propose recipes and change nothing. One applier builds the tree of each. Which of them run,
//! and at which sizes, is for the cost model alone to say.

use polyloom_presburger::{Set, Space};
use polyloom_scop::{Scop, Version};

use crate::plan::axis::Axis;
use crate::plan::short::ShortLoops;
use crate::plan::{Outcome, Planner, original};
use crate::recipe::{Expansion, Packing, Recipe};
use crate::scalars::{self, Expanded};
use crate::{Fusion, Options, Result, memory};

/// Iterations of an outermost loop that share expanded scalars. A multiple of every register tile's
/// height and of every vector's length.
const STRIP: i64 = 192;
/// No target has narrower registers.
const MIN_VECTOR_BITS: u32 = 128;
/// With more, generating the same loops for a second width takes most of the time.
const MAX_NARROW_STATEMENTS: usize = 8;

impl Recipe {
    /// The generators. One puts chains into lanes, and one the steps of a stencil into registers. Each other does without something that this recipe has
    /// `used`, and that pays only at some sizes: a copy, a micro-kernel, tiles, unrolling, wide vectors,
    /// memory for scalars, or any reordering.
    pub fn alternatives(self, used: &Outcome, statements: usize) -> Vec<Self> {
        let strips = Self { name: "strips", expansion: Expansion::InStrips(STRIP), ..self };
        // What is meant for other sizes must not be held to those at which whole arrays fit.
        let base = if used.has_growing_scalars { strips } else { self };
        let nest = Self { name: "jammed", micro_kernels: false, ..base };
        let untiled = Self { name: "untiled", tiles: false, transposes: false, fusion: Fusion::Min, ..nest };
        let unexpanded = Self { name: "unexpanded", expansion: Expansion::Temporaries, ..self };
        let half_packed = Self { name: "half-packed", packing: Packing::Columns, ..base };
        let narrow = Self { name: "narrow", vector_bits: self.vector_bits / 2, ..half_packed };
        let proposals = [
            (used.has_growing_scalars, strips),
            (used.has_products, half_packed),
            (used.has_products, Self { name: "unpacked", packing: Packing::Neither, ..base }),
            (used.has_products, nest),
            (used.has_jammed_chains, Self { name: "across-rows", across_rows: true, ..base }),
            (used.has_stencil, Self { name: "steps", jams_steps: true, ..base }),
            (true, untiled),
            (true, Self { name: "plain", jams: false, ..untiled }),
            (narrow.vector_bits >= MIN_VECTOR_BITS && statements <= MAX_NARROW_STATEMENTS, narrow),
            (used.has_growing_scalars, unexpanded),
            (true, Self { name: "source-order", reorders: false, ..self }),
        ];
        proposals.into_iter().filter_map(|(applies, recipe)| applies.then_some(recipe)).collect()
    }
}

/// What a recipe makes of a region. The condition of its version says where it may run.
pub struct Candidate {
    pub version: Version,
    pub outcome: Outcome,
}

/// Builds the versions of one region.
pub struct Applier<'a> {
    scop: &'a Scop,
    options: &'a Options,
    /// The order of the source, unless it is no lexicographic order of affine functions.
    levels: Option<Vec<Axis>>,
    /// The dependences for each way to expand scalars, and with or without micro-kernels.
    prepared: Vec<((bool, bool), Planner<'a>, Vec<Expanded>)>,
}

impl<'a> Applier<'a> {
    pub fn new(scop: &'a Scop, options: &'a Options) -> Result<Self> {
        Ok(Self { scop, options, levels: original::levels(&scop.program)?, prepared: Vec::new() })
    }

    pub fn apply(&mut self, recipe: Recipe) -> Result<Candidate> {
        let (scop, anything) = (self.scop, Set::universe(&Space::unit()));
        let Some(levels) = self.levels.clone().filter(|_| recipe.reorders) else {
            let version = Version::new("source-order", anything, scop.program.clone());
            return Ok(Candidate { version, outcome: Outcome::default() });
        };
        let key = (recipe.expansion == Expansion::Temporaries, recipe.micro_kernels);
        if !self.prepared.iter().any(|known| known.0 == key) {
            let (planner, webs) = self.prepare(recipe, &levels)?;
            self.prepared.push((key, planner, webs));
        }
        let (_, planner, webs) =
            self.prepared.iter().find(|known| known.0 == key).expect("it was just added");
        let (mut program, mut outcome) = Planner { recipe, ..planner.clone() }.plan()?;
        webs.iter().try_for_each(|web| scalars::contract(&mut program, web))?;
        let valid = scop.context.intersect(&scop.assumptions)?;
        let expanded: Vec<_> = webs.iter().map(|web| web.array).collect();
        let fits = memory::within_caches(
            &program,
            scop.program.arrays.len(),
            &expanded,
            &valid,
            &self.options.target,
        )?;
        let grows = |web: &Expanded| program.arrays[web.array.0].rank() > 1 && !fits.plain_is_universe();
        outcome.has_growing_scalars = webs.iter().any(grows);
        let condition = outcome.requirements.iter().try_fold(fits, |all, one| all.intersect(one))?;
        Ok(Candidate { version: Version::new(recipe.name, condition.coalesce()?, program), outcome })
    }

    fn prepare(&self, recipe: Recipe, levels: &[Axis]) -> Result<(Planner<'a>, Vec<Expanded>)> {
        let known = self.scop.facts(&self.scop.context)?;
        let start = |short: Vec<ShortLoops>| -> Result<_> {
            let mut program = self.scop.program.clone();
            let webs = scalars::expand(&mut program, levels, &short, recipe.expansion)?;
            let bundles: Vec<_> =
                webs.iter().filter(|web| web.is_temporary).map(|web| web.statements.clone()).collect();
            Ok((
                Planner::new(&program, levels.to_vec(), short, &bundles, &known, self.options, recipe)?,
                webs,
            ))
        };
        // Which loops are short depends on the products, which show only once their scalars are expanded.
        let (planner, webs) = start(Vec::new())?;
        let short = planner.find_short_loops()?;
        if short.iter().all(|loops| loops.is_empty()) { Ok((planner, webs)) } else { start(short) }
    }
}
