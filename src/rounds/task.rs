//! One run of a mapper or reducer, on any engine.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use clap::Args;

use super::counters;
use super::host::{Host, Side};
use super::plan::{Plan, Work};
use super::printer::Sink;
use super::process;
use super::records::{Packed, Reader, Section, Writer, fault_records};
use crate::base::failure::io_error_kind;
use crate::formats::{self, Batch, Format, InputOptions, Piped, ReadOptions, Role, Share, Stream, Tally};

pub struct Task<'a> {
    pub plan: &'a Plan,
    /// The records on standard input. A task that reads the user's files has none.
    pub input: Reader,
    pub out: Writer,
    pub files: Files<'a>,
}

impl<'a> Task<'a> {
    pub fn open_result(&self) -> Result<Sink<'a>> {
        Sink::open(self.plan, self.files.host)
    }
}

/// Sends a small `value` from the mapper of `block` to the coordinator.
pub fn report<T: Packed>(plan: &Plan, out: &mut Writer, block: u32, value: &T) -> Result<()> {
    out.send(0, Section::Report, format_args!("{}{block:04}", plan.state.report_prefix()), value)
}

/// The user's files, as far as this task reads them.
pub struct Files<'a> {
    plan: &'a Plan,
    pub host: &'a dyn Host,
    were_read: bool,
}

impl Files<'_> {
    /// Every batch goes to `work` on some thread, and the results go to `sink` in the order of the input. Returns each
    /// thread's state.
    pub fn read<S: Send, R: Send>(
        &mut self,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &mut Batch) -> Result<R> + Sync,
        sink: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<Vec<S>> {
        let plan = self.plan;
        let work = |state: &mut S, batch: &mut Batch| {
            if let Some(index) = plan.get_side_index(batch.table) {
                counters::SIDE_ROWS_READ.add_at(index, batch.pairs.len() + batch.nodes.len());
                counters::SIDE_ROWS_MATCHED
                    .add_at(index, if batch.role == Role::Graph { batch.nodes.len() } else { 0 });
            }
            work(state, batch)
        };
        self.read_sample(1, init, work, sink).map(|(states, tally)| {
            count(&tally);
            states
        })
    }

    /// As [`Files::read`], but parses only one part in `one_in` of the graph's files, and counts nothing.
    pub fn read_sample<S: Send, R: Send>(
        &mut self,
        one_in: u32,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &mut Batch) -> Result<R> + Sync,
        sink: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<(Vec<S>, Tally)> {
        self.were_read = true;
        let options = ReadOptions { one_in, ..self.plan.reading.clone() };
        let share = self.host.share(&self.plan.inputs)?;
        let is_direct = matches!(share, Share::Files(_));
        let reads_all = one_in == 1 && matches!(share, Share::Files(files) if files.len() == self.plan.inputs.len());
        let of_all =
            if reads_all { format!(" of about {:.1} million", self.plan.estimated_links / 1e6) } else { String::new() };
        let links = AtomicUsize::new(0);
        let work = |state: &mut S, batch: &mut Batch| {
            let read = links.fetch_add(if batch.role == Role::Graph { batch.pairs.len() } else { 0 }, Relaxed);
            process::status(format_args!("read {:.1} million links{of_all}", read as f64 / 1e6));
            work(state, batch)
        };
        let outcome = formats::read(share, &options, init, work, sink);
        if is_direct {
            // A file that was cut short may have failed as a bad line, so this comes first.
            self.plan.work.check_local_originals()?;
        }
        outcome
    }
}

/// Reads a bare mapper's input, and counts what it meets. Rows that could be either format are `usual`.
pub fn read_bare<R: Send>(
    input: Piped,
    options: &InputOptions,
    usual: Option<Format>,
    work: impl Fn(&mut Batch) -> Result<R> + Sync,
    sink: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    formats::read_piped(input, options, usual, work, sink).map(|tally| count(&tally))
}

fn count(tally: &Tally) {
    counters::EDGES_READ.add(tally.links);
    counters::SELF_LOOPS.add(tally.self_loops);
    counters::LINES_SKIPPED.add(tally.skipped);
    counters::COMMENTS.add(tally.comments);
    counters::FILTERED_ROWS.add(tally.filtered);
    counters::DECLARED_ENTRIES.add(tally.entries);
}

#[derive(Args)]
pub struct Stage {
    /// As the job's script calls it
    name: String,
    /// Read the folders one after another, rather than merged by key
    #[arg(long)]
    any_order: bool,
    /// Stored folders whose records for this task are not on standard input
    folders: Vec<String>,
}

/// This task's parts of some stored `folders`, one after another.
fn stored_parts(host: Arc<dyn Host>, work: &Work, folders: &[String]) -> Stream<'static> {
    let work = Work { folder: work.folder.clone(), is_remote: work.is_remote, ..Work::default() };
    let open = move |folder: String| {
        let path = work.path(folder.rsplit('/').next().unwrap_or(&folder));
        host.stored_part(&work, &path).map_err(|error| io::Error::other(format!("{error:#}")))
    };
    formats::concatenate(Vec::from(folders).into_iter().map(open))
}

/// Calls `run_stage` with the name of `stage`, and a task on standard input and output.
pub fn run(
    host: Arc<dyn Host>,
    plan: &Plan,
    side: Side,
    stage: &Stage,
    run_stage: impl FnOnce(&str, &mut Task) -> Result<()>,
) -> Result<()> {
    process::start(Some(plan.threads), host.container())?;
    // Each array would be rounded up to 2 MiB, which a small task has no room for.
    #[cfg(target_os = "linux")]
    let _ = (plan.memory.0 < 64 << 20).then(|| rustix::thread::disable_transparent_huge_pages(true));
    let parts = |folders| stored_parts(host.clone(), &plan.work, folders);
    let stored = stage.folders.chunks(if stage.any_order { usize::MAX } else { 1 }).map(parts);
    let input = Reader::new(stored.chain([Box::new(io::stdin()) as Stream]).collect());
    let out = Writer::new(Box::new(process::stdout()?), plan);
    let mut task = Task { plan, input, out, files: Files { plan, host: &*host, were_read: false } };
    let outcome = (|| {
        if side == Side::Reduce {
            task.input.forward_reports(&plan.state.report_prefix(), &mut task.out)?;
        }
        run_stage(&stage.name, &mut task)?;
        while !task.files.were_read && task.input.next_block()?.is_some() {}
        let written = task.out.finish()?;
        counters::RECORDS_READ.add_at(side as usize, task.input.records());
        counters::RECORDS_WRITTEN.add_at(side as usize, written.records);
        counters::BYTES_WRITTEN.add_at(side as usize, written.bytes);
        Ok(())
    })();
    match outcome {
        // No retry would cure it, and from a container only a record can carry its text to the user.
        Err(error) if host.container().is_some() && (io_error_kind(&error).is_none() || host.is_last_attempt()) => {
            io::copy(&mut io::stdin(), &mut io::sink())?;
            // A reducer may have stopped in the middle of a binary result.
            let records = match side {
                Side::Map => fault_records(&error.into(), plan.blocks()),
                Side::Reduce => [b"\n".to_vec(), fault_records(&error.into(), 1)].concat(),
            };
            process::stdout()?.write_all(&records)?;
            counters::FAULTS.add(1);
        }
        outcome => outcome?,
    }
    host.report(&counters::so_far())
}
