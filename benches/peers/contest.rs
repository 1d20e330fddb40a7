//! Running contenders in shuffled rounds, and summing up their samples.
//!
//! The time between two cores changes severalfold within seconds on a shared host. So rounds are
//! short, and a ratio compares samples from the same round.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::measure::await_quiet;

const MIN_ROUNDS: usize = 15;
const MAX_ROUNDS: usize = 101;
const TIME_PER_ROW: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Ours,
    Peer,
    /// Shown beside the ratio, and no part of it: the machine's floor, or another language.
    Reference,
}

pub struct Contender {
    pub name: &'static str,
    pub side: Side,
    /// Takes one sample. Lower is better.
    sample: Box<dyn FnMut() -> f64>,
}

impl Contender {
    pub fn new(side: Side, name: &'static str, sample: impl FnMut() -> f64 + 'static) -> Self {
        Self { name, side, sample: Box::new(sample) }
    }

    pub fn ours(sample: impl FnMut() -> f64 + 'static) -> Self {
        Self::new(Side::Ours, "crewpool", sample)
    }

    pub fn peer(name: &'static str, sample: impl FnMut() -> f64 + 'static) -> Self {
        Self::new(Side::Peer, name, sample)
    }

    pub fn reference(name: &'static str, sample: impl FnMut() -> f64 + 'static) -> Self {
        Self::new(Side::Reference, name, sample)
    }
}

pub struct Row {
    pub name: String,
    unit: &'static str,
    target: &'static str,
    /// The row's label in the chart, if it is there.
    pub headline: Option<&'static str>,
    /// Whether each contender gets one sample, in a process of its own.
    isolated: bool,
    contenders: Box<dyn Fn() -> Vec<Contender>>,
}

impl Row {
    pub fn new(
        name: impl Into<String>,
        unit: &'static str,
        target: &'static str,
        contenders: impl Fn() -> Vec<Contender> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            unit,
            target,
            headline: None,
            isolated: false,
            contenders: Box::new(contenders),
        }
    }

    pub fn headline(self, label: &'static str) -> Self {
        Self { headline: Some(label), ..self }
    }

    pub fn isolated(self) -> Self {
        Self { isolated: true, ..self }
    }

    pub fn run(&self, only: Option<&str>) -> Outcome {
        let mut contenders = (self.contenders)();
        contenders.retain(|contender| only.is_none_or(|name| name == contender.name));
        if self.isolated && only.is_none() {
            let number = std::env::args()
                .nth(2)
                .and_then(|number| number.parse().ok())
                .expect("the row's number");
            let alone = |contender: &Contender| {
                crate::in_own_process(number, Some(contender.name)).expect("a sample")
            };
            return contenders.iter().map(alone).collect::<String>().parse().expect("samples");
        }
        let mut series: Vec<_> = contenders
            .iter()
            .map(|contender| Series {
                name: contender.name.into(),
                side: contender.side,
                samples: Vec::new(),
            })
            .collect();
        let mut order: Vec<usize> = (0..contenders.len()).collect();
        if !self.isolated {
            contenders.iter_mut().for_each(|warming_up| _ = (warming_up.sample)());
        }
        let began = Instant::now();
        for round in 0..if self.isolated { 1 } else { MAX_ROUNDS } {
            if round >= MIN_ROUNDS && began.elapsed() > TIME_PER_ROW {
                break;
            }
            fastrand::shuffle(&mut order);
            for &next in &order {
                await_quiet();
                series[next].samples.push((contenders[next].sample)());
            }
        }
        Outcome(series)
    }
}

struct Series {
    name: String,
    side: Side,
    samples: Vec<f64>,
}

impl Series {
    fn median(&self) -> f64 {
        quantile(self.samples.clone(), 0.5)
    }
}

pub fn quantile(mut samples: Vec<f64>, fraction: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * fraction).round() as usize]
}

/// Every sample of one row.
pub struct Outcome(Vec<Series>);

impl Outcome {
    fn best(&self, side: Side) -> Option<&Series> {
        let of_side = self.0.iter().filter(|series| series.side == side);
        of_side.min_by(|a, b| a.median().total_cmp(&b.median()))
    }

    /// How many times the best peer's sample is ours, round by round.
    fn ratios(&self) -> Option<Vec<f64>> {
        let (ours, peer) = (self.best(Side::Ours)?, self.best(Side::Peer)?);
        let ratios = peer.samples.iter().zip(&ours.samples).map(|(peer, ours)| peer / ours);
        (ours.median() > 0.0).then(|| ratios.collect())
    }

    pub fn ratio(&self) -> Option<f64> {
        self.ratios().map(|ratios| quantile(ratios, 0.5))
    }

    pub fn table_line(&self, row: &Row) -> String {
        let value = |series: &Series| format!("{} {}", Figure(series.median()), row.unit);
        let named = |series: &Series| format!("{} {}", series.name, value(series));
        let ratio = self.ratios().map(|ratios| {
            let [low, middle, high] =
                [0.25, 0.5, 0.75].map(|fraction| Figure(quantile(ratios.clone(), fraction)));
            format!("**{middle}** ({low}–{high})")
        });
        let references: Vec<_> =
            self.0.iter().filter(|series| series.side == Side::Reference).map(named).collect();
        let cells = [
            row.name.clone(),
            self.best(Side::Ours).map(value).unwrap_or_default(),
            self.best(Side::Peer).map(named).unwrap_or_default(),
            ratio.unwrap_or_default(),
            row.target.into(),
            references.join(", "),
        ];
        format!("| {} |", cells.join(" | "))
    }

    pub fn medians(&self) -> String {
        self.0
            .iter()
            .map(|series| format!("  {} {}", series.name, Figure(series.median())))
            .collect()
    }
}

const SIDES: [Side; 3] = [Side::Ours, Side::Peer, Side::Reference];

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Series { name, side, samples } in &self.0 {
            let samples: Vec<_> = samples.iter().map(f64::to_string).collect();
            writeln!(f, "{name}\t{}\t{}", *side as usize, samples.join(" "))?;
        }
        Ok(())
    }
}

impl FromStr for Outcome {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let series = |line: &str| {
            let mut fields = line.split('\t');
            Some(Series {
                name: fields.next()?.into(),
                side: *SIDES.get(fields.next()?.parse::<usize>().ok()?)?,
                samples: fields
                    .next()?
                    .split(' ')
                    .map(|sample| sample.parse().ok())
                    .collect::<Option<_>>()?,
            })
        };
        text.lines()
            .map(|line| series(line).ok_or(format!("not a series: {line}")))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// A number to about three digits.
struct Figure(f64);

impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = [100.0, 10.0].iter().filter(|&&limit| self.0 < limit).count();
        write!(f, "{:.decimals$}", self.0)
    }
}
