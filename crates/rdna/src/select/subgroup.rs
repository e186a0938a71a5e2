//! Operations across lanes.
//!
//! Reductions and scans pass partial results through inactive lanes. Those lanes of an ordinary register hold other
//! values' data, so unless all lanes are on, the work is done in registers of the [`WHOLE`] file.

use wavesmith_ir::{Builtin, Inst, Op as Ir, Ty, Value, float_bits, reduction_identity};
use wavesmith_wave::{Constraint, MaskOp};

use super::build::{Arg, Draft, Word, valu};
use super::{Selector, opcodes, word_count};
use crate::machine::{Dpp, Flags, Op as Code, Shuffle, Wave};
use crate::op::{Kind, SCALAR, VECTOR, WHOLE};

type Words = [Word; 2];

/// Each lane of a quad reads itself.
const IN_PLACE: Shuffle = Shuffle::Quad(0b11_10_01_00);

/// How lanes are combined.
#[derive(Clone, Copy)]
struct Combiner {
    op: Ir,
    ty: Ty,
    /// What leaves even -0 and NaN as they are.
    filler: Words,
}

impl Combiner {
    fn of(inst: &Inst) -> Combiner {
        let filler = match inst.combiner() {
            Ir::FAdd => inst.ty.sign_bit(),
            Ir::FMin | Ir::FMax => float_bits(inst.ty, f64::NAN),
            op => reduction_identity(op, inst.ty).expect("the operation combines lanes"),
        };
        Combiner { op: inst.combiner(), ty: inst.ty, filler: Word::pair(filler) }
    }

    fn code(self) -> Option<Code> {
        opcodes::float(self.op, self.ty).or(opcodes::integer(self.op).map(|codes| codes[1]))
    }

    /// The instruction, if it can shuffle its own input.
    fn shuffling_code(self) -> Option<Code> {
        self.code().filter(|code| self.ty.bits() == 32 && !code.has(Flags::SLOW))
    }
}

impl Selector<'_> {
    fn each(&mut self, ty: Ty, mut make: impl FnMut(&mut Self, usize) -> Word) -> Words {
        [make(self, 0), if word_count(ty) == 2 { make(self, 1) } else { Word::ZERO }]
    }

    pub(super) fn subgroup(&mut self, at: Value) -> Words {
        let inst = &self.body[at];
        let Some(&input) = inst.operands().first() else { return [self.unsupported(); 2] };
        let x = self.words[input];
        match inst.op {
            Ir::Ballot => {
                let mask = self.combine_masks(MaskOp::And, x[0], self.active);
                [self.mask_words(mask).get(inst.ballot_word() as usize).copied().unwrap_or(Word::ZERO); 2]
            }
            Ir::ReadFirst | Ir::Shuffle if self.lanes.is_uniform(input) || !self.is_vector(x[0]) => x,
            Ir::ReadFirst => [Word::Reg(self.simple(Code::VReadfirstlaneB32, SCALAR, &x[..1])); 2],
            Ir::Shuffle => [self.shuffle(x[0], inst.source_lane()); 2],
            Ir::Reduce if inst.cluster() == 1 => x,
            Ir::Reduce | Ir::InclusiveScan | Ir::ExclusiveScan => {
                self.counted(inst).unwrap_or_else(|| self.across(inst))
            }
            _ => [self.unsupported(); 2],
        }
    }

    fn mask_words(&mut self, mask: Word) -> Words {
        match mask {
            _ if self.wave == Wave::W32 => [mask, Word::ZERO],
            Word::Const(_) => [mask; 2],
            Word::Reg(mask) => {
                let words = [(); 2].map(|()| self.program.add_reg(SCALAR));
                let mut draft = Draft::new(Kind::Nothing, Code::SNop);
                draft.inputs.push(mask.any());
                let results = [words[0].with(Constraint::Tied(0)), words[1].with(Constraint::Follows)];
                self.push(&draft, wavesmith_wave::Effect::None, &results);
                words.map(Word::Reg)
            }
        }
    }

    fn read_lane(&mut self, x: Word, lane: Word) -> Word {
        Word::Reg(self.simple(Code::VReadlaneB32, SCALAR, &[x, lane]))
    }

    fn shuffle(&mut self, x: Word, source: Value) -> Word {
        let (inst, lanes) = (&self.body[source], self.wave.lanes());
        if self.lanes.is_uniform(source) {
            let lane = match self.in_scalar(self.word(source)) {
                Word::Const(lane) => Word::Const(lane % lanes),
                lane => lane,
            };
            let [x, _] = self.enter_whole([x, Word::ZERO]);
            let x = self.zero_inactive(x);
            let found = self.read_lane(x, lane);
            self.leave_whole();
            return found;
        }
        let is_lane = |value: Value| self.body[value].op == Ir::Builtin && self.body[value].builtin() == Builtin::Lane;
        if inst.op == Ir::Xor
            && is_lane(inst.left())
            && let Some(distance @ ..32) = self.constant(inst.right())
        {
            return self.butterfly(x, distance);
        }
        let address = valu!(self, Code::VLshlrevB32, 2, self.word(source));
        let permute = |selector: &mut Self, words: Words| {
            Word::Reg(selector.simple(Code::DsBpermuteB32, selector.vector_class, &words))
        };
        if self.function.invocations().min(lanes) <= self.generation.permuted_lanes {
            return permute(self, [address, x]);
        }
        // A permutation stays within a half of the wave, so the other half is brought over too.
        let [whole_address, x] = self.enter_whole([address, x]);
        let x = self.zero_inactive(x);
        let other = Word::Reg(self.simple(Code::VPermlane64B32, self.vector_class, &[x]));
        let both = [x, other].map(|from| permute(self, [whole_address, from]));
        self.leave_whole();
        let change = valu!(self, Code::VXorB32, self.word(source), self.lanes_below([Word::ONES; 2]));
        let crosses = valu!(self, Code::VAndB32, 32, change);
        valu!(self, Code::VCndmaskB32, both[0], both[1], self.compare(Code::VCmpNeU32, [0.into(), crosses.into()]))
    }

    /// `x` from the lane whose number differs in the bits of `distance`, which is under 32.
    fn butterfly(&mut self, x: Word, distance: u32) -> Word {
        if distance < 4 {
            let pattern = (0..4).map(|lane| (lane ^ distance as u8) << (2 * lane)).sum();
            return self.shuffled(
                Code::VMovB32,
                &[x],
                None,
                Dpp { zero_missing: true, ..Dpp::new(Shuffle::Quad(pattern)) },
            );
        }
        let selectors = 0xfedc_ba98_7654_3210 ^ (0x1111_1111_1111_1111 * u64::from(distance % 16));
        self.permute_rows(
            if distance < 16 { Code::VPermlane16B32 } else { Code::VPermlanex16B32 },
            x,
            Word::pair(selectors),
        )
    }

    fn permute_rows(&mut self, code: Code, x: Word, selectors: Words) -> Word {
        let mut draft = Draft::new(Kind::Plain, code);
        draft.word(x);
        self.scalar_inputs(&mut draft, &selectors);
        // This is `bound_ctrl`: an inactive lane reads as zero.
        draft.op.modifiers.op_sel = 2;
        Word::Reg(self.compute(draft, self.vector_class, Constraint::Any))
    }

    /// An instruction that shuffles its first input. Lanes that it doesn't write get `old`.
    fn shuffled(&mut self, code: Code, inputs: &[Word], old: Option<Word>, dpp: Dpp) -> Word {
        let mut draft = Draft::new(Kind::Plain, code);
        draft.op.dpp = Some(dpp);
        inputs.iter().for_each(|&word| draft.regs(&[self.in_vector(word)]));
        let Some(old) = old else { return Word::Reg(self.compute(draft, self.vector_class, Constraint::EarlyClobber)) };
        draft.inputs.push(self.in_vector(old).any());
        Word::Reg(self.compute(draft, self.vector_class, Constraint::Tied(inputs.len() as u8)))
    }

    /// Turns all lanes on, and gives the vectors in registers that allow it.
    fn enter_whole(&mut self, words: Words) -> Words {
        if self.active == Word::ONES {
            return words;
        }
        let words = words.map(|word| if self.is_vector(word) { Word::Reg(self.copy(WHOLE, word)) } else { word });
        self.set_exec(Word::ONES);
        self.vector_class = WHOLE;
        words
    }

    /// With all lanes on. An inactive lane of a register may still hold what an earlier kernel left there.
    fn zero_inactive(&mut self, x: Word) -> Word {
        if self.active == Word::ONES { x } else { valu!(self, Code::VCndmaskB32, 0, x, self.active) }
    }

    fn leave_whole(&mut self) {
        if std::mem::replace(&mut self.vector_class, VECTOR) == WHOLE {
            self.set_exec(self.active);
        }
    }

    /// A sum of a uniform integer, from a count of lanes.
    fn counted(&mut self, inst: &Inst) -> Option<Words> {
        let is_whole = inst.op != Ir::Reduce || inst.cluster() == self.wave.lanes();
        if inst.ty != Ty::I32 || inst.combiner() != Ir::Add || !is_whole || !self.lanes.is_uniform(inst.input()) {
            return None;
        }
        let x = self.word(inst.input());
        if inst.op == Ir::Reduce {
            let count = Word::Reg(self.simple(
                self.wave.for_masks(Code::SBcnt1I32B32, Code::SBcnt1I32B64),
                SCALAR,
                &[self.active],
            ));
            return Some([if x == Word::Const(1) { count } else { self.scalar(Code::SMulI32, &[count, x]) }; 2]);
        }
        let mask = self.mask_words(self.active);
        let mut count = self.lanes_below(mask);
        if inst.op == Ir::InclusiveScan {
            count = valu!(self, Code::VAddNcU32, 1, count);
        }
        Some([if x == Word::Const(1) { count } else { valu!(self, Code::VMulLoU32, count, x) }; 2])
    }

    fn across(&mut self, inst: &Inst) -> Words {
        let (how, ty, mut x) = (Combiner::of(inst), inst.ty, self.words[inst.input()]);
        let lanes = self.wave.lanes().min(self.function.invocations().next_power_of_two());
        if matches!(how.op, Ir::FMin | Ir::FMax) && !self.facts.never_signalling(inst.input()) {
            x = self.quieten(ty, x.into());
        }
        let own = self.each(ty, |_, part| x[part]);
        let (x, active) = (self.enter_whole(own), self.active);
        let mut x = self.each(ty, |selector, part| match active {
            Word::ONES => Word::Reg(selector.in_vector(x[part])),
            _ => valu!(selector, Code::VCndmaskB32, how.filler[part], x[part], active),
        });
        let is_invertible = ty == Ty::I32 && matches!(how.op, Ir::Add | Ir::Xor);
        x = match inst.op {
            Ir::Reduce => self.reduce(how, x, inst.cluster().min(lanes)),
            Ir::ExclusiveScan if !is_invertible => {
                let earlier = self.each(ty, |selector, part| selector.shift_up(x[part], how.filler[part], lanes));
                self.scan(how, earlier, lanes)
            }
            _ => self.scan(how, x, lanes),
        };
        let was_whole = self.vector_class == WHOLE;
        self.leave_whole();
        if was_whole {
            let is_uniform = inst.op == Ir::Reduce && inst.cluster() >= lanes;
            x = self.each(ty, |selector, part| match is_uniform {
                true => selector.read_lane(x[part], Word::ZERO),
                false => Word::Reg(selector.copy(VECTOR, x[part])),
            });
        }
        match inst.op {
            Ir::ExclusiveScan if is_invertible => {
                self.wide(if how.op == Ir::Add { Code::VSubNcU32 } else { Code::VXorB32 }, &[x.into(), own.into()])
            }
            // The lowest active lane must not see the filler.
            Ir::ExclusiveScan if matches!(how.op, Ir::FAdd | Ir::FMin | Ir::FMax) => {
                let (identity, mask) =
                    (Word::pair(reduction_identity(how.op, ty).unwrap_or(0)), self.mask_words(active));
                let below = self.lanes_below(mask);
                let is_later = self.compare(Code::VCmpNeU32, [0.into(), below.into()]);
                self.each(ty, |selector, part| valu!(selector, Code::VCndmaskB32, identity[part], x[part], is_later))
            }
            _ => x,
        }
    }

    /// Afterwards every lane of a cluster holds the same bits.
    fn reduce(&mut self, how: Combiner, mut x: Words, cluster: u32) -> Words {
        let in_rows =
            [Shuffle::Quad(0b10_11_00_01), Shuffle::Quad(0b01_00_11_10), Shuffle::RowHalfMirror, Shuffle::RowMirror];
        for step in 0..cluster.ilog2() as usize {
            let dpp = in_rows.get(step).map(|&shuffle| Dpp { zero_missing: true, ..Dpp::new(shuffle) });
            if let (Some(dpp), Some(code)) = (dpp, how.shuffling_code()) {
                x[0] = self.shuffled(code, &[x[0]; 2], None, dpp);
                continue;
            }
            let other = self.each(how.ty, |selector, part| match dpp {
                Some(dpp) => selector.shuffled(Code::VMovB32, &[x[part]], None, dpp),
                None if step == 4 => selector.permute_rows(Code::VPermlanex16B32, x[part], [Word::ZERO; 2]),
                None => Word::Reg(selector.simple(Code::VPermlane64B32, selector.vector_class, &[x[part]])),
            });
            x = self.combine_lanes(how, x, other);
        }
        x
    }

    fn scan(&mut self, how: Combiner, mut x: Words, lanes: u32) -> Words {
        for step in 0..lanes.ilog2() {
            let dpp = match step {
                ..4 => Dpp::new(Shuffle::RowShiftRight(1 << step)),
                _ => Dpp { written: if step == 4 { 0xaf } else { 0xcf }, ..Dpp::new(IN_PLACE) },
            };
            let source = self.each(how.ty, |selector, part| match step {
                ..4 => x[part],
                4 => selector.permute_rows(Code::VPermlanex16B32, x[part], [Word::ONES; 2]),
                _ => selector.read_lane(x[part], Word::Const(31)),
            });
            if let Some(code) = how.shuffling_code() {
                x[0] = self.shuffled(code, &[source[0], x[0]], Some(x[0]), dpp);
                continue;
            }
            let earlier = self.each(how.ty, |selector, part| {
                selector.shuffled(Code::VMovB32, &[source[part]], Some(how.filler[part]), dpp)
            });
            x = self.combine_lanes(how, x, earlier);
        }
        x
    }

    /// `x` from the lane below, and `first` in the lowest.
    fn shift_up(&mut self, x: Word, first: Word, lanes: u32) -> Word {
        let in_rows = self.shuffled(Code::VMovB32, &[x], Some(first), Dpp::new(Shuffle::RowShiftRight(1)));
        (16..lanes).step_by(16).fold(in_rows, |shifted, lane| {
            let mut draft = Draft::new(Kind::Plain, Code::VWritelaneB32);
            draft.word(self.read_lane(x, Word::Const(lane - 1)));
            draft.word(Word::Const(lane));
            draft.inputs.push(self.in_vector(shifted).any());
            Word::Reg(self.compute(draft, self.vector_class, Constraint::Tied(1)))
        })
    }

    fn combine_lanes(&mut self, how: Combiner, x: Words, y: Words) -> Words {
        let (code, args) = (how.code().expect("the operation combines lanes"), [Arg::from(x), y.into()]);
        let less = match how.op {
            _ if how.ty != Ty::I64 => return self.wide(code, &args),
            Ir::UMin | Ir::UMax => Code::VCmpLtU64,
            Ir::SMin | Ir::SMax => Code::VCmpLtI64,
            Ir::Add => {
                let [low, _, carry] = self.vector(Code::VAddCoU32, &args);
                return [low, valu!(self, Code::VAddCoCiU32, x[1], y[1], carry)];
            }
            Ir::Mul => {
                let crossed = [0, 1].map(|part| valu!(self, code, x[part], y[1 - part]));
                let high =
                    valu!(self, Code::VAdd3U32, crossed[0], crossed[1], valu!(self, Code::VMulHiU32, x[0], y[0]));
                return [valu!(self, code, x[0], y[0]), high];
            }
            _ => return [0, 1].map(|part| valu!(self, code, x[part], y[part])),
        };
        let is_less = self.compare(less, args);
        let [if_not, if_less] = if matches!(how.op, Ir::UMin | Ir::SMin) { [y, x] } else { [x, y] };
        [0, 1].map(|part| valu!(self, Code::VCndmaskB32, if_not[part], if_less[part], is_less))
    }
}
