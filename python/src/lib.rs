//! The native half of the Python package: the engine's calls, by name.
//!
//! Python's classes derive from [`Object`], which holds one engine value. A method is
//! `call("intersect", a, b)`: [`dispatch`] picks the first overload that the operands fit, and
//! [`work`] runs it under the thread's budget. islpy's conventions are Python's business.

mod calls;
mod dispatch;
mod failure;
mod ids;
mod object;
mod optimizer;
mod table;
mod value;
mod widening;
mod work;

use pyo3::prelude::*;

use object::Object;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("VERSION_TEXT", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", py.get_type::<failure::Error>())?;
    module.add("BudgetError", py.get_type::<failure::BudgetError>())?;
    module.add_class::<Object>()?;
    module.add_function(wrap_pyfunction!(object::register, module)?)?;
    module.add_function(wrap_pyfunction!(dispatch::call, module)?)?;
    module.add_function(wrap_pyfunction!(ids::id_with_user, module)?)?;
    module.add_function(wrap_pyfunction!(ids::holder_of, module)?)?;
    module.add_function(wrap_pyfunction!(work::push_budget, module)?)?;
    module.add_function(wrap_pyfunction!(work::pop_budget, module)?)?;
    module.add_function(wrap_pyfunction!(optimizer::optimize, module)?)?;
    module.add_function(wrap_pyfunction!(optimizer::run_command, module)?)
}
