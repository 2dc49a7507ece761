//! Keeps each crate light, independent and ready to publish.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, Package, TargetKind};
use crate::cases::{Cases, conclude};
use crate::files;

const DIGEST: &str = "evidence-digest";
/// The crates that can be adopted alone, with the most crates that each may pull in by default.
const LIBRARIES: [(&str, usize); 6] = [
    (DIGEST, 16),
    ("audit-pack", 34),
    ("event-projector", 26),
    ("receipt-migration", 28),
    ("span-restore", 35),
    ("writer-log", 38),
];
const _: () = {
    let mut index = 0;
    while index < LIBRARIES.len() {
        assert!(LIBRARIES[index].1 <= 40, "no library may be allowed more than 40 crates");
        index += 1;
    }
};

pub(crate) fn run() -> Result<ExitCode> {
    let packages = cargo::published()?.packages;
    let mut cases = Cases::default();
    for package in &packages {
        let name = &package.name;
        cases.check("front page and example", name, || is_presentable(package));
        cases.check("hashes through evidence-digest", name, || names_no_hash_crate(package));
        if let Some((_, most)) = LIBRARIES.iter().find(|(library, _)| library == name) {
            cases.check("stands alone", name, || stands_alone(package, &packages));
            cases.check("dependency count", name, || is_light(package, *most));
        }
        cases.check("builds alone", name, || lint(package, &[]));
        for feature in std::iter::once("").chain(features(package)) {
            let flags = ["--no-default-features", &format!("--features={feature}")];
            cases.check("builds alone", &format!("{name} [{feature}]"), || lint(package, &flags));
        }
    }
    cases.print("tidy");
    Ok(conclude(cases.passed(), cases.failed()))
}

fn features(package: &Package) -> impl Iterator<Item = &str> {
    package.features.keys().map(String::as_str).filter(|&feature| feature != "default")
}

fn is_presentable(package: &Package) -> Result<()> {
    let text = |name| anyhow::Ok(String::from_utf8(files::read(&package.file(name))?)?);
    let readme = text("README.md")?;
    text("LICENSE-MIT").and(text("LICENSE-APACHE"))?;
    for feature in features(package) {
        ensure!(
            readme.contains(&format!("| `{feature}`")),
            "the README omits the feature {feature}"
        );
    }
    if package.has(TargetKind::Lib) {
        ensure!(package.has(TargetKind::Example), "it has no example");
        let is_doctest = text("src/lib.rs")?.contains(r#"include_str!("../README.md")"#);
        ensure!(is_doctest && readme.contains("```rust"), "the README does not run as a doctest");
    }
    Ok(())
}

fn names_no_hash_crate(package: &Package) -> Result<()> {
    let names_one = package.dependencies.iter().any(|it| it.name == "sha2" || it.name == "blake3");
    ensure!(package.name == DIGEST || !names_one, "it depends on sha2 or blake3 itself");
    Ok(())
}

/// Tests and benchmarks count too.
fn stands_alone(package: &Package, workspace: &[Package]) -> Result<()> {
    for dependency in package.dependencies.iter().filter(|it| it.name != DIGEST) {
        let is_ours = workspace.iter().any(|member| member.name == dependency.name);
        ensure!(!is_ours, "it depends on {}", dependency.name);
    }
    Ok(())
}

fn is_light(package: &Package, most: usize) -> Result<()> {
    let mut tree = cargo::command(&["tree", "--edges=normal,build", "--prefix=none", "--package"]);
    let tree = String::from_utf8(cargo::output(tree.arg(&package.name))?)?;
    let name_and_version = |line| str::split(line, ' ').take(2).collect::<Vec<_>>();
    let crates: BTreeSet<_> = tree.lines().map(name_and_version).collect();
    let count = crates.len().checked_sub(1).context("cargo tree printed nothing")?;
    println!("{} pulls in {count} crates, of at most {most}", package.name);
    ensure!(count <= most, "it pulls in {count} crates, and may have {most}");
    Ok(())
}

fn lint(package: &Package, flags: &[&str]) -> Result<()> {
    let mut clippy = cargo::command(&["clippy", "--quiet", "--package", &package.name]);
    // Nothing is run, and optimising the C libraries again for each set of features would take minutes.
    for library in ["libsqlite3-sys", "zstd-sys"] {
        clippy.arg(format!("--config=profile.dev.package.{library}.opt-level=0"));
    }
    cargo::output(clippy.args(flags).args(["--", "--deny=warnings"])).map(drop)
}
