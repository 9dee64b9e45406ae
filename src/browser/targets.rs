//! Gives every new page, frame and worker the sensor before any of its code runs.

use std::sync::Arc;

use serde_json::{Value, json};

use super::catalogue;
use super::cdp::{Attached, BROWSER, Event, Reply};
use super::chromium::WINDOW;
use super::outcome::Failure;
use super::record::LONGEST_BODY;
use super::state::QUIET_AFTER_CODE;
use super::watch::Watch;
use crate::visit::{Status, fingerprint};

/// How many schedulers deep a request's initiators go.
const ASYNC_DEPTH: u8 = 8;
/// Frames of each of those stacks; the browser reads one for every timer and promise.
const STACK_DEPTH: u8 = 32;

/// The pixels of a window's height that are not the page's.
const TOOLBARS: u32 = 87;

/// How much of a page is turned into pixels. It is laid out in full either way, and cannot tell.
#[derive(PartialEq)]
pub enum Drawn {
    OnePixel,
    Whole,
}

/// What every target of one browser is given.
pub struct Setup {
    pub secret: String,
    sensor: String,
    pub sensor_hash: String,
    identity: Value,
    pub proxy_login: Option<(String, String)>,
}

impl Setup {
    pub fn new(secret: &str, identity: Value, proxy_login: Option<(String, String)>) -> Self {
        let sensor = catalogue::sensor(secret);
        let sensor_hash = fingerprint(&sensor);
        Self { secret: secret.to_owned(), sensor, sensor_hash, identity, proxy_login }
    }
}

/// The parameters of `Target.setAutoAttach`: each new target waits for us. Pages and the workers that
/// outlive them are attached by the browser, and the rest by their parents, so that none comes twice.
pub fn auto_attach(for_browser: bool) -> Value {
    let own = ["page", "shared_worker", "service_worker"];
    let mut filter = own.map(|kind| json!({ "type": kind, "exclude": !for_browser })).to_vec();
    if !for_browser {
        filter.extend(["browser", "tab"].map(|kind| json!({ "type": kind, "exclude": true })));
        filter.push(json!({}));
    }
    json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": filter })
}

impl Watch {
    pub(super) fn target_event(self: &Arc<Self>, method: &str, event: &Event) -> Option<()> {
        let session = event.session;
        match method {
            "attachedToTarget" => self.attached(event.params()?),
            "detachedFromTarget" => {
                self.gone(event.params::<Value>()?["sessionId"].as_str()?, "the page closed itself")
            }
            "targetCrashed" => {
                self.gone(session, "the page's renderer crashed, ran out of memory or was killed")
            }
            "paused" => self.paused(session.to_owned()),
            _ => {}
        }
        Some(())
    }

    fn attached(self: &Arc<Self>, Attached { session_id: session, target_info: target }: Attached) {
        let mut state = self.state();
        state.stir(QUIET_AFTER_CODE);
        match target.r#type.as_str() {
            "page" if state.top.session.is_empty() => {
                // The tab sets this one up, since it must wait for that before it navigates.
                (state.top.session, state.top.frame) = (session, target.target_id);
                return;
            }
            "page" => {
                self.cdp.send(BROWSER, "Target.closeTarget", json!({ "targetId": target.target_id }));
            }
            "iframe" => {
                self.set_up_frame(&session);
                // The pointer reaches a frame of another process only where that is drawn.
                self.draw(&state.top.session, Drawn::Whole);
            }
            "worker" | "shared_worker" | "service_worker" => {
                // The end of its script's request may be reported to no one.
                state.requests.abandon(&target.target_id);
                let is_service = target.r#type == "service_worker";
                state.requests.service_workers.extend(is_service.then(|| session.clone()));
                self.set_up(&session, is_service);
                self.follow_scripts(&session);
                // A worker that waits for us has no timers yet, so the sensor goes in at its first statement.
                let first = json!({ "instrumentation": "beforeScriptExecution" });
                let breakpoint = self.cdp.send(&session, "Debugger.setInstrumentationBreakpoint", first);
                state.starting.insert(session.clone(), breakpoint);
                state.expect(session.clone());
            }
            _ => {}
        }
        self.cdp.send(&session, "Runtime.runIfWaitingForDebugger", json!({}));
    }

    fn set_up(&self, session: &str, can_intercept: bool) {
        let send = |method, params| self.cdp.send(session, method, params);
        // The browser keeps bodies for us only as far as a blob that is posted needs it.
        let buffers = json!({
            "maxPostDataSize": 8 << 20, "maxResourceBufferSize": LONGEST_BODY, "maxTotalBufferSize": 4 << 20,
        });
        send("Network.enable", buffers);
        send("Network.setUserAgentOverride", self.setup.identity.clone());
        self.set_up_probe(session, &self.setup.identity);
        send("Target.setAutoAttach", auto_attach(false));
        let logs_in = self.setup.proxy_login.is_some();
        if can_intercept && (self.rules.is_some() || logs_in) {
            send("Fetch.enable", json!({ "handleAuthRequests": logs_in }));
        }
    }

    fn follow_scripts(&self, session: &str) {
        let send = |method, params| self.cdp.send(session, method, params);
        send("Runtime.enable", json!({}));
        send("Runtime.setMaxCallStackSizeToCapture", json!({ "size": STACK_DEPTH }));
        send("Runtime.addBinding", json!({ "name": format!("{}_", self.setup.secret) }));
        send("Debugger.enable", json!({ "maxScriptsCacheSize": 0 }));
        send("Debugger.setAsyncCallStackDepth", json!({ "maxDepth": ASYNC_DEPTH }));
    }

    /// The reply names the sensor's script. A page that is only arrived at runs no script, and needs none.
    pub(super) fn set_up_frame(&self, session: &str) -> Reply {
        self.set_up(session, true);
        self.cdp.send(session, "Page.enable", json!({}));
        if self.probe.arrival_only {
            return self.cdp.send(session, "Emulation.setScriptExecutionDisabled", json!({ "value": true }));
        }
        self.follow_scripts(session);
        self.cdp.send(session, "Debugger.setSkipAllPauses", json!({ "skip": true }));
        let script = json!({ "source": self.setup.sensor, "includeCommandLineAPI": true });
        self.cdp.send(session, "Page.addScriptToEvaluateOnNewDocument", script)
    }

    /// A phone has a size of its own, and is always drawn whole.
    pub(super) fn draw(&self, page: &str, drawn: Drawn) {
        if self.probe.mobile {
            return;
        }
        let (width, height) = (WINDOW.0, WINDOW.1 - TOOLBARS);
        let mut metrics =
            json!({ "width": width, "height": height, "deviceScaleFactor": 0, "mobile": false });
        if drawn == Drawn::OnePixel {
            metrics["viewport"] = json!({ "x": 0, "y": 0, "width": 1, "height": 1, "scale": 1 });
        }
        self.cdp.send(page, "Emulation.setDeviceMetricsOverride", metrics);
    }

    fn paused(self: &Arc<Self>, session: String) {
        let breakpoint = self.state().starting.remove(&session);
        self.meanwhile(session.clone(), async move |watch| {
            let send = |method, params| watch.cdp.send(&session, method, params);
            if let Some(breakpoint) = breakpoint {
                send("Debugger.removeBreakpoint", breakpoint.value().await.unwrap_or_default());
                if watch.probe.gpc {
                    send("Runtime.evaluate", json!({ "expression": super::probe::GPC }));
                }
                let _ = send("Runtime.evaluate", json!({ "expression": watch.setup.sensor })).value().await;
            }
            send("Debugger.setSkipAllPauses", json!({ "skip": true }));
            send("Debugger.resume", json!({}));
            watch.state().stir(QUIET_AFTER_CODE);
        });
    }

    fn gone(&self, session: &str, reason: &str) {
        let mut state = self.state();
        state.requests.abandon(session);
        state.expected.remove(session);
        state.realms.retain(|(its, _), _| its != session);
        if session == state.top.session {
            state.ended.get_or_insert(Failure::new(Status::Crash, reason));
        }
    }
}
