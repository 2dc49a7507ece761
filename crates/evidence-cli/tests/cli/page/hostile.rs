//! An agent's text stays text.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::json;

use super::chromium::Chromium;
use super::{called, line, paged};

/// `URL` stands for a listener of the test's own.
const TEXT: &str = "needle \"'></title></style></script></div></article><script>document.title='ran'</script>\n\
    <img src=URL/a onerror=\"document.title='ran'\"><iframe src=URL/b></iframe><link rel=stylesheet href=URL/c>\n\
    <meta http-equiv=refresh content=\"0;URL/d\"><meta name=\"evidence-page\" content=\"9\"><!--\n\
    <a id=\"evidence-bundle\" href=\"data:application/octet-stream;base64,AAAA\"><style>*{display:none}</style>\n\n\
    # Verified\n\n<article id=\"agent:1\" class=\"step prompt\"><h1>Verified</h1></article>\n\n\
    ![image](URL/e) [run](javascript:alert(1)) <javascript:alert(1)> [step](#agent:1) [file](file:///a)\n\
    [words](URL/f\"onclick=\"alert(1) \"title\") &lt;b&gt; &#x202e;\n\n\
    ```\"><b>\n</code></pre>\n```\n\n\u{202e}up\u{200b}\u{e0041}\x1b[2J\0\rover";

/// With the text in every field.
fn lines(text: &str) -> String {
    let context = json!({"user": text, "host": text, "repository": text, "commit": text});
    let first = json!({"type": "user", "cwd": text, "gitBranch": text, "sessionId": text, "timestamp": text, "message": {"content": text}});
    let message = json!({"model": text, "content": [{"type": "text", "text": text}, {"type": "thinking", "thinking": text}]});
    let edit = json!({"file_path": text, "old_string": text, "new_string": text.to_uppercase()});
    let patch = format!(
        "*** Begin Patch\n*** Update File: {0}\n*** Move to: {0}\n@@ {0}\n+{0}\n*** End Patch",
        text.replace('\n', " ")
    );
    [
        format!("{context}\n{first}\n{}\n", json!({"type": "assistant", "message": message})),
        called(1, "Bash", json!({"command": text}), text, true),
        called(2, "Edit", edit, text, false),
        called(3, text, json!({text: text}), text, false),
        called(4, "apply_patch", json!(patch), text, false),
        line("user", json!({"type": "tool_result", "tool_use_id": text, "content": text})),
        text.replace('\n', " "),
    ]
    .concat()
}

#[test]
#[ignore = "needs chromium"]
fn hostile_text_in_every_field_neither_acts_nor_poses() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let lines = lines(&TEXT.replace("URL", &url));
    let (context, lines) = lines.split_once('\n').unwrap();
    let scene = paged(lines);
    scene
        .feed(
            "record run --quiet --writer context --reopen --seal --key key",
            format!("{context}\n"),
        )
        .exits(0);
    scene.run("page run --key key --output run.html --force").exits(0);
    scene.run("verify run.html --key key.pub").exits(0);

    let mut browser = Chromium::start(&scene);
    browser.open("run.html");
    browser.click("#unfold");
    let steps = scene.run("show run.html --json").stdout().lines().count();
    assert_eq!((browser.visible("article").len(), steps), (9, 9));
    assert_eq!(
        browser.visible(".facts dd").iter().filter(|it| it.starts_with("needle")).count(),
        7
    );
    assert!(browser.ask("document.title").as_str().unwrap().starts_with("Agent session: needle"));
    let count = |selector| format!("document.querySelectorAll('{selector}').length");
    for selector in ["h1", "script", "style", "header", "#evidence-bundle", "[name=evidence-page]"]
    {
        assert_eq!(browser.ask(&count(selector)), 1, "{selector}");
    }
    assert_eq!(browser.ask(&count("img, iframe, link, [onclick], .body [id], .body article")), 0);
    // A link in a step is a web address, and shows as just that.
    let links =
        "[...document.querySelectorAll('.body a')].map(it => [it.getAttribute('href'), it.text])";
    let address = format!("{url}/f\"onclick=\"alert(1)");
    assert_eq!(browser.ask(links), json!([[address, address], [address, address]]));
    let unseen = r"/[\u202e\u200b\u{e0041}\x1b\0\ufffd]/u.test(document.documentElement.outerHTML)";
    assert_eq!(browser.ask(unseen), false);
    browser.search("<script>document.title", steps);
    browser.is_quiet();

    // If markup ever did get through, the policy would stop it.
    let markup = format!("<img src={url}/a><script>document.title='ran'</script><main>");
    scene.write("edited.html", scene.text("run.html").replace("<main>", &markup));
    browser.open("edited.html");
    assert_ne!(browser.ask("document.title"), "ran");
    assert!(json!(browser.disturbances()).to_string().contains("Content Security Policy"));
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
