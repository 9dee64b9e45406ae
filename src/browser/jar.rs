//! A browser context's cookies.

use serde_json::Value;

use crate::visit::Cookie;

/// From the reply to `Storage.getCookies`.
pub fn cookies(reply: &Value) -> Vec<Cookie> {
    reply["cookies"].as_array().into_iter().flatten().map(cookie).collect()
}

fn cookie(cookie: &Value) -> Cookie {
    let text = |key: &str| cookie[key].as_str().unwrap_or_default().to_owned();
    Cookie {
        name: text("name"),
        value: text("value"),
        domain: text("domain"),
        expires: cookie["expires"].as_f64().filter(|expires| *expires > 0.0).map(|expires| expires as i64),
        http_only: cookie["httpOnly"] == true,
        same_site: text("sameSite"),
    }
}
