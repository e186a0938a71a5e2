//! Finds the loads, and the stores, that one wide instruction can do.

use smallvec::SmallVec;
use wavesmith_ir::{Flags, Op as Ir, Ty, Value, ValueMap};
use wavesmith_opt::{AccessGroup, GroupLimits};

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

/// An access that may get neighbours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    displacement: i32,
    at: Value,
    bytes: u32,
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
            && match (self.family(at), self.body.accessed_bytes(inst)) {
                // A buffer's range check judges whole words. Only a load can be mended afterwards.
                (Family::Buffer, 2) => inst.op == Ir::Load && self.alignment(at) >= 2,
                (Family::Buffer, bytes) => bytes == 4 && self.alignment(at) >= 4,
                _ => true,
            }
    }

    pub(super) fn find_bundles(&self) -> Bundles {
        let mut bundles = Bundles { bundles: Vec::new(), numbers: ValueMap::new(self.body, 0) };
        let limits = GroupLimits { open_members: MAX_PENDING, ..GroupLimits::open(MAX_PENDING) };
        for group in self.function.group_accesses(limits, |at| self.may_join(at), |group, at| self.fits(group, at)) {
            self.form_bundles(&group, &mut bundles);
        }
        bundles
    }

    fn candidate(&self, at: Value) -> Candidate {
        let inst = &self.body[at];
        Candidate { displacement: inst.displacement() as i32, at, bytes: self.body.accessed_bytes(inst) }
    }

    /// A bundle's stores lose their order, so no two of a group may overlap.
    fn fits(&self, group: &AccessGroup, at: Value) -> bool {
        let new = self.candidate(at);
        let is_apart = |&member: &Value| {
            let old = self.candidate(member);
            !(1 - new.bytes as i32..old.bytes as i32).contains(&new.displacement.wrapping_sub(old.displacement))
        };
        match self.body[at].op {
            Ir::Load => self.is_scalar_load(group.first()) == self.is_scalar_load(at),
            _ => group.members.iter().all(is_apart),
        }
    }

    fn form_bundles(&self, group: &AccessGroup, bundles: &mut Bundles) {
        let mut sorted: SmallVec<[Candidate; 8]> = group.members.iter().map(|&at| self.candidate(at)).collect();
        sorted.sort_unstable();
        let writes = self.body[group.first()].op == Ir::Store;
        let mut rest = &sorted[..];
        while rest.len() > 1 {
            let (count, bytes, second) = self.longest_bundle(rest);
            if count > 1 {
                let members: SmallVec<_> = rest[..count].iter().map(|member| member.at).collect();
                let place = if writes { members.iter().max() } else { members.iter().min() };
                let place = *place.expect("it has members");
                members.iter().for_each(|&member| bundles.numbers[member] = bundles.bundles.len() as u32 + 1);
                bundles.bundles.push(Bundle { members, bytes, second, place });
            }
            rest = &rest[count..];
        }
    }

    /// How many of some accesses go with the first, their size, and the distance if they are separate words.
    fn longest_bundle(&self, sorted: &[Candidate]) -> (usize, u32, Option<u32>) {
        let first = sorted[0];
        let (writes, is_scalar) = (self.body[first.at].op == Ir::Store, self.is_scalar_load(first.at));
        let (family, alignment) = (self.family(first.at), self.alignment(first.at));
        let room = if self.is_inside(first.at) { u64::MAX } else { (1 << 32) - self.facts.offset_max(first.at) };
        let suits = |bytes: u32| match family {
            _ if u64::from(bytes) > room => false,
            _ if is_scalar => bytes.is_power_of_two() && bytes <= WIDEST_SCALAR_LOAD,
            _ if !matches!(bytes, 2 | 4 | 8 | 12 | 16) => false,
            // Mending a load from memory that may change takes a second one.
            Family::Buffer => bytes > 4 || self.is_constant_memory(first.at),
            Family::Lds => alignment >= bytes.next_power_of_two(),
            Family::Scratch => alignment >= bytes.min(4),
            _ => true,
        };
        let (mut best, mut bytes) = ((1, first.bytes, None), 0u32);
        for (index, member) in sorted.iter().enumerate().take(16) {
            let follows = member.displacement.wrapping_sub(first.displacement) as u32 == bytes;
            let is_mixed = family == Family::Buffer && member.bytes != first.bytes;
            if !follows || is_mixed || !bytes.is_multiple_of(member.bytes.min(4)) || writes && member.bytes == 1 {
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
