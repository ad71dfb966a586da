//! Takes each region of a C file through the stages, and puts the code back.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use polyloom_scop::c::{Model, Region, Replacement, SourceFile};

use super::listing::listing;
use super::{Emit, Output};
use crate::pipeline::Caller;
use crate::tuned::{self, Subject};
use crate::{Compiled, Note, Options, Plan, RegionReport, Report, Result, Status};

/// What became of one modelled region.
struct Product {
    compiled: Option<Compiled>,
    listing: String,
    status: Status,
    notes: Vec<Note>,
}

/// A model of a region, and the code for it.
pub struct Site<'a> {
    region: &'a Region,
    pub model: &'a Model,
    /// Whether it is the model for data that skips no loop.
    pub is_usual: bool,
    /// That of the generated function.
    pub name: String,
    /// The caller's, following the region's build.
    pub options: Options,
    pub compiled: Option<Compiled>,
}

/// What became of the regions of a file.
#[derive(Default)]
pub struct Transformed<'a> {
    pub regions: Vec<RegionReport>,
    /// One for each model that has a place, whatever the winners in the options.
    pub sites: Vec<Site<'a>>,
    listings: String,
}

pub fn optimize(file: &SourceFile, emit: Emit, has_host: bool, options: &Options) -> Output {
    let start = Instant::now();
    let Transformed { regions, sites, listings } = transform_all(file, emit, has_host, options);
    let work = start.elapsed();
    let host = has_host.then(|| splice(file, &sites, false));
    let compiled = sites.iter().filter_map(|site| site.compiled.as_ref());
    let text = match emit {
        Emit::C => splice(file, &sites, true),
        Emit::Rust => compiled.map(Compiled::to_rust).collect::<String>().into(),
        Emit::Llvm => polyloom_backend::llvm_module(compiled.map(Compiled::kernel)).into(),
        _ => listings.into(),
    };
    Output { text, host, report: Report::new(file.name(), regions), work }
}

pub fn transform_all<'a>(
    file: &'a SourceFile,
    emit: Emit,
    has_host: bool,
    options: &Options,
) -> Transformed<'a> {
    let caller = if emit == Emit::C || has_host { Caller::HasTheLoops } else { Caller::HasNoLoops };
    let models = file.regions().iter().flat_map(|region| &region.model).filter(|_| !options.tuned.is_empty());
    let models = models.flat_map(|model| [Some(model), model.usual.as_deref()]).flatten();
    let fingerprints: HashSet<String> = models.map(tuned::fingerprint).collect();
    let mut all = Transformed::default();
    for (index, region) in file.regions().iter().enumerate() {
        let name = function_name(file, region, index, emit, has_host);
        let (status, notes) = match &region.model {
            Err(refusal) => (Status::Refused, vec![Note::of_refusal(refusal)]),
            Ok(model)
                if let Some(refusal) = model.misplacement().filter(|_| caller == Caller::HasTheLoops) =>
            {
                (Status::Failed, vec![Note::of_refusal(refusal)])
            }
            Ok(model) => {
                let mut run = |model: &'a Model, name: String, is_usual: bool| {
                    let options = options.following(&model.build);
                    let mut site = Site { region, model, is_usual, name, options, compiled: None };
                    site.fit_into(file, emit);
                    let ignored = site.take_winners(file, emit, &fingerprints).err();
                    let is_marked = region.marked && !is_usual;
                    let (status, mut notes) =
                        match transform(is_marked, model, &site.name, emit, caller, &site.options) {
                            Ok(product) => {
                                all.listings += &product.listing;
                                site.compiled = product.compiled;
                                (product.status, product.notes)
                            }
                            Err(error) => (Status::Failed, vec![Note::missed(error.to_string())]),
                        };
                    notes.extend(ignored);
                    all.sites.push(site);
                    (status, notes)
                };
                let usual = model.usual.as_deref().filter(|_| caller == Caller::HasTheLoops);
                match (usual.map(|usual| run(usual, format!("{name}_usual"), true)), run(model, name, false))
                {
                    (Some((Status::Optimized, mut notes)), (_, general)) => {
                        notes.insert(0, Note::done("where the data skips no loop:".to_owned()));
                        notes.push(Note::done("for other data:".to_owned()));
                        (Status::Optimized, [notes, general].concat())
                    }
                    (_, general) => general,
                }
            }
        };
        let Region { function, location, marked, .. } = region;
        let (function, line, column) = (function.clone(), location.line, location.column);
        all.regions.push(RegionReport {
            function,
            line,
            column,
            in_header: region.in_header.clone(),
            marked: *marked,
            status,
            notes,
        });
    }
    all
}

impl<'a> Site<'a> {
    /// The place of the region, and the data that the model is for.
    pub fn describe(&self, file: &SourceFile) -> String {
        let Region { in_header, location, .. } = self.region;
        let place = in_header.clone().unwrap_or_else(|| format!("{}:{}", file.name(), location.line));
        // The folder would keep objects from repeating.
        let place = place.rsplit(['/', '\\']).next().unwrap_or_default();
        format!("{place}{}", if self.is_usual { ", for data that skips no loop" } else { "" })
    }

    /// Sets the options that the file around the region decides.
    fn fit_into(&mut self, file: &SourceFile, emit: Emit) {
        let copied_bytes = self.model.copied_bytes();
        self.options.c.variable_prefix = (emit == Emit::C).then(|| file.prefix().to_owned());
        self.options.c.traced_as = file.can_trace().then(|| self.describe(file));
        self.options.optimizer.compiler.copied_bytes = copied_bytes;
        self.options.c.size_test = (copied_bytes > 0).then(|| format!("{}_suits", self.name));
    }

    pub fn subject(&self, file: &SourceFile) -> Subject {
        let Options { optimizer, contract, .. } = &self.options;
        Subject::new(file.name(), &self.region.function, self.model, optimizer, *contract)
    }

    /// Hands the tuned recipes to the optimizer, or says why they do not hold.
    fn take_winners(&mut self, file: &SourceFile, emit: Emit, in_file: &HashSet<String>) -> Result<(), Note> {
        if !self.options.tuned.is_empty() {
            let winners = self.options.tuned.winners(&self.subject(file), in_file)?;
            if emit.is_module() && !winners.is_empty() {
                return Err(tuned::ignored("they were timed as C"));
            }
            self.options.optimizer.winners.extend(winners);
        }
        Ok(())
    }

    pub fn definition(&self) -> Option<String> {
        self.compiled.as_ref().map(|compiled| compiled.kernel().to_static_c())
    }

    /// The call of the function, which this text [defines](Self::definition).
    pub fn replacement(&'a self, definition: &'a str) -> Replacement<'a> {
        let plain = Replacement::new(self.model, &self.name, definition);
        self.options.c.size_test.as_deref().map_or(plain, |test| plain.with_size_test(test))
    }
}

/// A name in a C file has the file's unused prefix, and for profilers the name of the region's
/// function. One that is linked to it also has a digest of the file, since static functions in different files can have the same name.
fn function_name(file: &SourceFile, region: &Region, index: usize, emit: Emit, has_host: bool) -> String {
    let function = region.function.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if emit == Emit::C {
        format!("{}{function}_{index}", file.prefix())
    } else if has_host {
        let mut digest = DefaultHasher::new();
        (file.name(), file.bytes()).hash(&mut digest);
        format!("{}{function}_{index}_{:016x}", file.prefix(), digest.finish())
    } else {
        format!("{function}_region{index}")
    }
}

/// The file with the definitions of the functions, or only with their declarations.
pub fn splice(file: &SourceFile, sites: &[Site], defines: bool) -> Vec<u8> {
    let declaration = |site: &Site| site.compiled.as_ref().map(|compiled| compiled.kernel().c_declaration());
    let texts = sites.iter().map(|site| if defines { site.definition() } else { declaration(site) });
    let texts: Vec<_> = sites.iter().zip(texts).filter_map(|(site, text)| Some((site, text?))).collect();
    let replacements = texts.iter().map(|(site, text)| {
        if defines { site.replacement(text) } else { Replacement::new(site.model, &site.name, text) }
    });
    file.rewrite(&replacements.collect::<Vec<_>>())
}

fn transform(
    is_marked: bool,
    model: &Model,
    name: &str,
    emit: Emit,
    caller: Caller,
    options: &Options,
) -> Result<Product> {
    let written = Plan::of_valid(&model.scop, options);
    let unchanged = |notes| {
        let listing = listing(name, &written, emit, options)?;
        Ok(Product { compiled: None, listing, status: Status::Unchanged, notes })
    };
    if emit == Emit::Deps {
        return unchanged(Vec::new());
    }
    let plan = written.optimize()?;
    // A module has a function for each marked region, since its caller may have no loops of its own.
    let is_wanted = is_marked && (emit.is_module() || !plan.is_as_written());
    if !is_wanted && !plan.is_profitable {
        let mut notes: Vec<_> = plan.report().iter().filter(|note| note.missed).cloned().collect();
        if !plan.is_as_written() {
            let help = Some(
                "if it is hot, mark it and the file's other hot loops: only marked regions are then read"
                    .to_owned(),
            );
            notes.insert(0, Note { help, ..Note::missed(Note::TOO_LITTLE.to_owned()) });
        }
        return unchanged(notes);
    }
    let compiled = emit.is_code().then(|| plan.lower_for(name, caller)).transpose()?;
    let notes = compiled.as_ref().map_or(plan.report(), Compiled::report).to_vec();
    Ok(Product { compiled, listing: listing(name, &plan, emit, options)?, status: Status::Optimized, notes })
}
