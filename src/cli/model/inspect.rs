//! `trackhound model evaluate`, `features` and `show`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use trackhound::detect::evaluate::{self, Grouping};
use trackhound::detect::train::Vector;
use trackhound::detect::{Method, Model};
use trackhound::pipeline::{LabelOptions, read_model};
use trackhound::render::write_atomically;
use trackhound::report::model::{self, Shown};

#[derive(clap::Args)]
struct Output {
    /// How to print the result; html has the plots too
    #[arg(long, short, value_enum, default_value_t, ignore_case = true, value_name = "NAME")]
    format: Format,
    /// Also draw the main plot, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Html,
}

impl Output {
    fn print(self, shown: Shown, value: &impl serde::Serialize) -> Result<()> {
        self.plot.iter().try_for_each(|path| write_atomically(path, &shown.plot))?;
        let output = match self.format {
            Format::Text => shown.text,
            Format::Json => serde_json::to_string_pretty(value)? + "\n",
            Format::Html => shown.page.render(),
        };
        Ok(std::io::stdout().write_all(output.as_bytes())?)
    }
}

#[derive(clap::Args)]
pub struct Evaluate {
    #[command(flatten)]
    labels: LabelOptions,
    /// Labels to test on [default: a sixth of the sites, set aside]
    #[arg(long, value_name = "LABELS")]
    test: Option<PathBuf>,
    /// What a fold keeps together
    #[arg(long, value_enum, default_value_t, value_name = "UNIT")]
    group_by: Grouping,
    /// How many folds
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=50))]
    folds: u8,
    #[command(flatten)]
    output: Output,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        let test = self
            .test
            .map(|file| LabelOptions { files: vec![file], only: true, ..LabelOptions::default() }.rows());
        let starting = |trial: &str| eprintln!("Evaluating on the {trial}...");
        let trials = evaluate::evaluate(
            self.labels.rows()?,
            test.transpose()?,
            self.group_by,
            self.folds.into(),
            starting,
        )?;
        self.output.print(model::evaluation(&trials), &trials)
    }
}

#[derive(clap::Args)]
pub struct Features {
    #[command(flatten)]
    labels: LabelOptions,
    /// Whose vector to rank: ours, or the published method's API bits
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    #[command(flatten)]
    output: Output,
}

impl Features {
    pub fn run(self) -> Result<()> {
        let vector = if self.method == Method::Full { Vector::Full } else { Vector::Apis };
        let features = evaluate::features(&self.labels.rows()?, vector)?;
        self.output.print(model::features(&features), &features)
    }
}

#[derive(clap::Args)]
pub struct Show {
    /// A model from `trackhound model train` [default: the one built in]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Whose tree to show
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    #[command(flatten)]
    output: Output,
}

impl Show {
    pub fn run(self) -> Result<()> {
        let model = self.model.as_deref().map_or_else(Model::shipped, read_model)?;
        let (tree, influence) = match self.method {
            Method::Full => (&model.scripts, model.request_influence()),
            Method::Published => (&model.published, Vec::new()),
        };
        self.output.print(model::tree(tree, &influence), tree)
    }
}
