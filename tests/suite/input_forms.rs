//! Any graph, written in any supported form, reads back the same; and no bytes at all crash the reader.

use std::io::Write;

use clap::Parser;
use fastrand::Rng;
use hoprank::formats::Piped;
use hoprank::jobs::recommend::bare::{Map1, map1};
use itertools::Itertools;

use crate::graphs::{self, Edge};

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Runs the bare mapper in this process, which is fast enough for thousands of files.
fn read(file: &[u8], options: &[&str]) -> anyhow::Result<Vec<Edge>> {
    let mut out = Vec::new();
    map1(
        Map1::parse_from(["deg2-map1"].iter().chain(options)),
        Piped { stream: Box::new(file), split_start: None },
        &mut out,
    )?;
    let link = |line: &str| line.split('\t').map(String::from).collect_tuple().unwrap();
    Ok(String::from_utf8_lossy(&out).split_terminator('\n').step_by(2).map(link).sorted().collect())
}

fn as_table(rng: &mut Rng, edges: &[Edge]) -> Vec<String> {
    let separator = pick(rng, &[",", "\t", " ", "   ", ";", "|", "\x01", "，", ", "]);
    let (has_header, quoted) = (rng.bool(), rng.u8(..4) == 0);
    let (source, target) =
        pick(rng, &[("source", "target"), ("FROM", "TO"), ("Src_Id", "Dst_Id"), ("FromNodeId", "ToNodeId")]);
    let mut columns = vec![0, 1];
    columns.extend(rng.bool().then_some(2));
    if has_header {
        columns.extend(rng.bool().then_some(3));
        rng.shuffle(&mut columns);
    }
    let row = |cells: [&str; 4]| {
        columns
            .iter()
            .map(|&column| if quoted { format!("\"{}\"", cells[column]) } else { cells[column].into() })
            .join(separator)
    };
    let mut lines = Vec::new();
    if has_header {
        lines.extend(rng.bool().then(|| "Export".to_owned()));
        lines.push(row([source, target, "weight", "id"]));
    }
    lines.extend(edges.iter().enumerate().map(|(index, (a, b))| row([a, b, "0.25", &index.to_string()])));
    lines
}

fn as_adjacency(rng: &mut Rng, edges: &[Edge]) -> Vec<String> {
    let styles =
        [("\t", ","), (":", ","), (": ", " "), (" ", " "), (",", ","), ("\t", "\t"), ("\t", " "), (" -> ", ", ")];
    let (first, between) = pick(rng, &styles);
    let rows = edges.iter().cloned().into_group_map().into_iter().sorted();
    rows.map(|(source, targets)| format!("{source}{first}{}", targets.join(between))).collect()
}

fn as_file(rng: &mut Rng, edges: &[Edge]) -> Vec<u8> {
    // A short list like `1 2 n3` is rightly read as a link with a label.
    let is_mixed = !graphs::nodes(edges).iter().map(|id| id.starts_with('n')).all_equal();
    let may_be_lists = !is_mixed || edges.len() >= 30;
    let mut lines = if rng.u8(..3) == 0 && may_be_lists { as_adjacency(rng, edges) } else { as_table(rng, edges) };
    for _ in 0..rng.usize(..4) {
        lines.insert(rng.usize(..=lines.len()), pick(rng, &["", "# a note, of sorts", "% 12 34", "  "]).into());
    }
    let end = pick(rng, &["\n", "\r\n", "\r"]);
    let text = lines.join(end) + pick(rng, &[end, ""]);
    let marked = || ["\u{feff}", &text].concat();
    let bytes: Vec<u8> = match rng.u8(..6) {
        0 => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
        1 => marked().encode_utf16().flat_map(u16::to_be_bytes).collect(),
        2 => marked().into(),
        _ => text.into(),
    };
    // Two members, as `cat a.gz b.gz` makes.
    let (codec, members) = (rng.u8(..8), <[&[u8]; 2]>::from(bytes.split_at(rng.usize(..=bytes.len()))));
    members.into_iter().flat_map(|member| compress(codec, member)).collect()
}

fn compress(codec: u8, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    match codec {
        0 => flate2::write::GzEncoder::new(&mut out, flate2::Compression::fast()).write_all(bytes).unwrap(),
        1 => bzip2::write::BzEncoder::new(&mut out, bzip2::Compression::fast()).write_all(bytes).unwrap(),
        2 => zstd::stream::copy_encode(bytes, &mut out, 1).unwrap(),
        _ => out.extend(bytes),
    }
    out
}

/// Whether `options`, with more that the refusals name, read `file` as `edges`.
fn advice_works(file: &[u8], options: &[&str], edges: &[Edge]) -> bool {
    const ANSWERS: [&str; 6] =
        ["--format edges", "--format adjacency", "--header", "--no-header", "--any-ids", "--delimiter space"];
    let message = match read(file, options) {
        Ok(read) => return read == edges,
        Err(error) => format!("{error:#}"),
    };
    let answers = ANSWERS.iter().map(|answer| answer.split(' ').collect_vec());
    let mut named = answers.filter(|answer| message.contains(answer[0]) && !options.contains(&answer[0]));
    named.any(|answer| advice_works(file, &[options, &answer].concat(), edges))
}

/// Set HOPRANK_FUZZ_ROUNDS for a longer run.
pub fn rounds(usual: u64) -> u64 {
    std::env::var("HOPRANK_FUZZ_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

#[test]
fn any_form_reads_back_the_same_or_names_an_option_that_does() {
    let (rounds, mut refused) = (rounds(4000), 0);
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let edges: Vec<Edge> = graphs::small(rng).into_iter().filter(|(a, b)| a != b).unique().sorted().collect();
        let file = as_file(rng, &edges);
        let shown = String::from_utf8_lossy(&file);
        match read(&file, &[]) {
            Ok(read) => assert_eq!(read, edges, "seed {seed}: {shown:?}"),
            Err(error) => {
                assert!(advice_works(&file, &[], &edges), "seed {seed}: {error:#}: {shown:?}");
                assert!(edges.len() < 50, "seed {seed}: {} edges leave no doubt, but: {error:#}", edges.len());
                refused += 1;
            }
        }
    }
    assert!(refused < rounds / 25, "{refused} files were refused");
}

#[test]
fn mangled_files_are_read_or_refused_but_never_crash() {
    const SCRAPS: [&[u8]; 16] = [
        b"\"",
        b",",
        b"\t",
        b" ",
        b"\n",
        b"\r",
        b"#",
        b"%",
        b":",
        b"[",
        b"\0",
        b"\xff",
        b"2147483648",
        b"sep=",
        b"source,target\n",
        b"%%MatrixMarket matrix coordinate real general\n",
    ];
    let mut outcomes = [0, 0];
    for seed in 0..rounds(8000) {
        let rng = &mut Rng::with_seed(seed);
        let edges = graphs::small(rng);
        let mut file = as_file(rng, &edges[..edges.len().min(1 + seed as usize % 12)]);
        for _ in 0..rng.usize(1..8) {
            let start = rng.usize(..=file.len());
            let end = file.len().min(start + rng.usize(..3));
            file.splice(start..end, pick(rng, &SCRAPS).iter().copied().take(rng.usize(..60)));
        }
        let result = read(&file, &[]);
        assert!(result.iter().flatten().all(|(a, b)| !a.is_empty() && !b.is_empty()), "seed {seed}");
        outcomes[usize::from(result.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
