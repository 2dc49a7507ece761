//! What a TARGET names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use evidence_bundle::Bundle;
use walkdir::WalkDir;

/// One session, not yet opened.
#[derive(Debug, Clone)]
pub(crate) enum Place {
    /// A session folder, or any other that is sealed.
    Folder(PathBuf),
    Bundle(PathBuf),
    /// An agent's own file.
    Raw(PathBuf),
}

impl Place {
    pub(crate) fn path(&self) -> &Path {
        let (Self::Folder(path) | Self::Bundle(path) | Self::Raw(path)) = self;
        path
    }

    /// Evidence is known by any of its parts, so that what is damaged is reported and not passed over.
    fn of_evidence(path: &Path, is_folder: bool) -> Option<Self> {
        let has = |name| is_folder && path.join(name).symlink_metadata().is_ok();
        if has("log.sqlite")
            || has("derived/audit-pack.json")
            || (has("manifest.json") && has("checkpoints"))
        {
            return Some(Self::Folder(path.to_owned()));
        }
        let is_named = !is_folder && path.extension().is_some_and(|it| it == "evidence");
        let is_bundle = is_named || Bundle::open(path).is_ok_and(|it| it.is_recognised());
        is_bundle.then(|| Self::Bundle(path.to_owned()))
    }

    fn is_session(&self) -> bool {
        let is_recorded =
            |path: &Path| ["log.sqlite", "checkpoints"].iter().any(|it| path.join(it).exists());
        !matches!(self, Self::Folder(path) if !is_recorded(path))
    }
}

/// The one session that `target` names.
pub(crate) fn locate(target: &Path) -> Result<Place> {
    match <[Place; 1]>::try_from(locate_all(&[target.to_owned()])?) {
        Ok([place]) => Ok(place),
        Err(all) => bail!("{target:?} holds {} sessions; `evidence list` names them", all.len()),
    }
}

/// Every session in `targets`. A folder stands for the evidence in it, or if it has none, for its transcripts.
pub(crate) fn locate_all(targets: &[PathBuf]) -> Result<Vec<Place>> {
    let mut places = Vec::new();
    for target in targets {
        let mut within = evidence_in(target)?;
        within.retain(Place::is_session);
        if within.is_empty() {
            within = transcripts_in(target)?;
        }
        ensure!(!within.is_empty(), "{target:?} is not a recorded session, and holds none");
        places.extend(within);
    }
    Ok(places)
}

/// `target` if it is evidence or a file, or else the evidence below it. No link below it is followed.
pub(crate) fn evidence_in(target: &Path) -> Result<Vec<Place>> {
    let is_folder = target.metadata().with_context(|| format!("cannot open {target:?}"))?.is_dir();
    match Place::of_evidence(target, is_folder) {
        Some(place) => return Ok(vec![place]),
        None if !is_folder => return Ok(vec![Place::Raw(target.to_owned())]),
        None => {}
    }
    let mut places = Vec::new();
    let mut walk = WalkDir::new(target).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next().transpose()? {
        let is_folder = entry.file_type().is_dir();
        let place =
            Place::of_evidence(entry.path(), is_folder).filter(|_| !entry.path_is_symlink());
        if place.is_some() && is_folder {
            walk.skip_current_dir();
        }
        places.extend(place);
    }
    Ok(places)
}

fn transcripts_in(folder: &Path) -> Result<Vec<Place>> {
    let mut places = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_file() && name.trim_end_matches(".zst").ends_with(".jsonl") {
            places.push(Place::Raw(entry.into_path()));
        }
    }
    Ok(places)
}
