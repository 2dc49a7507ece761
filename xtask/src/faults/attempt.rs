//! One run of a scenario's command under strace.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::scenarios::Scenario;
use super::trace::{self, Call};
use crate::scene::Scene;

/// A leading `?` marks a call that some architectures lack.
const CHANGES_THE_DISK: &str = "write,writev,pwrite64,pwritev,ftruncate,fsync,fdatasync,\
    ?rename,?renameat,renameat2,?link,linkat,?unlink,unlinkat,?mkdir,mkdirat,?rmdir";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    IoError,
    DiskFull,
    Kill,
}

impl Fault {
    pub(super) const ALL: [Self; 3] = [Self::IoError, Self::DiskFull, Self::Kill];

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
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: String,
    /// The live input that `export` had shown before the command ended.
    pub(super) acknowledged: String,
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
        let mut strace = Command::new("strace");
        strace.args(["-qq", "-y", "-s0", "-esignal=none", "-estatus=successful,failed,unfinished"]);
        strace.arg(format!("-etrace={CHANGES_THE_DISK}")).arg("-o").arg(&trace);
        match reach {
            Reach::MainThread => &mut strace,
            Reach::EveryThread => strace.arg("-f"),
            Reach::WriteAheadLog => strace.args(["-f", "-P"]).arg(scene.path("run/log.sqlite-wal")),
        };
        if let Some(Point { call, nth, fault }) = &point {
            strace.arg(format!("-einject={call}:{}:when={nth}", fault.in_strace()));
        }
        strace.arg(scene.evidence).args(scenario.command.split(' ')).current_dir(&scene.folder);
        strace.stdin(Stdio::piped()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);

        let mut child = strace.spawn().context("cannot run strace; is it installed?")?;
        let acknowledged = feed(scene, &mut child, scenario.live_input, &stderr);
        let status = child.wait()?;
        Ok(Self {
            point,
            killed: status.code().is_none(),
            succeeded: status.success(),
            calls: trace::parse(&fs::read_to_string(trace)?, &scene.folder),
            stdout: fs::read(stdout)?,
            stderr: fs::read_to_string(stderr)?,
            acknowledged: acknowledged?,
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

/// Sends each line once the one before is stored, so that each has a commit of its own.
fn feed(scene: &Scene<'_>, child: &mut Child, lines: &str, stderr: &Path) -> Result<String> {
    let mut input = child.stdin.take().context("the command has no input")?;
    let mut stored = String::new();
    let deadline = Instant::now() + Duration::from_secs(60);
    for line in lines.split_inclusive('\n') {
        if input.write_all(line.as_bytes()).is_err() {
            break;
        }
        let is_stored = || {
            let export = scene.run("export run")?.success();
            anyhow::Ok(export.is_ok_and(|bytes| bytes.ends_with(line.as_bytes())))
        };
        loop {
            std::thread::sleep(Duration::from_millis(40));
            if child.try_wait()?.is_some() || fs::metadata(stderr)?.len() > 0 {
                return Ok(stored);
            }
            if is_stored()? {
                break;
            }
            ensure!(Instant::now() < deadline, "{line:?} was neither stored nor refused");
        }
        stored.push_str(line);
    }
    Ok(stored)
}
