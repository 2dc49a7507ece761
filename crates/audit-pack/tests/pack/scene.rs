//! A temporary folder with short verbs.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use audit_pack::{CreateOptions, Error, Folder, Pack, Summary, VerifyOptions, VerifyReport};
use proptest::test_runner::{Config, RngSeed};
use rustix::fs::{CWD, FileType, Mode};
use tempfile::TempDir;

pub(crate) const PACK: &str = "derived/audit-pack.json";
pub(crate) const SIGNATURE: &str = "derived/audit-pack.json.sig";
pub(crate) const MANIFEST: &str = r#"{"session_id":"from-manifest","status":"active","updated_at":"now","turn_count":2,"event_count":9}"#;

pub(crate) struct Scene {
    temporary: TempDir,
    pub(crate) folder: Folder,
}

impl Scene {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Folder::new(temporary.path().join("folder"));
        fs::create_dir(folder.path()).unwrap();
        let scene = Self { temporary, folder };
        files.iter().for_each(|(name, contents)| scene.put(name, contents));
        scene
    }

    pub(crate) fn sealed(files: &[(&str, &str)]) -> Self {
        let scene = Self::with(files);
        scene.seal();
        scene
    }

    pub(crate) fn at(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn outside(&self, name: &str) -> PathBuf {
        self.temporary.path().join(name)
    }

    pub(crate) fn pack_at(&self, path: impl Into<PathBuf>) -> Folder {
        self.folder.clone().pack_at(path)
    }

    /// Clears the name and makes the folders above it.
    fn free(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.at(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(&path).unwrap(),
            Ok(_) => fs::remove_file(&path).unwrap(),
            Err(_) => {}
        }
        path
    }

    pub(crate) fn put(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        fs::write(self.free(name), contents).unwrap();
    }

    pub(crate) fn remove(&self, name: &str) {
        self.free(name);
    }

    pub(crate) fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.free(name)).unwrap();
    }

    pub(crate) fn fifo(&self, name: &str) {
        rustix::fs::mknodat(CWD, self.free(name), FileType::Fifo, Mode::RWXU, 0).unwrap();
    }

    /// A file of zeros that takes no room.
    pub(crate) fn hole(&self, name: &str, size: u64) {
        fs::File::create(self.free(name)).unwrap().set_len(size).unwrap();
    }

    /// Moves something out of the folder, and leaves a link to it.
    pub(crate) fn swap_for_link(&self, name: &str) {
        let moved = self.outside(&name.replace('/', "-"));
        fs::rename(self.at(name), &moved).unwrap();
        self.link(name, moved);
    }

    pub(crate) fn append(&self, name: &str, text: &str) {
        let mut file = fs::File::options().append(true).open(self.at(name)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.at(name)).unwrap()
    }

    pub(crate) fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{from:?} is not in {text}");
        self.put(name, text.replace(from, to));
    }

    pub(crate) fn create(&self) -> Pack {
        self.folder.create(&options()).unwrap().pack
    }

    pub(crate) fn seal(&self) -> Pack {
        seal(&self.folder).unwrap()
    }

    pub(crate) fn verify(&self) -> VerifyReport {
        verify(&self.folder)
    }

    /// Checks the findings as people read them.
    #[track_caller]
    pub(crate) fn expect(&self, expected: &[&str]) {
        assert_eq!(findings(&self.verify()), expected);
    }
}

pub(crate) fn options<'a>() -> CreateOptions<'a> {
    CreateOptions::new().fallback_summary(Summary::new("from-caller", "completed"))
}

pub(crate) fn seal(folder: &Folder) -> Result<Pack, Error> {
    let pack = folder.create(&options())?.pack;
    folder.write_pack(&pack).map(|()| pack)
}

pub(crate) fn verify(folder: &Folder) -> VerifyReport {
    folder.verify(&folder.read_pack().unwrap().parse().unwrap(), &VerifyOptions::new()).unwrap()
}

/// `!` marks a mismatch, `-` a missing file and `+` an unaccounted one.
pub(crate) fn findings(report: &VerifyReport) -> Vec<String> {
    let lines: Vec<_> = (report.mismatches.iter().map(|it| format!("! {it}")))
        .chain(report.missing.iter().map(|it| format!("- {it}")))
        .chain(report.unaccounted.iter().map(|it| format!("+ {it}")))
        .collect();
    assert_eq!(report.is_verified(), lines.iter().all(|line| line.starts_with('+')));
    assert_eq!(report.is_strictly_verified(), lines.is_empty());
    lines
}

pub(crate) fn paths(pack: &Pack) -> Vec<&str> {
    pack.entries().iter().map(|entry| entry.path.as_str()).collect()
}

pub(crate) fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let name =
        |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(name).collect();
    names.sort();
    names
}

pub(crate) fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

pub(crate) fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
