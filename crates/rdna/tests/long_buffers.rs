//! A launch may give a length of 2 GiB or more, which the code must clamp.

use wavesmith_backend::{Backend, GpuCode, Job, Runnable};
use wavesmith_opt::Analysed;
use wavesmith_opt::pipeline::{Probes, Trace};
use wavesmith_rdna::Chip;
use wavesmith_rdna_sim::{Buffers, CodeObject, Dispatch};

/// Runs `body` on a buffer of 8 bytes that claims 3 GiB, so that an access further in stops the simulator.
fn run(body: &str) -> [u8; 8] {
    let function = format!("workgroup 1\nregion @data = buffer 0\n{body}").parse().unwrap();
    let probes = Probes { verify: true, ..Probes::default() };
    let job = Job { buffer_slots: 1, ..Job::new(&probes) };
    let code = Chip::Gfx1100.generate(&Analysed::new(function), &job, &mut Trace::new(&probes)).unwrap();
    let Runnable::Gpu(GpuCode { object, layout }) = code.runnable else { panic!("the target is a GPU") };
    let object = CodeObject::load(&object).unwrap();
    let mut memory = Buffers::default();
    let address = memory.add(vec![0xf0, 0xff, 0xff, 0xff, 0, 0, 0, 0]);
    let mut arguments = [&address.to_le_bytes()[..], &(3u32 << 30).to_le_bytes()].concat();
    arguments.resize(layout.bytes() as usize, 0);
    object.kernels()[0].dispatch(&Dispatch::new([1; 3], [1; 3], &arguments), &mut memory).unwrap();
    memory.bytes(address).try_into().unwrap()
}

#[test]
fn a_wide_store_that_is_out_of_range_lands_nowhere() {
    assert_eq!(run("%at = load i32 @data[0]\nstore @data[%at], 7:i64"), [0xf0, 0xff, 0xff, 0xff, 0, 0, 0, 0]);
}

#[test]
fn the_length_stops_short_of_2_gib() {
    assert_eq!(run("%bytes = length @data\nstore @data[0], %bytes"), [0xff, 0xff, 0xff, 0x7f, 0, 0, 0, 0]);
}
