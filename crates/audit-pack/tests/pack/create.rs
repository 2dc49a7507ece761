//! What goes into a pack.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixListener;
use std::sync::Mutex;

use audit_pack::{CreateOptions, ErrorKind, Folder, Progress, Sha256Digest, VerifyOptions};

use crate::scene::{MANIFEST, PACK, SIGNATURE, Scene, findings, options, paths, seal};

#[test]
fn paths_sort_bytewise_as_whole_strings() {
    let sorted =
        [".a", "B", "a b", "a.b", "a/b", "a/c.d/e", "a/c/e", "a0", "\u{ff21}", "\u{1f4e6}"];
    assert_eq!(paths(&Scene::with(&sorted.map(|name| (name, ""))).create()), sorted);
}

#[test]
fn two_packs_of_an_unchanged_folder_differ_only_in_their_time() {
    let scene = Scene::with(&[("a", "1"), ("manifest.json", MANIFEST)]);
    let [first, second] = [(); 2].map(|()| {
        let pack = scene.seal();
        scene.read(PACK).replace(pack.generated_at(), "")
    });
    assert_eq!(first, second);
}

#[test]
fn a_session_manifest_wins_over_the_callers_summary() {
    for manifest in [MANIFEST.to_owned(), format!("\u{feff}{MANIFEST}\r\n")] {
        let created =
            Scene::with(&[("manifest.json", &manifest)]).folder.create(&options()).unwrap();
        let summary = created.pack.summary();
        assert!(created.has_manifest);
        assert_eq!((&*summary.session_id, &*summary.status), ("from-manifest", "active"));
        assert_eq!((summary.turn_count, summary.event_count), (2, 9));
    }
}

#[test]
fn any_other_manifest_is_just_a_file_or_else_an_error() {
    let no_time = MANIFEST.replace("updated_at", "updated");
    for (manifest, cause) in [
        (r#"{"name":"an app"}"#, "missing field `session_id`"),
        (&no_time, "missing field `updated_at`"),
        (r#"["s","active","now",2,9]"#, "expected an object"),
        ("", "it is empty"),
    ] {
        let scene = Scene::sealed(&[("manifest.json", manifest)]);
        let created = scene.folder.create(&options()).unwrap();
        assert!(!created.has_manifest);
        assert_eq!(created.pack.summary().session_id, "from-caller");
        assert_eq!(paths(&created.pack), ["manifest.json"]);
        scene.expect(&[]);
        let error = scene.folder.create(&CreateOptions::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoManifest);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_session_needs_its_folder_and_a_manifest_that_is_a_file() {
    let scene = Scene::with(&[("manifest.json", MANIFEST), ("a/manifest.json", MANIFEST)]);
    let kind = |folder: &Folder| folder.create(&CreateOptions::new()).unwrap_err().kind();
    assert_eq!(kind(&Folder::new(scene.at("absent"))), ErrorKind::NoFolder);
    assert_eq!(kind(&Folder::new(scene.at("manifest.json"))), ErrorKind::NoFolder);
    scene.swap_for_link("manifest.json");
    assert_eq!(kind(&scene.folder), ErrorKind::NoManifest);
    scene.fifo("manifest.json");
    assert_eq!(kind(&scene.folder), ErrorKind::NoManifest);
}

#[test]
fn a_manifest_may_have_16_mib_and_no_more() {
    let padded = MANIFEST.to_owned() + &" ".repeat((16 << 20) - MANIFEST.len());
    let scene = Scene::with(&[("manifest.json", &padded)]);
    assert!(scene.folder.create(&CreateOptions::new()).unwrap().has_manifest);
    scene.append("manifest.json", " ");
    assert_eq!(scene.seal().summary().session_id, "from-caller");
    scene.expect(&[]);
    // Reading this much would not end within the test.
    scene.hole("manifest.json", 1 << 40);
    assert_eq!(scene.folder.create(&CreateOptions::new()).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn a_session_lives_under_its_sanitised_id_and_its_pack_keeps_the_raw_one() {
    let scene = Scene::with(&[]);
    for (id, name) in
        [("a-1_b.c", "a-1_b.c"), ("../é x:", "___x_"), ("...", "session"), ("", "session")]
    {
        scene.put(format!(".vtcode/sessions/{name}/manifest.json"), MANIFEST);
        let session = Folder::session(scene.folder.path(), id);
        assert_eq!(session.pack_path(), scene.at(format!(".vtcode/sessions/{name}/{PACK}")));
        assert_eq!(seal(&session).unwrap().summary().session_id, id);
        assert!(crate::scene::verify(&session).is_strictly_verified());
    }
}

#[test]
fn only_the_packs_own_files_are_left_out() {
    let listed = ["audit-pack.json", "derived/audit-pack.json.bak", "x/derived/audit-pack.json"];
    let scene = Scene::with(&listed.map(|name| (name, "")));
    scene.put(PACK, "");
    scene.put(SIGNATURE, "");
    assert_eq!(paths(&scene.create()), listed);
    scene.put("x/other.json", "");
    scene.put("x/other.json.sig", "");
    let pack = scene.pack_at(scene.at("x/other.json")).create(&options()).unwrap().pack;
    assert_eq!(paths(&pack), listed);
}

#[test]
fn what_cannot_be_described_is_reported() {
    let scene = Scene::with(&[("dir/file", "")]);
    scene.link("to-dir", "dir");
    scene.link("dir/dangling", "nowhere");
    scene.link(SIGNATURE, "../dir/file");
    scene.fifo("pipe");
    UnixListener::bind(scene.at("socket")).unwrap();
    let created = scene.folder.create(&options()).unwrap();
    assert_eq!(paths(&created.pack), ["dir/file"]);
    assert_eq!(
        created.skipped.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "derived/audit-pack.json.sig (symbolic link)",
            "dir/dangling (symbolic link)",
            "pipe (FIFO)",
            "socket (socket)",
            "to-dir (symbolic link)"
        ]
    );
    let report = scene.folder.verify(&created.pack, &VerifyOptions::new()).unwrap();
    assert_eq!(report.unaccounted, created.skipped);
}

#[test]
fn a_name_that_is_not_utf8_is_refused_by_create_and_listed_by_verify() {
    let scene = Scene::sealed(&[]);
    let name = OsStr::from_bytes(b"caf\xe9/menu");
    scene.put(name, "");
    let error = scene.folder.create(&options()).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::InvalidName, Some(&*scene.at(name))));
    assert!(error.to_string().contains(r"caf\xe9/menu"), "{error}");
    scene.expect(&[r"+ caf\xe9/menu"]);
    assert_eq!(scene.verify().unaccounted[0].path.to_str(), None);
}

#[test]
fn sizes_around_every_buffer_hash_alike_on_any_number_of_threads() {
    let bytes: Vec<u8> = Vec::from_iter(0..=250).repeat((33 << 20) / 251);
    let scene = Scene::with(&[]);
    let sizes = [0, 1, (128 << 10) - 1, 128 << 10, (128 << 10) + 1, bytes.len()];
    sizes.iter().for_each(|&size| scene.put(format!("{size}/file"), &bytes[..size]));
    let mut expected = sizes.map(|size| (size as u64, Sha256Digest::of(&bytes[..size])));
    expected.sort_by_key(|(size, _)| size.to_string());
    for threads in [1, 2, 7, usize::MAX] {
        let pack = scene.folder.create(&options().threads(threads)).unwrap().pack;
        let found: Vec<_> = pack.entries().iter().map(|it| (it.bytes, it.sha256)).collect();
        assert_eq!(found, expected);
        let report = scene.folder.verify(&pack, &VerifyOptions::new().threads(threads)).unwrap();
        assert!(report.is_strictly_verified());
    }
}

#[test]
fn progress_only_rises_and_ends_at_the_totals() {
    let scene = Scene::with(&[("a", "12345"), ("b", ""), ("c", "1"), ("d", "1")]);
    scene.hole("large", 1 << 20);
    let seen = Mutex::new(Vec::new());
    let record = |it: Progress| {
        assert_eq!((it.bytes_total, it.files_total), ((1 << 20) + 7, 5));
        seen.lock().unwrap().push((it.bytes_done, it.files_done));
    };
    let check = || {
        let seen = std::mem::take(&mut *seen.lock().unwrap());
        assert!(seen.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1), "{seen:?}");
        assert_eq!((seen[0], seen[seen.len() - 1]), ((0, 0), ((1 << 20) + 7, 5)));
        assert!(seen.len() > 6, "a large file is reported as it is read");
    };
    let pack = scene.folder.create(&options().threads(3).progress(record)).unwrap().pack;
    check();
    scene.remove("a");
    scene.append("c", "more");
    let report = scene.folder.verify(&pack, &VerifyOptions::new().threads(3).progress(record));
    assert_eq!(findings(&report.unwrap()).len(), 2);
    check();
}

#[test]
fn a_path_longer_than_the_system_allows_is_still_packed() {
    let scene = Scene::with(&[("inner/file", "abc")]);
    let name = "n".repeat(250);
    for _ in 0..20 {
        fs::create_dir(scene.at("outer")).unwrap();
        fs::rename(scene.at("inner"), scene.at("outer").join(&name)).unwrap();
        fs::rename(scene.at("outer"), scene.at("inner")).unwrap();
    }
    assert_eq!(paths(&scene.seal()), [format!("inner/{}file", format!("{name}/").repeat(20))]);
    scene.expect(&[]);
}

#[test]
fn a_tree_wide_enough_to_be_listed_in_parallel_loses_no_file() {
    let scene = Scene::with(&[]);
    let mut names: Vec<_> = (0..200).map(|n| format!("d{}/e{}/f{n}", n % 41, n % 3)).collect();
    names.extend(["d1-x".to_owned(), "d1.x/file".to_owned(), "d10/file".to_owned()]);
    names.iter().for_each(|name| scene.put(name, name));
    names.sort();
    for threads in [1, 2, 7] {
        let pack = scene.folder.create(&options().threads(threads)).unwrap().pack;
        assert_eq!(pack.entries().iter().map(|it| it.path.as_str()).collect::<Vec<_>>(), names);
        scene.put("d40/e0/added", "");
        let report = scene.folder.verify(&pack, &VerifyOptions::new().threads(threads)).unwrap();
        assert_eq!((report.is_verified(), report.unaccounted.len()), (true, 1));
        scene.remove("d40/e0/added");
    }
}
