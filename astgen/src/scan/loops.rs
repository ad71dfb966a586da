//! One loop for a group of parts: its stride, its bounds, and whether it is a loop at all.

use num_integer::Integer;
use polyloom_presburger::{Int, tick};
use polyloom_schedule_tree::LoopType;

use super::order::{Group, definition, group_by_range, runs};
use super::split::ranges;
use super::{Level, Part, Scanner};
use crate::affine::{Conjunction, Constraint, Linear, Relation, Var, tidy};
use crate::code::{Code, Guarded, Loop};
use crate::shadows::triangulate;
use crate::{Error, Result};

/// The most copies of a body that unrolling one dimension makes.
const MAX_UNROLL: i64 = 1 << 16;

/// The values `stride * counter + offset`; just `offset` if the stride is zero.
struct Lattice {
    stride: Int,
    offset: Linear,
}

/// A dimension in terms of its counter.
struct Scan {
    lattice: Lattice,
    /// Parts by how far past the lattice they lie, in increasing order and less than the stride.
    phases: Vec<(Int, Vec<Part>)>,
}

impl Scanner<'_> {
    /// Goes on without a loop, for parts that all have the same equality for the dimension.
    pub(super) fn single_value(&mut self, level: Level, parts: Vec<Part>) -> Result<Vec<Guarded>> {
        let equation =
            definition(&parts[0].pending, level.var()).expect("the caller found the equality");
        let value = equation.without(level.var()).negated();
        let parts = self.with_value(&parts, level.var(), &value);
        self.descend(level, Some(value), parts)
    }

    pub(super) fn one_loop(
        &mut self,
        level: Level,
        loop_type: LoopType,
        groups: Vec<Group>,
    ) -> Result<Vec<Guarded>> {
        let var = level.var();
        let parts: Vec<Part> = groups.into_iter().flat_map(|group| group.parts).collect();
        let scan = self.strided(var, parts);
        let groups = group_by_range(
            scan.phases
                .iter()
                .flat_map(|(_, parts)| parts)
                .cloned()
                .collect(),
            var,
        );
        let hull = self.context.hull(&ranges(&groups));
        if groups.is_empty() || self.context.excludes(&hull) {
            return Ok(Vec::new());
        }
        let (outer, bounds): (Conjunction, Conjunction) =
            hull.into_iter().partition(|c| c.level() <= level.depth);
        let bounds = bounds.iter().flat_map(Constraint::halves).collect();
        let (bounds, window) = self.context.assuming(&outer, |context| {
            let bounds = context.gist(bounds);
            let is_single = |bound: &&Constraint| {
                let step = bound.expr.coefficient(var).map(Int::abs);
                context
                    .assuming(&bounds, |c| c.greatest(&bound.expr))
                    .is_some_and(|slack| Some(slack) < step)
            };
            let single = bounds
                .iter()
                .find(is_single)
                .map(|bound| bound.expr.clone());
            let value = single.map(|bound| context.variables.bound(&bound, var));
            (
                bounds,
                value.map(|value| (context.simplify(&value), Int::ONE)),
            )
        });
        let window = match window {
            None if loop_type == LoopType::Unroll => Some(self.unroll_window(level, &groups)?),
            window => window,
        };
        let Some((mut value, mut count)) = window else {
            return self.counted(level, &scan, &groups, bounds, &outer);
        };
        let mut items = Vec::new();
        while count.is_positive() {
            items.extend(self.iteration(level, &scan, Some(&value))?);
            (value, count) = (value.shifted(1), &count - &Int::ONE);
        }
        Ok(items)
    }

    /// A real loop. `bounds` and `outer` hold in all `groups`.
    fn counted(
        &mut self,
        level: Level,
        scan: &Scan,
        groups: &[Group],
        bounds: Conjunction,
        outer: &[Constraint],
    ) -> Result<Vec<Guarded>> {
        let [lower, upper] =
            [false, true].map(|is_upper| self.side(level, groups, &bounds, is_upper));
        if lower.is_empty() {
            tick(0)?;
            return Err(Error::new(format!(
                "schedule dimension {} has no lower bound",
                level.depth
            )));
        }
        self.assuming(&bounds, |scanner| {
            let items = scanner.iteration(level, scan, None)?;
            let (depth, coincident) = (level.depth, level.member.coincident);
            let (stride, offset) = (scan.lattice.stride.clone(), scan.lattice.offset.clone());
            let node = |body| {
                Code::Loop(Box::new(Loop {
                    depth,
                    coincident,
                    stride,
                    offset,
                    lower,
                    upper,
                    body,
                }))
            };
            Ok(scanner.wrap(items, depth, outer, node))
        })
    }

    /// The lower or upper bounds of a loop: common ones, or else those of each group. None if unbounded.
    fn side(
        &mut self,
        level: Level,
        groups: &[Group],
        common: &[Constraint],
        is_upper: bool,
    ) -> Vec<Conjunction> {
        let on_side = |constraints: &[Constraint]| -> Conjunction {
            let halves = constraints
                .iter()
                .filter(|c| c.level() > level.depth)
                .flat_map(Constraint::halves);
            halves
                .filter(|half| half.expr.leads_negative() == is_upper)
                .collect()
        };
        let shared = on_side(common);
        if !shared.is_empty() {
            return vec![shared];
        }
        let mut sides = Vec::new();
        for group in groups {
            let outer = group
                .range
                .iter()
                .filter(|constraint| constraint.level() <= level.depth);
            sides.push(
                self.context
                    .assuming(outer, |context| context.gist(on_side(&group.range))),
            );
        }
        if sides.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        for position in (0..sides.len()).rev() {
            let side = sides.remove(position);
            let mut is_inside = |other: &Conjunction| {
                self.context
                    .assuming(&side, |c| other.iter().all(|b| c.implies(b)))
            };
            if !sides.iter().any(&mut is_inside) {
                sides.insert(position, side);
            }
        }
        sides
    }

    /// The body for one value of the counter: `value`, or that of the loop around it.
    fn iteration(
        &mut self,
        level: Level,
        scan: &Scan,
        value: Option<&Linear>,
    ) -> Result<Vec<Guarded>> {
        tick(1)?;
        let (var, Lattice { stride, offset }) = (level.var(), &scan.lattice);
        let counter = value.cloned().unwrap_or_else(|| var.into());
        let mut items = Vec::new();
        for (phase, parts) in &scan.phases {
            let parts = match value {
                Some(value) => self.with_value(parts, var, value),
                None => parts
                    .iter()
                    .filter_map(|part| self.pruned(part.piece, part.pending.clone()))
                    .collect(),
            };
            let member = offset
                .clone()
                .plus_times(stride, &counter)
                .shifted(phase.clone());
            items.extend(self.descend(level, (member != var.into()).then_some(member), parts)?);
        }
        Ok(items)
    }

    fn descend(
        &mut self,
        level: Level,
        value: Option<Linear>,
        parts: Vec<Part>,
    ) -> Result<Vec<Guarded>> {
        self.values.push(value);
        let items = self.step(level.next, parts, level.in_zone);
        self.values.pop();
        items
    }

    fn with_value(&mut self, parts: &[Part], var: Var, value: &Linear) -> Vec<Part> {
        let fix = |part: &Part| {
            let variables = &mut self.context.variables;
            let (old, new): (Vec<_>, Vec<_>) =
                part.pending.iter().partition(|c| c.level() < var.level());
            let mut new: Conjunction = new
                .iter()
                .map(|c| variables.replace_in(c, var, value))
                .collect();
            new.retain(|constraint| constraint.truth() != Some(true));
            if new.is_empty() {
                return Some(Part {
                    piece: part.piece,
                    pending: old.into_iter().cloned().collect(),
                });
            }
            let new = self.pruned(part.piece, new)?.pending;
            let pending = tidy(old.into_iter().cloned().chain(new))?;
            (pending.is_empty() || !self.context.excludes(&pending)).then_some(Part {
                piece: part.piece,
                pending,
            })
        };
        parts.iter().filter_map(fix).collect()
    }

    /// A part without the constraints that the context now implies.
    fn pruned(&mut self, piece: usize, pending: Conjunction) -> Option<Part> {
        let has_floor = pending
            .iter()
            .any(|constraint| constraint.expr.has_floor() || constraint.truth().is_some());
        let mut pending = if has_floor {
            self.context.simplify_all(pending)?
        } else {
            pending
        };
        pending.retain(|constraint| !self.context.implies(constraint));
        Some(Part { piece, pending })
    }

    /// The first value and the number of values of the shortest run of counters that covers `groups`.
    fn unroll_window(&mut self, level: Level, groups: &[Group]) -> Result<(Linear, Int)> {
        let var = level.var();
        let mut shapes = Vec::new();
        for case in &self.plan.cases {
            let within = groups.iter().map(|group| {
                group
                    .range
                    .iter()
                    .chain(case)
                    .cloned()
                    .collect::<Conjunction>()
            });
            shapes.extend(within.filter(|shape| !self.context.excludes(shape)));
        }
        // Any lower bound of a group will do as the start, once it is shifted to hold for all.
        let constant = Constraint::non_negative(var.into());
        let bounds = groups
            .iter()
            .flat_map(|group| &group.range)
            .flat_map(Constraint::halves);
        let mut directions: Vec<Linear> = Vec::new();
        for bound in std::iter::once(constant)
            .chain(bounds)
            .filter(|bound| bound.level() == var.level())
        {
            let direction = if bound.expr.leads_negative() {
                bound.expr.negated()
            } else {
                bound.expr
            };
            if directions
                .iter()
                .all(|known| known.terms != direction.terms)
            {
                directions.push(direction);
            }
        }
        let mut windows = Vec::new();
        for direction in directions {
            let mut greatest = |expr: &Linear| {
                let each = shapes.iter().map(|shape| {
                    self.context
                        .assuming(shape, |context| context.greatest(expr))
                });
                each.collect::<Option<Vec<_>>>()
                    .map(|each| each.into_iter().max().unwrap_or_default())
            };
            if let (Some(below), Some(above), Some(step)) = (
                greatest(&direction.negated()),
                greatest(&direction),
                direction.coefficient(var),
            ) {
                let count = &(&above + &below).div_floor(step) + &Int::ONE;
                windows.push((
                    self.context
                        .variables
                        .bound(&direction.clone().shifted(below), var),
                    count,
                ));
            }
        }
        tick(0)?;
        let problem = match windows.into_iter().min_by(|(_, a), (_, b)| a.cmp(b)) {
            Some((first, count)) if count <= MAX_UNROLL => {
                return Ok((self.context.simplify(&first), count));
            }
            Some((_, count)) => format!("it has {count} values, and the limit is {MAX_UNROLL}"),
            None => "no constant bounds the number of its values".to_owned(),
        };
        Err(Error::new(format!(
            "cannot unroll schedule dimension {}: {problem}",
            level.depth
        )))
    }

    /// Finds the widest stride that all parts keep, up to a constant each, and rewrites them in
    /// terms of a counter that takes steps of one.
    fn strided(&mut self, var: Var, parts: Vec<Part>) -> Scan {
        let lattices: Vec<_> = parts
            .iter()
            .map(|part| self.lattice(var, &part.pending))
            .collect();
        let base = lattices.iter().find(|lattice| !lattice.stride.is_zero());
        let stride = base.map_or(Int::ONE, |base| {
            let divisor = |own: &Lattice| {
                own.stride
                    .gcd(&own.offset.clone().minus(&base.offset).content())
            };
            lattices
                .iter()
                .fold(Int::ZERO, |stride, own| stride.gcd(&divisor(own)))
        });
        let Some(base) = base.filter(|_| !stride.is_one()) else {
            return Scan {
                lattice: Lattice {
                    stride,
                    offset: Linear::default(),
                },
                phases: vec![(Int::ZERO, parts)],
            };
        };
        let offset = base.offset.reduced(&stride);
        let mut phased = Vec::new();
        for (part, own) in parts.iter().zip(&lattices) {
            let phase = (&own.offset.constant - &offset.constant).mod_floor(&stride);
            let member = Linear::term(var, stride.clone())
                .plus(&offset)
                .shifted(phase.clone());
            let variables = &mut self.context.variables;
            let pending = tidy(
                part.pending
                    .iter()
                    .map(|constraint| variables.replace_in(constraint, var, &member)),
            );
            phased.extend(pending.map(|pending| {
                (
                    phase,
                    Part {
                        piece: part.piece,
                        pending,
                    },
                )
            }));
        }
        phased.sort_by(|(a, _), (b, _)| a.cmp(b));
        Scan {
            lattice: Lattice { stride, offset },
            phases: runs(phased).collect(),
        }
    }

    /// A lattice that holds all values of `var` under `constraints`.
    fn lattice(&mut self, var: Var, constraints: &[Constraint]) -> Lattice {
        let is_wanted = |c: &&Constraint| {
            !c.is_inequality() && c.level() == var.level() && !c.has_floor_of(var)
        };
        let solved = triangulate(constraints.iter().filter(is_wanted).cloned().collect(), var);
        let Some((constraint, factor)) = solved
            .iter()
            .find_map(|c| Some((c, c.expr.coefficient(var)?)))
        else {
            return Lattice {
                stride: Int::ONE,
                offset: Linear::default(),
            };
        };
        let stride = match &constraint.relation {
            Relation::MultipleOf(modulus) if modulus.is_multiple_of(factor) => {
                modulus / &factor.abs()
            }
            Relation::MultipleOf(_) => Int::ONE,
            _ => Int::ZERO,
        };
        // The division is exact wherever the constraint holds, so its rounding does not matter.
        Lattice {
            stride,
            offset: self.context.variables.bound(&constraint.expr, var),
        }
    }
}
