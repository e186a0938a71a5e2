//! Descriptor sets and their layouts.
//!
//! A set is one row of spans in the order of its bindings, so an update that runs past one binding goes on into the
//! next, as Vulkan asks. Descriptors that aren't buffers stay empty.

use std::sync::{Arc, Mutex};

use ash::vk;

use crate::error::lock;
use crate::memory::Span;

#[derive(Default, PartialEq, Eq)]
pub struct SetLayout {
    /// Sorted by number.
    bindings: Vec<Binding>,
    descriptors: usize,
    pub dynamic_offsets: usize,
}

#[derive(PartialEq, Eq)]
struct Binding {
    number: u32,
    count: usize,
    first: usize,
    first_dynamic_offset: Option<usize>,
}

pub fn is_buffer(kind: vk::DescriptorType) -> bool {
    is_dynamic(kind) || matches!(kind, vk::DescriptorType::STORAGE_BUFFER | vk::DescriptorType::UNIFORM_BUFFER)
}

fn is_dynamic(kind: vk::DescriptorType) -> bool {
    matches!(kind, vk::DescriptorType::STORAGE_BUFFER_DYNAMIC | vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC)
}

impl SetLayout {
    pub fn new(declared: &[vk::DescriptorSetLayoutBinding]) -> SetLayout {
        let mut declared = declared.to_vec();
        declared.sort_by_key(|binding| binding.binding);
        let mut layout = SetLayout::default();
        for binding in declared {
            let (count, dynamic) = (binding.descriptor_count as usize, is_dynamic(binding.descriptor_type));
            layout.bindings.push(Binding {
                number: binding.binding,
                count,
                first: layout.descriptors,
                first_dynamic_offset: dynamic.then_some(layout.dynamic_offsets),
            });
            layout.descriptors += count;
            layout.dynamic_offsets += if dynamic { count } else { 0 };
        }
        layout
    }

    fn binding(&self, number: u32) -> Option<&Binding> {
        self.bindings.binary_search_by_key(&number, |binding| binding.number).ok().map(|at| &self.bindings[at])
    }

    /// A place in the row; past its end if there is no such binding.
    fn position(&self, (binding, element): Place) -> usize {
        self.binding(binding).map_or(self.descriptors, |binding| binding.first + element as usize)
    }
}

pub struct PipelineLayout {
    pub sets: Vec<Arc<SetLayout>>,
}

/// A binding's number and an element of its array.
pub type Place = (u32, u32);

pub struct Set {
    pub layout: Arc<SetLayout>,
    spans: Mutex<Vec<Span>>,
}

impl Set {
    pub fn new(layout: Arc<SetLayout>) -> Set {
        Set { spans: Mutex::new(vec![Span::default(); layout.descriptors]), layout }
    }

    pub fn write(&self, start: Place, spans: impl IntoIterator<Item = Span>) {
        let mut row = lock(&self.spans);
        row.iter_mut().skip(self.layout.position(start)).zip(spans).for_each(|(old, new)| *old = new);
    }

    pub fn read(&self, start: Place, count: u32) -> Vec<Span> {
        lock(&self.spans).iter().skip(self.layout.position(start)).take(count as usize).cloned().collect()
    }

    /// What a kernel sees at a place, if the layout has it. `dynamic_offsets` are those of this set.
    pub fn resolve(&self, (binding, element): Place, dynamic_offsets: &[u32]) -> Option<Span> {
        let element = element as usize;
        let binding = self.layout.binding(binding).filter(|binding| element < binding.count)?;
        let offset = binding.first_dynamic_offset.map_or(Some(&0), |first| dynamic_offsets.get(first + element))?;
        Some(lock(&self.spans)[binding.first + element].moved((*offset).into()))
    }
}
