//! Removes the stores to plain variables that nobody reads. Most are left by the other passes.

use std::collections::BTreeSet;

use super::{Code, Otherwise, Step};
use crate::c::syntax::{ExprId, ExprKind, SymbolId};

type Live = BTreeSet<SymbolId>;

/// Returns the variables that are live before the steps, given those that are live after them.
pub fn run(code: &Code, steps: &mut Vec<Step>, mut live: Live) -> Live {
    for mut step in std::mem::take(steps).into_iter().rev() {
        let is_needed = match &mut step {
            Step::Assign(target, value) => code.plain_variable(*target).is_none_or(|symbol| {
                // A call may set `errno`.
                let has_call = code.any(*value, &mut |part| matches!(code[part].kind, ExprKind::Call(..)));
                live.remove(&symbol) || has_call || code.extents.contains(&symbol)
            }),
            Step::Declare(symbol) => {
                live.remove(symbol);
                true
            }
            Step::If(branch) => {
                let [then, otherwise] = branch.arms.each_mut().map(|arm| run(code, arm, live.clone()));
                live = &then | &otherwise;
                let written = branch.arms.iter().flat_map(|arm| code.written(arm));
                branch.fresh = written.filter(|symbol| !live.contains(symbol)).collect();
                branch.arms.iter().any(|arm| !arm.is_empty())
            }
            Step::Expect(_, Otherwise::Run(body)) => {
                live.extend(run(code, body, live.clone()));
                true
            }
            // An empty loop stays too: its model shows that it ends.
            Step::Counted(head, body) => {
                note_reads(code, head.condition, &mut live);
                note_exposed(code, body, &mut Live::new(), &mut live);
                run(code, body, live.clone());
                true
            }
            _ => true,
        };
        if is_needed {
            step.exprs().into_iter().for_each(|expr| note_reads(code, expr, &mut live));
            steps.push(step);
        }
    }
    steps.reverse();
    live
}

fn note_reads(code: &Code, expr: ExprId, live: &mut Live) {
    code.any(expr, &mut |part| {
        live.extend(code.loaded_variable(part));
        false
    });
}

/// Adds the variables that the steps may read before they have surely been `set`.
fn note_exposed(code: &Code, steps: &[Step], set: &mut Live, exposed: &mut Live) {
    for step in steps {
        let mut read = Live::new();
        step.exprs().into_iter().for_each(|expr| note_reads(code, expr, &mut read));
        exposed.extend(read.difference(set));
        let after: Vec<Live> = (step.bodies().iter())
            .map(|body| {
                let mut set = set.clone();
                note_exposed(code, body, &mut set, exposed);
                set
            })
            .collect();
        match step {
            Step::Declare(symbol) => _ = set.insert(*symbol),
            Step::Assign(target, _) => set.extend(code.plain_variable(*target)),
            Step::If(_) => *set = &after[0] & &after[1],
            _ => {}
        }
    }
}
