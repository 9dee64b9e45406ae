//! The stages, from a list of sites to a blocklist: the library's front door.

mod sites;

pub use sites::write_sites;
