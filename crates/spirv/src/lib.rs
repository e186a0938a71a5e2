//! The SPIR-V reader.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.

mod error;
mod interface;
mod options;

use wavesmith_ir::{Builder, Function};

use error::Result;
pub use error::{Error, ErrorKind, Place};
pub use interface::{Binding, BindingKind, Interface, PushConstant, Scalar, Source, SpecConstant};
pub use options::{FloatMode, Options};

/// Builds one entry point.
pub fn read(_words: &[u32], _options: &Options, _builder: &mut Builder) -> Result<(Function, Interface)> {
    Err(Error::new(ErrorKind::Unsupported, format_args!("the reader builds no code yet")))
}

/// The interface of each compute entry point before specialisation. Builds no code, so a binding counts as used if
/// the entry point's functions mention it, and as written if it is not declared read-only.
pub fn describe(_words: &[u32]) -> Result<Vec<Interface>> {
    Err(Error::new(ErrorKind::Unsupported, format_args!("the reader describes no module yet")))
}

/// The words of a module that is stored in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, []) = bytes.as_chunks() else {
        return Err(Error::new(ErrorKind::Invalid, format_args!("not SPIR-V: the size is not a multiple of 4 bytes")));
    };
    Ok(if words.first() == Some(&spirv::MAGIC_NUMBER.to_be_bytes()) {
        words.iter().copied().map(u32::from_be_bytes).collect()
    } else {
        words.iter().copied().map(u32::from_le_bytes).collect()
    })
}
