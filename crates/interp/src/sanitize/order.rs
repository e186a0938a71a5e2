//! Which accesses happen before which, through barriers, fences and atomics.
//!
//! A workgroup has one time, which each barrier and fence advances. An invocation knows an earlier access if a clock
//! gives a later time for that access's workgroup, subgroup or invocation. A kernel that has only barriers needs no
//! clock: the time of the last barrier answers.

use rustc_hash::FxHashMap;

use super::clock::{Clock, Times};
use crate::headroom;
use crate::lanes::each_lane;
use wavesmith_ir::{Scope, Semantics};

/// After this many atomics a workgroup may be spinning for ever, so joins are no longer put off.
const LAZY_ATOMICS: u32 = 1 << 16;

/// What it takes to order an access before a later one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Any barrier or release will do, since a read leaves nothing to be made visible.
    Read,
    WorkgroupWrite,
    BufferWrite,
}

const WRITES: [Class; 2] = [Class::WorkgroupWrite, Class::BufferWrite];

impl Class {
    fn is_ordered_by(self, semantics: Semantics) -> bool {
        [true, semantics.workgroup_memory, semantics.buffers][self as usize]
    }
}

/// An earlier access.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub group: u32,
    pub invocation: u32,
    pub time: u32,
    pub class: Class,
}

/// Where an atomic is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cell {
    Workgroup(u64),
    Buffer(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AtomicEffect {
    Read,
    Write,
    ReadAndWrite,
}

/// A clock for the same workgroup, and one for all others.
#[derive(Clone, Default)]
struct Scoped {
    near: Clock,
    far: Clock,
}

#[derive(Clone, Default)]
struct Invocation {
    /// What it knows beyond [`Order::settled`].
    known: Clock,
    /// What its atomic writes pass on.
    released: Scoped,
    /// What its atomic reads have seen, and an acquire would make known.
    observed: Scoped,
    /// The time of its last release of each class.
    fenced: Times,
    /// For each class, whether it has made an access since then.
    unfenced: [bool; 3],
    /// The time of its last release to other workgroups.
    fenced_far: u32,
}

/// What an atomic read of a cell observes.
#[derive(Default)]
struct Message {
    group: u32,
    clocks: Scoped,
}

pub(super) struct Order {
    group: u32,
    now: u32,
    lanes: u32,
    /// The workgroup's accesses before these times are known to all of it.
    settled: Times,
    /// The same as a clock, once one is needed.
    settled_clock: Clock,
    invocations: Vec<Invocation>,
    messages: FxHashMap<Cell, Message>,
    atomics: u32,
}

/// The parts of a workgroup that a clock has times for.
enum Part {
    Whole,
    Subgroup(u32),
    Invocation(u32),
}

fn key(group: u32, part: Part) -> u64 {
    let (kind, index) = match part {
        Part::Whole => (0, 0),
        Part::Subgroup(index) => (1, index),
        Part::Invocation(index) => (2, index),
    };
    u64::from(group) << 32 | kind << 30 | u64::from(index)
}

impl Order {
    pub fn new(invocations: u32, lanes: u32) -> Order {
        Order {
            group: 0,
            now: 0,
            lanes,
            settled: [0; 3],
            settled_clock: Clock::default(),
            invocations: vec![Invocation::default(); invocations as usize],
            messages: FxHashMap::default(),
            atomics: 0,
        }
    }

    pub fn start_group(&mut self, group: u32) {
        (self.group, self.now, self.settled, self.settled_clock, self.atomics) =
            (group, 0, [0; 3], Clock::default(), 0);
        self.invocations.fill(Invocation::default());
    }

    pub fn group(&self) -> u32 {
        self.group
    }

    pub fn now(&self) -> u32 {
        self.now
    }

    fn tick(&mut self) {
        self.now = self.now.saturating_add(1);
    }

    pub fn note_access(&mut self, invocation: u32, class: Class) {
        self.invocations[invocation as usize].unfenced[class as usize] = true;
    }

    /// Whether a barrier has ordered an access before all that its workgroup does from now on.
    #[inline]
    pub fn is_settled(&self, group: u32, time: u32, class: Class) -> bool {
        group == self.group && time < self.settled[class as usize]
    }

    /// Whether an access happens before what an invocation of the running workgroup does now.
    #[inline]
    pub fn precedes(&self, earlier: Stamp, invocation: u32) -> bool {
        (earlier.group, earlier.invocation) == (self.group, invocation)
            || self.is_settled(earlier.group, earlier.time, earlier.class)
            || self.covers(&self.invocations[invocation as usize].known, earlier)
    }

    /// Whether it would if the invocation had acquired what it has observed.
    pub fn is_observed(&self, earlier: Stamp, invocation: u32) -> bool {
        let Scoped { near, far } = &self.invocations[invocation as usize].observed;
        self.covers(near, earlier) || self.covers(far, earlier)
    }

    fn covers(&self, clock: &Clock, Stamp { group, invocation, time, class }: Stamp) -> bool {
        let parts = [Part::Whole, Part::Subgroup(invocation / self.lanes), Part::Invocation(invocation)];
        !clock.is_empty() && parts.into_iter().any(|part| time < clock.get(key(group, part))[class as usize])
    }

    fn settled_clock(&mut self) -> Clock {
        if self.settled_clock.is_empty() && self.settled != [0; 3] {
            self.settled_clock = Clock::of(key(self.group, Part::Whole), self.settled);
        }
        self.settled_clock.clone()
    }

    /// A fence or a subgroup barrier in these lanes of a subgroup.
    pub fn fence(&mut self, subgroup: u32, active: u64, scope: Scope, semantics: Semantics) {
        self.tick();
        let first = (subgroup * self.lanes) as usize;
        let members = move || each_lane(active).map(move |lane| first + lane);
        if semantics.waits {
            let times = [self.now; 3];
            let mut met = Clock::default();
            if active.count_ones() == self.lanes.min((self.invocations.len() - first) as u32) {
                met = Clock::of(key(self.group, Part::Subgroup(subgroup)), times);
            } else {
                members()
                    .for_each(|index| met.join(&Clock::of(key(self.group, Part::Invocation(index as u32)), times)));
            }
            self.pool(members, &met);
            if scope == Scope::Subgroup {
                return members().for_each(|index| self.invocations[index].acquire_near());
            }
        }
        let (is_far, settled) = (scope == Scope::Device && semantics.buffers, self.settled_clock());
        for index in members() {
            let invocation = &mut self.invocations[index];
            if semantics.acquires {
                invocation.acquire_near();
                if is_far {
                    invocation.acquire_far();
                }
            }
            if semantics.releases {
                for class in [Class::Read].into_iter().chain(WRITES).filter(|class| class.is_ordered_by(semantics)) {
                    (invocation.fenced[class as usize], invocation.unfenced[class as usize]) = (self.now, false);
                }
                let mut released = invocation.known.clone();
                released.join(&settled);
                released.join(&Clock::of(key(self.group, Part::Invocation(index as u32)), invocation.fenced));
                if is_far {
                    (invocation.released.far, invocation.fenced_far) = (released.clone(), self.now);
                }
                invocation.released.near = released;
            }
        }
    }

    /// A barrier that the whole workgroup passes. It orders the memory that it names, and what fences before it have
    /// released.
    pub fn barrier(&mut self, semantics: Semantics) {
        self.tick();
        let previous = std::mem::replace(&mut self.settled[Class::Read as usize], self.now);
        for class in WRITES {
            if class.is_ordered_by(semantics) || self.invocations.iter().all(|one| !one.unfenced[class as usize]) {
                self.settled[class as usize] = self.now;
                self.invocations.iter_mut().for_each(|invocation| invocation.unfenced[class as usize] = false);
            }
        }
        self.settled_clock = Clock::default();
        let mut fenced = Clock::default();
        if self.settled != [self.now; 3] {
            for (index, invocation) in (0..).zip(&self.invocations) {
                if invocation.fenced[Class::Read as usize] > previous {
                    fenced.join(&Clock::of(key(self.group, Part::Invocation(index)), invocation.fenced));
                }
            }
        }
        let count = self.invocations.len();
        self.pool(|| 0..count, &fenced);
        if semantics.acquires {
            let mut first = self.invocations[0].clone();
            first.acquire_near();
            self.invocations
                .iter_mut()
                .for_each(|one| (one.known, one.observed) = (first.known.clone(), first.observed.clone()));
        }
        // Where all have released, one time stands for them all.
        if self.settled[Class::BufferWrite as usize] == self.now
            && self.invocations.iter().all(|invocation| invocation.fenced_far > previous)
        {
            let mut released = self.settled_clock();
            released.join(&self.invocations[0].known);
            self.invocations.iter_mut().for_each(|invocation| invocation.released.far = released.clone());
        }
        self.invocations.iter_mut().for_each(|invocation| invocation.released.near = Clock::default());
    }

    /// Lets invocations that meet share all that they know, have released and have observed, and also know `met`.
    fn pool<I: Iterator<Item = usize>>(&mut self, members: impl Fn() -> I, met: &Clock) {
        let clocks: [fn(&mut Invocation) -> &mut Clock; 5] = [
            |invocation| &mut invocation.known,
            |invocation| &mut invocation.released.near,
            |invocation| &mut invocation.released.far,
            |invocation| &mut invocation.observed.near,
            |invocation| &mut invocation.observed.far,
        ];
        let mut extra = met.clone();
        for clock_of in clocks {
            let (mut all, mut last) = (std::mem::take(&mut extra), Clock::default());
            for index in members() {
                let own = clock_of(&mut self.invocations[index]);
                if !own.is_same(&last) {
                    all.join(own);
                    last = own.clone();
                }
            }
            if !all.is_empty() {
                members().for_each(|index| *clock_of(&mut self.invocations[index]) = all.clone());
            }
        }
    }

    /// An atomic access. One that both reads and writes adds to the cell's message, and a store replaces it.
    pub fn atomic(&mut self, invocation: u32, cell: Cell, scope: Scope, effect: AtomicEffect) {
        let (reads, writes) = (effect != AtomicEffect::Write, effect != AtomicEffect::Read);
        let Invocation { released, observed, .. } = &mut self.invocations[invocation as usize];
        let is_far = scope == Scope::Device && matches!(cell, Cell::Buffer(_));
        let has_news = writes && !(released.near.is_empty() && released.far.is_empty());
        if has_news && headroom::reserve_entry(&mut self.messages).is_err() {
            return;
        }
        let message =
            if has_news { Some(self.messages.entry(cell).or_default()) } else { self.messages.get_mut(&cell) };
        let Some(Message { group, clocks }) = message else { return };
        if std::mem::replace(group, self.group) != self.group {
            clocks.near = Clock::default();
        }
        if reads {
            observed.near.join(&clocks.near);
            if is_far {
                observed.far.join(&clocks.far);
            }
        } else {
            *clocks = Scoped::default();
        }
        if writes {
            clocks.near.join(&released.near);
            if is_far {
                clocks.far.join(&released.far);
            }
        }
        self.atomics = self.atomics.saturating_add(1);
        if self.atomics > LAZY_ATOMICS {
            [&observed.near, &observed.far, &clocks.near, &clocks.far].into_iter().for_each(Clock::compact);
        }
    }
}

impl Invocation {
    /// Comes to know what it has observed of its own workgroup.
    fn acquire_near(&mut self) {
        self.known.join(&std::mem::take(&mut self.observed.near));
    }

    /// Comes to know what it has observed of other workgroups.
    fn acquire_far(&mut self) {
        self.known.join(&std::mem::take(&mut self.observed.far));
    }
}
