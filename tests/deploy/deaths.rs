//! Workers, the coordinator and the server die in mid-run, and the result is the same.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::Html;
use futures_util::StreamExt;
use trackhound::crawl::cluster::wire::{HEARTBEATS, Heartbeat};
use trackhound::visit::Status;

use crate::crawled::eventually;
use crate::run::{Folder, SAMPLE, SAMPLE_WEB, sample_sites};
use crate::scene::{Nats, Process, binary, loads, statuses, visits};
use crate::support::{self, Web};

/// A web in which some hosts answer only once they are let go.
struct Held(Web, Arc<Mutex<BTreeSet<&'static str>>>);

impl Held {
    fn serve(router: Router, hosts: &[&'static str]) -> Self {
        let held = Arc::new(Mutex::new(BTreeSet::from_iter(hosts.iter().copied())));
        let holding = held.clone();
        let hold = move |request: Request, next: Next| {
            let holding = holding.clone();
            async move {
                while holding.lock().unwrap().contains(request.uri().host().unwrap_or_default()) {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                next.run(request).await
            }
        };
        Self(Web::serve(router.layer(from_fn(hold))), held)
    }

    fn plain(hosts: &[&'static str]) -> Self {
        Self::serve(Router::new().fallback(|| async { Html("Page") }), hosts)
    }

    fn wait_for(&self, host: &str, times: usize) {
        eventually(&format!("load {times} of {host}"), || loads(&self.0, host) >= times);
    }

    fn let_go(&self, host: &str) {
        self.1.lock().unwrap().remove(host);
    }
}

#[test]
fn list_is_a_single_machines_though_a_worker_the_server_and_the_coordinator_are_killed() {
    let [first, second, third] = ["morning-ledger.test", "far-trails.test", "town-library.test"];
    let web = Held::serve(support::folder(SAMPLE_WEB.as_ref()).unwrap(), &[first, second, third]);
    let (mut nats, out) = (Nats::start("killed", ""), Folder::new("killed"));
    let sites = sample_sites().lines().skip(1).collect::<Vec<_>>().join(" ");
    let worker = nats.worker(&web.0);
    nats.hurry();
    let coordinator = nats.run("generate", &sites, &out, &[]);

    web.wait_for(first, 1);
    drop(worker);
    web.let_go(first);
    let _workers = [nats.worker(&web.0), nats.worker(&web.0)];
    web.wait_for(first, 2);

    web.wait_for(second, 1);
    nats.kill();
    let coordinator = coordinator.says("lost the queue");
    web.let_go(second);
    nats.revive();
    let coordinator = coordinator.says("is back");

    web.wait_for(third, 1);
    let coordinator = coordinator.says("closed-down.invalid");
    drop(coordinator);
    let kept = visits(&out);
    assert!((1..8).contains(&kept.len()));
    web.let_go(third);
    // It needs no browser.
    let said = nats.run("generate", &sites, &out, &["--browser", "no-such-browser"]).ends_with(0);
    assert!(said.contains("no effect here"), "{said}");

    let alone = &SAMPLE.1;
    assert!(kept.iter().all(|visit| visits(&out).contains(visit)), "a finished visit was made again");
    assert_eq!((statuses(&out), out.rules()), (statuses(alone), alone.rules()));
    assert_eq!(out.read("domains.csv"), alone.read("domains.csv"));
}

#[test]
fn server_that_comes_back_empty_loses_no_site() {
    let (web, mut nats, out) =
        (Held::plain(&["a.test", "b.test"]), Nats::start("empty", ""), Folder::new("empty"));
    let _worker = nats.worker(&web.0);
    let coordinator = nats.run("crawl", "a.test b.test c.test d.test e.test", &out, &[]);
    eventually("orders wait behind those under way", || nats.messages("TRACKHOUND_ORDERS") == 4);
    nats.kill();
    std::fs::remove_dir_all(nats.dir.0.join("jetstream")).unwrap();
    nats.revive();
    web.let_go("a.test");
    web.let_go("b.test");
    coordinator.ends_with(0);
    assert_eq!(statuses(&out), [Status::Ok; 5]);
}

#[test]
fn site_that_kills_every_worker_is_given_up_and_its_neighbour_is_not() {
    let web = Held::plain(&["killer.test", "neighbour.test"]);
    let (nats, out) = (Nats::start("killer", ""), Folder::new("killer"));
    let mut worker = nats.worker(&web.0);
    nats.hurry();
    let coordinator = nats.run("crawl", "killer.test neighbour.test", &out, &[]);
    for death in 1..=3 {
        web.wait_for("killer.test", death);
        if death < 3 {
            web.wait_for("neighbour.test", death);
        }
        drop(worker);
        if death == 2 {
            web.let_go("neighbour.test");
        }
        worker = nats.worker(&web.0);
    }
    let said = coordinator.ends_with(0);
    assert!(said.contains("killer.test: crash: three workers died"), "{said}");
    assert_eq!((statuses(&out), loads(&web.0, "killer.test")), (vec![Status::Crash, Status::Ok], 3));
}

#[test]
fn site_whose_last_try_only_waited_beside_a_killer_is_not_given_up() {
    let (web, nats) = (Held::plain(&["innocent.test", "killer.test"]), Nats::start("innocent", ""));
    let [out, other] = ["innocent", "its-killer"].map(Folder::new);
    let proxy = web.0.proxy();
    let for_one_visit = || {
        let words = ["worker", "--queue", &nats.url, "--jobs", "1", "--proxy", &proxy, "--insecure"];
        Process::start(&mut binary(&words)).says("is ready")
    };
    let first = for_one_visit();
    nats.hurry();
    let coordinator = nats.run("crawl", "innocent.test", &out, &[]);
    web.wait_for("innocent.test", 1);
    drop(first);
    let second = for_one_visit();
    web.wait_for("innocent.test", 2);

    let (third, killers_run) = (nats.worker(&web.0), nats.run("crawl", "killer.test", &other, &[]));
    web.wait_for("killer.test", 1);
    drop(second);
    let holds_both = |beat: Heartbeat| beat.orders.len() == 2;
    nats.with(async |jetstream| {
        let beats = jetstream.client().subscribe(HEARTBEATS).await?;
        let heard =
            beats.any(|beat| std::future::ready(serde_json::from_slice(&beat.payload).is_ok_and(holds_both)));
        Ok(tokio::time::timeout(Duration::from_secs(120), heard).await?)
    });
    drop((third, killers_run));
    assert_eq!(loads(&web.0, "innocent.test"), 2);

    web.let_go("innocent.test");
    let _fourth = nats.worker(&web.0);
    coordinator.ends_with(0);
    assert_eq!(statuses(&out), [Status::Ok]);
}

#[test]
fn coordinator_names_a_worker_that_died_and_says_when_another_comes() {
    let (web, nats, out) = (Held::plain(&["a.test"]), Nats::start("named", ""), Folder::new("named"));
    let (worker, coordinator) = (nats.worker(&web.0), nats.run("crawl", "a.test", &out, &[]));
    web.wait_for("a.test", 1);
    // By its second heartbeat from now, the coordinator has heard what it holds.
    nats.with(async |jetstream| Ok(jetstream.client().subscribe(HEARTBEATS).await?.take(2).count().await));
    drop(worker);
    let coordinator =
        coordinator.says("went silent; others will get its 1 visit").says("no worker is connected");
    let _worker = nats.worker(&web.0);
    coordinator.says("a worker has connected");
}

#[cfg(unix)]
#[test]
fn worker_that_is_asked_to_stop_first_finishes_its_visit() {
    use nix::sys::signal::{Signal, kill};

    let (web, nats, out) = (Held::plain(&["a.test"]), Nats::start("stop", ""), Folder::new("stop"));
    let (worker, coordinator) = (nats.worker(&web.0), nats.run("crawl", "a.test", &out, &[]));
    web.wait_for("a.test", 1);
    kill(nix::unistd::Pid::from_raw(worker.child.id() as i32), Signal::SIGTERM).unwrap();
    let worker = worker.says("stopping");
    web.let_go("a.test");
    assert!(worker.ends_with(0).contains("Made 1 visit."));
    coordinator.ends_with(0);
}
