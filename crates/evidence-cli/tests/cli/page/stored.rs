//! The pages that releases wrote. `page-N` holds those of rendering N.

use evidence_page::RENDERING_VERSION;

use super::fixtures;
use crate::scene::Scene;

/// If the newest no longer verifies, the rendering has changed: undo that, or raise its version.
#[test]
fn every_renderings_stored_page_is_still_read() {
    for version in 1..=RENDERING_VERSION {
        let scene = Scene::new();
        scene.copy(fixtures().join(format!("stored/page-{version}")).to_str().unwrap(), ".");
        let (status, page) =
            if version == RENDERING_VERSION { (0, "same") } else { (2, "other_version") };
        let verdict = scene.run("verify session.html --key signer.pub --json").exits(status).json();
        assert_eq!(verdict["page"], page);
        scene.run("show session.html --key signer.pub").exits(0).says("cargo test pricing");
        scene.run("page session.html --output afresh.html").exits(0);
        scene.run("verify afresh.html --key signer.pub").exits(0);
    }
}
