//! A decoded instruction.

use crate::float::Format;
use crate::meaning::{atomic::Atomic, scalar::Condition, vector::Meaning};

/// A register, numbered as in a source operand: scalars from 0, vectors from [`V0`].
pub type Register = usize;

pub const VCC: Register = 106;
/// RDNA4 starts a wave with its workgroup's y and z, its own number, and its workgroup's x in these.
pub const TTMP7: Register = 115;
pub const TTMP8: Register = 116;
pub const TTMP9: Register = 117;
pub const NULL: Register = 124;
pub const M0: Register = 125;
pub const EXEC: Register = 126;
pub const V0: Register = 256;

pub fn register_name(register: Register) -> String {
    match register {
        VCC => "vcc_lo".into(),
        107 => "vcc_hi".into(),
        108..NULL => format!("ttmp{}", register - 108),
        NULL => "null".into(),
        M0 => "m0".into(),
        EXEC => "exec_lo".into(),
        127 => "exec_hi".into(),
        V0.. => format!("v{}", register - V0),
        _ => format!("s{register}"),
    }
}

pub fn field(word: u32, low: u32, bits: u32) -> u32 {
    word >> low & ((1 << bits) - 1)
}

pub fn signed_field(word: u32, low: u32, bits: u32) -> i64 {
    i64::from((word << (32 - low - bits)) as i32 >> (32 - bits))
}

/// How an operand's bits are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u32),
    Signed(u32),
    /// Unsigned, but with a sign that `neg` and `abs` may change.
    Bits(u32),
    Float(Format),
    /// Two 16-bit floats, read together.
    HalfPair,
    /// A bit for each lane, in scalar registers.
    Mask,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Bits(bits) => bits,
            Self::Float(format) => format.bits(),
            Self::HalfPair => 32,
            Self::Mask => 1,
        }
    }

    /// The number that the low bits of `raw` stand for.
    pub fn extend(self, raw: u64) -> i128 {
        let unused = 64 - self.bits();
        match self {
            Self::Signed(_) => ((raw << unused) as i64 >> unused).into(),
            _ => (raw << unused >> unused).into(),
        }
    }

    pub fn saturate(self, value: i128) -> i128 {
        match self {
            Self::Signed(bits) => value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => value.clamp(0, (1 << self.bits()) - 1),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The first register and their number.
    Registers(Register, usize),
    Constant(u64),
    Scc,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub place: Place,
    pub ty: Type,
    /// A 16-bit operand lies in the upper half.
    pub high: bool,
    pub abs: bool,
    pub neg: bool,
}

impl Operand {
    pub fn new(place: Place, ty: Type) -> Self {
        Self { place, ty, high: false, abs: false, neg: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Control,
    Scalar,
    Vector,
    ScalarMemory,
    Lds,
    VectorMemory,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub bytes: u64,
    pub unit: Unit,
    pub action: Action,
    /// Every register that it names or implies, but for `exec` as the set of active lanes.
    pub reads: Vec<Register>,
    pub writes: Vec<Register>,
    pub traits: Traits,
}

/// What the hazard rules need to know.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    pub transcendental: bool,
    pub permlane: bool,
    /// The registers that it reads as a lane mask.
    pub mask: Option<Register>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Control(Control),
    Scalar(ScalarOperation),
    /// Operations that all read before any writes: one, or the halves of a packed, dual or swapping instruction.
    Vector(Vec<VectorOperation>),
    /// A float operation on scalar registers, done once whichever lanes are on.
    Uniform(VectorOperation),
    /// Reads the given lane, or the first active one.
    ReadLane {
        to: Place,
        from: Register,
        lane: Option<Place>,
    },
    WriteLane {
        to: Register,
        from: Place,
        lane: Place,
    },
    /// A move with `m0` added to the number of either register.
    MoveRelative {
        to: Place,
        from: Place,
        to_relative: bool,
        from_relative: bool,
    },
    ScalarLoad(ScalarLoad),
    Transfer(Transfer),
    Permute(Permute),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// `s_nop` or `v_nop`.
    Nop,
    /// Affects only timing.
    Hint,
    Clause(u32),
    Wait(Counter, u32),
    WaitBoth([(Counter, u32); 2]),
    /// `s_waitcnt_depctr`, which RDNA4 calls `s_wait_alu`.
    WaitDependencies(u32),
    /// Sets four bits of the mode register from the given one.
    SetMode {
        low: u32,
        value: u32,
    },
    Branch {
        when: When,
        offset: i64,
    },
    /// Saves the next instruction's address, then jumps to `target` or by `offset`.
    Jump {
        link: Option<Place>,
        target: Option<Place>,
        offset: i64,
    },
    /// A signal and a wait in one.
    Barrier,
    SignalBarrier,
    WaitBarrier,
    Invalidate(Cache),
    /// `global_inv`, which empties the caches that serve less than the scope, and counts as a load.
    InvalidateWithin(Scope),
    /// `global_wb`, which counts as a store. Only the host can tell whether it ran.
    WriteBack,
    FreeVgprs,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Loads,
    Stores,
    Lds,
    Scalar,
    /// `lgkmcnt`, before RDNA4.
    LdsAndScalar,
}

/// The waves with which an access is coherent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    ComputeUnit,
    /// A shader engine, which holds all of a workgroup.
    Engine,
    /// The whole GPU, or more.
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cache {
    L0,
    L1,
    Scalar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    Zero(Place),
    NonZero(Place),
}

#[derive(Clone, Debug)]
pub struct ScalarOperation {
    pub evaluate: fn(i128, i128, i128) -> i128,
    pub sources: Vec<Operand>,
    pub result: Operand,
    pub condition: Condition,
    /// Receives the value that the result replaces.
    pub saved: Option<Place>,
    /// Receives the result too.
    pub copy: Option<Place>,
}

#[derive(Clone, Debug)]
pub struct VectorOperation {
    pub meaning: Meaning,
    pub sources: Vec<Operand>,
    /// Absent from a comparison.
    pub result: Option<Operand>,
    /// Receives a comparison's or a carry's bits.
    pub flags: Option<Place>,
    pub clamp: bool,
    pub output_modifier: u32,
    pub always_flushes: bool,
    pub shuffle: Option<Shuffle>,
}

/// Takes the first source from another lane.
#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub pattern: Pattern,
    pub fetch_inactive: bool,
    /// A lane without a source reads 0, instead of keeping its old result.
    pub zero_missing: bool,
    /// The lanes that may be written.
    pub enabled: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Dpp16(u32),
    Dpp8(u32),
    Rows {
        selectors: [Place; 2],
        cross: bool,
    },
    /// Each lane has its own selector.
    VariableRows {
        selector: Place,
        cross: bool,
    },
    SwapHalves,
}

#[derive(Clone, Copy, Debug)]
pub struct ScalarLoad {
    pub to: Register,
    pub bytes: usize,
    /// Whether a load of less than a word extends its sign.
    pub signed: bool,
    /// An address, or a buffer descriptor.
    pub base: Register,
    pub is_buffer: bool,
    pub scalar_offset: Place,
    pub offset: i64,
    pub coherent: bool,
}

/// A load, store or atomic in each active lane.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub address: Address,
    pub movement: Movement,
    pub bytes: usize,
    /// One access, or the two of a `2addr` instruction.
    pub parts: Vec<Part>,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub offset: i64,
    pub data: Register,
    pub result: Register,
}

#[derive(Clone, Copy, Debug)]
pub enum Address {
    Lds(Place),
    Global { vector: Place, scalar: Place },
    Scratch { vector: Place, scalar: Place },
    Buffer { descriptor: Register, index: Place, vector: Place, scalar: Place },
}

#[derive(Clone, Copy, Debug)]
pub enum Movement {
    /// `half` is whether a 16-bit result goes to the upper half; the other half is kept.
    Load {
        signed: bool,
        half: Option<bool>,
    },
    Store {
        high: bool,
    },
    /// `second` holds the value to compare with.
    Atomic {
        operation: Atomic,
        second: Option<Register>,
        returns: bool,
    },
}

/// An exchange between lanes through the LDS crossbar.
#[derive(Clone, Copy, Debug)]
pub struct Permute {
    pub to: Register,
    pub from: Register,
    pub offset: u32,
    pub route: Route,
    /// The size of the aligned runs of lanes that it stays within.
    pub span: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Swizzle,
    Push(Register),
    Pull(Register),
}
