//! Takes arrays as images, and words as samplers.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use wavesmith::internal::{ImageArray, image_layout};
use wavesmith::{Binding, Format, ImageType, ImageView, Sampler};

use crate::array::{Array, Element};
use crate::error::{OrRaise, misfit};
use crate::values;

/// The attributes of `wavesmith.Image`.
#[derive(FromPyObject)]
pub struct Image<'py> {
    pub array: Bound<'py, PyAny>,
    format: Option<String>,
    pub sampler: Option<Bound<'py, PyAny>>,
}

impl<'py> Image<'py> {
    /// An `Image`, or an array by itself.
    pub fn of(value: &Bound<'py, PyAny>) -> PyResult<Image<'py>> {
        static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        match value.is_instance(CLASS.import(value.py(), "wavesmith", "Image")?)? {
            true => value.extract(),
            false => Ok(Image { array: value.clone(), format: None, sampler: None }),
        }
    }

    pub fn view(&self, name: &str, array: &Array, binding: &Binding, ty: ImageType) -> PyResult<ImageView> {
        let py = self.array.py();
        let refusal =
            |why: &str| misfit!(py, "`{name}`: {why}; the kernel declares {binding} as a {}, {ty}", binding.kind);
        let Element::Number(scalar) = array.element else { return Err(refusal("an image holds plain numbers")) };
        let stated = self.format.as_deref().map(str::parse::<Format>).transpose().map_err(|why| refusal(&why))?;
        let shape = array.shape.iter().map(|&count| count as u64).collect();
        let layout = image_layout(ImageArray { scalar, shape, is_picture: false }, ty, stated);
        let layout = layout.map_err(|why| refusal(why.message()))?;
        if stated.is_none() && ty.format.is_some_and(|declared| declared != layout.format) {
            return Err(refusal(&format!("the array is {} unless an `Image` states its format", layout.format)));
        }
        binding.check_view(&layout.into()).or_raise(py)?;
        Ok(layout.into())
    }
}

pub fn sampler(name: &str, words: &Bound<PyAny>) -> PyResult<Sampler> {
    let not_text = |_| format!("a sampler is words such as \"linear,clamp\", not {}", values::type_name(words));
    let sampler = words.extract::<String>().map_err(not_text).and_then(|words| words.parse());
    sampler.map_err(|why| misfit!(words.py(), "`{name}`: {why}"))
}
