//! Chooses among a kernel's forms: one that is right for what is bound, and a tailored one where that has paid.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wavesmith_opt::{Launch, Word};

use super::Dispatch;
use crate::error::Result;
use crate::kernel::Engine;
use crate::variants::{Tailoring, Variant, Variants};

/// A dispatch of fewer wave instructions would lose more by being timed than it could gain.
const LEAST_COST: u64 = 1 << 13;
/// A shorter dispatch is mostly overhead.
const LEAST_TIME: Duration = Duration::from_micros(2);

impl Dispatch<'_> {
    #[inline]
    pub(super) fn with_best_form(&self, run: impl FnOnce(&Engine) -> Result<()>) -> Result<()> {
        let Some(variants) = &self.kernel.variants else { return run(&self.kernel.engine) };
        let is_short = || self.kernel.cost_bound(self.groups).is_some_and(|cost| cost < LEAST_COST);
        match variants.tailoring.as_ref().filter(|_| variants.tailors_at_once() || !is_short()) {
            Some(tailoring) => self.with_tailoring(variants, tailoring, run),
            None => run(self.needed_form(&self.needed_variant())?.as_deref().unwrap_or(&self.kernel.engine)),
        }
    }

    fn with_tailoring(
        &self,
        variants: &Variants,
        Tailoring { words, heat }: &Tailoring,
        run: impl FnOnce(&Engine) -> Result<()>,
    ) -> Result<()> {
        let launch = Launch::new(self.groups, words, |word| self.value_of(word));
        let mut variant = Variant { launch: Some(launch), ..self.needed_variant() };
        if variants.tailors_at_once() {
            return run(&*variants.engine(&variant, self.interface())?);
        }
        if let Some(tailored) = variants.kept(&variant) {
            return run(&tailored);
        }
        let launch = variant.launch.take();
        let general = self.needed_form(&variant)?;
        let start = Instant::now();
        run(general.as_deref().unwrap_or(&self.kernel.engine))?;
        let end = Instant::now();
        let has_time = self.stop.deadline.is_none_or(|deadline| end + heat.ample_time() < deadline);
        if end - start >= LEAST_TIME && has_time && heat.add(&launch, end - start) {
            // The dispatch has run. If tailoring fails, as when unrolling passes a limit, the general form goes on serving.
            if variants.engine(&Variant { launch, ..variant }, self.interface()).is_err() {
                heat.give_up();
            }
        }
        Ok(())
    }

    /// What the kernel would read there, which is 0 past a buffer's end. The dispatch must have been checked.
    #[allow(unsafe_code)]
    fn value_of(&self, Word { slot, offset, bytes }: Word) -> u64 {
        let word = match slot.map(|slot| self.arguments.buffer(slot as usize)) {
            None => &self.arguments.push()[offset as usize..][..bytes as usize],
            Some([_, length]) if u64::from(offset) + u64::from(bytes) > length => return 0,
            Some([start, _]) => {
                let place = std::ptr::with_exposed_provenance((start + u64::from(offset)) as usize);
                // SAFETY: the word is inside a buffer that is still borrowed, and no workgroup of this dispatch is running.
                unsafe { std::slice::from_raw_parts(place, bytes as usize) }
            }
        };
        if bytes == 8 { bytemuck::pod_read_unaligned(word) } else { bytemuck::pod_read_unaligned::<u32>(word).into() }
    }

    #[inline]
    pub(super) fn needed_variant(&self) -> Variant<'_> {
        let has_overlap = self.kernel.variants.as_ref().is_some_and(|all| all.minds_overlap) && self.buffers_overlap();
        Variant { has_overlap, states: self.states().into(), launch: None }
    }

    /// The code for a variant that is not tailored, unless the kernel's first form is that.
    #[inline]
    pub(super) fn needed_form(&self, variant: &Variant) -> Result<Option<Arc<Engine>>> {
        let variants = self.kernel.variants.as_ref().filter(|_| variant.has_overlap || !variant.states.is_empty());
        variants.map(|variants| variants.engine(variant, self.interface())).transpose()
    }
}
