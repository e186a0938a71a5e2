//! Finds the memory behind a descriptor, which may be chosen at run time.
//!
//! Each element of a short array is a region, and a choice among them is a chain of `if`s. A long array is a *table*:
//! one region with a [`Record`] for each element, whose memory is reached by address and checked against its length here.

use smallvec::SmallVec;
use wavesmith_image::Record;
use wavesmith_ir::{Inst, Note, Op, Ty, Value, Values};

use crate::access::Intent;
use crate::error::{Result, invalid};
use crate::interface::Binding;
use crate::limits;
use crate::pointer::Base;
use crate::reader::Reader;
use crate::storage::Contents;

/// In a storage's number, marks an element of a table. The table's binding follows, and then the index.
const IN_TABLE: u32 = 1 << 31;
const INDEX_BITS: u32 = limits::TABLE_ELEMENTS.ilog2();
const _: () = assert!(limits::BUFFERS.ilog2() + INDEX_BITS <= IN_TABLE.ilog2());

/// Storage, or one element of it if it is a table.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub storage: u32,
    /// The offset of the element's record.
    pub record: Option<Value>,
}

/// Memory that accesses must not leave.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    /// A region or an address.
    pub base: Value,
    /// The bytes of a table's element, which the reader checks. Otherwise that is left to the target, or to nobody.
    pub length: Option<Value>,
}

impl Reader<'_> {
    /// The index of the binding that some storage is for.
    fn binding_index(&self, storage: u32) -> Option<u32> {
        let Contents::Buffer { binding, .. } = self.memory.storage[storage as usize].contents else { return None };
        Some(binding)
    }

    pub fn binding_of(&self, storage: u32) -> Option<&Binding> {
        self.binding_index(storage).map(|index| &self.memory.bindings[index as usize])
    }

    pub fn record_bytes(&self, table: u32) -> u32 {
        let is_buffer = self.binding_of(table).is_some_and(|binding| binding.kind.is_buffer());
        if is_buffer { Record::BUFFER_BYTES } else { Record::IMAGE_BYTES }
    }

    /// The number of a table's first element.
    fn table_number(&self, storage: u32) -> Option<u32> {
        let index = self.binding_index(storage).filter(|&index| self.memory.bindings[index as usize].is_table)?;
        Some(IN_TABLE | index << INDEX_BITS)
    }

    /// An i32 that stands for a base's storage, as [`Base::Numbered`] takes it.
    pub fn storage_number(&mut self, base: Base) -> Value {
        let (first, count, index) = match base {
            Base::Storage(index) => return self.ir.i32(index + 1),
            Base::Numbered(number) => return number,
            Base::Descriptor { first, count, index } => (first + 1, count, index),
            Base::Element { table, index } => (self.table_number(table).unwrap_or(0), limits::TABLE_ELEMENTS, index),
            _ => return self.ir.i32(0),
        };
        let is_inside = self.ir.op_imm(Op::ULt, index, count.into());
        let (number, null) = (self.ir.op_imm(Op::Add, index, first.into()), self.ir.i32(0));
        self.ir.select(is_inside, number, null)
    }

    fn element(&mut self, table: u32, index: Value) -> Target {
        // The product must not wrap around to a record that exists.
        let index = self.ir.op_imm(Op::UMin, index, limits::TABLE_ELEMENTS.into());
        Target { storage: table, record: Some(self.ir.op_imm(Op::Mul, index, self.record_bytes(table).into())) }
    }

    /// Builds `access` for the target that `base` has, or for each that it may have. Where it has none, the results are
    /// zeros of the types in `results`. A base that is only a number may be any of the `candidates`.
    pub fn with_target(
        &mut self,
        base: Base,
        candidates: &dyn Fn(&mut Self) -> Result<SmallVec<[u32; 8]>>,
        results: &[Ty],
        access: &dyn Fn(&mut Self, Target) -> Result<Values>,
    ) -> Result<Values> {
        let (number, targets, number_of_first) = match base {
            Base::Storage(storage) => return access(self, Target { storage, record: None }),
            Base::Element { table, index } => {
                let target = self.element(table, index);
                return access(self, target);
            }
            Base::Nowhere => return Ok(self.zeros_of(results)),
            Base::Descriptor { first, count, index } => (index, (first..first + count).collect(), first.wrapping_neg()),
            Base::Numbered(number) => (number, candidates(self)?, 1),
            _ => return Err(invalid!("this instruction can't access a whole variable of this kind")),
        };
        let done = self.ir.begin_block();
        for storage in targets {
            let index = self.table_number(storage).map(|first| self.ir.op_imm(Op::Sub, number, first.into()));
            let is_chosen = match index {
                Some(index) => self.ir.op_imm(Op::ULt, index, limits::TABLE_ELEMENTS.into()),
                None => self.ir.op_imm(Op::Eq, number, storage.wrapping_add(number_of_first).into()),
            };
            self.ir.begin_if(is_chosen);
            if self.ir.is_reachable() {
                let target = index.map_or(Target { storage, record: None }, |index| self.element(storage, index));
                let values = access(self, target)?;
                self.ir.break_to(done, &values);
            }
            self.ir.end_if();
            self.charge(1)?;
        }
        let zeros = self.zeros_of(results);
        self.ir.break_to(done, &zeros);
        Ok(self.end_choice(zeros))
    }

    pub fn zeros_of(&mut self, types: &[Ty]) -> Values {
        types.iter().map(|&ty| self.ir.constant(ty, 0)).collect()
    }

    /// Closes a block whose breaks pass values like `last`. If it is never reached, those stand in.
    pub fn end_choice(&mut self, last: Values) -> Values {
        Some(self.ir.end_block()).filter(|results| results.len() == last.len()).unwrap_or(last)
    }

    /// The values of `then` where `condition` holds, and elsewhere those of `otherwise`.
    pub fn either(
        &mut self,
        condition: Value,
        then: &dyn Fn(&mut Self) -> Values,
        otherwise: &dyn Fn(&mut Self) -> Values,
    ) -> Values {
        if let Some(holds) = self.ir.known(condition) {
            return if holds == 1 { then(self) } else { otherwise(self) };
        }
        let done = self.ir.begin_block();
        self.ir.begin_if(condition);
        let values = then(self);
        self.ir.break_to(done, &values);
        self.ir.end_if();
        let values = otherwise(self);
        self.ir.break_to(done, &values);
        self.end_choice(values)
    }

    /// A load that the source did not ask for, of memory that never changes.
    pub fn load_hidden(&mut self, ty: Ty, [base, offset]: [Value; 2], displacement: u32) -> Value {
        let load = Inst::new(Op::Load, ty, &[base, offset]).with_displacement(displacement);
        if self.options.sanitize {
            return self.push_noted(load, Note::Access { variable: 0, atomic: None, indexed: true });
        }
        self.ir.push(load)
    }

    pub fn window(&mut self, target: Target, intent: Intent) -> Result<Window> {
        let base = self.region(target.storage, intent)?;
        let Some(record) = target.record else { return Ok(Window { base, length: None }) };
        let length = Some(self.load_hidden(Ty::I32, [base, record], Record::LENGTH));
        Ok(Window { base: self.load_hidden(Ty::I64, [base, record], Record::ADDRESS), length })
    }

    pub fn length_of(&mut self, window: Window) -> Value {
        window.length.unwrap_or_else(|| self.ir.op(Op::Length, &[window.base]))
    }

    /// Builds an access at a window's base.
    pub fn access_in(&mut self, window: Window, access: Inst) -> Value {
        self.if_inside(window, access, &|reader, access| reader.ir.push(access))
    }

    /// Builds code that touches only the bytes of `access`, where those are inside the window. Elsewhere it gives zero.
    #[inline]
    pub fn if_inside(&mut self, window: Window, access: Inst, build: &dyn Fn(&mut Self, Inst) -> Value) -> Value {
        let access = access.with_base(window.base);
        // The sanitizer confines addresses by itself, and reports those that stray.
        let Some(length) = window.length.filter(|_| !self.options.sanitize) else { return build(self, access) };
        let slack = u64::from(self.ir.body().accessed_bytes(&access) - 1);
        let longer = self.ir.op_imm(Op::UMax, length, slack);
        let limit = self.ir.op_imm(Op::Sub, longer, slack);
        let start = self.ir.op_imm(Op::Add, access.offset(), access.displacement().into());
        let is_inside = self.ir.op(Op::ULt, &[start, limit]);
        let results = if access.ty == Ty::Void { &[][..] } else { &[access.ty] };
        let inside = |reader: &mut Self| Values::from_slice(&[build(reader, access)][..results.len()]);
        self.either(is_inside, &inside, &|reader| reader.zeros_of(results)).first().copied().unwrap_or(Value::NONE)
    }
}
