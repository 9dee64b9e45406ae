//! The operating system's requests to stop.

use std::io;

/// Ctrl-C, and on Unix SIGTERM. From its making on, they no longer end the process.
pub struct Signals {
    #[cfg(unix)]
    kinds: [tokio::signal::unix::Signal; 2],
    #[cfg(windows)]
    kinds: [tokio::signal::windows::CtrlC; 1],
}

impl Signals {
    #[cfg(unix)]
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { kinds: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?] })
    }

    #[cfg(windows)]
    pub fn new() -> io::Result<Self> {
        Ok(Self { kinds: [tokio::signal::windows::ctrl_c()?] })
    }

    pub async fn next(&mut self) {
        futures_util::future::select_all(self.kinds.iter_mut().map(|kind| Box::pin(kind.recv()))).await;
    }
}
