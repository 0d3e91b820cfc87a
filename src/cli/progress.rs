//! Shows how far a run is: one live line on a terminal, plain lines in a log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::rounds::process;

/// A log gets each finished round, and a line this often during a long one.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub enum Progress {
    Quiet,
    Terminal(ProgressBar),
    Log { phase: String, last_line: Instant },
}

impl Progress {
    pub fn new(quiet: bool) -> Progress {
        if quiet {
            return Progress::Quiet;
        }
        if !std::io::stderr().is_terminal() {
            return Progress::Log { phase: String::new(), last_line: Instant::now() };
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed} {prefix}{wide_msg}").expect("a valid template");
        Progress::Terminal(ProgressBar::new_spinner().with_style(style))
    }

    /// A round begins, with this description. A run in one block has none.
    pub fn phase(&mut self, round: &str) {
        let prefix = if round.is_empty() { String::new() } else { format!("{round}: ") };
        match self {
            Progress::Quiet => {}
            Progress::Terminal(bar) => {
                bar.set_prefix(prefix);
                bar.enable_steady_tick(Duration::from_millis(120));
            }
            Progress::Log { phase, .. } => *phase = prefix,
        }
    }

    pub fn status(&mut self, text: &str) {
        match self {
            Progress::Terminal(bar) => bar.set_message(text.to_owned()),
            Progress::Log { phase, last_line } if last_line.elapsed() >= LOG_INTERVAL => {
                process::say(format_args!("{phase}{text}"));
                *last_line = Instant::now();
            }
            _ => {}
        }
    }

    /// Shows a line that is not ours, such as a warning from `sort`.
    pub fn pass_on(&self, line: &str) {
        match self {
            Progress::Terminal(bar) => bar.suspend(|| process::say(line)),
            _ => process::say(line),
        }
    }

    pub fn done(&mut self, text: &str) {
        match self {
            Progress::Quiet => {}
            Progress::Terminal(bar) => bar.set_message(format!("(last round: {text})")),
            Progress::Log { phase, last_line } => {
                process::say(format_args!("{phase}{text}"));
                *last_line = Instant::now();
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Progress::Terminal(bar) = self {
            bar.finish_and_clear();
        }
    }
}
