//! Runs the survey that gives an input its value.

use polyloom_presburger::Set;
use polyloom_scop::{Program, Type, nest};

use super::Lowering;
use crate::Result;
use crate::ir::{Address, Inst, Op, Ty, Value};

impl Lowering<'_> {
    /// Returns what the program leaves in its last array.
    pub(super) fn survey(&mut self, program: &Program, known: &Set) -> Result<Value> {
        let nest = nest::of_survey(program, known)?;
        self.check_magnitudes(&nest, &mut Vec::new())?;
        self.bind_arrays(&program.arrays, known)?;
        self.label = "survey".to_owned();
        self.with_result(0.into(), |this, result| {
            this.declare_stack_arrays(false);
            this.nest(&nest)?;
            let memory = this.arrays.last().expect("a survey has a result").memory;
            let found =
                this.builder.op(Ty::scalar(Type::I64), Op::Load(Address { memory, subscripts: Vec::new() }));
            this.builder.push(Inst::Store(Address { memory: result, subscripts: vec![0.into()] }, found));
            Ok(())
        })
    }
}
