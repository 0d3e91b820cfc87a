//! Why a run failed. The exit code follows from the cause alone, whichever process or engine met it.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Cause {
    /// The options contradict each other, or ask for what cannot be done.
    Usage = 2,
    /// An input cannot be read as a graph, or lacks what the options name.
    BadData = 65,
    /// A fault in hoprank itself.
    Bug = 70,
    /// The job does not fit the memory that it may use.
    OutOfMemory = 71,
    /// A file, a disk or a cluster failed.
    Io = 74,
    /// PageRank did not prove its tolerance in the steps allowed.
    NoConvergence = 75,
}

impl Cause {
    const ALL: [Cause; 6] =
        [Cause::Usage, Cause::BadData, Cause::Bug, Cause::OutOfMemory, Cause::Io, Cause::NoConvergence];

    pub fn exit_code(self) -> u8 {
        self as u8
    }

    pub fn from_exit_code(code: u8) -> Option<Cause> {
        Cause::ALL.into_iter().find(|cause| cause.exit_code() == code)
    }

    /// An error that states no cause is about the data.
    pub fn of(error: &anyhow::Error) -> Cause {
        match (error.downcast_ref::<Failure>(), io_error_kind(error)) {
            (Some(failure), _) => failure.cause,
            (_, Some(io::ErrorKind::OutOfMemory)) => Cause::OutOfMemory,
            (_, Some(_)) => Cause::Io,
            (None, None) => Cause::BadData,
        }
    }

    pub fn failure(self, message: impl Display) -> Failure {
        Failure { cause: self, message: message.to_string() }
    }
}

/// An error with its cause.
#[derive(Debug, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

impl Failure {
    /// `CODE MESSAGE`, the form in which it passes from one process to another.
    pub fn encode(&self) -> String {
        format!("{} {}", self.cause.exit_code(), self.message)
    }

    pub fn decode(text: &str) -> Option<Failure> {
        let (code, message) = text.split_once(' ')?;
        Some(Cause::from_exit_code(code.parse().ok()?)?.failure(message.trim_end()))
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Failure {
        Cause::of(&error).failure(format_args!("{error:#}"))
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

pub fn io_error_kind(error: &anyhow::Error) -> Option<io::ErrorKind> {
    error.downcast_ref::<io::Error>().map(io::Error::kind)
}

/// Whether the reader of our output has left, which is no failure.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    io_error_kind(error) == Some(io::ErrorKind::BrokenPipe)
}

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a library's `call` that may panic on bad data. None if it does.
pub fn catch_panic<T>(call: impl FnOnce() -> T) -> Option<T> {
    IS_CATCHING.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    IS_CATCHING.set(false);
    outcome.ok()
}

/// Whether this thread's panic will be caught, and so is no fault of ours.
pub fn is_panic_expected() -> bool {
    IS_CATCHING.get()
}

/// Unless the condition holds, returns a [`Failure`] with this [`Cause`] and a formatted message.
#[doc(hidden)]
#[macro_export]
macro_rules! require {
    ($condition:expr, $cause:ident, $($message:tt)+) => {
        if let false = $condition {
            return Err($crate::base::failure::Cause::$cause.failure(format_args!($($message)+)).into());
        }
    };
}
