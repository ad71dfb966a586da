//! Checks generated code against enumeration, which shares nothing with the generator.
//! The property tests and the fuzzer both drive it.

mod formula;
mod tree;

use std::collections::{HashMap, HashSet};

use polyloom_astgen::{Ast, Error, Expr, Hooks, Site, generate_from_map, generate_with};
use polyloom_presburger::{Budget, Int, Set, UnionMap};
use polyloom_schedule_tree::ScheduleTree;

use formula::{Choices, Point};
use tree::{Stamp, Tree};

/// How to get from the text of a tree to code.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Direct,
    /// Print the tree and read it again.
    Reprinted,
    /// Through the flat schedule.
    Flat,
}

impl Hooks for &Tree {
    /// The statement, its subscript and its test.
    type Data = (usize, Expr, Expr);
    type Error = Error;

    fn statement(&mut self, site: &mut Site) -> Result<Self::Data, Error> {
        let index: usize = site.id().unwrap().name()[1..].parse().unwrap();
        let (instance, statement) = (self.instance(index), &self.statements[index]);
        let subscript =
            site.value(&format!("[n, m] -> {{ {instance} -> [({})] }}", statement.subscript).parse()?)?;
        let test = site.condition(&format!("[n, m] -> {{ {instance} : {} }}", statement.test).parse()?)?;
        Ok((index, subscript, test))
    }
}

/// Checks the tree that `bytes` stand for. Returns the number of calls that ran, or `None` if the
/// tree was refused for a documented reason: too much work, or nothing to bound an unrolled member.
pub fn check(bytes: &[u8], route: Route) -> Option<usize> {
    let tree = Tree::random(&mut Choices(bytes.iter()));
    let ast = Budget::new().with_steps(3_000_000).run(|| generate(&tree, route))?;
    let valuations = [[0, 0], [1, 2], [3, -1], [-2, 5], [4, 4], [7, 1], [-5, -3], [2, 9]];
    let valid = valuations.into_iter().filter(|&parameters| tree.context.at(Point(parameters, &[])));
    let run = |parameters| {
        compare(&tree, &ast, parameters).unwrap_or_else(|fault| {
            panic!("{fault} at {parameters:?} given {}\n{}\n{ast}", tree.context, tree.text())
        })
    };
    Some(valid.map(run).sum())
}

fn generate(mut tree: &Tree, route: Route) -> Option<Ast<(usize, Expr, Expr)>> {
    let text = tree.text();
    let excuse = |message: String| {
        assert!(message.contains("budget") || message.contains("no constant bounds"), "{message}\n{text}");
    };
    let context: Set =
        format!("[n, m] -> {{ : {} }}", tree.context).parse().map_err(|e| excuse(format!("{e}"))).ok()?;
    let read = |text: &str| text.parse::<ScheduleTree>().map_err(|error| excuse(error.to_string())).ok();
    let parsed = read(&text)?;
    let ast = match route {
        Route::Direct => generate_with(&parsed, &context, &mut tree),
        Route::Reprinted => generate_with(&read(&parsed.to_string())?, &context, &mut tree),
        Route::Flat => {
            let schedule = parsed.flat_schedule().map_err(|error| excuse(error.to_string())).ok()?;
            generate_from_map(&schedule, &context, &UnionMap::empty(), &mut tree)
        }
    };
    ast.map_err(|error| excuse(error.to_string())).ok()
}

fn compare(tree: &Tree, ast: &Ast<(usize, Expr, Expr)>, parameters: [i64; 2]) -> Result<usize, String> {
    let small = |value: &Int| value.to_i64().unwrap();
    let mut trace = Vec::new();
    let run = || {
        ast.run(&[("n", parameters[0].into()), ("m", parameters[1].into())], |call, arguments, values| {
            let (statement, subscript, test) = &call.data;
            let answers = [subscript, test].map(|expr| small(&values.evaluate(expr).unwrap()));
            trace.push((*statement, arguments.iter().map(small).collect::<Vec<_>>(), answers));
        })
    };
    Budget::new().with_steps(50_000_000).run(run).map_err(|error| error.to_string())?;
    let events = tree.events(parameters);
    let mut expected: HashMap<_, _> =
        events.iter().map(|e| ((e.statement, &e.coordinates), &e.time)).collect();
    let mut seen = HashSet::new();
    let mut times: Vec<&Vec<Stamp>> = Vec::new();
    for (index, coordinates, answers) in &trace {
        let (statement, point) = (&tree.statements[*index], Point(parameters, coordinates));
        let fault = |what| Err(format!("S{index}{coordinates:?} {what}"));
        if !seen.insert((index, coordinates)) {
            return fault("runs twice");
        }
        if *answers != [statement.subscript.at(point), statement.test.at(point).into()] {
            return fault(&format!("gets {answers:?} for {} and {}", statement.subscript, statement.test));
        }
        match expected.remove(&(*index, coordinates)) {
            Some(time) if times.iter().any(|earlier| must_precede(time, earlier)) => {
                return fault("runs too late");
            }
            Some(time) => times.push(time),
            // An extension may also run at outer values that nothing reaches.
            None if statement.domain.is_none() => {}
            None => return fault("is no instance"),
        }
    }
    match expected.keys().min() {
        Some((index, coordinates)) => Err(format!("S{index}{coordinates:?} does not run")),
        None => Ok(trace.len()),
    }
}

fn must_precede(first: &[Stamp], second: &[Stamp]) -> bool {
    let difference = first.iter().zip(second).find(|(a, b)| a != b);
    matches!(difference, Some((Stamp::Ordered(a), Stamp::Ordered(b))) if a < b)
}
