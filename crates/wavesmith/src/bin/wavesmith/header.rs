//! The C declarations for an object file. `docs/c.md` describes the calling convention.

use std::collections::HashSet;
use std::fmt::Write;

use wavesmith::internal::Program;
use wavesmith::{Interface, PushConstant, ScalarType};

/// Words that C or C++ keep for themselves, and `main`.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class compl concept const const_cast consteval constexpr constinit continue co_await co_return co_yield \
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if \
    inline int linux long main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast \
    struct switch template this thread_local throw true try typedef typeid typename typeof union unix unsigned using \
    virtual void volatile wchar_t while xor xor_eq";

/// The nearest thing to `name` that C and C++ accept.
pub fn identifier(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{name}")
    } else if RESERVED.split(' ').any(|word| word == name) {
        format!("{name}_")
    } else {
        name
    }
}

pub fn header(symbol: &str, program: &Program) -> String {
    let Program { interface, target, subgroup_size, .. } = program;
    let (prefix, [x, y, z]) = (symbol.to_uppercase(), interface.workgroup_size);
    // Never 0, so that it can be an array's size, and a multiple of the alignment, as `aligned_alloc` wants.
    let scratch_bytes = program.scratch_bytes().max(1).next_multiple_of(64);
    let (push_type, push_member) = match interface.push_size {
        0 => Default::default(),
        _ => (
            format!("typedef struct {symbol}_push {{\n{}}} {symbol}_push;\n\n", push_members(interface)),
            format!("    {symbol}_push push;\n"),
        ),
    };
    let buffers = buffer_members(interface);
    format!(
        "\
/* Written by wavesmith for the target {target}. Use it only with an object built with the same options. */
#ifndef WAVESMITH_{prefix}_H
#define WAVESMITH_{prefix}_H

#include <stdint.h>

#define {prefix}_WORKGROUP_SIZE_X {x}
#define {prefix}_WORKGROUP_SIZE_Y {y}
#define {prefix}_WORKGROUP_SIZE_Z {z}
#define {prefix}_SUBGROUP_SIZE {subgroup_size}
#define {prefix}_SCRATCH_BYTES {scratch_bytes}

{push_type}/* Each buffer must be under 2 GiB. */
typedef struct {symbol}_arguments {{
    uint32_t groups[3];
    uint32_t padding;
{buffers}{push_member}}} {symbol}_arguments;

#ifdef __cplusplus
extern \"C\"
#endif
/* Runs the workgroups from x_begin to before x_end, at least one, of the row (y, z). `scratch` is
   {prefix}_SCRATCH_BYTES of memory, aligned to 64 bytes, that no other running call has. */
void {symbol}(const {symbol}_arguments *arguments, void *scratch,
    uint32_t x_begin, uint32_t x_end, uint32_t y, uint32_t z);

/* Runs the whole dispatch on this thread. */
static inline void {symbol}_dispatch(const {symbol}_arguments *arguments, void *scratch) {{
    for (uint32_t z = 0; z < arguments->groups[2] && arguments->groups[0] != 0; z++)
        for (uint32_t y = 0; y < arguments->groups[1]; y++)
            {symbol}(arguments, scratch, 0, arguments->groups[0], y, z);
}}

#endif
"
    )
}

/// Makes the names of one struct's members distinct.
struct Names(HashSet<String>);

impl Names {
    fn claim(&mut self, name: &str) -> String {
        let mut name = identifier(name);
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

fn buffer_members(interface: &Interface) -> String {
    let mut names = Names(["groups", "padding", "push"].map(String::from).into());
    let mut text = String::new();
    for binding in interface.used_bindings() {
        let name =
            binding.names.first().cloned().unwrap_or_else(|| format!("buffer_{}_{}", binding.set, binding.binding));
        let name = names.claim(&if binding.element == 0 { name } else { format!("{name}_{}", binding.element) });
        let constness = if binding.written { "" } else { "const " };
        let _ =
            writeln!(text, "    struct {{ {constness}void *data; uint64_t bytes; }} {name}; /* {} */", binding.slot());
    }
    text
}

/// Members at the kernel's offsets, with explicit padding.
fn push_members(interface: &Interface) -> String {
    let mut constants = Vec::from_iter(interface.push_constants.iter().filter_map(|constant| {
        Some((*constant.offsets.iter().min()? as usize, *constant.offsets.iter().max()? as usize, constant))
    }));
    constants.sort_by_key(|&(first, ..)| first);
    let (mut names, mut text, mut end) = (Names(HashSet::new()), String::new(), 0);
    let pad = |text: &mut String, names: &mut Names, from: usize, to: usize| {
        if to > from {
            let _ = writeln!(text, "    uint8_t {}[{}];", names.claim(&format!("bytes_{from}")), to - from);
        }
    };
    for (first, last, PushConstant { name, ty, offsets, .. }) in constants {
        // What C can't place, such as the interleaved members of an array of structs, is left to the padding.
        if first < end || offsets.iter().any(|&offset| !(offset as usize).is_multiple_of(ty.size())) {
            continue;
        }
        pad(&mut text, &mut names, end, first);
        let count = (last - first) / ty.size() + 1;
        let _ = write!(text, "    {} {}", c_type(*ty), names.claim(name));
        text += &if count == 1 { ";".to_owned() } else { format!("[{count}];") };
        if count != offsets.len() || !offsets.is_sorted() {
            let indices = Vec::from_iter(offsets.iter().map(|&offset| (offset as usize - first) / ty.size()));
            let _ = write!(text, " /* its scalars are at {indices:?} */");
        }
        text += "\n";
        end = last + ty.size();
    }
    pad(&mut text, &mut names, end, interface.push_size as usize);
    text
}

fn c_type(ty: ScalarType) -> String {
    match ty {
        ScalarType::F32 => "float".to_owned(),
        ScalarType::F64 => "double".to_owned(),
        ScalarType::I8 | ScalarType::I16 | ScalarType::I32 | ScalarType::I64 => format!("int{}_t", ty.size() * 8),
        // A half-precision float is given as its bits.
        _ => format!("uint{}_t", ty.size() * 8),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_name_becomes_an_identifier() {
        let names = ["blur", "3x3-blur.v2", "main", "double", "", "größe"].map(super::identifier);
        assert_eq!(names, ["blur", "_3x3_blur_v2", "main_", "double_", "_", "gr__e"]);
    }
}
