//! Removes the blocks: what an exit would skip comes under a condition instead.
//!
//! If one arm of an `if` always leaves, the rest of the block belongs to the other arm. Otherwise a
//! flag says whether the block is still running.

use super::{Code, Label, Step, any_step};
use crate::c::syntax::{Obstacle, SymbolId};
use crate::c::types::Integer;

/// Each exit nests the rest of its block one level deeper.
const MAX_DEPTH: usize = 500;

pub fn run(code: &mut Code, steps: &mut Vec<Step>) -> Result<(), Obstacle> {
    for mut step in std::mem::take(steps) {
        step.bodies_mut().iter_mut().try_for_each(|body| run(code, body))?;
        let Step::Block(label, body) = step else {
            steps.push(step);
            continue;
        };
        let Some(token) = first_exit(&body, label) else {
            steps.extend(body);
            continue;
        };
        let flag = code.local("is_running", Integer::INT.into(), token, false);
        let yes = code.int(1, Integer::INT, token);
        steps.push(code.assignment(flag, yes));
        steps.extend(Removal { code, label, flag }.without_exits(body, 0)?);
    }
    Ok(())
}

/// The token of the first exit to `label`.
pub fn first_exit(steps: &[Step], label: Label) -> Option<usize> {
    let mut found = None;
    any_step(steps, &mut |step| {
        found = if let Step::Exit(to, token) = *step { (to == label).then_some(token) } else { None };
        found.is_some()
    });
    found
}

fn always_leaves(steps: &[Step]) -> bool {
    steps.iter().any(|step| match step {
        Step::Exit(..) => true,
        Step::If(branch) => branch.arms.iter().all(|arm| always_leaves(arm)),
        _ => false,
    })
}

struct Removal<'c, 'a> {
    code: &'c mut Code<'a>,
    label: Label,
    flag: SymbolId,
}

impl Removal<'_, '_> {
    fn without_exits(&mut self, steps: Vec<Step>, depth: usize) -> Result<Vec<Step>, Obstacle> {
        let (mut done, mut rest) = (Vec::new(), steps.into_iter());
        while let Some(step) = rest.next() {
            let Some(token) = first_exit(std::slice::from_ref(&step), self.label) else {
                done.push(step);
                continue;
            };
            match step {
                _ if depth == MAX_DEPTH => {
                    return Err(Obstacle::new(
                        token,
                        format!("there are more than {MAX_DEPTH} jumps in a row"),
                    ));
                }
                Step::Exit(..) => {
                    let no = self.code.int(0, Integer::INT, token);
                    done.push(self.code.assignment(self.flag, no));
                    break;
                }
                Step::If(mut branch) => {
                    if let Some(leaving) = branch.arms.iter().position(|arm| always_leaves(arm)) {
                        branch.arms[1 - leaving].extend(&mut rest);
                    }
                    for arm in &mut branch.arms {
                        *arm = self.without_exits(std::mem::take(arm), depth + 1)?;
                    }
                    done.push(Step::If(branch));
                    if rest.len() > 0 {
                        let is_running = self.code.value_of(self.flag, token);
                        let rest = self.without_exits(rest.collect(), depth + 1)?;
                        done.push(Step::branch(is_running, rest, Vec::new()));
                    }
                    break;
                }
                _ => {
                    return Err(Obstacle::new(token, "a jump out of a loop is not modelled")
                        .help("state the whole condition in the head of the loop"));
                }
            }
        }
        Ok(done)
    }
}
