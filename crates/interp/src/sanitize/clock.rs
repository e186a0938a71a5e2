//! Vector clocks that share their parts, so that a chain of any number of workgroups takes linear time and memory.
//!
//! A join only notes its two sides, since most clocks are never asked anything. A question turns the clock into a
//! persistent Patricia tree, whose merge skips the subtrees that both sides share.
//!
//! Once memory has run out, clocks stop growing and give wrong answers. The dispatch then fails at its next step.

use std::cell::RefCell;
use std::rc::Rc;

use crate::headroom;

/// A time for each class of access.
pub(super) type Times = [u32; 3];

/// Maps keys to times; a key that it lacks has times of 0.
#[derive(Clone, Default)]
pub(super) struct Clock(Option<Rc<Node>>);

struct Node(RefCell<State>);

enum State {
    Join([Rc<Node>; 2]),
    Known(Rc<Tree>),
    /// Only while it is dropped.
    Emptied,
}

enum Tree {
    Leaf {
        key: u64,
        times: Times,
    },
    /// The keys below agree with `prefix` above `bit`, and `bit` chooses their side.
    Branch {
        prefix: u64,
        bit: u64,
        sides: [Rc<Tree>; 2],
    },
}

fn allocate<T>(value: T) -> Option<Rc<T>> {
    headroom::for_small().ok().map(|()| Rc::new(value))
}

impl Clock {
    pub fn of(key: u64, times: Times) -> Clock {
        let leaf = allocate(Tree::Leaf { key, times });
        Clock(leaf.and_then(|leaf| allocate(Node(State::Known(leaf).into()))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_same(&self, other: &Clock) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Raises every time to at least the other's.
    pub fn join(&mut self, other: &Clock) {
        let Some(theirs) = &other.0 else { return };
        self.0 = match self.0.take() {
            Some(ours) if ours.plainly_covers(theirs) => Some(ours),
            Some(ours) if !theirs.plainly_covers(&ours) => allocate(Node(State::Join([ours, theirs.clone()]).into())),
            _ => Some(theirs.clone()),
        };
    }

    pub fn get(&self, key: u64) -> Times {
        let Some(root) = self.resolve() else { return [0; 3] };
        let mut tree = &*root;
        loop {
            match tree {
                Tree::Leaf { key: held, times } => return if *held == key { *times } else { [0; 3] },
                Tree::Branch { bit, sides, .. } => tree = &sides[usize::from(key & bit != 0)],
            }
        }
    }

    /// Carries out the joins that were put off, which frees their memory.
    pub fn compact(&self) {
        self.resolve();
    }

    fn resolve(&self) -> Option<Rc<Tree>> {
        let root = self.0.as_ref()?;
        if let Some(tree) = root.tree() {
            return Some(tree);
        }
        let mut pending = vec![root.clone()];
        while let Some(node) = pending.pop() {
            let sides = match &*node.0.borrow() {
                State::Join(sides) => sides.clone(),
                _ => continue,
            };
            match (sides[0].tree(), sides[1].tree()) {
                (Some(a), Some(b)) => *node.0.borrow_mut() = State::Known(merge(&a, &b)?),
                _ => {
                    headroom::reserve(&mut pending, 3).ok()?;
                    pending.extend([node].into_iter().chain(sides));
                }
            }
        }
        root.tree()
    }
}

impl Node {
    fn tree(&self) -> Option<Rc<Tree>> {
        if let State::Known(tree) = &*self.0.borrow() { Some(tree.clone()) } else { None }
    }

    fn plainly_covers(&self, other: &Rc<Node>) -> bool {
        std::ptr::eq(self, &**other)
            || matches!(&*self.0.borrow(), State::Join(sides) if sides.iter().any(|side| Rc::ptr_eq(side, other)))
    }

    /// Gives up the sides that nothing else holds.
    fn release_sides(&mut self, into: &mut Vec<Node>) {
        if let State::Join(sides) = std::mem::replace(self.0.get_mut(), State::Emptied) {
            for orphan in sides.into_iter().filter_map(Rc::into_inner) {
                // Better a leak than an abort.
                if into.try_reserve(1).is_ok() { into.push(orphan) } else { std::mem::forget(orphan) }
            }
        }
    }
}

impl Drop for Node {
    /// A chain of joins is as long as the dispatch, so this must not recurse.
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.release_sides(&mut orphans);
        while let Some(mut orphan) = orphans.pop() {
            orphan.release_sides(&mut orphans);
        }
    }
}

impl Tree {
    /// A key's bits above the branching bit, and that bit, which is 0 for a leaf.
    fn span(&self) -> (u64, u64) {
        match *self {
            Tree::Leaf { key, .. } => (key, 0),
            Tree::Branch { prefix, bit, .. } => (prefix, bit),
        }
    }

    fn has_sides(&self, wanted: &[Rc<Tree>; 2]) -> bool {
        matches!(self, Tree::Branch { sides, .. } if Rc::ptr_eq(&sides[0], &wanted[0]) && Rc::ptr_eq(&sides[1], &wanted[1]))
    }
}

/// Gives back one of its operands wherever that covers the other. It recurses at most once for each bit of a key.
fn merge(a: &Rc<Tree>, b: &Rc<Tree>) -> Option<Rc<Tree>> {
    if Rc::ptr_eq(a, b) {
        return Some(a.clone());
    }
    let (wide, narrow) = if a.span().1 > b.span().1 { (a, b) } else { (b, a) };
    let ((prefix, bit), (key, narrow_bit)) = (wide.span(), narrow.span());
    let differing = (prefix ^ key).checked_ilog2().map_or(0, |highest| 1 << highest);
    if differing > bit {
        let sides = if key & differing == 0 { [narrow, wide] } else { [wide, narrow] };
        return allocate(Tree::Branch { prefix, bit: differing, sides: sides.map(Rc::clone) });
    }
    let sides = match (&**wide, &**narrow) {
        (Tree::Leaf { times: ours, .. }, Tree::Leaf { times: theirs, .. }) => {
            return match std::array::from_fn(|class| ours[class].max(theirs[class])) {
                times if times == *ours => Some(wide.clone()),
                times if times == *theirs => Some(narrow.clone()),
                times => allocate(Tree::Leaf { key, times }),
            };
        }
        (Tree::Branch { sides: ours, .. }, Tree::Branch { sides: theirs, .. }) if bit == narrow_bit => {
            [merge(&theirs[0], &ours[0])?, merge(&theirs[1], &ours[1])?]
        }
        (Tree::Branch { sides, .. }, _) if key & bit == 0 => [merge(narrow, &sides[0])?, sides[1].clone()],
        (Tree::Branch { sides, .. }, _) => [sides[0].clone(), merge(narrow, &sides[1])?],
        (Tree::Leaf { .. }, Tree::Branch { .. }) => unreachable!("a branch is wider than a leaf"),
    };
    let unchanged = [wide, narrow].into_iter().find(|tree| tree.has_sides(&sides));
    unchanged.cloned().or_else(|| allocate(Tree::Branch { prefix, bit, sides }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_agree_with_plain_vectors() {
        const KEYS: usize = 40;
        let key = |index: usize| (index as u64 % 5) << 32 | (index as u64 * 37 % 64);
        let mut state = 1u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        let mut clocks = vec![(Clock::default(), [[0; 3]; KEYS]); 12];
        for round in 1..4000 {
            let (to, index) = (below(clocks.len()), below(KEYS));
            let (other, plain) = if below(2) == 0 {
                clocks[below(clocks.len())].clone()
            } else {
                let times = [0; 3].map(|_| below(round) as u32);
                (Clock::of(key(index), times), std::array::from_fn(|at| if at == index { times } else { [0; 3] }))
            };
            let (clock, expected) = &mut clocks[to];
            clock.join(&other);
            expected.as_flattened_mut().iter_mut().zip(plain.as_flattened()).for_each(|(a, b)| *a = *b.max(a));
            match below(20) {
                0 => clocks[to] = (Clock::default(), [[0; 3]; KEYS]),
                1..4 => assert_eq!(std::array::from_fn(|index| clock.get(key(index))), *expected),
                _ => {}
            }
        }
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let chain = || {
            let mut clock = Clock::default();
            (0..100_000).for_each(|key| clock.join(&Clock::of(key % 4, [key as u32; 3])));
            clock
        };
        drop(chain());
        assert_eq!(chain().get(3), [99_999; 3]);
    }
}
