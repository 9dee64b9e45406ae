//! `trackhound audit` and the crawl's report, in real Chromium against a web on loopback.

mod checks;
mod cloaking;
mod consent;
mod findings;
mod loads;
mod report;
mod run;
#[path = "../support/mod.rs"]
mod support;
mod visitor;
