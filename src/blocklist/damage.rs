//! What a page loses when rules are on.
//!
//! Pages differ from load to load by themselves. So an item counts as lost only while every plain
//! load has more of it than every blocked load, and each further load can only clear it.

use std::collections::BTreeMap;
use std::fmt;

use super::{shape, shown};
use crate::render::counted;
use crate::visit::{Look, domain_of, without_query};

/// The label beside an advert is no longer than this.
const ADVERT_LABEL_CHARS: usize = 30;

/// From the most telling to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Page,
    Control,
    Frame,
    Picture,
    Text,
    Error,
    /// One that does nothing when it is clicked.
    Button,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Named(Class, String),
    /// How many there are in all, which shows the loss of content that is new on every load.
    Any(Class),
}

/// How often one load of a page has each item. An error or an idle button counts as -1, so that
/// gaining one is a loss. A load that failed has nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents(BTreeMap<Item, i32>);

impl Contents {
    pub fn of(look: &Look) -> Self {
        let mut counts = BTreeMap::from([(Item::Any(Class::Page), 1)]);
        let mut add = |class, items: &[String], steady: fn(&str) -> String| {
            for item in items.iter().flat_map(|item| [Item::Named(class, steady(item)), Item::Any(class)]) {
                *counts.entry(item).or_default() += 1;
            }
        };
        add(Class::Control, &look.controls, without_numbers);
        add(Class::Frame, &look.frames, place);
        add(Class::Picture, &look.images, place);
        add(Class::Text, &look.text, without_numbers);
        for (class, faults) in [(Class::Error, &look.site_errors), (Class::Button, &look.idle_buttons)] {
            counts.extend(faults.iter().map(|fault| (Item::Named(class, without_numbers(fault)), -1)));
        }
        Self(counts)
    }

    /// As a load without clicks would have been.
    pub fn unclicked(&self) -> Self {
        let mut counts = self.0.clone();
        counts.retain(|item, _| !matches!(item, Item::Named(Class::Button, _)));
        Self(counts)
    }

    pub fn has_failed(&self) -> bool {
        self.0.is_empty()
    }

    fn count(&self, item: &Item) -> i32 {
        self.0.get(item).copied().unwrap_or_default()
    }
}

/// Each lost item, with the least that a plain load had of it and the most that a blocked one had.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Damage(BTreeMap<Item, (i32, i32)>);

impl Damage {
    pub fn between(plain: &Contents, blocked: &Contents) -> Self {
        let items =
            plain.0.keys().chain(blocked.0.keys()).filter(|item| plain.count(item) > blocked.count(item));
        Self(items.map(|item| (item.clone(), (plain.count(item), blocked.count(item)))).collect())
    }

    /// Clears what a page lacks even with nothing to blame.
    pub fn allow_for(&mut self, plain: &Contents) {
        self.0.retain(|item, (least, most)| {
            *least = plain.count(item).min(*least);
            least > most
        });
    }

    /// Clears what another blocked load has after all.
    pub fn confirm(&mut self, blocked: &Contents) {
        self.0.retain(|item, (least, most)| {
            *most = blocked.count(item).max(*most);
            least > most
        });
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The most telling loss alone, since others may have other causes.
    pub fn take_symptom(&mut self) -> Option<Self> {
        self.0.pop_first().map(|loss| Self([loss].into()))
    }

    pub fn shows_in(&self, load: &Contents) -> bool {
        self.0.iter().any(|(item, (least, _))| load.count(item) < *least)
    }

    /// Whether the page has as much as before, but something else: a placeholder, or mere chance.
    pub fn is_replacement(&self) -> bool {
        !self.0.keys().any(|item| matches!(item, Item::Any(_) | Item::Named(Class::Error | Class::Button, _)))
    }

    /// Whether nothing went but what an advert consists of: frames, pictures and a label. Icons and
    /// a button to close it look like any widget, and count only `with_controls`.
    pub fn could_be_adverts(&self, with_controls: bool) -> bool {
        let fits = |item: &Item| match item {
            Item::Named(Class::Text, text) => text.len() <= ADVERT_LABEL_CHARS,
            Item::Named(Class::Picture, picture) if picture == "svg" => with_controls,
            Item::Named(Class::Picture, picture) => !["canvas", "video"].contains(&picture.as_str()),
            Item::Named(Class::Control, _) | Item::Any(Class::Control) => with_controls,
            Item::Named(class, _) | Item::Any(class) => {
                matches!(class, Class::Frame | Class::Picture | Class::Text)
            }
        };
        let adverts = self.lost(Class::Frame) + self.lost(Class::Picture);
        let trimmings = self.lost(Class::Text).max(self.lost(Class::Control));
        adverts > 0 && trimmings <= adverts && self.0.keys().all(fits)
    }

    fn lost(&self, class: Class) -> usize {
        let size = |(least, most): &(i32, i32)| least.abs_diff(*most) as usize;
        let named = self.0.iter().filter(|(item, _)| matches!(item, Item::Named(of, _) if *of == class));
        named
            .map(|(_, counts)| size(counts))
            .sum::<usize>()
            .max(self.0.get(&Item::Any(class)).map_or(0, size))
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lost(Class::Page) > 0 {
            return f.write_str("the page does not load");
        }
        let classes = [
            (Class::Text, "text line", " missing"),
            (Class::Picture, "picture", " missing"),
            (Class::Control, "control", " missing"),
            (Class::Frame, "frame", " missing"),
            (Class::Error, "new script error", ""),
            (Class::Button, "button", " no longer working"),
        ];
        let lost = classes.iter().filter(|(class, ..)| self.lost(*class) > 0);
        let parts: Vec<_> =
            lost.map(|(class, noun, after)| counted(self.lost(*class), noun) + after).collect();
        f.write_str(&parts.join(", "))
    }
}

/// Clocks and counters change by themselves.
fn without_numbers(text: &str) -> String {
    let words =
        text.split(' ').map(|word| if word.contains(|c: char| c.is_ascii_digit()) { "0" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// An address without what changes from load to load. One with no host keeps just its scheme or tag.
fn place(url: &str) -> String {
    let (origin, path) = shown::split_origin(without_query(url));
    let scheme = || url.split(':').next().unwrap_or(url).to_owned();
    domain_of(&origin).map_or_else(scheme, |domain| domain + &shape::general(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn damage(first: &str, second: &str, blocked: &str) -> String {
        let [first, second, blocked] = [first, second, blocked].map(|text| {
            Contents::of(&Look { text: text.split(',').map(Into::into).collect(), ..Look::default() })
        });
        let mut damage = Damage::between(&first, &blocked);
        damage.allow_for(&second);
        damage.to_string()
    }

    #[test]
    fn what_differs_between_plain_loads_is_no_damage() {
        assert_eq!(damage("news,at 10:01", "news,at 10:02", "news,at 10:03"), "");
        assert_eq!(damage("news,a", "news,b", "news,c"), "");
        assert_eq!(damage("news", "news", "news,please allow adverts"), "");
    }

    #[test]
    fn small_widget_is_missed_even_on_a_page_that_rotates() {
        assert_eq!(damage("a,b,chat", "c,d,e,chat", "e,f,g"), "1 text line missing");
        assert_eq!(damage("news,sunny", "news,rainy", "news"), "1 text line missing");
        assert_eq!(damage("news,chat", "news,chat", "news,loading"), "1 text line missing");
    }
}
