//! Random schedule trees, as text and as the events that they stand for.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::formula::{Choices, Condition, Point, Term, tuple};

/// Every coordinate of a statement in the domain is in this range.
const BOX: RangeInclusive<i64> = -2..=3;

pub struct Statement {
    pub dimensions: usize,
    /// `None` for a statement that an extension adds: its coordinates are the outer band values.
    pub domain: Option<Condition>,
    /// What the hook asks for at each call.
    pub subscript: Term,
    pub test: Condition,
}

pub enum Node {
    Leaf,
    /// For each member, a term for each statement; and the text of the options.
    Band(Vec<Vec<(usize, Term)>>, String, Box<Node>),
    Branches {
        ordered: bool,
        children: Vec<(Vec<(usize, Condition)>, Node)>,
    },
    Guard(usize, Condition, Box<Node>),
    Extension(usize, Box<Node>),
    Mark(Box<Node>),
}

pub struct Tree {
    pub statements: Vec<Statement>,
    pub context: Condition,
    root: Node,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamp {
    Ordered(i64),
    Unordered(usize),
}

#[derive(Clone, Debug)]
pub struct Event {
    pub statement: usize,
    pub coordinates: Vec<i64>,
    pub time: Vec<Stamp>,
    band_values: Vec<i64>,
}

impl Tree {
    pub fn random(choices: &mut Choices) -> Self {
        let context =
            if choices.below(3) == 1 { Condition::random(choices, 0, 1) } else { Condition::Always };
        let mut tree = Self { statements: Vec::new(), context, root: Node::Leaf };
        for _ in 0..=choices.below(3) {
            let dimensions = choices.pick(&[1, 2, 2, 0, 3]);
            let domain = Condition::random(choices, dimensions, 2);
            tree.add_statement(choices, dimensions, Some(domain));
        }
        tree.root = tree.random_node(choices, (0..tree.statements.len()).collect(), 0, 4);
        tree
    }

    fn add_statement(&mut self, choices: &mut Choices, dimensions: usize, domain: Option<Condition>) {
        let (subscript, test) =
            (Term::random(choices, dimensions, 2), Condition::random(choices, dimensions, 1));
        self.statements.push(Statement { dimensions, domain, subscript, test });
    }

    fn random_node(
        &mut self,
        choices: &mut Choices,
        mut present: Vec<usize>,
        depth: usize,
        height: usize,
    ) -> Node {
        match if height == 0 || present.is_empty() { 0 } else { choices.below(12) } {
            1..=6 if depth < 4 => {
                let count = 1 + choices.below(2);
                let members = (0..count).map(|_| self.random_member(choices, &present)).collect();
                // How many values an extension's statement has depends on the loops above it.
                let may_unroll =
                    depth + count <= 3 && present.iter().all(|&s| self.statements[s].domain.is_some());
                let options = random_options(choices, depth, count, may_unroll);
                Node::Band(
                    members,
                    options,
                    Box::new(self.random_node(choices, present, depth + count, height - 1)),
                )
            }
            7 | 8 => {
                let mut filters = [Vec::new(), Vec::new()];
                for statement in present {
                    match choices.below(5) {
                        4 => {
                            let condition =
                                Condition::random(choices, self.statements[statement].dimensions, 0);
                            filters[0].push((statement, condition.clone()));
                            filters[1].push((statement, Condition::Not(Box::new(condition))));
                        }
                        side => filters[side % 2].push((statement, Condition::Always)),
                    }
                }
                let children = filters.map(|filter| {
                    let present = filter.iter().map(|(statement, _)| *statement).collect();
                    (filter, self.random_node(choices, present, depth, height - 1))
                });
                Node::Branches { ordered: choices.below(4) < 3, children: children.into() }
            }
            9 => {
                let condition = Condition::random(choices, depth, 0);
                Node::Guard(depth, condition, Box::new(self.random_node(choices, present, depth, height - 1)))
            }
            10 if depth > 0 => {
                let statement = self.statements.len();
                present.push(statement);
                self.add_statement(choices, depth, None);
                Node::Extension(statement, Box::new(self.random_node(choices, present, depth, height - 1)))
            }
            11 => Node::Mark(Box::new(self.random_node(choices, present, depth, height - 1))),
            _ => Node::Leaf,
        }
    }

    fn random_member(&self, choices: &mut Choices, present: &[usize]) -> Vec<(usize, Term)> {
        let stride = choices.pick(&[1, 1, 1, 2, 3]);
        let term = |&statement: &usize| {
            let term = Term::random(choices, self.statements[statement].dimensions, 2);
            (statement, Term::Sum(Box::new(Term::Constant(choices.pick(&[0, 0, 1]))), stride, Box::new(term)))
        };
        present.iter().map(term).collect()
    }

    pub fn instance(&self, statement: usize) -> String {
        format!("S{statement}{}", tuple(self.statements[statement].dimensions))
    }

    pub fn text(&self) -> String {
        let domains = self.statements.iter().enumerate().filter_map(|(index, statement)| {
            let bounds =
                (0..statement.dimensions).map(|x| format!("{} <= x{x} <= {} and ", BOX.start(), BOX.end()));
            Some(format!(
                "{} : {}{}",
                self.instance(index),
                bounds.collect::<String>(),
                statement.domain.as_ref()?
            ))
        });
        format!("{{ domain: {}{} }}", literal(domains), self.child_text(&self.root))
    }

    fn child_text(&self, node: &Node) -> String {
        let (entries, child) = match node {
            Node::Leaf => return String::new(),
            Node::Band(members, options, child) => {
                let member = |terms: &Vec<(usize, Term)>| {
                    let terms = terms
                        .iter()
                        .map(|(statement, term)| format!("{} -> [({term})]", self.instance(*statement)));
                    format!("{{ {} }}", terms.collect::<Vec<_>>().join("; "))
                };
                let members: Vec<_> = members.iter().map(member).collect();
                (format!("schedule: \"[n, m] -> [{}]\", options: {options}", members.join(", ")), &**child)
            }
            Node::Branches { ordered, children } => {
                let children = children.iter().map(|(filter, child)| {
                    let sets = filter
                        .iter()
                        .map(|(statement, kept)| format!("{} : {kept}", self.instance(*statement)));
                    format!("{{ filter: {}{} }}", literal(sets), self.child_text(child))
                });
                let key = if *ordered { "sequence" } else { "set" };
                (format!("{key}: [ {} ]", children.collect::<Vec<_>>().join(", ")), &Node::Leaf)
            }
            Node::Guard(depth, kept, child) => {
                (format!("guard: {}", literal([format!("{} : {kept}", tuple(*depth))])), &**child)
            }
            Node::Extension(statement, child) => {
                let outer = tuple(self.statements[*statement].dimensions);
                (
                    format!("extension: {}", literal([format!("{outer} -> {}", self.instance(*statement))])),
                    &**child,
                )
            }
            Node::Mark(child) => ("mark: here".to_owned(), &**child),
        };
        format!(", child: {{ {entries}{} }}", self.child_text(child))
    }

    /// All that must run, found by trying each point of the box.
    pub fn events(&self, parameters: [i64; 2]) -> Vec<Event> {
        let mut instances = Vec::new();
        for (statement, Statement { dimensions, domain, .. }) in self.statements.iter().enumerate() {
            let grow = |points: Vec<Vec<i64>>, _| {
                points.iter().flat_map(|p| BOX.map(|x| [&p[..], &[x]].concat())).collect()
            };
            for coordinates in (0..*dimensions).fold(vec![Vec::new()], grow) {
                if domain.as_ref().is_some_and(|domain| domain.at(Point(parameters, &coordinates))) {
                    instances.push(Event {
                        statement,
                        coordinates,
                        time: Vec::new(),
                        band_values: Vec::new(),
                    });
                }
            }
        }
        self.root.run(instances, parameters)
    }
}

impl Node {
    fn run(&self, mut events: Vec<Event>, parameters: [i64; 2]) -> Vec<Event> {
        match self {
            Node::Leaf => events,
            Node::Mark(child) => child.run(events, parameters),
            Node::Band(members, _, child) => {
                for event in &mut events {
                    for (_, term) in
                        members.iter().flatten().filter(|(statement, _)| *statement == event.statement)
                    {
                        let value = term.at(Point(parameters, &event.coordinates));
                        event.band_values.push(value);
                        event.time.push(Stamp::Ordered(value));
                    }
                }
                child.run(events, parameters)
            }
            Node::Branches { ordered, children } => {
                let mut done = Vec::new();
                for (position, (filter, child)) in children.iter().enumerate() {
                    let mut selected = events.clone();
                    selected.retain(|e| {
                        filter
                            .iter()
                            .any(|(s, kept)| *s == e.statement && kept.at(Point(parameters, &e.coordinates)))
                    });
                    let stamp =
                        if *ordered { Stamp::Ordered(position as i64) } else { Stamp::Unordered(position) };
                    selected.iter_mut().for_each(|event| event.time.push(stamp));
                    done.extend(child.run(selected, parameters));
                }
                done
            }
            Node::Guard(_, kept, child) => {
                events.retain(|event| kept.at(Point(parameters, &event.band_values)));
                child.run(events, parameters)
            }
            Node::Extension(statement, child) => {
                let mut reached = BTreeSet::new();
                let first_visits = events.iter().filter(|event| reached.insert(event.band_values.clone()));
                let added: Vec<_> = first_visits
                    .map(|event| Event {
                        statement: *statement,
                        coordinates: event.band_values.clone(),
                        ..event.clone()
                    })
                    .collect();
                events.extend(added);
                child.run(events, parameters)
            }
        }
    }
}

fn random_options(choices: &mut Choices, depth: usize, count: usize, may_unroll: bool) -> String {
    let mut options = Vec::new();
    let isolates = choices.below(5) == 1;
    if isolates {
        let names: Vec<_> = (0..depth + count).map(|index| format!("x{index}")).collect();
        let (outer, own) = names.split_at(depth);
        let kept = Condition::random(choices, depth + count, 1);
        options.push(format!("isolate[[{}] -> [{}]] : {kept}", outer.join(", "), own.join(", ")));
    }
    for member in 0..count {
        for in_isolated in [false, true].into_iter().take(1 + usize::from(isolates)) {
            match choices.pick(&["", "", "", "atomic", "separate", if may_unroll { "unroll" } else { "" }]) {
                "" => {}
                name if in_isolated => options.push(format!("[isolate[] -> {name}[{member}]]")),
                name => options.push(format!("{name}[{member}]")),
            }
        }
    }
    literal(options)
}

fn literal(parts: impl IntoIterator<Item = String>) -> String {
    format!("\"[n, m] -> {{ {} }}\"", parts.into_iter().collect::<Vec<_>>().join("; "))
}
