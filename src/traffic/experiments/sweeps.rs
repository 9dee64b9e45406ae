//! How accuracy goes with the number of CUMUL's points, and time with the size of the background.

use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

use super::background::{Quarry, Target};
use super::{Findings, Lab, Score, page_task};
use crate::traffic::features::{Cumul, Features, Table};

const POINTS: [u16; 8] = [10, 20, 40, 60, 80, 100, 150, 200];

#[derive(Debug, Serialize)]
pub struct AtPoints {
    pub points: u16,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Debug, Serialize)]
pub struct Timing {
    pub background: usize,
    pub threads: usize,
    pub seconds_per_page: f64,
}

/// The score given for the whole is that of `--points`, so that it is not chosen on the test folds.
pub(super) fn points(lab: &Lab) -> Result<(Score, Findings)> {
    let (options, (task, rows)) = (lab.options, page_task(lab.set, false)?);
    let splits = options.learner.splits(&task, rows);
    let counts: std::collections::BTreeSet<_> = POINTS.into_iter().chain([options.cumul.points]).collect();
    lab.progress.plan(counts.len() * splits.len());
    let at = |points: u16| {
        let table = Table::of(lab.set, options.scenario, Features::Cumul, Cumul { points, ..options.cumul })?;
        Ok(AtPoints { points, score: Score::of(&Lab { table, ..*lab }.validate(&task, &splits)?) })
    };
    let all: Vec<_> = counts.into_iter().map(at).collect::<Result<_>>()?;
    let asked = all.iter().filter(|at| at.points == options.cumul.points);
    Ok((Score::pooled(asked.map(|at| at.score)), Findings::Points(all)))
}

/// Times a page for each thread, so that all of them have work.
pub(super) fn cost(lab: &Lab) -> Result<(Score, Findings)> {
    let (background, most) = (lab.background(), rayon::current_num_threads());
    let quarries: Vec<_> =
        (0..most.min(lab.set.pages.len())).map(|page| Quarry::page(lab.set, page)).collect();
    let (sizes, pools) = (lab.sizes(background.len()), &[1, most][..most.min(2)]);
    lab.progress.plan(pools.len() * sizes.len() * quarries.len() * usize::from(lab.options.learner.folds));
    let (mut timings, mut targets) = (Vec::new(), Vec::new());
    for &threads in pools {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        for &size in &sizes {
            let start = Instant::now();
            targets = pool.install(|| lab.hunt(&quarries, &background[..size], false))?;
            let seconds_per_page = start.elapsed().as_secs_f64() / quarries.len() as f64;
            timings.push(Timing { background: size, threads, seconds_per_page });
        }
    }
    Ok((Score::pooled(targets.iter().map(Target::score)), Findings::Cost(timings)))
}
