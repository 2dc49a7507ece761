//! Key files, and asking for a passphrase.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use audit_pack::{ErrorKind, PublicKey, SigningKey};
use writer_log::{NoteVerifier, Origin};
use zeroize::Zeroizing;

use crate::notes::{BOM, read_small};

#[derive(clap::Args)]
pub(crate) struct SigningArgs {
    /// Sign with this OpenSSH Ed25519 private key; a passphrase is asked for if it has one
    #[arg(long, value_name = "PRIVATE")]
    pub(crate) key: Option<PathBuf>,
    /// Take the key's passphrase from the first line of this file
    #[arg(long, value_name = "FILE", requires = "key")]
    passphrase_file: Option<PathBuf>,
}

impl SigningArgs {
    pub(crate) fn load(&self) -> Result<Option<SigningKey>> {
        let Some(path) = &self.key else { return Ok(None) };
        // Read once, since it may be a pipe.
        let text = Zeroizing::new(read_small(path)?);
        let key = match SigningKey::from_openssh(&*text) {
            Err(error) if error.kind() == ErrorKind::PassphraseNeeded => {
                SigningKey::from_openssh_with_passphrase(&*text, &*self.passphrase(path)?)
            }
            key => key,
        };
        key.map(Some).with_context(|| format!("cannot use {path:?}"))
    }

    fn passphrase(&self, key: &Path) -> Result<Zeroizing<Vec<u8>>> {
        if let Some(file) = &self.passphrase_file {
            return read_passphrase(file);
        }
        // From the terminal, so that standard input stays the agent's.
        let typed =
            rpassword::prompt_password(format!("Passphrase for {key:?}: ")).with_context(|| {
                format!("{key:?} has a passphrase; without a terminal, pass --passphrase-file")
            })?;
        Ok(Zeroizing::new(typed.into_bytes()))
    }
}

pub(crate) fn read_passphrase(file: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let saved = Zeroizing::new(read_small(file)?);
    let line =
        saved.strip_prefix(BOM).unwrap_or(&saved).split(|byte| b"\r\n".contains(byte)).next();
    Ok(Zeroizing::new(line.unwrap_or_default().to_vec()))
}

/// What checks the notes of `origin`: an OpenSSH public key, or a note verifier key with its own name.
pub(crate) fn read_verifier(path: &Path, origin: &Origin) -> Result<NoteVerifier> {
    let text = read_small(path)?;
    let is_vkey = |text: &&str| text.split_whitespace().count() == 1 && text.contains('+');
    let verifier = match str::from_utf8(&text).ok().filter(is_vkey) {
        Some(vkey) => vkey.parse().map_err(anyhow::Error::from),
        None => PublicKey::from_openssh(&text)
            .map_err(Into::into)
            .and_then(|key| Ok(NoteVerifier::new(origin.as_str(), key.as_bytes())?)),
    };
    verifier.with_context(|| format!("cannot use {path:?}"))
}
