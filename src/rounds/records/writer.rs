//! Writes block-grain messages as lines of `key⇥base64(fragment, checksum)`.

use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result};
use base64_simd::STANDARD_NO_PAD as BASE64;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::Packed;
use super::key::{FRAGMENT_DIGITS, Section, token};
use crate::rounds::plan::Plan;
use crate::rounds::process::destination;

/// Large enough for Hadoop to move at full speed, small enough for any JVM heap.
const FRAGMENT_BYTES: usize = 48 << 10;
const CHECKSUM_BYTES: usize = 8;
const FLUSH_BYTES: usize = 256 << 10;

pub struct Writer {
    /// None for a [`Writer::draft`].
    out: Option<Box<dyn Write + Send>>,
    blocks: u32,
    longest_record: Option<usize>,
    lines: Vec<u8>,
    key: Vec<u8>,
    fragment: Vec<u8>,
    fragments: u32,
    /// The most bytes in one fragment of the current message.
    limit: usize,
    written: Written,
}

#[derive(Clone, Copy, Default)]
pub struct Written {
    pub records: usize,
    pub bytes: usize,
}

impl Writer {
    pub fn new(out: Box<dyn Write + Send>, plan: &Plan) -> Self {
        Writer { out: Some(out), ..Writer::draft(plan) }
    }

    /// A writer that keeps its records, so that any thread may encode some for [`Writer::append`].
    pub fn draft(plan: &Plan) -> Self {
        let (lines, key, fragment, written) = Default::default();
        let (blocks, longest_record) = (plan.blocks(), plan.longest_record);
        Writer { out: None, blocks, longest_record, lines, key, fragment, fragments: 0, limit: 0, written }
    }

    pub fn append(&mut self, draft: Writer) -> Result<()> {
        self.written.records += draft.written.records;
        self.write(&draft.lines)
    }

    /// Makes sure that `block`'s reducer has a record: Hadoop discards the output of one that had none.
    pub fn greet(&mut self, block: u32) -> Result<()> {
        self.send(block, Section::Hello, "", &())
    }

    /// Sends `value` to `block`. No other task may use the same block, section and path, and paths of one section
    /// must not be prefixes of one another.
    pub fn send(&mut self, block: u32, section: Section, path: impl Display, value: &impl Packed) -> Result<()> {
        self.begin(block, section, path)?;
        value.pack(self)?;
        self.emit()
    }

    /// Sends a small `value` from a task that has no number to make a path from, as the mapper of an input split.
    /// Its content ends its path, so that arrival order is still fixed. Another task may send the same message, whose
    /// fragments would mingle with these, so it stays on one line unless this is the only mapper.
    pub fn send_unnumbered(
        &mut self,
        block: u32,
        section: Section,
        prefix: impl Display,
        value: &impl Packed,
    ) -> Result<()> {
        self.limit = usize::MAX;
        value.pack(self)?;
        let hash = xxh3_128(&self.fragment);
        if self.longest_record.is_none() {
            self.begin(block, section, format_args!("{prefix}{hash:032x}"))?;
        } else {
            static SENT: AtomicU64 = AtomicU64::new(0);
            let (content, hash) = (std::mem::take(&mut self.fragment), hash as u64);
            self.begin(block, section, format_args!("{prefix}{hash:016x}{:x}.", SENT.fetch_add(1, Relaxed)))?;
            self.put_bytes(&content)?;
        }
        self.emit()
    }

    fn begin(&mut self, block: u32, section: Section, path: impl Display) -> Result<()> {
        self.key.clear();
        self.key.extend(token(block, self.blocks));
        self.key.push(section as u8);
        self.fragments = 0;
        write!(self.key, "{path}")?;
        let beside_value = self.key.len() + FRAGMENT_DIGITS + b"\t\n".len();
        self.limit = self.longest_record.map_or(FRAGMENT_BYTES, |line| (line - beside_value) / 4 * 3 - CHECKSUM_BYTES);
        Ok(())
    }

    pub(super) fn put_bytes(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            if self.fragment.len() == self.limit {
                self.emit()?;
            }
            let (now, later) = bytes.split_at(bytes.len().min(self.limit - self.fragment.len()));
            self.fragment.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    fn emit(&mut self) -> Result<()> {
        let start = self.lines.len();
        self.lines.extend_from_slice(&self.key);
        write!(self.lines, "{:0FRAGMENT_DIGITS$x}", self.fragments)?;
        let checksum = checksum(&self.lines[start..], &self.fragment);
        self.fragment.extend(checksum);
        self.lines.push(b'\t');
        BASE64.encode_append(&self.fragment, &mut self.lines);
        self.fragment.clear();
        self.fragments += 1;
        self.end_record()
    }

    /// Passes on a line as it was read.
    pub(super) fn forward(&mut self, line: &[u8]) -> Result<()> {
        self.lines.extend_from_slice(line);
        self.end_record()
    }

    fn end_record(&mut self) -> Result<()> {
        self.lines.push(b'\n');
        self.written.records += 1;
        if self.lines.len() >= FLUSH_BYTES { self.write(&[]) } else { Ok(()) }
    }

    /// Writes what is waiting, and then `more`.
    fn write(&mut self, more: &[u8]) -> Result<()> {
        let Some(out) = &mut self.out else {
            self.lines.extend_from_slice(more);
            return Ok(());
        };
        self.written.bytes += self.lines.len() + more.len();
        out.write_all(&self.lines).and_then(|()| out.write_all(more)).with_context(destination)?;
        self.lines.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Written> {
        self.write(&[])?;
        Ok(self.written)
    }
}

pub(super) fn checksum(key: &[u8], fragment: &[u8]) -> [u8; CHECKSUM_BYTES] {
    xxh3_64_with_seed(fragment, xxh3_64(key)).to_le_bytes()
}
