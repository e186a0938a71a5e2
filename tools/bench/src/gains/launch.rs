//! A dispatch whose instructions are to be counted.

use std::iter::zip;

use bytemuck::cast_slice_mut;
use wavesmith::ImageView;
use wavesmith::internal::Program;

use crate::case::{Case, Words, square_image};

pub struct Launch<'a> {
    pub program: Program,
    pub case: &'a Case,
}

pub struct Counted {
    pub executed: u64,
    /// By binding, as the dispatch left them.
    pub buffers: Vec<Words>,
}

impl Launch<'_> {
    pub fn is_same(&self, other: &Launch) -> bool {
        std::ptr::eq(self.case, other.case)
            && self.program.cpu_code() == other.program.cpu_code()
            && self.program.gpu_code() == other.program.gpu_code()
    }

    /// The buffers in the order of the code's slots.
    pub fn inputs(&self) -> impl Iterator<Item = &Words> {
        self.bindings().map(|binding| &self.case.buffers[binding])
    }

    /// The push constants, as many as the code may read, and the images' geometry.
    pub fn push(&self) -> Words {
        let mut push = self.case.push.clone();
        push.resize(self.program.interface.pushed_bytes().div_ceil(4) as usize, 0);
        for (binding, words) in zip(self.program.interface.used_bindings(), self.inputs()) {
            if let Some(at) = binding.geometry_at {
                ImageView::from(square_image(words)).geometry().write(&mut cast_slice_mut(&mut push)[at as usize..]);
            }
        }
        push
    }

    /// `outputs` are what the dispatch made of the [inputs](Self::inputs).
    pub fn counted(&self, executed: u64, outputs: impl IntoIterator<Item = Words>) -> Counted {
        let mut buffers = self.case.buffers.clone();
        zip(self.bindings(), outputs).for_each(|(binding, output)| buffers[binding] = output);
        Counted { executed, buffers }
    }

    fn bindings(&self) -> impl Iterator<Item = usize> {
        self.program.interface.used_bindings().iter().map(|used| used.binding as usize)
    }
}
