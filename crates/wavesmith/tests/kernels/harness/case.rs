//! A kernel with its inputs and expected results.

use std::fmt::LowerHex;
use std::sync::LazyLock;

use bytemuck::NoUninit;
use wavesmith::{FloatMode, Options};

use super::source::Source;

/// An endless, seeded stream of random bits (SplitMix64).
pub fn random(seed: u64) -> impl Iterator<Item = u64> {
    (1..).map(move |n: u64| {
        let z = seed.wrapping_add(n).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    })
}

/// The usual input: 600 random words, with a few extreme ones among them.
pub fn inputs() -> &'static [u32] {
    static WORDS: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let mut words: Vec<u32> = random(0).take(600).map(|bits| bits as u32).collect();
        words[40..46].copy_from_slice(&[0, u32::MAX, 0x8000_0000, 1, 0x7fff_ffff, 0x7fff_ffff]);
        words
    });
    &WORDS
}

pub struct Case {
    /// Tells generated kernels apart.
    pub(super) label: String,
    pub(super) source: Source,
    pub(super) options: fn(Options) -> Options,
    pub(super) float_modes: &'static [FloatMode],
    pub(super) dispatches: Vec<Dispatch>,
    pub(super) refusal: Option<&'static str>,
    pub(super) slow: bool,
    pub(super) also_unchecked: bool,
    pub(super) same_bits_when_strict: bool,
    pub(super) is_beyond_naga: bool,
}

type Check = Box<dyn Fn(&Outcome)>;

pub(super) struct Dispatch {
    pub groups: [u32; 3],
    pub buffers: Vec<Buffer>,
    pub push: Vec<u32>,
    /// The bindings whose addresses follow `push`.
    pub addresses: Vec<u32>,
    pub checks: Vec<Check>,
}

pub(super) struct Buffer {
    /// It is bound to each of these. Several buffers for one binding are the elements of an array.
    pub bindings: Vec<u32>,
    pub bytes: Vec<u8>,
}

/// What a dispatch left.
pub struct Outcome {
    pub lanes: u32,
    pub float: FloatMode,
    pub(super) buffers: Vec<(u32, Vec<u8>)>,
}

impl Outcome {
    pub fn bytes(&self, binding: u32) -> &[u8] {
        &self.buffers.iter().find(|buffer| buffer.0 == binding).expect("a buffer has the binding").1
    }

    pub fn words(&self, binding: u32) -> Vec<u32> {
        self.bytes(binding).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }
}

/// Like `assert_eq`, but shows only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + LowerHex>(what: &str, found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len(), "the length of {what}");
    if found != expected {
        let at = (0..found.len()).find(|&at| found[at] != expected[at]).unwrap();
        panic!("{what} has {:#x} at index {at}, not {:#x}", found[at], expected[at]);
    }
}

impl Case {
    pub(super) fn new(source: Source) -> Case {
        // IR text has its float flags written out.
        let all = &[FloatMode::Strict, FloatMode::Default, FloatMode::Fast];
        let float_modes = if matches!(source, Source::Ir(_)) { &all[1..2] } else { all };
        let case = Case {
            label: String::new(),
            source,
            options: |options| options,
            float_modes,
            dispatches: Vec::new(),
            refusal: None,
            slow: false,
            also_unchecked: false,
            same_bits_when_strict: false,
            is_beyond_naga: false,
        };
        case.again()
    }

    pub fn wgsl(text: &str) -> Case {
        Case::new(Source::Wgsl(text.into()))
    }

    pub fn ir(text: &str) -> Case {
        Case::new(Source::Ir(text.into()))
    }

    pub fn glsl(text: &str) -> Case {
        Case::new(Source::glsl(text.into()))
    }

    pub fn labelled(self, label: String) -> Case {
        Case { label, ..self }
    }

    /// Replaces the command lines that make SPIR-V of the source. Each result is tested.
    pub fn produced_by(mut self, lines: &'static [&'static str]) -> Case {
        let Source::Outside { commands, .. } = &mut self.source else { panic!("the source needs no program") };
        *commands = lines;
        self
    }

    pub fn options(self, options: fn(Options) -> Options) -> Case {
        Case { options, ..self }
    }

    pub fn only_in(self, float_modes: &'static [FloatMode]) -> Case {
        Case { float_modes, ..self }
    }

    /// The compile must fail, with this word in its message.
    pub fn refused(self, word: &'static str) -> Case {
        Case { refusal: Some(word), ..self }
    }

    /// Runs at only one subgroup size in the interpreter, and in one float mode.
    pub fn slow(self) -> Case {
        Case { slow: true, ..self.only_in(&[FloatMode::Default]) }
    }

    /// The kernel stays inside its buffers, so it runs with unchecked bounds too.
    pub fn also_unchecked(self) -> Case {
        Case { also_unchecked: true, ..self }
    }

    /// Under `strict`, the results must also equal the interpreter's bit for bit.
    pub fn same_bits_when_strict(self) -> Case {
        Case { same_bits_when_strict: true, ..self }
    }

    /// The WGSL has overrides, or naga refuses it or gets it wrong, so that there is no second opinion.
    pub fn beyond_naga(self) -> Case {
        Case { is_beyond_naga: true, ..self }
    }

    /// Starts another dispatch of the same kernel, which the methods below then describe.
    pub fn again(mut self) -> Case {
        let (buffers, push, addresses, checks) = Default::default();
        self.dispatches.push(Dispatch { groups: [1; 3], buffers, push, addresses, checks });
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Dispatch)) -> Case {
        change(self.dispatches.last_mut().expect("there is always one"));
        self
    }

    pub fn groups(self, groups: [u32; 3]) -> Case {
        self.with(|dispatch| dispatch.groups = groups)
    }

    pub fn buffer<T: NoUninit>(self, binding: u32, contents: &[T]) -> Case {
        let buffer = Buffer { bindings: vec![binding], bytes: bytemuck::cast_slice(contents).to_vec() };
        self.with(|dispatch| dispatch.buffers.push(buffer))
    }

    /// Binds the latest buffer to `binding` as well.
    pub fn alias(self, binding: u32) -> Case {
        self.with(|dispatch| dispatch.buffers.last_mut().expect("a buffer came first").bindings.push(binding))
    }

    pub fn push(self, words: &[u32]) -> Case {
        self.with(|dispatch| dispatch.push = words.into())
    }

    /// Passes these buffers by their addresses, after the other push constants, instead of binding them.
    pub fn push_addresses(self, bindings: &[u32]) -> Case {
        self.with(|dispatch| dispatch.addresses = bindings.into())
    }

    /// `check` panics if the outcome is wrong.
    pub fn check(self, check: impl Fn(&Outcome) + 'static) -> Case {
        self.with(|dispatch| dispatch.checks.push(Box::new(check)))
    }

    pub fn expect(self, binding: u32, words: impl Fn(&Outcome) -> Vec<u32> + 'static) -> Case {
        self.check(move |outcome| assert_same(&format!("binding {binding}"), &outcome.words(binding), &words(outcome)))
    }
}
