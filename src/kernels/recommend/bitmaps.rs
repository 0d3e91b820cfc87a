//! The longest lists as bitmaps, so that a user's best candidates are found without reading those lists.
//!
//! Adding a few bitmaps, 512 candidates at a step, tells on how many of the lists each candidate is: its *overlap*.
//! An overlap of c is worth at most the c greatest votes. So candidates are taken from the highest overlap down, and
//! the search stops at the first overlap that cannot beat the top so far.

use std::cmp::Reverse;
use std::ops::{Add, ControlFlow};
use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;

use super::score::Votes;
use super::tile::{HUB_LENGTH, Tile};
use crate::graph::{Csr, bit_set};

/// A list that holds less than this share of the candidates is faster to read than its bitmap.
const LEAST_DENSITY: usize = 256;
/// Overlaps have up to this many binary digits, and for most users the fewer.
const DIGITS: usize = 6;
const FEW_DIGITS: usize = 3;
pub const MOST_LISTS: usize = (1 << DIGITS) - 1;
/// Lines are searched so many at a time.
const RUN: usize = 64;

/// One bit for each of 512 candidates.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(align(64))]
struct Line([u64; 8]);

impl Line {
    const NODES: usize = 512;

    #[inline(always)]
    fn with(self, other: Line, operation: impl Fn(u64, u64) -> u64) -> Line {
        Line(std::array::from_fn(|word| operation(self.0[word], other.0[word])))
    }

    #[inline(always)]
    fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }
}

/// The line, the word and the bit of `node`.
#[inline(always)]
fn locate(node: u32) -> (usize, usize, u64) {
    (node as usize / Line::NODES, node as usize / 64 % 8, 1 << (node % 64))
}

#[inline(always)]
fn contains(bitmap: &[Line], node: u32) -> bool {
    let (line, word, bit) = locate(node);
    bitmap[line].0[word] & bit != 0
}

/// The bitmaps of one tile, by voter. All threads share them, and each is made when it is first needed.
pub struct Bitmaps<'a> {
    lists: &'a Csr,
    lines: usize,
    by_voter: HashMap<u32, OnceLock<Vec<Line>>>,
}

impl<'a> Bitmaps<'a> {
    /// For the longest lists, as many as fit in `bytes` beside each thread's [`Overlaps`].
    pub fn new(tile: &Tile<'a>, bytes: usize) -> Self {
        let (lists, lines) = (tile.lists, tile.candidates.len().div_ceil(Line::NODES));
        let room =
            (bytes / size_of::<Line>() / lines.max(1)).saturating_sub((DIGITS + 2) * rayon::current_num_threads());
        let least = HUB_LENGTH.max((tile.candidates.len() / LEAST_DENSITY) as u32);
        let voters = 0..if tile.has_hubs { lists.count() } else { 0 };
        let long =
            voters.filter(|&voter| lists.length(voter) >= least).sorted_by_key(|&voter| Reverse(lists.length(voter)));
        Bitmaps { lists, lines, by_voter: long.take(room).map(|voter| (voter, OnceLock::new())).collect() }
    }

    pub fn has(&self, voter: u32) -> bool {
        self.by_voter.contains_key(&voter)
    }

    /// Adding so many bitmaps takes about as long as reading this many entries of lists.
    pub fn cost(&self, count: usize) -> usize {
        self.lines * (count + FEW_DIGITS)
    }

    fn get(&self, voter: u32) -> &[Line] {
        self.by_voter[&voter].get_or_init(|| {
            let mut bitmap = vec![Line::default(); self.lines];
            self.lists
                .get(voter)
                .iter()
                .map(|&node| locate(node))
                .for_each(|(line, word, bit)| bitmap[line].0[word] |= bit);
            bitmap
        })
    }
}

/// The overlaps of one user's candidates.
pub struct Overlaps<'a, V> {
    bitmaps: Vec<&'a [Line]>,
    votes: Vec<V>,
    /// So many of the first bitmaps have their votes in the base.
    shared: usize,
    /// The candidates on any of the others that have not been taken out.
    pending: Vec<Line>,
    /// For each line, each binary digit of the overlaps; and the highest overlap of those pending.
    digits: Vec<Line>,
    highest: Vec<u8>,
}

impl<'a, V: Votes> Overlaps<'a, V> {
    pub fn new() -> Self {
        let (bitmaps, votes) = (Vec::new(), Vec::new());
        Overlaps { bitmaps, votes, shared: 0, pending: Vec::new(), digits: Vec::new(), highest: Vec::new() }
    }

    /// Adds the bitmaps of `voters`, who are at most [`MOST_LISTS`].
    pub fn count(&mut self, all: &'a Bitmaps, voters: &[u32], shared: usize, vote: impl Fn(u32) -> V) {
        (self.bitmaps, self.votes) = voters.iter().map(|&voter| (all.get(voter), vote(voter))).unzip();
        self.shared = shared;
        self.pending.resize(all.lines, Line::default());
        self.highest.resize(all.lines.next_multiple_of(RUN), 0);
        self.digits.resize(self.digits.len().max(all.lines * self.digit_count()), Line::default());
        match self.digit_count() {
            FEW_DIGITS => {
                add::<FEW_DIGITS>(&self.bitmaps, shared, &mut self.pending, &mut self.digits, &mut self.highest)
            }
            _ => add::<DIGITS>(&self.bitmaps, shared, &mut self.pending, &mut self.digits, &mut self.highest),
        }
    }

    fn digit_count(&self) -> usize {
        if self.bitmaps.len() < 1 << FEW_DIGITS { FEW_DIGITS } else { DIGITS }
    }

    pub fn is_pending(&self, node: u32) -> bool {
        contains(&self.pending, node)
    }

    /// Takes `node` out, and returns the votes for it that the base lacks.
    #[inline]
    pub fn take(&mut self, node: u32) -> Option<V> {
        let (line, word, bit) = locate(node);
        let word = &mut self.pending[line].0[word];
        (std::mem::replace(word, *word & !bit) & bit != 0).then(|| self.votes_from(self.shared, node))
    }

    #[inline]
    pub fn votes_for(&self, node: u32) -> V {
        self.votes_from(0, node)
    }

    #[inline]
    fn votes_from(&self, first: usize, node: u32) -> V {
        let vote = |(bitmap, &vote): (&&[Line], &V)| [V::zeroed(), vote][usize::from(contains(bitmap, node))];
        self.bitmaps[first..].iter().zip(&self.votes[first..]).map(vote).fold(V::zeroed(), Add::add)
    }

    /// Each overlap, from the highest down, with the most votes that it can stand for.
    pub fn bounds(&self) -> impl Iterator<Item = (u8, V)> + use<V> {
        let mut sums = self.votes.clone();
        sums.sort_by(|a, b| b.partial_cmp(a).expect("votes are numbers"));
        (1..sums.len()).for_each(|index| sums[index] = sums[index] + sums[index - 1]);
        (1..sums.len() as u8 + 1).zip(sums).rev()
    }

    /// The pending candidates that have this `overlap`, in ID order, some at a time.
    pub fn for_each(&self, overlap: u8, mut visit: impl FnMut(&[u32]) -> ControlFlow<()>) {
        let (mut found, mut nodes) = ([Line::default(); RUN], Vec::new());
        let select = if self.digit_count() == FEW_DIGITS { select::<FEW_DIGITS> } else { select::<DIGITS> };
        for (first, highest) in (0..).step_by(RUN).zip(self.highest.as_chunks().0) {
            let digits = &self.digits[first * self.digit_count()..];
            let filled = select(overlap, highest, &self.pending[first..], digits, &mut found);
            nodes.clear();
            for (first_word, &filled) in (0..).step_by(64).zip(filled.as_chunks().0) {
                for word in bit_set::ones(u64::from_le_bytes(filled)).map(|word| first_word + word as usize) {
                    let first_node = (first * Line::NODES + word * 64) as u32;
                    bit_set::ones(found[word / 8].0[word % 8]).for_each(|bit| nodes.push(first_node + bit));
                }
            }
            if visit(&nodes).is_break() {
                break;
            }
        }
    }
}

/// Puts the pending candidates with this `overlap` in one run of lines in `found`. Returns a bit for each word there
/// that has any; the other words are stale.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+bmi1", "x86_64+avx2+bmi1"))]
fn select<const COUNT: usize>(
    overlap: u8,
    highest: &[u8; RUN],
    pending: &[Line],
    digits: &[Line],
    found: &mut [Line; RUN],
) -> [u8; RUN] {
    let flips: [u64; COUNT] = std::array::from_fn(|place| u64::from(overlap >> place & 1).wrapping_sub(1));
    let (digits, mut filled) = (digits.as_chunks::<COUNT>().0, [0; RUN]);
    let reaching = (0..RUN).fold(0, |lines, line| lines | u64::from(highest[line] >= overlap) << line);
    for line in bit_set::ones(reaching).map(|line| line as usize) {
        let matching =
            |found: Line, place: usize| found.with(digits[line][place], |found, digit| found & (digit ^ flips[place]));
        found[line] = (0..COUNT).fold(pending[line], matching);
        filled[line] = (0..8).fold(0, |words, word| words | u8::from(found[line].0[word] != 0) << word);
    }
    filled
}

/// Fills the last three as [`Overlaps`] describes them.
#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add<const COUNT: usize>(
    bitmaps: &[&[Line]],
    shared: usize,
    pending: &mut [Line],
    digits: &mut [Line],
    highest: &mut [u8],
) {
    for (line, ((pending, digits), highest)) in
        pending.iter_mut().zip(digits.as_chunks_mut::<COUNT>().0).zip(highest).enumerate()
    {
        let (mut sum, mut any) = ([Line::default(); COUNT], Line::default());
        for (index, bitmap) in bitmaps.iter().enumerate() {
            let (mut carry, is_own) = (bitmap[line], if index < shared { 0 } else { u64::MAX });
            any = any.with(carry, |any, word| any | word & is_own);
            for digit in &mut sum {
                (*digit, carry) = (digit.with(carry, |a, b| a ^ b), digit.with(carry, |a, b| a & b));
            }
        }
        (*pending, *digits, *highest) = (any, sum, 0);
        for digit in sum.into_iter().rev() {
            let lacks = u64::from(any.with(digit, |a, b| a & b).is_empty());
            any = any.with(digit, |any, digit| any & (digit | lacks.wrapping_neg()));
            *highest = *highest << 1 | (1 - lacks as u8);
        }
    }
}
