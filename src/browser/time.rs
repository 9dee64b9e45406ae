//! Skips the time in which a page only waits for its timers; `instrumentation/clock.js` is the
//! other half.
//!
//! Chromium's virtual time would hang on a request that never ends and lose the timers of workers.
//! Here each realm runs its own timers early and stops when it may have asked for something. Time
//! moves on only when no answer is pending, so a time-out never beats the answer it guards.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout};

use super::outcome::Failure;
use super::record::Patience;
use super::state::{Realm, RealmId, State};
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
            self.settle(Patience::Full, self.patient_until).await;
            let spans = plan(&mut self.watch.state());
            if spans.is_empty() {
                // The last answer may have started something that the renderer has not told us yet.
                self.ask("Runtime.evaluate", self.watch.flush()).await?;
                let (now, state) = (Instant::now(), &mut *self.watch.state());
                let is_quiet = now >= self.patient_until || state.busy_until(Patience::Full) <= Some(now);
                if is_quiet && due(state).is_empty() {
                    return Ok(());
                }
                continue;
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
                self.ask("Runtime.evaluate", self.watch.flush()).await?;
            }
        }
    }
}

/// The realms that have a timer due within the stay, and when.
fn due(state: &mut State) -> Vec<(f64, &RealmId, &mut Realm)> {
    let idle = state.realms.iter_mut().filter(|(_, realm)| !realm.asked);
    idle.filter_map(|(id, realm)| Some((realm.at + realm.next?, id, realm)))
        .filter(|(when, ..)| *when <= END)
        .collect()
}

/// How far to ask each realm to skip; nothing once the stay is over.
fn plan(state: &mut State) -> Vec<(RealmId, f64)> {
    let due = due(state);
    let Some(first) = due.iter().map(|(when, ..)| *when).reduce(f64::min) else { return Vec::new() };
    let hindmost = due.iter().map(|(.., realm)| realm.at).fold(END, f64::min);
    let target = if due.len() == 1 { END } else { (first + STEP.max(first / 2.0)).min(END) };
    let mut spans = Vec::new();
    for (_, id, realm) in due.into_iter().filter(|(when, ..)| *when <= target) {
        realm.asked = true;
        spans.push((id.clone(), target - realm.at));
    }
    state.skipped = state.skipped.max(hindmost);
    spans
}
