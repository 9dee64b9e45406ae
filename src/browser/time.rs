//! Skips the time in which a page only waits for its timers; `instrumentation/clock.js` is the
//! other half.
//!
//! Chromium's virtual time would hang on a request that never ends and lose the timers of workers.
//! Here each realm runs its own timers early and stops when it may have asked for something. Time
//! moves on only when no answer is pending, so a time-out never beats the answer it guards.

use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;

use super::outcome::Failure;
use super::record::Patience;
use super::state::{RealmId, State};
use super::tab::Tab;

/// How much of a page's time is skipped: trackers wait up to 30 s, from a later start.
pub const STAY: Duration = Duration::from_secs(32);
const END: f64 = STAY.as_millis() as f64;
/// The least that several realms may run ahead of each other, in milliseconds.
const STEP: f64 = 500.0;
/// A worker or frame that takes longer than this over a skip is left behind.
const LAGGING: Duration = Duration::from_secs(4);

impl Tab {
    /// Lets the page live until [`STAY`] has been skipped or no timer is left.
    pub async fn pass_time(&self) -> Result<(), Failure> {
        loop {
            self.settle(Patience::Full, self.patient_until).await?;
            let spans = plan(&mut self.watch.state());
            if spans.is_empty() {
                return Ok(());
            }
            for ((session, context), span) in &spans {
                let expression = format!("{}.skip({span})", self.watch.setup.secret);
                self.watch.cdp.send(
                    session,
                    "Runtime.evaluate",
                    json!({ "expression": expression, "contextId": context }),
                );
            }
            let is_out = |state: &State, realm| state.realms.get(realm).is_some_and(|realm| realm.asked);
            let answered = self
                .watch
                .until(|state| (!spans.iter().any(|(realm, _)| is_out(state, realm))).then_some(()));
            if timeout(LAGGING, answered).await.is_err() {
                // Unless it is the page itself.
                self.ask("Runtime.evaluate", json!({ "expression": "0" })).await?;
            }
        }
    }
}

/// How far to ask each realm to skip; nothing once the stay is over.
fn plan(state: &mut State) -> Vec<(RealmId, f64)> {
    let with_timers = state.realms.iter_mut().filter(|(_, realm)| !realm.asked);
    let due: Vec<_> =
        with_timers.filter_map(|(id, realm)| Some((realm.at + realm.next?, id, realm))).collect();
    let due: Vec<_> = due.into_iter().filter(|(when, ..)| *when <= END).collect();
    let Some(first) = due.iter().map(|(when, ..)| *when).reduce(f64::min) else { return Vec::new() };
    state.skipped = due.iter().map(|(.., realm)| realm.at).fold(END, f64::min).max(state.skipped);
    let target = if due.len() == 1 { END } else { (first + STEP.max(first / 2.0)).min(END) };
    let asked = due.into_iter().filter(|(when, ..)| *when <= target);
    asked
        .map(|(_, id, realm)| {
            realm.asked = true;
            (id.clone(), target - realm.at)
        })
        .collect()
}
