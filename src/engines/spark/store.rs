//! A remote work folder between two rounds. The running driver reads and changes it, which spares a JVM start for each call.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};

use crate::formats::Stream;
use crate::require;
use crate::rounds::store::{Original, Store};

/// The script sets this to the start of the names of the driver's two pipes, once it has started the driver.
const PIPES_VARIABLE: &str = "HOPRANK_SPARK_PIPES";

/// The running driver, by the start of its pipes' names.
#[derive(Clone)]
struct Driver(String);

struct DriverStore {
    driver: Driver,
    files: Arc<dyn Store>,
}

/// `files`, sped up if this process is a step of a script that has a driver.
pub fn through_driver(files: Arc<dyn Store>) -> Arc<dyn Store> {
    match std::env::var(PIPES_VARIABLE) {
        Ok(pipes) => Arc::new(DriverStore { driver: Driver(pipes), files }),
        Err(_) => files,
    }
}

/// Words as the driver reads them: each ends in a zero byte, and the request in an empty word.
pub fn request(words: impl IntoIterator<Item = String>) -> String {
    words.into_iter().chain([String::new()]).map(|word| word + "\0").collect()
}

impl Driver {
    /// The file through which content passes, either way.
    fn file(&self) -> String {
        format!("{}.file", self.0)
    }

    /// A plain `open` would wait for ever if the other end had died.
    fn pipe(&self, name: &str, access: OFlags) -> io::Result<File> {
        let pipe = rustix::fs::open(format!("{}.{name}", self.0), access | OFlags::NONBLOCK, Mode::empty())?;
        rustix::fs::fcntl_setfl(&pipe, OFlags::empty())?;
        Ok(pipe.into())
    }

    fn ask(&self, words: impl IntoIterator<Item = String>) -> Result<()> {
        let answers = self.pipe("answers", OFlags::RDONLY)?;
        let sent = self.pipe("requests", OFlags::WRONLY).and_then(|mut pipe| pipe.write_all(request(words).as_bytes()));
        // If the driver has died, the answers end once its log has been explained.
        let is_answered = BufReader::new(answers).read_line(&mut String::new())? > 0;
        require!(sent.is_ok() && is_answered, Io, "Spark's driver has ended");
        Ok(())
    }
}

/// A folder's parts, fetched as far as they are read.
struct Pieces {
    driver: Driver,
    folder: String,
    start: usize,
    piece: Cursor<Vec<u8>>,
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.fill_buf()?.is_empty() {
            let (folder, start, file) = (&self.folder, self.start, self.driver.file());
            let words = ["read".into(), format!("path={folder}"), format!("start={start}"), format!("file={file}")];
            self.driver.ask(words).map_err(io::Error::other)?;
            self.piece = Cursor::new(std::fs::read(file)?);
            self.start += self.piece.get_ref().len();
        }
        self.piece.read(buffer)
    }
}

impl Store for DriverStore {
    fn read(&self, folder: &str) -> Result<Stream<'static>> {
        Ok(Box::new(Pieces { driver: self.driver.clone(), folder: folder.into(), start: 0, piece: Cursor::default() }))
    }

    fn open(&self, path: &str) -> Result<Stream<'static>> {
        self.files.open(path)
    }

    fn read_matching(&self, folder: &str, prefix: &str, suffix: &str) -> Result<Option<Vec<u8>>> {
        self.files.read_matching(folder, prefix, suffix)
    }

    fn create(&self, path: &str, content: &[u8]) -> Result<()> {
        let copy = self.driver.file();
        std::fs::write(&copy, content).with_context(|| format!("writing {copy}"))?;
        self.driver.ask(["create".into(), format!("path={path}"), format!("file={copy}")])
    }

    fn make_durable(&self, folder: &str) -> Result<()> {
        self.files.make_durable(folder)
    }

    fn remove(&self, paths: &[String]) -> Result<()> {
        self.driver.ask(["remove".into()].into_iter().chain(paths.iter().map(|path| format!("path={path}"))))
    }

    fn stamps(&self, files: &[&Original]) -> Result<Vec<Option<String>>> {
        self.files.stamps(files)
    }
}
