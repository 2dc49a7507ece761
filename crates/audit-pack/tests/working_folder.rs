//! Alone in its process, since it changes the working folder.

use std::{env, fs};

use audit_pack::{CreateOptions, Folder, Sha256Digest, Summary, VerifyOptions};

#[test]
fn a_folder_stays_where_it_was_named_when_the_program_moves() {
    let dir = tempfile::tempdir().unwrap();
    let run = ".vtcode/sessions/run";
    for side in ["here", "there"] {
        fs::create_dir_all(dir.path().join(side).join(run)).unwrap();
        fs::write(dir.path().join(side).join(run).join("a"), side).unwrap();
    }
    env::set_current_dir(dir.path().join("here")).unwrap();
    let folders = [Folder::new(run), Folder::session("", "run").pack_at("kept.json")];
    env::set_current_dir("../there").unwrap();

    for folder in folders {
        let options = CreateOptions::new().fallback_summary(Summary::new("run", "completed"));
        let pack = folder.create(&options).unwrap().pack;
        assert_eq!(pack.entry("a").unwrap().sha256, Sha256Digest::of(b"here"));
        folder.write_pack(&pack).unwrap();
        assert!(dir.path().join("here").join(folder.pack_path()).exists());
        assert!(!folder.pack_path().exists());
        let read = folder.read_pack().unwrap().parse().unwrap();
        assert!(folder.verify(&read, &VerifyOptions::new()).unwrap().is_verified());
    }
}
