//! The vertices and rays of polyhedra.

use super::{BasicSet, MultiAff, Set};
use crate::arith::{Matrix, Vector};
use crate::conjunct::{Conjunct, Expr, Parts, coalesce};
use crate::function::Multi;
use crate::polytope::{Decomposition, on_parameters, recession_cone};
use crate::relation::Relation;
use crate::solve::generators;
use crate::{Error, Int, Rational, Result};

/// A polyhedron as the convex hull of its vertices, plus the cone of its rays and lines.
///
/// The coordinates are the parameters, then the dimensions. Where there are lines, a vertex is any
/// one point of a smallest face.
///
/// ```
/// # use polyloom_presburger::BasicSet;
/// let wedge: BasicSet = "{ [x, y] : 0 <= 2y <= x - 1 }".parse()?;
/// let generators = wedge.generators()?;
/// assert_eq!((generators.vertices().len(), generators.rays().len()), (1, 2));
/// assert!(generators.rays().iter().any(|ray| *ray == [2, 1]));
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Generators {
    rays: Vec<Vec<Int>>,
    lines: Vec<Vec<Int>>,
}

impl Generators {
    /// The vertices. There is none exactly if there is no rational point.
    pub fn vertices(&self) -> Vec<Vec<Rational>> {
        let divided = |ray: &Vec<Int>| {
            ray[1..].iter().map(|entry| Rational::new(entry.clone(), ray[0].clone())).collect()
        };
        self.rays.iter().filter(|ray| !ray[0].is_zero()).map(divided).collect()
    }

    /// The extreme directions in which it has no end.
    pub fn rays(&self) -> Vec<&[Int]> {
        self.rays.iter().filter(|ray| ray[0].is_zero()).map(|ray| &ray[1..]).collect()
    }

    /// A basis of the directions in which it has no end either way.
    pub fn lines(&self) -> Vec<&[Int]> {
        self.lines.iter().map(|line| &line[1..]).collect()
    }

    /// The vertices and the rays, each after one more entry: the denominator of a vertex, or 0.
    ///
    /// An affine function is not negative on the polyhedron exactly if its row, with the constant
    /// first, has no negative product with these, and is orthogonal to the
    /// [`homogeneous_lines`](Self::homogeneous_lines).
    pub fn homogeneous_rays(&self) -> &[Vec<Int>] {
        &self.rays
    }

    /// The lines, each after a 0.
    pub fn homogeneous_lines(&self) -> &[Vec<Int>] {
        &self.lines
    }
}

/// The vertices of a polyhedron as functions of the parameters.
///
/// ```
/// # use polyloom_presburger::BasicSet;
/// let range: BasicSet = "[n] -> { [i] : 0 <= i <= 9 and 2i <= n }".parse()?;
/// let found = range.vertices()?;
/// assert_eq!((found.vertices.len(), found.chambers.len()), (3, 2));
/// assert!(found.vertices.iter().any(|vertex| vertex.coordinates.to_string() == "[n] -> { [(n/2)] }"));
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Vertices {
    /// Each is a vertex in some chamber.
    pub vertices: Vec<Vertex>,
    /// Disjoint. Together they hold the parameters for which there is a vertex.
    pub chambers: Vec<Chamber>,
}

/// A vertex that moves with the parameters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Vertex {
    /// The parameters for which it is a vertex.
    pub domain: BasicSet,
    /// Its rational coordinates.
    pub coordinates: MultiAff,
}

/// Parameters for which a polyhedron has the same vertices. On its border, some may coincide.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Chamber {
    /// A parameter set.
    pub domain: Set,
    /// Positions in [`Vertices::vertices`], in increasing order.
    pub vertices: Vec<usize>,
}

impl BasicSet {
    /// The vertices, rays and lines of the rational polyhedron that the constraints define, after
    /// [`remove_divs`](Self::remove_divs). Parameters count as dimensions.
    pub fn generators(&self) -> Result<Generators> {
        let Some(part) = self.0.remove_divs()?.parts.pop() else {
            return Ok(Generators::default());
        };
        let cone = generators(part.system())?;
        if cone.inequalities.rows().all(|ray| ray.sign(0) == 0) {
            return Ok(Generators::default());
        }
        let listed = |rows: &Matrix| rows.rows().map(|row| row.iter().collect()).collect();
        Ok(Generators { rays: listed(&cone.inequalities), lines: listed(&cone.equalities) })
    }

    /// The vertices of the rational polyhedron that the constraints define, for all integer values
    /// of the parameters. An error if there is an existential, or a floor of a dimension.
    pub fn vertices(&self) -> Result<Vertices> {
        let (space, mut found) = (&self.0.space, Vertices::default());
        let Some(part) = self.0.parts.first() else {
            return Ok(found);
        };
        let (n_param, n_var) = (space.params.len(), space.n_var());
        let moves = part.locals.dependent_columns(n_param..n_var);
        if part.locals.has_existentials() || moves[1 + n_var..].contains(&true) {
            return Err(Error::invalid(
                "only a set without existentials and floors of its dimensions has vertices",
            ));
        }
        let columns: Vec<usize> = (1 + n_param..=n_var).collect();
        let (mut rows, mut context) = (Matrix::new(part.width()), Conjunct::over(part.locals.clone()));
        for row in part.half_spaces().rows() {
            if row.slice(1 + n_param..1 + n_var).is_zero() { &mut context.inequalities } else { &mut rows }
                .push(row);
        }
        if !recession_cone(&rows, &columns)?.equalities.is_empty() {
            return Ok(found);
        }
        let Decomposition { vertices, chambers } = Decomposition::new(&context, &rows, &columns)?;

        // Where more facets meet than there are dimensions, several of those vertices are one.
        let (mut numbers, mut distinct) = (Vec::new(), Vec::<&[(Vector, Int)]>::new());
        for vertex in &vertices {
            crate::tick(1 + distinct.len() as u64 / 16)?;
            let is_same = |known: &&[(Vector, Int)]| {
                known.iter().zip(&vertex.coordinates).all(|(a, b)| a.0.row() == b.0.row() && a.1 == b.1)
            };
            numbers.push(distinct.iter().position(is_same).unwrap_or(distinct.len()));
            if numbers.last() == Some(&distinct.len()) {
                distinct.push(&vertex.coordinates);
                found.vertices.push(self.vertex_at(part, &vertex.coordinates)?);
            }
        }
        for chamber in chambers {
            let mut vertices: Vec<usize> = chamber.vertices.iter().map(|&vertex| numbers[vertex]).collect();
            vertices.sort_unstable();
            vertices.dedup();
            let mut parts: Parts = on_parameters(&chamber.domain, n_param).into_part()?.into_iter().collect();
            if let Some(twin) = found.chambers.iter().position(|known| known.vertices == vertices) {
                parts.extend(found.chambers.swap_remove(twin).domain.0.parts);
            }
            found.chambers.push(Chamber {
                domain: Set(Relation { space: space.params(), parts: coalesce(&parts)? }),
                vertices,
            });
        }
        Ok(found)
    }

    fn vertex_at(&self, part: &Conjunct, coordinates: &[(Vector, Int)]) -> Result<Vertex> {
        let (space, mut active, mut values) = (&self.0.space, part.clone(), Vec::new());
        let n_param = space.params.len();
        let to_parameters: Vec<usize> =
            (0..=part.n_var()).map(|column| if column > n_param { 0 } else { column }).collect();
        for (column, (numerator, denominator)) in (1 + n_param..).zip(coordinates) {
            let mut equality = numerator.clone();
            equality.set(column, -denominator);
            active.equalities.eliminate_column(column, equality.row());
            active.inequalities.eliminate_column(column, equality.row());
            values.push(
                Expr::new(part.locals.clone(), numerator.clone(), denominator.clone())
                    .rearranged(&to_parameters, n_param),
            );
        }
        Ok(Vertex {
            domain: BasicSet(Relation::of(on_parameters(&active, n_param).irredundant()?, space.params())),
            coordinates: MultiAff(Multi { space: space.clone(), exprs: values }),
        })
    }
}
