//! Forwards stores to loads, merges equal loads, reads constant tables, and drops stores that nothing can see.
//!
//! Invocations see each other's writes only across a barrier, a fence or a yield, or through atomic and volatile
//! accesses. Between those, each invocation is taken alone.

use rustc_hash::FxHashMap;
use wavesmith_ir::{Body, Builder, Flags, Function, Inst, Op, Rewriter, Space, Ty, Value, Width};

use crate::bounds::zero_outside;
use crate::{Analysed, Memory, Writes};

/// How many writes between two accesses are examined before giving up.
const WRITES_EXAMINED: usize = 64;
/// How many steps of an offset are looked through.
const OFFSET_STEPS: usize = 6;

/// The bytes at `base[index * scale + start]`, in terms of the new body.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    base: Value,
    index: Value,
    scale: u32,
    start: u32,
    bytes: u32,
}

impl Address {
    fn of(body: &Body, access: &Inst) -> Address {
        let [base, mut index] = access.base_and_offset();
        let (mut scale, mut start) = (1u32, access.displacement());
        for _ in 0..OFFSET_STEPS {
            let op = body[index].op;
            if op == Op::Const {
                start = start.wrapping_add(scale.wrapping_mul(body[index].bits() as u32));
                (index, scale) = (Value::NONE, 0);
                break;
            }
            let &[inner, by] = body[index].operands() else { break };
            match (op, body.constant(by)) {
                (Op::Add, Some(by)) => start = start.wrapping_add(scale.wrapping_mul(by as u32)),
                (Op::Mul, Some(by)) => scale = scale.wrapping_mul(by as u32),
                (Op::Shl, Some(by)) => scale = scale.wrapping_shl(by as u32),
                _ => break,
            }
            index = inner;
        }
        Address { base, index, scale, start, bytes: body.accessed_bytes(access) }
    }

    /// Whether the two overlap, if they are a constant distance apart.
    fn overlaps(&self, other: &Address) -> Option<bool> {
        let distance = other.start.wrapping_sub(self.start);
        ((self.base, self.index, self.scale) == (other.base, other.index, other.scale))
            .then_some(distance < self.bytes || distance.wrapping_neg() < other.bytes)
    }
}

/// The latest access to an address.
#[derive(Clone, Copy)]
struct Latest {
    old: Value,
    /// The load, or the store.
    new: Value,
    /// The marker that closes the construct around it.
    scope_end: Value,
}

/// A construct that is open, in terms of the old body.
struct Scope {
    marker: Value,
    end: Value,
    /// The outermost block that a break inside leaves.
    farthest_exit: Value,
    /// The latest place from which control may leave.
    last_exit: Value,
}

struct Forwarder<'a> {
    function: &'a Analysed,
    writes: &'a Writes,
    latest: FxHashMap<Address, Latest>,
    /// The old writes passed so far, in order, and where they went.
    written: Vec<(Value, Address)>,
    /// Indexed by memory: the latest old instruction that still reads it.
    last_read: Vec<Option<Value>>,
    scopes: Vec<Scope>,
    loops: Vec<Value>,
    /// New stores.
    overwritten: Vec<Value>,
    changed: bool,
}

pub fn memory(function: &mut Analysed, builder: &mut Builder) -> bool {
    if !has_work(function) {
        return false;
    }
    let mut forwarder = Forwarder {
        function,
        writes: function.writes(),
        latest: FxHashMap::default(),
        written: Vec::new(),
        last_read: vec![None; function.aliases().memory_count()],
        scopes: vec![Scope { marker: Value(0), end: Value::NONE, farthest_exit: Value::NONE, last_exit: Value(0) }],
        loops: Vec::new(),
        overwritten: Vec::new(),
        changed: false,
    };
    Rewriter::new(&function.body, builder).visit_all(|rewriter, at| forwarder.step(rewriter, at));
    let mut unseen = std::mem::take(&mut forwarder.overwritten);
    unseen.extend(forwarder.stores_never_read(builder.body()));
    if !forwarder.changed && unseen.is_empty() {
        builder.reset();
        return false;
    }
    let body = &mut function.edit().body;
    builder.finish(body);
    unseen.into_iter().for_each(|store| body[store] = Inst::NOP);
    true
}

/// Whether a region is accessed twice, or is the kernel's own.
fn has_work(function: &Function) -> bool {
    let mut seen = vec![false; function.regions.len() + 1];
    function.body.insts.iter().filter(|inst| inst.op.is_access()).any(|access| {
        let region = function.body.region_of(access);
        region.is_some_and(|region| !matches!(function.regions[region].space, Space::Buffer { .. } | Space::Push))
            || std::mem::replace(&mut seen[region.map_or(0, |region| region + 1)], true)
    })
}

impl Forwarder<'_> {
    fn step(&mut self, rewriter: &mut Rewriter, at: Value) {
        let inst = &self.function.body[at];
        match inst.op {
            op if op.is_access() => return self.access(rewriter, at),
            Op::Block | Op::If | Op::Loop => {
                self.scopes.push(Scope { marker: at, end: inst.partner(), farthest_exit: Value::NONE, last_exit: at });
                self.loops.extend((inst.op == Op::Loop).then_some(at));
            }
            Op::Break => self.note_exit(at, inst.partner()),
            Op::End | Op::Continue => {
                let closed = self.scopes.pop().expect("a construct is open");
                self.loops.pop_if(|marker| *marker == closed.marker);
                if closed.farthest_exit < closed.marker {
                    self.note_exit(at, closed.farthest_exit);
                }
            }
            _ => {}
        }
        rewriter.copy(at);
    }

    fn scope(&self) -> &Scope {
        self.scopes.last().expect("the body is a scope")
    }

    fn note_exit(&mut self, at: Value, block: Value) {
        let scope = self.scopes.last_mut().expect("the body is a scope");
        (scope.last_exit, scope.farthest_exit) = (at, scope.farthest_exit.min(block));
    }

    fn access(&mut self, rewriter: &mut Rewriter, at: Value) {
        let inst = rewriter.mapped(at);
        let (address, memory) = (Address::of(rewriter.new.body(), &inst), self.function.memory(&rewriter.old[at]));
        let earlier = self.latest.get(&address).copied().filter(|earlier| at < earlier.scope_end && is_plain(&inst));
        let intact = earlier.filter(|earlier| self.is_intact(earlier.old, at, &address, memory));
        if inst.op == Op::Load {
            let known = self.table_entry(rewriter.new, &inst, &address);
            if let Some(value) = known.or_else(|| self.reuse(rewriter.new, at, &inst, intact?)) {
                self.changed = true;
                return rewriter.set(at, value);
            }
        } else if intact.is_some_and(|earlier| contents(rewriter.new.body(), earlier) == inst.stored()) {
            self.changed = true;
            return;
        } else {
            let unseen = earlier.filter(|earlier| self.is_unseen_store(earlier.old, at, memory));
            self.overwritten.extend(unseen.map(|earlier| earlier.new));
            self.written.push((at, address));
        }
        if inst.op != Op::Store {
            self.last_read[memory.index()] = Some(at);
        }
        let new = rewriter.new.push(inst);
        rewriter.set(at, new);
        if is_plain(&inst) {
            self.latest.insert(address, Latest { old: at, new, scope_end: self.scope().end });
        }
    }

    /// Whether `address` is unchanged on every path from the access `from` to the access `to`.
    fn is_intact(&self, from: Value, to: Value, address: &Address, memory: Memory) -> bool {
        // All of a loop that was entered since may have run.
        let entered = self.loops.get(self.loops.partition_point(|&marker| marker < from));
        let until = entered.map_or(to, |&marker| self.function.body[marker].partner());
        let mut between = self.writes.stores_between(memory, from, until);
        let misses = |write: Value| match self.written.binary_search_by_key(&write, |&(old, _)| old) {
            Ok(passed) => {
                self.written[passed].1.overlaps(address).map_or_else(|| self.are_apart(write, from), |hit| !hit)
            }
            // A write that was passed and is not listed has been dropped.
            Err(_) => write < to || self.are_apart(write, from),
        };
        !self.writes.is_shared_between(memory, from, until) && between.len() <= WRITES_EXAMINED && between.all(misses)
    }

    /// Whether the ranges or the low bits of two old accesses' offsets keep them from overlapping.
    fn are_apart(&self, a: Value, b: Value) -> bool {
        let body = &self.function.body;
        if body.region_of(&body[a]).is_none() || body[a].base() != body[b].base() {
            return false;
        }
        let [(x, x_bytes), (y, y_bytes)] =
            [a, b].map(|access| (self.function.facts().offset(access), u64::from(body.accessed_bytes(&body[access]))));
        let period = 1u64 << x.trailing_known().min(y.trailing_known());
        let distance = y.ones.wrapping_sub(x.ones) % period;
        x.max + x_bytes <= y.min || y.max + y_bytes <= x.min || x_bytes <= distance && distance + y_bytes <= period
    }

    /// Whether `earlier` is a store that always runs into the store `at` before anything may read it.
    fn is_unseen_store(&self, earlier: Value, at: Value, memory: Memory) -> bool {
        self.function.body[earlier].op == Op::Store
            && self.scope().last_exit <= earlier
            && self.last_read[memory.index()] < Some(earlier)
            && !self.writes.is_shared_between(memory, earlier, at)
    }

    /// What the load `at` gives, from an earlier access to its address.
    fn reuse(&self, new: &mut Builder, at: Value, load: &Inst, earlier: Latest) -> Option<Value> {
        let value = contents(new.body(), earlier);
        if (new.ty(value) == Ty::Bool) != (load.ty == Ty::Bool) {
            return None;
        }
        let value = new.bitcast(load.ty, value);
        let Some(region) = new.body().region_of(load).map(|region| &self.function.regions[region]) else {
            return Some(value);
        };
        if new.body()[earlier.new].op == Op::Load {
            return Some(value);
        }
        if [at, earlier.old].iter().any(|&access| self.function.facts().is_in_bounds(self.function, access)) {
            return Some(value);
        }
        // Outside the region the store did nothing, and the load gives zero.
        Some(zero_outside(new, region, load, value))
    }

    /// What a load gives from a fixed place in a constant table.
    fn table_entry(&self, new: &mut Builder, load: &Inst, address: &Address) -> Option<Value> {
        let Space::Constant(table) = &self.function.regions[new.body().region_of(load)?].space else { return None };
        if address.scale != 0 || !is_plain(load) {
            return None;
        }
        let bytes = table.get(address.start as usize..).and_then(|rest| rest.get(..address.bytes as usize));
        let bits = bytes.unwrap_or_default().iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(new.constant(load.ty, bits))
    }

    /// The new stores to workgroup and private regions that nothing reads any more.
    fn stores_never_read<'a>(&'a self, new: &'a Body) -> impl Iterator<Item = Value> {
        let is_unread = |region: usize| {
            matches!(self.function.regions[region].space, Space::Workgroup | Space::Private)
                && self.last_read[self.function.aliases().region_memory(region).index()].is_none()
        };
        let stores = new.iter().filter(|(_, inst)| inst.op == Op::Store && is_plain(inst));
        stores.filter(move |(_, store)| new.region_of(store).is_some_and(is_unread)).map(|(at, _)| at)
    }
}

/// Whether an access is a load or a store of a whole value, with no constraint.
fn is_plain(access: &Inst) -> bool {
    matches!(access.op, Op::Load | Op::Store) && access.width() == Width::Full && !access.flags.has(Flags::VOLATILE)
}

/// The new value that an access read or wrote.
fn contents(new: &Body, access: Latest) -> Value {
    if new[access.new].op == Op::Store { new[access.new].stored() } else { access.new }
}
