//! How one text file is cut into rows and cells.

use std::io;

use serde::{Deserialize, Serialize};

use super::fields::Separator;
use super::head::{Preamble, blank_lines};
use super::joiner::LineJoiner;
use super::json::JsonKeys;
use crate::formats::bind::Binding;
use crate::formats::{Content, Stream};
use crate::graph::ids::quoted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub separator: Separator,
    pub quotes: bool,
    /// The file leaves text bare between tabs, so quotes that nothing calls for may be part of an ID.
    pub bare_text: bool,
    /// A quoted field may run over several lines, so the file cannot be cut at just any line end.
    pub multiline: bool,
    pub shape: Shape,
    pub preamble: Preamble,
    /// The header's text, which files joined by `cat` repeat.
    pub header: Option<Vec<u8>>,
    pub comments: Comments,
    /// The third column is this key's value in the dictionary with which NetworkX ends a row.
    pub weight_key: Option<String>,
    pub comment_rows: CommentRows,
    /// It has the header of a result in CSV, so quotes keep their padding, and a `'` may guard a formula.
    pub is_result_csv: bool,
    pub matrix: Option<Matrix>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// A row with more fields than `width` is a bad line.
    Rows {
        width: Option<usize>,
    },
    Adjacency(ListStyle),
    Json(JsonKeys),
}

/// The comments that are also tried as rows, since a side file may list an ID like `# a`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommentRows {
    Never,
    WithTab,
    All,
}

/// How the targets that follow a node are written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListStyle {
    /// What separates the targets, where that differs from what follows the node.
    pub inner: Option<Separator>,
    /// The whole list is one quoted field.
    pub quoted: bool,
    /// The list is written as in Python, JSON or Pig.
    pub bracketed: bool,
}

/// What a Matrix Market file declares.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    pub nodes: u32,
    pub entries: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Comments {
    /// `--comments`: exactly the lines that start with one of these.
    Given(Vec<u8>),
    /// `# text` and `% text` are comments. `#text` is an ID if its marker is one of these, which start IDs at the head.
    Detected { id_markers: Vec<u8> },
}

impl Default for Comments {
    fn default() -> Self {
        Comments::Detected { id_markers: Vec::new() }
    }
}

#[derive(PartialEq)]
pub enum LineKind {
    Row,
    Comment,
    /// Starts like `#text`, and nothing yet says whether that is an ID.
    Marked,
}

impl Comments {
    pub fn is_comment(&self, line: &[u8]) -> bool {
        self.classify(line) == LineKind::Comment
    }

    /// `line` has no leading spaces.
    #[inline]
    pub fn classify(&self, line: &[u8]) -> LineKind {
        match (self, line) {
            (Comments::Given(markers), [first, ..]) if markers.contains(first) => LineKind::Comment,
            (Comments::Given(markers), _) if markers.is_empty() => LineKind::Row,
            (_, [b'-' | b'=' | b'+' | b'|', ..]) if is_ruler(line) => LineKind::Comment,
            (Comments::Given(_), _) => LineKind::Row,
            (_, [b'#' | b'%'] | [b'#' | b'%', b' ' | b'\t', ..] | [b'/', b'/', b' ', ..]) => LineKind::Comment,
            (_, [b'#', b'#', ..] | [b'%', b'%', ..]) => LineKind::Comment,
            (Comments::Detected { id_markers }, [first @ (b'#' | b'%'), ..]) if !id_markers.contains(first) => {
                LineKind::Marked
            }
            _ => LineKind::Row,
        }
    }
}

/// Whether `line` is drawn across a table, as database shells do under a header.
fn is_ruler(line: &[u8]) -> bool {
    line.iter().all(|byte| b"-=+|:,; \t".contains(byte)) && line.windows(2).any(|pair| pair == b"--" || pair == b"==")
}

/// Whether `line` starts as a percent-encoded name does, like `%C3%85land`.
pub fn is_percent_encoded(line: &[u8]) -> bool {
    let digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'A'..=b'F');
    match line {
        [b'%', high, low, b'%', ..] => high.is_ascii_hexdigit() && low.is_ascii_hexdigit(),
        [b'%', b'2'..=b'7', low, ..] => digit(low),
        _ => false,
    }
}

pub fn strip_brackets(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'[', inside @ .., b']'] | [b'{', inside @ .., b'}'] | [b'(', inside @ .., b')'] => Some(inside),
        _ => None,
    }
}

impl Layout {
    pub fn new(separator: Separator, shape: Shape) -> Self {
        Layout {
            separator,
            quotes: true,
            bare_text: false,
            multiline: false,
            shape,
            preamble: Preamble::default(),
            header: None,
            comments: Comments::default(),
            weight_key: None,
            comment_rows: CommentRows::Never,
            is_result_csv: false,
            matrix: None,
        }
    }

    /// Whether a reader can start at any line of the file as it is stored. If not, it can in [`Layout::records`].
    pub fn is_splittable(&self) -> bool {
        !self.multiline && self.preamble.blanked == 0
    }

    /// A file's `text` with each record on one line, and with the lines that the preamble blanks left empty.
    pub fn records<'a>(&self, mut text: Stream<'a>) -> io::Result<Stream<'a>> {
        if self.preamble.blanked > 0 {
            text = blank_lines(text, self.preamble.blanked)?;
        }
        Ok(self.joined(text))
    }

    /// `text` with each record on one line.
    pub fn joined<'a>(&self, text: Stream<'a>) -> Stream<'a> {
        if self.multiline { Box::new(LineJoiner::new(text, self.separator.clone())) } else { text }
    }

    pub fn is_adjacency(&self) -> bool {
        matches!(self.shape, Shape::Adjacency(_))
    }

    /// For the summary.
    pub fn describe(&self, binding: &Binding) -> String {
        let separator = &self.separator;
        let rows = match (&self.shape, self.matrix) {
            (_, Some(matrix)) => format!("Matrix Market, {} nodes declared", matrix.nodes),
            (Shape::Json(_), _) => return format!("JSON Lines, {binding}"),
            (Shape::Adjacency(ListStyle { inner: Some(inner), .. }), _) => {
                format!("adjacency with {separator}, then {inner}")
            }
            (Shape::Adjacency(_), _) => format!("adjacency separated by {separator}"),
            _ => format!(
                "{} separated by {separator}, {binding}",
                if binding.content == Content::Edges { "edges" } else { "rows" }
            ),
        };
        let header = self.header.as_ref().map_or("no header".into(), |header| format!("header {}", quoted(header)));
        format!(
            "{rows}, {header}{}",
            if binding.is_symmetric { ", declared symmetric, so each link counts both ways" } else { "" }
        )
    }
}
