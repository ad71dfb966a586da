//! Vector loads and stores.

use std::collections::HashMap;

use super::{Addition, Bundler, Lanes, used};
use crate::ir::{Address, Inst, Op, Ty, Value};
use crate::passes::slp::graph::Element;
use crate::passes::slp::rows;

/// A vector load. It may cover elements that no lane needs, if the code touches them too.
pub struct Window {
    first: Element,
    ty: Ty,
    value: Value,
    /// Its place among the plan's additions.
    addition: usize,
    /// The scalar load that each offset stands for.
    loads: HashMap<i64, Value>,
}

impl Bundler<'_> {
    pub fn store(&mut self, stores: &[usize]) {
        let accesses: Vec<_> = stores.iter().flat_map(|&position| &self.graph.accesses[position]).collect();
        self.near = stores.iter().copied().max().unwrap_or(0);
        let vector = self.whole(&accesses.iter().map(|access| access.reference.value).collect::<Vec<_>>());
        let inst = Inst::Store(self.address(accesses[0].element, stores.len() as i64), vector);
        self.plan.additions.push(Addition { inst, near: self.near, performs: stores.to_vec() });
    }

    fn address(&mut self, (row, start): Element, length: i64) -> Address {
        let [first, last] = [start, start + length - 1].map(|offset| &self.graph.touched[&(row, offset)]);
        if rows::advanced(first, length - 1) != *last {
            self.plan.crossed.insert(first.memory);
        }
        first.clone()
    }

    /// Loads from one row, as a shuffle of one or two windows.
    pub(super) fn load(&mut self, lanes: &Lanes, want: Ty) -> Option<Value> {
        let graph = self.graph;
        let first = used(lanes).next()?;
        let (row, ty) = (graph.source(first)?.0, Ty { lanes: want.lanes, ..self.ty(first) });
        let offsets: Vec<_> = lanes.iter().map(|lane| Some(graph.source((*lane)?)?.1)).collect();
        let (least, greatest) = (*offsets.iter().flatten().min()?, *offsets.iter().flatten().max()?);
        let length = i64::from(ty.lanes);
        let exists =
            |start: &i64| (*start..start + length).all(|offset| graph.touched.contains_key(&(row, offset)));
        // The lowest window is the one that other bundles are most likely to need too.
        let covering = |from: i64, to: i64| (to - length + 1..=from).find(exists);
        let in_place =
            (0..).zip(&offsets).filter_map(|(lane, offset)| Some((*offset)? - lane)).collect::<Vec<_>>();
        let in_place =
            Some(in_place[0]).filter(|start| in_place.iter().all(|other| other == start) && exists(start));
        let aligned =
            graph.touched.keys().filter(|element| element.0 == row).map(|element| element.1).min()?;
        let aligned = least - (least - aligned) % length;
        let tiled = Some(aligned).filter(exists);
        let starts =
            match in_place.or(tiled.filter(|_| greatest < aligned + length)).or(covering(least, greatest)) {
                Some(start) => [start; 2],
                None => {
                    let low = tiled.or(covering(least, least))?;
                    [
                        low,
                        covering(
                            *offsets.iter().flatten().filter(|offset| **offset >= low + length).min()?,
                            greatest,
                        )?,
                    ]
                }
            };

        let mut wanted = [HashMap::new(), HashMap::new()];
        let mut picks = Vec::new();
        for (lane, offset) in lanes.iter().zip(offsets) {
            let Some((load, offset)) = lane.zip(offset) else {
                picks.push(None);
                continue;
            };
            let side = usize::from(offset >= starts[0] + length);
            // Two loads of one element may find different values.
            if *wanted[side].entry(offset).or_insert(load) != load {
                return None;
            }
            picks.push(Some((offset - starts[side]) as u32 + side as u32 * ty.lanes));
        }
        let a = self.window((row, starts[0]), ty, &wanted[0]);
        let b = if wanted[1].is_empty() { a } else { self.window((row, starts[1]), ty, &wanted[1]) };
        let shuffled = self.shuffle(a, b, picks);
        Some(self.convert(shuffled, want.scalar))
    }

    /// A load of `ty` from `first` on that performs the `wanted` scalar loads.
    fn window(&mut self, first: Element, ty: Ty, wanted: &HashMap<i64, Value>) -> Value {
        let agrees = |window: &Window| {
            (window.first, window.ty) == (first, ty)
                && wanted
                    .iter()
                    .all(|(offset, load)| window.loads.get(offset).is_none_or(|known| known == load))
        };
        let position = self.windows.iter().position(agrees).unwrap_or_else(|| {
            let (value, addition) = (self.function.new_value(ty), self.plan.additions.len());
            let inst = Inst::Let(value, Op::Load(self.address(first, ty.lanes.into())));
            self.plan.additions.push(Addition { inst, near: self.near, performs: Vec::new() });
            self.windows.push(Window { first, ty, value, addition, loads: HashMap::new() });
            self.windows.len() - 1
        });
        let window = &mut self.windows[position];
        window.loads.extend(wanted);
        self.plan.additions[window.addition].performs =
            window.loads.values().map(|load| self.graph.positions[load]).collect();
        window.value
    }
}
