//! From a conjunction over schedule dimensions and free variables to the bounds of each loop.
//!
//! Each free variable is a coordinate of the instance or a floor, so the points of the system
//! correspond one to one to what must run. The free variables are solved for, turned into floors,
//! or made further schedule dimensions; all three keep that correspondence. Then the dimensions are
//! eliminated from the inside out. That only adds implied constraints, so it need not be exact over
//! the integers: a loop may run an iteration in which the loops inside it find nothing to do.

use num_integer::Integer;
use polyloom_presburger::{Int, tick};

use crate::Result;
use crate::affine::{Conjunction, Constraint, Context, Linear, Relation, Var, Variables, tidy};

/// Above this many pairs of bounds, redundant bounds are removed before they are combined.
const MAX_UNPRUNED_PAIRS: usize = 4;

/// A conjunction, and the coordinates of the instance at each of its points.
#[derive(Clone, Default)]
pub(crate) struct System {
    pub constraints: Conjunction,
    pub coordinates: Vec<Linear>,
    free_count: usize,
}

/// A system without free variables, sorted for scanning.
pub(crate) struct Shadows {
    /// The constraints of each level. Those up to a level bound the projection onto its dimensions.
    pub levels: Vec<Conjunction>,
    /// The constraints that only say that a loop further in is not empty. They need no test.
    pub derived: Conjunction,
    pub coordinates: Vec<Linear>,
}

impl System {
    pub fn new(constraints: Conjunction) -> Self {
        Self { constraints, ..Self::default() }
    }

    pub fn fresh(&mut self) -> Var {
        self.free_count += 1;
        Var::free(self.free_count - 1)
    }

    /// Prepares a system over `depth` schedule dimensions; `None` if it is found empty.
    pub fn into_shadows(mut self, mut depth: usize, context: &mut Context) -> Result<Option<Shadows>> {
        let variables = &mut context.variables;
        self.open_floors(Var::FREE_LEVEL, variables);
        loop {
            tick(self.constraints.len() as u64)?;
            while self.solve_equality(variables) {}
            let Some(constraints) = tidy(std::mem::take(&mut self.constraints)) else {
                return Ok(None);
            };
            self.constraints = constraints;
            let Some(first) = self.exprs().flat_map(Linear::vars).filter(|var| var.is_free()).min() else {
                break;
            };
            if self.free_equalities().next().is_none() && !self.close_floor(variables) {
                self.assign(first, &Var::time(depth).into());
                depth += 1;
            }
        }
        let mut levels = Levels(vec![Conjunction::new(); depth + 1]);
        levels.extend(self.constraints, variables);
        Ok(levels.complete(context)?.map(|derived| Shadows {
            levels: levels.0,
            derived,
            coordinates: self.coordinates,
        }))
    }

    fn exprs(&self) -> impl Iterator<Item = &Linear> {
        self.constraints.iter().map(|constraint| &constraint.expr).chain(&self.coordinates)
    }

    /// Replaces `var`, which is in no floor.
    fn assign(&mut self, var: Var, value: &Linear) {
        let replaced =
            |expr: &Linear| expr.coefficient(var).map(|factor| expr.without(var).plus_times(factor, value));
        for constraint in &mut self.constraints {
            if let Some(expr) = replaced(&constraint.expr) {
                *constraint = Constraint::new(expr, constraint.relation.clone());
            }
        }
        for coordinate in &mut self.coordinates {
            if let Some(expr) = replaced(coordinate) {
                *coordinate = expr;
            }
        }
    }

    /// Replaces the floors of `level` by free variables with the constraints that define them.
    fn open_floors(&mut self, level: usize, variables: &mut Variables) {
        let is_wanted = |var: &Var| var.is_floor() && var.level() == level;
        while let Some(floor) = self.exprs().flat_map(Linear::vars).filter(is_wanted).max() {
            self.constraints
                .extend(variables.floor_of(floor).definition(floor).map(Constraint::non_negative));
            let fresh = self.fresh();
            self.assign(floor, &fresh.into());
        }
    }

    fn free_equalities(&self) -> impl Iterator<Item = &Linear> {
        let is_wanted = |c: &&Constraint| c.relation == Relation::Zero && c.level() == Var::FREE_LEVEL;
        self.constraints.iter().filter(is_wanted).map(|constraint| &constraint.expr)
    }

    /// Eliminates a free variable by an equality, if there is one.
    fn solve_equality(&mut self, variables: &mut Variables) -> bool {
        fn free_terms(expr: &Linear) -> impl Iterator<Item = &(Var, Int)> {
            expr.terms.iter().rev().take_while(|(var, _)| var.is_free())
        }
        let pivot =
            |expr: &Linear| free_terms(expr).min_by_key(|(_, coefficient)| coefficient.abs()).cloned();
        let best =
            self.free_equalities().min_by_key(|expr| pivot(expr).map(|(_, coefficient)| coefficient.abs()));
        let Some(mut equation) = best.cloned() else {
            return false;
        };
        while let Some((var, coefficient)) = pivot(&equation) {
            let rest = if coefficient.is_positive() {
                equation.without(var).negated()
            } else {
                equation.without(var)
            };
            let divisor = coefficient.abs();
            if divisor.is_one() {
                self.assign(var, &rest);
                break;
            }
            if free_terms(&rest).next().is_none() {
                for constraint in &mut self.constraints {
                    *constraint = constraint.eliminating(var, &equation);
                }
                self.constraints.push(Constraint::multiple(&rest, &divisor));
                self.assign(var, &variables.floor(&rest, &divisor));
                break;
            }
            // A step of Euclid's algorithm, as a unimodular change of the free variables.
            let mut value = Linear::from(var);
            for (other, factor) in free_terms(&rest) {
                value.add_term(*other, &factor.div_floor(&divisor));
            }
            self.assign(var, &value);
            equation = equation.without(var).plus_times(&coefficient, &value);
        }
        true
    }

    /// Replaces a free variable that two opposite inequalities leave at most one value by a floor.
    fn close_floor(&mut self, variables: &mut Variables) -> bool {
        let inequalities = || self.constraints.iter().filter(|c| c.is_inequality()).map(|c| &c.expr);
        let found = inequalities().find_map(|upper| {
            let ((var, coefficient), others) = upper.terms.split_last()?;
            let is_only_free = var.is_free() && others.last().is_none_or(|(other, _)| !other.is_free());
            let pins =
                |lower: &Linear| lower.opposes(upper) && &lower.constant + &upper.constant < -coefficient;
            (is_only_free && coefficient.is_negative() && inequalities().any(pins))
                .then(|| (*var, variables.bound(upper, *var)))
        });
        found.map(|(var, value)| self.assign(var, &value)).is_some()
    }
}

struct Levels(Vec<Conjunction>);

impl Levels {
    fn extend(&mut self, constraints: impl IntoIterator<Item = Constraint>, variables: &mut Variables) {
        for mut constraint in constraints {
            if constraint.expr.has_floor() {
                constraint = variables.constraint(constraint.expr, constraint.relation);
            }
            self.0[constraint.level()].push(constraint);
        }
    }

    /// Adds the projections and returns those of bounds; `None` if the system is found empty.
    fn complete(&mut self, context: &mut Context) -> Result<Option<Conjunction>> {
        let mut derived = Conjunction::new();
        // Strides come first, as they tighten the bounds of inner dimensions too.
        for depth in (0..self.0.len() - 1).rev() {
            self.solve_lattice(Var::time(depth), &mut context.variables);
        }
        for depth in (0..self.0.len() - 1).rev() {
            let var = Var::time(depth);
            self.bound_through_floors(var, &mut context.variables)?;
            self.solve_lattice(var, &mut context.variables);
            let here = std::mem::take(&mut self.0[var.level()]);
            let congruences: Vec<_> = self.0[..var.level()]
                .iter()
                .flatten()
                .chain(&here)
                .filter(|c| c.modulus().is_some())
                .collect();
            let Some(here) = tidy(here.iter().map(|constraint| tightened(constraint, &congruences))) else {
                return Ok(None);
            };
            self.0[var.level()] = here;
            self.solve_lattice(var, &mut context.variables);
            let (mut bounds, others): (Conjunction, Conjunction) = std::mem::take(&mut self.0[var.level()])
                .into_iter()
                .partition(|constraint| constraint.is_inequality() && constraint.is_convex_in(var));
            let lower_count = bounds.iter().filter(|bound| !bound.expr.leads_negative()).count();
            if lower_count * (bounds.len() - lower_count) > MAX_UNPRUNED_PAIRS {
                let outer = self.0[..var.level()]
                    .iter()
                    .flatten()
                    .filter(|c| c.modulus().is_none() && !c.expr.has_floor());
                let pruned = context
                    .assuming(outer, |context| (!context.excludes(&bounds)).then(|| context.gist(bounds)));
                let Some(pruned) = pruned else {
                    return Ok(None);
                };
                bounds = pruned;
            }
            let combined = combinations(&bounds, var)?;
            derived.extend_from_slice(&combined);
            self.extend(combined, &mut context.variables);
            self.0[var.level()] = bounds.into_iter().chain(others).collect();
        }
        let Some(parameters) = tidy(std::mem::take(&mut self.0[0])) else { return Ok(None) };
        self.0[0] = parameters;
        Ok(Some(derived))
    }

    /// Leaves `var` with one equality and nothing else, or with at most one congruence.
    fn solve_lattice(&mut self, var: Var, variables: &mut Variables) {
        let here = &mut self.0[var.level()];
        if here.iter().all(Constraint::is_inequality) {
            return;
        }
        let (hidden, plain): (Conjunction, _) =
            std::mem::take(here).into_iter().partition(|c| c.has_floor_of(var));
        let solved = triangulate(plain, var);
        let equality = solved.iter().find(|c| c.relation == Relation::Zero && c.level() == var.level());
        let hidden = match equality.filter(|_| !hidden.is_empty()) {
            Some(equality) => {
                let value = variables.bound(&equality.expr, var);
                hidden.iter().map(|constraint| variables.replace_in(constraint, var, &value)).collect()
            }
            None => hidden,
        };
        self.extend(solved.into_iter().chain(hidden), variables);
    }

    /// Adds what the constraints with floors of `var` imply without those floors.
    fn bound_through_floors(&mut self, var: Var, variables: &mut Variables) -> Result<()> {
        let hidden = self.0[var.level()].iter().filter(|constraint| constraint.has_floor_of(var));
        let mut system = System::new(hidden.cloned().collect());
        system.open_floors(var.level(), variables);
        let mut constraints = system.constraints;
        for floor in (0..system.free_count).map(Var::free) {
            let (bounds, others): (Conjunction, Conjunction) = triangulate(constraints, floor)
                .into_iter()
                .partition(|c| c.expr.coefficient(floor).is_some());
            let projected = tidy(others.into_iter().chain(combinations(&bounds, floor)?));
            constraints = projected.unwrap_or_else(|| vec![Constraint::constant(false)]);
        }
        self.extend(constraints, variables);
        Ok(())
    }
}

/// An equivalent conjunction in which `var` is in one equality only, or else in at most one
/// congruence, whose coefficient divides its modulus. `var` must be in no floor.
pub(crate) fn triangulate(mut constraints: Conjunction, var: Var) -> Conjunction {
    let size = |constraint: &Constraint| constraint.expr.coefficient(var).map(Int::abs);
    let equalities =
        constraints.iter().filter(|c| c.relation == Relation::Zero).filter_map(|c| Some((size(c)?, c)));
    if let Some((divisor, equality)) = equalities.min() {
        let mut solved = vec![equality.clone(), Constraint::multiple(&equality.expr, &divisor)];
        solved.extend(constraints.iter().map(|constraint| constraint.eliminating(var, &equality.expr)));
        solved.retain(|constraint| constraint.truth() != Some(true));
        return solved;
    }
    let congruences: Conjunction =
        constraints.extract_if(.., |c| c.modulus().is_some() && size(c).is_some()).collect();
    let Some(modulus) = congruences.iter().filter_map(Constraint::modulus).cloned().reduce(|a, b| a.lcm(&b))
    else {
        return constraints;
    };
    // Euclid's algorithm on the rows, all taken modulo the same number.
    let mut pivot = Linear::term(var, modulus.clone());
    for congruence in &congruences {
        let mut row = congruence.expr.times(&(&modulus / congruence.modulus().unwrap_or(&modulus)));
        while let (Some(a), Some(b)) = (pivot.coefficient(var), row.coefficient(var)) {
            let quotient = -a.div_floor(b);
            (pivot, row) = (row.clone(), pivot.plus_times(&quotient, &row));
        }
        constraints.push(Constraint::multiple(&row, &modulus));
    }
    constraints.push(Constraint::multiple(&pivot, &modulus));
    constraints.retain(|constraint| constraint.truth() != Some(true));
    constraints
}

/// Fourier-Motzkin: each lower bound of `var` combined with each upper bound.
fn combinations(bounds: &[Constraint], var: Var) -> Result<Conjunction> {
    let with_sign = |positive: bool| {
        let has_sign =
            move |c: &&Constraint| c.expr.coefficient(var).is_some_and(|a| a.is_positive() == positive);
        bounds.iter().filter(|c| c.is_inequality()).filter(has_sign)
    };
    let mut combined = Conjunction::new();
    for lower in with_sign(true) {
        tick(bounds.len() as u64)?;
        combined.extend(with_sign(false).map(|upper| upper.eliminating(var, &lower.expr)));
    }
    combined.retain(|constraint| constraint.truth() != Some(true));
    Ok(combined)
}

/// Raises the bound of an inequality to the first value that `congruences`, outermost first, allow.
fn tightened(constraint: &Constraint, congruences: &[&Constraint]) -> Constraint {
    if congruences.is_empty() || !constraint.is_inequality() {
        return constraint.clone();
    }
    // Invariant: `scale * expr` is congruent to `rest` modulo `period`.
    let (mut rest, mut scale, mut period) = (constraint.expr.clone(), Int::ONE, Int::ZERO);
    for congruence in congruences.iter().rev() {
        let (Some((var, pivot)), Some(modulus)) = (congruence.expr.terms.last(), congruence.modulus()) else {
            continue;
        };
        if let Some(own) = rest.coefficient(*var).cloned() {
            let factor;
            (rest, factor) = rest.cancel(*var, &congruence.expr);
            period = (&period * &factor).gcd(&(&(&(&own * &factor) / pivot) * modulus));
            scale = &scale * &factor;
        }
    }
    let least = rest.constant.mod_floor(&period.gcd(&rest.content()));
    Constraint::non_negative(constraint.expr.clone().shifted((-least).div_floor(&scale)))
}
