//! From verdicts to a list that is safe to subscribe to.
//!
//! Each request gets a [`Role`]; a [`Ledger`] totals them by address; a [`Chooser`] picks patterns;
//! a [`Verifier`] runs those over every [`Docket`] of requests. A [`Case`] finds what a broken page needs.
//! A wrong rule costs more than a missed one, so whatever is in doubt is [`Held`] for review.

mod breakage;
mod candidates;
mod choose;
mod compare;
mod culprit;
mod damage;
mod diff;
mod docket;
mod export;
mod ledger;
mod list;
mod pattern;
mod private;
mod role;
mod sample;
mod shown;
mod spared;
#[cfg(test)]
mod tests;
mod update;
mod verify;

pub use breakage::Breakage;
pub use choose::{Choice, Chooser};
pub use compare::{Against, Comparer, Comparison, DomainRow, Miss};
pub use culprit::{Case, Finding};
pub use diff::Diff;
pub use docket::Docket;
pub use export::{Format, LeftOut, export};
pub use ledger::{Entries, Ledger};
pub use list::{Evidence, Held, List, Rule, Scope};
pub use pattern::Pattern;
pub use private::{Clues, Private};
pub use role::{Role, Roles, Sighting};
pub use sample::sample;
pub use shown::{is_name, shown, shown_file, shown_hosts};
pub use spared::{Exception, Spared};
pub use update::{Changes, still_fresh};
pub use verify::{Outcome, Totals, Tracked, Verifier};

use crate::visit::shape;
