//! The outputs that describe a region, and are no code.

use polyloom_scop::jscop;
use polyloom_scop::json::Document;

use super::Emit;
use crate::options::within;
use crate::{Options, Plan, Result};

/// Empty if `emit` is code.
pub fn listing(name: &str, plan: &Plan, emit: Emit, options: &Options) -> Result<String> {
    if emit == Emit::Ast {
        return Ok(plan.ast()?.to_string());
    }
    within(&options.budget, || {
        Ok(match emit {
            Emit::Tree => plan.tree().to_string(),
            Emit::Dot => plan.tree().to_dot(),
            Emit::Deps => {
                let found = polyloom_optimizer::dependences(plan.scop())?;
                format!("flow: \"{}\"\nanti: \"{}\"\noutput: \"{}\"\n", found.flow, found.anti, found.output)
            }
            Emit::Scop => {
                let versions = if plan.is_as_written() { &[] } else { plan.versions() };
                Document::new(name, plan.scop().clone(), versions.to_vec()).to_string()
            }
            Emit::Jscop => {
                // JSCoP has no other version to turn to, so the main one takes over from them if it can.
                let main = plan.for_all_parameters()?.unwrap_or_else(|| plan.versions()[0].clone());
                jscop::write(name, plan.scop(), &main)?
            }
            Emit::C | Emit::Rust | Emit::Llvm | Emit::Ast => String::new(),
        })
    })
}
