//! Listens to one visit's events: keeps its state, and answers what cannot wait.
//!
//! Handlers run on the thread that reads from the browser, so they must never block.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::sync::watch::Sender;

use super::Found;
use super::cdp::{Connection, Event};
use super::outcome::Failure;
use super::record::network::{self, Started};
use super::record::{News, Parsed};
use super::route::Route;
use super::state::{QUIET, QUIET_AFTER_CODE, State};
use super::targets::Setup;
use crate::filters::Matcher;
use crate::visit::{Kind, Probe, Status};

const MOST_DOWNLOAD: u64 = 256 << 20;
/// These are half of a large page's events, and waking a visit costs more than taking one in.
const ENDS_NO_WAIT: [&str; 3] = ["scriptParsed", "dataReceived", "requestWillBeSentExtraInfo"];

pub struct Watch {
    pub cdp: Connection,
    pub setup: Arc<Setup>,
    pub route: Route,
    pub rules: Option<Matcher>,
    pub keep_scripts: bool,
    pub probe: Probe,
    pub found: Sender<Found>,
    pub runtime: Handle,
    pub state: Mutex<State>,
    /// Signalled after every event that may end a wait.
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
        if !ENDS_NO_WAIT.contains(&method) {
            self.changed.notify_waiters();
        }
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
        let lacks_body =
            state.requests.started(event.session, started, kind, &mut state.scripts, &mut state.room);
        match state.requests.news(&id) {
            Some(News::Data) => state.stir_by_data(),
            _ => state.stir(QUIET),
        }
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
            Some(News::Code) => state.stir(QUIET_AFTER_CODE),
            Some(News::Data) => state.stir_by_data(),
            Some(News::Other) => state.stir(QUIET),
            None if state.requests.received > MOST_DOWNLOAD => {
                let reason = format!("the page was stopped after {} MiB of answers", MOST_DOWNLOAD >> 20);
                state.ended.get_or_insert(Failure::new(Status::Failed, reason));
                self.changed.notify_waiters();
            }
            None => {}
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
}
