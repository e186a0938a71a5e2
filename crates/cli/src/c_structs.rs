//! C structs for what a kernel's buffers hold. Each member is at the kernel's offset, with explicit padding.

use std::collections::HashMap;
use std::fmt::Write;

use wavesmith::{DataType, Field, Interface, ScalarType};

use crate::header::{Names, c_type};

/// A type as C declares it: `base name[dimension]...`.
struct CType {
    base: String,
    /// The outermost first, which is `None` if it has no fixed length.
    dimensions: Vec<Option<u64>>,
    size: u64,
    alignment: u64,
}

struct Structs<'a> {
    symbol: &'a str,
    type_names: Names,
    /// The name of the type that has each source name and list of members.
    known: HashMap<(String, String), String>,
    text: String,
}

/// The typedefs, each before its first use.
pub fn typedefs(symbol: &str, interface: &Interface) -> String {
    let type_names = Names::new(symbol, &[&format!("{symbol}_dispatch")]);
    let mut structs = Structs { symbol, type_names, known: HashMap::new(), text: String::new() };
    for ty in interface.used_bindings().iter().flat_map(|binding| interface.layouts(binding)) {
        match ty.as_array() {
            Some((element, stride)) => structs.element(element, stride.into()),
            None => structs.declare(ty, 0),
        };
    }
    structs.text
}

impl Structs<'_> {
    /// `None` if C has no such type. A struct is padded to `stride`.
    fn declare(&mut self, ty: &DataType, stride: u64) -> Option<CType> {
        let scalars = |scalar: ScalarType, counts: &[u64]| CType {
            base: c_type(scalar),
            dimensions: counts.iter().copied().map(Some).collect(),
            size: counts.iter().product::<u64>() * scalar.size() as u64,
            alignment: scalar.size() as u64,
        };
        Some(match *ty {
            DataType::Scalar(scalar) => scalars(scalar, &[]),
            DataType::Vector { scalar, length, .. } => scalars(scalar, &[length.into()]),
            DataType::Matrix { scalar, columns, rows, column_stride, row_stride, .. } => {
                let (lines, stride) =
                    if row_stride < column_stride { (columns, column_stride) } else { (rows, row_stride) };
                let across = u64::from(stride) / scalar.size() as u64;
                (stride as usize).is_multiple_of(scalar.size()).then(|| scalars(scalar, &[lines.into(), across]))?
            }
            DataType::Array { ref element, length, stride, .. } => {
                let mut array = self.element(element, stride.into())?;
                array.dimensions.insert(0, length.map(u64::from));
                CType { size: array.size.checked_mul(length.unwrap_or(0).into())?, ..array }
            }
            DataType::Struct { ref name, ref fields, .. } => self.declare_struct(name, fields, stride)?,
            _ => return None,
        })
    }

    /// A type of exactly `stride` bytes. A padded scalar or vector gets more components.
    fn element(&mut self, ty: &DataType, stride: u64) -> Option<CType> {
        let element = self.declare(ty, stride).filter(|element| !element.dimensions.contains(&None))?;
        let can_widen = matches!(ty, DataType::Scalar(_) | DataType::Vector { .. });
        if can_widen && element.size < stride && stride.is_multiple_of(element.alignment) {
            return Some(CType { dimensions: vec![Some(stride / element.alignment)], size: stride, ..element });
        }
        (element.size == stride).then_some(element)
    }

    fn declare_struct(&mut self, name: &str, fields: &[Field], stride: u64) -> Option<CType> {
        let mut fields = Vec::from_iter(fields);
        fields.sort_by_key(|field| field.offset);
        let types = Vec::from_iter(fields.iter().map(|field| self.declare(&field.ty, 0)));
        // In C++, a member can't have the name of a type that its struct uses.
        let mut names = Names::new(self.symbol, &Vec::from_iter(types.iter().flatten().map(|ty| &*ty.base)));
        let (mut members, mut end, mut alignment) = (String::new(), 0, 1);
        for (index, (field, ty)) in fields.iter().zip(&types).enumerate() {
            let (offset, next) = (u64::from(field.offset), fields.get(index + 1).map(|next| u64::from(next.offset)));
            let is_open = ty.as_ref().is_some_and(|ty| ty.dimensions.contains(&None));
            // What C can't place is left to the padding.
            let Some(ty) = ty.as_ref().filter(|ty| {
                let fits = next.is_none_or(|next| !is_open && ty.size <= next - offset);
                fits && offset >= end && offset.is_multiple_of(ty.alignment) && !(is_open && offset == 0)
            }) else {
                continue;
            };
            names.pad(&mut members, end..offset);
            let dimension = |count: &Option<u64>| count.map_or("[]".to_owned(), |count| format!("[{count}]"));
            let dimensions = String::from_iter(ty.dimensions.iter().map(dimension));
            // A member of no fixed length is standard in C, and an extension in C++.
            let extension = if is_open { "__extension__ " } else { "" };
            let _ = writeln!(members, "    {extension}{} {}{dimensions};", ty.base, names.claim(&field.name));
            (end, alignment) = (offset.checked_add(ty.size)?, alignment.max(ty.alignment));
        }
        let is_sized = |field: &&&Field| !matches!(field.ty, DataType::Array { length: None, .. });
        let ends = fields.iter().filter(is_sized).map(|field| field.ty.size().saturating_add(field.offset.into()));
        let size = ends.fold(stride.max(end), u64::max);
        if members.is_empty() || size > i32::MAX as u64 {
            return None;
        }
        if !members.contains("[]") {
            names.pad(&mut members, end..size);
        }
        let base = self.known.entry((name.to_owned(), members)).or_insert_with_key(|(_, members)| {
            let own =
                self.type_names.claim(&format!("{}_{}", self.symbol, if name.is_empty() { "struct" } else { name }));
            let _ = writeln!(self.text, "typedef struct {own} {{\n{members}}} {own};\n");
            own
        });
        Some(CType { base: base.clone(), dimensions: Vec::new(), size: size.next_multiple_of(alignment), alignment })
    }
}
