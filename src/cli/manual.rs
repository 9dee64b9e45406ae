//! `trackhound completions` and `trackhound man`, both made from the definition that `--help` has.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

pub fn completions(shell: Shell) -> Result<()> {
    // The generator panics if its output is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub fn man(out: Option<PathBuf>) -> Result<()> {
    let command = Cli::command().disable_help_subcommand(true);
    let Some(dir) = out else { return Ok(clap_mangen::Man::new(command).render(&mut std::io::stdout())?) };
    (std::fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(command, &dir)))
        .with_context(|| format!("cannot write in {dir:?}"))
}
