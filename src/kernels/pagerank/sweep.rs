//! The links inside a block, and Gauss-Seidel sweeps over them that give the same bytes on any number of threads.
//!
//! Nodes are cut into panels, and a sweep takes the panels in waves. A panel sees its own new values and those of
//! earlier waves; the panels of one wave run in parallel and see each other's old values. For that, the table of what
//! each node sends holds a published half and a private one, and a link inside a panel points into the private half.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::mixing::{CHUNK, History, Measures, Mixer};
use super::update;
use crate::base::compensated_sum::sum_compensated;
use crate::base::parallel::carve;
use crate::graph::Csr;

const PANEL: usize = 2048;
const WAVES: usize = 8;
/// Sorting more lists than this by length would undo the order of the sweep.
const SORTED_RUN: usize = 32;
const DEPTH: usize = 4;
/// Long lists are summed in runs, which keeps a hub's rounding error near that of any other node.
const RUN: usize = 1024;

/// What each linking node sends along each of its links, twice over.
pub struct Table(Vec<AtomicU64>);

impl Table {
    pub fn new(nodes: usize) -> Self {
        Table((0..2 * nodes).into_par_iter().with_min_len(1 << 16).map(|_| AtomicU64::new(0)).collect())
    }

    pub fn load(&mut self, x: &[f64], shares: &[f64]) {
        let (published, private) = self.0.split_at_mut(x.len());
        let halves = published.par_chunks_mut(CHUNK).zip(private.par_chunks_mut(CHUNK));
        halves.zip(x.par_chunks(CHUNK).zip(shares.par_chunks(CHUNK))).for_each(
            |((published, private), (x, shares))| {
                for ((published, private), (x, share)) in published.iter_mut().zip(private).zip(x.iter().zip(shares)) {
                    (*published.get_mut(), *private.get_mut()) = ((x * share).to_bits(), (x * share).to_bits());
                }
            },
        );
    }

    /// What flows in along one list's links.
    #[inline(always)]
    fn gather(&self, lists: &Csr, list: u32) -> f64 {
        let span = lists.span(list);
        let (sources, weights) = (&lists.items[span.clone()], lists.weights_of(span));
        if sources.len() <= RUN {
            return self.gather_run(sources, weights);
        }
        let run =
            |(index, sources): (usize, &[u32])| self.gather_run(sources, weights.get(index * RUN..).unwrap_or(&[]));
        sum_compensated(sources.chunks(RUN).enumerate().map(run))
    }

    #[inline(always)]
    fn gather_run(&self, sources: &[u32], weights: &[f64]) -> f64 {
        let sent = |source: u32| f64::from_bits(self.0[source as usize].load(Relaxed));
        if !weights.is_empty() {
            return sources.iter().zip(weights).map(|(&source, weight)| sent(source) * weight).sum();
        }
        let (fours, rest) = sources.as_chunks();
        let sum = rest.iter().fold(0.0, |sum, &source| sum + sent(source));
        fours.iter().fold(sum, |sum, &[a, b, c, d]| sum + ((sent(a) + sent(b)) + (sent(c) + sent(d))))
    }

    /// What flows in along each list.
    pub fn gather_all(&self, lists: &Csr) -> Vec<f64> {
        (0..lists.count()).into_par_iter().with_min_len(PANEL).map(|list| self.gather(lists, list)).collect()
    }

    /// The same on one thread, and faster where the lists are short, as those of a block's far nodes are.
    pub fn gather_short(&self, lists: &Csr) -> Vec<f64> {
        let (shortest, longest) =
            lists.lengths().fold((u32::MAX, 0), |(low, high), length| (low.min(length), high.max(length)));
        let are_short = shortest > 0 && longest as usize <= RUN && lists.items.len() < 8 * lists.count() as usize;
        if !are_short || !lists.weights.is_empty() {
            return (0..lists.count()).map(|list| self.gather(lists, list)).collect();
        }
        // One loop over all links has no list's end to mispredict.
        let (mut ends, mut sums, mut list) = (vec![0u8; lists.items.len()], vec![0.0; lists.count() as usize], 0);
        lists.starts[1..].iter().for_each(|&end| ends[end as usize - 1] = 1);
        for (&source, is_last) in lists.items.iter().zip(ends) {
            sums[list] += f64::from_bits(self.0[source as usize].load(Relaxed));
            list += usize::from(is_last);
        }
        sums
    }
}

/// A linking node, and where its in-links are.
pub struct Member {
    pub node: u32,
    pub links: std::ops::Range<u32>,
}

#[derive(Default)]
pub struct Inner {
    /// The in-links of the linking nodes, less self-links. Short runs of lists are sorted by length, which lets the
    /// processor predict their ends; `places` says whose each one is, counted from the start of the panel.
    pub lists: Csr,
    pub places: Vec<u16>,
    /// For each list: the share of the node's rank that a self-link keeps there.
    pub kept: Vec<f64>,
}

impl Inner {
    /// Takes the lists of `members`, which are by slot, from `links`. `slots` renumbers the lists' items.
    pub fn new(links: &Csr, members: Vec<Member>, slots: &[u32], shares: &[f64]) -> Inner {
        let nodes = members.len();
        let span = |slot: usize| members[slot].links.start as usize..members[slot].links.end as usize;
        let arrange = |panel: &[Member]| {
            let lists: Vec<&[u32]> =
                panel.iter().map(|m| &links.items[m.links.start as usize..m.links.end as usize]).collect();
            Csr::touch(&lists);
            let length =
                |(list, member): (&&[u32], &Member)| list.len() - usize::from(list.binary_search(&member.node).is_ok());
            let mut panel: Vec<(u32, u16)> =
                lists.iter().zip(panel).map(length).map(|length| length as u32).zip(0..).collect();
            panel.chunks_mut(SORTED_RUN).for_each(|run| run.sort_unstable());
            panel
        };
        let panels: Vec<_> = members.par_chunks(PANEL).map(arrange).collect();

        let mut inner = Inner { kept: vec![0.0; nodes], ..Inner::default() };
        for &(length, place) in panels.iter().flatten() {
            inner.lists.starts.push(inner.lists.starts[inner.places.len()] + length);
            inner.places.push(place);
        }
        let sizes = || panels.iter().map(|panel| panel.iter().map(|&(length, _)| length as usize).sum());
        let is_weighted = !links.weights.is_empty();
        inner.lists.items = vec![0; sizes().sum()];
        inner.lists.weights = vec![0.0; if is_weighted { inner.lists.items.len() } else { 0 }];
        let items = carve(&mut inner.lists.items, sizes());
        let weights = carve(&mut inner.lists.weights, sizes().map(|size| size * usize::from(is_weighted)));
        let parts = items.into_par_iter().zip(weights).zip(inner.kept.par_chunks_mut(PANEL)).zip(&panels).enumerate();
        parts.for_each(|(panel, (((items, weights), kept), members))| {
            let mut filled = 0;
            Csr::touch(&(panel * PANEL..).take(kept.len()).map(|slot| &links.items[span(slot)]).collect::<Vec<_>>());
            for (&(_, place), kept) in members.iter().zip(kept) {
                let node = panel * PANEL + usize::from(place);
                for link in span(node) {
                    let (source, weight) = (slots[links.items[link] as usize] as usize, links.weights.get(link));
                    if source == node {
                        *kept = shares[node] * weight.unwrap_or(&1.0);
                        continue;
                    }
                    items[filled] = (source + if source / PANEL == panel { nodes } else { 0 }) as u32;
                    if let Some(&weight) = weight {
                        weights[filled] = weight;
                    }
                    filled += 1;
                }
            }
        });
        inner
    }

    /// One plain step along the inner links. `table` must hold `x`.
    pub fn product(&self, table: &Table, x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        product.par_chunks_mut(PANEL).enumerate().for_each(|(panel, product)| {
            for list in panel * PANEL..panel * PANEL + product.len() {
                let place = usize::from(self.places[list]);
                product[place] = table.gather(&self.lists, list as u32) + self.kept[list] * x[panel * PANEL + place];
            }
        });
        product
    }

    /// One sweep towards `x = inner links + scale·outside`, from the `x` in `table`.
    fn sweep(&self, table: &Table, shares: &[f64], scale: f64, outside: &[f64], x: &mut [f64]) {
        let (published, private) = table.0.split_at(x.len());
        let mut waves: [Vec<(usize, &mut [f64])>; WAVES] = Default::default();
        x.chunks_mut(PANEL).enumerate().for_each(|(panel, x)| waves[panel % WAVES].push((panel * PANEL, x)));
        for mut wave in waves {
            wave.par_iter_mut().with_max_len(1).for_each(|(first, x)| {
                let span = *first..*first + x.len();
                let (shares, outside, private) =
                    (&shares[span.clone()], &outside[span.clone()], &private[span.clone()]);
                for (list, (&place, kept)) in span.clone().zip(self.places[span.clone()].iter().zip(&self.kept[span])) {
                    let place = usize::from(place);
                    let value =
                        update(table.gather(&self.lists, list as u32), scale, outside[place]) * (1.0 - kept).recip();
                    x[place] = value;
                    private[place].store((value * shares[place]).to_bits(), Relaxed);
                }
            });
            wave.par_iter().for_each(|(first, x)| {
                let pairs = published[*first..].iter().zip(&private[*first..]).take(x.len());
                pairs.for_each(|(published, private)| published.store(private.load(Relaxed), Relaxed));
            });
        }
    }
}

/// Sweeps with mixing. It solves a whole graph, or one block against fixed inflow from the others.
pub struct Solver<'a> {
    inner: &'a Inner,
    pub shares: Vec<f64>,
    damping: f64,
    pub table: Table,
    /// The next sweep's input.
    pub x: Vec<f64>,
    spare: Vec<f64>,
    history: History,
    mixer: Mixer,
}

impl<'a> Solver<'a> {
    pub fn new(inner: &'a Inner, shares: Vec<f64>, damping: f64, x: Vec<f64>) -> Self {
        let (table, spare) = (Table::new(x.len()), Vec::new());
        Solver { inner, shares, damping, table, x, spare, history: History::default(), mixer: Mixer::default() }
    }

    /// Sweeps once, and returns the L1 change.
    pub fn step(&mut self, scale: f64, outside: &[f64]) -> f64 {
        self.table.load(&self.x, &self.shares);
        self.spare.resize(self.x.len(), 0.0);
        self.inner.sweep(&self.table, &self.shares, scale, outside, &mut self.spare);
        let measures: Measures = self.history.push(&self.x, &mut self.spare, self.mixer.memory(DEPTH));
        let change = measures.change;
        self.mixer.observe(measures, self.damping);
        self.history.blend(&self.mixer, &mut self.x);
        change
    }

    /// Sweeps against a fixed inflow from `outside` until the change has shrunk by this factor. One plain sweep, with no
    /// mixing, is taken to give a tenth.
    pub fn settle(&mut self, outside: &[f64], shrinkage: f64) {
        const MAX_SWEEPS: usize = 60;
        if shrinkage >= 0.1 {
            self.table.load(&self.x, &self.shares);
            return self.inner.sweep(&self.table, &self.shares, 1.0, outside, &mut self.x);
        }
        let enough = shrinkage * self.step(1.0, outside);
        for _ in 1..MAX_SWEEPS {
            if self.step(1.0, outside) <= enough {
                break;
            }
        }
    }

    /// One plain step from `x` along the inner links. The table holds `x` afterwards.
    pub fn product(&mut self) -> Vec<f64> {
        self.table.load(&self.x, &self.shares);
        self.inner.product(&self.table, &self.x)
    }
}
