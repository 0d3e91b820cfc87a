//! Keeps the best k candidates.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

/// A scored candidate. The greater one has the higher score, or the same score and the earlier ID.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pick(u128);

impl Pick {
    /// Scores are not negative, so their bits sort as they do.
    #[inline]
    pub fn new(score: f64, node: u32) -> Pick {
        Pick(u128::from(score.to_bits()) << 64 | u128::from(!node))
    }

    #[inline]
    pub fn score(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }

    #[inline]
    pub fn node(self) -> u32 {
        !(self.0 as u32)
    }
}

/// Up to so many picks are kept in order, which takes more steps than a heap but few branches.
const FEW: usize = 16;
/// Less than any real pick.
const VACANT: Pick = Pick(0);

pub struct Top {
    size: usize,
    /// Nothing is kept that does not beat this.
    pub bar: Option<Pick>,
    /// One of the two holds the picks. This is best first.
    few: Vec<Pick>,
    /// How many of `few` are not vacant.
    held: usize,
    many: BinaryHeap<Reverse<Pick>>,
}

impl Top {
    pub fn new(size: usize) -> Top {
        let few = vec![VACANT; if size <= FEW { size } else { 0 }];
        Top { size, bar: None, few, held: 0, many: BinaryHeap::new() }
    }

    /// The pick to beat, once there are enough.
    #[inline(always)]
    pub fn worst(&self) -> Option<Pick> {
        let worst = match self.few.last() {
            Some(&last) => (last != VACANT).then_some(last),
            None => self.many.peek().filter(|_| self.many.len() == self.size).map(|worst| worst.0),
        };
        worst.or(self.bar)
    }

    /// Returns whether `pick` was kept.
    #[inline(always)]
    pub fn offer(&mut self, mut pick: Pick) -> bool {
        if self.worst() >= Some(pick) {
            return false;
        }
        if self.size > FEW {
            self.add_to_many(pick);
            return true;
        }
        self.held = self.size.min(self.held + 1);
        // A shortlist offers its picks best first, and then none has to move.
        if let [.., last, vacant @ VACANT] = &mut self.few[..self.held]
            && *last > pick
        {
            *vacant = pick;
            return true;
        }
        for slot in &mut self.few {
            let stays = *slot > pick;
            (*slot, pick) = (select_unpredictable(stays, *slot, pick), select_unpredictable(stays, pick, *slot));
        }
        true
    }

    fn add_to_many(&mut self, pick: Pick) {
        if self.many.len() < self.size {
            self.many.push(Reverse(pick));
        } else if let Some(mut worst) = self.many.peek_mut() {
            worst.0 = pick;
        }
    }

    /// Moves the picks to the end of `picks`, best first.
    pub fn drain_into(&mut self, picks: &mut Vec<Pick>) {
        let start = picks.len();
        picks.extend(self.many.drain().map(|pick| pick.0));
        picks[start..].sort_unstable_by(|a, b| b.cmp(a));
        picks.extend_from_slice(&self.few[..std::mem::take(&mut self.held)]);
        self.few.fill(VACANT);
    }
}
