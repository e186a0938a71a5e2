//! Render passes in which nothing is drawn. wgpu and Dawn use them to clear an image before a kernel first sees it.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspects};
use wavesmith_image::Texel;

use crate::error::{Result, failure};
use crate::formats::aspect_of;
use crate::image::Slices;
use crate::transfer::{Region, Transfer, requests};
use crate::view::View;

/// Attachments are known by their numbers.
#[derive(Default)]
pub struct RenderPass {
    /// The aspects to clear, of each attachment that a subpass uses.
    clears: Vec<(u32, Aspects)>,
    /// From and to, in order.
    resolves: Vec<(u32, u32)>,
}

/// The attachments of a subpass, any of which may be `ATTACHMENT_UNUSED`.
pub struct Subpass {
    pub colours: Vec<u32>,
    /// One for each colour, or none.
    pub resolved: Vec<u32>,
    /// Inputs, and depth and stencil.
    pub others: Vec<u32>,
}

pub struct Framebuffer {
    pub views: Vec<Arc<View>>,
    pub layers: u32,
}

impl RenderPass {
    /// `loads` has each attachment's load operations: for colour or depth, and for stencil.
    pub fn new(loads: impl Iterator<Item = [vk::AttachmentLoadOp; 2]>, subpasses: &[Subpass]) -> RenderPass {
        let mut pass = RenderPass::default();
        for (number, [main, stencil]) in (0..).zip(loads) {
            let is_used =
                subpasses.iter().any(|it| [&it.colours, &it.others].iter().any(|list| list.contains(&number)));
            for (load, aspects) in [(main, Aspects::COLOR | Aspects::DEPTH), (stencil, Aspects::STENCIL)] {
                pass.clears.extend((is_used && load == vk::AttachmentLoadOp::CLEAR).then_some((number, aspects)));
            }
        }
        let pairs = subpasses.iter().flat_map(|it| it.colours.iter().copied().zip(it.resolved.iter().copied()));
        pass.resolves.extend(pairs.filter(|&(from, to)| ![from, to].contains(&vk::ATTACHMENT_UNUSED)));
        pass
    }

    /// All that the pass does. `values` has the words of each attachment's `VkClearValue`.
    pub fn transfers(
        &self,
        framebuffer: &Framebuffer,
        area: vk::Rect2D,
        values: impl Fn(u32, Aspects) -> Option<Texel>,
    ) -> Result<Vec<Transfer>> {
        let mut transfers = Vec::new();
        for &(number, aspects) in &self.clears {
            if let Some((region, _)) = framebuffer.region(number, aspects, area)? {
                let value = values(number, aspect_of(region.format));
                let value = value.ok_or_else(|| failure!(ERROR_UNKNOWN, "attachment {number} has no clear value"))?;
                transfers.push(requests::clear_region(region, value)?);
            }
        }
        for &(from, to) in &self.resolves {
            let [from, to] = [from, to].map(|number| framebuffer.region(number, Aspects::COLOR, area));
            if let Some(((from, samples), (to, _))) = from?.zip(to?) {
                transfers.push(requests::resolve_region(from, to, samples)?);
            }
        }
        Ok(transfers)
    }
}

impl Framebuffer {
    /// An attachment's area and its samples, if it has one of these aspects.
    fn region(&self, number: u32, aspects: Aspects, area: vk::Rect2D) -> Result<Option<(Region, u32)>> {
        let found = self.views.get(number as usize).and_then(|view| Some((view, view.attachment.as_ref()?)));
        let (view, (image, slices)) =
            found.ok_or_else(|| failure!(ERROR_UNKNOWN, "a framebuffer has no attachment {number}"))?;
        let Some(plane) = image.planes(aspects).next() else { return Ok(None) };
        let slices = Slices { range: slices.range.start..slices.range.start.saturating_add(self.layers), ..*slices };
        let (corner, size) = ([area.offset.x, area.offset.y], [area.extent.width, area.extent.height]);
        let mut region = image.region(plane, &slices, corner, size)?;
        if aspect_of(region.format) == Aspects::COLOR {
            region = region.viewed_as(view.texels.state().format)?;
        }
        Ok(Some((region, plane.layout.samples)))
    }
}
