//! From the points of a set to the cells of a small grid.

use polyloom_presburger::{Aff, Dim, Id, Int, Map, MultiAff, Optimum, Set, Space};

use super::{Error, MAX_SIDE, Result, View};

/// Steps to the right and upwards from the corner of the grid.
pub(super) type Cell = [i64; 2];

pub(super) struct Axis {
    pub name: String,
    /// The coordinate of the first cell.
    pub first: Int,
    pub cells: i64,
}

/// A view of one set.
pub(super) struct Plane {
    /// The name of the set, and the values of the view.
    pub caption: String,
    pub axes: [Axis; 2],
    /// From the points in view to their cells, for the parameters' values.
    placement: Map,
    /// The parameters that have a value.
    fixed: Vec<Id>,
}

impl Plane {
    pub fn new(set: &Set, view: &View) -> Result<Self> {
        let space = set.space();
        let name = |position| space.dim_id(Dim::Set, position).map_or(format!("i{position}"), Id::to_string);
        let names: Vec<String> = (0..space.dim(Dim::Set)).map(name).collect();
        let (mut shown, mut fixed) = (set.clone(), Vec::new());
        for (name, value) in &view.values {
            if let Some(position) = names.iter().position(|known| known == name) {
                shown = shown.fix(Dim::Set, position, value)?;
            } else if let Some(position) = space.find_dim_by_name(Dim::Param, name) {
                shown = shown.fix(Dim::Param, position, value)?;
                fixed.push(space.param_ids()[position].clone());
            } else {
                return Err(Error::new(format!("`{name}` is no parameter or dimension of {space}")));
            }
        }
        let positions = axis_positions(&names, view)?;
        let closed = without_parameters(&shown, &fixed)?;
        let axes = [axis(&closed, &names, positions[0])?, axis(&closed, &names, positions[1])?];
        let offset = |side: usize| {
            Aff::var(space, Dim::Set, positions[side])
                .map(|coordinate| coordinate.add_constant(-&axes[side].first))
        };
        let to_cells = Space::map_from_domain_and_range(space, &Space::set(2))?;
        let placement =
            MultiAff::new(&to_cells, &[offset(0)?, offset(1)?])?.to_map()?.intersect_domain(&shown)?;
        Ok(Self { caption: caption(set, view), axes, placement, fixed })
    }

    /// Whether the values of the view satisfy `condition`, for some values of the other parameters.
    pub fn admits(&self, condition: &Set) -> Result<bool> {
        Ok(!self.placement.intersect_params(condition)?.is_empty()?)
    }

    /// The cells of those of `points` that are in view.
    pub fn cells(&self, points: &Set) -> Result<Vec<Cell>> {
        let cells = without_parameters(&points.apply(&self.placement)?, &self.fixed)?;
        Ok(cells.points()?.iter().map(|point| cell(point.coordinates(Dim::Set))).collect())
    }

    /// Each cell with the least image of its points.
    pub fn least_images(&self, map: &Map) -> Result<Vec<(Cell, Vec<Int>)>> {
        let images = without_parameters(&map.apply_domain(&self.placement)?.wrap(), &self.fixed)?;
        let points = images.unwrap()?.lexmin()?.wrap().points()?;
        let split = |values: &[Int]| (cell(values), values[2..].to_vec());
        Ok(points.iter().map(|point| split(point.coordinates(Dim::Set))).collect())
    }

    /// Visits the pairs of different cells that `map` relates. They are listed for one cell at a
    /// time, so that the visitor can stop before there are too many.
    pub fn for_each_pair(&self, map: &Map, mut visit: impl FnMut([Cell; 2]) -> Result<()>) -> Result<()> {
        let pairs = map.apply_domain(&self.placement)?.apply_range(&self.placement)?;
        let pairs = without_parameters(&pairs.wrap(), &self.fixed)?.coalesce()?;
        for source in pairs.unwrap()?.domain()?.points()? {
            let from = cell(source.coordinates(Dim::Set));
            for pair in pairs.fix(Dim::Set, 0, from[0])?.fix(Dim::Set, 1, from[1])?.points()? {
                let to = cell(&pair.coordinates(Dim::Set)[2..]);
                if to != from {
                    visit([from, to])?;
                }
            }
        }
        Ok(())
    }
}

fn cell(values: &[Int]) -> Cell {
    [0, 1].map(|side| values[side].to_i64().expect("a cell lies in the grid"))
}

/// Removes the parameters of a set in which those that are `fixed` have one value.
fn without_parameters(set: &Set, fixed: &[Id]) -> Result<Set> {
    let open = fixed.iter().try_fold(set.clone(), |set, id| set.project_out_param(id))?.drop_unused_params();
    match open.space().param_ids() {
        [] => Ok(open),
        [one] => Err(Error::new(format!("the parameter `{one}` needs a value"))),
        many => Err(Error::new(format!("the parameters {} need values", listed(many)))),
    }
}

fn axis_positions(names: &[String], view: &View) -> Result<[usize; 2]> {
    let Some([right, up]) = &view.axes else {
        let mut free = (0..names.len()).filter(|&at| view.values.iter().all(|(name, _)| *name != names[at]));
        let both = free.next().zip(free.next());
        return both
            .map(Into::into)
            .ok_or_else(|| Error::new("a picture needs two dimensions without a value"));
    };
    let position = |wanted: &String| {
        let unknown = || Error::new(format!("`{wanted}` is none of the dimensions {}", listed(names)));
        names.iter().position(|name| name == wanted).ok_or_else(unknown)
    };
    if right == up {
        return Err(Error::new("the two axes must differ"));
    }
    Ok([position(right)?, position(up)?])
}

fn axis(set: &Set, names: &[String], position: usize) -> Result<Axis> {
    let name = names[position].clone();
    match (set.dim_min_val(position)?, set.dim_max_val(position)?) {
        (Optimum::Finite(first), Optimum::Finite(last)) => {
            match (&last - &first + 1).to_i64().filter(|&cells| cells <= MAX_SIDE as i64) {
                Some(cells) => Ok(Axis { name, first, cells }),
                None => Err(Error::new(format!(
                    "`{name}` runs from {first} to {last}, but a side may have at most {MAX_SIDE} points"
                ))),
            }
        }
        (Optimum::Empty, _) => Err(Error::new("there is no point to draw")),
        _ => Err(Error::new(format!("`{name}` is unbounded"))),
    }
}

fn caption(set: &Set, view: &View) -> String {
    let values: Vec<_> = view.values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    match set.tuple_id() {
        Some(id) if values.is_empty() => id.to_string(),
        Some(id) => format!("{id} at {}", values.join(", ")),
        None => values.join(", "),
    }
}

fn listed(names: &[impl std::fmt::Display]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
