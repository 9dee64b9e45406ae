//! `trackhound traffic plot`.

use std::path::PathBuf;

use anyhow::Result;
use trackhound::render::Plot;
use trackhound::traffic::features::Cumul;
use trackhound::traffic::report::{fingerprint_chart, fingerprint_page, write_curves};

use super::{Traces, say_notes};
use crate::cli::output::{emit, format_of};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// The first six pages in one chart
    #[default]
    Svg,
    /// That chart, and one for each page
    Html,
    /// The curves' numbers
    Csv,
}

#[derive(clap::Args)]
pub struct Args {
    /// [default: as --out ends, or else svg]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// File for the drawing, in place of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    cumul: Cumul,
    #[command(flatten)]
    traces: Traces,
}

pub fn run(Args { format, out: file, cumul, traces }: Args) -> Result<()> {
    let set = traces.read(&traces.paths, false)?;
    say_notes(&set);
    emit(file.as_deref(), |out| {
        Ok(match format_of(format, file.as_deref()) {
            Format::Svg => writeln!(out, "{}", fingerprint_chart(&set, cumul).svg()),
            Format::Html => out.write_all(fingerprint_page(&set, cumul).as_bytes()),
            Format::Csv => write_curves(out, &set, cumul),
        }?)
    })
}
