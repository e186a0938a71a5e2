//! A type for each kind of number in the allocator, and tables that only the right kind can index.

use std::marker::PhantomData;
use std::ops::{Add, Index, IndexMut, Sub};

use crate::{BlockId, FileId, Location, Reg};

pub const MAX_FILES: usize = 8;
pub const MAX_REGISTERS: usize = 256;

/// A real register of the file that is being allocated. A [`Reg`] is a virtual one, which we call a *value*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register(pub u8);

impl Register {
    /// The register at a location of an operand that has been assigned, unless that is in memory.
    #[inline]
    pub fn at(location: Location) -> Option<Register> {
        if let Location::Register(number) = location { Some(Register(number as u8)) } else { None }
    }

    #[inline]
    pub fn above(self, distance: u8) -> Option<Register> {
        self.0.checked_add(distance).map(Register)
    }

    #[inline]
    pub fn below(self, distance: u8) -> Option<Register> {
        self.0.checked_sub(distance).map(Register)
    }

    #[inline]
    pub fn is_aligned(self, align: u8) -> bool {
        self.0.is_multiple_of(align)
    }

    /// The registers of a value of this width that starts here.
    #[inline]
    pub fn range(self, width: u8) -> impl Iterator<Item = Register> {
        (0..width).map(move |part| self + part)
    }
}

impl Add<u8> for Register {
    type Output = Register;

    #[inline]
    fn add(self, distance: u8) -> Register {
        Register(self.0 + distance)
    }
}

impl From<Register> for Location {
    #[inline]
    fn from(register: Register) -> Location {
        Location::Register(register.0.into())
    }
}

/// A spill slot of the file that is being allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub u32);

impl From<Slot> for Location {
    #[inline]
    fn from(slot: Slot) -> Location {
        Location::Slot(slot.0)
    }
}

/// A point in the program, in block order. A block has one for its phis, one for each instruction, and one at its end,
/// where the phis of its successors read their inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(pub u32);

impl Position {
    pub const ENTRY: Position = Position(0);
    pub const NOWHERE: Position = Position(u32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Add<u32> for Position {
    type Output = Position;

    #[inline]
    fn add(self, distance: u32) -> Position {
        Position(self.0 + distance)
    }
}

impl Sub for Position {
    type Output = u32;

    #[inline]
    fn sub(self, earlier: Position) -> u32 {
        self.0 - earlier.0
    }
}

/// When a value is next wanted in a register. Sooner is less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NextUse(pub u32);

impl NextUse {
    /// Never, or not before the current loop is over. The value may still be live, but then it is in its slot.
    pub const NEVER: NextUse = NextUse(u32::MAX);
    const FAR: u32 = 1 << 30;

    #[inline]
    pub fn at(position: Position) -> NextUse {
        NextUse(position.0)
    }

    /// A use that comes after every one that is made with [`NextUse::at`].
    #[inline]
    pub fn far(position: Position) -> NextUse {
        NextUse(NextUse::FAR + position.0)
    }

    #[inline]
    pub fn is_near(self) -> bool {
        self.0 < NextUse::FAR
    }

    #[inline]
    pub fn distance_from(self, position: Position) -> u32 {
        self.0.saturating_sub(position.0)
    }
}

/// Loops are numbered in the order of their headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoopId(pub u32);

impl LoopId {
    /// The whole program counts as the outermost loop.
    pub const PROGRAM: LoopId = LoopId(0);
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FileSet(u8);

impl FileSet {
    pub const ALL: FileSet = FileSet(u8::MAX);

    #[inline]
    pub fn insert(&mut self, file: FileId) {
        self.0 |= 1 << file.0;
    }

    #[inline]
    pub fn contains(self, file: FileId) -> bool {
        self.0 >> file.0 & 1 != 0
    }
}

/// What can index a [`Table`].
pub trait Key: Copy {
    fn index(self) -> usize;
}

macro_rules! keys {
    ($($key:ty),*) => {$(
        impl Key for $key {
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

keys!(Reg, BlockId, LoopId);

/// A `T` for each `K`.
pub struct Table<K, T> {
    pub rows: Vec<T>,
    key: PhantomData<K>,
}

impl<K: Key, T> Table<K, T> {
    /// `None` for [`Reg::UNDEFINED`].
    #[inline]
    pub fn get(&self, key: K) -> Option<&T> {
        self.rows.get(key.index())
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut T> {
        self.rows.get_mut(key.index())
    }
}

impl<K, T> From<Vec<T>> for Table<K, T> {
    fn from(rows: Vec<T>) -> Self {
        Table { rows, key: PhantomData }
    }
}

impl<K: Key, T> Index<K> for Table<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        &self.rows[key.index()]
    }
}

impl<K: Key, T> IndexMut<K> for Table<K, T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut T {
        &mut self.rows[key.index()]
    }
}

/// A `T` for each register that a file can have, so that indexing needs no check.
pub struct PerRegister<T>([T; MAX_REGISTERS]);

impl<T: Copy> PerRegister<T> {
    pub fn filled(with: T) -> Self {
        PerRegister([with; MAX_REGISTERS])
    }
}

impl<T> Index<Register> for PerRegister<T> {
    type Output = T;

    #[inline]
    fn index(&self, register: Register) -> &T {
        &self.0[usize::from(register.0)]
    }
}

impl<T> IndexMut<Register> for PerRegister<T> {
    #[inline]
    fn index_mut(&mut self, register: Register) -> &mut T {
        &mut self.0[usize::from(register.0)]
    }
}
