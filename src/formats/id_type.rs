//! What the input's schema says that IDs are, which typed outputs keep.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::graph::ids::{self, quoted};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum IdType {
    #[default]
    Text,
    /// Of 64 bits.
    Signed,
    Unsigned,
}

impl IdType {
    /// The bits of an `id` of this type, which is not text. Only a side file can have brought in another.
    #[inline]
    pub(super) fn integer(self, id: &[u8]) -> Result<i64> {
        if let Some(small) = ids::small(id) {
            return Ok(small.into());
        }
        let text = str::from_utf8(id).ok().filter(|_| ids::is_integer(id));
        let value = text.and_then(|text| match self {
            IdType::Unsigned => text.parse().ok().map(u64::cast_signed),
            _ => text.parse().ok(),
        });
        value.with_context(|| format!("the ID {} is not a 64-bit integer, as those of the graph are", quoted(id)))
    }

    #[inline]
    pub(super) fn string(id: &[u8]) -> Result<&str> {
        let advice = "only TSV and CSV can hold it; convert the input, as with iconv";
        str::from_utf8(id).ok().with_context(|| format!("the ID {} is not UTF-8, so {advice}", quoted(id)))
    }
}
