//! The vertices of a polyhedron whose facets move with parameters, and their chambers
//! (Loechner and Wilde, 1997).
//!
//! Inequality `i` is relaxed by `e^(i + 1)`, for an `e` that is positive and as small as need be.
//! That adds no integer point, and makes the polyhedron simple for every value of the parameters:
//! a vertex is exactly as many independent facets as there are variables, and its cone needs no
//! triangulation. Such a vertex is *active* where it satisfies the other inequalities. That is a
//! conjunction on the parameters, in which the sign of the leading power of `e` settles each tie.
//!
//! A *chamber* is where all the vertices that are active at one point are active. No other vertex
//! is active anywhere in it, so the chambers are convex and disjoint, with no shared walls, and
//! together they hold the integer parameters for which the polyhedron has a rational point.

use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::{Columns, Conjunct, Probe};
use crate::solve::{Slack, System, Tableau, dual_cone};
use crate::{Int, Result, tick};

pub(crate) struct Vertex {
    /// The inequalities that meet in it.
    pub facets: Vec<usize>,
    /// For each variable, a row on the parameters and its positive denominator.
    pub coordinates: Vec<(Vector, Int)>,
    /// The inequalities on the parameters under which it is active.
    activity: Matrix,
}

pub(crate) struct Chamber {
    pub domain: Conjunct,
    /// The numbers of the active vertices.
    pub vertices: Vec<usize>,
}

/// The chambers that hold an integer point, and the vertices that are active in any.
pub(crate) struct Decomposition {
    pub vertices: Vec<Vertex>,
    pub chambers: Vec<Chamber>,
}

impl Decomposition {
    /// For the polyhedron that `rows` define in `columns`, which must hold no line. The other
    /// columns are parameters, which satisfy `context`.
    pub fn new(context: &Conjunct, rows: &Matrix, columns: &[usize]) -> Result<Self> {
        let mut inhabited = context.clone();
        inhabited.inequalities.append(&shadow(rows, columns)?);
        let root = Probe::new(inhabited)?;
        let mut tableau = root.tableau.clone();
        tableau.add_all(&Matrix::new(rows.width()), rows)?;
        let candidates = vertices(tableau, rows, columns)?;

        let (mut found, mut uncovered) = (Vec::<(Vec<usize>, Matrix)>::new(), vec![root.fork()?]);
        while let Some(mut region) = uncovered.pop() {
            let Some(point) = region.point()? else {
                continue;
            };
            tick(1 + (candidates.len() + found.len()) as u64 / 4)?;
            let is_active =
                |&at: &usize| candidates[at].activity.rows().all(|row| !row.eval(&point).is_negative());
            let active: Vec<usize> = (0..candidates.len()).filter(is_active).collect();
            let at = found.iter().position(|(known, _)| *known == active).unwrap_or(found.len());
            if at == found.len() {
                let walls =
                    walls(&root.tableau, active.iter().map(|&at| &candidates[at].activity), rows.width())?;
                found.push((active, walls));
            }
            for wall in found[at].1.rows() {
                if !region.tableau.implies(wall)? {
                    let mut beyond = region.fork()?;
                    beyond.add_inequality(wall.complement().row())?;
                    uncovered.push(beyond);
                    region.add_inequality(wall)?;
                }
            }
        }

        let mut used: Vec<usize> = found.iter().flat_map(|(active, _)| active).copied().collect();
        used.sort_unstable();
        used.dedup();
        let chamber = |(active, walls): (Vec<usize>, Matrix)| {
            let mut domain = root.conjunct.clone();
            domain.inequalities.append(&walls);
            Chamber {
                domain,
                vertices: active.iter().map(|at| used.partition_point(|other| other < at)).collect(),
            }
        };
        let chambers = found.into_iter().map(chamber).collect();
        let is_used = |(at, vertex)| used.binary_search(&at).is_ok().then_some(vertex);
        Ok(Self { vertices: candidates.into_iter().enumerate().filter_map(is_used).collect(), chambers })
    }
}

/// The lines, as equalities, and the rays of the polyhedron that `rows` define in `columns`.
pub(crate) fn recession_cone(rows: &Matrix, columns: &[usize]) -> Result<System> {
    let mut inequalities = Matrix::with_capacity(rows.height(), columns.len());
    for row in rows.rows() {
        inequalities.push(columns.iter().map(|&column| row.get(column)).collect::<Vector>().row());
    }
    dual_cone(&System { equalities: Matrix::new(columns.len()), inequalities })
}

pub(crate) fn is_bounded(rows: &Matrix, columns: &[usize]) -> Result<bool> {
    let directions = recession_cone(rows, columns)?;
    Ok(directions.equalities.is_empty() && directions.inequalities.is_empty())
}

/// The conditions for a rational point: by Farkas' lemma, the sums of rows in which `columns` cancel.
fn shadow(rows: &Matrix, columns: &[usize]) -> Result<Matrix> {
    let mut equalities = Matrix::new(rows.height());
    for &column in columns {
        equalities.push(rows.rows().map(|row| row.get(column)).collect::<Vector>().row());
    }
    let inequalities = Matrix::selection(0..rows.height(), rows.height());
    let mut shadow = Matrix::new(rows.width());
    for multipliers in dual_cone(&System { equalities, inequalities })?.inequalities.rows() {
        let at = shadow.push_zero();
        multipliers
            .terms()
            .for_each(|(row, multiplier)| shadow.combine(at, &Int::ONE, rows.row(row), &multiplier));
        if !shadow.tighten_row(at) && shadow.sign(at, 0) >= 0 {
            shadow.truncate(at);
        }
    }
    Ok(shadow)
}

/// The inequalities of all `activities` that are not redundant within `context`.
fn walls<'a>(
    context: &Tableau,
    activities: impl Iterator<Item = &'a Matrix>,
    width: usize,
) -> Result<Matrix> {
    let (mut tableau, mut walls) = (context.clone(), Matrix::new(width));
    for row in activities.flat_map(Matrix::rows) {
        if !walls.rows().any(|wall| wall == row) && !tableau.implies(row)? {
            tableau.add_inequality(row)?;
            walls.push(row);
        }
    }
    let slacks = context.n_slack()..context.n_slack() + walls.height() as Slack;
    let redundant = slacks.map(|slack| tableau.remove_if_redundant(slack)).collect::<Result<Vec<bool>>>()?;
    walls.retain(|at, _| !redundant[at]);
    Ok(walls)
}

/// Some facets that meet, on the way to a vertex.
struct Face {
    facets: Vec<usize>,
    /// The points of the face, for all parameters.
    tableau: Tableau,
    /// The inequalities, then the variables, without the variables that the facets have eliminated.
    /// They have one more column for each power of `e`, and one for the factor of a variable.
    system: Matrix,
}

/// The vertices that may be active somewhere, by a search over the faces that are not empty.
fn vertices(tableau: Tableau, rows: &Matrix, columns: &[usize]) -> Result<Vec<Vertex>> {
    let (n_row, width) = (rows.height(), rows.width());
    let mut system = rows.clone();
    system.widen(width + n_row + 1);
    (0..n_row).for_each(|row| system.set(row, width + row, Int::ONE));
    for &column in columns {
        let at = system.push(Vector::term(width, column, 1).row());
        system.set(at, width + n_row, Int::ONE);
    }
    let (mut pending, mut vertices) = (vec![Face { facets: Vec::new(), tableau, system }], Vec::new());
    if columns.is_empty() {
        return Ok(vertex(Vec::new(), &pending[0].system, n_row).into_iter().collect());
    }
    while let Some(face) = pending.pop() {
        let n_missing = columns.len() - face.facets.len();
        for facet in face.facets.last().map_or(0, |last| last + 1)..(n_row + 1).saturating_sub(n_missing) {
            let pivot = face.system.row(facet);
            let Some(&column) = columns.iter().find(|&&column| pivot.sign(column) != 0) else {
                continue;
            };
            tick(face.system.cost() + face.tableau.cost())?;
            let mut tableau = None;
            if n_missing > 1 {
                let tableau = tableau.insert(face.tableau.clone());
                tableau.add_equality(rows.row(facet))?;
                if tableau.is_empty() {
                    continue;
                }
            }
            let (mut facets, mut system) = (face.facets.clone(), face.system.clone());
            facets.push(facet);
            system.eliminate_column(column, pivot);
            (0..system.height()).for_each(|row| system.reduce_row(row));
            match tableau {
                Some(tableau) => pending.push(Face { facets, tableau, system }),
                None => vertices.extend(vertex(facets, &system, n_row)),
            }
        }
    }
    Ok(vertices)
}

/// Reads a vertex off the system of its face, unless it plainly is never active.
fn vertex(facets: Vec<usize>, system: &Matrix, n_row: usize) -> Option<Vertex> {
    let width = system.width() - n_row - 1;
    let mut activity = Matrix::new(width);
    for row in system.rows().take(n_row) {
        let at = activity.push(row.slice(0..width));
        if row.tail(width).terms().next().is_some_and(|(_, leading)| leading.is_negative()) {
            activity.add_at(at, 0, &Int::MINUS_ONE);
        }
        if !activity.tighten_row(at) {
            if activity.sign(at, 0) < 0 {
                return None;
            }
            activity.truncate(at);
        }
    }
    let coordinate = |row: Row| (row.slice(0..width).to_vector(), row.get(width + n_row));
    Some(Vertex { facets, coordinates: system.rows().skip(n_row).map(coordinate).collect(), activity })
}

/// A conjunct that uses only its first `n_param` variables, on those alone.
pub(crate) fn on_parameters(conjunct: &Conjunct, n_param: usize) -> Conjunct {
    let columns: Columns =
        (0..=conjunct.n_var()).map(|column| if column > n_param { 0 } else { column }).collect();
    conjunct.rearranged(&columns, n_param)
}
