//! Closures and powers against a search of the graph.

use polyloom_presburger::{Result, UnionMap};

use super::coordinates;
use super::formula::{Choices, Points, RADIUS, grid};

const STATEMENTS: [&str; 2] = ["S", "T"];

/// Steps on a plane within a box, and its pairs as `[n, statement, x, y, statement, x, y]`.
fn steps(choices: &mut Choices) -> Result<(UnionMap, Points)> {
    let (mut pieces, mut pairs) = (Vec::new(), Points::new());
    let n_statement = 1 + choices.below(2);
    for _ in 0..=choices.below(3) {
        let (from, to) = (choices.below(n_statement), choices.below(n_statement));
        let guard = choices.formula(3, 0);
        let mut target = |var: usize| match choices.below(6) {
            5 => {
                let term = choices.term(3, 0);
                (
                    term.to_string(),
                    Box::new(move |point: &[i128]| term.value(point)) as Box<dyn Fn(&[i128]) -> i128>,
                )
            }
            kind => {
                let offset = [0, 1, 0, -1, 2][kind];
                (format!("x{var} + {offset}"), Box::new(move |point: &[i128]| point[var] + offset) as _)
            }
        };
        let ((x, x_of), (y, y_of)) = (target(1), target(2));
        pieces.push(format!(
            "{}[x1, x2] -> {}[x = {x}, y = {y}] : -1 <= n <= 1 and -{RADIUS} <= x1, x2, x, y <= {RADIUS} and {guard}",
            STATEMENTS[from], STATEMENTS[to]
        ));
        for point in grid(2, 0).iter().filter(|point| guard.holds(point)) {
            let (x, y) = (x_of(point), y_of(point));
            if x.abs().max(y.abs()) <= RADIUS {
                pairs.insert(vec![point[0], from as i128, point[1], point[2], to as i128, x, y]);
            }
        }
    }
    Ok((format!("[n] -> {{ {} }}", pieces.join("; ")).parse()?, pairs))
}

fn pairs_of(relation: &UnionMap) -> Result<Points> {
    let mut pairs = Points::new();
    for (from, to) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let space: UnionMap =
            format!("[n] -> {{ {}[a, b] -> {}[c, d] }}", STATEMENTS[from], STATEMENTS[to]).parse()?;
        for mut pair in relation.intersect(&space)?.wrap().points()?.iter().map(coordinates) {
            pair.insert(3, to as i128);
            pair.insert(1, from as i128);
            pairs.insert(pair);
        }
    }
    Ok(pairs)
}

fn extended(paths: &Points, steps: &Points) -> Points {
    let onward = |path: &Vec<i128>| {
        let start = [&path[..1], &path[4..]].concat();
        let next = steps.range(start.clone()..).take_while(|step| step.starts_with(&start));
        next.map(|step| [&path[..4], &step[4..]].concat()).collect::<Vec<_>>()
    };
    paths.iter().flat_map(onward).collect()
}

pub fn closures(choices: &mut Choices) -> Result<()> {
    let (relation, steps) = steps(choices)?;
    let (mut paths, mut newest) = (steps.clone(), steps.clone());
    while !newest.is_empty() {
        newest = &extended(&newest, &steps) - &paths;
        paths.extend(newest.iter().cloned());
    }
    let (closure, is_exact) = relation.transitive_closure_overapproximation()?;
    let found = pairs_of(&closure)?;
    assert!(if is_exact { found == paths } else { found.is_superset(&paths) }, "{relation} {closure}");
    Ok(())
}

pub fn powers(choices: &mut Choices) -> Result<()> {
    let (relation, steps) = steps(choices)?;
    let (power, is_exact) = relation.power_overapproximation()?;
    let mut paths = Points::new();
    for length in 0..6 {
        let found =
            pairs_of(&power.intersect_domain(&format!("{{ [{length}] }}").parse()?)?.range()?.unwrap()?)?;
        assert!(
            if is_exact { found == paths } else { found.is_superset(&paths) },
            "{relation} {power} {length}"
        );
        paths = if length == 0 { steps.clone() } else { extended(&paths, &steps) };
    }
    Ok(())
}
