//! Loads of every second, third or fourth element: whole vectors, sorted by shuffles.

use std::collections::BTreeSet;

use super::Lowering;
use crate::ir::{Address, Op, Ty, Value};

impl Lowering<'_> {
    /// The elements that lie `step` apart from `start` on. It reads from `fields[0]` elements after the first
    /// to `fields[1]` after the last, and nothing beyond.
    pub(super) fn every_nth(&mut self, ty: Ty, start: &Address, step: i64, fields: [i64; 2]) -> Value {
        let lanes = i64::from(ty.lanes);
        let last_start = fields[1] + (lanes - 1) * step - (lanes - 1);
        // For each lane, where its vector starts and its place in that.
        let places: Vec<(i64, u32)> = (0..lanes)
            .map(|lane| {
                let vector = (fields[0] + (lane * step - fields[0]) / lanes * lanes).min(last_start);
                (vector, (lane * step - vector) as u32)
            })
            .collect();
        // Where no two want the same place, blends and one shuffle do. They are cheaper than shuffles of two vectors.
        let is_blend = places.iter().map(|place| place.1).collect::<BTreeSet<_>>().len() == places.len();
        let mut picks: Vec<u32> = places.iter().map(|place| place.1).collect();
        let mut whole = None;
        for vector in places.iter().map(|place| place.0).collect::<BTreeSet<_>>() {
            let loaded = self.builder.op(ty, Op::Load(start.clone().along_row(vector)));
            let Some(earlier) = whole.replace(loaded) else { continue };
            let mut merge = if is_blend {
                (0..ty.lanes).collect()
            } else {
                std::mem::replace(&mut picks, (0..ty.lanes).collect())
            };
            for (lane, place) in places.iter().enumerate().filter(|it| it.1.0 == vector) {
                merge[if is_blend { place.1 as usize } else { lane }] = ty.lanes + place.1;
            }
            whole = Some(self.builder.op(ty, Op::Shuffle(earlier, loaded, merge)));
        }
        let whole = whole.expect("there is a lane");
        if picks.iter().copied().eq(0..ty.lanes) {
            whole
        } else {
            self.builder.op(ty, Op::Shuffle(whole, whole, picks))
        }
    }
}
