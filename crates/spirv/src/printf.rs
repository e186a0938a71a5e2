//! `debugPrintfEXT`: each call appends its values to a log, which the dispatch formats when it ends.
//!
//! The log is [`PrintLog::WORDS`] words of zeros, whose address follows the push constants. The first word counts those
//! that have been claimed. Each record after it has its site's number from 1, the workgroup's id, the invocation's index,
//! and a word for each scalar, or two for one of 64 bits.

use std::collections::HashMap;

use wavesmith_ir::{AtomicOp, Inst, Note, Op, Scope, Ty, Value, Values};

use crate::binary::{Id, split};
use crate::error::{Result, require};
use crate::interface::Scalar;
use crate::reader::Reader;
use crate::types::Kind;

/// What it takes to read a kernel's log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintLog {
    /// The offset of its address among the pushed bytes.
    pub address_at: u32,
    pub sites: Vec<PrintSite>,
}

impl PrintLog {
    pub const WORDS: u32 = 1 << 24;
    /// The words of a record before its values.
    pub const HEAD_WORDS: usize = 5;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintSite {
    pub format: String,
    /// The type of each argument's scalars, and how many it has.
    pub arguments: Vec<(Scalar, u32)>,
}

#[derive(Default)]
pub(crate) struct Printing {
    pub log: Option<PrintLog>,
    /// The number of the site at each offset in the module, since a function is read at each of its calls.
    numbers: HashMap<u32, u32>,
}

impl Reader<'_> {
    pub fn printf(&mut self, operands: &[Id]) -> Result<()> {
        if !self.options.prints || !self.in_functions || !self.ir.is_reachable() {
            return Ok(());
        }
        let ([format], ids) = split(operands)?;
        let (mut arguments, mut words) = (Vec::new(), Vec::new());
        for &id in ids {
            let ty = self.types[self.type_of(id)?];
            let is_printable = matches!(ty.kind, Kind::Scalar | Kind::Vector(_) | Kind::Matrix(_) | Kind::Pointer(..));
            require!(is_printable, "printf takes only scalars, vectors and matrices");
            arguments.push((Scalar { ty: ty.scalar, signed: ty.signed }, ty.scalars));
            for value in self.values(id)? {
                words.extend(self.words_of(value));
            }
        }
        let (region, address_at) = self.log_place()?;
        let number = self.site_number(format, arguments)?;
        let mut record = vec![self.ir.i32(number)];
        record.extend((0..3).map(|axis| self.group_id(axis)));
        record.push(self.local_index());
        record.extend(words);
        self.charge(record.len())?;
        let block = [self.ir.region(region), self.ir.i32(0)];
        let address = self.load_hidden(Ty::I64, block, address_at);
        self.append(address, &record);
        Ok(())
    }

    /// The region and the offset of the log's address.
    fn log_place(&mut self) -> Result<(usize, u32)> {
        let region = self.region_after_push_constants()?;
        let size = &mut self.function.regions[region].size;
        let log = self
            .printing
            .log
            .get_or_insert_with(|| PrintLog { address_at: size.next_multiple_of(8), sites: Vec::new() });
        *size = (*size).max(log.address_at + 8);
        Ok((region, log.address_at))
    }

    fn site_number(&mut self, format: Id, arguments: Vec<(Scalar, u32)>) -> Result<u32> {
        if let Some(&number) = self.printing.numbers.get(&self.at) {
            return Ok(number);
        }
        let format = self.module.text(format);
        self.charge(format.len())?;
        let sites = &mut self.printing.log.as_mut().expect("the log has a place").sites;
        sites.push(PrintSite { format, arguments });
        self.printing.numbers.insert(self.at, sites.len() as u32);
        Ok(sites.len() as u32)
    }

    fn words_of(&mut self, value: Value) -> Values {
        let ty = self.ir.ty(value);
        if ty == Ty::Bool {
            let (one, zero) = (self.ir.i32(1), self.ir.i32(0));
            return Values::from_slice(&[self.ir.select(value, one, zero)]);
        }
        let bits = self.ir.bitcast(ty.as_int(), value);
        let high = (ty.bits() == 64).then(|| self.ir.op_imm(Op::LShr, bits, 32));
        [bits].into_iter().chain(high).map(|part| self.ir.resize(Ty::I32, part, false)).collect()
    }

    /// Without a note of its own, the sanitizer would take it for the kernel's last access.
    fn access_log(&mut self, access: Inst) -> Value {
        let atomic = (access.op == Op::Atomic).then_some(Scope::Device);
        match self.options.sanitize {
            true => self.push_noted(access, Note::Access { variable: 0, atomic, indexed: true }),
            false => self.ir.push(access),
        }
    }

    /// No store leaves the log, whatever its first word holds.
    fn append(&mut self, log: Value, record: &[Value]) {
        let (zero, length) = (self.ir.i32(0), self.ir.i32(record.len() as u32));
        let claimed = self.access_log(Inst::atomic(AtomicOp::Add, Ty::I32, [log, zero], length));
        let fits = self.ir.op_imm(Op::ULt, claimed, u64::from(PrintLog::WORDS).saturating_sub(record.len() as u64));
        let write = |reader: &mut Self| {
            let offset = reader.ir.op_imm(Op::Mul, claimed, 4);
            for (word, &value) in (1..).zip(record) {
                reader.access_log(Inst::new(Op::Store, Ty::Void, &[log, offset, value]).with_displacement(4 * word));
            }
            Values::new()
        };
        // The count must not wrap around to where records are.
        let hold_back = |reader: &mut Self| {
            let full = reader.ir.i32(PrintLog::WORDS);
            reader.access_log(Inst::atomic(AtomicOp::UMin, Ty::I32, [log, zero], full));
            Values::new()
        };
        self.either(fits, &write, &hold_back);
    }
}
