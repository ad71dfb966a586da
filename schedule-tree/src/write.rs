//! From a tree to isl's YAML.

use std::fmt::{self, Write};

use polyloom_presburger::{Dim, Id, Map};

use crate::yaml::quoted;
use crate::{Band, Kind, LoopType, Node, Result, ScheduleTree};

impl fmt::Display for ScheduleTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_node(f, self.root(), 0, false)
    }
}

/// Writes a node as a block mapping; as an item of a block sequence if `is_item`.
fn write_node(out: &mut impl Write, node: &Node, indent: usize, is_item: bool) -> fmt::Result {
    for (line, (key, value)) in entries(node.kind()).map_err(|_| fmt::Error)?.iter().enumerate() {
        let dash = if is_item && line == 0 { "- " } else { "" };
        writeln!(out, "{dash:>indent$}{key}: {value}")?;
    }
    match (node.kind(), node.children()) {
        (Kind::Sequence | Kind::Set, children) => {
            let key = if matches!(node.kind(), Kind::Set) { "set" } else { "sequence" };
            writeln!(out, "{:indent$}{key}:{}", "", if children.is_empty() { " []" } else { "" })?;
            children.iter().try_for_each(|child| write_node(out, child, indent + 2, true))
        }
        (_, [child]) if !matches!(child.kind(), Kind::Leaf) => {
            writeln!(out, "{:indent$}child:", "")?;
            write_node(out, child, indent + 2, false)
        }
        _ => Ok(()),
    }
}

fn entries(kind: &Kind) -> Result<Vec<(&'static str, String)>> {
    Ok(match kind {
        Kind::Domain(set) => vec![("domain", quoted(set))],
        Kind::Context(set) => vec![("context", quoted(set))],
        Kind::Guard(set) => vec![("guard", quoted(set))],
        Kind::Filter(set) => vec![("filter", quoted(set))],
        Kind::Extension(map) => vec![("extension", quoted(map))],
        Kind::Mark(id) => vec![("mark", quoted(&id.name()))],
        Kind::Expansion { contraction, expansion } => {
            vec![("contraction", quoted(contraction)), ("expansion", quoted(expansion))]
        }
        Kind::Band(band) => band_entries(band)?,
        Kind::Sequence | Kind::Set | Kind::Leaf => Vec::new(),
    })
}

fn band_entries(band: &Band) -> Result<Vec<(&'static str, String)>> {
    let mut entries = vec![("schedule", quoted(&members(band)))];
    if band.permutable {
        entries.push(("permutable", "1".into()));
    }
    if band.members.iter().any(|member| member.coincident) {
        let flags: Vec<_> =
            band.members.iter().map(|member| if member.coincident { "1" } else { "0" }).collect();
        entries.push(("coincident", format!("[ {} ]", flags.join(", "))));
    }
    let options = options(band)?;
    if !options.is_empty() {
        entries.push(("options", quoted(&options)));
    }
    Ok(entries)
}

/// Splits `[a, b] -> { body }` into the parameters and the body.
pub(crate) fn parts(literal: &str) -> (impl Iterator<Item = &str>, &str) {
    let (head, body) = literal.split_once('{').unwrap_or(("", literal));
    let names = head.split(['[', ']', ',', ' ', '-', '>']).filter(|name| !name.is_empty());
    (names, body.trim_end_matches('}').trim())
}

fn with_parameters(names: &[&str], body: &str) -> String {
    if names.is_empty() { body.to_owned() } else { format!("[{}] -> {body}", names.join(", ")) }
}

/// The members under one list of parameters, which is the only form that isl reads.
fn members(band: &Band) -> String {
    let literals: Vec<_> = band.members.iter().map(|member| member.schedule.to_string()).collect();
    let (mut parameters, mut bodies) = (Vec::new(), Vec::new());
    for (names, body) in literals.iter().map(|literal| parts(literal)) {
        for name in names {
            if !parameters.contains(&name) {
                parameters.push(name);
            }
        }
        bodies.push(format!("{{ {body} }}"));
    }
    with_parameters(&parameters, &format!("[{}]", bodies.join(", ")))
}

/// The options as a union set; empty if there are none.
fn options(band: &Band) -> Result<String> {
    let mut isolated = String::new();
    if let Some(set) = &band.isolate {
        let outer = set.space().dim(Dim::Set) - band.members.len();
        let relation = Map::from_range(set).move_dims(Dim::In, 0, Dim::Out, 0, outer)?;
        isolated = relation.wrap().set_tuple_id(&Id::new("isolate")).to_string();
    }
    let (parameters, body) = parts(&isolated);
    let mut options: Vec<String> = band.isolate.iter().map(|_| body.to_owned()).collect();
    for (position, member) in band.members.iter().enumerate() {
        for (loop_type, name) in LoopType::NAMED {
            if member.loop_type == loop_type {
                options.push(format!("{name}[{position}]"));
            }
            if member.isolated_loop_type == loop_type {
                options.push(format!("[isolate[] -> {name}[{position}]]"));
            }
        }
    }
    options.retain(|option| !option.is_empty());
    if options.is_empty() {
        return Ok(String::new());
    }
    Ok(with_parameters(&parameters.collect::<Vec<_>>(), &format!("{{ {} }}", options.join("; "))))
}
