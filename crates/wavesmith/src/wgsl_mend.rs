//! Corrects the SPIR-V that naga writes.

use std::collections::HashMap;

use spirv::Op;

const HEADER_WORDS: usize = 5;

/// naga extends an integer by the result's signedness, so that `i64(u32)` can be negative. WGSL keeps the value, which
/// means extending by the operand's.
pub(crate) fn mend_extensions(words: &mut [u32]) {
    let mut signed_types = HashMap::new();
    let mut signed_values = HashMap::new();
    let mut rest = &mut words[HEADER_WORDS..];
    while let Some(&first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at_mut(first as usize >> 16);
        match (Op::from_u32(first & 0xffff), &*instruction) {
            (Some(Op::TypeInt), &[_, id, _, signedness]) => signed_types.extend([(id, signedness == 1)]),
            (Some(Op::TypeVector), &[_, id, component, _]) => {
                signed_types.extend(signed_types.get(&component).map(|&signed| (id, signed)));
            }
            // After the types, an instruction that starts with one defines a value of that type.
            (op, &[_, ty, id, ..]) if let Some(&signed) = signed_types.get(&ty) => {
                signed_values.insert(id, signed);
                if matches!(op, Some(Op::SConvert | Op::UConvert))
                    && let Some(&from_signed) = signed_values.get(&instruction[3])
                {
                    instruction[0] = first & !0xffff | if from_signed { Op::SConvert } else { Op::UConvert } as u32;
                }
            }
            _ => {}
        }
    }
}
