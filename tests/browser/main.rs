//! `trackhound crawl`, in real Chromium against a web on loopback.

mod attribution;
mod consent;
mod crawled;
mod guard;
mod hostile;
mod libraries;
mod pages;
mod requests;
mod resume;
mod sensor;
mod status;
mod stealth;
#[path = "../support/mod.rs"]
mod support;
mod time;
