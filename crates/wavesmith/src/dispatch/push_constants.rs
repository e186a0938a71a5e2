//! Sets a dispatch's push constants, and checks that none is missing.

use super::Dispatch;
use crate::Value;
use crate::error::{Result, error, listed};

impl Dispatch<'_> {
    /// Sets a scalar push constant by name.
    pub fn push(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.push_values(name, [value])
    }

    /// Sets a push constant that is a vector, an array or a matrix, from all of its scalars, column by column.
    pub fn push_values(&mut self, name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> &mut Self {
        let pushed = self.set_push_constant(name, &mut values.into_iter().map(Into::into));
        self.note(pushed)
    }

    /// Sets the push constants from their bytes, starting at offset 0. Extra bytes are ignored.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        let count = bytes.len().min(self.interface().push_size as usize);
        self.arguments.push_mut()[..count].copy_from_slice(&bytes[..count]);
        self.raw_push_bytes = self.raw_push_bytes.max(count);
        self
    }

    fn set_push_constant(&mut self, name: &str, values: &mut dyn Iterator<Item = Value>) -> Result<()> {
        let constants = &self.interface().push_constants;
        let Some(index) = constants.iter().position(|constant| constant.name == name) else {
            let known = listed(constants.iter().map(|constant| format!("`{}`", constant.name)));
            return Err(error!(InvalidArgument, "no push constant is named `{name}`; the kernel has {known}"));
        };
        let constant = &constants[index];
        let miscounted =
            || error!(InvalidArgument, "push constant `{name}` takes {} x {}", constant.offsets.len(), constant.ty);
        for &offset in &constant.offsets {
            let bits = values.next().ok_or_else(miscounted)?.to_bits(constant.ty);
            let bits = bits.map_err(|why| error!(InvalidArgument, "push constant `{name}`: {why}"))?;
            let size = constant.ty.size();
            // A block that the kernel never reads has no place in the arguments.
            let pushed = self.interface().push_size as usize;
            if let Some(place) = self.arguments.push_mut()[..pushed].get_mut(offset as usize..offset as usize + size) {
                place.copy_from_slice(&bits.to_le_bytes()[..size]);
            }
        }
        self.named[index] = true;
        values.next().map_or(Ok(()), |_| Err(miscounted()))
    }

    pub(super) fn check_push_constants(&self) -> Result<()> {
        let (given, needed) = (self.raw_push_bytes, self.interface().push_size as usize);
        if given == needed {
            return Ok(());
        }
        let constants = self.interface().push_constants.iter().zip(&self.named);
        let unset = constants.filter(|&(constant, &named)| !named && constant.end() > given).map(|pair| pair.0);
        if !self.named.is_empty() && unset.clone().next().is_none() {
            return Ok(());
        }
        let unset = listed(unset.map(|constant| format!("`{}`", constant.name)));
        Err(match (given, self.named.is_empty()) {
            (_, true) => error!(InvalidArgument, "the push constants are too short: {given} bytes of {needed}"),
            (0, _) => error!(InvalidArgument, "these push constants are not set: {unset}"),
            _ => {
                error!(InvalidArgument, "the push constants are too short: {given} bytes of {needed} leave out {unset}")
            }
        })
    }
}
