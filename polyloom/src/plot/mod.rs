//! Pictures of integer sets and of a statement's iterations, as SVG.
//!
//! ```
//! use polyloom::plot::{self, View};
//!
//! let triangle = "[n] -> { [i, j] : 0 <= j <= i < n }".parse()?;
//! let svg = plot::set(&triangle, &View::new().with_value("n", 6))?;
//! assert!(svg.starts_with("<svg"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod plane;
mod svg;
#[cfg(test)]
mod tests;
mod tiles;

use std::collections::BTreeMap;

use polyloom_presburger::{Id, Int, Map, Set, UnionMap};
use polyloom_schedule_tree::ScheduleTree;
use polyloom_scop::{Origin, Scop};

use plane::{Cell, Plane};

/// The most points along either side of a picture.
pub const MAX_SIDE: usize = 128;
/// The most arrows in a picture.
pub const MAX_ARROWS: usize = 50_000;

/// Which part of a set to draw. Dimensions that are neither axes nor fixed are projected out.
///
/// ```
/// let cube = "[n] -> { [i, j, k] : 0 <= i, j, k and i + j + k < n }".parse()?;
/// let slice = polyloom::plot::View::new().with_axes("k", "i").with_value("n", 9).with_value("j", 2);
/// assert!(polyloom::plot::set(&cube, &slice)?.contains("n = 9, j = 2"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct View {
    axes: Option<[String; 2]>,
    values: Vec<(String, Int)>,
}

impl View {
    /// The first two dimensions that have no value, and no values yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the dimensions that grow to the right and upwards. One without a name is `i0`, `i1`, ...
    pub fn with_axes(self, right: impl Into<String>, up: impl Into<String>) -> Self {
        Self { axes: Some([right.into(), up.into()]), ..self }
    }

    /// Fixes a parameter or a dimension. Each parameter that matters needs a value.
    pub fn with_value(mut self, name: impl Into<String>, value: impl Into<Int>) -> Self {
        let name = name.into();
        self.values.retain(|(other, _)| *other != name);
        self.values.push((name, value.into()));
        self
    }
}

/// Why there is no picture.
///
/// ```
/// let error = polyloom::plot::set(&"{ [i, 0] : i > 0 }".parse()?, &Default::default()).unwrap_err();
/// assert_eq!(error.to_string(), "`i` is unbounded");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    cause: String,
    is_budget_exhausted: bool,
}

type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), is_budget_exhausted: false }
    }

    /// Whether a [`Budget`](polyloom_presburger::Budget) ended the call.
    pub fn is_budget_exhausted(&self) -> bool {
        self.is_budget_exhausted
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self { cause: error.to_string(), is_budget_exhausted: error.is_budget_exhausted() }
    }
}

/// What the picture shows, before it has any measures.
struct Picture {
    plane: Plane,
    points: Vec<Cell>,
    /// Groups of points, each shaded as its convex hull.
    regions: Vec<Vec<Cell>>,
    arrows: BTreeMap<[Cell; 2], Arrow>,
}

/// Why one iteration must precede another.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Arrow {
    Flow,
    /// The value passes through one instance of another statement.
    IndirectFlow,
    /// An anti or output dependence.
    Overwrite,
    /// A pair of a map whose meaning is not known.
    Pair,
}

/// Draws the points of `set`, and shades the convex hull of those in each disjunct.
///
/// # Errors
/// If `view` does not fit the set, if it leaves no point or more than [`MAX_SIDE`] along a side, or
/// if the budget runs out.
pub fn set(set: &Set, view: &View) -> Result<String> {
    Ok(Picture::of_set(set, view)?.to_svg())
}

/// Draws a map from a space to itself, such as a dependence, as arrows between its points.
///
/// ```
/// let skew = "{ [t, i] -> [t + 1, i - 1] : 0 <= t, i < 4 }".parse()?;
/// assert!(polyloom::plot::map(&skew, &Default::default())?.contains("maps to"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`set`], and if the two tuples differ or there are more than [`MAX_ARROWS`] arrows.
pub fn map(map: &Map, view: &View) -> Result<String> {
    let points = map.domain()?.union(&map.range()?)?;
    let plane = Plane::new(&points, view)?;
    let arrows = arrows(&plane, &[(Arrow::Pair, map.clone())])?;
    Ok(Picture { points: plane.cells(&points)?, regions: Vec::new(), arrows, plane }.to_svg())
}

/// Draws the iterations of the statement `name`, and the dependences among them.
///
/// Given a `schedule`, such as that of an optimized version, it also shades the outermost tiles.
/// Where several iterations fall on one point, that point gets the first of their tiles.
///
/// # Errors
/// As for [`set`], and if there is no such statement, if the values break the region's assumptions,
/// or if there are more than [`MAX_ARROWS`] arrows.
pub fn statement(scop: &Scop, name: &str, schedule: Option<&ScheduleTree>, view: &View) -> Result<String> {
    Ok(Picture::of_statement(scop, name, schedule, view)?.to_svg())
}

impl Picture {
    fn of_set(set: &Set, view: &View) -> Result<Self> {
        let plane = Plane::new(set, view)?;
        let disjuncts = set.basic_sets().into_iter().map(|disjunct| plane.cells(&disjunct.into()));
        let regions = disjuncts.collect::<Result<_>>()?;
        Ok(Self { points: plane.cells(set)?, regions, arrows: BTreeMap::new(), plane })
    }

    fn of_statement(scop: &Scop, name: &str, schedule: Option<&ScheduleTree>, view: &View) -> Result<Self> {
        let statement = scop.program.statements.iter().find(|statement| statement.name == name);
        let domain = &statement.ok_or_else(|| Error::new(format!("there is no statement `{name}`")))?.domain;
        let plane = Plane::new(&domain.align_params(scop.context.space()), view)?;
        if !plane.admits(&scop.assumptions)? {
            return Err(Error::new(format!(
                "the model assumes {}, which these values break",
                scop.assumptions
            )));
        }
        let regions =
            schedule.map_or(Ok(Vec::new()), |schedule| tiles::outermost(schedule, domain, &plane))?;
        let arrows = arrows(&plane, &dependences(scop, domain)?)?;
        Ok(Self { points: plane.cells(domain)?, regions, arrows, plane })
    }
}

/// The arrows in view. Of several between two cells, the first kind stays.
fn arrows(plane: &Plane, maps: &[(Arrow, Map)]) -> Result<BTreeMap<[Cell; 2], Arrow>> {
    let mut arrows = BTreeMap::new();
    for (kind, pairs) in maps {
        plane.for_each_pair(pairs, |pair| {
            arrows.entry(pair).or_insert(*kind);
            match arrows.len() {
                ..=MAX_ARROWS => Ok(()),
                _ => Err(Error::new(format!("a picture may have at most {MAX_ARROWS} arrows"))),
            }
        })?;
    }
    Ok(arrows)
}

/// The dependences among `instances`, the most telling kind first.
fn dependences(scop: &Scop, instances: &Set) -> Result<[(Arrow, Map); 3]> {
    let all = polyloom_optimizer::dependences(scop).map_err(|error| Error {
        cause: error.to_string(),
        is_budget_exhausted: error.is_budget_exhausted(),
    })?;
    let own = instances.clone().into();
    let leaving = all.flow.intersect_domain(&own)?.subtract_range(&own)?;
    // An arrow is drawn if any data gives it.
    let surveys = || scop.inputs.iter().filter(|input| matches!(input.origin, Origin::Survey(_)));
    let among = |pairs: &UnionMap| {
        let pairs = pairs.extract_map(&instances.space().map_from_set());
        let is_open = |id: &Id| !instances.space().param_ids().contains(id);
        let mut open = surveys().map(|input| Id::new(&input.name)).filter(is_open);
        open.try_fold(pairs, |pairs, id| pairs.project_out_param(&id))
    };
    Ok([
        (Arrow::Flow, among(&all.flow)?),
        (Arrow::IndirectFlow, among(&leaving.apply_range(&all.flow)?)?),
        (Arrow::Overwrite, among(&all.anti.union(&all.output)?)?),
    ])
}
