//! An empty folder in which to run shell commands with our executables on PATH.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Sandbox {
        let sandbox = Sandbox(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.path(".tmp")).unwrap();
        sandbox
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write(name, content);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Puts a script in front of the program `name`. In it, `real` runs that program.
    pub fn shim(&self, name: &str, body: &str) {
        let path = format!(".bin/{name}");
        self.write(&path, format!("#!/usr/bin/env bash\nreal() {{ command -p {name} \"$@\"; }}\n{body}\n"));
        fs::set_permissions(self.path(&path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, script: &str) -> Command {
        let launcher = Path::new(env!("CARGO_BIN_EXE_hoprank"));
        let ours = [self.path(".bin"), launcher.parent().unwrap().into()];
        let path = std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&std::env::var("PATH").unwrap())));
        let mut command = Command::new("bash");
        command.args(["-eo", "pipefail", "-c", script]).current_dir(self.0.path()).stdin(Stdio::null());
        command
            .env("PATH", path.unwrap())
            .env("LC_ALL", "C")
            .env("TMPDIR", self.path(".tmp"))
            .env("HERE", self.0.path());
        command.env("HOPRANK", launcher).env("SCRIPTS", repository().join("scripts"));
        command
    }

    pub fn run(&self, script: &str) -> Output {
        self.command(script).output().unwrap()
    }

    /// The output of commands that must succeed.
    #[track_caller]
    pub fn out(&self, script: &str) -> String {
        let output = self.run(script);
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Asserts that `script` exits with `exit_code`, prints nothing on stdout, and has each of `words` on stderr.
    #[track_caller]
    pub fn assert_fails_with(&self, script: &str, exit_code: i32, words: &[&str]) {
        let output = self.run(script);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(exit_code), "{script}\n{message}");
        assert_eq!(String::from_utf8_lossy(&output.stdout), "", "{script}");
        assert!(!message.contains("internal error"), "{script}\n{message}");
        for word in words {
            assert!(message.contains(word), "{script}\nexpected {word:?} in: {message}");
        }
    }
}

/// Waits for something that another process is bound to do. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_for<T>(mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn signal(process: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(process as i32).unwrap(), signal);
}

/// Each living process with its parent.
fn processes() -> Vec<(u32, u32)> {
    let table = Command::new("ps").args(["-A", "-o", "pid=,ppid=,stat="]).output().unwrap().stdout;
    let row = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        (!fields[2].starts_with('Z')).then(|| (fields[0].parse().unwrap(), fields[1].parse().unwrap()))
    };
    String::from_utf8(table).unwrap().lines().filter_map(row).collect()
}

pub fn is_alive(process: u32) -> bool {
    processes().iter().any(|&(id, _)| id == process)
}

/// `root` and all that it has started.
pub fn family(root: u32) -> Vec<u32> {
    let (all, mut family, mut next) = (processes(), vec![root], 0);
    while let Some(&member) = family.get(next) {
        family.extend(all.iter().filter(|&&(_, parent)| parent == member).map(|&(id, _)| id));
        next += 1;
    }
    family
}

pub fn kill_family(root: u32) {
    family(root).into_iter().for_each(|process| signal(process, Signal::KILL));
}
