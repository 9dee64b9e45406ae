//! Standard error while visits are made: a progress bar, and lines that do not tear it.

use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::render::terminal_line;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub fn bar(label: &str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len}, {eta} left{msg}");
    let style = style.expect("a valid template").progress_chars("=> ");
    BARS.add(ProgressBar::new(total as u64)).with_style(style).with_prefix(label.to_owned())
}

/// The line may hold what a page or a worker supplied.
pub fn say(line: &str) {
    BARS.suspend(|| eprintln!("{}", terminal_line(line)));
}
