//! The generator's state, and the kernel's outline.
//!
//! A kernel is a tree of statements over a fixed set of typed slots. Each statement draws from a random stream of its
//! own, so leaving one out does not change the others; that is all that shrinking needs.

use wavesmith_ir::{Builder, Builtin, Function, Op, Ty, Value};

use crate::control::Target;
use crate::memory::Arrangement;
use crate::random::Random;
use crate::spelling::Notes;
use crate::{Kernel, Kind, View};

const WORKGROUPS: &[[u32; 3]] = &[
    [1, 1, 1],
    [3, 1, 1],
    [8, 1, 1],
    [16, 1, 1],
    [16, 1, 1],
    [20, 1, 1],
    [32, 1, 1],
    [32, 1, 1],
    [64, 1, 1],
    [4, 4, 1],
    [8, 8, 1],
    [16, 2, 1],
    [5, 3, 2],
    [2, 4, 4],
    [1, 9, 1],
    [1, 1, 16],
    [4, 16, 1],
    [128, 1, 1],
    [32, 3, 1],
    [256, 1, 1],
];
const DISPATCHES: &[[u32; 3]] = &[[1, 1, 1], [2, 1, 1], [3, 1, 1], [1, 2, 1], [2, 1, 2], [1, 4, 1], [1, 1, 3]];

/// How large a kernel is.
#[derive(Clone, Copy)]
pub struct Size {
    /// The fewest and the most statements at the top level.
    statements: [u32; 2],
    pub nested_statements: u32,
    /// The choices for the number of slots beyond one of each type, and for the number of uniform ones.
    extra_slots: &'static [u32],
    uniform_slots: &'static [usize],
    /// One kernel in this many has each of the types beyond 32 bits, and each feature.
    odds: u32,
    /// Workgroups are added only up to this many invocations.
    invocations: u32,
}

const SMALL: Size =
    Size { statements: [1, 2], nested_statements: 2, extra_slots: &[0], uniform_slots: &[1], odds: 4, invocations: 64 };
const MEDIUM: Size = Size {
    statements: [2, 6],
    nested_statements: 3,
    extra_slots: &[0, 2, 4, 12],
    uniform_slots: &[2, 3],
    odds: 3,
    invocations: 128,
};
const LARGE: Size = Size {
    statements: [3, 16],
    nested_statements: 5,
    extra_slots: &[2, 8, 20, 40],
    uniform_slots: &[3, 4, 18],
    odds: 2,
    invocations: 512,
};

/// What a kernel has more of than its share.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    Control,
    /// With few lanes on, and nothing that keeps invocations from being regrouped.
    LongLoops,
    Arithmetic,
    Accesses,
    Tiles,
    Arrays,
    Barriers,
    Atomics,
}

const THEMES: &[Theme] = {
    use Theme::*;
    &[
        Control, Control, LongLoops, Arithmetic, Arithmetic, Arithmetic, Accesses, Accesses, Tiles, Tiles, Arrays,
        Barriers, Atomics,
    ]
};

/// What one kernel may use. Leaving features out at random makes those that remain meet more often.
pub struct Features {
    pub kind: Kind,
    pub size: Size,
    theme: Theme,
    pub types: Vec<Ty>,
    /// Built-in functions, and instructions on vectors and matrices.
    pub functions: bool,
    pub barriers: bool,
    pub subgroups: bool,
    pub atomics: bool,
    pub arrays: bool,
    /// Some invocations may finish while others still have barriers to pass.
    pub early_return: bool,
    /// Those that do skip the stores of the results too, so that nothing follows their return.
    pub returns_for_good: bool,
    /// Memory runs along the last axis, rather than along x.
    by_columns: bool,
    /// One in this many results inside expressions goes into the checksum. That shows more faults, but leaves fewer
    /// values with a single use for patterns to match.
    pub watch_odds: u32,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub ty: Ty,
    pub value: Value,
    /// The same throughout the workgroup, so it may decide whether a barrier is reached.
    pub uniform: bool,
}

pub struct Generator<'a> {
    pub b: Builder,
    pub random: Random,
    pub function: Function,
    pub features: Features,
    pub arrangement: Arrangement,
    pub notes: Notes,
    pub wild_regions: Vec<usize>,
    pub views: Vec<View>,
    pub slots: Vec<Slot>,
    /// The open blocks that a statement may break out of.
    pub targets: Vec<Target>,
    /// The counters of the open loops.
    pub counters: Vec<Value>,
    /// Every invocation that has not returned gets here, or none does.
    pub converged: bool,
    pub depth: u32,
    pub groups: [u32; 3],
    skipped: &'a [u64],
    statements: Vec<u64>,
}

impl Features {
    fn new(kind: Kind, random: &mut Random) -> Features {
        let size = match (kind, random.below(100)) {
            (Kind::Any, 0..80) | (_, 0..20) => SMALL,
            (Kind::Any, ..98) | (_, ..70) => MEDIUM,
            _ => LARGE,
        };
        let theme = random.pick(THEMES);
        let is_free = theme == Theme::LongLoops;
        let size = if is_free { Size { statements: [1, 3], invocations: 128, ..SMALL } } else { size };
        let mut types = vec![Ty::Bool, Ty::I32, Ty::I32, Ty::F32];
        types.extend([Ty::I8, Ty::I16, Ty::I64, Ty::F16, Ty::F64].into_iter().filter(|_| random.one_in(2 * size.odds)));
        if matches!(theme, Theme::Tiles | Theme::Accesses | Theme::Arithmetic) && !random.one_in(3) {
            types.push(random.pick(&[Ty::F16, Ty::F16, Ty::I8, Ty::I16]));
        }
        if kind == Kind::Portable {
            types.retain(|ty| !ty.is_float());
            types.push(random.pick(&[Ty::I8, Ty::I16, Ty::I64]));
        }
        let barriers = theme == Theme::Barriers || !is_free && random.one_in(2 * size.odds - 2);
        Features {
            kind,
            size,
            theme,
            types,
            barriers,
            functions: random.one_in(if theme == Theme::Arithmetic { 2 } else { size.odds }),
            subgroups: !is_free && random.one_in(size.odds),
            atomics: theme == Theme::Atomics || random.one_in(size.odds + 1),
            arrays: !is_free && random.one_in(2 * size.odds - 2),
            early_return: random.one_in(4) && theme != Theme::Tiles && !(barriers && kind == Kind::Portable),
            returns_for_good: random.one_in(2),
            by_columns: random.one_in(5),
            watch_odds: random.pick(&[1, 2, 4, u32::MAX]),
        }
    }
}

/// The kernel for a seed without the `skipped` statements, and the statements that it has.
pub fn generate(kind: Kind, seed: u64, subgroup_size: u32, skipped: &[u64]) -> (Kernel, Vec<u64>) {
    let mut random = Random(seed);
    let features = Features::new(kind, &mut random);
    let fits = |sizes: &[[u32; 3]]| sizes.as_flattened().iter().product::<u32>() <= features.size.invocations;
    // A workgroup that is too large gets through now and then.
    let drawn = [(); 2].map(|()| random.pick(WORKGROUPS));
    let workgroup_size = drawn[usize::from(!fits(&drawn[..1]))];
    let drawn = [random.pick(DISPATCHES), [2, 1, 1]];
    let groups = drawn.into_iter().find(|&groups| fits(&[workgroup_size, groups])).unwrap_or([1; 3]);
    let mut b = Builder::default();
    // The reference then does not share the folder's faults.
    b.verbatim = kind == Kind::Any && random.one_in(4);
    let mut generator = Generator {
        b,
        function: Function { workgroup_size, subgroup_size, ..Function::default() },
        groups,
        notes: Notes::default(),
        random,
        features,
        arrangement: Arrangement::default(),
        wild_regions: Vec::new(),
        views: Vec::new(),
        slots: Vec::new(),
        targets: Vec::new(),
        counters: Vec::new(),
        converged: true,
        depth: 0,
        skipped,
        statements: Vec::new(),
    };
    generator.declare_slots();
    let (mut buffers, push) = generator.declare_memory();
    if kind == Kind::Wild {
        generator.declare_wild_regions(&mut buffers);
    }
    if kind == Kind::Any && generator.random.one_in(6) {
        generator.declare_addressed(&mut buffers);
    }
    if kind == Kind::Any && generator.random.one_in(4) {
        generator.declare_views(&buffers);
    }
    generator.body();
    let Generator { mut b, mut function, groups, statements, notes, views, .. } = generator;
    b.finish(&mut function.body);
    (Kernel { kind, seed, function, groups, push, buffers, views, notes }, statements)
}

impl Generator<'_> {
    /// Builds something that the shrinker may leave out.
    pub fn optional(&mut self, build: impl FnOnce(&mut Self)) {
        let id = self.random.bits();
        if !self.skipped.contains(&id) {
            self.statements.push(id);
            let outer = std::mem::replace(&mut self.random, Random(id));
            build(self);
            self.random = outer;
        }
    }

    fn declare_slots(&mut self) {
        let mut types = self.features.types.clone();
        let extra = self.random.pick(self.features.size.extra_slots);
        types.extend((0..extra).map(|_| self.random.pick(&self.features.types)));
        let uniform = self.random.pick(self.features.size.uniform_slots);
        let kinds = types.into_iter().map(|ty| (ty, false)).chain(std::iter::repeat_n((Ty::I32, true), uniform));
        self.slots = kinds.map(|(ty, uniform)| Slot { ty, uniform, value: self.b.constant(ty, 1) }).collect();
    }

    fn body(&mut self) {
        for slot in 0..self.slots.len() {
            self.optional(|this| {
                let Slot { ty, uniform, .. } = this.slots[slot];
                this.slots[slot].value = if uniform { this.uniform_leaf() } else { this.own_input(ty) };
            });
        }
        let [fewest, most] = self.features.size.statements;
        let count = fewest + self.random.below(most - fewest + 1);
        self.outermost_block(count);
        if !self.features.returns_for_good {
            self.store_results();
        }
    }

    pub fn store_results(&mut self) {
        self.optional(Self::store_lone_record);
        for slot in 0..self.slots.len() {
            self.optional(|this| {
                if !this.random.one_in(5) {
                    this.store_result(slot, this.slots[slot].value);
                }
            });
        }
        self.optional(Self::store_checksum);
    }

    pub fn statements(&mut self, count: u32) {
        for number in 0..count {
            // The first statement mostly has the theme, and so has a share of the others.
            let is_first = number == 0 && self.targets.len() == 1 && self.depth == 0;
            let odds = if self.features.theme == Theme::LongLoops { 2 } else { 8 };
            let is_themed = if is_first { !self.random.one_in(4) } else { self.depth < 2 && self.random.one_in(odds) };
            self.optional(if is_themed { Self::themed_statement } else { Self::statement });
            if !self.views.is_empty() && self.random.one_in(2) {
                self.optional(Self::update_in_place);
            }
        }
    }

    fn themed_statement(&mut self) {
        match self.features.theme {
            Theme::LongLoops if self.random.one_in(4) => self.construct(),
            Theme::LongLoops if self.random.one_in(2) => self.rare_loop(),
            Theme::LongLoops => self.marching_loop(),
            Theme::Control if self.random.one_in(8) => self.marching_loop(),
            Theme::Control => self.construct(),
            Theme::Accesses if self.random.one_in(2) => self.store_output(),
            Theme::Accesses => (0..2).for_each(|_| self.optional(Self::observe_load)),
            Theme::Tiles if self.random.one_in(5) => self.many_sums(),
            Theme::Tiles if self.may_cooperate() && self.random.one_in(4) => self.shared_records(),
            Theme::Tiles if self.may_cooperate() => self.tiled_loop(),
            Theme::Barriers if self.may_cooperate() && self.random.one_in(3) => self.tree_reduction(),
            Theme::Barriers => self.use_workgroup_memory(),
            Theme::Arithmetic if self.random.one_in(3) => {
                let ty = self.type_where(Ty::is_int);
                (0..4).for_each(|_| self.optional(|this| _ = this.question_about_bits(ty, 0)));
            }
            Theme::Arithmetic if self.features.types.contains(&Ty::I64) && self.random.one_in(2) => self.wide_index(),
            Theme::Arrays => self.array_loops(),
            Theme::Atomics => self.atomic(),
            _ => self.assign_expression(4),
        }
    }

    /// A 64-bit division whose operands are mostly small, though nothing proves it.
    fn wide_index(&mut self) {
        let [x, y] = [self.value(Ty::I32, 1), self.index(64, 1)].map(|narrow| {
            let wide = self.b.resize(Ty::I64, narrow, self.random.one_in(8));
            let zero = self.hidden(Ty::I64, 0, u64::MAX);
            self.b.add(wide, zero)
        });
        // SPIR-V leaves a division by zero undefined.
        let y = if self.features.kind == Kind::Portable { self.b.op_imm(Op::Or, y, 1) } else { y };
        let result = self.b.op(self.random.pick(&[Op::UDiv, Op::URem, Op::SDiv]), &[x, y]);
        self.assign(result);
    }

    /// The constant `bits`, behind a test that only the dispatch decides. To the compiler it may as well be `other`.
    pub fn hidden(&mut self, ty: Ty, bits: u64, other: u64) -> Value {
        let (count, [bits, other]) =
            (self.b.builtin(Builtin::GroupCountX), [bits, other].map(|bits| self.b.constant(ty, bits)));
        let always = self.b.op_imm(Op::Eq, count, self.groups[0].into());
        self.b.select(always, bits, other)
    }

    fn assign_expression(&mut self, depth: u32) {
        let ty = self.any_type();
        let value = self.value(ty, depth);
        self.assign(value);
    }

    fn statement(&mut self) {
        let features = &self.features;
        match self.random.below(25) {
            0..7 if self.random.below(5) >= self.depth => self.construct(),
            7..9 => self.conditional_break(),
            9..11 => self.store_output(),
            11 => {
                let slot = self.slot_where(|_| true);
                self.observe(self.slots[slot].value);
            }
            12..15 if features.arrays => self.store_private(),
            15..17 if features.barriers => self.use_workgroup_memory(),
            17 if features.atomics => self.atomic(),
            20..24 if features.kind == Kind::Wild => self.wild_access(),
            18 => self.store_for_group(),
            19 => {
                let (slot, value) = (self.uniform_slot(), self.uniform_value(2));
                self.slots[slot].value = value;
            }
            _ => self.assign_expression(3),
        }
    }

    pub fn any_type(&mut self) -> Ty {
        self.random.pick(&self.features.types)
    }

    pub fn type_where(&mut self, wanted: impl Fn(Ty) -> bool) -> Ty {
        let types: Vec<Ty> = self.features.types.iter().copied().filter(|&ty| wanted(ty)).collect();
        self.random.pick(&types)
    }

    fn slot_where(&mut self, wanted: impl Fn(&Slot) -> bool) -> usize {
        let slots: Vec<usize> = (0..self.slots.len()).filter(|&slot| wanted(&self.slots[slot])).collect();
        self.random.pick(&slots)
    }

    pub fn varying_slot(&mut self, ty: Ty) -> usize {
        self.slot_where(|slot| slot.ty == ty && !slot.uniform)
    }

    pub fn uniform_slot(&mut self) -> usize {
        self.slot_where(|slot| slot.uniform)
    }

    pub fn assign(&mut self, value: Value) {
        let slot = self.varying_slot(self.b.ty(value));
        let replaced = std::mem::replace(&mut self.slots[slot].value, value);
        let observed = self.random.pick(&[None, Some(replaced), Some(value), Some(value)]);
        self.optional(|this| observed.into_iter().for_each(|value| this.observe(value)));
    }

    /// The workgroup's position in the dispatch.
    pub fn group_index(&mut self) -> Value {
        let [x, y, z] = [Builtin::GroupX, Builtin::GroupY, Builtin::GroupZ].map(|builtin| self.b.builtin(builtin));
        let plane = self.b.op_imm(Op::Mul, z, self.groups[1].into());
        let row = self.b.add(plane, y);
        let start = self.b.op_imm(Op::Mul, row, self.groups[0].into());
        self.b.add(start, x)
    }

    /// A number of its own for each invocation of the dispatch: workgroup by workgroup, or as rows of the whole grid.
    /// Some kernels have only columns of the grid.
    pub fn global_index(&mut self, by_rows: bool) -> Value {
        if !by_rows && !self.features.by_columns {
            let (group, local) = (self.group_index(), self.b.builtin(Builtin::LocalIndex));
            let start = self.b.op_imm(Op::Mul, group, self.function.invocations().into());
            return self.b.add(start, local);
        }
        let mut index = self.b.i32(0);
        for axis in if self.features.by_columns { [0, 1, 2] } else { [2, 1, 0] } {
            let size = self.function.workgroup_size[axis];
            let group = self.b.builtin([Builtin::GroupX, Builtin::GroupY, Builtin::GroupZ][axis]);
            let local = self.b.builtin([Builtin::LocalX, Builtin::LocalY, Builtin::LocalZ][axis]);
            let start = self.b.op_imm(Op::Mul, group, size.into());
            let coordinate = self.b.add(start, local);
            let rows = self.b.op_imm(Op::Mul, index, (size * self.groups[axis]).into());
            index = self.b.add(rows, coordinate);
        }
        index
    }

    /// The number of invocations in the dispatch.
    pub fn total_invocations(&self) -> u32 {
        self.function.invocations() * self.groups.iter().product::<u32>()
    }
}
