//! Signals, pipes and file modes, as Unix has them. Elsewhere an interrupted recorder ends like a killed one.

use std::io::{self, PipeReader};
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::Duration;

pub(crate) use self::os::*;

/// A signal that asks us to stop.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stop {
    pub(crate) signal: i32,
    /// Typed at the terminal, which sends it to every process in the foreground group.
    #[cfg_attr(not(unix), allow(dead_code))]
    typed: bool,
}

impl Stop {
    /// Many agents take Ctrl-C to mean "cancel this turn", and go on.
    pub(crate) fn may_be_survived(self) -> bool {
        const SIGINT: i32 = 2;
        self.signal == SIGINT
    }
}

pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    // Elsewhere a folder cannot be opened.
    if cfg!(unix) { std::fs::File::open(folder)?.sync_all() } else { Ok(()) }
}

#[cfg(unix)]
mod os {
    use std::os::fd::AsFd;
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::ExitStatusExt;
    use std::sync::Arc;

    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
    use signal_hook::low_level::{emulate_default_handler, siginfo::Cause};

    use super::{Child, Duration, ExitStatus, Path, PipeReader, Stop, io};

    /// Makes a write past `ulimit -f` an error like a full disk, instead of death.
    pub(crate) fn survive_file_size_limit() -> io::Result<()> {
        signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
    }

    /// Calls `handle` with each request to stop, and with `None` when a child changes state. Once it
    /// returns false, signals have their usual effect again.
    pub(crate) fn watch_signals(
        handle: impl Fn(Option<Stop>) -> bool + Send + 'static,
    ) -> io::Result<()> {
        let hangup = (!runs_under_nohup()).then_some(SIGHUP);
        let mut signals = SignalsInfo::<WithOrigin>::new(
            [SIGINT, SIGTERM, SIGQUIT, SIGCHLD].into_iter().chain(hangup),
        )?;
        std::thread::Builder::new().name("signals".into()).spawn(move || {
            for origin in &mut signals {
                let typed = [SIGINT, SIGQUIT].contains(&origin.signal) && was_typed(origin.cause);
                let stop =
                    (origin.signal != SIGCHLD).then_some(Stop { signal: origin.signal, typed });
                if !handle(stop) {
                    let _ = emulate_default_handler(origin.signal);
                }
            }
        })?;
        Ok(())
    }

    /// Only Linux says that a signal came from the terminal. Elsewhere, one that reaches us in the
    /// foreground is taken to have.
    fn was_typed(cause: Cause) -> bool {
        let is_foreground = |terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp());
        match cfg!(target_os = "linux") {
            true => cause == Cause::Kernel,
            false => std::fs::File::open("/dev/tty").is_ok_and(is_foreground),
        }
    }

    /// A handler would undo `nohup` for the child too. Only Linux can be asked without unsafe code.
    fn runs_under_nohup() -> bool {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
        ignored.is_some_and(|mask| mask & 1 << (SIGHUP - 1) != 0)
    }

    /// The child must not have been waited for, or its id could be another process's by now.
    pub(crate) fn forward(stop: Stop, child: &Child) -> io::Result<()> {
        let pid = Pid::from_child(child);
        // Many agents take a second Ctrl-C to mean "quit at once".
        let already_has_it = stop.typed && getpgid(Some(pid)) == Ok(getpgrp());
        match Signal::from_named_raw(stop.signal) {
            Some(signal) if !already_has_it => Ok(kill_process(pid, signal)?),
            _ => Ok(()),
        }
    }

    pub(crate) fn killing_signal(status: ExitStatus) -> Option<i32> {
        status.signal()
    }

    /// Node.js drops what does not fit into the pipe when it exits. 1 MiB is what Linux allows anyone.
    pub(crate) fn widen_pipe(_pipe: &impl AsFd) {
        #[cfg(target_os = "linux")]
        if rustix::pipe::fcntl_getpipe_size(_pipe).is_ok_and(|size| size < 1 << 20) {
            let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 1 << 20);
        }
    }

    /// Whether a read would return at once, after waiting for that at most `patience`.
    pub(crate) fn is_readable(pipe: &PipeReader, patience: Duration) -> io::Result<bool> {
        let patience = patience.try_into().map_err(io::Error::other)?;
        Ok(poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&patience))? > 0)
    }

    /// How many bytes wait in the pipe, if some process can still write more.
    pub(crate) fn waiting_in_open_pipe(pipe: &PipeReader) -> io::Result<Option<u64>> {
        let mut state = [PollFd::new(pipe, PollFlags::IN)];
        poll(&mut state, Some(&Default::default()))?;
        let is_open = !state[0].revents().contains(PollFlags::HUP);
        Ok(is_open.then(|| rustix::io::ioctl_fionread(pipe)).transpose()?)
    }

    pub(crate) fn terminal_width() -> Option<usize> {
        let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
        (size.ws_col > 0).then_some(size.ws_col.into())
    }

    pub(crate) fn others_can_read(path: &Path) -> bool {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o044 != 0)
    }
}

#[cfg(not(unix))]
mod os {
    use super::{Child, Duration, ExitStatus, Path, PipeReader, Stop, io};

    pub(crate) fn survive_file_size_limit() -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn watch_signals(
        _: impl Fn(Option<Stop>) -> bool + Send + 'static,
    ) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn forward(_: Stop, _: &Child) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn killing_signal(_: ExitStatus) -> Option<i32> {
        None
    }

    pub(crate) fn widen_pipe<T>(_: &T) {}

    pub(crate) fn is_readable(_: &PipeReader, _: Duration) -> io::Result<bool> {
        Ok(true)
    }

    pub(crate) fn waiting_in_open_pipe(_: &PipeReader) -> io::Result<Option<u64>> {
        Ok(None)
    }

    pub(crate) fn terminal_width() -> Option<usize> {
        None
    }

    pub(crate) fn others_can_read(_: &Path) -> bool {
        false
    }
}
