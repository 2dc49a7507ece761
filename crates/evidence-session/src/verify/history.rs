//! Checks that each earlier seal still has what its pack lists, and tells who signed it.

use std::collections::{BTreeMap, HashSet};

use audit_pack::{Pack, PackBytes, PublicKey};
use evidence_digest::{Sha256Digest, Sha256Hasher};
use writer_log::CheckpointNote;

use super::verdict::EarlierSeal;
use crate::folder::{
    ARCHIVE, EarlierSeals, SealFiles, checkpoint_name, checkpoint_writer, in_seal,
};
use crate::{Finding, FindingKind};

/// The key under which the seal's signature is valid. Anyone can sign, so that earns no trust.
pub(crate) fn signer(seal: &SealFiles) -> Option<PublicKey> {
    let (pack, signature) = seal.pack.as_ref().zip(seal.signature.as_ref())?;
    PublicKey::named_in(signature)
        .filter(|key| key.verify(&PackBytes::new(pack.clone()), signature).is_verified())
}

pub(crate) fn pack_of(seal: &SealFiles) -> Option<Pack> {
    PackBytes::new(seal.pack.clone()?).parse().ok()
}

pub(super) fn describe(seal: &SealFiles) -> EarlierSeal {
    let sizes = seal.checkpoints.iter().filter(|(writer, _)| !writer.is_recorder());
    let sizes = sizes.filter_map(|(_, bytes)| CheckpointNote::parse(bytes.as_ref()?).ok());
    EarlierSeal {
        number: seal.number.unwrap_or_default().into(),
        pack_digest: seal.pack.as_deref().map(Sha256Digest::of),
        sealed_at: pack_of(seal).map(|pack| pack.generated_at().to_owned()),
        signed_by: signer(seal).map(|key| key.fingerprint()),
        entries: sizes.fold(0, |sum, note| note.unverified().size().saturating_add(sum)),
    }
}

/// What the packs of `seals` list of checkpoints, their own and earlier ones, and is gone or changed.
pub(crate) fn findings<'a>(
    seals: impl IntoIterator<Item = &'a SealFiles>,
    earlier: &EarlierSeals,
) -> Vec<Finding> {
    let kept: HashSet<_> = earlier.seals.iter().flat_map(checkpoint_digests).collect();
    let mut findings = BTreeMap::new();
    let mut archive_states = Vec::new();
    for seal in seals.into_iter().filter(|seal| seal.pack.is_some()) {
        let Some(pack) = pack_of(seal) else {
            findings.insert(seal.pack_name(), "is not a pack any more".to_owned());
            continue;
        };
        let own: Vec<_> = checkpoint_digests(seal).collect();
        for entry in pack.entries() {
            let name = entry.path.as_str();
            let lost = if name == ARCHIVE {
                archive_states.push((entry.bytes, entry.sha256, seal));
                None
            } else if checkpoint_writer(name).is_some() {
                Some((seal.name_of(name), entry.sha256)).filter(|file| !own.contains(file))
            } else if in_seal(name).is_some_and(|(_, name)| checkpoint_writer(name).is_some()) {
                Some((name.to_owned(), entry.sha256)).filter(|file| !kept.contains(file))
            } else {
                None
            };
            if let Some((name, _)) = lost {
                findings.entry(name).or_insert_with(|| not_as_listed(seal));
            }
        }
    }

    // The archive only grows, so each state that a pack lists is a beginning of it.
    archive_states.sort_by_key(|&(bytes, ..)| bytes);
    let (mut hasher, mut hashed) = (Sha256Hasher::new(), 0);
    for (bytes, digest, seal) in archive_states {
        let end = usize::try_from(bytes).unwrap_or(usize::MAX).min(earlier.archive.len());
        hasher.update(&earlier.archive[hashed..end]);
        hashed = end;
        if hasher.digest() != digest {
            findings.entry(ARCHIVE.to_owned()).or_insert_with(|| not_as_listed(seal));
        }
    }
    let finding = |(name, problem)| Finding::in_file(FindingKind::EarlierSeal, name, problem);
    findings.into_iter().map(finding).collect()
}

fn not_as_listed(seal: &SealFiles) -> String {
    format!("is gone or changed, and {:?} lists it", seal.pack_name())
}

fn checkpoint_digests(seal: &SealFiles) -> impl Iterator<Item = (String, Sha256Digest)> {
    seal.checkpoints.iter().filter_map(|(writer, bytes)| {
        Some((seal.name_of(&checkpoint_name(writer)), Sha256Digest::of(bytes.as_ref()?)))
    })
}
