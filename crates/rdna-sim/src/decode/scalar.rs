//! SOP1, SOP2, SOPK, SOPC and SOPP.

use super::*;
use crate::float::Mode;
use crate::meaning::scalar::{Implicit, Opcode, sop1, sop2, sopc};
use crate::meaning::{I32, U32, U64};

/// The inline constant that names the workgroup's barrier.
const MINUS_ONE: u32 = 193;

impl Decoder<'_> {
    pub(super) fn scalar(&mut self, word: u32) -> Result<(Unit, Action)> {
        let (first, second, destination) = (field(word, 0, 8), field(word, 8, 8), field(word, 16, 7));
        let action = match word >> 23 {
            0x17f => return Ok((Unit::Control, Action::Control(self.program_control(word)?))),
            0x17e => match self.opcode(Encoding::Sopc, destination)? {
                opcode @ (65..=78 | 81..=94) => self.compare_floats(opcode, [first, second])?,
                opcode => self.scalar_operation(sopc(opcode), NULL, &[first, second])?,
            },
            0x17d => self.unary(self.opcode(Encoding::Sop1, second)?, destination as Register, first)?,
            0x160.. => self.with_constant(word)?,
            _ => match self.opcode(Encoding::Sop2, field(word, 23, 7))? {
                opcode @ 64..=82 => self.binary_float(opcode, destination as Register, [first, second])?,
                opcode => self.scalar_operation(sop2(opcode), destination as Register, &[first, second])?,
            },
        };
        Ok((Unit::Scalar, action))
    }

    fn scalar_operation(&mut self, opcode: Option<Opcode>, destination: Register, codes: &[u32]) -> Result<Action> {
        let Some(opcode) = opcode else { return self.unknown() };
        let sources = codes.iter().zip(opcode.sources).map(|(&code, ty)| self.source(code, ty));
        let sources = sources.collect::<Result<_>>()?;
        self.complete(opcode, destination, sources)
    }

    fn complete(&mut self, opcode: Opcode, destination: Register, mut sources: Vec<Operand>) -> Result<Action> {
        let words = self.words(opcode.result);
        let (mut result, mut saved, mut copy) = (self.write(destination, words)?, None, None);
        for &implicit in opcode.implicit {
            let place = match implicit {
                Implicit::Scc => Place::Scc,
                Implicit::OldResult => self.read(destination, words)?,
                Implicit::SavedExec | Implicit::WrittenExec => {
                    *if implicit == Implicit::SavedExec { &mut saved } else { &mut copy } = Some(result);
                    result = self.write(EXEC, words)?;
                    result
                }
            };
            sources.push(Operand::new(place, opcode.result));
        }
        let (Opcode { evaluate, condition, .. }, result) = (opcode, Operand::new(result, opcode.result));
        Ok(Action::Scalar(ScalarOperation { evaluate, sources, result, condition, saved, copy }))
    }

    fn unary(&mut self, opcode: u32, destination: Register, source: u32) -> Result<Action> {
        match opcode {
            64..=67 => self.move_relative(
                destination,
                source,
                if opcode & 1 == 0 { U32 } else { U64 },
                opcode >= 66,
                opcode < 66,
            ),
            71..=73 => {
                let target = (opcode != 71).then(|| self.source(source, U64)).transpose()?.map(|target| target.place);
                let link = (opcode != 72).then(|| self.write(destination, 2)).transpose()?;
                Ok(Action::Control(Control::Jump { link, target, offset: 0 }))
            }
            78 if source == MINUS_ONE => Ok(Action::Control(Control::SignalBarrier)),
            96..=110 => self.unary_float(opcode, destination, source),
            _ => self.scalar_operation(sop1(opcode), destination, &[source]),
        }
    }

    pub(super) fn move_relative(
        &mut self,
        to: Register,
        from: u32,
        ty: Type,
        to_relative: bool,
        from_relative: bool,
    ) -> Result<Action> {
        let (to, from) = (self.write(to, self.words(ty))?, self.source(from, ty)?.place);
        // Which registers a relative operand names is known only when it runs.
        if to_relative {
            self.writes.clear();
        }
        if from_relative {
            self.reads.clear();
        }
        self.read(M0, 1)?;
        Ok(Action::MoveRelative { to, from, to_relative, from_relative })
    }

    fn with_constant(&mut self, word: u32) -> Result<Action> {
        let (number, register) = (self.opcode(Encoding::Sopk, field(word, 23, 5))?, field(word, 16, 7) as Register);
        let (signed, unsigned) = (signed_field(word, 0, 16), field(word, 0, 16));
        let constant = Operand::new(
            Place::Constant(if (9..=14).contains(&number) { unsigned.into() } else { signed as u64 }),
            I32,
        );
        let control = |control| Ok(Action::Control(control));
        let (opcode, destination) = match number {
            0 | 2 => (sop1(number), register),
            3..=14 => (sopc(number - 3), NULL),
            15 => (sop2(2), register),
            16 => (sop2(44), register),
            20 => {
                return control(Control::Jump {
                    link: Some(self.write(register, 2)?),
                    target: None,
                    offset: 4 * signed,
                });
            }
            24 if register == NULL => return control(Control::Wait(Counter::Stores, unsigned & 63)),
            25 if register == NULL => return control(Control::Wait(Counter::Loads, unsigned & 63)),
            26 => return control(Control::Hint),
            27 if register == NULL => return control(Control::Wait(Counter::LdsAndScalar, unsigned & 63)),
            _ => (None, NULL),
        };
        let Some(opcode) = opcode else { return self.unknown() };
        let mut sources = vec![constant];
        if number > 2 {
            sources.insert(0, self.source(register as u32, opcode.sources[0])?);
        }
        self.complete(opcode, destination, sources)
    }

    fn program_control(&mut self, word: u32) -> Result<Control> {
        const DEALLOCATE_VGPRS: u32 = 3;
        let (opcode, constant) = (self.opcode(Encoding::Sopp, field(word, 16, 7))?, field(word, 0, 16));
        let offset = 4 * signed_field(word, 0, 16);
        Ok(match opcode {
            0 => Control::Nop,
            // 66 to 68 wait for samples, rays and exports, of which there are none.
            3 | 4 | 7 | 52 | 53 | 60 | 66..=68 => Control::Hint,
            5 => Control::Clause((constant & 63) + 1),
            8 => Control::WaitDependencies(constant),
            9 => Control::WaitBoth([(Counter::Loads, field(word, 10, 6)), (Counter::LdsAndScalar, field(word, 4, 6))]),
            16 => stop!(Instruction, "the kernel executed s_trap {constant}"),
            17 => Control::SetMode { low: Mode::ROUNDING, value: constant & 15 },
            18 => Control::SetMode { low: Mode::DENORMALS, value: constant & 15 },
            20 if constant == 0xffff => Control::WaitBarrier,
            31 => stop!(Instruction, "execution ran into s_code_end"),
            32 => Control::Branch { when: When::Always, offset },
            33..=38 => {
                let tested = match opcode {
                    33 | 34 => Place::Scc,
                    35 | 36 => self.read(VCC, self.words(Type::Mask))?,
                    _ => self.read(EXEC, self.words(Type::Mask))?,
                };
                Control::Branch {
                    when: if opcode & 1 == 1 { When::Zero(tested) } else { When::NonZero(tested) },
                    offset,
                }
            }
            48 => Control::End,
            54 if constant == DEALLOCATE_VGPRS => Control::FreeVgprs,
            61 => Control::Barrier,
            64 => Control::Wait(Counter::Loads, constant),
            65 => Control::Wait(Counter::Stores, constant),
            70 => Control::Wait(Counter::Lds, constant),
            71 => Control::Wait(Counter::Scalar, constant),
            72 => Control::WaitBoth([(Counter::Loads, field(word, 8, 6)), (Counter::Lds, field(word, 0, 6))]),
            73 => Control::WaitBoth([(Counter::Stores, field(word, 8, 6)), (Counter::Lds, field(word, 0, 6))]),
            _ => return self.unknown(),
        })
    }
}
