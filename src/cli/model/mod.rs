//! `trackhound model`

mod inspect;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use trackhound::detect::labels::Labelled;
use trackhound::detect::train;
use trackhound::pipeline::{self, LabelOptions};
use trackhound::render::{counted, thousands, write_atomically};
use trackhound::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Seed labels for a crawl from filter lists, as a CSV file to review in a spreadsheet
    Label {
        /// A folder that `crawl` or `import` filled
        dir: PathBuf,
        /// Filter lists that name trackers, in any format that `compare` reads
        #[arg(long, value_name = "LIST", required = true, num_args = 1..)]
        lists: Vec<PathBuf>,
        /// The file to write, compressed if it ends in .gz; its reviews are kept [default: DIR/labels.csv]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Train a model for `--model` from the built-in labels and your own
    Train {
        #[command(flatten)]
        labels: LabelOptions,
        /// The file to write
        #[arg(long, value_name = "FILE", default_value = "model.json")]
        out: PathBuf,
    },
    /// Compare the published method's seven classifiers and ours on labelled scripts
    Evaluate(inspect::Evaluate),
    /// Rank the bits of a script's vector by χ² and by Spearman's correlation
    Features(inspect::Features),
    /// Print and draw a model's tree
    Show(inspect::Show),
}

impl Command {
    pub fn run(self) -> Result<()> {
        let mut stdout = std::io::stdout();
        match self {
            Self::Evaluate(args) => args.run()?,
            Self::Features(args) => args.run()?,
            Self::Show(args) => args.run()?,
            Self::Label { dir, lists, out } => {
                let out = out.unwrap_or_else(|| dir.join("labels.csv"));
                let rows = pipeline::label(&Store::open(&dir)?, &lists, &out)?;
                writeln!(stdout, "Wrote {} to {out:?}.", described(&rows))?;
                eprintln!(
                    "Write tracker, harmless or unsure under `reviewed` where a label is wrong, then give the file to `trackhound model train`."
                );
            }
            Self::Train { labels, out } => {
                let is_input =
                    |file: &PathBuf| out.exists() && file.canonicalize().ok() == out.canonicalize().ok();
                ensure!(
                    !labels.files.iter().any(is_input),
                    "{out:?} holds labels; choose another file with --out"
                );
                let rows = labels.rows()?;
                eprintln!("Training on {}.", described(&rows));
                write_atomically(&out, train::train(&rows)?.to_json()?)?;
                writeln!(stdout, "Wrote the model to {out:?}; use it with --model.")?;
            }
        }
        Ok(())
    }
}

/// `12 rows (5 tracker, 6 harmless, 1 unsure; 2 reviewed)`
fn described(rows: &[Labelled]) -> String {
    let count = |label| thousands(rows.iter().filter(|row| row.is_tracker() == label).count() as u64);
    let reviewed = thousands(rows.iter().filter(|row| row.reviewed.is_some()).count() as u64);
    let (tracker, harmless, unsure) = (count(Some(true)), count(Some(false)), count(None));
    format!(
        "{} ({tracker} tracker, {harmless} harmless, {unsure} unsure; {reviewed} reviewed)",
        counted(rows.len(), "row")
    )
}
