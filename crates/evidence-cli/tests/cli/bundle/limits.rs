//! Small files that claim to be enormous, under a memory cap.

use std::io::Write;

use super::tar_of;
use crate::scene::{Ran, Scene};

/// A zstd frame of `start` and then 64 GiB of zeros, in 2 MB.
fn bomb(start: &[u8]) -> Vec<u8> {
    let block_header = |kind: u32, size: usize| ((size as u32) << 3 | kind << 1).to_le_bytes();
    let mut frame = vec![0x28, 0xb5, 0x2f, 0xfd, 0, 0x38];
    frame.write_all(&block_header(0, start.len())[..3]).unwrap();
    frame.write_all(start).unwrap();
    frame.write_all(&block_header(1, 128 << 10).repeat(512 << 10)).unwrap();
    frame
}

#[test]
fn a_bomb_in_any_member_is_refused_unread() {
    let scene = Scene::signed(1);
    scene.run("bundle run --key key --output run.evidence").exits(0);
    let tar = tar_of(&scene, "run.evidence");
    let mut starts = vec![tar.clone()];
    for member in tar::Archive::new(&tar[..]).entries().unwrap().map(Result::unwrap) {
        let mut header = member.header().clone();
        header.set_size((8 << 30) - 1);
        header.set_cksum();
        starts.push([&tar[..member.raw_header_position() as usize], header.as_bytes()].concat());
    }
    for start in starts {
        scene.write("bomb.evidence", bomb(&start));
        for command in ["verify", "export", "secrets", "bundle --output new"] {
            let script =
                format!("ulimit -d 65536; ulimit -t 5; exec $EVIDENCE {command} bomb.evidence");
            let said = Ran::of(&mut scene.shell(&script), "").exits(1).said();
            assert!(!said.contains("cannot be unpacked"), "{said}");
        }
    }
}
