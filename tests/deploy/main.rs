//! The product as it is deployed: the files that users keep, the cluster, and what ships beside the binary.

#[allow(dead_code, reason = "the browser's tests use the rest")]
#[path = "../browser/crawled.rs"]
mod crawled;
#[allow(dead_code, reason = "the list's tests use the rest")]
#[path = "../list/run.rs"]
mod run;
#[path = "../support/mod.rs"]
mod support;

mod cluster;
mod deaths;
mod formats;
mod logins;
mod scene;
mod shipped;
