//! The Java driver, as a child process.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use crate::snapshot::Snapshot;

pub struct Java {
    pub version: String,
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Java {
    /// Compiles and starts the driver with the JDK in `JAVA_HOME`, or else on the `PATH`.
    pub fn start() -> Self {
        const NEEDS_JDK: &str = "this test needs JDK 17: `.ci/run jdk` installs it";
        let tools =
            env::var_os("JAVA_HOME").map_or(PathBuf::new(), |home| Path::new(&home).join("bin"));
        let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("jdk");
        let sources = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/jdk/java")).unwrap();
        let compiled = Command::new(tools.join("javac"))
            .args(["-Xlint:all", "-Werror", "-d"])
            .arg(&classes)
            .args(sources.map(|source| source.unwrap().path()))
            .status()
            .expect(NEEDS_JDK);
        assert!(compiled.success(), "the driver did not compile");

        let mut process = Command::new(tools.join("java"))
            .args(["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp"])
            .arg(&classes)
            .arg("Driver")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect(NEEDS_JDK);
        let replies = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut java = Self { version: String::new(), process, replies };
        java.version = java.reply();
        assert!(java.version.starts_with("17"), "found Java {}, but {NEEDS_JDK}", java.version);
        java
    }

    /// Takes one step, and returns the quiet point after it.
    pub fn run(&mut self, step: impl Display) -> Snapshot {
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{step}\n").as_bytes()).unwrap();
        Snapshot::parse(&self.reply())
    }

    fn reply(&mut self) -> String {
        self.replies.next().expect("the Java driver has ended").unwrap()
    }
}

impl Drop for Java {
    fn drop(&mut self) {
        // Closes the driver's input, at which it ends.
        let _ = self.process.wait();
    }
}
