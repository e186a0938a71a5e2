//! Corrects the SPIR-V that naga writes.

use std::collections::HashMap;

use spirv::Op;
use wavesmith_spirv::{HEADER_WORDS, instruction_head, instructions};

/// naga extends an integer by the result's signedness, so that `i64(u32)` can be negative. WGSL keeps the value, which
/// means extending by the operand's.
pub(crate) fn mend_extensions(words: &mut [u32]) {
    let mut signed_types = HashMap::new();
    let mut signed_values = HashMap::new();
    let (mut at, mut new_heads) = (HEADER_WORDS, Vec::new());
    for (op, instruction) in instructions(words) {
        match (op, instruction) {
            (Some(Op::TypeInt), &[_, id, _, signedness]) => signed_types.extend([(id, signedness == 1)]),
            (Some(Op::TypeVector), &[_, id, component, _]) => {
                signed_types.extend(signed_types.get(&component).map(|&signed| (id, signed)));
            }
            // After the types, an instruction that starts with one defines a value of that type.
            (op, &[_, ty, id, ref operands @ ..]) if let Some(&signed) = signed_types.get(&ty) => {
                signed_values.insert(id, signed);
                if let (Some(Op::SConvert | Op::UConvert), [operand]) = (op, operands)
                    && let Some(&from_signed) = signed_values.get(operand)
                {
                    new_heads.push((at, instruction_head(if from_signed { Op::SConvert } else { Op::UConvert }, 3)));
                }
            }
            _ => {}
        }
        at += instruction.len();
    }
    for (at, head) in new_heads {
        words[at] = head;
    }
}
