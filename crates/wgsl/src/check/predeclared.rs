//! The names that WGSL declares itself. A module may hide any of them.

use crate::builtins::Builtin;
use crate::types::{Access, Class, Format, Scalar, Shape, Space, Texture, Type};

#[derive(Clone, Copy)]
pub enum Predeclared {
    Type(Type),
    Generator(Generator),
    Enumerant(Enumerant),
    Function(Builtin),
}

/// What makes a type from template arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generator {
    Vector(u8),
    Matrix { columns: u8, rows: u8 },
    Array,
    Atomic,
    Pointer,
    BindingArray,
    Buffer,
    Sampled(Shape),
    Multisampled,
    Storage(Shape),
}

#[derive(Clone, Copy)]
pub enum Enumerant {
    Space(Space),
    Access(Access),
    Format(Format),
}

impl Enumerant {
    pub fn text(self) -> &'static str {
        match self {
            Enumerant::Space(space) => space.text(),
            Enumerant::Access(access) => access.text(),
            Enumerant::Format(format) => format.text(),
        }
    }
}

pub fn find(name: &str) -> Option<Predeclared> {
    if let Some(found) = vector_or_matrix(name.as_bytes()).or_else(|| texture(name.strip_prefix("texture_")?)) {
        return Some(found);
    }
    Some(match name {
        "array" => Predeclared::Generator(Generator::Array),
        "atomic" => Predeclared::Generator(Generator::Atomic),
        "ptr" => Predeclared::Generator(Generator::Pointer),
        "binding_array" => Predeclared::Generator(Generator::BindingArray),
        "buffer" => Predeclared::Generator(Generator::Buffer),
        "sampler" => Predeclared::Type(Type::Sampler),
        "sampler_comparison" => Predeclared::Type(Type::ComparisonSampler),
        "handle" => return None,
        _ if let Some(scalar) = Scalar::parse(name) => Predeclared::Type(Type::Scalar(scalar)),
        _ if let Some(builtin) = Builtin::parse(name) => Predeclared::Function(builtin),
        _ if let Some(space) = Space::parse(name) => Predeclared::Enumerant(Enumerant::Space(space)),
        _ if let Some(access) = Access::parse(name) => Predeclared::Enumerant(Enumerant::Access(access)),
        _ => Predeclared::Enumerant(Enumerant::Format(Format::parse(name)?)),
    })
}

fn vector_or_matrix(name: &[u8]) -> Option<Predeclared> {
    let (generator, suffix) = match name {
        [b'v', b'e', b'c', width @ b'2'..=b'4', suffix @ ..] => (Generator::Vector(width - b'0'), suffix),
        [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4', suffix @ ..] => {
            (Generator::Matrix { columns: columns - b'0', rows: rows - b'0' }, suffix)
        }
        _ => return None,
    };
    let scalar = match suffix {
        [] => return Some(Predeclared::Generator(generator)),
        b"i" => Scalar::I32,
        b"u" => Scalar::U32,
        b"f" => Scalar::F32,
        b"h" => Scalar::F16,
        _ => return None,
    };
    Some(Predeclared::Type(match generator {
        Generator::Vector(width) => Type::Vector(scalar, width),
        Generator::Matrix { columns, rows } if scalar.is_float() => Type::Matrix { scalar, columns, rows },
        _ => return None,
    }))
}

/// `name` is what follows `texture_`.
fn texture(name: &str) -> Option<Predeclared> {
    let complete = |shape, class| Predeclared::Type(Type::Texture(Texture { shape, class }));
    Some(match name {
        "external" => complete(Shape::D2, Class::External),
        "depth_multisampled_2d" => complete(Shape::D2, Class::DepthMultisampled),
        "multisampled_2d" => Predeclared::Generator(Generator::Multisampled),
        _ if let Some(shape) = name.strip_prefix("depth_") => {
            complete(Shape::parse(shape).filter(|shape| shape.dimensions() == 2)?, Class::Depth)
        }
        _ if let Some(shape) = name.strip_prefix("storage_") => {
            Predeclared::Generator(Generator::Storage(Shape::parse(shape).filter(|shape| !shape.is_cube())?))
        }
        _ => Predeclared::Generator(Generator::Sampled(Shape::parse(name)?)),
    })
}

/// Every name that `find` knows.
pub fn all() -> Vec<String> {
    let others =
        ["array", "atomic", "ptr", "binding_array", "buffer", "sampler", "sampler_comparison", "texture_external"];
    let listed =
        [Scalar::SPELLINGS, Builtin::SPELLINGS, Space::SPELLINGS, Access::SPELLINGS, Format::SPELLINGS, &others];
    let mut names: Vec<String> = listed.concat().into_iter().map(str::to_owned).collect();
    for suffix in ["f", "i", "u", "h", ""] {
        for n in 2..=4 {
            names.push(format!("vec{n}{suffix}"));
            names.extend((2..=4).map(|rows| format!("mat{n}x{rows}{suffix}")));
        }
    }
    for class in ["", "storage_", "depth_", "multisampled_", "depth_multisampled_"] {
        names.extend(Shape::ALL.iter().map(|shape| format!("texture_{class}{shape}")));
    }
    names.retain(|name| !name.contains(' ') && find(name).is_some());
    names
}
