//! The overloads of each call, and how to list them.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::failure::Result;
use crate::value::{Type, Value};
use crate::work::Lock;

pub struct Overload {
    pub signature: &'static [Type],
    pub run: fn(&[Cow<Value>]) -> Result<Value>,
    pub lock: Lock,
}

/// The overloads of each name, narrowest first.
#[derive(Default)]
pub struct Table(HashMap<&'static str, Vec<Overload>>);

impl Table {
    pub fn add(&mut self, name: &'static str, overload: Overload) {
        self.0.entry(name).or_default().push(overload);
    }

    pub fn overloads(&self, name: &str) -> Option<&[Overload]> {
        self.0.get(name).map(Vec::as_slice)
    }
}

/// Adds overloads to a table. One without a body calls the first operand's method of its name.
///
/// With `for`, the calls are added once for each row of types.
macro_rules! calls {
    ($table:ident, $lock:ident, for $names:tt in [$($row:tt),*] $calls:tt) => {
        $(calls!(@row $table, $lock, $names, $row, $calls);)*
    };
    (@row $table:ident, $lock:ident, ($($name:ident),*), ($($type:ty),*), $calls:tt) => {{
        $(type $name = $type;)*
        calls!($table, $lock, $calls);
    }};
    (@row $table:ident, $lock:ident, $name:ident, $type:ty, $calls:tt) => {
        calls!(@row $table, $lock, ($name), ($type), $calls)
    };
    ($table:ident, $lock:ident, { $($name:ident($($operand:ident: $type:ty),*) $(=> $body:expr)?;)* }) => {$(
        $table.add(stringify!($name), $crate::table::Overload {
            signature: &[$(<$type as $crate::value::Operand>::TYPE),*],
            run: |operands| {
                let [$($operand),*] = operands else { unreachable!("the signature was checked") };
                $(let $operand: $type = $operand.get()?;)*
                $crate::value::Outcome::into_value(calls!(@body $name($($operand),*) $($body)?))
            },
            lock: $crate::work::Lock::$lock,
        });
    )*};
    (@body $name:ident($receiver:ident $(, $operand:ident)*)) => { $receiver.$name($($operand),*) };
    (@body $name:ident $operands:tt $body:expr) => { $body };
}
pub(crate) use calls;
