//! Recorded pages in place of the web.
//!
//! The browser is given a relay that connects to nothing, and answers every request itself. So its
//! cookies, redirects, workers and sockets behave as they do live, and nothing it sends can get out.

mod answer;
mod capture;
mod lookup;
mod record;
mod server;

pub use capture::Capture;
pub use server::{Player, Replay};
