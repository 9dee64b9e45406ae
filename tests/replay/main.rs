//! Recorded pages: `import` of HAR files and OpenWPM's databases, and `--replay` in real Chromium.

mod captures;
mod har;
mod openwpm;
mod playing;
#[allow(dead_code, reason = "the list's tests use the rest")]
#[path = "../list/run.rs"]
mod run;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;
