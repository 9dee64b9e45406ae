//! The columns and rows of an analysis's three tables.

use crate::mix::{Analysis, Anonymity, Delivered, Link, LinkKind, Sent};
use crate::render::{Cell, Table};

/// One of an analysis's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Listing {
    /// Each link's probability
    Links,
    /// How well each sent message hides its receiver
    Sent,
    /// How well each delivered message hides its sender
    Delivered,
}

/// How much of a table to give.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// What fits a terminal or a page.
    Brief,
    Full,
}

const MEASURES: [&str; 5] = ["entropy", "effective_set", "set", "min_entropy", "degree"];

impl Detail {
    fn probability(self, probability: f64) -> Cell {
        Cell::number(probability, if self == Self::Full { 6 } else { 4 })
    }

    /// How many of [`MEASURES`] to give, and how many of their blind counterparts.
    fn measures(self) -> (usize, usize) {
        if self == Self::Full { (MEASURES.len(), MEASURES.len()) } else { (3, 1) }
    }

    fn anonymity_columns(self) -> impl Iterator<Item = String> {
        let blind = MEASURES[..self.measures().1].iter().map(|name| format!("blind_{name}"));
        MEASURES[..self.measures().0].iter().map(|&name| name.to_owned()).chain(blind)
    }

    fn anonymity(self, informed: Option<Anonymity>, blind: Option<Anonymity>) -> impl Iterator<Item = Cell> {
        let decimals = if self == Self::Full { 4 } else { 2 };
        let cells = |anonymity: Option<Anonymity>| {
            let number =
                |part: fn(Anonymity) -> f64| Cell::number(anonymity.map_or(f64::NAN, part), decimals);
            let set = anonymity.map(|anonymity| anonymity.set).into();
            [
                number(|a| a.entropy),
                number(|a| a.effective_set),
                set,
                number(|a| a.min_entropy),
                number(|a| a.degree),
            ]
        };
        cells(informed)
            .into_iter()
            .take(self.measures().0)
            .chain(cells(blind).into_iter().take(self.measures().1))
    }

    pub fn columns(self, listing: Listing, kind: LinkKind) -> Vec<String> {
        let own: &[&str] = match (listing, kind) {
            (Listing::Links, LinkKind::Users) => {
                &["sender", "receiver", "probability", "low", "high", "blind", "expected_messages"]
            }
            (Listing::Links, LinkKind::Messages) => {
                &["message", "sender", "receiver", "probability", "low", "high", "blind"]
            }
            (Listing::Links, LinkKind::Outputs) => {
                &["message", "sender", "output", "receiver", "probability", "low", "high", "blind"]
            }
            (Listing::Sent, _) => {
                &["message", "sender", "likeliest_receiver", "probability", "undelivered", "non_compliant"]
            }
            (Listing::Delivered, _) => &["output", "receiver", "likeliest_sender", "probability"],
        };
        let measures = self.anonymity_columns().filter(|_| listing != Listing::Links);
        own.iter().map(|&name| name.to_owned()).chain(measures).collect()
    }

    /// Every row of a table, in the order of the observation.
    pub fn rows(
        self,
        analysis: &Analysis,
        listing: Listing,
        kind: LinkKind,
    ) -> Box<dyn Iterator<Item = Vec<Cell>> + '_> {
        match listing {
            Listing::Links => Box::new(analysis.links(kind).map(move |link| self.link(&link, kind))),
            Listing::Sent => Box::new(analysis.sent.iter().map(move |sent| self.sent(sent))),
            Listing::Delivered => {
                Box::new(analysis.delivered.iter().map(move |delivered| self.delivered(delivered)))
            }
        }
    }

    pub fn table(self, listing: Listing, kind: LinkKind, rows: impl Iterator<Item = Vec<Cell>>) -> Table {
        let mut table = Table::new(self.columns(listing, kind));
        for row in rows {
            table.push(row);
        }
        table
    }

    pub fn link(self, link: &Link, kind: LinkKind) -> Vec<Cell> {
        let mut cells = Vec::from_iter(link.message.map(Cell::from));
        cells.push(link.sender.into());
        cells.extend((kind == LinkKind::Outputs).then(|| link.output.into()));
        cells.push(link.receiver.unwrap_or("(undelivered)").into());
        cells
            .extend([link.probability, link.low, link.high, link.blind].map(|value| self.probability(value)));
        cells.extend(link.expected_messages.map(|expected| self.probability(expected)));
        cells
    }

    pub fn sent(self, sent: &Sent) -> Vec<Cell> {
        let names = [sent.message.into(), (&sent.sender).into(), sent.likeliest_receiver.as_ref().into()];
        let chances =
            [sent.probability, sent.undelivered, sent.non_compliant].map(|value| self.probability(value));
        names.into_iter().chain(chances).chain(self.anonymity(sent.anonymity, sent.blind)).collect()
    }

    pub fn delivered(self, delivered: &Delivered) -> Vec<Cell> {
        let Delivered { output, receiver, likeliest_sender, probability, anonymity, blind } = delivered;
        let own =
            [(*output).into(), receiver.into(), likeliest_sender.into(), self.probability(*probability)];
        own.into_iter().chain(self.anonymity(Some(*anonymity), Some(*blind))).collect()
    }
}
