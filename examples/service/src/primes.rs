//! The work: anything that keeps a CPU busy would do.

/// Keeps one request from taking a worker for more than seconds.
pub const MAX_LIMIT: u32 = 10_000_000;

/// How many primes are less than `limit`.
pub fn count_below(limit: u32) -> usize {
    (2..limit).filter(|&number| (2..=number.isqrt()).all(|factor| number % factor != 0)).count()
}
