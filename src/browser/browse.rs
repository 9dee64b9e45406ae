//! The course of a visit: load, answer the consent dialog, read, wait, look and leave.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use super::outcome::{self, Failure};
use super::process::time_zone;
use super::record::network;
use super::tab::{Tab, with_roots};
use super::targets::Drawn;
use crate::visit::{Consent, ConsentOutcome, Look, Status, Visit};

/// Real time for which a page's pending answers are waited for.
const PATIENCE: Duration = Duration::from_secs(33);
/// The part of a page's time that is kept for skipping what is left and leaving, and its cap.
const RESERVE: (f64, Duration) = (0.3, Duration::from_secs(5));

impl Tab {
    /// Fills in what only the course of the visit can tell. `visit` keeps it if this is cut off.
    pub async fn browse(&mut self, visit: &mut Visit, deadline: Instant) -> Result<(), Failure> {
        let further = visit.job.further_pages;
        let share = |pages_left: u32| {
            Instant::now() + deadline.saturating_duration_since(Instant::now()) / pages_left
        };
        self.arrive(visit, deadline).await?;
        if self.watch.probe.arrival_only {
            return Ok(());
        }
        // The first page matters most, so it may take the time of two.
        let first_deadline = share(further.div_ceil(2).max(1) + u32::from(further > 0));
        self.stay_and_look(visit, first_deadline).await?;
        self.watch.state().is_read = true;
        self.probe(visit, share(further + 1)).await?;
        if further == 0 {
            self.click_buttons(visit).await?;
            return self.leave(true).await;
        }
        let home = visit.final_url.clone().unwrap_or_default();
        let pages = self.leave_for_further_pages(&home, further as usize).await?;
        let returns = self.watch.probe.clicking;
        for (index, page) in pages.iter().enumerate() {
            let deadline = share((pages.len() - index) as u32 + u32::from(returns));
            let reading = async {
                self.navigate(page, Some(&home)).await?;
                self.stay(visit, deadline).await?;
                outcome::of_document(&self.watch, None)?;
                self.inspect(visit).await?;
                self.keep_storage(visit).await
            };
            // A further page that fails does not fail the site.
            if let Ok(Ok(())) = timeout_at(deadline, reading).await {
                visit.further_pages.push(page.clone());
            }
            self.leave(index + 1 == pages.len() && !returns).await?;
        }
        if returns {
            self.navigate(&home, None).await?;
            self.stay(visit, deadline).await?;
            self.click_buttons(visit).await?;
            self.leave(true).await?;
        }
        Ok(())
    }

    /// Loads the entry. A bare host is tried over HTTPS and then HTTP, as an address bar would.
    async fn arrive(&self, visit: &mut Visit, deadline: Instant) -> Result<(), Failure> {
        let entry = visit.job.entry.clone();
        if super::has_scheme(&entry) {
            return self.navigate(&entry, None).await;
        }
        let silent = Err(Failure::new(Status::Timeout, "the server did not answer"));
        let half = deadline.saturating_duration_since(Instant::now()) / 2;
        let Err(secure) = timeout(half, self.navigate(&visit.first_url, None)).await.unwrap_or(silent) else {
            return Ok(());
        };
        let was_answered = self.watch.state().requests.any_answered();
        if was_answered
            || !matches!(secure.status, Status::Connection | Status::Tls | Status::Timeout | Status::Failed)
        {
            return Err(secure);
        }
        let plain = format!("http://{entry}");
        match self.navigate(&plain, None).await {
            Ok(()) => {
                visit.first_url = super::first_url(&plain);
                Ok(())
            }
            Err(_) if secure.status == Status::Tls && !secure.reason.contains("PROTOCOL") => Err(secure),
            Err(failure) => Err(failure),
        }
    }

    pub async fn stay_and_look(&mut self, visit: &mut Visit, deadline: Instant) -> Result<(), Failure> {
        loop {
            self.stay(visit, deadline).await?;
            let document = self.watch.state().top.loader.clone();
            let looked = self.look(visit).await;
            // The page may move on while we look.
            if self.watch.state().top.loader == document {
                return looked;
            }
        }
    }

    /// Lets the page on show do all that it would for a patient reader.
    pub async fn stay(&mut self, visit: &mut Visit, deadline: Instant) -> Result<(), Failure> {
        let now = Instant::now();
        let reserve = deadline.saturating_duration_since(now).mul_f64(RESERVE.0).min(RESERVE.1);
        self.patient_until = (deadline - reserve).min(now + PATIENCE);
        self.leave_by = deadline - reserve / 3;
        if visit.job.consent != Consent::Ignore && visit.consent == ConsentOutcome::Ignored {
            visit.consent = ConsentOutcome::NoDialog;
        }
        self.read(visit).await
    }

    /// Notes what the first page has become, and fails if that is not the site.
    async fn look(&self, visit: &mut Visit) -> Result<(), Failure> {
        self.keep_storage(visit).await?;
        visit.device = self.page("device").await?.unwrap_or_default();
        visit.device.insert("time zone".into(), time_zone());
        let looking = with_roots(include_str!("../../instrumentation/look.js"), "roots()");
        let mut look: Look = self.call(&looking).await?.unwrap_or_default();
        if visit.job.picture {
            self.watch.draw(&self.session, Drawn::Whole);
            self.call::<()>("() => scrollTo({ top: 0, behavior: 'instant' })").await?;
            let picture =
                self.ask("Page.captureScreenshot", json!({ "format": "jpeg", "quality": 60 })).await?;
            look.picture =
                network::bytes(picture.unwrap_or_default()["data"].as_str().unwrap_or_default(), true).into();
        }
        let parsed = {
            let state = self.watch.state();
            for (message, file) in &state.errors {
                look.add_error(message, file.as_deref(), &state.top.url);
            }
            visit.final_url = state.top.address();
            state.top.parsed
        };
        let title = visit.device.get("title").map_or("", String::as_str);
        outcome::of_document(&self.watch, Some((title, visit.look.insert(look))))?;
        // A deferred script that hangs holds back the event, though the whole page is there.
        if !parsed && self.call("() => document.readyState !== 'loading'").await? != Some(true) {
            return Err(Failure::new(Status::Timeout, "the page never finished loading"));
        }
        Ok(())
    }
}
