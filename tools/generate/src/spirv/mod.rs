//! Writes a generated kernel as Vulkan SPIR-V. Buffer slot N is binding N of set 0.

mod calls;
mod composites;
mod flow;
mod memory;
mod values;

use rustc_hash::FxHashMap as HashMap;
use spirv::{AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, Op as Spv, StorageClass};
use wavesmith_ir::{Body, Class, Function, Ty, Value, ValueMap};

use crate::spelling::Notes;
use crate::{Kernel, Kind, Random};

type Id = u32;

const GLSL: Id = 1;
const MAIN: Id = 2;

/// A function that is being written.
#[derive(Default)]
struct Routine {
    header: Vec<u32>,
    variables: Vec<u32>,
    code: Vec<u32>,
    /// The open block.
    label: Id,
    open: Vec<flow::Construct>,
    /// The marker whose parameters it returns.
    returns: Option<Value>,
}

struct Writer<'a> {
    function: &'a Function,
    body: &'a Body,
    notes: &'a Notes,
    random: Random,
    /// Leans on nothing that Wavesmith defines and Vulkan leaves open.
    is_portable: bool,
    /// Keeps to arrays of integers, so that a buffer often has only one variable.
    has_few_views: bool,
    pushes_through_a_buffer: bool,
    bound: Id,
    capabilities: Vec<Capability>,
    decorations: Vec<u32>,
    declarations: Vec<u32>,
    functions: Vec<u32>,
    routine: Routine,
    declared: HashMap<(Spv, Vec<u32>), Id>,
    globals: Vec<Id>,
    /// The variables of built-ins, and of each view of a region.
    builtins: HashMap<u32, Id>,
    arrays: HashMap<memory::View, Id>,
    ids: ValueMap<Id>,
    /// The variable of each parameter, and each block's flag that says that it is being left.
    variables: ValueMap<Id>,
    /// The parameters that are members of their variables, which are structs.
    is_member: ValueMap<bool>,
    /// What is not to be written when its turn comes: it has been, or nothing needs it.
    skipped: ValueMap<bool>,
}

fn put(words: &mut Vec<u32>, op: Spv, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

fn string(text: &str) -> Vec<u32> {
    [text.as_bytes(), &[0; 4]].concat().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Kernel {
    /// A module that does what the kernel does. The seed chooses which blocks become switches, loops and calls.
    pub fn spirv(&self) -> Vec<u32> {
        let (function, body) = (&self.function, &self.function.body);
        let mut writer = Writer {
            function,
            body,
            notes: &self.notes,
            random: Random(!self.seed),
            has_few_views: Random(!self.seed).one_in(2),
            is_portable: self.kind == Kind::Portable,
            pushes_through_a_buffer: self.kind == Kind::Any && Random(self.seed.reverse_bits()).one_in(2),
            bound: MAIN + 1,
            capabilities: vec![Capability::Shader],
            decorations: Vec::new(),
            declarations: Vec::new(),
            functions: Vec::new(),
            routine: Routine::default(),
            declared: HashMap::default(),
            globals: Vec::new(),
            builtins: HashMap::default(),
            arrays: HashMap::default(),
            ids: ValueMap::new(body, 0),
            variables: ValueMap::new(body, 0),
            is_member: ValueMap::new(body, false),
            skipped: ValueMap::new(body, true),
        };
        writer.find_needed();
        writer.main();
        writer.finish()
    }
}

impl Writer<'_> {
    /// The values that the SPIR-V for an instruction reads.
    fn uses(&self, at: Value) -> Vec<Value> {
        match self.notes.spellings.get(&at) {
            Some(spelling) => spelling.operands.iter().flat_map(|operand| operand.values()).copied().collect(),
            None => self.body.uses(&self.body[at]).to_vec(),
        }
    }

    /// Leaves out the steps of what is spelled as one instruction, and any other operation that nothing uses.
    fn find_needed(&mut self) {
        for (at, inst) in self.body.iter().rev() {
            self.skipped[at] &= inst.op.class() == Class::Pure || inst.op.is_subgroup();
            if !self.skipped[at] {
                self.uses(at).into_iter().for_each(|used| self.skipped[used] = false);
            }
        }
    }

    fn finish(self) -> Vec<u32> {
        let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0600, 0, self.bound, 0];
        self.capabilities.iter().for_each(|&capability| put(&mut words, Spv::Capability, &[capability as u32]));
        let has = |wanted: &[Capability]| wanted.iter().any(|capability| self.capabilities.contains(capability));
        if has(&[Capability::AtomicFloat32MinMaxEXT, Capability::AtomicFloat64MinMaxEXT]) {
            put(&mut words, Spv::Extension, &string("SPV_EXT_shader_atomic_float_min_max"));
        }
        if has(&[Capability::AtomicFloat32AddEXT, Capability::AtomicFloat64AddEXT]) {
            put(&mut words, Spv::Extension, &string("SPV_EXT_shader_atomic_float_add"));
        }
        put(&mut words, Spv::ExtInstImport, &[vec![GLSL], string("GLSL.std.450")].concat());
        let addressing = match has(&[Capability::PhysicalStorageBufferAddresses]) {
            true => AddressingModel::PhysicalStorageBuffer64,
            false => AddressingModel::Logical,
        };
        put(&mut words, Spv::MemoryModel, &[addressing as u32, spirv::MemoryModel::GLSL450 as u32]);
        let entry = [vec![ExecutionModel::GLCompute as u32, MAIN], string("main"), self.globals].concat();
        put(&mut words, Spv::EntryPoint, &entry);
        let [x, y, z] = self.function.workgroup_size;
        put(&mut words, Spv::ExecutionMode, &[MAIN, ExecutionMode::LocalSize as u32, x, y, z]);
        [words, self.decorations, self.declarations, self.functions].concat()
    }

    fn new_id(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        put(&mut self.decorations, Spv::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    /// A type that is like no other, so that it can be decorated.
    fn new_type(&mut self, op: Spv, operands: &[u32]) -> Id {
        let id = self.new_id();
        put(&mut self.declarations, op, &[&[id], operands].concat());
        id
    }

    /// A type, or a constant whose type is the first operand.
    fn declare(&mut self, op: Spv, operands: &[u32]) -> Id {
        let key = (op, operands.to_vec());
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let (id, mut operands) = (self.new_id(), operands.to_vec());
            operands.insert(usize::from(!op.is_type()), id);
            put(&mut self.declarations, op, &operands);
            self.declared.insert(key, id);
            id
        })
    }

    fn ty(&mut self, ty: Ty) -> Id {
        match ty {
            Ty::Void => return self.declare(Spv::TypeVoid, &[]),
            Ty::Bool => return self.declare(Spv::TypeBool, &[]),
            Ty::I8 => self.require(Capability::Int8),
            Ty::I16 => self.require(Capability::Int16),
            Ty::I64 => self.require(Capability::Int64),
            Ty::F16 => self.require(Capability::Float16),
            Ty::F64 => self.require(Capability::Float64),
            _ => {}
        }
        if ty.is_float() {
            self.declare(Spv::TypeFloat, &[ty.bits()])
        } else {
            self.declare(Spv::TypeInt, &[ty.bits(), 0])
        }
    }

    fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declare(Spv::TypePointer, &[class as u32, pointee])
    }

    fn variable(&mut self, class: StorageClass, pointee: Id, initialiser: &[Id]) -> Id {
        let (pointer, id) = (self.pointer(class, pointee), self.new_id());
        let is_local = class == StorageClass::Function;
        let section = if is_local { &mut self.routine.variables } else { &mut self.declarations };
        put(section, Spv::Variable, &[&[pointer, id, class as u32], initialiser].concat());
        self.globals.extend((!is_local).then_some(id));
        id
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Id {
        let id = self.ty(ty);
        match ty.bits() {
            1 => self.declare(if bits == 0 { Spv::ConstantFalse } else { Spv::ConstantTrue }, &[id]),
            64 => self.declare(Spv::Constant, &[id, bits as u32, (bits >> 32) as u32]),
            _ => self.declare(Spv::Constant, &[id, (bits & ty.mask()) as u32]),
        }
    }

    fn word(&mut self, word: u32) -> Id {
        self.constant(Ty::I32, word.into())
    }

    fn id(&mut self, value: Value) -> Id {
        self.body.constant(value).map_or(self.ids[value], |bits| self.constant(self.body.ty(value), bits))
    }

    /// An instruction with no result.
    fn say(&mut self, op: Spv, operands: &[u32]) {
        put(&mut self.routine.code, op, operands);
    }

    fn typed(&mut self, op: Spv, ty: Id, operands: &[u32]) -> Id {
        let id = self.new_id();
        self.say(op, &[&[ty, id], operands].concat());
        id
    }

    fn op(&mut self, op: Spv, ty: Ty, operands: &[u32]) -> Id {
        let ty = self.ty(ty);
        self.typed(op, ty, operands)
    }

    fn op_imm(&mut self, op: Spv, ty: Ty, operand: Id, bits: u64) -> Id {
        let constant = self.constant(ty, bits);
        self.op(op, ty, &[operand, constant])
    }
}
