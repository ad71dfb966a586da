//! Recovers the dimensions of flattened subscripts such as `i * n + j`.
//!
//! Dividing each subscript by a stride gives `row * stride + column` identically, whatever stride
//! is chosen. The choice only decides whether `0 <= column < stride`, which becomes an assumption,
//! is likely to pass. See Grosser et al., "Optimistic Delinearization of Parametrically Sized
//! Arrays" (ICS 2015).

use std::collections::BTreeSet;

use polyloom_presburger::Set;

use super::assumptions::Standing;
use super::formula::Formula;
use super::polynomial::Poly;
use super::{Extractor, Outcome};

/// The least constant that is taken for the length of a row without proof.
const PLAUSIBLE_ROW: i128 = 64;

/// How sure it is that a column lies in its row: on the whole, and from below.
type Fit = (Standing, Standing);

/// One more dimension for an array.
pub struct Split {
    pub extent: Poly,
    /// For each access.
    pub rows: Vec<Poly>,
    pub columns: Vec<Poly>,
}

/// The strides worth trying, likeliest first.
fn candidates(subscripts: &[Poly]) -> Option<Vec<Poly>> {
    let strides = subscripts.iter().map(Poly::strides).collect::<Option<Vec<_>>>()?;
    let positive = |stride: &Poly| {
        if stride.leading_term().is_some_and(|(_, c)| c < 0) { stride.neg() } else { stride.clone() }
    };
    let Some(degree) = strides.iter().flatten().map(Poly::degree).filter(|&degree| degree > 0).min() else {
        // A constant is a row length only if the same subscript also takes smaller steps.
        let above_least = strides.iter().flat_map(|strides| {
            let sizes: BTreeSet<_> = strides.iter().filter_map(Poly::as_constant).map(i128::abs).collect();
            sizes.into_iter().skip(1)
        });
        return Some(above_least.collect::<BTreeSet<_>>().into_iter().map(Poly::from).collect());
    };
    let lowest: BTreeSet<_> =
        strides.iter().flatten().filter(|s| s.degree() == degree).map(positive).collect();
    let common = lowest.iter().fold(0, |gcd, stride| num_integer::gcd(gcd, stride.content()));
    let scaled = |stride: &Poly| stride.terms().map(|(m, c)| (m, c / stride.content() * common)).collect();
    let mut candidates: Vec<Poly> = lowest.iter().map(scaled).collect::<BTreeSet<_>>().into_iter().collect();
    candidates.sort_by_key(|stride| stride.terms().count());
    Some(candidates)
}

impl Extractor<'_> {
    /// Splits off the innermost dimension of the subscripts of one array, if one can be found.
    pub(super) fn split(&mut self, subscripts: &[Poly], instances: &[&Set]) -> Outcome<Option<Split>> {
        let mut best: Option<(Fit, Split)> = None;
        for stride in candidates(subscripts).unwrap_or_default() {
            let needed = match stride.as_constant() {
                Some(..PLAUSIBLE_ROW) => Standing::Always,
                _ => Standing::Sometimes,
            };
            let Some((fit, split)) = self.split_by(&stride, subscripts, instances, needed)? else {
                continue;
            };
            if best.as_ref().is_none_or(|(best, _)| fit > *best) {
                best = Some((fit, split));
            }
            if fit.0 == Standing::Always {
                break;
            }
        }
        Ok(best.map(|(_, split)| split))
    }

    fn split_by(
        &mut self,
        stride: &Poly,
        subscripts: &[Poly],
        instances: &[&Set],
        needed: Standing,
    ) -> Outcome<Option<(Fit, Split)>> {
        let Some(extent) = self.linear(stride)? else {
            return Ok(None);
        };
        let mut split = Split { extent, rows: Vec::new(), columns: Vec::new() };
        let mut worst = (Standing::Always, Standing::Always);
        for (subscript, instances) in subscripts.iter().zip(instances) {
            let Some((row, column)) = subscript.divide(stride) else {
                return Ok(None);
            };
            // Division reads `i * n + (n - 1 - j)` as row `i + 1`, so the rows next to it are tried too.
            let choices = [
                (row.clone(), column.clone()),
                (row.plus(-1), column.add(stride)),
                (row.plus(1), column.sub(stride)),
            ];
            let mut best: Option<(Fit, Poly, Poly)> = None;
            for (row, column) in choices {
                let Some(column) = self.linear(&column)? else {
                    return Ok(None);
                };
                let fit = match self.standing(instances, &Formula::within(&column, &split.extent))? {
                    Standing::Sometimes => (
                        Standing::Sometimes,
                        self.standing(instances, &Formula::NonNegative(column.clone()))?,
                    ),
                    certain => (certain, certain),
                };
                if best.as_ref().is_none_or(|(best, ..)| fit > *best) {
                    best = Some((fit, row, column));
                }
                if fit.0 == Standing::Always {
                    break;
                }
            }
            let Some((fit, row, column)) = best.filter(|(fit, ..)| fit.0 >= needed) else {
                return Ok(None);
            };
            worst = worst.min(fit);
            split.rows.push(row);
            split.columns.push(column);
        }
        Ok(split.rows.iter().any(|row| row.depth() > 0).then_some((worst, split)))
    }
}
