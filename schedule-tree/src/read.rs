//! From isl's YAML to a tree.

use std::str::FromStr;

use polyloom_presburger::{Dim, Id, MultiUnionPwAff, Set, UnionSet};

use crate::check::{Filters, check};
use crate::yaml::{self, Value};
use crate::{Band, Error, Kind, LoopType, Node, Result, ScheduleTree};

impl FromStr for ScheduleTree {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_yaml(&yaml::parse(text)?)
    }
}

impl ScheduleTree {
    /// Reads a tree that is part of a larger document.
    #[doc(hidden)]
    pub fn from_yaml(value: &Value) -> Result<Self> {
        value.allow_keys(&["domain", "child"])?;
        let domain: UnionSet = value.require("domain")?.parse()?;
        let child = read_child(value)?;
        check(&child, &domain, 0, 1, Filters::Any).map_err(|fault| {
            let path = std::iter::once(&0).chain(fault.path.iter().rev());
            fault.error.at(path.fold(value, |parent, &position| source_of_child(parent, position)).location())
        })?;
        Ok(Self { root: Node::new(Kind::Domain(domain), [child]) })
    }
}

/// The text of a child; that of the parent if the child is an implicit leaf.
fn source_of_child(parent: &Value, position: usize) -> &Value {
    let branches = parent.get("sequence").or(parent.get("set"));
    let branch = branches.and_then(|branches| branches.items().ok()?.get(position));
    branch.or(parent.get("child")).unwrap_or(parent)
}

fn read_child(parent: &Value) -> Result<Node> {
    parent.get("child").map_or_else(|| Ok(Node::leaf()), read_node)
}

fn read_node(value: &Value) -> Result<Node> {
    let kind = read_kind(value)?;
    let children = match kind {
        Kind::Leaf => Vec::new(),
        Kind::Sequence | Kind::Set => {
            value.entries()?[0].1.items()?.iter().map(read_node).collect::<Result<_>>()?
        }
        _ => vec![read_child(value)?],
    };
    Ok(Node::new(kind, children))
}

fn read_kind(value: &Value) -> Result<Kind> {
    if value.text().is_ok_and(|text| matches!(text.trim_matches(['{', '}', ' ']), "leaf")) {
        return Ok(Kind::Leaf);
    }
    for (key, content) in value.entries()? {
        let name = key.text()?;
        let (kind, keys): (Kind, &[&str]) = match name {
            "child" | "permutable" | "coincident" | "options" | "contraction" => continue,
            "schedule" => {
                (Kind::Band(read_band(value)?), &[name, "permutable", "coincident", "options", "child"])
            }
            "expansion" => {
                let contraction = value.require("contraction")?.parse()?;
                (
                    Kind::Expansion { contraction, expansion: content.parse()? },
                    &[name, "contraction", "child"],
                )
            }
            "sequence" => (Kind::Sequence, &[name]),
            "set" => (Kind::Set, &[name]),
            "context" => (Kind::Context(content.parse()?), &[name, "child"]),
            "guard" => (Kind::Guard(content.parse()?), &[name, "child"]),
            "filter" => (Kind::Filter(content.parse()?), &[name, "child"]),
            "extension" => (Kind::Extension(content.parse()?), &[name, "child"]),
            "mark" => (Kind::Mark(Id::new(content.text()?)), &[name, "child"]),
            _ => {
                return Err(key.error(format!("`{name}` is not a kind of node that can stand here")));
            }
        };
        value.allow_keys(keys)?;
        return Ok(kind);
    }
    Err(value.error("no key says what kind of node this is"))
}

fn read_band(value: &Value) -> Result<Band> {
    let mut band = Band::new(value.require("schedule")?.parse::<MultiUnionPwAff>()?.elements().to_vec());
    band.permutable = value.get("permutable").map_or(Ok(false), read_flag)?;
    if let Some(list) = value.get("coincident") {
        let flags = list.items()?;
        if flags.len() != band.members.len() {
            return Err(list.error(format!("expected {} flags, one for each member", band.members.len())));
        }
        for (member, flag) in band.members.iter_mut().zip(flags) {
            member.coincident = read_flag(flag)?;
        }
    }
    if let Some(options) = value.get("options") {
        for option in options.parse::<UnionSet>()?.sets() {
            apply_option(&mut band, &option).map_err(|error| error.at(options.location()))?;
        }
    }
    Ok(band)
}

fn read_flag(value: &Value) -> Result<bool> {
    match value.text()? {
        "0" | "false" => Ok(false),
        "1" | "true" => Ok(true),
        _ => Err(value.error("expected 0 or 1")),
    }
}

fn apply_option(band: &mut Band, option: &Set) -> Result<()> {
    let name = |set: &Set| set.space().tuple_id(Dim::Set).map(|id| id.name().to_owned());
    let unknown = || Error::new(format!("unknown option {option}"));
    if name(option).as_deref() == Some("isolate") {
        band.isolate = Some(option.flatten().reset_tuple_id());
        return Ok(());
    }
    let isolated = option.space().is_wrapping();
    let positions = if isolated { option.unwrap()?.range()? } else { option.clone() };
    if isolated && name(&option.unwrap()?.domain()?).as_deref() != Some("isolate") {
        return Err(unknown());
    }
    let named = LoopType::NAMED.iter().find(|(_, known)| name(&positions).as_deref() == Some(known));
    let Some(&(loop_type, _)) = named.filter(|_| positions.space().dim(Dim::Set) == 1) else {
        return Err(unknown());
    };
    for (position, member) in (0_i64..).zip(&mut band.members) {
        if !positions.fix(Dim::Set, 0, position)?.is_empty()? {
            let slot = if isolated { &mut member.isolated_loop_type } else { &mut member.loop_type };
            if std::mem::replace(slot, loop_type) != LoopType::Default {
                return Err(Error::new(format!("member {position} has two loop types")));
            }
        }
    }
    Ok(())
}
