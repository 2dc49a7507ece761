//! A real Chromium, driven through its DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::scene::{Scene, eventually};

/// It reads descriptor 3 and writes 4. No name resolves, so it can reach only a test's own listener.
const LAUNCH: &str = "exec chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe \
    --user-data-dir=profile --disable-background-networking --disable-component-update --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' 3<&0 4>&1 </dev/null >/dev/null";

pub(super) struct Chromium<'a> {
    scene: &'a Scene,
    process: Child,
    messages: Receiver<Value>,
    last_id: u64,
    tab: Value,
    /// Since the page was opened.
    events: Vec<Value>,
}

impl<'a> Chromium<'a> {
    /// What it downloads goes to the scene's `saved`.
    pub(super) fn start(scene: &'a Scene) -> Self {
        let mut process = scene.shell(LAUNCH).stderr(Stdio::null()).spawn().unwrap();
        let (output, (sender, messages)) = (process.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut all = BufReader::new(output).split(0).map_while(Result::ok);
            all.try_for_each(|message| sender.send(serde_json::from_slice(&message).unwrap()))
        });
        let mut it =
            Self { scene, process, messages, last_id: 0, tab: Value::Null, events: vec![] };
        let downloads = json!({"behavior": "allow", "downloadPath": scene.path("saved")});
        it.call("Browser.setDownloadBehavior", downloads);
        let target = it.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        it.tab = it.call("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Page", "Network", "Log", "Runtime"] {
            it.call(&format!("{domain}.enable"), json!({}));
        }
        it.resize(1280, 800);
        it
    }

    pub(super) fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if !self.tab.is_null() {
            request["sessionId"] = self.tab.clone();
        }
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{request}\0").as_bytes()).expect("chromium is not running");
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert_eq!(message["error"], Value::Null, "{method}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&self) -> Value {
        self.messages.recv_timeout(Duration::from_secs(120)).expect("chromium does not answer")
    }

    pub(super) fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// A file of the scene, other than the one that is open.
    pub(super) fn open(&mut self, name: &str) {
        self.events.clear();
        let url = format!("file://{}", self.scene.path(name).display());
        self.call("Page.navigate", json!({"url": url}));
        let is_open = format!("location.pathname.endsWith('/{name}')");
        self.wait_for(&format!("{is_open} && document.readyState == 'complete'"));
    }

    #[track_caller]
    pub(super) fn ask(&mut self, script: &str) -> Value {
        let request = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", request);
        assert_eq!(answer["exceptionDetails"], Value::Null, "{script}");
        answer["result"]["value"].take()
    }

    #[track_caller]
    pub(super) fn wait_for(&mut self, condition: &str) {
        eventually(condition, || self.ask(condition) == true);
    }

    /// The text of each element that matches, and is neither hidden nor folded away.
    pub(super) fn visible(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = format!("{all}.filter(it => it.checkVisibility()).map(it => it.textContent)");
        serde_json::from_value(self.ask(&texts)).unwrap()
    }

    /// Whether the element is on the screen, with nothing over its top.
    pub(super) fn is_in_sight(selector: &str) -> String {
        format!(
            "{{ const it = document.querySelector({}), box = it?.getBoundingClientRect();
               it?.contains(document.elementFromPoint(box.x + box.width / 2, box.y + 8)) }}",
            json!(selector)
        )
    }

    /// With the mouse, so that it fails if something covers the element.
    pub(super) fn click(&mut self, selector: &str) {
        let at = self.ask(&format!(
            "{{ const it = document.querySelector({}); it.scrollIntoView({{block: 'center'}});
               const box = it.getClientRects()[0]; [box.x + box.width / 2, box.y + box.height / 2] }}",
            json!(selector)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// `code` is the key's number on Windows, by which Chromium knows what it does.
    pub(super) fn press(&mut self, key: &str, code: u8) {
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Types into the search box, by the keyboard alone, and waits for that many steps to remain.
    pub(super) fn search(&mut self, words: &str, steps: usize) {
        self.press("Escape", 27);
        self.press("/", 191);
        self.call("Input.insertText", json!({"text": words}));
        let status = "document.getElementById('status').textContent";
        self.wait_for(&format!("{status} != ''"));
        let status = self.ask(status);
        assert!(status.as_str().unwrap().starts_with(&format!("Showing {steps} of")), "{status}");
    }

    /// Each request but the one for the page, and all that went to the console.
    pub(super) fn disturbances(&mut self) -> Vec<&Value> {
        self.ask("new Promise(done => requestAnimationFrame(() => setTimeout(done)))");
        let disturbs = |event: &&Value| match event["method"].as_str().unwrap() {
            "Network.requestWillBeSent" => event["params"]["type"] != "Document",
            "Log.entryAdded" | "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => true,
            "Page.frameAttached" | "Page.frameRequestedNavigation" => {
                event["params"]["reason"] != "anchorClick"
            }
            _ => false,
        };
        self.events.iter().filter(disturbs).collect()
    }

    #[track_caller]
    pub(super) fn is_quiet(&mut self) {
        assert_eq!(self.disturbances(), Vec::<&Value>::new());
    }
}

impl Drop for Chromium<'_> {
    /// It ends when its input does, which `wait` closes.
    fn drop(&mut self) {
        self.process.wait().unwrap();
    }
}
