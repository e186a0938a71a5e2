//! Moving values between lanes.

use crate::error::{Result, stop};
use crate::instruction::*;
use crate::wave::{Wave, lanes_of};

/// What `lane` reads through DPP or a permlane, or nothing if it keeps its old result.
pub fn fetch(shuffle: &Shuffle, place: Place, lane: usize, wave: &Wave) -> Option<u64> {
    let source = match shuffle.pattern {
        _ if shuffle.enabled >> lane & 1 == 0 => return None,
        Pattern::Dpp16(control) => dpp16(control as usize, lane % 16).map(|within| lane & !15 | within),
        Pattern::Dpp8(selectors) => Some(lane & !7 | selectors as usize >> (3 * (lane % 8)) & 7),
        Pattern::Rows { selectors, cross } => {
            let within = wave.scalar(selectors[lane / 8 % 2]) as usize >> (4 * (lane % 8)) & 15;
            Some((lane & !15 | within) ^ if cross { 16 } else { 0 })
        }
        Pattern::VariableRows { selector, cross } => {
            Some((lane & !15 | wave.get(selector, lane) as usize & 15) ^ if cross { 16 } else { 0 })
        }
        Pattern::SwapHalves if wave.lanes == 32 => return None,
        Pattern::SwapHalves => Some(lane ^ 32),
    };
    match source {
        Some(source) if shuffle.fetch_inactive || wave.exec() >> source & 1 == 1 => Some(wave.get(place, source)),
        _ => shuffle.zero_missing.then_some(0),
    }
}

/// The lane of its row of 16 that `lane` reads.
fn dpp16(control: usize, lane: usize) -> Option<usize> {
    let amount = control & 15;
    match control >> 4 {
        0..=0xf => Some(within_quad(control, lane)),
        0x10 => Some(lane + amount).filter(|&source| source < 16),
        0x11 => lane.checked_sub(amount),
        0x12 => Some((lane + 16 - amount) % 16),
        0x14 => Some(lane ^ if amount == 0 { 15 } else { 7 }),
        0x15 => Some(amount),
        _ => Some(lane ^ amount),
    }
}

fn within_quad(selectors: usize, lane: usize) -> usize {
    lane & !3 | selectors >> (2 * (lane % 4)) & 3
}

/// `ds_swizzle`, `ds_permute` and `ds_bpermute`. An inactive lane gives 0.
pub fn permute(Permute { to, from, offset, route, span }: Permute, wave: &mut Wave) -> Result {
    let (exec, pattern) = (wave.exec(), offset as usize);
    let mut values = [0; 64];
    for lane in lanes_of(exec) {
        let in_span = |other: usize| lane / span * span + other % span;
        let addressed = |register| in_span(wave.word(register, lane).wrapping_add(offset) as usize / 4);
        let (source, target) = match route {
            Route::Push(address) => (lane, addressed(address)),
            Route::Pull(address) => (addressed(address), lane),
            Route::Swizzle => match pattern {
                0..0x8000 => (in_span((lane & pattern | pattern >> 5) ^ pattern >> 10), lane),
                0x8000..0xc000 => (within_quad(pattern, lane), lane),
                0xc000..0xe000 => {
                    let amount = pattern >> 5 & 31;
                    let rotated = if pattern >> 10 & 1 == 0 { lane + amount } else { lane + 32 - amount };
                    (in_span(lane & pattern | rotated & !pattern), lane)
                }
                _ => stop!(Instruction, "the FFT patterns of ds_swizzle are not simulated"),
            },
        };
        if exec >> source & 1 == 1 {
            values[target] = wave.word(from, source);
        }
    }
    lanes_of(exec).for_each(|lane| *wave.word_mut(to, lane) = values[lane]);
    Ok(())
}
