//! What a dispatch has for each binding of its kernel, and how that reaches the kernel.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use smallvec::SmallVec;
use wavesmith::internal::MAX_BUFFER_BYTES;
use wavesmith::{Binding, BindingKind, Dispatch};
use wavesmith_image::{ImageView, Sampler};

use crate::compressed::Decompressed;
use crate::descriptors::{Descriptor, Set};
use crate::error::Result;
use crate::memory::{Mapped, Span};
use crate::view::View;

#[derive(Clone)]
pub enum Resource {
    One(Descriptor),
    /// The elements of an array that are not null, with their numbers.
    Table(Box<[(u32, Descriptor)]>),
    /// A copy of an inline uniform block.
    Block {
        chunks: Arc<[Chunk]>,
        len: usize,
    },
    /// Whatever the set has when the dispatch runs, with these dynamic offsets.
    Loose(Arc<Set>, Box<[u32]>),
}

/// Bytes that are aligned as a buffer's are. Being atomic, they may be bound as a buffer's are too: for writing,
/// while they are shared.
#[repr(C, align(16))]
pub struct Chunk([AtomicU8; 16]);

impl Resource {
    pub fn block(bytes: &[u8]) -> Resource {
        let chunk = |part: &[u8]| Chunk(std::array::from_fn(|at| part.get(at).copied().unwrap_or(0).into()));
        Resource::Block { chunks: bytes.chunks(size_of::<Chunk>()).map(chunk).collect(), len: bytes.len() }
    }
}

/// What becomes of a descriptor whose memory has been freed.
#[derive(Clone, Copy)]
enum Stale {
    Fails,
    /// A loose binding may keep one, or a destroyed view, as long as the kernel doesn't use it.
    IsNull,
}

/// A dispatch, and the owners of all the bytes that have been bound to it.
struct Binder<'a> {
    dispatch: Dispatch<'a>,
    mapped: SmallVec<[Mapped; 16]>,
    blocks: Vec<Arc<[Chunk]>>,
    decompressed: Vec<Arc<Decompressed>>,
}

impl Binder<'_> {
    fn bind(&mut self, index: usize, binding: &Binding, resource: &Resource, stale: Stale) -> Result {
        match resource {
            Resource::One(descriptor) => self.bind_element(index, binding, 0, descriptor, stale),
            Resource::Table(elements) if elements.is_empty() => {
                self.bind_element(index, binding, 0, &Descriptor::Null, stale)
            }
            Resource::Table(elements) => elements
                .iter()
                .try_for_each(|(at, descriptor)| self.bind_element(index, binding, *at, descriptor, stale)),
            Resource::Block { chunks, len } => {
                self.blocks.push(chunks.clone());
                // SAFETY: the bytes are atomic, and `self` keeps them.
                unsafe { self.dispatch.bind_raw(index, chunks.as_ptr().cast_mut().cast(), *len) };
                Ok(())
            }
            Resource::Loose(set, dynamic_offsets) => {
                let now = set.resolve(binding, dynamic_offsets).unwrap_or(Resource::One(Descriptor::Null));
                self.bind(index, binding, &now, Stale::IsNull)
            }
        }
    }

    fn bind_element(&mut self, index: usize, binding: &Binding, at: u32, from: &Descriptor, stale: Stale) -> Result {
        let (span, view, sampler) = match from {
            Descriptor::Null => (None, None, None),
            Descriptor::Buffer(span) => (Some(span), None, None),
            Descriptor::Texels(view, sampler) => (view.as_deref().map(|view| &view.span), view.as_deref(), *sampler),
        };
        if matches!(binding.kind, BindingKind::Sampler | BindingKind::CombinedImageSampler) {
            self.dispatch.bind_sampler_raw(index, at, sampler.unwrap_or(Sampler::NEAREST));
        }
        if binding.kind == BindingKind::Sampler {
            return Ok(());
        }
        let mapped = match stale {
            Stale::Fails => span.map(Span::mapped).transpose()?,
            Stale::IsNull if view.is_some_and(View::is_destroyed) => None,
            Stale::IsNull => span.and_then(Span::mapped_if_live),
        };
        let (view, mapped) = (view.filter(|_| mapped.is_some()), mapped.unwrap_or_default());
        let (start, len) = mapped.raw();
        // SAFETY: mapped memory allows reads and writes from any thread, a decompressed copy goes only to a binding
        // that is never written, and `self` keeps both.
        unsafe {
            match view {
                _ if binding.kind.is_buffer() => {
                    self.dispatch.bind_element_raw(index, at, start, len.min(MAX_BUFFER_BYTES))
                }
                Some(View { compressed: Some(compressed), .. }) if !binding.written => {
                    let plain = self.decompressed.push_mut(compressed.decompressed()?);
                    let bytes = &plain.bytes;
                    self.dispatch.bind_image_raw(index, at, &plain.texels, bytes.as_ptr().cast_mut(), bytes.len())
                }
                Some(view) => self.dispatch.bind_image_raw(index, at, &view.texels, start, len),
                None => self.dispatch.bind_image_raw(index, at, &ImageView::NULL, start, 0),
            }
        };
        self.mapped.push(mapped);
        Ok(())
    }
}

/// Gives `run` the dispatch with one resource for each binding that its kernel uses. The sanitizer lets device
/// addresses reach those of `addressed` that still have their memory.
///
/// # Safety
///
/// `run` must not keep the dispatch, whose memory may be unmapped once this returns.
pub unsafe fn with_bound<T>(
    dispatch: Dispatch,
    bindings: &[Binding],
    resources: &[Resource],
    addressed: &[Arc<Span>],
    run: impl FnOnce(&mut Dispatch) -> T,
) -> Result<T> {
    let mut binder = Binder { dispatch, mapped: SmallVec::new(), blocks: Vec::new(), decompressed: Vec::new() };
    for (index, (binding, resource)) in bindings.iter().zip(resources).enumerate() {
        binder.bind(index, binding, resource, Stale::Fails)?;
    }
    for mapped in addressed.iter().filter_map(|span| span.mapped_if_live()) {
        let (start, len) = mapped.raw();
        // SAFETY: the memory allows reads and writes from any thread, and the binder keeps it.
        unsafe { binder.dispatch.reach_raw(start, len) };
        binder.mapped.push(mapped);
    }
    Ok(run(&mut binder.dispatch))
}
