//! What the observer saw, as a file: JSON with the rules, or CSV without them.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer, Serialize};

use super::Rules;
use crate::render::{Cell, write_csv};
use crate::sheet::{self, Row, Sheet};

const VERSION: u64 = 1;
const LIMIT_MB: u64 = 128;
const COLUMNS: [&str; 5] = ["from", "from_round", "to", "to_round", "kept"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    pub rules: Rules,
    pub transmissions: Vec<Transmission>,
}

/// One message seen on one link. An end with a round is a mix, and one without is a user.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transmission {
    /// `None` for a message that was already in the mix when watching began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(default, deserialize_with = "json_round", skip_serializing_if = "Option::is_none")]
    pub from_round: Option<u64>,
    pub to: String,
    /// A round from which nothing leaves has not been flushed yet.
    #[serde(default, deserialize_with = "json_round", skip_serializing_if = "Option::is_none")]
    pub to_round: Option<u64>,
    /// A pool mix held the message over for its next round, which is not a hop.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub kept: bool,
}

#[derive(Deserialize)]
struct Stamp {
    version: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u64>,
    #[serde(default)]
    rules: Rules,
    transmissions: Vec<Transmission>,
}

impl Observation {
    /// Reads either format from a file, or from standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        sheet::read_bytes(path, LIMIT_MB)
            .and_then(|bytes| Self::parse(&bytes))
            .with_context(|| format!("cannot read observation \"{}\"", path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = sheet::decode(bytes)?;
        if !text.trim_start().starts_with('{') {
            let transmissions = from_sheet(&Sheet::from_bytes(text.as_bytes())?)?;
            return Ok(Self { rules: Rules::default(), transmissions });
        }
        let version = serde_json::from_str::<Stamp>(&text)?.version.unwrap_or(VERSION);
        ensure!(version <= VERSION, "it is in format {version}, which needs a newer trackhound");
        let Document { rules, transmissions, .. } = serde_json::from_str(&text)?;
        Ok(Self { rules, transmissions })
    }

    /// Writes a transmission a line, so that the file can be read, searched and edited.
    pub fn write_json(&self, out: &mut dyn Write) -> Result<()> {
        let rules = serde_json::to_string(&self.rules)?;
        write!(out, "{{\n  \"version\": {VERSION},\n  \"rules\": {rules},\n  \"transmissions\": [")?;
        for (index, transmission) in self.transmissions.iter().enumerate() {
            write!(
                out,
                "{}\n    {}",
                if index == 0 { "" } else { "," },
                serde_json::to_string(transmission)?
            )?;
        }
        Ok(writeln!(out, "\n  ]\n}}")?)
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        let row = |Transmission { from, from_round, to, to_round, kept }| -> [Cell; 5] {
            [from.into(), from_round.into(), to.into(), to_round.into(), kept.then_some(true).into()]
        };
        Ok(write_csv(out, &COLUMNS, self.transmissions.iter().cloned().map(row))?)
    }
}

fn from_sheet(sheet: &Sheet) -> Result<Vec<Transmission>> {
    let mut rows = sheet.rows();
    let columns_of = |row: Row| {
        let [from, from_round, to, to_round, kept] = COLUMNS.map(|name| row.column(name));
        Some([from?, from_round?, to?, to_round?, kept.unwrap_or(usize::MAX)])
    };
    let columns = rows.find_map(columns_of).context(
        "it is neither a JSON object nor a table with the columns from, from_round, to and to_round",
    )?;
    let transmission = |row: &Row| {
        let [from, from_round, to, to_round, kept] = columns.map(|column| row.cell(column));
        anyhow::Ok(Transmission {
            from: (!from.is_empty()).then(|| from.to_owned()),
            from_round: round_number(from_round)?,
            to: to.to_owned(),
            to_round: round_number(to_round)?,
            kept: match &*kept.to_lowercase() {
                "true" | "yes" | "1" => true,
                "false" | "no" | "0" | "" => false,
                _ => bail!("kept is \"{kept}\", and must be true, false or empty"),
            },
        })
    };
    let checked =
        |row: &Row| transmission(row).and_then(|transmission| transmission.check().map(|()| transmission));
    rows.map(|row| checked(&row).with_context(|| format!("line {}", row.line))).collect()
}

fn round_number(cell: &str) -> Result<Option<u64>> {
    // Data frames write the whole numbers of a column with gaps as 1.0.
    let number = || cell.trim_suffix(".0").parse();
    (!cell.is_empty())
        .then(number)
        .transpose()
        .ok()
        .with_context(|| format!("round \"{cell}\" is not a whole number"))
}

fn json_round<'de, D: Deserializer<'de>>(json: D) -> Result<Option<u64>, D::Error> {
    let number = Option::<serde_json::Number>::deserialize(json)?;
    number.map_or(Ok(None), |number| round_number(&number.to_string())).map_err(serde::de::Error::custom)
}

impl Transmission {
    /// Refuses what is wrong whatever the other transmissions are.
    pub(super) fn check(&self) -> Result<()> {
        ensure!(!self.to.is_empty(), "\"to\" is empty");
        ensure!(
            self.from_round.is_some() || self.to_round.is_some(),
            "neither end has a round, so it passes no mix"
        );
        ensure!(self.from_round.is_none() || self.from.is_some(), "it has a \"from_round\" but no \"from\"");
        let stays =
            self.from.as_ref() == Some(&self.to) && self.from_round.is_some() && self.to_round.is_some();
        ensure!(stays || !self.kept, "it is kept, but does not lead to another round of the same mix");
        Ok(())
    }
}
