//! Packages every crate, and uses the packages from outside the checkout as a new user would.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, Package, TargetKind};
use crate::cases::{Cases, conclude};
use crate::files;
use crate::scene::Scene;

const COMMAND: &str = "evidence-cli";

/// A folder far from the checkout, in which the packages are unpacked.
struct Outside<'a> {
    root: PathBuf,
    packages: &'a [Package],
}

pub(crate) fn run() -> Result<ExitCode> {
    let metadata = cargo::published()?;
    // What follows builds every package, so cargo need not.
    let mut package = cargo::command(&["package", "--quiet", "--no-verify", "--allow-dirty"]);
    cargo::output(package.args(metadata.packages.iter().map(|it| format!("-p={}", it.name))))?;

    let scratch = tempfile::tempdir()?;
    let outside = Outside { root: scratch.path().to_owned(), packages: &metadata.packages };
    for package in outside.packages {
        let archive = metadata.target_directory.join(format!("package/{}.crate", stem(package)));
        cargo::output(Command::new("tar").arg("-xzf").arg(archive).current_dir(&outside.root))?;
    }

    let mut cases = Cases::default();
    for package in outside.packages {
        cases.check("has its front page and licences", &package.name, || {
            let read = |name| files::read(&outside.unpacked(package).join(name)).map(drop);
            ["README.md", "LICENSE-MIT", "LICENSE-APACHE"].into_iter().try_for_each(read)
        });
        if package.has(TargetKind::Lib) {
            cases.check("a program uses it alone", &package.name, || outside.use_alone(package));
        }
    }
    cases.check("the command installs and works", "from its package", || {
        let command =
            outside.packages.iter().find(|it| it.name == COMMAND).context("no command")?;
        let mut install = outside.cargo_with_packages("install", command);
        outside.install(install.arg("--path").arg(outside.unpacked(command)), "from-package")
    });
    cases.check("the command installs and works", "from git, as last committed", || {
        let url = format!("file://{}", files::workspace_root().display());
        let mut install = outside.cargo("install");
        outside.install(install.args(["--locked", "--git", &url, COMMAND]), "from-git")
    });
    cases.print("package");
    Ok(conclude(cases.passed(), cases.failed()))
}

fn stem(package: &Package) -> String {
    format!("{}-{}", package.name, package.version)
}

impl Outside<'_> {
    fn unpacked(&self, package: &Package) -> PathBuf {
        self.root.join(stem(package))
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = cargo::command(&[subcommand, "--quiet"]);
        cargo.current_dir(&self.root).env("CARGO_TARGET_DIR", self.root.join("target"));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").stdin(Stdio::null());
        cargo
    }

    /// Cargo that finds our packages, as far as `user` needs them, as if they had been published.
    fn cargo_with_packages(&self, subcommand: &str, user: &Package) -> Command {
        let mut cargo = self.cargo(subcommand);
        let is_needed = |it: &&Package| user.dependencies.iter().any(|need| need.name == it.name);
        for package in self.packages.iter().filter(is_needed) {
            let path = self.unpacked(package);
            cargo.arg(format!("--config=patch.crates-io.{}.path={path:?}", package.name));
        }
        cargo
    }

    /// Makes the package's first example a program of its own, with no other crate of ours, and runs it.
    fn use_alone(&self, package: &Package) -> Result<()> {
        let example = package.targets.iter().find(|it| it.is(TargetKind::Example));
        let example = example.context("it has no example")?;
        let (unpacked, program) = (self.unpacked(package), self.root.join("program"));
        if program.exists() {
            fs::remove_dir_all(&program)?;
        }
        fs::create_dir(&program)?;
        files::copy_tree(&unpacked.join("examples"), &program.join("examples"))?;
        let (name, main, features) = (&package.name, &example.name, &example.required_features);
        let mut manifest = format!(
            "[package]\nname = 'uses-{name}'\nedition = '2024'\nautoexamples = false\n\
             [[bin]]\nname = '{main}'\npath = 'examples/{main}.rs'\n\
             [dependencies]\n{name} = {{ path = {unpacked:?}, features = {features:?} }}\n"
        );
        let source = fs::read_to_string(program.join(format!("examples/{main}.rs")))?;
        let named =
            package.dependencies.iter().filter(|it| source.contains(&format!("{}::", it.name)));
        let named: BTreeMap<_, _> = named.map(|it| (&it.name, &it.versions)).collect();
        manifest.extend(named.iter().map(|(name, versions)| format!("{name} = '{versions}'\n")));
        fs::write(program.join("Cargo.toml"), manifest)?;

        let mut run = self.cargo_with_packages("run", package);
        if main == "pack_folder" {
            run.args(["--", "seal", "examples"]);
        }
        ensure!(!cargo::output(run.current_dir(&program))?.is_empty(), "{main} printed nothing");
        Ok(())
    }

    fn install(&self, install: &mut Command, name: &str) -> Result<()> {
        let folder = self.root.join(name);
        cargo::output(install.arg("--debug").arg("--root").arg(&folder))?;
        record_seal_and_verify(&folder.join("bin/evidence"), folder)
    }
}

fn record_seal_and_verify(evidence: &Path, folder: PathBuf) -> Result<()> {
    let scene = Scene { evidence, folder };
    let stream = files::read(&files::workspace_root().join("fixtures/streams/deltas-only.jsonl"))?;
    scene.must("keygen key")?;
    scene.feed("record run --quiet", &stream)?.success()?;
    scene.must("seal run --key key")?;
    scene.must("verify run --strict --key key.pub")?;
    ensure!(scene.must("export run")? == stream, "the export differs from the input");
    scene.write("run/log.sqlite", "")?;
    scene.run("verify run --key key.pub")?.exits(1).map(drop)
}
