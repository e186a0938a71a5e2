//! What is worked out once for a function: a register for each value, and a place for each region.

use wavesmith_ir::{Body, Builtin, Class, Function, Inst, Op, Space, Ty, Value, ValueMap};

pub(crate) struct Program<'a> {
    pub function: &'a Function,
    pub lanes: usize,
    pub registers: ValueMap<u32>,
    pub register_count: usize,
    /// Where each region starts in the workgroup's memory, or in an invocation's.
    pub region_starts: Vec<usize>,
    pub shared_bytes: usize,
    pub private_bytes: usize,
    pub runs_range: bool,
    pub yields: bool,
}

impl<'a> Program<'a> {
    pub fn new(function: &'a Function) -> Self {
        let body = &function.body;
        let mut used = vec![false; function.regions.len()];
        body.insts.iter().filter(|inst| inst.op == Op::Region).for_each(|inst| used[inst.region_index()] = true);
        let (mut shared_bytes, mut private_bytes) = (0, 0);
        let place = |(region, used): (&wavesmith_ir::Region, bool)| {
            let total = match region.space {
                Space::Workgroup if used => &mut shared_bytes,
                Space::Private if used => &mut private_bytes,
                _ => return 0,
            };
            std::mem::replace(total, *total + region.size as usize)
        };
        let region_starts = function.regions.iter().zip(used).map(place).collect();
        let (registers, register_count) = assign_registers(body);
        Program {
            function,
            lanes: function.subgroup_size as usize,
            registers,
            register_count,
            region_starts,
            shared_bytes,
            private_bytes,
            runs_range: body.insts.iter().any(|inst| inst.op == Op::Builtin && inst.builtin() == Builtin::GroupEndX),
            yields: body.insts.iter().any(|inst| inst.op == Op::Yield),
        }
    }

    #[inline]
    pub fn register(&self, value: Value) -> usize {
        self.registers[value] as usize
    }

    /// The registers of an instruction's first operands, with register 0 for those that it lacks.
    #[inline]
    pub fn operand_registers<const N: usize>(&self, inst: &Inst) -> [usize; N] {
        let operands = inst.operands();
        std::array::from_fn(|position| operands.get(position).map_or(0, |&value| self.register(value)))
    }
}

/// For each value, the last instruction during which a wave needs it.
fn last_needs(body: &Body) -> ValueMap<Value> {
    let mut last = ValueMap(body.values().collect());
    let mut loops = Vec::new();
    for (at, inst) in body.iter() {
        for &used in body.uses(inst) {
            let outermost_entered = loops.get(loops.partition_point(|&marker| marker < used));
            last[used] = last[used].max(outermost_entered.map_or(at, |&marker| body[marker].partner()));
        }
        match inst.op {
            Op::Loop => loops.push(at),
            Op::Continue => {
                loops.pop();
                body.params(inst.partner()).for_each(|param| last[param] = at);
            }
            _ => {}
        }
    }
    last
}

/// Reuses registers, since a large kernel's values would otherwise take megabytes for each wave. A result never
/// shares one with its operands. Constants keep theirs, and register 0 is for what has no bits.
fn assign_registers(body: &Body) -> (ValueMap<u32>, usize) {
    let last = last_needs(body);
    let mut registers = ValueMap::new(body, 0);
    let mut count = 1;
    let mut fresh = || {
        count += 1;
        count - 1
    };
    let is_temporary = |value: &Value| body[*value].op.class() != Class::Floating && body.ty(*value) != Ty::Void;
    let mut by_death: Vec<Value> = body.values().filter(is_temporary).collect();
    by_death.sort_unstable_by_key(|&value| (last[value], value));
    let mut dying = by_death.into_iter().peekable();
    let mut free = Vec::new();
    for (at, inst) in body.iter() {
        match inst.op {
            Op::Const => registers[at] = fresh(),
            // Parameters are written by branches, which stand before them.
            Op::Block | Op::Loop => {
                for param in body.params(if inst.op == Op::Loop { at } else { inst.partner() }) {
                    registers[param] = free.pop().unwrap_or_else(&mut fresh);
                }
            }
            op if op != Op::Param && is_temporary(&at) => registers[at] = free.pop().unwrap_or_else(&mut fresh),
            _ => {}
        }
        while let Some(dead) = dying.next_if(|&value| last[value] == at) {
            free.push(registers[dead]);
        }
    }
    (registers, count as usize)
}
