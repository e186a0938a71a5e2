//! Instructions as they lie in the module.

use spirv::Op as Spv;

use crate::error::{Error, Result, invalid, unsupported};

pub(crate) type Id = u32;

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub op: Spv,
    pub operands: &'a [u32],
    /// The offset in the module, in words.
    pub at: u32,
}

impl<'a> Instruction<'a> {
    #[inline]
    pub fn decode(words: &'a [u32], at: u32) -> Result<Self> {
        let start = at as usize;
        let head = words.get(start).copied().unwrap_or(0);
        let Some(operands) = words.get(start + 1..start + (head >> 16) as usize) else {
            return Err(invalid!("an instruction is cut short"));
        };
        let op = opcode(head & 0xffff).ok_or_else(|| unsupported!("opcode {} is unknown", head & 0xffff))?;
        Ok(Instruction { op, operands, at })
    }

    /// The offset of the next instruction.
    #[inline]
    pub fn end(&self) -> u32 {
        self.at + 1 + self.operands.len() as u32
    }

    /// The operands that may be pointers, for the instructions that can take a logical one.
    pub fn pointer_operands(&self) -> &'a [Id] {
        let (start, count) = match self.op {
            Spv::Store | Spv::CopyMemory => (0, 2),
            Spv::AtomicStore | Spv::ReturnValue => (0, 1),
            Spv::Load | Spv::CopyObject | Spv::ArrayLength => (2, 1),
            Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => (2, 2),
            Spv::Select | Spv::FunctionCall | Spv::Variable => (3, usize::MAX),
            Spv::Phi | Spv::CompositeConstruct => (2, usize::MAX),
            Spv::CompositeInsert => (2, 1),
            Spv::ExtInst if self.may_write_through_operand() => (5, 1),
            op if is_access_chain(op) || is_atomic(op) => (2, 1),
            _ => (0, 0),
        };
        let rest = self.operands.get(start..).unwrap_or_default();
        &rest[..count.min(rest.len())]
    }

    fn may_write_through_operand(&self) -> bool {
        use spirv::GlslStd450Op::{Frexp, Modf};
        matches!(*self.operands, [_, _, _, number, _, _] if number == Modf as u32 || number == Frexp as u32)
    }
}

/// `Spv::from_u32` searches a long list of ranges, so the usual opcodes are tried first, which takes one look-up.
#[inline]
fn opcode(number: u32) -> Option<Spv> {
    macro_rules! usual {
        ($($op:ident)*) => {
            match number {
                $(_ if number == Spv::$op as u32 => Some(Spv::$op),)*
                _ => Spv::from_u32(number),
            }
        };
    }
    usual! {
        Name MemberName Line Decorate MemberDecorate TypeInt TypeVector TypeStruct TypePointer Constant Variable
        Load Store AccessChain CompositeConstruct CompositeExtract ExtInst Bitcast IAdd ISub IMul FAdd FSub FMul
        ULessThan SLessThan Phi LoopMerge SelectionMerge Label Branch BranchConditional
    }
}

pub(crate) fn is_access_chain(op: Spv) -> bool {
    matches!(op, Spv::AccessChain | Spv::InBoundsAccessChain | Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain)
}

pub(crate) fn is_atomic(op: Spv) -> bool {
    (Spv::AtomicLoad as u32..=Spv::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Spv::AtomicFAddEXT | Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT)
}

/// The first `N` operands, and the rest.
#[inline]
pub(crate) fn split<const N: usize>(operands: &[u32]) -> Result<([u32; N], &[u32])> {
    operands.split_first_chunk().map(|(first, rest)| (*first, rest)).ok_or_else(too_few_operands)
}

/// The first `N` operands.
#[inline]
pub(crate) fn first<const N: usize>(operands: &[u32]) -> Result<[u32; N]> {
    Ok(split(operands)?.0)
}

#[cold]
fn too_few_operands() -> Error {
    invalid!("an instruction has too few operands")
}

/// The bytes of the string at the start of `words`.
pub(crate) fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

pub(crate) fn string(words: &[u32]) -> String {
    let mut bytes = Vec::with_capacity(words.len() * 4);
    bytes.extend(string_bytes(words));
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// The bits of a literal number, whose low word comes first.
pub(crate) fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}

/// The error for an instruction that compute kernels can't use here, which names the feature.
#[cold]
pub(crate) fn refusal(op: Spv) -> Error {
    const FEATURES: [(&[&str], &str); 9] = [
        (&["Image", "Sampler", "FragmentFetch", "FragmentMask"], "images and samplers"),
        (&["CooperativeMatrix"], "cooperative matrices"),
        (&["CooperativeVector", "VectorId"], "cooperative vectors"),
        (&["Tensor"], "tensors"),
        (&["Ray", "AccelerationStructure", "HitObject"], "ray queries and ray tracing"),
        (&["DPd", "Fwidth"], "derivatives"),
        (&["Kill", "TerminateInvocation", "HelperInvocation", "Emit", "Primitive"], "graphics stages"),
        (&["Untyped"], "untyped pointers"),
        (&["Clock"], "shader clocks"),
    ];
    let name = format!("{op:?}");
    match FEATURES.iter().find(|(parts, _)| parts.iter().any(|part| name.contains(part))) {
        Some((_, feature)) => unsupported!("{feature} are not supported (Op{name})"),
        None => unsupported!("Op{name} is not supported here"),
    }
}
