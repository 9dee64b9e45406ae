//! Skips the time in which a page only waits for its timers; `instrumentation/clock.js` is the
//! other half.
//!
//! Chromium's virtual time would hang on a request that never ends and lose the timers of workers.
//! Here each realm runs its own timers early and stops when it may have asked for something. Time
//! moves on only when no answer is pending, so a time-out does not beat the answer it guards.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout};

use super::outcome::Failure;
use super::record::Patience;
use super::state::{Realm, RealmId, State};
use super::tab::Tab;

/// How far several realms may run ahead of each other: after one has had news, and at most.
const STEP: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(4));
/// A worker or frame that takes longer than this over a skip is left behind.
const LAGGING: Duration = Duration::from_secs(5);

/// A stretch of a page's time.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub length: Duration,
    /// Whether it also ends once as much real time has passed.
    pub ends_in_real_time: bool,
    /// Whether the page's timers are kept from reloading it or sending it elsewhere.
    pub pinned: bool,
}

impl Tab {
    /// Returns how much was skipped.
    pub async fn pass_time(&self, stretch: Stretch) -> Result<Duration, Failure> {
        let real_end = stretch.ends_in_real_time.then(|| Instant::now() + stretch.length);
        let (mut skipped, mut step) = (Duration::ZERO, STEP.0);
        self.watch.state().is_working = true;
        loop {
            let limit = real_end.unwrap_or(self.patient_until);
            if skipped < stretch.length {
                self.settle_briskly(limit).await?;
            } else {
                self.settle(Patience::Full, limit).await;
            }
            let now = Instant::now();
            if now >= self.patient_until {
                self.watch.state().stop_waiting();
            }
            if now >= self.leave_by {
                self.watch.state().room.cut_short.insert("timers that there was no time to run".into());
                return Ok(stretch.length);
            }
            if skipped >= stretch.length || real_end.is_some_and(|end| now >= end) {
                return Ok(skipped);
            }
            if std::mem::take(&mut self.watch.state().is_working) {
                self.wait_for_workers(limit).await?;
            }
            let (realms, span) = plan(&self.watch.state(), stretch.length - skipped, step);
            let went = self.skip(&realms, span, stretch.pinned).await?;
            skipped += went;
            step = if went < span { STEP.0 } else { (step * 2).min(STEP.1) };
        }
    }

    /// A worker answers only once it has finished what it was given.
    async fn wait_for_workers(&self, limit: Instant) -> Result<(), Failure> {
        let workers = idle(&self.watch.state(), |realm| realm.frame.is_none());
        if workers.is_empty() {
            return Ok(());
        }
        self.skip(&workers, Duration::ZERO, false).await?;
        let frames = frames_left_out(&self.watch.state());
        self.skip(&frames, Duration::ZERO, false).await?;
        self.settle(Patience::Full, limit).await;
        Ok(())
    }

    /// Like [`Tab::settle`]. But a page with one event loop is not given a fixed time for its data: it is
    /// asked for a skip of nothing, which it answers once that loop has run empty.
    async fn settle_briskly(&self, limit: Instant) -> Result<(), Failure> {
        loop {
            self.wait(|state| state.busy_but_for_data(Patience::Full), limit).await;
            let now = Instant::now();
            if self.watch.state().data_quiet_at <= Some(now) || now >= limit.min(self.patient_until) {
                return Ok(());
            }
            let top = take_data_to_ask_about(&mut self.watch.state());
            if top.is_empty() {
                self.settle(Patience::Full, limit).await;
                return Ok(());
            }
            // This is real time, in which an answer may send the page elsewhere.
            self.skip(&top, Duration::ZERO, false).await?;
        }
    }

    /// Returns how far the slowest realm got.
    async fn skip(&self, realms: &[RealmId], span: Duration, pinned: bool) -> Result<Duration, Failure> {
        let has_answers = {
            let State { requests, has_new_timer, .. } = &mut *self.watch.state();
            *has_new_timer = false;
            // A skip of nothing only asks whether the realms are done.
            if span.is_zero() { requests.has_answers } else { std::mem::take(&mut requests.has_answers) }
        };
        for id @ (session, context) in realms {
            let lead = self.watch.state().realms.get_mut(id).map_or_default(|realm| {
                realm.went = None;
                realm.lead
            });
            let (secret, own_span) = (&self.watch.setup.secret, span.saturating_sub(lead).as_millis());
            let expression = format!("{secret}.skip({own_span}, {pinned}, {has_answers})");
            self.watch.cdp.send(
                session,
                "Runtime.evaluate",
                json!({ "expression": expression, "contextId": context }),
            );
        }
        let answers = |state: &State| -> Vec<_> {
            realms
                .iter()
                .filter_map(|id| state.realms.get(id).map(|realm| Some(realm.lead + realm.went?)))
                .collect()
        };
        if timeout(
            LAGGING,
            self.watch.until(|state| answers(state).iter().all(Option::is_some).then_some(())),
        )
        .await
        .is_err()
        {
            // Unless it is the page itself.
            self.ask("Runtime.evaluate", self.watch.flush()).await?;
        }
        let state = &mut *self.watch.state();
        let least = answers(state).into_iter().flatten().fold(span, Duration::min);
        for (id, realm) in &mut state.realms {
            let went = realm.went.filter(|_| realms.contains(id)).unwrap_or_default();
            realm.lead = (realm.lead + went).saturating_sub(least);
        }
        Ok(least)
    }
}

/// The realms that have answered their last skip, and that `is_wanted`.
fn idle(state: &State, is_wanted: impl Fn(&Realm) -> bool) -> Vec<RealmId> {
    state
        .realms
        .iter()
        .filter(|(_, realm)| realm.went.is_some() && is_wanted(realm))
        .map(|(id, _)| id.clone())
        .collect()
}

/// Whether it is the top frame's, and its sensor has been heard from.
fn is_top(state: &State, realm: &Realm) -> bool {
    realm.runs_scripts && realm.frame.as_ref() == Some(&state.top.frame)
}

/// The frames with no timer, which the next skip leaves out unless a worker's result gives them one.
fn frames_left_out(state: &State) -> Vec<RealmId> {
    idle(state, |realm| {
        realm.runs_scripts && realm.next.is_none() && realm.frame.is_some() && !is_top(state, realm)
    })
}

/// The top frame, if it can tell when the whole page has dealt with its data. The fixed time is then dropped.
fn take_data_to_ask_about(state: &mut State) -> Vec<RealmId> {
    let top = if state.is_alone() { idle(state, |realm| is_top(state, realm)) } else { Vec::new() };
    if !top.is_empty() {
        state.data_quiet_at = None;
    }
    top
}

/// Whom to ask, and how far to skip. The top frame's clock moves even if it has no timer.
fn plan(state: &State, left: Duration, step: Duration) -> (Vec<RealmId>, Duration) {
    let realms = idle(state, |realm| realm.next.is_some() || is_top(state, realm));
    let first = realms
        .iter()
        .filter_map(|id| Some(state.realms[id].lead + state.realms[id].next?))
        .min()
        .unwrap_or(left);
    let span = if realms.len() > 1 { left.min(first + step) } else { left };
    // The sensor counts in whole milliseconds.
    (realms, Duration::from_millis(span.as_millis() as u64))
}
