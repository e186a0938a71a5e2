//! What both fuzz targets ask of a module.

use wavesmith::internal::Probes;
use wavesmith::{Compiler, Error, ErrorKind, Module, Options, Target};

/// Panics unless the module is described and compiled for each level, or gets an error that is not internal.
pub fn build(module: &Module) {
    let check = |error: Option<Error>| {
        assert!(error.as_ref().is_none_or(|error| error.kind() != ErrorKind::Internal), "{error:?}")
    };
    check(module.interfaces().err());
    for target in [Target::X86_64V3, Target::X86_64V4] {
        let options = Options::new().target(target).probes(Probes { verify: true, ..Probes::default() });
        check(Compiler::new().build(module, &options).err());
    }
}
