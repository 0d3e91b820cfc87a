//! What a job in memory takes beside its options, and what it returns beside its rows.

use std::borrow::Cow;
use std::fmt::Arguments;

use anyhow::Result;

use crate::base::Bytes;
use crate::base::failure::{Cause, Failure};
use crate::formats::rows::Rows;
use crate::graph::{Graph, Links, Names};
use crate::rounds::counters::{self, Counters, Totals};
use crate::rounds::memory::{MAX_BLOCK_LINKS, compute_result_cells, compute_spare_bytes};
use crate::rounds::needs::{Footprint, Size};
use crate::rounds::plan::Plan;
use crate::rounds::printer::{Prepared, Printer, Sink};
use crate::rounds::process;
use crate::rounds::task::Task;

/// Buffers are sized for this much memory if there is no limit.
const DEFAULT_BUFFER_BASIS: u64 = 4 << 30;

/// The resources of a call. Each call starts its own threads, so any number of calls may run at once.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub threads: usize,
    /// The bytes that a job may allocate, by its memory model. One that needs more fails before its first row.
    pub memory: Option<u64>,
    /// Receives a line of text after each step, on any thread.
    pub progress: &'a (dyn Fn(Arguments) + Sync),
}

impl Default for Context<'_> {
    /// As many threads as the current rayon pool, no memory limit, and no progress reports.
    fn default() -> Self {
        Context { threads: rayon::current_num_threads(), memory: None, progress: &|_| () }
    }
}

/// The size of the graph that a job has used: without repeated edges, and for most jobs without self-loops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stats {
    pub node_count: u64,
    pub edge_count: u64,
}

/// Receives a job's rows in batches. A `Vec` collects them.
pub trait RowSink<Batch> {
    type Prepared: Send;
    type Error: From<Failure> + Send;

    /// Returns two functions. The first converts a batch on any thread, and the second gets the results in row order.
    /// An error stops the job.
    #[expect(clippy::type_complexity, reason = "`impl Trait` cannot have an alias")]
    fn split(
        &mut self,
    ) -> (impl Fn(Batch) -> Self::Prepared + Sync, impl FnMut(Self::Prepared) -> Result<(), Self::Error> + Send);
}

impl<Batch: Send> RowSink<Batch> for Vec<Batch> {
    type Prepared = Batch;
    type Error = Failure;

    fn split(&mut self) -> (impl Fn(Batch) -> Batch + Sync, impl FnMut(Batch) -> Result<(), Failure> + Send) {
        let push = |batch| {
            self.push(batch);
            Ok(())
        };
        (|batch| batch, push)
    }
}

/// A graph whose links a job may consume. Borrowed ones are copied.
pub(super) struct GraphView<'a> {
    pub names: &'a Names,
    pub links: Cow<'a, Links>,
}

impl<'a> GraphView<'a> {
    pub fn borrow(graph: &'a Graph) -> Self {
        GraphView { names: &graph.names, links: Cow::Borrowed(&graph.links) }
    }

    pub fn compute_size(&self) -> Size {
        Size {
            links: self.links.segments.iter().map(|segment| segment.pairs.len() as f64).sum(),
            nodes: self.names.len() as f64,
            name_bytes: self.names.total_bytes() as f64,
            ..Size::default()
        }
    }

    /// Fails if one of the `nodes` of this `option` is not in the graph.
    pub fn check_nodes(&self, option: &str, nodes: &[u32]) -> Result<(), Failure> {
        let (largest, count) = (nodes.iter().max(), self.names.len());
        let describe = |node| format!("`{option}` has the node {node}, but the graph has {count} nodes");
        largest.filter(|&&node| node as usize >= count).map_or(Ok(()), |node| Err(Cause::Usage.failure(describe(node))))
    }
}

/// A [`Context`] during one call, or a task's equivalent.
pub(crate) struct Call<'a> {
    pub counters: &'a Counters,
    pub progress: &'a (dyn Fn(Arguments) + Sync),
    pub threads: usize,
    pub usable_bytes: f64,
    /// See [`Plan::spare_bytes`] and [`Plan::result_cells`].
    pub spare_bytes: usize,
    pub result_cells: usize,
}

impl Context<'_> {
    /// Runs `work` on a new thread pool. Returns its result, and what it has counted.
    pub(crate) fn run<T: Send, E: From<Failure> + Send>(
        &self,
        work: impl FnOnce(&Call) -> Result<T, E> + Send,
    ) -> Result<(T, Totals), E> {
        // A pipeline blocks every thread of its pool, so two calls cannot share one.
        let (threads, counters) = (self.threads.max(1), Counters::new());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| Cause::Io.failure(format_args!("cannot start {threads} threads: {error}")))?;
        let memory = self.memory.unwrap_or(DEFAULT_BUFFER_BASIS) as usize;
        let call = Call {
            counters: &counters,
            progress: self.progress,
            threads,
            usable_bytes: self.memory.map_or(f64::INFINITY, |bytes| bytes as f64),
            spare_bytes: compute_spare_bytes(memory, threads),
            result_cells: compute_result_cells(memory, threads),
        };
        Ok((pool.install(|| work(&call))?, counters.get_totals()))
    }
}

impl Call<'_> {
    pub(super) fn for_task(plan: &Plan) -> Call<'static> {
        Call {
            counters: &counters::TASK,
            progress: &|text| process::status(text),
            threads: plan.threads,
            usable_bytes: plan.usable_memory(),
            spare_bytes: plan.spare_bytes(),
            result_cells: plan.result_cells(),
        }
    }

    pub(super) fn check_memory(&self, footprint: Footprint, size: Size) -> Result<(), Failure> {
        let message = match footprint.bytes(size) {
            _ if size.links > MAX_BLOCK_LINKS => "the graph has 2^31 or more edges, so it has to run in blocks".into(),
            bytes if bytes > self.usable_bytes => format!("the job needs {} of memory", Bytes(bytes as u64)),
            _ => return Ok(()),
        };
        Err(Cause::OutOfMemory.failure(message))
    }
}

impl Stats {
    pub(super) fn from_totals(totals: &Totals) -> Stats {
        Stats { node_count: totals.get(counters::NODES), edge_count: totals.get(counters::EDGES) }
    }
}

/// The sink that prints a task's part of the result. `convert` turns a job's batch into rows.
pub(super) struct ResultWriter<'a, Convert> {
    printer: Printer<'a>,
    convert: Convert,
    open: Box<dyn Fn() -> Result<Sink<'a>> + Send + 'a>,
    /// Opened at the first row, so that a job that fails earlier has written nothing.
    sink: Option<Sink<'a>>,
}

impl<'a, Convert> ResultWriter<'a, Convert> {
    pub fn new(task: &Task<'a>, printer: Printer<'a>, convert: Convert) -> Self {
        let (plan, host) = (task.plan, task.files.host);
        ResultWriter { printer, convert, open: Box::new(move || Sink::open(plan, host)), sink: None }
    }

    pub fn is_open(&self) -> bool {
        self.sink.is_some()
    }

    pub fn finish(self) -> Result<()> {
        self.sink.map_or_else(self.open, Ok)?.finish()
    }
}

impl<Batch, Convert: Fn(Batch) -> Rows + Sync> RowSink<Batch> for ResultWriter<'_, Convert> {
    type Prepared = Prepared;
    type Error = anyhow::Error;

    fn split(&mut self) -> (impl Fn(Batch) -> Prepared + Sync, impl FnMut(Prepared) -> Result<()> + Send) {
        let (printer, convert, open, sink) = (&self.printer, &self.convert, &mut self.open, &mut self.sink);
        let write = move |rows| match sink {
            Some(sink) => printer.write(rows, sink),
            None => printer.write(rows, sink.insert(open()?)),
        };
        (move |batch| printer.prepare(convert(batch)), write)
    }
}
