//! Which x86-64 levels this processor runs.
//!
//! Each `cpuid` traps for some microseconds in a virtual machine, and a process's first compile waits for them. The
//! standard library's detection makes about eight, where three are enough.

use crate::Level;

/// The words that hold feature bits.
#[derive(Clone, Copy)]
enum Word {
    Leaf1Ecx,
    Leaf7Ebx,
    ExtendedEcx,
    /// The registers that the operating system saves.
    Xcr0,
}

/// Each feature, the level that first needs it, and the bits that show it.
const FEATURES: [(&str, Level, Word, u32); 16] = [
    ("avx", Level::V3, Word::Leaf1Ecx, 1 << 28),
    ("the system's support for AVX", Level::V3, Word::Xcr0, 0x06),
    ("avx2", Level::V3, Word::Leaf7Ebx, 1 << 5),
    ("fma", Level::V3, Word::Leaf1Ecx, 1 << 12),
    ("f16c", Level::V3, Word::Leaf1Ecx, 1 << 29),
    ("movbe", Level::V3, Word::Leaf1Ecx, 1 << 22),
    ("popcnt", Level::V3, Word::Leaf1Ecx, 1 << 23),
    ("bmi1", Level::V3, Word::Leaf7Ebx, 1 << 3),
    ("bmi2", Level::V3, Word::Leaf7Ebx, 1 << 8),
    ("lzcnt", Level::V3, Word::ExtendedEcx, 1 << 5),
    ("avx512f", Level::V4, Word::Leaf7Ebx, 1 << 16),
    ("avx512dq", Level::V4, Word::Leaf7Ebx, 1 << 17),
    ("avx512cd", Level::V4, Word::Leaf7Ebx, 1 << 28),
    ("avx512bw", Level::V4, Word::Leaf7Ebx, 1 << 30),
    ("avx512vl", Level::V4, Word::Leaf7Ebx, 1 << 31),
    ("the system's support for AVX-512", Level::V4, Word::Xcr0, 0xe0),
];

/// The first thing that code of this level needs and this processor lacks.
pub(crate) fn missing_feature(level: Level) -> Option<&'static str> {
    // For each thread, since the child of a `fork` would wait for ever on a shared one that was being filled.
    thread_local!(static WORDS: [u32; 4] = read_words());
    missing_from(WORDS.with(|words| *words), level)
}

fn missing_from(words: [u32; 4], level: Level) -> Option<&'static str> {
    let mut needed = FEATURES.iter().filter(|&&(_, first, ..)| first == Level::V3 || first == level);
    needed.find(|&&(.., word, bits)| words[word as usize] & bits != bits).map(|&(name, ..)| name)
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
fn read_words() -> [u32; 4] {
    use std::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};

    const OSXSAVE: u32 = 1 << 27;
    let basic = __cpuid(1).ecx;
    if basic & OSXSAVE == 0 {
        return [basic, 0, 0, 0];
    }
    // SAFETY: OSXSAVE says that the instruction is there and enabled.
    let saved = unsafe { _xgetbv(0) } as u32;
    // XSAVE is described by leaf 13, so leaf 7 exists. Every 64-bit processor has the extended leaf.
    [basic, __cpuid_count(7, 0).ebx, __cpuid(0x8000_0001).ecx, saved]
}

#[cfg(not(target_arch = "x86_64"))]
fn read_words() -> [u32; 4] {
    [0; 4]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn the_standard_library_agrees() {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let v3 = has!("avx2" "fma" "f16c" "movbe" "popcnt" "bmi1" "bmi2" "lzcnt");
        let v4 = v3 && has!("avx512f" "avx512dq" "avx512cd" "avx512bw" "avx512vl");
        assert_eq!([Level::V3, Level::V4].map(|level| missing_feature(level).is_none()), [v3, v4]);
    }

    #[test]
    fn a_level_needs_the_processor_and_the_system() {
        let missing = |words| [Level::V3, Level::V4].map(|level| missing_from(words, level));
        assert_eq!(missing([!0; 4]), [None, None]);
        assert_eq!(missing([!0, 0x27ab, !0, 0x07]), [None, Some("avx512f")]);
        assert_eq!(missing([!0, !0, !0, 0x07]), [None, Some("the system's support for AVX-512")]);
        assert_eq!(missing([!0, 0, !0, !0]), [Some("avx2"); 2]);
    }
}
