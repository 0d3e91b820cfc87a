//! Parses chunks of lines into batches, as a [`Layout`] says.

use super::chunks::{Fault, line_at};
use super::joiner::joined_breaks;
use super::layout::Layout;
use super::line::LineParser;
use super::scan::Scanner;
use crate::formats::bind::Binding;
use crate::formats::convert::{FatalRowError, RowConverter};
use crate::formats::{Batch, Partitions, Tally};

pub struct Parser<'a> {
    pub layout: &'a Layout,
    pub converter: RowConverter,
}

impl<'a> Parser<'a> {
    pub fn new(layout: &'a Layout, binding: &Binding, partitions: &Partitions, mirrors_edges: bool) -> Self {
        Parser { layout, converter: RowConverter::new(binding, partitions, mirrors_edges) }
    }

    /// Replaces `batch` with what `chunk` holds.
    pub fn parse(&self, chunk: &[u8], batch: &mut Batch) -> Result<Tally, Fault> {
        self.parse_with(Scanner::new(self.layout, &self.converter), chunk, batch)
    }

    fn parse_with(&self, scanner: Option<Scanner>, chunk: &[u8], batch: &mut Batch) -> Result<Tally, Fault> {
        batch.clear();
        let mut line_parser = LineParser::new(self.layout, &self.converter);
        let (mut tally, mut start, mut pause) = (Tally::default(), 0, 0);
        while start < chunk.len() {
            if let (Some(scanner), 0) = (&scanner, pause) {
                let rows = scanner.scan(chunk, &mut start, batch, &mut tally.filtered);
                tally.lines += rows as u64;
                // Other kinds of line should not pay for a failed attempt on every line.
                pause = if rows == 0 { 16 } else { 1 };
            }
            let (line, next) = line_at(chunk, start);
            let before = batch.lengths();
            if let Err(cause) = line_parser.add_line(line, batch, &mut tally) {
                if !self.converter.binding.skips_bad_rows || cause.is::<FatalRowError>() {
                    return Err(Fault::new(tally.lines, line, cause));
                }
                batch.truncate(before);
                tally.skipped += 1;
            }
            tally.lines += 1 + if self.layout.multiline { joined_breaks(line) } else { 0 };
            (start, pause) = (next, u32::saturating_sub(pause, 1));
        }
        tally.entries += self.layout.matrix.map_or(0, |_| tally.skipped);
        Ok(Tally { parsed_bytes: chunk.len(), ..tally })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::formats::Content;
    use crate::formats::bind::Column;
    use crate::formats::convert::IdRule;
    use crate::formats::text::fields::Separator;
    use crate::formats::text::layout::{Comments, ListStyle, Shape};

    #[test]
    fn scanner_matches_line_parser() {
        let odd = "|0|007|1e3|0,5|-1|inf|2147483648|9223372036854775807|09223372036854775807|123456789012345678901234|a b|é|\"|\
            \u{a0}\"|mutual|NA|#x|f(x|f(x)|null|7\u{a0}|a\\|2027-01-04";
        let odd = odd.split('|').collect_vec();
        for seed in 0..6000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let gap = rng.choice(["\t", ",", " ", "."]).unwrap();
            let mut column = |columns: std::ops::Range<usize>| rng.bool().then(|| Column::at(rng.usize(columns)));
            let (number, direction, width) = (column(2..4), column(2..5), column(2..5).and_then(|it| it.index));
            let conditions = column(1..4)
                .map(|column| (column, rng.choice(["c=7", "c!=ann", "c>3", "c="]).unwrap().parse().unwrap()));
            let separator = if gap == " " { Separator::Blanks } else { Separator::text(gap) };
            let inner = rng.bool().then(|| Separator::text("."));
            let style = ListStyle { quoted: inner.is_some() && gap != "." && rng.bool(), inner, bracketed: rng.bool() };
            let rules = [IdRule::Integers, IdRule::Mixed, IdRule::Labels, IdRule::Text, IdRule::Codes, IdRule::Any];
            let (first, second, rules) =
                (Column::at(0), Some(Column::at(1)), [0, 1].map(|_| rng.choice(rules).unwrap()));
            let mut binding = Binding { first, second, rules, skips_bad_rows: true, ..Binding::default() };
            let mut layout = Layout::new(separator, Shape::Rows { width });
            match rng.u8(..6) {
                0 => (binding.content, layout.is_result_csv) = (Content::ExcludedPairs, rng.bool()),
                1 => binding.content = Content::ExcludedIdsOrPairs,
                2 => layout.shape = Shape::Adjacency(style),
                _ => {
                    (binding.number, binding.direction, binding.conditions) =
                        (number, direction, Vec::from_iter(conditions))
                }
            }
            layout.header = Some(["7", "7", "ann"].join(gap).into());
            (layout.quotes, layout.bare_text) = (rng.u8(..8) > 0, gap == "\t" && rng.bool());
            if rng.u8(..8) == 0 {
                layout.comments = Comments::Given(vec![rng.choice(*b"#\"").unwrap()]);
            }
            let (mut text, quoted_share) = (String::new(), rng.choice([0.0, 0.5, 0.95]).unwrap());
            for _ in 0..60 {
                let (fields, usual) = (rng.usize(2..5), ["7", "7", "12345678", "12345678901234567", "2.5", "ann"]);
                let cell = |_| {
                    let cell =
                        rng.choice(odd.iter().copied()).filter(|_| rng.u8(..12) == 0).or(rng.choice(usual)).unwrap();
                    if rng.f64() < quoted_share { format!("\"{cell}\"") } else { cell.into() }
                };
                text += &((0..fields).map(cell).join(gap) + rng.choice(["\n", "\r\n"]).unwrap());
            }
            let parser = Parser::new(&layout, &binding, &Partitions::default(), true);
            let read = |scanner| {
                let mut batch = Batch::default();
                let tally = parser.parse_with(scanner, text.as_bytes(), &mut batch).ok()?;
                let ids =
                    batch.pairs.as_flattened().iter().chain(&batch.nodes).map(|&it| batch.get_id(it)).collect_vec();
                Some((tally.lines, tally.skipped, tally.comments, tally.filtered, batch.pairs.len(), ids, batch.values))
            };
            assert_eq!(read(Scanner::new(&layout, &parser.converter)), read(None), "seed {seed}: {text:?}");
        }
    }
}
