//! VOP1, VOP2, VOPC, VOP3, VOP3P and VOPD, with DPP.

use super::*;
use crate::meaning::vector::{self, FMA_F16, FMA_F32, MOVE, Meaning, Opcode, VOP1, VOP2};
use crate::meaning::{F16, F32, U32};

/// The fields that the encodings have in common. The modifiers have a bit for each source.
#[derive(Clone, Copy, Default)]
struct Fields {
    destination: u32,
    sources: [u32; 3],
    /// Where a carry goes.
    flags: Register,
    abs: u32,
    neg: u32,
    /// Bit 3 is the destination's.
    high: u32,
    clamp: bool,
    output_modifier: u32,
    shuffle: Option<Shuffle>,
    /// A 32-bit encoding, where the top bit of a 16-bit operand's VGPR number selects the upper half.
    short: bool,
}

impl Fields {
    fn short(destination: u32, first: u32, second: u32) -> Self {
        Self { destination, sources: [first, second + 256, VCC as u32], flags: VCC, short: true, ..Self::default() }
    }

    fn long(word: u32, second: u32) -> Self {
        Self {
            destination: field(word, 0, 8),
            sources: [0, 9, 18].map(|low| field(second, low, 9)),
            neg: field(second, 29, 3),
            clamp: flag(word, 15),
            ..Self::default()
        }
    }
}

impl Decoder<'_> {
    pub(super) fn short_vector(&mut self, word: u32) -> Result<Action> {
        let mut fields = Fields::short(field(word, 17, 8), field(word, 0, 9), field(word, 9, 8));
        self.data_parallel(&mut fields)?;
        let number = match field(word, 25, 6) {
            0x3f => VOP1 + field(word, 9, 7),
            0x3e => std::mem::replace(&mut fields.destination, VCC as u32),
            60 => {
                let parts = [0, 15].map(|high| Fields { high, short: false, ..fields });
                let operations = parts.map(|half| self.operation(VOP2 + 54, half));
                return self.finish(operations, 2);
            }
            number => with_literal(number, &mut fields),
        };
        self.single(self.opcode(Encoding::Vector, number)?, fields)
    }

    pub(super) fn long_vector(&mut self, word: u32) -> Result<Action> {
        let (number, second) = (self.opcode(Encoding::Vector, field(word, 16, 10))?, self.next_word()?);
        // `v_dot2acc_f32_f16`, `v_readfirstlane_b32` and `v_permlane64_b32` have no long form.
        if matches!(number, 258 | 386 | 487) {
            return self.unknown();
        }
        let mut fields = Fields { output_modifier: field(second, 27, 2), ..Fields::long(word, second) };
        if vector::opcode(number).is_some_and(|opcode| opcode.carries) {
            fields.flags = field(word, 8, 7) as Register;
        } else {
            (fields.abs, fields.high) = (field(word, 8, 3), field(word, 11, 4));
        }
        self.data_parallel(&mut fields)?;
        self.single(number, fields)
    }

    pub(super) fn packed(&mut self, word: u32) -> Result<Action> {
        let (number, second) = (self.opcode(Encoding::Packed, field(word, 16, 7))?, self.next_word()?);
        let mut low = Fields { high: field(word, 11, 3), ..Fields::long(word, second) };
        self.data_parallel(&mut low)?;
        let (neg_hi, select_hi) = (field(word, 8, 3), field(second, 27, 2) | field(word, 14, 1) << 2);
        if let Some(opcode) = vector::packed(number) {
            let parts = [low, Fields { neg: neg_hi, high: select_hi | 8, ..low }];
            let operations = parts.map(|half| self.operands(opcode, opcode.sources, half));
            return self.finish(operations, 2);
        }
        let operation = match (number, vector::dot(number, low.neg), vector::opcode(FMA_F32)) {
            (32..=34, _, Some(mut fma)) => {
                if number > 32 {
                    fma.result = F16;
                    fma.meaning = Meaning::Float(|a, b, c| (crate::float::fma(a, b, c) as f32).into());
                }
                let types = [0, 1, 2].map(|i| if flag(select_hi, i) { F16 } else { F32 });
                let high = low.high & select_hi | u32::from(number == 34) << 3;
                self.operands(fma, &types, Fields { abs: neg_hi, high, ..low })
            }
            (_, Some(dot), _) if (low.high, select_hi, neg_hi) == (0, 7, 0) && !(number == 19 && low.clamp) => {
                self.operands(dot, dot.sources, Fields { neg: 0, ..low })
            }
            _ => return self.unknown(),
        };
        self.finish([operation], 2)
    }

    pub(super) fn dual(&mut self, word: u32) -> Result<Action> {
        if self.kernel.wave_size != 32 {
            stop!(Instruction, "VOPD exists only in wave32");
        }
        let second = self.next_word()?;
        let x_destination = field(second, 24, 8);
        let y_destination = field(second, 17, 7) << 1 | !x_destination & 1;
        let parts = [(field(word, 22, 4), x_destination, word), (field(word, 17, 5), y_destination, second)];
        let [x, y] = parts.map(|(opcode, destination, word)| {
            let mut fields = Fields::short(destination, field(word, 0, 9), field(word, 9, 8));
            let number = match opcode {
                8 => MOVE,
                0..=12 => with_literal([43, 45, 44, 8, 3, 4, 5, 7, 0, 1, 16, 15, 2][opcode as usize], &mut fields),
                16..=18 => VOP2 + [37, 24, 27][opcode as usize - 16],
                _ => return self.unknown(),
            };
            self.operation(number, fields)
        });
        let (x, y) = (x?, y?);
        let shares_banks = parts.iter().all(|&(opcode, ..)| opcode == 8) && self.has(Feature::DualMovesShareBank);
        for (index, (a, b)) in x.sources.iter().zip(&y.sources).enumerate() {
            if let (Place::Registers(a @ V0.., _), Place::Registers(b @ V0.., _)) = (a.place, b.place)
                && (a ^ b) & [3, 3, 1][index] == 0
                && !shares_banks
            {
                let (a, b) = (register_name(a), register_name(b));
                stop!(Instruction, "the halves of a VOPD read {a} and {b} as source {index}, from the same bank");
            }
        }
        self.finish([Ok(x), Ok(y)], 2)
    }

    /// Reads the DPP word, if the first source says that there is one.
    fn data_parallel(&mut self, fields: &mut Fields) -> Result {
        let code = fields.sources[0];
        if !matches!(code, 233 | 234 | 250) {
            return Ok(());
        }
        let word = self.next_word()?;
        fields.sources[0] = vgpr(word, 0) as u32;
        if code != 250 {
            let pattern = Pattern::Dpp8(word >> 8);
            fields.shuffle = Some(Shuffle { pattern, fetch_inactive: code == 234, zero_missing: true, enabled: !0 });
            return Ok(());
        }
        let control = field(word, 8, 9);
        if !matches!(control, 0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 | 0x150..=0x16f)
        {
            stop!(Instruction, "DPP control {control:#x} is reserved");
        }
        if fields.short {
            fields.neg = field(word, 20, 1) | field(word, 22, 1) << 1;
            fields.abs = field(word, 21, 1) | field(word, 23, 1) << 1;
        }
        let enabled = (0..64).filter(|lane| flag(word, 28 + lane / 16) && flag(word, 24 + lane / 4 % 4));
        fields.shuffle = Some(Shuffle {
            pattern: Pattern::Dpp16(control),
            fetch_inactive: flag(word, 18),
            zero_missing: flag(word, 19),
            enabled: enabled.map(|lane| 1 << lane).sum(),
        });
        Ok(())
    }

    fn single(&mut self, number: u32, fields: Fields) -> Result<Action> {
        if fields.shuffle.is_none()
            && let Some(action) = self.across_lanes(number, fields)?
        {
            return Ok(action);
        }
        let mut operation = self.operation(number, fields)?;
        if matches!(number, 766 | 767) && self.has(Feature::WideMultiplyHazard) {
            self.check_wide_multiply(&mut operation, fields)?;
        }
        let shifts_64_bits = matches!(number, 828..=830);
        self.finish([Ok(operation)], if shifts_64_bits { 1 } else { 2 })
    }

    /// `v_mad_u64_u32` and `v_mad_i64_i32` may see the low word of their own result as a source.
    fn check_wide_multiply(&self, operation: &mut VectorOperation, fields: Fields) -> Result {
        let overlaps = self.reads.iter().filter(|&&source| source >= V0 && self.writes.contains(&source)).count();
        if overlaps == 1 && fields.destination + 256 == fields.sources[2] + 1 {
            // clang overlaps the addend's high word when it wants only the result's low word, so spoil the other.
            operation.meaning = Meaning::Integer(|a, b, c| (a * b + c) ^ 0xdead_beef << 32);
        } else if overlaps > 0 {
            stop!(Hazard, "v_mad_u64_u32 and v_mad_i64_i32 forward wrongly when the result overlaps a source");
        }
        Ok(())
    }

    /// The opcodes that do something else than compute a value in each lane.
    fn across_lanes(&mut self, number: u32, fields: Fields) -> Result<Option<Action>> {
        let [first, second, third] = fields.sources;
        let destination = V0 + fields.destination as Register;
        Ok(Some(match number {
            VOP1 => Action::Control(Control::Nop),
            386 | 864 if first >= 256 && fields.destination < 128 => {
                self.read(first as Register, 1)?;
                let lane = (number == 864).then(|| self.uniform(second)).transpose()?;
                Action::ReadLane { to: self.write(fields.destination as Register, 1)?, from: first as Register, lane }
            }
            865 => {
                self.write(destination, 1)?;
                Action::WriteLane { to: destination, from: self.uniform(first)?, lane: self.uniform(second)? }
            }
            450..=452 => self.move_relative(destination, first, U32, number != 451, number != 450)?,
            485 | 486 if first >= 256 && fields.short => {
                let back = Fields::short(first - 256, destination as u32, 0);
                let operations =
                    [fields, back].map(|half| self.operation(if number == 485 { MOVE } else { 412 }, half));
                self.finish(operations, 2)?
            }
            640..=649 => {
                if fields.high != 0 {
                    stop!(Instruction, "a v_s_* instruction takes no op_sel");
                }
                let mut operation = self.scalar_transcendental(number, fields.destination as Register, first)?;
                (operation.sources[0].abs, operation.sources[0].neg) = (flag(fields.abs, 0), flag(fields.neg, 0));
                let Fields { clamp, output_modifier, .. } = fields;
                Action::Uniform(VectorOperation { clamp, output_modifier, ..operation })
            }
            487 | 603 | 604 | 783 | 784 if first >= 256 => {
                self.traits.permlane = true;
                let pattern = match number {
                    487 => Pattern::SwapHalves,
                    783 | 784 => {
                        Pattern::VariableRows { selector: self.source(second, U32)?.place, cross: number == 784 }
                    }
                    _ => {
                        Pattern::Rows { selectors: [self.uniform(second)?, self.uniform(third)?], cross: number == 604 }
                    }
                };
                let (fetch_inactive, zero_missing) = (number == 487 || flag(fields.high, 0), flag(fields.high, 1));
                let mut operation = self.operation(MOVE, Fields { high: 0, ..fields })?;
                operation.shuffle = Some(Shuffle { pattern, fetch_inactive, zero_missing, enabled: !0 });
                Action::Vector(vec![operation])
            }
            _ => return Ok(None),
        }))
    }

    fn uniform(&mut self, code: u32) -> Result<Place> {
        if code >= 256 {
            stop!(Instruction, "v{} stands where only a scalar may", code - 256);
        }
        Ok(self.source(code, U32)?.place)
    }

    fn operation(&mut self, number: u32, mut fields: Fields) -> Result<VectorOperation> {
        let Some(opcode) = vector::opcode(number) else { return self.unknown() };
        if (128..256).contains(&number) {
            fields.destination = EXEC as u32;
        }
        self.operands(opcode, opcode.sources, fields)
    }

    fn operands(&mut self, opcode: Opcode, types: &[Type], mut fields: Fields) -> Result<VectorOperation> {
        if opcode.accumulates {
            fields.sources[2] = fields.destination + 256;
            fields.high = fields.high & !4 | fields.high >> 1 & 4;
        }
        let half = |code: u32, ty: Type, index: u32| match ty.bits() {
            16 if fields.short && code >= 256 => Ok((code & !128, code & 128 != 0)),
            16 => Ok((code, flag(fields.high, index))),
            _ if flag(fields.high, index) => stop!(Instruction, "op_sel is set on an operand that is not 16 bits wide"),
            _ => Ok((code, false)),
        };
        let mut sources = Vec::new();
        for (index, &ty) in (0..).zip(types) {
            let (code, high) = half(fields.sources.get(index as usize).copied().unwrap_or(VCC as u32), ty, index)?;
            let source =
                Operand { high, abs: flag(fields.abs, index), neg: flag(fields.neg, index), ..self.source(code, ty)? };
            if (source.abs || source.neg) && !matches!(ty, Type::Float(_) | Type::Bits(_)) {
                stop!(Instruction, "neg or abs is set on a source that is not a float");
            }
            if ty == Type::Mask {
                if code >= 128 {
                    stop!(Instruction, "a lane mask must be in scalar registers");
                }
                self.traits.mask = Some(code as Register);
            }
            if fields.shuffle.is_some() && (ty.bits() == 64 || code == LITERAL) {
                stop!(Instruction, "DPP takes no 64-bit source and no literal");
            }
            if fields.shuffle.is_some() && index == 1 && code < 256 && !self.has(Feature::ScalarInDpp) {
                stop!(Instruction, "on RDNA3, DPP takes only a VGPR as its second source");
            }
            sources.push(source);
        }
        if fields.output_modifier != 0 && !matches!(opcode.result, Type::Float(_)) {
            stop!(Instruction, "an output modifier is set on a result that is not a float");
        }
        let mask_words = self.words(Type::Mask);
        let (result, flags) = if opcode.result == Type::Mask {
            (None, Some(self.write(fields.destination as Register, mask_words)?))
        } else {
            let (code, high) = half(fields.destination + 256, opcode.result, 3)?;
            let place = self.write(code as Register, self.words(opcode.result))?;
            let flags = opcode.carries.then(|| self.write(fields.flags, mask_words)).transpose()?;
            (Some(Operand { high, ..Operand::new(place, opcode.result) }), flags)
        };
        self.traits.transcendental |= opcode.transcendental;
        let Fields { clamp, output_modifier, shuffle, .. } = fields;
        let (meaning, always_flushes) = (opcode.meaning, opcode.flushes);
        Ok(VectorOperation { meaning, sources, result, flags, clamp, output_modifier, always_flushes, shuffle })
    }

    /// Joins the operations, which may read at most `limit` different scalars, the literal included.
    fn finish<const N: usize>(&self, operations: [Result<VectorOperation>; N], limit: usize) -> Result<Action> {
        let operations = operations.into_iter().collect::<Result<Vec<_>>>()?;
        let mut scalars = Vec::new();
        for source in operations.iter().flat_map(|operation| &operation.sources) {
            if matches!(source.place, Place::Registers(..V0, _) | Place::Scc) && !scalars.contains(&source.place) {
                scalars.push(source.place);
            }
        }
        let count = scalars.len() + usize::from(self.literal.is_some());
        if count > limit {
            stop!(Instruction, "{count} scalar operands and literals exceed this instruction's limit of {limit}");
        }
        Ok(Action::Vector(operations))
    }
}

/// The VOP3 number of a VOP2 opcode. `fmamk` and `fmaak` become an `fma` with the literal in its place.
fn with_literal(number: u32, fields: &mut Fields) -> u32 {
    let [first, second, _] = fields.sources;
    fields.sources = match number {
        44 | 55 => [first, LITERAL, second],
        45 | 56 => [first, second, LITERAL],
        _ => return VOP2 + number,
    };
    if number < 55 { FMA_F32 } else { FMA_F16 }
}
