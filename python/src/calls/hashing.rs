//! Hashes that depend on what a value means, and not on how it is written.
//!
//! Equal values may differ in their constraints, in the order of their parameters, and in unused
//! parameters and empty parts. None of that shows in the answer to a question about points, so a
//! hash is made of such answers. Parts are summed, and one that says nothing counts as 0.

use std::hash::{DefaultHasher, Hash, Hasher};

use num_traits::Zero;
use polyloom::presburger::*;

use crate::table::{Table, calls};

pub fn add(table: &mut Table) {
    calls!(table, Released, {
        hash(a: &UnionSet) => total(a.sets().iter().map(of_set));
        hash(a: &UnionMap) => total(a.wrap().sets().iter().map(of_set));
        hash(a: &UnionPwMultiAff) => of_function(a);
        hash(a: &MultiUnionPwAff) =>
            total(a.elements().iter().map(|output| of_function(&output.clone().into())));
        hash(a: &UnionPwQPolynomial) => total(a.functions().iter().map(of_polynomial));
    });
}

fn hashed(answers: impl Hash) -> usize {
    let mut hasher = DefaultHasher::new();
    answers.hash(&mut hasher);
    hasher.finish() as usize
}

fn total(mut parts: impl Iterator<Item = Result<usize>>) -> Result<usize> {
    parts.try_fold(0, |sum: usize, part| Ok(sum.wrapping_add(part?)))
}

/// The value at which a parameter is probed. It is large enough for most loops to run.
fn probe(parameter: &Id) -> Int {
    Int::from(100 + hashed(parameter.name()) % 100)
}

fn bounds(set: &Set, position: usize) -> Result<[Optimum<Int>; 2]> {
    Ok([set.dim_min_val(position)?, set.dim_max_val(position)?])
}

/// The tuple and the bounding box at the probe; failing a box, the bounds of the parameters.
fn of_set(set: &Set) -> Result<usize> {
    let (parameters, n_dim) = (set.space().param_ids(), set.dim(Dim::Set));
    let mut probed = set.clone();
    for (position, id) in parameters.iter().enumerate() {
        probed = probed.fix(Dim::Param, position, probe(id))?;
    }
    let tuple = (set.tuple_id(), n_dim);
    if n_dim > 0 && !probed.is_empty()? {
        let sides = (0..n_dim).map(|position| bounds(&probed, position));
        return Ok(hashed((tuple, sides.collect::<Result<Vec<_>>>()?)));
    }
    if set.is_empty()? {
        return Ok(0);
    }
    let lifted = set.move_dims(Dim::Set, 0, Dim::Param, 0, parameters.len())?;
    let bounded = parameters.iter().enumerate().map(|(position, id)| {
        let sides = bounds(&lifted, position)?;
        Ok(if sides.iter().all(|side| *side == Optimum::Unbounded) { 0 } else { hashed((id, sides)) })
    });
    Ok(hashed((tuple, total(bounded)?)))
}

fn probe_point(domain: &Space) -> Result<Point> {
    let coordinates = (0..domain.dim(Dim::Set)).map(|position| Int::from(37 + 10 * position));
    Point::new(domain, domain.param_ids().iter().map(probe).chain(coordinates))
}

/// The values at the probe. Positions do not count, so a tuple hashes as its outputs do.
fn of_function(function: &UnionPwMultiAff) -> Result<usize> {
    total(function.pw_multi_affs().iter().map(|member| {
        let point = probe_point(&member.domain_space())?;
        total(
            (0..member.dim(Dim::Out))
                .map(|position| Ok(member.at(position)?.eval(&point)?.map_or(0, hashed))),
        )
    }))
}

fn of_polynomial(polynomial: &PwQPolynomial) -> Result<usize> {
    let value = polynomial.eval(&probe_point(polynomial.domain_space())?)?;
    Ok(if value.is_zero() { 0 } else { hashed(value) })
}
