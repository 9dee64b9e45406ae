//! `trackhound traffic evaluate`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use trackhound::render::counted;
use trackhound::traffic::experiments::{self, Experiment, difference, evaluate};
use trackhound::traffic::report::write_evaluation;
use trackhound::traffic::{Classifier, Machine, Set};

use super::{Meter, Traces};
use crate::cli::output::{OutputArgs, emit, wrong_usage};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,
    /// A second set of the same pages, such as one recorded with a blocklist, to set beside the first
    #[arg(long, value_name = "PATH", num_args = 1..)]
    against: Vec<PathBuf>,
    #[command(flatten)]
    options: experiments::Options,
    #[command(flatten)]
    traces: Traces,
}

pub fn run(Args { output, against, mut options, traces }: Args) -> Result<()> {
    let Machine { classifier, .. } = options.machine;
    if options.machine.is_tuned() && classifier.is_some_and(|classifier| classifier != Classifier::Svm) {
        wrong_usage("--tuning, --cost, --gamma and --fine-grid are for --classifier svm");
    }
    if !against.is_empty()
        && !matches!(options.experiment, None | Some(Experiment::Closed | Experiment::Open))
    {
        wrong_usage("--against is for the closed and the open world");
    }
    let read = |paths| traces.read(paths, options.scenario.is_some());
    let mut set = read(&traces.paths)?;
    let mut second = (!against.is_empty()).then(|| read(&against)).transpose()?;
    if let Some(second) = &mut second {
        keep_shared(&mut set, second)?;
        if [&set, second].iter().any(|set| set.rows_of(None).is_empty()) {
            options.experiment.get_or_insert(Experiment::Closed);
        }
    }
    let meter = Meter::new();
    let mut evaluation = evaluate(&set, &options, &meter)?;
    if let Some(second) = second {
        evaluation.against = difference(&evaluation, evaluate(&second, &options, &meter)?);
    }
    drop(meter);
    emit(output.out.as_deref(), |out| Ok(write_evaluation(out, &evaluation, output.format())?))
}

/// Leaves both sets with the pages that both have, and as many loads of each: with fewer to learn from,
/// a page would seem harder to recognise.
fn keep_shared(first: &mut Set, second: &mut Set) -> Result<()> {
    let all = first.pages.len() + second.pages.len();
    first.keep_pages(|_, page| second.pages.iter().any(|other| other.name == page.name));
    second.keep_pages(|_, page| first.pages.iter().any(|other| other.name == page.name));
    ensure!(!first.pages.is_empty(), "the two sets have no page in common");
    if all > 2 * first.pages.len() {
        first
            .notes
            .push(format!("Pages left out because only one set has them: {}.", all - 2 * first.pages.len()));
    }
    let all = first.samples.len() + second.samples.len();
    first.keep_as_many_as(second);
    second.keep_as_many_as(first);
    let spare = all - first.samples.len() - second.samples.len();
    if spare > 0 {
        first.notes.push(format!("Loads left out so that both sets have as many of each page: {spare}."));
    }
    first.notes.extend(second.notes.iter().map(|note| format!("Second set: {note}")));
    if !second.skipped.is_empty() {
        first.notes.push(format!("Second set: skipped {}.", counted(second.skipped.len(), "file")));
    }
    Ok(())
}
