//! The README's chart: one bar for each headline row.

use std::fmt::Write;

const WIDTH: f64 = 760.0;
const LABELS: f64 = 270.0;
const TOP: f64 = 48.0;
const PITCH: f64 = 26.0;

pub fn draw(bars: &[(&str, f64)]) -> String {
    let longest = bars.iter().map(|&(_, ratio)| ratio).fold(2.0, f64::max);
    let x = |ratio: f64| LABELS + ratio / longest * (WIDTH - LABELS - 60.0);
    let bottom = TOP + PITCH * bars.len() as f64;
    let height = bottom + 28.0;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="14" fill="#1f2328">
<rect width="{WIDTH}" height="{height}" fill="#ffffff"/>
<text x="16" y="28" font-size="16" font-weight="bold">crewpool's speed as a multiple of the fastest peer in each row</text>
"##
    );
    for (index, &(label, ratio)) in bars.iter().enumerate() {
        let y = TOP + PITCH * index as f64;
        let colour = if ratio >= 1.0 { "#2f6fb3" } else { "#b3562f" };
        let _ = writeln!(
            svg,
            r#"<text x="{:.0}" y="{baseline}" text-anchor="end">{label}</text><rect x="{LABELS}" y="{y}" width="{:.1}" height="18" fill="{colour}"/><text x="{:.1}" y="{baseline}">{ratio:.1}×</text>"#,
            LABELS - 10.0,
            x(ratio) - LABELS,
            x(ratio.max(1.0)) + 6.0,
            baseline = y + 14.0,
        );
    }
    let level = x(1.0);
    let _ = writeln!(
        svg,
        r##"<path d="M{level:.1} {}V{bottom}" stroke="#1f2328" stroke-dasharray="4 3"/><text x="{level:.1}" y="{}" text-anchor="middle" font-size="12">level</text></svg>"##,
        TOP - 4.0,
        bottom + 16.0,
    );
    svg
}
