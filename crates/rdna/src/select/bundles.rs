//! Finds the loads, and the stores, that one wide instruction can do.

use smallvec::SmallVec;
use wavesmith_ir::{Class, Flags, Op as Ir, Ty, Value, ValueMap};
use wavesmith_opt::Memory;

use super::Selector;
use super::address::Family;

/// How many accesses may wait for neighbours at once.
const MAX_PENDING: usize = 64;
/// Two words of LDS that are closer than this share an instruction.
const PAIR_REACH: u32 = 512;
/// In bytes.
const WIDEST_SCALAR_LOAD: u32 = 32;

/// Accesses with one base and offset, in the order of their displacements. Loads happen where the earliest stands, and
/// stores where the latest does.
#[derive(Clone)]
pub struct Bundle {
    pub members: SmallVec<[Value; 4]>,
    pub bytes: u32,
    /// For two separate words of LDS, the distance between them.
    pub second: Option<u32>,
    pub place: Value,
}

#[derive(Default)]
pub struct Bundles {
    bundles: Vec<Bundle>,
    /// One more than the index of an access's bundle.
    numbers: ValueMap<u32>,
}

/// What the members of a bundle have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    writes: bool,
    is_scalar: bool,
    base_and_offset: [Value; 2],
}

/// An access that waits for neighbours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pending {
    key: Key,
    displacement: i32,
    at: Value,
    bytes: u32,
    memory: Memory,
}

impl Selector<'_> {
    /// The bundle to emit at an access, if it is the place for one.
    pub(super) fn bundle_at(&self, at: Value) -> Option<Bundle> {
        let Some(index) = self.bundles.numbers[at].checked_sub(1) else {
            let bytes = self.body.accessed_bytes(&self.body[at]);
            let second = (bytes == 8 && self.family(at) == Family::Lds && self.alignment(at) == 4).then_some(4);
            return Some(Bundle { members: SmallVec::from_slice(&[at]), bytes, second, place: at });
        };
        Some(&self.bundles.bundles[index as usize]).filter(|bundle| bundle.place == at).cloned()
    }

    /// The bit at which a narrow load starts in the word that brought it.
    pub(super) fn position(&self, load: Value) -> u32 {
        let displacement = self.body[load].displacement();
        let start = match (self.push_word(load), self.bundles.numbers[load].checked_sub(1)) {
            (Some(offset), _) => return offset % 4 * 8,
            (None, Some(index)) => self.body[self.bundles.bundles[index as usize].members[0]].displacement(),
            (None, None) => displacement,
        };
        displacement.wrapping_sub(start) % 4 * 8
    }

    fn may_join(&self, at: Value) -> bool {
        let inst = &self.body[at];
        matches!(inst.op, Ir::Load | Ir::Store)
            && !inst.flags.has(Flags::VOLATILE)
            && self.body.accessed_ty(inst) != Ty::Bool
            && !self.needs_guard(at)
            && self.push_word(at).is_none()
            // A buffer's range check judges whole words.
            && (self.family(at) != Family::Buffer || self.body.accessed_bytes(inst) == 4 && self.alignment(at) >= 4)
    }

    pub(super) fn find_bundles(&self) -> Bundles {
        let body = self.body;
        let mut bundles = Bundles { bundles: Vec::new(), numbers: ValueMap::new(body, 0) };
        let (mut pending, mut ready) = (Vec::<Pending>::new(), Vec::new());
        for (at, inst) in body.iter() {
            let is_full = pending.len() == MAX_PENDING;
            if is_full || inst.op.class() == Class::Control || matches!(inst.op, Ir::Barrier | Ir::Fence) {
                self.form_bundles(&mut pending, &mut bundles);
            }
            if !inst.op.is_access() {
                continue;
            }
            let new = Pending {
                key: Key {
                    writes: inst.op != Ir::Load,
                    is_scalar: self.is_scalar_load(at),
                    base_and_offset: inst.base_and_offset(),
                },
                displacement: inst.displacement() as i32,
                at,
                bytes: body.accessed_bytes(inst),
                memory: self.function.memory(inst),
            };
            let may_join = self.may_join(at);
            let clashes = |old: &Pending| {
                let gap = new.displacement.wrapping_sub(old.displacement);
                let is_apart =
                    old.key == new.key && may_join && !(1 - new.bytes as i32..old.bytes as i32).contains(&gap);
                old.memory == new.memory && (old.key.writes || new.key.writes) && !is_apart
            };
            if !self.is_constant_memory(at) && pending.iter().any(clashes) {
                ready.extend(pending.extract_if(.., |old| old.memory == new.memory));
                self.form_bundles(&mut ready, &mut bundles);
            }
            if may_join {
                pending.push(new);
            }
        }
        self.form_bundles(&mut pending, &mut bundles);
        bundles
    }

    fn form_bundles(&self, pending: &mut Vec<Pending>, bundles: &mut Bundles) {
        pending.sort_unstable();
        for mut rest in pending.chunk_by(|a, b| a.key == b.key) {
            while let [first, _, ..] = rest {
                let (count, bytes, second) = self.longest_bundle(rest);
                if count > 1 {
                    let members: SmallVec<_> = rest[..count].iter().map(|member| member.at).collect();
                    let place = if first.key.writes { members.iter().max() } else { members.iter().min() };
                    let place = *place.expect("it has members");
                    members.iter().for_each(|&member| bundles.numbers[member] = bundles.bundles.len() as u32 + 1);
                    bundles.bundles.push(Bundle { members, bytes, second, place });
                }
                rest = &rest[count..];
            }
        }
        pending.clear();
    }

    /// How many of some accesses go with the first, their size, and the distance if they are separate words.
    fn longest_bundle(&self, sorted: &[Pending]) -> (usize, u32, Option<u32>) {
        let (first, Key { writes, is_scalar, .. }) = (sorted[0], sorted[0].key);
        let (family, alignment) = (self.family(first.at), self.alignment(first.at));
        let room = if self.is_inside(first.at) { u64::MAX } else { (1 << 32) - self.facts.offset_max(first.at) };
        let suits = |bytes: u32| match family {
            _ if u64::from(bytes) > room => false,
            _ if is_scalar => bytes.is_power_of_two() && bytes <= WIDEST_SCALAR_LOAD,
            _ if !matches!(bytes, 2 | 4 | 8 | 12 | 16) => false,
            Family::Lds => alignment >= bytes.next_power_of_two(),
            Family::Scratch => alignment >= bytes.min(4),
            _ => true,
        };
        let (mut best, mut bytes) = ((1, first.bytes, None), 0u32);
        for (index, member) in sorted.iter().enumerate().take(16) {
            let follows = member.displacement.wrapping_sub(first.displacement) as u32 == bytes;
            if !follows || !bytes.is_multiple_of(member.bytes.min(4)) || writes && member.bytes == 1 {
                break;
            }
            bytes += member.bytes;
            if suits(bytes) {
                best = (index + 1, bytes, None);
            } else if family == Family::Lds && bytes == 8 && alignment == 4 {
                best = (index + 1, bytes, Some(4));
            }
        }
        let distance = sorted[1].displacement.wrapping_sub(first.displacement) as u32;
        let is_pair = [first.bytes, sorted[1].bytes] == [4; 2] && distance.is_multiple_of(4) && distance < PAIR_REACH;
        if best.0 == 1 && family == Family::Lds && alignment >= 4 && is_pair { (2, 8, Some(distance)) } else { best }
    }
}
