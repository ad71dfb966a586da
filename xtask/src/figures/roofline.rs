//! The least time that a region needs on one core: that of its scarcest operation, or of moving its arrays once.
//!
//! The work is counted in the model that `polyloom opt --emit scop` prints. This is the roofline of Williams,
//! Waterman and Patterson (2009), with a roof for each kind of operation.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::as_written::Demand;
use super::model::{Access, Array, Model, Statement, parts};
use super::peaks::{Peaks, operation_name};
use crate::Result;
use crate::process::output;

/// What a region must do.
#[derive(Debug, Default, PartialEq)]
pub struct Work {
    /// By the names of an operation and a type in `bench/peaks.c`.
    operations: BTreeMap<(&'static str, &'static str), f64>,
    /// The bytes of the caller's arrays that it touches, and those that it writes.
    touched: f64,
    written: f64,
    pub as_written: Demand,
}

/// The number of points in a set, written in the calculator's language.
type Count<'a> = &'a dyn Fn(&str) -> Result<f64>;

/// The operations of one statement.
struct Tally<'a> {
    model: &'a Model,
    statement: &'a Statement,
    count: Count<'a>,
    instances: f64,
    /// The expressions that are counted already.
    seen: HashSet<String>,
    /// Additions, multiplications, divisions and comparisons, by the operation in the model's format.
    totals: BTreeMap<&'static str, f64>,
}

impl<'a> Tally<'a> {
    /// The expression with a relation in the place of each load, so that equal values look equal.
    /// Adds the accesses to `loads`, and `None` for a counter. A scalar is taken to be a constant.
    fn spelled(&self, expression: &Value, loads: &mut Vec<Option<&'a Access>>) -> String {
        match parts(expression) {
            ("", _) => expression.to_string(),
            ("load", [position]) => {
                let access = &self.statement.accesses[position.as_u64().unwrap_or_default() as usize];
                let is_element =
                    self.model.arrays.iter().any(|array| access.is_to(array) && !array.extents.is_empty());
                loads.extend(is_element.then_some(Some(access)));
                access.relation.clone()
            }
            (operation, operands) => {
                loads.extend(matches!(operation, "affine" | "holds").then_some(None));
                let operands: Vec<_> = operands.iter().map(|operand| self.spelled(operand, loads)).collect();
                format!("{operation}({})", operands.join(","))
            }
        }
    }

    /// Counts each operation once for each instance, or less where it could be hoisted: a function of elements
    /// that its nest does not change is needed once for each combination of them.
    fn add(&mut self, expression: &Value) -> Result {
        let ((operation, operands), mut loads) = (parts(expression), Vec::new());
        if !self.seen.insert(self.spelled(expression, &mut loads)) {
            return Ok(());
        }
        let is_exact = |divisor: &Value| match parts(divisor) {
            ("float", [_, Value::String(text)]) => {
                text.parse().is_ok_and(|it: f64| it.abs().log2().fract() == 0.0)
            }
            _ => false,
        };
        let kind = match operation {
            "add" | "sub" => Some("add"),
            "div" if !operands.last().is_some_and(is_exact) => Some("div"),
            "mul" | "div" => Some("mul"),
            "lt" | "le" | "gt" | "ge" => Some("compare"),
            _ => None,
        };
        if let Some(kind) = kind {
            let fixed = |load: &Option<&Access>| {
                load.filter(|access| !self.model.changes(self.statement, access))
                    .map(|access| access.relation.clone())
            };
            let relations = loads.iter().map(fixed).collect::<Option<Vec<_>>>();
            let times = match relations
                .map(|all| all.into_iter().reduce(|a, b| format!("range_product({a}, {b})")))
            {
                None => self.instances,
                Some(None) => 0.0,
                Some(Some(operands)) => (self.count)(&format!("ran {operands}"))?,
            };
            *self.totals.entry(kind).or_default() += times;
        }
        operands.iter().try_for_each(|operand| self.add(operand))
    }
}

impl Model {
    fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.statements.iter().flat_map(|statement| &statement.accesses)
    }

    /// Which child of the root's sequence holds a statement, if the root is one.
    fn nest(&self, statement: &Statement) -> Option<usize> {
        let mut filters = self.schedule.iter().filter(|line| line.starts_with("  - filter:"));
        filters.position(|filter| filter.contains(&format!(" {}[", statement.name)))
    }

    /// Whether the nest around a statement writes to the array of this access.
    fn changes(&self, statement: &Statement, access: &Access) -> bool {
        let near = self.statements.iter().filter(|other| self.nest(other) == self.nest(statement));
        let mut writes = near.flat_map(|other| &other.accesses).filter(|other| other.writes());
        writes.any(|write| self.arrays.iter().any(|array| access.is_to(array) && write.is_to(array)))
    }

    fn add_operations(&self, statement: &Statement, count: Count, work: &mut Work) -> Result {
        let is_target = |array: &&Array| statement.accesses.iter().any(|it| it.writes() && it.is_to(array));
        let Some(target) = self.arrays.iter().find(is_target) else { return Ok(()) };
        let (instances, seen, totals) = (count(&statement.domain)?, HashSet::new(), BTreeMap::new());
        work.as_written.add(self, statement, instances);
        let mut tally = Tally { model: self, statement, count, instances, seen, totals };
        // Data decides how often a guarded value is needed.
        tally.add(statement.guard.as_ref().unwrap_or(&statement.value))?;
        let [additions, products, quotients, comparisons] =
            ["add", "mul", "div", "compare"].map(|kind| tally.totals.get(kind).copied().unwrap_or_default());
        // A vector holds more of narrow integers, and none divides them.
        let (ty, share, quotients) = match target.r#type.as_str() {
            "f64" => ("f64", 1.0, quotients),
            "f32" => ("f32", 1.0, quotients),
            _ => ("i32", target.element_bytes() / 4.0, 0.0),
        };
        // Integers that are summed from bytes or shorts can be multiplied in pairs.
        let mut sources = statement.accesses.iter().filter(|it| !it.is_to(target)).map(|it| self.array(it));
        let is_dot = ty == "i32" && share == 1.0 && sources.all(|array| array.element_bytes() <= 2.0);
        // Each product may take an addition along.
        let unfused = (additions - products).max(0.0);
        let each = [
            (if is_dot { "dot" } else { "multiply_add" }, products),
            ("add", unfused),
            ("add_min", unfused + comparisons),
            ("divide", quotients),
        ];
        for (operation, times) in each.into_iter().filter(|(_, times)| *times > 0.0) {
            *work.operations.entry((operation, ty)).or_default() += share * times;
        }
        Ok(())
    }

    fn work(&self, count: Count) -> Result<Work> {
        let mut work = Work::default();
        self.statements.iter().try_for_each(|statement| self.add_operations(statement, count, &mut work))?;
        for array in self.arrays.iter().filter(|array| array.memory.is_some()) {
            let bytes = |only_writes: bool| -> Result<f64> {
                let own =
                    self.accesses().filter(|access| access.is_to(array) && (access.writes() || !only_writes));
                let ranges: Vec<_> = own.map(|access| format!("(ran {})", access.relation)).collect();
                Ok(if ranges.is_empty() { 0.0 } else { count(&ranges.join(" + "))? * array.element_bytes() })
            };
            work.touched += bytes(false)?;
            work.written += bytes(true)?;
        }
        Ok(work)
    }
}

impl Work {
    /// That of the one region in the file that `opt` is given, for parameters with these values.
    pub fn of(mut opt: Command, parameters: &[(&str, &str)]) -> Result<Self> {
        let text = output(opt.args(["--emit", "scop", "--recipe", "source-order"]))?.stdout;
        let model: Model = serde_json::from_str(&text)?;
        let (names, values): (Vec<_>, Vec<_>) =
            parameters.iter().map(|(name, value)| (*name, format!("{name} = {value}"))).unzip();
        let given = format!("[{}] -> {{ : {} }}", names.join(", "), values.join(" and "));
        let (polyloom, script) = (Path::new(opt.get_program()), tempfile::NamedTempFile::new()?);
        model.work(&|set| {
            std::fs::write(&script, format!("card (({set}) * {given});"))?;
            let answer = output(Command::new(polyloom).arg("calc").arg(script.path()))?.stdout;
            let value = answer.split_once("{ ").and_then(|(_, rest)| rest.split([':', '}']).next());
            let number = value.and_then(|value| value.trim().parse().ok());
            Ok(number.ok_or_else(|| format!("`{given}` leaves a parameter open in {answer}"))?)
        })
    }

    /// The least seconds, and what needs them. Each cache starts full of the arrays.
    pub fn limit(&self, peaks: &Peaks) -> (f64, String) {
        let moving = (1..=peaks.memory()).flat_map(|level| {
            let nearer: u64 = peaks.caches[..level - 1].iter().sum();
            [("read", self.touched), ("update", self.written)].map(|(way, bytes)| {
                ((bytes - nearer as f64) / peaks.rates[&format!("{way}_{level}")], peaks.level_name(level))
            })
        });
        moving
            .chain([self.computing(peaks)])
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are two ways to move")
    }

    /// The seconds of the scarcest kind of operation, and its name.
    pub fn computing(&self, peaks: &Peaks) -> (f64, String) {
        // Without a comparison, the peak of additions alone is the one to name.
        let has_minima = |ty| self.operations.get(&("add_min", ty)) != self.operations.get(&("add", ty));
        let counted =
            self.operations.iter().filter(|((operation, ty), _)| *operation != "add_min" || has_minima(*ty));
        let each = counted.map(|((operation, ty), times)| {
            (times / peaks.rates[&format!("{operation}_{ty}")], operation_name(operation).to_owned())
        });
        each.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }

    /// The seconds to move the arrays once from the first level that holds them all, and its name. A cache that
    /// is too small keeps nothing of a stream.
    pub fn streaming(&self, peaks: &Peaks) -> (f64, String) {
        let holder = peaks.caches.iter().position(|bytes| self.touched <= *bytes as f64);
        let level = holder.map_or(peaks.memory(), |position| position + 1);
        let [reading, updating] = [("read", self.touched), ("update", self.written)]
            .map(|(way, bytes)| bytes / peaks.rates[&format!("{way}_{level}")]);
        (reading.max(updating), peaks.level_name(level))
    }
}

#[test]
fn repeated_and_invariant_operations_count_once() {
    let access = |kind, element| serde_json::json!({ "kind": kind, "relation": format!("{{ S[i, k] -> {element} }}") });
    let array = |name| serde_json::json!({ "name": name, "type": "f32", "extents": [null], "memory": {} });
    // x[i] = min(x[i], x[i] + a[k] / (2 * 3)), for 10 values of i and 4 of k.
    let six = serde_json::json!(["mul", ["float", "f32", "2.0"], ["float", "f32", "3.0"]]);
    let sum = |x| serde_json::json!(["add", ["load", x], ["div", ["load", 1], six]]);
    let model = serde_json::json!({
        "arrays": [array("x"), array("a")],
        "schedule": [],
        "statements": [{
            "name": "S",
            "domain": "{ S[i, k] }",
            "accesses": [access("read", "x[i]"), access("read", "a[k]"), access("read", "x[i]"), access("write", "x[i]")],
            "value": ["select", ["lt", ["load", 0], sum(0)], ["load", 0], sum(2)],
        }],
    });
    let count = |set: &str| {
        Ok(if set.contains("x[") {
            10.0
        } else if set.contains("a[") {
            4.0
        } else {
            40.0
        })
    };
    let work = serde_json::from_value::<Model>(model).unwrap().work(&count).unwrap();
    let operations = [(("add", "f32"), 40.0), (("add_min", "f32"), 80.0), (("divide", "f32"), 4.0)].into();
    assert_eq!((&work.operations, work.touched, work.written), (&operations, 56.0, 40.0));

    let computing = [("add_f32", 40.0), ("add_min_f32", 40.0), ("divide_f32", 4.0)];
    let moving = [("read_1", 56.0), ("update_1", 40.0), ("read_2", 14.0), ("update_2", 20.0)];
    let rates = computing.into_iter().chain(moving).map(|(name, rate)| (name.to_owned(), rate)).collect();
    let peaks = Peaks { rates, caches: vec![32] };
    assert_eq!(work.limit(&peaks), (2.0, "additions and minima".to_owned()));
    assert_eq!(work.streaming(&peaks), (4.0, "memory".to_owned()));
}
