//! Consent dialogs are answered as asked, and nothing else is pressed.

use trackhound::visit::ConsentOutcome::{self, *};

use crate::crawled::{Facts, crawl};
use crate::support::{Pages, Web};

/// Accepting, rejecting and the dialog's text, as sites in each language put them.
const LANGUAGES: [[&str; 3]; 14] = [
    ["Accept all", "Accept only necessary cookies", "We use cookies to improve this site."],
    ["I agree", "I do not agree", "We and our partners process personal data."],
    ["Alle akzeptieren", "Nur notwendige", "Wir verwenden Cookies auf dieser Seite."],
    ["Tout accepter", "Continuer sans accepter", "Ce site utilise des traceurs."],
    ["Aceptar", "Rechazar todas", "Usamos cookies propias y de terceros."],
    ["Accetta tutti", "Rifiuta", "Questo sito utilizza i cookie."],
    ["Aceitar todos", "Rejeitar", "Este site usa cookies."],
    ["Akkoord", "Niet akkoord", "Wij gebruiken cookies op deze site."],
    ["Zgadzam się", "Nie zgadzam się", "Ta strona używa ciasteczek."],
    ["Godkänn alla", "Endast nödvändiga", "Vi använder kakor på webbplatsen."],
    ["Принять все", "Отклонить", "Мы используем файлы cookie."],
    ["同意する", "同意しない", "当サイトはクッキーを使用しています。"],
    ["接受全部", "拒绝", "我们使用 Cookie 来改善您的体验。"],
    ["모두 허용", "거부", "이 사이트는 쿠키를 사용합니다. 선택해 주세요."],
];

fn button(label: &str, name: &str) -> String {
    format!("<button onclick=\"fetch('https://t.test/{name}'); this.parentNode.remove()\">{label}</button>")
}

fn dialog([accept, reject, text]: [&str; 3]) -> String {
    format!(
        "<div style=position:fixed;bottom:0><p>{text}</p>{}{}</div>",
        button(reject, "rejected"),
        button(accept, "accepted")
    )
}

/// Crawls a site for each piece of markup; returns each outcome, and which buttons were pressed.
fn answer(choice: &str, sites: &[String], pages: Pages) -> Vec<(ConsentOutcome, String)> {
    let entries: Vec<_> = (0..sites.len()).map(|number| format!("s{number}.test")).collect();
    let pages = entries.iter().zip(sites).fold(pages, |pages, (entry, html)| {
        pages.page(&format!("https://{entry}/"), format!("<h1>News</h1>{html}"))
    });
    let crawled = crawl(&Web::serve(pages), &entries.join(" "), &["--consent", choice]);
    let outcome = |entry: &String| {
        let visit = crawled.visit(entry);
        let pressed = ["accepted", "rejected", "other"]
            .into_iter()
            .filter(|name| visit.requested(&format!("https://t.test/{name}")));
        (visit.consent, pressed.collect())
    };
    entries.iter().map(outcome).collect()
}

#[test]
fn dialogs_are_answered_in_many_languages_in_frames_and_in_shadow_roots() {
    let english = dialog(LANGUAGES[0]);
    let shadow = |mode| {
        format!(
            "<div id=host></div><script>host.attachShadow({{ mode: '{mode}' }}).innerHTML = `{english}`</script>"
        )
    };
    let mut sites = LANGUAGES.map(dialog).to_vec();
    sites.extend([
        dialog(["No problem", "No, thanks", "We use cookies on this site."]),
 english.replace("this.parentNode.remove()", "setTimeout(() => this.parentNode.remove(), 2500)"), shadow("open"),
        shadow("closed"),
        "<iframe src=https://cmp.test/ style=position:fixed;width:90%></iframe>".into(),
        format!("<script>setTimeout(() => document.body.insertAdjacentHTML('beforeend', `{english}`), 6000)</script>"),
        english.replace("onclick=\"", "onclick=\"if (!event.isTrusted) return;"),
    ]);
    for (choice, outcome, pressed) in [("accept", Accepted, "accepted"), ("reject", Rejected, "rejected")] {
        let answers = answer(choice, &sites, Pages::new().page("https://cmp.test/", &english));
        assert_eq!(answers, vec![(outcome, pressed.to_owned()); sites.len()]);
    }
    assert_eq!(answer("ignore", &[english], Pages::new()), [(Ignored, String::new())]);
}

#[test]
fn outcome_says_when_rejecting_is_hidden_impossible_or_ineffective() {
    let banner = |inside: String| {
        format!(
            "<div style=position:fixed><p>We use cookies here.</p>{}{inside}</div>",
            button("Accept", "accepted")
        )
    };
    let settings = "<button onclick='more.hidden = false'>Manage settings</button><p id=more hidden><input type=checkbox id=ads checked>
        <button onclick=\"fetch('https://t.test/' + (ads.checked ? 'accepted' : 'rejected')); more.parentNode.remove()\">Save choices</button>";
    let sites = [
        banner(settings.into()),
        banner(button("Reject and subscribe", "other")),
        banner("<button>Reject</button>".into()),
    ];
    let expected = [(Rejected, "rejected".into()), (NoWayToReject, String::new()), (Failed, String::new())];
    assert_eq!(answer("reject", &sites, Pages::new()), expected);
}

#[test]
fn buttons_that_are_not_about_consent_are_left_alone() {
    let sites = [
        format!(
            "<div style=position:fixed><p>Accept this job offer?</p>{}</div><footer>Cookie policy</footer>",
            button("Accept", "other")
        ),
        format!(
            "<div><p>I consent to your newsletter and its cookies.</p><input type=email>{}</div>",
            button("I agree", "other")
        ),
        format!(
            "<p>Your order is ready.</p>{}<footer><a href=/cookies>Cookie settings</a></footer>",
            button("Accept", "other")
        ),
        dialog(LANGUAGES[0]).replace("position:fixed", "display:none"),
 format!("<div style=position:sticky><p>Cookie recipes for every day</p>{}</div>", button("Save recipe", "other")),
 "<div style=position:fixed>Order tracking for your parcel <a href=//t.test/other>Confirm order</a></div>".into(),
    ];
    assert_eq!(answer("accept", &sites, Pages::new()), vec![(NoDialog, String::new()); sites.len()]);
}
