//! The links from one block to another, as they cross the shuffle: sorted by target, so that those pack into few bits.

use anyhow::Result;
use itertools::Itertools;

use crate::base::radix;
use crate::formats::Batch;
use crate::graph::ids::{Dictionary, Names, TEXT, Token};
use crate::rounds::records::{Section, Writer};

/// A strip is one line, so it has limits.
const STRIP_LINKS: usize = 1 << 14;
const STRIP_TEXT_BYTES: usize = 128 << 10;

/// In the path of a message about a block, this marks its removed nodes. They sort before its strips.
pub const REMOVED: char = '!';

/// Which links a [`Batch`] holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lane {
    pub from: u16,
    pub to: u16,
    /// They are in-links, turned round.
    pub is_reversed: bool,
}

/// IDs, with the text of those that are not small integers.
#[derive(Default)]
pub struct Ids {
    pub tokens: Vec<Token>,
    pub texts: Names,
}
crate::packed!(Ids { tokens, texts });

#[derive(Default)]
pub struct Strip {
    pub sources: Ids,
    pub targets: Ids,
    pub weights: Vec<f64>,
    pub is_reversed: u8,
}
crate::packed!(Strip { sources, targets, weights, is_reversed });

/// Sends `links` to their sources' block. With `announce`, also tells the targets' block of the targets.
pub fn send(lane: Lane, mut links: Batch, announce: bool, out: &mut Writer) -> Result<()> {
    let mut dictionary = Dictionary::default();
    if !links.texts.is_empty() {
        for token in links.pairs.as_flattened_mut().iter_mut().filter(|token| **token >= TEXT) {
            *token = TEXT | dictionary.intern(links.texts.get(*token - TEXT));
        }
    }
    let (pairs, weights) = sort_and_merge(links.pairs, &links.values);
    let mut copier = Copier { names: &dictionary.names, copies: vec![0; dictionary.names.len()], copied: Vec::new() };
    let text_bytes = |token: Token| token.checked_sub(TEXT).map_or(0, |index| dictionary.names.get(index).len());
    let mut start = 0;
    while start < pairs.len() {
        let mut strip = &pairs[start..pairs.len().min(start + STRIP_LINKS)];
        if !dictionary.names.is_empty() {
            let mut bytes = 0;
            let is_full = |&[source, target]: &[Token; 2]| {
                bytes += text_bytes(source) + text_bytes(target);
                bytes > STRIP_TEXT_BYTES
            };
            strip = &strip[..strip.iter().position(is_full).map_or(strip.len(), |last| last + 1)];
        }
        let [sources, mut targets] = [0, 1].map(|end| copier.ids(strip.iter().map(|pair| pair[end]).collect()));
        if announce {
            let distinct = Ids { tokens: targets.tokens.iter().copied().dedup().collect(), texts: targets.texts };
            out.send_unnumbered(lane.to.into(), Section::Arrivals, format_args!("{:04}", lane.from), &distinct)?;
            targets.texts = distinct.texts;
        }
        let weights = weights.get(start..start + strip.len()).unwrap_or_default().to_vec();
        let message = Strip { sources, targets, weights, is_reversed: lane.is_reversed.into() };
        out.send_unnumbered(lane.from.into(), Section::Strip, format_args!("{:04}", lane.to), &message)?;
        start += strip.len();
    }
    Ok(())
}

/// Sorts links by target, and merges the repeats that a small cache catches. A link may be repeated millions of times,
/// and no choice of blocks could spread those.
fn sort_and_merge(mut pairs: Vec<[Token; 2]>, weights: &[f64]) -> (Vec<[Token; 2]>, Vec<f64>) {
    const CACHE_BITS: u32 = 12;
    let mut sums = Vec::new();
    if weights.is_empty() {
        radix::sort_by_key(&mut pairs, &mut Vec::new(), |&[_, target]| target);
    } else {
        let mut weighted = pairs.into_iter().zip(weights.iter().copied()).collect();
        radix::sort_by_key(&mut weighted, &mut Vec::new(), |&([_, target], _)| target);
        (pairs, sums) = weighted.into_iter().unzip();
    }
    let (mut places, mut kept) = ([0u32; 1 << CACHE_BITS], 0);
    for link in 0..pairs.len() {
        let (pair, weight) = (pairs[link], sums.get(link).copied());
        let cached = &mut places[(pair[0].wrapping_mul(0x9e37_79b1) >> (u32::BITS - CACHE_BITS)) as usize];
        if kept > 0 && pairs[*cached as usize] == pair {
            if let Some(weight) = weight {
                sums[*cached as usize] += weight;
            }
        } else {
            pairs[kept] = pair;
            if let Some(weight) = weight {
                sums[kept] = weight;
            }
            *cached = kept as u32;
            kept += 1;
        }
    }
    pairs.truncate(kept);
    sums.truncate(kept);
    (pairs, sums)
}

/// Gives a message its own copy of each text that it mentions.
struct Copier<'a> {
    names: &'a Names,
    /// By text: its token in the message, or 0.
    copies: Vec<Token>,
    copied: Vec<u32>,
}

impl Copier<'_> {
    fn ids(&mut self, mut tokens: Vec<Token>) -> Ids {
        let mut texts = Names::default();
        for token in tokens.iter_mut().take_while(|_| !self.names.is_empty()).filter(|token| **token >= TEXT) {
            let index = *token - TEXT;
            if self.copies[index as usize] == 0 {
                self.copies[index as usize] = TEXT | texts.push(self.names.get(index));
                self.copied.push(index);
            }
            *token = self.copies[index as usize];
        }
        self.copied.drain(..).for_each(|index| self.copies[index as usize] = 0);
        Ids { tokens, texts }
    }
}
