//! Binds two columns of IDs: an edge, or a pair in a side file.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::{Binder, ID_KINDS, Kind, KindSet, are_epoch_times, classify, is_integer, names};
use crate::formats::{Content, Format, NodeKind};
use crate::graph::Names;
use crate::graph::ids::quoted;

impl Binder<'_> {
    pub(super) fn choose_pair(&self) -> Result<[usize; 2]> {
        if let Some(pair) = self.find_named_pair()? {
            return Ok(pair);
        }
        let (spec, has_header) = (self.context.spec, self.table.has_header);
        let is_ordered = |it: usize| self.table.is_ordered && self.columns[it].index.is_some();
        let (pair, later) = match &self.free[..] {
            [first, second, later @ ..] if is_ordered(*second) => ([*first, *second], later),
            _ => bail!(self.refuse("no two names are a pair")),
        };
        if has_header || spec.content == Content::Edges {
            self.check_later_columns(pair, later)?;
        }
        let [first, second] = pair.map(|it| self.get_name(it));
        if let Some(expected) = spec.node_kinds.filter(|_| has_header) {
            let matches = |kinds: [NodeKind; 2]| {
                let actual = pair.map(|it| self.get_node_kind(it));
                actual != [None; 2] && (0..2).all(|end| actual[end].is_none_or(|kind| kind == kinds[end]))
            };
            let is_forward = matches(expected);
            let reason = format_args!("{first:?} and {second:?} do not say which are users and which items");
            ensure!(is_forward || matches([expected[1], expected[0]]), self.refuse(reason));
            return Ok(if is_forward { pair } else { [pair[1], pair[0]] });
        }
        self.check_one_kind(pair)?;
        let (option, [a, b]) = (spec.format_option("columns"), pair.map(|it| self.format_argument(it)));
        ensure!(
            !names::is_reversed(first, second),
            "{first:?} before {second:?} may put the target first; pass {option} {b},{a} if so, or else {option} {a},{b}"
        );
        Ok(pair)
    }

    /// The pair that names select: the file's declaration, the graph's names, a user and an item, or the table of pairs.
    pub(super) fn find_named_pair(&self) -> Result<Option<[usize; 2]>> {
        let mut all_names = self.list_names();
        if let Some(pair) = names::find_declared_pair(&all_names) {
            return self.check_one_kind(pair).map(|()| Some(pair));
        }
        let find_unique =
            |test: &dyn Fn(usize) -> bool| self.free.iter().copied().filter(|&it| test(it)).exactly_one().ok();
        let kinds = self.context.spec.node_kinds;
        let ends = kinds.map_or([0, 1], |kinds| kinds.map(|kind| kind as usize));
        let by_graph = ends.map(|end| find_unique(&|it| self.has_graph_name(it, end)));
        let by_kind = [0, 1].map(|end| find_unique(&|it| self.get_node_kind(it) == kinds.map(|kinds| kinds[end])));
        let to_pair = |[first, second]: [Option<usize>; 2]| Some([first?, second?]).filter(|_| first != second);
        if let Some(pair) = to_pair(by_graph).or(to_pair(by_kind)) {
            return Ok(Some(pair));
        }
        (0..all_names.len()).filter(|it| !self.free.contains(it)).for_each(|it| all_names[it] = "");
        let mut found = names::find_pairs(&all_names);
        // `start,end` may be times, and `start_year,end_year` may describe the edge between two other columns.
        found.retain(|(pair, _)| pair.iter().all(|&it| self.get_kinds(it) != Kind::Time as KindSet));
        let has_rivals = || self.free.iter().filter(|&&it| self.could_be_ids(it, ID_KINDS)).count() >= 4;
        if found.iter().any(|(_, is_exact)| *is_exact) || (!found.is_empty() && has_rivals()) {
            found.retain(|(_, is_exact)| *is_exact);
        }
        let format_pair = |(pair, _): &([usize; 2], bool)| pair.map(|it| self.columns[it].to_string()).join(" -> ");
        let pairs = found.iter().take(2).map(format_pair).join(" and ");
        ensure!(found.len() < 2, self.refuse(format_args!("both {pairs} are pairs")));
        Ok(found.first().map(|(pair, _)| *pair))
    }

    /// Vetoes the leading `pair` if one of the `later` columns could hold its IDs.
    fn check_later_columns(&self, pair: [usize; 2], later: &[usize]) -> Result<()> {
        let (spec, has_header) = (self.context.spec, self.table.has_header);
        let samples = pair.map(|it| self.get_sample(it));
        let mut id_kinds = samples.iter().map(classify).fold(0, |a, b| a | b);
        // Users and items may be of any two kinds.
        if id_kinds & !ID_KINDS != 0 || (has_header && spec.node_kinds.is_some()) {
            id_kinds = ID_KINDS;
        }
        for &column in later {
            let is_extra =
                spec.options.format == Some(Format::Edges) || are_epoch_times(&self.get_sample(column), &samples);
            let is_exempt = is_extra && !has_header && self.columns[column].index.is_some();
            let reason = format_args!("no two names are a pair, and column {} could be IDs", self.columns[column]);
            ensure!(is_exempt || !self.could_be_ids(column, id_kinds), self.refuse(reason));
            // Under a header, two later columns of one kind could be the pair.
            id_kinds |= if has_header { self.get_kinds(column) & ID_KINDS } else { 0 };
        }
        Ok(())
    }

    /// Refuses users and items in a graph of one kind of node, if their IDs could collide.
    fn check_one_kind(&self, pair: [usize; 2]) -> Result<()> {
        let (spec, [source, target]) = (self.context.spec, pair.map(|it| self.get_name(it)));
        if spec.content != Content::Edges || spec.node_kinds.is_some() || !names::are_two_kinds(source, target) {
            return Ok(());
        }
        let [sources, targets] = pair.map(|it| self.get_sample(it));
        let may_collide = (sources.iter().any(is_integer) && targets.iter().any(is_integer))
            || sources.iter().any(|id| targets.iter().contains(id));
        ensure!(
            !may_collide,
            "{source:?} and {target:?} name two kinds of node, which would be merged where their IDs are equal; give one \
             kind a prefix, use `recommend --bipartite`, or pass {} {} if they are one kind",
            spec.format_option("columns"),
            pair.map(|it| self.format_argument(it)).join(",")
        );
        Ok(())
    }

    /// Refuses a column of fractions, times or the like opposite one of IDs.
    pub(super) fn check_edge_values(&self, pair: &[usize], samples: &[Names; 2]) -> Result<()> {
        let has_no_ids = samples.each_ref().map(|sample| classify(sample) & !ID_KINDS != 0);
        if has_no_ids[0] == has_no_ids[1] || self.context.spec.options.any_ids {
            return Ok(());
        }
        let end = usize::from(has_no_ids[1]);
        let (column, example) = (&self.columns[pair[end]], quoted(samples[end].get(0)));
        bail!("{}, or --any-ids", self.refuse(format_args!("column {column} holds values like {example}, and no IDs")))
    }

    /// A name like `weight` exempts a column, since no table has IDs under it.
    pub(super) fn could_be_ids(&self, position: usize, id_kinds: KindSet) -> bool {
        !names::is_number(self.get_name(position)) && self.get_kinds(position) & id_kinds != 0
    }

    /// Whether this column has the name of the graph's sources, for `end` 0, or of its targets.
    pub(super) fn has_graph_name(&self, position: usize, end: usize) -> bool {
        self.context.graph.is_some_and(|graph| graph.is_column_name(self.get_name(position), end))
    }

    pub(super) fn get_node_kind(&self, position: usize) -> Option<NodeKind> {
        let by_graph =
            [NodeKind::User, NodeKind::Item].into_iter().find(|&it| self.has_graph_name(position, it as usize));
        by_graph.or_else(|| names::get_node_kind(self.get_name(position)))
    }

    /// How `--columns` can name this column.
    fn format_argument(&self, position: usize) -> String {
        let is_plain =
            |name: &str| name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let name = self.get_name(position);
        if is_plain(name) { name.into() } else { (position + 1).to_string() }
    }
}
