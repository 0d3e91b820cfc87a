//! From a path to text: folders of part files, compression and byte-order marks.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::codecs::{decompress, peek};

pub type Stream<'a> = Box<dyn Read + Send + 'a>;

/// How a file's bytes stand to its text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Packing {
    /// The usual extension of its compression; empty for none.
    pub extension: &'static str,
    pub utf16: bool,
    pub utf8_mark: bool,
}

impl Packing {
    pub fn is_compressed(&self) -> bool {
        !self.extension.is_empty()
    }

    /// Whether the stored bytes are the text, so that a reader may start anywhere in them.
    pub fn is_plain(&self) -> bool {
        !self.is_compressed() && !self.utf16
    }
}

/// Whether Spark would skip this name in a directory. `_day=1` is a partition, and `_$folder$` marks a directory on S3.
pub fn is_hidden(name: &[u8]) -> bool {
    name.starts_with(b".") || (name.starts_with(b"_") && !name.contains(&b'=')) || name.ends_with(b"_$folder$")
}

/// `path` itself, or the files in and under it in order of name, less the hidden ones.
pub fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    let named = || path.display().to_string();
    if !fs::metadata(path).with_context(named)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut entries: Vec<_> = fs::read_dir(path).and_then(Iterator::collect).with_context(named)?;
    entries.retain(|entry: &fs::DirEntry| !is_hidden(entry.file_name().as_encoded_bytes()));
    entries.sort_by_key(fs::DirEntry::file_name);
    let nested: Result<Vec<_>> = entries.iter().map(|entry| files_under(&entry.path())).collect();
    Ok(nested?.concat())
}

/// Undoes compression, which is known by its first bytes, and UTF-16, which is known by its mark.
/// A zstd window may take twice `max_unit_bytes`.
pub fn decode(raw: Stream, max_unit_bytes: usize) -> io::Result<(Stream, Packing)> {
    let (extension, bytes) = decompress(raw, max_unit_bytes.saturating_mul(2))?;
    let bytes = if extension.is_empty() { bytes } else { Box::new(Archive(bytes)) };
    let (mark, bytes) = peek(bytes, 3)?;
    let utf16 = matches!(mark[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok((Box::new(text), Packing { extension, utf16, utf8_mark: mark.starts_with(b"\xef\xbb\xbf") }))
}

/// One stream after another. Each is opened when it is reached, since there may be more than file descriptors.
pub fn concatenate(streams: impl Iterator<Item = io::Result<Stream<'static>>> + Send + 'static) -> Stream<'static> {
    Box::new(Concatenated { streams, open: Box::new(io::empty()) })
}

struct Concatenated<I> {
    streams: I,
    open: Stream<'static>,
}

impl<I: Iterator<Item = io::Result<Stream<'static>>>> Read for Concatenated<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.open.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let Some(next) = self.streams.next() else { return Ok(0) };
            self.open = next?;
        }
    }
}

/// The failure of whatever brings a file's bytes, which says nothing about the file.
pub fn transport_error(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::ConnectionAborted, message)
}

fn is_systemic(error: &io::Error) -> bool {
    error.raw_os_error().is_some()
        || matches!(error.kind(), io::ErrorKind::ConnectionAborted | io::ErrorKind::OutOfMemory)
}

/// A decoder whose own errors say that the archive is at fault.
struct Archive<'a>(Stream<'a>);

impl Read for Archive<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let damage = match error.kind() {
                _ if is_systemic(&error) => return error,
                _ if error.to_string().contains("requires too much memory") => {
                    let advice = "raise --memory, or compress it without --long";
                    let message = format!("its zstd window is larger than a quarter of --memory; {advice}");
                    return io::Error::new(io::ErrorKind::OutOfMemory, message);
                }
                io::ErrorKind::UnexpectedEof => "cut short",
                _ => "corrupt",
            };
            io::Error::new(io::ErrorKind::InvalidData, format!("the archive is {damage}: {error}"))
        })
    }
}

/// Names the file in an error from reading it. Unless the system failed, it is bad input, which no retry will cure.
pub fn unreadable(name: &str, error: impl Into<Error>) -> Error {
    let error = error.into();
    match error.downcast_ref().is_some_and(is_systemic) {
        true => error.context(name.to_owned()),
        false => anyhow!("{name}: {error:#}"),
    }
}

/// Reads to the end of an archive's text. A corrupt one yields garbage long before its checksum fails, so no line of it
/// is blamed until this has passed.
pub fn check_archive(name: &str, mut text: impl Read) -> Result<()> {
    io::copy(&mut text, &mut io::sink()).map(drop).map_err(|error| unreadable(name, error))
}

/// Copies `stream` to a file that has no name, and opens it at its start. Parquet is read from its end, which a stream does not allow.
pub fn spool(mut stream: Stream, folder: &Path) -> io::Result<File> {
    let mut copy = io::BufWriter::with_capacity(256 << 10, tempfile::tempfile_in(folder)?);
    io::copy(&mut stream, &mut copy)?;
    copy.rewind()?;
    Ok(copy.into_inner()?)
}
