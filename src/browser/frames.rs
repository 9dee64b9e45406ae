//! Follows a visit's frames, their documents and their JavaScript realms.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::cdp::{Event, Reply};
use super::outcome::Failure;
use super::record::{Trace, Use};
use super::state::{QUIET, QUIET_AFTER_CODE, Realm, State};
use super::watch::Watch;
use crate::visit::{Status, cut, host_of};

/// More documents than this in the top frame, for one address that we asked for, is a loop.
const MOST_DOCUMENTS: usize = 12;
const MOST_ERRORS: usize = 50;
/// A `<meta>` refresh is waited for if it comes within this many seconds.
const SOON: f64 = 5.0;

impl Watch {
    pub(super) fn runtime_event(&self, method: &str, event: &Event) -> Option<()> {
        let params: Value = event.params()?;
        let mut state = self.state();
        match method {
            "executionContextCreated" => {
                let about = &params["context"]["auxData"];
                if about["isDefault"] != false {
                    let frame = about["frameId"].as_str().map(str::to_owned);
                    // A worker may be busy before it calls anything.
                    let realm = Realm {
                        next: frame.is_none().then_some(Duration::ZERO),
                        frame,
                        went: Some(Duration::ZERO),
                        ..Realm::default()
                    };
                    state.realms.insert((event.session.to_owned(), params["context"]["id"].as_i64()?), realm);
                }
            }
            "executionContextDestroyed" => {
                state.realms.remove(&(event.session.to_owned(), params["executionContextId"].as_i64()?));
            }
            "executionContextsCleared" => state.realms.retain(|(session, _), _| session != event.session),
            "exceptionThrown" if state.errors.len() < MOST_ERRORS => {
                let details = &params["exceptionDetails"];
                let text = details["exception"]["description"].as_str().or(details["text"].as_str())?;
                let url = details["url"].as_str().or(details["stackTrace"]["callFrames"][0]["url"].as_str());
                let file =
                    url.filter(|url| !state.scripts.is_document(url)).map(|url| cut(url, 500).to_owned());
                state.errors.push((cut(text.lines().next()?, 200).to_owned(), file));
            }
            _ => {}
        }
        Some(())
    }

    pub(super) fn page_event(&self, method: &str, event: &Event) -> Option<()> {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        struct Params {
            frame_id: String,
            parent_frame_id: String,
            stack: Option<Trace>,
            frame: Navigated,
            reason: String,
            delay: f64,
            url: String,
        }
        let params: Params = event.params()?;
        let state = &mut *self.state();
        let is_top = event.session == state.top.session;
        match method {
            "windowOpen" => state.pop_ups += 1,
            "javascriptDialogOpening" => {
                state.pop_ups += 1;
                self.cdp.send(event.session, "Page.handleJavaScriptDialog", json!({ "accept": true }));
            }
            "domContentEventFired" if is_top => state.top.parsed = true,
            "loadEventFired" if is_top => state.stir(QUIET),
            "frameAttached" => {
                let parent = state.address_of(&params.parent_frame_id).to_owned();
                state.scripts.frame_made(
                    params.frame_id.clone(),
                    event.session,
                    params.stack.as_ref(),
                    &parent,
                );
                state.frames.entry(params.frame_id).or_default().parent = params.parent_frame_id;
            }
            "frameDetached" if params.reason != "swap" => {
                state.requests.abandon(&params.frame_id);
                state.frames.remove(&params.frame_id);
            }
            "frameScheduledNavigation"
                if params.delay <= SOON
                    && (params.url != state.top.url || state.top.documents == 1)
                    && params.frame_id == state.top.frame =>
            {
                let due = Instant::now() + Duration::from_secs_f64(params.delay.max(0.0) + 0.25);
                state.expected.insert(params.frame_id, due);
            }
            "frameRequestedNavigation" => state.stir(QUIET_AFTER_CODE),
            "frameNavigated" => self.navigated(params.frame, state),
            _ => {}
        }
        Some(())
    }

    /// Makes the world for our own scripts beside a frame's, unless its document has it already.
    pub(super) fn own_world(&self, session: &str, frame: &str) -> Reply {
        self.cdp.send(
            session,
            "Page.createIsolatedWorld",
            json!({ "frameId": frame, "worldName": "crawler" }),
        )
    }

    fn navigated(&self, Navigated { id, loader_id, url }: Navigated, state: &mut State) {
        let is_top = id == state.top.frame;
        state.expected.remove(&id);
        state.requests.replace_document((!is_top).then_some(&id), &loader_id);
        state.stir(QUIET_AFTER_CODE);
        if state.room.take(Use::Addresses, url.len()) {
            state.scripts.document(&url);
            state.frames.entry(id).or_default().url.clone_from(&url);
        }
        if !is_top {
            return;
        }
        if let (Some(guard), Some(host)) = (&self.route.guard, host_of(&url)) {
            guard.page_is_from(&host);
        }

        if url.starts_with("http") {
            // With breakpoints set, V8 walks its whole heap for each new world, and the heap is still small.
            self.own_world(&state.top.session, &state.top.frame);
        }
        let top = &mut state.top;
        (top.loader, top.url, top.parsed) = (loader_id, url, false);
        top.documents += 1;
        if top.documents > MOST_DOCUMENTS {
            let reason = format!("the page reloaded or moved on more than {MOST_DOCUMENTS} times");
            state.ended.get_or_insert(Failure::new(Status::RedirectLoop, reason));
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Navigated {
    id: String,
    loader_id: String,
    url: String,
}
