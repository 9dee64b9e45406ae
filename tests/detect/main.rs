//! Importing, parties, verdicts and the model commands, through the built binary.

#[allow(dead_code, reason = "the list's tests use the rest")]
#[path = "../list/run.rs"]
mod run;
#[path = "../support/mod.rs"]
mod support;

mod evidence;
mod import;
mod model;
mod parties;
mod recorded;
mod scripts;
