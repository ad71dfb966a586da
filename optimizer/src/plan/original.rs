//! The order of the source, and the dependences that it implies.

use polyloom_presburger::{Aff, Map, Set};
use polyloom_schedule_tree::{Kind, Node};
use polyloom_scop::{Program, Statement};

use super::axis::Axis;
use super::group::Dependence;
use crate::Result;

/// The source order as a lexicographic order on affine axes, if it is one.
pub fn levels(program: &Program) -> Result<Option<Vec<Axis>>> {
    let mut times = Vec::new();
    for statement in &program.statements {
        let Some(time) = time_of(statement, &program.schedule.root().children()[0])? else { return Ok(None) };
        times.push(time);
    }
    let level = |level: usize| {
        let values = times.iter().zip(&program.statements).map(|(time, statement)| {
            time.get(level).cloned().unwrap_or_else(|| Aff::zero(statement.domain.space()))
        });
        Axis(values.enumerate().collect())
    };
    Ok(Some((0..times.iter().map(Vec::len).max().unwrap_or(0)).map(level).collect()))
}

fn time_of(statement: &Statement, mut node: &Node) -> Result<Option<Vec<Aff>>> {
    let space = statement.domain.space();
    let mut time = Vec::new();
    if statement.domain.is_empty()? {
        return Ok(Some(time));
    }
    loop {
        let mut next = 0;
        match node.kind() {
            Kind::Leaf => return Ok(Some(time)),
            Kind::Band(band) => {
                for member in &band.members {
                    match &member.schedule.extract_pw_aff(space).pieces()[..] {
                        [(_, aff)] if aff.floors().is_empty() => time.push(aff.clone()),
                        _ => return Ok(None),
                    }
                }
            }
            Kind::Sequence | Kind::Set => {
                let selects = |child: &Node| matches!(child.kind(), Kind::Filter(f) if !f.extract_set(space).plain_is_empty());
                let mut holders = node.children().iter().enumerate().filter(|(_, child)| selects(child));
                let (Some((position, _)), None) = (holders.next(), holders.next()) else { return Ok(None) };
                time.push(Aff::from_constant(space, position as i64));
                next = position;
            }
            Kind::Filter(_) | Kind::Mark(_) | Kind::Context(_) => {}
            _ => return Ok(None),
        }
        node = &node.children()[next];
    }
}

/// The pairs of instances that touch the same element through accesses that `wanted` accepts.
pub fn sharing(
    first: &Statement,
    second: &Statement,
    wanted: impl Fn(usize, usize) -> bool,
) -> Result<Option<Map>> {
    let mut pairs: Vec<Map> = Vec::new();
    for (i, a) in first.accesses.iter().enumerate() {
        for (_, b) in second.accesses.iter().enumerate().filter(|(j, b)| a.array == b.array && wanted(i, *j))
        {
            let same = a.relation.apply_range(&b.relation.reverse())?;
            if !pairs.iter().any(|known| known.plain_is_equal(&same)) {
                pairs.push(same);
            }
        }
    }
    let Some(last) = pairs.pop() else { return Ok(None) };
    let all = pairs.iter().try_fold(last, |all, more| all.union(more))?;
    Ok(Some(all.intersect_domain(&first.domain)?.intersect_range(&second.domain)?))
}

/// Every pair of instances that touch the same element, one of them writing, in the source's order.
/// `commute` tells the accesses whose order is free, each by its statement and its position.
pub fn conflicts(
    statements: &[Statement],
    levels: &[Axis],
    known: &Set,
    commute: impl Fn([(usize, usize); 2]) -> bool,
) -> Result<Vec<Dependence>> {
    let mut all = Vec::new();
    for (from, first) in statements.iter().enumerate() {
        for (to, second) in statements.iter().enumerate() {
            polyloom_presburger::tick(1)?;
            let writes = |a: usize, b: usize| {
                (first.accesses[a].is_write() || second.accesses[b].is_write())
                    && !commute([(from, a), (to, b)])
            };
            if precedes_always(levels, to, from) {
                continue;
            }
            let Some(pairs) = sharing(first, second, writes)? else { continue };
            let mut tied = Dependence::new(from, to, &pairs.intersect_params(known)?)?;
            let mut ordered = Set::empty(tied.pairs.space());
            for level in levels {
                ordered = ordered.union(&tied.forward(level)?)?;
                tied = tied.tied(level)?;
                if tied.pairs.plain_is_empty() {
                    break;
                }
            }
            let pairs = ordered.coalesce()?;
            if !pairs.is_empty()? {
                all.push(Dependence { pairs, ..tied });
            }
        }
    }
    Ok(all)
}

/// Whether the two statements share no loop, and `a` comes first.
fn precedes_always(levels: &[Axis], a: usize, b: usize) -> bool {
    let mut positions = levels.iter().map(|level| level.of(a).as_constant().zip(level.of(b).as_constant()));
    matches!(positions.find(|pair| pair.as_ref().is_none_or(|(x, y)| x != y)), Some(Some((x, y))) if x < y)
}

/// The number of leading levels at which the two statements are in the same loops.
pub fn common_levels(levels: &[Axis], a: usize, b: usize) -> usize {
    levels.iter().take_while(|level| level.of(a).as_constant() == level.of(b).as_constant()).count()
}

/// Whether the two statements are in the body of the same innermost loop.
pub fn same_body(levels: &[Axis], a: usize, b: usize) -> bool {
    let rest = &levels[common_levels(levels, a, b)..];
    rest.iter().all(|level| level.of(a).is_constant() && level.of(b).is_constant())
}
