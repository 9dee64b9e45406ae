//! What a page loses when rules are on, beyond what differs between two plain loads.

use std::collections::BTreeMap;
use std::fmt;

use super::{shape, shown};
use crate::render::counted;
use crate::visit::{Look, domain_of, without_query};

/// The label beside an advert is no longer than this.
const ADVERT_LABEL_CHARS: usize = 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Damage {
    /// The page did not load, or led to another site.
    failed: bool,
    text: usize,
    text_chars: usize,
    images: usize,
    drawings: usize,
    controls: usize,
    frames: usize,
    errors: usize,
    /// The page has as much as before, but something else: a placeholder, or mere chance.
    pub(super) only_replaced: bool,
}

impl Damage {
    /// `blocked` is `None` if that load failed.
    pub fn between([first, second]: [&Look; 2], blocked: Option<&Look>) -> Option<Self> {
        let Some(blocked) = blocked else { return Some(Self { failed: true, ..Self::default() }) };
        let mut shrunk = false;
        let mut lose = |items: fn(&Look) -> &Vec<String>, steady: fn(&str) -> String| {
            let [first, second, blocked] = [first, second, blocked].map(|look| Bag::of(items(look), steady));
            let loss = Loss::between(&first, &second, &blocked);
            shrunk |= loss.shrunk;
            loss
        };
        let text = lose(|look| &look.text, without_numbers);
        let images = lose(|look| &look.images, place);
        let controls = lose(|look| &look.controls, without_numbers).count;
        let frames = lose(|look| &look.frames, place).count;
        let known: Vec<_> =
            first.site_errors.iter().chain(&second.site_errors).map(|e| without_numbers(e)).collect();
        let errors =
            blocked.site_errors.iter().filter(|error| !known.contains(&without_numbers(error))).count();
        let damage = Self {
            failed: false,
            text: text.count,
            text_chars: text.items.iter().map(String::len).sum(),
            images: images.count,
            drawings: images
                .items
                .iter()
                .filter(|image| ["canvas", "video", "svg"].contains(&image.as_str()))
                .count(),
            controls,
            frames,
            errors,
            only_replaced: !shrunk && errors == 0,
        };
        (text.count + images.count + controls + frames + errors > 0).then_some(damage)
    }

    /// Whether nothing went but what an advert consists of: frames, pictures and a label.
    pub(super) fn could_be_adverts(&self) -> bool {
        self.frames + self.images > 0
            && self.text_chars <= ADVERT_LABEL_CHARS
            && self.controls + self.drawings + self.errors == 0
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lost = [
            (self.text, "text line"),
            (self.images, "picture"),
            (self.controls, "control"),
            (self.frames, "frame"),
        ];
        let lost = lost
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| counted(*count, what) + " missing");
        let mut parts: Vec<_> = lost.collect();
        parts.extend((self.errors > 0).then(|| counted(self.errors, "new script error")));
        parts.extend(self.failed.then(|| "the page does not load".to_owned()));
        f.write_str(&parts.join(", "))
    }
}

/// Items of one kind, each with how often the page has it.
struct Bag(BTreeMap<String, usize>);

impl Bag {
    fn of(items: &[String], steady: fn(&str) -> String) -> Self {
        let mut bag = BTreeMap::new();
        items.iter().for_each(|item| *bag.entry(steady(item)).or_default() += 1);
        Self(bag)
    }

    fn has(&self, item: &str) -> usize {
        self.0.get(item).copied().unwrap_or_default()
    }

    fn len(&self) -> usize {
        self.0.values().sum()
    }
}

#[derive(Default)]
struct Loss {
    count: usize,
    /// Those that both plain loads had.
    items: Vec<String>,
    shrunk: bool,
}

impl Loss {
    /// A loss counts if more steady items went than rotate by themselves, or if the page holds
    /// fewer than its plain loads' own spread explains.
    fn between(first: &Bag, second: &Bag, blocked: &Bag) -> Self {
        let steady = || first.0.iter().map(|(item, &count)| (item, count.min(second.has(item))));
        let gone =
            steady().flat_map(|(item, count)| vec![item.clone(); count.saturating_sub(blocked.has(item))]);
        let items: Vec<_> = gone.collect();
        let rotating = first.len().max(second.len()) - steady().map(|(_, count)| count).sum::<usize>();
        let fewer = first.len().min(second.len()).saturating_sub(blocked.len());
        let shrunk = fewer > first.len().abs_diff(second.len());
        if shrunk || items.len() > rotating {
            Self { count: fewer.max(items.len()), items, shrunk }
        } else {
            Self::default()
        }
    }
}

/// Clocks and counters change by themselves.
fn without_numbers(text: &str) -> String {
    let words =
        text.split(' ').map(|word| if word.contains(|c: char| c.is_ascii_digit()) { "0" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

fn place(url: &str) -> String {
    let (origin, path) = shown::split_origin(without_query(url));
    domain_of(&origin)
        .map_or_else(|| origin.chars().take(6).collect(), |domain| domain + &shape::general(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn damage(first: &str, second: &str, blocked: &str) -> Option<String> {
        let look = |text: &str| Look { text: text.split(',').map(Into::into).collect(), ..Look::default() };
        Damage::between([&look(first), &look(second)], Some(&look(blocked))).map(|damage| damage.to_string())
    }

    #[test]
    fn what_differs_between_plain_loads_is_no_damage() {
        assert_eq!(damage("news,at 10:01", "news,at 10:02", "news,at 10:03"), None);
        assert_eq!(damage("news,a,b", "news,b,c", "news,a,c"), None);
        assert_eq!(damage("news", "news", "news,please allow adverts"), None);
    }

    #[test]
    fn small_widget_is_missed_even_on_a_page_that_rotates() {
        assert_eq!(damage("a,b,chat", "c,d,chat", "e,f").unwrap(), "1 text line missing");
        assert_eq!(damage("news,sunny", "news,rainy", "news").unwrap(), "1 text line missing");
        assert_eq!(damage("news,chat", "news,chat", "news,loading").unwrap(), "1 text line missing");
    }
}
