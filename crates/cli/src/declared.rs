//! What a module declares about the contents of its buffers. The compiler forgets it, since kernels see only bytes.

use std::collections::HashMap;

use spirv::{Decoration, Op, StorageClass};
use wavesmith::internal::spirv_instructions;
use wavesmith::{Binding, ScalarType, Slot};

use crate::accesses::Access;

/// The types of a module's buffers. The module must have compiled.
#[derive(Default)]
pub struct Declarations {
    types: HashMap<u32, Type>,
    /// For a set and a binding, the block of each variable there.
    blocks: HashMap<(u32, u32), Vec<u32>>,
    /// For IR text, which declares nothing, the types that each buffer is accessed as.
    accessed: HashMap<Slot<'static>, Vec<ScalarType>>,
}

#[derive(Clone, Default)]
struct Type {
    /// Each type of scalar in it, once.
    scalars: Vec<ScalarType>,
    /// The offset just past its last scalar. An array of unknown length counts as one element.
    end: u64,
    /// It has an array of unknown length.
    is_open: bool,
    form: Form,
}

#[derive(Clone, Default)]
enum Form {
    #[default]
    Scalar,
    Vector(u32),
    Matrix {
        columns: u32,
        rows: u32,
    },
    Array {
        element: u32,
        length: u32,
        stride: u32,
    },
    Struct(Vec<Field>),
}

/// Whether a matrix's rows or its columns lie together in memory.
#[derive(Clone, Copy)]
enum Major {
    Row,
    Column,
}

/// A member of a struct.
#[derive(Clone)]
pub struct Field {
    /// Empty if the module has none.
    pub name: String,
    pub start: u64,
    pub end: u64,
    ty: u32,
}

/// What precedes a module's types, and its constants. A member's number is `None` for the id itself.
#[derive(Default)]
struct Notes {
    decorations: HashMap<(u32, Option<u32>, u32), u32>,
    member_names: HashMap<(u32, u32), String>,
    constants: HashMap<u32, u32>,
    pointees: HashMap<u32, u32>,
}

impl Notes {
    fn decoration(&self, id: u32, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, decoration as u32)).copied()
    }
}

/// The text of a SPIR-V string.
fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
}

impl Declarations {
    pub fn read(words: &[u32]) -> Declarations {
        let (mut all, mut notes) = (Declarations::default(), Notes::default());
        for (op, inst) in spirv_instructions(words) {
            match (op, &inst[1..]) {
                (Some(Op::Function), _) => break,
                (Some(Op::MemberName), &[id, member, ref text @ ..]) => {
                    notes.member_names.insert((id, member), string(text));
                }
                (Some(Op::Decorate), &[id, decoration, ref value @ ..]) => {
                    notes.decorations.insert((id, None, decoration), value.first().copied().unwrap_or(0));
                }
                (Some(Op::MemberDecorate), &[id, member, decoration, ref value @ ..]) => {
                    notes.decorations.insert((id, Some(member), decoration), value.first().copied().unwrap_or(0));
                }
                (Some(Op::Constant), &[_, id, value, ..]) => _ = notes.constants.insert(id, value),
                (Some(Op::Variable), &[pointer, id, ..]) => _ = all.add_variable(id, pointer, &notes),
                (Some(op), &[id, ref operands @ ..]) => {
                    if let (Op::TypePointer, &[_, pointee]) = (op, operands) {
                        notes.pointees.insert(id, pointee);
                    }
                    let ty = all.define(op, id, operands, &notes);
                    all.types.extend(ty.map(|ty| (id, ty)));
                }
                _ => {}
            }
        }
        all
    }

    pub fn infer(accesses: &[Access]) -> Declarations {
        let mut all = Declarations::default();
        for access in accesses {
            add_scalars(all.accessed.entry(access.slot).or_default(), &[access.ty]);
        }
        all
    }

    fn add_variable(&mut self, id: u32, pointer: u32, notes: &Notes) -> Option<()> {
        let set = notes.decoration(id, None, Decoration::DescriptorSet).unwrap_or(0);
        let binding = notes.decoration(id, None, Decoration::Binding)?;
        let mut block = *notes.pointees.get(&pointer)?;
        // An array of descriptors.
        if let Form::Array { element, .. } = self.types.get(&block)?.form {
            block = element;
        }
        self.blocks.entry((set, binding)).or_default().push(block);
        Some(())
    }

    /// The type that an instruction defines, if a buffer can hold it.
    fn define(&self, op: Op, id: u32, operands: &[u32], notes: &Notes) -> Option<Type> {
        const DEVICE_ADDRESS: u32 = StorageClass::PhysicalStorageBuffer as u32;
        let scalar = |name: String| {
            let ty: ScalarType = name.parse().ok()?;
            Some(Type { scalars: vec![ty], end: ty.size() as u64, ..Type::default() })
        };
        let mut is_open = false;
        let (part, form) = match (op, operands) {
            (Op::TypeInt, &[bits, signed]) => return scalar(format!("{}{bits}", if signed == 0 { 'u' } else { 'i' })),
            (Op::TypeFloat, &[bits]) => return scalar(format!("f{bits}")),
            (Op::TypePointer | Op::TypeForwardPointer, &[DEVICE_ADDRESS, ..]) => return scalar("u64".into()),
            (Op::TypeStruct, members) => return self.define_struct(id, members, notes),
            (Op::TypeVector, &[part, count]) => (part, Form::Vector(count)),
            (Op::TypeMatrix, &[column, columns]) => {
                let Form::Vector(rows) = self.types.get(&column)?.form else { return None };
                (column, Form::Matrix { columns, rows })
            }
            (Op::TypeArray | Op::TypeRuntimeArray, &[element, ref length @ ..]) => {
                let length = length.first().and_then(|id| notes.constants.get(id)).copied();
                is_open = length.is_none();
                let stride = notes.decoration(id, None, Decoration::ArrayStride).unwrap_or(0);
                (element, Form::Array { element, length: length.unwrap_or(1), stride })
            }
            _ => return None,
        };
        let part = self.types.get(&part)?;
        let end = match form {
            Form::Vector(count) | Form::Matrix { columns: count, .. } => part.end.saturating_mul(count.into()),
            Form::Array { length, stride, .. } => part.end.saturating_add(last_start(length, stride)),
            _ => part.end,
        };
        Some(Type { scalars: part.scalars.clone(), end, is_open: is_open || part.is_open, form })
    }

    fn define_struct(&self, id: u32, members: &[u32], notes: &Notes) -> Option<Type> {
        let (mut scalars, mut fields, mut is_open) = (Vec::new(), Vec::new(), false);
        for (member, &ty) in (0..).zip(members) {
            let decoration = |decoration| notes.decoration(id, Some(member), decoration);
            let inner = self.types.get(&ty)?;
            add_scalars(&mut scalars, &inner.scalars);
            is_open |= inner.is_open;
            let start = u64::from(decoration(Decoration::Offset)?);
            let major = if decoration(Decoration::RowMajor).is_some() { Major::Row } else { Major::Column };
            let size = match decoration(Decoration::MatrixStride) {
                Some(stride) => self.end_of_matrices(ty, stride, major)?,
                None => inner.end,
            };
            let name = notes.member_names.get(&(id, member)).cloned().unwrap_or_default();
            fields.push(Field { name, start, end: start.saturating_add(size), ty });
        }
        let end = fields.iter().map(|field| field.end).max().unwrap_or(0);
        Some(Type { scalars, end, is_open, form: Form::Struct(fields) })
    }

    /// A matrix takes its layout from the member that holds it, however many arrays lie between.
    fn end_of_matrices(&self, mut id: u32, matrix_stride: u32, major: Major) -> Option<u64> {
        let mut last = 0u64;
        loop {
            let ty = self.types.get(&id)?;
            match ty.form {
                Form::Array { element, length, stride } => {
                    (id, last) = (element, last.saturating_add(last_start(length, stride)));
                }
                Form::Matrix { columns, rows } => {
                    let (lines, scalars) = match major {
                        Major::Row => (rows, columns),
                        Major::Column => (columns, rows),
                    };
                    let line = u64::from(scalars) * ty.scalars[0].size() as u64;
                    return Some(last.saturating_add(last_start(lines, matrix_stride)).saturating_add(line));
                }
                _ => return Some(last.saturating_add(ty.end)),
            }
        }
    }

    fn blocks(&self, binding: &Binding) -> impl Iterator<Item = &Type> {
        self.blocks.get(&(binding.set, binding.binding)).into_iter().flatten().filter_map(|id| self.types.get(id))
    }

    /// The bytes up to the end of a buffer's last scalar, unless a specialisation constant sizes an array in it.
    pub fn size(&self, binding: &Binding) -> Option<u64> {
        self.blocks(binding).try_fold(0, |size, block| (!block.is_open).then_some(block.end.max(size)))
    }

    /// What the buffer that is bound to all of `bindings` holds.
    pub fn contents<'a>(&self, bindings: impl Iterator<Item = &'a Binding>) -> Contents {
        let mut contents =
            Contents { scalars: Vec::new(), is_inferred: !self.accessed.is_empty(), pads_triples: false };
        for binding in bindings {
            add_scalars(&mut contents.scalars, self.accessed.get(&binding.slot()).map_or(&[], Vec::as_slice));
            for block in self.blocks(binding) {
                add_scalars(&mut contents.scalars, &block.scalars);
                contents.pads_triples |= self.pads_triples(block) == Some(true);
            }
        }
        contents
    }

    fn pads_triples<'a>(&'a self, mut ty: &'a Type) -> Option<bool> {
        while let Form::Struct(fields) = &ty.form {
            let [only] = &fields[..] else { return None };
            ty = self.types.get(&only.ty)?;
        }
        let Form::Array { element, stride, .. } = ty.form else { return None };
        let element = self.types.get(&element)?;
        Some(matches!(element.form, Form::Vector(3)) && u64::from(stride) > element.end)
    }

    /// The innermost member that covers an offset. An array counts as one member, whatever it holds.
    pub fn field_at(&self, binding: &Binding, offset: u64) -> Option<Field> {
        self.blocks(binding).find_map(|block| {
            let (mut ty, mut found) = (block, None::<Field>);
            while let Form::Struct(fields) = &ty.form {
                let base = found.as_ref().map_or(0, |outer| outer.start);
                let field = fields.iter().find(|field| (field.start..field.end).contains(&(offset - base)))?;
                found = Some(Field { start: base + field.start, end: base.saturating_add(field.end), ..field.clone() });
                ty = self.types.get(&field.ty)?;
            }
            found
        })
    }
}

/// What matters about a buffer's declaration when an array is bound to it.
pub struct Contents {
    /// Each type of scalar in it, once. Empty if nothing is declared.
    pub scalars: Vec<ScalarType>,
    /// The types are only those of the kernel's accesses.
    pub is_inferred: bool,
    /// It is an array of three-component vectors, each padded to four.
    pub pads_triples: bool,
}

fn last_start(count: u32, stride: u32) -> u64 {
    u64::from(count.saturating_sub(1)) * u64::from(stride)
}

fn add_scalars(known: &mut Vec<ScalarType>, more: &[ScalarType]) {
    for ty in more {
        if !known.contains(ty) {
            known.push(*ty);
        }
    }
}
