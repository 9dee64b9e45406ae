//! What lies beneath the browser: the address guard, DNS and replay.

mod address;
mod capture;
mod dns;
mod guard;
mod replay;
mod socks;
mod tls;

pub use address::{PRIVATE_NAMES, is_private, is_private_host, private_networks};
pub use capture::Tap;
pub use dns::Dns;
pub use guard::{Guard, Refusal};
pub use replay::{Capture, Player, Replay};
pub use tls::self_signed;
