use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use wavesmith_interp::{Dispatch, Memory, Place, run};
use wavesmith_ir::{Builder, Function, Inst, Op, verify};
use wavesmith_opt::{Analysed, OffsetForm, Uniformity, split_addresses};

use crate::parse;

/// Numbers at which sums wrap or change sign.
const EDGES: [u32; 12] =
    [0, 1, 3, 4, 64, 0x3fff_ffff, 0x4000_0000, 0x7fff_fffc, 0x7fff_ffff, 0x8000_0000, 0xffff_fffc, 0xffff_ffff];

/// `%pointer` and `%n` are uniform, and `%any` differs among lanes. Nothing is known of them.
const PRELUDE: &str = "workgroup 16
    %me = builtin local_x
    %group = builtin group_x
    %pointer = load i64 @in[4]
    %slot = shl %group, 2
    %n = load i32 @in[%slot]
    %at = shl %me, 2
    %any = load i32 @in[%at]\n";

/// Has [`EDGES`] in every buffer, and notes each device address that is accessed.
struct Trace(Vec<u64>);

impl Memory for Trace {
    fn length(&self, _: u32) -> u32 {
        64
    }

    fn load(&mut self, place: Place, _: u32) -> u64 {
        match place {
            Place::Buffer { offset, .. } => EDGES[offset as usize / 4 % EDGES.len()].into(),
            Place::Address(address) => {
                self.0.push(address);
                0
            }
        }
    }

    fn store(&mut self, place: Place, bytes: u32, _: u64) {
        self.load(place, bytes);
    }
}

fn addresses(function: &Function) -> Vec<u64> {
    let mut trace = Trace(Vec::new());
    run(function, Dispatch::new([EDGES.len() as u32, 1, 1]), &mut trace).unwrap_or_else(|stopped| panic!("{stopped}"));
    trace.0
}

/// The kernel after the pass, which must not change any address, and its accesses through device addresses.
#[track_caller]
fn split(text: &str) -> (Analysed, Vec<Inst>) {
    let before = parse(&format!("{PRELUDE}{text}"));
    let mut after = Analysed::new(before.clone());
    split_addresses(&mut after, &mut Builder::default(), OffsetForm::Vector);
    verify(&after).unwrap_or_else(|error| panic!("{error}\n{}", *after));
    assert!(addresses(&before) == addresses(&after), "{before}\nbecame\n{}", *after);
    let is_device_access = |inst: &&Inst| inst.op.is_access() && after.body.region_of(inst).is_none();
    let accesses = after.body.insts.iter().filter(is_device_access).copied().collect();
    (after, accesses)
}

fn has_uniform_base(function: &Analysed, access: &Inst) -> bool {
    function.uniformity()[access.base()] < Uniformity::Lane
}

/// A load of the word whose i32 index is `%index`.
fn load_word(extension: &str) -> String {
    format!(
        "%wide = {extension} i64 %index
        %bytes = shl %wide, 2
        %address = add %pointer, %bytes
        %word = load i32 %address[0]\n"
    )
}

#[test]
fn a_global_index_becomes_a_uniform_base_and_a_lane_offset() {
    for extension in ["zext", "sext"] {
        let (after, loads) = split(&format!(
            "%first = shl %group, 4
            %index = add %first, %me
            {}
            %further = add %address, 24
            %word = load i32 %further[0]",
            load_word(extension)
        ));
        assert!(has_uniform_base(&after, &loads[0]), "{}", *after);
        assert_eq!(loads[0].base_and_offset(), loads[1].base_and_offset());
        assert_eq!([loads[0].displacement(), loads[1].displacement()], [0, 24]);
    }
}

#[test]
fn a_constant_crosses_an_extension_only_where_the_sum_cannot_wrap() {
    for extension in ["zext", "sext"] {
        let access = format!("%index = add %any, 5\n{}", load_word(extension));
        assert_eq!(split(&access).1[0].displacement(), 0);

        let (after, loads) = split(&format!("block\n%past = ule 1000, %any\nbreak if %past\n{access}end"));
        assert!(has_uniform_base(&after, &loads[0]), "{}", *after);
        assert_eq!(loads[0].displacement(), 20);
    }
}

#[test]
fn a_lane_part_too_wide_for_an_offset_stays_in_the_base() {
    let (after, loads) = split(&format!("%index = lshr %any, 1\n{}", load_word("zext")));
    assert!(!has_uniform_base(&after, &loads[0]));
    let (after, loads) = split(&format!("%index = lshr %any, 2\n{}", load_word("zext")));
    assert!(has_uniform_base(&after, &loads[0]));
}

#[test]
fn a_falling_lane_part_borrows_from_the_base() {
    let (after, loads) = split(&format!("%index = sub 3, %me\n{}", load_word("sext")));
    assert!(has_uniform_base(&after, &loads[0]), "{}", *after);
    assert_eq!(loads[0].displacement(), 15 * 4);
}

#[test]
fn an_exchange_keeps_its_constant_in_the_offset() {
    let (after, accesses) = split(
        "%wide = zext i64 %at
        %start = add %pointer, %wide
        %address = add %start, 8
        %old = compare_exchange %address[0], %me, %n",
    );
    assert!(has_uniform_base(&after, &accesses[0]), "{}", *after);
    assert_eq!(after.body[accesses[0].offset()].op, Op::Add);
}

/// Stores at random sums of i32 and i64 values, of which some are bounded. Unlike a load, each is made in every lane.
fn random_stores(rng: &mut TestRng) -> String {
    fn pick<T: Clone>(rng: &mut TestRng, choices: &[T]) -> T {
        choices[rng.next_u32() as usize % choices.len()].clone()
    }
    let mut narrow = Vec::from(["%me", "%me", "%group", "%n", "%any"].map(String::from));
    let mut wide = vec![String::from("%pointer")];
    let mut text = format!("block\n%past = ult {}, %any\nbreak if %past\n", pick(rng, &EDGES));
    for step in 0..24 {
        let (name, edge) = (format!("%v{step}"), pick(rng, &EDGES));
        let (a, b, x, y) = (pick(rng, &narrow), pick(rng, &narrow), pick(rng, &wide), pick(rng, &wide));
        let (sum, extension) = (pick(rng, &["add", "add", "sub"]), pick(rng, &["zext", "sext"]));
        let (values, operation) = match rng.next_u32() % 9 {
            0 => (&mut narrow, format!("{sum} {a}, {b}")),
            1 => (&mut narrow, format!("{} {a}, {edge}", pick(rng, &["add", "sub", "mul", "and", "or"]))),
            2 => (&mut narrow, format!("{} {a}, {}", pick(rng, &["shl", "lshr", "ashr"]), pick(rng, &[2, 4, 28, 31]))),
            3 | 4 => (&mut wide, format!("{extension} i64 {a}")),
            5 | 6 => (&mut wide, format!("{sum} {x}, {y}")),
            7 => (&mut wide, format!("{} {x}, {}", pick(rng, &["add", "sub", "mul"]), edge as i32)),
            _ => (&mut wide, format!("shl {x}, {}", pick(rng, &[1, 2, 28, 32, 63]))),
        };
        text += &format!("{name} = {operation}\n");
        values.push(name);
    }
    for base in &wide {
        let offset = if rng.next_u32().is_multiple_of(3) { pick(rng, &narrow) } else { "0".into() };
        text += &format!("store {base}[{offset} + {}], %me\n", pick(rng, &[0, 0, 8, i32::MAX]));
    }
    text + "end"
}

#[test]
fn random_sums_reach_the_same_addresses() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for _ in 0..150 {
        split(&random_stores(&mut rng));
    }
}
