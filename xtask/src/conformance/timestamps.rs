//! The `timestamps` suite.

use std::path::Path;

use anyhow::Result;

use crate::cases::Cases;

pub(super) fn run(_: &Path, _: &mut Cases) -> Result<()> {
    Ok(())
}
