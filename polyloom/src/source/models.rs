//! Files that hold models and no C: polyloom's own format, and JSCoP.

use std::collections::HashSet;
use std::time::Instant;

use polyloom_presburger::{Budget, Dim, Location};
use polyloom_scop::json::{self, Document};
use polyloom_scop::{Scop, jscop};
use serde::de::IgnoredAny;

use super::listing::listing;
use super::{Emit, Output, Source};
use crate::options::within;
use crate::{Compiled, Error, Note, Options, Plan, RegionReport, Report, Result, Status, tuned};

#[derive(Clone, Debug)]
pub struct ModelFile {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Whether an order that polyloom stored in the file is ignored.
    pub is_afresh: bool,
    regions: Vec<Region>,
}

#[derive(Clone, Debug)]
enum Region {
    Own(Document),
    /// With the name of a file that gives its schedule, and the region there.
    Polly(jscop::Region, Option<Box<(String, jscop::Region)>>),
}

impl Region {
    fn parts(&self) -> (&str, &Scop, Location) {
        match self {
            Self::Own(document) => (&document.name, &document.scop, document.locations[0]),
            Self::Polly(region, _) => (region.name(), region.scop(), region.location()),
        }
    }
}

/// Whether the first object has a key that JSCoP lacks and our format needs.
fn is_own_format(text: &str) -> bool {
    #[derive(serde::Deserialize)]
    struct Keys {
        format: Option<IgnoredAny>,
        inputs: Option<IgnoredAny>,
    }
    let first = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter().next();
    matches!(first, Some(Ok(Keys { format, inputs })) if format.is_some() || inputs.is_some())
}

fn at(file: &str, location: Location, error: Error) -> Error {
    error.prefixed(format_args!("{file}:{location}: "))
}

impl ModelFile {
    pub fn read(name: &str, bytes: Vec<u8>, steps: u64) -> Result<Self> {
        if bytes.len() > Source::MAX_BYTES {
            return Err(Error::new(format!(
                "{name}: the file is larger than {} MiB",
                Source::MAX_BYTES >> 20
            )));
        }
        let text = String::from_utf8_lossy(&bytes);
        let regions = within(&Budget::new().with_steps(steps), || {
            Ok(if is_own_format(&text) {
                json::read(&text)?.into_iter().map(Region::Own).collect()
            } else {
                jscop::read(&text)?.into_iter().map(|region| Region::Polly(region, None)).collect()
            })
        });
        let regions = regions.map_err(|error| error.prefixed(format_args!("{name}:")))?;
        Ok(Self { name: name.to_owned(), bytes, is_afresh: false, regions })
    }

    pub fn is_jscop(&self) -> bool {
        self.regions.iter().all(|region| matches!(region, Region::Polly(..)))
    }

    pub fn with_schedule(mut self, other: Self) -> Result<Self> {
        let (count, wanted) = (other.regions.len(), self.regions.len());
        if count != wanted {
            return Err(Error::new(format!(
                "{} has {count} regions, and {} has {wanted}",
                other.name, self.name
            )));
        }
        for pair in self.regions.iter_mut().zip(other.regions) {
            if let (Region::Polly(_, slot), Region::Polly(schedule, _)) = pair {
                *slot = Some(Box::new((other.name.clone(), schedule)));
            }
        }
        Ok(self)
    }

    pub fn optimize(&self, emit: Emit, options: &Options) -> Result<Output> {
        let (mut regions, mut listings, mut functions) = (Vec::new(), String::new(), Vec::new());
        let (start, mut names) = (Instant::now(), HashSet::new());
        for region in &self.regions {
            let (name, scop, location) = region.parts();
            let here = |error| at(&self.name, location, error);
            let written = Plan::of_valid(scop, options);
            if emit.is_code() && !written.has_bodies() {
                let what = if self.is_jscop() { "JSCoP has" } else { "this region has" };
                let advice = "emit ast, tree, dot, deps, scop or jscop instead";
                return Err(here(Error::new(format!(
                    "{what} no statement bodies, so it gives no code; {advice}"
                ))));
            } else if emit.is_code() && !names.insert(name) {
                return Err(here(Error::new(format!("two regions are called {name:?}"))));
            }
            let given = self.given_order(region, &written)?;
            let is_stored = given.is_some() && !matches!(region, Region::Polly(_, Some(_)));
            let found = match given {
                Some(plan) => Ok(plan),
                None if emit == Emit::Deps => Ok(written.clone()),
                None => written.optimize(),
            };
            let (plan, status, mut notes) = match found {
                Ok(plan) if plan.is_as_written() => (plan.clone(), Status::Unchanged, plan.report().to_vec()),
                Ok(plan) => (plan.clone(), Status::Optimized, plan.report().to_vec()),
                Err(error) => (written, Status::Failed, vec![Note::missed(error.to_string())]),
            };
            if is_stored {
                notes = vec![Note::done("keeps the order that the file holds".into())];
                notes[0].help = Some("`--afresh` lets the optimizer choose anew".into());
            }
            if !options.tuned.is_empty() {
                notes.push(tuned::ignored("they are for the regions of C files"));
            }
            if emit.is_code() {
                let compiled = plan.lower(name).map_err(here)?;
                notes.extend_from_slice(&compiled.report()[plan.report().len()..]);
                functions.push(compiled);
            } else if let (Emit::Jscop, Region::Polly(region, _)) = (emit, region) {
                listings += &within(&options.budget, || Ok(region.write_with(plan.tree())?)).map_err(here)?;
            } else {
                listings += &listing(name, &plan, emit, options).map_err(here)?;
            }
            let (function, line, column) = (name.to_owned(), location.line as u32, location.column as u32);
            regions.push(RegionReport {
                function,
                line,
                column,
                in_header: None,
                marked: true,
                status,
                notes,
            });
        }
        let work = start.elapsed();
        let text = match emit {
            Emit::C => functions.iter().map(Compiled::to_c).collect(),
            Emit::Rust => functions.iter().map(Compiled::to_rust).collect(),
            Emit::Llvm => polyloom_backend::llvm_module(functions.iter().map(Compiled::kernel)),
            _ => listings,
        };
        Ok(Output { text: text.into(), host: None, report: Report::new(&self.name, regions), work })
    }

    /// The plan that the input itself asks for, once it is checked.
    fn given_order(&self, region: &Region, written: &Plan) -> Result<Option<Plan>> {
        match region {
            Region::Polly(_, Some(given)) => {
                let (file, schedule) = &**given;
                let plan = written.with_tree(schedule.scop().program.schedule.clone()).map_err(|error| {
                    let sink = error.broken_dependence().and_then(|pair| pair.tuple_id(Dim::Out));
                    let location = sink.and_then(|sink| schedule.schedule_location(sink.name()));
                    at(file, location.unwrap_or(schedule.location()), error)
                });
                plan.map(Some)
            }
            _ if self.is_afresh => Ok(None),
            Region::Polly(region, None) => Ok(region.is_scheduled().then(|| written.clone())),
            Region::Own(document) if document.versions.is_empty() => Ok(None),
            Region::Own(document) => {
                written.with_versions(document.versions.clone()).map(Some).map_err(|error| {
                    let is_wrong = |version: &_| written.with_versions(vec![Clone::clone(version)]).is_err();
                    let position = document.versions.iter().position(is_wrong).map_or(0, |at| at + 1);
                    at(&self.name, document.locations[position], error)
                })
            }
        }
    }
}
