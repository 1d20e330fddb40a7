//! The samples in `docs/porting.md` are excerpts of the code that these tests compile and run.

const GUIDE: &str = include_str!("../../docs/porting.md");
const SOURCES: [&str; 2] = [include_str!("port.rs"), include_str!("static_threads.rs")];

fn without_layout(code: &str) -> String {
    code.split_whitespace().collect()
}

#[test]
fn every_sample_is_tested_code() {
    let blocks = GUIDE.split("```rust").skip(1);
    let samples: Vec<_> = blocks.map(|block| block.split("```").next().unwrap()).collect();
    assert!(!samples.is_empty());
    for sample in samples {
        let has_sample = |source| without_layout(source).contains(&without_layout(sample));
        assert!(SOURCES.into_iter().any(has_sample), "not in the tested code:{sample}");
    }
}
