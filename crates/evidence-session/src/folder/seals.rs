//! The files of the current seal and of earlier ones.

use super::{CHECKPOINTS, Folder, PACK, SIGNATURE};
use crate::Writer;
use crate::error::{Error, ErrorKind, Result};

const SEALS: &str = "seals";
const EXTENSION: &str = ".checkpoint";
const MAX_CHECKPOINT_BYTES: u64 = 1 << 20;
const MAX_PACK_BYTES: u64 = 1 << 30;

pub(crate) struct CheckpointFile {
    pub(crate) name: String,
    pub(crate) writer: Writer,
    /// `None` if it is not a regular file of a checkpoint's size.
    pub(crate) bytes: Option<Vec<u8>>,
}

pub(crate) fn checkpoint_name(writer: &Writer) -> String {
    format!("{CHECKPOINTS}/{writer}{EXTENSION}")
}

/// An archived seal keeps its pack and signature at its top.
pub(crate) fn archived_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

impl Folder {
    pub(crate) fn current_checkpoints(&self) -> Result<Vec<CheckpointFile>> {
        self.checkpoints_in(CHECKPOINTS)
    }

    pub(crate) fn earlier_checkpoints(&self) -> Result<Vec<CheckpointFile>> {
        let mut files = Vec::new();
        for number in self.seal_numbers()? {
            files.extend(self.checkpoints_in(&format!("{SEALS}/{number}/{CHECKPOINTS}"))?);
        }
        Ok(files)
    }

    fn checkpoints_in(&self, folder: &str) -> Result<Vec<CheckpointFile>> {
        let mut files = Vec::new();
        for file in self.list(folder)? {
            // Under any other name it is an ordinary file, such as the `._*` that macOS leaves.
            if let Some(Ok(writer)) = file.strip_suffix(EXTENSION).map(str::parse) {
                let name = format!("{folder}/{file}");
                let bytes = self.read(&name, MAX_CHECKPOINT_BYTES)?;
                files.push(CheckpointFile { name, writer, bytes });
            }
        }
        Ok(files)
    }

    /// The folder of the latest archived seal, if there is one.
    pub(crate) fn last_archived_seal(&self) -> Result<Option<String>> {
        Ok(self.seal_numbers()?.pop().map(|number| format!("{SEALS}/{number}")))
    }

    fn seal_numbers(&self) -> Result<Vec<u32>> {
        let number =
            |name: &String| name.parse().ok().filter(|number: &u32| number.to_string() == *name);
        let mut numbers: Vec<u32> = self.list(SEALS)?.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Moves the current seal to `seals/<n>/`. The copy appears whole before any original goes, and a
    /// second attempt after a crash finds that copy instead of making another.
    pub(crate) fn archive_seal(&self) -> Result<()> {
        let mut files = Vec::new();
        for name in [PACK, SIGNATURE] {
            let archived = archived_name(name).to_owned();
            files.extend(self.read(name, MAX_PACK_BYTES)?.map(|bytes| (archived, bytes)));
        }
        files.extend(
            self.current_checkpoints()?
                .into_iter()
                .filter_map(|file| Some((file.name, file.bytes?))),
        );

        let last = self.seal_numbers()?.pop().unwrap_or(0);
        let mut already_copied = true;
        for (name, bytes) in &files {
            already_copied &=
                self.read(&format!("{SEALS}/{last}/{name}"), MAX_PACK_BYTES)?.as_ref()
                    == Some(bytes);
        }
        if !already_copied {
            let next = last.checked_add(1).ok_or_else(|| {
                Error::at(
                    ErrorKind::InvalidInput,
                    &self.path(SEALS),
                    "has no number left for another seal",
                )
            })?;
            self.copy_seal(&files, next)?;
        }

        self.remove(PACK)?;
        self.remove(SIGNATURE)?;
        for file in self.current_checkpoints()? {
            self.remove(&file.name)?;
        }
        Ok(())
    }

    fn copy_seal(&self, files: &[(String, Vec<u8>)], number: u32) -> Result<()> {
        let staged = self.fresh_scratch("seal")?;
        self.make_folder(&staged)?;
        self.make_folder(&format!("{staged}/{CHECKPOINTS}"))?;
        for (name, bytes) in files {
            self.publish(&format!("{staged}/{name}"), bytes)?;
        }
        self.make_folder(SEALS)?;
        self.rename(&staged, &format!("{SEALS}/{number}"))
    }
}
