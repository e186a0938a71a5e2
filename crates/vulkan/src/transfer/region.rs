//! A box of texels in an image or a buffer.

use wavesmith_image::Format;

use crate::error::{Result, failure};
use crate::memory::{Mapped, Span};

/// A row's number within its slice, and the slice's.
pub type Row = [u32; 2];

#[derive(Clone)]
pub struct Region {
    /// It starts at the first texel, and holds the last.
    span: Span,
    pub format: Format,
    /// The blocks across and down, and the slices. A block that is not compressed is a texel.
    pub size: [u32; 3],
    /// The bytes from one row to the next, and from one slice to the next.
    pitches: [u64; 2],
}

impl Region {
    pub fn new(span: Span, format: Format, size: [u32; 3], pitches: [u64; 2]) -> Result<Region> {
        let size = if size.contains(&0) { [0; 3] } else { size };
        let [across, down, slices] = size.map(u128::from);
        let last_row = down.saturating_sub(1) * pitches[0] as u128 + slices.saturating_sub(1) * pitches[1] as u128;
        let (needed, room) = (last_row + across * u128::from(format.bytes()), span.bytes());
        if needed > room.into() {
            return Err(failure!(ERROR_UNKNOWN, "a region needs {needed} bytes, and only {room} are bound there"));
        }
        Ok(Region { span, format, size, pitches })
    }

    /// The same bytes, taken as another format.
    pub fn viewed_as(self, format: Format) -> Result<Region> {
        Region::new(self.span, format, self.size, self.pitches)
    }

    pub fn mapped(&self) -> Result<Mapped> {
        self.span.mapped()
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> + use<> {
        let [_, down, slices] = self.size;
        (0..slices).flat_map(move |slice| (0..down).map(move |y| [y, slice]))
    }

    pub fn row_bytes(&self) -> usize {
        self.size[0] as usize * self.format.bytes() as usize
    }

    pub fn start_of(&self, [y, slice]: Row) -> usize {
        (u64::from(y) * self.pitches[0] + u64::from(slice) * self.pitches[1]) as usize
    }

    /// With no room between its rows.
    pub fn packed_bytes(&self) -> usize {
        self.row_bytes() * self.size[1] as usize * self.size[2] as usize
    }

    /// Copies its rows to the start of `packed`, one after another.
    pub fn read_packed(&self, packed: &mut [u8]) -> Result {
        let (source, len) = (self.mapped()?, self.row_bytes());
        self.rows().enumerate().for_each(|(at, row)| source.read(self.start_of(row), &mut packed[at * len..][..len]));
        Ok(())
    }

    /// In vector instructions, of which each row takes a few to start.
    pub fn cost_of_moving(&self) -> u64 {
        u64::from(self.size[1]) * u64::from(self.size[2]) * (4 + self.row_bytes() as u64 / 32)
    }
}
