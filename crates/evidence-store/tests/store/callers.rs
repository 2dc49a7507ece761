//! What only a caller of the library sees.

use std::sync::Mutex;
use std::time::Duration;

use crate::scene::Scene;

#[test]
fn a_session_stays_open_while_its_verdict_is_held() {
    let scene = Scene::new();
    scene.write(1, "{}\n");
    let verdict = scene.store().check(scene.hook(1).sessions[0], &scene.trusting()).unwrap();
    assert_eq!(scene.capture_and_close_all(1).closed, 0);
    assert_eq!(verdict.contents.as_ref().unwrap().entries().flatten().count(), 2);
    drop(verdict);
    assert_eq!(scene.capture_and_close_all(1).closed, 1);
}

#[test]
fn a_sweep_and_a_check_tell_of_each_session_that_is_done() {
    let (scene, told) = (Scene::new(), Mutex::new(Vec::new()));
    (0..2).for_each(|session| scene.write(session, "{}\n"));
    let tell = |done, total| told.lock().unwrap().push((done, total));
    assert_eq!(scene.keeper().sweep(&scene.home(), Duration::MAX, tell).new, 2);
    assert!(scene.store().verify(&scene.trusting(), tell).unwrap().is_verified());
    let mut told = told.into_inner().unwrap();
    told.sort_unstable();
    assert_eq!(told, [(1, 2), (1, 2), (2, 2), (2, 2)]);
}
