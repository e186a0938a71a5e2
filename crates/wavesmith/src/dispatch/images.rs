//! Binds a dispatch's images and samplers.

use bytemuck::{NoUninit, Pod};
use wavesmith_image::MAX_EXTENT;

use super::Dispatch;
use super::buffers::{Loan, MAX_BUFFER_BYTES};
use crate::error::{Result, error};
use crate::{Binding, BindingKind, Dimension, Format, ImageView, SampleType, Sampler, Slot};

impl<'a> Dispatch<'a> {
    /// Binds an image or a texel buffer that the kernel only reads, through an [`ImageLayout`](crate::ImageLayout) or a
    /// view of one. `data` is the whole image. A slot that the kernel does not use is ignored.
    ///
    /// The first dispatch with a new format or swizzle compiles the kernel again, unless
    /// [`Options::image`](crate::Options::image) foresaw it. A compressed image is decompressed here.
    ///
    /// ```
    /// # #[cfg(feature = "wgsl")] {
    /// use wavesmith::{Compiler, Format, ImageLayout, Module, Options, Sampler};
    ///
    /// let source = "@group(0) @binding(0) var picture: texture_2d<f32>;
    ///               @group(0) @binding(1) var filtering: sampler;
    ///               @group(0) @binding(2) var mean: texture_storage_2d<r32float, write>;
    ///               @compute @workgroup_size(1) fn main() {
    ///                   textureStore(mean, vec2(0), textureSampleLevel(picture, filtering, vec2(0.5), 0));
    ///               }";
    /// let kernel = Compiler::new().compile(&Module::from_wgsl("mean.wgsl", source)?, &Options::new())?;
    ///
    /// let mut mean = [0f32];
    /// kernel
    ///     .dispatch([1, 1, 1])
    ///     .bind_image("picture", ImageLayout::new(Format::R8Unorm, [2, 2, 1]), &[0u8, 0, 0, 255])
    ///     .bind_sampler("filtering", Sampler::LINEAR)
    ///     .bind_image_mut("mean", ImageLayout::new(Format::R32Float, [1, 1, 1]), &mut mean)
    ///     .run()?;
    /// assert_eq!(mean, [0.25]);
    /// # }
    /// # Ok::<(), wavesmith::Error>(())
    /// ```
    pub fn bind_image<'s, T: NoUninit>(
        &mut self,
        slot: impl Into<Slot<'s>>,
        view: impl Into<ImageView>,
        data: &'a [T],
    ) -> &mut Self {
        let bound = self.set_image(slot.into(), &view.into(), Loan::shared(data));
        self.note(bound)
    }

    /// Binds an image or a texel buffer that the kernel may also write.
    pub fn bind_image_mut<'s, T: Pod>(
        &mut self,
        slot: impl Into<Slot<'s>>,
        view: impl Into<ImageView>,
        data: &'a mut [T],
    ) -> &mut Self {
        self.bind_views([(slot, Some(view.into()))], data)
    }

    /// Binds one writable image to several slots, each through its own view, such as one mip level to read and the next
    /// to write. A slot with no view takes the bytes as a buffer.
    ///
    /// Views may overlap, as [aliased buffers](Self::bind_aliased) do.
    pub fn bind_views<'s, T: Pod>(
        &mut self,
        views: impl IntoIterator<Item = (impl Into<Slot<'s>>, Option<ImageView>)>,
        data: &'a mut [T],
    ) -> &mut Self {
        let loan = Loan::exclusive(data);
        self.add_reachable(loan);
        let bound = views.into_iter().try_for_each(|(slot, view)| match view {
            Some(view) => self.set_image(slot.into(), &view, loan),
            None => self.set_buffer(slot.into(), loan),
        });
        self.note(bound)
    }

    /// Binds a sampler, also that of a combined image and sampler. A slot that the kernel does not use is ignored.
    ///
    /// The first dispatch with a new one compiles the kernel again, unless
    /// [`Options::sampler`](crate::Options::sampler) foresaw it.
    pub fn bind_sampler<'s>(&mut self, slot: impl Into<Slot<'s>>, sampler: Sampler) -> &mut Self {
        let slot = slot.into();
        match self.find_used(slot) {
            Ok(Some(index)) => self.bind_sampler_raw(index, slot.element, sampler),
            other => self.note(other.map(drop)),
        }
    }

    /// Binds a sampler to the used binding that has this index in the interface. Only a table heeds `element`.
    #[doc(hidden)]
    pub fn bind_sampler_raw(&mut self, index: usize, element: u32, sampler: Sampler) -> &mut Self {
        let binding = &self.interface().bindings[index];
        let element =
            if binding.kind.has_sampler() { self.element(index, element) } else { Err(binding.takes_no("sampler")) };
        let bound = element.map(|element| element.sampler = Some(sampler));
        self.note(bound)
    }

    /// Likewise binds a view of the image that has these bytes, whether or not it suits the kernel's declaration.
    ///
    /// # Safety
    ///
    /// As for [`bind_raw`](Self::bind_raw). The bytes of a compressed image are read at once, so nothing may be writing them.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub unsafe fn bind_image_raw(
        &mut self,
        index: usize,
        element: u32,
        view: &ImageView,
        start: *mut u8,
        bytes: usize,
    ) -> &mut Self {
        let bound = self.set_image_at(index, element, view, Loan::raw(start, bytes));
        self.note(bound)
    }

    fn set_image(&mut self, slot: Slot, view: &ImageView, loan: Loan) -> Result<()> {
        let Some(index) = self.find_used(slot)? else { return Ok(()) };
        self.set_image_at(index, slot.element, view, loan)?;
        self.interface().bindings[index].check_view(view)
    }

    fn set_image_at(&mut self, index: usize, element: u32, view: &ImageView, whole: Loan) -> Result<()> {
        let binding = &self.interface().bindings[index];
        if binding.image.is_none() {
            return Err(binding.takes_no("image"));
        }
        view.check(whole.bytes).map_err(|why| error!(InvalidArgument, "the image for {binding} is wrong: {why}"))?;
        if view.state().format.is_compressed() {
            return self.set_compressed(index, element, view, whole);
        }
        let range = view.byte_range();
        assert!(range.end <= whole.bytes as u64, "a view lies within its image");
        let part =
            Loan { address: whole.address + range.start as usize, bytes: (range.end - range.start) as usize, ..whole };
        part.check_size(binding)?;
        let element = self.element(index, element)?;
        (element.memory, element.view, element.copy) = (Some(part), Some((view.state(), view.geometry())), Vec::new());
        Ok(())
    }

    #[allow(unsafe_code)]
    fn set_compressed(&mut self, index: usize, element: u32, view: &ImageView, whole: Loan) -> Result<()> {
        let binding = &self.interface().bindings[index];
        if binding.written {
            return Err(error!(InvalidArgument, "the kernel writes {binding}, so its image can't be compressed"));
        } else if view.decompressed().layout().bytes() > MAX_BUFFER_BYTES as u64 {
            return Err(error!(TooLarge, "the image for {binding} must be under 2 GiB once it is decompressed"));
        }
        let start =
            if whole.bytes == 0 { std::ptr::dangling() } else { std::ptr::with_exposed_provenance(whole.address) };
        // SAFETY: the bytes are borrowed from a slice, or the caller of `bind_image_raw` vouches for them.
        let blocks = unsafe { std::slice::from_raw_parts(start, whole.bytes) };
        let (plain, texels) =
            view.decompress(blocks).map_err(|_| error!(System, "out of memory for decompressing {binding}"))?;
        self.set_image_at(index, element, &plain, Loan::shared(&texels))?;
        self.element(index, element)?.copy = texels;
        Ok(())
    }
}

impl Binding {
    /// Fails if a view is not what the kernel declares.
    #[doc(hidden)]
    pub fn check_view(&self, view: &ImageView) -> Result<()> {
        self.check_format(view.state().format)?;
        misfit(self, view).map_or(Ok(()), |why| Err(error!(InvalidArgument, "the image for {self} {why}")))
    }

    /// Fails if the kernel would take a format's floats for integers, or the reverse.
    pub(crate) fn check_format(&self, format: Format) -> Result<()> {
        // Variables of several types may share a table.
        match self.image.filter(|_| !self.is_table).map(|ty| ty.sample_type) {
            Some(taken) if format.is_integer() == (taken == SampleType::Float) => Err(error!(
                InvalidArgument,
                "the image for {self} is {format}, but the kernel takes its components as {taken}"
            )),
            _ => Ok(()),
        }
    }
}

/// Why a view is not what the kernel declares. It would do no harm, but give nothing useful.
fn misfit(binding: &Binding, view: &ImageView) -> Option<String> {
    let [width, height, slices] = view.decompressed().geometry().extent;
    if width > MAX_EXTENT && matches!(binding.kind, BindingKind::SampledImage | BindingKind::CombinedImageSampler) {
        return Some(format!("is {width} texels wide, but a sampled image has at most {MAX_EXTENT}"));
    }
    let ty = binding.image.filter(|_| !binding.is_table)?;
    let is_cube = ty.dimension == Dimension::Cube;
    if ty.dimension == Dimension::D1 && height > 1 {
        Some(format!("has {height} rows, but the kernel declares one dimension"))
    } else if is_cube && (width != height || slices % 6 != 0) {
        Some(format!("has {slices} layers of {width}x{height}, but a cube has six square ones"))
    } else if slices > 1 && view.has_depth() != (ty.dimension == Dimension::D3)
        || slices > if is_cube { 6 } else { 1 } && !ty.is_arrayed && !view.has_depth()
    {
        let has = if view.has_depth() { format!("a depth of {slices}") } else { format!("{slices} layers") };
        Some(format!("has {has}, but the kernel declares it {ty}"))
    } else if view.layout().samples > 1 && !ty.is_multisampled {
        Some(format!("is multisampled, but the kernel declares it {ty}"))
    } else {
        None
    }
}
