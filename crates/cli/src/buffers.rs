//! The buffers of `wavesmith run`, and the slots that they are bound to.

use anyhow::{Context, Result, bail, ensure};
use wavesmith::internal::Accesses;
use wavesmith::{Interface, Slot, Value};

use crate::arguments::Push;
use crate::array::{Array, Source};
use crate::convert::Contents;
use crate::memory::Memory;
use crate::{convert, input, npy};

pub struct Buffers<'a> {
    interface: &'a Interface,
    pub all: Vec<Buffer<'a>>,
}

pub struct Buffer<'a> {
    /// By number, where the kernel has the binding.
    pub slots: Vec<Slot<'a>>,
    pub array: Array,
}

impl<'a> Buffers<'a> {
    /// `accesses` is for a kernel that declares no types.
    pub fn load(interface: &'a Interface, accesses: Option<&Accesses>, binds: &'a [(String, Source)]) -> Result<Self> {
        let mut buffers = Buffers { interface, all: Vec::new() };
        let mut from_numpy = Vec::new();
        let (aliases, own): (Vec<_>, Vec<_>) = binds.iter().partition(|(_, source)| matches!(source, Source::Same(_)));
        for (name, source) in own.into_iter().chain(aliases) {
            let slot = buffers.canonical(name)?;
            ensure!(buffers.holding(slot).is_none(), "{name} is bound twice");
            let is_used = interface.used_bindings().iter().any(|binding| binding.slot() == slot);
            if !is_used && !interface.uses_device_addresses {
                eprintln!("warning: the kernel does not use {name}");
            }
            let array = match source {
                Source::File(path) => input::read(path).map(|(array, format)| {
                    from_numpy.extend((format == input::Format::Npy).then_some((buffers.all.len(), name, path)));
                    array
                }),
                Source::Bytes(path) => input::read_bytes(path),
                Source::Zeros(ty, shape) => Array::zeros(npy::dtype(*ty), shape.clone()),
                Source::List(ty, bits) => Array::from_bits(*ty, bits),
                Source::Same(other) => {
                    let index = buffers.position(other)?;
                    buffers.all[index].slots.push(slot);
                    continue;
                }
            };
            buffers.all.push(Buffer { slots: vec![slot], array: array.with_context(|| format!("--bind {name}"))? });
        }
        for (index, name, path) in from_numpy {
            let (Buffer { slots, array }, path) = (&mut buffers.all[index], path.display());
            let bindings = interface.bindings.iter().filter(|binding| slots.contains(&binding.slot()));
            if let Err(why) = convert::fit(array, &Contents::of(interface, bindings, accesses)) {
                bail!("--bind {name}: {why:#}\nchange the array, or bind its bytes as they are with bytes:{path}");
            }
        }
        Ok(buffers)
    }

    fn canonical<'s>(&self, name: &'s str) -> Result<Slot<'s>> {
        Ok(self.interface.find_binding(name)?.map_or(name.into(), |index| self.interface.bindings[index].slot()))
    }

    pub fn holding(&self, slot: Slot) -> Option<usize> {
        self.all.iter().position(|buffer| buffer.slots.contains(&slot))
    }

    fn position(&self, name: &str) -> Result<usize> {
        let Some(index) = self.holding(self.canonical(name)?) else {
            let bindings = Vec::from_iter(self.interface.bindings.iter().map(ToString::to_string));
            bail!("no buffer is bound to {name}\nthe kernel's bindings are [{}]", bindings.join(", "));
        };
        Ok(index)
    }

    pub fn array(&self, name: &str) -> Result<&Array> {
        Ok(&self.all[self.position(name)?].array)
    }

    pub fn values_of(&mut self, push: &Push) -> Result<Vec<Value>> {
        Ok(match push {
            Push::Values(values) => values.clone(),
            Push::Address(name) => {
                let index = self.position(name)?;
                vec![self.all[index].array.bytes.as_mut_ptr().expose_provenance().into()]
            }
        })
    }

    /// The index and the contents of each buffer that a dispatch may change.
    pub fn copy_written(&self) -> Result<Vec<(usize, Memory)>> {
        let written = |buffer: &Buffer| {
            self.interface.bindings.iter().any(|binding| binding.written && buffer.slots.contains(&binding.slot()))
        };
        let buffers =
            self.all.iter().enumerate().filter(|(_, buffer)| self.interface.uses_device_addresses || written(buffer));
        buffers.map(|(index, buffer)| Ok((index, Memory::copy_of(&buffer.array.bytes)?))).collect()
    }
}
