//! A cluster schedules as one machine does, and its workers keep to their own options.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse};
use futures_util::{StreamExt, TryStreamExt};
use serde_json::json;
use trackhound::crawl::cluster::wire::{Answer, Outcome, VERSION};
use trackhound::visit::{Consent, Status, Visit, fingerprint};

use crate::crawled::eventually;
use crate::run::{Folder, SAMPLE};
use crate::scene::{Nats, Process, binary, loads, statuses, visits};
use crate::support::{Pages, Web, name_server};

const STREAMS: [&str; 3] = ["TRACKHOUND_ORDERS", "TRACKHOUND_ANSWERS", "OBJ_trackhound"];

fn plain_web() -> Web {
    Web::serve(Router::new().fallback(|| async { Html("Page") }))
}

#[test]
fn two_runs_on_one_server_do_not_mix_and_leave_nothing() {
    let (web, nats) = (plain_web(), Nats::start("two", ""));
    let [one, two] = ["run-1", "run-2"].map(Folder::new);
    let runs = [
        nats.run("crawl", "a.test b.test c.test", &one, &[]),
        nats.run("crawl", "b.test c.test d.test", &two, &["--consent", "ignore"]),
    ];
    let runs = runs.map(|run| run.says("no worker is connected"));
    let _worker = nats.worker(&web);
    runs.map(|run| run.ends_with(0))
        .iter()
        .for_each(|said| assert!(said.contains("3 loaded") && !said.contains("again"), "{said}"));

    let jobs =
        |out| visits(out).into_iter().map(|visit| (visit.job.entry, visit.job.consent)).collect::<Vec<_>>();
    assert_eq!(jobs(&one), ["a.test", "b.test", "c.test"].map(|site| (site.into(), Consent::Accept)));
    assert_eq!(jobs(&two), ["b.test", "c.test", "d.test"].map(|site| (site.into(), Consent::Ignore)));
    assert_eq!(["a.test", "b.test"].map(|site| loads(&web, site)), [1, 2]);
    eventually("no message is left", || STREAMS.map(|stream| nats.messages(stream)) == [0; 3]);
    let consumers =
        nats.with(async |js| Ok(js.get_stream(STREAMS[1]).await?.cached_info().state.consumer_count));
    assert_eq!(consumers, 0);
}

#[test]
fn run_that_ends_leaves_the_waiting_jobs_of_another_alone() {
    let (web, nats) = (plain_web(), Nats::start("ending", ""));
    let (waits, ends) = (Folder::new("run-that-waits"), SAMPLE.1.copy("run-that-ends"));
    let waiting = nats.run("crawl", "a.test", &waits, &[]).says("no worker is connected");
    // It has every visit already, and so needs no worker.
    Process::start(&mut binary(&["recrawl", ends.path(), "--queue", &nats.url])).ends_with(0);
    let _worker = nats.worker(&web);
    waiting.ends_with(0);
    assert_eq!(statuses(&waits), [Status::Ok]);
}

#[test]
fn abandoned_run_is_not_crawled_and_all_that_it_leaves_expires() {
    let (web, nats, out) = (plain_web(), Nats::start("abandoned", ""), Folder::new("abandoned"));
    drop(nats.run("crawl", "a.test", &out, &[]).says("no worker is connected"));
    assert_eq!(nats.messages(STREAMS[0]), 1);
    let _worker = nats.worker(&web);
    eventually("the order is dropped", || nats.messages(STREAMS[0]) == 0);
    assert!(web.seen().is_empty());

    let lives = nats.with(async |jetstream| {
        let mut lives: Vec<_> =
            jetstream.streams().map_ok(|stream| stream.config.max_age).try_collect().await?;
        let consumers = jetstream.get_stream(STREAMS[1]).await?.consumers();
        lives.extend(
            consumers.map_ok(|consumer| consumer.config.inactive_threshold).try_collect::<Vec<_>>().await?,
        );
        Ok(lives)
    });
    assert_eq!(lives, [Duration::from_secs(600); 4]);
}

#[test]
fn recrawl_checks_a_list_through_workers() {
    let (nats, out) = (Nats::start("recrawl", ""), SAMPLE.1.copy("recrawled"));
    let forget = "DELETE FROM visits WHERE pass != 'open'; DELETE FROM settings WHERE name = 'checks'";
    rusqlite::Connection::open(out.0.join("crawl.db")).unwrap().execute_batch(forget).unwrap();
    let _worker = nats.worker(&SAMPLE.0);
    let said = Process::start(&mut binary(&["recrawl", out.path(), "--queue", &nats.url])).ends_with(0);
    assert!(said.contains("recrawl: ") && said.contains("Checked:"), "{said}");
    assert_eq!(out.rules(), SAMPLE.1.rules());
}

#[test]
fn workers_load_one_page_of_a_site_at_a_time_and_heed_retry_after() {
    // When each answer began and ended.
    let spans = Arc::new(Mutex::new(Vec::new()));
    let noting = spans.clone();
    let web = Web::serve(Router::new().fallback(move |uri: Uri| async move {
        if uri.path() == "/favicon.ico" {
            return StatusCode::NO_CONTENT.into_response();
        }
        let began = Instant::now();
        tokio::time::sleep(Duration::from_millis(700)).await;
        let mut spans = noting.lock().unwrap();
        spans.push((began, Instant::now()));
        match spans.len() {
            1 => (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "3")], Html("Busy")).into_response(),
            _ => Html("Page").into_response(),
        }
    }));
    let (nats, out) = (Nats::start("polite", ""), Folder::new("polite"));
    let _workers = [nats.worker(&web), nats.worker(&web)];
    nats.run("crawl", "https://a.test/1 https://a.test/2 https://www.a.test/3", &out, &[]).ends_with(0);

    let spans = spans.lock().unwrap();
    assert_eq!((statuses(&out), spans.len()), (vec![Status::Ok; 3], 4));
    assert!(spans.windows(2).all(|pair| pair[0].1 < pair[1].0));
    assert!(spans[1].0 - spans[0].1 >= Duration::from_secs(3));
}

#[test]
fn workers_without_a_network_stop_a_run_alone_but_fail_no_site_beside_a_good_one() {
    let (nats, out) = (Nats::start("cut-off", ""), Folder::new("cut-off"));
    // One proxy refuses connections, and the other can reach nothing.
    let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let dead = not_listening.local_addr().unwrap().to_string();
    let cut_off = Web::serve(Router::new().fallback(|| async { StatusCode::BAD_GATEWAY }));
    let _first = nats.worker_with(&["--proxy", &dead]);
    let sites = "a.test b.test c.test d.test gone.invalid";
    let said = nats.run("crawl", sites, &out, &[]).ends_with(1);
    assert!(said.contains("the network or the proxy is down"), "{said}");
    assert!(statuses(&out).iter().all(|status| *status == Status::Offline));

    let web = plain_web();
    let _more = [nats.worker(&cut_off), nats.worker(&web)];
    let said = nats.run("crawl", sites, &out, &[]).ends_with(0);
    assert_eq!(statuses(&out), [&[Status::Ok; 4][..], &[Status::Connection]].concat(), "{said}");
    assert!(said.contains("though another could"), "{said}");
}

#[test]
fn worker_whose_browser_cannot_start_leaves_and_costs_no_site() {
    let (web, nats, out) = (plain_web(), Nats::start("broken", ""), Folder::new("broken"));
    let broken = nats.worker_with(&["--browser", "false", "--proxy", &web.proxy()]);
    let coordinator = nats.run("crawl", "a.test b.test", &out, &[]);
    assert!(broken.ends_with(1).contains("did not start"));
    let _good = nats.worker(&web);
    coordinator.ends_with(0);
    assert_eq!(statuses(&out), [Status::Ok; 2]);
}

#[test]
fn visit_larger_than_a_message_arrives_whole_and_one_larger_than_the_server_fails_alone() {
    let noise: String = (0..)
        .flat_map(|n: u32| fingerprint(n.to_le_bytes()).into_bytes())
        .take(1_500_000)
        .map(char::from)
        .collect();
    let [big, huge] = [&noise[..300_000], &noise].map(|noise| format!("// {noise}"));
    let page = "Page<script src=/big.js></script>";
    let pages = Pages::new().page("https://a.test/", page).page("https://huge.test/", page);
    let web = Web::serve(pages.file("https://a.test/big.js", &big).file("https://huge.test/big.js", &huge));
    let nats = Nats::start("large", "max_payload: 64KB, jetstream { max_file_store: 500KB }");
    let _worker = nats.worker(&web);

    let out = Folder::new("too-large");
    let said = nats.run("crawl", "huge.test", &out, &["--keep-scripts"]).ends_with(1);
    assert!(said.contains("huge.test: failed: the queue would not store"), "{said}");

    let out = Folder::new("large");
    nats.run("crawl", "a.test", &out, &["--keep-scripts"]).ends_with(0);
    assert!(visits(&out)[0].sources["https://a.test/big.js"] == big);
    assert_eq!(nats.messages(STREAMS[2]), 1, "only the note of its deletion is left");
}

#[test]
fn listed_site_on_a_workers_own_network_needs_that_workers_leave() {
    let (own, nats) = (plain_web(), Nats::start("private", ""));
    let by_name = own.proxy().replace("127.0.0.1", "localhost");
    let sites = format!("{}/ {by_name}/", own.proxy());
    let through_own = ["--proxy", &own.proxy()];
    // Without a proxy and with one. The coordinator's own options count for nothing.
    for options in [["--dns", &name_server().to_string()], through_own] {
        let (_worker, out) = (nats.worker_with(&options), Folder::new("private"));
        let said = nats.run("crawl", &sites, &out, &through_own).ends_with(1);
        assert!(said.contains("--allow-private") && own.seen().is_empty(), "{said}");
        assert_eq!(statuses(&out), [Status::PrivateAddress; 2]);
    }
    let (_worker, out) =
        (nats.worker_with(&["--allow-private", "--proxy", &own.proxy()]), Folder::new("allowed"));
    nats.run("crawl", &sites, &out, &[]).ends_with(0);
    assert_eq!(statuses(&out), [Status::Ok; 2]);
}

#[test]
fn recorded_pages_never_mix_with_a_clusters_live_ones() {
    let (nats, out) = (Nats::start("replay", ""), SAMPLE.1.copy("was-replayed"));
    for command in [&["worker"][..], &["crawl", "sites.txt"], &["generate", "sites.txt"], &["recrawl"]] {
        let error =
            Process::start(binary(command).args(["--queue", &nats.url, "--replay", "a.har"])).ends_with(2);
        assert!(error.contains("cannot be used with"), "{error}");
    }
    assert!(!Process::start(&mut binary(&["worker", "--help"])).ends_with(0).contains("--replay"));
    trackhound::store::Store::open(&out.0).unwrap().set("replayed", "true").unwrap();
    let error = Process::start(&mut binary(&["recrawl", out.path(), "--queue", &nats.url])).ends_with(1);
    assert!(error.contains("were replayed"), "{error}");
}

#[test]
fn order_cannot_change_a_workers_options_or_have_it_read_a_file() {
    let (web, other, nats) = (plain_web(), plain_web(), Nats::start("orders", ""));
    let _worker = nats.worker_with(&["--proxy", &web.proxy()]);
    let file = format!("file://{}", nats.dir.write("page.html", "Private"));
    let answer = |id: &str, version: &str, job: serde_json::Value| {
        let order = json!({ "version": version, "run": "test", "id": id, "job": job, "insecure": true });
        let answer = nats.with(async |jetstream| {
            let client = jetstream.client();
            let _run_is_on = client.subscribe("trackhound.runs.test").await?;
            let mut answers = client.subscribe("trackhound.answers.test").await?;
            jetstream.publish("trackhound.orders.test", "no order".into()).await?.await?;
            jetstream.publish("trackhound.orders.test", order.to_string().into()).await?.await?;
            let answer = tokio::time::timeout(Duration::from_secs(120), answers.next()).await?;
            Ok(rmp_serde::from_slice::<Answer>(&answer.unwrap().payload)?)
        });
        let Outcome::Visit(packed) = answer.outcome else { return None };
        Some(rmp_serde::from_slice::<Visit>(&zstd::decode_all(&**packed).unwrap()).unwrap())
    };

    let job = json!({ "entry": "https://a.test/", "insecure": true, "proxy": other.proxy() });
    assert_eq!(answer("options", VERSION, job.clone()).unwrap().status, Status::Tls);
    assert!(answer("version", "0.0.1", job).is_none());
    assert!(answer("later-version", "99.0.0", json!({ "entry": "a.test", "pass": "unheard_of" })).is_none());
    for (id, job) in [
        ("file", json!({ "entry": file })),
        ("pages", json!({ "entry": "http://a.test/", "further_pages": 101 })),
        ("typing", json!({ "entry": "http://a.test/", "probe": { "typing": true } })),
    ] {
        assert!(answer(id, VERSION, job).unwrap().reason.starts_with("the worker refused it"), "{id}");
    }
    assert!(web.seen().is_empty() && other.seen().is_empty());
}
