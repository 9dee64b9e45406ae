//! Takes in what the sensor reports.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::catalogue::api_name;
use super::cdp::{Event, parse};
use super::read::STAY;
use super::record::{Place, Report, Trace};
use super::watch::Watch;

/// Functions in place of the browser's that are looked into, for one visit.
const MOST_STAND_INS: usize = 200;

/// `Runtime.bindingCalled` and `Runtime.consoleAPICalled`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Message {
    execution_context_id: i64,
    payload: String,
    /// The console's name and number. Only the sensor knows the name of its own.
    context: String,
    args: Vec<Value>,
    stack_trace: Trace,
}

impl Watch {
    pub(super) fn sensor_reported(self: &Arc<Self>, event: &Event) -> Option<()> {
        let message: Message = event.params()?;
        let text = match message.args.first() {
            Some(first) if message.context.starts_with(&self.setup.secret) => first["value"].as_str()?,
            _ => &message.payload,
        };
        let object = message.args.get(1).and_then(|object| object["objectId"].as_str());
        let realm = (event.session.to_owned(), message.execution_context_id);
        for report in parse::<Vec<Report>>(text).ok()? {
            let mut guard = self.state();
            let state = &mut *guard;
            match report {
                Report::Call(api, frames, value) => {
                    let stack = match frames.is_empty() {
                        true => state.scripts.stack(event.session, &message.stack_trace),
                        false => state.scripts.stack_of(frames),
                    };
                    state.calls.add(api_name(api)?, stack, value, &mut state.scripts, &mut state.room);
                }
                Report::StandIn(api) if state.stand_ins < MOST_STAND_INS => {
                    state.stand_ins += 1;
                    drop(guard);
                    let (api, session, function) =
                        (api_name(api)?, event.session.to_owned(), object?.to_owned());
                    self.meanwhile(function.clone(), async move |watch| {
                        let places = watch.body_of(&session, function).await?;
                        watch.state().scripts.stand_in(api, &session, &places);
                        Some(())
                    });
                }
                Report::StandIn(_) => {}
                Report::ClosedRoot => state.realms.get_mut(&realm)?.closed_roots.push(object?.to_owned()),
                Report::Storm => drop(state.expected.insert(String::from("storm"), Instant::now() + STAY)),
                Report::Reading(url, how) => state.requests.being_read(&url, how),
                Report::Timer => {
                    state.has_new_timer = true;
                    let realm = state.realms.get_mut(&realm)?;
                    (realm.runs_scripts, realm.next) = (true, Some(Duration::ZERO));
                }
                Report::Skipped(went, next, working) => {
                    let realm = state.realms.get_mut(&realm)?;
                    realm.went = Some(Duration::from_millis(went));
                    realm.next = Duration::try_from_secs_f64(next / 1000.0).ok();
                    if let Some(span) = working {
                        state.is_working = true;
                        state.stir(Duration::from_millis(span));
                    }
                }
            }
        }
        Some(())
    }

    /// The parameters of a `Runtime.evaluate` that makes the sensor send what it holds.
    pub(super) fn flush(&self) -> Value {
        json!({ "expression": format!("{}.flush()", self.setup.secret), "silent": true })
    }

    /// Stops a script that does not return, to get what was recorded while it ran.
    pub(super) async fn rescue(&self) {
        let session = self.state().top.session.clone();
        self.cdp.send(&session, "Runtime.terminateExecution", json!({}));

        let _ = timeout(
            Duration::from_millis(300),
            self.cdp.send(&session, "Runtime.evaluate", self.flush()).value(),
        )
        .await;
    }

    /// The places in a function's own code, looking through proxies and bound functions.
    async fn body_of(&self, session: &str, mut function: String) -> Option<Vec<Place>> {
        for _ in 0..6 {
            let params = json!({ "objectId": function, "ownProperties": true });
            let about = self.cdp.send(session, "Runtime.getProperties", params).value().await.ok()?;
            let member = |list: &str, name: &str| {
                Some(&about[list].as_array()?.iter().find(|member| member["name"] == name)?["value"])
            };
            let inner = (member("internalProperties", "[[Handler]]"))
                .or(member("internalProperties", "[[TargetFunction]]"))
                .or(member("result", "apply"));
            if let Some(inner) = inner {
                function = inner["objectId"].as_str()?.to_owned();
                continue;
            }
            let start = &member("internalProperties", "[[FunctionLocation]]")?["value"];
            let params = json!({ "start": start, "restrictToFunction": true });
            let mut places =
                self.cdp.send(session, "Debugger.getPossibleBreakpoints", params).value().await.ok()?;
            return serde_json::from_value(places["locations"].take()).ok();
        }
        None
    }
}
