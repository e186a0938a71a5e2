//! The environment variables that the Vulkan driver reads. The command's help lists them too.

#![allow(missing_docs)]

use std::time::Duration;

pub struct Variable {
    pub name: &'static str,
    pub effect: &'static str,
}

macro_rules! variables {
    ($($name:ident $effect:literal)*) => {
        $(pub const $name: Variable = Variable { name: concat!("WAVESMITH_", stringify!($name)), effect: $effect };)*
        pub const ALL: &[Variable] = &[$($name),*];
    };
}

variables! {
    TARGET "the target that kernels are compiled for, as `run --target` takes it"
    BOUNDS "checked or unchecked, as --bounds"
    FLOAT "strict, default or fast, as --float"
    TIMEOUT "seconds, as --timeout"
    THREADS "the most threads for one dispatch"
    SANITIZE "1 has the sanitizer lose the device at a fault; warn only prints it"
    SUPPRESS "a file of the sanitizer's findings to leave out, as --suppress"
    SAVE_MODULES "a directory in which to save each SPIR-V module"
    LOG "1 prints the time of each compile and dispatch"
    DEVICE_LOG "an existing file that gets a line for each device that a program creates"
    DISABLE_PASS "optional passes to skip, with commas between them, or all"
}

/// Reads the value of [`TIMEOUT`].
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds, such as 30 or 0.5")
}
