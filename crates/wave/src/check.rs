//! The allocation checker.

use crate::{Allocation, Error, File, Program};

/// Proves that every instruction reads the values that it names.
pub fn check<O>(_program: &Program<O>, _files: &[File], _allocation: &Allocation) -> Result<(), Error> {
    Err(Error { message: "allocations cannot be checked yet".into(), location: 0 })
}
