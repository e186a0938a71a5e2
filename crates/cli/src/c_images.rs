//! The C types through which a kernel gets its images' sizes and its tables.

use wavesmith::{Binding, Interface};

/// The typedefs that the kernel needs. They have the layouts of `Geometry` and `Record` in the image crate.
pub fn typedefs(symbol: &str, interface: &Interface) -> String {
    let any = |holds: fn(&Binding) -> bool| interface.used_bindings().iter().any(holds);
    let mut text = String::new();
    if any(|binding| !binding.kind.is_buffer()) {
        text += &format!(
            "\
/* An image's sizes. Distances are in texels. */
typedef struct {symbol}_geometry {{
    uint32_t extent[3]; /* the width, the height, and the depth or the layers */
    uint32_t row_pitch;
    uint32_t samples;
    uint32_t levels;
    uint32_t level_offsets[16];
}} {symbol}_geometry;

"
        );
    }
    if any(|binding| binding.is_table) {
        text += &format!(
            "\
/* One buffer of a table. `bytes` is under 2 GiB. */
typedef struct {symbol}_element {{
    const void *data;
    uint32_t bytes;
    uint32_t padding;
}} {symbol}_element;

"
        );
    }
    if any(|binding| binding.is_table && !binding.kind.is_buffer()) {
        text += &format!(
            "\
/* One image or sampler of a table. `format` and `sampler` count from 1 in the table's lists. */
typedef struct {symbol}_image_element {{
    {symbol}_element memory;
    uint32_t format;
    uint32_t sampler;
    {symbol}_geometry geometry;
}} {symbol}_image_element;

"
        );
    }
    text
}

/// What a binding's member holds, after its slot, unless that is a plain buffer.
pub fn remark(symbol: &str, binding: &Binding) -> String {
    let element = if binding.kind.is_buffer() { "element" } else { "image_element" };
    let table = binding.is_table.then(|| format!(", a table of {symbol}_{element}"));
    let number = |index: usize| if binding.is_table { format!(" {} is", index + 1) } else { String::new() };
    let (views, samplers) = (binding.state.views.iter().enumerate(), binding.state.samplers.iter().enumerate());
    let formats = views.map(|(index, view)| format!(", format{} {}", number(index), view.format));
    let samplers = samplers.map(|(index, sampler)| format!(", sampler{} {sampler}", number(index)));
    table.into_iter().chain(formats).chain(samplers).collect()
}
