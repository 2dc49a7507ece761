//! Calling cargo.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::files;

/// Cargo with `args`, in the workspace.
pub(crate) fn command(args: &[&str]) -> Command {
    in_workspace(env!("CARGO"), args)
}

/// Cargo, or a program that may call it.
pub(crate) fn in_workspace(program: impl AsRef<OsStr>, args: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(program);
    command.current_dir(files::workspace_root()).args(args);
    // Without it, rustup heeds the `rust-toolchain` files that some dependencies ship.
    command.envs(option_env!("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN", name)));
    forget_own_package(&mut command);
    command
}

/// Cargo describes xtask in these. A build script that watches them would run again after each plain `cargo`.
fn forget_own_package(command: &mut Command) {
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|ours| name.to_string_lossy().starts_with(ours))
        {
            command.env_remove(name);
        }
    }
}

/// Runs a program that must succeed, and leaves its progress on the terminal.
pub(crate) fn output(command: &mut Command) -> Result<Vec<u8>> {
    let shown = shown(command);
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {shown}"))?;
    ensure!(output.status.success(), "{shown} ended with {}", output.status);
    Ok(output.stdout)
}

/// Like [`output`], for a program that prints JSON values.
pub(crate) fn json_output<T: DeserializeOwned>(command: &mut Command) -> Result<Vec<T>> {
    let values: Result<_, _> =
        serde_json::Deserializer::from_slice(&output(command)?).into_iter().collect();
    values.with_context(|| format!("cannot parse the output of {}", shown(command)))
}

/// Without the environment, which `Debug` would list.
fn shown(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub(crate) packages: Vec<Package>,
    pub(crate) target_directory: PathBuf,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) manifest_path: PathBuf,
    pub(crate) targets: Vec<Target>,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) features: std::collections::BTreeMap<String, Vec<String>>,
    /// Empty for a package that is not to be published.
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    #[serde(rename = "req")]
    pub(crate) versions: String,
}

#[derive(Deserialize)]
pub(crate) struct Target {
    kind: Vec<TargetKind>,
    pub(crate) name: String,
    #[serde(default, rename = "required-features")]
    pub(crate) required_features: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TargetKind {
    Lib,
    Bin,
    Example,
    Bench,
    #[serde(other)]
    Other,
}

/// A line of cargo's build log. Only those about a built program have all of these.
#[derive(Deserialize)]
pub(crate) struct Message {
    pub(crate) manifest_path: Option<PathBuf>,
    pub(crate) target: Option<Target>,
    pub(crate) executable: Option<PathBuf>,
}

impl Target {
    pub(crate) fn is(&self, kind: TargetKind) -> bool {
        self.kind.contains(&kind)
    }
}

impl Package {
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.manifest_path.with_file_name(name)
    }

    pub(crate) fn has(&self, kind: TargetKind) -> bool {
        self.targets.iter().any(|target| target.is(kind))
    }
}

/// The workspace, less the packages that are never published.
pub(crate) fn published() -> Result<Metadata> {
    let mut cargo = command(&["metadata", "--no-deps", "--format-version=1"]);
    let mut metadata: Metadata = json_output(&mut cargo)?.pop().context("cargo printed nothing")?;
    metadata.packages.retain(|package| package.publish.as_ref().is_none_or(|to| !to.is_empty()));
    Ok(metadata)
}

/// Runs a build, and tells what it made.
pub(crate) fn build(command: &mut Command) -> Result<Vec<Message>> {
    json_output(command.arg("--message-format=json-render-diagnostics"))
}

/// Builds the `evidence` command with the features that its tests turn on, so that nothing is built twice.
pub(crate) fn build_evidence() -> Result<PathBuf> {
    let built = build(&mut command(&["build", "--workspace", "--all-features", "--test=cli"]))?;
    let is_command = |it: &Message| it.target.as_ref().is_some_and(|it| it.is(TargetKind::Bin));
    built
        .into_iter()
        .find(is_command)
        .and_then(|it| it.executable)
        .context("cargo built no program")
}
