//! The textbook plan at node grain: one round an iteration, with the ranks in a side file.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Parser};
use itertools::Itertools;

use crate::base::failure::Cause;
use crate::base::fixed_point::Fixed;
use crate::formats::lines::{self, STDIN, cut};
use crate::formats::{Format, Piped};
use crate::graph::Csr;
use crate::graph::ids::{self, Dictionary, Names, quoted};
use crate::jobs::bare::GraphInput;
use crate::kernels::pagerank::{Options, update};
use crate::rounds::{counters, process};

/// Has room for sums below 2^20, and keeps shares to 2^-108.
type FixedSum = Fixed<108>;

/// How far rounding may take the sum of all ranks from 1.
const SUM_TOLERANCE: f64 = 1e-6;

const DEFAULT_FORMAT: Option<Format> = Some(Format::Adjacency);

/// Writes the first rank file: 1/n for every node, with its link count.
///
/// Reads:  source<TAB>target<TAB>target..., or an edge list; the whole graph, with no link twice
/// Writes: node<TAB>rank<TAB>links
/// Memory: the graph
#[derive(Parser)]
#[command(name = "pr-init", version, verbatim_doc_comment, after_help = "Example:\n  pr-init < links.tsv > ranks.0")]
pub struct Init {
    #[command(flatten)]
    input: GraphInput,
}

/// Sends each target its share of the source's rank.
///
/// Reads:  source<TAB>target<TAB>target..., or an edge list; any split of the graph
/// Writes: node<TAB>share, with a share of 0 for the source itself, so that every node reaches a reducer
/// Memory: the rank file
#[derive(Parser)]
#[command(name = "pr-map", version, verbatim_doc_comment, after_help = EXAMPLE)]
pub struct Map {
    /// The last iteration's output, or that of pr-init: a file or a folder of part files
    #[arg(long, value_name = "FILE", required_unless_present = "decode", conflicts_with = "decode")]
    ranks: Option<PathBuf>,

    #[command(flatten)]
    input: GraphInput,
}

/// Sums the shares of neighbouring lines with one key. It may run any number of times.
///
/// Reads:  node<TAB>share, in any order
/// Writes: node<TAB>share, with the keys in the order in which they came
/// Memory: constant
#[derive(Parser)]
#[command(name = "pr-combine", version, verbatim_doc_comment, after_help = EXAMPLE)]
pub struct Combine {}

/// Sums each node's shares, and applies damping and the dangling nodes' rank.
///
/// Reads:  node<TAB>share, in any order; all the lines of some nodes
/// Writes: node<TAB>rank<TAB>links
/// Memory: the rank file
#[derive(Parser)]
#[command(name = "pr-red", version, verbatim_doc_comment, after_help = EXAMPLE)]
pub struct Reduce {
    /// The ranks that pr-map was given
    #[arg(long, value_name = "FILE")]
    ranks: PathBuf,

    /// The chance of following a link rather than jumping
    #[arg(long, value_name = "C", default_value_t = 0.85, value_parser = super::damping)]
    damping: f64,

    #[command(flatten)]
    convergence: ConvergenceCheck,
}

#[derive(Args)]
#[command(next_help_heading = "Between iterations")]
struct ConvergenceCheck {
    /// Read no shares: validate these ranks, which one iteration made from --ranks, and print `continue` or `stop`
    #[arg(long, value_name = "FILE", requires = "completed")]
    check: Option<PathBuf>,

    /// The number of iterations so far; with 0, only the options are validated
    #[arg(long, value_name = "N", requires = "check")]
    completed: Option<u32>,

    /// Stop at this proven bound on the L1 distance from the true ranks [default: 1e-6]
    #[arg(long, value_name = "T", requires = "check", value_parser = super::tolerance)]
    tolerance: Option<f64>,

    /// Stop after N iterations instead
    #[arg(long, value_name = "N", requires = "check", conflicts_with = "tolerance")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    iterations: Option<u32>,
}

const EXAMPLE: &str =
    "Example:\n  pr-map --ranks ranks.0 < links.tsv | LC_ALL=C sort | pr-combine | pr-red --ranks ranks.0 > ranks.1";

fn push_rank(text: &mut Vec<u8>, node: &[u8], rank: f64, links: u32) {
    lines::push(text, [node, ryu::Buffer::new().format(rank).as_bytes(), itoa::Buffer::new().format(links).as_bytes()]);
}

#[derive(Default)]
struct Ranks {
    nodes: Dictionary,
    /// By node.
    rows: Vec<Row>,
}

#[derive(Clone, Copy)]
struct Row {
    rank: f64,
    links: u32,
}

impl Ranks {
    fn read(path: &Path) -> Result<Ranks> {
        let mut ranks = Ranks::default();
        lines::for_each_in(path, |line| {
            let (node, rest) = cut(line);
            let (rank, rest) = cut(rest);
            let links =
                ids::small(cut(rest).0).context("expected node, rank and link count, as pr-init writes them")?;
            ensure!(ranks.nodes.intern(node) as usize == ranks.rows.len(), "this node has a rank already");
            ranks.rows.push(Row { rank: lines::parse_float(rank, "a rank")?, links });
            Ok(())
        })?;
        let total: f64 = ranks.rows.iter().map(|row| row.rank).sum();
        let advice = "is a part missing, or are the links not those that pr-init saw?";
        let is_whole = ranks.rows.is_empty() || (total - 1.0).abs() < SUM_TOLERANCE;
        ensure!(is_whole, "{}: the ranks sum to {total}, not 1; {advice}", path.display());
        Ok(ranks)
    }

    fn find(&self, node: &[u8]) -> Result<usize> {
        let found = self.nodes.find(node).map(|index| index as usize);
        found.with_context(|| format!("the node {} is not in the rank file; run pr-init on these links", quoted(node)))
    }
}

pub fn init(args: Init, input: Piped, mut out: impl Write + Send) -> Result<()> {
    if args.input.decode {
        return args.input.write_decoded(input, DEFAULT_FORMAT, out);
    }
    let (mut nodes, mut pairs) = (Dictionary::default(), Vec::new());
    let push_ids = |(endpoints, lone_nodes): &mut (Names, Names), source: &[u8], target: Option<&[u8]>| {
        match target {
            Some(target) => _ = [source, target].map(|id| endpoints.push(id)),
            None => _ = lone_nodes.push(source),
        }
        Ok(())
    };
    args.input.for_each_edge(input, DEFAULT_FORMAT, push_ids, |(endpoints, lone_nodes)| {
        pairs.extend(endpoints.iter().map(|id| nodes.intern(id)).tuples::<(_, _)>().map(<[u32; 2]>::from));
        lone_nodes.iter().for_each(|id| _ = nodes.intern(id));
        Ok(())
    })?;
    let names = &nodes.names;
    pairs.sort_unstable();
    if let Some(&[[source, target], _]) = pairs.windows(2).find(|pair| pair[0] == pair[1]) {
        // No mapper could know that another has met the same link.
        let (source, target) = (quoted(names.get(source)), quoted(names.get(target)));
        bail!("the link from {source} to {target} is repeated; list each link once, or use `hoprank pagerank`");
    }
    let (lists, mut text) = (Csr::from_pairs(pairs), Vec::new());
    for (number, node) in (0..).zip(names.iter()) {
        push_rank(&mut text, node, 1.0 / names.len() as f64, lists.get_or_empty(number).len() as u32);
        lines::spill(&mut text, &mut out)?;
    }
    counters::NODES.add(names.len());
    Ok(out.write_all(&text)?)
}

/// The mapper's output for one chunk, and its state for the current run of edges with one source.
#[derive(Default)]
struct Shares {
    text: Vec<u8>,
    source: Vec<u8>,
    /// The source's share as a record's suffix, formatted once for the run.
    suffix: Vec<u8>,
    remaining_edge_count: u32,
}

impl Shares {
    fn push_edge(&mut self, ranks: &Ranks, source: &[u8], target: &[u8]) -> Result<()> {
        if source != self.source {
            let Row { rank, links } = ranks.rows[ranks.find(source)?];
            source.clone_into(&mut self.source);
            self.remaining_edge_count = links;
            self.suffix.clear();
            lines::push(&mut self.suffix, [b"", ryu::Buffer::new().format(rank / f64::from(links)).as_bytes()]);
            lines::push(&mut self.text, [source, b"0"]);
        }
        let advice = "is a link repeated, or was pr-init given other links?";
        ensure!(self.remaining_edge_count > 0, "{} has more links than the rank file says; {advice}", quoted(source));
        self.remaining_edge_count -= 1;
        self.text.extend_from_slice(target);
        self.text.extend_from_slice(&self.suffix);
        Ok(())
    }
}

pub fn map(args: Map, input: Piped, mut out: impl Write + Send) -> Result<()> {
    let Some(rank_file) = &args.ranks else { return args.input.write_decoded(input, DEFAULT_FORMAT, out) };
    let ranks = Ranks::read(rank_file)?;
    let push_shares = |shares: &mut Shares, source: &[u8], target: Option<&[u8]>| {
        match target {
            Some(target) => shares.push_edge(&ranks, source, target)?,
            None => lines::push(&mut shares.text, [source, b"0"]),
        }
        Ok(())
    };
    args.input.for_each_edge(input, DEFAULT_FORMAT, push_shares, |shares| Ok(out.write_all(&shares.text)?))
}

/// The sums of runs of lines with one key. They are exact, since Hadoop hands over a key's values in any order.
#[derive(Default)]
struct Sums {
    keys: Names,
    sums: Vec<FixedSum>,
}

impl Sums {
    #[inline]
    fn add_line(&mut self, line: &[u8]) -> Result<()> {
        let (key, share) = cut(line);
        self.add(key, FixedSum::of(lines::parse_float(share, "a node and a share")?));
        Ok(())
    }

    #[inline]
    fn add(&mut self, key: &[u8], share: FixedSum) {
        match self.sums.last_mut() {
            Some(sum) if self.keys.get(self.keys.len() as u32 - 1) == key => *sum = *sum + share,
            _ => {
                self.keys.push(key);
                self.sums.push(share);
            }
        }
    }

    fn iter(&self) -> impl Iterator<Item = (&[u8], FixedSum)> {
        self.keys.iter().zip(self.sums.iter().copied())
    }
}

pub fn combine(_: Combine, input: impl Read + Send, mut out: impl Write + Send) -> Result<()> {
    let (mut open, mut text): (Option<(Vec<u8>, FixedSum)>, _) = (None, Vec::new());
    let push = |text: &mut Vec<u8>, (key, sum): &(Vec<u8>, FixedSum)| {
        lines::push(text, [key, ryu::Buffer::new().format(sum.value()).as_bytes()]);
    };
    lines::for_each_chunk(input, Sums::add_line, |sums| {
        for (key, sum) in sums.iter() {
            match &mut open {
                Some((open_key, total)) if open_key == key => *total = *total + sum,
                _ => open.replace((key.to_vec(), sum)).iter().for_each(|closed| push(&mut text, closed)),
            }
        }
        lines::spill(&mut text, &mut out)
    })?;
    open.iter().for_each(|closed| push(&mut text, closed));
    Ok(out.write_all(&text)?)
}

/// Implements `--check`.
fn has_converged(args: &Reduce, next_rank_file: &Path) -> Result<bool> {
    let ConvergenceCheck { completed, tolerance, iterations, .. } = args.convergence;
    let tolerance = tolerance.unwrap_or(Options::default().tolerance);
    let options = Options { damping: args.damping, tolerance, iterations, max_iterations: None };
    options.check().map_err(|error| Cause::Usage.failure(error))?;
    let Some(iteration @ 1..) = completed else { return Ok(false) };

    let (previous, next) = (Ranks::read(&args.ranks)?, Ranks::read(next_rank_file)?);
    let (name, actual, expected) = (next_rank_file.display(), next.rows.len(), previous.rows.len());
    ensure!(actual == expected, "{name} has {actual} nodes, but --ranks has {expected}");
    let mut residual = FixedSum::default();
    for (node, row) in next.nodes.names.iter().zip(&next.rows) {
        residual = residual + FixedSum::of((row.rank - previous.rows[previous.find(node)?].rank).abs());
    }
    let bound = options.bound(iteration, residual.value(), 1.0);
    process::say(format_args!("iteration {iteration}: error bound {bound:.1e}"));
    Ok(options.is_settled(iteration, bound).map_err(|error| Cause::NoConvergence.failure(error))?)
}

pub fn reduce(args: Reduce, input: impl Read + Send, mut out: impl Write) -> Result<()> {
    if let Some(next_rank_file) = &args.convergence.check {
        return Ok(writeln!(out, "{}", if has_converged(&args, next_rank_file)? { "stop" } else { "continue" })?);
    }
    let ranks = Ranks::read(&args.ranks)?;
    let (mut received, mut met) = (vec![None::<FixedSum>; ranks.rows.len()], Vec::new());
    lines::for_each_chunk(input, Sums::add_line, |sums| {
        for (key, sum) in sums.iter() {
            let node = ranks.find(key).context(STDIN)?;
            met.extend(received[node].is_none().then_some(node));
            received[node] = Some(received[node].unwrap_or_default() + sum);
        }
        Ok(())
    })?;
    let dangling = ranks
        .rows
        .iter()
        .filter(|row| row.links == 0)
        .fold(FixedSum::default(), |sum, row| sum + FixedSum::of(row.rank));
    let (jump, teleport) = (args.damping * dangling.value() + 1.0 - args.damping, 1.0 / ranks.rows.len() as f64);
    let compute_rank = |node: usize| update(args.damping * received[node].unwrap_or_default().value(), jump, teleport);
    // Checked before any row is written. A reducer has only some of the nodes, so a sum below 1 is no error.
    let total: f64 = met.iter().map(|&node| compute_rank(node)).sum();
    let advice = "did pr-map read an edge twice, or other ranks than --ranks?";
    ensure!(total < 1.0 + SUM_TOLERANCE, "the new ranks sum to {total}, above 1; {advice}");
    let mut text = Vec::new();
    for &node in &met {
        push_rank(&mut text, ranks.nodes.names.get(node as u32), compute_rank(node).min(1.0), ranks.rows[node].links);
        lines::spill(&mut text, &mut out)?;
    }
    counters::NODES.add(met.len());
    Ok(out.write_all(&text)?)
}
