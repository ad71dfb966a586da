//! The calculator for integer sets.
