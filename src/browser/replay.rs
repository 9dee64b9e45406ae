//! What is different about a visit to recorded pages.

use std::path::PathBuf;

use anyhow::Result;

use crate::net::{Capture, Player, Replay};
use crate::render::terminal_line;
use crate::visit::{Kind, Status, Visit};

pub fn open(paths: &[PathBuf]) -> Result<Replay> {
    Replay::new(Capture::read(paths, |file, cause| {
        eprintln!("{}", terminal_line(&format!("warning: skipped {file:?}: {cause:#}")));
    })?)
}

/// Takes the stand-ins out of a visit, so that nothing is judged by an answer that we made up.
pub fn disown_stand_ins(player: &Player, visit: &mut Visit) {
    visit.observer.replayed = true;
    for request in visit.requests.iter_mut().filter(|request| !request.blocked && player.lacked(&request.url))
    {
        (request.response, request.failure, request.uncaptured) = (None, None, true);
    }
    let page = visit.requests.iter().rfind(|request| request.kind == Kind::Page);
    if let Some(page) = page.filter(|page| page.uncaptured && visit.status != Status::Ok) {
        let host = crate::visit::host_of(&page.url).unwrap_or_default();
        visit.reason = format!("the capture lacks this page of {host}, or was saved without its content");
        visit.status = Status::Failed;
    }
}
