//! The VEX and EVEX instructions, one row each.

/// Which field holds each operand, result first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `reg, vvvv, rm`
    Binary,
    /// `reg, rm`
    Unary,
    /// `rm, reg`
    Store,
    /// `vvvv, rm`, with this number in `reg`.
    Digit(u8),
    /// `reg, vvvv, rm`, where `reg` is an input too.
    Accumulate,
    /// `reg, vvvv, rm`, and a fourth register in the immediate.
    Ternary,
}

/// How much a memory operand covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    None,
    /// The vector's length over this.
    Fraction(u8),
    Bytes(u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    /// The mnemonic: that of the VEX form, if there is one.
    pub name: &'static str,
    pub vex: bool,
    pub evex: bool,
    /// None, 66, F3 or F2.
    pub prefix: u8,
    /// 1 for 0F, 2 for 0F38 and 3 for 0F3A.
    pub map: u8,
    pub opcode: u8,
    pub vex_w: bool,
    pub evex_w: bool,
    pub form: Form,
    pub memory: Memory,
    /// The bytes that an embedded broadcast repeats, or 0 if there is none.
    pub element: u8,
    pub commutes: bool,
}

impl std::fmt::Debug for Encoding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

use Form::{Accumulate, Binary, Digit, Store, Ternary, Unary};
use Memory::{Bytes, Fraction};

const FULL: Memory = Fraction(1);
const HALF: Memory = Fraction(2);
const QUARTER: Memory = Fraction(4);
const REGISTER: Memory = Memory::None;

/// The W bit of the VEX and of the EVEX form, where there is one.
type Forms = (Option<bool>, Option<bool>);
const BOTH: Forms = (Some(false), Some(false));
const BOTH_W: Forms = (Some(true), Some(true));
/// Only the EVEX form sets W for its 64-bit elements.
const BOTH_Q: Forms = (Some(false), Some(true));
const VEX: Forms = (Some(false), None);
const VEX_W: Forms = (Some(true), None);
const EVEX: Forms = (None, Some(false));
const EVEX_W: Forms = (None, Some(true));

/// `code` is the prefix, the map and the opcode, a byte each.
const fn row(
    name: &'static str,
    forms: Forms,
    code: u32,
    form: Form,
    memory: Memory,
    element: u8,
    commutes: bool,
) -> Encoding {
    let [_, prefix, map, opcode] = code.to_be_bytes();
    Encoding {
        name,
        vex: forms.0.is_some(),
        evex: forms.1.is_some(),
        prefix: match prefix {
            0x66 => 1,
            0xf3 => 2,
            0xf2 => 3,
            _ => 0,
        },
        map,
        opcode,
        vex_w: matches!(forms.0, Some(true)),
        evex_w: matches!(forms.1, Some(true)),
        form,
        memory,
        element,
        commutes,
    }
}

macro_rules! table {
    ($($constant:ident $name:literal $forms:ident $code:literal $form:expr, $memory:expr, $element:literal $($commutes:ident)?;)*) => {
        $(pub static $constant: &Encoding =
            &row($name, $forms, $code, $form, $memory, $element, !stringify!($($commutes)?).is_empty());)*

        #[cfg(test)]
        pub static ALL: &[&Encoding] = &[$($constant,)*];
    };
}

table! {
    MOVUPS "vmovups" BOTH 0x000110 Unary, FULL, 0;
    MOVUPS_STORE "vmovups" BOTH 0x000111 Store, FULL, 0;
    MOVUPD_STORE "vmovupd" BOTH_Q 0x660111 Store, FULL, 0;
    MOVD "vmovd" BOTH 0x66016e Unary, Bytes(4), 0;
    MOVD_STORE "vmovd" BOTH 0x66017e Store, Bytes(4), 0;
    MOVQ "vmovq" BOTH_W 0x66016e Unary, Bytes(8), 0;
    MOVQ_STORE "vmovq" BOTH_W 0x66017e Store, Bytes(8), 0;
    BROADCASTSS "vbroadcastss" BOTH 0x660218 Unary, Bytes(4), 0;
    BROADCASTSD "vbroadcastsd" BOTH_Q 0x660219 Unary, Bytes(8), 0;
    BROADCAST128 "vbroadcastf128" VEX 0x66021a Unary, Bytes(16), 0;
    BROADCASTW "vpbroadcastw" BOTH 0x660279 Unary, Bytes(2), 0;
    BROADCAST_GENERAL "vpbroadcastd" EVEX 0x66027c Unary, REGISTER, 0;
    MASKMOVPS "vmaskmovps" VEX 0x66022c Binary, FULL, 0;
    PEXTRB "vpextrb" VEX 0x660314 Store, Bytes(1), 0;
    PEXTRW "vpextrw" VEX 0x660315 Store, Bytes(2), 0;
    PEXTRD "vpextrd" VEX 0x660316 Store, Bytes(4), 0;
    MASKMOVPS_STORE "vmaskmovps" VEX 0x66022e Store, FULL, 0;
    GATHERDPS "vgatherdps" BOTH 0x660292 Unary, Bytes(4), 0;
    SCATTERDPS "vscatterdps" EVEX 0x6602a2 Store, Bytes(4), 0;

    ADDPS "vaddps" BOTH 0x000158 Binary, FULL, 4 commutes;
    MULPS "vmulps" BOTH 0x000159 Binary, FULL, 4 commutes;
    SUBPS "vsubps" BOTH 0x00015c Binary, FULL, 4;
    MINPS "vminps" BOTH 0x00015d Binary, FULL, 4;
    DIVPS "vdivps" BOTH 0x00015e Binary, FULL, 4;
    MAXPS "vmaxps" BOTH 0x00015f Binary, FULL, 4;
    SQRTPS "vsqrtps" BOTH 0x000151 Unary, FULL, 4;
    CMPPS "vcmpps" BOTH 0x0001c2 Binary, FULL, 4;
    ROUNDPS "vroundps" BOTH 0x660308 Unary, FULL, 4;
    RSQRTPS "vrsqrtps" VEX 0x000152 Unary, FULL, 0;
    RSQRT14PS "vrsqrt14ps" EVEX 0x66024e Unary, FULL, 4;
    ADDPD "vaddpd" BOTH_Q 0x660158 Binary, FULL, 8 commutes;
    MULPD "vmulpd" BOTH_Q 0x660159 Binary, FULL, 8 commutes;
    SUBPD "vsubpd" BOTH_Q 0x66015c Binary, FULL, 8;
    MINPD "vminpd" BOTH_Q 0x66015d Binary, FULL, 8;
    DIVPD "vdivpd" BOTH_Q 0x66015e Binary, FULL, 8;
    MAXPD "vmaxpd" BOTH_Q 0x66015f Binary, FULL, 8;
    SQRTPD "vsqrtpd" BOTH_Q 0x660151 Unary, FULL, 8;
    CMPPD "vcmppd" BOTH_Q 0x6601c2 Binary, FULL, 8;
    ROUNDPD "vroundpd" BOTH_Q 0x660309 Unary, FULL, 8;
    FMADD132PS "vfmadd132ps" BOTH 0x660298 Accumulate, FULL, 4;
    FMADD132PD "vfmadd132pd" BOTH_W 0x660298 Accumulate, FULL, 8;

    PADDD "vpaddd" BOTH 0x6601fe Binary, FULL, 4 commutes;
    PADDQ "vpaddq" BOTH_Q 0x6601d4 Binary, FULL, 8 commutes;
    PSUBD "vpsubd" BOTH 0x6601fa Binary, FULL, 4;
    PSUBW "vpsubw" BOTH 0x6601f9 Binary, FULL, 0;
    PMULLD "vpmulld" BOTH 0x660240 Binary, FULL, 4 commutes;
    PMULUDQ "vpmuludq" BOTH_Q 0x6601f4 Binary, FULL, 8 commutes;
    PMULDQ "vpmuldq" BOTH_Q 0x660228 Binary, FULL, 8 commutes;
    PMADDWD "vpmaddwd" BOTH 0x6601f5 Binary, FULL, 0 commutes;
    PMADDUBSW "vpmaddubsw" BOTH 0x660204 Binary, FULL, 0;
    PMINSD "vpminsd" BOTH 0x660239 Binary, FULL, 4 commutes;
    PMINUD "vpminud" BOTH 0x66023b Binary, FULL, 4 commutes;
    PMAXSD "vpmaxsd" BOTH 0x66023d Binary, FULL, 4 commutes;
    PMAXUD "vpmaxud" BOTH 0x66023f Binary, FULL, 4 commutes;
    PAND "vpand" BOTH 0x6601db Binary, FULL, 4 commutes;
    PANDN "vpandn" BOTH 0x6601df Binary, FULL, 4;
    POR "vpor" BOTH 0x6601eb Binary, FULL, 4 commutes;
    PXOR "vpxor" BOTH 0x6601ef Binary, FULL, 4 commutes;
    PSLLD "vpslld" BOTH 0x660172 Digit(6), REGISTER, 0;
    PSRLD "vpsrld" BOTH 0x660172 Digit(2), REGISTER, 0;
    PSRAD "vpsrad" BOTH 0x660172 Digit(4), REGISTER, 0;
    PROLD "vprold" EVEX 0x660172 Digit(1), REGISTER, 0;
    PSLLW "vpsllw" BOTH 0x660171 Digit(6), REGISTER, 0;
    PSRLW "vpsrlw" BOTH 0x660171 Digit(2), REGISTER, 0;
    PSRAW "vpsraw" BOTH 0x660171 Digit(4), REGISTER, 0;
    PSLLVD "vpsllvd" BOTH 0x660247 Binary, FULL, 4;
    PSRLVD "vpsrlvd" BOTH 0x660245 Binary, FULL, 4;
    PSRAVD "vpsravd" BOTH 0x660246 Binary, FULL, 4;
    PROLVD "vprolvd" EVEX 0x660215 Binary, FULL, 4;
    PLZCNTD "vplzcntd" EVEX 0x660244 Unary, FULL, 4;

    PCMPEQD "vpcmpeqd" VEX 0x660176 Binary, FULL, 0 commutes;
    PCMPGTD "vpcmpgtd" VEX 0x660166 Binary, FULL, 0;
    PCMPD "vpcmpd" EVEX 0x66031f Binary, FULL, 4;
    PCMPUD "vpcmpud" EVEX 0x66031e Binary, FULL, 4;
    PTESTMD "vptestmd" EVEX 0x660227 Binary, FULL, 4 commutes;
    PMOVM2D "vpmovm2d" EVEX 0xf30238 Unary, REGISTER, 0;
    MOVMSKPS "vmovmskps" VEX 0x000150 Unary, REGISTER, 0;
    MOVMSKPD "vmovmskpd" VEX 0x660150 Unary, REGISTER, 0;
    TESTPS "vtestps" VEX 0x66020e Unary, FULL, 0;
    BLENDMPS "vblendmps" EVEX 0x660265 Binary, FULL, 4;
    BLENDMPD "vblendmpd" EVEX_W 0x660265 Binary, FULL, 8;
    BLENDVPS "vblendvps" VEX 0x66034a Ternary, FULL, 0;
    PBLENDD "vpblendd" VEX 0x660302 Binary, FULL, 0;

    PSHUFB "vpshufb" VEX 0x660200 Binary, FULL, 0;
    PSHUFD "vpshufd" BOTH 0x660170 Unary, FULL, 4;
    SHUFPS "vshufps" BOTH 0x0001c6 Binary, FULL, 4;
    UNPCKLPS "vunpcklps" BOTH 0x000114 Binary, FULL, 4;
    UNPCKHPS "vunpckhps" BOTH 0x000115 Binary, FULL, 4;
    PERMD "vpermd" BOTH 0x660236 Binary, FULL, 4;
    PERMT2D "vpermt2d" EVEX 0x66027e Accumulate, FULL, 4;
    PERMT2W "vpermt2w" EVEX_W 0x66027d Accumulate, FULL, 0;
    PERMI2W "vpermi2w" EVEX_W 0x660275 Accumulate, FULL, 0;
    PERMQ "vpermq" VEX_W 0x660300 Unary, FULL, 0;
    PERM2F128 "vperm2f128" VEX 0x660306 Binary, FULL, 0;
    INSERT128 "vinsertf128" BOTH 0x660318 Binary, Bytes(16), 0;
    INSERT256 "vinsertf32x8" EVEX 0x66031a Binary, Bytes(32), 0;
    EXTRACT128 "vextractf128" VEX 0x660319 Store, Bytes(16), 0;
    EXTRACT256 "vextractf32x8" EVEX 0x66031b Store, Bytes(32), 0;

    CVTDQ2PS "vcvtdq2ps" BOTH 0x00015b Unary, FULL, 4;
    CVTUDQ2PS "vcvtudq2ps" EVEX 0xf2017a Unary, FULL, 4;
    CVTTPS2DQ "vcvttps2dq" BOTH 0xf3015b Unary, FULL, 4;
    CVTTPS2UDQ "vcvttps2udq" EVEX 0x000178 Unary, FULL, 4;
    CVTDQ2PD "vcvtdq2pd" BOTH 0xf301e6 Unary, HALF, 4;
    CVTUDQ2PD "vcvtudq2pd" EVEX 0xf3017a Unary, HALF, 4;
    CVTTPD2DQ "vcvttpd2dq" BOTH_Q 0x6601e6 Unary, FULL, 8;
    CVTTPD2UDQ "vcvttpd2udq" EVEX_W 0x000178 Unary, FULL, 8;
    CVTPS2PD "vcvtps2pd" BOTH 0x00015a Unary, HALF, 4;
    CVTPD2PS "vcvtpd2ps" BOTH_Q 0x66015a Unary, FULL, 8;
    CVTPH2PS "vcvtph2ps" BOTH 0x660213 Unary, HALF, 0;
    CVTPS2PH "vcvtps2ph" BOTH 0x66031d Store, HALF, 0;
    PMOVZXBD "vpmovzxbd" BOTH 0x660231 Unary, QUARTER, 0;
    PMOVSXBD "vpmovsxbd" BOTH 0x660221 Unary, QUARTER, 0;
    PMOVZXWD "vpmovzxwd" BOTH 0x660233 Unary, HALF, 0;
    PMOVSXWD "vpmovsxwd" BOTH 0x660223 Unary, HALF, 0;
    PMOVDB "vpmovdb" EVEX 0xf30231 Store, QUARTER, 0;
    PMOVDW "vpmovdw" EVEX 0xf30233 Store, HALF, 0;

    KAND "kandw" VEX 0x000141 Binary, REGISTER, 0;
    KANDN "kandnw" VEX 0x000142 Binary, REGISTER, 0;
    KOR "korw" VEX 0x000145 Binary, REGISTER, 0;
    KXOR "kxorw" VEX 0x000147 Binary, REGISTER, 0;
    KORTEST "kortestw" VEX 0x000198 Unary, REGISTER, 0;
    KMOV "kmovw" VEX 0x000190 Unary, Bytes(2), 0;
    KMOV_STORE "kmovw" VEX 0x000191 Store, Bytes(2), 0;
    KMOV_FROM_GENERAL "kmovw" VEX 0x000192 Unary, REGISTER, 0;
    KMOV_TO_GENERAL "kmovw" VEX 0x000193 Unary, REGISTER, 0;
    KSHIFTR "kshiftrw" VEX_W 0x660330 Unary, REGISTER, 0;
    KSHIFTL "kshiftlw" VEX_W 0x660332 Unary, REGISTER, 0;

    SHLX "shlx" VEX 0x6602f7 Binary, Bytes(4), 0;
    SHRX "shrx" VEX 0xf202f7 Binary, Bytes(4), 0;
    SARX "sarx" VEX 0xf302f7 Binary, Bytes(4), 0;
    PDEP "pdep" VEX 0xf202f5 Binary, Bytes(4), 0;
    BLSR "blsr" VEX 0x0002f3 Digit(1), Bytes(4), 0;
}

/// Which operands of a fused multiply-add are multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// `reg * rm + vvvv`
    RegTimesRm,
    /// `vvvv * reg + rm`
    RegTimesVvvv,
    /// `vvvv * rm + reg`
    VvvvTimesRm,
}

/// The type of a float instruction's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    pub fn pick<T>(self, single: T, double: T) -> T {
        if self == Precision::Single { single } else { double }
    }
}

/// The terms of a fused multiply-add that are negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Negated {
    pub product: bool,
    pub addend: bool,
}

impl Negated {
    pub const NEITHER: Negated = Negated { product: false, addend: false };
    pub const PRODUCT: Negated = Negated { product: true, addend: false };
}

/// One of the 24 fused multiply-adds, which differ from the table's two only in their opcodes.
pub fn fused(precision: Precision, order: Order, negated: Negated) -> Encoding {
    let first = precision.pick(FMADD132PS, FMADD132PD);
    let opcode = first.opcode + 16 * order as u8 + 4 * u8::from(negated.product) + 2 * u8::from(negated.addend);
    Encoding { opcode, ..*first }
}
