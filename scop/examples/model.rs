//! Prints the model of each region of a C file: `cargo run --example model FILE [FLAGS]...`

use std::io::Write;

use polyloom_scop::Origin;
use polyloom_scop::c::{Compiler, Options, SourceFile};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments.next().ok_or("usage: model FILE [FLAGS]...")?;
    let mut options = Options::default();
    (options.compiler, options.auto) = (Compiler::from_variable("CC").with_flags(arguments), true);
    let file = SourceFile::read(path.as_ref(), &options)?;
    let mut out = std::io::stdout();
    for region in file.regions() {
        let scop = match &region.model {
            Ok(model) => &model.scop,
            Err(refusal) => {
                writeln!(out, "{}:{}: refused: {}", file.name(), refusal.location.line, refusal.cause)?;
                continue;
            }
        };
        writeln!(out, "{}:{}: assuming {}", file.name(), region.location.line, scop.assumptions)?;
        for input in &scop.inputs {
            if let Origin::Load { when, .. } | Origin::Computed { when, .. } = &input.origin {
                writeln!(out, "  {} is hoisted when {when}", input.name)?;
            }
        }
        for statement in &scop.program.statements {
            writeln!(out, "  {}", statement.domain)?;
            for access in &statement.accesses {
                writeln!(out, "    {:?} {}", access.kind, access.relation.gist_domain(&statement.domain)?)?;
            }
        }
    }
    Ok(())
}
