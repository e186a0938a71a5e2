//! The forms of a kernel that only some dispatches need, each compiled when it first is.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arc_swap::ArcSwap;
use rustc_hash::FxBuildHasher;
use wavesmith_image::BindingState;
use wavesmith_opt::{Launch, Word};

use crate::error::{Result, error};
use crate::heat::Heat;
use crate::kernel::Engine;
use crate::{Binding, Compiler, Interface, Module, Options};

/// The most variants that a kernel keeps. A program may have any number of samplers, since their limits are floats.
const MOST_KEPT: usize = 256;

/// By set, binding and element, what the code for each image and sampler depends on.
pub(crate) type States = Vec<([u32; 3], BindingState)>;

/// What sets a variant apart from the kernel as it was first compiled.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Variant<'a> {
    /// Whether a written buffer overlaps another.
    pub has_overlap: bool,
    /// Empty if they are the kernel's own.
    pub states: Cow<'a, [([u32; 3], BindingState)]>,
    /// The one dispatch that it is tailored to.
    pub launch: Option<Launch>,
}

/// What a kernel can be tailored to, and when that is due.
pub(crate) struct Tailoring {
    pub words: Vec<Word>,
    pub heat: Heat,
}

pub(crate) struct Variants {
    module: Module,
    options: Options,
    /// Whether buffers that overlap need a variant.
    pub minds_overlap: bool,
    pub tailoring: Option<Tailoring>,
    /// Each with the hash of its launch. Replaced as a whole, so that no thread waits on a lock that a `fork` could
    /// leave held.
    kept: ArcSwap<Vec<(u64, Arc<Kept>)>>,
    /// Ticks for each variant that is compiled.
    clock: AtomicU64,
}

struct Kept {
    variant: Variant<'static>,
    /// A dispatch shares it while it runs, and so outlasts its eviction.
    engine: Arc<Engine>,
    last_used: AtomicU64,
}

impl Variants {
    pub fn new(module: &Module, options: &Options, minds_overlap: bool, tailoring: Option<Tailoring>) -> Variants {
        Variants {
            module: module.clone(),
            options: options.clone(),
            minds_overlap,
            tailoring,
            kept: ArcSwap::default(),
            clock: AtomicU64::new(0),
        }
    }

    pub fn tailors_at_once(&self) -> bool {
        self.options.probes.tailors_at_once
    }

    /// The code for a variant, if it has been compiled.
    pub fn kept(&self, variant: &Variant) -> Option<Arc<Engine>> {
        let (all, wanted) = (self.kept.load(), FxBuildHasher.hash_one(&variant.launch));
        let (_, kept) = all.iter().find(|(hash, kept)| *hash == wanted && kept.variant == *variant)?;
        kept.last_used.store(self.clock.load(Relaxed), Relaxed);
        Some(Arc::clone(&kept.engine))
    }

    /// Threads that come at once each compile it.
    pub fn engine(&self, variant: &Variant, interface: &Interface) -> Result<Arc<Engine>> {
        if let Some(engine) = self.kept(variant) {
            return Ok(engine);
        }
        let engine = Arc::new(self.compile(variant, interface)?);
        let last_used = AtomicU64::new(self.clock.fetch_add(1, Relaxed));
        let hash = FxBuildHasher.hash_one(&variant.launch);
        let variant = Variant { states: variant.states.to_vec().into(), launch: variant.launch.clone(), ..*variant };
        let new = Arc::new(Kept { variant, engine: Arc::clone(&engine), last_used });
        self.kept.rcu(|kept| {
            let mut kept = Vec::from_iter(kept.iter().filter(|(_, kept)| kept.variant != new.variant).cloned());
            let stalest = (0..kept.len()).min_by_key(|&index| kept[index].1.last_used.load(Relaxed));
            if let Some(stalest) = stalest.filter(|_| kept.len() == MOST_KEPT) {
                kept.remove(stalest);
            }
            kept.push((hash, Arc::clone(&new)));
            kept
        });
        Ok(engine)
    }

    #[cold]
    fn compile(&self, variant: &Variant, interface: &Interface) -> Result<Engine> {
        let mut options = self.options.clone();
        options.bound_states = variant.states.to_vec();
        options.launch.clone_from(&variant.launch);
        options.first_form_is_tailorable = self.tailoring.is_some();
        let kernel = Compiler::new().compile_variant(&self.module, &options, variant)?;
        // The dispatch was checked against the kernel's own interface.
        if !needs(kernel.interface()).eq(needs(interface))
            || kernel.interface().print_log != interface.print_log
            || kernel.interface().uses_device_addresses != interface.uses_device_addresses
        {
            return Err(error!(Internal, "a variant of the kernel has another interface"));
        }
        Ok(kernel.engine)
    }
}

fn needs(interface: &Interface) -> impl Iterator<Item = impl PartialEq> {
    let need = |binding: &Binding| (binding.slot(), binding.written, binding.is_table, binding.geometry_at);
    interface.used_bindings().iter().map(need)
}

#[test]
fn the_variant_that_was_used_longest_ago_is_freed() {
    let module = Module::from_ir("test.ir", "region @out = buffer 0\nstore @out[0], 7\n");
    let options = Options::new().target(crate::Target::Interpreter);
    let kernel = Compiler::new().compile(&module, &options).unwrap();
    let variants = Variants::new(&module, &options, false, None);
    let engine = |number: usize| {
        let states = vec![([0, 1, number as u32], BindingState::default())].into();
        Arc::downgrade(
            &variants.engine(&Variant { has_overlap: false, states, launch: None }, kernel.interface()).unwrap(),
        )
    };
    let first = Vec::from_iter((0..MOST_KEPT).map(engine));
    assert!(engine(0).ptr_eq(&first[0]));
    engine(MOST_KEPT);
    assert!((0..MOST_KEPT).filter(|&number| first[number].strong_count() == 0).eq([1]));
}
