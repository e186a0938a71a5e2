//! Runs a grid.

use crate::error::{Result, stop};
use crate::execute::Machine;
use crate::generation::Feature;
use crate::instruction::{EXEC, Place, TTMP7, TTMP8, TTMP9, field};
use crate::load::Descriptor;
use crate::memory::{AddressSpace, IMAGE_ADDRESS, KERNARG_ADDRESS, PACKET_ADDRESS};
use crate::rules::visibility::Visibility;
use crate::wave::{Arrival, Group, Random, State, Wave};
use crate::{Error, Kernel, Memory};
use std::sync::atomic::{AtomicBool, Ordering};

/// How many workgroups run at a time.
const RESIDENT_GROUPS: usize = 4;

/// What to run a kernel on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// The number of workgroups in each dimension.
    pub groups: [u32; 3],
    pub workgroup_size: [u32; 3],
    /// The explicit arguments. The simulator fills in the `hidden_*` ones that the metadata lists.
    pub kernarg: &'a [u8],
    /// Chooses the garbage, and the order in which waves run.
    pub seed: u64,
    /// The most instructions to execute.
    pub step_limit: u64,
    /// Stops the dispatch soon after it is set.
    pub cancel: Option<&'a AtomicBool>,
}

impl<'a> Dispatch<'a> {
    /// A dispatch with seed 0 that nothing limits.
    pub fn new(groups: [u32; 3], workgroup_size: [u32; 3], kernarg: &'a [u8]) -> Self {
        Self { groups, workgroup_size, kernarg, seed: 0, step_limit: u64::MAX, cancel: None }
    }
}

/// What a dispatch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Instructions executed, summed over all waves.
    pub instructions: u64,
}

impl Kernel {
    /// Runs the kernel to its end, or to the first broken rule.
    pub fn dispatch(&self, dispatch: &Dispatch, memory: &mut dyn Memory) -> Result<Stats> {
        self.check_dispatch(dispatch)?;
        let mut random = Random(dispatch.seed);
        let (kernarg, packet) = (self.kernarg(dispatch, &mut random), self.packet(dispatch));
        let constants =
            [(KERNARG_ADDRESS, &kernarg[..]), (IMAGE_ADDRESS, &self.image.bytes), (PACKET_ADDRESS, &packet)];
        let mut machine = Machine {
            kernel: self,
            memory: AddressSpace { buffers: memory, constants },
            visibility: Visibility::new(self),
            time: 0,
        };
        let mut waiting = 0..dispatch.groups.iter().fold(1u64, |count, &groups| count.saturating_mul(groups.into()));
        let mut resident = Vec::new();
        loop {
            let starting = waiting.by_ref().take(RESIDENT_GROUPS - resident.len());
            resident.extend(starting.map(|index| self.start_group(index, dispatch, &mut random)));
            if resident.is_empty() {
                return Ok(Stats { instructions: machine.time });
            }
            if dispatch.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)) {
                stop!(Cancelled, "the dispatch was cancelled");
            }
            let chosen = random.below(resident.len());
            let (group, waves) = &mut resident[chosen];
            release_barrier(waves, group, machine.time);
            let mut running: Vec<_> = waves.iter_mut().filter(|wave| wave.state == State::Running).collect();
            if !running.is_empty() {
                let wave = running.swap_remove(random.below(running.len()));
                // Short turns split a sequence anywhere, and long ones let a wave run far ahead.
                let turn = 1 << random.below(10);
                take_turn(&mut machine, wave, group, 1 + random.below(turn), dispatch.step_limit)
                    .map_err(|error| Error { address: Some(wave.address), ..error })?;
            } else {
                debug_assert!(waves.iter().all(|wave| wave.state == State::Ended));
                resident.remove(chosen);
            }
        }
    }

    fn check_dispatch(&self, dispatch: &Dispatch) -> Result {
        let size = dispatch.workgroup_size;
        let invocations = size.iter().fold(1u32, |count, &size| count.saturating_mul(size));
        if !(1..=self.max_invocations.min(1024)).contains(&invocations)
            || self.workgroup_size.is_some_and(|required| required != size)
        {
            stop!(Dispatch, "the kernel doesn't allow a workgroup size of {size:?}");
        }
        if dispatch.groups.iter().zip(size).any(|(groups, size)| groups.checked_mul(size).is_none()) {
            stop!(Dispatch, "a dimension of the grid has 2^32 invocations or more");
        }
        if self.generation.has(Feature::IdsInTrapRegisters) && dispatch.groups[1].max(dispatch.groups[2]) > 1 << 16 {
            stop!(Dispatch, "this GPU numbers at most 65536 workgroups in y and in z");
        }
        let explicit = self.arguments.iter().filter(|argument| !argument.kind.starts_with("hidden_"));
        let needed = explicit.map(|argument| argument.offset + argument.size).max().unwrap_or(0);
        if dispatch.kernarg.len() < needed as usize {
            stop!(Dispatch, "the kernel takes {needed} bytes of arguments, but {} were given", dispatch.kernarg.len());
        }
        Ok(())
    }

    /// The kernarg segment, which the runtime allocates in units of 16 bytes.
    fn kernarg(&self, dispatch: &Dispatch, random: &mut Random) -> Vec<u8> {
        let mut segment = random.bytes(self.kernarg_size.next_multiple_of(16) as usize);
        let given = dispatch.kernarg.len().min(self.kernarg_size as usize);
        segment[..given].copy_from_slice(&dispatch.kernarg[..given]);
        for argument in &self.arguments {
            let Some(kind) = argument.kind.strip_prefix("hidden_") else { continue };
            let along = |prefix, values: [u32; 3]| {
                let axis = kind.strip_prefix(prefix)?;
                Some(values[["x", "y", "z"].iter().position(|&name| name == axis)?])
            };
            let value = match kind {
                "grid_dims" => 3,
                _ => along("block_count_", dispatch.groups)
                    .or(along("group_size_", dispatch.workgroup_size))
                    .unwrap_or(0),
            };
            let bytes = value.to_le_bytes().into_iter().chain(std::iter::repeat(0));
            let slot = &mut segment[argument.offset as usize..][..argument.size as usize];
            slot.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = byte);
        }
        segment
    }

    /// The HSA kernel dispatch packet.
    fn packet(&self, dispatch: &Dispatch) -> Vec<u8> {
        let [x, y, z] = dispatch.workgroup_size;
        let [across, down, deep] = dispatch.groups;
        let Descriptor { scratch_bytes, lds_bytes, .. } = self.descriptor;
        let words = [3 << 16 | 2, y << 16 | x, z, across * x, down * y, deep * z, scratch_bytes, lds_bytes];
        let pointers = [0, KERNARG_ADDRESS, 0, 0];
        words.into_iter().flat_map(u32::to_le_bytes).chain(pointers.into_iter().flat_map(u64::to_le_bytes)).collect()
    }

    fn start_group(&self, index: u64, dispatch: &Dispatch, random: &mut Random) -> (Group, Vec<Wave>) {
        let count = dispatch.workgroup_size.iter().product::<u32>().div_ceil(self.wave_size);
        let waves = (0..count).map(|number| {
            let mut wave = Wave::new(self, number as u8, random);
            self.set_scalars(&mut wave, coordinates(index, dispatch.groups), count);
            self.set_lanes(&mut wave, dispatch.workgroup_size);
            wave
        });
        let waves = waves.collect();
        let lds = random.bytes(self.descriptor.lds_bytes as usize);
        (Group { index, lds, released_at: 0, stores_released: vec![0; count as usize] }, waves)
    }

    /// Fills the user and system SGPRs that the descriptor enables.
    fn set_scalars(&self, wave: &mut Wave, [x, y, z]: [u32; 3], waves: u32) {
        let descriptor = &self.descriptor;
        let user = [0, PACKET_ADDRESS, 0, KERNARG_ADDRESS, 0, 0, descriptor.scratch_bytes.next_multiple_of(4).into()];
        let mut next = 0;
        for (bit, (value, words)) in (0..).zip(user.into_iter().zip(Descriptor::USER_SGPRS)) {
            if field(descriptor.properties, bit, 1) == 1 {
                wave.set(Place::Registers(next, words as usize), 0, value);
                next += words as usize;
            }
        }
        if self.generation.has(Feature::IdsInTrapRegisters) {
            return self.set_trap_registers(wave, [x, y, z]);
        }
        let information = u32::from(wave.index == 0) << 31 | u32::from(wave.index) << 20 | waves;
        let system = (7..).zip([x, y, z, information]).filter(|&(bit, _)| field(descriptor.rsrc2, bit, 1) == 1);
        for (register, (_, value)) in wave.scalars[descriptor.user_sgprs() as usize..].iter_mut().zip(system) {
            *register = value;
        }
    }

    /// Leaves garbage in place of an id that the descriptor doesn't enable, but 0 for z, which LLVM relies on.
    fn set_trap_registers(&self, wave: &mut Wave, [x, y, z]: [u32; 3]) {
        let [has_x, has_y, has_z] = [7, 8, 9].map(|bit| field(self.descriptor.rsrc2, bit, 1) == 1);
        if has_x {
            wave.scalars[TTMP9] = x;
        }
        if has_y || has_z {
            let low = if has_y { y } else { wave.scalars[TTMP7] & 0xffff };
            wave.scalars[TTMP7] = if has_z { z << 16 | low } else { low };
        }
        wave.scalars[TTMP8] = wave.scalars[TTMP8] & !(31 << 25) | u32::from(wave.index) << 25;
    }

    /// Turns on the lanes that have an invocation, and packs the enabled parts of its id into `v0`.
    fn set_lanes(&self, wave: &mut Wave, size: [u32; 3]) {
        let first = u32::from(wave.index) * self.wave_size;
        let lanes = (size.iter().product::<u32>() - first).min(self.wave_size);
        wave.set(Place::Registers(EXEC, 2), 0, u64::MAX >> (64 - lanes));
        let enabled_bits = 10 * (field(self.descriptor.rsrc2, 11, 2).min(2) + 1);
        for lane in 0..lanes {
            let [x, y, z] = coordinates((first + lane).into(), size);
            wave.vectors[0][lane as usize] = field(x | y << 10 | z << 20, 0, enabled_bits);
        }
    }
}

fn coordinates(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [index % width, index / width % height, index / width / height].map(|coordinate| coordinate as u32)
}

fn take_turn(machine: &mut Machine, wave: &mut Wave, group: &mut Group, steps: usize, limit: u64) -> Result {
    for _ in 0..steps {
        if wave.state != State::Running {
            break;
        }
        if machine.time >= limit {
            stop!(StepLimit, "the kernel is still running after {limit} instructions");
        }
        machine.step(wave, group)?;
    }
    Ok(())
}

/// Lets the waves go on if each has signalled or ended.
fn release_barrier(waves: &mut [Wave], group: &mut Group, time: u64) {
    let is_late = |wave: &Wave| wave.state != State::Ended && !matches!(wave.arrival, Arrival::Signalled { .. });
    if waves.iter().any(is_late) {
        return;
    }
    group.released_at = time;
    for (wave, released) in waves.iter_mut().zip(&mut group.stores_released) {
        *released = if let Arrival::Signalled { stores } = wave.arrival { stores } else { u64::MAX };
        wave.arrival = Arrival::Released;
        if wave.state == State::AtBarrier {
            wave.arrival = Arrival::Absent;
            wave.state = State::Running;
        }
    }
}
