//! The files of the current seal and of earlier ones.

use std::collections::BTreeMap;

use super::{CHECKPOINTS, Folder, PACK, SIGNATURE, archive};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::{Finding, FindingKind, Writer};

pub(crate) const SEALS: &str = "seals";
pub(crate) const ARCHIVE: &str = "seals/earlier.tar.zst";
/// Every pack lists each file in `seals/`, so folders alone would grow with the square of their number.
const MAX_SEAL_FOLDERS: usize = 8;
const KEPT_PACK: &str = "audit-pack.json";
const KEPT_SIGNATURE: &str = "audit-pack.json.sig";
const EXTENSION: &str = ".checkpoint";
const MAX_CHECKPOINT_BYTES: u64 = 1 << 20;
const MAX_PACK_BYTES: u64 = 1 << 30;

pub(crate) fn checkpoint_name(writer: &Writer) -> String {
    format!("{CHECKPOINTS}/{writer}{EXTENSION}")
}

/// Whose checkpoint a seal's file is. Under any other name it is an ordinary file, such as the `._*`
/// that macOS leaves.
pub(crate) fn checkpoint_writer(name: &str) -> Option<Writer> {
    name.strip_prefix(CHECKPOINTS)?.strip_prefix('/')?.strip_suffix(EXTENSION)?.parse().ok()
}

/// The seal's number and the rest of the name, for a file in `seals/<n>/`.
pub(crate) fn in_seal(name: &str) -> Option<(u32, &str)> {
    let (digits, rest) = name.strip_prefix(SEALS)?.strip_prefix('/')?.split_once('/')?;
    Some((digits.parse().ok().filter(|number: &u32| number.to_string() == digits)?, rest))
}

/// Whether sealing or reopening writes a file of this name to `seals/`.
pub(crate) fn is_kept_seal(name: &str) -> bool {
    let is_ours = |name| [KEPT_PACK, KEPT_SIGNATURE].contains(&name);
    name == ARCHIVE
        || in_seal(name).is_some_and(|(_, name)| is_ours(name) || checkpoint_writer(name).is_some())
}

/// One seal, or as much of it as was written before a crash.
#[derive(Debug, Default)]
pub(crate) struct SealFiles {
    /// `None` for the current seal.
    pub(crate) number: Option<u32>,
    pub(crate) pack: Option<Vec<u8>>,
    pub(crate) signature: Option<Vec<u8>>,
    /// `None` for what is not a regular file of a checkpoint's size.
    pub(crate) checkpoints: BTreeMap<Writer, Option<Vec<u8>>>,
}

impl SealFiles {
    /// Where a file of this seal is, within the session folder.
    pub(crate) fn name_of(&self, file: &str) -> String {
        self.number.map_or(file.to_owned(), |number| format!("{SEALS}/{number}/{file}"))
    }

    pub(crate) fn pack_name(&self) -> String {
        self.number.map_or(PACK.to_owned(), |_| self.name_of(KEPT_PACK))
    }

    /// The pack comes first: what is left after it has been removed counts as an unfinished seal.
    fn files(&self) -> impl Iterator<Item = (String, &Vec<u8>)> {
        let packed = [(KEPT_PACK, &self.pack), (KEPT_SIGNATURE, &self.signature)];
        let packed = packed.into_iter().map(|(name, bytes)| (name.to_owned(), bytes));
        let notes = self.checkpoints.iter().map(|(writer, bytes)| (checkpoint_name(writer), bytes));
        packed.chain(notes).filter_map(|(name, bytes)| Some((name, bytes.as_ref()?)))
    }

    fn is_part_of(&self, whole: &Self) -> bool {
        self.files().all(|file| whole.files().any(|other| other == file))
    }

    fn add(&mut self, name: &str, bytes: Vec<u8>) {
        match name {
            KEPT_PACK => self.pack = Some(bytes),
            KEPT_SIGNATURE => self.signature = Some(bytes),
            _ => self.checkpoints.extend(checkpoint_writer(name).map(|it| (it, Some(bytes)))),
        }
    }
}

/// What is in `seals/`.
#[derive(Debug, Default)]
pub(crate) struct EarlierSeals {
    /// Oldest first.
    pub(crate) seals: Vec<SealFiles>,
    pub(crate) archive: Vec<u8>,
    /// How many of `seals` are in the archive. The rest are folders.
    archived: usize,
    /// Folders that a crash left behind after they had been added to the archive.
    leftovers: Vec<SealFiles>,
}

impl EarlierSeals {
    pub(crate) fn end_with(&self, seal: &SealFiles) -> bool {
        seal.is_part_of(self.seals.last().unwrap_or(&SealFiles::default()))
    }
}

impl Folder {
    pub(crate) fn current_seal(&self) -> Result<SealFiles> {
        self.read_seal(None, [PACK, SIGNATURE])
    }

    fn read_seal(&self, number: Option<u32>, [pack, signature]: [&str; 2]) -> Result<SealFiles> {
        let mut seal = SealFiles { number, ..SealFiles::default() };
        seal.pack = self.read(&seal.name_of(pack), MAX_PACK_BYTES)?;
        seal.signature = self.read(&seal.name_of(signature), MAX_PACK_BYTES)?;
        for file in self.list(&seal.name_of(CHECKPOINTS))? {
            let name = format!("{CHECKPOINTS}/{file}");
            if let Some(writer) = checkpoint_writer(&name) {
                let bytes = self.read(&seal.name_of(&name), MAX_CHECKPOINT_BYTES)?;
                seal.checkpoints.insert(writer, bytes);
            }
        }
        Ok(seal)
    }

    pub(crate) fn earlier_seals(&self, findings: &mut Vec<Finding>) -> Result<EarlierSeals> {
        let mut earlier = EarlierSeals::default();
        if self.has(ARCHIVE)? {
            earlier.archive = self.read(ARCHIVE, MAX_PACK_BYTES)?.unwrap_or_default();
            match seals_in(&earlier.archive) {
                Ok(seals) => (earlier.archived, earlier.seals) = (seals.len(), seals),
                Err(error) => {
                    let problem = format!("is unusable: {}", error.to_string().escape_debug());
                    findings.push(Finding::in_file(FindingKind::EarlierSeal, ARCHIVE, problem));
                }
            }
        }
        let number = |name: &String| Some(in_seal(&format!("{SEALS}/{name}/"))?.0);
        let mut numbers: Vec<_> = self.list(SEALS)?.iter().filter_map(number).collect();
        numbers.sort_unstable();
        for number in numbers {
            let seal = self.read_seal(Some(number), [KEPT_PACK, KEPT_SIGNATURE])?;
            let mut archived = earlier.seals[..earlier.archived].iter();
            if archived.any(|whole| whole.number == seal.number && seal.is_part_of(whole)) {
                earlier.leftovers.push(seal);
            } else {
                earlier.seals.push(seal);
            }
        }
        Ok(earlier)
    }

    /// The name of some file that a session would take for one of its checkpoints.
    pub(crate) fn any_checkpoint(&self) -> Result<Option<String>> {
        let (current, earlier) = (self.current_seal()?, self.earlier_seals(&mut Vec::new())?);
        Ok([&current]
            .into_iter()
            .chain(&earlier.seals)
            .find_map(|seal| Some(seal.name_of(&checkpoint_name(seal.checkpoints.keys().next()?)))))
    }

    /// Adds the `current` seal to the earlier ones, and removes its pack. The copy appears whole, and a
    /// second attempt after a crash finds that copy instead of making another.
    pub(crate) fn keep_seal(&self, current: &SealFiles, earlier: &EarlierSeals) -> Result<()> {
        let is_kept = earlier.end_with(current);
        let last = earlier.seals.iter().filter_map(|seal| seal.number).max().unwrap_or(0);
        let next = last.checked_add(1).ok_or_else(|| {
            Error::at(ErrorKind::InvalidInput, self.shown(), "has no number left for another seal")
        })?;
        let mut archived = &[][..];
        if !is_kept && earlier.archived == 0 && earlier.seals.len() < MAX_SEAL_FOLDERS {
            self.write_seal_folder(current, next)?;
        } else if !is_kept {
            archived = &earlier.seals[earlier.archived..];
            let mut bytes = earlier.archive.clone();
            for seal in archived.iter().chain([current]) {
                let number = seal.number.unwrap_or(next);
                let member =
                    |(name, bytes)| (format!("{SEALS}/{number}/{name}"), Vec::clone(bytes));
                archive::append(&mut bytes, &Vec::from_iter(seal.files().map(member)))
                    .while_trying("write", &self.shown().join(ARCHIVE))?;
            }
            self.publish(ARCHIVE, &bytes)?;
        }
        // Before the folders that it lists.
        self.remove_pack()?;
        archived.iter().chain(&earlier.leftovers).try_for_each(|seal| self.remove_seal_folder(seal))
    }

    /// Leaves the checkpoints, which are still true of the log.
    pub(crate) fn remove_pack(&self) -> Result<()> {
        self.remove(PACK).and_then(|()| self.remove(SIGNATURE))
    }

    pub(crate) fn remove_checkpoints(&self, current: &SealFiles) -> Result<()> {
        current.checkpoints.keys().try_for_each(|writer| self.remove(&checkpoint_name(writer)))
    }

    fn write_seal_folder(&self, seal: &SealFiles, number: u32) -> Result<()> {
        let staged = self.fresh_scratch("seal")?;
        self.make_folder(&staged)?;
        self.make_folder(&format!("{staged}/{CHECKPOINTS}"))?;
        for (name, bytes) in seal.files() {
            self.publish(&format!("{staged}/{name}"), bytes)?;
        }
        self.make_folder(SEALS)?;
        self.rename(&staged, &format!("{SEALS}/{number}"))
    }

    /// Any other file that someone put there stays.
    fn remove_seal_folder(&self, seal: &SealFiles) -> Result<()> {
        seal.files().try_for_each(|(name, _)| self.remove(&seal.name_of(&name)))?;
        let folder = seal.name_of("");
        self.remove_if_empty(&seal.name_of(CHECKPOINTS))?;
        self.remove_if_empty(folder.trim_end_matches('/'))
    }
}

fn seals_in(archive: &[u8]) -> std::io::Result<Vec<SealFiles>> {
    let mut seals: Vec<SealFiles> = Vec::new();
    for (name, bytes) in archive::members(archive)? {
        let Some((number, file)) = in_seal(&name).filter(|_| is_kept_seal(&name)) else {
            return Err(std::io::Error::other("it holds a file that is not of a seal"));
        };
        match seals.last_mut().filter(|seal| seal.number == Some(number)) {
            Some(seal) if seal.files().any(|(known, _)| known == file) => {
                return Err(std::io::Error::other("it holds a file twice"));
            }
            Some(seal) => seal.add(file, bytes),
            None => {
                let seal = SealFiles { number: Some(number), ..SealFiles::default() };
                seals.push_mut(seal).add(file, bytes);
            }
        }
    }
    if seals.is_empty() { Err(std::io::Error::other("it holds no seal")) } else { Ok(seals) }
}
