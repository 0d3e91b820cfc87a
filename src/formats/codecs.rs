//! Compression, known by a file's first bytes and never by its name.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use flate2::{Decompress, FlushDecompress, Status};

use super::Stream;

/// Enough of a file to tell a zlib stream from text that starts like one.
const PROBE_BYTES: usize = 512;
/// Hadoop writes chunks of 256 KiB by default, so a length beyond this is no length.
const MAX_CHUNK_BYTES: usize = 16 << 20;

/// The usual extension of the compression of `raw`, empty for none, and its bytes with that undone.
pub fn decompress(raw: Stream, max_window_bytes: usize) -> io::Result<(&'static str, Stream)> {
    let (first, raw) = peek(raw, PROBE_BYTES)?;
    Ok(match first[..] {
        [0x1f, 0x8b, ..] => (".gz", Box::new(flate2::read::MultiGzDecoder::new(raw))),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => {
            (".bz2", Box::new(bzip2::read::MultiBzDecoder::new(raw)))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(raw)?;
            decoder.window_log_max(max_window_bytes.ilog2().min(31))?;
            (".zst", Box::new(decoder))
        }
        [b'x', ..] if is_zlib(&first) => (".deflate", Box::new(Zlib::new(raw))),
        // An empty part, from either codec.
        [0, 0, 0, 0] => (".snappy", Box::new(io::empty())),
        [0, _, _, _, a, b, c, d, _, ..] => return Blocks::detect(raw, u32::from_be_bytes([a, b, c, d]) as usize),
        _ => ("", raw),
    })
}

/// The first `count` bytes of `stream`, and the whole stream again.
pub fn peek(mut stream: Stream, count: usize) -> io::Result<(Vec<u8>, Stream)> {
    let mut first = Vec::new();
    stream.by_ref().take(count as u64).read_to_end(&mut first)?;
    Ok((first.clone(), Box::new(Cursor::new(first).chain(stream))))
}

/// zlib's header is only two bytes, and `x^` is one.
fn is_zlib(first: &[u8]) -> bool {
    let is_binary = first.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    let inflated = Decompress::new(true).decompress(first, &mut [0; 16 * PROBE_BYTES], FlushDecompress::None);
    is_binary && matches!(inflated, Ok(Status::Ok | Status::StreamEnd))
}

/// One zlib stream or several, as Hadoop's default codec writes them.
struct Zlib<'a> {
    input: BufReader<Stream<'a>>,
    state: Decompress,
}

impl<'a> Zlib<'a> {
    fn new(raw: Stream<'a>) -> Self {
        Zlib { input: BufReader::with_capacity(64 << 10, raw), state: Decompress::new(true) }
    }
}

impl Read for Zlib<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (input, taken, given) = (self.input.fill_buf()?, self.state.total_in(), self.state.total_out());
            let is_at_end = input.is_empty();
            if buffer.is_empty() || (is_at_end && taken == 0) {
                return Ok(0);
            }
            let status = self.state.decompress(input, buffer, FlushDecompress::None)?;
            self.input.consume((self.state.total_in() - taken) as usize);
            let read = (self.state.total_out() - given) as usize;
            if status == Status::StreamEnd {
                self.state.reset(true);
            } else if read == 0 && is_at_end {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            if read > 0 {
                return Ok(read);
            }
        }
    }
}

/// Decodes one chunk into a buffer, and returns its length.
type Expand = fn(&[u8], &mut [u8]) -> io::Result<usize>;

const BLOCK_CODECS: [(&str, Expand); 2] = [
    (".snappy", |chunk, text| snap::raw::Decoder::new().decompress(chunk, text).map_err(io::Error::other)),
    (".lz4", |chunk, text| lz4_flex::block::decompress_into(chunk, text).map_err(io::Error::other)),
];

/// Hadoop's framing for Snappy and LZ4. A block is the length of its text, and then chunks, each after its own length.
struct Blocks<'a> {
    input: BufReader<Stream<'a>>,
    expand: Expand,
    /// Bytes of the current block's text that are still to be decoded.
    owed: usize,
    chunk: Vec<u8>,
    text: Cursor<Vec<u8>>,
}

impl<'a> Blocks<'a> {
    fn new(raw: Stream<'a>, expand: Expand) -> Self {
        Blocks { input: BufReader::new(raw), expand, owed: 0, chunk: Vec::new(), text: Cursor::default() }
    }

    /// The framing names no codec, so the one that decodes the first chunk is taken.
    fn detect(raw: Stream<'a>, chunk_bytes: usize) -> io::Result<(&'static str, Stream<'a>)> {
        let (first, raw) = peek(raw, 8 + chunk_bytes.min(MAX_CHUNK_BYTES))?;
        let decodes = |expand| matches!(Blocks::new(Box::new(&first[..]), expand).read(&mut [0]), Ok(1));
        Ok(match BLOCK_CODECS.into_iter().find(|&(_, expand)| decodes(expand)) {
            Some((extension, expand)) => (extension, Box::new(Blocks::new(raw, expand))),
            None => ("", raw),
        })
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.input.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    /// False at the end of the input.
    fn next_chunk(&mut self) -> io::Result<bool> {
        while self.owed == 0 {
            if self.input.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.owed = self.length()?;
        }
        let length = self.length()?;
        if !(1..=MAX_CHUNK_BYTES).contains(&length) {
            return Err(io::Error::other("a chunk has an impossible length"));
        }
        self.chunk.resize(length, 0);
        self.input.read_exact(&mut self.chunk)?;
        let text = self.text.get_mut();
        text.resize(self.owed.min(MAX_CHUNK_BYTES), 0);
        let decoded = (self.expand)(&self.chunk, text)?;
        text.truncate(decoded);
        self.text.set_position(0);
        self.owed -= decoded;
        Ok(true)
    }
}

impl Read for Blocks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() && self.next_chunk()? {}
        self.text.read(buffer)
    }
}
