//! The `--side-*` options, each of which applies to the side file that precedes it on the command line.

use std::path::Path;

use anyhow::{Context, Result};
use clap::{ArgAction, ArgMatches, Args};
use itertools::Itertools;
use serde_json::Value;

use crate::base::failure::Cause;
use crate::formats::{Condition, Content, InputOptions, Role, Separator, TableSpec, parse_delimiter};
use crate::require;
use crate::rounds::job::SideFiles;
use crate::rounds::plan::SideFileInfo;

#[derive(Args)]
#[command(next_help_heading = "Side files (each option applies to the file before it)")]
pub struct SideOptions {
    /// Its column of IDs, and that of its other IDs, names or weights, by name or by number from 1
    #[arg(long, value_name = "NAMES")]
    side_columns: Vec<String>,

    /// Keep only its rows that pass, as for --where; '' for all rows of --test
    #[arg(long, value_name = "CONDITION", value_parser = parse_condition)]
    side_where: Vec<OptionalCondition>,

    /// What separates its fields, as for --delimiter
    #[arg(long, value_name = "TEXT", value_parser = parse_delimiter, allow_hyphen_values = true)]
    side_delimiter: Vec<Separator>,

    /// Ignore its first N lines
    #[arg(long, value_name = "N")]
    side_skip_lines: Vec<usize>,

    /// Its first row names the columns
    #[arg(long, action = ArgAction::Append, num_args = 0, default_missing_value = "true")]
    side_header: Vec<bool>,

    /// Its first row is data
    #[arg(long, action = ArgAction::Append, num_args = 0, default_missing_value = "true")]
    side_no_header: Vec<bool>,

    /// Accept it though its IDs match none of the graph's
    #[arg(long, action = ArgAction::Append, num_args = 0, default_missing_value = "true")]
    side_allow_unmatched: Vec<bool>,
}

type OptionalCondition = Option<Condition>;

fn parse_condition(text: &str) -> Result<OptionalCondition> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

/// The argument of one side-file option.
pub struct SideFile<'a> {
    pub path: &'a Path,
    pub role: Role,
    pub spec: TableSpec,
    pub info: SideFileInfo,
    /// Each of its `--side-*` options with its value, as typed.
    given_options: Vec<(String, String)>,
    /// Where it stands on the command line.
    argument_index: usize,
}

impl SideOptions {
    pub fn apply<'a>(
        &self,
        options: Vec<SideFiles<'a>>,
        graph: &TableSpec,
        arguments: &ArgMatches,
    ) -> Result<Vec<SideFile<'a>>> {
        let list_indices = |id: &str| arguments.indices_of(id).into_iter().flatten();
        let mut files = Vec::new();
        for option in options.iter().filter(|option| !option.paths.is_empty()) {
            let indices = list_indices(&option.name.replace('-', "_"));
            files.extend(
                option.paths.iter().zip(indices).map(|(path, index)| SideFile::new(option, path, index, graph)),
            );
        }
        let mut for_each = |id: &str, apply: &dyn Fn(&mut SideFile, usize)| {
            let option = format!("--{}", id.replace('_', "-"));
            for (nth, (index, text)) in list_indices(id).zip(arguments.get_raw(id).into_iter().flatten()).enumerate() {
                let file = files.iter_mut().filter(|it| it.argument_index < index).max_by_key(|it| it.argument_index);
                let file =
                    file.with_context(|| Cause::Usage.failure(format_args!("{option} must follow a side file")))?;
                apply(file, nth);
                file.given_options.push((option.clone(), text.to_string_lossy().into()));
            }
            anyhow::Ok(())
        };
        for_each("side_where", &|file, nth| {
            // The first replaces the conditions that --test takes from the graph.
            file.spec.conditions.retain(|_| !file.given_options.is_empty());
            file.spec.conditions.extend(self.side_where[nth].clone());
        })?;
        for_each("side_columns", &|file, nth| {
            file.spec.options.columns = Some(self.side_columns[nth].split(',').map(|it| it.trim().into()).collect());
        })?;
        for_each("side_delimiter", &|file, nth| file.spec.options.delimiter = Some(self.side_delimiter[nth].clone()))?;
        for_each("side_skip_lines", &|file, nth| file.spec.options.skip_lines = self.side_skip_lines[nth])?;
        for_each("side_header", &|file, _| (file.spec.options.header, file.spec.options.no_header) = (true, false))?;
        for_each("side_no_header", &|file, _| (file.spec.options.header, file.spec.options.no_header) = (false, true))?;
        for_each("side_allow_unmatched", &|file, _| {
            (file.spec.allows_unmatched, file.info.requires_match) = (true, false)
        })?;
        files.iter().try_for_each(SideFile::check_column_count)?;
        Ok(files)
    }
}

impl<'a> SideFile<'a> {
    fn new(option: &SideFiles, path: &'a Path, argument_index: usize, graph: &TableSpec) -> Self {
        let &SideFiles { name, role, content, node_kinds, .. } = option;
        let InputOptions { comments, no_quotes, any_ids, .. } = graph.options.clone();
        let options = InputOptions { comments, no_quotes, any_ids, ..InputOptions::default() };
        let spec = if content == Content::Edges {
            graph.clone()
        } else {
            TableSpec { content, options, node_kinds, ..TableSpec::default() }
        };
        let requires_match = matches!(content, Content::ExcludedPairs | Content::IdsWithName);
        let info = SideFileInfo { option: format!("--{name}"), file: path.display().to_string(), requires_match };
        SideFile {
            path,
            role,
            spec: TableSpec { is_side_file: true, ..spec },
            info,
            given_options: Vec::new(),
            argument_index,
        }
    }

    /// Its options, for the identity of a checkpoint.
    pub fn list_identity(&self) -> impl Iterator<Item = (String, Value)> {
        let by_option = self.given_options.iter().cloned().into_group_map().into_iter();
        by_option.map(|(option, values)| {
            (format!("{} of {} {}", &option[2..], self.info.option, self.info.file), values.into())
        })
    }

    fn check_column_count(&self) -> Result<()> {
        let allowed = match self.spec.content {
            Content::Ids | Content::ExcludedIds => 1..=1,
            Content::ExcludedIdsOrPairs | Content::IdsWithOptionalWeight => 1..=2,
            _ => 2..=2,
        };
        let is_allowed = self.spec.options.columns.as_ref().is_none_or(|columns| allowed.contains(&columns.len()));
        let (SideFileInfo { option, file, .. }, counts) = (&self.info, allowed.into_iter().join(" or "));
        require!(is_allowed, Usage, "{option} {file}: the number of --side-columns must be {counts}");
        Ok(())
    }
}
