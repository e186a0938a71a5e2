#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| wavesmith_fuzz::build(&wavesmith::Module::from_ir("fuzz.ir", text)));
