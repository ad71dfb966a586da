//! The plan of a flat schedule map with its options.

use polyloom_presburger::{Dim, Id, Map, Optimum, Set, Space, UnionMap};
use polyloom_schedule_tree::LoopType;

use crate::affine::Context;
use crate::plan::{Member, OptionDomain, Plan, Planner, Step, require_depth};
use crate::{Error, Result};

/// The most convex parts that options may single out in one dimension. Scanning recurses on them.
const MAX_ZONES: usize = 64;

fn too_many_zones() -> Error {
    Error::new(format!("the options single out more than {MAX_ZONES} parts of one dimension"))
}

impl Plan {
    /// Also adds what `assumption` says to the facts of `context`.
    pub fn of_map(
        schedule: &UnionMap,
        assumption: &Set,
        options: &UnionMap,
        context: &mut Context,
    ) -> Result<Self> {
        let mut planner = Planner::new(&assumption.params()?, context)?;
        let mut children = Vec::new();
        let mut spaces: Vec<Space> = Vec::new();
        let maps = schedule.maps();
        for space in maps.iter().map(|map| map.space().range()) {
            if spaces.iter().all(|known| !known.has_equal_tuples(&space)) {
                spaces.push(space);
            }
        }
        for space in spaces {
            let is_here = |kind, map: &Map| map.space().tuple_is_equal(kind, &space, Dim::Set);
            let depth = space.dim(Dim::Set);
            require_depth(depth)?;
            let executed = maps.iter().filter(|map| is_here(Dim::Out, map)).map(Map::reverse).collect();
            let (first, open_pieces) = (planner.leaves, planner.scheduled(&executed, None)?);
            let mut step = planner.leaf(open_pieces, depth)?;
            let options: Vec<_> = options.maps().into_iter().filter(|map| is_here(Dim::In, map)).collect();
            for dimension in (0..depth).rev() {
                step = Step::Member(planner.member(&options, dimension)?, Box::new(step));
            }
            children.push((first..planner.leaves, step));
        }
        Ok(planner.finish(Step::Branches { ordered: false, children }))
    }
}

impl Planner<'_> {
    fn member(&mut self, options: &[Map], dimension: usize) -> Result<Member> {
        let mut wishes = Vec::new();
        for option in options {
            let name = option.tuple_id(Dim::Out).map_or("", Id::name);
            let loop_type = match (name, option.dim(Dim::Out)) {
                ("unroll", 1) => LoopType::Unroll,
                ("atomic", 1) => LoopType::Atomic,
                ("separate", 1) => LoopType::Separate,
                ("separation_class", 2) => LoopType::Default,
                _ => return Err(Error::new(format!("unknown option {option}"))),
            };
            let here = option.fix(Dim::Out, 0, dimension as i64)?;
            if loop_type == LoopType::Default {
                wishes.extend(classes(here)?.into_iter().map(|class| (loop_type, class)));
            } else {
                wishes.push((loop_type, here.domain()?));
            }
        }
        // Where wishes overlap, the first one wins. Only unrolling changes what callers can rely on.
        wishes
            .sort_by_key(|(loop_type, _)| (*loop_type != LoopType::Unroll, *loop_type == LoopType::Default));
        let mut member = Member::default();
        let mut is_settled = false;
        for (loop_type, times) in wishes {
            for shadows in self.shadows_of(&times, times.dim(Dim::Set))? {
                let shape = shadows.range(dimension);
                match loop_type {
                    LoopType::Default if member.loop_type == LoopType::Unroll => {}
                    LoopType::Default => {
                        member.option_domains.push(OptionDomain { shape, loop_type: member.loop_type })
                    }
                    _ if is_settled => {}
                    _ if shape.is_empty() => (member.loop_type, is_settled) = (loop_type, true),
                    _ => member.option_domains.push(OptionDomain { shape, loop_type }),
                }
            }
        }
        if member.option_domains.len() > MAX_ZONES {
            return Err(too_many_zones());
        }
        Ok(member)
    }
}

/// The times of each class in a relation from times to `[dimension, class]`.
fn classes(mut option: Map) -> Result<Vec<Set>> {
    let mut classes = Vec::new();
    while !option.is_empty()? {
        let lowest = option.range()?.dim_min_val(1)?;
        let (Optimum::Finite(class), true) = (lowest, classes.len() < MAX_ZONES) else {
            return Err(too_many_zones());
        };
        let members = option.fix(Dim::Out, 1, class)?;
        classes.push(members.domain()?);
        option = option.subtract(&members)?;
    }
    Ok(classes)
}
