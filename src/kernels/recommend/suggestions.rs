//! What a search finds, and joining the finds of two tiles.

use super::score::Weight;
use super::top::Pick;
use crate::graph::Csr;

#[derive(Default)]
pub struct Suggestions {
    /// Sorted.
    pub users: Vec<u32>,
    /// For each of them, its candidates, best first, with their scores as weights.
    pub candidates: Csr,
    /// With `count_mutual`, a count for each candidate of each user.
    pub mutual_counts: Vec<u32>,
    /// With `explain`, a list for each candidate of each user.
    pub mutual_friends: Csr,
    /// In the first half of the walk, each score before it was rounded.
    pub(crate) sums: Vec<Weight>,
}

impl Suggestions {
    pub(crate) fn empty(users: Vec<u32>) -> Suggestions {
        Suggestions {
            candidates: Csr { starts: vec![0; users.len() + 1], ..Csr::default() },
            users,
            ..Suggestions::default()
        }
    }

    /// The score that a later candidate has to beat, if the user at `place` has its `top` already.
    pub(super) fn bar(&self, place: usize, top: usize) -> Option<Pick> {
        let span = (place < self.users.len()).then(|| self.candidates.span(place as u32))?;
        (span.len() >= top).then(|| Pick::new(self.candidates.weights[span.end - 1], 0))
    }

    /// The `top` of these and of `later` ones for the same users, whose candidates all come later in ID order. One
    /// that only fills a list, at score 0, is dropped if it is on that list already.
    pub(crate) fn merged_with(self, later: Suggestions, top: usize) -> Suggestions {
        if later.candidates.items.is_empty() && !self.users.is_empty() {
            return self;
        }
        if self.candidates.items.is_empty() {
            return later;
        }
        let places = 0..self.users.len() as u32;
        let length = |place| (self.candidates.span(place).len() + later.candidates.span(place).len()).min(top);
        let (mut candidates, mut mutual_friends, rows) =
            (Csr::default(), Csr::default(), places.clone().map(length).sum());
        let mut mutual_counts = Vec::with_capacity(if self.mutual_counts.is_empty() { 0 } else { rows });
        let mut sums = Vec::with_capacity(if self.sums.is_empty() { 0 } else { rows });
        candidates.starts.reserve_exact(places.len());
        candidates.items.reserve_exact(rows);
        candidates.weights.reserve_exact(rows);
        for place in places {
            let (mut early, mut late) = (self.candidates.span(place), later.candidates.span(place));
            let mut listed = Vec::new();
            if later.candidates.weights[late.clone()].last() == Some(&0.0) {
                listed.extend(self.candidates.get(place));
                listed.sort_unstable();
            }
            for _ in 0..length(place) {
                while !late.is_empty() && listed.binary_search(&later.candidates.items[late.start]).is_ok() {
                    late.start += 1;
                }
                if early.is_empty() && late.is_empty() {
                    break;
                }
                let is_later = early.is_empty()
                    || (!late.is_empty()
                        && later.candidates.weights[late.start] > self.candidates.weights[early.start]);
                let (from, rows) = if is_later { (&later, &mut late) } else { (&self, &mut early) };
                candidates.items.push(from.candidates.items[rows.start]);
                candidates.weights.push(from.candidates.weights[rows.start]);
                mutual_counts.extend(from.mutual_counts.get(rows.start));
                sums.extend(from.sums.get(rows.start));
                if from.mutual_friends.count() > 0 {
                    mutual_friends.push(from.mutual_friends.get(rows.start as u32).iter().copied());
                }
                rows.start += 1;
            }
            candidates.push([]);
        }
        Suggestions { users: self.users, candidates, mutual_counts, mutual_friends, sums }
    }
}
