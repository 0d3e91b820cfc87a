//! Decides how each text file of a table is read, and checks that the graph's files hold the same kind of rows.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Error, Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use super::chunks::line_at;
use super::head::Head;
use super::layout::Shape;
use super::parse::Parser;
use super::sniff::{self, Detected};
use crate::formats::bind::FEW_ROWS;
use crate::formats::convert::IdRule;
use crate::formats::examine::{Examined, Examiner};
use crate::formats::open::{check_archive, unreadable};
use crate::formats::{Batch, Decoder, Layout, Stream, decode};

/// Opening a remote file takes a second, so beyond this many in a table, a file's reader checks its head.
const REMOTE_DETECTIONS: usize = 2;
/// Detection takes a millisecond. Beyond this many files, a local one is first tried with the layout of an earlier one.
const FULL_DETECTIONS: usize = 16;
/// How much of an archive's text is checked for corruption before its head is blamed: a few seconds' worth.
const MAX_CHECKED_BYTES: u64 = 1 << 30;

/// A file whose head has been read.
struct Part {
    examined: Examined,
    row_count: usize,
    has_named_pair: bool,
    /// Its head has no bad line, not even a skipped one.
    is_clean: bool,
    /// In the head. It counts only once the layout is final.
    bad_line: Option<Error>,
}

impl Part {
    fn get_layout(&self) -> &super::Layout {
        self.examined.input.text_layout()
    }
}

/// Those of `files` that have rows. Each is passed to `visit_head` with the rows at its head, if it is among the first.
pub fn examine(examiner: &Examiner, files: &[usize], visit_head: &mut dyn FnMut(&Batch)) -> Result<Vec<Examined>> {
    let (mut parts, mut inferred, mut failures, mut deferred) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let detect = |head: &Head| sniff::detect(head, examiner.context);
    for &file in files {
        if let Some(examined) = examiner.infer_from_siblings(&parts, file) {
            inferred.push(examined);
        } else if parts.len() >= FULL_DETECTIONS && examiner.files[file].is_local {
            deferred.push(file);
        } else {
            let outcome = examiner.inspect(file, visit_head, detect);
            outcome.map_or_else(|error| failures.push((file, error)), |part| parts.extend(part));
        }
    }
    let usual = parts.iter().max_by_key(|part| part.row_count).map(|part| part.examined.input.clone());
    let inspect = |&file: &usize| {
        let is_usual =
            |it: &Part| it.is_clean && usual.as_ref().is_some_and(|usual| usual.layout == it.examined.input.layout);
        let quick = examiner.inspect(file, &mut |_| (), |head| detect(&head.shortened(2 * FEW_ROWS)));
        let quick = quick.ok().filter(|part| part.as_ref().is_some_and(is_usual));
        quick.map_or_else(|| examiner.inspect(file, &mut |_| (), detect).map_err(|error| (file, error)), Ok)
    };
    for outcome in deferred.par_iter().map(inspect).collect::<Vec<_>>() {
        outcome.map_or_else(|failure| failures.push(failure), |part| parts.extend(part));
    }

    // A small part says little alone, so it is read like the file that says the most.
    let model = parts.iter().max_by_key(|it| (it.get_layout().is_adjacency(), it.examined.input.bytes));
    let Some(model) = model.map(|model| model.examined.input.clone()) else {
        let first = failures.into_iter().next();
        return first.map_or(Ok(Vec::new()), |(file, error)| Err(examiner.explain_error(file, error)));
    };
    let detect_like_model = |head: &Head| sniff::detect_like(head, &model, examiner.context);
    let inspect_like_model = |file| examiner.inspect(file, &mut |_| (), detect_like_model).ok()?;
    for part in parts.iter_mut().filter(|part| may_be_short_lists(part.get_layout(), model.text_layout())) {
        inspect_like_model(part.examined.file).into_iter().for_each(|lists| *part = lists);
    }
    for (file, error) in failures {
        parts.push(inspect_like_model(file).ok_or_else(|| examiner.explain_error(file, error))?);
    }
    parts.sort_by_key(|part| part.examined.file);
    check_alike(&mut parts, examiner.context.spec.options.columns.is_none())?;
    for Part { examined, bad_line, .. } in parts {
        bad_line.map_or(Ok(()), |error| Err(examiner.explain_error(examined.file, error)))?;
        inferred.push(examined);
    }
    Ok(inferred.into_iter().sorted_by_key(|examined| examined.file).collect())
}

impl Examiner<'_> {
    /// Reads the head of a file, has `detect` decide its layout, and passes its rows to `visit_head`.
    fn inspect(
        &self,
        file: usize,
        visit_head: &mut dyn FnMut(&Batch),
        detect: impl Fn(&Head) -> Result<Option<Detected>>,
    ) -> Result<Option<Part>> {
        let (listed, consumed) = (&self.files[file], AtomicU64::new(0));
        let read_head = || {
            let (text, packing) =
                decode(Box::new(Counted { stream: self.open(file)?, bytes: &consumed }), self.options.max_unit_bytes)?;
            let (head, rest) = Head::read(text, self.context.spec.options.skip_lines)?;
            let mut text_bytes = listed.bytes as f64;
            if !head.complete && !packing.is_plain() {
                // Decoders read ahead, so the head alone says too little about the ratio.
                let more = io::copy(&mut rest.take(2 << 20), &mut io::sink())?;
                text_bytes *=
                    (head.skipped_bytes + head.text.len() as u64 + more) as f64 / consumed.load(Relaxed) as f64;
            }
            let scale =
                if head.complete { 1.0 } else { (text_bytes - head.skipped_bytes as f64) / head.text.len() as f64 };
            anyhow::Ok((head, packing, scale.max(1.0)))
        };
        let (head, packing, scale) = read_head().map_err(|error| unreadable(&listed.name, error))?;
        let detected = detect(&head).map_err(|error| error.context(listed.name.clone()))?;
        let Some(Detected { layout, binding, row_count, has_named_pair }) = detected else { return Ok(None) };

        // A bad line found here spares a cluster a job.
        let (mut text, mut batch) = (Vec::new(), Batch::default());
        layout.joined(Box::new(&head.text[..])).read_to_end(&mut text)?;
        if !head.complete {
            text.truncate(memchr::memrchr2(b'\n', b'\r', &text).map_or(0, |end| end + 1));
        }
        let start = (head.skipped..layout.preamble.lines()).fold(0, |start, _| line_at(&text, start).1);
        let parsed = Parser::new(&layout, &binding, &listed.partitions, true).parse(&text[start..], &mut batch);
        visit_head(&batch);
        let is_clean = parsed.as_ref().is_ok_and(|stats| stats.skipped == 0);
        let bad_line = parsed.err().map(|fault| fault.at(&listed.name, layout.preamble.lines() as u64));
        let examined = self.describe(
            file,
            Arc::new(Layout { decoder: Decoder::Text(layout), binding }),
            batch.pairs.len() as f64 * scale,
        );
        Ok(Some(Part { examined: Examined { packing, ..examined }, row_count, has_named_pair, is_clean, bad_line }))
    }

    /// `error`, unless the file is a corrupt archive, which would explain it.
    fn explain_error(&self, file: usize, error: Error) -> Error {
        match self.open(file).and_then(|stream| Ok(decode(stream, self.options.max_unit_bytes)?)) {
            Ok((text, packing)) if packing.is_compressed() => {
                check_archive(&self.files[file].name, text.take(MAX_CHECKED_BYTES)).err().unwrap_or(error)
            }
            _ => error,
        }
    }

    /// The layout that a remote file of the graph may take from its siblings, without being opened.
    fn infer_from_siblings(&self, parts: &[Part], file: usize) -> Option<Examined> {
        let (listed, spec) = (&self.files[file], self.context.spec);
        // Only reading a file shows where its skipped lines end.
        if listed.is_local || spec.options.skip_lines > 0 || spec.is_side_file {
            return None;
        }
        let examined = parts.iter().map(|part| &part.examined);
        let siblings = examined.filter(|it| get_family(&it.input.name) == get_family(&listed.name)).collect_vec();
        let Examined { input, packing, links, .. } = siblings.get(REMOTE_DETECTIONS - 1)?;
        let mut own = self.describe(file, input.layout.clone()?, links * listed.bytes as f64 / input.bytes as f64);
        (own.packing, own.input.unseen) = (*packing, true);
        let is_usual = input.is_splittable() && input.text_layout().matrix.is_none();
        (is_usual && siblings.iter().all(|other| other.input.layout == input.layout)).then_some(own)
    }
}

/// Whether a file of two IDs a row may be a part of the adjacency list `model`.
fn may_be_short_lists(own: &super::Layout, model: &super::Layout) -> bool {
    let is_alike = model.separator == own.separator && (own.header.is_none() || own.header == model.header);
    is_alike && model.is_adjacency() && matches!(own.shape, Shape::Rows { width: Some(2) })
}

/// It is equal for the files of one table and one compression, whose partitions are like `2027/01` or `country=fr`.
fn get_family(name: &str) -> (Vec<&str>, Option<&OsStr>) {
    let directories = name.split('/').rev().skip(1).filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()));
    let stems = directories.map(|name| name.split_once('=').map_or(name, |(column, _)| column));
    (
        stems.collect(),
        Path::new(name).extension().filter(|text| text.to_string_lossy().starts_with(char::is_alphabetic)),
    )
}

/// Compares each part with the one that is surest to hold edges, and holds it to that one's integers.
fn check_alike(parts: &mut [Part], is_bound_by_header: bool) -> Result<()> {
    let get_rules = |part: &Part| part.examined.input.layout().binding.rules;
    let has_integers = |part: &Part| get_rules(part) == [IdRule::Integers; 2];
    let Some(model) = parts.iter().max_by_key(|it| (it.has_named_pair, has_integers(it), it.row_count)) else {
        return Ok(());
    };
    let describe =
        |Part { examined: Examined { input, .. }, .. }: &Part| format!("{} ({})", input.name, input.describe());
    // After `split`, only the first file has the header that puts the target first.
    let reordered = parts.iter().find(|part| {
        is_bound_by_header
            && part.get_layout().header.is_some()
            && !part.examined.input.layout().binding.has_leading_ids()
    });
    for part in parts.iter() {
        let (own, usual) = (part.get_layout(), model.get_layout());
        let clashes = |(a, b)| matches!((a, b), (IdRule::Integers, IdRule::Labels | IdRule::Text | IdRule::Codes));
        let is_unexplained = |part: &Part| part.get_layout().header.is_some() && !part.has_named_pair;
        let (difference, option) = if own.is_adjacency() != usual.is_adjacency() {
            ("format", "--format")
        } else if is_bound_by_header && own.header != usual.header && (is_unexplained(part) || is_unexplained(model)) {
            ("header", if own.is_adjacency() { "--no-header --skip-lines 1" } else { "--columns by number" })
        } else if get_rules(part).into_iter().zip(get_rules(model)).any(|(a, b)| clashes((a, b)) || clashes((b, a))) {
            ("kind of ID", "--any-ids")
        } else if let Some(reordered) = reordered.filter(|_| own.header.is_none() && !part.has_named_pair) {
            bail!(
                "{} has no header, unlike {}; pass --columns by number",
                part.examined.input.name,
                describe(reordered)
            );
        } else {
            continue;
        };
        bail!(
            "{} has another {difference} than {}; name only the files of edges, or pass {option} if both are",
            describe(part),
            describe(model)
        );
    }
    if model.row_count >= FEW_ROWS && has_integers(model) {
        let others =
            parts.iter_mut().filter(|part| !has_integers(part)).flat_map(|part| &mut part.examined.input.layout);
        others.for_each(|layout| Arc::make_mut(layout).binding.rules = [IdRule::Integers; 2]);
    }
    Ok(())
}

struct Counted<'a> {
    stream: Stream<'a>,
    bytes: &'a AtomicU64,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|&read| _ = self.bytes.fetch_add(read as u64, Relaxed))
    }
}
