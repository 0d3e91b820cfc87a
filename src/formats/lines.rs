//! Node-grain records: readable tab-separated lines, keyed by their first field.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_128;

use super::open;
use super::text::{Chunks, Fault};
use crate::base::parallel::pipeline;
use crate::graph::ids::quoted;

pub const STDIN: &str = "standard input";

/// The first field of `line`, and the rest, which is empty if there is no tab.
#[inline]
pub fn cut(line: &[u8]) -> (&[u8], &[u8]) {
    match line.iter().position(|&byte| byte == b'\t') {
        Some(tab) => (&line[..tab], &line[tab + 1..]),
        None => (line, &[]),
    }
}

/// Appends one record.
#[inline]
pub fn push<const N: usize>(text: &mut Vec<u8>, fields: [&[u8]; N]) {
    for (index, field) in fields.into_iter().enumerate() {
        text.extend_from_slice(field);
        text.push(if index + 1 == N { b'\n' } else { b'\t' });
    }
}

/// Writes out `text` once it is large.
#[inline]
pub fn spill(text: &mut Vec<u8>, out: &mut impl Write) -> Result<()> {
    if text.len() >= 256 << 10 {
        out.write_all(text)?;
        text.clear();
    }
    Ok(())
}

/// Calls `visit` on each line of `chunk` that is not blank. Returns how many lines there were.
#[inline]
pub fn visit_lines(chunk: &[u8], mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<u64, Fault> {
    let (mut start, mut count) = (0, 0);
    for end in memchr::memchr_iter(b'\n', chunk) {
        let line = chunk[start..end].strip_suffix(b"\r").unwrap_or(&chunk[start..end]);
        if !line.is_empty() {
            visit(line).map_err(|cause| Fault::new(count, line, cause))?;
        }
        (start, count) = (end + 1, count + 1);
    }
    Ok(count)
}

/// Calls `visit` on each record of `input`, in order. An error gains the name, number and text of its line.
#[inline]
pub fn for_each(name: &str, input: impl Read, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut chunks, mut chunk, mut lines) = (Chunks::of_records(input), Vec::new(), 0);
    while chunks.fill(&mut chunk).with_context(|| name.to_owned())? {
        lines += visit_lines(&chunk, &mut visit).map_err(|fault| fault.at(name, lines))?;
    }
    Ok(())
}

/// Works on chunks of records with all threads, and hands the results to `sink` in order.
pub fn for_each_chunk<R: Default + Send>(
    input: impl Read + Send,
    visit: impl Fn(&mut R, &[u8]) -> Result<()> + Sync,
    mut sink: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    let (mut chunks, mut lines) = (Chunks::of_records(input), 0);
    let next = |chunk: &mut Vec<u8>| Ok(chunks.fill(chunk).context(STDIN)?.then_some(()));
    let work = |chunk: &mut Vec<u8>, ()| {
        let mut result = R::default();
        Ok(visit_lines(chunk, |line| visit(&mut result, line)).map(|count| (count, result)))
    };
    let deliver = |worked: Result<(u64, R), Fault>| {
        let (count, result) = worked.map_err(|fault| fault.at(STDIN, lines))?;
        lines += count;
        sink(result)
    };
    pipeline(Vec::new, next, work, deliver).map(drop)
}

/// Calls `visit` on each record of a side file, or of a folder of part files.
pub fn for_each_in(path: &Path, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    for file in open::files_under(path)? {
        let name = file.display().to_string();
        for_each(
            &name,
            std::fs::File::open(&file)
                .and_then(|it| open::decode(Box::new(it), usize::MAX))
                .with_context(|| name.clone())?
                .0,
            &mut visit,
        )?;
    }
    Ok(())
}

pub fn parse_float(field: &[u8], what: &str) -> Result<f64> {
    let value = fast_float2::parse(field).ok().filter(|value| (0.0..=2.0).contains(value));
    value.ok_or_else(|| anyhow!("expected {what} between 0 and 1"))
}

/// Follows a reducer's keys. They may come in any order, but all lines of one key must come together.
#[derive(Default)]
pub struct Groups {
    pub key: Vec<u8>,
    seen: HashSet<u128>,
}

impl Groups {
    /// Moves on to a key that differs from the current one.
    pub fn enter(&mut self, key: &[u8]) -> Result<()> {
        let fresh = self.seen.insert(xxh3_128(key));
        ensure!(fresh, "the key {} came back after other keys; shuffle with `LC_ALL=C sort`", quoted(key));
        key.clone_into(&mut self.key);
        Ok(())
    }
}
