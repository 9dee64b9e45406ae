//! Lists what a page keeps in local and session storage.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use tokio::time::timeout;

use super::outcome::Failure;
use super::tab::{Tab, page_method};
use crate::visit::Visit;

/// How long a frame may take to list what it has stored.
const LISTING: Duration = Duration::from_secs(2);

/// One frame's, from `instrumentation/page.js`.
#[derive(Deserialize)]
struct Listing {
    store: String,
    local: BTreeMap<String, String>,
    session: BTreeMap<String, String>,
}

impl Tab {
    /// What is written as a property shows in no call, so each store is read whole.
    pub async fn keep_storage(&self, visit: &mut Visit) -> Result<(), Failure> {
        if !self.watch.state().calls.uses_storage {
            return Ok(());
        }
        let is_thorough = self.watch.probe.session_keys;
        let top = self.page("storage").await?;
        let (frames, call) = (if is_thorough { self.frames() } else { Vec::new() }, page_method("storage"));
        let others =
            frames.iter().skip(1).map(|(session, frame, _)| self.call_in(session, frame, &call, &[]));
        let others = join_all(others.map(|listing| timeout(LISTING, listing))).await;
        for Listing { store, local, session } in others.into_iter().flatten().chain([top]).flatten() {
            if is_thorough {
                let is_new = |key: &&String| !visit.storage.values().any(|store| store.contains_key(*key));
                visit.session_keys.extend(session.keys().filter(is_new).cloned());
                visit.session_keys.retain(|key| !local.contains_key(key));
            }
            visit.storage.insert(store, session.into_iter().chain(local).collect());
        }
        Ok(())
    }
}
