//! Gives spilled values their slots, in the order of their definitions.
//!
//! A slot is reused once the intervals of all its values are over. Before that, a phi and the values that flow into it
//! may still share one, provided that none is live where the next is defined; the copy between them then vanishes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::liveness::NONE;
use super::walk::Walk;

/// The most values with overlapping intervals that share a slot.
const MAX_TENANTS: usize = 8;

struct Slot {
    first: u32,
    width: u8,
    /// It is kept until this position.
    until: u32,
    is_vacant: bool,
    tenants: SmallVec<[u32; 4]>,
}

impl<O, const W: usize> Walk<'_, O, W> {
    /// Sets the `slot` of each spilled value, and returns the number of slots.
    pub fn assign_slots(&mut self) -> u32 {
        let lives = &self.liveness.lives;
        let mut order = std::mem::take(&mut self.ranking);
        order.extend(self.spilled.iter().map(|&value| u64::from(lives[value as usize].start) << 32 | u64::from(value)));
        order.sort_unstable();
        let mut slots = Vec::<Slot>::with_capacity(16);
        let mut leases = BinaryHeap::<Reverse<(u32, u32)>>::with_capacity(16);
        // For each width, slots that were vacant when they were listed.
        let mut vacant = Vec::<Vec<u32>>::new();
        let mut total = 0;
        let phis = self.program.blocks.iter().flat_map(|block| &block.phis);
        let phis = phis.filter(|phi| {
            phi.inputs.len() == 1 && self.is_ours(phi.result) && self.values[phi.result.index()].is_spilled_phi
        });
        let mut sole_inputs: Vec<(u32, u32)> = phis.map(|phi| (phi.inputs[0].0, phi.result.0)).collect();
        sole_inputs.sort_unstable();
        // Until the end, a value's `slot` is an index into `slots`; for a phi that is yet to come, a suggestion.
        for value in order.drain(..).map(|key| key as u32) {
            let (life, width) = (&lives[value as usize], self.class(value).width);
            vacant.resize_with(vacant.len().max(width as usize + 1), Vec::new);
            while let Some(&Reverse((until, number))) = leases.peek()
                && until < life.start
            {
                leases.pop();
                let slot = &mut slots[number as usize];
                if slot.until == until && !std::mem::replace(&mut slot.is_vacant, true) {
                    vacant[slot.width as usize].push(number);
                }
            }
            let related = [life.phi, value, life.goal].into_iter().filter_map(|other| self.values.get(other as usize));
            let shared = related.map(|other| other.slot).find(|&number| {
                slots.get_mut(number as usize).is_some_and(|slot| slot.width == width && self.may_join(value, slot))
            });
            let reused = || std::iter::from_fn(|| vacant[width as usize].pop()).find(|&n| slots[n as usize].is_vacant);
            let number = shared.or_else(reused).unwrap_or_else(|| {
                slots.push(Slot { first: total, width, until: 0, is_vacant: true, tenants: SmallVec::new() });
                total += u32::from(width);
                slots.len() as u32 - 1
            });

            self.values[value as usize].slot = number;
            let mut until = life.end;
            if self.values[value as usize].is_spilled_phi && self.program.blocks[life.block as usize].latch.is_some() {
                until = until.max(self.liveness.innermost(life.block).end);
            }
            if let Some(phi) =
                self.values.get_mut(life.phi as usize).filter(|phi| phi.is_spilled_phi && phi.slot == NONE)
            {
                (phi.slot, until) = (number, until.max(lives[life.phi as usize].start));
            }
            // A loop's phi may also be the only input of one at the loop's exit.
            let exits = &sole_inputs[sole_inputs.partition_point(|&(input, _)| input < value)..];
            for &(_, phi) in exits.iter().take_while(|&&(input, _)| input == value) {
                if self.values[phi as usize].slot == NONE {
                    (self.values[phi as usize].slot, until) = (number, until.max(lives[phi as usize].start));
                }
            }
            let slot = &mut slots[number as usize];
            if std::mem::take(&mut slot.is_vacant) {
                slot.tenants.clear();
            }
            slot.tenants.push(value);
            slot.until = slot.until.max(until);
            leases.push(Reverse((slot.until, number)));
        }
        self.ranking = order;
        for &value in &self.spilled {
            let slot = &mut self.values[value as usize].slot;
            *slot = slots[*slot as usize].first;
        }
        total
    }

    fn may_join(&self, value: u32, slot: &mut Slot) -> bool {
        let lives = &self.liveness.lives;
        let life = &lives[value as usize];
        slot.tenants.retain(|&mut tenant| lives[tenant as usize].end >= life.start);
        slot.tenants.len() < MAX_TENANTS
            && slot.tenants.iter().all(|&tenant| {
                lives[tenant as usize].start != life.start
                    && !self.liveness.is_live_after(tenant, life.block, life.start, self.graph)
            })
    }
}
