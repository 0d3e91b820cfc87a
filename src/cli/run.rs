//! One run of a job, from its options to its summary.

use std::fs::{self, File};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use clap::ArgMatches;
use itertools::Itertools;
use serde_json::{Value, json};

use super::options::{self, RunOptions};
use super::progress::Progress;
use super::side_files::SideFile;
use super::summary::{self, Figures};
use super::{identity, report, resume, scripts};
use crate::engines::examine::{Examined, examine};
use crate::engines::outfile::Outfile;
use crate::engines::sources::{Inventory, Place, Source};
use crate::engines::workspace::Workspace;
use crate::engines::{AnyEngine, Destination, Engine, Parts, cleanup};
use crate::formats::output::{Output, OutputFormat, Part};
use crate::formats::rows::Labels;
use crate::formats::{NodeKind, ReadOptions, Role, TableSpec};
use crate::jobs::AnyJob;
use crate::require;
use crate::rounds::job::Job;
use crate::rounds::plan::{Plan, State};
use crate::rounds::process;
use crate::rounds::shell::{self, assign};

/// A thread's buffers take a few megabytes, so a small `--memory` means fewer threads.
const MEMORY_FOR_A_THREAD: u64 = 24 << 20;

pub fn run(job: AnyJob, options: &RunOptions, arguments: &ArgMatches) -> Result<()> {
    cleanup::on_signals()?;
    let outcome = open_and_execute(job, options, arguments);
    cleanup::pending().undo();
    outcome
}

fn open_and_execute(job: AnyJob, options: &RunOptions, arguments: &ArgMatches) -> Result<()> {
    let (started, job_options, job) = (Instant::now(), serde_json::to_value(&job)?, job.into_job());
    options::check_side_files(&std::env::args_os().collect_vec(), &options.inputs)?;
    job.check(!options.tables.without.is_empty())?;
    let needs = job.needs(1);
    let graph = TableSpec {
        options: options.reading.clone(),
        conditions: options.tables.conditions.clone(),
        weight_column: needs.weight_column,
        node_kinds: needs.has_two_kinds.then_some([NodeKind::User, NodeKind::Item]),
        ..TableSpec::default()
    };
    let side_options = job.side_files().into_iter().chain(options.tables.side_files(needs.has_two_kinds)).collect();
    let side_files = options.side.apply(side_options, &graph, arguments)?;
    let engine = AnyEngine::find(&options.engine)?;
    let (engine_settings, engine) = (serde_json::to_value(&engine)?, engine.into_engine());
    let output = options.output.as_deref().filter(|path| *path != Path::new("-"));
    let output = output.map(|path| engine.locate(path)).transpose()?;
    let encoding = Output::new(options.output_format, options.output.as_deref())?;
    let workspace = Workspace::open(&options.work, &*engine, output.as_ref())?;
    let run = Run { options, job: &*job, graph, side_files, engine, output, encoding, workspace, started };
    let outcome = run.execute(run.plan(job_options, engine_settings, 0.0));
    run.workspace.close(outcome.is_ok());
    // The work folder is removed while we still hold its lock.
    cleanup::pending().undo();
    outcome
}

struct Run<'a> {
    options: &'a RunOptions,
    job: &'a dyn Job,
    graph: TableSpec,
    side_files: Vec<SideFile<'a>>,
    engine: Arc<dyn Engine>,
    output: Option<Place>,
    encoding: Output,
    workspace: Workspace,
    started: Instant,
}

struct Outputs {
    result: Box<dyn Destination>,
    stats: Option<Outfile>,
    report: Option<Outfile>,
}

impl Run<'_> {
    /// The plan as far as the options decide it, and the `links` that the input seems to have.
    fn plan(&self, job: Value, engine: Value, links: f64) -> Plan {
        let options = self.options;
        let block_links = if options.memory.is_some() { 0.0 } else { links / f64::from(options.blocks.unwrap_or(1)) };
        let need = Plan::memory_for(block_links * self.job.needs(1).one_block.link);
        let (default_memory, default_threads) = self.engine.defaults(need);
        let memory = options.memory.unwrap_or(default_memory);
        let most_threads = (memory.0 / MEMORY_FOR_A_THREAD).max(1) as usize;
        let threads = options.threads.map_or(default_threads, usize::from).min(most_threads);
        let needs = self.job.needs(threads);
        let reading = ReadOptions {
            graph: self.graph.clone(),
            reverse: options.tables.reverse,
            caller_mirrors: needs.is_symmetric,
            one_in: 1,
            max_unit_bytes: (memory.0 / ReadOptions::UNITS_IN_MEMORY) as usize,
        };
        Plan {
            command: self.job.command().into(),
            job,
            engine,
            needs,
            reading,
            output: Output::default(),
            has_names: !options.tables.names.is_empty(),
            filtered_files: 0,
            side_files: self.side_files.iter().map(|file| file.info.clone()).collect(),
            inputs: Vec::new(),
            memory,
            threads,
            longest_record: None,
            requested_blocks: options.blocks,
            estimated_blocks: 1,
            estimated_links: links,
            is_dry_run: options.work.dry_run,
            work: self.workspace.work.clone(),
            state: State::default(),
        }
    }

    fn execute(&self, mut plan: Plan) -> Result<()> {
        let (options, scratch) = (self.options, &self.workspace.scratch);
        let (mut sources, pruned) = self.find_sources(&mut plan)?;
        let side_specs = self.side_files.iter().map(|file| file.spec.clone()).collect_vec();
        let files = examine(&sources, &side_specs, &*self.engine, &plan.reading)?;
        let filtered_files = pruned.len();
        sources.extend(pruned);
        let outputs = self.open_outputs(&sources)?;
        // The engine's default memory may depend on the input's size.
        let sized = self.plan(plan.job, plan.engine, files.iter().map(|file| file.links).sum());
        plan = Plan { work: plan.work, filtered_files, ..sized };
        let output = self.describe_output(&files, &outputs)?;
        if !self.job.is_summary() {
            plan.output = output.clone();
        }
        self.choose_start(&mut plan, &sources)?;
        let variables = [
            self.engine.stage(&files, &mut plan, scratch, self.output.is_some())?,
            assign("engine", self.engine.name()),
            assign("dry_run", u8::from(plan.is_dry_run)),
        ];
        plan.work.variables = variables.concat();
        plan.check_file_count()?;
        drop((files, sources));
        shell::publish(&plan, scratch)?;

        let folder = match &options.scripts {
            Some(folder) => scripts::exported(folder)?,
            None => scripts::export(&scratch.join("scripts")).map(|()| scratch.join("scripts"))?,
        };
        let script = folder.join(self.job.script().name);
        if plan.is_dry_run {
            Outfile::stdout()?.fill(summary::plan(self.job, &plan).as_bytes())?;
            return scripts::run(&script, scratch, &self.engine, plan.memory, Stdio::inherit(), Progress::Quiet);
        }
        if !plan.state.finished.is_empty() && !options.quiet {
            process::say(format_args!("resuming after round {}", plan.state.finished.len()));
        }
        let printed = scratch.join("printed");
        fs::create_dir(&printed)?;
        let stdout =
            outputs.direct().map_or_else(|| File::create(printed.join(output.part_name(0))), File::try_clone)?;
        scripts::run(&script, scratch, &self.engine, plan.memory, stdout.into(), Progress::new(options.quiet))?;
        self.deliver(&Plan { inputs: plan.inputs, ..Plan::load(scratch)? }, &output, &printed, outputs)
    }

    /// Lists the graph's files and the side files, and notes in the plan how they are now. Also returns the files that
    /// `--where` rules out.
    fn find_sources(&self, plan: &mut Plan) -> Result<(Vec<Source>, Vec<Source>)> {
        let (options, mut inventory) = (self.options, Inventory::new(&self.workspace.scratch));
        let inputs = options.inputs.iter().map(PathBuf::as_path).collect_vec();
        inventory.add_table(&*self.engine, &inputs, Role::Graph, &self.graph.conditions)?;
        for file in &self.side_files {
            inventory.add_table(&*self.engine, &[file.path], file.role, &file.spec.conditions)?;
        }
        plan.work.originals = inventory.originals();
        if options.work.work_dir.is_some() {
            let given = json!({
                "job": plan.job,
                "reading": options.reading,
                "tables": options.tables,
                "side": serde_json::Map::from_iter(self.side_files.iter().flat_map(SideFile::list_identity)),
                "blocks": options.blocks,
                "engine": self.engine.name(),
                "output-format": self.encoding.has_all_columns().then_some("not tsv"),
            });
            plan.work.identity = Some(identity::of(self.job, given, &inventory.sources));
        }
        Ok((inventory.sources, inventory.pruned))
    }

    /// Outputs are opened early, so that a wrong path fails the run before the work and not after it.
    fn open_outputs(&self, sources: &[Source]) -> Result<Outputs> {
        let is_dash = |path: &&PathBuf| *path == Path::new("-");
        let extras = [&self.options.stats, &self.options.report];
        let on_stdout = usize::from(self.output.is_none()) + extras.into_iter().flatten().filter(is_dash).count();
        require!(on_stdout < 2, Usage, "only one of the rows, --stats and --report can go to standard output; pass -o");
        let open = |path: &PathBuf| if is_dash(&path) { Outfile::stdout() } else { Outfile::create(path, sources) };
        let [stats, report] = extras.map(|path| path.as_ref().map(open).transpose());
        let (stats, report) = (stats?, report?);
        let result = match &self.output {
            Some(place) => self.engine.destination(place, sources, &self.workspace.work)?,
            None => Box::new(Outfile::stdout()?),
        };
        let are_distinct = stats.iter().chain(&report).chain(result.file()).filter_map(Outfile::target).all_unique();
        require!(are_distinct, Usage, "-o, --stats and --report need different files");
        Ok(Outputs { result, stats, report })
    }

    fn describe_output(&self, files: &[Examined], outputs: &Outputs) -> Result<Output> {
        let mut output = self.encoding.clone();
        output.fields = self.job.schema(output.has_all_columns()).fields;
        output.is_one_file = outputs.result.file().is_some();
        if self.options.tables.names.is_empty() && !self.job.is_summary() {
            output.id_type = files[0].input.id_type();
        }
        if let Some(out) = outputs.result.file().filter(|_| output.format == OutputFormat::Parquet) {
            require!(self.engine.has_one_task(), Usage, "on a cluster, Parquet is a folder of parts; pass -o FOLDER");
            require!(!out.file.is_terminal(), Usage, "Parquet is binary; pass -o FILE");
        }
        Ok(output)
    }

    /// Decides where the script begins: with one block, with a survey, or after a checkpoint.
    fn choose_start(&self, plan: &mut Plan, sources: &[Source]) -> Result<()> {
        plan.estimated_blocks = plan.requested_blocks.unwrap_or_else(|| plan.estimate_blocks());
        plan.state.optional_rounds = self.job.optional_rounds().into_iter().map(String::from).collect();
        plan.state.one_block = plan.estimated_blocks == 1;
        match &self.workspace.checkpoint {
            Some(checkpoint) => resume::resume_or_restart(self.job, plan, sources, checkpoint, &*self.workspace.store),
            None => Ok(()),
        }
    }

    fn deliver(&self, plan: &Plan, output: &Output, printed: &Path, outputs: Outputs) -> Result<()> {
        let mut result = Parts { folder: printed.display().to_string(), is_remote: false };
        if let Some((rows, names)) = self.job.rows_from_counters(&plan.state.totals)? {
            let mut part = Part::new(output, 0, usize::MAX, File::create(printed.join(output.part_name(0)))?)?;
            part.write(output.encode(&rows, Labels::of_ids(&names))?)?;
            part.finish()?;
            fs::write(printed.join("_SUCCESS"), "")?;
        } else if let Some(last) =
            plan.state.previous.as_ref().filter(|_| !(self.engine.has_one_task() && plan.state.one_block))
        {
            result = Parts { folder: plan.work.path(&last.folder), is_remote: plan.work.is_remote };
        }
        let (store, figures) =
            (self.engine.store(result.is_remote), Figures::of(self.job, plan, self.started.elapsed())?);
        let Outputs { result: destination, mut stats, mut report } = outputs;
        if let Some(file) = &mut stats {
            file.fill(format!("{:#}\n", figures.to_json()?).as_bytes())?;
        }
        if let Some(file) = &mut report {
            let schema = self.job.schema(output.has_all_columns());
            let mut excerpt = report::Excerpt::new(schema.most_frequent.map(|(column, _)| column), plan.memory);
            let parts = if self.engine.has_one_task() || self.job.is_summary() { 1 } else { plan.blocks() };
            result.for_each_row(parts, output, &*store, |row| excerpt.add(row))?;
            file.fill(report::page(self.job, plan, &schema, &figures, excerpt)?.as_bytes())?;
        }
        destination.deliver(&result, &*store)?;
        stats.into_iter().chain(report).try_for_each(Outfile::commit)?;
        if !self.options.quiet {
            process::say(summary::text(plan, &figures));
        }
        Ok(())
    }
}

impl Outputs {
    /// The file that a script may print the result straight into. There is none if we must see the rows first, or if a
    /// reader that leaves early would end the stage before it had counted.
    fn direct(&self) -> Option<&File> {
        let out = self.result.file().filter(|out| self.report.is_none() && !out.file.is_terminal())?;
        (self.stats.is_none() || out.target().is_some()).then_some(&out.file)
    }
}
