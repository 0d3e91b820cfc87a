//! The log of a cluster's client, which each engine follows in its own way.

use std::fs::File;
use std::io::{self, BufRead, Write};

/// Why a stage ends with the exit code 134 or 137.
pub const KILLED_STAGE: &str = "a stage was killed, most likely for lack of memory on its node";

/// The lines of `log`. They are also added to the file that the environment's `copy_variable` names, if any.
pub fn lines(log: impl BufRead, copy_variable: &str) -> io::Result<impl Iterator<Item = io::Result<String>>> {
    let open = |path| File::options().create(true).append(true).open(path);
    let mut copy = std::env::var_os(copy_variable).map(open).transpose()?;
    Ok(log.split(b'\n').map(move |line| {
        let line = String::from_utf8_lossy(&line?).into_owned();
        copy.iter_mut().try_for_each(|copy| copy.write_all(format!("{line}\n").as_bytes()))?;
        Ok(line)
    }))
}
