//! Runs one instruction of a wave.

mod lanes;
mod memory;
mod vector;

use crate::Kernel;
use crate::decode::{check_declared, decode};
use crate::error::{Result, stop};
use crate::instruction::*;
use crate::meaning::scalar::Condition;
use crate::memory::{AddressSpace, IMAGE_ADDRESS};
use crate::rules::visibility::Visibility;
use crate::wave::{Arrival, Group, State, Wave, lanes_of};

/// What all the waves of a dispatch share.
pub struct Machine<'a> {
    pub kernel: &'a Kernel,
    pub memory: AddressSpace<'a>,
    pub visibility: Visibility,
    /// The number of instructions executed, the running one included.
    pub time: u64,
}

impl<'a> Machine<'a> {
    fn fetch(&self, address: u64) -> Result<&'a Instruction> {
        let Kernel { image, decoded, .. } = self.kernel;
        let offset = address.wrapping_sub(image.code.start as u64);
        let Some(slot) = decoded.get((offset / 4) as usize).filter(|_| address.is_multiple_of(4)) else {
            stop!(Instruction, "execution left the code");
        };
        if let Some(instruction) = slot.get() {
            return Ok(instruction);
        }
        let instruction = decode(&image.bytes[address as usize..image.code.end], self.kernel)?;
        Ok(slot.get_or_init(|| Box::new(instruction)))
    }

    pub fn step(&mut self, wave: &mut Wave, group: &mut Group) -> Result {
        wave.address = wave.next_address;
        let instruction = self.fetch(wave.address)?;
        wave.next_address += instruction.bytes;
        self.time += 1;
        wave.waits.issue(instruction, wave.address)?;
        wave.hazards.issue(instruction, wave.exec())?;
        match instruction.action {
            Action::Control(control) => self.control(control, wave, group)?,
            Action::Scalar(ref operation) => scalar(operation, wave),
            Action::Vector(ref operations) => vector::execute(operations, wave)?,
            Action::Uniform(ref operation) => vector::execute_uniform(operation, wave)?,
            Action::ReadLane { to, from, lane } => {
                let lane = lane.map_or(wave.exec().trailing_zeros().into(), |lane| wave.scalar(lane));
                wave.set(to, 0, wave.word(from, lane as usize % wave.lanes).into());
            }
            Action::WriteLane { to, from, lane } => {
                *wave.word_mut(to, wave.scalar(lane) as usize % wave.lanes) = wave.scalar(from) as u32;
            }
            Action::MoveRelative { to, from, to_relative, from_relative } => {
                let active = if instruction.unit == Unit::Vector { wave.exec() } else { 1 };
                if active != 0 {
                    let to = if to_relative { self.relative(to, wave, "overwritten")? } else { to };
                    let from = if from_relative { self.relative(from, wave, "read")? } else { from };
                    lanes_of(active).for_each(|lane| wave.set(to, lane, wave.get(from, lane)));
                }
            }
            Action::ScalarLoad(load) => self.scalar_load(load, wave, group)?,
            Action::Transfer(ref transfer) => self.transfer(transfer, wave, group)?,
            Action::Permute(permute) => lanes::permute(permute, wave)?,
        }
        Ok(())
    }

    /// The registers that lie `m0` past `place`.
    fn relative(&self, place: Place, wave: &Wave, verb: &str) -> Result<Place> {
        let Place::Registers(base, count) = place else { stop!(Instruction, "a relative operand must be a register") };
        let first = base + wave.scalars[M0] as usize;
        if base < V0 && first + count > VCC {
            stop!(Register, "m0 leads past the last SGPR");
        }
        if base < V0 && !first.is_multiple_of(count) {
            stop!(Instruction, "m0 must be even in a relative move of two SGPRs");
        }
        for register in first..first + count {
            check_declared(register, self.kernel)?;
            wave.waits.check(register, verb)?;
        }
        Ok(Place::Registers(first, count))
    }

    fn control(&mut self, control: Control, wave: &mut Wave, group: &Group) -> Result {
        match control {
            Control::Nop | Control::Hint | Control::Clause(_) | Control::WaitDependencies(_) => {}
            Control::WriteBack => {}
            Control::Wait(counter, count) => self.wait(counter, count, wave, group),
            Control::WaitBoth(waits) => {
                waits.into_iter().for_each(|(counter, count)| self.wait(counter, count, wave, group))
            }
            Control::SetMode { low, value } => wave.mode.0 = wave.mode.0 & !(15 << low) | value << low,
            Control::Branch { when, offset } => {
                let taken = match when {
                    When::Always => true,
                    When::Zero(tested) => wave.scalar(tested) == 0,
                    When::NonZero(tested) => wave.scalar(tested) != 0,
                };
                if taken {
                    wave.next_address = wave.next_address.wrapping_add_signed(offset);
                }
            }
            Control::Jump { link, target, offset } => {
                let next = IMAGE_ADDRESS + wave.next_address;
                let target = target.map_or(next.wrapping_add_signed(offset), |target| wave.scalar(target));
                wave.next_address = target.wrapping_sub(IMAGE_ADDRESS);
                if let Some(link) = link {
                    wave.set(link, 0, next);
                }
            }
            Control::Barrier => {
                signal_barrier(wave)?;
                wait_at_barrier(wave)?;
            }
            Control::SignalBarrier => signal_barrier(wave)?,
            Control::WaitBarrier => wait_at_barrier(wave)?,
            Control::Invalidate(cache) => wave.view.invalidate(cache, self.time),
            Control::InvalidateWithin(scope) => wave.view.invalidate_within(scope, self.time),
            Control::FreeVgprs => wave.waits.check_freeing()?,
            Control::End if wave.arrival != Arrival::Absent => {
                stop!(Wait, "the wave ends after signalling the barrier: needs s_barrier_wait")
            }
            Control::End => wave.state = State::Ended,
        }
        Ok(())
    }

    fn wait(&mut self, counter: Counter, count: u32, wave: &mut Wave, group: &Group) {
        wave.waits.wait(counter, count);
        if counter == Counter::Stores {
            self.visibility.note_wait(wave, group);
        }
    }
}

fn signal_barrier(wave: &mut Wave) -> Result {
    if wave.arrival != Arrival::Absent {
        stop!(Wait, "the barrier is signalled twice: needs s_barrier_wait between");
    }
    wave.waits.check_barrier()?;
    wave.arrival = Arrival::Signalled { stores: wave.waits.stores_completed() };
    Ok(())
}

fn wait_at_barrier(wave: &mut Wave) -> Result {
    match wave.arrival {
        Arrival::Absent => stop!(Wait, "the wave would wait at the barrier for ever: needs s_barrier_signal first"),
        Arrival::Signalled { .. } => wave.state = State::AtBarrier,
        Arrival::Released => wave.arrival = Arrival::Absent,
    }
    Ok(())
}

fn scalar(operation: &ScalarOperation, wave: &mut Wave) {
    let source =
        |index| operation.sources.get(index).map_or(0, |source: &Operand| source.ty.extend(wave.scalar(source.place)));
    let (a, b, c) = (source(0), source(1), source(2));
    let exact = (operation.evaluate)(a, b, c);
    let result = operation.result.ty.extend(exact as u64);
    wave.scc = match operation.condition {
        Condition::Kept => wave.scc,
        Condition::NonZero => result != 0,
        Condition::Overflow => result != exact,
        Condition::FirstIsLess => a < b,
        Condition::FirstIsNotLess => a >= b,
    };
    if let Some(saved) = operation.saved {
        wave.set(saved, 0, wave.scalar(operation.result.place));
    }
    if let Some(copy) = operation.copy {
        wave.set(copy, 0, result as u64);
    }
    wave.set(operation.result.place, 0, result as u64);
}
