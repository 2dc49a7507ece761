//! The programs in xtask/peers, which set our crates beside the published originals.

use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{cargo, files};

/// A package of the peer workspace, with the programs `<package>-bench` and `<package>-interop`.
pub(crate) struct Peer {
    pub(crate) package: &'static str,
    /// The crate of ours that it tries.
    pub(crate) ours: &'static str,
}

pub(crate) const PEERS: [Peer; 2] =
    [Peer { package: "packs", ours: "audit-pack" }, Peer { package: "logs", ours: "writer-log" }];

impl Peer {
    /// Builds and runs one of the programs. Arguments added to this go to the program.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut cargo = cargo::command(&["run", "--release", "--package", self.package, "--bin"]);
        cargo.current_dir(files::workspace_root().join("xtask/peers"));
        cargo.arg(format!("{}-{program}", self.package)).arg("--");
        cargo
    }
}

/// Runs every interop program, even after one has failed.
pub(crate) fn interop() -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    for peer in &PEERS {
        let status = peer.command("interop").status().context("cannot run cargo")?;
        if !status.success() {
            eprintln!("error: {}-interop ended with {status}", peer.package);
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
