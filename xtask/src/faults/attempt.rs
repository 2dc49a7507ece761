//! One run of a scenario's command under strace.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::scenarios::Scenario;
use super::trace::{self, Call};
use crate::scene::Scene;

/// A leading `?` marks a call that some architectures lack.
const CHANGES_THE_DISK: &str = "openat,write,writev,pwrite64,pwritev,ftruncate,fsync,fdatasync,\
    ?rename,?renameat,renameat2,?link,linkat,?unlink,unlinkat,?mkdir,mkdirat,?rmdir";

/// A trace does not show what these copy. Where the system seems to lack them, Rust calls `write`.
const COPIES: &str = "copy_file_range,sendfile,splice";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    IoError,
    DiskFull,
    Kill,
}

impl Fault {
    fn in_strace(self) -> &'static str {
        match self {
            Self::IoError => "error=EIO",
            Self::DiskFull => "error=ENOSPC",
            Self::Kill => "signal=KILL",
        }
    }
}

/// Whose calls are counted. strace counts for each thread, so the thread that first makes its nth call
/// hides the nth call of every other.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    MainThread,
    EveryThread,
    /// The main thread writes little there, so this soon reaches the thread that commits.
    WriteAheadLog,
}

pub(super) struct Point {
    pub(super) call: String,
    pub(super) nth: usize,
    pub(super) fault: Fault,
}

pub(super) struct Attempt {
    point: Option<Point>,
    killed: bool,
    pub(super) succeeded: bool,
    pub(super) calls: Vec<Call>,
    pub(super) stderr: String,
    pub(super) told: Told,
}

/// What the user knew when the command ended.
pub(super) struct Told {
    pub(super) stdout: Vec<u8>,
    /// The live input that had been shown as stored.
    pub(super) acknowledged: String,
}

#[derive(Clone, Copy)]
pub(super) struct LiveInput {
    pub(super) lines: &'static str,
    /// What a user who asks is shown as stored so far.
    pub(super) stored: fn(&Scene<'_>) -> Result<String>,
}

impl Attempt {
    pub(super) fn make(
        scene: &Scene<'_>,
        scenario: &Scenario,
        reach: Reach,
        point: Option<Point>,
    ) -> Result<Self> {
        let [trace, stdout, stderr] =
            ["trace", "stdout", "stderr"].map(|name| scene.folder.with_file_name(name));
        let mut strace = scene.program("strace");
        strace.envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
        strace.args(["-qq", "-y", "-xx", "-esignal=none", "-estatus=successful,failed,unfinished"]);
        // What is written, and where, is wanted only from the run with no fault.
        let (bytes, seeks) = if point.is_some() { ("-s0", "") } else { ("-s16777216", ",lseek") };
        strace.arg(bytes).arg(format!("-etrace={CHANGES_THE_DISK},{COPIES}{seeks}"));
        // A command that we start is not ours.
        strace.args(["--detach-on=execve", "-o"]).arg(&trace);
        strace.arg(format!("-einject={COPIES}:error=ENOSYS"));
        match reach {
            Reach::MainThread => &mut strace,
            Reach::EveryThread => strace.arg("-f"),
            Reach::WriteAheadLog => strace.args(["-f", "-P"]).arg(scene.path("run/log.sqlite-wal")),
        };
        if let Some(Point { call, nth, fault }) = &point {
            strace.arg(format!("-einject={call}:{}:when={nth}", fault.in_strace()));
        }
        strace.arg(scene.evidence).args(scenario.command.split(' '));
        strace.stdin(Stdio::piped()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);

        let mut child = strace.spawn().context("cannot run strace; is it installed?")?;
        let acknowledged =
            scenario.live_input.map_or(Ok(String::new()), |it| it.feed(scene, &mut child, &stderr));
        drop(child.stdin.take());
        let status = child.wait()?;
        let mut calls = trace::parse(&fs::read_to_string(trace)?, &scene.folder);
        calls.retain(|call| !COPIES.split(',').any(|name| name == call.name));
        Ok(Self {
            point,
            killed: status.code().is_none(),
            succeeded: status.success(),
            calls,
            stderr: fs::read_to_string(stderr)?,
            told: Told { stdout: fs::read(stdout)?, acknowledged: acknowledged? },
        })
    }

    /// The fault and where it struck, if it did.
    pub(super) fn struck(&self) -> Option<(Fault, String)> {
        let Point { call, nth, fault } = self.point.as_ref()?;
        let struck = match fault {
            Fault::Kill => self.calls.iter().rfind(|it| self.killed && it.name == *call),
            _ => self.calls.iter().find(|it| it.is_injected),
        };
        Some((*fault, format!("{fault:?} at {call} {nth} of {:?}", struck?.paths)))
    }
}

impl LiveInput {
    /// Sends each line once the one before is stored, so that each has a commit of its own. It does not
    /// wait for a last line that has no line end.
    fn feed(self, scene: &Scene<'_>, child: &mut Child, stderr: &Path) -> Result<String> {
        let mut input = child.stdin.take().context("the command has no input")?;
        let mut stored = String::new();
        for line in self.lines.split_inclusive('\n') {
            if input.write_all(line.as_bytes()).is_err() || !line.ends_with('\n') {
                break;
            }
            // Asking costs as much as the command itself, so it is done less and less often.
            let (start, mut ask_after) = (Instant::now(), Duration::from_millis(70));
            loop {
                std::thread::sleep(Duration::from_millis(10));
                if child.try_wait()?.is_some() || fs::metadata(stderr)?.len() > 0 {
                    return Ok(stored);
                }
                if start.elapsed() > ask_after {
                    if (self.stored)(scene).is_ok_and(|text| text.ends_with(line)) {
                        break;
                    }
                    ensure!(ask_after.as_secs() < 60, "{line:?} was neither stored nor refused");
                    ask_after *= 2;
                }
            }
            stored.push_str(line);
        }
        Ok(stored)
    }
}
