//! Loads and stores over strides, widths, workgroup shapes, masks and the ends of memory.
//!
//! For each pattern of offsets, an invocation loads from a source, reports what it got, and stores that at the same
//! offset in a blank copy. So it doesn't matter which of two overlapping stores comes last.

use std::fmt::Write;
use std::rc::Rc;

use wavesmith_ir::Ty;

use crate::harness::{Case, Outcome, Test, assert_same, inputs, random};

const SHAPES: [[u32; 3]; 10] =
    [[32, 1, 1], [19, 1, 1], [1, 1, 1], [8, 8, 1], [16, 2, 1], [4, 3, 2], [64, 1, 1], [4, 4, 1], [2, 16, 1], [8, 1, 1]];
const TYPES: [Ty; 7] = [Ty::I32, Ty::I8, Ty::I16, Ty::I64, Ty::F32, Ty::F64, Ty::F16];
const MASKS: [Mask; 5] = [Mask::All, Mask::Left, Mask::Random, Mask::Right, Mask::OddRows];
const BLANK: u8 = 0x5a;
/// The bindings before those that the patterns store to.
const FIXED_BINDINGS: u32 = 3;
/// The elements in each workgroup array.
const SHARED_ELEMENTS: u32 = 150;

/// For each dispatch, the first element, the buffers' length in elements, and some bytes beyond those. The first is
/// roomy; in the others, waves straddle one end or both.
const EXTENTS: [(i32, u32, u32); 5] = [(300, 2500, 0), (0, 101, 1), (-5, 70, 0), (3, 2, 3), (0, 0, 1)];

/// Each test has a regular plan, some of records, and a few random ones; `WAVESMITH_PLANS` sets how many.
pub fn tests() -> Vec<Test> {
    let count = std::env::var("WAVESMITH_PLANS").map_or(6, |count| count.parse().expect("a number"));
    let test = |(index, shape): (u64, [u32; 3])| {
        Test::generated(shape.map(|side| side.to_string()).join("x"), move || {
            let regular = Plan::regular(shape, MASKS[index as usize % 3]);
            let random = (0..count).map(|number| Plan::random(shape, number * SHAPES.len() as u64 + index));
            let records = [Ty::I8, Ty::I16, Ty::I32].map(|ty| Plan::records(shape, ty, MASKS[index as usize % 4]));
            std::iter::once(regular).chain(records).chain(random).map(Plan::case).collect()
        })
    };
    (0..).zip(SHAPES).map(test).collect()
}

#[derive(Clone, Copy, Debug)]
enum Mask {
    All,
    Left,
    Right,
    OddRows,
    Random,
}

/// What the stride multiplies.
#[derive(Clone, Copy, Debug)]
enum Along {
    X,
    HalfX,
    SwappedX,
    LowX,
    /// Quotients, remainders and clamps, which keep their stride in most waves but not in all.
    Blocks,
    Wrapped,
    Clamped,
    Random,
}

impl Along {
    const ALL: [Along; 8] = [
        Along::X,
        Along::HalfX,
        Along::SwappedX,
        Along::LowX,
        Along::Blocks,
        Along::Wrapped,
        Along::Clamped,
        Along::Random,
    ];

    /// IR that computes `%step`. The compiler can't know `%start`.
    fn text(self) -> &'static str {
        match self {
            Along::X => "%step = copy %x",
            Along::HalfX => "%step = lshr %x, 1",
            Along::SwappedX => "%step = xor %x, 1",
            Along::LowX => "%step = and %x, 3",
            Along::Blocks => {
                "%sum = add %x, %start \n %sum = add %sum, 20 \n %block = lshr %sum, 2 \n %block = and %block, 15
                 %block = mul %block, 5 \n %within = and %sum, 3 \n %step = add %block, %within"
            }
            Along::Wrapped => "%length = and %start, 63 \n %length = add %length, 9 \n %step = urem %x, %length",
            Along::Clamped => "%most = and %start, 63 \n %step = umin %x, %most",
            Along::Random => "%step = and %random, 31",
        }
    }

    fn step(self, x: u32, start: u32, random: u32) -> u32 {
        let sum = x.wrapping_add(start).wrapping_add(20);
        match self {
            Along::X => x,
            Along::HalfX => x / 2,
            Along::SwappedX => x ^ 1,
            Along::LowX => x % 4,
            Along::Blocks => sum / 4 % 16 * 5 + sum % 4,
            Along::Wrapped => x % (start % 64 + 9),
            Along::Clamped => x.min(start % 64),
            Along::Random => random % 32,
        }
    }
}

/// The offsets `start + stride * along + pitch * y + field`, all in elements, from global coordinates.
#[derive(Clone, Debug)]
struct Pattern {
    /// `None` for the dispatch's own.
    start: Option<i32>,
    along: Along,
    stride: i32,
    /// `None` for the dispatch's start, which the compiler can't know.
    pitch: Option<i32>,
    fields: Vec<i32>,
}

#[derive(Clone, Debug)]
struct Plan {
    shape: [u32; 3],
    groups: [u32; 3],
    ty: Ty,
    mask: Mask,
    /// Whether the source and the copies are in workgroup memory.
    shared: bool,
    patterns: Vec<Pattern>,
}

impl Plan {
    fn regular(shape: [u32; 3], mask: Mask) -> Plan {
        let pattern = |(stride, fields): (i32, i32)| Pattern {
            start: None,
            along: Along::X,
            stride,
            pitch: Some(50),
            fields: (0..fields).collect(),
        };
        let patterns = [(0, 1), (1, 1), (-1, 1), (2, 1), (2, 2), (3, 3), (4, 4), (17, 1)].map(pattern).into();
        Plan { shape, groups: [3, 2, 1], ty: Ty::I32, mask, shared: false, patterns }
    }

    /// Records of many sizes, end to end and scattered, with all their fields or only some.
    fn records(shape: [u32; 3], ty: Ty, mask: Mask) -> Plan {
        let pattern = |(along, stride, fields): (Along, i32, i32)| Pattern {
            start: None,
            along,
            stride,
            pitch: Some(stride * 3),
            fields: (0..fields).rev().collect(),
        };
        let end_to_end = [2, 3, 4, 7, 12, 16].map(|fields| (Along::X, fields, fields));
        let others = [(Along::X, 8, 5), (Along::Random, 6, 6), (Along::Wrapped, 4, 4)];
        let patterns = end_to_end.into_iter().chain(others).map(pattern).collect();
        Plan { shape, groups: [2, 1, 1], ty, mask, shared: false, patterns }
    }

    fn random(shape: [u32; 3], seed: u64) -> Plan {
        let mut bits = random(seed << 32);
        let mut below = |limit: usize| (bits.next().unwrap() % limit as u64) as usize;
        let (mask, shared) = (MASKS[below(MASKS.len())], below(4) == 0);
        let pattern = |_| {
            let stride = [1, 1, 1, 0, -1, 2, 2, -2, 3, 4, 4, 5, 8, 9, 16, 200][below(16)];
            let first = [0, 0, 0, 1, -3, 40][below(6)];
            Pattern {
                start: [None, None, Some(0), Some(7)][below(4)],
                along: Along::ALL.get(below(12)).copied().unwrap_or(Along::X),
                stride,
                pitch: [None, Some(0), Some(1), Some(-9), Some(stride * shape[0] as i32), Some(130)][below(6)],
                fields: match below(3) {
                    0 => (0..stride.clamp(1, 8)).map(|field| first + field).collect(),
                    1 => vec![first + 1, first - 1, first + below(12) as i32],
                    _ => vec![first],
                },
            }
        };
        let patterns = (0..4).map(pattern).collect();
        let groups = if shared { [1; 3] } else { [2, 2, 1] };
        Plan { shape, groups, ty: TYPES[seed as usize % TYPES.len()], mask, shared, patterns }
    }

    fn width(&self) -> u32 {
        self.shape[0] * self.groups[0]
    }

    fn invocations(&self) -> u32 {
        self.shape.iter().chain(&self.groups).product()
    }

    /// A loop in which the workgroup copies each pair of regions.
    fn copy(&self, pairs: impl Iterator<Item = (String, String)>) -> String {
        let (ty, size) = (self.ty.name(), self.ty.bytes());
        let moves =
            String::from_iter(pairs.map(|(from, to)| format!("%v = load {ty} {from}[%i]\nstore {to}[%i], %v\n")));
        format!(
            "barrier \n block \n loop %i = %own \n %done = ule {}, %i \n break if %done
             {moves} %next = add %i, {} \n continue %next \n end \n barrier \n",
            SHARED_ELEMENTS * size,
            self.invocations() * size
        )
    }

    fn text(&self) -> String {
        let ([across, down, deep], width) = (self.shape, self.width());
        let (ty, size) = (self.ty.name(), self.ty.bytes() as i32);
        let mut text = format!(
            "workgroup {across}, {down}, {deep}
             region @inputs = buffer 0 \n region @loaded = buffer 2 \n region @given = push 4
             %x = builtin group_x \n %x = mul %x, {across} \n %local = builtin local_x \n %x = add %x, %local
             %y = builtin group_y \n %y = mul %y, {deep} \n %local = builtin local_z \n %y = add %y, %local
             %y = mul %y, {down} \n %local = builtin local_y \n %y = add %y, %local
             %me = mul %y, {width} \n %me = add %me, %x \n %own = mul %me, {size}
             %at = shl %me, 2 \n %random = load i32 @inputs[%at] \n %start = load i32 @given[0] \n"
        );
        let bindings = || std::iter::once(1).chain((FIXED_BINDINGS..).take(self.patterns.len()));
        let pairs = || bindings().map(|n| (format!("@buffer{n}"), format!("@shared{n}")));
        for n in bindings() {
            let bytes = SHARED_ELEMENTS * self.ty.bytes();
            writeln!(text, "region @buffer{n} = buffer {n} \n region @shared{n} = workgroup {bytes}").unwrap();
        }
        if self.shared {
            text += &self.copy(pairs());
        }
        let off = match self.mask {
            Mask::All => "copy false".into(),
            Mask::Left => format!("ule {}, %x", width * 3 / 4),
            Mask::Right => format!("ult %x, {}", width / 3),
            Mask::OddRows => "and %y, 1 \n %off = eq %off, 0".into(),
            Mask::Random => "slt %random, 0".into(),
        };
        writeln!(text, "block \n %off = {off} \n break if %off").unwrap();
        let space = if self.shared { "@shared" } else { "@buffer" };
        let mut rows = (0..).step_by(self.invocations() as usize * size as usize);
        for (binding, Pattern { start, along, stride, pitch, fields }) in (FIXED_BINDINGS..).zip(&self.patterns) {
            let [start, pitch] = [start, pitch].map(|known| known.map_or("%start".into(), |known| known.to_string()));
            let along = along.text();
            writeln!(text, "{along} \n %step = mul %step, {stride} \n %row = mul %y, {pitch}").unwrap();
            writeln!(text, "%at = add %row, {start} \n %at = add %at, %step \n %at = mul %at, {size}").unwrap();
            for (n, field) in fields.iter().enumerate() {
                writeln!(text, "%v{n} = load {ty} {space}1[%at + {}]", field * size).unwrap();
                writeln!(text, "store @loaded[%own + {}], %v{n}", rows.next().unwrap()).unwrap();
            }
            for (n, field) in fields.iter().enumerate() {
                writeln!(text, "store {space}{binding}[%at + {}], %v{n}", field * size).unwrap();
            }
        }
        text += "end \n";
        if self.shared {
            text += &self.copy(pairs().skip(1).map(|(buffer, shared)| (shared, buffer)));
        }
        text
    }

    fn case(self) -> Case {
        let mut case = Case::ir(&self.text()).labelled(format!("{self:?}"));
        let (plan, size) = (Rc::new(self), |plan: &Plan, elements: u32| (elements * plan.ty.bytes()) as usize);
        // With bit 6 clear in every byte, no float is a NaN, and no element is blank.
        let bytes: Vec<u8> = random(1).take(size(&plan, 2504)).map(|bits| bits as u8 & !0x40).collect();
        let loads = plan.patterns.iter().map(|pattern| pattern.fields.len() as u32).sum::<u32>() * plan.invocations();
        for (round, (start, elements, more)) in EXTENTS.into_iter().enumerate() {
            let length = if plan.shared { size(&plan, SHARED_ELEMENTS) } else { size(&plan, elements) + more as usize };
            let (source, blank) = (bytes[..length].to_vec(), vec![BLANK; length]);
            case = if round == 0 { case } else { case.again() };
            case = case.groups(plan.groups).push(&[start as u32]).buffer(0, inputs()).buffer(1, &source);
            case = case.buffer(2, &vec![BLANK; size(&plan, loads)]);
            case =
                (FIXED_BINDINGS..).take(plan.patterns.len()).fold(case, |case, binding| case.buffer(binding, &blank));
            let plan = plan.clone();
            case = case.check(move |outcome| plan.check(outcome, start, &source));
        }
        case
    }

    /// The first element of invocation `me`, if it is active.
    fn element(&self, pattern: &Pattern, start: i32, me: u32) -> Option<i32> {
        let (width, random) = (self.width(), inputs().get(me as usize).copied().unwrap_or(0));
        let (x, y) = (me % width, me / width);
        let is_active = match self.mask {
            Mask::All => true,
            Mask::Left => x < width * 3 / 4,
            Mask::Right => x >= width / 3,
            Mask::OddRows => y % 2 == 1,
            Mask::Random => random >> 31 == 0,
        };
        let along = pattern.along.step(x, start as u32, random) as i32;
        let [first, pitch] = [pattern.start, pattern.pitch].map(|known| known.unwrap_or(start));
        is_active.then_some(first + pattern.stride * along + pitch * y as i32)
    }

    fn check(&self, outcome: &Outcome, start: i32, source: &[u8]) {
        let size = self.ty.bytes() as usize;
        let mut rows = outcome.bytes(2).chunks(self.invocations() as usize * size);
        for (binding, pattern) in (FIXED_BINDINGS..).zip(&self.patterns) {
            let what = format!("with {pattern:?}, a start of {start} and {} bytes,", source.len());
            let mut stored = vec![BLANK; source.len()];
            for (field, found) in pattern.fields.iter().zip(&mut rows) {
                let mut loaded = vec![BLANK; found.len()];
                for (me, place) in (0..).zip(loaded.chunks_mut(size)) {
                    let Some(element) = self.element(pattern, start, me) else { continue };
                    let at = (element + field) as u32 as usize * size;
                    match source.get(at..at + size) {
                        Some(bytes) => {
                            place.copy_from_slice(bytes);
                            stored[at..at + size].copy_from_slice(bytes);
                        }
                        None => place.fill(0),
                    }
                }
                assert_same(&format!("{what} the load of field {field}"), found, &loaded);
            }
            assert_same(&format!("{what} the copy"), outcome.bytes(binding), &stored);
        }
    }
}
