//! How much memory a task takes. The planner sizes blocks by this model, and tasks check their input against it.

use super::counters;
use super::needs::{Footprint, Size};
use super::plan::Plan;
use super::records::MAX_BLOCKS;
use crate::base::Bytes;

/// List offsets are 32 bits wide, and a link may stand in two lists.
pub const MAX_BLOCK_LINKS: f64 = (u32::MAX / 2) as f64;
/// The executable, its buffers and its stacks.
const FIXED_BYTES: f64 = (9 << 20) as f64;
/// The allocator keeps freed memory for reuse and rounds arrays up to huge pages: in all up to so many bytes, and less in
/// a small task.
const SLACK_BYTES: f64 = (16 << 20) as f64;
const SLACK_SHARE: f64 = 0.25;
/// What the plan holds for each input file: its names, and how it is read.
const INPUT_BYTES: f64 = 600.0;
/// The share of the rest that the model may hand out; the allocator wastes the remainder.
const USABLE: f64 = 0.9;
/// What a plan assumes before the survey has counted.
pub const USUAL_LINKS_A_NODE: f64 = 16.0;

pub fn compute_result_cells(memory: usize, threads: usize) -> usize {
    (memory / 1024 / threads).clamp(1, 1 << 19)
}

pub fn compute_spare_bytes(memory: usize, threads: usize) -> usize {
    memory / 16 / threads
}

impl Plan {
    /// What a task's data may take.
    pub fn usable_memory(&self) -> f64 {
        let memory = self.memory.0 as f64;
        let slack = (SLACK_SHARE * (memory - 2.0 * FIXED_BYTES)).min(SLACK_BYTES);
        (memory - self.fixed_bytes() - slack).max(0.0) * USABLE
    }

    fn fixed_bytes(&self) -> f64 {
        FIXED_BYTES + INPUT_BYTES * self.inputs.len() as f64
    }

    /// Refuses more input files than a task could even list.
    pub fn check_file_count(&self) -> anyhow::Result<()> {
        let (files, least) = (self.inputs.len(), Bytes((2.0 * self.fixed_bytes()) as u64));
        let has_room = self.fixed_bytes() <= 0.75 * self.memory.0 as f64;
        crate::require!(
            has_room,
            OutOfMemory,
            "each task holds the list of all {files} input files; it needs --memory {least}"
        );
        Ok(())
    }

    /// As [`Plan::memory_for`], beside this run's list of files.
    pub fn advised_memory(&self, bytes: f64) -> Bytes {
        Plan::memory_for(bytes + INPUT_BYTES * self.inputs.len() as f64)
    }

    /// The `--memory` under which a task may hold `bytes` of data.
    pub fn memory_for(bytes: f64) -> Bytes {
        let least = bytes / USABLE + FIXED_BYTES;
        let slack = (SLACK_SHARE / (1.0 - SLACK_SHARE) * (least - 2.0 * FIXED_BYTES)).clamp(0.0, SLACK_BYTES);
        Bytes((least + slack) as u64 + 1)
    }

    /// The bytes of data in the largest of these `stages`. Too many links never fit, whatever the memory.
    pub fn need(&self, size: Size, stages: &[Footprint]) -> f64 {
        let bytes = stages.iter().map(|stage| stage.bytes(size));
        bytes.fold(0.0, f64::max).max(self.usable_memory() * (size.links / MAX_BLOCK_LINKS).floor() * 1.01)
    }

    /// How many nodes may join a task of this `size`.
    pub fn room_for_nodes(&self, size: Size, stages: &[Footprint]) -> usize {
        let room = |stage: &Footprint| ((self.usable_memory() - stage.bytes(size)) / stage.node.max(1.0)) as usize;
        stages.iter().map(room).min().unwrap_or(usize::MAX)
    }

    /// The block count that the links alone suggest. It errs towards one, since a wrong try at that ends early.
    pub fn estimate_blocks(&self) -> u32 {
        let (links, usable) = (self.estimated_links, self.usable_memory());
        if self.need(Size { links, ..Size::default() }, &[self.needs.one_block]) <= usable {
            return 1;
        }
        let (nodes, links) = (links / USUAL_LINKS_A_NODE, if self.needs.both_ends { 2.0 * links } else { links });
        let size = Size { links, nodes, name_bytes: 8.0 * nodes, far_nodes: 4.0 * nodes, ..Size::default() };
        ((self.need(size, &self.needs.in_blocks) / usable).ceil() as u32).clamp(2, MAX_BLOCKS)
    }

    /// How many mentions of nodes one run of result rows may hold. Each thread may have a few such runs waiting.
    pub fn result_cells(&self) -> usize {
        compute_result_cells(self.memory.0 as usize, self.threads)
    }

    /// The same for a page of rows whose names will be looked up, where longer pages repeat fewer names.
    pub fn page_cells(&self) -> usize {
        // Names longer than this are so few that one page may have them all.
        let longer_bytes =
            |bits: usize| (bits + 1..=17).map(|bits| self.state.totals.at(counters::NAME_BYTES, bits)).sum::<u64>();
        let name_bytes = 1 << (3..17).find(|&bits| longer_bytes(bits) <= self.memory.0 / 32).unwrap_or(17);
        // A cell has its node, its name's two ends, and the name in the page, in the fetched names and in the text.
        let (cell_bytes, pages_in_flight) = (4 + 2 * 8 + 3 * name_bytes, 6 * self.threads);
        ((self.memory.0 as usize - FIXED_BYTES as usize) / pages_in_flight / cell_bytes).clamp(1, 1 << 20)
    }

    /// What each thread may take beyond the model, where that buys speed.
    pub fn spare_bytes(&self) -> usize {
        compute_spare_bytes(self.memory.0 as usize, self.threads)
    }
}
