//! One step of the search at node grain. What was reached so far is a side file, so the graph is never shuffled.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use foldhash::{HashMap, HashSet};

use super::FRONTIER;
use crate::formats::Piped;
use crate::formats::lines::{self, Groups, STDIN, cut};
use crate::graph::ids::{self, Dictionary, quoted};
use crate::graph::{BitSet, Names};
use crate::jobs::bare::GraphInput;
use crate::kernels::search::Claims;

const EXAMPLE: &str = "Example, two steps from I:
  degn-map --from I < friends.txt | LC_ALL=C sort | degn-red > step.1
  degn-map --reached step.1 < friends.txt | LC_ALL=C sort | degn-red > step.2

Each later step takes all the earlier ones (--reached step.1 step.2). The search is over when a step is empty.";

/// Offers the next degree to each unreached neighbour of the frontier.
///
/// Reads:  user,friend in any supported form, or an adjacency list; any split of the graph
/// Writes: node<TAB>source<TAB>degree<TAB>the path, one node a column
/// Memory: the reached files
#[derive(Parser)]
#[command(name = "degn-map", version, verbatim_doc_comment, after_help = EXAMPLE)]
pub struct Map {
    /// The sources, for the first step
    #[arg(long, value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    #[arg(required_unless_present_any = ["from_file", "reached", "decode"])]
    from: Vec<OsString>,

    /// More sources: each line is one ID, verbatim
    #[arg(long, value_name = "FILE")]
    from_file: Vec<PathBuf>,

    /// The output of all earlier steps: files, or folders of part files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    reached: Vec<PathBuf>,

    /// Follow links only from source to target
    #[arg(long)]
    directed: bool,

    #[command(flatten)]
    input: GraphInput,
}

/// Keeps one offer for each node and source: the one whose previous node is first in ID order.
///
/// Reads:  node<TAB>source<TAB>degree<TAB>path..., grouped by node
/// Writes: source<TAB>node<TAB>degree<TAB>path...
/// Memory: one node's offers, and about 30 bytes for each node to check the grouping
#[derive(Parser)]
#[command(name = "degn-red", version, verbatim_doc_comment, after_help = EXAMPLE)]
pub struct Reduce {}

/// A line of either stage, which differ in the order of the two IDs.
struct Record<'a> {
    first: &'a [u8],
    second: &'a [u8],
    degree: u32,
    path: &'a [u8],
}

fn parse(line: &[u8]) -> Result<Record<'_>> {
    let (first, rest) = cut(line);
    let (second, rest) = cut(rest);
    let (degree, path) = cut(rest);
    let degree = ids::small(degree).filter(|_| !path.is_empty());
    Ok(Record {
        first,
        second,
        degree: degree.context("expected two IDs, a degree and a path, separated by tabs")?,
        path,
    })
}

#[derive(Default)]
struct Reached {
    ids: Dictionary,
    /// `(source, node)`.
    pairs: HashSet<(u32, u32)>,
    degree: u32,
    /// For each node at `degree`: its sources, each with the path.
    frontier: HashMap<u32, Vec<(u32, Vec<u8>)>>,
}

impl Reached {
    fn add(&mut self, source: &[u8], node: &[u8], degree: u32, path: &[u8]) {
        let (source, node) = (self.ids.intern(source), self.ids.intern(node));
        if degree > self.degree {
            self.degree = degree;
            self.frontier.clear();
        }
        if self.pairs.insert((source, node)) && degree == self.degree {
            self.frontier.entry(node).or_default().push((source, path.to_vec()));
        }
        self.pairs.insert((source, source));
    }

    fn offer(&self, from: &[u8], to: &[u8], text: &mut Vec<u8>) {
        let Some(searches) = self.ids.find(from).and_then(|node| self.frontier.get(&node)) else { return };
        let (known, mut degree) = (self.ids.find(to), itoa::Buffer::new());
        for (source, path) in
            searches.iter().filter(|(source, _)| known.is_none_or(|to| !self.pairs.contains(&(*source, to))))
        {
            lines::push(text, [to, self.ids.names.get(*source), degree.format(self.degree + 1).as_bytes(), path, to]);
        }
    }
}

pub fn map(args: Map, input: Piped, mut out: impl Write + Send) -> Result<()> {
    if args.input.decode {
        return args.input.write_decoded(input, None, out);
    }
    let mut reached = Reached::default();
    args.from.iter().map(|id| id.as_encoded_bytes()).for_each(|id| reached.add(id, id, 0, id));
    for file in &args.from_file {
        lines::for_each_in(file, |id| {
            reached.add(id, id, 0, id);
            Ok(())
        })?;
    }
    let mut steps_back = Vec::new();
    for file in &args.reached {
        lines::for_each_in(file, |line| {
            let Record { first: source, second: node, degree, path } = parse(line)?;
            reached.add(source, node, degree, path);
            steps_back.push((degree.saturating_sub(1), reached.ids.intern(source), reached.ids.intern(previous(path))));
            Ok(())
        })?;
    }
    // Without an earlier step, the search would reach its nodes again, at a wrong degree.
    if let Some((degree, _, node)) =
        steps_back.iter().find(|&&(_, source, node)| !reached.pairs.contains(&(source, node)))
    {
        let node = quoted(reached.ids.names.get(*node));
        bail!("--reached lacks step {degree}, or the part of it with {node}; name the output of every earlier step");
    }
    let push_offers = |text: &mut Vec<u8>, source: &[u8], target: Option<&[u8]>| {
        if let Some(target) = target {
            reached.offer(source, target, text);
            if !args.directed {
                reached.offer(target, source, text);
            }
        }
        Ok(())
    };
    args.input.for_each_edge(input, None, push_offers, |text| Ok(out.write_all(&text)?))
}

/// One node's offers.
#[derive(Default)]
struct Offers {
    sources: Dictionary,
    /// Each offer's source and degree, and its path.
    heads: Vec<(u32, u32)>,
    paths: Names,
}

impl Offers {
    /// Writes the winner for each source, and starts anew.
    fn settle(&mut self, node: &[u8], text: &mut Vec<u8>) {
        let Offers { sources, heads, paths } = self;
        let mut offers: Vec<u32> = (0..heads.len() as u32).collect();
        let degree = |offer: u32| heads[offer as usize].1;
        offers.sort_by(|&a, &b| {
            degree(a).cmp(&degree(b)).then_with(|| ids::order(previous(paths.get(a)), previous(paths.get(b))))
        });
        let mut served = BitSet::new(sources.names.len());
        let mut claims = Claims::new(&mut served);
        for offer in offers {
            claims.offer(heads[offer as usize].0, offer);
        }
        let (winners, mut digits) = (claims.by_node(), itoa::Buffer::new());
        for source in ids::in_order(&sources.names) {
            let offer = winners[source as usize].from;
            lines::push(
                text,
                [sources.names.get(source), node, digits.format(degree(offer)).as_bytes(), paths.get(offer)],
            );
        }
        FRONTIER.add(winners.len());
        sources.clear();
        heads.clear();
        paths.clear();
    }
}

pub fn reduce(_: Reduce, input: impl Read, mut out: impl Write) -> Result<()> {
    let (mut groups, mut offers, mut text) = (Groups::default(), Offers::default(), Vec::new());
    lines::for_each(STDIN, input, |line| {
        let Record { first: node, second: source, degree, path } = parse(line)?;
        ensure!(!node.is_empty(), "the node is empty");
        if node != groups.key {
            offers.settle(&groups.key, &mut text);
            lines::spill(&mut text, &mut out)?;
            groups.enter(node)?;
        }
        offers.heads.push((offers.sources.intern(source), degree));
        offers.paths.push(path);
        Ok(())
    })?;
    offers.settle(&groups.key, &mut text);
    Ok(out.write_all(&text)?)
}

fn previous(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'\t').nth(1).unwrap_or_default()
}
