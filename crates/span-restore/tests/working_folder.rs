//! Alone in its program, since the working folder is shared by every thread.

use std::{env, fs};

use span_restore::{Mode, NoSource, RestoreRequest, ShardFolder, restore};

#[test]
fn handles_stay_with_their_folder_when_the_program_moves() {
    let (first, second) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    env::set_current_dir(&first).unwrap();
    let shards = ShardFolder::new("shards");
    let mut writer = shards.writer("s").unwrap();
    let abandoned = shards.writer("s").unwrap();

    env::set_current_dir(&second).unwrap();
    writer.append(b"abc").unwrap();
    let span = writer.finish("n", 1..=1, 0..3).unwrap();
    shards.save(&span, &b"abc"[..]).unwrap();
    drop(abandoned);

    let request = RestoreRequest::new("s", [span]);
    assert_eq!(restore(&request, &shards, &NoSource).mode, Mode::A);
    assert_eq!(fs::read_dir(first.path().join("shards")).unwrap().count(), 1);
    assert_eq!(fs::read_dir(&second).unwrap().count(), 0);

    // A folder named from a working folder that is gone is nowhere, wherever the program goes next.
    #[cfg(unix)]
    {
        second.close().unwrap();
        let nowhere = ShardFolder::new("shards");
        env::set_current_dir(&first).unwrap();
        assert_eq!(restore(&request, &nowhere, &NoSource).source_failures.len(), 1);
        assert!(nowhere.writer("s").is_err());
    }
}
