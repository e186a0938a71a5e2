//! The operations, one table row each, and their attributes.

/// How an operation may be moved, merged or dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Has no place in the control flow.
    Floating,
    /// A function of its operands and the invocation. Never traps, so it may run anywhere.
    Pure,
    /// Depends on memory or on which lanes are active. May be dropped when unused, unless it is volatile.
    Pinned,
    /// Changes memory or orders it.
    Effect,
    /// A marker, branch or parameter.
    Control,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $arity:literal $class:ident $($commutes:ident)?;)*) => {
        /// An operation. Unless a row says otherwise, operands have the result's type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op,)*];

            pub const fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($name,)*];
                NAMES[self as usize]
            }

            /// The number of operands held in the instruction itself; branch arguments are in a list.
            #[inline]
            pub const fn arity(self) -> usize {
                const ARITIES: &[u8] = &[$($arity,)*];
                ARITIES[self as usize] as usize
            }

            #[inline]
            pub const fn class(self) -> Class {
                const CLASSES: &[Class] = &[$(Class::$class,)*];
                CLASSES[self as usize]
            }

            /// Whether the first two operands may be exchanged.
            #[inline]
            pub const fn commutes(self) -> bool {
                const COMMUTES: &[bool] = &[$(!stringify!($($commutes)?).is_empty(),)*];
                COMMUTES[self as usize]
            }
        }
    };
}

operations! {
    /// A hole that a pass left.
    Nop "nop" 0 Floating;
    Const "const" 0 Floating;
    /// The region whose index is the immediate.
    Region "region" 0 Floating;
    /// The i32 [`Builtin`] in `aux`.
    Builtin "builtin" 0 Pure;
    /// The i32 length in bytes of a buffer region.
    Length "length" 1 Pure;
    Copy "copy" 1 Pure;

    Add "add" 2 Pure commutes;
    Sub "sub" 2 Pure;
    Mul "mul" 2 Pure commutes;
    UMulHi "umulhi" 2 Pure commutes;
    SMulHi "smulhi" 2 Pure commutes;
    /// Division by zero gives all ones.
    UDiv "udiv" 2 Pure;
    /// Division by zero gives -1, and `MIN / -1` gives `MIN`.
    SDiv "sdiv" 2 Pure;
    /// The remainder by zero is the dividend.
    URem "urem" 2 Pure;
    /// Takes the dividend's sign. The remainder by zero is the dividend.
    SRem "srem" 2 Pure;
    /// `And`, `Or` and `Xor` also take booleans.
    And "and" 2 Pure commutes;
    Or "or" 2 Pure commutes;
    Xor "xor" 2 Pure commutes;
    /// The amount of a shift or rotation is an i32, taken modulo the width.
    Shl "shl" 2 Pure;
    LShr "lshr" 2 Pure;
    AShr "ashr" 2 Pure;
    Rotl "rotl" 2 Pure;
    UMin "umin" 2 Pure commutes;
    UMax "umax" 2 Pure commutes;
    SMin "smin" 2 Pure commutes;
    SMax "smax" 2 Pure commutes;
    Popcount "popcount" 1 Pure;
    /// Leading zeros; the width for 0.
    Clz "clz" 1 Pure;
    /// Trailing zeros; the width for 0.
    Ctz "ctz" 1 Pure;
    BitReverse "bitreverse" 1 Pure;
    /// The i32 dot product of the four bytes of two i32. Bit N of `aux` says that operand N's bytes are signed.
    Dot4 "dot4" 2 Pure;

    /// Comparisons take two integers, or two floats, of one type and give a boolean.
    Eq "eq" 2 Pure commutes;
    Ne "ne" 2 Pure commutes;
    ULt "ult" 2 Pure;
    ULe "ule" 2 Pure;
    SLt "slt" 2 Pure;
    SLe "sle" 2 Pure;
    FEq "feq" 2 Pure commutes;
    /// True if either operand is NaN; the other float comparisons are then false.
    FNe "fne" 2 Pure commutes;
    FLt "flt" 2 Pure;
    FLe "fle" 2 Pure;
    /// The second operand if the first, a boolean, holds; otherwise the third.
    Select "select" 3 Pure;

    /// Float arithmetic rounds to nearest even and keeps denormals.
    FAdd "fadd" 2 Pure commutes;
    FSub "fsub" 2 Pure;
    FMul "fmul" 2 Pure commutes;
    FDiv "fdiv" 2 Pure;
    /// `a * b + c`, rounded once.
    Fma "fma" 3 Pure commutes;
    FNeg "fneg" 1 Pure;
    FAbs "fabs" 1 Pure;
    /// `FMin` and `FMax` prefer a number to NaN, and put -0 below +0.
    FMin "fmin" 2 Pure commutes;
    FMax "fmax" 2 Pure commutes;
    Sqrt "sqrt" 1 Pure;
    /// `1 / sqrt(a)`, rounded after each step.
    Rsqrt "rsqrt" 1 Pure;
    /// `Exp2` to `CosTurns` are a GPU's estimates on f32, which may flush denormals. Only maths for such a target
    /// makes them.
    Exp2 "exp2" 1 Pure;
    Log2 "log2" 1 Pure;
    /// The sine of `2 * pi * a`.
    SinTurns "sin_turns" 1 Pure;
    CosTurns "cos_turns" 1 Pure;
    Floor "floor" 1 Pure;
    Ceil "ceil" 1 Pure;
    RoundZero "roundzero" 1 Pure;
    RoundEven "roundeven" 1 Pure;

    /// Conversions take an operand of another type. Booleans convert through `Select` and `Ne`.
    Zext "zext" 1 Pure;
    Sext "sext" 1 Pure;
    Trunc "trunc" 1 Pure;
    FConvert "fconvert" 1 Pure;
    SToF "stof" 1 Pure;
    UToF "utof" 1 Pure;
    /// `FToS` and `FToU` round toward zero and saturate; NaN gives 0.
    FToS "ftos" 1 Pure;
    FToU "ftou" 1 Pure;
    Bitcast "bitcast" 1 Pure;
    /// The i64 made of a low and a high i32.
    Pair "pair" 2 Pure;
    /// The low i32 of an i64. `Trunc` from i64 to i32 is built as this.
    Low "low" 1 Pure;
    High "high" 1 Pure;
    /// The f32 equal to the f16 in the low 16 bits of an i32. Only legalisation makes this and `FloatToHalf`.
    HalfToFloat "half_to_float" 1 Pure;
    /// The bits of the f16 nearest to an f32, zero-extended to an i32.
    FloatToHalf "float_to_half" 1 Pure;

    /// `(base, offset)` and a displacement in the immediate. The base is a region or an i64 device address. The i32
    /// offset plus the displacement wraps at 2^32, and a load that is not wholly inside its region gives 0.
    /// Memory holds no booleans, except in private regions. A load or a store has a [`Width`] in `aux`.
    Load "load" 2 Pinned;
    /// `(base, offset, value)` and a displacement. Does nothing outside the region.
    Store "store" 3 Effect;
    /// `(base, offset, value)`, a displacement, and an [`AtomicOp`] in `aux`. Gives the old value.
    Atomic "atomic" 3 Effect;
    /// `(base, offset, value, expected)` on integers, with no displacement. Gives the old value.
    ///
    /// With a narrow [`Width`] in `aux`, only the low bits of each i32 are the memory's. The result's other bits are the
    /// target's own affair: the exchange happened if the whole result equals `expected`, and the next attempt must have
    /// those bits in both operands. AMD's GPUs, which exchange only words, keep the rest of the word there.
    CompareExchange "compare_exchange" 4 Effect;
    /// Waits for every invocation of the workgroup that has not finished, and orders all memory among them.
    Barrier "barrier" 0 Effect;
    /// Orders memory within the [`Scope`] in `aux`. It releases, and most also [acquire](crate::Inst::acquires).
    Fence "fence" 0 Effect;
    /// Lets the workgroup's next wave run. Only workgroup lowering makes it.
    Yield "yield" 0 Effect;

    /// The i32 whose bit N is set if lane `32 * immediate + N` is active and its boolean holds.
    Ballot "ballot" 1 Pinned;
    /// The number in the lane that the i32 second operand names, modulo the subgroup size. An inactive lane gives
    /// an arbitrary value.
    Shuffle "shuffle" 2 Pinned;
    /// The number in the lowest active lane.
    ReadFirst "read_first" 1 Pinned;
    /// Combines the numbers in the active lanes with the operation in `aux`, within each aligned cluster of as many
    /// lanes as the immediate says, a power of two up to the subgroup size.
    Reduce "reduce" 1 Pinned;
    /// Combines the active lanes up to this one with the operation in `aux`.
    InclusiveScan "inclusive_scan" 1 Pinned;
    ExclusiveScan "exclusive_scan" 1 Pinned;
    /// True only if the boolean holds in every active lane. It chooses between two forms of the same work, so a target
    /// may say false when in doubt, and may ask a wave of any width. Only lowering for a CPU makes it.
    All "all" 1 Pinned;
    /// Whether every lane of the wave is active. Only lowering for a CPU makes it.
    Whole "whole" 0 Pinned;
    /// True in the active lanes and false in the others. Only lowering for a target that computes every lane makes it.
    Active "active" 0 Pinned;

    Block "block" 0 Control;
    If "if" 1 Control;
    /// Closes a `Block` or an `If`.
    End "end" 0 Control;
    Break "break" 0 Control;
    /// Has a [`LoopHint`] in `aux`.
    Loop "loop" 0 Control;
    /// Closes a `Loop`, and is its only back edge.
    Continue "continue" 0 Control;
    /// Follows a `Loop`, or a `Block`'s `End`. The immediate is its position among the arguments.
    Param "param" 0 Control;
}

impl Op {
    pub const fn is_comparison(self) -> bool {
        self as u8 >= Op::Eq as u8 && self as u8 <= Op::FLe as u8
    }

    /// Whether only some targets have it, and they round it as they please.
    pub const fn is_estimate(self) -> bool {
        matches!(self, Op::Exp2 | Op::Log2 | Op::SinTurns | Op::CosTurns)
    }

    /// Whether the first two operands are a base and an offset.
    pub const fn is_access(self) -> bool {
        matches!(self, Op::Load | Op::Store | Op::Atomic | Op::CompareExchange)
    }

    /// Whether the result depends on other lanes, or on which of them are active.
    pub const fn is_subgroup(self) -> bool {
        self as u8 >= Op::Ballot as u8 && self as u8 <= Op::Active as u8
    }

    /// Whether the instruction carries a list of arguments.
    #[inline]
    pub const fn has_list(self) -> bool {
        matches!(self, Op::Break | Op::Loop | Op::Continue)
    }
}

macro_rules! attribute {
    ($(#[$doc:meta])* $kind:ident { $($(#[$variant_doc:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind { $($(#[$variant_doc])* $variant,)* }

        impl $kind {
            /// Indexed by an instruction's `aux`.
            pub const ALL: &[$kind] = &[$($kind::$variant,)*];

            pub const fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

attribute! {
    /// What an invocation knows about its place. Subgroups are consecutive ranges of the local index.
    Builtin {
        LocalX "local_x",
        LocalY "local_y",
        LocalZ "local_z",
        GroupX "group_x",
        GroupY "group_y",
        GroupZ "group_z",
        GroupCountX "group_count_x",
        GroupCountY "group_count_y",
        GroupCountZ "group_count_z",
        LocalIndex "local_index",
        Subgroup "subgroup",
        Lane "lane",
        /// After workgroup lowering, one call runs the workgroups from `GroupX` up to this.
        GroupEndX "group_end_x",
    }
}

attribute! {
    /// How an atomic combines memory with its operand.
    AtomicOp {
        Exchange "exchange",
        Add "add",
        And "and",
        Or "or",
        Xor "xor",
        UMin "umin",
        UMax "umax",
        SMin "smin",
        SMax "smax",
        FAdd "fadd",
        FMin "fmin",
        FMax "fmax",
    }
}

attribute! {
    /// How much memory a load, a store or a compare-exchange touches. All but `Full` go with an i32, which a load
    /// extends and a store truncates; only legalisation makes them.
    Width {
        /// As much as the value's type.
        Full "full",
        U8 "u8",
        S8 "s8",
        U16 "u16",
        S16 "s16",
    }
}

attribute! {
    /// The invocations among which a fence orders memory.
    Scope {
        Subgroup "subgroup",
        Workgroup "workgroup",
        Device "device",
    }
}

attribute! {
    /// What the source asked for a loop.
    LoopHint {
        None "none",
        Unroll "unroll",
        DontUnroll "dont_unroll",
    }
}

/// Liberties that a float operation allows, and constraints on a memory access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub u8);

impl Flags {
    pub const NONE: Flags = Flags(0);
    /// May be fused with a neighbour that also allows it. A division may become multiply-adds that are within one ulp,
    /// and exact where the type holds the quotient.
    pub const CONTRACT: Flags = Flags(1);
    pub const REASSOCIATE: Flags = Flags(2);
    /// Operands and result may be assumed not to be NaN.
    pub const NO_NAN: Flags = Flags(4);
    pub const NO_INFINITY: Flags = Flags(8);
    /// The sign of a zero result does not matter.
    pub const NO_SIGNED_ZERO: Flags = Flags(16);
    /// Need only meet Vulkan's precision, so reciprocals and refined hardware estimates will do.
    pub const APPROXIMATE: Flags = Flags(32);
    /// An atomic, volatile or coherent load or store: never dropped, merged or hoisted.
    pub const VOLATILE: Flags = Flags(64);
    /// An access that seldom runs, so that its code should be short rather than fast.
    pub const RARE: Flags = Flags(128);

    pub const NAMED: [(Flags, &str); 8] = [
        (Flags::CONTRACT, "contract"),
        (Flags::REASSOCIATE, "reassociate"),
        (Flags::NO_NAN, "no_nan"),
        (Flags::NO_INFINITY, "no_infinity"),
        (Flags::NO_SIGNED_ZERO, "no_signed_zero"),
        (Flags::APPROXIMATE, "approximate"),
        (Flags::VOLATILE, "volatile"),
        (Flags::RARE, "rare"),
    ];

    #[inline]
    pub const fn has(self, all: Flags) -> bool {
        self.0 & all.0 == all.0
    }

    #[must_use]
    pub const fn without(self, these: Flags) -> Flags {
        Flags(self.0 & !these.0)
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl std::ops::BitAnd for Flags {
    type Output = Flags;

    fn bitand(self, other: Flags) -> Flags {
        Flags(self.0 & other.0)
    }
}
