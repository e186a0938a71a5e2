//! Descriptor sets and their layouts.
//!
//! A set is a row of descriptors and a row of bytes for its inline uniform blocks. Each is in the order of the
//! bindings, so an update that runs past one binding goes on into the next, as Vulkan asks.

use std::sync::{Arc, Mutex};

use ash::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Is};
use wavesmith_image::Sampler;

use crate::error::{Result, lock};
use crate::heap;
use crate::limits::INDEXED_DESCRIPTORS;
use crate::memory::Span;
use crate::resource::Resource;
use crate::view::View;

/// Of descriptors and inline bytes together. It keeps a copy of a whole set within the heap's reserve.
pub const MOST_IN_A_SET: usize = 1 << 20;

#[derive(Clone, Default)]
pub enum Descriptor {
    #[default]
    Null,
    Buffer(Span),
    /// An image or a texel buffer, a sampler, or both.
    Texels(Option<Arc<View>>, Option<Sampler>),
}

impl Descriptor {
    fn into_view(self) -> Option<Arc<View>> {
        match self {
            Descriptor::Texels(view, _) => view,
            Descriptor::Null | Descriptor::Buffer(_) => None,
        }
    }
}

#[derive(Default, PartialEq, Eq)]
pub struct SetLayout {
    /// Sorted by number.
    bindings: Vec<Binding>,
    descriptors: usize,
    bytes: usize,
    pub dynamic_offsets: usize,
}

/// A binding, as the program declares it.
#[derive(PartialEq, Eq)]
pub struct Declared {
    pub number: u32,
    pub kind: vk::DescriptorType,
    pub count: usize,
    pub flags: Flags,
    /// One for each element, or none.
    pub fixed_samplers: Vec<Sampler>,
}

#[derive(PartialEq, Eq)]
struct Binding {
    declared: Declared,
    /// Its position in its row.
    first: usize,
    first_dynamic_offset: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Row {
    Descriptors,
    Bytes,
}

impl Declared {
    fn row(&self) -> Row {
        if self.kind == Is::INLINE_UNIFORM_BLOCK { Row::Bytes } else { Row::Descriptors }
    }

    fn is_dynamic(&self) -> bool {
        matches!(self.kind, Is::STORAGE_BUFFER_DYNAMIC | Is::UNIFORM_BUFFER_DYNAMIC)
    }

    /// Whether it may change after a dispatch is recorded, or hold what has been destroyed.
    pub fn is_loose(&self) -> bool {
        self.flags.intersects(Flags::UPDATE_AFTER_BIND | Flags::UPDATE_UNUSED_WHILE_PENDING | Flags::PARTIALLY_BOUND)
    }
}

impl SetLayout {
    pub fn new(mut all: Vec<Declared>) -> SetLayout {
        all.sort_by_key(|declared| declared.number);
        let mut layout = SetLayout::default();
        for declared in all {
            let (count, is_dynamic) = (declared.count, declared.is_dynamic());
            let length = if declared.row() == Row::Bytes { &mut layout.bytes } else { &mut layout.descriptors };
            let first_dynamic_offset = is_dynamic.then_some(layout.dynamic_offsets);
            layout.bindings.push(Binding { declared, first: *length, first_dynamic_offset });
            *length += count;
            layout.dynamic_offsets += if is_dynamic { count } else { 0 };
        }
        layout
    }

    pub fn fits(&self) -> bool {
        self.descriptors + self.bytes <= MOST_IN_A_SET
    }

    /// The last binding, if each set chooses its count.
    fn variable(&self) -> Option<&Declared> {
        let last = self.bindings.last().map(|binding| &binding.declared);
        last.filter(|last| last.flags.contains(Flags::VARIABLE_DESCRIPTOR_COUNT))
    }

    /// The most that a binding of variable count could have, in place of this one's.
    pub fn most_variable(&self) -> usize {
        let room = |last: &Declared| MOST_IN_A_SET.saturating_sub(self.descriptors + self.bytes - last.count);
        self.variable().map_or(0, room).min(INDEXED_DESCRIPTORS as usize)
    }

    fn binding(&self, number: u32) -> Option<&Binding> {
        let at = self.bindings.binary_search_by_key(&number, |binding| binding.declared.number);
        at.ok().map(|at| &self.bindings[at])
    }

    pub fn declared(&self, number: u32) -> Option<&Declared> {
        self.binding(number).map(|binding| &binding.declared)
    }

    /// All the bindings that one update runs through agree on this.
    pub fn has_fixed_samplers(&self, number: u32) -> bool {
        self.declared(number).is_some_and(|declared| !declared.fixed_samplers.is_empty())
    }

    /// Past the row's end if it has no such binding.
    fn position(&self, row: Row, (binding, element): Place) -> usize {
        let binding = self.binding(binding).filter(|binding| binding.declared.row() == row);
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
    descriptors: Mutex<Vec<Descriptor>>,
    bytes: Mutex<Vec<u8>>,
}

fn read<T: Clone>(row: &Mutex<Vec<T>>, start: usize, count: usize) -> Vec<T> {
    lock(row).iter().skip(start).take(count).cloned().collect()
}

impl Set {
    /// `variable_count` counts only if the layout has a binding that takes one.
    pub fn new(layout: Arc<SetLayout>, variable_count: u32) -> Result<Set> {
        let unused = |row| {
            let last = layout.variable().filter(|last| last.row() == row);
            last.map_or(0, |last| last.count.saturating_sub(variable_count as usize))
        };
        let mut descriptors = heap::defaults(layout.descriptors - unused(Row::Descriptors))?;
        for Binding { declared, first, .. } in &layout.bindings {
            for (&sampler, place) in declared.fixed_samplers.iter().zip(descriptors.iter_mut().skip(*first)) {
                *place = Descriptor::Texels(None, Some(sampler));
            }
        }
        let bytes = heap::defaults(layout.bytes - unused(Row::Bytes))?;
        Ok(Set { descriptors: descriptors.into(), bytes: bytes.into(), layout })
    }

    pub fn write_descriptors(&self, start: Place, descriptors: impl IntoIterator<Item = Descriptor>) {
        let (first, keeps_samplers) =
            (self.layout.position(Row::Descriptors, start), self.layout.has_fixed_samplers(start.0));
        for (place, new) in lock(&self.descriptors).iter_mut().skip(first).zip(descriptors) {
            match place {
                Descriptor::Texels(view, _) if keeps_samplers => *view = new.into_view(),
                _ => *place = new,
            }
        }
    }

    pub fn write_bytes(&self, start: Place, bytes: &[u8]) {
        let first = self.layout.position(Row::Bytes, start);
        lock(&self.bytes).iter_mut().skip(first).zip(bytes).for_each(|(place, &new)| *place = new);
    }

    /// The source may be this set. Its binding is in one row at most, and the other gives nothing.
    pub fn copy(&self, to: Place, source: &Set, from: Place, count: u32) {
        let (start, count) = (|row| source.layout.position(row, from), count as usize);
        self.write_descriptors(to, read(&source.descriptors, start(Row::Descriptors), count));
        self.write_bytes(to, &read(&source.bytes, start(Row::Bytes), count));
    }

    /// What a kernel sees for one of its bindings, if the layout has it. `dynamic_offsets` are those of this set.
    pub fn resolve(&self, wanted: &wavesmith::Binding, dynamic_offsets: &[u32]) -> Option<Resource> {
        let Binding { declared, first, first_dynamic_offset } = self.layout.binding(wanted.binding)?;
        if declared.row() == Row::Bytes {
            return Some(Resource::block(&read(&self.bytes, *first, declared.count)));
        }
        let offsets =
            first_dynamic_offset.map_or(Some(&[][..]), |first| dynamic_offsets.get(first..first + declared.count))?;
        let row = lock(&self.descriptors);
        // A set of variable count may end before the binding does.
        let stored = &row[*first..row.len().min(first + declared.count)];
        let at = |element: usize| match stored.get(element) {
            Some(Descriptor::Buffer(span)) => {
                Descriptor::Buffer(span.moved(offsets.get(element).copied().unwrap_or(0).into()))
            }
            other => other.cloned().unwrap_or_default(),
        };
        if wanted.is_table {
            let is_written = |&element: &usize| !matches!(stored[element], Descriptor::Null);
            // The kernel may declare fewer elements than the layout.
            let count = stored.len().min(wanted.length.map_or(usize::MAX, |length| length as usize));
            return Some(Resource::Table((0..count).filter(is_written).map(|it| (it as u32, at(it))).collect()));
        }
        let element = wanted.element as usize;
        (element < declared.count).then(|| Resource::One(at(element)))
    }
}
