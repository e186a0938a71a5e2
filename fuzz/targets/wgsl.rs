//! From WGSL to SPIR-V, in which the reader must find nothing invalid.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use wavesmith_fuzz::mutate;
use wavesmith_spirv::{ErrorKind, Options};
use wavesmith_wgsl::{Module, Source};

fuzz_target!(|bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    let describe = |error: wavesmith_wgsl::Error| {
        let (line, _) = error.line_and_column(text);
        assert!(!error.to_string().is_empty() && line as usize <= text.split('\n').count());
    };
    let Ok(module) = Module::parse(text).map_err(describe) else { return };
    // The text's length stands for the overrides' values.
    let unset = module.overrides().iter().enumerate().filter(|(_, item)| item.must_be_set);
    let values = Vec::from_iter(unset.map(|(position, _)| (position, text.len() as u64 % 4)));
    for (entry, name) in module.entry_points().enumerate() {
        let Ok(words) = module.to_spirv(entry, &values, Source { file: "fuzzed.wgsl", text }).map_err(describe) else {
            continue;
        };
        if let Err(error) = wavesmith_spirv::read(&words, &Options::default(), &mut Default::default()) {
            assert_ne!(error.kind(), ErrorKind::Invalid, "in `{name}`: {error}");
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| { mutate::wgsl(data, size, max_size, seed) });
