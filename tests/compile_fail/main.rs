//! Mistakes that must stop the build, with a message that names the fix.
//!
//! Several show only when code is generated, so each file in `cases/` is really built. Its
//! `// error:` lines give words that one of the compiler's errors must hold, and every error must
//! match such a line. So a case cannot pass by failing for another reason.

use std::fs;
use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Builds `case` as a program that depends on this crate, and gives the messages of its errors.
fn errors_of(case: &Path) -> Vec<String> {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_fail");
    let manifest = format!(
        "[workspace]\n\
         [package]\nname = 'case'\nedition = '2024'\n\
         [[bin]]\nname = {name:?}\npath = {case:?}\n\
         [dependencies]\ncrewpool = {{ path = {ROOT:?} }}\n\
         [profile.dev]\ndebug = false\nincremental = false\n",
        name = case.file_stem().unwrap(),
    );
    fs::create_dir_all(&project).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    // The same versions as this test's own build, which are therefore at hand offline.
    fs::copy(Path::new(ROOT).join("Cargo.lock"), project.join("Cargo.lock")).unwrap();

    let build = Command::new(env!("CARGO"))
        .args(["build", "--offline", "--message-format=json", "--target-dir=target"])
        .current_dir(project)
        .output()
        .unwrap();
    let errors: Vec<_> = serde_json::Deserializer::from_slice(&build.stdout)
        .into_iter::<serde_json::Value>()
        .map(Result::unwrap)
        .filter(|line| line["message"]["level"] == "error")
        .map(|line| line["message"]["message"].to_string())
        .collect();
    assert_eq!(
        build.status.success(),
        errors.is_empty(),
        "{}",
        String::from_utf8_lossy(&build.stderr)
    );
    errors
}

#[test]
fn each_case_gives_exactly_the_errors_that_it_names() {
    let cases =
        Vec::from_iter(fs::read_dir(Path::new(ROOT).join("tests/compile_fail/cases")).unwrap());
    assert!(!cases.is_empty());
    for case in cases.into_iter().map(|entry| entry.unwrap().path()) {
        let source = fs::read_to_string(&case).unwrap();
        let mut errors = errors_of(&case);
        for (_, words) in source.lines().filter_map(|line| line.split_once("// error: ")) {
            let matches = |error: &String| words.split(" ... ").all(|part| error.contains(part));
            let Some(found) = errors.iter().position(matches) else {
                panic!("{case:?} gives no error with {words:?}, but {errors:#?}");
            };
            errors.remove(found);
        }
        assert!(errors.is_empty(), "{case:?} also gives {errors:#?}");
    }
}
