use std::fs;

use evidence_session::span_restore::{self, NoSource};
use evidence_session::{
    Dialect, Ending, ErrorKind, RecordOptions, Recorder, VerifyOptions, Writer, ledger,
    record_file, verify,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::scene::{Scene, snapshot};

fn piece() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        vec(any::<u8>(), 0..12),
        (0..40_usize).prop_map(|length| snapshot(length).into_bytes()),
        proptest::sample::select(&["\n", "\r\n", "\u{feff}", "\u{2028}", "\0", "{}"][..])
            .prop_map(Vec::from),
    ]
}

fn stream() -> impl Strategy<Value = Vec<u8>> {
    vec(piece(), 1..40).prop_map(|pieces| pieces.concat())
}

/// Ascending offsets into `bytes`, the last at its end.
fn offsets(cuts: &[Index], bytes: &[u8]) -> Vec<usize> {
    let mut offsets: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len() + 1)).collect();
    offsets.sort_unstable();
    offsets.push(bytes.len());
    offsets
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn input_cut_anywhere_is_stored_as_the_same_lines(bytes in stream(), cuts in vec(any::<Index>(), 0..9)) {
        let (cut, whole) = (Scene::new(), Scene::new());
        let mut recorder = cut.start();
        let mut from = 0;
        for to in offsets(&cuts, &bytes) {
            recorder.record(&bytes[from..to])?;
            from = to;
        }
        let (run, expected) = (recorder.finish(Ending::EndOfInput)?.run, whole.record(&bytes).run);
        prop_assert_eq!((run.entries, run.counts), (expected.entries, expected.counts));
        prop_assert_eq!(cut.export(), whole.export());
    }

    #[test]
    fn a_file_that_grows_by_any_steps_comes_back_identical(bytes in stream(), cuts in vec(any::<Index>(), 0..4)) {
        let scene = Scene::new();
        let transcript = scene.beside().join("transcript");
        let options = RecordOptions::new().dialect(Dialect::None).reopen(true);
        for length in offsets(&cuts, &bytes) {
            fs::write(&transcript, &bytes[..length])?;
            record_file(&scene.folder, &transcript, &options)?;
            scene.seal();
        }
        prop_assert_eq!(scene.export(), bytes);
    }

    #[test]
    fn a_pin_names_and_restores_the_bytes_at_its_offsets(bytes in stream(), ends in any::<[Index; 2]>()) {
        let (scene, bytes) = (Scene::new(), [&bytes[..], b"."].concat());
        let mut recorder = Recorder::start(&scene.folder, &RecordOptions::new().dialect(Dialect::None))?;
        recorder.record(&bytes)?;
        let count = recorder.finish(Ending::EndOfInput)?.run.entries.unwrap().count();
        let [a, b] = ends.map(|end| end.index(count) as u64 + 1);

        let request = scene.open().pin(&Writer::default(), [a.min(b)..=a.max(b)], None)?;
        let result = span_restore::restore(&request, &NoSource, &ledger(&scene.folder));
        let range = &request.spans[0].range;
        prop_assert_eq!(&result.restored[0].bytes, &bytes[range.byte_start as usize..range.byte_end as usize]);
    }

    #[test]
    fn no_manifest_makes_an_unsealed_session_verify_or_panic(at in any::<Index>(), junk in piece()) {
        let scene = Scene::new();
        scene.record("{}\n");
        let path = scene.folder.join("manifest.json");
        let mut manifest = fs::read(&path)?;
        let at = at.index(manifest.len());
        manifest.splice(at..=at, junk);
        fs::write(&path, manifest)?;
        match verify(&scene.folder, &VerifyOptions::new()) {
            Ok(verdict) => prop_assert!(!verdict.is_verified()),
            Err(error) => prop_assert!(matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported)),
        }
    }
}
