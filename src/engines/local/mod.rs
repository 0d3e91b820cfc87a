//! The local engine: `map | sort | reduce` on this machine, where the inputs stay as they are.

mod machine;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::examine::Examined;
use super::outfile::Outfile;
use super::sources::{Inventory, Place, Source};
use super::{Destination, Disk, Engine, EngineOptions};
use crate::base::Bytes;
use crate::formats::{Input, Share, Stream};
use crate::require;
use crate::rounds::counters::{self, Totals};
use crate::rounds::host::Host;
use crate::rounds::plan::{Plan, Work};
use crate::rounds::process::Container;
use crate::rounds::shell::assign;
use crate::rounds::store::Store;

/// The `sort` of uutils 0.8 damages lines once it spills, unless any two fit its buffer of 8 KiB.
const LONGEST_RECORD: usize = 4 << 10;

#[derive(Serialize, Deserialize)]
pub struct Local;

impl Local {
    pub fn new(options: &EngineOptions) -> Result<Local> {
        require!(options.settings.is_empty(), Usage, "-D needs --engine hadoop or spark");
        Ok(Local)
    }
}

impl Host for Local {
    fn container(&self) -> Option<Container> {
        None
    }

    fn share<'a>(&self, inputs: &'a [Input]) -> Result<Share<'a>> {
        Ok(Share::Files(inputs))
    }

    /// One task does all blocks, so its part is the whole folder.
    fn stored_part(&self, _: &Work, folder: &str) -> Result<Stream<'static>> {
        Disk.read(folder)
    }

    fn part_number(&self) -> u32 {
        0
    }

    fn report(&self, counted: &Totals) -> Result<()> {
        let file = File::options().create(true).append(true).open(counters::FILE);
        let directory = std::env::current_dir().unwrap_or_default();
        file.and_then(|file| counted.write(file)).with_context(|| format!("writing in {}", directory.display()))
    }
}

impl Engine for Local {
    fn name(&self) -> &'static str {
        "local"
    }

    fn defaults(&self, _need: Bytes) -> (Bytes, usize) {
        (machine::default_memory(), std::thread::available_parallelism().map_or(1, usize::from))
    }

    fn locate(&self, path: &Path) -> Result<Place> {
        let (place, text) = (Place::of_uri(path), path.to_string_lossy());
        let is_remote = matches!(place, Some(Place::Remote(_))) && text.contains("://") && !path.exists();
        require!(!is_remote, Usage, "{text}: such a path needs --engine hadoop or spark");
        Ok(place.filter(|place| matches!(place, Place::Local(_))).unwrap_or(Place::Local(path.into())))
    }

    fn store(&self, _: bool) -> Arc<dyn Store> {
        Arc::new(Disk)
    }

    fn list(&self, paths: &[&Path], inventory: &mut Inventory) -> Result<()> {
        paths.iter().try_for_each(|path| inventory.add_local(self.locate(path)?.path()))
    }

    fn open(&self, source: &Source) -> Result<Stream<'static>> {
        Ok(Box::new(File::open(source.place.path())?))
    }

    fn destination(&self, output: &Place, sources: &[Source], _: &Work) -> Result<Box<dyn Destination>> {
        Ok(Box::new(Outfile::create(output.path(), sources)?))
    }

    fn stage(&self, files: &[Examined], plan: &mut Plan, _: &Path, _: bool) -> Result<String> {
        plan.longest_record = Some(LONGEST_RECORD);
        plan.inputs = files.iter().map(|file| file.input.clone()).collect();
        Ok(assign("sort_memory", format_args!("{}M", ((plan.memory.0 >> 20).min(640) - 4) * 4 / 5)))
    }

    fn has_one_task(&self) -> bool {
        true
    }
}
