//! Converts a row's cells to IDs and numbers, as a [`Binding`] says, whichever decoder produced them.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::bind::{Binding, Column, FEW_ROWS, Kind, is_figures, is_integer, is_mostly, parse_number};
use super::filter::Predicate;
use super::value::{Number, Value, is_missing, is_null};
use super::{Batch, Content, Partitions, TableSpec};
use crate::graph::Names;
use crate::graph::ids::{TEXT, Token, quoted};

/// An error that `--skip-bad-lines` must not hide, since the row may be good or the whole file bad.
#[derive(Debug)]
pub struct FatalRowError(pub String);

impl std::fmt::Display for FatalRowError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone)]
pub struct RowConverter {
    pub binding: Binding,
    /// `--where`, each with the index of its column.
    pub predicates: Vec<(usize, Predicate)>,
    partitions: Partitions,
    /// False if the caller takes every edge both ways, so that a file which says the same need not.
    mirrors_edges: bool,
}

impl RowConverter {
    pub fn new(binding: &Binding, partitions: &Partitions, mirrors_edges: bool) -> Self {
        let conditions = binding.conditions.iter();
        let predicates =
            Vec::from_iter(conditions.filter_map(|(at, it)| Some((at.index?, it.to_predicate(at.is_string)))));
        let (binding, partitions) = (binding.clone(), partitions.clone());
        RowConverter { binding, predicates, partitions, mirrors_edges }
    }

    pub fn mirrors_all_edges(&self) -> bool {
        self.binding.is_symmetric && self.mirrors_edges
    }

    /// Adds the row whose cells `get_cell` gives by index. If the second column holds lists, this row's is `list`. Returns
    /// false if `--where` drops the row.
    #[inline]
    pub fn add_row<'a>(
        &'a self,
        get_cell: impl Fn(usize) -> Value<'a>,
        list: Option<&[Value]>,
        batch: &mut Batch,
    ) -> Result<bool> {
        for (index, predicate) in &self.predicates {
            if !predicate.passes(get_cell(*index))? {
                return Ok(false);
            }
        }
        let Binding { content, first, second, number, direction, .. } = &self.binding;
        let get = |column: &Column| {
            column.index.map(&get_cell).or_else(|| self.partitions.get(&column.name)).unwrap_or(Value::Null)
        };
        let (source, second) = (self.get_token(0, get(first), batch)?, [second.as_ref().map_or(Value::Null, get)]);
        let number = match number.as_ref().map(|column| (get(column), column.name.is_empty())) {
            Some((Value::Text([]), true)) | None if *content == Content::IdsWithOptionalWeight => Some(1.0),
            other => other.map(|(value, _)| convert_weight(value)).transpose()?,
        };
        let is_optional = !matches!(content, Content::Edges | Content::ExcludedPairs);
        let targets = list.unwrap_or(if is_optional && second[0].is_empty() { &[] } else { &second });
        let is_undirected = |it: &[u8]| it.eq_ignore_ascii_case(b"undirected") || it.eq_ignore_ascii_case(b"mutual");
        let is_undirected = matches!(direction.as_ref().map(get), Some(Value::Text(it)) if is_undirected(it));
        for &target in targets {
            let target = self.get_token(1, target, batch)?;
            self.add_pair([source, target], number, is_undirected, batch);
        }
        // An empty list of exclusions excludes nothing.
        if targets.is_empty() && *content != Content::IdsWithName && (list.is_none() || *content == Content::Edges) {
            batch.nodes.push(source);
            batch.values.extend(number.filter(|_| content.has_numbers()));
        }
        Ok(true)
    }

    #[inline]
    pub fn add_pair(&self, [source, target]: [Token; 2], weight: Option<f64>, is_undirected: bool, batch: &mut Batch) {
        if weight == Some(0.0) {
            // No edge at all, but its ends are nodes.
            return batch.nodes.extend([source, target]);
        }
        let is_mirrored = (self.binding.is_symmetric || is_undirected) && self.mirrors_edges;
        batch.pairs.push([source, target]);
        batch.values.extend(weight);
        if is_mirrored && !batch.is_loop([source, target]) {
            batch.pairs.push([target, source]);
            batch.values.extend(weight);
        }
    }

    /// The token of an `id` in the first column, for `end` 0, or in the second.
    #[inline(always)]
    pub fn get_token(&self, end: usize, id: Value, batch: &mut Batch) -> Result<Token> {
        match (id, self.binding.rules[end]) {
            (Value::Number(Number::Integer(id)), _) => Ok(batch.integer(id)),
            (Value::Text(id @ [_, ..]), rule) => {
                let token = batch.text(id)?;
                let objection = (token >= TEXT || rule == IdRule::Labels).then(|| rule.find_objection(id)).flatten();
                objection
                    .map_or(Ok(token), |why| bail!("the ID {} {why}, or pass --any-ids if it is an ID", quoted(id)))
            }
            _ => {
                let column = self.binding.second.as_ref().filter(|_| end == 1).unwrap_or(&self.binding.first);
                let role = if self.binding.content == Content::Edges { ["source", "target"][end] } else { "ID" };
                ensure!(id.is_empty(), "the {role} {id} in column {column} is neither an integer nor a string");
                bail!("the {role} is {} in column {column}", if matches!(id, Value::Null) { "null" } else { "empty" })
            }
        }
    }
}

fn convert_weight(cell: Value) -> Result<f64> {
    let weight = match cell {
        Value::Number(number) => Some(number),
        Value::Null | Value::Text([]) => bail!("the weight is missing"),
        Value::Text(text) => fast_float2::parse(text).ok().map(Number::Double).or_else(|| Number::parse(text)),
        _ => None,
    };
    match weight.map(Number::to_float) {
        Some(weight @ 0.0..=f64::MAX) => Ok(weight.abs()),
        Some(weight) => bail!("the weight {weight} is negative or not finite"),
        None => bail!("the weight {} is not a number", quoted(cell.to_string().as_bytes())),
    }
}

/// What a column of IDs may hold, from its head to its last row. Under all but `Any`, no ID is a missing value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum IdRule {
    Integers,
    /// Integers and names, but nothing that an integer may have turned into, such as `2.0` or `2,3`.
    Mixed,
    /// Names opposite a column of integers. A number among them belongs to another table, or is a mangled integer.
    Labels,
    #[default]
    Text,
    /// Two capitals each, like countries, so `NA` is one of them.
    Codes,
    /// `--any-ids`, or a format that declares its types.
    Any,
}

impl IdRule {
    /// The rules for sources and for targets with these `samples` at their head.
    pub fn infer(samples: &[Names; 2], has_header: bool, spec: &TableSpec) -> Result<[IdRule; 2]> {
        let [sources, targets] = &samples.each_ref().map(|sample| sample.iter().collect_vec());
        let targets = if targets.is_empty() { sources } else { targets };
        // A row of units may follow a header, and a total may end its table, so these two rows cannot make a column mixed.
        let has_integer_body = |ids: &[&[u8]]| ids.len() > 2 && ids[1..ids.len() - 1].iter().all(|id| is_integer(id));
        if spec.options.any_ids {
            return Ok([IdRule::Any; 2]);
        } else if has_header && has_integer_body(sources) && has_integer_body(targets) {
            return Ok([IdRule::Integers; 2]);
        }
        for ids in [sources, targets] {
            let count = |id: &[u8], marks: &[u8]| id.iter().filter(|byte| marks.contains(byte)).count();
            let unbalanced = ids.iter().filter(|id| count(id, b"([{") != count(id, b")]}")).collect_vec();
            ensure!(
                2 * unbalanced.len() <= ids.len(),
                "most IDs, such as {}, have half a pair of brackets; remove those, check --delimiter, or pass --any-ids",
                quoted(unbalanced[0])
            );
        }
        let infer = |own, opposite| IdRule::of(own, if spec.node_kinds.is_some() { own } else { opposite });
        Ok([infer(sources, targets), infer(targets, sources)])
    }

    fn of(values: &[&[u8]], opposite: &[&[u8]]) -> IdRule {
        let count_integers = |values: &[&[u8]]| values.iter().filter(|value| is_integer(value)).count();
        let is_half_integers = |values: &[&[u8]]| !values.is_empty() && 2 * count_integers(values) >= values.len();
        // One other value in twenty is taken for a bad row, unless it is at both ends of edges, as only a node would be.
        let are_integers = |values: &[&[u8]], opposite: &[&[u8]]| {
            let is_node = |value: &&[u8]| Kind::of(value) == Kind::Text && opposite.contains(value);
            let other_count = values.len() - count_integers(values);
            !values.is_empty() && other_count * FEW_ROWS <= values.len() && !values.iter().any(is_node)
        };
        // A table of the nodes' names above the edges makes a column that starts with names and ends with integers.
        let leading_names = values.iter().take_while(|value| !is_integer(value)).count();
        let turns_to_integers = leading_names > 2 && leading_names + count_integers(values) == values.len();
        let are_names = turns_to_integers || is_mostly(values, |value| !is_integer(value));
        match () {
            () if are_integers(values, opposite) => IdRule::Integers,
            () if are_names && are_integers(opposite, values) => IdRule::Labels,
            () if is_half_integers(values) || (is_half_integers(opposite) && count_integers(values) > 0) => {
                IdRule::Mixed
            }
            () if is_mostly(values, |value| matches!(value, [b'A'..=b'Z', b'A'..=b'Z'])) => IdRule::Codes,
            () => IdRule::Text,
        }
    }

    /// What is wrong with `id`, and what to do about it.
    #[inline]
    pub fn find_objection(self, id: &[u8]) -> Option<&'static str> {
        let is_among_integers = matches!(self, IdRule::Integers | IdRule::Mixed);
        match self {
            IdRule::Any => None,
            IdRule::Codes if id == b"NA" => None,
            _ if is_among_integers && is_integer(id) => None,
            _ if is_null(id) || (is_among_integers && is_missing(id)) => {
                Some("stands for a missing value; pass --skip-bad-lines to skip such rows of the graph")
            }
            IdRule::Text | IdRule::Codes => None,
            IdRule::Labels if !is_figures(id) && parse_number(id).is_none() => None,
            IdRule::Labels if is_integer(id) => {
                Some("is an integer in a column of names; pass --skip-lines if another table stands above the edges")
            }
            IdRule::Mixed if matches!(Kind::of(id), Kind::Text | Kind::Boolean) => None,
            _ if !id.contains(&b',') && parse_number(id).is_some() => Some(
                "is not written as an integer, so it would match none; save IDs as integers (Int64 in pandas, \
                 scipen = 99 in R), check the columns",
            ),
            _ => Some("is not an integer, unlike the graph's first IDs; check --format and the delimiter"),
        }
    }
}

#[test]
fn rules_accept_and_reject_ids() {
    let cases = [
        (IdRule::Integers, "7 -7 007", "ann 2.0 2,3 - NA (1"),
        (IdRule::Mixed, "7 ann n7", "1e+05 2;3 http://a/ None ?"),
        (IdRule::Labels, "ann 7up http://a/1", "7 2.0 2:0.5 NULL"),
        (IdRule::Text, "7 2.0 - O'Hara f(x) \"Al\"_Y 5\" :)", "NA nan \\N"),
        (IdRule::Codes, "NA ZA", "NULL"),
    ];
    for (rule, accepted, rejected) in cases {
        accepted.split(' ').for_each(|id| assert_eq!(rule.find_objection(id.as_bytes()), None, "{rule:?}: {id}"));
        rejected.split(' ').for_each(|id| assert!(rule.find_objection(id.as_bytes()).is_some(), "{rule:?}: {id}"));
        rejected.split(' ').for_each(|id| assert_eq!(IdRule::Any.find_objection(id.as_bytes()), None));
    }
}
