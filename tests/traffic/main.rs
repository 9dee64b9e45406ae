//! `trackhound traffic`, through the built binary, on traces that the tests make.

#[path = "../support/mod.rs"]
mod support;

mod captures;
mod evaluate;
mod made;
mod record;
mod select;

use std::path::Path;

use assert_cmd::assert::Assert;
use serde_json::Value;

/// Runs `trackhound traffic` in `folder`, with arguments parted by spaces.
fn traffic(folder: &(impl AsRef<Path> + ?Sized), arguments: &str) -> Assert {
    support::trackhound().current_dir(folder).arg("traffic").args(arguments.split(' ')).assert()
}

fn text(run: Assert) -> String {
    String::from_utf8_lossy(&run.success().get_output().stdout).into()
}

fn json(folder: &(impl AsRef<Path> + ?Sized), arguments: &str) -> Value {
    serde_json::from_str(&text(traffic(folder, &format!("{arguments} --format json")))).unwrap()
}

/// What a run says on standard error, which must end with `status`.
fn complaint(folder: &(impl AsRef<Path> + ?Sized), arguments: &str, status: i32) -> String {
    String::from_utf8_lossy(&traffic(folder, arguments).code(status).get_output().stderr).into()
}

/// The values under `key` in a list of objects, as numbers.
fn numbers(list: &Value, key: &str) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|item| item[key].as_f64().unwrap()).collect()
}
