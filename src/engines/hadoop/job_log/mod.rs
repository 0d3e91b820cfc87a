//! Follows a Hadoop client's log: the job's ID and progress, its counters, and why it failed.

use std::fs::File;
use std::io::BufRead;

use anyhow::{Result, bail};

use crate::base::failure::{Cause, Failure};
use crate::engines::client_log::{self, KILLED_STAGE};
use crate::rounds::counters::{self, Counter, GROUP, Totals};
use crate::rounds::process::{self, event};

/// Names a file that gets the whole log.
pub const COPY_VARIABLE: &str = "HOPRANK_HADOOP_LOG";
/// Every task adds one, so that counters which are missing differ from counters which are zero.
pub const TASKS: Counter = Counter("RoundTasks");
/// Tells the script to run the round again in containers. A master tries a task only once, and does not say why it failed.
const RETRY_FILE: &str = "retry";

const STAGE_SAID: &str = "hoprank-stage: ";
const EXIT_CODE: &str = "subprocess failed with code ";
const OVER_LIMIT: &str = "B beyond the '";
const TOO_LARGE: [&str; 2] = ["capability required is more than", "Invalid resource request"];
const FAILED: &str = " failed with state ";

/// Signs of a cause, from the most telling to the least.
const SIGNS: [&str; 14] = [
    STAGE_SAID,
    OVER_LIMIT,
    " is running beyond ",
    "OutOfMemoryError",
    EXIT_CODE,
    TOO_LARGE[0],
    TOO_LARGE[1],
    "Error Launching job",
    "Caused by: ",
    "Error occurred during initialization of VM",
    "Error: ",
    "Exception",
    FAILED,
    "ERROR",
];

#[derive(Default)]
struct Log {
    job: Option<String>,
    tracking_url: Option<String>,
    was_submitted: bool,
    is_uber: bool,
    /// Whether the job succeeded, once it has ended.
    outcome: Option<bool>,
    /// The last attempt that failed, or else its task.
    failed_task: Option<String>,
    /// The index in [`SIGNS`], and the line from there on.
    cause: Option<(usize, String)>,
    /// The last line that may explain an end without a sign.
    last_words: Option<String>,
    counters: Counters,
}

/// The last list of counters. The local runner prints each task's too, before the job's.
#[derive(Default)]
struct Counters {
    announced: usize,
    seen: usize,
    in_our_group: bool,
    totals: Totals,
}

impl Counters {
    fn read(&mut self, line: &str) {
        if let Some(announced) = line.rsplit_once("Counters: ").and_then(|(_, count)| count.parse().ok()) {
            *self = Counters { announced, ..Counters::default() };
        }
        let counter = line.strip_prefix("\t\t").and_then(|counter| counter.rsplit_once('='));
        if let Some((name, Ok(amount))) = counter.map(|(name, amount)| (name, amount.parse())) {
            self.seen += 1;
            if self.in_our_group {
                self.totals.add(name.into(), amount);
            }
        } else if let Some(group) = line.strip_prefix('\t') {
            self.in_our_group = group == GROUP;
        }
    }

    fn are_complete(&self) -> bool {
        self.seen == self.announced && self.totals.get(TASKS) > 0
    }
}

fn word_starting<'a>(line: &'a str, start: &str) -> Option<&'a str> {
    line.split([' ', ':', ',']).find(|word| word.starts_with(start))
}

impl Log {
    fn read(&mut self, line: &str) {
        if self.job.is_none() && (line.contains("tokens for job: ") || line.contains("Running job: ")) {
            self.job = word_starting(line, "job_").map(String::from);
        }
        if let Some((_, url)) = line.split_once("url to track the job: ") {
            self.tracking_url = Some(url.into());
        }
        self.was_submitted |= line.contains("Submitted application") || line.contains("Running job: ");
        self.is_uber |= line.ends_with("running in uber mode : true");
        if line.contains("Job job_") && (line.ends_with(" completed successfully") || line.contains(FAILED)) {
            self.outcome = Some(!line.contains(FAILED));
        }
        if line.ends_with("Status : FAILED") {
            self.failed_task = word_starting(line, "attempt_").map(String::from);
        } else if line.contains("due to: Task failed") && self.failed_task.is_none() {
            self.failed_task = word_starting(line, "task_").map(String::from);
        }
        self.counters.read(line);

        // Stack frames name exceptions too, and a client logs some that it has overcome.
        let is_chatter = line.contains(" INFO ") && !line.contains(FAILED);
        if line.starts_with('\t') || line.trim().is_empty() || is_chatter {
            return;
        }
        self.last_words = Some(line.into());
        // Of a chain of causes, the last is the root.
        let rank = SIGNS.iter().position(|sign| line.contains(sign));
        let is_better = |&rank: &usize| {
            self.cause.as_ref().is_none_or(|(best, _)| rank < *best || (rank == *best && SIGNS[rank] == "Caused by: "))
        };
        if let Some(rank) = rank.filter(is_better) {
            let opening = [STAGE_SAID, "Caused by: ", " due to: ", "StreamJob: "]
                .into_iter()
                .find_map(|opening| line.split_once(opening));
            self.cause = Some((rank, opening.map_or(line, |(_, rest)| rest).trim().into()));
        }
    }

    /// A client can lose sight of a job that goes on.
    fn may_be_running(&self) -> bool {
        self.was_submitted && self.outcome.is_none()
    }

    fn deserves_retry(&self) -> bool {
        self.is_uber && self.outcome == Some(false) && self.failed_task.is_some()
    }

    fn counted(&self) -> Result<&Totals, Failure> {
        let job = self.job.as_ref().map_or("the Hadoop job".into(), |id| format!("the Hadoop job {id}"));
        match self.outcome {
            Some(true) if self.counters.are_complete() => Ok(&self.counters.totals),
            Some(true) => Err(Cause::Io.failure(format_args!(
                "{job} succeeded, but its counters did not arrive, so its work cannot be checked; the job history server \
                 may be down"
            ))),
            _ => {
                let (cause, why) = self.diagnosis();
                let task = self.failed_task.as_ref().map(|task| format!(" in {task}")).unwrap_or_default();
                Err(cause.failure(format_args!("{job} failed{task}: {why}; {}", self.where_to_look())))
            }
        }
    }

    fn diagnosis(&self) -> (Cause, String) {
        let line = self.cause.as_ref().map(|(_, line)| line).or(self.last_words.as_ref());
        let line = line.map_or("the client logged no reason, and must log at the level INFO", String::as_str);
        let code = line.split_once(EXIT_CODE).and_then(|(_, code)| code.trim().parse::<u8>().ok());
        let has = |signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
        match code {
            Some(134 | 137) => (Cause::OutOfMemory, KILLED_STAGE.into()),
            Some(code) if code == Cause::Io.exit_code() => {
                (Cause::Io, "a stage could not read or write its records".into())
            }
            Some(code @ (1 | 2 | 126 | 127 | 132)) => {
                let advice = "build it for the nodes with `make static`, and name it with --stage-executable";
                (Cause::Io, format!("hoprank-stage could not start on a node (exit code {code}); {advice}"))
            }
            _ if has(&[OVER_LIMIT, " is running beyond ", "OutOfMemoryError"]) => (Cause::OutOfMemory, line.into()),
            _ if has(&TOO_LARGE) => (Cause::Usage, format!("{line}; lower --memory or --threads")),
            _ => (Cause::Io, line.into()),
        }
    }

    fn where_to_look(&self) -> String {
        let id = self.job.as_ref().and_then(|job| job.strip_prefix("job_"));
        match (id.filter(|id| self.was_submitted && !id.starts_with("local")), &self.tracking_url) {
            (Some(id), Some(url)) => format!("see `yarn logs -applicationId application_{id}`, or {url}"),
            _ => format!("set {COPY_VARIABLE}=FILE to keep the client's log"),
        }
    }
}

pub fn watch(input: impl BufRead) -> Result<()> {
    let mut log = Log::default();
    for line in client_log::lines(input, COPY_VARIABLE)? {
        let (line, was_known) = (line?, log.job.is_some());
        log.read(&line);
        if let Some(id) = log.job.as_ref().filter(|_| !was_known) {
            process::say(format_args!("{}{id}", event::RUNNING));
        }
        if let Some((_, progress)) = line.split_once(":  map ") {
            process::say(format_args!("{}map {progress}", event::STATUS));
        }
    }
    if !log.may_be_running() {
        process::say(event::RUNNING);
    }
    match log.counted() {
        Ok(totals) => Ok(totals.write(File::create(counters::FILE)?)?),
        Err(_) if log.deserves_retry() => Ok(File::create(RETRY_FILE).map(drop)?),
        Err(failure) => bail!(failure),
    }
}

#[cfg(test)]
mod tests;
