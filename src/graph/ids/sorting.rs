//! Sorts many IDs by keys that stand beside their indexes, so that few comparisons have to fetch an ID.

use rayon::prelude::*;

use super::{is_integer, order};

/// An ID's index, and the 16 bytes that it is being sorted by.
struct Entry {
    key: (u64, u64),
    index: u32,
}

impl Entry {
    fn set_key(&mut self, key: u128) {
        self.key = ((key >> 64) as u64, key as u64);
    }
}

/// The `indexes` of distinct IDs, in ID order.
pub fn in_id_order<'a>(indexes: impl Iterator<Item = u32>, id: impl Fn(u32) -> &'a [u8] + Sync) -> Vec<u32> {
    let mut entries: Vec<Entry> = indexes.map(|index| Entry { key: (0, 0), index }).collect();
    let integers = itertools::partition(&mut entries, |entry| is_integer(id(entry.index)));
    let (integers, texts) = entries.split_at_mut(integers);
    sort_integers(&id, integers);
    sort_texts(&id, texts, 0);
    entries.into_iter().map(|entry| entry.index).collect()
}

fn sort_integers<'a>(id: &(impl Fn(u32) -> &'a [u8] + Sync), entries: &mut [Entry]) {
    entries.par_iter_mut().for_each(|entry| {
        let digits = id(entry.index);
        let beyond = if digits[0] == b'-' { i128::MIN } else { i128::MAX };
        let value = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()).unwrap_or(beyond);
        entry.set_key(value.abs_diff(i128::MIN));
    });
    entries.par_sort_unstable_by_key(|entry| entry.key);
    for tie in entries.chunk_by_mut(|a, b| a.key == b.key) {
        tie.sort_unstable_by(|a, b| order(id(a.index), id(b.index)));
    }
}

/// Sorts IDs that agree in their first `depth` bytes. URLs agree in many, so each ID is fetched once for every 16
/// bytes that matter.
fn sort_texts<'a>(id: &(impl Fn(u32) -> &'a [u8] + Sync), entries: &mut [Entry], depth: usize) {
    const MAX_DEPTH: usize = 256;
    if entries.len() < 64 || depth == MAX_DEPTH {
        return entries.par_sort_unstable_by_key(|entry| id(entry.index));
    }
    entries.par_iter_mut().for_each(|entry| {
        // No ID holds a zero byte, so padding with them keeps the order.
        let (rest, mut bytes) = (id(entry.index).get(depth..).unwrap_or_default(), [0; 16]);
        bytes[..rest.len().min(16)].copy_from_slice(&rest[..rest.len().min(16)]);
        entry.set_key(u128::from_be_bytes(bytes));
    });
    entries.par_sort_unstable_by_key(|entry| entry.key);
    let ties: Vec<_> = entries.chunk_by_mut(|a, b| a.key == b.key).filter(|tie| tie.len() > 1).collect();
    ties.into_par_iter().for_each(|tie| sort_texts(id, tie, depth + 16));
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn keys_give_the_order_that_comparing_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let id = |_| {
            let (start, length) = (rng.choice(["", "", "-", "https://example.org/"]).unwrap(), rng.usize(1..45));
            start.chars().chain((0..length).map(|_| rng.digit(10))).collect::<String>()
        };
        let ids = (0..3000).map(id).unique().collect_vec();
        let id = |index: u32| ids[index as usize].as_bytes();
        let indexes = 0..ids.len() as u32;
        assert_eq!(in_id_order(indexes.clone(), id), indexes.sorted_by(|&a, &b| order(id(a), id(b))).collect_vec());
    }
}
