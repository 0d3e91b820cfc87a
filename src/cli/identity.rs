//! All that a run's result depends on, by the names that users know, so that `--resume` can name what has changed.

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::base::failure::Cause;
use crate::engines::sources::Source;
use crate::formats::{Condition, Role};
use crate::rounds::job::Job;
use crate::rounds::plan::Identity;
use crate::rounds::shell;

const COMMAND_KEY: &str = "the command";
const INPUT_KEY_PREFIX: &str = "the input ";

/// `options` is a tree whose leaves are named as on the command line.
pub fn of(job: &dyn Job, options: Value, sources: &[Source]) -> Identity {
    let mut identity = of_options(job, options);
    identity.insert(COMMAND_KEY.into(), job.command().into());
    for (name, copies) in sources.iter().into_group_map_by(|source| &source.name) {
        identity.insert(format!("{INPUT_KEY_PREFIX}{name}"), copies.iter().map(|source| &source.stamp).join(" and "));
    }
    identity
}

pub fn of_options(job: &dyn Job, options: Value) -> Identity {
    let mut identity = Identity::new();
    flatten("", options, &mut identity);
    job.amend_identity(&mut identity);
    identity
}

fn flatten(name: &str, value: Value, identity: &mut Identity) {
    match value {
        Value::Object(fields) if name != "delimiter" => {
            for (name, value) in fields {
                flatten(&name, value, identity);
            }
        }
        Value::Array(mut files) if files.len() < 2 && files.iter().all(Value::is_string) => {
            flatten(name, files.pop().unwrap_or_default(), identity)
        }
        // Defaults that mean "not given" are left out, so that a later version may add options.
        Value::Null | Value::Bool(false) => {}
        value if value == u64::MAX => _ = identity.insert(format!("--{name}"), "all".into()),
        value => _ = identity.insert(format!("--{name}"), value.to_string()),
    }
}

/// Compares the identity `stored` in `directory` with the `current` one, which was computed from `sources`.
///
/// Returns a description of a changed input, after which the run has to start again. Fails if only the command line has
/// changed, since the original one can still resume.
pub fn compare(stored: &Identity, current: &Identity, sources: &[Source], directory: &str) -> Result<Option<String>> {
    let stored = &migrate_identity(stored.clone());
    let differs = |key: &str| stored.get(key) != current.get(key);
    let (inputs, options): (Vec<&str>, Vec<&str>) = (stored.keys().merge(current.keys()).dedup().map(String::as_str))
        .filter(|key| differs(key))
        .partition(|key| key.starts_with(INPUT_KEY_PREFIX));
    if let Some(key) = inputs.iter().find(|&&key| stored.contains_key(key) && current.contains_key(key)) {
        return Ok(Some(format!("{key} has changed")));
    }
    let [removed, added] = [stored, current]
        .map(|identity| inputs.iter().filter_map(|&key| Some((key, identity.get(key)?))).collect_vec());
    // Equal stamps under other names are most likely the same files, as with `./g` for `g`.
    let [removed_stamps, added_stamps] =
        [&removed, &added].map(|files| files.iter().map(|(_, stamp)| *stamp).sorted().collect_vec());
    let is_renamed = !added.is_empty() && removed_stamps == added_stamps;
    // A nightly job may name a new graph together with new side files. `--where` selects other files of the same graph.
    let mut graph_files = sources.iter().filter(|source| source.role == Role::Graph);
    let has_new_graph = !differs(COMMAND_KEY)
        && !differs("--where")
        && graph_files.any(|source| differs(&format!("{INPUT_KEY_PREFIX}{}", source.name)));

    let changes = if is_renamed {
        format!("{} is now named {}", removed[0].0, &added[0].0[INPUT_KEY_PREFIX.len()..])
    } else if options.is_empty() || has_new_graph {
        let description = added.first().map(|(key, _)| format!("{key} is new"));
        return Ok(description.or(removed.first().map(|(key, _)| format!("{key} is gone"))));
    } else {
        let keys = if differs(COMMAND_KEY) { vec![COMMAND_KEY] } else { options };
        keys.into_iter().map(|key| describe_change(key, stored, current)).join(", and ")
    };
    let advice = format!("repeat the original command to resume it, or remove {directory} to start again");
    bail!(Cause::Usage.failure(format_args!("cannot resume the unfinished run: {changes}; {advice}")))
}

/// Releases up to 0.2.0 stored two options for `evaluate` that it does not have.
fn migrate_identity(mut stored: Identity) -> Identity {
    if stored.get(COMMAND_KEY).is_some_and(|command| command == "evaluate") {
        stored.retain(|key, _| key != "--explain" && key != "--score");
    }
    stored
}

fn describe_change(key: &str, stored: &Identity, current: &Identity) -> String {
    match [stored, current].map(|identity| identity.get(key).map(|value| format_option(key, value))) {
        _ if key == "--output-format" => {
            "--output-format has changed between tsv and a format with more columns".into()
        }
        [Some(before), Some(now)] => format!("`{before}` is now `{now}`"),
        [Some(before), None] => format!("`{before}` is missing"),
        [None, now] => format!("`{}` is new", now.unwrap_or_default()),
    }
}

/// Formats an entry of an identity as on the command line. Checkpoints store most values as JSON.
fn format_option(key: &str, value: &str) -> String {
    match serde_json::from_str(value) {
        _ if key == COMMAND_KEY => format!("hoprank {value}"),
        Ok(Value::Bool(true)) => key.into(),
        Ok(Value::Array(names)) if key == "--columns" => {
            format!("{key} {}", quote_argument(&names.iter().filter_map(Value::as_str).join(",")))
        }
        Ok(Value::Array(values)) => values.iter().map(|value| format!("{key} {}", format_value(key, value))).join(" "),
        Ok(value @ (Value::String(_) | Value::Object(_))) => format!("{key} {}", format_value(key, &value)),
        _ => format!("{key} {value}"),
    }
}

fn format_value(key: &str, value: &Value) -> String {
    if let Ok(condition) = Condition::deserialize(value) {
        return quote_argument(&condition.to_string());
    }
    match (key, value.get("Text").unwrap_or(value).as_str()) {
        ("--delimiter", Some("Blanks")) => "space".into(),
        ("--delimiter", Some("\t")) => "tab".into(),
        ("--delimiter", Some("\x01")) => "control-a".into(),
        (_, Some(text)) => quote_argument(text),
        (_, None) => value.to_string(),
    }
}

fn quote_argument(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "-_.,/:=".contains(letter));
    if is_plain { text.into() } else { shell::quote(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluate_resumes_from_the_identity_of_earlier_releases() {
        for (command, can_resume) in [("evaluate", true), ("recommend", false)] {
            let current = Identity::from([(COMMAND_KEY.into(), command.into())]);
            let mut stored = current.clone();
            stored.extend([("--explain".into(), "0".into()), ("--score".into(), "\"mutual\"".into())]);
            assert_eq!(matches!(compare(&stored, &current, &[], "work"), Ok(None)), can_resume, "{command}");
        }
    }
}
