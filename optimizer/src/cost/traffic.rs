//! The lines that loops touch, and the time that caches take to miss them.
//!
//! If one iteration of a loop fits a cache, the next finds there what it shares with it. The loop then
//! misses each of its lines once. So each level is charged at the outermost loop whose iterations fit.

use polyloom_scop::nest::{Instance, Loop};
use polyloom_scop::{Storage, Target};

use super::machine::*;
use super::point::trend;

const LINE_BYTES: f64 = 64.0;

/// How one access moves with the loops around it.
pub struct Walk {
    array: usize,
    is_write: bool,
    /// Bytes from one element of a row to the next.
    pitch: f64,
    /// The loops by their numbers, innermost first, and what one iteration adds to each subscript.
    steps: Vec<(usize, Vec<f64>)>,
}

impl Walk {
    /// `loops` are those around the statement with their numbers, outermost first.
    pub fn of(instance: &Instance, access: usize, loops: &[(usize, &Loop)]) -> Self {
        let array = instance.array(access);
        let pitch =
            if let Storage::Memory { pitch, .. } = array.storage { pitch } else { array.element.bytes() };
        let step = |position: usize| {
            // A loop over tiles moves an access through the lower bounds of the loops inside it.
            let mut gains = vec![0.0; loops.last().map_or(0, |(_, scan)| scan.depth + 1)];
            gains[loops[position].1.depth] = loops[position].1.step as f64;
            // A position in a register tile starts at zero, except at an edge.
            for (_, inner) in loops[position + 1..].iter().filter(|(_, inner)| inner.unroll.is_none()) {
                gains[inner.depth] = trend(&inner.lower, &gains);
            }
            // A subscript from data is taken to stay in its row.
            let subscripts = instance.subscripts[access].iter();
            (
                loops[position].0,
                subscripts.map(|at| at.as_ref().map_or(0.0, |at| trend(at, &gains).abs())).collect(),
            )
        };
        let access = &instance.statement.accesses[access];
        let steps = (0..loops.len()).rev().map(step).collect();
        Self { array: access.array.0, is_write: access.is_write(), pitch: pitch.into(), steps }
    }

    /// Whether the loop of that number jumps from line to line.
    pub fn is_strided(&self, number: usize) -> bool {
        let steps = self.steps.iter().find(|(known, _)| *known == number);
        let Some((last, rows)) = steps.and_then(|(_, steps)| steps.split_last()) else { return false };
        last * self.pitch >= LINE_BYTES || rows.iter().any(|step| *step >= 1.0)
    }

    /// Adds the lines that it touches to each loop around it, and to the whole region, which is loop 0.
    pub fn add_to(&self, loops: &mut [Traffic]) {
        let rank = self.steps.first().map_or(0, |(_, steps)| steps.len());
        let Some(last) = rank.checked_sub(1) else { return };
        let whole_row =
            self.steps.iter().map(|(id, steps)| steps[last] * (loops[*id].trips() - 1.0)).sum::<f64>();
        let row_lines = (whole_row + 1.0) * self.pitch / LINE_BYTES;
        // For each dimension: how far the subscript reaches, and how many values it can take.
        let (mut reach, mut count, mut elements) = (vec![1.0; rank], vec![1.0; rank], 1.0);
        let mut touched = Touched { lines: 1.0, rows: 1.0, cost: 1.0 };
        for (id, steps) in &self.steps {
            let trips = loops[*id].trips();
            loops[*id].each[self.array].widen(touched);
            for (dimension, step) in steps.iter().enumerate().filter(|(_, step)| **step > 0.0) {
                reach[dimension] += step * (trips - 1.0);
                count[dimension] *= trips;
            }
            elements *= if steps.iter().any(|step| *step > 0.0) { trips } else { 1.0 };
            let rows: f64 = (0..last).map(|dimension| f64::min(reach[dimension], count[dimension])).product();
            let run = f64::min(count[last], (reach[last] - 1.0) * self.pitch / LINE_BYTES + 1.0);
            // Short rows share their lines.
            let lines = (rows * run).min(rows * row_lines + 1.0).min(elements);
            let is_scattered = rows > 1.0 && run < 3.0 && row_lines > 2.0 * run;
            let factor = if is_scattered { SCATTER_FACTOR } else { 1.0 } + f64::from(self.is_write);
            touched = Touched { lines, rows, cost: lines * factor };
            loops[*id].all[self.array].widen(touched);
        }
        loops[0].each[self.array].widen(touched);
    }
}

/// Lines of one array.
#[derive(Clone, Copy, Default)]
pub struct Touched {
    pub lines: f64,
    pub rows: f64,
    /// The same, with those counted more that are written back or scattered.
    cost: f64,
}

impl Touched {
    /// Accesses to one array mostly share their lines.
    fn widen(&mut self, other: Self) {
        (self.lines, self.cost) = (self.lines.max(other.lines), self.cost.max(other.cost));
        self.rows = self.rows.max(other.rows);
    }
}

/// What one loop does in a run of the region.
#[derive(Clone)]
pub struct Traffic {
    pub entries: f64,
    pub iterations: f64,
    /// The time of its instructions, apart from those of the loops inside it that have their own.
    pub cycles: f64,
    /// By array: what one iteration touches, and what all do.
    pub each: Vec<Touched>,
    all: Vec<Touched>,
}

/// For each cache, whether no outer loop has been charged for it yet.
pub type Open = [bool; 3];

impl Traffic {
    pub fn new(arrays: usize) -> Self {
        let none = vec![Touched::default(); arrays];
        Self { entries: 0.0, iterations: 0.0, cycles: 0.0, each: none.clone(), all: none }
    }

    fn trips(&self) -> f64 {
        (self.iterations / self.entries).max(1.0)
    }

    /// The cycles of the misses that are charged here, and the caches that are left to inner loops.
    pub fn misses(&self, mut open: Open, is_innermost: bool, target: &Target) -> (f64, Open) {
        let bytes = self.each.iter().map(|touched| touched.lines).sum::<f64>() * LINE_BYTES;
        let lines = self.entries * self.all.iter().map(|touched| touched.cost).sum::<f64>();
        let (last, mut cycles) = (target.caches.len() - 1, 0.0_f64);
        for level in 0..3 {
            let cache = target.caches[if level == 2 { last } else { level.min(last) }];
            if open[level] && (is_innermost || bytes <= USABLE_SHARE[level] * cache.bytes as f64) {
                (open[level], cycles) = (false, cycles.max(lines * MISS_CYCLES[level]));
            }
        }
        (cycles, open)
    }
}
