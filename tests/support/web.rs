//! The proxy behind a blocking handle, for plain `#[test]`s.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use super::proxy::{Proxy, Seen};

/// A web that is served on a free loopback port until it is dropped.
pub struct Web {
    address: SocketAddr,
    proxy: Arc<Proxy>,
    _runtime: Runtime,
}

impl Web {
    /// Answers for every host with `router`, whose handlers find the full URL in the request's `Uri`.
    pub fn serve(router: impl Into<Router>) -> Self {
        Self::serve_with_latency(router, Duration::ZERO)
    }

    /// Like [`Web::serve`], and holds back every response for `latency`.
    pub fn serve_with_latency(router: impl Into<Router>, latency: Duration) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("a runtime");
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).expect("a free port");
        let address = listener.local_addr().expect("the bound address");
        let proxy = Arc::new(Proxy::new(router.into(), latency).expect("a certificate"));
        runtime.spawn(proxy.clone().listen(listener));
        Self { address, proxy, _runtime: runtime }
    }

    /// The value for `--proxy`.
    pub fn proxy(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far, in order of arrival.
    pub fn seen(&self) -> Vec<Seen> {
        self.proxy.seen()
    }

    /// Whether any request's URL started with `prefix`.
    pub fn saw(&self, prefix: &str) -> bool {
        self.seen().iter().any(|request| request.url.starts_with(prefix))
    }
}
