//! `--stream` and `--writer`: which of a log's chains are meant.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use writer_log::{AuditOptions, ChainId, Head, Log, MalformedName};

use super::failure::judge;

/// The origin prefix that sessions use, so that their checkpoints hold here too.
pub(super) const DEFAULT_PREFIX: &str = "evidence/v1";

#[derive(clap::Args)]
pub(super) struct Selection {
    /// Only the chains of this stream
    #[arg(long, value_name = "NAME")]
    stream: Option<String>,
    /// Only the chains of this writer
    #[arg(long, value_name = "NAME")]
    writer: Option<String>,
}

/// What a log holds. None of it has been verified.
#[derive(Default)]
pub(super) struct Listing {
    /// With the number of rows in each.
    pub(super) chains: BTreeMap<ChainId, u64>,
    pub(super) malformed_names: Vec<MalformedName>,
}

impl Listing {
    pub(super) fn of(log: &mut Log) -> Result<Self> {
        let mut listing = Self::default();
        for summary in log.chains().map_err(judge)? {
            match summary.chain {
                Ok(chain) => drop(listing.chains.insert(chain, summary.entries)),
                Err(name) => listing.malformed_names.push(name),
            }
        }
        Ok(listing)
    }

    fn names(&self) -> String {
        const SHOWN: usize = 20;
        let names: Vec<_> = self.chains.keys().take(SHOWN).map(ChainId::to_string).collect();
        match self.chains.len() {
            0 => "no chains".to_owned(),
            1..=SHOWN => names.join(", "),
            all => format!(
                "{} and {} more, which `evidence log list` shows",
                names.join(", "),
                all - SHOWN
            ),
        }
    }
}

impl Selection {
    pub(super) fn apply_to(&self, options: AuditOptions) -> AuditOptions {
        let options = self.stream.iter().fold(options, AuditOptions::stream);
        self.writer.iter().fold(options, AuditOptions::writer)
    }

    fn matches(&self, chain: &ChainId) -> bool {
        self.stream.as_ref().is_none_or(|stream| stream == chain.stream())
            && self.writer.as_ref().is_none_or(|writer| writer == chain.writer())
    }

    /// The chain that both names give, if it has rows. Finding out costs far less than a listing.
    fn named(&self, log: &mut Log) -> Option<ChainId> {
        let chain = ChainId::new(self.stream.as_ref()?, self.writer.as_ref()?).ok()?;
        log.head(&chain).is_ok_and(|head| head != Head::EMPTY).then_some(chain)
    }

    /// What is meant of `all`. A name that matches nothing is an error.
    pub(super) fn narrow(&self, all: Listing) -> Result<Listing> {
        let asked = match (&self.stream, &self.writer) {
            (None, None) => return Ok(all),
            (Some(stream), None) => format!("the stream {stream:?}"),
            (None, Some(writer)) => format!("the writer {writer:?}"),
            (Some(stream), Some(writer)) => {
                format!("the stream {stream:?} and the writer {writer:?}")
            }
        };
        if !all.chains.keys().any(|chain| self.matches(chain)) {
            bail!("no chain has {asked}; the log has {}", all.names());
        }
        let chains = all.chains.into_iter().filter(|(chain, _)| self.matches(chain)).collect();
        Ok(Listing { chains, malformed_names: Vec::new() })
    }

    /// For a command that works on exactly one chain. Names that the log makes plain may be left out.
    pub(super) fn one(&self, log: &mut Log) -> Result<ChainId> {
        if let Some(chain) = self.named(log) {
            return Ok(chain);
        }
        let found = self.narrow(Listing::of(log)?)?;
        if found.chains.len() > 1 {
            bail!("choose one chain with --stream and --writer, from {}", found.names());
        }
        found.chains.into_keys().next().ok_or_else(|| anyhow!("the log has no chains"))
    }
}
