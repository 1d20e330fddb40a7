//! The `checksum` example prints what `sha256sum` does.

#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

/// Built here, since `cargo test --test checksum` builds no examples.
static EXAMPLE: LazyLock<String> = LazyLock::new(|| {
    let build = Command::new(env!("CARGO"))
        .args(["build", "--offline", "--example=checksum", "--message-format=json"])
        .output()
        .unwrap();
    assert!(build.status.success(), "{}", messages(&build));
    serde_json::Deserializer::from_slice(&build.stdout)
        .into_iter::<serde_json::Value>()
        .find_map(|line| Some(line.unwrap()["executable"].as_str()?.to_owned()))
        .unwrap()
});

/// An empty folder for one test.
fn folder(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("checksum").join(name);
    if path.exists() {
        fs::remove_dir_all(&path).unwrap();
    }
    fs::create_dir_all(&path).unwrap();
    path
}

/// `timeout` turns a hang into a failure.
fn checksum(within: &Path, arguments: &[&str]) -> Output {
    Command::new("timeout")
        .args(["60", &EXAMPLE])
        .args(arguments)
        .current_dir(within)
        .output()
        .unwrap()
}

fn sha256sum(within: &Path, root: &str) -> Output {
    let arguments = [root, "-type", "f", "-exec", "sha256sum", "{}", "+"];
    Command::new("find").args(arguments).current_dir(within).output().unwrap()
}

fn sorted_lines(output: &Output) -> Vec<String> {
    let lines = output.stdout.split_inclusive(|&byte| byte == b'\n');
    let mut lines = Vec::from_iter(lines.map(|line| line.escape_ascii().to_string()));
    lines.sort();
    lines
}

fn messages(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// Checks that the example succeeds, with this many lines, and that they are those of `sha256sum`.
#[track_caller]
fn agrees(within: &Path, arguments: &[&str], files: usize) {
    let output = checksum(within, arguments);
    assert!(output.status.success(), "{}", messages(&output));
    assert_eq!(
        sorted_lines(&output),
        sorted_lines(&sha256sum(within, arguments.first().unwrap_or(&".")))
    );
    assert_eq!(sorted_lines(&output).len(), files);
    assert!(messages(&output).contains(&format!("{files} file")), "{}", messages(&output));
}

#[test]
fn a_tree_with_more_files_than_the_queue_holds() {
    let root = folder("tree");
    for file in 0..1000 {
        let parent = root.join(format!("data/{}/{}", file % 3, file % 7));
        fs::create_dir_all(&parent).unwrap();
        // Among them an empty file, and some that end at or just beyond the read buffer.
        let length = [65_536, 65_537, 0].get(file).copied().unwrap_or(file);
        fs::write(parent.join(file.to_string()), vec![file as u8; length]).unwrap();
    }
    agrees(&root, &["data"], 1000);
    agrees(&root, &["data/0/0/0"], 1);
}

#[test]
fn odd_names_in_the_current_folder() {
    let root = folder("names");
    let names: [&[u8]; 8] = [
        b"two words",
        b"line\nbreak",
        b"back\\slash",
        b"return\r",
        b"-n",
        b".hidden",
        b"\xff\xfe",
        "größe".as_bytes(),
    ];
    for name in names {
        fs::write(root.join(OsStr::from_bytes(name)), name).unwrap();
    }
    agrees(&root, &[], names.len());
}

#[test]
fn links_and_pipes_are_passed_over() {
    let root = folder("special");
    std::os::unix::fs::symlink(".", root.join("loop")).unwrap();
    std::os::unix::fs::symlink("nowhere", root.join("broken")).unwrap();
    assert!(Command::new("mkfifo").arg(root.join("pipe")).status().unwrap().success());
    agrees(&root, &[], 0);
}

#[test]
fn an_unreadable_file_is_reported_and_the_rest_are_still_hashed() {
    let root = folder("unreadable");
    fs::write(root.join("readable"), "text").unwrap();
    let expected = sorted_lines(&sha256sum(&root, "."));

    // Permissions do not stop the superuser. A path too long to open, in a folder that can still
    // be listed, stops everyone. It is built from the inside out, so that each step's path is short.
    let (name, level) = ("u".repeat(255), "d".repeat(249));
    let (inner, outer) = (root.join(&level), root.join("outer"));
    fs::create_dir(&inner).unwrap();
    fs::write(inner.join(&name), "text").unwrap();
    for _ in 1..16 {
        fs::create_dir(&outer).unwrap();
        fs::rename(&inner, outer.join(&level)).unwrap();
        fs::rename(&outer, &inner).unwrap();
    }

    let output = checksum(&root, &[]);
    // Not every tool that cleans a build folder copes with such a path.
    fs::remove_dir_all(root).unwrap();
    assert_eq!((output.status.code(), sorted_lines(&output)), (Some(1), expected));
    assert!(messages(&output).contains(&format!("{name}: ")), "{}", messages(&output));
}

#[test]
fn a_missing_folder_or_a_second_argument_is_an_error() {
    let root = folder("mistakes");
    for (arguments, code, words) in
        [(&["absent"][..], 1, "absent: No such file"), (&[".", "."], 2, "usage")]
    {
        let output = checksum(&root, arguments);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0));
        assert!(messages(&output).contains(words), "{}", messages(&output));
    }
}
