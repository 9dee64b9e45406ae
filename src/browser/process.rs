//! The browser's operating-system process, and its temporary profile.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, pipe};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::cdp::Connection;

/// Holds the queue's `USER:PASSWORD` or token, which on the command line the machine's other users could
/// read. So could a page that took over its process, if the browser inherited it.
pub const QUEUE_LOGIN: &str = "TRACKHOUND_QUEUE_LOGIN";
/// Lines of the browser's standard error that are kept, to explain a failed start.
const LOG_LINES: usize = 40;

/// A full browser would refuse third-party cookies in every visit, since their profiles are private ones.
const PREFERENCES: &str = r#"{"profile":{"cookie_controls_mode":0}}"#;

/// A running browser. Dropping it ends the browser and removes the profile.
pub struct Process {
    child: Mutex<Child>,
    log: Arc<Mutex<Vec<String>>>,
    _profile: TempDir,
}

impl Process {
    pub fn start(program: &Path, flags: &[String], sandbox: bool) -> Result<(Self, Connection)> {
        let profile = new_profile().context("cannot make a temporary folder for the browser's profile")?;
        let (commands, to_browser) = pipe()?;
        let (from_browser, replies) = pipe()?;
        let (log_reader, log_writer) = pipe()?;
        let mut child = command(program, profile.path(), sandbox, (&commands, &replies))?;
        child.arg("--remote-debugging-pipe").arg(format!("--user-data-dir={}", profile.path().display()));
        child
            .env("TZ", time_zone())
            .env_remove(QUEUE_LOGIN)
            .args(flags)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log_writer);
        let child = child.spawn().with_context(|| format!("cannot start {program:?}"))?.into();

        let log = Arc::<Mutex<Vec<String>>>::default();
        let lines = log.clone();
        std::thread::spawn(move || {
            let mut reader = BufReader::new(log_reader);
            for line in (&mut reader).lines().map_while(Result::ok).take(LOG_LINES) {
                lines.lock().unwrap().push(line);
            }
            std::io::copy(&mut reader, &mut std::io::sink())
        });
        Ok((Self { child, log, _profile: profile }, Connection::new(from_browser, to_browser)))
    }

    /// The first lines that the browser wrote to standard error.
    pub fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    pub fn id(&self) -> u32 {
        self.child.lock().unwrap().id()
    }

    pub fn kill(&self) {
        #[cfg(unix)]
        let _ =
            nix::sys::signal::killpg(nix::unistd::Pid::from_raw(self.id() as i32), nix::sys::signal::SIGKILL);
        let _ = self.child.lock().unwrap().kill();
    }
}

fn new_profile() -> std::io::Result<TempDir> {
    let profile = tempfile::Builder::new().prefix("trackhound-").tempdir()?;
    let own = profile.path().join("Default");
    std::fs::create_dir(&own)?;
    std::fs::write(own.join("Preferences"), PREFERENCES)?;
    Ok(profile)
}

/// The browser's time zone. Few people live in "UTC", so a machine that does shows a place with the same clock.
pub fn time_zone() -> String {
    let zone = jiff::tz::TimeZone::system();
    zone.iana_name().filter(|name| !name.ends_with("UTC")).unwrap_or("Atlantic/Reykjavik").to_owned()
}

/// Keeps this thread, and all that it starts, from interrupting another as soon as it has a message.
/// The browser's processes pass each other thousands, which are cheaper to take several at a time.
pub fn schedule_in_batches() {
    #[cfg(target_os = "linux")]
    // SAFETY: zeroes are a valid `sched_attr`, and neither call goes past its size.
    unsafe {
        use nix::libc::{
            SCHED_BATCH, SCHED_OTHER, SYS_sched_getattr, SYS_sched_setattr, sched_attr, syscall,
        };
        /// In place of about 1.5 ms, from Linux 6.12 on. It stays well under what a page is given to become quiet.
        const TURN_NANOSECONDS: u64 = 4_000_000;
        let mut how: sched_attr = std::mem::zeroed();
        let is_known = syscall(SYS_sched_getattr, 0, &raw mut how, size_of::<sched_attr>(), 0) == 0;
        if is_known && how.sched_policy == SCHED_OTHER as u32 {
            (how.sched_policy, how.sched_runtime) = (SCHED_BATCH as u32, TURN_NANOSECONDS);
            syscall(SYS_sched_setattr, 0, &raw const how, 0);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.lock().unwrap().wait();
    }
}

#[cfg(unix)]
fn command(
    program: &Path,
    profile: &Path,
    sandbox: bool,
    pipes: (&PipeReader, &PipeWriter),
) -> Result<Command> {
    use std::os::unix::process::CommandExt;

    use command_fds::{CommandFdExt, FdMapping};
    use nix::unistd::{User, geteuid};

    // A shell outlives the browser to remove the profile, in case this process is killed outright.
    // Its own process group keeps Ctrl-C from reaching it first.
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", r#""$@"; exec /bin/rm -rf "$0" 3<&- 4>&-"#])
        .arg(profile)
        .arg(program)
        .process_group(0);
    command.env("TMPDIR", profile).fd_mappings(vec![
        FdMapping { parent_fd: pipes.0.try_clone()?.into(), child_fd: 3 },
        FdMapping { parent_fd: pipes.1.try_clone()?.into(), child_fd: 4 },
    ])?;
    // SAFETY: the closure only makes system calls, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            schedule_in_batches();
            Ok(())
        })
    };
    // Chromium's sandbox does not start for root.
    if sandbox && geteuid().is_root() {
        let user = User::from_name("nobody")?.context("there is no user `nobody` to run the browser as")?;
        // The folder goes last, so that the user cannot swap in a link meanwhile.
        for entry in walkdir::WalkDir::new(profile).contents_first(true) {
            nix::unistd::chown(entry?.path(), Some(user.uid), Some(user.gid))?;
        }
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw()).env("HOME", profile).current_dir("/");
    }
    Ok(command)
}

#[cfg(windows)]
fn command(program: &Path, _: &Path, _: bool, pipes: (&PipeReader, &PipeWriter)) -> Result<Command> {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

    let handles = [pipes.0.as_raw_handle(), pipes.1.as_raw_handle()];
    for handle in handles {
        // SAFETY: the handle is open for as long as `pipes` is borrowed.
        if unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) } == 0 {
            return Err(std::io::Error::last_os_error().into());
        }
    }
    let mut command = Command::new(program);
    command.arg(format!("--remote-debugging-io-pipes={},{}", handles[0] as usize, handles[1] as usize));
    Ok(command)
}
