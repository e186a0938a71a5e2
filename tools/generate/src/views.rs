//! Buffers that overlap: a second slot that views the bytes of another.

use wavesmith_interp::{Memory, Place};
use wavesmith_ir::{Aliasing, Space};

use crate::generator::Generator;
use crate::memory::{ADDRESSED, OUTPUT, Plane};
use crate::{ADDRESSED_SLOT, Buffers};

/// Views come after all the slots that have buffers of their own.
const FIRST_VIEW_SLOT: usize = ADDRESSED_SLOT + 1;

/// A slot that must be bound to the bytes of another buffer, from `start` to its end.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub slot: usize,
    pub viewed_slot: usize,
    pub start: u32,
    region: usize,
    viewed_region: usize,
}

impl Generator<'_> {
    pub fn declare_views(&mut self, buffers: &Buffers) {
        for (viewed_region, viewed_slot) in [(OUTPUT, OUTPUT), (ADDRESSED, ADDRESSED_SLOT)] {
            let Some(viewed) = buffers.get(viewed_slot) else { continue };
            let slot = FIRST_VIEW_SLOT + self.views.len();
            let region = self.add_region(Space::Buffer { slot: slot as u32, aliasing: Aliasing::Apart }, 0);
            let start = self.random.pick(&[0, 0, 8, 64]);
            let start = if (start as usize) < viewed.len() { start } else { 0 };
            self.views.push(View { slot, viewed_slot, start, region, viewed_region });
        }
    }

    /// The same elements, half of the time through a view if there is one.
    pub fn through_any_view(&mut self, plane: Plane) -> Plane {
        match self.views.iter().find(|view| view.viewed_region == plane.region) {
            Some(view) if self.random.one_in(2) => {
                Plane { region: view.region, start: plane.start.wrapping_sub(view.start), ..plane }
            }
            _ => plane,
        }
    }

    /// Reads and writes the fields of one element several times over, as a call in place does.
    pub fn update_in_place(&mut self) {
        let first = self.random.below(self.arrangement.planes.len() as u32) as usize;
        let fields = Vec::from_iter(self.arrangement.planes[first..].iter().copied().take(2));
        for _ in 0..3 + self.random.below(4) {
            let plane = self.random.pick(&fields);
            self.optional(|this| {
                if this.random.one_in(2) {
                    let place = this.own_element(plane);
                    let value = this.load_from(plane.ty, place);
                    this.observe(value);
                } else {
                    let value = this.value(plane.ty, 1);
                    let (value, (base, offset, displacement)) = (this.without_nan(value), this.own_element(plane));
                    this.b.store(base, offset, displacement, value);
                }
            });
        }
    }
}

/// A kernel's buffers as the interpreter reaches them.
pub struct Viewed<'a> {
    pub buffers: &'a mut Buffers,
    pub views: &'a [View],
}

impl Viewed<'_> {
    /// The slot that has the bytes, and where `slot` starts in them.
    fn origin(&self, slot: u32) -> (u32, u32) {
        let view = self.views.iter().find(|view| view.slot == slot as usize);
        view.map_or((slot, 0), |view| (view.viewed_slot as u32, view.start))
    }

    fn resolve(&self, place: Place) -> Place {
        let Place::Buffer { slot, offset } = place else { return place };
        let (slot, start) = self.origin(slot);
        Place::Buffer { slot, offset: start + offset }
    }
}

impl Memory for Viewed<'_> {
    fn length(&self, slot: u32) -> u32 {
        let (slot, start) = self.origin(slot);
        self.buffers.length(slot) - start
    }

    fn load(&mut self, place: Place, bytes: u32) -> u64 {
        self.buffers.load(self.resolve(place), bytes)
    }

    fn store(&mut self, place: Place, bytes: u32, value: u64) {
        self.buffers.store(self.resolve(place), bytes, value);
    }
}
