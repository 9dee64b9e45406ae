//! A web on loopback for tests that run the built binary and a real browser.
//!
//! Include it with `#[path = "../support/mod.rs"] mod support;`, then:
//!
//! ```ignore
//! let web = Web::serve(
//!     Pages::new()
//!         .page("https://a.test/", "<script src=https://t.test/t.js></script>")
//!         .file("https://t.test/t.js", "navigator.sendBeacon('https://t.test/hit')"),
//! );
//! web.trackhound(["crawl", "-", "--out", out]).write_stdin("a.test").assert().success();
//! assert!(web.saw("https://t.test/hit"));
//! ```

#![allow(dead_code, unused_imports, reason = "each test binary uses its own part of this")]

mod answers;
mod dns;
mod folder;
mod pages;
mod proxy;
mod web;

use std::ffi::OsStr;

use assert_cmd::Command;

pub use answers::{GIF, allow_any_origin};
pub use dns::name_server;
pub use folder::folder;
pub use pages::Pages;
pub use proxy::Seen;
pub use web::Web;

/// The built binary.
pub fn trackhound() -> Command {
    Command::new(env!("CARGO_BIN_EXE_trackhound"))
}

impl Web {
    /// The built binary with `args`, browsing this web and no other.
    pub fn trackhound(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = trackhound();
        command.args(args).args(["--proxy", &self.proxy(), "--insecure"]);
        command
    }
}
