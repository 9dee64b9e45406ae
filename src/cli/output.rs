//! Where results go and in what format, for the commands that measure something.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use trackhound::render::{Format, terminal_text, write_atomically_with};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// How to write the results [default: as --out ends, or else table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// File for the results, in place of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

impl OutputArgs {
    pub fn format(&self) -> Format {
        format_of(self.format, self.out.as_deref())
    }
}

/// The format that was asked for, or else the one that the file's name ends in.
pub fn format_of<F: clap::ValueEnum + Default>(asked: Option<F>, file: Option<&Path>) -> F {
    asked.or_else(|| F::from_str(file?.extension()?.to_str()?, true).ok()).unwrap_or_default()
}

pub fn wrong_usage(message: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{}\n", terminal_text(message))).exit()
}

pub fn count() -> RangedU64ValueParser<usize> {
    (1..=1_000_000).into()
}

/// Writes to a file, or else to standard output.
pub fn emit(file: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    if let Some(file) = file.filter(|&file| file != Path::new("-")) {
        return write_atomically_with(file, write);
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    write(&mut out)?;
    Ok(out.flush()?)
}
