//! Checks from a trace that nothing is published, or left behind at exit, before it is durable.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::trace::Call;

pub(super) fn check(calls: &[Call], root: &Path) -> Result<()> {
    // Files whose bytes, and folders whose names, a power cut could still lose.
    let mut unsynced = BTreeSet::<PathBuf>::new();
    let folder_of = |path: &Path| path.parent().unwrap_or(path).to_owned();
    for call in calls.iter().filter(|call| call.succeeded && !call.is_on_disposable()) {
        match (call.name.as_str(), &call.paths[..]) {
            (_, [path]) if !path.starts_with(root) => {}
            ("openat" | "lseek", _) => {}
            ("write" | "writev" | "pwrite64" | "pwritev" | "ftruncate", [file]) => {
                unsynced.insert(file.clone());
            }
            ("fsync" | "fdatasync", [path]) => drop(unsynced.remove(path)),
            ("mkdir" | "mkdirat", [path]) => drop(unsynced.insert(folder_of(path))),
            ("rename" | "renameat" | "renameat2" | "link" | "linkat", [from, to]) => {
                if let Some(path) = unsynced.iter().find(|path| path.starts_with(from)) {
                    bail!("{to:?} was published before {path:?} was synced");
                }
                unsynced.insert(folder_of(to));
            }
            // If it comes back, it is only a second name of the public key.
            ("unlink" | "unlinkat", _) if call.is_on(&[".pub.partial"]) => {}
            ("unlink" | "unlinkat" | "rmdir", [path]) => {
                unsynced.remove(path);
                // A `-wal` that comes back after a power cut only repeats what the database has.
                if call.is_on(&["-wal"]) {
                    let database = path.with_extension("sqlite");
                    ensure!(
                        !unsynced.contains(&database),
                        "{path:?} went before its database was synced"
                    );
                } else {
                    unsynced.insert(folder_of(path));
                }
            }
            (name, paths) => bail!("cannot tell what {name} does to {paths:?}"),
        }
    }
    ensure!(unsynced.is_empty(), "never synced: {unsynced:?}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::trace::parse;
    use super::*;

    const PUBLISHING: [&str; 4] = [
        r#"7 write(3</w/d/.new>, ""..., 5) = 5"#,
        "7 fsync(3</w/d/.new>)  = 0",
        r#"7 renameat(4</w/d>, ".new", AT_FDCWD</w>, "d/file") = 0"#,
        "7 fsync(4</w/d>)       = 0",
    ];

    fn check_steps(steps: &[usize]) -> Result<(), String> {
        let trace: Vec<_> = steps.iter().map(|&step| PUBLISHING[step]).collect();
        let root = Path::new("/w");
        check(&parse(&trace.join("\n"), root), root).map_err(|error| error.to_string())
    }

    #[test]
    fn each_sync_is_needed_in_its_place() {
        assert_eq!(check_steps(&[0, 1, 2, 3]), Ok(()));
        let early = r#""/w/d/file" was published before "/w/d/.new" was synced"#;
        assert_eq!(check_steps(&[0, 2, 3]), Err(early.to_owned()));
        assert_eq!(check_steps(&[1, 0, 2, 3]), Err(early.to_owned()));
        assert_eq!(check_steps(&[0, 1, 3, 2]), Err(r#"never synced: {"/w/d"}"#.to_owned()));
    }
}
