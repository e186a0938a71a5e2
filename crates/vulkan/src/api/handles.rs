//! A handle is the address of an object in an `Arc`. The program holds one count, or its pool does.

use std::ops::Deref;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use ash::vk;
use wavesmith_image::Sampler;

use super::boundary::{Out, guarded};
use super::instance::Instance;
use crate::descriptors::{PipelineLayout, Set, SetLayout};
use crate::error::Result;
use crate::image::Image;
use crate::memory::{Buffer, Memory};
use crate::pipeline::{Pipeline, Shader};
use crate::pool::Pool;
use crate::recorder::Recorder;
use crate::render_pass::{Framebuffer, RenderPass};
use crate::sync::Signal;
use crate::view::View;
use crate::{heap, private_data};

/// Null, or a live object. Only the program's calls and [`handle`] supply one, and it is not kept past the call.
#[repr(transparent)]
pub struct Handle<T>(*const T);

impl<T> Handle<T> {
    pub fn get(&self) -> Option<&T> {
        // SAFETY: a handle that is not null is live.
        unsafe { self.0.as_ref() }
    }

    pub fn share_if_any(&self) -> Option<Arc<T>> {
        self.get().map(|_| self.share())
    }

    /// Another owner of the object.
    pub fn share(&self) -> Arc<T> {
        assert!(!self.0.is_null(), "a Vulkan handle is null");
        // SAFETY: a live handle points into an `Arc`.
        unsafe {
            Arc::increment_strong_count(self.0);
            Arc::from_raw(self.0)
        }
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.get().expect("a Vulkan handle is null")
    }
}

/// A handle that the program gives up, or null. It destroys the object as it goes out of scope.
#[repr(transparent)]
pub struct Doomed<T>(*const T);

impl<T> Doomed<T> {
    pub fn get(&self) -> Option<&T> {
        // SAFETY: a handle that is not null is live until this is dropped.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Drop for Doomed<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // A parameter is dropped after its entry point's body, and so outside that guard.
            guarded(|| {
                private_data::forget(self.0.addr());
                // SAFETY: it came from `create`, and the program destroys it once.
                drop(unsafe { Arc::from_raw(self.0) });
            });
        }
    }
}

pub type NewHandle<'a, T> = Out<'a, *const T>;

pub fn create<T>(out: NewHandle<T>, object: T) -> Result {
    heap::require_room()?;
    out.write(Arc::into_raw(Arc::new(object)));
    Ok(())
}

/// An object whose first word belongs to the loader.
#[repr(C)]
pub struct Dispatchable<T> {
    loader_data: AtomicUsize,
    object: T,
}

impl<T> Dispatchable<T> {
    pub fn new(object: T) -> Self {
        const LOADER_MAGIC: usize = 0x01CD_C0DE;
        Dispatchable { loader_data: LOADER_MAGIC.into(), object }
    }
}

impl<T> Deref for Dispatchable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

pub type CommandBuffer = Dispatchable<Mutex<Recorder>>;

/// An object that has a handle and no state.
pub struct Inert;

/// A handle's type, as it appears within Vulkan's structures.
pub trait Names: vk::Handle {
    type Object;
}

macro_rules! names {
    ($($handle:ident => $object:ty,)*) => { $(impl Names for vk::$handle { type Object = $object; })* };
}

names! {
    Buffer => Buffer,
    BufferView => View,
    CommandBuffer => CommandBuffer,
    CommandPool => Pool<CommandBuffer>,
    DescriptorPool => Pool<Set>,
    DescriptorSet => Set,
    DescriptorSetLayout => SetLayout,
    DeviceMemory => Memory,
    Framebuffer => Framebuffer,
    Image => Image,
    ImageView => View,
    Instance => Instance,
    Pipeline => Pipeline,
    PipelineLayout => PipelineLayout,
    RenderPass => RenderPass,
    Sampler => Sampler,
    Semaphore => Signal,
    ShaderModule => Shader,
}

/// # Safety
///
/// `raw` must be null, or live for as long as the result is used.
pub unsafe fn handle<H: Names>(raw: H) -> Handle<H::Object> {
    Handle(std::ptr::with_exposed_provenance(raw.as_raw() as usize))
}

#[test]
fn a_panic_in_destroying_an_object_stays_in_the_driver() {
    struct Faulty(#[expect(dead_code, reason = "only its count is read")] Arc<()>);
    impl Drop for Faulty {
        fn drop(&mut self) {
            panic!("in a destructor");
        }
    }
    // A panic that left this function would end the process.
    extern "system" fn destroy(_: Doomed<Faulty>) {}

    let member = Arc::new(());
    destroy(Doomed(Arc::into_raw(Arc::new(Faulty(member.clone())))));
    assert_eq!(Arc::strong_count(&member), 1);
}
