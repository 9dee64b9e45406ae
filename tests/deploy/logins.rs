//! Each way to log in to the queue works, and no secret shows anywhere.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use nkeys::KeyPair;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa};
use serde_json::{Value, json};

use crate::run::Folder;
use crate::scene::{Nats, Process, binary};
use crate::support::{Pages, Web};

const SECRET: &str = "qz8hunter";

/// Runs a whole job with `good`, after each of `bad` has been refused with its cause.
fn only_good_gets_in(nats: &Nats, secret: &str, good: &[&str], login: &str, bad: &[(&[&str], &str)]) {
    let web = Web::serve(Pages::new().page("https://a.test/", "Page"));
    let (sites, out) = (nats.dir.write("sites.txt", "a.test"), nats.dir.0.join("out"));
    let commands = [
        vec!["worker", "--proxy", &web.proxy(), "--insecure"].into_iter().map(String::from).collect(),
        ["generate", &sites, "--out", out.to_str().unwrap()].map(String::from).to_vec(),
    ];
    let start = |command: &Vec<String>, options: &[&str], login| {
        Process::start(binary(&[]).args(command).args(options).env("TRACKHOUND_QUEUE_LOGIN", login))
    };
    let mut said = String::new();
    for (command, (options, cause)) in
        commands.iter().flat_map(|command| bad.iter().map(move |bad| (command, bad)))
    {
        let error = start(command, options, "").ends_with(1);
        assert!(error.contains(cause), "{error}");
        said += &error;
    }
    let worker = start(&commands[0], good, login).says("is ready");
    said += &(start(&commands[1], good, login).ends_with(0) + &worker.said());
    assert!(!said.contains(secret), "{said}");
    for file in fs::read_dir(&out).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(secret), "{file:?}");
    }
    assert!(!format!("{:?}", crate::crawled::stored(&out)).contains(secret));
}

#[test]
fn user_and_password_go_in_the_address() {
    let nats = Nats::start("password", &format!("authorization {{ user: ann, password: '{SECRET}/@' }}"));
    let [good, bad] = ["%2F%40", ""].map(|end| nats.url.replace("//", &format!("//ann:{SECRET}{end}@")));
    let refused = "authorization violation";
    let bad = [(&["--queue", &bad][..], refused), (&["--queue", &nats.url], refused)];
    only_good_gets_in(&nats, SECRET, &["--queue", &good], "", &bad);
}

#[test]
fn token_may_stay_off_the_command_line() {
    let nats = Nats::start("token", &format!("authorization {{ token: {SECRET} }}"));
    let bad = nats.url.replace("//", &format!("//{SECRET}2@"));
    only_good_gets_in(
        &nats,
        SECRET,
        &["--queue", &nats.url],
        SECRET,
        &[(&["--queue", &bad], "authorization")],
    );
}

#[cfg(unix)]
#[test]
fn browser_does_not_inherit_the_login() {
    use std::os::unix::fs::PermissionsExt;

    let dir = tempfile::tempdir().unwrap();
    let (browser, dump) = (dir.path().join("browser"), dir.path().join("environment"));
    fs::write(&browser, format!("#!/bin/sh\nenv >{dump:?}\n")).unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let nats = Nats::start("inherited", &format!("authorization {{ token: {SECRET} }}"));
    let (sites, out) = (nats.dir.write("sites.txt", "a.test"), Folder::new("inherited"));
    let start = |words: &[&str]| {
        Process::start(binary(words).args(["--queue", &nats.url]).env("TRACKHOUND_QUEUE_LOGIN", SECRET))
    };
    let _coordinator = start(&["crawl", &sites, "--out", out.path()]);
    let web = Web::serve(Pages::new());
    start(&["worker", "--no-sandbox", "--proxy", &web.proxy(), "--browser", browser.to_str().unwrap()])
        .ends_with(1);
    let environment = fs::read_to_string(dump).unwrap();
    assert!(environment.contains("TZ=") && !environment.contains(SECRET));
}

/// NATS's claims about `subject`, as its `nsc` tool would sign them.
fn jwt(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = 2.into();
    let claims = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "nats": nats });
    let parts = [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims];
    let signed = parts.map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
fn creds_file_logs_in_to_an_operators_server() {
    let (operator, system, account) =
        (KeyPair::new_operator(), KeyPair::new_account(), KeyPair::new_account());
    let limits = json!({ "subs": -1, "data": -1, "payload": -1, "conn": -1, "disk_storage": -1 });
    let configuration = json!({
        "operator": jwt(&operator, &operator, json!({ "type": "operator" })),
        "system_account": system.public_key(),
        "resolver": "MEMORY",
        "resolver_preload": {
            system.public_key(): jwt(&operator, &system, json!({ "type": "account" })),
            account.public_key(): jwt(&operator, &account, json!({ "type": "account", "limits": limits })),
        },
    });
    let nats = Nats::start("creds", &serde_json::to_string_pretty(&configuration).unwrap());
    let user = KeyPair::new_user();
    let seed = user.seed().unwrap();
    let token = jwt(&account, &user, json!({ "type": "user", "subs": -1, "data": -1, "payload": -1 }));
    let block = |name, text| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n\n");
    let good = nats.dir.write("good.creds", block("NATS USER JWT", &token) + &block("USER NKEY SEED", &seed));
    let cut = nats.dir.write("cut.creds", &seed);
    let with = |file| ["--queue", &nats.url, "--queue-creds", file];
    let bad = [(&with(&cut)[..], "is no .creds file"), (&["--queue", &nats.url], "authorization")];
    only_good_gets_in(&nats, &seed, &with(&good), "", &bad);
}

#[test]
fn tls_takes_an_own_authority_and_a_client_certificate() {
    let keys = Folder::new("tls-keys");
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    let (ca, cert) = (keys.write("ca.pem", authority.pem()), keys.write("cert.pem", leaf.pem()));
    let (secret, key) = (key.serialize_pem(), keys.write("key.pem", key.serialize_pem()));

    let tls = format!(
        "tls {{ cert_file: '{cert}', key_file: '{key}', ca_file: '{ca}', verify: true, timeout: 30 }}"
    );
    let nats = Nats::start("tls", &tls);
    let url = nats.url.replace("nats:", "tls:");
    let good = ["--queue", &url, "--queue-ca", &ca, "--queue-cert", &cert, "--queue-key", &key];
    let plain = Nats::start("no-tls", "");
    let bad = [
        (&good[..2], "--queue-ca"),
        (&good[..4], "cannot connect"),
        (&["--queue", &plain.url, "--queue-ca", &ca], "cannot connect"),
    ];
    only_good_gets_in(&nats, secret.lines().nth(1).unwrap(), &good, "", &bad);
}

#[test]
fn wrong_address_is_wrong_usage_and_is_not_repeated() {
    for url in [format!("http://ann:{SECRET}@127.0.0.1"), format!("nats://ann:{SECRET}/x@127.0.0.1")] {
        let error = Process::start(&mut binary(&["worker", "--queue", &url])).ends_with(2);
        assert!(error.contains("expected nats://") && !error.contains(SECRET), "{error}");
    }
    assert!(Process::start(&mut binary(&["worker"])).ends_with(2).contains("--queue"));
}

#[test]
fn login_is_not_repeated_however_it_is_mistyped_or_misplaced() {
    for (line, status, cause) in [
        ("crawl list --proxy htp://ann:PW@127.0.0.1", 2, "for '--proxy <URL>': expected an http://"),
        ("audit a.test --proxy=socks5://ann:PW@127.0.0.1", 2, "cannot log in to a SOCKS proxy"),
        ("recrawl --proxy 127.0.0.1:8080:ann:PW", 2, "invalid port"),
        ("crawl list --proxy http://ann:12/PW@127.0.0.1", 2, "%2F"),
        ("crawl list --proxy", 2, "a value is required"),
        ("worker --queue nats://ann:PW", 2, "expected nats://"),
        ("worker nats://ann:PW@127.0.0.1", 2, "unexpected argument '***@127.0.0.1'"),
        ("worker --queue nats://127.0.0.1 PW@127.0.0.1", 2, "unexpected argument"),
        ("worker --qeueu=nats://ann:PW@127.0.0.1", 2, "unexpected argument '--qeueu'"),
        ("crawl --queuenats://ann:PW=x@127.0.0.1", 2, "unexpected argument"),
        ("crawl --queuenats://ann:x@PW=x@127.0.0.1", 2, "unexpected argument"),
        ("crawl list --dns http://ann:PW@127.0.0.1", 2, "expected an IP address"),
        ("nats://ann:PW@127.0.0.1", 2, "unrecognized subcommand"),
        ("crawl nats://ann:x/PW@127.0.0.1", 1, "nats://***@127.0.0.1"),
        ("classify nats://PW@127.0.0.1", 1, "holds no crawl.db"),
    ] {
        let error = Process::start(binary(&[]).args(line.replace("PW", SECRET).split(' '))).ends_with(status);
        assert!(error.contains(cause) && !error.contains(SECRET), "{line}: {error}");
    }
}
