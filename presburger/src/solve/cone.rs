//! Polyhedral cones: recession directions, and the double description method.

use std::ops::Range;

use super::{System, Tableau};
use crate::arith::{Matrix, Row, Vector};
use crate::{Int, Result, tick};

/// For each inequality, whether it is constant on every ray of the recession cone in `columns`.
///
/// Some ray increases all the other inequalities at once.
pub(crate) fn bounded_rows(inequalities: &Matrix, columns: Range<usize>) -> Result<Vec<bool>> {
    let mut cone = Tableau::new(columns.len(), inequalities.height());
    for row in inequalities.rows() {
        let mut homogeneous = Vector::zero(1);
        homogeneous.extend(row.slice(columns.clone()));
        cone.add_inequality(homogeneous.row())?;
    }
    (0..cone.n_slack()).map(|slack| cone.is_tight(slack)).collect()
}

/// An extreme ray, with one bit for each inequality so far that is zero on it.
struct Ray {
    direction: Vector,
    tight: Vec<u64>,
}

/// The lines and extreme rays of the cone that homogeneous constraints define (Motzkin's method).
///
/// By duality, the same call turns lines and rays into equalities and facets.
pub(crate) fn dual_cone(cone: &System) -> Result<System> {
    let width = cone.equalities.width();
    let mut lines: Vec<Vector> = (0..width).map(|axis| Vector::term(width, axis, 1)).collect();
    for equality in cone.equalities.rows() {
        tick(lines.len() as u64)?;
        take_crossing_line(&mut lines, equality);
    }
    let mut rays: Vec<Ray> = Vec::new();
    let mut seen = vec![0_u64; cone.inequalities.height().div_ceil(64)];
    for (index, inequality) in cone.inequalities.rows().enumerate() {
        tick((lines.len() + rays.len()) as u64)?;
        if let Some(line) = take_crossing_line(&mut lines, inequality) {
            rays.iter_mut().for_each(|ray| project(&mut ray.direction, &line, inequality));
            rays.push(Ray { direction: line, tight: seen.clone() });
        } else {
            rays = cut(rays, inequality)?;
        }
        let (word, bit) = (index / 64, 1 << (index % 64));
        seen[word] |= bit;
        for ray in rays.iter_mut().filter(|ray| inequality.dot(ray.direction.row()).is_zero()) {
            ray.tight[word] |= bit;
        }
    }
    let mut dual = System { equalities: Matrix::new(width), inequalities: Matrix::new(width) };
    lines.iter().for_each(|line| _ = dual.equalities.push(line.row()));
    rays.iter().for_each(|ray| _ = dual.inequalities.push(ray.direction.row()));
    Ok(dual)
}

/// The lines, and the vertices and rays, of a polyhedron. Each has a first entry that is the
/// denominator of a vertex, and zero for a direction.
pub(crate) fn generators(mut polyhedron: System) -> Result<System> {
    let last = polyhedron.inequalities.push(Vector::term(1, 0, 1).row());
    polyhedron.inequalities.swap_rows(0, last);
    dual_cone(&polyhedron)
}

/// Removes a line on which `constraint` grows, and makes the constraint zero on the others.
fn take_crossing_line(lines: &mut Vec<Vector>, constraint: Row) -> Option<Vector> {
    let crossing = lines.iter().position(|line| !constraint.dot(line.row()).is_zero())?;
    let mut line = lines.swap_remove(crossing);
    if constraint.dot(line.row()).is_negative() {
        line.negate();
    }
    lines.iter_mut().for_each(|other| project(other, &line, constraint));
    Some(line)
}

/// Moves `vector` along `along`, on which `constraint` is positive, to where it is zero.
fn project(vector: &mut Vector, along: &Vector, constraint: Row) {
    let value = constraint.dot(vector.row());
    if !value.is_zero() {
        vector.combine(&constraint.dot(along.row()), along.row(), &-value);
        vector.divide(&vector.row().gcd().max(Int::ONE));
    }
}

/// The extreme rays after a cut: those inside, and one on each edge that crosses it.
fn cut(mut rays: Vec<Ray>, inequality: Row) -> Result<Vec<Ray>> {
    let signs: Vec<i32> = rays.iter().map(|ray| inequality.dot(ray.direction.row()).sign()).collect();
    let with_sign = |sign| signs.iter().enumerate().filter(move |(_, s)| **s == sign).map(|(at, _)| at);
    let mut crossings = Vec::new();
    for outside in with_sign(-1) {
        for inside in with_sign(1) {
            tick(1 + rays.len() as u64 / 64)?;
            let tight: Vec<u64> =
                rays[inside].tight.iter().zip(&rays[outside].tight).map(|(a, b)| a & b).collect();
            // Two rays span an edge unless a third lies on all the facets that they share.
            let on_face =
                |ray: &&Ray| ray.tight.iter().zip(&tight).all(|(own, shared)| own & shared == *shared);
            if rays.iter().filter(on_face).nth(2).is_none() {
                let mut direction = rays[outside].direction.clone();
                project(&mut direction, &rays[inside].direction, inequality);
                crossings.push(Ray { direction, tight });
            }
        }
    }
    let mut signs = signs.iter();
    rays.retain(|_| signs.next().is_some_and(|sign| *sign >= 0));
    rays.append(&mut crossings);
    Ok(rays)
}
