//! Splits a line into fields: any separator, padding, and CSV quotes.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt::{self, Display};
use std::ops::Range;

use anyhow::{Result, bail};
use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Separator {
    /// Any run of spaces and tabs.
    Blanks,
    Text(String),
}

impl Separator {
    pub fn text(text: &str) -> Self {
        Separator::Text(text.into())
    }

    /// Where the first separator in `bytes` is.
    #[inline]
    pub fn find(&self, bytes: &[u8]) -> Option<Range<usize>> {
        let (start, length) = match self {
            Separator::Blanks => (memchr::memchr2(b' ', b'\t', bytes)?, 1),
            Separator::Text(text) => match text.as_bytes() {
                &[byte] => (memchr::memchr(byte, bytes)?, 1),
                text => (bytes.windows(text.len()).position(|window| window == text)?, text.len()),
            },
        };
        Some(start..start + length)
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.find(bytes).is_some()
    }

    /// The bytes that are a whole separator on their own, if any are.
    pub fn single_bytes(&self) -> Option<[u8; 2]> {
        match self {
            Separator::Blanks => Some([b' ', b'\t']),
            Separator::Text(text) => (text.len() == 1).then(|| [text.as_bytes()[0]; 2]),
        }
    }

    #[inline]
    pub fn is_tab(&self) -> bool {
        matches!(self, Separator::Text(text) if text == "\t")
    }
}

impl Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Separator::Text(text) = self else { return f.write_str("spaces") };
        match text.as_str() {
            "\t" => f.write_str("tabs"),
            "," => f.write_str("commas"),
            "，" => f.write_str("full-width commas"),
            ";" => f.write_str("semicolons"),
            "|" => f.write_str("pipes"),
            "\x01" => f.write_str("control-A"),
            _ => write!(f, "{text:?}"),
        }
    }
}

pub struct Splitter<'a> {
    separator: &'a Separator,
    quotes: bool,
    /// Padding inside quotes is part of the field.
    pub keeps_padding: bool,
    /// Built at the first quote, since that takes as long as parsing thousands of lines.
    unquoter: RefCell<Option<Box<Unquoter>>>,
}

impl<'a> Splitter<'a> {
    /// Without `quotes`, a double quote is text like any other.
    pub fn new(separator: &'a Separator, quotes: bool) -> Self {
        Splitter { separator, quotes, keeps_padding: false, unquoter: RefCell::default() }
    }

    #[inline]
    pub fn split<'l>(&self, line: &'l [u8]) -> Fields<'_, 'l> {
        Fields { rest: Some(line), splitter: self, tab_is_padding: !self.separator.is_tab() }
    }

    pub fn leaves_quote_open(&self, line: &[u8]) -> bool {
        line.contains(&b'"') && self.split(line).any(|field| field.is_err())
    }
}

/// The fields of one line of CSV.
pub fn split_csv(line: &[u8]) -> Result<Vec<Vec<u8>>> {
    Splitter::new(&Separator::text(","), true).split(line).map(|field| field.map(Cow::into_owned)).collect()
}

/// Reads a field that starts with a quote. A quote inside it is doubled, or else follows a backslash, as Spark has it.
struct Unquoter {
    doubling: csv_core::Reader,
    backslashing: csv_core::Reader,
    delimiter: u8,
    content: Vec<u8>,
}

enum Quoted {
    /// It takes `length` bytes of the line, and its content is the first `content_length` bytes of the unquoter's.
    Closed {
        length: usize,
        content_length: usize,
    },
    /// Text follows the closing quote, as in `"Weird Al" Yankovic`, so the quotes are text too.
    Text,
    Open,
}

impl Unquoter {
    fn new(separator: &Separator) -> Self {
        // csv-core knows one byte for a separator and one for a line end. Either ends a field.
        let [delimiter, terminator] = match separator {
            Separator::Blanks => [b' ', b'\t'],
            Separator::Text(text) => [text.as_bytes()[0], b'\n'],
        };
        let mut builder = ReaderBuilder::new();
        let doubling = builder.delimiter(delimiter).terminator(Terminator::Any(terminator)).build();
        let backslashing = builder.double_quote(false).escape(Some(b'\\')).build();
        Unquoter { doubling, backslashing, delimiter, content: Vec::new() }
    }

    fn read(&mut self, bytes: &[u8]) -> Quoted {
        let doubled = self.read_as(bytes, false);
        let has_backslash = || memchr::memchr(b'\\', bytes).is_some();
        if !matches!(doubled, Quoted::Closed { .. })
            && has_backslash()
            && let closed @ Quoted::Closed { length, .. } = self.read_as(bytes, true)
            && bytes[..length].contains(&b'\\')
        {
            return closed;
        }
        doubled
    }

    fn read_as(&mut self, bytes: &[u8], backslashes: bool) -> Quoted {
        let reader = if backslashes { &mut self.backslashing } else { &mut self.doubling };
        reader.reset();
        self.content.resize(self.content.len().max(bytes.len()), 0);
        let (result, read, written) = reader.read_field(bytes, &mut self.content);
        let mut is_closed = || reader.read_field(&[self.delimiter], &mut [0]).2 == 0;
        let field = match result {
            ReadFieldResult::Field { .. } => &bytes[..read - 1],
            _ if is_closed() => bytes,
            _ => return Quoted::Open,
        };
        // csv-core takes text after the closing quote for content, which leaves the quotes unaccounted for.
        let length = trim_end(field).len();
        let content = &self.content[..written - (field.len() - length)];
        let quotes = |text: &[u8]| text.iter().filter(|&&byte| byte == b'"').count();
        let expected = 2 + quotes(content) * if backslashes { 1 } else { 2 };
        if field[length - 1] == b'"' && quotes(field) == expected {
            Quoted::Closed { length, content_length: content.len() }
        } else {
            Quoted::Text
        }
    }
}

pub struct Fields<'s, 'l> {
    rest: Option<&'l [u8]>,
    splitter: &'s Splitter<'s>,
    tab_is_padding: bool,
}

#[inline]
fn trim_end(mut bytes: &[u8]) -> &[u8] {
    while let [rest @ .., b' ' | b'\t'] | [rest @ .., 0xc2, 0xa0] = bytes {
        bytes = rest;
    }
    bytes
}

impl<'l> Fields<'_, 'l> {
    /// All that follows the fields taken so far, without padding.
    pub fn rest(&self) -> &'l [u8] {
        trim_end(self.trim_start(self.rest.unwrap_or_default()))
    }

    /// Padding is spaces, no-break spaces, and tabs unless they separate.
    #[inline]
    fn trim_start<'b>(&self, mut bytes: &'b [u8]) -> &'b [u8] {
        loop {
            bytes = match bytes {
                [b' ', rest @ ..] | [0xc2, 0xa0, rest @ ..] => rest,
                [b'\t', rest @ ..] if self.tab_is_padding => rest,
                _ => return bytes,
            }
        }
    }

    #[inline]
    fn trim_quoted<'b>(&self, content: &'b [u8]) -> &'b [u8] {
        if self.splitter.keeps_padding { content } else { trim_end(self.trim_start(content)) }
    }

    /// The field that `bytes` starts with, as it stands. Leaves what follows its separator as the rest.
    #[inline]
    fn plain(&mut self, bytes: &'l [u8]) -> &'l [u8] {
        let Some(separator) = self.splitter.separator.find(bytes) else {
            self.rest = None;
            return trim_end(bytes);
        };
        self.rest = Some(&bytes[separator.end..]);
        trim_end(&bytes[..separator.start])
    }

    fn quoted(&mut self, bytes: &'l [u8]) -> Result<Cow<'l, [u8]>> {
        let splitter = self.splitter;
        let mut unquoter = splitter.unquoter.borrow_mut();
        let unquoter = unquoter.get_or_insert_with(|| Box::new(Unquoter::new(splitter.separator)));
        match unquoter.read(bytes) {
            Quoted::Closed { length, content_length } if self.plain(&bytes[length..]).is_empty() => {
                Ok(if content_length == length - 2 {
                    Cow::Borrowed(self.trim_quoted(&bytes[1..length - 1]))
                } else {
                    Cow::Owned(self.trim_quoted(&unquoter.content[..content_length]).to_vec())
                })
            }
            Quoted::Open => {
                self.rest = None;
                bail!("a quote is left open, and an ID cannot hold a line break; if quotes are text, pass --no-quotes")
            }
            _ => Ok(Cow::Borrowed(self.plain(bytes))),
        }
    }
}

impl<'l> Iterator for Fields<'_, 'l> {
    type Item = Result<Cow<'l, [u8]>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let bytes = self.trim_start(self.rest?);
        match bytes.first() {
            None if matches!(self.splitter.separator, Separator::Blanks) => None,
            Some(b'"') if self.splitter.quotes => Some(self.quoted(bytes)),
            _ => Some(Ok(Cow::Borrowed(self.plain(bytes)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_padding_come_off() {
        let cases: [(&str, &str, &[&str]); 9] = [
            (",", r#" a , "b,c" ,"d ""e""",,"f" g"#, &["a", "b,c", r#"d "e""#, "", r#""f" g"#]),
            (",", r#""a" or "b","","c" "#, &[r#""a" or "b""#, "", "c"]),
            (",", r#""say \"hi\", bo","5\"","x""#, &[r#"say "hi", bo"#, "5\"", "x"]),
            (",", r#""C:\","D:\""#, &[r"C:\", r"D:\"]),
            (" ", " a \t \"b c\"\t\"d\"  e ", &["a", "b c", "d", "e"]),
            ("\t", "a b\t\tc", &["a b", "", "c"]),
            ("->", r#""a->b" -> "c"-d"#, &["a->b", r#""c"-d"#]),
            ("，", "\"甲，乙\"，丙", &["甲，乙", "丙"]),
            (",", "a,\"open,b", &["a", "error"]),
        ];
        for (separator, line, expected) in cases {
            let separator = if separator == " " { Separator::Blanks } else { Separator::text(separator) };
            let text =
                |field: Result<Cow<[u8]>>| field.map_or("error".into(), |f| String::from_utf8(f.into()).unwrap());
            let fields: Vec<String> = Splitter::new(&separator, true).split(line.as_bytes()).map(text).collect();
            assert_eq!(fields, expected, "{line}");
        }
    }
}
