//! Web API calls, and the two ways to credit them to a script.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Visit;

/// The APIs called under one stack of scripts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calls {
    /// Distinct scripts, innermost first; never empty.
    ///
    /// A script is named by the address its bytes came from, and inline code by its document's.
    /// Evaluated, injected, `blob:` and `data:` code carries the name of the script that made it.
    /// Code that only stood in for a browser function, or only relayed a script's own callback to
    /// it, is left out.
    pub stack: Vec<String>,
    /// Each API by name, with the distinct values that passed through it.
    ///
    /// `Document.cookie` is a read or a call, `Document.cookie=` a write, and `Worker.constructor`
    /// a construction. Only the APIs that the catalogue marks keep values.
    pub apis: BTreeMap<String, Vec<String>>,
}

/// The APIs credited to one script.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attribution<'a> {
    /// Its own code made the call.
    pub executed: BTreeSet<&'a str>,
    /// It was the outermost caller, as the published method counts.
    pub caused: BTreeSet<&'a str>,
}

impl Visit {
    /// Both attributions, for every script that was on a stack.
    pub fn attributions(&self) -> BTreeMap<&str, Attribution<'_>> {
        let mut scripts = BTreeMap::<&str, Attribution>::new();
        for Calls { stack, apis } in &self.calls {
            for (depth, script) in stack.iter().enumerate() {
                let credited = scripts.entry(script).or_default();
                if depth == 0 {
                    credited.executed.extend(apis.keys().map(String::as_str));
                }
                if depth + 1 == stack.len() {
                    credited.caused.extend(apis.keys().map(String::as_str));
                }
            }
        }
        scripts
    }
}
