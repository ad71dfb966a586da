//! From JSON to a document.

use std::collections::HashMap;

use polyloom_presburger::{Dim, Location, Map};
use polyloom_schedule_tree::ScheduleTree;

use super::expression::{self, Scope};
use super::{Document, FORMAT, KINDS, PROVENANCES, TYPES, VERSION};
use crate::error::{Error, Part, Result};
use crate::located::{Json, Object, Places};
use crate::{
    Access, Array, ArrayId, Body, Input, Layout, Origin, Program, Provenance, Scop, Statement, Storage,
    Subscript, Version,
};

pub fn document(json: Json) -> Result<Document> {
    // A later version may have other keys, and should be refused for what it is.
    #[derive(serde::Deserialize)]
    struct Header {
        version: Option<u32>,
    }
    if let Ok(Header { version: Some(version) }) = json.get("a header")
        && version != VERSION
    {
        return Err(json.error(format!("the file has version {version}, and only {VERSION} is known")));
    }
    let object = json.object(&[
        "format",
        "version",
        "name",
        "inputs",
        "context",
        "assumptions",
        "arrays",
        "statements",
        "schedule",
        "versions",
    ])?;
    object.required("format")?.one_of(&[(FORMAT, ())])?;
    object.required("version")?.get::<u32>("the number of a version")?;
    let name = object.required("name")?.string()?;

    let (mut places, mut inputs) = (Places::default(), Vec::new());
    for item in object.required("inputs")?.list()? {
        inputs.push(input(places.note(Part::Input(inputs.len()), item), &inputs)?);
    }
    let context = places.note(Part::Context, object.required("context")?).notation()?;
    let assumptions = places.note(Part::Assumptions, object.required("assumptions")?).notation()?;
    let program = program(&object, &inputs, Vec::new(), &mut places)?;
    let scop = Scop::new(inputs, context, assumptions, program);
    scop.validate().map_err(|error| places.locate(error, json))?;

    let items = object.optional("versions").map_or(Ok(Vec::new()), Json::list)?;
    let versions = items.iter().map(|item| version(*item, &scop)).collect::<Result<_>>()?;
    let locations = [json].into_iter().chain(items).map(Json::location).collect();
    Ok(Document { name, scop, versions, locations })
}

fn version(json: Json, scop: &Scop) -> Result<Version> {
    let object = json.object(&["label", "condition", "arrays", "statements", "schedule"])?;
    let mut places = Places::default();
    let condition = places.note(Part::Condition, object.required("condition")?).notation()?;
    let program = program(&object, &scop.inputs, scop.program.arrays.clone(), &mut places)?;
    let version = Version::new(object.required("label")?.string()?, condition, program);
    version.validate(scop).map_err(|error| places.locate(error, json))?;
    Ok(version)
}

fn input(json: Json, earlier: &[Input]) -> Result<Input> {
    let object = json.object(&["name", "type", "provenance", "load", "computed", "survey"])?;
    let origin = match (object.optional("load"), object.optional("computed")) {
        (None, None) => match object.optional("survey") {
            Some(survey) => {
                let parts = survey.object(&["arrays", "statements", "schedule"])?;
                Origin::Survey(Box::new(program(&parts, earlier, Vec::new(), &mut Places::default())?))
            }
            None => Origin::Argument,
        },
        _ if let Some(survey) = object.optional("survey") => {
            return Err(survey.error("an input has only one origin"));
        }
        (Some(load), None) => {
            let load = load.object(&["base", "offset", "when"])?;
            Origin::Load {
                base: expression::input(load.required("base")?, earlier)?,
                offset: load.required("offset")?.get("a number of bytes")?,
                when: load.required("when")?.notation()?,
            }
        }
        (None, Some(computed)) => {
            let computed = computed.object(&["value", "when"])?;
            let value = Scope { inputs: earlier, elements: &[] }.read(computed.required("value")?)?;
            Origin::Computed { value, when: computed.required("when")?.notation()? }
        }
        (Some(_), Some(computed)) => return Err(computed.error("an input is either loaded or computed")),
    };
    let provenance =
        object.optional("provenance").map_or(Ok(Provenance::Unknown), |p| p.one_of(&PROVENANCES))?;
    let input =
        Input::new(object.required("name")?.string()?, object.required("type")?.one_of(&TYPES)?, origin);
    Ok(Input { provenance, ..input })
}

/// The object's arrays come after `arrays`.
fn program<'a>(
    object: &Object<'a>,
    inputs: &[Input],
    mut arrays: Vec<Array>,
    places: &mut Places<'a>,
) -> Result<Program> {
    for item in object.required("arrays")?.list()? {
        arrays.push(array(places.note(Part::Array(arrays.len()), item), inputs)?);
    }
    let ids = arrays.iter().enumerate().map(|(id, array)| (&array.name[..], ArrayId(id))).collect();
    let mut statements = Vec::new();
    for item in object.required("statements")?.list()? {
        statements.push(statement(item, statements.len(), inputs, &arrays, &ids, places)?);
    }
    let schedule = tree(places.note(Part::Schedule, object.required("schedule")?))?;
    Ok(Program::new(arrays, statements, schedule))
}

fn array(json: Json, inputs: &[Input]) -> Result<Array> {
    let object =
        json.object(&["name", "type", "extents", "memory", "padded", "live_out", "vector", "private"])?;
    let extent = |extent: Json| if extent.is_null() { Ok(None) } else { extent.notation().map(Some) };
    let extents = object.required("extents")?.list()?.into_iter().map(extent).collect::<Result<_>>()?;
    let mut layout = Layout::Dense;
    let storage = match (object.optional("memory"), object.flag("padded")?) {
        (None, false) => Storage::Local,
        (None, true) => Storage::Padded,
        (Some(memory), true) => return Err(memory.error("the caller's memory cannot be padded")),
        (Some(memory), false) => {
            let memory = memory.object(&["base", "offset", "pitch", "strides", "row_offset"])?;
            layout = match (memory.optional("strides"), memory.optional("row_offset")) {
                (None, None) => Layout::Dense,
                (Some(strides), None) => {
                    let strides = strides.list()?.into_iter().map(|stride| expression::input(stride, inputs));
                    Layout::Strided(strides.collect::<Result<_>>()?)
                }
                (None, Some(offset)) => Layout::Rows { offset: offset.get("a number of bytes")? },
                (Some(strides), Some(_)) => return Err(strides.error("a table of rows has no strides")),
            };
            Storage::Memory {
                base: expression::input(memory.required("base")?, inputs)?,
                offset: memory.required("offset")?.get("a number of bytes")?,
                pitch: memory.required("pitch")?.get("a number of bytes")?,
            }
        }
    };
    let (name, element) = (object.required("name")?.string()?, object.required("type")?.one_of(&TYPES)?);
    Ok(Array {
        live_out: object.required("live_out")?.get("true or false")?,
        layout,
        is_vector: object.flag("vector")?,
        is_private: object.flag("private")?,
        ..Array::new(name, element, extents, storage)
    })
}

fn statement<'a>(
    json: Json<'a>,
    position: usize,
    inputs: &[Input],
    arrays: &[Array],
    ids: &HashMap<&str, ArrayId>,
    places: &mut Places<'a>,
) -> Result<Statement> {
    let object = places
        .note(Part::Statement(position), json)
        .object(&["name", "domain", "accesses", "guard", "value"])?;
    let domain = object.required("domain")?.notation()?;
    let (mut accesses, mut subscripts) = (Vec::new(), Vec::new());
    for item in object.required("accesses")?.list()? {
        places.note(Part::Access(position, accesses.len()), item);
        let access = item.object(&["kind", "relation", "subscripts", "conditional"])?;
        let (kind, text) = (access.required("kind")?.one_of(&KINDS)?, access.required("relation")?);
        let relation: Map = text.notation()?;
        let name = relation.tuple_id(Dim::Out).map_or("", |id| id.name());
        let array = *ids.get(name).ok_or_else(|| text.error(format!("no array is called {name:?}")))?;
        let conditional = access.flag("conditional")?;
        accesses.push(Access { conditional, ..Access::new(kind, array, relation, Vec::new()) });
        subscripts.push(access.optional("subscripts").map_or(Ok(Vec::new()), Json::list)?);
    }

    let elements: Vec<_> = accesses.iter().map(|access| arrays[access.array.0].element).collect();
    let scope = Scope { inputs, elements: &elements };
    let subscript = |json: Json| {
        if json.is_list() {
            scope.read(json).map(Subscript::Data)
        } else {
            json.notation().map(Subscript::Affine)
        }
    };
    for (access, items) in accesses.iter_mut().zip(subscripts) {
        access.subscripts = items.into_iter().map(subscript).collect::<Result<_>>()?;
    }
    let guard = object.optional("guard").map(|guard| scope.read(guard)).transpose()?;
    let value = if guard.is_some() { Some(object.required("value")?) } else { object.optional("value") };
    let value = value.map(|value| scope.read(places.note(Part::Body(position), value))).transpose()?;
    let target = accesses.iter().position(Access::is_write).unwrap_or(accesses.len());
    let body = value.map(|value| Body { guard, target, value });
    let statement = Statement::new(object.required("name")?.string()?, domain, accesses, body);
    Ok(Statement { line: json.line(), ..statement })
}

/// A tree is the list of the lines of its YAML.
fn tree(json: Json) -> Result<ScheduleTree> {
    let items = json.list()?;
    let lines = items.iter().map(|line| line.string()).collect::<Result<Vec<_>>>()?;
    lines.join("\n").parse().map_err(|error: polyloom_schedule_tree::Error| {
        let within = |at: Location| {
            Some(items.get(at.line.checked_sub(1)?)?.location_within(at.column.saturating_sub(1)))
        };
        let location = error.location().and_then(within).unwrap_or_else(|| json.location());
        Error::from(error).at(location)
    })
}
