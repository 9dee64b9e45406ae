//! The built binary, from a list of sites to rules that real blockers enforce.

mod breakage;
mod compare;
mod consumers;
mod generate;
mod run;
#[path = "../support/mod.rs"]
mod support;
mod weekly;
