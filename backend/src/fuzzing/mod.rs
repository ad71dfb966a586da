//! Random programs against the interpreter, for the property tests and the fuzzer.

mod program;
#[cfg(test)]
mod tests;

use polyloom_scop::Target;

use self::program::Program;
use crate::ir::Function;
use crate::ir::interpret::{self, Scalar};
use crate::{Options, passes, print};

/// Builds the program that `choices` describe, and runs it before and after the passes. Returns
/// whether they bundled something.
///
/// # Panics
/// If the passes break a rule of the IR or change a result.
pub fn check_passes(choices: &[u8]) -> bool {
    let program = program::generate(choices);
    let mut options = Options::new("f", Target::native());
    options.target.vector_bits = 128 << (choices.len() % 3);
    options.contract = choices.len().is_multiple_of(2);
    let mut optimized = program.function.clone();
    let remarks = passes::run(&mut optimized, &options).expect("the passes keep the rules");
    assert!(
        program.interpret(&program.function) == program.interpret(&optimized),
        "{} iterations differ after\n{}",
        program.iterations,
        print::c::definition(&optimized, &Default::default(), "static")
    );
    remarks.iter().any(|remark| remark.starts_with("bundles"))
}

impl Program {
    /// The arrays after a call of `function`.
    fn interpret(&self, function: &Function) -> Vec<Vec<u8>> {
        let pointers = (0..self.arrays.len()).map(interpret::pointer);
        let arguments: Vec<_> = pointers.chain([Scalar::Int(self.iterations as i128)]).collect();
        let mut objects = self.arrays.iter().map(|array| array.1.clone()).collect();
        interpret::run(function, &arguments, &mut objects).expect("the behaviour is defined");
        objects
    }
}
