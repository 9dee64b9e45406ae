//! `trackhound mix analyse`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use trackhound::mix::report::{Listing, write_analysis};
use trackhound::mix::{Analysis, Convergence, LinkKind, Method, Observation, Quality, Sampling, analyse};
use trackhound::render::thousands;

use super::{OutputArgs, RuleArgs, emit, wrong_usage};

#[derive(clap::Args)]
pub struct Args {
    /// The observation, as JSON or CSV; - for standard input
    file: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
    /// What a link joins
    #[arg(long, value_name = "KIND", value_enum, default_value_t)]
    links: LinkKind,
    /// Write this table in full, as text or CSV
    #[arg(long, value_name = "NAME", value_enum)]
    table: Option<Listing>,
    /// Weigh every hidden state of a small network, in place of sampling
    #[arg(long, conflicts_with_all = ["chains", "samples", "max_steps", "labelled"])]
    exact: bool,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    rules: RuleArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
struct SamplingArgs {
    /// Chains, each from a start of its own
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(2..=64))]
    chains: u8,
    /// Samples over all chains [default: from 500 for a large network to 20,000 for a small one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(100..=1_000_000))]
    samples: Option<u32>,
    /// Stop waiting for the chains to agree before so many steps
    #[arg(long, value_name = "N", default_value_t = Sampling::default().max_steps)]
    max_steps: u64,
    /// Sample each client's compliance as the published method does, in place of summing it out
    #[arg(long)]
    labelled: bool,
    /// The same seed gives the same results
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

pub fn run(args: Args) -> Result<()> {
    let real = |path: &PathBuf| path.canonicalize().ok();
    if real(&args.file).is_some_and(|file| Some(file) == args.output.out.as_ref().and_then(real)) {
        wrong_usage("--out would replace the observation");
    }
    // With huge pages every thread holds megabytes that it never uses, a third of a large analysis.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(true);
    let Observation { rules, transmissions } = Observation::read(&args.file)?;
    let observation = Observation { rules: args.rules.over(rules)?, transmissions };
    let SamplingArgs { chains, samples, max_steps, labelled, seed } = args.sampling;
    let sampling = Sampling {
        chains: chains.into(),
        samples: samples.map(|samples| samples as usize),
        max_steps,
        labelled,
        seed,
    };
    let method = if args.exact { Method::Exact } else { Method::Sampled(sampling) };
    let progress = |run: &Convergence| {
        let (steps, least) = (thousands(run.steps), thousands(run.least_effective_samples));
        eprintln!(
            "Sampling on: after {steps} steps R-hat is {:.3}, and the worst message has {least} effective samples.",
            run.r_hat
        );
    };
    let analysis = analyse(observation, &method, &progress)
        .with_context(|| format!("cannot analyse \"{}\"", args.file.display()))?;
    emit(args.output.out.as_deref(), |out| {
        Ok(write_analysis(out, &analysis, args.output.format(), args.links, args.table)?)
    })?;
    report_sampling(&analysis);
    Ok(())
}

/// Times vary from run to run, so they stay out of the results.
fn report_sampling(analysis: &Analysis) {
    let Quality::Sampled(run) = &analysis.quality else { return };
    let seconds = analysis.elapsed.as_secs_f64();
    eprintln!(
        "Sampled for {seconds:.2} s: {:.1} million steps and {} effective samples a second.",
        run.steps as f64 / seconds / 1e6,
        thousands((run.median_effective_samples / seconds).round())
    );
    if !run.converged {
        eprintln!("warning: {}\nhint: give a larger --max-steps", analysis.quality);
    }
}
