//! Adjacency lists in compressed sparse row form.

use std::ops::Range;

use rayon::prelude::*;

/// One list of nodes for each node, all in one array.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr {
    /// List `i` is `items[starts[i]..starts[i + 1]]`.
    pub starts: Vec<u32>,
    pub items: Vec<u32>,
    /// One for each item, or none at all.
    pub weights: Vec<f64>,
}

impl Default for Csr {
    fn default() -> Self {
        Csr { starts: vec![0], items: Vec::new(), weights: Vec::new() }
    }
}

impl Csr {
    /// How many lists there are.
    pub fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    #[inline]
    pub fn span(&self, list: u32) -> Range<usize> {
        self.starts[list as usize] as usize..self.starts[list as usize + 1] as usize
    }

    #[inline]
    pub fn get(&self, list: u32) -> &[u32] {
        &self.items[self.span(list)]
    }

    #[inline]
    pub fn length(&self, list: u32) -> u32 {
        self.starts[list as usize + 1] - self.starts[list as usize]
    }

    pub fn lengths(&self) -> impl Iterator<Item = u32> {
        self.starts.windows(2).map(|pair| pair[1] - pair[0])
    }

    /// The weights of a span of items; empty if the lists have none.
    #[inline]
    pub fn weights_of(&self, span: Range<usize>) -> &[f64] {
        self.weights.get(span).unwrap_or_default()
    }

    /// As [`Csr::get`], but empty past the last list.
    #[inline]
    pub fn get_or_empty(&self, list: u32) -> &[u32] {
        if list < self.count() { self.get(list) } else { &[] }
    }

    /// Reads a little of each list, so that their cache misses overlap instead of coming one after another.
    #[inline]
    pub fn touch(lists: &[&[u32]]) {
        let probes = lists.iter().filter_map(|list| Some(list.first()? ^ list[list.len() / 2] ^ list.last()?));
        std::hint::black_box(probes.fold(0, |a, b| a ^ b));
    }

    /// Adds the lists of `other` after these.
    pub fn append(&mut self, other: Csr) {
        let offset = offset(self.items.len() + other.items.len()) - other.items.len() as u32;
        self.starts.extend(other.starts[1..].iter().map(|start| start + offset));
        self.items.extend(other.items);
        self.weights.extend(other.weights);
    }

    /// Removes and returns the lists from `list` on. They must have no weights.
    pub fn split_off(&mut self, list: u32) -> Csr {
        let first = self.starts[list as usize];
        let starts = self.starts[list as usize..].iter().map(|start| start - first).collect();
        self.starts.truncate(list as usize + 1);
        Csr { starts, items: self.items.split_off(first as usize), weights: Vec::new() }
    }

    /// Adds a list.
    #[inline]
    pub fn push(&mut self, items: impl IntoIterator<Item = u32>) {
        self.items.extend(items);
        self.starts.push(offset(self.items.len()));
    }

    /// The same lists with only the items that `keep(list, item)` accepts. Weights are dropped.
    pub fn filter(&self, keep: impl Fn(u32, u32) -> bool) -> Csr {
        let mut kept = Csr::default();
        for list in 0..self.count() {
            kept.push(self.get(list).iter().copied().filter(|&item| keep(list, item)));
        }
        kept
    }

    /// How often each of `0..width` occurs as an item.
    pub fn occurrences(&self, width: u32) -> Vec<u32> {
        let count = |items: &[u32]| {
            let mut counts = vec![0; width as usize];
            items.iter().for_each(|&item| counts[item as usize] += 1);
            counts
        };
        // Each part has its own counts, so there are no more parts than the items pay for.
        let part = self.items.len().div_ceil(rayon::current_num_threads()).max(4 * width as usize).max(1);
        let sum = |a: Vec<u32>, b: Vec<u32>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
        self.items.par_chunks(part).map(count).reduce_with(sum).unwrap_or_else(|| count(&[]))
    }

    /// For each of `0..width`, the lists that hold it, in order. Weights are dropped.
    pub fn transposed(&self, width: u32) -> Csr {
        let mut starts = self.occurrences(width);
        starts.push(0);
        accumulate(&mut starts);
        let mut items = vec![0; self.items.len()];
        for list in (0..self.count()).rev() {
            for &item in self.get(list) {
                starts[item as usize] -= 1;
                items[starts[item as usize] as usize] = list;
            }
        }
        Csr { starts, items, weights: Vec::new() }
    }

    /// Sorted lists without repeats from `[list, item]` pairs, up to the last list that has an item.
    pub fn from_pairs(mut pairs: Vec<[u32; 2]>) -> Csr {
        pairs.par_sort_unstable_by_key(|&[list, item]| u64::from(list) << 32 | u64::from(item));
        pairs.dedup();
        offset(pairs.len());
        let mut starts = vec![0; pairs.last().map_or(1, |last| last[0] as usize + 2)];
        pairs.iter().for_each(|pair| starts[pair[0] as usize + 1] += 1);
        accumulate(&mut starts);
        Csr { starts, items: pairs.iter().map(|pair| pair[1]).collect(), weights: Vec::new() }
    }
}

/// Lists start at 32-bit offsets. The memory model keeps every block and tile below that, and this is the last guard.
#[inline]
pub(super) fn offset(items: usize) -> u32 {
    items.try_into().expect("adjacency lists hold fewer than 2^32 items")
}

/// Replaces each count by the sum up to and including it.
pub(super) fn accumulate(counts: &mut [u32]) {
    let mut sum = 0;
    for count in counts {
        sum += *count;
        *count = sum;
    }
}
