//! `trackhound traffic select`.

use std::path::PathBuf;

use anyhow::Result;
use trackhound::traffic::experiments::{SelectOptions, select};
use trackhound::traffic::report::write_selection;

use super::{Meter, Traces};
use crate::cli::output::{OutputArgs, emit};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,
    /// Select on these traces, and score on the others
    #[arg(long, value_name = "PATH", num_args = 1..)]
    select_on: Vec<PathBuf>,
    #[command(flatten)]
    options: SelectOptions,
    #[command(flatten)]
    traces: Traces,
}

pub fn run(Args { output, select_on, options, traces }: Args) -> Result<()> {
    let set = traces.read(&traces.paths, true)?;
    let source = (!select_on.is_empty()).then(|| traces.read(&select_on, true)).transpose()?;
    let selected = select(&set, source.as_ref(), &options, &Meter::new())?;
    emit(output.out.as_deref(), |out| Ok(write_selection(out, &selected, output.format())?))
}
