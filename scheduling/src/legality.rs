//! Whether a schedule tree respects given dependences.

use polyloom_presburger::{Dim, Id, Map, MultiAff, Set, UnionMap, UnionPwAff};
use polyloom_schedule_tree::{Kind, Node, ScheduleTree};

use crate::{Error, Result};

/// Succeeds if the tree runs the first instance of each pair strictly before the second.
///
/// A loop below a mark whose first word is `parallel` or `vector` orders nothing, and neither does a
/// set node or a leaf.
///
/// ```
/// let tree = r#"{ domain: "{ S[i] : 0 <= i < 2 }", child: { schedule: "[{ S[i] -> [(-i)] }]" } }"#.parse()?;
/// let error = polyloom_scheduling::legality::check(&tree, &"{ S[i] -> S[i + 1] }".parse()?).unwrap_err();
/// assert_eq!(error.to_string(), "the schedule reverses the dependence S[0] -> S[1]");
/// assert!(error.broken_dependence().unwrap().is_equal(&"{ S[0] -> S[1] }".parse()?)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Names one pair that the tree does not order, or reverses.
pub fn check(tree: &ScheduleTree, dependences: &UnionMap) -> Result<()> {
    check_with_marks(tree, dependences, |mark| {
        matches!(mark.name().split(' ').next(), Some("parallel" | "vector"))
    })
}

/// As [`check`], where `frees_loop` tells which marks let the iterations of the next loop run at once.
///
/// # Errors
/// Names one pair that the tree does not order, or reverses.
pub fn check_with_marks(
    tree: &ScheduleTree,
    dependences: &UnionMap,
    frees_loop: impl Fn(&Id) -> bool,
) -> Result<()> {
    visit(tree.root(), dependences.clone(), false, &frees_loop)
}

/// `pairs` are those that the nodes above leave tied.
fn visit(
    node: &Node,
    mut pairs: UnionMap,
    mut is_concurrent: bool,
    frees_loop: &dyn Fn(&Id) -> bool,
) -> Result<()> {
    if pairs.plain_is_empty() {
        return Ok(());
    }
    match node.kind() {
        Kind::Leaf => return refuse(&pairs, "leaves unordered"),
        Kind::Domain(filter) | Kind::Filter(filter) => {
            pairs = pairs.intersect_domain(filter)?.intersect_range(filter)?
        }
        Kind::Expansion { expansion, .. } => pairs = pairs.apply_domain(expansion)?.apply_range(expansion)?,
        Kind::Mark(id) => is_concurrent |= frees_loop(id),
        Kind::Band(band) => {
            for member in &band.members {
                pairs = tied(&pairs, &member.schedule, std::mem::take(&mut is_concurrent))?;
            }
        }
        Kind::Sequence | Kind::Set => {
            let filters = node.children().iter().filter_map(|child| {
                if let Kind::Filter(filter) = child.kind() { Some(filter) } else { None }
            });
            for (later, sources) in filters.clone().enumerate() {
                let outgoing = pairs.intersect_domain(sources)?;
                let is_forbidden =
                    |earlier: usize| earlier < later || (earlier > later && matches!(node.kind(), Kind::Set));
                for (_, sinks) in filters.clone().enumerate().filter(|(earlier, _)| is_forbidden(*earlier)) {
                    refuse(&outgoing.intersect_range(sinks)?, "reverses")?;
                }
            }
        }
        _ => {}
    }
    node.children().iter().try_for_each(|child| visit(child, pairs.clone(), is_concurrent, frees_loop))
}

fn tied(pairs: &UnionMap, member: &UnionPwAff, is_concurrent: bool) -> Result<UnionMap> {
    let mut still_tied = Vec::new();
    for map in pairs.maps() {
        let value = |side: MultiAff| member.extract_pw_aff(&side.space().range()).pullback(&side.into());
        let (first, second) =
            (value(MultiAff::domain_map(map.space())?)?, value(MultiAff::range_map(map.space())?)?);
        let among = |set: Set| -> Result<Map> { Ok(map.wrap().intersect(&set)?.unwrap()?) };
        refuse(&among(first.gt_set(&second)?)?.into(), "reverses")?;
        if is_concurrent {
            refuse(&among(first.lt_set(&second)?)?.into(), "runs at the same time both ends of")?;
        }
        still_tied.push(among(first.eq_set(&second)?)?);
    }
    Ok(still_tied.into_iter().collect())
}

fn refuse(pairs: &UnionMap, verb: &str) -> Result<()> {
    for pairs in pairs.maps() {
        if pairs.is_empty()? {
            continue;
        }
        // Small parameters make an example that is easy to follow.
        let small = (0..pairs.dim(Dim::Param)).try_fold(pairs.wrap(), |set, at| {
            set.lower_bound(Dim::Param, at, 1)?.upper_bound(Dim::Param, at, 16)
        })?;
        let Some(point) = small.sample_point()?.or(pairs.wrap().sample_point()?) else { continue };
        let (first, second) = point.coordinates(Dim::Set).split_at(pairs.dim(Dim::In));
        let [first, second] = [(Dim::In, first), (Dim::Out, second)].map(|(side, values)| {
            let values: Vec<_> = values.iter().map(ToString::to_string).collect();
            format!("{}[{}]", pairs.tuple_id(side).map_or("", |id| id.name()), values.join(", "))
        });
        let parameters = point.space().param_ids().iter().zip(point.coordinates(Dim::Param));
        let parameters: String = parameters
            .enumerate()
            .map(|(at, (id, value))| format!("{} {id} = {value}", if at == 0 { " for" } else { "," }))
            .collect();
        let message = format!("the schedule {verb} the dependence {first} -> {second}{parameters}");
        return Err(Error::broken(message, point.to_set().unwrap()?));
    }
    Ok(())
}
