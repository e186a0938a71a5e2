//! The forms of a kernel that only some dispatches need, each compiled when it first is.

use std::hash::{DefaultHasher, Hash, Hasher};

use once_cell::race::OnceBox;
use wavesmith_image::BindingState;

use crate::error::{Result, error};
use crate::kernel::Engine;
use crate::{Binding, Compiler, Interface, Module, Options, Overlap};

/// By set, binding and element, what the code for each image and sampler depends on.
pub(crate) type States = Vec<([u32; 3], BindingState)>;

/// What sets a variant apart from the kernel as it was first compiled.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    /// Whether a written buffer overlaps another.
    pub has_overlap: bool,
    /// Empty if they are the kernel's own.
    pub states: States,
}

pub(crate) struct Variants {
    module: Module,
    options: Options,
    root: OnceBox<Node>,
}

/// A tree that only grows, and branches on the bits of a variant's hash. So it needs no lock, and stays shallow.
struct Node {
    variant: Variant,
    engine: Engine,
    children: [OnceBox<Node>; 2],
}

impl Variants {
    pub fn new(module: &Module, options: &Options) -> Variants {
        Variants { module: module.clone(), options: options.clone(), root: OnceBox::new() }
    }

    /// Whether buffers that overlap need a variant. The sanitizer's code is right for any.
    pub fn minds_overlap(&self) -> bool {
        self.options.overlap == Overlap::Possible && !self.options.sanitize
    }

    /// Threads that come at once each compile it, so that none waits on a lock that a `fork` could leave held.
    pub fn engine(&self, variant: Variant, interface: &Interface) -> Result<&Engine> {
        let mut hasher = DefaultHasher::new();
        variant.hash(&mut hasher);
        let (mut path, mut place) = (hasher.finish(), &self.root);
        let mut compiled: Option<Box<Node>> = None;
        loop {
            let Some(node) = place.get() else {
                let node = compiled.take().map_or_else(|| self.compile(&variant, interface), Ok)?;
                compiled = place.set(node).err();
                continue;
            };
            if node.variant == variant {
                return Ok(&node.engine);
            }
            (place, path) = (&node.children[path as usize & 1], path.rotate_right(1));
        }
    }

    #[cold]
    fn compile(&self, variant: &Variant, interface: &Interface) -> Result<Box<Node>> {
        let mut options = self.options.clone();
        options.bound_states.clone_from(&variant.states);
        let kernel = Compiler::new().compile_variant(&self.module, &options, variant)?;
        // The dispatch was checked against the kernel's own interface.
        if !needs(kernel.interface()).eq(needs(interface))
            || kernel.interface().print_log != interface.print_log
            || kernel.interface().uses_device_addresses != interface.uses_device_addresses
        {
            return Err(error!(Internal, "a variant of the kernel has another interface"));
        }
        Ok(Box::new(Node { variant: variant.clone(), engine: kernel.engine, children: Default::default() }))
    }
}

fn needs(interface: &Interface) -> impl Iterator<Item = impl PartialEq> {
    let need = |binding: &Binding| (binding.slot(), binding.written, binding.is_table, binding.geometry_at);
    interface.used_bindings().iter().map(need)
}
