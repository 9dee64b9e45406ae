//! Turns a file that a person typed or a spreadsheet saved into numbered rows.
//!
//! The encoding, line ends and separator are whatever the file has. Empty rows and `#` comments are
//! left out. What a title, a header or a value looks like is the caller's knowledge.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

/// A tie goes to the later one, which is less likely to be part of a value.
const SEPARATORS: [u8; 4] = *b",|;\t";
const SAMPLE_ROWS: usize = 200;

static ERROR_CELL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|VALUE)!)").expect("a valid pattern")
});

/// The bytes of a file, or of standard input for `-`. The error leaves it to the caller to name the file.
pub fn read_bytes(path: &Path, limit_mb: u64) -> Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take((limit_mb << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit_mb << 20, "it is larger than the limit of {limit_mb} MB");
    Ok(bytes)
}

/// The text in the bytes, with `\n` at the end of lines.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let encoding = encoding_rs::Encoding::for_label(csv_nose::detect_encoding(bytes).name.as_bytes());
    let (text, ..) = encoding.context("its encoding is unknown")?.decode(bytes);
    ensure!(
        !text.contains('\0'),
        "it is not text\nhint: unpack an archive, and save a workbook as CSV (UTF-8)"
    );
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Text that is ready to be read as rows.
pub struct Sheet {
    text: String,
    separator: u8,
}

/// A row with something in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    /// The line that the row starts on, from 1.
    pub line: usize,
    /// The row as the file has it.
    pub text: &'a str,
    /// Its cells, without the space round them.
    pub cells: Vec<String>,
}

impl Row<'_> {
    /// The cell in a column, which is empty if the row stops short of it.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// Where this row, taken as a header, has `name`. Letter case, spaces and punctuation do not count.
    pub fn column(&self, name: &str) -> Option<usize> {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        self.cells.iter().position(|cell| letters(cell) == letters(name))
    }
}

impl Sheet {
    /// Reads a file, or standard input for `-`. The error leaves it to the caller to name the file.
    pub fn read(path: &Path, limit_mb: u64) -> Result<Self> {
        Self::from_bytes(&read_bytes(path, limit_mb)?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut text = decode(bytes)?;
        // Excel's way to name the separator, on a line that then counts as a comment.
        let separator = if let [b's', b'e', b'p', b'=', separator, b'\n', ..] = *text.as_bytes() {
            text.insert(0, '#');
            separator
        } else {
            likeliest_separator(&text)
        };
        // A spreadsheet's error in the first column must not turn its row into a comment.
        if let Cow::Owned(spared) = ERROR_CELL.replace_all(&text, " $0") {
            text = spared;
        }
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let sheet = Self { text, separator };
        // An open quote would swallow the rest of the file without a word.
        if sheet.text.contains('"')
            && let Some(last) = sheet.rows().last()
            && last.text.contains('\n')
            && last.text.matches('"').count() % 2 == 1
        {
            bail!("line {} opens a quotation mark that is never closed", last.line);
        }
        Ok(sheet)
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let mut reader = reader(&self.text, self.separator);
        let mut record = csv::StringRecord::new();
        let records = std::iter::from_fn(move || {
            let (start, mut line) = (reader.position().byte() as usize, reader.position().line() as usize);
            // Reading valid text from memory, with rows of any length, cannot fail.
            reader.read_record(&mut record).ok()?.then_some(())?;
            let mut text = self.text.get(start..reader.position().byte() as usize)?;
            while text.starts_with(['\n', '#']) {
                text = text.split_once('\n').map_or("", |(_, rest)| rest);
                line += 1;
            }
            Some(Row {
                line,
                text: text.trim(),
                cells: record.iter().map(|cell| trimmed(cell).to_owned()).collect(),
            })
        });
        records.filter(|row| {
            row.cells
                .iter()
                .find(|cell| !cell.is_empty())
                .is_some_and(|cell| !cell.starts_with('#') || ERROR_CELL.is_match(cell))
        })
    }
}

/// Also drops the invisible marks that come along when text is pasted or files are joined, and
/// the apostrophe that keeps a spreadsheet from taking text for a formula.
fn trimmed(cell: &str) -> &str {
    let cell =
        cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}'));
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(cell)
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).comment(Some(b'#'));
    builder.from_reader(text.as_bytes())
}

/// The separator that splits the most rows into the same number of cells. The sniffer of `csv_nose`
/// will not do: it splits addresses at `/`, and a title above a short table misleads it.
fn likeliest_separator(text: &str) -> u8 {
    let rows_alike = |&separator: &u8| {
        let rows = reader(text, separator).into_byte_records().take(SAMPLE_ROWS).flatten();
        let mut widths: Vec<_> = rows.map(|row| row.len()).filter(|&width| width > 1).collect();
        widths.sort_unstable();
        widths.chunk_by(usize::eq).map(<[_]>::len).max()
    };
    SEPARATORS
        .into_iter()
        .filter(|separator| rows_alike(separator).is_some())
        .max_by_key(rows_alike)
        .unwrap_or(b',')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_know_their_lines_past_comments_gaps_and_cells_of_two_lines() {
        let sheet =
            Sheet::from_bytes(b"# \"note\r\n\r\na; b\r\n;\r\n\"c\r\nd\";e\r\n\r\nf;g\r\n# end").unwrap();
        let rows: Vec<_> = sheet.rows().map(|row| (row.line, row.cells.join("+"))).collect();
        assert_eq!(rows, [(3, "a+b".into()), (5, "c\nd+e".into()), (8, "f+g".into())]);
    }

    #[test]
    fn error_cell_is_no_comment_and_a_guarded_cell_loses_its_guard() {
        let sheet = Sheet::from_bytes(b"#N/A,'@a\n#REF!,'b\n#note,c\n").unwrap();
        assert_eq!(sheet.rows().map(|row| row.cells.join(" ")).collect::<Vec<_>>(), ["#N/A @a", "#REF! 'b"]);
    }

    #[test]
    fn quote_left_open_is_an_error_with_its_line() {
        let error = Sheet::from_bytes(b"a\n\"b\nc\nd\n").err().unwrap();
        assert!(error.to_string().starts_with("line 2 "), "{error}");
    }
}
