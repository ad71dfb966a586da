//! The cost model: the cycles that a nest of loops takes at given sizes.
//!
//! It prices the loops that will be printed, and the source as the user's compiler will build it, in the
//! same way. An innermost loop takes as long as the busiest unit of the core, or as its longest chain
//! ([`line`]). An outer loop runs a few of its iterations, which stand for all
//! others. Each cache is charged where the loops outgrow it ([`traffic`]). Generated code also pays for
//! its tests and its buffers.
//!
//! Nothing but speed rests on an estimate. Where the model cannot tell, it flatters the source.

mod automatic;
mod line;
mod lockstep;
mod machine;
mod point;
mod traffic;
mod work;

use polyloom_astgen::Expr as Index;
use polyloom_scop::nest::{Loop, Nest, RegisterTile, as_literal, is_invariant};
use polyloom_scop::{Array, Layout, Origin, Program, Scop, Storage, Target, Type};

use self::line::{Call, Line, is_unrolled};
use self::machine::*;
pub use self::point::Point;
use self::traffic::{Open, Traffic, Walk};
use crate::{Compiler, Options};

/// An estimate, in cycles.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub total: f64,
    /// The part that the instructions would take if no cache missed.
    pub core: f64,
    /// How much more it may be.
    pub doubt: f64,
}

/// The cycles of a part, with its misses and without.
#[derive(Clone, Copy, Default)]
struct Time {
    total: f64,
    core: f64,
}

/// A [`Nest`] with what can be found out before the sizes are known.
enum Part<'a> {
    Sequence(Vec<Part<'a>>),
    If(&'a Index, Box<[Part<'a>; 2]>),
    Loop(Box<Scan<'a>>),
    Call(usize),
}

struct Scan<'a> {
    number: usize,
    scan: &'a Loop<'a>,
    form: Form<'a>,
    /// Whether bounds or conditions inside depend on its counter.
    is_uneven: bool,
    body: Part<'a>,
}

enum Form<'a> {
    Outer,
    Innermost(Line),
    /// With the number of its call.
    RegisterTile(RegisterTile<'a, 'a>, usize),
    /// A part of one of the last two.
    Inside,
}

pub struct Model<'a> {
    target: &'a Target,
    compiler: Compiler,
    is_source: bool,
    /// Whether a store may change the pointers and bounds, so that the source loads them again and again.
    reloads_pointers: bool,
    program: &'a Program,
    root: Part<'a>,
    calls: Vec<Call<'a>>,
    walks: Vec<Vec<Walk>>,
    /// Loop 0 is the whole region.
    loops: usize,
    /// What runs before it.
    surveys: Vec<Model<'a>>,
}

/// The sums of one estimate.
struct Run {
    point: Point,
    loops: Vec<Traffic>,
    has_run: Vec<bool>,
    /// How often a loop that stays rolled has run at least once.
    entries: f64,
}

impl<'a> Model<'a> {
    /// `nest` holds the loops of `program`, the region as written.
    pub fn of_source(scop: &Scop, program: &'a Program, nest: &'a Nest<'a>, options: &'a Options) -> Self {
        let is_byte = |id: usize| matches!(program.arrays[id].element, Type::I8 | Type::U8);
        let mut accesses = program.statements.iter().flat_map(|statement| &statement.accesses);
        let reloads_pointers = scop.inputs.iter().any(|input| matches!(input.origin, Origin::Load { .. }))
            && accesses.any(|access| access.is_write() && is_byte(access.array.0));
        Self { is_source: true, reloads_pointers, ..Self::empty(program, options.compiler, options) }
            .with(nest)
    }

    /// `nest` holds the loops of generated code, which the compiler builds for the whole target.
    pub fn of_version(program: &'a Program, nest: &'a Nest<'a>, options: &'a Options) -> Self {
        let compiler = Compiler {
            vector_bits: if options.vectorize { options.target.vector_bits.min(256) } else { 0 },
            versions_loops: true,
            reassociates: options.reassociate,
            has_vector_math: false,
            ..options.compiler
        };
        Self::empty(program, compiler, options).with(nest)
    }

    /// Adds the surveys of the region, whose loops are `nests`.
    pub fn after_surveys(self, scop: &'a Scop, nests: &'a [Nest<'a>], options: &'a Options) -> Self {
        let surveys = scop
            .programs()
            .skip(1)
            .zip(nests)
            .map(|(program, nest)| Self::of_version(program, nest, options));
        Self { surveys: surveys.collect(), ..self }
    }

    fn empty(program: &'a Program, compiler: Compiler, options: &'a Options) -> Self {
        let (target, root) = (&options.target, Part::Sequence(Vec::new()));
        let (calls, walks) = (Vec::new(), Vec::new());
        Self {
            target,
            compiler,
            is_source: false,
            reloads_pointers: false,
            program,
            root,
            calls,
            walks,
            loops: 1,
            surveys: Vec::new(),
        }
    }

    fn with(mut self, nest: &'a Nest<'a>) -> Self {
        self.root = self.part(nest, &mut Vec::new(), None);
        self
    }

    /// `line` is the depth of the innermost loop that is not unrolled, once that has been entered.
    fn part(
        &mut self,
        nest: &'a Nest<'a>,
        around: &mut Vec<(usize, &'a Loop<'a>)>,
        line: Option<usize>,
    ) -> Part<'a> {
        match nest {
            Nest::Sequence(parts) => {
                Part::Sequence(parts.iter().map(|part| self.part(part, around, line)).collect())
            }
            Nest::If(condition, then, otherwise) => {
                Part::If(condition, Box::new([then, otherwise].map(|side| self.part(side, around, line))))
            }
            Nest::Call(instance) => {
                let accesses = 0..instance.subscripts.len();
                let walks: Vec<_> = accesses.map(|access| Walk::of(instance, access, around)).collect();
                let rolled = around.iter().rfind(|(_, scan)| !is_unrolled(scan) || Some(scan.depth) == line);
                let strided: Vec<_> =
                    walks.iter().map(|walk| rolled.is_some_and(|it| walk.is_strided(it.0))).collect();
                self.calls.push(Call::new(instance, line, &strided, self));
                self.walks.push(walks);
                Part::Call(self.calls.len() - 1)
            }
            Nest::Loop(scan) => {
                let form = match scan.as_register_tile() {
                    _ if line.is_some() => Form::Inside,
                    Some(tile) => Form::RegisterTile(tile, self.calls.len()),
                    None if scan.body.loops().all(is_unrolled) => {
                        Form::Innermost(Line::of(scan, around.last().map(|it| it.1), self))
                    }
                    None => Form::Outer,
                };
                let (number, is_outer) = (self.loops, matches!(form, Form::Outer));
                self.loops += 1;
                around.push((number, scan));
                let body = self.part(&scan.body, around, line.or((!is_outer).then_some(scan.depth)));
                around.pop();
                let mut controls = scan.body.nodes().into_iter().flat_map(Nest::controls);
                let is_uneven = controls.any(|index| !is_invariant(index, scan.depth));
                Part::Loop(Box::new(Scan { number, scan, form, is_uneven, body }))
            }
        }
    }

    /// The steps of a budget that one estimate takes.
    pub fn steps(&self) -> u64 {
        (self.loops + 4 * self.calls.len()) as u64
    }

    /// The time of one run at these parameters.
    pub fn cost(&self, point: &Point) -> Cost {
        let loops = vec![Traffic::new(self.program.arrays.len()); self.loops];
        let mut run =
            Run { point: point.clone(), loops, has_run: vec![false; self.calls.len()], entries: 0.0 };
        self.visit(&self.root, 0, 1.0, &mut run);
        for (walks, _) in self.walks.iter().zip(&run.has_run).filter(|(_, has_run)| **has_run) {
            walks.iter().for_each(|walk| walk.add_to(&mut run.loops));
        }
        // What the region fits is taken to hold its data already.
        let (_, open) = run.loops[0].misses([true; 3], false, self.target);
        let fixed = run.loops[0].cycles + if self.is_source { 0.0 } else { self.fixed_cycles(&run.loops[0]) };
        let surveys = self.surveys.iter().map(|survey| ALLOCATION_CYCLES + survey.cost(point).total);
        let fixed = fixed + SURVEY_FACTOR * surveys.sum::<f64>();
        let inside = self.time(&self.root, open, &run.loops);
        // Its team is taken to start at once, so that no version is made only to save that.
        if self.is_source && self.compiler.has_threads {
            let shared = |cycles: f64| (fixed + cycles) / MANY_THREADS;
            return Cost { total: shared(inside.total), core: shared(inside.core), doubt: 0.0 };
        }
        let (total, core) = (fixed + inside.total, fixed + inside.core);
        let serial: f64 = run.loops.iter().map(|traffic| traffic.cycles).sum();
        // Threads share the entries as they do the instructions.
        let entries = run.entries * (core / serial.max(1.0)).min(1.0);
        Cost { total, core, doubt: DOUBT_SHARE * core + CALL_DOUBT_CYCLES + LOOP_DOUBT_CYCLES * entries }
    }

    fn fixed_cycles(&self, region: &Traffic) -> f64 {
        let arrays =
            self.program.arrays.iter().zip(&region.each).map(|(array, touched)| match array.storage {
                Storage::Memory { .. } if matches!(array.layout, Layout::Rows { .. }) => {
                    TABLE_CYCLES + ROW_CYCLES * touched.rows
                }
                Storage::Memory { .. } => SPAN_CYCLES,
                Storage::Padded => CLEAR_CYCLES * touched.lines,
                _ => 0.0,
            });
        let is_buffer = |array: &Array| array.rank() > 0 && !matches!(array.storage, Storage::Memory { .. });
        ENTRY_CYCLES
            + arrays.sum::<f64>()
            + self.compiler.copied_bytes as f64 / COPIED_BYTES_PER_CYCLE
            + ALLOCATION_CYCLES * f64::from(self.program.arrays.iter().any(is_buffer))
    }

    /// Runs `part` so many `times`, within the loop of that number.
    fn visit(&self, part: &Part, owner: usize, times: f64, run: &mut Run) {
        match part {
            Part::Sequence(parts) => parts.iter().for_each(|part| self.visit(part, owner, times, run)),
            Part::If(condition, sides) => {
                run.loops[owner].cycles += times * point::size(condition) / ISSUE_WIDTH;
                self.visit(&sides[usize::from(!run.point.holds(condition))], owner, times, run);
            }
            Part::Call(call) => {
                run.has_run[*call] = true;
                run.loops[owner].cycles += times * self.straight_line(part, &mut run.point);
            }
            Part::Loop(inner) => {
                let (scan, (lower, trips)) = (inner.scan, run.point.trips(inner.scan));
                // Loops of constant length need no test on entry.
                let is_constant = as_literal(&scan.lower).and(as_literal(&scan.upper)).is_some();
                let bounds = (point::size(&scan.lower) + point::size(&scan.upper)) / ISSUE_WIDTH;
                run.loops[owner].cycles += times * if is_constant { 0.0 } else { LOOP_CYCLES + bounds };
                if trips == 0 {
                    return;
                }
                run.entries += if is_unrolled(scan) && is_constant { 0.0 } else { times };
                let cycles = if let Form::Outer = inner.form {
                    run.loops[inner.number].entries += times;
                    run.loops[inner.number].iterations += times * trips as f64;
                    for (iteration, count) in samples(trips, inner.is_uneven, owner == 0) {
                        run.point.set(scan.depth, lower + iteration * scan.step);
                        self.visit(&inner.body, inner.number, times * count, run);
                    }
                    trips as f64 * LOOP_INSTRUCTIONS / ISSUE_WIDTH
                } else {
                    self.registers(inner, part, times, run)
                };
                run.loops[inner.number].cycles += times * cycles;
            }
        }
    }

    /// The cycles of one run of an innermost loop or a register tile, which is `part`.
    fn registers(&self, inner: &Scan, part: &Part, times: f64, run: &mut Run) -> f64 {
        // This leaves each counter in the middle of its range.
        count(part, times, run);
        let trips = |scan: &Loop, point: &Point| point.trips(scan).1;
        match &inner.form {
            Form::RegisterTile(tile, call) if run.has_run[*call] => {
                let steps = tile.outer.iter().map(|scan| trips(scan, &run.point) as f64).product();
                let [rows, columns] =
                    [tile.rows, tile.columns].map(|scan| trips(scan, &run.point).max(1) as f64);
                self.register_tile(tile, &self.calls[*call], [steps, rows, columns])
            }
            Form::Innermost(line) => {
                self.line(*line, inner.scan, &inner.body, trips(inner.scan, &run.point), &mut run.point)
            }
            _ => TILE_CYCLES,
        }
    }

    /// Joins the time of the instructions with that of the misses.
    fn time(&self, part: &Part, open: Open, loops: &[Traffic]) -> Time {
        let sum = |parts: &[Part]| {
            let costs = parts.iter().map(|part| self.time(part, open, loops));
            costs.fold(Time::default(), |a, b| Time { total: a.total + b.total, core: a.core + b.core })
        };
        let inner = match part {
            Part::Loop(inner) if loops[inner.number].entries > 0.0 => inner,
            Part::Sequence(parts) => return sum(parts),
            Part::If(_, sides) => return sum(&sides[..]),
            _ => return sum(&[]),
        };
        let (traffic, is_outer) = (&loops[inner.number], matches!(inner.form, Form::Outer));
        let (waiting, open) = traffic.misses(open, !is_outer, self.target);
        let inside = if is_outer { self.time(&inner.body, open, loops) } else { sum(&[]) };
        let (busy, core) = (traffic.cycles + inside.total, traffic.cycles + inside.core);
        let total = busy.max(waiting) + UNHIDDEN_SHARE * busy.min(waiting);
        // A loop that is too short for a team runs on one thread.
        let shared = total
            / if self.compiler.has_threads { MANY_THREADS } else { THREADS }
                .min(traffic.iterations / traffic.entries)
            + TEAM_CYCLES * traffic.entries;
        let share = if inner.scan.is_parallel { (shared / total).min(1.0) } else { 1.0 };
        Time { total: total * share, core: core * share }
    }
}

/// The iterations of an outer loop that are priced, and how many each stands for. The last may be a partial
/// tile. An outermost loop has the two points of Gauss's rule for the others, as a factorization's steps shrink.
fn samples(trips: i64, is_uneven: bool, is_outermost: bool) -> impl Iterator<Item = (i64, f64)> {
    let others = (trips - i64::from(is_uneven)) as f64;
    let middle = (trips - 2).max(0) as f64 / 2.0;
    let first = if is_uneven && is_outermost {
        let spread = ((others * others - 1.0).max(0.0) / 12.0).sqrt();
        [middle - spread, middle + spread].map(|at| (at.round() as i64, others / 2.0))
    } else {
        [(middle as i64, others), (0, 0.0)]
    };
    first.into_iter().chain([(trips - 1, trips as f64 - others)]).filter(|(_, count)| *count > 0.0)
}

/// Counts the iterations of the loops in `part`, taking the middle one of each for all.
fn count(part: &Part, times: f64, run: &mut Run) {
    match part {
        Part::Sequence(parts) => parts.iter().for_each(|part| count(part, times, run)),
        Part::If(condition, sides) => count(&sides[usize::from(!run.point.holds(condition))], times, run),
        Part::Call(call) => run.has_run[*call] = true,
        Part::Loop(inner) => {
            let (lower, trips) = run.point.trips(inner.scan);
            run.point.set(inner.scan.depth, lower + trips / 2 * inner.scan.step);
            if trips > 0 {
                run.loops[inner.number].entries += times;
                run.loops[inner.number].iterations += times * trips as f64;
                count(&inner.body, times * trips as f64, run);
            }
        }
    }
}
