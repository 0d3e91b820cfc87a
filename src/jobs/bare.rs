//! The graph input of the bare stages.
//!
//! Only a file's first split has its header, and a later split may resemble another format. So a file can be decoded
//! once, whole, into records that need no detection and can be split at any line.

use std::io::Write;

use anyhow::{Result, ensure};
use clap::Args;

use crate::formats::lines::{self, cut};
use crate::formats::{Batch, Format, InputOptions, Piped};
use crate::rounds::counters;
use crate::rounds::task::read_bare;

#[derive(Args)]
pub(super) struct GraphInput {
    /// Only convert the input, to a source<TAB>target line for each edge and a line for each lone node
    #[arg(long)]
    pub(super) decode: bool,

    /// The input is the output of --decode, or any split of it
    #[arg(long, conflicts_with_all = ["decode", "InputOptions"])]
    decoded: bool,

    #[command(flatten)]
    options: InputOptions,
}

impl GraphInput {
    /// Calls `visit` with each edge's source and target, and with each lone node and `None`. Chunks of `input` are
    /// visited in parallel, each with its own state, and `sink` receives the states in input order.
    pub(super) fn for_each_edge<S: Default + Send>(
        &self,
        input: Piped,
        default_format: Option<Format>,
        visit: impl Fn(&mut S, &[u8], Option<&[u8]>) -> Result<()> + Sync,
        mut sink: impl FnMut(S) -> Result<()> + Send,
    ) -> Result<()> {
        if self.decoded {
            let visit_line = |(state, edge_count): &mut (S, usize), line: &[u8]| {
                let (source, target) = cut(line);
                let is_valid = !source.is_empty() && !target.contains(&b'\t');
                ensure!(is_valid, "--decoded expects one ID, or two separated by a tab");
                *edge_count += usize::from(!target.is_empty());
                visit(state, source, (!target.is_empty()).then_some(target))
            };
            return lines::for_each_chunk(input, visit_line, |(state, edge_count)| {
                counters::EDGES_READ.add(edge_count);
                sink(state)
            });
        }
        let visit_batch = |batch: &mut Batch| {
            let (mut state, [mut source_digits, mut target_digits]) = (S::default(), [itoa::Buffer::new(); 2]);
            for &[source, target] in &batch.pairs {
                let target = batch.texts.spell(target, &mut target_digits);
                visit(&mut state, batch.texts.spell(source, &mut source_digits), Some(target))?;
            }
            for &node in &batch.nodes {
                visit(&mut state, batch.texts.spell(node, &mut source_digits), None)?;
            }
            Ok(state)
        };
        read_bare(input, &self.options, default_format, visit_batch, sink)
    }

    /// Implements `--decode`.
    pub(super) fn write_decoded(
        &self,
        input: Piped,
        default_format: Option<Format>,
        mut out: impl Write + Send,
    ) -> Result<()> {
        let push_record = |text: &mut Vec<u8>, source: &[u8], target: Option<&[u8]>| {
            match target {
                Some(target) => lines::push(text, [source, target]),
                None => lines::push(text, [source]),
            }
            Ok(())
        };
        self.for_each_edge(input, default_format, push_record, |text| Ok(out.write_all(&text)?))
    }
}
