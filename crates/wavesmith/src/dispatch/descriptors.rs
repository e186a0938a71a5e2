//! What a dispatch keeps of its images, samplers and tables, and how that reaches the kernel.

use std::collections::BTreeMap;

use wavesmith_image::{BindingState, Geometry, Record, Sampler, ViewState};
use wavesmith_interp::sanitize::Reachable;
use wavesmith_spirv::limits::TABLE_ELEMENTS;

use super::Dispatch;
use super::buffers::{Access, Loan};
use crate::Binding;
use crate::error::{Result, error};
use crate::variants::States;

#[derive(Default)]
pub(super) struct Descriptors {
    /// By used binding, and by position in its table; any other binding has only element 0.
    elements: Vec<BTreeMap<u32, Element>>,
    /// The records of each table, which the arguments point at.
    tables: Vec<Vec<u64>>,
    /// The memory that those records point at.
    pub in_tables: Vec<Reachable>,
    /// Empty if they are those that the kernel was compiled for.
    pub states: States,
}

/// One descriptor.
#[derive(Default)]
pub(super) struct Element {
    pub memory: Option<Loan>,
    pub view: Option<(ViewState, Geometry)>,
    pub sampler: Option<Sampler>,
    /// The texels that `memory` points at, if they were decompressed.
    pub copy: Vec<u8>,
}

impl Dispatch<'_> {
    /// The descriptor at a position of the used binding that has this index.
    pub(super) fn element(&mut self, index: usize, position: u32) -> Result<&mut Element> {
        let binding = &self.interface().bindings[index];
        let (position, length) =
            (if binding.is_table { position } else { 0 }, binding.length.unwrap_or(TABLE_ELEMENTS));
        if position >= length {
            return Err(error!(InvalidArgument, "{binding} has no element {position}; it holds at most {length}"));
        }
        let elements = &mut self.descriptors.get_or_insert_default().elements;
        elements.resize_with(self.access.len(), BTreeMap::new);
        Ok(elements[index].entry(position).or_default())
    }

    /// Fills the slots of the descriptors that are bound, and finds the states that the code must be for.
    pub(super) fn settle_descriptors(&mut self) -> Result<()> {
        let Some(mut descriptors) = self.descriptors.take() else { return Ok(()) };
        let settled = self.settle(&mut descriptors);
        self.descriptors = Some(descriptors);
        settled
    }

    fn settle(&mut self, descriptors: &mut Descriptors) -> Result<()> {
        let Descriptors { elements, tables, in_tables, states } = descriptors;
        (*tables, *in_tables, *states) = Default::default();
        let mut is_as_compiled = true;
        let bound = self.interface().bindings.iter().zip(&*elements).enumerate();
        for (index, (binding, elements)) in bound.filter(|(_, (_, elements))| !elements.is_empty()) {
            let state = state_of(binding, elements)?;
            let loan = if binding.is_table {
                let records = records(binding, elements, &state)?;
                let memories = elements.values().filter_map(|element| element.memory);
                in_tables.extend(memories.clone().map(Loan::reachable));
                // The code only reads the records, so the slot's access is that of the memory behind them.
                let is_writable = memories.clone().all(|memory| memory.access == Access::Write);
                let loan =
                    Loan { access: if is_writable { Access::Write } else { Access::Read }, ..Loan::shared(&records) };
                tables.push(records);
                loan
            } else {
                if let Some((at, (_, geometry))) = binding.geometry_at.zip(elements[&0].view) {
                    geometry.write(&mut self.arguments.push_mut()[at as usize..]);
                }
                elements[&0].memory.unwrap_or(Loan::shared::<u8>(&[]))
            };
            self.set_slot(index, loan);
            is_as_compiled &= state == binding.state;
            states.push((binding.numbers(), state));
        }
        states.retain(|_| !is_as_compiled);
        Ok(())
    }
}

fn state_of(binding: &Binding, elements: &BTreeMap<u32, Element>) -> Result<BindingState> {
    let mut state = BindingState::default();
    for (&position, element) in elements {
        let lacks = |part: &str| {
            let slot = binding.slot().with_element(binding.element + position);
            error!(InvalidArgument, "{binding} is a {}, but no {part} is bound to {slot}", binding.kind)
        };
        if binding.image.is_some() {
            state.add_view(element.view.ok_or_else(|| lacks("image"))?.0);
        }
        if binding.kind.has_sampler() {
            state.add_sampler(element.sampler.ok_or_else(|| lacks("sampler"))?);
        }
    }
    Ok(state)
}

/// A table's memory, in words so that it is aligned.
fn records(binding: &Binding, elements: &BTreeMap<u32, Element>, state: &BindingState) -> Result<Vec<u64>> {
    let size = if binding.kind.is_buffer() { Record::BUFFER_BYTES } else { Record::IMAGE_BYTES } as usize;
    let count = binding.length.or(elements.last_key_value().map(|(last, _)| last + 1)).unwrap_or(0) as usize;
    let mut words =
        bytemuck::try_zeroed_vec(count * size / 8).map_err(|()| error!(System, "out of memory for {binding}"))?;
    for (&position, element) in elements {
        let record = &mut bytemuck::cast_slice_mut::<u64, u8>(&mut words)[position as usize * size..][..size];
        let mut put = |at: u32, bytes: &[u8]| record[at as usize..][..bytes.len()].copy_from_slice(bytes);
        let number = |place: std::result::Result<usize, usize>| place.map_or(0, |place| place as u32 + 1).to_le_bytes();
        if let Some(memory) = element.memory.filter(|memory| memory.bytes != 0) {
            put(Record::ADDRESS, &(memory.address as u64).to_le_bytes());
            put(Record::LENGTH, &(memory.bytes as u32).to_le_bytes());
        }
        if let Some(sampler) = &element.sampler {
            put(Record::SAMPLER, &number(state.samplers.binary_search(sampler)));
        }
        if let Some((view, geometry)) = &element.view {
            put(Record::VIEW, &number(state.views.binary_search(view)));
            geometry.write(&mut record[Record::GEOMETRY as usize..]);
        }
    }
    Ok(words)
}
