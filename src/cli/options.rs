//! The launcher's command line. Each job's and each engine's own options stand in its folder.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Arg, ArgAction, Args, Command, CommandFactory, Parser, Subcommand, ValueHint};
use itertools::Itertools;

use super::side_files::SideOptions;
use super::tables::TableOptions;
use crate::base::Bytes;
use crate::engines::EngineOptions;
use crate::engines::workspace::WorkOptions;
use crate::formats::InputOptions;
use crate::formats::output::OutputFormat;
use crate::jobs::{self, AnyJob};
use crate::require;
use crate::rounds::records::MAX_BLOCKS;

/// Friend recommendations, N-degree connections and PageRank, on one machine, on Hadoop or on Spark.
#[derive(Parser)]
#[command(name = "hoprank", version, args_override_self = true, disable_help_subcommand = true, max_term_width = 110)]
#[command(after_help = "Examples:
  hoprank recommend friends.csv --top 5
  hoprank degrees friends.csv --from ann --within 3 --paths
  hoprank pagerank links.tsv.gz -o ranks.tsv")]
pub enum Cli {
    #[command(flatten)]
    Job(AnyJob),

    /// Write the shell scripts that chain the stages to a folder, to edit and use with --scripts
    Scripts { folder: PathBuf },

    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(hoprank completions bash)")]
    Completions { shell: clap_complete::Shell },

    /// Write the man pages of all executables to a folder
    #[command(after_help = "Example:\n  hoprank man ~/.local/share/man/man1")]
    Man { folder: PathBuf },
}

#[derive(Args)]
pub struct RunOptions {
    /// Links, as text or Parquet: files, folders of part files, or - for standard input; compressed ones too
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,

    /// Write the result here, whole or not at all; on a cluster, a folder of part files
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    pub output: Option<PathBuf>,

    /// How to write the rows [default: by -o's extension, and else tsv; .gz and .zst compress]
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    pub output_format: Option<OutputFormat>,

    /// Write the run's figures as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub stats: Option<PathBuf>,

    /// Write a page with the top results and charts of the run
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    pub report: Option<PathBuf>,

    /// Print no progress and no summary
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,

    /// For each task [default: half of this machine's or container's; 1G on Spark; on Hadoop, from the input's size]
    #[arg(long, value_name = "SIZE", value_parser = memory, help_heading = "Running")]
    pub memory: Option<Bytes>,

    /// Cut the graph into N blocks [default: as few as --memory allows]
    #[arg(long, value_name = "N", help_heading = "Running")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_BLOCKS)))]
    pub blocks: Option<u32>,

    /// For each task [default: all cores; 1 on Spark; 1 to 4 on Hadoop]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Running")]
    pub threads: Option<u16>,

    /// Run the scripts in this folder instead of the embedded ones
    #[arg(long, value_name = "DIR", help_heading = "Running")]
    pub scripts: Option<PathBuf>,

    #[command(flatten)]
    pub work: WorkOptions,

    #[command(flatten)]
    pub engine: EngineOptions,

    #[command(flatten)]
    pub tables: TableOptions,

    #[command(flatten)]
    pub reading: InputOptions,

    #[command(flatten)]
    pub side: SideOptions,
}

fn memory(text: &str) -> Result<Bytes> {
    let memory: Bytes = text.parse()?;
    ensure!(memory.0 >= 16 << 20, "a task needs at least 16M");
    Ok(memory)
}

/// The launcher, where each job has [`RunOptions`] beside its own.
pub fn launcher() -> Command {
    let with_run_options = |command: Command| match AnyJob::has_subcommand(command.get_name()) {
        true => RunOptions::augment_args(command),
        false => command,
    };
    Cli::command().mut_subcommands(with_run_options)
}

/// Every executable that users run.
pub fn all_commands() -> Vec<Command> {
    [launcher()].into_iter().chain(jobs::bare_commands()).collect()
}

/// Refuses `--exclude a b`, as a wildcard gives it, where `b` would become part of the graph.
pub fn check_side_files(arguments: &[OsString], inputs: &[PathBuf]) -> Result<()> {
    if inputs.len() < 2 {
        return Ok(());
    }
    let command = launcher();
    let is_side_file = |option: &&Arg| {
        matches!(option.get_action(), ArgAction::Append) && option.get_value_hint() == ValueHint::AnyPath
    };
    let options = command.get_subcommands().flat_map(Command::get_arguments).filter(is_side_file);
    let options: Vec<String> = options.filter_map(|option| Some(format!("--{}", option.get_long()?))).collect();
    for (option, _, next) in arguments.iter().take_while(|argument| *argument != "--").tuple_windows() {
        let is_stray = options.iter().any(|name| option == name.as_str()) && inputs.iter().any(|input| input == next);
        let (option, next) = (option.display(), next.display());
        require!(
            !is_stray,
            Usage,
            "{option} takes one file, so {next} would be read as part of the graph; repeat {option} for each of its \
             files, or put the graph's files first"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_options_clash() {
        super::all_commands().into_iter().for_each(clap::Command::debug_assert);
    }
}
