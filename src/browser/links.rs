//! Chooses the further pages of a site: the same in every pass, and none that does something.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use texting_robots::Robot;
use tokio::time::timeout;
use url::Url;

use super::outcome::Failure;
use super::record::network;
use super::tab::Tab;

/// RFC 9309 asks crawlers to read this much of a robots.txt.
const LONGEST_ROBOTS: usize = 500 << 10;
const ROBOTS_TIME: Duration = Duration::from_secs(5);

/// Words, in a link's address or text, for adverts and for logging out, buying, deleting and
/// unsubscribing. A page wrongly passed over costs nothing, so these are generous.
static ACTS: LazyLock<Regex> = LazyLock::new(|| {
    let parts = "log.?(out|off)|sign.?(out|off)|unsub|opt.?out|delet|remove|destroy|deactivat|cancel|\
        check.?out|purchase|basket|add.?to.?(cart|bag)|payment|subscribe|sponsor|advert|affiliate|promot|redirect|\
        abmeld|ausloggen|lösch|loesch|kaufen|bestell|warenkorb|kasse|kündig|anzeige|werbung|\
        d[ée]connex|d[ée]connect|supprim|achet|panier|d[ée]sabonn|d[ée]sinscri|publicit|commander|\
        cerrar.sesi|salir|elimina|borrar|compra|carrito|darse.de.baja|publicidad|acquist|carrello|disiscri|\
        excluir|carrinho|uitloggen|afmeld|verwijder|winkelwagen|kopen|wyloguj|usuń|koszyk|\
        выйти|выход|удалить|купить|корзин|отписа|реклам|ログアウト|削除|購入|カート|広告|退会|\
        退出|注销|登出|删除|购买|购物车|退订|广告|로그아웃|삭제|구매|장바구니|광고";
    let words = "buy|cart|order|pay|exit|ads?|out|go|click|confirm|esci|sair|kup";
    Regex::new(&format!("(?i){parts}|(^|[^a-z])({words})([^a-z]|$)")).expect("a valid pattern")
});

#[derive(Deserialize)]
struct Link {
    url: String,
    /// Its text, label and `rel`.
    words: String,
    /// Whether its markup shows an advert, a download or an action.
    barred: bool,
}

impl Tab {
    /// Leaves `home`, and returns up to `count` of the pages it links to.
    pub async fn leave_for_further_pages(&self, home: &str, count: usize) -> Result<Vec<String>, Failure> {
        let mut links: Vec<Link> = self.page("links").await?.unwrap_or_default();
        links.retain(|link| self.watch.route.player.as_ref().is_none_or(|player| player.has_page(&link.url)));
        // A page's content security policy would apply to our request for robots.txt.
        self.leave(false).await?;
        // The browser may hear of the blank page after we do, and holds this command until it has.
        self.ask("Runtime.evaluate", self.watch.flush()).await?;
        let Ok(home) = Url::parse(home) else { return Ok(Vec::new()) };
        let robots = timeout(ROBOTS_TIME, self.robots(&home)).await.ok().flatten();
        Ok(robots.map(|robots| choose(&home, &links, &robots, count)).unwrap_or_default())
    }

    /// `None` if the server cannot say, which by RFC 9309 allows nothing.
    async fn robots(&self, home: &Url) -> Option<Robot> {
        let options = json!({ "disableCache": true, "includeCredentials": false });
        let frame = self.watch.state().top.frame.clone();
        let params = json!({ "frameId": frame, "url": home.join("/robots.txt").ok()?, "options": options });
        let resource = self.ask("Network.loadNetworkResource", params).await.ok()??["resource"].take();
        let text = match resource["httpStatusCode"].as_u64()? {
            200..=299 => {
                let read =
                    self.ask("IO.read", json!({ "handle": resource["stream"], "size": LONGEST_ROBOTS }));
                let read = read.await.ok()??;
                network::bytes(read["data"].as_str()?, read["base64Encoded"] == true)
            }
            400..=428 | 430..=499 => Vec::new(),
            _ => return None,
        };
        Robot::new("trackhound", &text).ok()
    }
}

/// Ranks by a hash of the address, so that links that come, go or move leave the choice as it was.
fn choose(home: &Url, links: &[Link], robots: &Robot, count: usize) -> Vec<String> {
    let mut pages = BTreeMap::new();
    for link in links {
        let Ok(mut url) = Url::parse(&link.url) else { continue };
        url.set_fragment(None);
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        let extension =
            path.rsplit('/').next().and_then(|file| file.rsplit_once('.')).map(|(_, extension)| extension);
        let is_page = extension
            .is_none_or(|extension| ["html", "htm", "php", "asp", "aspx", "jsp"].contains(&extension));
        let query = percent_decode_str(url.query().unwrap_or_default()).decode_utf8_lossy();
        let acts = [&path, &query, link.words.as_str()].iter().any(|text| ACTS.is_match(text))
            || query.contains("//");
        if url.origin() == home.origin() && url != *home && is_page {
            // A link with a query is likelier to do something, or to differ on the next load.
            let rank = (url.query().is_some(), Sha256::digest(url.as_str()).to_vec());
            pages.entry(rank).or_insert((url.to_string(), false)).1 |= acts || link.barred;
        }
    }
    pages
        .into_values()
        .filter(|(url, acts)| !acts && robots.allowed(url))
        .map(|(url, _)| url)
        .take(count)
        .collect()
}
