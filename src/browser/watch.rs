//! Listens to one visit's events: keeps its state, and answers what cannot wait.
//!
//! Handlers run on the thread that reads from the browser, so they must never block.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::cdp::{Connection, Event};
use super::outcome::Failure;
use super::record::network::{self, Sent, Started};
use super::record::{Parsed, Trace, Use, cut};
use super::route::Route;
use super::state::{QUIET, QUIET_AFTER_CODE, Realm, State};
use super::targets::Setup;
use crate::filters::Matcher;
use crate::visit::{Kind, Status, host_of};

/// More documents than this in the top frame, for one address that we asked for, is a loop.
const MOST_DOCUMENTS: usize = 12;
const MOST_DOWNLOAD: u64 = 256 << 20;
const MOST_ERRORS: usize = 50;
/// A `<meta>` refresh is waited for if it comes within this many seconds.
const SOON: f64 = 5.0;

pub struct Watch {
    pub cdp: Connection,
    pub setup: Arc<Setup>,
    pub route: Route,
    pub rules: Option<Matcher>,
    pub keep_scripts: bool,
    pub runtime: Handle,
    pub state: Mutex<State>,
    /// Signalled after every event.
    pub changed: Notify,
}

impl Watch {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Waits until `found` finds something in the state.
    pub async fn until<T>(&self, found: impl Fn(&State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = found(&self.state()) {
                return found;
            }
            changed.await;
        }
    }

    /// Does work that needs the browser's reply. The page does not count as quiet meanwhile.
    pub fn meanwhile<F: Future + Send + 'static>(
        self: &Arc<Self>,
        name: String,
        work: impl FnOnce(Arc<Self>) -> F,
    ) {
        self.state().expect(name.clone());
        let (watch, work) = (self.clone(), work(self.clone()));
        self.runtime.spawn(async move {
            work.await;
            watch.state().expected.remove(&name);
            watch.changed.notify_waiters();
        });
    }

    pub fn hear(self: &Arc<Self>, event: &Event) {
        let Some((domain, method)) = event.method.split_once('.') else { return };
        match (domain, method) {
            ("Network", "requestWillBeSent" | "webSocketCreated") => self.request_started(event),
            ("Network", _) => self.request_progressed(method, event),
            ("Runtime", "bindingCalled" | "consoleAPICalled") => self.sensor_reported(event),
            ("Runtime", _) => self.runtime_event(method, event),
            ("Debugger", "scriptParsed") => self.script_parsed(event),
            ("Page", _) => self.page_event(method, event),
            ("Fetch", _) => self.request_paused(method, event),
            ("Target" | "Inspector" | "Debugger", _) => self.target_event(method, event),
            _ => None,
        };
        self.changed.notify_waiters();
    }

    fn request_started(self: &Arc<Self>, event: &Event) -> Option<()> {
        let started: Started = event.params()?;
        let mut guard = self.state();
        let state = &mut *guard;
        let kind = match (started.r#type.as_str(), event.method) {
            _ if started.initiator.r#type == "preflight" => return None,
            (_, "Network.webSocketCreated") => Kind::WebSocket,
            ("Document", _) if started.frame_id == state.top.frame => Kind::Page,
            (name, _) => Kind::from_devtools(name),
        };
        let id = started.request_id.clone();
        state.stir(QUIET);
        let lacks_body =
            state.requests.started(event.session, started, kind, &mut state.scripts, &mut state.room);
        drop(guard);
        if lacks_body {
            let reply =
                self.cdp.send(event.session, "Network.getRequestPostData", json!({ "requestId": id }));
            self.meanwhile(format!("body {id}"), async move |watch| {
                let reply = reply.value().await.ok()?;
                let body = network::bytes(reply["postData"].as_str()?, reply["base64Encoded"] == true);
                let state = &mut *watch.state();
                state.requests.body(&id, body, &mut state.room);
                Some(())
            });
        }
        Some(())
    }

    fn request_progressed(&self, method: &str, event: &Event) -> Option<()> {
        let progress = event.params()?;
        let state = &mut *self.state();
        match state.requests.progress(method, progress, &mut state.room) {
            Some(Kind::Script | Kind::Page | Kind::Frame) => state.stir(QUIET_AFTER_CODE),
            Some(_) => state.stir(QUIET),
            None if state.requests.received > MOST_DOWNLOAD => {
                let reason = format!("the page was stopped after {} MiB of answers", MOST_DOWNLOAD >> 20);
                state.ended.get_or_insert(Failure::new(Status::Failed, reason));
            }
            None => {}
        }
        Some(())
    }

    /// Blocks by the job's rules, and logs in to the proxy.
    fn request_paused(&self, method: &str, event: &Event) -> Option<()> {
        let paused: Value = event.params()?;
        let id = &paused["requestId"];
        if method == "authRequired" {
            let answer = match self
                .setup
                .proxy_login
                .as_ref()
                .filter(|_| paused["authChallenge"]["source"] == "Proxy")
            {
                Some((name, password)) if self.state().logins.insert(id.to_string()) => {
                    json!({ "response": "ProvideCredentials", "username": name, "password": password })
                }
                _ => json!({ "response": "CancelAuth" }),
            };
            let params = json!({ "requestId": id, "authChallengeResponse": answer });
            self.cdp.send(event.session, "Fetch.continueWithAuth", params);
            return Some(());
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (frame, kind) = (text(&paused["frameId"]), Kind::from_devtools(&text(&paused["resourceType"])));
        let state = &mut *self.state();
        if let Some(body) = Sent::deserialize(&paused["request"]).ok().and_then(|sent| sent.body()) {
            state.requests.body(&text(&paused["networkId"]), body, &mut state.room);
        }
        // A blocker judges a request by the document that makes it, and a frame by its parent.
        let document = match state.frames.get(&frame) {
            Some(frame) if kind == Kind::Frame => state.address_of(&frame.parent),
            _ => state.address_of(&frame),
        };
        let (url, verb) = (text(&paused["request"]["url"]), text(&paused["request"]["method"]));
        let is_page = kind == Kind::Frame && frame == state.top.frame;
        if !is_page && self.rules.as_ref().is_some_and(|rules| rules.blocks(&url, document, kind, &verb)) {
            self.cdp.send(
                event.session,
                "Fetch.failRequest",
                json!({ "requestId": id, "errorReason": "BlockedByClient" }),
            );
        } else {
            self.cdp.send(event.session, "Fetch.continueRequest", json!({ "requestId": id }));
        }
        Some(())
    }

    fn script_parsed(self: &Arc<Self>, event: &Event) -> Option<()> {
        let script: Parsed =
            event.params().filter(|script: &Parsed| script.hash != self.setup.sensor_hash)?;
        let mut guard = self.state();
        let state = &mut *guard;
        state.scripts.parsed(event.session, &script, &mut state.room);
        let Parsed { embedder_name: url, script_id, hash, .. } = script;
        if !url.starts_with("http") || state.scripts.is_document(&url) {
            return None;
        }
        state.requests.script_hash(&url, hash);
        drop(guard);
        if self.keep_scripts {
            let reply =
                self.cdp.send(event.session, "Debugger.getScriptSource", json!({ "scriptId": script_id }));
            self.meanwhile(format!("source {url}"), async move |watch| {
                let reply = reply.value().await.ok()?;
                watch.state().keep_source(url, reply["scriptSource"].as_str()?);
                Some(())
            });
        }
        Some(())
    }

    fn runtime_event(&self, method: &str, event: &Event) -> Option<()> {
        let params: Value = event.params()?;
        let mut state = self.state();
        match method {
            "executionContextCreated" => {
                let about = &params["context"]["auxData"];
                if about["isDefault"] != false {
                    let frame = about["frameId"].as_str().map(str::to_owned);
                    // A worker may be busy before it calls anything.
                    let realm = Realm {
                        next: frame.is_none().then_some(0.0),
                        frame,
                        at: state.skipped,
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

    fn page_event(&self, method: &str, event: &Event) -> Option<()> {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        struct Params {
            frame_id: String,
            parent_frame_id: String,
            stack: Option<Trace>,
            frame: Navigated,
            reason: String,
            delay: f64,
        }
        let params: Params = event.params()?;
        let state = &mut *self.state();
        let is_top = event.session == state.top.session;
        match method {
            "javascriptDialogOpening" => {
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
            "frameScheduledNavigation" if params.delay <= SOON && params.frame_id == state.top.frame => {
                let due = Instant::now() + Duration::from_secs_f64(params.delay.max(0.0) + 0.25);
                state.expected.insert(params.frame_id, due);
            }
            "frameRequestedNavigation" => state.stir(QUIET_AFTER_CODE),
            "frameNavigated" => self.navigated(params.frame, state),
            _ => {}
        }
        Some(())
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
        if url != state.top.url {
            state.skipped = 0.0;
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
