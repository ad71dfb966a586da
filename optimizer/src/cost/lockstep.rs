//! What the sweeps of a loop in lockstep find in registers.

use polyloom_scop::nest::{Loop, Nest, as_literal};

use super::point::Point;

/// What a vector iteration's loads cost, as a multiple of their cost apart, and the vectors that it shuffles.
#[derive(Clone, Copy)]
pub struct Reuse {
    pub loaded: f64,
    pub shuffled: f64,
}

/// The loads that are left are mostly of neighbours in a row, which straddle lines more often than others.
const REMAINING_LOAD: f64 = 1.25;

/// Where a vector starts.
#[derive(PartialEq)]
struct Place {
    array: usize,
    row: Vec<i64>,
    column: i64,
}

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
                accesses.extend(row.pop().map(|column| {
                    (Place { array: all[access].array.0, row, column }, all[access].is_write())
                }));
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
            let stores = earlier
                .iter()
                .filter(|(it, is_store)| *is_store && (it.array, &it.row) == (place.array, &place.row));
            match stores
                .map(|(store, _)| store.column - place.column)
                .find(|lag| (0..2 * lanes).contains(lag))
            {
                _ if earlier.iter().any(|(other, _)| other == place) => {}
                Some(lag) => shuffled += f64::from(lag % lanes != 0),
                None => loaded += REMAINING_LOAD,
            }
        }
        Self { loaded: loaded / f64::max(loads, 1.0), shuffled }
    }
}
