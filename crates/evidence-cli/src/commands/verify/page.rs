//! The verdict on a page: that of its bundle, and then whether it shows just what the bundle holds.

use std::path::Path;

use anyhow::Result;
use evidence_bundle::Bundle;
use evidence_page::{Comparison, Page, RENDERING_VERSION};
use serde_json::json;

use super::outcome::{Objection, Outcome, Unfinished};
use super::{Requirements, bundle};
use crate::target::bundle::NO_BUNDLE_IN_PAGE;

pub(super) fn check(path: &Path, required: &Requirements) -> Result<Outcome> {
    let page = Page::open(path)?;
    let Some(bytes) = page.bundle() else {
        let mut outcome = Outcome::new(path, required.anchor(), &[]);
        outcome.find(Objection::Page, NO_BUNDLE_IN_PAGE);
        return Ok(outcome);
    };
    let mut outcome = bundle::check(path, &Bundle::from_bytes(bytes.to_vec()), required)?;
    let comparison = outcome.findings.is_empty().then(|| page.compare()).transpose()?;
    let page = comparison.map(|comparison| match comparison {
        Comparison::Same => {
            outcome.details.line("  the page shows what its bundle holds, and nothing else");
            "same"
        }
        Comparison::Differs { line } => {
            let problem = format!("the page is not what its bundle renders to, from line {line} on");
            outcome.find(Objection::Page, problem);
            "differs"
        }
        Comparison::OtherVersion => {
            let advice = format!(
                "The bundle inside holds, but the visible text is unchecked: the page names rendering {:?}, \
                 and this release has {RENDERING_VERSION}. `evidence page` renders it afresh.",
                page.version().unwrap_or_default()
            );
            outcome.unfinished = Some(Unfinished { headline: "text not checked", advice });
            "other_version"
        }
    });
    outcome.json["page"] = json!(page);
    Ok(outcome)
}
