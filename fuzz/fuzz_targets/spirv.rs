#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = wavesmith::Module::from_spirv(bytes) {
        wavesmith_fuzz::build(&module);
    }
});
