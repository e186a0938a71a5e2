//! Descriptor sets and their layouts.
//!
//! A set is a row of spans for its buffers and a row of bytes for its inline uniform blocks. Each is in the order of
//! the bindings, so an update that runs past one binding goes on into the next, as Vulkan asks.

use std::sync::{Arc, Mutex};

use ash::vk;

use crate::error::{Result, lock};
use crate::heap;
use crate::memory::{Resource, Span};

/// Of buffers and inline bytes together. It keeps a copy of a whole set within the heap's reserve.
pub const MOST_IN_A_SET: usize = 1 << 20;

#[derive(Default, PartialEq, Eq)]
pub struct SetLayout {
    /// Sorted by number. Images and samplers are left out.
    bindings: Vec<Binding>,
    spans: usize,
    bytes: usize,
    pub dynamic_offsets: usize,
}

#[derive(PartialEq, Eq)]
struct Binding {
    number: u32,
    row: Row,
    count: usize,
    first: usize,
    first_dynamic_offset: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Row {
    Spans,
    Bytes,
}

impl Row {
    pub fn of(kind: vk::DescriptorType) -> Option<Row> {
        match kind {
            vk::DescriptorType::STORAGE_BUFFER | vk::DescriptorType::UNIFORM_BUFFER => Some(Row::Spans),
            vk::DescriptorType::INLINE_UNIFORM_BLOCK => Some(Row::Bytes),
            _ => is_dynamic(kind).then_some(Row::Spans),
        }
    }
}

fn is_dynamic(kind: vk::DescriptorType) -> bool {
    matches!(kind, vk::DescriptorType::STORAGE_BUFFER_DYNAMIC | vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC)
}

impl SetLayout {
    /// Nothing if it is too large.
    pub fn new(declared: &[vk::DescriptorSetLayoutBinding]) -> Option<SetLayout> {
        let mut declared = declared.to_vec();
        declared.sort_by_key(|binding| binding.binding);
        let mut layout = SetLayout::default();
        for binding in declared {
            let Some(row) = Row::of(binding.descriptor_type) else { continue };
            let (count, dynamic) = (binding.descriptor_count as usize, is_dynamic(binding.descriptor_type));
            let length = if row == Row::Spans { &mut layout.spans } else { &mut layout.bytes };
            layout.bindings.push(Binding {
                number: binding.binding,
                row,
                count,
                first: *length,
                first_dynamic_offset: dynamic.then_some(layout.dynamic_offsets),
            });
            *length += count;
            layout.dynamic_offsets += if dynamic { count } else { 0 };
        }
        (layout.spans + layout.bytes <= MOST_IN_A_SET).then_some(layout)
    }

    fn binding(&self, number: u32) -> Option<&Binding> {
        self.bindings.binary_search_by_key(&number, |binding| binding.number).ok().map(|at| &self.bindings[at])
    }

    /// Past the row's end if it has no such binding.
    fn position(&self, row: Row, (binding, element): Place) -> usize {
        let binding = self.binding(binding).filter(|binding| binding.row == row);
        binding.map_or(usize::MAX, |binding| binding.first + element as usize)
    }
}

pub struct PipelineLayout {
    pub sets: Vec<Arc<SetLayout>>,
}

/// A binding's number, and an element of its array or a byte of its block.
pub type Place = (u32, u32);

pub struct Set {
    pub layout: Arc<SetLayout>,
    spans: Mutex<Vec<Span>>,
    bytes: Mutex<Vec<u8>>,
}

fn write<T>(row: &Mutex<Vec<T>>, start: usize, items: impl IntoIterator<Item = T>) {
    lock(row).iter_mut().skip(start).zip(items).for_each(|(old, new)| *old = new);
}

fn read<T: Clone>(row: &Mutex<Vec<T>>, start: usize, count: u32) -> Vec<T> {
    lock(row).iter().skip(start).take(count as usize).cloned().collect()
}

impl Set {
    pub fn new(layout: Arc<SetLayout>) -> Result<Set> {
        Ok(Set { spans: heap::defaults(layout.spans)?.into(), bytes: heap::defaults(layout.bytes)?.into(), layout })
    }

    pub fn write_spans(&self, start: Place, spans: impl IntoIterator<Item = Span>) {
        write(&self.spans, self.layout.position(Row::Spans, start), spans);
    }

    pub fn write_bytes(&self, start: Place, bytes: &[u8]) {
        write(&self.bytes, self.layout.position(Row::Bytes, start), bytes.iter().copied());
    }

    /// The source may be this set. Its binding is in one row at most, and the other gives nothing.
    pub fn copy(&self, to: Place, source: &Set, from: Place, count: u32) {
        self.write_spans(to, read(&source.spans, source.layout.position(Row::Spans, from), count));
        self.write_bytes(to, &read(&source.bytes, source.layout.position(Row::Bytes, from), count));
    }

    /// What a kernel sees at a place, if the layout has it. `dynamic_offsets` are those of this set.
    pub fn resolve(&self, (binding, element): Place, dynamic_offsets: &[u32]) -> Option<Resource> {
        let element = element as usize;
        let binding = self.layout.binding(binding).filter(|binding| element < binding.count)?;
        if binding.row == Row::Bytes {
            return Some(Resource::block(&lock(&self.bytes)[binding.first..][..binding.count]));
        }
        let offset = binding.first_dynamic_offset.map_or(Some(&0), |first| dynamic_offsets.get(first + element))?;
        Some(Resource::Buffer(lock(&self.spans)[binding.first + element].moved((*offset).into())))
    }
}
