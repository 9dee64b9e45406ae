//! What ships beside the binary: completions, man pages and the library's example.

use std::path::Path;

use assert_cmd::Command;

use crate::run::{Folder, SAMPLE, sample_sites, stdout};
use crate::support::trackhound;

#[test]
fn each_shells_completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = stdout(&trackhound().args(["completions", shell]).assert().success());
        assert!(["generate", "worker", "queue-creds"].iter().all(|word| script.contains(word)), "{shell}");
    }
    let script = stdout(&trackhound().args(["completions", "bash"]).assert());
    let typing =
        "COMP_WORDS=(trackhound gen); COMP_CWORD=1; _trackhound trackhound gen trackhound; echo $COMPREPLY";
    Command::new("bash").write_stdin(script + typing).assert().stdout("generate\n");
}

#[test]
fn completions_offer_no_option_that_the_command_refuses() {
    let script = |shell| stdout(&trackhound().args(["completions", shell]).assert().success());
    let offered = |command| {
        let typing = format!(
            "COMP_WORDS=(trackhound {command} --); COMP_CWORD=2; _trackhound trackhound -- {command}; echo ${{COMPREPLY[@]}}"
        );
        stdout(&Command::new("bash").write_stdin(script("bash") + &typing).assert().success())
    };
    assert!(offered("crawl").contains("--replay"));
    let worker = offered("worker");
    assert!(worker.contains("--allow-private") && worker.contains("--proxy") && !worker.contains("--replay"));
    let fish = script("fish");
    let mut worker = fish.lines().filter(|line| line.contains("using_subcommand worker")).peekable();
    assert!(worker.peek().is_some() && worker.all(|line| !line.contains("replay")));
}

#[test]
fn man_page_names_commands_whose_own_pages_have_their_options() {
    let page = stdout(&trackhound().arg("man").assert().success());
    assert!(page.contains(".TH trackhound 1") && page.contains(r"trackhound\-generate(1)"), "{page}");
    assert!(page.contains("trackhound generate sites.txt") && page.contains("exit status"), "{page}");
    let out = Folder::new("man");
    trackhound().args(["man", "--out", out.path()]).assert().success();
    assert_eq!(out.read("trackhound.1"), page);
    assert!(out.read("trackhound-generate.1").contains(r"\-\-previous"));
    assert!(out.read("trackhound-model-train.1").contains(r"\-\-only"));
}

#[test]
fn librarys_example_goes_from_sites_to_the_commands_rules() {
    let example = Path::new(env!("CARGO_BIN_EXE_trackhound")).with_file_name("examples/sites_to_rules");
    assert!(example.exists(), "run `cargo build --example sites_to_rules`, as a plain `cargo test` does");
    let (out, sites) = (Folder::new("example"), sample_sites());
    let mut command = Command::new(example);
    command.env("TEST_PROXY", SAMPLE.0.proxy()).arg(out.path()).args(sites.lines().skip(1));
    let printed = stdout(&command.assert().success());
    assert_eq!(printed.lines().filter(|line| line.starts_with('|')).collect::<Vec<_>>(), SAMPLE.1.rules());
    assert!(printed.contains("! fingerprinting, on 4 sites"), "{printed}");
}

#[test]
fn library_refuses_what_is_no_site_before_it_writes_anything() {
    let out = Folder::new("no-site").0.join("out");
    let error = trackhound::generate(&["a.test", "ftp://b.test"], &out, &<_>::default()).err().unwrap();
    assert!(error.to_string().starts_with("site 2 of the list has an unknown scheme") && !out.exists());
}
