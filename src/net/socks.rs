//! The server's side of RFC 1928 as Chromium speaks it: no authentication, and every host sent as a name.

use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// A port on 127.0.0.1. When this is dropped, the port and all its connections close.
pub struct Relay {
    port: u16,
    _serving: JoinSet<()>,
}

impl Relay {
    pub async fn start<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> io::Result<Self>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mut relay = Self { port: listener.local_addr()?.port(), _serving: JoinSet::new() };
        relay._serving.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((browser, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(serve(browser));
            }
        });
        Ok(relay)
    }

    pub fn port(&self) -> u16 {
        self.port
    }
}

/// The host and port that the browser wants. It then waits for [`reply`].
pub async fn destination(browser: &mut TcpStream) -> io::Result<(String, u16)> {
    const CONNECT_BY_NAME: [u8; 4] = [5, 1, 0, 3];
    browser.set_nodelay(true)?;
    browser.read_exact(&mut [0; 3]).await?;
    browser.write_all(&[5, 0]).await?;
    let mut command = [0; 4];
    browser.read_exact(&mut command).await?;
    if command != CONNECT_BY_NAME {
        return Err(ErrorKind::Unsupported.into());
    }
    let mut name = vec![0; browser.read_u8().await?.into()];
    browser.read_exact(&mut name).await?;
    let port = browser.read_u16().await?;
    let name = String::from_utf8_lossy(&name);
    Ok((if name.contains(':') { format!("[{name}]") } else { name.trim_end_matches('.').to_owned() }, port))
}

pub async fn reply(browser: &mut TcpStream, is_connected: bool) -> io::Result<()> {
    browser.write_all(&[5, u8::from(!is_connected), 0, 1, 0, 0, 0, 0, 0, 0]).await
}
