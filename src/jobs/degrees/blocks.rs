//! N-degree connections over stored sub-graphs: one round a degree, for all searches at once.
//!
//! The mapper ([`send`]) is joined with the stored graph and tells each block which of its nodes the frontier reaches.
//! The reducer ([`gather`]) keeps the new ones. Its output is both the next frontier and that degree's rows, which stay
//! where they are until the result. Memory: one sub-graph, and one page of one search's frontier.
//!
//! All messages are in the `State` section, under the search's number and then a letter: the frontier, the nodes that
//! the search has seen, and the arrivals from each block.

use anyhow::Result;
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::ends::Ends;
use super::{Connections, Degrees, FRONTIER};
use crate::base::counted;
use crate::graph::{BitSet, Csr, Keyed};
use crate::kernels::search::{Claim, Claims, expand};
use crate::rounds::counters::{Counter, TASK};
use crate::rounds::finished::{Finished, Kind};
use crate::rounds::plan::{Plan, State, parse_carried};
use crate::rounds::records::{Reader, Section, Writer};
use crate::rounds::split::block::{Block, read_borders};
use crate::rounds::split::link;
use crate::rounds::task::Task;
use crate::rounds::{census, counters};

pub const SEARCH_DIGITS: usize = 6;
pub const FRONT: char = 'f';
const SEEN: char = 'h';
const ARRIVALS: char = 'm';
const PAGE_DIGITS: usize = 8;

/// Paths in the `SubGraph` section.
const ENDS: &str = "a";
const LISTS: &str = "b";

/// The pages of a step's frontiers, and the targets in them.
const PAGES: Counter = Counter("RoundPages");
pub const REACHED_TARGETS: Counter = Counter("ReachedTargets");

/// What the coordinator carries from one round to the next.
#[derive(Default, Serialize, Deserialize)]
pub struct Carried {
    /// Each block that has sources, and how many the blocks before it have.
    sources_before: Vec<(u32, u32)>,
    /// By global number, sorted.
    targets: Vec<u32>,
    /// How many nodes each superstep has reached, for all searches together, and in how many pages they all lie.
    pub frontiers: Vec<u64>,
    pub pages: u64,
}

impl Carried {
    pub fn of(state: &State) -> Result<Carried> {
        parse_carried(&state.carried)
    }

    pub fn is_target(&self, node: u32) -> bool {
        self.targets.binary_search(&node).is_ok()
    }
}

pub fn take_in(round: &Finished, plan: &mut Plan) -> Result<Option<String>> {
    let (mut carried, mut sources) = (Carried::of(&plan.state)?, 0);
    for (block, (count, targets)) in link::take_in::<(u32, Vec<u32>)>(round, plan)? {
        carried.sources_before.extend((count > 0).then_some((block, sources)));
        carried.targets.extend(targets.iter().map(|target| plan.state.offsets[block as usize] + target));
        sources += count;
    }
    let reached = (round.kind == Kind::Superstep).then(|| round.counted.get(FRONTIER));
    carried.frontiers.extend(reached);
    carried.pages += round.counted.get(PAGES);
    plan.state.carried = serde_json::to_value(carried)?;
    Ok(reached.map(|nodes| format!("{} reached", counted(nodes, "more node"))))
}

/// Writes a block's `Border`s and its `SubGraph`: its node count and ends, then each own node's far neighbours.
pub fn store(job: &Degrees, plan: &Plan, mut block: Block, out: &mut Writer) -> Result<()> {
    let ends = job.own_ends(&block.side, &block.own_nodes(plan))?;
    let lists = std::mem::take(&mut block.links).into_lists(Keyed::BySource, block.nodes());
    census::count_graph(&TASK, census::edges(&lists, !job.directed, block.level()), lists.lengths());
    block.store_borders(out)?;
    out.send(block.number, Section::SubGraph, ENDS, &(lists.count(), ends))?;
    out.send(block.number, Section::SubGraph, LISTS, &lists)
}

/// Mapper: the stored graph to the messages that link its blocks.
pub fn link(Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    while let Some(block) = input.next_block()? {
        read_borders(input)?.iter().try_for_each(|border| link::send_border(block, border, (), out))?;
        let (nodes, Ends { sources, targets }) = input.expect(Section::SubGraph)?;
        link::report(plan, block, nodes, (sources.len() as u32, targets), out)?;
    }
    Ok(())
}

/// Some nodes of one block, by global number and sorted, that a search reaches at one degree.
#[derive(Default)]
pub struct Front {
    pub degree: u32,
    pub nodes: Vec<u32>,
    /// The source of each, and with `--paths` the path to it, itself included.
    pub sources: Vec<u32>,
    pub paths: Csr,
}
crate::packed!(Front { degree, nodes, sources, paths });

impl Front {
    fn at(degree: u32) -> Front {
        Front { degree, ..Front::default() }
    }

    pub fn places(&self) -> std::ops::Range<usize> {
        0..self.nodes.len()
    }

    /// Its places by source, and then by node.
    pub fn by_source(&self) -> Vec<usize> {
        self.places().sorted_by_key(|&place| self.sources[place]).collect()
    }

    /// Adds `node`, which is reached as the one at `place` in `other` is, or through that.
    #[inline]
    fn push(&mut self, node: u32, other: &Front, place: usize) {
        self.nodes.push(node);
        self.sources.push(other.sources[place]);
        if other.paths.count() > 0 {
            let step = (self.degree > other.degree).then_some(node);
            self.paths.push(other.paths.get(place as u32).iter().copied().chain(step));
        }
    }

    pub fn select(&self, places: impl Iterator<Item = usize>) -> Front {
        let mut selected = Front::at(self.degree);
        places.for_each(|place| selected.push(self.nodes[place], self, place));
        selected
    }
}

impl From<Front> for Connections {
    fn from(Front { degree, nodes, sources, paths }: Front) -> Connections {
        Connections { sources, degrees: vec![degree; nodes.len()], nodes, paths }
    }
}

/// What the paths of the current block's next search start with.
fn next_search(input: &mut Reader) -> Result<Option<String>> {
    Ok(input.peek(Section::State)?.map(|path| path[..SEARCH_DIGITS].to_owned()))
}

/// Mapper: a block's stored graph and frontiers to arrivals.
pub fn send(job: &Degrees, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let carried = Carried::of(&plan.state)?;
    while let Some(block) = input.next_block()? {
        out.greet(block)?;
        let (_nodes, Ends { sources, .. }): (u32, _) = input.expect(Section::SubGraph)?;
        let lists: Csr = input.expect(Section::SubGraph)?;
        let far = link::read_far_nodes(plan, input, |_, _, ()| ())?;
        let sender = Sender { job, plan, block, lists, far };
        if let Some(&(_, before)) = carried.sources_before.iter().find(|it| it.0 == block && plan.state.supersteps == 0)
        {
            match job.nearest {
                true => sender.start(0, &sources, out)?,
                false => {
                    (before..).zip(sources.chunks(1)).try_for_each(|(search, one)| sender.start(search, one, out))?
                }
            }
        }
        while let Some(search) = next_search(input)? {
            let (mut reached, mut page) = (BitSet::default(), 0);
            while let Some(front) = input.take_under(Section::State, &format!("{search}{FRONT}"))? {
                sender.advance(&search, page, &front, &mut reached, out)?;
                page += 1;
            }
            input.skip(Section::State, &search)?;
        }
    }
    Ok(())
}

struct Sender<'a> {
    job: &'a Degrees,
    plan: &'a Plan,
    block: u32,
    lists: Csr,
    /// The global number of each far node.
    far: Vec<u32>,
}

impl Sender<'_> {
    /// Begins the search with this `number` from some own nodes.
    fn start(&self, number: u32, sources: &[u32], out: &mut Writer) -> Result<()> {
        let (search, mut seen) = (format!("{number:0SEARCH_DIGITS$x}"), BitSet::new(self.lists.count() as usize));
        sources.iter().for_each(|&node| seen.insert(node));
        out.send(self.block, Section::State, format_args!("{search}{SEEN}"), &seen)?;
        let nodes = sources.iter().map(|node| self.plan.state.offsets[self.block as usize] + node).collect_vec();
        let mut paths = Csr::default();
        nodes.iter().take_while(|_| self.job.paths).for_each(|&node| paths.push([node]));
        self.advance(
            &search,
            0,
            &Front { degree: 0, sources: nodes.clone(), nodes, paths },
            &mut BitSet::default(),
            out,
        )
    }

    /// Sends the far nodes that one `page` of a frontier leads to, unless an earlier page has `reached` them from the
    /// same source. They go by pages of the receiving block, so that it too can hold their paths.
    fn advance(&self, search: &str, page: u32, front: &Front, reached: &mut BitSet, out: &mut Writer) -> Result<()> {
        let (job, state, degree, block) = (self.job, &self.plan.state, front.degree + 1, self.block);
        if job.nearest || page == 0 {
            *reached = BitSet::new(self.far.len());
        }
        let places = front.by_source();
        let own = places.iter().map(|&place| front.nodes[place] - state.offsets[block as usize]).collect_vec();
        let claims =
            expand(&self.lists, &own, if front.degree == 0 { u32::MAX } else { job.max_links() }, reached).by_node();
        let (page_nodes, mut rest) = (job.rows_in(self.plan.page_cells(), degree) as u32, &claims[..]);
        while let Some(first) = rest.first().map(|claim| self.far[claim.node as usize]) {
            let (to, to_page) = (state.owner(first), first / page_nodes);
            let end = state.offsets[to as usize + 1].min((to_page + 1).saturating_mul(page_nodes));
            let claims = rest.split_off(..rest.partition_point(|claim| self.far[claim.node as usize] < end));
            let mut arrivals = Front::at(degree);
            for &Claim { node, from } in claims.unwrap_or_default() {
                arrivals.push(self.far[node as usize], front, places[from as usize]);
            }
            let path = format!("{search}{ARRIVALS}{to_page:0PAGE_DIGITS$x}{block:04}{page:06x}");
            out.send(to, Section::State, path, &arrivals)?;
        }
        Ok(())
    }
}

/// Reducer: a block's arrivals, and the nodes that each search has seen, to its new frontiers.
pub fn gather(job: &Degrees, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let (carried, degree) = (Carried::of(&plan.state)?, plan.state.supersteps + 1);
    let page_nodes = job.rows_in(plan.page_cells(), degree);
    while let Some(block) = input.next_block()? {
        let (first, end) = (plan.state.offsets[block as usize], plan.state.offsets[block as usize + 1]);
        while let Some(search) = next_search(input)? {
            input.skip(Section::State, &format!("{search}{FRONT}"))?;
            let seen = input.take_under(Section::State, &format!("{search}{SEEN}"))?;
            let mut seen = seen.unwrap_or_else(|| BitSet::new((end - first) as usize));
            let (mut front, mut pages) = (Front::at(degree), 0);
            let mut flush = |front: &mut Front, out: &mut Writer| {
                let targets =
                    front.nodes.iter().take_while(|_| !job.to.is_empty()).filter(|&&it| carried.is_target(it)).count();
                FRONTIER.add(front.nodes.len());
                PAGES.add(1);
                REACHED_TARGETS.add(targets);
                counters::FINDS.add(usize::from(job.reports(degree) && (job.to.is_empty() || targets > 0)));
                pages += 1;
                let full = std::mem::replace(front, Front::at(degree));
                out.send(block, Section::State, format_args!("{search}{FRONT}{pages:06x}"), &full)
            };
            while let Some(path) = input.peek(Section::State)?.filter(|path| path.starts_with(&search)) {
                claim_page(job, input, &path[..SEARCH_DIGITS + 1 + PAGE_DIGITS], first, &mut seen, &mut front)?;
                if 2 * front.nodes.len() >= page_nodes {
                    flush(&mut front, out)?;
                }
            }
            if !front.nodes.is_empty() {
                flush(&mut front, out)?;
            }
            out.send(block, Section::State, format_args!("{search}{SEEN}"), &seen)?;
        }
    }
    Ok(())
}

/// Adds the unseen nodes among the arrivals at one `page` to `front`. The block's nodes start at `first`.
fn claim_page(
    job: &Degrees,
    input: &mut Reader,
    page: &str,
    first: u32,
    seen: &mut BitSet,
    front: &mut Front,
) -> Result<()> {
    // Blocks are ranges and arrive in order, and so do their pages, so the offers are in ID order.
    let (mut claims, mut offers) = (Claims::new(seen), Front::at(front.degree));
    // Under --nearest a later offer wins too, if its source comes first. This is the place of each node's best.
    let mut best: HashMap<u32, usize> = HashMap::default();
    while let Some(arrivals) = input.take_under::<Front>(Section::State, page)? {
        for (place, &node) in arrivals.nodes.iter().enumerate() {
            let is_better = || best.get(&node).is_some_and(|&held| arrivals.sources[place] < offers.sources[held]);
            if claims.offer(node - first, offers.nodes.len() as u32) || (job.nearest && is_better()) {
                best.extend(job.nearest.then_some((node, offers.nodes.len())));
                offers.push(node, &arrivals, place);
            }
        }
    }
    for Claim { node, from } in claims.by_node() {
        front.push(first + node, &offers, best.get(&(first + node)).copied().unwrap_or(from as usize));
    }
    Ok(())
}
