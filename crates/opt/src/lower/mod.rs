//! Passes that put operations in the form that a target runs.

pub(crate) mod atomics;
pub(crate) mod clear;
pub(crate) mod divide;
pub(crate) mod legalise;
pub(crate) mod pack;
pub(crate) mod scans;
