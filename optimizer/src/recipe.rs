//! Recipes: plain data that says which transformations a version gets.

use std::fmt;

use crate::{Fusion, Options};

/// Which scalars get an element for each iteration, so that loops can move across them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expansion {
    /// Those that live within one iteration of an innermost loop, and need no memory in the end.
    Temporaries,
    /// All, within strips of so many iterations of the outermost loop.
    InStrips(i64),
    All,
}

/// Which operands are copied into buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Both,
    /// Only the operands that are loaded in vectors.
    Columns,
    Neither,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    pub name: &'static str,
    /// Whether any loop may move. If not, the rest says nothing.
    pub reorders: bool,
    pub expansion: Expansion,
    pub fusion: Fusion,
    /// Whether loops are blocked for the caches.
    pub tiles: bool,
    /// Whether products get a micro-kernel.
    pub micro_kernels: bool,
    pub packing: Packing,
    /// Whether an operand that is read across its rows is copied.
    pub transposes: bool,
    /// Whether outer loops are unrolled and jammed.
    pub jams: bool,
    /// Whether jammed chains share vectors, one in each lane.
    pub across_rows: bool,
    /// Whether the sweeps of a stencil share their innermost loop.
    pub jams_steps: bool,
    /// The width of its vectors.
    pub vector_bits: u32,
}

impl Recipe {
    /// Everything that the options allow.
    pub fn blocked(options: &Options) -> Self {
        let copies = options.tile && options.pack && options.has_heap;
        Self {
            name: "blocked",
            reorders: true,
            expansion: Expansion::All,
            fusion: options.fusion,
            tiles: options.tile,
            micro_kernels: options.patterns,
            packing: if copies { Packing::Both } else { Packing::Neither },
            transposes: copies && options.vectorize,
            jams: true,
            across_rows: false,
            jams_steps: false,
            vector_bits: options.target.vector_bits,
        }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
