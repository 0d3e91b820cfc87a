//! Detects the layout of each local or remote input file from its head.

use anyhow::Result;
use itertools::Itertools;

use super::Engine;
use super::sources::Source;
use crate::formats::{self, Input, Listed, Packing, ReadOptions, TableSpec};

pub struct Examined {
    pub source: Source,
    /// How to read it, at the path where it was found.
    pub input: Input,
    pub packing: Packing,
    /// Estimated from the head.
    pub links: f64,
}

/// Decides how each source is read; graph files come first. Those with no rows are dropped.
pub fn examine(
    sources: &[Source],
    side_specs: &[TableSpec],
    engine: &dyn Engine,
    options: &ReadOptions,
) -> Result<Vec<Examined>> {
    let describe = |source: &Source| {
        let Source { name, role, table, bytes, partitions, .. } = source.clone();
        Listed {
            name,
            path: source.place.path().into(),
            is_local: source.local_path().is_some(),
            bytes,
            role,
            table,
            partitions,
        }
    };
    let files = sources.iter().map(describe).collect_vec();
    let examined = formats::examine(&files, side_specs, |file| engine.open(&sources[file]), options)?.into_iter();
    let attach_source = |formats::Examined { file, input, packing, links }| Examined {
        source: sources[file].clone(),
        input,
        packing,
        links,
    };
    Ok(examined.map(attach_source).collect())
}
