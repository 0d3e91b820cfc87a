//! Reads block-grain messages, one block after another.

use std::io::Read;

use anyhow::{Result, ensure};

use super::key::{BLOCK_DIGITS, FRAGMENT_DIGITS, Section, TOKEN_BYTES};
use super::lines::Merge;
use super::message::{Message, decode_fragment};
use super::{Packed, Source, Writer};
use crate::base::failure::{Cause, Failure};
use crate::base::parallel::pipeline;

const SMALL_RECORD_BYTES: usize = 3 << 10;

pub(super) fn damaged() -> Failure {
    Cause::Io.failure("the work folder is damaged: a record is cut short, changed or missing")
}

pub struct Reader {
    lines: Merge,
    /// The key of the last record that was passed, in the current block.
    passed: Vec<u8>,
    records: usize,
    /// The message being unpacked.
    message: Message,
}

impl Reader {
    /// Merges sorted `streams` by key.
    pub fn new(streams: Vec<Box<dyn Read + Send>>) -> Self {
        Reader { lines: Merge::new(streams), passed: Vec::new(), records: 0, message: Message::default() }
    }

    /// How many records have been passed.
    pub fn records(&self) -> usize {
        self.records
    }

    fn advance(&mut self) -> Result<()> {
        self.lines.key().clone_into(&mut self.passed);
        self.records += 1;
        self.lines.advance()
    }

    /// Where parts follow one another unmerged, a key that goes back begins a new visit to its block.
    fn in_block(&self) -> bool {
        let key = self.lines.key();
        !key.is_empty() && key.get(..TOKEN_BYTES) == self.passed.get(..TOKEN_BYTES) && *key >= *self.passed
    }

    fn start(&mut self) -> Result<()> {
        if self.lines.is_started { Ok(()) } else { self.lines.advance() }
    }

    /// Skips what is left of the current block, and starts on the next that has more than reports.
    pub fn next_block(&mut self) -> Result<Option<u32>> {
        self.start()?;
        while self.in_block() {
            self.advance()?;
        }
        while self.lines.key().get(TOKEN_BYTES) == Some(&(Section::Report as u8)) {
            self.advance()?;
        }
        let Some(token) = self.lines.key().get(..TOKEN_BYTES) else { return Ok(None) };
        token.clone_into(&mut self.passed);
        let block = str::from_utf8(&token[..BLOCK_DIGITS]).ok().and_then(|digits| digits.parse().ok());
        Ok(Some(block.ok_or_else(damaged)?))
    }

    /// Moves to the reports whose paths start with `prefix`, which stand before all else. [`Reader::take_under`] and
    /// [`Reader::forward`] then find them. Returns whether there are any.
    pub fn seek_reports(&mut self, prefix: &str) -> Result<bool> {
        self.start()?;
        while let Some([section, path @ ..]) = self.lines.key().get(TOKEN_BYTES..)
            && *section == Section::Report as u8
        {
            if path.starts_with(prefix.as_bytes()) {
                self.lines.key()[..TOKEN_BYTES].clone_into(&mut self.passed);
                return Ok(true);
            }
            self.advance()?;
        }
        Ok(false)
    }

    /// Passes on the reports whose paths start with `prefix`, before the first block.
    pub fn forward_reports(&mut self, prefix: &str, out: &mut Writer) -> Result<()> {
        if self.seek_reports(prefix)? {
            self.forward(Section::Report, prefix, out)?;
        }
        self.passed.clear();
        Ok(())
    }

    /// The path of the current block's next message in `section`. Earlier sections are skipped.
    pub fn peek(&mut self, section: Section) -> Result<Option<String>> {
        while self.in_block() && self.lines.key()[TOKEN_BYTES] < section as u8 {
            self.advance()?;
        }
        let key = self.lines.key();
        let found = self.in_block() && key[TOKEN_BYTES] == section as u8;
        Ok(found.then(|| String::from_utf8_lossy(&key[TOKEN_BYTES + 1..key.len() - FRAGMENT_DIGITS]).into_owned()))
    }

    /// As [`Reader::peek`], but goes on to later blocks until one has such a message.
    pub fn seek(&mut self, section: Section) -> Result<Option<String>> {
        loop {
            match self.peek(section)? {
                None if self.next_block()?.is_some() => {}
                path => return Ok(path),
            }
        }
    }

    fn has(&mut self, section: Section, prefix: &str) -> Result<bool> {
        Ok(self.peek(section)?.is_some_and(|path| path.starts_with(prefix)))
    }

    /// Unpacks the current block's next message in `section`, if there is one.
    pub fn take<T: Packed>(&mut self, section: Section) -> Result<Option<T>> {
        self.take_under(section, "")
    }

    /// As [`Reader::take`], if the message's path starts with `prefix`.
    pub fn take_under<T: Packed>(&mut self, section: Section, prefix: &str) -> Result<Option<T>> {
        if !self.has(section, prefix)? {
            return Ok(None);
        }
        self.message.begin(self.lines.key());
        self.next_fragment()?;
        let value = T::unpack(self)?;
        ensure!(self.message.is_used_up(), damaged());
        Ok(Some(value))
    }

    /// Unpacks a message that has to be there.
    pub fn expect<T: Packed>(&mut self, section: Section) -> Result<T> {
        Ok(self.take(section)?.ok_or_else(damaged)?)
    }

    /// As [`Reader::take_under`], but leaves the unpacking to another thread.
    fn take_sealed(&mut self, section: Section, prefix: &str) -> Result<Option<Sealed>> {
        if !self.has(section, prefix)? {
            return Ok(None);
        }
        let mut sealed = Sealed::default();
        sealed.message.begin(self.lines.key());
        while sealed.ends.is_empty() || sealed.message.is_continued_by(self.lines.key()) {
            sealed.lines.extend_from_slice(self.lines.line());
            sealed.ends.push(sealed.lines.len());
            self.advance()?;
        }
        Ok(Some(sealed))
    }

    /// Passes over the current block's next messages in `section` whose paths start with `prefix`.
    pub fn skip(&mut self, section: Section, prefix: &str) -> Result<()> {
        while self.has(section, prefix)? {
            self.advance()?;
        }
        Ok(())
    }

    /// As [`Reader::skip`], but passes them on.
    pub fn forward(&mut self, section: Section, prefix: &str, out: &mut Writer) -> Result<()> {
        while self.has(section, prefix)? {
            out.forward(self.lines.line())?;
            self.advance()?;
        }
        Ok(())
    }

    /// Passes on the whole input.
    pub fn forward_all(&mut self, out: &mut Writer) -> Result<()> {
        self.start()?;
        while !self.lines.key().is_empty() {
            out.forward(self.lines.line())?;
            self.advance()?;
        }
        Ok(())
    }

    /// Verifies the checksum of every remaining record.
    pub fn verify_all(&mut self) -> Result<()> {
        let mut fragment = Vec::new();
        self.start()?;
        while let key @ [_, ..] = self.lines.key() {
            decode_fragment(key, &self.lines.line()[key.len() + 1..], &mut fragment)?;
            self.advance()?;
        }
        Ok(())
    }

    fn next_fragment(&mut self) -> Result<()> {
        self.message.decode(self.lines.line())?;
        self.advance()
    }

    /// Unpacks the current block's next messages in `section` whose paths start with `prefix`, and has `work` done on
    /// each, on all threads. The results go to `sink` in order.
    pub fn for_each<T: Packed, R: Send>(
        &mut self,
        (section, prefix): (Section, &str),
        work: impl Fn(T) -> Result<R> + Sync,
        mut sink: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        // Waking the threads costs more than a few small messages do.
        while self.has(section, prefix)? && self.lines.line().len() < SMALL_RECORD_BYTES {
            sink(work(self.expect(section)?)?)?;
        }
        if self.has(section, prefix)? {
            let next = |(): &mut ()| self.take_sealed(section, prefix);
            pipeline(|| (), next, |(), sealed: Sealed| work(sealed.unpack()?), sink)?;
        }
        Ok(())
    }
}

impl Source for Reader {
    fn get_bytes(&mut self, mut bytes: &mut [u8]) -> Result<()> {
        while !self.message.fill(&mut bytes) {
            self.next_fragment()?;
        }
        Ok(())
    }
}

/// A message's records, still encoded.
#[derive(Default)]
struct Sealed {
    lines: Vec<u8>,
    ends: Vec<usize>,
    decoded: usize,
    message: Message,
}

impl Sealed {
    fn unpack<T: Packed>(mut self) -> Result<T> {
        let value = T::unpack(&mut self)?;
        ensure!(self.message.is_used_up(), damaged());
        Ok(value)
    }
}

impl Source for Sealed {
    fn get_bytes(&mut self, mut bytes: &mut [u8]) -> Result<()> {
        while !self.message.fill(&mut bytes) {
            let start = self.decoded.checked_sub(1).map_or(0, |last| self.ends[last]);
            self.message.decode(&self.lines[start..*self.ends.get(self.decoded).ok_or_else(damaged)?])?;
            self.decoded += 1;
        }
        Ok(())
    }
}
