//! Counts the instructions of an AMD GPU's code in the simulator.

use anyhow::{Context, Result};
use bytemuck::cast_slice;
use wavesmith_rdna_sim::{Buffers, CodeObject, Dispatch};

use super::launch::{Counted, Launch};
use crate::case::to_words;

pub fn count(launch: &Launch) -> Result<Counted> {
    let code = launch.program.gpu_code().context("the code is not a GPU's")?;
    let (layout, mut memory, mut addresses) = (code.layout, Buffers::default(), Vec::new());
    let mut kernarg = vec![0; layout.groups() as usize];
    let mut put = |offset: u32, bytes: &[u8]| kernarg[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    for (slot, input) in (0..).zip(launch.inputs()) {
        let address = memory.add(cast_slice(input).to_vec());
        put(layout.address(slot), &address.to_le_bytes());
        put(layout.length(slot), &(4 * input.len() as u32).to_le_bytes());
        addresses.push(address);
    }
    put(layout.push(), &cast_slice(&launch.push())[..layout.push_bytes as usize]);
    let dispatch = Dispatch::new(launch.case.groups, launch.program.interface.workgroup_size, &kernarg);
    let stats = CodeObject::load(&code.object)?.kernels()[0].dispatch(&dispatch, &mut memory)?;
    Ok(launch.counted(stats.instructions, addresses.into_iter().map(|address| to_words(memory.bytes(address)))))
}
