//! The parts of a region's model that the figures count, as `polyloom opt --emit scop` prints them.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Model {
    pub arrays: Vec<Array>,
    pub statements: Vec<Statement>,
    /// The lines of its tree.
    pub schedule: Vec<String>,
}

#[derive(Deserialize)]
pub struct Array {
    pub name: String,
    pub r#type: String,
    pub extents: Vec<Value>,
    /// A local array has none.
    pub memory: Option<Value>,
}

#[derive(Deserialize)]
pub struct Statement {
    pub name: String,
    pub domain: String,
    pub accesses: Vec<Access>,
    pub guard: Option<Value>,
    pub value: Value,
}

#[derive(Deserialize)]
pub struct Access {
    pub kind: String,
    pub relation: String,
    #[serde(default)]
    pub subscripts: Vec<Value>,
}

impl Array {
    pub fn element_bytes(&self) -> f64 {
        self.r#type[1..].parse().map_or(8.0, |bits: f64| bits / 8.0)
    }
}

impl Access {
    pub fn is_to(&self, array: &Array) -> bool {
        self.relation.contains(&format!("] -> {}[", array.name))
    }

    pub fn writes(&self) -> bool {
        self.kind != "read"
    }
}

impl Model {
    pub fn array(&self, access: &Access) -> &Array {
        self.arrays.iter().find(|array| access.is_to(array)).expect("each access names an array")
    }
}

impl Statement {
    /// The number of its loops.
    pub fn depth(&self) -> usize {
        let counters =
            self.domain.split_once(&format!("{}[", self.name)).and_then(|(_, rest)| rest.split(']').next());
        counters.unwrap_or_default().split_terminator(',').count()
    }
}

/// The operation at the root of an expression, and its operands.
pub fn parts(expression: &Value) -> (&str, &[Value]) {
    match expression.as_array().map(Vec::as_slice) {
        Some([Value::String(operation), operands @ ..]) => (operation, operands),
        _ => ("", &[]),
    }
}
