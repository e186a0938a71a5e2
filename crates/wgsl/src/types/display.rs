//! Types as WGSL spells them.

use super::{Class, Count, Texture, Type, TypeId, Types};
use crate::syntax::Names;

impl Types {
    pub fn spell(&self, id: TypeId, names: &Names) -> String {
        let sequence = |generator: &str, element, count| match count {
            Count::Fixed(count) => format!("{generator}<{}, {count}>", self.spell(element, names)),
            Count::Runtime => format!("{generator}<{}>", self.spell(element, names)),
            Count::Overridden(_) => format!("{generator}<{}, an override>", self.spell(element, names)),
        };
        match self[id] {
            Type::Void => "nothing".into(),
            Type::Scalar(scalar) => scalar.to_string(),
            Type::Vector(scalar, width) => format!("vec{width}<{scalar}>"),
            Type::Matrix { scalar, columns, rows } => format!("mat{columns}x{rows}<{scalar}>"),
            Type::Atomic(scalar) => format!("atomic<{scalar}>"),
            Type::Array(element, count) => sequence("array", element, count),
            Type::BindingArray(element, count) => sequence("binding_array", element, count),
            Type::Struct(name) => names[name].to_owned(),
            Type::Pair(pair, of) => format!("__{pair}_result<{}>", self.spell(of, names)),
            Type::Pointer(space, to, access) if access == space.default_access() => {
                format!("ptr<{space}, {}>", self.spell(to, names))
            }
            Type::Pointer(space, to, access) => format!("ptr<{space}, {}, {access}>", self.spell(to, names)),
            Type::Sampler => "sampler".into(),
            Type::ComparisonSampler => "sampler_comparison".into(),
            Type::Buffer(Count::Fixed(bytes)) => format!("buffer<{bytes}>"),
            Type::Buffer(Count::Runtime) => "buffer".into(),
            Type::Buffer(Count::Overridden(_)) => "buffer<an override>".into(),
            Type::Texture(Texture { shape, class }) => match class {
                Class::Sampled(scalar) => format!("texture_{shape}<{scalar}>"),
                Class::Multisampled(scalar) => format!("texture_multisampled_{shape}<{scalar}>"),
                Class::Depth => format!("texture_depth_{shape}"),
                Class::DepthMultisampled => format!("texture_depth_multisampled_{shape}"),
                Class::External => "texture_external".into(),
                Class::Storage(format, access) => format!("texture_storage_{shape}<{format}, {access}>"),
            },
        }
    }
}
