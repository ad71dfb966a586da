//! Runs random functions before and after each pass, and as the C compiler builds them.

use std::process::Command;

use super::interpret::{Halt, Machine, address_of};
use super::programs::{self, ENTRIES, MARGIN, PRELUDE, SIZES};
use super::{Normal, PASSES, Surroundings, lowered};
use crate::c::syntax::{Function, StmtKind};
use crate::c::tokens::Tokens;
use crate::c::{Compiler, parser};

const FUNCTIONS: usize = 150;
const ELEMENTS: usize = 4 * MARGIN + ENTRIES * ENTRIES;
/// Where the elements, the entries and the table of rows are.
const STARTS: [i128; 3] = [1 << 20, 2 << 20, 3 << 20];

/// The digest of memory that the driver prints, unless the steps decline.
fn digest(normal: &Normal, function: &Function, sizes: [i32; 3]) -> Option<u32> {
    let element = |position: usize| STARTS[0] + 4 * position as i128;
    let mut machine = Machine { code: &normal.code, cells: Default::default() };
    machine.cells.extend((0..ELEMENTS).map(|at| (element(at), programs::element(at).into())));
    machine.cells.extend((0..ENTRIES).map(|at| (STARTS[1] + 4 * at as i128, programs::entry(at).into())));
    machine.cells.extend(
        (0..ENTRIES)
            .map(|at| (STARTS[2] + 8 * at as i128, element(4 * MARGIN + at * 27 % ENTRIES * ENTRIES))),
    );
    let arguments =
        sizes.map(i128::from).into_iter().chain([element(MARGIN), element(3 * MARGIN), STARTS[1], STARTS[2]]);
    machine.cells.extend(function.parameters.iter().flatten().copied().map(address_of).zip(arguments));
    match machine.run(&normal.steps) {
        Err(Halt::Declined) => return None,
        ran => ran.expect("each exit has its block"),
    }
    Some(
        (0..ELEMENTS).fold(0_u32, |digest, at| {
            digest.wrapping_mul(31).wrapping_add(machine.cells[&element(at)] as u32)
        }),
    )
}

fn compiled_digests(text: &str) -> Vec<u32> {
    let directory = tempfile::tempdir().unwrap();
    let (source, program) = (directory.path().join("all.c"), directory.path().join("all"));
    std::fs::write(&source, format!("{text}{}", programs::driver(FUNCTIONS))).unwrap();
    assert!(Command::new("cc").args(["-w", "-o"]).args([&program, &source]).status().unwrap().success());
    let printed = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
    printed.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn each_pass_keeps_what_the_compiler_computes() {
    let functions: Vec<String> =
        (0..FUNCTIONS).map(|seed| programs::function(&format!("f{seed}"), seed as u64)).collect();
    let expected = compiled_digests(&(PRELUDE.to_owned() + &functions.concat()));
    let (flags, mut compared) = (Compiler::new(["cc"]).flags().clone(), [0; PASSES.len() + 1]);
    for (text, expected) in functions.iter().zip(expected.chunks(SIZES.len())) {
        let whole = format!("{PRELUDE}{text}");
        let tokens = Tokens::new(whole.as_bytes());
        let unit = parser::parse(&tokens);
        let function = unit.functions.last().unwrap();
        let body = function.body.as_ref().unwrap();
        let StmtKind::Block(items) = &body.kind else { panic!("a body is a block") };
        let around = Surroundings {
            tokens: &tokens,
            unit: &unit,
            function,
            flags: &flags,
            has_macros: false,
            max_inlined_depth: 2,
        };
        let mut normal =
            lowered(around, items, &body.tokens).unwrap_or_else(|obstacle| panic!("{obstacle:?} in\n{text}"));
        for (passes, compared) in compared.iter_mut().enumerate() {
            for (sizes, expected) in SIZES.into_iter().zip(expected).skip(passes % 2).step_by(2) {
                let Some(found) = digest(&normal, function, sizes) else { continue };
                assert_eq!(found, *expected, "after {passes} passes, at {sizes:?}:\n{text}");
                *compared += 1;
            }
            if PASSES.get(passes).is_none_or(|pass| pass(&mut normal).is_err()) {
                break;
            }
        }
    }
    assert!(compared.iter().all(|count| *count > 2 * FUNCTIONS), "too few runs got through: {compared:?}");
}
