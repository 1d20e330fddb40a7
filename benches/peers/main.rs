//! crewpool beside its peers, as a table of ratios.
//!
//! ```text
//! cargo bench --bench peers                        every row
//! cargo bench --bench peers -- flood scope         the rows whose names hold one of these words
//! cargo bench --bench peers -- --chart FILE.svg    also draws the README's chart
//! cargo bench --bench peers -- --all flood         also lists every contender's median
//! ```
//!
//! Each row runs in a process of its own, so that no pool's threads or memory outlast it.

mod chart;
mod contest;
mod locked_pool;
mod measure;
mod pools;
mod rows;

use std::error::Error;
use std::process::{Command, Stdio};

use contest::{Outcome, Row};

fn main() -> Result<(), Box<dyn Error>> {
    let rows = rows::all();
    let (mut words, mut chart, mut verbose) = (Vec::new(), None, false);
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or(format!("{argument} needs a value"));
        match argument.as_str() {
            "--row" => {
                let row: &Row = rows.get(value()?.parse::<usize>()?).ok_or("no such row")?;
                print!("{}", row.run(arguments.next().as_deref()));
                return Ok(());
            }
            "--chart" => chart = Some(value()?),
            "--all" => verbose = true,
            "--bench" => {}
            _ => words.push(argument),
        }
    }

    println!("| Work | crewpool | Best peer | Ratio (quartiles) | Target | For reference |");
    println!("|---|--:|---|--:|--:|---|");
    let mut bars = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        if !words.is_empty() && !words.iter().any(|word| row.name.contains(word)) {
            continue;
        }
        let outcome: Outcome = in_own_process(number, None)?.parse()?;
        println!("{}", outcome.table_line(row));
        if verbose {
            eprintln!("{}", outcome.medians());
        }
        bars.extend(row.headline.zip(outcome.ratio()));
    }
    if let Some(path) = chart {
        // Cargo runs a benchmark in its package's folder.
        let workspace = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        std::fs::write(workspace.join(path), chart::draw(&bars))?;
    }
    Ok(())
}

/// Runs a row, or one contender of it, and returns the samples as text.
fn in_own_process(row: usize, contender: Option<&str>) -> Result<String, Box<dyn Error>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--row", &row.to_string()]).args(contender).stderr(Stdio::inherit());
    let output = command.output()?;
    if !output.status.success() {
        return Err(format!("row {row} failed: {}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
