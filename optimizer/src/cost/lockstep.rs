//! What the sweeps of a loop in lockstep find in registers.

use polyloom_scop::nest::{Loop, Nest, as_literal};

use super::point::Point;

/// The share of a vector iteration's loads that reach memory, and the vectors that it shuffles in their place.
#[derive(Clone, Copy)]
pub struct Reuse {
    pub loaded: f64,
    pub shuffled: f64,
}

/// A vector's array, the subscripts of its row, and its first column.
type Place = (usize, Vec<i64>, i64);

/// Adds the accesses of one iteration, each with whether it is a store.
fn trace(nest: &Nest, point: &mut Point, accesses: &mut Vec<(Place, bool)>) {
    match nest {
        Nest::Loop(scan) => {
            let first = as_literal(&scan.lower).unwrap_or(0);
            for value in first..=as_literal(&scan.upper).unwrap_or(first) {
                point.set(scan.depth, value);
                trace(&scan.body, point, accesses);
            }
        }
        Nest::Call(call) => {
            let all = &call.statement.accesses;
            let is_first =
                |at: &usize| !(0..*at).any(|it| all[it].kind == all[*at].kind && call.same_element(*at, it));
            let reads = (0..all.len()).filter(|at| !all[*at].is_write()).filter(is_first);
            for access in reads.chain([call.body.target]) {
                let mut row: Vec<i64> =
                    call.subscripts[access].iter().flatten().map(|at| point.value(at)).collect();
                accesses.extend(
                    row.pop().map(|column| ((all[access].array.0, row, column), all[access].is_write())),
                );
            }
        }
        _ => nest.children().into_iter().for_each(|part| trace(part, point, accesses)),
    }
}

impl Reuse {
    pub const NONE: Self = Self { loaded: 1.0, shuffled: 0.0 };

    pub fn of(scan: &Loop) -> Self {
        let Some(lanes) = scan.lanes.filter(|_| scan.has_whole_sweeps()).map(i64::from) else {
            return Self::NONE;
        };
        let mut accesses = Vec::new();
        trace(&scan.body, &mut Point::generic(scan.depth + 1), &mut accesses);
        let (mut loads, mut loaded, mut shuffled) = (0.0, 0.0, 0.0);
        for (position, (place, _)) in accesses.iter().enumerate().filter(|(_, access)| !access.1) {
            loads += 1.0;
            let earlier = &accesses[..position];
            let stores =
                earlier.iter().filter(|(it, is_store)| *is_store && (it.0, &it.1) == (place.0, &place.1));
            match stores.map(|(store, _)| store.2 - place.2).find(|lag| (0..2 * lanes).contains(lag)) {
                _ if earlier.iter().any(|(other, _)| other == place) => {}
                Some(lag) => shuffled += f64::from(lag % lanes != 0),
                // What is left is mostly the neighbours in a row, which straddle lines more often than others.
                None => loaded += 1.25,
            }
        }
        Self { loaded: loaded / f64::max(loads, 1.0), shuffled }
    }
}
