//! Requests and results read back as printed, and a shard gives the pinned bytes or none.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use evidence_fuzz::{fixture, scratch};
use span_restore::{
    NoSource, RestoreRequest, RestoreResult, Sha256Digest, ShardFolder, restore, verify,
};

static PINNED: LazyLock<RestoreRequest> = LazyLock::new(|| {
    let all = RestoreRequest::from_json(&fixture("span-restore/stored/v1/request.json")).unwrap();
    RestoreRequest::new(all.session_id, all.spans.into_iter().take(1))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (shards, span) = (ShardFolder::new(scratch()), &PINNED.spans[0]);
    let path = shards.path_of(span);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, input).unwrap();
    for restored in restore(&PINNED, &shards, &NoSource).restored {
        assert_eq!(Sha256Digest::of(&restored.bytes), span.digest);
    }

    if let Ok(request) = RestoreRequest::from_json(input) {
        assert_eq!(RestoreRequest::from_json(request.to_json().as_bytes()).unwrap(), request);
        let result = restore(&request, &shards, &NoSource);
        for restored in verify(&request, &result).insertable() {
            assert_eq!(Sha256Digest::of(&restored.bytes), span.digest);
        }
    }
    if let Ok(result) = RestoreResult::from_json(input) {
        let text = result.to_json();
        assert_eq!(RestoreResult::from_json(text.as_bytes()).unwrap().to_json(), text);
        for restored in verify(&PINNED, &result).insertable() {
            assert_eq!(Sha256Digest::of(&restored.bytes), span.digest);
        }
    }
});
