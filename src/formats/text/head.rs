//! The head of a file, by which all of it is judged, and the lines above its data.

use std::io::{self, BufReader, Cursor, Read};

use serde::{Deserialize, Serialize};

use super::chunks::{copy_line, line_at};
use super::layout::Comments;
use crate::formats::Stream;
use crate::formats::bind::FEW_ROWS;

const HEAD_BYTES: u64 = 128 << 10;
const MAX_HEAD_BYTES: u64 = 8 << 20;
/// The places of skipped lines go into every task's plan, so they are kept only this far into a file.
const MAX_PLACED_BYTES: u64 = 32 << 10;

pub struct Head {
    /// What follows the skipped lines.
    pub text: Vec<u8>,
    /// The file ends here.
    pub complete: bool,
    /// How many lines `--skip-lines` took.
    pub skipped: usize,
    pub skipped_bytes: u64,
    skipped_starts: Vec<u64>,
}

impl Head {
    /// Reads on past long comments and long rows, until it has some rows. Returns the rest of the stream too.
    pub fn read(stream: Stream, skip_lines: usize) -> io::Result<(Head, Stream)> {
        let mut stream = BufReader::new(stream);
        let mut head = Head { text: Vec::new(), complete: false, skipped: 0, skipped_bytes: 0, skipped_starts: vec![] };
        while head.skipped < skip_lines
            && let length @ 1.. = copy_line(&mut stream, &mut io::sink())?
        {
            if head.skipped_bytes <= MAX_PLACED_BYTES {
                head.skipped_starts.push(head.skipped_bytes);
            }
            head.skipped += 1;
            head.skipped_bytes += length;
        }
        let mut wanted = HEAD_BYTES;
        loop {
            stream.by_ref().take(wanted - head.text.len() as u64).read_to_end(&mut head.text)?;
            head.complete = (head.text.len() as u64) < wanted;
            if head.complete || head.has_some_rows() || wanted >= MAX_HEAD_BYTES {
                return Ok((head, Box::new(stream)));
            }
            wanted *= 4;
        }
    }

    fn has_some_rows(&self) -> bool {
        let lines = self.text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
        let mut rows = lines.filter(|line| !line.is_empty() && !Comments::default().is_comment(line));
        rows.nth(FEW_ROWS).is_some()
    }

    /// The head cut to about so many `lines`.
    pub fn shortened(&self, lines: usize) -> Head {
        let end = (0..lines).fold(0, |start, _| line_at(&self.text, start).1);
        let (text, skipped_starts) = (self.text[..end].to_vec(), self.skipped_starts.clone());
        Head { complete: self.complete && end == self.text.len(), text, skipped_starts, ..*self }
    }

    /// The whole file again, with its skipped lines empty.
    pub fn followed_by<'a>(&self, rest: Stream<'a>) -> Stream<'a> {
        Box::new(empty_lines(self.skipped).chain(Cursor::new(self.text.clone())).chain(rest))
    }

    /// The file's first `lines` lines as a preamble. With `multiline`, a skipped line must not open a quote.
    pub fn preamble(&self, lines: usize, multiline: bool) -> Preamble {
        let (mut preamble, offset) = if multiline || self.skipped_bytes > MAX_PLACED_BYTES {
            (Preamble { blanked: self.skipped, starts: Vec::new() }, self.skipped as u64)
        } else {
            (Preamble { blanked: 0, starts: self.skipped_starts.clone() }, self.skipped_bytes)
        };
        let mut start = 0;
        for _ in self.skipped..lines {
            preamble.starts.push(offset + start as u64);
            start = line_at(&self.text, start).1;
        }
        preamble
    }
}

/// The lines above a file's data: skipped lines, a title and a header.
///
/// A reader of a split knows its first byte but no line number, so it needs the place of each of these lines. Where
/// they are too many to list, the file is read with them blanked, which puts line n at byte n.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preamble {
    pub blanked: usize,
    /// Where each of the other lines starts, in bytes.
    starts: Vec<u64>,
}

impl Preamble {
    pub fn lines(&self) -> usize {
        self.blanked + self.starts.len()
    }

    /// How many of the lines start after the byte at `offset`.
    pub fn lines_after(&self, offset: u64) -> usize {
        self.blanked.saturating_sub(offset as usize + 1) + self.starts.iter().filter(|&&start| start > offset).count()
    }

    /// For a reader that counts the three bytes of UTF-8's mark, as Hadoop does.
    pub fn count_byte_order_mark(&mut self) {
        for start in self.starts.iter_mut().skip(1) {
            *start += 3;
        }
    }
}

/// `text` with its first `count` lines empty.
pub fn blank_lines(text: Stream, count: usize) -> io::Result<Stream> {
    let mut text = BufReader::new(text);
    for _ in 0..count {
        copy_line(&mut text, &mut io::sink())?;
    }
    Ok(Box::new(empty_lines(count).chain(text)))
}

fn empty_lines(count: usize) -> impl Read + Send {
    io::repeat(b'\n').take(count as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_at_any_byte_knows_how_much_of_the_preamble_it_holds() {
        for (skipped, end) in itertools::iproduct!([0, 3, 6000], ["\n", "\r\n", "\r"]) {
            let file = format!("{}to,from{end}1,2{end}", format!("skip me{end}").repeat(skipped));
            let (head, _) = Head::read(Box::new(file.as_bytes()), skipped).unwrap();
            let preamble = head.preamble(skipped + 1, false);
            assert_eq!(preamble.blanked > 0, skipped == 6000);
            let mut text = Vec::new();
            blank_lines(Box::new(file.as_bytes()), preamble.blanked).unwrap().read_to_end(&mut text).unwrap();
            let data = text.len() - 3 - end.len();
            for offset in (0..data).rev().take(40).chain([0]) {
                let first_line = line_at(&text, offset).1;
                let kept = (0..preamble.lines_after(offset as u64)).fold(first_line, |at, _| line_at(&text, at).1);
                assert_eq!(kept, data, "{skipped} lines ending in {end:?}, from byte {offset}");
            }
        }
    }
}
