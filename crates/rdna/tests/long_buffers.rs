//! A launch may give a length of 2 GiB or more, which the code must clamp.

use wavesmith_rdna::machine::Chip;
use wavesmith_rdna::{Layout, Options, compile};
use wavesmith_rdna_sim::{Buffers, CodeObject, Dispatch};

/// Runs `body` on a buffer of 8 bytes that claims 3 GiB, so that an access further in stops the simulator.
fn run(body: &str) -> [u8; 8] {
    let function = format!("workgroup 1\nregion @data = buffer 0\n{body}").parse().unwrap();
    let layout = Layout { buffers: 1, push_bytes: 0 };
    let options = Options {
        chip: Chip::Gfx1100,
        symbol: "main".into(),
        layout,
        checked_bounds: true,
        zeroes_its_variables: false,
        registers: None,
        check: true,
        machine: Default::default(),
    };
    let object = CodeObject::load(&compile(&function, &options, None, &mut |_| {}).unwrap().output.object).unwrap();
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
