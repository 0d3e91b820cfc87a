//! How every executable behaves: its threads, its status lines and its way out.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::base::failure::{Cause, Failure, is_closed_pipe, is_panic_expected};
use crate::base::parallel::lock;

/// Lines on stderr that an engine or the launcher acts on.
pub mod event {
    /// How far a task is.
    pub const STATUS: &str = "reporter:status:";
    /// From the script: a round begins, with what it does.
    pub const PHASE: &str = "reporter:phase:";
    /// A round has ended, with what it achieved.
    pub const DONE: &str = "reporter:done:";
    /// The ID by which the engine can cancel the running round; empty once it has ended.
    pub const RUNNING: &str = "reporter:running:";
    /// An encoded failure that could not be written to the failure file, as on a full disk.
    pub const FAILURE: &str = "reporter:failure:";
}

/// Names the file in which a stage leaves its failure for the launcher, apart from whatever else is on stderr.
pub const FAILURE_FILE_VARIABLE: &str = "HOPRANK_FAILURE_FILE";

/// What a cluster allows a task, and expects of it.
#[derive(Clone, Copy)]
pub struct Container {
    pub cores: usize,
    /// A task that is silent for this long is killed.
    pub timeout: Duration,
}

/// Other threads may be waiting for the one that panics.
pub fn exit_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        if !is_panic_expected() {
            let failure = Cause::Bug.failure(format_args!("internal error: {}", panic.to_string().replace('\n', " ")));
            std::process::exit(fail("hoprank", &failure).into());
        }
    }));
}

/// Starts the threads, at most `limit` and within the container's cores, and in a container the heartbeat.
pub fn start(limit: Option<usize>, container: Option<Container>) -> Result<()> {
    exit_on_panic();
    let threads = limit.into_iter().chain(container.map(|container| container.cores)).min();
    rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build_global()?;
    if let Some(Container { timeout, .. }) = container {
        std::thread::spawn(move || {
            loop {
                std::thread::sleep((timeout / 10).min(Duration::from_secs(60)));
                say(format_args!("{}working", event::STATUS));
            }
        });
    }
    Ok(())
}

/// Standard output without the line buffering, which would only search and copy our large writes.
pub fn stdout() -> Result<File> {
    let out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // A larger pipe means fewer switches between the stages. It is refused for anything but a pipe.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&out, 1 << 20);
    Ok(out)
}

/// Only the script knows where it has sent a stage's output, but a full disk should be named.
pub fn destination() -> String {
    let folder = std::fs::canonicalize("/dev/stdout").ok().filter(|file| file.is_file());
    let folder = folder.as_ref().and_then(|file| file.parent());
    folder.map_or("writing the output".into(), |folder| format!("writing in {}", folder.display()))
}

/// Writes one line to stderr in one piece. A closed stderr is no reason to stop.
pub fn say(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Reports progress, at most ten times a second. `text` must hold none of the user's.
pub fn status(text: impl Display) {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    let last = &mut *lock(&LAST);
    if last.is_none_or(|last| last.elapsed().as_millis() >= 100) {
        *last = Some(Instant::now());
        say(format_args!("{}{text}", event::STATUS));
    }
}

/// The one exit point of every executable. A reader that closed the pipe is not an error.
pub fn exit(program: &str, outcome: Result<()>) -> ExitCode {
    match outcome {
        Err(error) if !is_closed_pipe(&error) => fail(program, &error.into()).into(),
        _ => ExitCode::SUCCESS,
    }
}

/// Tells the launcher of a failure, or where there is none, the user. Returns the exit code.
fn fail(program: &str, failure: &Failure) -> u8 {
    // Only the first failure is kept, since later ones are its consequences.
    let file = std::env::var_os(FAILURE_FILE_VARIABLE).map(File::create_new);
    match file.map(|file| file.and_then(|mut file| file.write_all(failure.encode().as_bytes()))) {
        Some(Ok(())) => {}
        Some(Err(error)) if error.kind() == io::ErrorKind::AlreadyExists => {}
        Some(Err(_)) => say(format_args!("{}{}", event::FAILURE, failure.encode().replace('\n', " "))),
        None => say(format_args!("{program}: {failure}")),
    }
    failure.cause.exit_code()
}
