//! A graph of a few hubs and any number of members that link to them.
//!
//! A force layout of thousands of nodes is a ball of hair. Here the hubs stand on two arcs with
//! level labels, each next to the one it shares most members with. A member is a dot between its
//! hubs, nearest to the rarest, and only a sample of the links is drawn.

use std::collections::BTreeMap;

use super::{Anchor, CARD, Canvas, INK, MUTED, Plot, escape, shortened, thousands};

const WIDTH: f64 = 1000.0;
const ROW_HEIGHT: f64 = 32.0;
/// Half the width of the ring.
const REACH: f64 = 255.0;
const MOST_LINKS: usize = 1500;
/// With no more members than this, they stand in a column with their names.
const MOST_NAMED: usize = 24;
const LABEL_CHARS: usize = 25;

pub struct Hub<'a> {
    pub name: &'a str,
    /// Drawn in the colour of alarm.
    pub marked: bool,
    pub members: Vec<&'a str>,
}

pub struct Network<'a> {
    title: String,
    hubs: Vec<Hub<'a>>,
    /// Each member's hubs, by their places in the ring.
    members: BTreeMap<&'a str, Vec<usize>>,
}

impl<'a> Network<'a> {
    /// The first hub goes top right. A few dozen are legible.
    pub fn new(title: &str, mut hubs: Vec<Hub<'a>>) -> Self {
        hubs.iter_mut().for_each(|hub| hub.members.sort_unstable());
        for at in 1..hubs.len() {
            let likeness: Vec<_> = hubs[at..].iter().map(|hub| likeness(&hubs[at - 1], hub)).collect();
            let best = (0..likeness.len()).rev().max_by(|&a, &b| likeness[a].total_cmp(&likeness[b]));
            hubs[at..=at + best.unwrap_or(0)].rotate_right(1);
        }
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for (at, hub) in hubs.iter().enumerate() {
            hub.members.iter().for_each(|member| members.entry(*member).or_default().push(at));
        }
        Self { title: title.to_owned(), hubs, members }
    }

    /// From the centre: down the right arc and up the left.
    fn hub_place(&self, at: usize, height: f64) -> (f64, f64) {
        let right = self.hubs.len().div_ceil(2);
        let (side, row, rows) =
            if at < right { (1.0, at, right) } else { (-1.0, at - right, self.hubs.len() - right) };
        let down = (row as f64 + 0.5) / rows as f64 * 2.0 - 1.0;
        (side * REACH * (1.0 - 0.8 * down * down).sqrt(), side * down * (height / 2.0 - 12.0))
    }

    fn member_places(&self, hubs: &[(f64, f64)], height: f64) -> Vec<(f64, f64)> {
        let mut crowds = BTreeMap::<_, f64>::new();
        let (count, spacing) = (self.members.len(), (100.0 / (self.members.len() as f64).sqrt()).min(4.0));
        let place = |(row, links): (usize, &Vec<usize>)| {
            if count <= MOST_NAMED {
                return (0.0, ((row as f64 + 0.8) / count as f64 - 0.5) * (height - 24.0));
            }
            let pull = |at: usize| 1.0 / self.hubs[at].members.len() as f64;
            let total: f64 = links.iter().map(|&at| pull(at)).sum();
            let mean = |axis: fn((f64, f64)) -> f64| {
                0.8 * links.iter().map(|&at| pull(at) * axis(hubs[at])).sum::<f64>() / total
            };
            let (x, y) = (mean(|place| place.0), mean(|place| place.1));
            // Members in one spot spiral outwards, as a sunflower's seeds do.
            let earlier = crowds.entry(((x / 4.0) as i32, (y / 4.0) as i32)).or_default();
            let (radius, angle) = (spacing * earlier.sqrt(), *earlier * 2.399_963);
            *earlier += 1.0;
            (x + radius * angle.cos(), y + radius * angle.sin())
        };
        self.members.values().enumerate().map(place).collect()
    }
}

/// Jaccard's index. The members are in order.
fn likeness(a: &Hub, b: &Hub) -> f64 {
    let mut others = b.members.iter().peekable();
    let is_shared = |member: &&&str| {
        while others.next_if(|other| other < member).is_some() {}
        others.peek() == Some(member)
    };
    let both = a.members.iter().filter(is_shared).count();
    both as f64 / (a.members.len() + b.members.len() - both).max(1) as f64
}

impl Plot for Network<'_> {
    fn title(&self) -> &str {
        &self.title
    }

    fn svg(&self) -> String {
        let named = Some(self.members.len()).filter(|count| *count <= MOST_NAMED);
        let height = self.hubs.len().div_ceil(2).max(named.unwrap_or(14)).max(4) as f64 * ROW_HEIGHT + 24.0;
        let hubs: Vec<_> = (0..self.hubs.len()).map(|at| self.hub_place(at, height)).collect();
        let places = self.member_places(&hubs, height);
        let links: usize = self.members.values().map(Vec::len).sum();
        let mut paths = vec![String::new(); hubs.len()];
        for (own, (x, y)) in self.members.values().zip(&places).step_by(links.div_ceil(MOST_LINKS).max(1)) {
            own.iter()
                .for_each(|&at| paths[at] += &format!("M{x:.0} {y:.0}L{:.0} {:.0}", hubs[at].0, hubs[at].1));
        }
        let opacity = (3.5 / (links.clamp(1, MOST_LINKS) as f64).sqrt()).min(0.5);
        let mut canvas = Canvas(format!(
            "<style>.hub path{{opacity:{opacity:.2}}}.hub:hover path,.hub:focus path{{opacity:.8}}</style>\
             <g transform=\"translate({:.0} {:.0})\">",
            WIDTH / 2.0,
            height / 2.0
        ));
        let largest = self.hubs.iter().map(|hub| hub.members.len()).max().unwrap_or(0).max(1) as f64;
        for ((hub, &(x, y)), path) in self.hubs.iter().zip(&hubs).zip(paths) {
            let colour = if hub.marked { "var(--bad,#c0272d)" } else { "var(--series-0,#2a6fd0)" };
            let (count, radius) =
                (thousands(hub.members.len()), (14.0 * (hub.members.len() as f64 / largest).sqrt()).max(3.0));
            // The shape tells the two kinds apart without colour.
            canvas.0 += &format!(
                r#"<g class="hub" tabindex="0"><title>{}: {count}</title><path d="{path}" style="stroke:{colour};pointer-events:none"/><circle cx="{x:.0}" cy="{y:.0}" r="{radius:.1}" style="stroke:{colour};stroke-width:2;fill:{}"/>"#,
                escape(hub.name),
                if hub.marked { colour } else { CARD }
            );
            let anchor = if x > 0.0 { Anchor::Start } else { Anchor::End };
            canvas.label(
                (x + (radius + 7.0).copysign(x), y),
                anchor,
                INK,
                &format!("{} ({count})", shortened(hub.name, LABEL_CHARS)),
            );
            canvas.0 += "</g>";
        }
        let dots: String = places.iter().map(|(x, y)| format!("M{x:.1} {y:.1}h0")).collect();
        let size = (110.0 / (places.len() as f64).sqrt()).clamp(1.5, 7.0);
        canvas.0 += &format!(
            r#"<path d="{dots}" style="stroke:{MUTED};stroke-width:{size:.1};stroke-linecap:round;pointer-events:none"/>"#
        );
        canvas.0 += &format!(r#"<g style="stroke:{CARD};stroke-width:3;paint-order:stroke">"#);
        for (name, (x, y)) in self.members.keys().zip(&places).take(named.unwrap_or(0)) {
            canvas.label((*x, y - 13.0), Anchor::Middle, INK, &shortened(name, LABEL_CHARS));
        }
        canvas.0 += "</g></g>";
        canvas.finish(&self.title, WIDTH, height)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hubs_that_share_members_stand_together() {
        let hub = |name, members: &[&'static str]| Hub { name, marked: false, members: members.to_vec() };
        let network =
            Network::new("", vec![hub("a", &["1", "2"]), hub("<b>", &["3"]), hub("c", &["2", "1"])]);
        assert_eq!(network.hubs.iter().map(|hub| hub.name).collect::<Vec<_>>(), ["a", "c", "<b>"]);
        assert!(!network.svg().contains("<b>") && !network.svg().contains("NaN"));
    }
}
