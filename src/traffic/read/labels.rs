//! Which page each file is a load of: by its name, `PAGE-INSTANCE`, or by its folder, `[SITE/]PAGE/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Loaded;
use crate::archive::plain_name;
use crate::traffic::{Page, Sample, Set, Trace};

/// The folders whose traces are of pages that nobody monitors. We write the first.
pub const BACKGROUND: [&str; 3] = ["background", "unmonitored", "non-monitored"];

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Labels {
    /// Whichever fits the files
    #[default]
    Auto,
    /// PAGE-INSTANCE is a load of that page, and a bare number is background
    Names,
    /// Each folder is a page, perhaps inside its site's; one named background is that
    Folders,
}

#[derive(Debug, PartialEq)]
enum Label {
    Page(Page),
    /// With its site, if a folder tells that.
    Background(Option<String>),
    Missing(&'static str),
}

const COPY: &str = "it is a copy of another file of that name, and would be both learnt and tested";

pub(super) fn label(set: &mut Set, loaded: Vec<(PathBuf, Loaded)>, rule: Labels) {
    let files: Vec<_> = loaded.iter().map(|(file, loaded)| (&**file, loaded.is_capture)).collect();
    let (mut labels, doubt) = labels(&files, rule);
    set.notes.extend(doubt.map(String::from));
    for copy in copies(&loaded, &labels) {
        labels[copy] = Label::Missing(COPY);
    }
    let pages =
        labels.iter().filter_map(|label| if let Label::Page(page) = label { Some(page) } else { None });
    let pages: BTreeMap<_, _> = pages.map(|page| (natural(&page.name), page)).collect();
    set.pages = pages.into_values().cloned().collect();
    let places: BTreeMap<_, _> = set.pages.iter().map(|page| &page.name).zip(0..).collect();
    for ((file, Loaded { trace, .. }), label) in loaded.into_iter().zip(labels) {
        match label {
            Label::Page(Page { name, site }) => {
                set.samples.push(Sample { file, page: Some(places[&name]), site: Some(site), trace })
            }
            Label::Background(site) => set.samples.push(Sample { file, page: None, site, trace }),
            Label::Missing(why) => set.skipped.push((file, why.into())),
        }
    }
    set.samples.sort_by_cached_key(|sample| (sample.page.unwrap_or(usize::MAX), natural(stem(&sample.file))));
}

/// The files that repeat another's name, page and trace, as an archive does beside its unpacked folder.
fn copies(loaded: &[(PathBuf, Loaded)], labels: &[Label]) -> Vec<usize> {
    let page = |at: usize| match &labels[at] {
        Label::Page(page) => Some((Path::new(&page.name), at)),
        Label::Background(_) => Some((Path::new(""), at)),
        Label::Missing(_) => None,
    };
    let mut pages: Vec<_> = (0..labels.len()).filter_map(page).collect();
    // Where folders are the labels, the copy's page has the archive's name in front.
    pages.sort_by_key(|(page, _)| page.as_os_str().len());
    let (mut kept, mut copies) = (BTreeMap::<_, Vec<(&Path, &Trace)>>::new(), Vec::new());
    for (page, at) in pages {
        let (file, Loaded { trace, .. }) = &loaded[at];
        let alike = kept.entry((stem(file), page.file_name(), trace.packets.len())).or_default();
        if alike.iter().any(|&(first, other)| other == trace && page.ends_with(first)) {
            copies.push(at);
        } else {
            alike.push((page, trace));
        }
    }
    copies
}

/// `files` says of each whether it is a capture. A note comes too if the labels could be read two ways.
fn labels(files: &[(&Path, bool)], rule: Labels) -> (Vec<Label>, Option<&'static str>) {
    let paths: Vec<Vec<_>> = files.iter().map(|(file, _)| folders(file)).collect();
    let shared = paths.iter().map(|path| path.iter().zip(&paths[0]).take_while(|(a, b)| a == b).count());
    let shared = shared.min().unwrap_or(0);
    let is_background = |folder: &String| BACKGROUND.iter().any(|name| folder.eq_ignore_ascii_case(name));
    // The folder that holds everything counts only if it holds nothing but traces.
    let is_flat = paths.iter().all(|path| path.len() == shared);
    let own = |path: &[String]| path[shared.saturating_sub(is_flat.into())..].to_vec();
    let paths: Vec<_> = paths.iter().map(|path| own(path)).collect();
    let monitored = || files.iter().zip(&paths).filter(|(_, path)| !path.iter().any(is_background));
    let (by_name, doubt) = match rule {
        Labels::Auto => {
            names_are_labels(&monitored().map(|(&file, path)| (file, &path[..])).collect::<Vec<_>>())
        }
        _ => (rule == Labels::Names, None),
    };
    // Such as `monitored/`, beside the background's folder.
    let first = monitored().next().map_or(&[][..], |(_, path)| path);
    let wraps =
        |depth: usize| monitored().all(|(_, path)| path.len() > depth + 1 && path[depth] == first[depth]);
    let wrappers = (0..first.len()).take_while(|&depth| wraps(depth)).count();
    let background_sites: BTreeSet<_> =
        paths.iter().filter_map(|path| path.get(path.iter().position(is_background)? + 1)).collect();

    let label = |(&(file, _), path): (&(&Path, bool), &Vec<String>)| {
        if let Some(at) = path.iter().position(is_background) {
            return Label::Background(path.get(at + 1).cloned());
        }
        match (by_name, named_page(file), &path[wrappers..]) {
            (true, Some(page), _) => Label::Page(Page { name: page.into(), site: page.into() }),
            (true, None, _) if is_number(stem(file)) => Label::Background(None),
            (true, None, _) => Label::Missing("its name is neither PAGE-INSTANCE nor a number; see --labels"),
            (false, _, []) => Label::Missing("it lies in no page's folder; see --labels"),
            (false, _, [site] | [.., site, _]) => {
                // A lone site's folder wraps its pages too, and the background may name that site.
                let wrapper = path.iter().nth_back(1).filter(|folder| background_sites.contains(folder));
                Label::Page(Page { name: path[wrappers..].join("/"), site: wrapper.unwrap_or(site).clone() })
            }
        }
    };
    (files.iter().zip(&paths).map(label).collect(), doubt)
}

/// Whether the pages are in the files' names, and not in their folders'; and a note if either would do.
fn names_are_labels(files: &[((&Path, bool), &[String])]) -> (bool, Option<&'static str>) {
    let mut pages = BTreeMap::<_, BTreeSet<_>>::new();
    for &((file, _), path) in files {
        pages.entry(path).or_default().extend(named_page(file));
    }
    // Dates and times also come with hyphens.
    let is_plain = |page: &&str| {
        page.bytes().filter(u8::is_ascii_digit).count() < 6
            && !page.split('-').rev().take(2).all(|part| part != *page && is_number(part))
    };
    let mixes_pages = |pages: &BTreeSet<&str>| pages.len() > 1 && pages.iter().all(is_plain);
    let are_cells = files.iter().all(|((_, is_capture), _)| !is_capture);
    let all: BTreeSet<_> = pages.values().flatten().copied().collect();
    if pages.len() < 2 {
        let is_numbered = files.iter().any(|((file, _), _)| is_number(stem(file)));
        return (!all.is_empty() || are_cells && is_numbered, None);
    }
    let are_wangs = are_cells && mixes_pages(&all) && all.iter().all(|page| is_number(page));
    let is_mixed = pages.values().any(mixes_pages);
    if are_wangs || !is_mixed || pages.values().filter(|pages| !pages.is_empty()).count() < 2 {
        return (are_wangs || is_mixed, None);
    }
    // Such as `run-2-7` in every page's folder: the names only count, and start again in each.
    let words: BTreeSet<_> = all.iter().map(|page| page.replace(|c: char| c.is_ascii_digit(), "")).collect();
    let names: BTreeSet<_> = files.iter().map(|((file, _), _)| stem(file)).collect();
    if words.len() == 1 && names.len() < files.len() {
        (false, Some("Folders were taken for the pages; --labels names takes the files' names."))
    } else {
        (true, Some("The files' names were taken for the pages; --labels folders takes the folders."))
    }
}

fn folders(file: &Path) -> Vec<String> {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    file.parent().into_iter().flatten().map(|part| part.to_string_lossy().into()).collect()
}

/// A file's name without an ending such as `.pcap` or `.cell`.
fn stem(file: &Path) -> &str {
    let name = plain_name(file);
    let is_ending = |ending: &str| ending.bytes().all(|byte| byte.is_ascii_alphabetic());
    name.rsplit_once('.').filter(|(_, ending)| is_ending(ending)).map_or(name, |(stem, _)| stem)
}

fn named_page(file: &Path) -> Option<&str> {
    let (page, instance) = stem(file).rsplit_once('-')?;
    (!page.is_empty() && is_number(instance)).then_some(page)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A key by which `2` comes before `10`.
fn natural(text: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(files: &str) -> String {
        let files: Vec<_> = files.split(' ').map(|file| (Path::new(file), file.contains(".pcap"))).collect();
        let word = |label| match label {
            Label::Page(Page { name, site }) if name == site => name,
            Label::Page(Page { name, site }) => format!("{name}@{site}"),
            Label::Background(site) => format!("~{}", site.unwrap_or_default()),
            Label::Missing(_) => "?".into(),
        };
        labels(&files, Labels::Auto).0.into_iter().map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn labels_are_found_in_the_layouts_that_people_use() {
        for (files, expected) in [
            ("m.tar/batch/0-0 m.tar/batch/1-0.cell b.tar/batch/7", "0 1 ~"),
            ("d/0/0-0 d/1/1-0 d/rest/5", "0 1 ~"),
            ("d/cat/0 d/dog/0", "cat dog"),
            ("d/a.test-1.pcap d/b.test-1.pcap.gz d/9.pcap d/notes.pcap", "a.test b.test ~ ?"),
            ("d/cat/1.pcap d/dog/1.pcap d/stray.pcap", "cat dog ?"),
            ("d/cat/load-1.pcap d/cat/load-2.pcap d/dog/load-1.pcap", "cat cat dog"),
            ("d/cat/2026-01-02-1.pcap d/cat/2026-01-03-1.pcap d/dog/2026-01-02-1.pcap", "cat cat dog"),
            ("d/cat/14-02-33.pcap d/cat/14-03-10.pcap d/dog/14-05-01.pcap", "cat cat dog"),
            (
                "d/cat/run-1-1.pcap d/cat/run-2-1.pcap d/dog/run-1-1.pcap d/dog/run-2-1.pcap",
                "cat cat dog dog",
            ),
            ("d/mon/a-1.pcap d/mon/b-1.pcap d/tue/a-1.pcap d/tue/b-1.pcap", "a b a b"),
            ("d/train/0-0.pcap d/train/1-0.pcap d/test/0-1.pcap d/test/1-1.pcap", "0 1 0 1"),
            ("d/mon/0-0 d/mon/1-0 d/tue/0-0 d/tue/1-0", "0 1 0 1"),
            ("d/mon/cat-1.pcap d/mon/dog-1.pcap d/tue/cat-2.pcap", "cat dog cat"),
            ("d/monitored/cat/1.pcap d/monitored/dog/1.pcap d/Unmonitored/1.pcap", "cat dog ~"),
            ("d/a/index/0.pcap d/b/news/0.pcap d/background/a/x/0.pcap", "a/index@a b/news@b ~a"),
            ("d/a/index/0.pcap d/a/news/0.pcap d/background/a/x/0.pcap", "index@a news@a ~a"),
            ("background/d/cat/1.pcap background/d/dog/1.pcap", "cat dog"),
            ("d/cat/1.pcap d/cat/2.pcap", "cat cat"),
            ("d/cat/trace.txt", "cat"),
        ] {
            assert_eq!(told(files), expected, "{files}");
        }
    }
}
