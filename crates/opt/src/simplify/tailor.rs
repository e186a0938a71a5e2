//! Tailors a kernel to one dispatch's group counts, and to the integers in its push constants and uniform buffers.
//!
//! Those are mostly sizes and strides. Once they are known, divisions are by constants, alignments show, and branches
//! on them go. A tailored form takes over from the general one in the middle of a program, so both must give the same
//! numbers: this runs after multiply-adds are fused, and first takes from both forms the liberties that a constant could
//! bring into play.

use std::cell::LazyCell;

use smallvec::SmallVec;
use wavesmith_ir::{Body, Builder, Builtin, Flags, Inst, Op, Space, Ty};

use crate::analysis::zero_signs::shown_zero_signs;
use crate::pipeline::Portable;
use crate::{Analysed, branches, dead, simplify, unroll};

const GROUP_COUNT: [Builtin; 3] = [Builtin::GroupCountX, Builtin::GroupCountY, Builtin::GroupCountZ];

/// The most words that a kernel is tailored to. Push constants come first.
const MOST_WORDS: usize = 64;

/// What a tailored form takes for granted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    groups: [u32; 3],
    /// In the order of the words.
    values: SmallVec<[(Word, u64); MOST_WORDS]>,
}

/// An integer that a kernel reads from a fixed place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word {
    /// A buffer's slot, or `None` for the push constants.
    pub slot: Option<u32>,
    pub offset: u32,
    /// 4 or 8.
    pub bytes: u32,
}

impl Word {
    /// Those that a function reads from push constants and uniform buffers, in order. `None` if it reads neither such a
    /// word nor a group count.
    pub fn worth_tailoring_to(function: &Analysed, is_uniform_buffer: impl Fn(u32) -> bool) -> Option<Vec<Word>> {
        let insts = &function.body.insts;
        let wide = insts.iter().flat_map(|inst| sizes_in(&function.body, inst)).filter(|inst| inst.ty == Ty::I64);
        let narrow = insts.iter().filter(|inst| inst.ty == Ty::I32);
        let read = narrow.chain(wide).filter_map(|inst| Word::read_by(function, inst));
        let mut words = Vec::from_iter(read.filter(|word| word.slot.is_none_or(&is_uniform_buffer)));
        words.sort_unstable();
        words.dedup();
        words.truncate(MOST_WORDS);
        let counts_groups = insts.iter().any(|inst| inst.op == Op::Builtin && GROUP_COUNT.contains(&inst.builtin()));
        (!words.is_empty() || counts_groups).then_some(words)
    }

    /// The word that an instruction reads, if it is the same throughout a dispatch.
    fn read_by(function: &Analysed, inst: &Inst) -> Option<Word> {
        let body = &function.body;
        let bytes = matches!((inst.op, inst.ty), (Op::Load, Ty::I32 | Ty::I64)).then(|| inst.ty.bits() / 8)?;
        let is_integer = body.accessed_bytes(inst) == bytes;
        let region = &function.regions[(is_integer && !inst.has_effect()).then(|| body.region_of(inst))??];
        let offset = inst.displacement().wrapping_add(body.constant(inst.offset())? as u32);
        match region.space {
            Space::Push if offset < region.size.saturating_sub(bytes - 1) => Some(Word { slot: None, offset, bytes }),
            Space::Buffer { slot, .. } if !function.writes().is_written(function.memory(inst)) => {
                Some(Word { slot: Some(slot), offset, bytes })
            }
            _ => None,
        }
    }
}

/// What an instruction takes for sizes, as an address or a seed would not be taken. Those change with each dispatch.
fn sizes_in<'a>(body: &'a Body, inst: &'a Inst) -> impl Iterator<Item = &'a Inst> {
    let is_constant = |value| body.constant(value).is_some();
    let sizes = match inst.op {
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => &inst.operands()[1..],
        Op::Mul if !is_constant(inst.right()) => inst.operands(),
        _ => &[],
    };
    sizes.iter().map(move |&size| match &body[size] {
        adjusted if matches!(adjusted.op, Op::Trunc | Op::Low) => &body[adjusted.input()],
        adjusted if adjusted.op == Op::Add && is_constant(adjusted.right()) => &body[adjusted.left()],
        plain => plain,
    })
}

impl Launch {
    /// `words` are as [`Word::worth_tailoring_to`] gives them.
    pub fn new(groups: [u32; 3], words: &[Word], value: impl Fn(Word) -> u64) -> Launch {
        Launch { groups, values: words.iter().map(|&word| (word, value(word))).collect() }
    }

    fn value(&self, function: &Analysed, inst: &Inst) -> Option<u64> {
        if inst.op != Op::Builtin {
            let position = self.values.binary_search_by_key(&Word::read_by(function, inst)?, |&(word, _)| word);
            return Some(self.values[position.ok()?].1);
        }
        Some(self.groups[GROUP_COUNT.iter().position(|&count| count == inst.builtin())?].into())
    }
}

pub fn tailor(function: &mut Analysed, builder: &mut Builder, launch: Option<&Launch>, policy: &Portable) -> bool {
    let body = &function.body;
    let shown = LazyCell::new(|| shown_zero_signs(body));
    let settled = body.iter().map(|(at, inst)| (at, settled_flags(body, inst, || shown[at])));
    let settled = Vec::from_iter(settled.filter(|&(at, flags)| flags != body[at].flags));
    let has_liberties = !settled.is_empty();
    settled.into_iter().for_each(|(at, flags)| function.edit().body.insts[at.index()].flags = flags);
    let Some(launch) = launch else { return has_liberties };
    function.rewrite(builder, |function, rewriter, at| match launch.value(function, &function.body[at]) {
        Some(value) => {
            let constant = rewriter.new.constant(function.body.ty(at), value);
            rewriter.set(at, constant);
        }
        None => rewriter.copy(at),
    });
    function.edit().group_counts = Some(launch.groups);
    simplify(function, builder);
    branches(function, builder, &policy.branching);
    if unroll(function, builder, &policy.unrolling) {
        simplify(function, builder);
        branches(function, builder, &policy.branching);
    }
    dead(function, builder);
    true
}

/// An instruction's flags, less those by which a constant operand would change its result.
fn settled_flags(body: &Body, inst: &Inst, shows_zero_sign: impl Fn() -> bool) -> Flags {
    // Of two zeros a processor gives the second, and the operands' order may change, unless one is a constant. That is
    // right for every constant but the zero that should lose.
    let is_bound = |losing: u64| body.constant(inst.right()).is_some_and(|bits| bits != losing);
    inst.flags.without(match inst.op {
        Op::FMin if !is_bound(0) && shows_zero_sign() => Flags::NO_SIGNED_ZERO,
        Op::FMax if !is_bound(1 << (inst.ty.bits() - 1)) && shows_zero_sign() => Flags::NO_SIGNED_ZERO,
        Op::FDiv => Flags::APPROXIMATE | Flags::CONTRACT,
        Op::Rsqrt => Flags::CONTRACT,
        Op::FAdd | Op::FSub | Op::FMul | Op::Fma => Flags::REASSOCIATE | Flags::NO_SIGNED_ZERO,
        _ => Flags::NONE,
    })
}

#[test]
fn a_64_bit_size_is_worth_tailoring_to_but_an_address_or_a_seed_is_not() {
    let is_taken = |lines: &str| {
        let text = format!(
            "region @push = push 8; %word = load i64 @push[0]; %id = builtin local_x; %wide = zext i64 %id; {lines}"
        );
        Word::worth_tailoring_to(&Analysed::new(text.replace(';', "\n").parse().unwrap()), |_| true).is_some()
    };
    let sizes = ["%r = udiv %wide, %word", "%r = mul %word, %wide", "%n = trunc i32 %word; %r = urem %id, %n"];
    let others = ["%r = add %word, %wide", "%r = ult %wide, %word", "%r = mul %word, 77", "%r = urem %word, %wide"];
    assert_eq!((sizes.map(is_taken), others.map(is_taken)), ([true; 3], [false; 4]));
}
