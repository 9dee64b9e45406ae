//! A public page cannot reach the operator's machine. Every server here is the test's own, on loopback.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use axum::response::Redirect;
use trackhound::browser::Options;
use trackhound::net::{Dns, Guard, Refusal};
use trackhound::visit::{Job, Pass, Status};

use crate::crawled::{Facts, crawl, crawl_directly, visit_for};
use crate::support::{Pages, Web, name_server};

/// Answers every request with `html`, and keeps the start of each.
fn plain_server(html: &'static str) -> (u16, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (port, seen) = (listener.local_addr().unwrap().port(), Arc::<Mutex<Vec<_>>>::default());
    let log = seen.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let log = log.clone();
            std::thread::spawn(move || {
                let mut request = [0; 4096];
                let length = stream.read(&mut request).unwrap_or(0);
                log.lock().unwrap().push(String::from_utf8_lossy(&request[..length]).into_owned());
                write!(stream, "HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n{html}")
            });
        }
    });
    (port, seen)
}

#[test]
fn behind_a_proxy_private_addresses_are_refused_by_name() {
    let (port, reached) = plain_server("secret");
    let secret = tempfile::NamedTempFile::new().unwrap();
    let file = format!("file://{}", secret.path().display());
    let hosts =
        ["127.0.0.1", "127.1", "localhost", "localhost.", "a.localhost", "[::1]", "[::ffff:127.0.0.1]"];
    let attempts = hosts.map(|host| {
        format!(
            "<img src=http://{host}:{port}/><iframe src=http://{host}:{port}/></iframe>
            <script>fetch('http://{host}:{port}/'); new WebSocket('ws://{host}:{port}/')</script>"
        )
    });
    let reading = format!("<script>fetch('{file}').then(() => fetch('http://t.test/read-a-file'))</script>");
    let web = Web::serve(
        Pages::new()
            .page("http://site.test/", attempts.concat() + &reading)
            .route("https://inwards.test/", move || async move {
                Redirect::to(&format!("http://127.0.0.1:{port}/"))
            })
            .route("https://to-file.test/", move || async move { Redirect::to(&file) }),
    );
    let crawled = crawl(&web, "http://site.test/ inwards.test to-file.test", &[]);

    assert!(crawled.visit("http://site.test/").requested(&format!("http://127.0.0.1:{port}")));
    assert_eq!(crawled.visit("inwards.test").status, Status::PrivateAddress);
    assert_eq!(crawled.visit("to-file.test").status, Status::NotAPage);
    assert_eq!(*reached.lock().unwrap(), [""; 0]);
    let mut proxied: Vec<_> = web.seen().into_iter().map(|seen| seen.url).collect();
    proxied.sort();
    assert_eq!(proxied, ["http://site.test/", "https://inwards.test/", "https://to-file.test/"]);
}

#[test]
fn behind_a_proxy_a_listed_local_site_works() {
    let web = Web::serve(Pages::new().page("http://localhost:8080/", "Mine"));
    assert!(crawl(&web, "http://localhost:8080/", &[]).visits[0].is_good());
}

#[test]
fn listed_local_sites_work_and_their_aliases_are_kept() {
    let (port, _) =
        plain_server("<script>new Image().src = '//stats.shop.test:' + location.port + '/pixel'</script>");
    let closed = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
    let sites = [
        format!("127.0.0.1:{port}"),
        format!("localhost:{port}"),
        format!("shop.test:{port}"),
        "missing.test".into(),
        closed.to_string(),
    ];
    let crawled = crawl_directly(&sites.join(" "), &["--dns", &name_server().to_string()]);

    let statuses = sites.each_ref().map(|site| crawled.visit(site).status);
    assert_eq!(statuses, [Status::Ok, Status::Ok, Status::Ok, Status::Dns, Status::Connection]);
    let chain = vec!["customer.vendor.test".to_owned(), "edge.hosting.test".to_owned()];
    assert_eq!(crawled.visit(&sites[2]).aliases, [("stats.shop.test".to_owned(), chain)].into());
}

#[test]
fn host_that_a_page_named_is_not_loaded_from_a_private_address() {
    let (port, reached) = plain_server("secret");
    let job = Job { entry: format!("http://shop.test:{port}/"), pass: Pass::front_page(), ..Job::default() };
    let visit = visit_for(job, Options { dns: Some(name_server()), ..Options::default() });
    assert!(!visit.is_good());
    assert_eq!(*reached.lock().unwrap(), [""; 0]);
}

#[test]
fn aliases_are_kept_when_a_page_fails_as_it_is_left() {
    let page =
        "<script>new Image().src = '//stats.shop.test/pixel'; onpagehide = () => { for (;;); }</script>";
    let web = Web::serve(Pages::new().page("https://shop.test/", page));
    let crawled = crawl(&web, "shop.test", &["--dns", &name_server().to_string(), "--timeout", "8"]);
    let visit = &crawled.visits[0];
    assert!(visit.is_good() && !visit.cut_short.is_empty(), "{} {:?}", visit.status, visit.cut_short);
    assert!(visit.aliases.contains_key("stats.shop.test"));
}

/// No site on loopback is public, so this speaks to the guard as the browser would.
#[test]
fn without_a_proxy_a_site_that_is_not_private_reaches_no_private_address() {
    let (port, _) = plain_server("secret");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let start = |listed| {
        runtime.block_on(async {
            Guard::start(Dns::new(Some(name_server())).unwrap(), listed, false).await.unwrap()
        })
    };
    let connects = |guard: &Guard, host: &str| {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, guard.port())).unwrap();
        stream
            .write_all(
                &[&[5, 1, 0, 5, 1, 0, 3, host.len() as u8], host.as_bytes(), &port.to_be_bytes()].concat(),
            )
            .unwrap();
        let mut replies = [0; 12];
        stream.read_exact(&mut replies).unwrap();
        replies[3] == 0
    };
    let (public, private) = (start("missing.test"), start("intranet.test"));
    for host in ["127.0.0.1", "localhost", "rebound.test"] {
        assert!(connects(&private, host), "{host}");
        assert!(!connects(&public, host), "{host}");
        assert_eq!(public.refusal(host), Some(Refusal::Private));
    }
}

#[test]
fn proxy_password_is_sent_to_the_proxy_and_stored_nowhere() {
    use axum::http::{HeaderMap, StatusCode};
    use axum::response::{Html, IntoResponse};

    let web = Web::serve(Pages::new().route("http://a.test/", |headers: HeaderMap| async move {
        match headers.get("proxy-authorization") {
            Some(login) if login == "Basic bWU6c0BmZQ==" => Html("In").into_response(),
            _ => {
                (StatusCode::PROXY_AUTHENTICATION_REQUIRED, [("proxy-authenticate", "Basic")]).into_response()
            }
        }
    }));
    let with =
        |login: &str| crawl_directly("http://a.test/", &["--proxy", &web.proxy().replace("//", login)]);
    let good = with("//me:s%40fe@");
    assert!(good.visits[0].is_good() && !format!("{:?}", good.visits).contains("bWU6c0BmZQ"));
    assert!(with("//me:wrong@").stderr().contains("user name and password"));
}
