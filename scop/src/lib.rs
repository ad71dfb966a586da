//! The polyhedral program model and its readers.

#![forbid(unsafe_code)]
