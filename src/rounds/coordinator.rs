//! Takes in a finished round: checks it, decides what follows, records the checkpoint and removes what is spent.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::Args;
use foldhash::HashMap;

use super::counters::{self, Totals};
use super::finished::{Finished, Kind};
use super::host::Side;
use super::job::Job;
use super::plan::{Dataset, PLAN_FILE, Plan, State};
use super::process::{self, event};
use super::records::{Reader, Section, read_fault};
use super::split::planner;
use super::store::Store;
use super::{checkpoint, shell};
use crate::base::failure::Failure;
use crate::formats::check_declared_entries;
use crate::{base, require};

#[derive(Args)]
pub struct Round {
    /// Any word that no other round of the run has
    name: String,
    kind: Kind,
    /// A stored folder that the mappers read. With none, they read the user's files
    #[arg(long, value_name = "FOLDER")]
    map: Vec<String>,
    /// A stored folder that the reducers read beside the shuffle
    #[arg(long, value_name = "FOLDER")]
    reduce: Vec<String>,
}

pub fn coordinate(job: &dyn Job, store: &dyn Store, mut plan: Plan, round: &Round) -> Result<()> {
    let Round { name, kind, .. } = round;
    let mut output = Dataset { folder: format!("{name}.{}", plan.work.run), records: 0, bytes: 0 };
    if plan.is_dry_run {
        advance(&mut plan.state, round, output, 0.0, true);
        return shell::publish(&plan, Path::new("."));
    }
    let seconds = fs::metadata(PLAN_FILE)?.modified()?.elapsed().unwrap_or_default().as_secs_f64();
    let counted = Totals::parse(&fs::read_to_string(counters::FILE).context("the round left no counters")?);
    fs::remove_file(counters::FILE)?;
    output.records = counted.at(counters::RECORDS_WRITTEN, Side::Reduce as usize);
    output.bytes = counted.at(counters::BYTES_WRITTEN, Side::Reduce as usize);
    let (folder, report_prefix) = (plan.work.path(&output.folder), plan.state.report_prefix());
    let finished = Finished { kind: *kind, counted, store, folder, report_prefix };
    check(&plan, round, &finished)?;
    measure_traffic(&mut plan.state, &finished.counted);
    let overflowed = finished.counted.get(counters::OVERFLOWS) > 0;
    if *kind == Kind::Whole && overflowed {
        plan.state.one_block = false;
        process::say(format_args!("{}the graph is too large for one block, so it is cut into several", event::DONE));
        return shell::publish(&plan, Path::new("."));
    }

    let achieved = take_in(job, &mut plan, round, &finished)?;
    let is_kept = finished.counted.get(counters::FINDS) > 0 || (*kind == Kind::Graph && !overflowed);
    let spent = advance(&mut plan.state, round, output, seconds, is_kept);
    // The result is handed over as it is, so the checkpoint before it stays the last.
    if !matches!(kind, Kind::Whole | Kind::Result) {
        let mut spent: Vec<String> = spent.iter().map(|dataset| plan.work.path(&dataset.folder)).collect();
        spent.extend(checkpoint::publish(&mut plan, store)?);
        store.remove(&spent)?;
    }
    if *kind != Kind::Whole {
        let achieved = achieved.map(|achieved| achieved + ", ").unwrap_or_default();
        process::say(format_args!("{}{achieved}{seconds:.1} s", event::DONE));
    }
    decide(job, &mut plan.state)?;
    shell::publish(&plan, Path::new("."))
}

/// Updates the plan from what the round found. Returns what there is to tell the user, if anything.
fn take_in(job: &dyn Job, plan: &mut Plan, round: &Round, finished: &Finished) -> Result<Option<String>> {
    let counted = &finished.counted;
    if round.kind == Kind::Survey {
        let mut records = Reader::new(vec![finished.store.read(&finished.folder)?]);
        records.next_block()?;
        plan.state.partition = Some(planner::choose(job, plan, &records.expect(Section::Sketch)?)?);
        return Ok(Some(base::counted(plan.blocks().into(), "block")));
    }
    if counted.get(counters::OVERFLOWS) > 0 {
        return planner::take_in_overflow(plan, counted).map(|()| Some("a block was too large".into()));
    }
    if round.map.is_empty() {
        check_declared_entries(&plan.inputs, counted.get(counters::DECLARED_ENTRIES))?;
        plan.check_nodes(counted.get(counters::NODES), counted)?;
    }
    plan.state.totals.absorb(counted);
    job.take_in(finished, plan)
}

/// Notes the round as finished. Returns the dataset that no later round will read.
fn advance(state: &mut State, round: &Round, output: Dataset, seconds: f64, is_kept: bool) -> Option<Dataset> {
    state.finished.push((round.name.clone(), seconds));
    state.supersteps += u32::from(round.kind == Kind::Superstep);
    match round.kind {
        Kind::Graph if is_kept => state.graph.push(output.clone()),
        Kind::Superstep if is_kept => state.found.push(output.clone()),
        _ => {}
    }
    let spent = state.previous.replace(output)?;
    (!state.graph.contains(&spent) && !state.found.contains(&spent)).then_some(spent)
}

/// Asks the job whether it may stop. That comes after the checkpoint, so a run that ran out of iterations can be
/// resumed with more.
pub fn decide(job: &dyn Job, state: &mut State) -> Result<()> {
    state.settled = !state.graph.is_empty() && job.is_settled(state)?;
    Ok(())
}

fn measure_traffic(state: &mut State, counted: &Totals) {
    let [shuffled, written] = [Side::Map, Side::Reduce].map(|side| counted.at(counters::BYTES_WRITTEN, side as usize));
    let stored: u64 = state.datasets().map(|dataset| dataset.bytes).sum();
    state.traffic.shuffled_bytes += shuffled;
    state.traffic.disk_bytes = state.traffic.disk_bytes.max(stored + shuffled + written);
}

/// Fails if the input changed or a task reported a fault. And every record that one stage wrote must have been read by
/// the next, so that no truncated part goes unnoticed.
fn check(plan: &Plan, round: &Round, Finished { counted, store, folder, .. }: &Finished) -> Result<()> {
    let sent = counted.at(counters::RECORDS_WRITTEN, Side::Map as usize);
    let has_faults = counted.get(counters::FAULTS) > 0;
    // A task with no shuffle before it has checked for itself, and its rows may be with the user by now.
    if round.map.is_empty() && round.kind != Kind::Survey && (sent > 0 || has_faults) {
        plan.work.check_originals(*store)?;
    }
    if has_faults {
        bail!(first_fault(*store, folder)?);
    }
    let stored: HashMap<_, _> =
        plan.state.datasets().map(|data| (plan.work.path(&data.folder), data.records)).collect();
    let records = |folders: &[String]| folders.iter().filter_map(|folder| stored.get(folder)).sum::<u64>();
    for (side, due, stages) in
        [(Side::Map, records(&round.map), "mappers"), (Side::Reduce, sent + records(&round.reduce), "reducers")]
    {
        let (name, read) = (&round.name, counted.at(counters::RECORDS_READ, side as usize));
        require!(
            read == due,
            Io,
            "the work folder or the shuffle is damaged: the {stages} of {name} read {read} of {due} records"
        );
    }
    Ok(())
}

fn first_fault(store: &dyn Store, folder: &str) -> Result<Failure> {
    for line in BufReader::new(store.read(folder)?).split(b'\n') {
        if let Some(failure) = read_fault(&line?) {
            return Ok(failure);
        }
    }
    bail!("a task reported a fault, but its message is not in the round's output")
}
