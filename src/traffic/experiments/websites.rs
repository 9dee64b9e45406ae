//! Telling sites apart, where each has many pages: the six published designs, and one without their leak.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::background::sites;
use super::{Findings, Lab, Score, page_task};
use crate::learn::Confusion;
use crate::traffic::learner::{Split, Task};
use crate::traffic::record::INDEX;

/// Further loads of the index page that design c trains on.
const EXTRA_LOADS: usize = 20;
/// The share of a site's pages that design f trains on.
const LEARNT_PAGES: f64 = 0.4;

#[derive(Debug, Serialize)]
pub struct Variant {
    pub design: char,
    pub description: &'static str,
    #[serde(flatten)]
    pub score: Score,
    pub sites: Vec<String>,
    pub confusion: Confusion,
}

pub(super) fn run(lab: &Lab) -> Result<(Score, Findings)> {
    let (set, learner) = (lab.set, &lab.options.learner);
    let (names, mut sites): (Vec<_>, Vec<_>) =
        sites(set).into_iter().filter(|(_, pages)| pages.len() >= 3).unzip();
    ensure!(
        sites.len() >= 2,
        "this experiment needs two sites with three pages each, in folders SITE/PAGE/; `traffic record --pages N` makes such a set"
    );
    let mut site_of = vec![0; set.pages.len() + 1];
    for (site, pages) in sites.iter_mut().enumerate() {
        pages.sort_by_key(|&page| set.pages[page].name.rsplit('/').next() != Some(INDEX));
        pages.iter().for_each(|&page| site_of[page] = site);
    }
    let (by_page, _) = page_task(set, false)?;
    let by_site = Task {
        classes: by_page.classes.iter().map(|&page| site_of[page]).collect(),
        class_count: sites.len(),
    };
    let loads = |page: &usize| set.rows_of(Some(*page));
    let gather = |rows: &dyn Fn(&[usize]) -> Vec<usize>| {
        sites.iter().flat_map(|pages| rows(pages)).collect::<Vec<_>>()
    };
    let all_loads = |pages: &[usize]| pages.iter().flat_map(loads).collect();
    let learnt = |pages: &[usize]| 1 + ((pages.len() - 1) as f64 * LEARNT_PAGES).round() as usize;

    let index = gather(&|pages| loads(&pages[0]).take(pages.len()).collect());
    let once =
        learner.splits(&by_site, gather(&|pages| pages.iter().map(|page| loads(page).start).collect()));
    let extra = gather(&|pages| loads(&pages[0]).skip(1).take(EXTRA_LOADS).collect());
    let helped = once
        .iter()
        .map(|split| Split { train: [&split.train[..], &extra].concat(), ..split.clone() })
        .collect();
    let subpages = gather(&|pages| all_loads(&pages[1..]));
    let mixed = learner.splits(&by_page, subpages.clone());
    let apart = Split {
        train: gather(&|pages| all_loads(&pages[1..learnt(pages)])),
        test: gather(&|pages| all_loads(&pages[learnt(pages)..])),
    };
    let page_folds = gather(&|pages| {
        let folds = (0..usize::from(learner.folds)).cycle();
        pages[1..].iter().zip(folds).flat_map(|(page, fold)| loads(page).map(move |_| fold)).collect()
    });
    let designs = [
        ('a', "the index page alone, as many loads as the site has pages", learner.splits(&by_site, index)),
        ('b', "every page once", once),
        ('c', "every page once, and more index loads in training", helped),
        ('d', "every load of the other pages, a class for each site", mixed.clone()),
        ('e', "those loads, a class for each page; any of the right site counts", mixed),
        ('f', "those loads, learning from 40% of the pages and testing on the rest", vec![apart]),
        ('g', "those loads, in folds that keep each page together", Split::each(&subpages, &page_folds)),
    ];
    lab.progress.plan(designs.iter().map(|design| design.2.len()).sum());
    let mut variants = Vec::new();
    for (design, description, splits) in designs {
        let site = |class: usize| if design == 'e' { site_of[class] } else { class };
        let scored = lab.validate(if design == 'e' { &by_page } else { &by_site }, &splits)?;
        let pairs = scored.pairs.iter().map(|(truth, guess)| (site(*truth), site(guess.class)));
        let score = Score::new(pairs.clone().filter(|(truth, said)| truth == said).count(), pairs.len());
        let (confusion, sites) =
            (Confusion::of(names.len(), pairs), names.iter().map(|&name| name.into()).collect());
        variants.push(Variant { design, description, score, sites, confusion });
    }
    Ok((variants[variants.len() - 1].score, Findings::Websites(variants)))
}
