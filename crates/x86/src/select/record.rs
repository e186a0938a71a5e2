//! Tells a [`Record`](crate::record::Record) what selection decides. Without one, each call is a single test.

use wavesmith_ir::{Op as Ir, Value};
use wavesmith_wave::Reg;

use super::Selector;
use wavesmith_backend::{Access, Obstacle};

impl Selector<'_> {
    #[inline]
    pub(super) fn record_regs(&mut self, value: Value, regs: &[Reg]) {
        if let Some(record) = &mut self.record {
            record.holders.extend(regs.iter().map(|&reg| (value, reg)));
        }
    }

    /// `access` is given what keeps the access from using whole vectors, if something does.
    #[inline]
    pub(super) fn record_access(&mut self, at: Value, access: impl FnOnce(Obstacle) -> Access) {
        if self.record.is_some() {
            self.add_access(at, access(self.obstacle(at)));
        }
    }

    /// A later decision about an access replaces an earlier one.
    #[cold]
    fn add_access(&mut self, at: Value, access: Access) {
        let Some(record) = &mut self.record else { return };
        record.accesses.pop_if(|(last, _)| *last == at);
        record.accesses.push((at, access));
    }

    #[cold]
    fn obstacle(&self, at: Value) -> Obstacle {
        let inst = &self.body[at];
        match inst.op {
            Ir::Atomic | Ir::CompareExchange => Obstacle::Atomic,
            _ if self.space(inst).is_none() => Obstacle::DeviceAddress,
            Ir::Load if inst.ty.bits() == 64 && inst.has_effect() => Obstacle::Indivisible,
            _ if self.layout(at).is_none() => Obstacle::Scattered,
            _ => Obstacle::Sparse,
        }
    }

    /// Gives the values that are only other names their originals' registers.
    #[cold]
    pub(super) fn record_aliases(&mut self) {
        let Some(record) = self.record.take() else { return };
        record.holders.sort();
        record.holders.dedup();
        let known = record.holders.len();
        for value in self.body.values() {
            let original = self.resolve(value, 0).0;
            if original != value {
                let [start, end] = [original, original.next()]
                    .map(|bound| record.holders[..known].partition_point(|&(held, _)| held < bound));
                (start..end).for_each(|index| record.holders.push((value, record.holders[index].1)));
            }
        }
    }
}
