//! What lies beneath the browser: the address guard and DNS.

mod address;
mod dns;
mod guard;

pub use address::{PRIVATE_NAMES, is_private, is_private_host, private_networks};
pub use dns::Dns;
pub use guard::{Guard, Refusal};
