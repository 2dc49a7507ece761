//! audit-pack and vtcode-memory verify each other's packs, and notice the same damage.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use audit_pack::{CreateOptions, Folder, VerifyOptions};
use packs::put;
use vtcode_exec_events::{ThreadEvent, TurnStartedEvent};

const IDS: [&str; 4] = ["plain-1", "../run: é/2", "...", ".hidden"];

const FILES: [(&str, &[u8]); 11] = [
    ("events.jsonl", b"{\"type\":\"turn.started\"}\n"),
    ("derived/empty", b""),
    ("index/turns.json", b"[1,2,3]"),
    ("index.bin", &[0xff; 300_000]),
    ("index-2/x", b"sorts before index/"),
    ("Upper", b"U"),
    ("tab\tline\nend\r", b"controls"),
    ("quote\"back\\slash\u{7f}", b"escapes"),
    ("\u{ff21}", b"before the next in UTF-8, after it in UTF-16"),
    ("\u{1f4e6}/\u{2028}", b"astral"),
    ("e\u{301}", b"decomposed"),
];

#[derive(Debug, Clone, Copy)]
enum Side {
    Ours,
    Theirs,
}

#[derive(Debug, PartialEq)]
struct Findings {
    verified: bool,
    /// Mismatched, missing and unaccounted.
    lists: [Vec<String>; 3],
}

struct Damage {
    name: &'static str,
    apply: fn(&Path) -> Result<()>,
    lists: [&'static [&'static str]; 3],
}

const DAMAGES: [Damage; 6] = [
    Damage { name: "untouched", apply: |_| Ok(()), lists: [&[], &[], &[]] },
    Damage {
        name: "edited",
        apply: |folder| put(&folder.join("index/turns.json"), b"[1,2,4]"),
        lists: [&["index/turns.json"], &[], &[]],
    },
    Damage {
        name: "grown",
        apply: |folder| put(&folder.join("derived/empty"), b"\n"),
        lists: [&["derived/empty"], &[], &[]],
    },
    Damage {
        name: "cut",
        apply: |folder| put(&folder.join("index.bin"), &[0xff; 299_999]),
        lists: [&["index.bin"], &[], &[]],
    },
    Damage {
        name: "renamed",
        apply: |folder| Ok(fs::rename(folder.join("Upper"), folder.join("moved"))?),
        lists: [&[], &["Upper"], &["moved"]],
    },
    Damage {
        name: "added to",
        apply: |folder| put(&folder.join("new/file"), b"x"),
        lists: [&[], &[], &["new/file"]],
    },
];

impl Side {
    fn seal(self, workspace: &Path, id: &str) -> Result<()> {
        let folder = Folder::session(workspace, id);
        match self {
            Self::Ours => folder.write_pack(&folder.create(&CreateOptions::new())?.pack)?,
            Self::Theirs => drop(vtcode_memory::write_audit_pack(workspace, id, None)?),
        }
        Ok(())
    }

    fn verify(self, workspace: &Path, id: &str) -> Result<Findings> {
        match self {
            Self::Ours => {
                let folder = Folder::session(workspace, id);
                let report = folder.verify(&folder.read_pack()?.parse()?, &VerifyOptions::new())?;
                let lists = [
                    report.mismatches.iter().map(|it| it.path.to_string()).collect(),
                    report.missing.iter().map(|it| it.path.to_string()).collect(),
                    report.unaccounted.iter().map(|it| it.path.to_string()).collect(),
                ];
                Ok(Findings { verified: report.is_verified(), lists })
            }
            Self::Theirs => {
                let path = vtcode_memory::audit_pack_path(workspace, id);
                let pack = vtcode_memory::read_audit_pack(&path)?;
                let report = vtcode_memory::verify_audit_pack(workspace, id, &pack)?;
                let lists = [report.mismatches, report.missing, report.unaccounted];
                Ok(Findings { verified: report.verified, lists })
            }
        }
    }
}

fn main() -> ExitCode {
    let (mut passed, mut failed) = (0, 0);
    let mut check = |name: String, case: &dyn Fn(&Path) -> Result<()>| match tempfile::tempdir()
        .map_err(Into::into)
        .and_then(|workspace| case(workspace.path()))
    {
        Ok(()) => passed += 1,
        Err(error) => {
            failed += 1;
            println!("FAILED {name}: {error:#}");
        }
    };
    for id in IDS {
        check(format!("{id:?}: same bytes"), &|workspace| {
            fill_session(workspace, id).and_then(|()| same_bytes(workspace, id))
        });
        for (sealer, checker) in [(Side::Ours, Side::Theirs), (Side::Theirs, Side::Ours)] {
            for damage in &DAMAGES {
                let name = format!("{id:?}: sealed by {sealer:?}, then {}", damage.name);
                check(name, &|workspace| notices(workspace, id, sealer, checker, damage));
            }
        }
    }
    check("a session that their store wrote".to_owned(), &|workspace| {
        let log = vtcode_memory::open(workspace, "live", 100)?;
        log.append(&ThreadEvent::TurnStarted(TurnStartedEvent::default()))?;
        log.flush()?;
        same_bytes(workspace, "live")
    });
    println!("audit-pack and vtcode-memory: {passed} passed, {failed} failed");
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn fill_session(workspace: &Path, id: &str) -> Result<()> {
    let folder = packs::new_session(workspace, id)?;
    FILES.iter().try_for_each(|(name, contents)| put(&folder.join(name), contents))
}

fn notices(workspace: &Path, id: &str, sealer: Side, checker: Side, damage: &Damage) -> Result<()> {
    fill_session(workspace, id)?;
    sealer.seal(workspace, id)?;
    (damage.apply)(&vtcode_memory::session_directory(workspace, id))?;
    let expected = Findings {
        verified: damage.lists[..2].iter().all(|list| list.is_empty()),
        lists: damage.lists.map(|list| list.iter().map(|&path| path.to_owned()).collect()),
    };
    let found = checker.verify(workspace, id)?;
    ensure!(found == expected, "expected {expected:?}, and {checker:?} found {found:?}");
    Ok(())
}

/// Each seals over the other's pack, and the two files differ only in their time.
fn same_bytes(workspace: &Path, id: &str) -> Result<()> {
    let sealed_by = |side: Side| -> Result<String> {
        side.seal(workspace, id)?;
        let path = vtcode_memory::audit_pack_path(workspace, id);
        let time = vtcode_memory::read_audit_pack(&path)?.generated_at;
        Ok(fs::read_to_string(path)?.replacen(&time, "", 1))
    };
    let packs = [sealed_by(Side::Theirs)?, sealed_by(Side::Ours)?, sealed_by(Side::Theirs)?];
    ensure!(packs[0] == packs[1] && packs[1] == packs[2], "the packs differ: {packs:#?}");
    Ok(())
}
