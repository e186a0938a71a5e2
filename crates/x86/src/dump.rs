//! How `--dump-after` shows x86's own operations: close to Intel's syntax.

use wavesmith_cpu::machine::dump::{Assembly, number};

use crate::Level;
use crate::encode::Size;
use crate::op::{Guess, Masking, Own};

pub fn notation(assembly: &Assembly<Level>, op: Own, mut sources: Vec<String>) -> String {
    let mask = match op {
        Own::Vector { masking: Masking::None, .. } => None,
        Own::Vector { masking: Masking::Zero, .. } => sources.pop().map(|mask| format!(" {{{mask}}}{{z}}")),
        Own::Vector { .. } | Own::Fma { masked: true, .. } => sources.pop().map(|mask| format!(" {{{mask}}}")),
        _ => None,
    };
    sources.extend(match op {
        Own::Vector { immediate, .. } => immediate.map(|byte| number(byte.into())),
        Own::Redirect { check, .. } => Some(assembly.check(check)),
        Own::StoreStrip { check, .. } | Own::EachRecord { check, .. } => check.map(|check| assembly.check(check)),
        _ => None,
    });
    format!("{} {}{}", mnemonic(assembly, op), sources.join(", "), mask.unwrap_or_default()).trim_end().to_owned()
}

fn mnemonic(assembly: &Assembly<Level>, op: Own) -> String {
    match op {
        Own::Vector { encoding, size, .. } => match size {
            // The others, on masks and general registers, have a size only for their encoding's sake.
            _ if size == assembly.processor.vector_size() || !encoding.name.starts_with('v') => {
                encoding.name.to_owned()
            }
            Size::Xmm => format!("{}.xmm", encoding.name),
            _ => format!("{}.ymm", encoding.name),
        },
        Own::Fma { precision, negated, .. } => {
            let (product, addend) =
                (if negated.product { "n" } else { "" }, if negated.addend { "sub" } else { "add" });
            format!("vf{product}m{addend}{}", precision.pick("ps", "pd"))
        }
        Own::Redirect { .. } => "redirect".into(),
        Own::StoreStrip { element, lanes, .. } => format!("store_strip.{lanes}x{}", element.bytes() * 8),
        Own::Gather(Guess::None) => "gather".into(),
        Own::Gather(Guess::Rising) => "gather.prefetching".into(),
        Own::Gather(Guess::Contiguous) => "gather.guess_contiguous".into(),
        Own::Gather(Guess::Near { .. }) => "gather.guess_near".into(),
        Own::PrefetchRecords { .. } => "prefetch_records".into(),
        Own::Prefetch => "prefetch".into(),
        Own::Scatter => "scatter".into(),
        Own::EachRecord { words, .. } => format!("each_record.{:#b}", words.0),
    }
}
