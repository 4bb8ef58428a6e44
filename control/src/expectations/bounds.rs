//! How far an amount may stray. Amounts vary by factors, so all of this is on the logarithm of their size.

use std::ops::RangeInclusive;

/// The history of an amount that has always had the same sign, and has never been zero.
pub struct Spread {
    /// What the next size is likely to be near: the middle of the history, or the last of one that grows or shrinks.
    centre: f64,
    deviation: f64,
    /// The sizes that count as recent.
    hull: RangeInclusive<f64>,
    count: usize,
}

/// Of an amount with a trend, so many of the last sizes count as recent.
const RECENT: usize = 8;

impl Spread {
    /// `sizes` are at least two, oldest first, and above zero.
    pub fn of(sizes: &[f64]) -> Self {
        let (logs, count): (Vec<_>, _) = (sizes.iter().map(|size| size.ln()).collect(), sizes.len());
        let root_mean_square =
            |parts: Vec<f64>| (parts.iter().map(|part| part * part).sum::<f64>() / (count - 1) as f64).sqrt();
        let mean = logs.iter().sum::<f64>() / count as f64;
        let level = root_mean_square(logs.iter().map(|log| log - mean).collect());
        let steps = root_mean_square(logs.windows(2).map(|pair| pair[1] - pair[0]).collect());
        let (centre, deviation, recent) = match steps < 0.6 * level {
            true => (logs[count - 1], steps, &sizes[count.saturating_sub(RECENT)..]),
            false => (mean, level * (1.0 + 1.0 / count as f64).sqrt(), sizes),
        };
        let hull = recent.iter().copied().fold(f64::MAX, f64::min)..=recent.iter().copied().fold(0.0, f64::max);
        Self { centre, deviation, hull, count }
    }

    /// The sizes that an ordinary run leaves with about this chance. They reach at least `factor` beyond all recent ones,
    /// which also covers a weekly or monthly rhythm once it has been seen.
    pub fn bounds(&self, chance: f64, factor: f64) -> RangeInclusive<f64> {
        let reach = (student_quantile(chance / 2.0, self.count - 1) * self.deviation).min(30.0);
        (self.centre - reach).exp().min(self.hull.start() / factor)
            ..=(self.centre + reach).exp().max(self.hull.end() * factor)
    }
}

/// Roughly the value that Student's t exceeds with a small `chance`. It is what keeps the bounds of a short history wide.
fn student_quantile(chance: f64, freedom: usize) -> f64 {
    let (freedom, tail) = (freedom.max(2) as f64, -2.0 * chance.ln());
    let normal_squared = tail - tail.ln() - std::f64::consts::TAU.ln() + 1.0 / tail.sqrt();
    (freedom * (normal_squared / (freedom - 0.5)).exp_m1()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantile_is_within_a_tenth_of_the_tables() {
        for (chance, freedom, exact) in [(0.01, 4, 3.747), (0.005, 13, 3.012), (0.0005, 9, 4.781), (0.0005, 30, 3.646)]
        {
            let found = student_quantile(chance, freedom);
            assert!((found / exact - 1.0).abs() < 0.1, "{found} for {exact}");
        }
    }
}
