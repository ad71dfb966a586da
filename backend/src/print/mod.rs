//! The printers, and what they share.

pub mod c;
mod c_expression;
mod captures;
