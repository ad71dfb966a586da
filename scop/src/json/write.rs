//! From a document to JSON.

use std::fmt::{self, Display};
use std::ops::Not;

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Document, FORMAT, KINDS, PROVENANCES, TYPES, VERSION, expression, name_in};
use crate::{
    Access, Array, Expr, Input, InputId, Origin, Program, Provenance, Statement, Storage, Subscript,
};

#[derive(Serialize)]
struct DocumentText<'a> {
    format: &'a str,
    version: u32,
    name: &'a str,
    inputs: Vec<InputText<'a>>,
    context: String,
    assumptions: String,
    #[serde(flatten)]
    program: ProgramText<'a>,
    versions: Vec<VersionText<'a>>,
}

#[derive(Serialize)]
struct VersionText<'a> {
    label: &'a str,
    condition: String,
    #[serde(flatten)]
    program: ProgramText<'a>,
}

#[derive(Serialize)]
struct ProgramText<'a> {
    arrays: Vec<ArrayText<'a>>,
    statements: Vec<StatementText<'a>>,
    schedule: Vec<String>,
}

#[derive(Serialize)]
struct InputText<'a> {
    name: &'a str,
    r#type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    provenance: Option<&'a str>,
    #[serde(flatten)]
    origin: Option<OriginText<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum OriginText<'a> {
    Load { base: Option<&'a str>, offset: i64, when: String },
    Computed { value: Box<RawValue>, when: String },
    Survey(ProgramText<'a>),
}

#[derive(Serialize)]
struct ArrayText<'a> {
    name: &'a str,
    r#type: &'a str,
    extents: Vec<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<MemoryText<'a>>,
    #[serde(skip_serializing_if = "Not::not")]
    padded: bool,
    live_out: bool,
    #[serde(skip_serializing_if = "Not::not")]
    vector: bool,
    #[serde(skip_serializing_if = "Not::not")]
    private: bool,
}

#[derive(Serialize)]
struct MemoryText<'a> {
    base: Option<&'a str>,
    offset: i64,
    pitch: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    strides: Option<Vec<Option<&'a str>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    row_offset: Option<i64>,
}

#[derive(Serialize)]
struct StatementText<'a> {
    name: &'a str,
    domain: String,
    accesses: Vec<AccessText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    guard: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct AccessText {
    kind: &'static str,
    relation: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subscripts: Vec<Box<RawValue>>,
    #[serde(skip_serializing_if = "Not::not")]
    conditional: bool,
}

impl Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scop, writer) = (&self.scop, Writer(&self.scop.inputs));
        let versions = self.versions.iter().map(|version| VersionText {
            label: &version.label,
            condition: version.condition.to_string(),
            program: writer.program(&version.program, scop.program.arrays.len()),
        });
        let text = DocumentText {
            format: FORMAT,
            version: VERSION,
            name: &self.name,
            inputs: scop.inputs.iter().map(|input| writer.input(input)).collect(),
            context: scop.context.to_string(),
            assumptions: scop.assumptions.to_string(),
            program: writer.program(&scop.program, 0),
            versions: versions.collect(),
        };
        writeln!(f, "{}", serde_json::to_string_pretty(&text).map_err(|_| fmt::Error)?)
    }
}

fn verbatim(json: impl Display) -> Box<RawValue> {
    RawValue::from_string(json.to_string()).expect("strings are quoted by the library, and lists are closed")
}

#[derive(Clone, Copy)]
struct Writer<'a>(&'a [Input]);

impl<'a> Writer<'a> {
    fn name(self, input: InputId) -> Option<&'a str> {
        self.0.get(input.0).map(|input| &input.name[..])
    }

    fn expr(self, expr: &Expr) -> Box<RawValue> {
        verbatim(expression::display(expr, self.0))
    }

    fn input(self, input: &'a Input) -> InputText<'a> {
        let origin = match &input.origin {
            Origin::Argument => None,
            Origin::Survey(program) => Some(OriginText::Survey(self.program(program, 0))),
            Origin::Load { base, offset, when } => {
                Some(OriginText::Load { base: self.name(*base), offset: *offset, when: when.to_string() })
            }
            Origin::Computed { value, when } => {
                Some(OriginText::Computed { value: self.expr(value), when: when.to_string() })
            }
        };
        let is_known = input.provenance != Provenance::Unknown;
        let provenance = is_known.then(|| name_in(&PROVENANCES, input.provenance));
        InputText { name: &input.name, r#type: name_in(&TYPES, input.ty), provenance, origin }
    }

    fn program(self, program: &'a Program, known_arrays: usize) -> ProgramText<'a> {
        ProgramText {
            arrays: program.arrays.iter().skip(known_arrays).map(|array| self.array(array)).collect(),
            statements: program.statements.iter().map(|statement| self.statement(statement)).collect(),
            schedule: program.schedule.to_string().lines().map(str::to_owned).collect(),
        }
    }

    fn array(self, array: &'a Array) -> ArrayText<'a> {
        let memory = match array.storage {
            Storage::Memory { base, offset, pitch } => {
                let (strides, row_offset) = match &array.layout {
                    crate::Layout::Dense => (None, None),
                    crate::Layout::Strided(strides) => {
                        (Some(strides.iter().map(|id| self.name(*id)).collect()), None)
                    }
                    crate::Layout::Rows { offset } => (None, Some(*offset)),
                };
                Some(MemoryText { base: self.name(base), offset, pitch, strides, row_offset })
            }
            Storage::Local | Storage::Padded => None,
        };
        ArrayText {
            name: &array.name,
            r#type: name_in(&TYPES, array.element),
            extents: array.extents.iter().map(|extent| extent.as_ref().map(ToString::to_string)).collect(),
            memory,
            padded: array.storage == Storage::Padded,
            live_out: array.live_out,
            vector: array.is_vector,
            private: array.is_private,
        }
    }

    fn statement(self, statement: &'a Statement) -> StatementText<'a> {
        let body = statement.body.as_ref();
        StatementText {
            name: &statement.name,
            domain: statement.domain.to_string(),
            accesses: statement.accesses.iter().map(|access| self.access(access)).collect(),
            guard: body.and_then(|body| body.guard.as_ref()).map(|guard| self.expr(guard)),
            value: body.map(|body| self.expr(&body.value)),
        }
    }

    fn access(self, access: &Access) -> AccessText {
        let subscript = |subscript: &Subscript| match subscript {
            Subscript::Affine(function) => verbatim(serde_json::Value::from(function.to_string())),
            Subscript::Data(expr) => self.expr(expr),
        };
        AccessText {
            kind: name_in(&KINDS, access.kind),
            relation: access.relation.to_string(),
            subscripts: access.subscripts.iter().map(subscript).collect(),
            conditional: access.conditional,
        }
    }
}
