//! Checks that a whole workgroup is at the same barrier, in the same round of every loop around it.

use smallvec::SmallVec;

use super::{Absence, Fault, Sanitizer, invocation};
use crate::wave::{State, Wave};
use wavesmith_ir::{Body, Note, Value};

/// The loops that a wave has entered, outermost first, each with the number of its round. Those that it has left are
/// dropped when that shows.
#[derive(Default)]
pub(super) struct Loops(Vec<(Value, u32)>);

/// A point in a dispatch. Earlier points compare as less.
type Position = SmallVec<[(Value, u32); 4]>;

impl Loops {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn enter(&mut self, body: &Body, marker: Value) {
        self.0.truncate(self.depth_at(body, marker));
        self.0.push((marker, 0));
    }

    pub fn repeat(&mut self, marker: Value) {
        self.0.truncate(self.0.partition_point(|&(entered, _)| entered <= marker));
        if let Some((_, round)) = self.0.last_mut() {
            *round = round.wrapping_add(1);
        }
    }

    fn depth_at(&self, body: &Body, at: Value) -> usize {
        self.0.partition_point(|&(marker, _)| at < body[marker].partner())
    }

    fn position(&self, body: &Body, at: Value) -> Position {
        self.0[..self.depth_at(body, at)].iter().copied().chain([(at, 0)]).collect()
    }
}

impl Sanitizer<'_> {
    /// Sees the waves when none can run, and some wait at a barrier.
    pub fn pass_barrier(&mut self, waves: &[Wave]) {
        let function = self.function;
        let barrier = |wave: &Wave| Value(wave.next.0 - 1);
        let position = |wave: &Wave| {
            let loops = &self.waves[wave.index as usize].loops;
            (wave.state == State::AtBarrier).then(|| loops.position(&function.body, barrier(wave)))
        };
        // Where the waves disagree, the others have skipped the earliest barrier.
        let waiting = waves.iter().filter_map(|wave| Some((position(wave)?, wave)));
        let Some((earliest, first)) = waiting.min_by(|a, b| a.0.cmp(&b.0)) else { return };
        let present = |wave: &Wave| if position(wave).as_ref() == Some(&earliest) { wave.active } else { 0 };
        let absent = |wave: &Wave| wave.all_lanes(function) & !present(wave);
        if !self.diverged
            && let Some(wave) = waves.iter().find(|wave| absent(wave) != 0)
        {
            let lane = absent(wave).trailing_zeros() as usize;
            let absence = match wave.state {
                State::Finished => Absence::Finished,
                _ if wave.active >> lane & 1 == 0 => Absence::Branched,
                _ => Absence::Waits(barrier(wave)),
            };
            let event = self.event(first, first.active.trailing_zeros() as usize, barrier(first));
            let arrived = waves.iter().map(|wave| present(wave).count_ones()).sum();
            self.faults.add(Fault::Barrier { event, arrived, missing: invocation(function, wave, lane), absence });
            self.diverged = true;
        }
        if let Note::Orders(semantics) = self.notes[barrier(first)] {
            self.order.barrier(semantics);
        }
    }
}
