//! Carries out a job's [`Probe`]. A job without one sends no command from here.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::cdp::BROWSER;
use super::consent::FrameRoots;
use super::outcome::{self, Failure};
use super::read::RESTLESS;
use super::state::QUIET_AFTER_CODE;
use super::tab::{STUCK, Tab, with_roots};
use super::time::Stretch;
use super::watch::Watch;
use crate::visit::{Consent, ConsentOutcome, Kind, Outline, Probe, Status, Visit, domain_of};

/// Fields of one page and its frames that are typed into, each document's for e-mail first.
const MOST_FIELDS: u32 = 12;
/// Buttons of one page that are clicked, each with another label.
const MOST_BUTTONS: usize = 24;
/// The page's own time after typing. Recorders send every 5 or 10 s.
const AFTER_TYPING: Duration = Duration::from_secs(12);
/// In CSS pixels.
const PHONE: (u32, u32) = (412, 892);

/// Chromium has no Global Privacy Control of its own.
pub const GPC: &str = "Object.defineProperty(Object.getPrototypeOf(navigator), 'globalPrivacyControl', \
    { get: () => true, enumerable: true, configurable: true })";

impl Watch {
    /// For every new page, frame and worker.
    pub(super) fn set_up_probe(&self, session: &str, identity: &Value) {
        let send = |method, params| drop(self.cdp.send(session, method, params));
        if self.probe.gpc {
            send("Network.setExtraHTTPHeaders", json!({ "headers": { "Sec-GPC": "1" } }));
            send("Page.addScriptToEvaluateOnNewDocument", json!({ "source": GPC }));
        }
        if self.probe.mobile {
            send("Network.setUserAgentOverride", as_phone(identity.clone()));
            let (width, height) = PHONE;
            let metrics = json!({
                "width": width, "height": height, "screenWidth": width, "screenHeight": height,
                "deviceScaleFactor": 2, "mobile": true,
            });
            send("Emulation.setDeviceMetricsOverride", metrics);
            send("Emulation.setTouchEmulationEnabled", json!({ "enabled": true, "maxTouchPoints": 5 }));
        }
    }
}

fn as_phone(mut identity: Value) -> Value {
    let desktop = identity["userAgent"].as_str().unwrap_or_default();
    let engine =
        desktop.split_once(") ").map_or("", |(_, engine)| engine).replace(" Safari", " Mobile Safari");
    identity["userAgent"] = format!("Mozilla/5.0 (Linux; Android 10; K) {engine}").into();
    identity["platform"] = "Linux armv81".into();
    let hints = &mut identity["userAgentMetadata"];
    (hints["platform"], hints["mobile"], hints["architecture"]) = ("Android".into(), true.into(), "".into());
    identity
}

impl Tab {
    /// For the first page, once it has been read.
    pub async fn probe(&mut self, visit: &mut Visit, deadline: Instant) -> Result<(), Failure> {
        if self.watch.probe.reload && visit.consent == ConsentOutcome::Rejected {
            self.reload(visit, deadline).await?;
        }
        self.inspect(visit).await?;
        if self.watch.probe.then_accept && visit.fields_typed == 0 {
            self.keep_unanswered(visit).await?;
            visit.job.consent = Consent::Accept;
            self.stay_and_look(visit, deadline).await?;
            self.inspect(visit).await?;
        }
        Ok(())
    }

    /// Reads the page again, at the address that the server knows and with the entry's fragment, by which
    /// an application may choose what to show.
    async fn reload(&mut self, visit: &mut Visit, deadline: Instant) -> Result<(), Failure> {
        let mut page = visit.final_url.clone().unwrap_or_default();
        if let Some((_, fragment)) = visit.first_url.split_once('#') {
            page = format!("{page}#{fragment}");
            // From the page itself, the browser would only scroll.
            self.leave(false).await?;
        } else {
            self.watch_last_requests().await?;
        }
        // The server must hear the answer, however long it lets its page be cached.
        let bypass_cache = |is_on: bool| {
            self.watch.cdp.send(&self.session, "Network.setCacheDisabled", json!({ "cacheDisabled": is_on }));
        };
        bypass_cache(true);
        self.navigate(&page, None).await?;
        bypass_cache(false);
        self.stay(visit, deadline).await?;
        outcome::of_document(&self.watch, None)?;
        let now = self.watch.state().top.address();
        if now.as_deref().and_then(domain_of) != visit.site() {
            visit.final_url = now;
        }
        self.keep_storage(visit).await
    }

    /// Many trackers send as the page is left, so each frame is first told that it was, and is back.
    async fn keep_unanswered(&self, visit: &mut Visit) -> Result<(), Failure> {
        let expression = format!("({})()", include_str!("../../instrumentation/away.js"));
        let frames: Vec<_> = {
            let realms = &self.watch.state().realms;
            realms.iter().filter(|(_, realm)| realm.frame.is_some()).map(|(id, _)| id.clone()).collect()
        };
        let told = frames.iter().map(|(session, context)| {
            let call = json!({ "expression": expression, "contextId": context, "silent": true });
            timeout(STUCK, self.watch.cdp.send(session, "Runtime.evaluate", call).value())
        });
        join_all(told).await;
        self.catch_up(RESTLESS).await?;
        self.keep_storage(visit).await?;
        let jar =
            self.watch.cdp.send(BROWSER, "Storage.getCookies", json!({ "browserContextId": self.context }));
        let jar =
            jar.value().await.map_err(|_| Failure::new(Status::Failed, "the cookies could not be read"))?;
        let cookies = super::jar::cookies(&jar);
        let state = &mut *self.watch.state();
        state.requests.before_consent = Some(state.requests.count());
        let calls = state.calls.clone().finish(&state.scripts, &mut state.room);
        let requests = state.requests.sockets();
        visit.unanswered = Some(Visit { cookies, calls, requests, ..visit.clone() }.into());
        Ok(())
    }

    /// No click may order or post anything. A page can keep an order for when it is online again, so
    /// this is the last thing that a visit does, and it stays offline.
    pub async fn click_buttons(&self, visit: &mut Visit) -> Result<(), Failure> {
        if !self.watch.probe.clicking || !self.go_offline().await {
            return Ok(());
        }
        let next = with_roots(include_str!("../../instrumentation/buttons.js"), "roots");
        let counts = || {
            let state = self.watch.state();
            (state.pop_ups, state.errors.len())
        };
        let look = visit.look.get_or_insert_default();
        for _ in 0..MOST_BUTTONS {
            let (pop_ups, errors) = counts();
            let Some((label, worked)) = self.call::<(String, bool)>(&next).await? else { break };
            if !worked && counts().0 == pop_ups {
                look.idle_buttons.push(label);
                look.clicks_throw |= counts().1 > errors;
                look.clicks_unheard = look.clicks_unheard || self.clicked_has_listener().await != Some(true);
            }
        }
        Ok(())
    }

    /// Of the button that `instrumentation/buttons.js` clicked last.
    async fn clicked_has_listener(&self) -> Option<bool> {
        let world = {
            let mut state = self.watch.state();
            let frame = state.top.frame.clone();
            state.realm_in(&self.session, &frame)?.world?
        };
        let button = json!({ "expression": "globalThis.clicked", "contextId": world });
        let button = self.ask("Runtime.evaluate", button).await.ok()??;
        let of_any_world = json!({ "objectId": button["result"]["objectId"], "pierce": true });
        let found = self.ask("DOMDebugger.getEventListeners", of_any_world).await.ok()??;
        Some(found["listeners"].as_array()?.iter().any(|listener| listener["type"] == "click"))
    }

    /// For the page and each of its frames and workers. Returns whether the page has confirmed it.
    async fn go_offline(&self) -> bool {
        let conditions =
            json!({ "offline": true, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1 });
        let sessions: BTreeSet<_> = {
            let mut state = self.watch.state();
            state.requests.is_cut_off = true;
            state.realms.keys().map(|(session, _)| session.clone()).collect()
        };
        for session in sessions.iter().filter(|session| **session != self.session) {
            self.watch.cdp.send(session, "Network.emulateNetworkConditions", conditions.clone());
        }
        matches!(self.ask("Network.emulateNetworkConditions", conditions).await, Ok(Some(_)))
    }

    /// For each page, once it has been read.
    pub async fn inspect(&self, visit: &mut Visit) -> Result<(), Failure> {
        if self.watch.probe.outline {
            let outline = with_roots(include_str!("../../instrumentation/outline.js"), "roots()");
            let Outline { links, forms } = self.call(&outline).await?.unwrap_or_default();
            visit.outline.links.extend(links);
            visit.outline.forms.extend(forms);
        }
        if self.watch.probe.typing { self.type_markers(visit).await } else { Ok(()) }
    }

    /// Takes a step of `instrumentation/fields.js` in one frame.
    async fn with_fields(&self, (session, frame, roots): &FrameRoots, step: &str) -> Option<String> {
        let call = with_roots(include_str!("../../instrumentation/fields.js"), &format!("roots, '{step}'"));
        timeout(STUCK, self.call_in(session, frame, &call, roots)).await.ok().flatten()
    }

    /// For each of `frames`, whether it has a field to type into.
    pub async fn find_fields(&self, frames: &[FrameRoots]) -> Vec<bool> {
        let looks = frames.iter().map(async |frame| self.with_fields(frame, "look").await.is_some());
        let has_field = join_all(looks).await;
        self.watch.found.send_modify(|found| found.field |= has_field.contains(&true));
        has_field
    }

    /// Types as a person would, in the page and then in its frames, and never presses Enter.
    async fn type_markers(&self, visit: &mut Visit) -> Result<(), Failure> {
        let (frames, before) = (self.frames(), visit.fields_typed);
        let has_field = self.find_fields(&frames).await;
        if has_field.contains(&true) {
            join_all(frames.iter().map(|frame| self.with_fields(frame, "guard"))).await;
        }
        for (frame, _) in frames.iter().zip(has_field).filter(|(_, has_field)| *has_field) {
            while visit.fields_typed < before + MOST_FIELDS
                && let Some(kind) = self.with_fields(frame, "next").await
            {
                for key in if kind == "email" { Probe::EMAIL } else { Probe::TEXT }.chars() {
                    for event in key_events(key) {
                        self.ask("Input.dispatchKeyEvent", event).await?;
                    }
                }
                visit.fields_typed += 1;
            }
            self.with_fields(frame, "leave").await;
        }
        if visit.fields_typed == before {
            return Ok(());
        }
        self.watch.state().stir(QUIET_AFTER_CODE);
        self.pass_time(Stretch { length: AFTER_TYPING, ends_in_real_time: false, pinned: true }).await?;
        self.keep_storage(visit).await
    }
}

/// Gives [`Visit::unanswered`] what is known only once the whole visit has ended.
pub fn complete_unanswered(visit: &mut Visit) {
    if let Some(before) = &mut visit.unanswered {
        let earlier = visit.requests.iter().filter(|request| !request.after_consent).cloned().collect();
        let as_they_were = std::mem::replace(&mut before.requests, earlier);
        let sockets = before.requests.iter_mut().filter(|request| request.kind == Kind::WebSocket);
        sockets.zip(as_they_were).for_each(|(socket, then)| socket.messages = then.messages);
        (before.aliases, before.cut_short) = (visit.aliases.clone(), visit.cut_short.clone());
    }
}

fn key_events(key: char) -> [Value; 2] {
    let (code, number) = match key {
        '@' => ("Digit2".to_owned(), 50),
        '.' => ("Period".to_owned(), 190),
        letter => (format!("Key{}", letter.to_ascii_uppercase()), letter.to_ascii_uppercase() as u32),
    };
    [("keyDown", key.to_string()), ("keyUp", String::new())].map(|(kind, text)| {
        json!({ "type": kind, "key": key, "code": code, "text": text, "windowsVirtualKeyCode": number })
    })
}
