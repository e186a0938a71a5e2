//! Register allocation.

use crate::{Allocation, Error, File, Program};

/// Gives every operand of `program` a place in `files`.
pub fn allocate<O>(_program: &Program<O>, _files: &[File]) -> Result<Allocation, Error> {
    Err(Error { message: "registers cannot be allocated yet".into(), location: 0 })
}
