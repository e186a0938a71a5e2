//! Images as plain data, which the reader, the library, the command and the Vulkan driver share.
//!
//! Internal to Wavesmith: the `wavesmith` crate exports the stable part, and the rest changes between releases.
//!
//! An image is bytes with an [`ImageLayout`]. A kernel sees it through an [`ImageView`], as an ordinary bounds-checked
//! buffer and a few words of [`Geometry`]. A view's [`ViewState`] and a [`Sampler`] are compiled into the code, so
//! the first dispatch with new ones compiles a variant of the kernel. Sizes never do.
//!
//! # Binding
//!
//! ```text
//! let layout = ImageLayout::new(Format::Rgba8Unorm, [width, height, 1]);
//! kernel.dispatch(groups)
//!     .bind_image("source", layout, &pixels)            // a layout, or a view of one
//!     .bind_sampler("smooth", Sampler::LINEAR)          // a combined image and sampler takes both calls
//!     .bind_image_mut("target", layout, &mut result)
//!     .run()?;
//! ```
//!
//! The driver binds by index into `Interface::used_bindings`, by each binding's `kind`:
//!
//! | `BindingKind` | Calls |
//! |---|---|
//! | `Storage`, `Uniform` | `bind_element_raw(index, element, start, bytes)`; `bind_raw` is that with element 0 |
//! | `SampledImage`, `StorageImage`, `UniformTexels`, `StorageTexels` | `bind_image_raw(index, element, &view, start, bytes)` |
//! | `Sampler` | `bind_sampler_raw(index, element, sampler)` |
//! | `CombinedImageSampler` | Both of those |
//!
//! `start` and `bytes` are the whole image's memory, which the library narrows to the view. A null descriptor is
//! [`ImageView::NULL`], or a buffer of no bytes. A texel buffer is an image of one row.
//!
//! A short array of descriptors has one binding for each element, and the calls' `element` is then ignored. An array
//! that is long or has no length is one binding with `is_table` set. It takes one call for each element, and at least
//! one in all; the elements that are left out read as zero.
//!
//! A compressed view is decompressed each time that it is bound. To do that less often, keep what
//! [`ImageView::decompress`] gives, and bind that. An image with depth and stencil, or with several planes, is one
//! layout for each aspect.

#![warn(missing_docs)]

mod compressed;
mod descriptor;
mod format;
mod layout;
mod sampler;
mod texel;
mod view;

pub use descriptor::{BindingState, ImageType, Record, SampleType};
pub use format::{Channel, Format, Numeric};
pub use layout::{ImageLayout, LevelLayout, MAX_EXTENT, MAX_LEVELS};
pub use sampler::{AddressMode, Border, Compare, Filter, Sampler};
pub use texel::{Texel, srgb_to_linear};
pub use view::{Component, Dimension, Geometry, ImageView, ViewState};
