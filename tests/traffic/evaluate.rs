//! The experiments, on cell files whose answer is known.

use std::fs::File;

use crate::made::{cell_set, cells, write};
use crate::{complaint, json, numbers, support, text, traffic};

#[test]
fn every_classifier_tells_different_pages_apart_and_scores_each_trace_once() {
    let folder = cell_set(4, 10, 0);
    for (options, classifier) in
        [("", "rank-svm"), (" --features cumul", "svm"), (" --features k-fp", "extra-trees")]
    {
        let result = json(&folder, &format!("evaluate batch{options}"));
        assert_eq!((&result["classifier"], &result["experiment"]), (&classifier.into(), &"closed".into()));
        assert_eq!((&result["accuracy"], &result["traces"]), (&1.0.into(), &40.into()), "{classifier}");
        assert_eq!(result["confusion"][2], serde_json::json!([0, 0, 10, 0]));
    }
}

#[test]
fn labels_that_mean_nothing_score_near_chance() {
    let folder = tempfile::tempdir().unwrap();
    (0..80).for_each(|at| write(folder.path().join(format!("{}-{at}", at % 4)), cells(at, 0)));
    for command in
        ["evaluate .", "evaluate . --features cumul", "select . --scenario tor --no-comparison --trees 20"]
    {
        let accuracy = json(&folder, &format!("{command} --folds 4"))["accuracy"].as_f64().unwrap();
        assert!(accuracy < 0.42, "{command}: {accuracy}");
    }
}

#[test]
fn archive_and_folder_give_the_same_bytes_on_any_number_of_threads() {
    let folder = cell_set(3, 6, 30);
    let mut archive = tar::Builder::new(liblzma::write::XzEncoder::new(
        File::create(folder.path().join("set.tar.xz")).unwrap(),
        1,
    ));
    archive.append_dir_all("batch", folder.path().join("batch")).unwrap();
    archive.into_inner().unwrap().finish().unwrap();
    for features in ["profile", "cumul", "catalogue"] {
        let run = |path, threads| {
            let mut command = support::trackhound();
            command
                .current_dir(&folder)
                .env("RAYON_NUM_THREADS", threads)
                .args(["traffic", "evaluate", path]);
            text(command.args(["--features", features, "--folds=3", "--shuffle", "--format=json"]).assert())
        };
        assert_eq!(run("batch", "1"), run("set.tar.xz", "5"));
    }
}

#[test]
fn background_makes_the_world_open_and_a_twin_page_counts_two_ways() {
    let folder = cell_set(2, 10, 40);
    (0..10).for_each(|load| write(folder.path().join(format!("batch/twin-{load}")), cells(0, 50 + load)));
    let result = json(&folder, "evaluate batch --folds 5");
    let open = &result["open_world"];
    assert_eq!(
        (&result["traces"], &open["two_class"]["tpr"], &open["fp"]),
        (&70.into(), &1.0.into(), &0.into())
    );
    assert!(open["wrong"].as_u64() > Some(3) && open["multi_class"]["fpr"].as_f64() > Some(0.05), "{open}");
    assert_eq!(
        json(&folder, "evaluate batch --experiment closed --features cumul --instances 4")["traces"],
        12
    );
}

#[test]
fn search_stays_on_the_grid_and_says_how_it_was_made() {
    let folder = cell_set(3, 6, 0);
    let nested = json(&folder, "evaluate batch --features cumul --folds 3");
    assert_eq!(
        (&nested["tuning"], numbers(&nested["parameters"], "cost")),
        (&"nested".into(), vec![2048.0; 3])
    );
    assert_eq!(numbers(&nested["parameters"], "gamma"), [0.125; 3]);
    let fixed = json(&folder, "evaluate batch --features cumul --folds 3 --gamma 0.3");
    assert_eq!((&fixed["tuning"], numbers(&fixed["parameters"], "gamma")), (&"fixed".into(), vec![0.3; 3]));
    assert!(
        text(traffic(&folder, "evaluate batch --features cumul --tuning best-of-grid")).contains("flatters")
    );
}

#[test]
fn pages_of_the_same_site_cost_precision_until_they_are_filtered_out() {
    let folder = tempfile::tempdir().unwrap();
    let put = |name: String, page, load| write(folder.path().join(name), cells(page, load));
    for at in 0..12 {
        put(format!("shop/{at}"), 1, at);
        put(format!("news/{at}"), 2, at);
        put(format!("background/shop/{at}"), 1, 100 + at);
        (0..3).for_each(|more| put(format!("background/other{at}/{more}"), 100 + at * 3 + more, 0));
    }
    let result = json(&folder, "evaluate . --experiment one-page --backgrounds 20,99 --folds 4");
    let all = &result["backgrounds"];
    assert_eq!(numbers(all, "background"), [20.0, 48.0, 20.0, 48.0]);
    let (unfiltered, filtered) =
        (numbers(&all[1]["targets"], "precision"), numbers(&all[3]["targets"], "precision"));
    assert!(unfiltered[0] == 1.0 && unfiltered[1] < 0.8 && filtered == [1.0, 1.0], "{all}");
    assert_eq!(numbers(&all[3]["targets"], "tn"), [48.0, 36.0]);

    let alarms = &json(&folder, "evaluate . --experiment fixed-background")["false_alarms"];
    assert_eq!((&alarms["trained_on"], &alarms["backgrounds"]), (&16.into(), &[8, 16, 32].into()));
    assert!(alarms["pages"][0][1][2] == 0 && alarms["pages"][1][1][2].as_u64() > Some(0), "{alarms}");
    let cost = json(&folder, "evaluate . --experiment cost --backgrounds 10,20 --tuning fixed");
    assert_eq!(numbers(&cost["cost"], "background")[..2], [10.0, 20.0]);
}

#[test]
fn sites_whose_pages_share_nothing_are_known_only_by_pages_already_seen() {
    let folder = tempfile::tempdir().unwrap();
    for page in 0..24 {
        let name = if page < 4 { "index".into() } else { format!("a{page}") };
        (0..4).for_each(|load| {
            write(folder.path().join(format!("site{}/{name}/{load}", page % 4)), cells(page, load))
        });
    }
    let designs =
        &json(&folder, "evaluate . --experiment websites --features cumul --gamma 0.1 --folds 4")["websites"];
    assert_eq!(numbers(designs, "traces"), [16.0, 24.0, 24.0, 80.0, 80.0, 48.0, 80.0]);
    let [a, b, _, d, e, f, g] = numbers(designs, "accuracy")[..] else { panic!("seven designs") };
    assert!(a.min(d).min(e) > 0.95 && b.max(f).max(g) < 0.6, "{designs}");
}

#[test]
fn sweep_tries_10_to_200_points() {
    let (folder, command) = (cell_set(2, 4, 0), "evaluate batch --experiment points --gamma 0.1");
    assert!(text(traffic(&folder, command)).contains("right with 100 points: 8 of 8"));
    let result = json(&folder, command);
    assert_eq!(numbers(&result["points"], "points"), [10.0, 20.0, 40.0, 60.0, 80.0, 100.0, 150.0, 200.0]);
}

#[test]
fn options_of_cumul_ask_for_its_features() {
    assert_eq!(json(&cell_set(2, 4, 0), "evaluate batch --points 50 --gamma 0.1")["features"], "cumul");
}

#[test]
fn outliers_go_only_on_request_and_are_counted() {
    let folder = cell_set(2, 9, 0);
    write(folder.path().join("batch/0-9"), "0\t1\n");
    assert_eq!(json(&folder, "evaluate batch --features cumul")["traces"], 19);
    let cleaned = json(&folder, "evaluate batch --features cumul --remove-outliers");
    let removed = cleaned["outliers_removed"].as_u64().unwrap();
    assert!(removed >= 1 && cleaned["traces"] == 19 - removed && cleaned["accuracy"] == 1.0);
}

#[test]
fn second_set_in_which_pages_look_alike_is_harder() {
    let folder = cell_set(5, 6, 0);
    (0..36).for_each(|at| write(folder.path().join(format!("padded/{}-{at}", at % 6)), cells(0, at)));
    let said = text(traffic(&folder, "evaluate batch --against padded --features cumul"));
    assert!(said.contains("harder to recognise") && said.contains("only one set has them: 1."), "{said}");
}

#[test]
fn second_set_with_fewer_loads_is_compared_on_as_many_and_shown_beside_the_first() {
    let folder = cell_set(3, 8, 12);
    (0..9).for_each(|at| {
        write(folder.path().join(format!("few/{}-{}", at % 3, at / 3)), cells(at % 3, at / 3))
    });
    (0..6).for_each(|at| write(folder.path().join(format!("few/{at}")), cells(1000 + at, 0)));
    write(folder.path().join("few/0-9"), "");
    let command = "evaluate batch --against few --features cumul --gamma 1";
    let result = json(&folder, command);
    assert_eq!((&result["traces"], &result["against"]["change"]["mean"]), (&15.into(), &0.0.into()));
    let page = text(traffic(&folder, &format!("{command} --format html")));
    for part in ["as many of each page: 21.", "two-class, second set", "Second set: skipped 1 file"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn copies_of_a_file_are_scored_once_but_loads_that_only_look_alike_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    for (page, load) in (0..8).map(|at| (at % 2, at / 2)) {
        for file in [
            format!("names/batch/{page}-{load}"),
            format!("names/again/batch/{page}-{load}"),
            format!("folders/set/p{page}/{load}"),
            format!("folders/again/set/p{page}/{load}"),
        ] {
            write(folder.path().join(file), cells(page, load));
        }
        write(folder.path().join(format!("padded/site{page}/index/{load}")), cells(0, 0));
    }
    for (set, copies) in [("names", 8), ("folders", 8), ("padded", 0)] {
        let result = json(&folder, &format!("evaluate {set} --features cumul --gamma 1"));
        assert_eq!((&result["traces"], &result["monitored_pages"]), (&8.into(), &2.into()), "{set}");
        assert_eq!(result["skipped"].as_array().unwrap().len(), copies, "{set}");
    }
}

#[test]
fn labels_that_can_be_read_two_ways_come_with_a_note() {
    let folder = tempfile::tempdir().unwrap();
    (0..12)
        .for_each(|at| write(folder.path().join(format!("p{}/run-{}-1", at % 2, at / 2)), cells(at % 2, at)));
    let said = text(traffic(&folder, "evaluate . --features cumul --gamma 0.1"));
    assert!(said.contains("12 traces of 2 pages") && said.contains("--labels names"), "{said}");
}

#[cfg(unix)]
#[test]
fn page_names_stay_text_in_every_report() {
    let folder = cell_set(1, 4, 8);
    (0..4).for_each(|load| {
        write(folder.path().join(format!("batch/<img src=x>\x1b[2J-{load}")), cells(9, load))
    });
    for command in
        ["evaluate batch --features cumul", "evaluate batch --experiment one-page --gamma 1", "plot batch"]
    {
        let page = text(traffic(&folder, &format!("{command} --format html")));
        assert!(page.contains("&#60;img src=x") && !page.contains("<img src=x") && page.contains("<svg"));
    }
    let table = text(traffic(&folder, "evaluate batch --features cumul"));
    assert!(table.contains("lower bound") && !table.contains('\x1b'));
}

#[test]
fn what_cannot_be_done_is_refused_with_the_cause() {
    let folder = cell_set(2, 3, 0);
    for (arguments, status, cause) in [
        ("evaluate batch --scenario vpn", 1, "lack the packet sizes"),
        ("evaluate batch --features t", 1, "needs addresses"),
        ("evaluate batch --experiment open", 1, "needs background traces"),
        ("evaluate batch --experiment websites", 1, "SITE/PAGE/"),
        ("evaluate batch --pages 1", 1, "\"0\" alone"),
        ("evaluate batch --instances 1", 1, "each page has one load"),
        ("evaluate batch --page cat", 1, "no page \"cat\""),
        ("evaluate missing", 1, "missing"),
        ("evaluate batch --classifier extra-trees --gamma 2", 2, "for --classifier svm"),
        ("evaluate batch --folds 1", 2, "--folds"),
        ("extract batch --format wang --out batch", 1, "not empty"),
    ] {
        assert!(complaint(&folder, arguments, status).contains(cause), "{arguments}");
    }
}
