//! The executables' command lines. `hoprank`, the launcher, reads the options, looks at the input, plans, runs a script,
//! and hands over the result.

mod bare;
mod identity;
mod options;
mod progress;
mod report;
mod resume;
mod run;
mod scripts;
mod side_files;
pub mod stage;
mod summary;
mod tables;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
pub use bare::run_bare;
use clap::{ArgMatches, FromArgMatches};
use options::{Cli, RunOptions};

use crate::rounds::process;

pub fn main() -> ExitCode {
    process::exit_on_panic();
    // An empty TMPDIR means none, as it does to `mktemp`.
    if std::env::temp_dir().as_os_str().is_empty() {
        let _ = tempfile::env::override_temp_dir("/tmp".as_ref());
    }
    process::exit("hoprank", dispatch(&options::launcher().get_matches()))
}

fn dispatch(arguments: &ArgMatches) -> Result<()> {
    match Cli::from_arg_matches(arguments)? {
        Cli::Job(job) => {
            let arguments = arguments.subcommand().context("no command")?.1;
            run::run(job, &RunOptions::from_arg_matches(arguments)?, arguments)
        }
        Cli::Scripts { folder } => scripts::export(&folder),
        Cli::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut options::launcher(), "hoprank", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
        Cli::Man { folder } => {
            let write =
                |command| std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command, &folder));
            options::all_commands().into_iter().try_for_each(write).with_context(|| folder.display().to_string())
        }
    }
}
