//! Turns the events of one visit into its facts. Nothing here sends a command or waits.

mod calls;
pub mod network;
mod relayed;
mod requests;
mod scripts;
mod waiting;

use std::collections::BTreeSet;

pub use calls::{Calls, Reading, Report, credit_late_loads};
pub use requests::{LONGEST_BODY, News, Requests};
pub use scripts::{Parsed, Place, Scripts, Trace};
pub use waiting::Patience;

/// What a visit's bytes are spent on. Each has its own room, so that a flood of one hides no other.
#[derive(Clone, Copy)]
pub enum Use {
    Addresses,
    Headers,
    Bodies,
    Values,
    Stacks,
    Sources,
}

impl Use {
    /// The cap in MiB, and the name in a visit's `cut_short`.
    fn cap(self) -> (usize, &'static str) {
        match self {
            Self::Addresses => (8, "addresses"),
            Self::Headers => (8, "headers"),
            Self::Bodies => (8, "request bodies"),
            Self::Values => (4, "values"),
            Self::Stacks => (8, "stacks"),
            Self::Sources => (32, "script sources"),
        }
    }
}

/// What a page may still make us store.
#[derive(Default)]
pub struct Room {
    used: [usize; 6],
    pub cut_short: BTreeSet<String>,
}

impl Room {
    /// Whether `bytes` more fit.
    pub fn take(&mut self, what: Use, bytes: usize) -> bool {
        let ((most, name), used) = (what.cap(), &mut self.used[what as usize]);
        let fits = *used + bytes <= most << 20;
        if fits {
            *used += bytes;
        } else {
            self.cut_short.insert(format!("more than {most} MiB of {name}"));
        }
        fits
    }

    /// Whether there may be one more of something, given how many there are.
    pub fn admits(&mut self, count: usize, most: usize, things: &str) -> bool {
        if count >= most {
            self.cut_short.insert(format!("more than {most} {things}"));
        }
        count < most
    }
}
