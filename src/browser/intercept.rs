//! Decides the requests that the browser holds for us.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::cdp::Event;
use super::record::network::Sent;
use super::watch::Watch;
use crate::visit::Kind;

impl Watch {
    /// Blocks by the job's rules, and logs in to the proxy.
    pub(super) fn request_paused(self: &Arc<Self>, method: &str, event: &Event) -> Option<()> {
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
        let request = text(&paused["networkId"]);
        let state = &mut *self.state();
        if let Some(body) = Sent::deserialize(&paused["request"]).ok().and_then(|sent| sent.body()) {
            state.requests.body(&request, body, &mut state.room);
        }
        // A picture that a service worker passes on is recorded as one, so its rule is for pictures.
        let is_picture = text(&paused["request"]["headers"]["Accept"]).starts_with("image/");
        let kind = if is_picture && state.requests.service_workers.contains(event.session) {
            Kind::Image
        } else {
            kind
        };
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
            let reply = self.cdp.send(event.session, "Fetch.continueRequest", json!({ "requestId": id }));
            let watch = self.clone();
            self.runtime.spawn(async move {
                if reply.value().await.is_err() {
                    watch.state().requests.dropped(&request);
                    watch.changed.notify_waiters();
                }
            });
        }
        Some(())
    }
}
