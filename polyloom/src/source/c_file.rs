//! Takes each region of a C file through the stages, and puts the code back.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use polyloom_backend::Kernel;
use polyloom_scop::c::{Model, Region, Replacement, SourceFile};

use super::listing::listing;
use super::{Emit, Output};
use crate::pipeline::Caller;
use crate::{Compiled, Note, Options, Plan, RegionReport, Report, Result, Status};

/// What became of one modelled region.
struct Product {
    compiled: Option<Compiled>,
    listing: String,
    status: Status,
    notes: Vec<Note>,
}

pub fn optimize<'a>(file: &'a SourceFile, emit: Emit, has_host: bool, options: &Options) -> Output {
    let caller = if emit == Emit::C || has_host { Caller::HasTheLoops } else { Caller::HasNoLoops };
    let (mut regions, mut listings, mut functions) = (Vec::new(), String::new(), Vec::new());
    let start = Instant::now();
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
                let place = region
                    .in_header
                    .clone()
                    .unwrap_or_else(|| format!("{}:{}", file.name(), region.location.line));
                // The folder would keep objects from repeating.
                let place = place.rsplit(['/', '\\']).next().unwrap_or_default();
                let mut run = |model: &'a Model, name: String, is_usual: bool| {
                    let mut options = options.following(&model.build);
                    options.c.variable_prefix = (emit == Emit::C).then(|| file.prefix().to_owned());
                    let data = if is_usual { ", for data that skips no loop" } else { "" };
                    options.c.traced_as = file.can_trace().then(|| format!("{place}{data}"));
                    options.optimizer.compiler.copied_bytes = model.copied_bytes();
                    options.c.size_test = size_test(model, &name);
                    match transform(region.marked && !is_usual, model, &name, emit, caller, &options) {
                        Ok(product) => {
                            listings += &product.listing;
                            functions.extend(product.compiled.map(|compiled| (model, name, compiled)));
                            (product.status, product.notes)
                        }
                        Err(error) => (Status::Failed, vec![Note::missed(error.to_string())]),
                    }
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
        regions.push(RegionReport {
            function,
            line,
            column,
            in_header: region.in_header.clone(),
            marked: *marked,
            status,
            notes,
        });
    }
    let work = start.elapsed();
    let host = has_host.then(|| splice(file, &functions, false));
    let compiled = functions.iter().map(|(.., compiled)| compiled);
    let text = match emit {
        Emit::C => splice(file, &functions, true),
        Emit::Rust => compiled.map(Compiled::to_rust).collect::<String>().into(),
        Emit::Llvm => polyloom_backend::llvm_module(compiled.map(Compiled::kernel)).into(),
        _ => listings.into(),
    };
    Output { text, host, report: Report::new(file.name(), regions), work }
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

fn size_test(model: &Model, function: &str) -> Option<String> {
    (model.copied_bytes() > 0).then(|| format!("{function}_suits"))
}

/// The file with the definitions of the functions, or only with their declarations.
fn splice(file: &SourceFile, functions: &[(&Model, String, Compiled)], defines: bool) -> Vec<u8> {
    let print = if defines { Kernel::to_static_c } else { Kernel::c_declaration };
    let texts = functions.iter().map(|(model, name, compiled)| {
        (print(compiled.kernel()), size_test(model, name).filter(|_| defines))
    });
    let texts: Vec<_> = texts.collect();
    let replacements = functions.iter().zip(&texts).map(|((model, name, _), (text, size_test))| {
        let plain = Replacement::new(model, name, text);
        size_test.as_deref().map_or(plain, |test| plain.with_size_test(test))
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
            let help = Some("mark the region, if it is hot".to_owned());
            notes.insert(0, Note { help, ..Note::missed(Note::TOO_LITTLE.to_owned()) });
        }
        return unchanged(notes);
    }
    let compiled = emit.is_code().then(|| plan.lower_for(name, caller)).transpose()?;
    let notes = compiled.as_ref().map_or(plan.report(), Compiled::report).to_vec();
    Ok(Product { compiled, listing: listing(name, &plan, emit, options)?, status: Status::Optimized, notes })
}
