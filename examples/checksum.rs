//! Prints the SHA-256 of every file under a folder, in the format of `sha256sum`.
//!
//! ```text
//! cargo run --release --example checksum -- [DIR]
//! ```
//!
//! The walk waits whenever the queue is full, so memory does not grow with the number of files.

use std::error::Error;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crewpool::{Config, Fifo, NoHandles, Pool, Rejection, platform::Std};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

static POOL: Pool<Std, 64, Fifo<256>, NoHandles> = Pool::new();
static FAILED: AtomicBool = AtomicBool::new(false);

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let (root, None) =
        (arguments.next().map_or_else(|| ".".into(), PathBuf::from), arguments.next())
    else {
        eprintln!("usage: checksum [DIR]");
        return Ok(ExitCode::from(2));
    };

    POOL.start(Config::new().rejection(Rejection::Block))?;
    let mut progress = Progress::new();
    for entry in WalkDir::new(&root) {
        match entry {
            // Like `find -type f`: no links, and no pipes or devices, which may never end.
            Ok(file)
                if file.file_type().is_file() || (file.depth() == 0 && file.path().is_file()) =>
            {
                let path = file.into_path();
                POOL.execute(move || print_checksum(&path))?;
            }
            Ok(_) => {}
            Err(error) => fail(
                error.path().unwrap_or(&root),
                error.io_error().map_or(&error as &dyn Display, |cause| cause),
            ),
        }
        progress.tick();
    }
    POOL.shutdown();
    while !POOL.await_termination(Progress::INTERVAL) {
        progress.tick();
    }

    let stats = POOL.stats();
    eprintln!(
        "{} files on {} workers, at most {} waiting, in a pool of {} bytes",
        stats.completed,
        stats.peak_workers,
        stats.peak_queued,
        size_of_val(&POOL),
    );
    Ok(if FAILED.load(Relaxed) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn print_checksum(path: &Path) {
    match checksum(path) {
        // One write under the lock, so that lines from different workers do not mix.
        Ok(digest) => io::stdout().lock().write_all(&line(&digest, path)).unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::BrokenPipe {
                eprintln!("checksum: standard output: {error}");
            }
            process::exit(1)
        }),
        Err(error) => fail(path, &error),
    }
}

fn checksum(path: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(64 * 1024, File::open(path)?);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A name that holds a backslash or a line break is escaped, and its line starts with a backslash.
fn line(digest: &str, path: &Path) -> Vec<u8> {
    let name = path.as_os_str().as_encoded_bytes();
    let escaped = name.iter().flat_map(|byte| match byte {
        b'\\' => b"\\\\",
        b'\n' => b"\\n",
        b'\r' => b"\\r",
        other => std::slice::from_ref(other),
    });
    let escaped: Vec<u8> = escaped.copied().collect();
    let marker = if escaped == name { "" } else { "\\" };
    [marker.as_bytes(), digest.as_bytes(), b"  ", &escaped, b"\n"].concat()
}

fn fail(path: &Path, error: &dyn Display) {
    eprintln!("checksum: {}: {error}", path.display());
    FAILED.store(true, Relaxed);
}

/// Says now and then how far the pool has got.
struct Progress {
    last: Instant,
}

impl Progress {
    const INTERVAL: Duration = Duration::from_millis(500);

    fn new() -> Self {
        Self { last: Instant::now() }
    }

    fn tick(&mut self) {
        if self.last.elapsed() >= Self::INTERVAL {
            self.last = Instant::now();
            let stats = POOL.stats();
            // On a terminal of its own, each report overwrites the last.
            let end =
                if io::stderr().is_terminal() && !io::stdout().is_terminal() { '\r' } else { '\n' };
            eprint!("{} done, {} waiting{end}", stats.completed, stats.queued);
        }
    }
}
