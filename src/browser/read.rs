//! What a patient reader does on a page: answers its dialog, moves the pointer, scrolls and waits.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use super::outcome::Failure;
use super::record::Patience;
use super::tab::Tab;
use super::time::Stretch;
use crate::visit::{ConsentOutcome, Visit};

/// How long a page lives, and again once its dialog is answered: trackers wait up to 30 s.
pub const STAY: Duration = Duration::from_secs(32);
/// How long it lives on after a gesture that something new was listening for, or a late timer.
const AFTER_GESTURE: Duration = Duration::from_secs(10);
/// The reader looks up from time to time, since dialogs and listeners come late. For each time: the
/// milliseconds until the next, and how far down the page to scroll. After these the page is pinned,
/// so that an automatic refresh or a time-out of the session does not take its place.
const TURNS: [(u64, f64); 3] = [(1500, 0.4), (2500, 0.7), (6000, 1.0)];
const MOST_TURNS: usize = 16;
/// How long a page that never becomes quiet is left alone before we act on it anyway.
pub const RESTLESS: Duration = Duration::from_secs(5);

impl Tab {
    pub async fn read(&self, visit: &mut Visit) -> Result<(), Failure> {
        let (mut turn, mut left, mut listeners, mut has_more) = (0, STAY, 0, true);
        let (mut page, mut has_stayed_on) = (String::new(), false);
        for _ in 0..MOST_TURNS {
            let is_new = self.watch.state().top.url != page;
            if is_new {
                let _ =
                    timeout_at(self.patient_until, self.watch.until(|state| state.top.parsed.then_some(())))
                        .await;
                self.catch_up(RESTLESS).await?;
                page.clone_from(&self.watch.state().top.url);
                if self.watch.probe.then_accept && self.watch.probe.typing {
                    self.find_fields(&self.frames()).await;
                }
            }
            let has_answered = visit.consent == ConsentOutcome::NoDialog && {
                visit.consent = self.answer_dialog(visit.job.consent).await?;
                visit.consent != ConsentOutcome::NoDialog
            };
            if visit.consent == ConsentOutcome::NoDialog {
                let is_late = turn == TURNS.len() - 1;
                self.watch.found.send_modify(|found| found.no_early_dialog |= is_late || !found.topic);
            }
            if is_new || has_answered {
                // No dialog is still to come on a page that an audit reads twice.
                let is_brisk = match visit.consent {
                    ConsentOutcome::Rejected => self.watch.probe.reload,
                    ConsentOutcome::Accepted => self.watch.probe.then_accept,
                    _ => false,
                };
                (turn, left, has_more) = (if is_brisk { TURNS.len() - 1 } else { 0 }, STAY, true);
            }
            let heard =
                std::mem::replace(&mut listeners, self.watch.state().calls.gestures.listeners) != listeners;
            if heard || turn < TURNS.len() && (has_more || listeners > 0) {
                has_more = self.gesture(turn).await?;
                left = left.max(AFTER_GESTURE);
            }
            // The last skip has outrun something that no wrapper sees, such as a message to another frame.
            if left.is_zero() && self.watch.state().has_new_timer && !has_stayed_on {
                (left, has_stayed_on) = (AFTER_GESTURE, true);
            }
            if left.is_zero() || Instant::now() >= self.leave_by {
                break;
            }
            let early = TURNS.get(turn).map(|&(length, _)| Duration::from_millis(length));
            let stretch = Stretch {
                length: early.unwrap_or(left),
                ends_in_real_time: early.is_some(),
                pinned: early.is_none(),
            };
            left = left.saturating_sub(self.pass_time(stretch).await?);
            turn += 1;
        }
        self.settle(Patience::Full, self.patient_until).await;
        Ok(())
    }

    /// Returns whether there is more of the page to scroll to.
    async fn gesture(&self, turn: usize) -> Result<bool, Failure> {
        let gestures = self.watch.state().calls.gestures;
        let moves = if gestures.pointer { 4 } else { usize::from(turn == 0) };
        if gestures.pointer && !std::mem::replace(&mut self.watch.state().has_overlay, true) {
            // With the inspector's overlay on, a move is delivered at once and not with the next frame.
            for domain in ["DOM.enable", "Overlay.enable"] {
                self.watch.cdp.send(&self.session, domain, json!({}));
            }
        }
        for (place, kind) in
            std::iter::repeat_n("mouseMoved", moves).chain(gestures.wheel.then_some("mouseWheel")).enumerate()
        {
            let (x, y) = (150 + 211 * place + 17 * turn, 60 + 131 * place + 11 * turn);
            let event = json!({ "type": kind, "x": x, "y": y, "deltaX": 0, "deltaY": 120 });
            // A frame in another process that is under the pointer may never acknowledge it.
            let _ = timeout(Duration::from_secs(1), self.ask("Input.dispatchMouseEvent", event)).await;
        }
        let depth = TURNS.get(turn).map_or(1.0, |&(_, depth)| depth);
        Ok(self.page(&format!("scroll({depth}, {})", gestures.observes)).await?.unwrap_or(false))
    }
}
