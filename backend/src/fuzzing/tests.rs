//! The passes and each printer keep the meaning of random programs.

use std::cell::Cell;
use std::path::Path;
use std::process::Command;

use polyloom_scop::{Target, Type};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::program::{self, Program};
use crate::ir::Function;
use crate::{Options, passes, print};

fn choices() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 8..200)
}

fn runner() -> TestRunner {
    TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })
}

#[test]
fn the_passes_keep_the_results() {
    let (mut runner, bundled) = (runner(), Cell::new(0));
    let check = |choices: Vec<u8>| {
        bundled.set(bundled.get() + u32::from(super::check_passes(&choices)));
        Ok(())
    };
    runner.run(&choices(), check).unwrap();
    assert!(bundled.get() > runner.config().cases / 4, "only {} programs were bundled", bundled.get());
}

fn succeed(folder: &Path, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Vec<u8> {
    let output =
        Command::new(program).args(arguments.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Equal bits, or two NaNs.
fn agree(element: Type, a: &[u8], b: &[u8]) -> bool {
    let is_nan = |bytes: &[u8]| match element {
        Type::F32 => f32::from_le_bytes(bytes.try_into().unwrap()).is_nan(),
        Type::F64 => f64::from_le_bytes(bytes.try_into().unwrap()).is_nan(),
        _ => false,
    };
    a == b || (is_nan(a) && is_nan(b))
}

/// `translate` returns the C that defines or declares the functions, and the files to link it with.
fn check_printer(translate: impl FnOnce(&[Function], &Path) -> (String, &'static str)) {
    let (mut runner, options) = (runner(), Options::new("f", Target::native()));
    let (mut programs, mut functions) = (Vec::<Program>::new(), Vec::new());
    while programs.len() < runner.config().cases as usize / 4 {
        let program = program::generate(&choices().new_tree(&mut runner).unwrap().current());
        let (name, features) = (format!("f_{}", programs.len()), options.target.features.clone());
        let mut function = Function { name, features, ..program.function.clone() };
        // Long programs only take long to compile.
        if function.types.len() < 200 {
            passes::run(&mut function, &options).unwrap();
            programs.push(program);
            functions.push(function);
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let (definitions, linked) = translate(&functions, folder.path());
    let mut text = format!("#include <stdio.h>\n{definitions}int main(void) {{\n");
    for (program, function) in programs.iter().zip(&functions) {
        let (mut arrays, mut writes) = (String::new(), String::new());
        for (name, (_, bytes)) in "abc".chars().zip(&program.arrays) {
            let list: String = bytes.iter().map(|byte| format!("{byte},")).collect();
            arrays += &format!("static _Alignas(8) unsigned char {name}[] = {{{list}0}};\n");
            writes += &format!("fwrite({name}, 1, {}, stdout);\n", bytes.len());
        }
        text += &format!("{{\n{arrays}{}(a, b, c, {});\n{writes}}}\n", function.name, program.iterations);
    }
    std::fs::write(folder.path().join("main.c"), text + "}\n").unwrap();
    succeed(
        folder.path(),
        "cc",
        &format!("-O1 -ffp-contract=off -fno-strict-aliasing main.c {linked} -o main -lm"),
    );

    let output = succeed(folder.path(), folder.path().join("main"), "");
    let mut rest = &output[..];
    for (program, function) in programs.iter().zip(&functions) {
        for (expected, (element, _)) in program.interpret(&program.function).iter().zip(&program.arrays) {
            let (actual, size) = (rest.split_off(..expected.len()).unwrap(), element.bytes() as usize);
            let same = expected.chunks(size).zip(actual.chunks(size)).all(|(a, b)| agree(*element, a, b));
            assert!(
                same,
                "{expected:?} became {actual:?} in\n{}",
                print::c::definition(function, &Default::default(), "static")
            );
        }
    }
}

fn declarations(functions: &[Function]) -> String {
    functions.iter().map(print::c::declaration).collect()
}

#[test]
fn c_computes_what_the_interpreter_does() {
    check_printer(|functions, _| {
        (
            functions
                .iter()
                .map(|function| print::c::definition(function, &Default::default(), "static"))
                .collect(),
            "",
        )
    });
}

#[test]
fn rust_computes_what_the_interpreter_does() {
    check_printer(|functions, folder| {
        let text: String = functions.iter().map(|f| print::rust::module(f, String::new())).collect();
        std::fs::write(folder.join("k.rs"), text).unwrap();
        succeed(folder, "rustc", "--edition=2021 --crate-type=staticlib -Dwarnings k.rs");
        (declarations(functions), "libk.a -pthread -ldl")
    });
}

#[test]
#[ignore = "needs $CLANG; .ci/llvm-checks runs it"]
fn llvm_computes_what_the_interpreter_does() {
    check_printer(|functions, folder| {
        std::fs::write(folder.join("k.ll"), print::llvm::module(functions.iter())).unwrap();
        succeed(folder, std::env::var_os("CLANG").unwrap(), "-O1 -fPIC -c k.ll");
        (declarations(functions), "k.o")
    });
}
