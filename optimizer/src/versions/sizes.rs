//! The sizes of a region: the trip counts that its parameters decide, and a grid of values for them.

use std::collections::BTreeMap;

use polyloom_presburger::{Aff, Dim, Id, Optimum, Set, Space};
use polyloom_scop::Scop;

use crate::Result;
use crate::cost::Point;
use crate::plan::matrix::{self, Row};

/// The values at which sizes are priced. Those just below a power of two leave the longest remainders.
pub const GRID: [i64; 33] = [
    0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 15, 16, 23, 24, 31, 32, 47, 48, 63, 64, 95, 128, 191, 256, 500, 1000,
    2000, 4000, 16_000, 64_000, 500_000, 4_000_000,
];

/// For each size, a position in [`GRID`].
pub type Cell = Vec<usize>;

pub struct Sizes {
    /// Independent affine functions of the parameters.
    pub forms: Vec<Aff>,
    /// The last position in the grid that each can reach.
    pub last: Cell,
    /// The greatest value of each, which stands in for its last position: an array of fixed size is mostly used whole.
    most: Vec<i64>,
    /// The parameters for which generated code may run.
    pub valid: Set,
    /// The parameters for which the deepest statements run, whatever flags they stand under.
    running: Set,
}

/// The part of a bound that depends on no counter.
fn invariant_part(bound: &Aff, parameters: &[Id]) -> Result<Aff> {
    let terms = bound.domain_space().param_ids().iter().enumerate().filter(|(_, id)| parameters.contains(id));
    let mut sum = Aff::from_constant(&Space::unit(), bound.constant());
    for (position, id) in terms {
        sum = sum.add(&Aff::param(&Space::unit(), id).scale(bound.coefficient(Dim::Param, position)))?;
    }
    Ok(sum)
}

/// For each lower and upper bound of a loop, the trip count where the outer counters are zero.
fn trip_counts(domain: &Set, parameters: &[Id]) -> Result<Vec<Aff>> {
    let mut counts = Vec::new();
    let mut outer = domain.remove_divs()?;
    for own in (0..domain.dim(Dim::Set)).rev() {
        for piece in outer.basic_sets() {
            let (mut lower, mut upper) = (Vec::new(), Vec::new());
            for constraint in piece.constraints()?.iter().filter(|constraint| !constraint.is_equality()) {
                let factor = constraint.aff().coefficient(Dim::In, own).to_i64().unwrap_or(0);
                let side = if factor < 0 { &mut upper } else { &mut lower };
                side.extend(
                    (factor != 0).then_some((factor.abs(), invariant_part(constraint.aff(), parameters)?)),
                );
            }
            for ((a, low), (b, high)) in
                lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high)))
            {
                polyloom_presburger::tick(1)?;
                counts.push(low.scale(*b).add(&high.scale(*a))?.add_constant(1));
            }
        }
        // The bounds of an outer loop may stand only in those of an inner one, as in `0 <= j <= i`.
        outer = outer.project_out(Dim::Set, own, 1)?.remove_divs()?;
    }
    Ok(counts)
}

impl Sizes {
    pub fn of(scop: &Scop) -> Result<Self> {
        let valid = scop.context.intersect(&scop.assumptions)?;
        let parameters: Vec<Id> = scop.inputs.iter().map(|input| Id::new(&input.name)).collect();
        let row = |form: &Aff| -> Row {
            let position = |id: &Id| form.domain_space().param_ids().iter().position(|known| known == id);
            let factor = |id| form.coefficient(Dim::Param, position(id)?).to_i64();
            parameters.iter().map(|id| factor(id).unwrap_or(0)).collect()
        };
        let mut statements: Vec<_> = scop.program.statements.iter().collect();
        statements.sort_by_key(|statement| std::cmp::Reverse(statement.domain.dim(Dim::Set)));
        let (mut counts, mut running) = (Vec::new(), valid.clone());
        for statement in &statements {
            counts.extend(trip_counts(&statement.domain, &parameters)?);
            let is_deepest = statement.domain.dim(Dim::Set) == statements[0].domain.dim(Dim::Set);
            let narrower = running.intersect(&statement.domain.params()?.unshifted_simple_hull()?.into())?;
            if is_deepest && !narrower.is_empty()? {
                running = narrower;
            }
        }
        // The plainest first, so that `n` and `band` are the sizes, and not their sum.
        counts.sort_by_key(|count| row(count).iter().map(|factor| factor.unsigned_abs()).sum::<u64>());
        let (mut free, mut forms, mut all_most) =
            (matrix::kernel(parameters.len(), []), Vec::new(), Vec::new());
        for count in counts {
            let rest = matrix::restrict(free.clone(), &row(&count));
            if rest.len() < free.len() {
                let most = match valid.max_val(&count)? {
                    Optimum::Finite(most) => most.to_integer().to_i64().unwrap_or(i64::MAX),
                    _ => i64::MAX,
                };
                all_most.push(most);
                (free, _) = (rest, forms.push(count));
            }
        }
        let last = |most: &i64| GRID.partition_point(|value| value < most).min(GRID.len() - 1);
        Ok(Self { forms, last: all_most.iter().map(last).collect(), most: all_most, valid, running })
    }

    fn bound(
        &self,
        size: usize,
        position: usize,
        compare: fn(&Aff, &Aff) -> polyloom_presburger::Result<Set>,
    ) -> Result<Set> {
        Ok(compare(
            &self.forms[size],
            &Aff::from_constant(&Space::unit(), GRID[position].min(self.most[size])),
        )?)
    }

    /// Parameters with these sizes, or else with the least sizes above them that are valid.
    pub fn point(&self, cell: &Cell) -> Result<Option<Point>> {
        let all = |compare| {
            let mut bounds = cell.iter().enumerate().map(|(size, at)| self.bound(size, *at, compare));
            bounds.try_fold(Set::universe(&Space::unit()), |all, bound| {
                Ok::<_, crate::Error>(all.intersect(&bound?)?)
            })
        };
        let exact = all(Aff::eq_set)?;
        let mut found = self.running.intersect(&exact)?.sample_point()?;
        if found.is_none() {
            found = self.valid.intersect(&exact)?.sample_point()?;
        }
        if found.is_none() {
            let above = self.valid.intersect(&all(Aff::ge_set)?)?;
            let sum = self.forms.iter().try_fold(Aff::zero(&Space::unit()), |sum, form| sum.add(form))?;
            if let Optimum::Finite(least) = above.min_val(&sum)? {
                let least = Aff::from_constant(&Space::unit(), least.to_integer());
                found = above.intersect(&sum.eq_set(&least)?)?.sample_point()?;
            }
        }
        Ok(found.map(Point::from))
    }

    /// Each size without its constant, and that function as C would write it: `n`, or `last - first`.
    pub fn named(&self) -> Result<Vec<(String, Aff)>> {
        let name = |form: &Aff| {
            let (form, anything) = (form.set_constant(0), Set::universe(&Space::unit()));
            let text = polyloom_astgen::parameter_value(&form.clone().into(), &anything);
            Ok((text.map_err(polyloom_scop::Error::from)?.to_string(), form))
        };
        self.forms.iter().map(name).collect()
    }

    /// The parameters for which sizes or parameters of these names have these values.
    pub fn with_values<'a>(&self, values: impl IntoIterator<Item = (&'a String, &'a i64)>) -> Result<Set> {
        let (named, mut set) = (self.named()?, Set::universe(&Space::unit()));
        for (name, value) in values {
            let size = named.iter().find(|(known, _)| known == name).map(|(_, form)| form.clone());
            let form = size.unwrap_or_else(|| Aff::param(&Space::unit(), &Id::new(name)));
            set = set.intersect(&form.eq_set(&Aff::from_constant(&Space::unit(), *value))?)?;
        }
        Ok(set)
    }

    /// The same, if there is a value for each size and for nothing else.
    pub fn exactly(&self, values: &BTreeMap<String, i64>) -> Result<Option<Set>> {
        let named = self.named()?;
        let fits = named.len() == values.len() && named.iter().all(|(name, _)| values.contains_key(name));
        fits.then(|| self.with_values(values)).transpose()
    }

    /// The parameters whose sizes lie between two cells. The ends of the grid stand for all beyond them.
    pub fn between(&self, low: &Cell, high: &Cell) -> Result<Set> {
        let mut set = Set::universe(&Space::unit());
        for size in 0..self.forms.len() {
            if low[size] > 0 {
                set = set.intersect(&self.bound(size, low[size], Aff::ge_set)?)?;
            }
            if high[size] < self.last[size] {
                set = set.intersect(&self.bound(size, high[size] + 1, Aff::lt_set)?)?;
            }
        }
        Ok(set)
    }
}
