//! What a region asks of each unit of a core if it runs in vectors, but otherwise as it is written.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::model::{Access, Model, Statement, parts};
use super::peaks::Peaks;

/// Loads, stores and operations are in bytes, so that all types share a peak.
#[derive(Debug, Default, PartialEq)]
pub struct Demand {
    operations: f64,
    /// Those that line up with the store, and those from other columns.
    loads: [f64; 2],
    /// Plain ones, and those under a condition on data.
    stores: [f64; 2],
    /// Floating-point additions that wait for each other.
    chain: f64,
}

/// Adds the distinct operations of an expression.
fn operations(expression: &Value, found: &mut HashSet<String>) {
    let (operation, operands) = parts(expression);
    if !matches!(operation, "" | "load" | "input" | "int" | "float") {
        found.insert(expression.to_string());
        operands.iter().for_each(|operand| operations(operand, found));
    }
}

impl Demand {
    pub fn add(&mut self, model: &Model, statement: &Statement, instances: f64) {
        let Some(store) = statement.accesses.iter().find(|access| access.writes()) else { return };
        let (target, mut found) = (model.array(store), HashSet::new());
        [&statement.value].into_iter().chain(&statement.guard).for_each(|part| operations(part, &mut found));
        // C computes with nothing narrower than `int`.
        self.operations += instances * found.len() as f64 * target.element_bytes().max(4.0);

        let is_element = |access: &&Access| !model.array(access).extents.is_empty();
        let mut seen = BTreeSet::new();
        for load in statement.accesses.iter().filter(|it| !it.writes()).filter(is_element) {
            if seen.insert(&load.relation) {
                let straddles = is_element(&store) && load.subscripts.last() != store.subscripts.last();
                self.loads[usize::from(straddles)] += instances * model.array(load).element_bytes();
            }
        }
        if is_element(&store) {
            self.stores[usize::from(statement.guard.is_some())] += instances * target.element_bytes();
            return;
        }
        // A scalar that another statement sets as often is a temporary, and no sum over the loop.
        let sets_it = |other: &&Statement| other.accesses.iter().any(|it| it.writes() && it.is_to(target));
        let as_often = model.statements.iter().filter(sets_it).filter(|it| it.depth() >= statement.depth());
        let is_read = statement.accesses.iter().any(|it| !it.writes() && it.is_to(target));
        if is_read && target.r#type.starts_with('f') && as_often.count() == 1 {
            self.chain += instances;
        }
    }

    /// The time of its operations, loads, stores and chains, each at its peak.
    pub fn seconds(&self, peaks: &Peaks) -> [f64; 4] {
        let rate = |name: &str| peaks.rates[name];
        [
            self.operations / (4.0 * rate("add_i32")),
            self.loads[0] / rate("read_1") + self.loads[1] / rate("straddle"),
            self.stores[0] / rate("update_1") + self.stores[1] / rate("masked_store"),
            self.chain / rate("chain_f64"),
        ]
    }
}

#[test]
fn neighbours_straddle_and_only_a_sum_over_the_loop_is_a_chain() {
    use serde_json::json;
    let access = |kind, array: &str, column: &[&str]| json!({ "kind": kind, "relation": format!("{{ S[i] -> {array}[{}] }}", column.concat()), "subscripts": column });
    let statement = |accesses: &[Value]| json!({ "name": "S", "domain": "{ S[i] }", "accesses": accesses, "value": ["add", ["load", 0], ["load", 1]] });
    let array = |name, extents: Value| json!({ "name": name, "type": "f64", "extents": extents });
    // a[i] = a[i] + a[i + 1]; s += a[i]; t = a[i] + a[i]; t += a[i];
    let [own, next] = ["i", "i + 1"].map(|column| access("read", "a", &[column]));
    let update =
        |scalar| statement(&[access("read", scalar, &[]), own.clone(), access("write", scalar, &[])]);
    let model = json!({
        "arrays": [array("a", json!([null])), array("s", json!([])), array("t", json!([]))],
        "schedule": [],
        "statements": [
            statement(&[own.clone(), next, access("write", "a", &["i"])]),
            update("s"),
            statement(&[own.clone(), own.clone(), access("write", "t", &[])]),
            update("t"),
        ],
    });
    let (model, mut demand) = (serde_json::from_value::<Model>(model).unwrap(), Demand::default());
    model.statements.iter().for_each(|statement| demand.add(&model, statement, 10.0));
    assert_eq!(demand, Demand { operations: 320.0, loads: [320.0, 80.0], stores: [80.0, 0.0], chain: 10.0 });
}
