//! How widely each value is shared: by a workgroup, by a wave, or not at all.

use std::ops::Range;

use wavesmith_ir::{Body, Builtin, Class, Flags, Function, Op, Space, Value, ValueMap};

/// After this many rounds every loop is taken to vary, which keeps the analysis linear.
const MAX_ROUNDS: u32 = 8;

/// The invocations that agree on a value, among those that compute it in the same round of every loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Group,
    Wave,
    Lane,
}

impl Level {
    /// What holds for a built-in whatever the shape of the workgroup.
    pub fn of_builtin(builtin: Builtin) -> Level {
        match builtin {
            Builtin::LocalX | Builtin::LocalY | Builtin::LocalZ | Builtin::LocalIndex | Builtin::Lane => Level::Lane,
            Builtin::Subgroup => Level::Wave,
            _ => Level::Group,
        }
    }
}

/// The level of every value. That of a `Break` says which of the invocations that entered its block take it
/// together, and that of a `Loop` which of them leave it together.
pub fn levels(function: &Function, of_builtin: impl Fn(Builtin) -> Level) -> ValueMap<Level> {
    levels_from(function, ValueMap::new(&function.body, Level::Group), of_builtin)
}

/// Like [`levels`], with a lower bound for each value.
pub fn levels_from(
    function: &Function,
    mut levels: ValueMap<Level>,
    of_builtin: impl Fn(Builtin) -> Level,
) -> ValueMap<Level> {
    let body = &function.body;
    let mut open = Open::default();
    for round in 1.. {
        if round == MAX_ROUNDS {
            for (marker, _) in body.iter().filter(|(_, inst)| inst.op == Op::Loop) {
                body.params(marker).chain([marker]).for_each(|value| levels[value] = Level::Lane);
            }
        }
        if !sweep(function, &mut levels, &mut open, &of_builtin) {
            break;
        }
    }
    levels
}

/// The open constructs, and how far the invocations that entered each have parted.
#[derive(Default)]
struct Open {
    markers: Vec<Value>,
    /// Runs of depths with the same level, in order, so that a break costs the same however many it leaves.
    runs: Vec<(Range<usize>, Level)>,
}

impl Open {
    fn push(&mut self, marker: Value, level: Level) {
        self.runs.push((self.markers.len()..self.markers.len() + 1, level));
        self.markers.push(marker);
    }

    fn pop(&mut self) -> (Value, Level) {
        let (depths, level) = self.runs.pop().expect("a construct is open");
        self.runs.extend((depths.len() > 1).then_some((depths.start..depths.end - 1, level)));
        (self.markers.pop().expect("a run holds it"), level)
    }

    /// Gives `block` and the constructs in it the highest level among them, and returns that.
    fn leave(&mut self, block: Value) -> Level {
        let (depth, mut parted) = (self.markers.partition_point(|&marker| marker < block), Level::Group);
        while let Some((depths, level)) = self.runs.pop_if(|(depths, _)| depths.end > depth) {
            parted = parted.max(level);
            self.runs.extend((depths.start < depth).then_some((depths.start..depth, level)));
        }
        self.runs.push((depth..self.markers.len(), parted));
        parted
    }
}

/// One pass in order. Returns whether a loop learned something that its body has yet to see.
fn sweep(
    function: &Function,
    levels: &mut ValueMap<Level>,
    open: &mut Open,
    of_builtin: &impl Fn(Builtin) -> Level,
) -> bool {
    let body = &function.body;
    let mut again = false;
    for (at, inst) in body.iter() {
        let own = match inst.op {
            Op::Block | Op::Loop => {
                open.push(at, levels[at]);
                pass_arguments(body, levels, at, at, Level::Group);
                continue;
            }
            Op::If => {
                open.push(at, levels[inst.args[0]]);
                continue;
            }
            Op::Break => {
                let block = inst.partner();
                let parted = open.leave(block);
                levels[at] = parted;
                pass_arguments(body, levels, at, body[block].partner(), parted);
                continue;
            }
            Op::End => {
                open.pop();
                continue;
            }
            Op::Continue => {
                let (marker, parted) = open.pop();
                again |= std::mem::replace(&mut levels[marker], parted) != parted;
                again |= pass_arguments(body, levels, at, marker, Level::Group);
                continue;
            }
            Op::Ballot | Op::ReadFirst => {
                levels[at] = Level::Wave;
                continue;
            }
            Op::Reduce if inst.imm() >= function.subgroup_size => {
                levels[at] = Level::Wave;
                continue;
            }
            Op::Builtin => of_builtin(inst.builtin()),
            Op::Load => {
                let private = body.region_of(inst).is_some_and(|index| function.regions[index].space == Space::Private);
                if private || inst.flags.has(Flags::VOLATILE) { Level::Lane } else { Level::Group }
            }
            _ if matches!(inst.op.class(), Class::Pinned | Class::Effect) => Level::Lane,
            _ => Level::Group,
        };
        levels[at] = inst.operands().iter().fold(own.max(levels[at]), |level, &operand| level.max(levels[operand]));
    }
    again
}

/// Raises the parameters after `marker` to the arguments of `branch`, and returns whether any rose.
fn pass_arguments(body: &Body, levels: &mut ValueMap<Level>, branch: Value, marker: Value, least: Level) -> bool {
    let mut rose = false;
    for (param, &argument) in (marker.0 + 1..).map(Value).zip(body.uses(&body[branch])) {
        let level = levels[argument].max(least);
        if level > levels[param] {
            levels[param] = level;
            rose = true;
        }
    }
    rose
}
