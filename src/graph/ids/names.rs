//! A list of IDs in one buffer.

use std::ops::Range;

use super::{TEXT, Token, order, small};

/// A list of IDs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Names {
    pub(crate) ends: Vec<u64>,
    pub(crate) bytes: Vec<u8>,
}

impl Names {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn total_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The length of the longest.
    pub fn longest(&self) -> usize {
        let first = self.ends.first().copied();
        self.ends.windows(2).map(|ends| ends[1] - ends[0]).chain(first).max().unwrap_or(0) as usize
    }

    #[inline(always)]
    pub(crate) fn span(&self, index: u32) -> Range<usize> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        start as usize..self.ends[index as usize] as usize
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> &[u8] {
        &self.bytes[self.span(index)]
    }

    #[inline]
    pub fn push(&mut self, name: &[u8]) -> u32 {
        self.bytes.extend_from_slice(name);
        self.ends.push(self.bytes.len() as u64);
        self.ends.len() as u32 - 1
    }

    pub fn append(&mut self, other: &Names) {
        self.ends.extend(other.ends.iter().map(|end| end + self.bytes.len() as u64));
        self.bytes.extend_from_slice(&other.bytes);
    }

    pub fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        self.bytes.truncate(self.ends.last().map_or(0, |&end| end as usize));
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len() as u32).map(|index| self.get(index))
    }

    /// The names at `indexes`, which may lie far apart: they are fetched in batches, so that their cache misses overlap.
    pub fn select(&self, indexes: impl IntoIterator<Item = u32>) -> Names {
        let (mut indexes, mut selected, mut spans) = (indexes.into_iter(), Names::default(), Vec::new());
        loop {
            spans.extend(indexes.by_ref().take(256).map(|index| self.span(index)));
            if spans.is_empty() {
                return selected;
            }
            self.touch(&spans);
            for span in spans.drain(..) {
                self.copy_span(span, &mut selected.bytes);
                selected.ends.push(selected.bytes.len() as u64);
            }
        }
    }

    /// Brings these names into the cache.
    #[inline]
    pub(super) fn touch(&self, spans: &[Range<usize>]) {
        let byte = |at: usize| self.bytes.get(at).unwrap_or(&0);
        std::hint::black_box(spans.iter().fold(0, |probe, span| probe ^ byte(span.start) ^ byte(span.end)));
    }

    /// Appends a name to `text`.
    #[inline]
    pub fn copy_to(&self, index: u32, text: &mut Vec<u8>) {
        self.copy_span(self.span(index), text);
    }

    #[inline(always)]
    fn copy_span(&self, span: Range<usize>, text: &mut Vec<u8>) {
        append_start::<32>(text, &self.bytes[span.start..], span.len());
    }

    /// The token for `id`; text is added to this list.
    #[inline]
    pub fn token(&mut self, id: &[u8]) -> Token {
        self.token_of_start(id, id.len())
    }

    /// The token for the first `length` bytes of `text`.
    #[inline(always)]
    pub(crate) fn token_of_start(&mut self, text: &[u8], length: usize) -> Token {
        if let Some(small) = small(&text[..length]) {
            return small;
        }
        append_start::<64>(&mut self.bytes, text, length);
        self.ends.push(self.bytes.len() as u64);
        TEXT | (self.ends.len() as u32 - 1)
    }

    /// The ID behind a token from [`Names::token`].
    #[inline]
    pub fn spell<'a>(&'a self, token: Token, digits: &'a mut itoa::Buffer) -> &'a [u8] {
        if token < TEXT { digits.format(token).as_bytes() } else { self.get(token - TEXT) }
    }

    /// Finds `id` in a list that is in ID order.
    pub fn find(&self, id: &[u8]) -> Option<u32> {
        let mut within = 0..self.len() as u32;
        while !within.is_empty() {
            let middle = within.start.midpoint(within.end);
            match order(self.get(middle), id) {
                std::cmp::Ordering::Less => within.start = middle + 1,
                std::cmp::Ordering::Equal => return Some(middle),
                std::cmp::Ordering::Greater => within.end = middle,
            }
        }
        None
    }
}

/// Appends the first `length` bytes of `from`. Most names are short, and a copy of fixed size needs no call.
#[inline(always)]
fn append_start<const SHORT: usize>(to: &mut Vec<u8>, from: &[u8], length: usize) {
    match from.first_chunk::<SHORT>().filter(|_| length <= SHORT) {
        Some(chunk) => {
            let end = to.len() + length;
            to.extend_from_slice(chunk);
            to.truncate(end);
        }
        None => to.extend_from_slice(&from[..length]),
    }
}

impl<T: AsRef<[u8]>> Extend<T> for Names {
    fn extend<I: IntoIterator<Item = T>>(&mut self, ids: I) {
        for id in ids {
            self.push(id.as_ref());
        }
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Names {
    fn from_iter<I: IntoIterator<Item = T>>(ids: I) -> Self {
        let mut names = Names::default();
        names.extend(ids);
        names
    }
}
