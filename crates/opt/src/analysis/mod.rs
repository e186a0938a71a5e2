//! What can be known of a function without changing it.

pub(crate) mod aliases;
pub(crate) mod facts;
pub(crate) mod groups;
pub(crate) mod lanes;
pub(crate) mod nest;
pub(crate) mod owner;
pub(crate) mod trips;
pub(crate) mod uniformity;
pub(crate) mod versions;
pub(crate) mod writes;
pub(crate) mod zero_signs;
