//! Typed rows to the bytes of a result. This is the one place that names the output formats.
//!
//! Any thread may encode and compress a run of rows, and a [`Part`] joins the runs in order.

mod csv;
mod json;
mod parquet;
mod read_back;
mod tsv;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
pub use csv::without_formula_guard;
pub use read_back::read_back;
use serde::{Deserialize, Serialize};

use super::IdType;
use super::rows::{Field, Labels, Rows};
use crate::require;

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutputFormat {
    /// Tab-separated, with no header
    #[default]
    Tsv,
    /// With a header, and safe to open in a spreadsheet
    Csv,
    /// A JSON object a line
    Jsonl,
    /// Typed columns
    Parquet,
}

const FORMATS: [(&str, OutputFormat); 5] = [
    (".tsv", OutputFormat::Tsv),
    (".csv", OutputFormat::Csv),
    (".jsonl", OutputFormat::Jsonl),
    (".ndjson", OutputFormat::Jsonl),
    (".parquet", OutputFormat::Parquet),
];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Compression {
    Gzip,
    Zstd,
}

const COMPRESSIONS: [(&str, Compression); 2] = [(".gz", Compression::Gzip), (".zst", Compression::Zstd)];

/// How a result is written.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Output {
    pub format: OutputFormat,
    compression: Option<Compression>,
    pub fields: Vec<Field>,
    pub id_type: IdType,
    /// Its parts will be joined, so only the first has a header.
    pub is_one_file: bool,
}

/// A run of rows, ready for its part.
pub struct Encoded {
    content: Content,
    pub rows: usize,
    /// The CSV cells that got a leading `'`.
    pub guarded_cells: usize,
}

enum Content {
    Bytes(Vec<u8>),
    Columns(parquet::Columns),
}

impl Output {
    /// With the `format` that was given, or else that of the `path`'s extension. The fields are yet to be set.
    pub fn new(format: Option<OutputFormat>, path: Option<&Path>) -> Result<Output> {
        let name = path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().to_lowercase();
        let compression = COMPRESSIONS.into_iter().find(|(extension, _)| name.ends_with(extension));
        let stem = &name[..name.len() - compression.map_or(0, |(extension, _)| extension.len())];
        let named = FORMATS.into_iter().find(|(extension, _)| stem.ends_with(extension));
        let format = format.or(named.map(|(_, format)| format)).unwrap_or_default();
        let is_packed_twice = format == OutputFormat::Parquet && compression.is_some();
        require!(!is_packed_twice, Usage, "{name}: Parquet is compressed inside, and no reader opens it in an archive");
        Ok(Output { format, compression: compression.map(|(_, compression)| compression), ..Output::default() })
    }

    /// TSV keeps to the columns that a job has always had. The other formats have all of them.
    pub fn has_all_columns(&self) -> bool {
        self.format != OutputFormat::Tsv
    }

    /// What follows `part-00000` in the name of a part: nothing for plain TSV.
    pub fn suffix(&self) -> String {
        let format = FORMATS.into_iter().find(|known| known.1 == self.format).map_or("", |known| known.0);
        match COMPRESSIONS.into_iter().find(|known| Some(known.1) == self.compression) {
            Some((compression, _)) => format!("{format}{compression}"),
            None if self.format == OutputFormat::Tsv => String::new(),
            None => format.into(),
        }
    }

    pub fn part_name(&self, number: u32) -> String {
        format!("part-{number:05}{}", self.suffix())
    }

    /// The extensions with which a [`Output::suffix`] may start.
    pub fn extensions() -> impl Iterator<Item = &'static str> {
        FORMATS.into_iter().map(|(extension, _)| extension)
    }

    pub fn encode(&self, rows: &Rows, labels: Labels) -> Result<Encoded> {
        let (cells, mut guarded_cells) = (rows.cells(&self.fields, labels), 0);
        let content = match self.format {
            OutputFormat::Tsv => self.compressed(tsv::encode(&cells))?,
            OutputFormat::Csv => self.compressed(csv::encode(&cells, self.id_type, &mut guarded_cells)?)?,
            OutputFormat::Jsonl => self.compressed(json::encode(&cells, &self.fields, self.id_type)?)?,
            OutputFormat::Parquet => Content::Columns(parquet::Columns::of(&cells, self.id_type)?),
        };
        Ok(Encoded { content, rows: rows.count(), guarded_cells })
    }

    /// Each run is a whole archive, and both kinds of archive may follow one another in a file.
    fn compressed(&self, text: Vec<u8>) -> Result<Content> {
        Ok(Content::Bytes(match self.compression {
            None => text,
            Some(Compression::Gzip) => {
                let mut archive = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
                archive.write_all(&text)?;
                archive.finish()?
            }
            Some(Compression::Zstd) => {
                let mut compressor = zstd::bulk::Compressor::new(1)?;
                compressor.include_checksum(true)?;
                compressor.compress(&text)?
            }
        }))
    }
}

/// One file of a result. Nothing is written before the first rows, so a run that fails early leaves no bytes.
pub struct Part<W: Write + Send> {
    writer: Writer<W>,
}

enum Writer<W: Write + Send> {
    Text { out: W, header: Vec<u8> },
    Parquet(Box<parquet::Writer<W>>),
}

impl<W: Write + Send> Part<W> {
    /// The part with this `number`. It holds back rows of up to about `buffer_bytes`.
    pub fn new(output: &Output, number: u32, buffer_bytes: usize, out: W) -> Result<Self> {
        let has_header = output.format == OutputFormat::Csv && (number == 0 || !output.is_one_file);
        // An empty file is no archive, so a compressed part has this even with no header.
        let writer = match output.compressed(if has_header { csv::header(&output.fields) } else { Vec::new() })? {
            Content::Bytes(header) if output.format != OutputFormat::Parquet => Writer::Text { out, header },
            _ => Writer::Parquet(Box::new(parquet::Writer::new(output, buffer_bytes, out)?)),
        };
        Ok(Part { writer })
    }

    pub fn write(&mut self, rows: Encoded) -> Result<()> {
        match (&mut self.writer, rows.content) {
            (Writer::Text { out, header }, Content::Bytes(bytes)) => {
                Ok(out.write_all(&std::mem::take(header)).and_then(|()| out.write_all(&bytes))?)
            }
            (Writer::Parquet(writer), Content::Columns(columns)) => writer.write(columns),
            _ => unreachable!("rows are encoded for their part"),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.writer {
            Writer::Text { mut out, header } => Ok(out.write_all(&header).and_then(|()| out.flush())?),
            Writer::Parquet(writer) => writer.finish(),
        }
    }
}
