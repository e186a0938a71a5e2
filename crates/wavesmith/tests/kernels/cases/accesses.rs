//! Loads and stores over strides, widths, workgroup shapes, masks and buffer ends.
//!
//! An invocation's element is `start + stride * x + PITCH * y`, from its global coordinates. Rows may overlap, so
//! what is stored depends on the element alone.

use std::fmt::Write;

use wavesmith_ir::Ty;

use crate::harness::{Case, Outcome, Test, assert_same, inputs, random};

const SHAPES: [[u32; 3]; 6] = [[32, 1, 1], [19, 1, 1], [1, 1, 1], [8, 8, 1], [16, 2, 1], [4, 3, 2]];
const GROUPS: [u32; 3] = [3, 2, 1];
const PITCH: u32 = 50;
const SCRAMBLE: u32 = 0x9e37_79b1;

/// The step from one x to the next, or `None` for a random element; and how many elements in a row are accessed.
const PATTERNS: [(Option<i32>, u32); 9] = [
    (Some(0), 1),
    (Some(1), 1),
    (Some(-1), 1),
    (Some(2), 1),
    (Some(2), 2),
    (Some(3), 3),
    (Some(4), 4),
    (Some(17), 1),
    (None, 1),
];

/// For each dispatch, the first element and the buffers' length in elements. They get one more byte, which no wider
/// access may touch. The first is roomy; in the others, waves straddle one end or both.
const EXTENTS: [(i32, u32); 5] = [(100, 2600), (0, 101), (-5, 70), (3, 6), (0, 0)];

/// The bindings before those that the patterns store to.
const FIXED_BINDINGS: u32 = 3;

#[derive(Clone, Copy, Debug)]
enum Mask {
    All,
    /// The usual guard at the edge of an image.
    Left,
    Random,
}

pub fn tests() -> Vec<Test> {
    let test = |(index, shape): (usize, [u32; 3])| {
        Test::generated(shape.map(|side| side.to_string()).join("x"), move || {
            let masks = [Mask::All, Mask::Left, Mask::Random];
            // Each shape has every mask with i32. The other types take turns.
            let others = [Ty::I8, Ty::I16, Ty::I64, Ty::F32].into_iter().zip(masks.into_iter().cycle().skip(index));
            let plans = masks.map(|mask| (Ty::I32, mask)).into_iter().chain(others);
            plans.map(|(ty, mask)| Plan { shape, ty, mask }.case()).collect()
        })
    };
    SHAPES.into_iter().enumerate().map(test).collect()
}

#[derive(Clone, Copy, Debug)]
struct Plan {
    shape: [u32; 3],
    ty: Ty,
    mask: Mask,
}

impl Plan {
    fn width(&self) -> u32 {
        self.shape[0] * GROUPS[0]
    }

    fn invocations(&self) -> u32 {
        self.shape.iter().chain(&GROUPS).product()
    }

    fn text(&self) -> String {
        let ([across, down, deep], width, size) = (self.shape, self.width(), self.ty.bytes());
        let off = match self.mask {
            Mask::All => "copy false".into(),
            Mask::Left => format!("ule {}, %x", width * 3 / 4),
            Mask::Random => "slt %random, 0".into(),
        };
        let mut text = format!(
            "workgroup {across}, {down}, {deep}
             region @inputs = buffer 0 \n region @source = buffer 1 \n region @loaded = buffer 2 \n region @given = push 4
             %x = builtin group_x \n %x = mul %x, {across} \n %local = builtin local_x \n %x = add %x, %local
             %y = builtin group_y \n %y = mul %y, {deep} \n %local = builtin local_z \n %y = add %y, %local
             %y = mul %y, {down} \n %local = builtin local_y \n %y = add %y, %local
             %me = mul %y, {width} \n %me = add %me, %x \n %own = mul %me, {size}
             %at = shl %me, 2 \n %random = load i32 @inputs[%at]
             %start = load i32 @given[0] \n %row = mul %y, {PITCH} \n %row = add %row, %start
             block \n %off = {off} \n break if %off \n"
        );
        let convert = match self.ty {
            Ty::I32 => "copy %value".into(),
            Ty::I64 => "pair %value, %index".into(),
            Ty::F32 => "bitcast f32 %value".into(),
            narrow => format!("trunc {} %value", narrow.name()),
        };
        let mut rows = (0..).step_by((self.invocations() * size) as usize);
        for (binding, (stride, count)) in (FIXED_BINDINGS..).zip(PATTERNS) {
            let step = stride.map_or("and %random, 127".into(), |stride| format!("mul %x, {stride}"));
            writeln!(text, "region @to{binding} = buffer {binding}").unwrap();
            writeln!(text, "%step = {step} \n %first = add %row, %step \n %at = mul %first, {size}").unwrap();
            for n in 0..count {
                let (ty, row) = (self.ty.name(), rows.next().unwrap());
                writeln!(text, "%got = load {ty} @source[%at + {}] \n store @loaded[%own + {row}], %got", n * size)
                    .unwrap();
            }
            for n in 0..count {
                writeln!(text, "%index = add %first, {n} \n %value = mul %index, {SCRAMBLE} \n %value = {convert}")
                    .unwrap();
                writeln!(text, "store @to{binding}[%at + {}], %value", n * size).unwrap();
            }
        }
        text + "end"
    }

    fn case(self) -> Case {
        let mut case = Case::ir(&self.text()).labelled(format!("{self:?}"));
        let bytes: Vec<u8> = bytemuck::cast_slice(&Vec::from_iter(random(1).take(2601))).into();
        let loads: u32 = PATTERNS.iter().map(|pattern| pattern.1).sum();
        for (round, (start, elements)) in EXTENTS.into_iter().enumerate() {
            let source = bytes[..(elements * self.ty.bytes() + round as u32 % 2) as usize].to_vec();
            let loaded = vec![0x5a_u8; (loads * self.invocations() * self.ty.bytes()) as usize];
            case = if round == 0 { case } else { case.again() };
            case = case.groups(GROUPS).push(&[start as u32]).buffer(0, inputs()).buffer(1, &source).buffer(2, &loaded);
            case = (FIXED_BINDINGS..).take(PATTERNS.len()).fold(case, |case, binding| case.buffer(binding, &source));
            case = case.check(move |outcome| self.check(outcome, start, &source));
        }
        case
    }

    fn check(&self, outcome: &Outcome, start: i32, source: &[u8]) {
        let (size, width) = (self.ty.bytes() as usize, self.width());
        let mut loaded_rows = outcome.bytes(2).chunks(self.invocations() as usize * size);
        for (binding, pattern @ (stride, count)) in (FIXED_BINDINGS..).zip(PATTERNS) {
            let what = format!("with {pattern:?} from element {start} in {} bytes,", source.len());
            let mut stored = source.to_vec();
            for n in 0..count {
                let mut loaded = vec![0x5a; self.invocations() as usize * size];
                for (me, place) in (0..).zip(loaded.chunks_mut(size)) {
                    let (x, y, random) = (me % width, me / width, inputs().get(me as usize).copied().unwrap_or(0));
                    let is_on = match self.mask {
                        Mask::All => true,
                        Mask::Left => x < width * 3 / 4,
                        Mask::Random => random >> 31 == 0,
                    };
                    let step = stride.map_or(random as i32 & 127, |stride| stride * x as i32);
                    let index = (start + step + (PITCH * y + n) as i32) as u32;
                    let at = index.wrapping_mul(size as u32) as usize;
                    let value = u64::from(index) << 32 | u64::from(index.wrapping_mul(SCRAMBLE));
                    match stored.get_mut(at..at + size) {
                        _ if !is_on => {}
                        None => place.fill(0),
                        Some(element) => {
                            place.copy_from_slice(&source[at..at + size]);
                            element.copy_from_slice(&value.to_le_bytes()[..size]);
                        }
                    }
                }
                assert_same(&format!("{what} load {n}"), loaded_rows.next().unwrap(), &loaded);
            }
            assert_same(&format!("{what} the stored buffer"), outcome.bytes(binding), &stored);
        }
    }
}
