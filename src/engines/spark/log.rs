//! Follows the driver's replies and its log for the whole run: its answers, its progress, and why it failed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result, bail};

use crate::base::failure::{Cause, Failure};
use crate::base::parallel::lock;
use crate::engines::client_log::{self, KILLED_STAGE};
use crate::rounds::process::{self, event};

/// Names a file that gets the whole log.
pub const COPY_VARIABLE: &str = "HOPRANK_SPARK_LOG";

/// Signs of why a JVM ended without the driver's own word on it, from the most telling to the least.
const CAUSES: [&str; 8] = [
    "OutOfMemoryError",
    "UnsupportedClassVersionError",
    "JAVA_HOME is not set",
    "bin/java: ",
    ": error: ",
    "Exception in thread \"main\"",
    "Error: ",
    " ERROR ",
];
const LACK_OF_MEMORY: [&str; 5] = [
    "OutOfMemoryError",
    " is running beyond ",
    "exceeding physical memory limits",
    "exceeding virtual memory limits",
    "OOMKilled",
];
const WRONG_SETTINGS: [&str; 7] = [
    "Remote cannot be specified with master",
    "Master must either be",
    "Could not parse Master URL",
    "Invalid master URL",
    "HADOOP_CONF_DIR or YARN_CONF_DIR must be set",
    "is above the max threshold",
    "cpus per task",
];
/// Spark waits for these without end, or for many minutes.
const WAITS: [(&str, &str); 3] = [
    ("Initial job has not accepted any resources", "waiting for the cluster to grant an executor"),
    ("(state: ACCEPTED)", "waiting in YARN's queue"),
    ("Retrying connect to server", "waiting for a server of the cluster, which does not answer"),
];

/// The FIFO in the script's directory that carries the driver's replies, as `EVENT:TEXT` lines. Logs and progress bars
/// share the JVM's standard output and error, so those only serve to explain a JVM that has died.
pub const REPLIES_FIFO: &str = "driver.replies";

/// Follows the `log` until the driver exits, and writes a line to standard output for each request that it has served.
pub fn watch(log: impl BufRead) -> Result<()> {
    // Opening a FIFO for both reading and writing does not wait for the driver, which may never start.
    let mut fifo = File::options().read(true).write(true).open(REPLIES_FIFO).context(REPLIES_FIFO)?;
    let (replies, suspect) = (BufReader::new(fifo.try_clone()?), Arc::new(Mutex::new(Suspect::default())));
    let relay = thread::spawn({
        let suspect = suspect.clone();
        move || relay_replies(replies, io::stdout(), &suspect)
    });
    for line in client_log::lines(log, COPY_VARIABLE)? {
        let line = line?;
        lock(&suspect).consider(&line);
        report_start(&line);
    }
    if !relay.is_finished() {
        fifo.write_all(b"\nexited:\n")?;
    }
    relay.join().expect("no thread panics")
}

fn relay_replies(replies: impl BufRead, mut answers: impl Write, suspect: &Mutex<Suspect>) -> Result<()> {
    for reply in replies.split(b'\n') {
        match String::from_utf8_lossy(&reply?).split_once(':') {
            // From here on Spark itself ends the application when the driver is stopped.
            Some(("started", _)) => process::say(event::RUNNING),
            Some(("status", text)) => process::say(format_args!("{}{text}", event::STATUS)),
            Some(("done", _)) => {
                *lock(suspect) = Suspect::default();
                writeln!(answers, "done")?
            }
            Some(("failed", why)) => bail!(explain(why)),
            Some(("ended", _)) => return Ok(()),
            Some(("exited", _)) => break,
            _ => {}
        }
    }
    bail!(lock(suspect).failure())
}

fn report_start(line: &str) {
    if let Some((_, id)) = line.split_once("Submitted application application_") {
        process::say(format_args!("{}application_{}", event::RUNNING, id.split(['"', ' ']).next().unwrap_or(id)));
    }
    if let Some((_, wait)) = WAITS.iter().find(|(sign, _)| line.contains(sign)) {
        process::say(format_args!("{}{wait}", event::STATUS));
    }
}

/// The most telling line so far, with its place in [`CAUSES`].
#[derive(Default)]
struct Suspect(Option<(usize, String)>);

impl Suspect {
    fn consider(&mut self, line: &str) {
        // A progress bar may precede the text.
        let line = line.trim_end().rsplit('\r').next().unwrap_or(line);
        let rank = CAUSES.iter().position(|sign| line.contains(sign));
        if let Some(rank) = rank.filter(|rank| self.0.as_ref().is_none_or(|(best, _)| rank < best)) {
            self.0 = Some((rank, line.trim().trim_start_matches("Exception in thread \"main\" ").into()));
        }
    }

    fn failure(&self) -> Failure {
        explain(
            self.0.as_ref().map_or("its JVM ended without a reason, as it does when it is killed", |(_, line)| line),
        )
    }
}

/// Why a `spark-submit` that printed this has failed.
pub fn failure_in(printed: &str) -> Failure {
    let mut suspect = Suspect::default();
    printed.lines().for_each(|line| suspect.consider(line));
    suspect.failure()
}

fn explain(why: &str) -> Failure {
    let stage = why.strip_prefix("stage ").and_then(|rest| rest.split_once(' '));
    if let Some((code, said)) = stage.and_then(|(code, said)| Some((code.parse().ok()?, said))) {
        return explain_stage(code, said);
    }
    let why = why.split("Driver stacktrace:").next().unwrap_or(why).trim();
    let has = |signs: &[&str]| signs.iter().any(|sign| why.contains(sign));
    if has(&CAUSES[1..4]) {
        return Cause::Usage.failure(format_args!("Spark found no Java that suits it; install Java 17: {why}"));
    }
    let cause = match () {
        () if has(&LACK_OF_MEMORY) => Cause::OutOfMemory,
        () if has(&WRONG_SETTINGS) => Cause::Usage,
        () => Cause::Io,
    };
    cause.failure(format_args!("Spark failed: {why}"))
}

/// From the exit code and the last words of a stage whose every attempt has failed.
fn explain_stage(code: u8, said: &str) -> Failure {
    let own = said.split_once(": ").filter(|(program, _)| program.starts_with("hoprank")).map(|(_, message)| message);
    match (Cause::from_exit_code(code).zip(own), code) {
        (Some((cause, message)), _) => cause.failure(message),
        (_, 134 | 137) => Cause::OutOfMemory.failure(KILLED_STAGE),
        (_, 129..) => Cause::Io.failure(format_args!("a stage was killed by signal {}", code - 128)),
        _ => Cause::Io
            .failure(format_args!("hoprank-stage could not start on a node; build it with `make static`: {said}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure_of(replies: &str) -> Failure {
        relay_replies(replies.as_bytes(), Vec::new(), &Mutex::default()).unwrap_err().into()
    }

    #[test]
    fn only_the_drivers_own_word_is_success() {
        let mut answers = Vec::new();
        relay_replies(&b"done:\ndone:\nended:\n"[..], &mut answers, &Mutex::default()).unwrap();
        assert_eq!(answers, b"done\ndone\n");
        assert_eq!(failure_of("done:\n\nexited:\n").cause, Cause::Io);
    }

    #[test]
    fn a_stage_keeps_its_own_cause_and_words() {
        assert_eq!(failure_of("failed:stage 70 hoprank: internal error\n"), Cause::Bug.failure("internal error"));
        assert_eq!(failure_of("failed:stage 137 \n").cause, Cause::OutOfMemory);
        let message = failure_of("failed:stage 1 ./hoprank-stage: GLIBC_2.34 not found\n").message;
        assert!(message.contains("make static") && message.contains("GLIBC_2.34"), "{message}");
    }

    #[test]
    fn an_error_that_a_finished_round_got_over_is_not_blamed() {
        for (replies, expected) in [("exited:\n", Cause::OutOfMemory), ("done:\nexited:\n", Cause::Io)] {
            let suspect = Mutex::new(Suspect::default());
            lock(&suspect).consider("12:00 ERROR Executor: java.lang.OutOfMemoryError");
            assert_eq!(Cause::of(&relay_replies(replies.as_bytes(), Vec::new(), &suspect).unwrap_err()), expected);
        }
    }
}
