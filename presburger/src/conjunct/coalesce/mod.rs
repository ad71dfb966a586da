//! Merging pairs of disjuncts whose union is one conjunct.
//!
//! The cases of Verdoolaege's "Integer Set Coalescing" (2015) are not told apart here. Instead a
//! candidate is built from constraints that hold on both disjuncts, so it contains their union,
//! and is accepted only after a proof that it has no other point. A poor candidate, or a pair that
//! is turned away too early, can cost a merge, never a point.
//!
//! `align.rs` gives two disjuncts the same floors, and `fuse.rs` builds and proves the candidate.

mod align;
mod fuse;

use std::cmp::Ordering;

use num_integer::Integer;
use smallvec::SmallVec;

use super::difference::{as_it_is, is_covered};
use super::strides::stride;
use super::{Conjunct, Part, Parts, Probe};
use crate::arith::{Matrix, Row};
use crate::solve::{Tableau, has_integer_point};
use crate::{Int, Result, tick};

/// The same points, in disjuncts that are not empty, are irredundant, and do not merge.
pub(crate) fn coalesce(parts: &[Part]) -> Result<Parts> {
    if let [only] = parts {
        return Ok(reduced(only)?.map(|(conjunct, _)| conjunct.into()).into_iter().collect());
    }
    let mut done: Vec<Disjunct> = Vec::with_capacity(parts.len());
    'parts: for part in parts {
        tick(1 + done.len() as u64 / 8)?;
        if done.iter().any(|earlier| part.plain_is_subset(&earlier.probe.conjunct)) {
            continue;
        }
        let Some(mut new) = reduced(part)?.map(Disjunct::new).transpose()? else {
            continue;
        };
        let mut at = done.len();
        while at > 0 {
            at -= 1;
            match merge(&mut done[at], &mut new)? {
                None => {}
                Some(Merged::First) => continue 'parts,
                Some(Merged::Second) => _ = done.remove(at),
                Some(Merged::Fused(both)) => {
                    done.remove(at);
                    let both = both.reduced()?.expect("it contains two disjuncts that are not empty");
                    (new, at) = (Disjunct::new(both)?, done.len());
                }
            }
        }
        done.push(new);
    }
    Ok(done.into_iter().map(|disjunct| disjunct.probe.conjunct.into()).collect())
}

/// As [`Conjunct::reduced`], but `None` if there is no integer point.
fn reduced(conjunct: &Conjunct) -> Result<Option<(Conjunct, Option<Tableau>)>> {
    Ok(match conjunct.clone().reduced()? {
        Some((conjunct, Some(tableau))) if !has_integer_point(&tableau, || conjunct.system())? => None,
        reduced => reduced,
    })
}

enum Merged {
    /// The first contains the second.
    First,
    Second,
    Fused(Conjunct),
}

fn merge(first: &mut Disjunct, second: &mut Disjunct) -> Result<Option<Merged>> {
    tick(1)?;
    if first.plain_is_apart(second) {
        return Ok(None);
    }
    // Existentials are paired by position: a union that is exact with them is so without.
    if first.probe.conjunct.locals == second.probe.conjunct.locals
        && first.stride.is_one()
        && second.stride.is_one()
    {
        return fuse::fuse(first, second);
    }
    let fused = match align::aligned(first, second)? {
        Some([mut first, mut second]) => fuse::fuse(&mut first, &mut second)?,
        None => None,
    };
    // Between its strides, a disjunct may stick out of one that holds all its points.
    let (sparse, dense, merged) = match first.stride.cmp(&second.stride) {
        _ if fused.is_some() => return Ok(fused),
        Ordering::Equal => return Ok(None),
        Ordering::Less => (second, first, Merged::First),
        Ordering::Greater => (first, second, Merged::Second),
    };
    if dense.probe.conjunct.locals.has_existentials() {
        return Ok(None);
    }
    let [sparse, dense] = [sparse, dense].map(|disjunct| [Part::from(disjunct.probe.conjunct.clone())]);
    Ok(is_covered(&sparse, &dense, as_it_is)?.then_some(merged))
}

struct Disjunct {
    probe: Probe,
    /// Each equality and its negation, then the inequalities.
    half_spaces: Matrix,
    /// For each half-space, the fingerprint of its coefficients on the variables.
    directions: SmallVec<[i64; 16]>,
    /// The least common multiple of the strides of the equalities.
    stride: Int,
}

impl Disjunct {
    fn new((conjunct, tableau): (Conjunct, Option<Tableau>)) -> Result<Self> {
        let tableau = tableau.map_or_else(|| conjunct.tableau(), Ok)?;
        Ok(Self::with_half_spaces(conjunct.half_spaces(), Probe { conjunct, tableau }))
    }

    fn with_half_spaces(half_spaces: Matrix, probe: Probe) -> Self {
        let n = 1 + probe.conjunct.n_var();
        let directions = half_spaces.rows().map(|row| row.slice(1..n).fingerprint()).collect();
        let stride = probe.conjunct.equalities.rows().fold(Int::ONE, |all, row| all.lcm(&stride(row)));
        Self { half_spaces, directions, stride, probe }
    }

    /// The half-spaces that may face in `direction`.
    fn facing(&self, direction: i64) -> impl Iterator<Item = Row<'_>> {
        let alike = self.directions.iter().enumerate().filter(move |(_, own)| **own == direction);
        alike.map(|(at, _)| self.half_spaces.row(at))
    }

    /// How far a half-space on the variables can fall from one point of a merged disjunct to the next.
    fn step(&self, other: &Self, half_space: Row) -> Int {
        let stride = (&self.stride).max(&other.stride);
        if stride.is_one() { Int::ONE } else { stride * half_space.tail(1).magnitude() }
    }

    /// Whether opposite half-spaces on the variables leave a gap between the disjuncts.
    fn plain_is_apart(&self, other: &Self) -> bool {
        let n = 1 + self.probe.conjunct.n_var();
        self.half_spaces.rows().zip(&self.directions).any(|(ours, direction)| {
            other.facing(direction.wrapping_neg()).any(|theirs| {
                ours.get(0) + theirs.get(0) < -self.step(other, ours)
                    && ours.slice(1..n).is_opposite(theirs.slice(1..n))
                    && ours.tail(n).is_zero()
                    && theirs.tail(n).is_zero()
            })
        })
    }
}
