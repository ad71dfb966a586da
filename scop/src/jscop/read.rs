//! From JSCoP to a model.

use std::collections::{BTreeSet, HashMap, HashSet};

use polyloom_presburger::{Aff, Dim, Map, PwAff, PwMultiAff, Set, Space};

use super::{Region, TYPES, times};
use crate::error::{Part, Result, require};
use crate::located::{Json, Places};
use crate::{
    Access, AccessKind, Array, ArrayId, Input, InputId, Origin, Program, Scop, Statement, Storage, Type,
};

/// A tree takes up to two nodes for each.
const MAX_SCHEDULE_DIMENSIONS: usize = 120;

#[derive(Default)]
struct Reader<'a> {
    arrays: Vec<Array>,
    lists_arrays: bool,
    ids: HashMap<String, ArrayId>,
    statements: Vec<Statement>,
    /// The text of each statement's schedule, and its dimensions.
    schedules: Vec<(Json<'a>, Vec<PwAff>)>,
    /// The parameters of all that was read.
    parameters: BTreeSet<String>,
    statement_names: HashSet<String>,
    places: Places<'a>,
}

pub fn region(json: Json) -> Result<Region> {
    let object = json.object(&["name", "location", "context", "arrays", "statements", "scheduled"])?;
    let mut reader = Reader::default();
    object.required("name")?.string()?;
    object.optional("location").map(Json::string).transpose()?;
    object.flag("scheduled")?;
    let context: Set = reader.places.note(Part::Context, object.required("context")?).notation()?;
    reader.note_parameters(context.space());
    for item in object.optional("arrays").map_or(Ok(Vec::new()), Json::list)? {
        reader.array(item)?;
        reader.lists_arrays = true;
    }
    let statements = reader.places.note(Part::Schedule, object.required("statements")?);
    statements.list()?.into_iter().try_for_each(|item| reader.statement(item))?;

    let Reader { arrays, statements: all, schedules, parameters, places, .. } = reader;
    let timed: Vec<_> = all.iter().zip(&schedules).map(|(s, times)| (&s.domain, &times.1[..])).collect();
    let tree = statements.blame(|| times::to_tree(&timed))?;
    let program = Program::new(arrays, all, tree);
    let scop = Scop::new(inputs(&program, parameters), context, Set::universe(&Space::unit()), program);
    scop.validate().map_err(|error| places.locate(error, json))?;
    Ok(Region {
        scop,
        json: json.get("an object")?,
        location: json.location(),
        schedule_locations: schedules.iter().map(|schedule| schedule.0.location()).collect(),
    })
}

/// A pointer for each array, and then the parameters.
fn inputs(program: &Program, parameters: BTreeSet<String>) -> Vec<Input> {
    let mut taken = parameters.clone();
    let pointers = (0..program.arrays.len()).map(|id| {
        let mut name = format!("base{id}");
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        Input::new(name, Type::Pointer, Origin::Argument)
    });
    pointers.chain(parameters.into_iter().map(|name| Input::new(name, Type::I64, Origin::Argument))).collect()
}

impl<'a> Reader<'a> {
    fn note_parameters(&mut self, space: &Space) {
        self.parameters.extend(space.param_ids().iter().map(|id| id.name().to_owned()));
    }

    fn add_array(
        &mut self,
        json: Json<'a>,
        name: String,
        element: Type,
        extents: Vec<Option<PwAff>>,
    ) -> ArrayId {
        let id = ArrayId(self.arrays.len());
        self.places.note(Part::Array(id.0), json);
        self.ids.insert(name.clone(), id);
        let storage = Storage::Memory { base: InputId(id.0), offset: 0, pitch: element.bytes() };
        self.arrays.push(Array::new(name, element, extents, storage));
        id
    }

    /// Types and sizes only guide the cost model, so those that it does not know do no harm.
    fn array(&mut self, json: Json<'a>) -> Result<()> {
        let object = json.object(&["name", "sizes", "type", "allocation"])?;
        object.optional("allocation").map(Json::string).transpose()?;
        let ty = object.required("type")?.string()?;
        let element = TYPES.iter().find(|known| known.0 == ty).map_or(Type::I64, |known| known.1);
        let extent = |size: Json| {
            let constant = size.string()?.parse::<u32>().ok();
            Ok(constant.map(|size| Aff::from_constant(&Space::unit(), i64::from(size)).into()))
        };
        let extents = object.required("sizes")?.list()?.into_iter().map(extent).collect::<Result<_>>()?;
        self.add_array(json, object.required("name")?.string()?, element, extents);
        Ok(())
    }

    fn statement(&mut self, json: Json<'a>) -> Result<()> {
        let position = self.statements.len();
        self.places.note(Part::Statement(position), json);
        let object = json.object(&["name", "domain", "schedule", "accesses"])?;
        let (name, domain) =
            (object.required("name")?.string()?, object.required("domain")?.notation::<Set>()?);
        self.note_parameters(domain.space());
        let is_named = domain.tuple_id().is_some_and(|id| id.name() == name);
        object
            .required("domain")?
            .blame(|| require(is_named, || format!("expected instances of `{name}`")))?;
        let is_new = self.statement_names.insert(name.clone());
        json.blame(|| require(is_new, || format!("two statements are called `{name}`")))?;

        let schedule = object.required("schedule")?;
        let times = schedule.blame(|| self.schedule(schedule, &domain))?;
        let mut accesses = Vec::new();
        for item in object.optional("accesses").map_or(Ok(Vec::new()), Json::list)? {
            self.places.note(Part::Access(position, accesses.len()), item);
            accesses.push(item.blame(|| self.access(item, &domain))?);
        }
        self.schedules.push((schedule, times));
        self.statements.push(Statement { line: json.line(), ..Statement::new(name, domain, accesses, None) });
        Ok(())
    }

    fn schedule(&mut self, json: Json, domain: &Set) -> Result<Vec<PwAff>> {
        let map: Map = json.notation()?;
        self.note_parameters(map.space());
        let (times, count) = (map.intersect_domain(domain)?, map.dim(Dim::Out));
        require(count <= MAX_SCHEDULE_DIMENSIONS, || {
            format!("a schedule may have {MAX_SCHEDULE_DIMENSIONS} dimensions")
        })?;
        let left_out = crate::validate::hazards::example(&domain.subtract(&map.domain()?)?)?;
        require(left_out.is_none(), || {
            format!("the schedule has no time for {}", left_out.unwrap_or_default())
        })?;
        // The text of a function gives plainer pieces than its graph does.
        let function = match json.string()?.parse::<PwMultiAff>() {
            Ok(function) => function,
            Err(_) if times.is_single_valued()? => times.as_pw_multi_aff()?.gist(domain)?,
            Err(_) => return Err(json.error("the schedule gives an instance several times")),
        };
        (0..count).map(|dimension| Ok(function.at(dimension)?.coalesce()?)).collect()
    }

    fn access(&mut self, json: Json<'a>, domain: &Set) -> Result<Access> {
        let object = json.object(&["kind", "relation"])?;
        let kind = object
            .required("kind")?
            .one_of(&[("read", AccessKind::Read), ("write", AccessKind::MayWrite)])?;
        let text = object.required("relation")?;
        let relation: Map = text.notation()?;
        self.note_parameters(relation.space());
        let name = relation.tuple_id(Dim::Out).map_or("", |id| id.name());
        let array = match self.ids.get(name) {
            Some(array) => *array,
            // Polly lists no scalars, and takes a file that lists no arrays at all.
            None if relation.dim(Dim::Out) == 0 || !self.lists_arrays => {
                self.add_array(json, name.to_owned(), Type::I64, vec![None; relation.dim(Dim::Out)])
            }
            None => return Err(text.error(format!("no array is called {name:?}"))),
        };
        let relation = text.blame(|| Ok(relation.intersect_domain(domain)?))?;
        Ok(Access::new(kind, array, relation, Vec::new()))
    }
}
