//! Opens a Parquet file, and hands out its pages. No size that the file declares is trusted beyond `--memory`.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, ensure};
use bytes::Bytes as Buffer;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as Outcome};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use crate::base::Bytes;
use crate::base::failure::{Cause, catch_panic};
use crate::formats::ReadOptions;
use crate::require;

pub struct Table {
    file: Arc<File>,
    pub(super) bytes: u64,
    pub(super) footer: ParquetMetaData,
    /// The most bytes of one page.
    pub(super) page_limit: usize,
}

/// Runs a call into the `parquet` crate, which meets some damage with an error and some with a panic.
pub(super) fn guarded<T>(call: impl FnOnce() -> Outcome<T>) -> Result<T> {
    match catch_panic(call) {
        Some(Ok(value)) => Ok(value),
        Some(Err(ParquetError::External(cause))) => Err(match cause.downcast::<io::Error>() {
            Ok(error) if error.raw_os_error().is_some() => (*error).into(),
            Ok(error) if error.kind() == io::ErrorKind::OutOfMemory => Cause::OutOfMemory.failure(error).into(),
            Ok(error) => damaged(error),
            Err(cause) => damaged(cause),
        }),
        Some(Err(ParquetError::NYI(what))) => Err(anyhow!("hoprank cannot read this kind of Parquet: {what}")),
        Some(Err(error)) => Err(damaged(error.to_string().trim_start_matches("Parquet error: "))),
        None => Err(damaged("its data contradict themselves")),
    }
}

pub(super) fn damaged(how: impl std::fmt::Display) -> Error {
    anyhow!("the Parquet file is damaged: {how}")
}

fn too_large(what: &str, bytes: usize) -> String {
    let memory = Bytes((bytes as u64).saturating_mul(ReadOptions::UNITS_IN_MEMORY));
    format!("{what} takes {}, which needs --memory {memory}", Bytes(bytes as u64))
}

impl Table {
    pub fn open(file: File, options: &ReadOptions) -> Result<Table> {
        let (bytes, mut tail, page_limit) = (file.metadata()?.len(), [0; 8], options.max_unit_bytes);
        ensure!(bytes >= 12, "the Parquet file is cut short");
        file.read_exact_at(&mut tail, bytes - 8)?;
        let [a, b, c, d, mark @ ..] = tail;
        ensure!(&mark != b"PARE", "the Parquet file is encrypted");
        ensure!(&mark == b"PAR1", "this is not a whole Parquet file: it is cut short, or of another format");
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        let start = (bytes - 8).checked_sub(length as u64).ok_or_else(|| damaged("its footer is longer than it is"))?;
        require!(length <= page_limit, OutOfMemory, "{}", too_large("its footer", length));
        let mut footer = vec![0; length];
        file.read_exact_at(&mut footer, start)?;
        let footer = guarded(|| ParquetMetaDataReader::decode_metadata(&footer))?;
        let rows = footer.row_groups().iter().map(|group| u64::try_from(group.num_rows()).ok().map(i128::from));
        let is_consistent = rows.sum::<Option<i128>>() == Some(footer.file_metadata().num_rows().into());
        ensure!(is_consistent, damaged("its row groups do not have the rows that it declares"));
        Ok(Table { file: Arc::new(file), bytes, footer, page_limit })
    }

    pub(super) fn pages(&self, row_group: usize, column: usize) -> Result<Box<dyn PageReader>> {
        guarded(|| {
            let (group, limit) = (self.footer.row_group(row_group), self.page_limit);
            let chunk = group.column(column);
            let stored = Stored { file: self.file.clone(), bytes: self.bytes, chunk: chunk.uncompressed_size(), limit };
            let pages = SerializedPageReader::new(Arc::new(stored), chunk, group.num_rows() as usize, None)?;
            let column = chunk.column_descr();
            let min_value_bytes = if column.type_length() > 0 { column.type_length().min(4) as usize } else { 4 };
            Ok(Box::new(Pages { pages, is_list: column.max_rep_level() > 0, min_value_bytes, limit }) as _)
        })
    }
}

fn page_too_large(bytes: usize) -> io::Error {
    io::Error::new(io::ErrorKind::OutOfMemory, too_large("a page", bytes))
}

/// The file as one column chunk's reader sees it. Reads name their place, so threads can share the file.
#[derive(Clone)]
struct Stored {
    file: Arc<File>,
    bytes: u64,
    /// What all the chunk's pages come to, uncompressed.
    chunk: i64,
    limit: usize,
}

impl Length for Stored {
    fn len(&self) -> u64 {
        self.bytes
    }
}

impl ChunkReader for Stored {
    type T = BufReader<PageHeader>;

    fn get_read(&self, start: u64) -> Outcome<Self::T> {
        Ok(BufReader::with_capacity(256, PageHeader { stored: self.clone(), start, read: 0 }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Outcome<Buffer> {
        if start.saturating_add(length as u64) > self.bytes {
            return Err(ParquetError::General("a page passes its end".into()));
        } else if length > self.limit + self.limit / 4 {
            return Err(page_too_large(length).into());
        }
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, start)?;
        Ok(bytes.into())
    }
}

/// Checks a page's size on its way to the crate, which allocates whatever a header declares.
struct PageHeader {
    stored: Stored,
    start: u64,
    read: u64,
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.stored.file.read_at(buffer, self.start + self.read)?;
        if self.read == 0 {
            let bytes = uncompressed_size(&buffer[..read]).filter(|&bytes| bytes as i64 <= self.stored.chunk);
            let bytes = bytes.ok_or_else(|| io::Error::other("a page declares an impossible size"))?;
            if bytes > self.stored.limit {
                return Err(page_too_large(bytes));
            }
        }
        self.read += read as u64;
        Ok(read)
    }
}

/// A header's second field. In Thrift's compact form each is a tag, and a doubled number in groups of seven bits.
fn uncompressed_size(header: &[u8]) -> Option<usize> {
    let [0x15, _page_type, 0x15, number @ ..] = header else { return None };
    let last = number.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    Some(number[..=last].iter().rev().fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)) / 2)
}

/// Checks the count of values in the pages for which a reader makes room all at once.
struct Pages {
    pages: SerializedPageReader<Stored>,
    is_list: bool,
    min_value_bytes: usize,
    limit: usize,
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Outcome<Option<Page>> {
        // The crate takes a data page with no values for the end of its column.
        let is_empty = |page: &Page| page.is_data_page() && page.num_values() == 0;
        let Some(page) = self.pages.find(|page| !page.as_ref().is_ok_and(is_empty)).transpose()? else {
            return Ok(None);
        };
        let values = page.num_values() as usize;
        let has_lengths = matches!(page.encoding(), Encoding::DELTA_BYTE_ARRAY | Encoding::DELTA_LENGTH_BYTE_ARRAY);
        if page.is_dictionary_page() && self.min_value_bytes * values > page.buffer().len() {
            return Err(ParquetError::General("a dictionary declares more values than it has".into()));
        } else if (self.is_list || has_lengths) && 4 * values > self.limit {
            return Err(page_too_large(4 * values).into());
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Outcome<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Outcome<()> {
        self.pages.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = Outcome<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
