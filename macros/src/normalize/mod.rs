//! Passes that bring a nest into the form of the model, once its types are known.

mod branches;
pub mod methods;
mod substitution;

use crate::nest::Nest;
use crate::refusal::Result;

pub fn normalize(nest: &mut Nest) -> Result<()> {
    let mut body = std::mem::take(&mut nest.body);
    for statement in &mut body {
        statement.rewrite(&mut |expr| methods::expand(expr, nest))?;
    }
    substitution::substitute(&mut body, nest)?;
    // Conditions must be known to be affine before this, and without branches more values stay valid.
    body = branches::convert(body, nest)?;
    substitution::substitute(&mut body, nest)?;
    nest.body = body;
    Ok(())
}
