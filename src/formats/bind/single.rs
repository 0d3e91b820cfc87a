//! Binds a side file's one column of IDs, and that of its names or numbers.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{Binder, FEW_ROWS, GraphSample, ID_KINDS, Kind, KindSet, are_epoch_times, names};
use crate::formats::Content;

/// Removes from `columns` the only one that passes `test`.
fn take_unique(columns: &mut Vec<usize>, test: impl Fn(usize) -> bool) -> Option<usize> {
    let found = columns.iter().positions(|&column| test(column)).exactly_one().ok()?;
    Some(columns.remove(found))
}

impl Binder<'_> {
    pub(super) fn choose_single(&self, graph: &GraphSample) -> Result<Vec<usize>> {
        let (spec, mut rest) = (self.context.spec, self.free.clone());
        let (content, id_kinds) = (spec.content, graph.get_kinds(spec));
        let may_have_pairs = content == Content::ExcludedIdsOrPairs;
        if !self.table.has_header {
            return self.choose_without_header(graph, id_kinds);
        } else if may_have_pairs && let Some(pair) = self.find_named_pair()? {
            return Ok(pair.into());
        }
        let is_right_kind = |it| spec.node_kinds.zip(self.get_node_kind(it)).is_none_or(|(all, own)| all[1] == own);
        let by_graph = take_unique(&mut rest, |it| (0..2).any(|end| self.has_graph_name(it, end)) && is_right_kind(it));
        let mut second = self.take_named_value(&mut rest);
        let named =
            by_graph.or_else(|| take_unique(&mut rest, |it| names::is_id(self.get_name(it)) && is_right_kind(it)));
        let has_position = !rest.is_empty() && (self.table.is_ordered || rest.len() == 1);
        let id = named.or_else(|| has_position.then(|| rest.remove(0))).filter(|&it| is_right_kind(it));
        let id = id.with_context(|| self.refuse("no name says which column has the IDs that this option takes"))?;
        if second.is_none() && content == Content::IdsWithName {
            let is_vetoed = rest.is_empty() || rest[1..].iter().any(|&it| self.could_be_ids(it, ID_KINDS));
            ensure!(!is_vetoed, self.refuse("no column is called name or title"));
            second = Some(rest.remove(0));
        }
        let needs_number = content == Content::IdsWithNumber || (content.has_numbers() && !rest.is_empty());
        ensure!(second.is_some() || !needs_number, self.refuse("no column is called weight or rank"));

        // A bare `id` may be the table's own key, and any other column of an exclusion list may make pairs.
        let ids = self.get_sample(id);
        let may_be_own_key = by_graph.is_none() && names::normalize(self.get_name(id)) == "id";
        let is_row_number = ids.iter().zip(1u32..).all(|(id, row)| id == row.to_string().as_bytes());
        for column in rest {
            let values = self.get_sample(column);
            let is_key =
                names::get_id_stem(self.get_name(column)).is_some() || (is_row_number && values.iter().all_unique());
            let is_rival = named.is_none() || may_have_pairs || (may_be_own_key && (content.is_exclusion() || is_key));
            let may_fill_later = may_have_pairs && values.is_empty() && ids.len() >= FEW_ROWS;
            let reason = format_args!("both {} and {} could be IDs", self.columns[id], self.columns[column]);
            ensure!(!(may_fill_later || (is_rival && self.could_be_ids(column, id_kinds))), self.refuse(reason));
        }
        self.check_id_kinds(id, id_kinds).map(|()| [id].into_iter().chain(second).collect())
    }

    /// Removes from `rest` the column of names or of numbers, if it is called so.
    fn take_named_value(&self, rest: &mut Vec<usize>) -> Option<usize> {
        let (content, get_name) = (self.context.spec.content, |it| names::normalize(self.get_name(it)));
        if content != Content::IdsWithName {
            return take_unique(rest, |it| content.has_numbers() && names::is_number(self.get_name(it)));
        }
        let exact = names::LABELS.split(' ').find_map(|word| take_unique(rest, |it| get_name(it) == word));
        exact.or_else(|| take_unique(rest, |it| get_name(it).ends_with("name") || get_name(it).ends_with("title")))
    }

    /// The IDs come first. Rows may be ragged, so the second column may begin below the head.
    fn choose_without_header(&self, graph: &GraphSample, id_kinds: KindSet) -> Result<Vec<usize>> {
        let (content, [first, second]) = (self.context.spec.content, [0, 1].map(|it| self.get_sample(it)));
        let are_times = |it| are_epoch_times(&self.get_sample(it), [&first, &graph.ids[0], &graph.ids[1]]);
        let has_values = content.has_numbers() || content == Content::IdsWithName;
        let is_second_no_id = !second.is_empty() && self.get_kinds(1) & (id_kinds | Kind::Integer as KindSet) == 0;
        let has_pairs = content == Content::ExcludedIdsOrPairs && !is_second_no_id;
        let chosen = if has_values || has_pairs { vec![0, 1] } else { vec![0] };
        for (position, column) in self.columns.iter().enumerate().skip(chosen.len()) {
            let is_exempt = column.index.is_some() && (has_values || are_times(position));
            let reason = format_args!("there is no header, and column {column} could be IDs");
            ensure!(is_exempt || !self.could_be_ids(position, id_kinds), self.refuse(reason));
        }
        let lacks_names = content == Content::IdsWithName && second.is_empty() && !first.is_empty();
        ensure!(!lacks_names, self.refuse("expected an ID and a name in each row"));
        // Any word could be an ID, so words need one that is: in the graph, or in the first column.
        let is_word = |id: &[u8]| !id.iter().any(|byte| byte.is_ascii_digit() || b"@/".contains(byte));
        let are_words = second.iter().all(|id| is_word(id) && !graph.contains(id) && !first.iter().contains(id));
        let are_remarks = !second.is_empty() && (are_words || are_times(1) || self.get_kinds(1) & id_kinds == 0);
        ensure!(!(has_pairs && are_remarks), self.refuse("the second field may be an ID or a remark"));
        self.check_id_kinds(0, id_kinds).map(|()| chosen)
    }

    /// Vetoes a column with no value of the graph's kinds, if there is another, or if it would exclude no integer.
    fn check_id_kinds(&self, position: usize, id_kinds: KindSet) -> Result<()> {
        let (spec, kinds) = (self.context.spec, self.get_kinds(position));
        let has_others = (0..self.columns.len()).any(|it| it != position && !self.get_sample(it).is_empty());
        let has_no_words = id_kinds & (Kind::Text as KindSet | Kind::Address as KindSet) == 0;
        let is_checked = !spec.allows_unmatched && (has_others || (spec.content.is_exclusion() && has_no_words));
        let reason = format_args!("column {} has no values like the graph's IDs", self.columns[position]);
        ensure!(!is_checked || kinds == 0 || kinds & id_kinds != 0, self.refuse(reason));
        Ok(())
    }
}
