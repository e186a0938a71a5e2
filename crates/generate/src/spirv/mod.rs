//! Writes a generated kernel as Vulkan SPIR-V. Buffer slot N is binding N of set 0.

mod flow;
mod memory;
mod values;

use std::collections::HashMap;

use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op as Spv, StorageClass};
use wavesmith_ir::{Body, Function, Ty, Value, ValueMap};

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
}

struct Writer<'a> {
    function: &'a Function,
    body: &'a Body,
    random: Random,
    /// Leans on nothing that Wavesmith defines and Vulkan leaves open.
    is_portable: bool,
    bound: Id,
    capabilities: Vec<Capability>,
    decorations: Vec<u32>,
    declarations: Vec<u32>,
    functions: Vec<u32>,
    routine: Routine,
    declared: HashMap<(Spv, Vec<u32>), Id>,
    globals: Vec<Id>,
    /// The variables of built-ins, and of each region at each type.
    builtins: HashMap<u32, Id>,
    arrays: HashMap<(usize, Ty), Id>,
    ids: ValueMap<Id>,
    /// The variable of each parameter, and each block's flag that says that it is being left.
    variables: ValueMap<Id>,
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
            random: Random(self.seed),
            is_portable: self.kind == Kind::Portable,
            bound: MAIN + 1,
            capabilities: vec![Capability::Shader],
            decorations: Vec::new(),
            declarations: Vec::new(),
            functions: Vec::new(),
            routine: Routine::default(),
            declared: HashMap::new(),
            globals: Vec::new(),
            builtins: HashMap::new(),
            arrays: HashMap::new(),
            ids: ValueMap::new(body, 0),
            variables: ValueMap::new(body, 0),
        };
        writer.routine(MAIN, &[], Value::NONE, 0..body.len() as u32);
        writer.finish()
    }
}

impl Writer<'_> {
    fn finish(self) -> Vec<u32> {
        let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0600, 0, self.bound, 0];
        self.capabilities.iter().for_each(|&capability| put(&mut words, Spv::Capability, &[capability as u32]));
        if self.capabilities.iter().any(|capability| format!("{capability:?}").ends_with("MinMaxEXT")) {
            put(&mut words, Spv::Extension, &string("SPV_EXT_shader_atomic_float_min_max"));
        }
        put(&mut words, Spv::ExtInstImport, &[vec![GLSL], string("GLSL.std.450")].concat());
        put(
            &mut words,
            Spv::MemoryModel,
            &[spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32],
        );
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
