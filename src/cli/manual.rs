//! `trackhound completions` and `trackhound man`, both made from the definition that `--help` has.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::Resettable;
use clap::{Arg, Command, CommandFactory, Id};
use clap_complete::Shell;

use super::Cli;

pub fn completions(shell: Shell) -> Result<()> {
    // The generator panics if its output is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut without_hidden(Cli::command()), env!("CARGO_BIN_NAME"), &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

/// The generators offer hidden options too, and clap cannot take one out of a command.
fn without_hidden(command: Command) -> Command {
    let command = command.mut_subcommands(without_hidden);
    if !command.get_arguments().any(Arg::is_hide_set) {
        return command;
    }
    let shown = command.get_arguments().filter(|option| !option.is_hide_set());
    Command::new(&*command.get_name().to_owned().leak())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(shown.map(|option| option.clone().conflicts_with(Resettable::<Id>::Reset)))
        .subcommands(command.get_subcommands().cloned())
}

pub fn man(out: Option<PathBuf>) -> Result<()> {
    let command = Cli::command().disable_help_subcommand(true);
    let Some(dir) = out else { return Ok(clap_mangen::Man::new(command).render(&mut std::io::stdout())?) };
    (std::fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(command, &dir)))
        .with_context(|| format!("cannot write in {dir:?}"))
}
