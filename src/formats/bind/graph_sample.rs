//! What the head of the graph shows of its IDs, against which side files are read.

use anyhow::{Result, bail};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Kind, KindSet, classify, is_integer, names};
use crate::formats::convert::IdRule;
use crate::formats::text::Separator;
use crate::formats::{Batch, Content, Decoder, Layout, TableSpec};
use crate::graph::Names;
use crate::graph::ids::quoted;

const MAX_SAMPLED_IDS: usize = 4000;

/// The arrays are for sources and for targets.
#[derive(Default)]
pub struct GraphSample {
    pub(super) ids: [Names; 2],
    distinct_ids: HashSet<Vec<u8>>,
    column_names: [String; 2],
    rules: [IdRule; 2],
    /// None unless the graph is delimited text.
    pub separator: Option<Separator>,
}

impl GraphSample {
    pub fn add(&mut self, batch: &Batch) {
        let nodes = batch.nodes.iter().map(|&node| [node; 2]);
        for pair in batch.pairs.iter().copied().chain(nodes).take(MAX_SAMPLED_IDS - self.ids[0].len()) {
            for (ids, token) in self.ids.iter_mut().zip(pair) {
                let id = batch.get_id(token);
                ids.push(&id);
                self.distinct_ids.insert(id);
            }
        }
    }

    /// Takes the names and rules of the graph's layout, and applies `--reverse`.
    pub fn finish(mut self, Layout { decoder, binding }: &Layout, is_reversed: bool) -> Self {
        self.separator = if let Decoder::Text(layout) = decoder { Some(layout.separator.clone()) } else { None };
        self.column_names =
            [&binding.first, binding.second.as_ref().unwrap_or(&binding.first)].map(|it| names::normalize(&it.name));
        self.rules = binding.rules;
        if is_reversed {
            self.ids.reverse();
            self.column_names.reverse();
        }
        self
    }

    pub fn contains(&self, id: &[u8]) -> bool {
        self.distinct_ids.contains(id)
    }

    pub fn has_id(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        self.distinct_ids.iter().any(|id| test(id))
    }

    /// Placeholders like `0` and `V1` name no column in particular.
    pub fn is_column_name(&self, name: &str, end: usize) -> bool {
        let stem = self.column_names[end].trim_end_matches(char::is_numeric);
        stem.len() > 1 - usize::from(stem == self.column_names[end]) && self.column_names[end] == names::normalize(name)
    }

    /// Whether every ID of the graph is an integer, to its last row.
    pub fn has_only_integers(&self) -> bool {
        self.rules == [IdRule::Integers; 2]
    }

    /// The kinds of the columns that could hold a side file's IDs, or lists of them.
    pub(super) fn get_kinds(&self, spec: &TableSpec) -> KindSet {
        let ends = spec.node_kinds.filter(|_| !spec.content.has_pairs()).map_or([0, 1], |kinds| [kinds[1] as usize; 2]);
        let kinds = ends.iter().fold(0, |kinds, &end| kinds | classify(&self.ids[end]));
        let lists = Kind::Figures as KindSet | Kind::Nested as KindSet;
        if kinds == 0 { KindSet::MAX } else { kinds | if spec.content.has_pairs() { lists } else { 0 } }
    }

    pub(super) fn get_rules(&self, spec: &TableSpec) -> [IdRule; 2] {
        let [first, second] = match self.rules[0] {
            // A lone name among integers is counted as unknown, but beside an ID it would undo that ID's exclusion.
            _ if self.has_only_integers() => [IdRule::Mixed, IdRule::Integers],
            rule @ (IdRule::Any | IdRule::Codes) => [rule; 2],
            _ => [IdRule::Text; 2],
        };
        [first, if spec.content == Content::IdsWithName { IdRule::Any } else { second }]
    }

    /// Refuses the `head` of an exclusion list if one of its IDs would match nothing because of how it is written.
    pub fn check_spelling(&self, head: &Batch) -> Result<()> {
        let by_normal_form: HashMap<_, _> =
            self.distinct_ids.iter().sorted().map(|id| (normalize_id(id), id)).collect();
        let spellings: HashSet<_> = self.distinct_ids.iter().filter_map(|id| get_number_spelling(id)).collect();
        let foreign_marks = b",;| [".iter().filter(|mark| !self.has_id(|id| id.contains(mark))).collect_vec();
        let has_times = self.has_id(|id| Kind::of(id) == Kind::Time);
        for &token in head.pairs.as_flattened().iter().chain(&head.nodes) {
            let id = head.get_id(token);
            let spelling = get_number_spelling(&id);
            let is_other_spelling = |it: &(bool, bool)| !spellings.contains(it) && !spellings.is_empty();
            let problem = match by_normal_form.get(&normalize_id(&id)) {
                _ if self.contains(&id) || self.distinct_ids.is_empty() => continue,
                Some(other) => format!("is not the graph's {}", quoted(other)),
                None if spelling.as_ref().is_some_and(is_other_spelling) => {
                    "is not written as the graph's numbers are".into()
                }
                None if Kind::of(&id) == Kind::Time && !has_times => "is a date".into(),
                None if id[0] != b'#' && foreign_marks.iter().any(|mark| id.contains(mark)) => {
                    "may be several IDs, or an ID and a remark".into()
                }
                None => continue,
            };
            let advice = "write one ID a cell as the graph does, or pass --side-allow-unmatched if it is another ID";
            bail!("the excluded ID {} {problem}; {advice}", quoted(&id));
        }
        Ok(())
    }
}

/// `id` without what spreadsheets and data frames add or drop: `.0`, leading zeros, padding and case.
fn normalize_id(id: &[u8]) -> Vec<u8> {
    let id = id.trim_ascii();
    let digits = id.strip_suffix(b".0").unwrap_or(id);
    if is_integer(digits) {
        digits.iter().copied().skip_while(|&it| it == b'0').collect()
    } else {
        id.to_ascii_lowercase()
    }
}

/// For an integer, whether it ends in `.0` and whether it has a leading zero.
fn get_number_spelling(id: &[u8]) -> Option<(bool, bool)> {
    let digits = id.strip_suffix(b".0").unwrap_or(id);
    is_integer(digits).then(|| (digits.len() < id.len(), digits.len() > 1 && digits[0] == b'0'))
}
