//! A forward proxy that answers for every host itself, and never connects to anything.
//!
//! The router sees each request under its full URL, however it arrived. Names under `.invalid`
//! are refused, as a real proxy refuses a name that does not resolve.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::http::{HeaderMap, Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use url::Url;

/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 0x16;

/// A request that reached the server.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: Method,
    /// With scheme, host and query. A WebSocket's is its `http` or `https` address.
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub struct Proxy {
    router: TowerToHyperService<Router>,
    tls: TlsAcceptor,
    latency: Duration,
    seen: Mutex<Vec<Seen>>,
}

impl Proxy {
    pub fn new(router: Router, latency: Duration) -> Result<Self> {
        Ok(Self {
            router: TowerToHyperService::new(router),
            tls: acceptor()?,
            latency,
            seen: Mutex::default(),
        })
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub async fn listen(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else { continue };
            stream.set_nodelay(true).ok();
            let proxy = self.clone();
            let service = service_fn(move |request| proxy.clone().forward(request));
            tokio::spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades(),
            );
        }
    }

    async fn forward(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
        let Some(authority) = request.uri().authority().cloned() else {
            return Ok((StatusCode::BAD_REQUEST, "this is a proxy: ask it for a full URL").into_response());
        };
        if authority.host().ends_with(".invalid") {
            return Ok(StatusCode::BAD_GATEWAY.into_response());
        }
        if request.method() == Method::CONNECT {
            tokio::spawn(self.tunnel(request, authority.to_string()));
            return Ok(StatusCode::OK.into_response());
        }
        self.answer(request, format!("http://{authority}")).await
    }

    async fn tunnel(self: Arc<Self>, connect: Request<Incoming>, authority: String) -> Result<()> {
        let mut stream = BufReader::new(TokioIo::new(hyper::upgrade::on(connect).await?));
        if stream.fill_buf().await?.first() == Some(&TLS_HANDSHAKE) {
            let stream = self.tls.accept(stream).await?;
            self.serve_origin(stream, format!("https://{authority}")).await;
        } else {
            self.serve_origin(stream, format!("http://{authority}")).await;
        }
        Ok(())
    }

    async fn serve_origin(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        origin: String,
    ) {
        let service = service_fn(move |request| self.clone().answer(request, origin.clone()));
        // Browsers hang up whenever they like.
        auto::Builder::new(TokioExecutor::new())
            .serve_connection_with_upgrades(TokioIo::new(stream), service)
            .await
            .ok();
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        origin: String,
    ) -> Result<Response, Infallible> {
        let (mut head, body) = request.into_parts();
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let Ok(url) = Url::parse(&format!("{origin}{path}")).map(String::from) else {
            return Ok(StatusCode::BAD_REQUEST.into_response());
        };
        head.uri = url.parse().unwrap_or(head.uri);
        let body = to_bytes(Body::new(body), usize::MAX).await.unwrap_or_default();
        let seen =
            Seen { method: head.method.clone(), url, headers: head.headers.clone(), body: body.clone() };
        self.seen.lock().unwrap().push(seen);
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        self.router.call(Request::from_parts(head, Body::from(body))).await
    }
}

fn acceptor() -> Result<TlsAcceptor> {
    let mut config = trackhound::net::self_signed()?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
