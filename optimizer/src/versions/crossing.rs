//! Finds where the costs cross: boxes of sizes in which one candidate beats what would run otherwise.
//!
//! All candidates are priced at a sample of the grid, where the source starts as the best. A box begins
//! as the whole grid. Its sides are peeled back until it holds no sample at which the candidate could
//! be slower than the source, and for as long as that raises its gain. Then its corners are priced. One
//! that fails joins the samples, and the box is peeled again. The box with the largest gain is kept,
//! and the search repeats. This follows Friedman and Fisher's bump hunting (1999).

use std::collections::HashMap;

use polyloom_astgen::Expr as Index;
use polyloom_presburger::Budget;

use super::sizes::{Cell, GRID, Sizes};
use crate::Result;
use crate::cost::{Cost, Model, Point};

/// The share by which generated code may exceed the source where both mostly wait for memory.
const NOISE: f64 = 0.03;
/// A gain over another candidate counts for nothing below this, as a logarithm.
const RESOLUTION: f64 = 0.2;
/// How many times as long as an earlier choice a later one may take, anywhere in its box.
const MAX_SETBACK: f64 = 1.5;
/// The share by which two mean gains may differ, and count as equal.
const TIE: f64 = 0.01;
/// The least speedup, at some size, for which code is worth generating.
const MIN_SPEEDUP: f64 = 1.15;
/// The least mean gain, as a logarithm, that pays for a second version, and for a further test of sizes.
/// A third version must gain twice as much.
const MIN_VERSION_GAIN: f64 = 0.05;
const MIN_BOX_GAIN: f64 = 0.015;
/// Below this speedup, code must also pay for the compiler's time: by a mean gain for each of its
/// statements, of which at least and at most so many count.
const CLEAR_SPEEDUP: f64 = 2.5;
const MIN_STATEMENT_GAIN: f64 = 0.01;
const COUNTED_STATEMENTS: [usize; 2] = [6, 30];
const MAX_VERSIONS: usize = 3;
const MAX_BOXES: usize = 5;
/// Cycles beyond which nobody runs the source, so that a gain there counts for nothing.
const MAX_CYCLES: f64 = 1e12;
/// Unsafe corners that join the samples before a box is peeled again.
const CORNERS_AT_ONCE: usize = 8;
/// How often a box is peeled from the whole grid. With many sizes, each new box may have new corners that
/// fail, so after that it only shrinks.
const MAX_FRESH_PEELINGS: usize = 12;
/// Samples spread over the grid, for each size.
const SAMPLES_EACH: usize = 50;
/// The samples that one counts for at which arrays of fixed size are used whole, as they mostly are.
const WHOLE_ARRAY_WEIGHT: f64 = 24.0;
/// The sides of the blocks that programs choose themselves, and then call many times. They count so many
/// times over in the case for a further version, but have no more say in the first.
const SMALL_BLOCKS: [i64; 3] = [8, 16, 32];
const SMALL_BLOCK_WEIGHT: f64 = 8.0;
/// The position of 256 in the grid: a size that is neither thin nor huge.
const ORDINARY: usize = 24;

/// A way to run the region.
pub struct Priced<'a> {
    pub model: Model<'a>,
    /// The parameters for which it may run.
    pub applies: Index,
}

/// The sizes from one cell to another, and who takes them.
#[derive(Clone)]
pub struct Choice {
    pub candidate: usize,
    pub low: Cell,
    pub high: Cell,
}

impl Choice {
    fn holds(&self, cell: &Cell) -> bool {
        (0..cell.len()).all(|size| (self.low[size]..=self.high[size]).contains(&cell[size]))
    }
}

struct Sample {
    cell: Cell,
    weight: f64,
    source: f64,
    /// By candidate, where it applies.
    costs: Vec<Option<Cost>>,
    /// The cost under the choices so far.
    best: f64,
}

impl Sample {
    fn safe_cost(&self, candidate: usize) -> Option<f64> {
        self.costs[candidate].filter(|cost| is_safe(*cost, self.source)).map(|cost| cost.total)
    }

    /// What it is worth to go from one cost to another.
    fn gain(&self, before: f64, after: f64) -> f64 {
        let gain = (before / after).ln();
        let is_block = SMALL_BLOCKS.iter().any(|side| self.cell.iter().all(|at| GRID[*at] == *side));
        match before < self.source {
            true if gain < RESOLUTION => self.weight * gain.min(0.0),
            true if is_block => SMALL_BLOCK_WEIGHT * self.weight * gain,
            _ => self.weight * gain,
        }
    }
}

/// Whether a candidate is sure not to be slower than the source.
fn is_safe(cost: Cost, source: f64) -> bool {
    cost.total + cost.doubt <= source
        || (2.0 * cost.core).max(cost.core + cost.doubt) < cost.total && cost.total <= (1.0 + NOISE) * source
}

pub struct Crossing<'a> {
    sizes: &'a Sizes,
    source: &'a Model<'a>,
    candidates: &'a [Priced<'a>],
    samples: Vec<Sample>,
    points: HashMap<Cell, Option<(Point, f64)>>,
    safe: HashMap<(usize, Cell), bool>,
    /// Earlier ones give way to later ones.
    choices: Vec<Choice>,
}

impl<'a> Crossing<'a> {
    /// Prices the cell that fills the arrays, and those in which all sizes are equal.
    pub fn new(sizes: &'a Sizes, source: &'a Model<'a>, candidates: &'a [Priced<'a>]) -> Result<Self> {
        let (samples, points, safe, choices) = Default::default();
        let mut crossing = Self { sizes, source, candidates, samples, points, safe, choices };
        if sizes.last.iter().any(|last| *last < GRID.len() - 1) {
            let whole = |last: &usize| if *last < GRID.len() - 1 { *last } else { ORDINARY + 2 };
            crossing.sample(sizes.last.iter().map(whole).collect(), WHOLE_ARRAY_WEIGHT)?;
        }
        for position in 1..GRID.len() {
            crossing.sample(vec![position; sizes.last.len()], 4.0)?;
        }
        Ok(crossing)
    }

    /// The parameters of a cell, and the cost of the source there.
    fn point(&mut self, cell: &Cell) -> Result<Option<(Point, f64)>> {
        if !self.points.contains_key(cell) {
            let point = self.sizes.point(cell)?.map(|point| (self.source.cost(&point).total, point));
            self.points.insert(cell.clone(), point.map(|(cost, point)| (point, cost)));
        }
        Ok(self.points[cell].clone())
    }

    fn cost(&self, candidate: usize, point: &Point) -> Result<Option<Cost>> {
        let Priced { model, applies } = &self.candidates[candidate];
        polyloom_presburger::tick(model.steps())?;
        Ok(point.holds(applies).then(|| model.cost(point)))
    }

    fn sample(&mut self, mut cell: Cell, weight: f64) -> Result<()> {
        cell.iter_mut().zip(&self.sizes.last).for_each(|(at, last)| *at = (*at).min(*last));
        if self.samples.iter().any(|sample| sample.cell == cell) {
            return Ok(());
        }
        let Some((point, source)) = self.point(&cell)? else { return Ok(()) };
        let costs =
            (0..self.candidates.len()).map(|one| self.cost(one, &point)).collect::<Result<Vec<_>>>()?;
        let taken = self.choices.iter().rev().filter(|choice| choice.holds(&cell));
        let best =
            taken.filter_map(|choice| costs[choice.candidate]).next().map_or(source, |cost| cost.total);
        // Programs spend their time in their long calls.
        let weight = if source < MAX_CYCLES { weight * (source.log10() - 2.0).clamp(0.5, 6.0) } else { 0.0 };
        self.samples.push(Sample { cell, weight, source, costs, best });
        Ok(())
    }

    /// The largest speedup of a candidate among the samples.
    pub fn best_speedup(&self, candidate: usize) -> f64 {
        let counted = self.samples.iter().filter(|sample| sample.weight > 0.0);
        counted.filter_map(|sample| Some(sample.source / sample.costs[candidate]?.total)).fold(0.0, f64::max)
    }

    /// Whether a candidate gains enough at some size.
    pub fn pays(&self, candidate: usize) -> bool {
        self.best_speedup(candidate) >= MIN_SPEEDUP
    }

    /// Whether the boxes that were chosen last are worth building, for a region of so many statements.
    pub fn is_worth_building(&self, statements: usize) -> bool {
        let gain: f64 = self.samples.iter().map(|sample| sample.gain(sample.source, sample.best)).sum();
        let weights: f64 = self.samples.iter().map(|sample| sample.weight).sum();
        let counted = statements.clamp(COUNTED_STATEMENTS[0], COUNTED_STATEMENTS[1]);
        gain >= weights * MIN_STATEMENT_GAIN * counted as f64
            || self.choices.iter().any(|choice| self.best_speedup(choice.candidate) >= CLEAR_SPEEDUP)
    }

    /// The boxes, of which later ones take precedence. `is_allowed` says which candidates may be chosen.
    /// After so many `steps` it looks for no further box.
    pub fn choices(&mut self, steps: u64, is_allowed: impl Fn(usize) -> bool) -> Result<Vec<Choice>> {
        let start = Budget::steps_taken();
        self.choices.clear();
        self.safe.clear();
        self.samples.iter_mut().for_each(|sample| sample.best = sample.source);
        let allowed: Vec<usize> = (0..self.candidates.len()).filter(|one| is_allowed(*one)).collect();
        if !allowed.iter().any(|candidate| self.pays(*candidate)) {
            return Ok(Vec::new());
        }
        self.spread_samples()?;
        let chosen = self.worth_their_code(&allowed);
        while self.choices.len() < MAX_BOXES {
            let mut best: Option<(f64, Choice)> = None;
            for &candidate in &chosen {
                let price = if self.choices.is_empty() { 0.0 } else { MIN_BOX_GAIN };
                best = self.verified_box(candidate, best.as_ref().map_or(price, |best| best.0))?.or(best);
            }
            let Some((_, choice)) = best else { break };
            for sample in self.samples.iter_mut().filter(|sample| choice.holds(&sample.cell)) {
                sample.best = sample.costs[choice.candidate].map_or(sample.best, |cost| cost.total);
            }
            self.choices.push(choice);
            self.safe.clear();
            if Budget::steps_taken() - start > steps {
                break;
            }
        }
        Ok(self.choices.clone())
    }

    /// The few candidates that gain most together, if each could take exactly the samples at which it is best.
    fn worth_their_code(&self, allowed: &[usize]) -> Vec<usize> {
        let mut best: Vec<f64> = self.samples.iter().map(|sample| sample.source).collect();
        let (mut chosen, weights) =
            (Vec::new(), self.samples.iter().map(|sample| sample.weight).sum::<f64>());
        // Of two that gain about the same, the earlier recipe is taken.
        let better = |a: (usize, f64), b: (usize, f64)| if b.1 > a.1 * (1.0 + TIE) { b } else { a };
        while chosen.len() < MAX_VERSIONS {
            let gain = |candidate: &usize| {
                let each = self.samples.iter().zip(&best).filter_map(|(sample, best)| {
                    Some(sample.gain(*best, sample.safe_cost(*candidate)?).max(0.0))
                });
                (*candidate, each.sum::<f64>() / weights)
            };
            let gains = allowed.iter().filter(|one| !chosen.is_empty() || self.pays(**one)).map(gain);
            let least = MIN_VERSION_GAIN * chosen.len() as f64;
            let Some((candidate, _)) = gains.filter(|one| one.1 > least).reduce(better) else { break };
            for (sample, best) in self.samples.iter().zip(&mut best) {
                *best = best.min(sample.safe_cost(candidate).unwrap_or(*best));
            }
            chosen.push(candidate);
        }
        chosen
    }

    /// Adds thin shapes, and points of a Kronecker sequence, which spreads evenly in any dimension.
    fn spread_samples(&mut self) -> Result<()> {
        let count = self.sizes.last.len();
        for (size, position) in (0..count).flat_map(|size| [1, 3, 8, 12, 16, 20].map(|at| (size, at))) {
            let mut cell = vec![ORDINARY + 1; count];
            cell[size] = position;
            self.sample(cell, 2.0)?;
        }
        let roots = (2_u32..).filter(|n| (2..*n).all(|d| n % d != 0)).map(|prime| f64::from(prime).sqrt());
        let roots: Vec<f64> = roots.take(count).collect();
        for number in 1..=SAMPLES_EACH * count.min(6) {
            let position =
                |(root, last): (&f64, &usize)| ((number as f64 * root).fract() * *last as f64) as usize + 1;
            self.sample(roots.iter().zip(&self.sizes.last).map(position).collect(), 1.0)?;
        }
        Ok(())
    }

    /// The best box of a candidate whose corners are safe, if its mean gain is above `to_beat`.
    fn verified_box(&mut self, candidate: usize, to_beat: f64) -> Result<Option<(f64, Choice)>> {
        let mut last = None;
        for peelings in 0.. {
            let within = last.take().filter(|_| peelings >= MAX_FRESH_PEELINGS);
            let Some((gain, choice)) = self.peeled_box(candidate, within)?.filter(|found| found.0 > to_beat)
            else {
                break;
            };
            let known = self.samples.len();
            for corner in corners(&choice) {
                if self.samples.len() < known + CORNERS_AT_ONCE && !self.is_safe_at(candidate, &corner)? {
                    let deepest = self.deepest_unsafe(&choice, corner.clone())?;
                    self.sample(corner, 0.0)?;
                    self.sample(deepest, 0.0)?;
                }
            }
            if self.samples.len() == known {
                return Ok(Some((gain, choice)));
            }
            last = Some(choice);
        }
        Ok(None)
    }

    /// The last unsafe cell on the way from an unsafe corner to ordinary sizes. Cut by corners alone, a box
    /// would shrink by one position at a time.
    fn deepest_unsafe(&mut self, choice: &Choice, mut cell: Cell) -> Result<Cell> {
        loop {
            let closer = |size: usize| {
                let goal = ORDINARY.clamp(choice.low[size], choice.high[size]);
                goal.clamp(cell[size].saturating_sub(1), cell[size] + 1)
            };
            let next: Cell = (0..cell.len()).map(closer).collect();
            if next == cell || self.is_safe_at(choice.candidate, &next)? {
                return Ok(cell);
            }
            cell = next;
        }
    }

    fn is_safe_at(&mut self, candidate: usize, cell: &Cell) -> Result<bool> {
        let key = (candidate, cell.clone());
        if !self.safe.contains_key(&key) {
            let is_safe = match self.point(cell)? {
                Some((point, source)) => {
                    let mut best = None;
                    for choice in self.choices.iter().rev().filter(|choice| choice.holds(cell)) {
                        best = best
                            .map_or_else(|| self.cost(choice.candidate, &point), |known| Ok(Some(known)))?;
                    }
                    let best = best.map_or(source, |cost| cost.total);
                    self.cost(candidate, &point)?
                        .is_none_or(|cost| is_safe(cost, source) && cost.total <= MAX_SETBACK * best)
                }
                None => true,
            };
            self.safe.insert(key.clone(), is_safe);
        }
        Ok(self.safe[&key])
    }

    /// A box without unsafe samples, and its mean gain.
    fn peeled_box(&self, candidate: usize, within: Option<Choice>) -> Result<Option<(f64, Choice)>> {
        // For each sample: its cell, what the candidate gains there, and whether that is unsafe.
        let mut inside: Vec<(&Cell, f64, bool)> = Vec::new();
        for sample in &self.samples {
            inside.extend(sample.costs[candidate].map(|cost| {
                let is_safe = is_safe(cost, sample.source) && cost.total <= MAX_SETBACK * sample.best;
                (&sample.cell, sample.gain(sample.best, cost.total), !is_safe)
            }));
        }
        let all = inside.clone();
        let whole = within.unwrap_or_else(|| Choice {
            candidate,
            low: vec![0; self.sizes.last.len()],
            high: self.sizes.last.clone(),
        });
        let mut choice = whole.clone();
        inside.retain(|sample| choice.holds(sample.0));
        loop {
            polyloom_presburger::tick(1 + (inside.len() * choice.low.len()) as u64 / 16)?;
            let is_clean = inside.iter().all(|sample| !sample.2);
            // The cut that gives up least for each unsafe sample that it removes; with none left, one that gains.
            let mut best: Option<(f64, usize, [usize; 2])> = None;
            let mut slices = vec![[(0.0, 0); GRID.len()]; choice.low.len()];
            for (cell, gain, is_unsafe) in &inside {
                for (slices, at) in slices.iter_mut().zip(*cell) {
                    slices[*at] = (slices[*at].0 + gain, slices[*at].1 + usize::from(*is_unsafe));
                }
            }
            for (size, from_above) in (0..choice.low.len()).flat_map(|size| [(size, false), (size, true)]) {
                let (slices, mut low, mut high) = (&slices[size], choice.low[size], choice.high[size]);
                let (mut lost, mut removed) = (0.0, 0);
                while low < high {
                    let end = if from_above { &mut high } else { &mut low };
                    // A slice that loses can be cut by itself later, so it is no reason for this cut.
                    let worth = if is_clean { slices[*end].0 } else { f64::max(slices[*end].0, 0.0) };
                    (lost, removed) = (lost + worth, removed + slices[*end].1);
                    *end = if from_above { *end - 1 } else { *end + 1 };
                    let price = if is_clean { lost } else { lost / removed as f64 };
                    let helps = if is_clean { lost < -1e-9 } else { removed > 0 };
                    if helps && best.as_ref().is_none_or(|best| price < best.0) {
                        best = Some((price, size, [low, high]));
                    }
                }
            }
            let (size, [low, high]) = match best {
                Some((_, size, ends)) => (size, ends),
                None if is_clean => break,
                None => return Ok(None),
            };
            (choice.low[size], choice.high[size]) = (low, high);
            inside.retain(|sample| (low..=high).contains(&sample.0[size]));
        }
        widen(&mut choice, &all, &whole);
        let gain: f64 = all.iter().filter(|sample| choice.holds(sample.0)).map(|sample| sample.1).sum();
        Ok(Some((gain / self.samples.iter().map(|sample| sample.weight).sum::<f64>(), choice)))
    }
}

/// Gives back the slices that later cuts have made harmless.
fn widen(choice: &mut Choice, samples: &[(&Cell, f64, bool)], whole: &Choice) {
    let Choice { low: first, high: last, .. } = whole;
    for (size, upwards) in (0..last.len()).flat_map(|size| [(size, true), (size, false)]) {
        let (mut wider, mut gain, mut best) = (choice.clone(), 0.0, 0.0);
        // The samples that the box would hold if it spanned all of this size.
        (wider.low[size], wider.high[size]) = (0, last[size]);
        let mut slices = [(0.0, false); GRID.len()];
        for (cell, gain, is_unsafe) in samples.iter().filter(|sample| wider.holds(sample.0)) {
            slices[cell[size]] = (slices[cell[size]].0 + gain, slices[cell[size]].1 || *is_unsafe);
        }
        wider.clone_from(choice);
        while if upwards { wider.high[size] < last[size] } else { wider.low[size] > first[size] } {
            let end = if upwards { &mut wider.high[size] } else { &mut wider.low[size] };
            *end = if upwards { *end + 1 } else { *end - 1 };
            let (more, is_unsafe) = slices[*end];
            if is_unsafe {
                break;
            }
            gain += more;
            // Larger sizes are taken for free, and smaller ones only for a gain.
            if gain > best || upwards && gain == best {
                (*choice, best) = (wider.clone(), gain);
            }
        }
    }
}

/// Cells on the surface of a box, at which it is likeliest to be wrong.
fn corners(choice: &Choice) -> Vec<Cell> {
    let Choice { low, high, .. } = choice;
    let levels = |size: usize| {
        let mut levels = [low[size], low[size] + 1, ORDINARY, high[size]]
            .map(|at| at.clamp(low[size], high[size]))
            .to_vec();
        levels.dedup();
        levels
    };
    if low.len() <= 3 {
        let extend = |cells: Vec<Cell>, size| {
            cells
                .iter()
                .flat_map(|cell| levels(size).into_iter().map(|at| [&cell[..], &[at]].concat()))
                .collect()
        };
        return (0..low.len()).fold(vec![Vec::new()], extend);
    }
    // With more sizes, all are at one level but one.
    let mut cells = Vec::new();
    for level in 0..4 {
        let base: Cell = (0..low.len()).map(|size| levels(size)[level.min(levels(size).len() - 1)]).collect();
        for size in 0..low.len() {
            cells.extend(
                levels(size).into_iter().map(|at| [&base[..size], &[at], &base[size + 1..]].concat()),
            );
        }
    }
    cells
}
