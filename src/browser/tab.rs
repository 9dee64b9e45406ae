//! What can be done to a visit's page.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::chromium::{Chromium, WINDOW};
use super::outcome::{self, Failure};
use super::record::Patience;
use super::state::{QUIET, QUIET_AFTER_CODE, State};
use super::targets::Drawn;
use super::watch::Watch;
use crate::visit::Status;

/// A page that does not answer for this long is in an endless loop.
pub const STUCK: Duration = Duration::from_secs(15);
/// Where every visit seems to come from, so that the value is recognised when a page sends it on.
const REFERRER: &str = "https://start.morning-portal.example/";
/// Once there is no time left to be patient, this is all that a page gets to become quiet.
const HURRIED: Duration = Duration::from_millis(100);

pub struct Tab {
    pub watch: Arc<Watch>,
    pub session: String,
    /// The id of its browser context.
    pub context: String,
    frame: String,
    sensor: Value,
    /// From then on, nothing is waited for.
    pub patient_until: Instant,
    /// From then on, no timer is run either.
    pub leave_by: Instant,
}

impl Tab {
    pub async fn open(chromium: &Chromium, context: &str, watch: Arc<Watch>) -> Result<Self> {
        let (width, height) = WINDOW;
        let target = json!({ "url": "about:blank", "browserContextId": context, "width": width, "height": height, "newWindow": true });
        chromium.ask("Target.createTarget", target).await?;
        let top = watch.until(|state| {
            Some((state.top.session.clone(), state.top.frame.clone())).filter(|top| !top.0.is_empty())
        });
        let (session, frame) = top.await;
        let sensor = watch.set_up_frame(&session);
        watch.draw(&session, Drawn::OnePixel);
        watch.cdp.send(&session, "Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        watch.cdp.send(&session, "Runtime.runIfWaitingForDebugger", json!({}));
        Ok(Self {
            sensor: sensor.value().await?,
            watch,
            session,
            context: context.to_owned(),
            frame,
            patient_until: Instant::now(),
            leave_by: Instant::now(),
        })
    }

    /// Sends a command to the page. `None` if it failed, as it does when the page moves on meanwhile.
    pub async fn ask(&self, method: &'static str, params: Value) -> Result<Option<Value>, Failure> {
        match timeout(STUCK, self.watch.cdp.send(&self.session, method, params).value()).await {
            Ok(reply) => Ok(reply.ok()),
            // Commands are held while the page waits for its next document.
            Err(_) if self.watch.state().requests.is_navigating() => Ok(None),
            Err(_) => Err(Failure::stuck()),
        }
    }

    /// Returns once a document for `url` is on show.
    pub async fn navigate(&self, url: &str, referrer: Option<&str>) -> Result<(), Failure> {
        self.watch.state().top.documents = 0;
        let params =
            json!({ "url": url, "referrer": referrer.unwrap_or(REFERRER), "referrerPolicy": "origin" });
        let reply = self.watch.cdp.send(&self.session, "Page.navigate", params).value().await;
        let reply = reply.map_err(|error| Failure::new(Status::Failed, format!("{error:#}")))?;
        if let Some(error) = reply["errorText"].as_str() {
            let loader = reply["loaderId"].as_str().unwrap_or_default();
            // The request's own events may follow the reply.
            let ended = self.watch.until(|state| state.requests.get(loader)?.0.failure.as_ref().map(drop));
            let _ = timeout(QUIET_AFTER_CODE, ended).await;
            return Err(outcome::of_navigation(&self.watch, loader, url, error));
        }
        self.watch.until(|state| (state.top.documents > 0).then_some(())).await;
        Ok(())
    }

    /// Waits until no answer is pending and the page has stopped doing things, or until `limit`.
    pub async fn settle(&self, patience: Patience, limit: Instant) {
        self.wait(|state| state.busy_until(patience), limit).await;
    }

    /// Waits until the time that `busy_until` gives for the latest state, or until `limit`.
    pub async fn wait(&self, busy_until: impl Fn(&State) -> Option<Instant>, limit: Instant) {
        let limit = limit.min(self.patient_until).max(Instant::now() + HURRIED);
        loop {
            let changed = self.watch.changed.notified();
            let busy_until = busy_until(&self.watch.state());
            match busy_until.map(|until| until.min(limit)).filter(|until| *until > Instant::now()) {
                Some(until) => drop(timeout_at(until, changed).await),
                None => return,
            }
        }
    }

    /// Like [`Tab::settle`], for before we act on the page. A renderer that is busy, or short of
    /// CPU, is silent without being quiet, so it is asked for what it has recorded.
    pub async fn catch_up(&self, limit: Duration) -> Result<(), Failure> {
        let limit = Instant::now() + limit;
        loop {
            self.settle(Patience::Some, limit).await;
            self.ask("Runtime.evaluate", self.watch.flush()).await?;
            let now = Instant::now();
            if now >= limit.min(self.patient_until)
                || self.watch.state().busy_until(Patience::Some) <= Some(now)
            {
                return Ok(());
            }
        }
    }

    /// Calls `function` in a frame, in a world of its own where the page cannot see or mislead it.
    pub async fn call_in<T: DeserializeOwned>(
        &self,
        session: &str,
        frame: &str,
        function: &str,
        nodes: &[String],
    ) -> Option<T> {
        let send = async |method, params| self.watch.cdp.send(session, method, params).value().await.ok();
        let known = self.watch.state().realm_in(session, frame)?.world;
        let world = match known {
            Some(world) => world,
            None => {
                self.watch.own_world(session, frame).value().await.ok()?["executionContextId"].as_i64()?
            }
        };
        self.watch.state().realm_in(session, frame)?.world = Some(world);
        let mut arguments = Vec::new();
        for node in nodes {
            let Some(about) = send("DOM.describeNode", json!({ "objectId": node })).await else { continue };
            let node =
                json!({ "backendNodeId": about["node"]["backendNodeId"], "executionContextId": world });
            arguments.extend(
                send("DOM.resolveNode", node)
                    .await
                    .map(|here| json!({ "objectId": here["object"]["objectId"] })),
            );
        }
        let call = json!({
            "functionDeclaration": function, "arguments": arguments, "executionContextId": world,
            "returnByValue": true, "awaitPromise": true,
        });
        serde_json::from_value(send("Runtime.callFunctionOn", call).await?["result"]["value"].take()).ok()
    }

    /// [`Tab::call_in`] the top frame.
    pub async fn call<T: DeserializeOwned>(&self, function: &str) -> Result<Option<T>, Failure> {
        timeout(STUCK, self.call_in(&self.session, &self.frame, function, &[]))
            .await
            .map_err(|_| Failure::stuck())
    }

    /// Calls a [`page_method`] in the top frame.
    pub async fn page<T: DeserializeOwned>(&self, method: &str) -> Result<Option<T>, Failure> {
        self.call(&page_method(method)).await
    }

    /// For before the page is left, which is when many trackers send. The renderer forgets a posted
    /// blob with its document, but an intercepted request shows it.
    pub async fn watch_last_requests(&self) -> Result<(), Failure> {
        if self.watch.rules.is_none() && self.watch.setup.proxy_login.is_none() {
            self.ask("Fetch.enable", json!({})).await?;
        }
        Ok(())
    }

    /// Leaves the page for a blank one.
    pub async fn leave(&self, for_good: bool) -> Result<(), Failure> {
        if for_good {
            self.watch.cdp.send(
                &self.session,
                "Page.removeScriptToEvaluateOnNewDocument",
                self.sensor.clone(),
            );
        }
        self.watch_last_requests().await?;
        let (before, is_alone) = {
            let state = self.watch.state();
            (state.requests.count(), state.is_alone())
        };
        self.navigate("about:blank", Some("")).await?;
        if !for_good {
            return Ok(());
        }
        // Frames of other processes and workers take their own time, but the page's requests have all begun.
        let all_arrived = async {
            sleep(QUIET).await;
            self.watch
                .until(|state| {
                    (state.expected.is_empty() && state.requests.all_answered(before)).then_some(())
                })
                .await
        };
        tokio::select! {
            () = self.settle(Patience::Some, Instant::now()) => {}
            () = all_arrived, if is_alone => {}
        }
        Ok(())
    }
}

/// A function for [`Tab::call_in`] that calls a method of `instrumentation/page.js`, with the arguments
/// that follow its name.
pub fn page_method(method: &str) -> String {
    let arguments = if method.ends_with(')') { "" } else { "()" };
    format!("() => ({})().{method}{arguments}", include_str!("../../instrumentation/page.js"))
}

/// A function for [`Tab::call_in`] that calls `script`. In its `arguments`, `roots()` lists the document
/// and its shadow roots.
pub fn with_roots(script: &str, arguments: &str) -> String {
    let roots = include_str!("../../instrumentation/roots.js");
    format!("(...closed) => ((roots) => ({script})({arguments}))(() => ({roots})(closed))")
}
