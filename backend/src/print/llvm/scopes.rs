//! Alias scopes: what the run-time checks have proved, in a form that LLVM can use.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use crate::ir::{Block, Function, MemoryId};
use crate::print::comma_separated;

/// The numbered metadata nodes of a module.
#[derive(Default)]
pub struct Metadata(Vec<String>);

impl Metadata {
    fn add(&mut self, node: impl FnOnce(&str) -> String) -> String {
        let name = format!("!{}", self.0.len());
        self.0.push(node(&name));
        name
    }

    /// Gives each memory of a checked block a scope, and returns what its accesses carry.
    ///
    /// Two memories that are only read may overlap, so neither claims anything about the other.
    pub fn add_domain(&mut self, checked: &Block, function: &Function) -> HashMap<MemoryId, String> {
        let mut is_written = BTreeMap::new();
        checked.walk(&mut |inst| {
            if let Some(address) = inst.address() {
                *is_written.entry(address.memory).or_insert(false) |= inst.is_store();
            }
        });
        let domain = self.add(|this| format!("distinct !{{{this}, !\"{}\"}}", function.name));
        let scope = |(&id, &is_written): (&MemoryId, &bool)| {
            let name = &function.memories[id.0].name;
            (id, is_written, self.add(|this| format!("distinct !{{{this}, {domain}, !\"{name}\"}}")))
        };
        let scopes: Vec<_> = is_written.iter().map(scope).collect();
        let attachments = scopes.iter().map(|(id, is_written, scope)| {
            let mut text = format!(", !alias.scope {}", self.add(|_| format!("!{{{scope}}}")));
            let apart = scopes.iter().filter(|other| other.0 != *id && (*is_written || other.1));
            let apart = comma_separated(apart.map(|other| &other.2));
            if !apart.is_empty() {
                text += &format!(", !noalias {}", self.add(|_| format!("!{{{apart}}}")));
            }
            (*id, text)
        });
        attachments.collect()
    }
}

impl fmt::Display for Metadata {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(number, node)| writeln!(out, "!{number} = {node}"))
    }
}
