//! `trackhound mix`, through the built binary and, for the many-network checks, the library.

mod analyse;
mod calibrate;
mod exactness;
mod page;
mod refusals;
mod simulate;

use assert_cmd::assert::Assert;
use serde_json::Value;

/// The worked example of Troncoso and Danezis's talk: three senders, three mixes, eight hidden states.
const EXAMPLE: &str = include_str!("example.csv");

/// Runs `trackhound mix` with arguments parted by spaces.
fn mix_in(folder: &std::path::Path, arguments: &str, input: impl Into<Vec<u8>>) -> Assert {
    let mut command = assert_cmd::cargo::cargo_bin_cmd!("trackhound");
    command.current_dir(folder).arg("mix").args(arguments.split(' ')).write_stdin(input).assert()
}

fn mix(arguments: &str, input: impl Into<Vec<u8>>) -> Assert {
    mix_in(&std::env::temp_dir(), arguments, input)
}

fn stdout(run: Assert) -> String {
    String::from_utf8(run.success().get_output().stdout.clone()).unwrap()
}

fn stderr(run: &Assert) -> String {
    String::from_utf8(run.get_output().stderr.clone()).unwrap()
}

fn json(run: Assert) -> Value {
    serde_json::from_str(&stdout(run)).unwrap()
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap()
}

fn number(value: &Value, key: &str) -> f64 {
    value[key].as_f64().unwrap()
}
