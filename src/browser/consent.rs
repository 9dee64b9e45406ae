//! Answers a consent dialog; `instrumentation/consent.js` finds it and presses its buttons.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::outcome::Failure;
use super::read::RESTLESS;
use super::state::QUIET;
use super::tab::{Tab, with_roots};
use super::time::Stretch;
use crate::visit::{Consent, ConsentOutcome};

const MOST_FRAMES: usize = 16;
/// Presses for one dialog: its settings, a choice there, and that again by keyboard.
const MOST_PRESSES: usize = 4;
/// How long one frame may take to look for a dialog.
const LOOKING: Duration = Duration::from_secs(8);

/// How long the settings may take to appear.
const OPENING: Duration = Duration::from_millis(1500);

/// How much of the page's time a dialog has to react to a press.
const CLOSING: Duration = Duration::from_secs(3);

const WORDS: &str = include_str!("../../instrumentation/consent-words.json");

static MENTIONS_TOPIC: LazyLock<String> = LazyLock::new(|| {
    let words: Value = serde_json::from_str(WORDS).expect("valid JSON");
    let topic = format!("RegExp({}.join('|'))", words["topic"]);
    with_roots(
        &format!("(roots) => roots.some((root) => {topic}.test(root.textContent.toLowerCase()))"),
        "roots()",
    )
});

/// A frame's session, id and closed shadow roots.
pub type FrameRoots = (String, String, Vec<String>);

/// What the script did in one frame, the most telling last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    NoDialog,
    /// There is a dialog, and nothing to press for our choice.
    NoWay,
    OpenedSettings,
    /// The button ignored a script's click, and now has the focus.
    Focused,
    Chose,
}

impl Tab {
    pub async fn answer_dialog(&self, choice: Consent) -> Result<ConsentOutcome, Failure> {
        let (done, no_way) = match choice {
            Consent::Ignore => return Ok(ConsentOutcome::Ignored),
            Consent::Accept => (ConsentOutcome::Accepted, ConsentOutcome::Failed),
            Consent::Reject => (ConsentOutcome::Rejected, ConsentOutcome::NoWayToReject),
        };
        let mut last = Step::NoDialog;
        for _ in 0..=MOST_PRESSES {
            let requests = self.watch.state().requests.count();
            let mut step = self.step(choice).await;
            let opening = Instant::now() + OPENING;
            while last == Step::OpenedSettings && step <= Step::NoWay && Instant::now() < opening {
                sleep(OPENING / 8).await;
                step = self.step(choice).await;
            }
            if step != Step::NoDialog {
                self.watch.found.send_modify(|found| found.dialog = true);
            }
            match (last, step) {
                (Step::NoDialog, Step::NoDialog) => return Ok(ConsentOutcome::NoDialog),
                (Step::Chose | Step::Focused, Step::NoDialog) => return Ok(done),
                (Step::Chose | Step::Focused, Step::NoWay) => break,
                (_, Step::NoDialog | Step::NoWay) => return Ok(no_way),
                (_, Step::Focused) => self.press_enter().await?,
                _ => {}
            }
            if step >= Step::Focused && !self.watch.probe.then_accept {
                self.watch.state().requests.before_consent = Some(requests);
            }
            last = step;
            self.watch.state().stir(QUIET);
            self.catch_up(RESTLESS).await?;
            self.pass_time(Stretch { length: CLOSING, ends_in_real_time: true, pinned: false }).await?;
        }
        Ok(ConsentOutcome::Failed)
    }

    /// The frames that are worth a look, the top one first.
    pub fn frames(&self) -> Vec<FrameRoots> {
        let state = self.watch.state();
        let frames = state.realms.iter().filter_map(|((session, _), realm)| {
            Some((session.clone(), realm.frame.clone()?, realm.closed_roots.clone()))
        });
        let (top, others): (Vec<_>, Vec<_>) = frames.partition(|(_, frame, _)| *frame == state.top.frame);
        // Dialogs come late, or early and from an address of their own.
        let (addressed, blank): (Vec<_>, Vec<_>) = others.into_iter().rev().partition(|(_, frame, _)| {
            state.frames.get(frame).is_some_and(|frame| frame.url.starts_with("http"))
        });
        top.into_iter().chain(addressed).chain(blank).take(MOST_FRAMES).collect()
    }

    /// Takes the next step in each frame that shows a dialog.
    async fn step(&self, choice: Consent) -> Step {
        let frames = self.frames();
        let arguments = format!("{WORDS}, {}, roots()", json!(choice));
        let function = with_roots(include_str!("../../instrumentation/consent.js"), &arguments);
        let steps = frames.iter().map(async |(session, frame, roots)| {
            let step = async {
                // Most frames never mention the topic, and are spared compiling the rest.
                self.call_in::<bool>(session, frame, &MENTIONS_TOPIC, roots)
                    .await
                    .filter(|mentions| *mentions)?;
                self.watch.found.send_modify(|found| found.topic = true);
                // A frame that may not run scripts never finishes.
                timeout(LOOKING / 2, self.call_in(session, frame, &function, roots))
                    .await
                    .unwrap_or(Some(Step::NoWay))
            };
            timeout(LOOKING, step).await.ok().flatten()
        });
        join_all(steps).await.into_iter().flatten().max().unwrap_or(Step::NoDialog)
    }

    async fn press_enter(&self) -> Result<(), Failure> {
        for kind in ["keyDown", "keyUp"] {
            let key = json!({ "type": kind, "key": "Enter", "code": "Enter", "text": "\r", "windowsVirtualKeyCode": 13 });
            self.ask("Input.dispatchKeyEvent", key).await?;
        }
        Ok(())
    }
}
