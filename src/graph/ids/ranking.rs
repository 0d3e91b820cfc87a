//! Maps a set of integers to `0..n`, keeping their order.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

pub enum Ranking {
    /// The set is `0..n` already.
    Identity(u32),
    /// For each 32 integers, which are in the set and how many members come before them. It fits a cache that a
    /// table of ranks would not.
    Bitmap(Vec<(u32, u32)>),
    Sparse(HashMap<u32, u32>),
}

impl Ranking {
    /// Ranks the distinct values below `limit` that occur in `parts`.
    pub fn of(parts: &[&[u32]], limit: u32) -> Ranking {
        Ranking::of_at_most(parts, limit, usize::MAX).expect("any number may occur")
    }

    /// As [`Ranking::of`], in memory for `most` members; none if there are more.
    pub fn of_at_most(parts: &[&[u32]], limit: u32, most: usize) -> Option<Ranking> {
        let below = |value: &u32| *value < limit;
        let end = parts.par_iter().map(|part| end_below(part, limit)).max().unwrap_or(0) as usize;
        if end == 0 {
            return Some(Ranking::Identity(0));
        }
        let count: usize = parts.iter().map(|part| part.len()).sum();
        let share = parts.len().div_ceil(rayon::current_num_threads()).max(1);
        // A bitmap costs its whole range, which a few values cannot repay even if it fits the cache.
        if end > most.saturating_mul(32).min(16 * count + (512 * count).min(1 << 20)) {
            let distinct = |parts: &[&[u32]]| {
                let (mut set, mut values) =
                    (HashSet::default(), parts.iter().copied().flatten().copied().filter(below));
                values.all(|value| !set.insert(value) || set.len() <= most).then_some(set)
            };
            let sets: Vec<HashSet<u32>> = parts.par_chunks(share).map(distinct).collect::<Option<_>>()?;
            let mut members: Vec<u32> = sets.into_iter().flatten().collect();
            members.par_sort_unstable();
            members.dedup();
            return (members.len() <= most).then(|| Ranking::Sparse(members.into_iter().zip(0..).collect()));
        }
        let mark = |parts: &[&[u32]]| {
            let mut words = vec![0u32; end.div_ceil(32)];
            for part in parts {
                part.iter().filter(|value| below(value)).for_each(|&v| words[v as usize / 32] |= 1 << (v % 32));
            }
            words
        };
        let union = |a: Vec<u32>, b: Vec<u32>| a.into_iter().zip(b).map(|(a, b)| a | b).collect();
        let mut members = 0;
        let count_before = |word: u32| {
            members += word.count_ones();
            (word, members - word.count_ones())
        };
        let words = parts.par_chunks(share).map(mark).reduce_with(union).unwrap_or_default();
        let words = words.into_iter().map(count_before).collect();
        let ranking = if members as usize == end { Ranking::Identity(members) } else { Ranking::Bitmap(words) };
        (members as usize <= most).then_some(ranking)
    }

    pub fn count(&self) -> u32 {
        match self {
            Ranking::Identity(count) => *count,
            Ranking::Bitmap(words) => words.last().map_or(0, |(word, before)| before + word.count_ones()),
            Ranking::Sparse(ranks) => ranks.len() as u32,
        }
    }

    /// The rank of a member.
    #[inline(always)]
    pub fn rank(&self, value: u32) -> u32 {
        match self {
            Ranking::Identity(_) => value,
            Ranking::Bitmap(words) => {
                let (word, before) = words[value as usize / 32];
                before + (word & !(u32::MAX << (value % 32))).count_ones()
            }
            Ranking::Sparse(ranks) => ranks[&value],
        }
    }

    /// Replaces each member by its rank.
    pub fn apply(&self, values: &mut [u32]) {
        if !matches!(self, Ranking::Identity(_)) {
            values.par_chunks_mut(1 << 16).for_each(|values| rank_all(self, values));
        }
    }

    /// The set, in order.
    pub fn members(&self) -> Vec<u32> {
        match self {
            Ranking::Identity(count) => (0..*count).collect(),
            Ranking::Bitmap(words) => {
                let mut members = Vec::with_capacity(words.iter().map(|(word, _)| word.count_ones() as usize).sum());
                for (index, &(mut word, _)) in (0..).zip(words) {
                    while word != 0 {
                        members.push(32 * index + word.trailing_zeros());
                        word &= word - 1;
                    }
                }
                members
            }
            Ranking::Sparse(ranks) => {
                let mut members = vec![0; ranks.len()];
                ranks.iter().for_each(|(&value, &rank)| members[rank as usize] = value);
                members
            }
        }
    }
}

/// One more than the greatest of the `values` below `limit`.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn end_below(values: &[u32], limit: u32) -> u32 {
    values.iter().map(|&value| if value < limit { value + 1 } else { 0 }).fold(0, u32::max)
}

#[multiversion::multiversion(targets("x86_64+popcnt+bmi1+bmi2"))]
fn rank_all(ranking: &Ranking, values: &mut [u32]) {
    values.iter_mut().for_each(|value| *value = ranking.rank(*value));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_gapped_and_sparse_sets_rank_alike() {
        for step in [1, 3, 20_000_000] {
            let members: Vec<u32> = (0..100).map(|i| i * step).collect();
            let reversed: Vec<u32> = members.iter().rev().copied().chain([1 << 31]).collect();
            let ranking = Ranking::of(&[&reversed, &members[..40]], 1 << 31);
            assert_eq!(ranking.members(), members);
            assert!(members.iter().map(|&value| ranking.rank(value)).eq(0..100));
        }
    }
}
