//! Finds a statement's outermost tiles in a schedule tree.
//!
//! A tile loop is a band member that depends on the counters through floors alone. The outermost
//! tiles are cut by the first run of such loops. That run ends at a loop over points, or at one that
//! cuts a direction a second time. A tile is named by all that decides the order up to there.

use std::collections::BTreeMap;

use polyloom_presburger::{Aff, Dim, Int, Map, PwAff, Set};
use polyloom_schedule_tree::{Kind, Node, ScheduleTree};

use super::Result;
use super::plane::{Cell, Plane};

/// The cells of each tile, in the order in which the tiles run.
pub(super) fn outermost(schedule: &ScheduleTree, instances: &Set, plane: &Plane) -> Result<Vec<Vec<Cell>>> {
    let mut namings = Vec::new();
    descend(schedule.root(), Path { names: Map::from_domain(instances), cuts: Vec::new() }, &mut namings)?;
    let mut first_tiles: BTreeMap<Cell, Vec<Int>> = BTreeMap::new();
    for names in &namings {
        for (cell, name) in plane.least_images(names)? {
            first_tiles
                .entry(cell)
                .and_modify(|first| *first = name.clone().min(first.clone()))
                .or_insert(name);
        }
    }
    let mut tiles: BTreeMap<Vec<Int>, Vec<Cell>> = BTreeMap::new();
    for (cell, name) in first_tiles {
        tiles.entry(name).or_default().push(cell);
    }
    Ok(tiles.into_values().collect())
}

/// What lies above a node.
#[derive(Clone)]
struct Path {
    /// From the instances to their band values and positions in sequences.
    names: Map,
    /// The coefficients and the divisor of each floor in a tile loop.
    cuts: Vec<(Vec<Int>, Int)>,
}

/// Adds, for each branch that has tiles, the map from its instances to the names of their tiles.
fn descend(node: &Node, mut path: Path, namings: &mut Vec<Map>) -> Result<()> {
    let space = path.names.space().domain();
    match node.kind() {
        Kind::Filter(filter) => path.names = path.names.intersect_domain(&filter.extract_set(&space))?,
        Kind::Band(band) => {
            for member in &band.members {
                let function = member.schedule.extract_pw_aff(&space);
                if !path.continues_with(&function) {
                    namings.push(path.names);
                    return Ok(());
                }
                path.names = path.names.flat_range_product(&function.to_map()?)?;
            }
        }
        Kind::Leaf if !path.cuts.is_empty() => namings.push(path.names.clone()),
        _ => {}
    }
    if path.names.is_empty()? {
        return Ok(());
    }
    let depth = path.names.dim(Dim::Out);
    for (position, child) in node.children().iter().enumerate() {
        let names = path.names.add_dims(Dim::Out, 1)?.fix(Dim::Out, depth, position)?;
        descend(child, Path { names, cuts: path.cuts.clone() }, namings)?;
    }
    Ok(())
}

impl Path {
    /// Whether a loop is outside the tiles or one of those over them, whose cuts are then recorded.
    fn continues_with(&mut self, function: &PwAff) -> bool {
        let coefficients =
            |aff: &Aff| (0..aff.dim(Dim::Set)).map(|at| aff.coefficient(Dim::Set, at)).collect::<Vec<_>>();
        let affs: Vec<Aff> = function.pieces().into_iter().map(|(_, aff)| aff).collect();
        if !affs.iter().flat_map(coefficients).all(|coefficient| coefficient.is_zero()) {
            return self.cuts.is_empty();
        }
        let floors = affs.iter().flat_map(Aff::floors);
        let cuts: Vec<_> =
            floors.map(|(_, argument)| (coefficients(&argument), argument.denominator())).collect();
        let cuts_again = cuts.iter().any(|new| self.cuts.iter().any(|old| new.0 == old.0 && new.1 != old.1));
        self.cuts.extend(cuts);
        !cuts_again
    }
}
