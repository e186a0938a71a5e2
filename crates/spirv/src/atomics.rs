//! Atomics and barriers.

use smallvec::smallvec;
use spirv::{MemorySemantics, Op as Spv};
use wavesmith_ir::{AtomicOp, Flags, Inst, LoopHint, Op, Scope, Ty, Value};

use crate::access::{AccessMode, Intent};
use crate::annotate::OrderingKind;
use crate::binary::{Id, first, split};
use crate::error::{Result, require, unsupported};
use crate::pointer::Pointer;
use crate::reader::{Reader, Sort};
use crate::types::{Kind, Layout};

const BOTH_WAYS: MemorySemantics = MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::SEQUENTIALLY_CONSISTENT);
const ACQUIRES: MemorySemantics = MemorySemantics::ACQUIRE.union(BOTH_WAYS);
const RELEASES: MemorySemantics = MemorySemantics::RELEASE.union(BOTH_WAYS);
/// The memory that other workgroups can see.
pub(crate) const DEVICE_MEMORY: MemorySemantics =
    MemorySemantics::UNIFORM_MEMORY.union(MemorySemantics::CROSS_WORKGROUP_MEMORY).union(MemorySemantics::IMAGE_MEMORY);

/// What an instruction's scope and semantics ask for.
#[derive(Clone, Copy)]
struct Ordering {
    /// `None` within one invocation.
    scope: Option<Scope>,
    /// The invocations for which an access is atomic, whatever memory the semantics name.
    atomic_scope: Scope,
    semantics: MemorySemantics,
}

impl Reader<'_> {
    fn ordering(&self, scope: Id, semantics: Id) -> Result<Ordering> {
        let semantics = MemorySemantics::from_bits_retain(self.constant_u32(semantics)?);
        let asked = spirv::Scope::from_u32(self.constant_u32(scope)?);
        let is_local =
            matches!(asked, Some(spirv::Scope::Invocation | spirv::Scope::Subgroup | spirv::Scope::Workgroup));
        let scope = match asked {
            Some(spirv::Scope::Invocation) => None,
            Some(spirv::Scope::Subgroup) => Some(Scope::Subgroup),
            Some(spirv::Scope::Workgroup) => Some(Scope::Workgroup),
            _ if semantics.contains(MemorySemantics::WORKGROUP_MEMORY) && !semantics.intersects(DEVICE_MEMORY) => {
                Some(Scope::Workgroup)
            }
            _ => Some(Scope::Device),
        };
        Ok(Ordering { scope, atomic_scope: if is_local { Scope::Workgroup } else { Scope::Device }, semantics })
    }

    /// For the sanitizer, describes the barrier or the fence that is built next.
    fn announce_ordering(&mut self, ordering: Ordering, kind: OrderingKind) {
        if self.options.sanitize {
            self.note_ordering(ordering.semantics, kind);
        }
    }

    /// For the sanitizer, says that the next access is atomic.
    fn announce_atomic(&mut self, ordering: Ordering) {
        self.trails.atomic = Some(ordering.atomic_scope);
    }

    fn fence_if(&mut self, ordering: Ordering, asked: MemorySemantics) {
        if let Some(scope) = ordering.scope.filter(|_| ordering.semantics.intersects(asked)) {
            self.announce_ordering(ordering, OrderingKind::Fence);
            // A fence that names memory and no direction is taken to go both ways.
            let only_releases =
                asked == RELEASES || ordering.semantics & (ACQUIRES | RELEASES) == MemorySemantics::RELEASE;
            self.ir.push(if only_releases { Inst::release_fence(scope) } else { Inst::fence(scope) });
        }
    }

    pub fn memory_barrier(&mut self, operands: &[u32]) -> Result<()> {
        let [scope, semantics] = first(operands)?;
        self.fence_if(self.ordering(scope, semantics)?, MemorySemantics::all());
        Ok(())
    }

    pub fn control_barrier(&mut self, operands: &[u32]) -> Result<()> {
        let [execution, scope, semantics] = first(operands)?;
        let ordering = self.ordering(scope, semantics)?;
        let wider = Ordering { scope: ordering.scope.filter(|&scope| scope == Scope::Device), ..ordering };
        match spirv::Scope::from_u32(self.constant_u32(execution)?) {
            Some(spirv::Scope::Workgroup) => {
                self.fence_if(wider, RELEASES);
                self.announce_ordering(ordering, OrderingKind::Barrier);
                self.ir.push(Inst::new(Op::Barrier, Ty::Void, &[]));
                self.fence_if(wider, ACQUIRES);
            }
            Some(spirv::Scope::Subgroup) => {
                let scope = ordering.scope.filter(|_| !ordering.semantics.is_empty()).unwrap_or(Scope::Subgroup);
                // Only a subgroup's fence tells the passes that its lanes wait for each other. The sanitizer has the note.
                if scope != Scope::Subgroup && !self.options.sanitize {
                    self.ir.push(Inst::fence(Scope::Subgroup));
                }
                self.announce_ordering(ordering, OrderingKind::Barrier);
                self.ir.push(Inst::fence(scope));
            }
            _ => return Err(unsupported!("a barrier can only wait for a workgroup or a subgroup")),
        }
        Ok(())
    }

    fn atomic_target(&mut self, pointer: Id) -> Result<(Pointer, Ty)> {
        let pointer = self.pointer(pointer)?;
        let ty = &self.types[pointer.pointee];
        require!(pointer.layout != Layout::Cells, "an atomic can't access {:?} storage", pointer.class);
        if ty.kind != Kind::Scalar || matches!(ty.scalar, Ty::Bool | Ty::I8 | Ty::I16) {
            return Err(unsupported!("atomics take only floats and 32- or 64-bit integers"));
        }
        Ok((pointer, ty.scalar))
    }

    pub fn atomic_store(&mut self, operands: &[u32]) -> Result<()> {
        let [pointer, scope, semantics, value] = first(operands)?;
        let (pointer, _) = self.atomic_target(pointer)?;
        let ordering = self.ordering(scope, semantics)?;
        self.fence_if(ordering, RELEASES);
        self.announce_atomic(ordering);
        self.store_value(pointer, value, AccessMode::ATOMIC)
    }

    /// Any atomic that has a result.
    pub fn atomic(&mut self, op: Spv, operands: &[u32]) -> Result<Value> {
        let ([pointer, scope, semantics], rest) = split(operands)?;
        let ((pointer, ty), ordering) = (self.atomic_target(pointer)?, self.ordering(scope, semantics)?);
        self.announce_atomic(ordering);
        let old = if op == Spv::AtomicLoad {
            self.load(&pointer, AccessMode::ATOMIC)?[0]
        } else {
            let update = self.atomic_update(op, &pointer, ty, rest)?;
            self.fence_if(ordering, RELEASES);
            if self.options.sanitize {
                self.note_access(&pointer, AccessMode::ATOMIC, Intent::Write)?;
            }
            self.with_window(&pointer, Intent::Write, &[(ty, 0)], &|reader, window| {
                let combiner = (update.op == Op::Atomic).then(|| update.atomic_op().combiner()).flatten();
                let governed = combiner.filter(|&op| reader.floats.govern(op, ty));
                smallvec![reader.if_inside(window, update, &|reader, update| match governed {
                    Some(op) => reader.governed_atomic(op, &update),
                    None => reader.ir.push(update),
                })]
            })?[0]
        };
        self.fence_if(ordering, ACQUIRES);
        Ok(old)
    }

    /// A float atomic that flushes or rounds as the kernel asks. No target has one, so this is a compare-exchange loop.
    fn governed_atomic(&mut self, op: Op, atomic: &Inst) -> Value {
        let (ty, bits, [base, offset]) = (atomic.ty, atomic.ty.as_int(), atomic.base_and_offset());
        let offset = self.ir.op_imm(Op::Add, offset, atomic.displacement().into());
        let first = self.ir.push(Inst::new(Op::Load, bits, &[base, offset]).with_flags(Flags::VOLATILE));
        let done = self.ir.begin_block();
        let expected = self.ir.begin_loop(LoopHint::DontUnroll, &[first])[0];
        let old = self.ir.bitcast(ty, expected);
        let operands = [self.flush_scalar(old), atomic.stored()];
        let new = self.with_flags(Flags::NONE, |r| r.rounded(op, &operands));
        let new = self.ir.bitcast(bits, new);
        let found = self.ir.push(Inst::new(Op::CompareExchange, bits, &[base, offset, new, expected]));
        let succeeded = self.ir.op(Op::Eq, &[found, expected]);
        self.ir.break_if(succeeded, done, &[old]);
        self.ir.end_loop(&[found]);
        self.ir.end_block().first().copied().unwrap_or_else(|| self.ir.constant(ty, 0))
    }

    /// The instruction, but for its base.
    fn atomic_update(&mut self, op: Spv, pointer: &Pointer, ty: Ty, operands: &[u32]) -> Result<Inst> {
        let (update, sort) = match op {
            Spv::AtomicExchange => (AtomicOp::Exchange, Sort::Any),
            Spv::AtomicSMin => (AtomicOp::SMin, Sort::Int),
            Spv::AtomicUMin => (AtomicOp::UMin, Sort::Int),
            Spv::AtomicSMax => (AtomicOp::SMax, Sort::Int),
            Spv::AtomicUMax => (AtomicOp::UMax, Sort::Int),
            Spv::AtomicAnd => (AtomicOp::And, Sort::Int),
            Spv::AtomicOr => (AtomicOp::Or, Sort::Int),
            Spv::AtomicXor => (AtomicOp::Xor, Sort::Int),
            Spv::AtomicFAddEXT => (AtomicOp::FAdd, Sort::Float),
            Spv::AtomicFMinEXT => (AtomicOp::FMin, Sort::Float),
            Spv::AtomicFMaxEXT => (AtomicOp::FMax, Sort::Float),
            _ => (AtomicOp::Add, Sort::Int),
        };
        let mut operand = |position: usize| {
            let value = self.number(first::<1>(operands.get(position..).unwrap_or_default())?[0], sort)?;
            require!(self.ir.ty(value) == ty, "an atomic's operand and memory differ in type");
            Ok(value)
        };
        let value = match op {
            Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => {
                let (value, expected) = (operand(1)?, operand(2)?);
                return Ok(Inst::new(
                    Op::CompareExchange,
                    ty,
                    &[Value::NONE, self.whole_offset(pointer), value, expected],
                ));
            }
            Spv::AtomicIIncrement | Spv::AtomicIDecrement => {
                require!(ty.is_int(), "only integers can be incremented");
                self.ir.constant(ty, if op == Spv::AtomicIIncrement { 1 } else { u64::MAX })
            }
            Spv::AtomicISub => {
                let value = operand(0)?;
                self.ir.neg(value)
            }
            _ => operand(0)?,
        };
        let offset = pointer.offset.unwrap_or_else(|| self.ir.i32(0));
        Ok(Inst::atomic(update, ty, [Value::NONE, offset], value).with_displacement(pointer.displacement))
    }
}
