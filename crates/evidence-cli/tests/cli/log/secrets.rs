//! A password is in no message and no file name. Every URL here names a listener of the test's own.

use std::net::TcpListener;
use std::thread;

use super::{CHAIN, checkpointed};

#[test]
fn no_slip_shows_the_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || listener.incoming().for_each(drop));
    let scene = checkpointed(1);
    let before = scene.files("");
    let url = "postgres://ann:SECRET@HOST/db";
    let append = format!("log append URL {CHAIN}");
    let commands = ["log init URL", "log list URL --json", "log prove URL --seq 1", &append];
    let mistyped = [
        url,
        "postgres://ann@HOST/db?password=SECRET",
        "postgres://ann:SECRET@HOST/db?sslmode=always",
        "postgres:/ann:SECRET@HOST/db",
        "postgress://ann:SECRET@HOST/db",
        "jdbc:postgresql://HOST/db?password=SECRET",
        "ann:SECRET@HOST",
        "DATABASE_URL=postgres://ann:SECRET@HOST/db",
    ];
    let misplaced = [
        "URL",
        "log URL",
        "log verfy URL",
        "log verify log URL",
        "log verify URL URL",
        "log verify --url=URL",
        "log verify log --since URL",
        "log verify log --key=URL",
        "log verify URL --stream URL",
        "log export log --seq=URL",
        "log export -- log URL",
        "verify URL",
        "verify -- URL",
        "record URL",
    ];
    let in_place =
        commands.iter().flat_map(|command| mistyped.map(|url| command.replace("URL", url)));
    for arguments in in_place.chain(misplaced.map(|command| command.replace("URL", url))) {
        let said = scene.run(&arguments.replace("HOST", &address.to_string())).exits(2).said();
        assert!(said.contains("error: ") && !said.contains("SECRET"), "{arguments}: {said}");
    }
    assert!(scene.files("") == before);
}

#[test]
fn names_that_only_look_like_a_url_can_be_used() {
    let scene = checkpointed(1);
    scene
        .feed("log append ./a:b@c --stream https://example.com/7 --writer mailto:a@b", "x\n")
        .exits(0);
    scene.run("log export ./a:b@c").exits(0).gives("x\n");
    scene.run("record run -- echo postgres://").exits(0).gives("postgres://\n");
}

#[test]
fn a_connection_string_is_no_file_name() {
    let scene = crate::scene::Scene::new();
    for target in [
        "user=app dbname=evidence",
        "dbname = evidence",
        "user=app password=SECRET",
        "host=/run/db port=1",
    ] {
        for command in ["init", "verify", &format!("append {CHAIN}")] {
            let ran =
                crate::scene::Ran::of(scene.command(&format!("log {command}")).arg(target), "x\n")
                    .exits(2);
            assert!(!ran.says("postgres://USER@HOST/DATABASE").said().contains("SECRET"));
        }
    }
    assert!(scene.files("").is_empty());
    scene.feed(&format!("log append ./user=app {CHAIN}"), "x\n").exits(0);
}
