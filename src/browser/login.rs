//! The cookies of a person's session: from a file, or from a window in which they log in.
//!
//! They are secrets. They are no part of a job, have no `Debug`, and no error quotes them. Only the
//! audited site's own are kept: the rest would tell third parties who the person is.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::chromium::Chromium;
use super::{Browser, Options, first_url};
use crate::sheet;
use crate::visit::{domain_of, domain_of_host, host_of};

const LIMIT_MB: u64 = 20;

/// Cookies as `Storage.setCookies` takes them.
#[derive(Clone, Default)]
pub struct Login(Vec<Value>);

impl Login {
    /// Reads a Netscape `cookies.txt`, or the JSON of a browser extension, Playwright or Puppeteer.
    pub fn read(path: &Path, entry: &str) -> Result<Self> {
        let read = || {
            let text = sheet::decode(&sheet::read_bytes(path, LIMIT_MB)?)?;
            let is_json = text.trim_start().starts_with(['[', '{']);
            Self::of(&if is_json { from_json(&text)? } else { from_netscape(&text)? }, entry)
        };
        read().with_context(|| format!("cannot use the cookies in {path:?}"))
    }

    /// Opens a window on the site, and takes its cookies once `done` has returned.
    pub async fn by_hand(options: Options, entry: &str, done: impl Future<Output = ()>) -> Result<Self> {
        let browser = Browser::new(Options { headed: true, ..options })?;
        let (chromium, _) =
            browser.running().await.context("cannot open a window (--headed needs a display)")?;
        let url = first_url(entry);
        let route = browser.routes.open(&url, true, &[]).await?;
        let unwatched = json!({ "autoAttach": false, "waitForDebuggerOnStart": false, "flatten": true });
        chromium.ask("Target.setAutoAttach", unwatched).await?;
        let context = chromium.ask("Target.createBrowserContext", route.context.clone()).await?;
        let window =
            json!({ "url": url, "browserContextId": context["browserContextId"], "newWindow": true });
        chromium.ask("Target.createTarget", window).await?;
        done.await;
        let jar =
            chromium.ask("Storage.getCookies", context).await.context("the window was closed too soon")?;
        Self::of(jar["cookies"].as_array().map_or(&[], |all| all), entry).context("the window has no session")
    }

    fn of(cookies: &[Value], entry: &str) -> Result<Self> {
        let site = domain_of(&first_url(entry)).unwrap_or_default();
        let own: Vec<_> = cookies.iter().filter_map(|cookie| parameters(cookie, &site)).collect();
        ensure!(!own.is_empty(), "no cookie is for {site}");
        let now = jiff::Timestamp::now().as_second() as f64;
        let live = own.into_iter().filter(|cookie| cookie["expires"].as_f64().is_none_or(|end| end > now));
        let live: Vec<_> = live.collect();
        ensure!(!live.is_empty(), "every cookie for {site} has expired");
        Ok(Self(live))
    }

    /// Each cookie's name and value.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|cookie| Some((cookie["name"].as_str()?, cookie["value"].as_str()?)))
    }

    pub(super) async fn put_into(&self, chromium: &Chromium, context: &str) -> Result<()> {
        for cookie in &self.0 {
            let params = json!({ "cookies": [cookie], "browserContextId": context });
            let refusal = || format!("it refused the cookie named {}", cookie["name"]);
            chromium.ask("Storage.setCookies", params).await.ok().with_context(refusal)?;
        }
        Ok(())
    }
}

fn from_json(text: &str) -> Result<Vec<Value>> {
    let mut json: Value = serde_json::from_str(text).context("it is damaged JSON")?;
    match if json.is_object() { json["cookies"].take() } else { json } {
        Value::Array(cookies) => Ok(cookies),
        _ => bail!("it is JSON, but neither a list of cookies nor an object with `cookies`"),
    }
}

fn from_netscape(text: &str) -> Result<Vec<Value>> {
    let mut cookies = Vec::new();
    for (index, line) in text.lines().map(str::trim).enumerate() {
        let hidden = line.strip_prefix("#HttpOnly_");
        if hidden.is_none() && (line.is_empty() || line.starts_with('#')) {
            continue;
        }
        // Copying from a terminal turns tabs into spaces.
        let cells: Vec<_> = match hidden.unwrap_or(line) {
            line if line.contains('\t') => line.split('\t').map(str::trim).collect(),
            line => line.split_whitespace().collect(),
        };
        let wrong = || {
            format!(
                "line {} is no line of a cookies.txt: domain, subdomains, path, secure, expiry, name and \
                 value, separated by tabs",
                index + 1
            )
        };
        let [domain, wide, path, secure, expires, name, value @ ..] = &cells[..] else { bail!(wrong()) };
        let flag = |cell: &str| cell.to_ascii_lowercase().parse::<bool>().ok().with_context(wrong);
        let expires =
            if expires.is_empty() { 0.0 } else { expires.parse::<f64>().ok().with_context(wrong)? };
        cookies.push(json!({
            "domain": domain, "hostOnly": !flag(wide)?, "path": path, "secure": flag(secure)?,
            "expires": expires, "name": name, "value": value.join(" "), "httpOnly": hidden.is_some(),
        }));
    }
    Ok(cookies)
}

/// `None` unless the cookie is the site's.
fn parameters(cookie: &Value, site: &str) -> Option<Value> {
    let domain = cookie["domain"].as_str().map(str::to_owned).or_else(|| host_of(cookie["url"].as_str()?))?;
    let host = host_of(&format!("http://{}", domain.trim_start_matches('.')))?;
    let name = cookie["name"].as_str().filter(|_| domain_of_host(&host) == site)?;
    let secure = cookie["secure"] == true || name.starts_with("__Secure-") || name.starts_with("__Host-");
    let mut set = json!({
        "name": name, "value": cookie["value"].as_str()?, "path": cookie["path"].as_str().unwrap_or("/"),
        "secure": secure, "httpOnly": cookie["httpOnly"] == true,
        "url": format!("{}://{host}/", if secure { "https" } else { "http" }),
    });
    if cookie["hostOnly"].as_bool().map_or(domain.starts_with('.'), |only| !only) {
        set["domain"] = format!(".{host}").into();
    }
    let expires = ["expires", "expirationDate", "expiry"].iter().find_map(|key| cookie[key].as_f64());
    if let Some(expires) = expires.filter(|expires| *expires > 0.0) {
        set["expires"] = expires.into();
    }
    Some(set)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Value>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bytes)?;
        Ok(Login::read(file.path(), "www.shop.test")?.0)
    }

    #[test]
    fn every_export_gives_the_same_cookie_and_only_the_sites_own() {
        let netscape = "# Netscape HTTP Cookie File\n\n#HttpOnly_.shop.test\tTRUE\t/\tTRUE\t0\tsid\ts3cret\n\
            .ads.test\tTRUE\t/\tTRUE\t0\tuid\tx\n.shop.test\tTRUE\t/\tTRUE\t1000\told\tx\n";
        let expected = [json!({
            "name": "sid", "value": "s3cret", "path": "/", "secure": true, "httpOnly": true,
            "url": "https://shop.test/", "domain": ".shop.test",
        })];
        let cookie = r#"{"domain":".shop.test","name":"sid","value":"s3cret","secure":true,"httpOnly":true,"expires":-1}"#;
        let utf16 = format!("\u{feff}{netscape}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [
            netscape.into(),
            netscape.replace('\n', "\r\n").replace("TRUE", "true").into(),
            netscape.replace('\t', "    ").into(),
            utf16,
            format!("\u{feff}[{cookie}]").into(),
            format!(r#"{{"cookies":[{cookie}],"origins":[]}}"#).into_bytes(),
        ] {
            assert_eq!(read(file).unwrap(), expected);
        }
    }

    #[test]
    fn refusal_names_the_cause_and_no_value() {
        for (file, cause) in [
            ("sid=s3cret", "line 1"),
            (r#"[{"value": "s3cret""#, "damaged JSON"),
            ("other.test\tFALSE\t/\tFALSE\t0\tsid\ts3cret", "no cookie is for shop.test"),
            ("shop.test\tFALSE\t/\tFALSE\t99\tsid\ts3cret", "has expired"),
        ] {
            let error = format!("{:#}", read(file).unwrap_err());
            assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
        }
    }
}
