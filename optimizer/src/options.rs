//! What a user may decide instead of the cost model.

use std::collections::BTreeMap;

use polyloom_scop::Target;

use crate::{Error, Fusion, Result};

/// The names of all recipes that a generator may propose.
pub const RECIPES: [&str; 12] = [
    "blocked",
    "half-packed",
    "unpacked",
    "jammed",
    "untiled",
    "plain",
    "across-rows",
    "steps",
    "narrow",
    "strips",
    "unexpanded",
    "source-order",
];

/// What stands for the user's own loops where a recipe could be named.
pub const SOURCE: &str = "source";

/// How to optimize a region.
///
/// ```
/// use polyloom_optimizer::{Fusion, MicroKernel, Options};
///
/// let mut options = Options::new(polyloom_scop::Target::native());
/// options.fusion = Fusion::Max;
/// options.micro_kernel = MicroKernel::Size { rows: 4, columns: 8 };
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The machine.
    pub target: Target,
    /// Whether to use threads.
    pub parallel: bool,
    /// Whether floating-point reductions may be reordered.
    pub reassociate: bool,
    /// Which nests to fuse.
    pub fusion: Fusion,
    /// If there are any, every band is tiled with these sizes, outermost first; the last repeats.
    /// For a product they are the cache blocks of the rows, the columns and the reduction.
    pub tile_sizes: Vec<u32>,
    /// Whether to block for the caches. Without it nothing is packed either.
    pub tile: bool,
    /// Whether to give products a register tile.
    pub patterns: bool,
    /// Whether to copy the operands of a product into buffers.
    pub pack: bool,
    /// Whether generated code has a heap. Without one no operand is copied, and the cost model chooses
    /// among the other recipes.
    pub has_heap: bool,
    /// Whether to mark loops as vectors.
    pub vectorize: bool,
    /// The size of a product's register tile.
    pub micro_kernel: MicroKernel,
    /// One of [`RECIPES`], to be run at all sizes. A region for which it is not proposed gets the first.
    pub recipe: Option<String>,
    /// What was measured to be fastest, each at other sizes. It overrules the cost model there, but not the checker.
    pub winners: Vec<Winner>,
    /// Lists of values for parameters or [sizes](crate::sizes). For each, a remark gives the estimate of every recipe.
    pub estimate_at: Vec<Vec<(String, i64)>>,
    /// What the source is measured against.
    pub compiler: Compiler,
    /// The steps that the recipes of one region share. One that runs out of its share drops out.
    pub steps: u64,
}

impl Options {
    /// The default of [`steps`](Self::steps): about five seconds.
    pub const DEFAULT_STEPS: u64 = 30_000_000;

    /// The defaults: everything that keeps results bit-identical, on one thread.
    pub fn new(target: Target) -> Self {
        Self {
            compiler: Compiler::strongest(&target),
            recipe: None,
            winners: Vec::new(),
            estimate_at: Vec::new(),
            steps: Self::DEFAULT_STEPS,
            target,
            parallel: false,
            reassociate: false,
            fusion: Fusion::Smart,
            tile_sizes: Vec::new(),
            tile: true,
            patterns: true,
            pack: true,
            has_heap: true,
            vectorize: true,
            micro_kernel: MicroKernel::Full,
        }
    }

    /// Whether the user has made the choices, so that one recipe runs at all sizes.
    pub fn has_overrides(&self) -> bool {
        !(self.tile && self.patterns && self.pack && self.vectorize && self.tile_sizes.is_empty())
            || (self.fusion, self.micro_kernel, &self.recipe) != (Fusion::Smart, MicroKernel::Full, &None)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(name) = self.recipe.as_deref().filter(|name| !RECIPES.contains(name)) {
            return Err(Error::invalid(format!("{name:?} is no recipe")));
        }
        if !self.tile_sizes.iter().all(|size| (1..=1 << 24).contains(size)) {
            return Err(Error::invalid("a tile size must be from 1 to 2^24"));
        }
        if let MicroKernel::Size { rows, columns } = self.micro_kernel
            && ![rows, columns].iter().all(|side| (1..=256).contains(side))
        {
            return Err(Error::invalid("each side of a register tile must be from 1 to 256"));
        }
        Ok(self.target.validate()?)
    }
}

/// The recipe that ran fastest at some sizes.
///
/// ```
/// use polyloom_optimizer::{Options, Winner, optimize};
/// use polyloom_scop::{Target, Type, builder::Builder};
///
/// let b = Builder::new();
/// let n = b.parameter("n");
/// let x = b.array("x", Type::F64, [n, n]);
/// b.for_range("j", 0, n, |j| b.for_range("i", 0, n, |i| b.assign(x.at([i, j]), 0.0)));
///
/// let mut options = Options::new(Target::native());
/// options.estimate_at.push(vec![("n".into(), 2)]);
/// options.winners.push(Winner::new([("n".into(), 2)].into(), "blocked"));
/// let optimized = optimize(&b.finish()?, &options)?;
/// assert_eq!(optimized.estimates[0].as_ref().unwrap().chosen, "source");
/// assert!(optimized.versions[0].condition.is_equal(&"[n] -> { : n = 2 }".parse()?)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Winner {
    /// A value for each of the region's [sizes](crate::sizes).
    pub sizes: BTreeMap<String, i64>,
    /// One of [`RECIPES`], or [`SOURCE`].
    pub recipe: String,
}

impl Winner {
    /// A winner from its parts.
    pub fn new(sizes: BTreeMap<String, i64>, recipe: impl Into<String>) -> Self {
        Self { sizes, recipe: recipe.into() }
    }

    /// Words to add to a phrase, such as ` at m=8,n=500`; none for a region without sizes.
    pub fn describe_sizes(&self) -> String {
        let each: Vec<_> = self.sizes.iter().map(|(name, value)| format!("{name}={value}")).collect();
        if each.is_empty() { String::new() } else { format!(" at {}", each.join(",")) }
    }
}

/// The size of a product's register tile.
///
/// See [`Options`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MicroKernel {
    /// As large as the register file allows.
    Full,
    /// The smallest that hides the latency of a multiply-add.
    Latency,
    /// So many elements, each side from 1 to 256.
    Size {
        /// The side along which operands are broadcast.
        rows: u32,
        /// The side that lies in vectors.
        columns: u32,
    },
}

/// What the user's C compiler does with a loop, as far as its speed goes.
///
/// ```
/// use polyloom_optimizer::Options;
///
/// // Like `gcc -O2`.
/// let mut options = Options::new(polyloom_scop::Target::native());
/// (options.compiler.vector_bits, options.compiler.versions_loops, options.compiler.fuses) = (128, false, false);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compiler {
    /// The width of the vectors that it makes of the source.
    pub vector_bits: u32,
    /// Whether it also makes them where it needs a test for overlap, or a loop for the remainder.
    pub versions_loops: bool,
    /// Whether multiply-adds are fused.
    pub fuses: bool,
    /// Whether it reorders floating-point sums.
    pub reassociates: bool,
    /// Whether it has the math library in vectors.
    pub has_vector_math: bool,
    /// Whether it spreads the outermost loop of the source over threads.
    pub has_threads: bool,
    /// Whether its vectors have instructions that widen and shuffle narrow lanes, which SSE2 lacks.
    pub widens_lanes: bool,
    /// The bytes that the caller copies for generated code.
    pub copied_bytes: u64,
}

impl Compiler {
    /// The strongest that keeps the order of sums: `-O3 -march=native`, which prefers 256 bits.
    pub fn strongest(target: &Target) -> Self {
        let vector_bits = target.vector_bits.min(256);
        Self {
            vector_bits,
            versions_loops: true,
            fuses: true,
            reassociates: false,
            has_vector_math: false,
            has_threads: false,
            widens_lanes: true,
            copied_bytes: 0,
        }
    }
}
