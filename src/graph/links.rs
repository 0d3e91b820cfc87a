//! Sorts links into adjacency lists, in parallel and without repeats.
//!
//! Scattering links straight to their lists would miss the cache on each one. So every segment of links is first
//! grouped by *band*, a run of lists small enough for the cache, and then each band is sorted on its own.

use std::ops::Range;

use rayon::prelude::*;

use super::csr::{accumulate, offset};
use super::{Csr, Removal};
use crate::base::compensated_sum::sum_compensated;
use crate::base::parallel::carve;
use crate::base::radix;

/// A hair under 2 MiB of pairs, so that with the allocator's header a segment is one huge page.
const SEGMENT_LINKS: usize = (1 << 18) - 256;
const BAND_LINKS: usize = 1 << 15;
const MAX_BANDS: usize = 1024;

#[derive(Clone, Default)]
pub(crate) struct Segment {
    pub pairs: Vec<[u32; 2]>,
    weights: Vec<f64>,
}

/// `[source, target]` pairs in no particular order.
#[derive(Clone, Default)]
pub struct Links {
    pub(crate) segments: Vec<Segment>,
}

/// Which end of a link owns the list that it goes into.
#[derive(Clone, Copy, PartialEq)]
pub enum Keyed {
    /// Out-links.
    BySource,
    /// In-links.
    ByTarget,
    /// Friends: a link stands in the lists of both its ends.
    ByBoth,
}

impl Links {
    /// Adds links, with a weight for each or for none.
    pub fn extend(&mut self, pairs: &[[u32; 2]], weights: &[f64]) {
        if self.segments.last().is_none_or(|last| last.pairs.len() + pairs.len() > SEGMENT_LINKS) {
            // The first segment grows on demand, so that a tiny graph touches no huge page.
            let room = if self.segments.is_empty() { 0 } else { SEGMENT_LINKS };
            let weights = Vec::with_capacity(if weights.is_empty() { 0 } else { room });
            self.segments.push(Segment { pairs: Vec::with_capacity(room), weights });
        }
        if let Some(last) = self.segments.last_mut() {
            last.pairs.extend_from_slice(pairs);
            last.weights.extend_from_slice(weights);
        }
    }

    pub fn has_weights(&self) -> bool {
        self.segments.iter().any(|segment| !segment.weights.is_empty())
    }

    pub fn without_weights(mut self) -> Links {
        self.segments.iter_mut().for_each(|segment| segment.weights = Vec::new());
        self
    }

    /// Drops the self-loops of unweighted links.
    pub fn without_loops(mut self) -> Links {
        self.segments.par_iter_mut().for_each(|segment| segment.pairs.retain(|[source, target]| source != target));
        self
    }

    /// Drops the links that have a removed end, and gives the others their ends' new numbers.
    pub(crate) fn remove(&mut self, sources: &Removal, targets: &Removal) {
        let renumbered = |[source, target]: [u32; 2]| Some([sources.get(source)?, targets.get(target)?]);
        self.segments.par_iter_mut().for_each(|Segment { pairs, weights }| {
            let mut stay = pairs.iter().map(|&pair| renumbered(pair).is_some());
            weights.retain(|_| stay.next() == Some(true));
            pairs.retain_mut(|pair| renumbered(*pair).map(|new| *pair = new).is_some());
        });
    }

    /// One sorted list for each of `nodes`, the first at index 0. Repeated links are merged and their weights summed.
    pub fn into_lists(self, keyed: Keyed, nodes: Range<u32>) -> Csr {
        if self.segments.iter().all(|segment| segment.weights.is_empty()) {
            let (starts, items) = build::<u32>(self.segments, keyed, nodes);
            return Csr { starts, items, weights: Vec::new() };
        }
        let (starts, entries) = build::<Weighted>(self.segments, keyed, nodes);
        let (items, weights) = entries.into_par_iter().map(|entry| (entry.item, entry.weight())).unzip();
        Csr { starts, items, weights }
    }
}

trait Entry: bytemuck::Pod + Default + Ord + Send + Sync {
    fn item(self) -> u32;
    fn new(item: u32, weights: &[f64], link: usize) -> Self;
    /// In a sorted `list`, gives the first entry of each item the total weight of that item's entries.
    fn sum_repeated_weights(_list: &mut [Self]) {}
}

impl Entry for u32 {
    #[inline]
    fn item(self) -> u32 {
        self
    }

    #[inline]
    fn new(item: u32, _: &[f64], _: usize) -> u32 {
        item
    }
}

/// Ordered by weight as well, so that repeats are summed in one order however the links arrived.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Weighted {
    item: u32,
    weight_bits: [u32; 2],
}

impl Weighted {
    fn weight(self) -> f64 {
        bytemuck::cast(self.weight_bits)
    }
}

impl Entry for Weighted {
    #[inline]
    fn item(self) -> u32 {
        self.item
    }

    #[inline]
    fn new(item: u32, weights: &[f64], link: usize) -> Self {
        Weighted { item, weight_bits: bytemuck::cast(weights[link]) }
    }

    #[inline]
    fn sum_repeated_weights(list: &mut [Self]) {
        for repeats in list.chunk_by_mut(|a, b| a.item == b.item).filter(|repeats| repeats.len() > 1) {
            repeats[0].weight_bits = bytemuck::cast(sum_compensated(repeats.iter().map(|entry| entry.weight())));
        }
    }
}

/// A segment's entries grouped by band, each with its list's offset in the band.
struct Banded<E> {
    starts: Vec<u32>,
    offsets: Vec<u16>,
    entries: Vec<E>,
}

impl<E: Entry> Banded<E> {
    fn new(segment: &Segment, keyed: Keyed, nodes: &Range<u32>, shift: u32, bands: usize) -> Self {
        let mut starts = vec![0; bands + 1];
        for_each_entry(segment, keyed, nodes, |list, _, _| starts[(list >> shift) as usize] += 1);
        accumulate(&mut starts);
        let total = starts[bands] as usize;
        let (mut offsets, mut entries) = (vec![0; total], bytemuck::zeroed_vec(total));
        for_each_entry(segment, keyed, nodes, |list, item, link| {
            let slot = &mut starts[(list >> shift) as usize];
            *slot -= 1;
            offsets[*slot as usize] = (list & ((1 << shift) - 1)) as u16;
            entries[*slot as usize] = E::new(item, &segment.weights, link);
        });
        Banded { starts, offsets, entries }
    }

    fn span(&self, band: usize) -> Range<usize> {
        self.starts[band] as usize..self.starts[band + 1] as usize
    }

    fn band(&self, band: usize) -> impl DoubleEndedIterator<Item = (u32, E)> {
        let (offsets, entries) = (&self.offsets[self.span(band)], &self.entries[self.span(band)]);
        offsets.iter().zip(entries).map(|(&list, &entry)| (list.into(), entry))
    }
}

/// Visits links last to first, which the backward filling of a counting sort turns into their own order.
#[inline(always)]
fn for_each_entry(segment: &Segment, keyed: Keyed, nodes: &Range<u32>, mut visit: impl FnMut(u32, u32, usize)) {
    let (first, count) = (nodes.start, nodes.len() as u32);
    for (link, &[source, target]) in segment.pairs.iter().enumerate().rev() {
        if keyed != Keyed::ByTarget && source.wrapping_sub(first) < count {
            visit(source - first, target, link);
        }
        let seen = keyed == Keyed::ByBoth && source == target;
        if keyed != Keyed::BySource && !seen && target.wrapping_sub(first) < count {
            visit(target - first, source, link);
        }
    }
}

fn build<E: Entry>(segments: Vec<Segment>, keyed: Keyed, nodes: Range<u32>) -> (Vec<u32>, Vec<E>) {
    let links: usize = segments.iter().map(|segment| segment.pairs.len()).sum();
    let wanted = (links / BAND_LINKS).clamp(4, MAX_BANDS);
    let shift = (nodes.len() / wanted).max(1).ilog2().min(u16::BITS);
    let bands = nodes.len().div_ceil(1 << shift);
    let banded: Vec<Banded<E>> =
        segments.into_par_iter().map(|segment| Banded::new(&segment, keyed, &nodes, shift, bands)).collect();

    let sizes: Vec<usize> = (0..bands).map(|band| banded.iter().map(|part| part.span(band).len()).sum()).collect();
    let mut entries = bytemuck::zeroed_vec(offset(sizes.iter().sum()) as usize);
    let mut starts = vec![0; nodes.len() + 1];
    let kept: Vec<usize> = carve(&mut entries, sizes.iter().copied())
        .into_par_iter()
        .zip(starts[1..].par_chunks_mut(1 << shift))
        .enumerate()
        .map_init(Scratch::default, |scratch, (band, (entries, lengths))| {
            sort_band(&banded, band, entries, lengths, scratch)
        })
        .collect();
    accumulate(&mut starts);

    let (mut read, mut written) = (0, 0);
    for (size, kept) in sizes.into_iter().zip(kept) {
        if read != written {
            entries.copy_within(read..read + kept, written);
        }
        (read, written) = (read + size, written + kept);
    }
    entries.truncate(written);
    (starts, entries)
}

/// A band's entries with their lists, and room to sort them.
#[derive(Default)]
struct Scratch<E> {
    sorted: Vec<(u32, E)>,
    spare: Vec<(u32, E)>,
}

/// Fills the front of `entries` with one band's lists and `lengths` with their lengths. Returns the total.
fn sort_band<E: Entry>(
    banded: &[Banded<E>],
    band: usize,
    entries: &mut [E],
    lengths: &mut [u32],
    scratch: &mut Scratch<E>,
) -> usize {
    let mut starts = vec![0; lengths.len() + 1];
    for part in banded {
        part.offsets[part.span(band)].iter().for_each(|&list| starts[usize::from(list)] += 1);
    }
    accumulate(&mut starts);
    // A hub's band would outgrow the cache, and the scratch space its budget.
    let is_worth_radix = entries.len() > 12 * lengths.len() && entries.len() <= 4 * BAND_LINKS;
    let mut place = |(list, entry): (u32, E)| {
        starts[list as usize] -= 1;
        entries[starts[list as usize] as usize] = entry;
    };
    if is_worth_radix {
        scratch.sorted.clear();
        banded.iter().for_each(|part| scratch.sorted.extend(part.band(band)));
        radix::sort_by_key(&mut scratch.sorted, &mut scratch.spare, |(_, entry)| entry.item());
        scratch.sorted.iter().rev().copied().for_each(place);
    } else {
        banded.iter().rev().for_each(|part| part.band(band).rev().for_each(&mut place));
    }
    let mut kept = 0;
    for (length, span) in lengths.iter_mut().zip(starts.windows(2)) {
        let (span, first) = (span[0] as usize..span[1] as usize, kept);
        entries[span.clone()].sort_unstable();
        E::sum_repeated_weights(&mut entries[span.clone()]);
        for read in span {
            let entry = entries[read];
            if kept == first || entries[kept - 1].item() != entry.item() {
                entries[kept] = entry;
                kept += 1;
            }
        }
        *length = (kept - first) as u32;
    }
    kept
}
