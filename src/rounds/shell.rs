//! What the scripts see: a clean environment, and the plan as shell variables in `state.sh`.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::plan::{Dataset, PLAN_FILE, Plan};

/// Settings by which the caller's shell would change what a script prints or does.
const SHELL_SETTINGS: [&str; 11] = [
    "BASH_COMPAT",
    "BASH_ENV",
    "BASH_XTRACEFD",
    "BASHOPTS",
    "CDPATH",
    "ENV",
    "FUNCNEST",
    "GLOBIGNORE",
    "POSIXLY_CORRECT",
    "SHELLOPTS",
    "TMOUT",
];

/// A command that is, or may be, a shell script. It inherits neither the caller's shell settings nor its functions.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if SHELL_SETTINGS.iter().any(|setting| name == *setting) || name.as_encoded_bytes().starts_with(b"BASH_FUNC_") {
            command.env_remove(name);
        }
    }
    command
}

/// One word, whatever it holds.
pub fn quote(text: impl Display) -> String {
    format!("'{}'", text.to_string().replace('\'', r"'\''"))
}

pub fn assign(name: &str, value: impl Display) -> String {
    format!("{name}={}\n", quote(value))
}

pub fn assign_array(name: &str, values: impl IntoIterator<Item = impl Display>) -> String {
    format!("{name}=({})\n", values.into_iter().map(quote).join(" "))
}

/// Writes the plan to the run's folder, for the stages and for the script.
pub fn publish(plan: &Plan, folder: &Path) -> Result<()> {
    let state = &plan.state;
    let path = |dataset: &Dataset| plan.work.path(&dataset.folder);
    let variables = [
        plan.work.variables.clone(),
        assign("work", &plan.work.folder),
        assign("run", &plan.work.run),
        assign("result_suffix", plan.output.suffix()),
        assign("one_block", u8::from(state.one_block)),
        assign("blocks", state.partition.as_ref().map_or(plan.estimated_blocks, |partition| partition.blocks)),
        assign("finished_count", state.finished.len()),
        assign("finished", format_args!(" {} ", state.finished.iter().map(|(name, _)| name).join(" "))),
        assign_array("graph", state.graph.iter().map(path)),
        assign_array("found", state.found.iter().map(path)),
        assign("overflows", state.overflows),
        assign("optional_rounds", format_args!(" {} ", state.optional_rounds.join(" "))),
        assign("previous", state.previous.as_ref().map(path).unwrap_or_default()),
        assign("stored_bytes", state.datasets().map(|dataset| dataset.bytes).sum::<u64>()),
        assign("supersteps", state.supersteps),
        assign("settled", u8::from(state.settled)),
    ];
    // No round reads the inputs once the graph is stored, and their list would take from every task's memory.
    let mut stage_plan = Cow::Borrowed(plan);
    if !state.graph.is_empty() {
        let stage_plan = stage_plan.to_mut();
        (stage_plan.inputs, stage_plan.work.originals) = Default::default();
    }
    let write_files = || -> io::Result<()> {
        fs::write(folder.join("state.sh"), variables.concat())?;
        let mut file = BufWriter::new(fs::File::create(folder.join(PLAN_FILE))?);
        serde_json::to_writer(&mut file, &stage_plan)?;
        file.flush()
    };
    write_files().with_context(|| format!("writing the plan for {}", plan.work.folder))
}
