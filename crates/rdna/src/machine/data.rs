//! The kernel's constant data, which follow its code.

use super::elf::text_words;
use super::encode::{encode, issues};
use super::layout::branches;
use super::{Block, Generation, Inst, Isa, Op, Operand};

/// Holds the place of the distance to the data, until the code is laid out.
const UNLINKED: u32 = 0x7fff_fff0;

/// The instructions that put the data's address in the pair that starts at `first`. A kernel has them at most once.
pub fn data_address(first: u8, generation: &Generation) -> impl Iterator<Item = Inst> + use<> {
    let [low, high] = [first, first + 1].map(Operand::Sgpr);
    [
        Some(Inst::new(Op::SGetpcB64, &[low], &[])),
        (!generation.extends_program_counter).then(|| Inst::new(Op::SSextI32I16, &[high], &[high])),
        Some(Inst::new(Op::SAddU32, &[low], &[low, Operand::Constant(UNLINKED.into())])),
        Some(Inst::new(Op::SAddcU32, &[high], &[high, Operand::Constant(0)])),
    ]
    .into_iter()
    .flatten()
}

/// Fills in the distance, both in the blocks and in their encoding.
pub(super) fn link(blocks: &mut [Block], isa: Isa, code: &mut [u32]) {
    let is_unlinked = |inst: &Inst| inst.op == Op::SAddU32 && inst.literal == UNLINKED;
    let (mut before, mut origin) = (Vec::new(), None);
    let mut distance = 0;
    'search: for (index, block) in blocks.iter().enumerate() {
        for issue in issues(&block.insts) {
            encode(issue, isa, &mut before);
            if issue[0].op == Op::SGetpcB64 {
                origin = Some(before.len());
            } else if let Some(origin) = origin.filter(|_| is_unlinked(&issue[0])) {
                distance = 4 * (text_words(code.len()) - origin) as u32;
                code[before.len() - 1] = distance;
                break 'search;
            }
        }
        before.extend(branches(block.exit, index).map(|_| 0));
    }
    let insts = blocks.iter_mut().flat_map(|block| &mut block.insts);
    if let Some(inst) = insts.skip_while(|inst| inst.op != Op::SGetpcB64).find(|inst| is_unlinked(inst)) {
        inst.literal = distance;
    }
}
