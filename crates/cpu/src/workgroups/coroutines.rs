//! Runs the waves of a workgroup in turn: wave 0 starts, and `Yield` passes to the next.
//!
//! If waves yield only at barriers, then one turn of the others brings them all to the same barrier. Polling loops
//! yield too, and then arrivals must be counted.

use wavesmith_ir::{Builder, Builtin, Flags, Inst, LoopHint, Op, Ty, Value};

use super::AddedRegion;
use super::invocation::Lowering;

/// The words that the waves share.
#[derive(Clone, Copy)]
enum Word {
    /// Waves that have finished this workgroup.
    Finished,
    GroupsDone,
    /// Waves that are at the barrier or have finished.
    Arrived,
    BarriersDone,
}

const WORDS: [Word; 4] = [Word::Finished, Word::GroupsDone, Word::Arrived, Word::BarriersDone];

struct Turns {
    region: Value,
    waves: u32,
}

pub(super) fn emit(lowering: &mut Lowering) -> AddedRegion {
    let (tiling, polls) = (lowering.tiling, &lowering.observed.polls);
    let counted = lowering.observed.has_barrier && !polls.is_empty();
    let builder = &mut *lowering.rewriter.new;
    let turns = Turns { region: builder.region(lowering.function.regions.len()), waves: tiling.waves() };
    let wave = builder.builtin(Builtin::Subgroup);
    let is_first = builder.op_imm(Op::Eq, wave, 0);
    let zero = builder.i32(0);
    builder.when(is_first, |builder| WORDS.iter().for_each(|&word| turns.write(builder, word, zero)));

    lowering.for_each_group(|lowering, group| {
        let place = tiling.place_of_wave(lowering.rewriter.new, group, wave);
        lowering.as_wave(place, |lowering, _| {
            lowering.walk(lowering.whole_kernel(), |lowering, at| {
                let is_barrier = lowering.function.body[at].op == Op::Barrier;
                if is_barrier && counted {
                    turns.barrier(lowering.rewriter.new);
                } else if is_barrier || polls.binary_search(&at).is_ok() {
                    pass_turn(lowering.rewriter.new);
                }
                lowering.copy(at);
            });
        });
        lowering.rewriter.new.origin = Default::default();
        turns.finish(lowering.rewriter.new, counted);
    });
    Some(("turns", 4 * WORDS.len() as u32))
}

fn pass_turn(builder: &mut Builder) {
    builder.push(Inst::new(Op::Yield, Ty::Void, &[]));
}

impl Turns {
    fn read(&self, builder: &mut Builder, word: Word) -> Value {
        let operands = [self.region, builder.i32(0)];
        builder.push(
            Inst::new(Op::Load, Ty::I32, &operands).with_displacement(4 * word as u32).with_flags(Flags::VOLATILE),
        )
    }

    fn write(&self, builder: &mut Builder, word: Word, value: Value) {
        let operands = [self.region, builder.i32(0), value];
        builder.push(
            Inst::new(Op::Store, Ty::Void, &operands).with_displacement(4 * word as u32).with_flags(Flags::VOLATILE),
        );
    }

    /// Counts the wave in `tally`. The last to come restarts that from `restart` and advances `rounds`.
    /// Returns what `rounds` was, and what `tally` is now.
    fn join(&self, builder: &mut Builder, tally: Word, restart: Value, rounds: Word) -> (Value, Value) {
        let (before, round) = (self.read(builder, tally), self.read(builder, rounds));
        let [after, next_round] = [before, round].map(|count| builder.op_imm(Op::Add, count, 1));
        let is_last = builder.op_imm(Op::Eq, after, self.waves.into());
        let (now, round_now) = (builder.select(is_last, restart, after), builder.select(is_last, next_round, round));
        self.write(builder, tally, now);
        self.write(builder, rounds, round_now);
        (round, now)
    }

    fn wait_for_change(&self, builder: &mut Builder, word: Word, from: Value) {
        let done = builder.begin_block();
        builder.begin_loop(LoopHint::DontUnroll, &[]);
        let now = self.read(builder, word);
        let changed = builder.op(Op::Ne, &[now, from]);
        builder.break_if(changed, done, &[]);
        pass_turn(builder);
        builder.end_loop(&[]);
        builder.end_block();
    }

    fn barrier(&self, builder: &mut Builder) {
        let finished = self.read(builder, Word::Finished);
        let (round, _) = self.join(builder, Word::Arrived, finished, Word::BarriersDone);
        self.wait_for_change(builder, Word::BarriersDone, round);
    }

    /// Keeps the wave from the next workgroup while others still need this one's memory.
    fn finish(&self, builder: &mut Builder, counted: bool) {
        let zero = builder.i32(0);
        let (round, finished) = self.join(builder, Word::Finished, zero, Word::GroupsDone);
        if counted {
            self.join(builder, Word::Arrived, finished, Word::BarriersDone);
        }
        self.wait_for_change(builder, Word::GroupsDone, round);
    }
}
