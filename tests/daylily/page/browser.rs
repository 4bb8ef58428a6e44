//! Headless Chromium, driven over its DevTools pipe.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    process::{Child, ChildStdout, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::support::{World, text, wait_until};

/// Chromium reads the protocol from descriptor 3 and writes it to 4. It resolves no name, so it reaches only the page.
const LAUNCH: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-extensions --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir=chromium --remote-debugging-pipe \
    3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Option<String>,
    calls: u64,
}

impl Browser {
    pub fn start(world: &World) -> Self {
        let mut command = world.program("sh");
        command.args(["-c", LAUNCH]).env("TMPDIR", &world.home).process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, answers, session: None, calls: 0 };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let session = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = Some(text(&session["sessionId"]));
        browser
    }

    /// `null` if the browser refuses, as it does while one page gives way to the next.
    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = json!(session);
        }
        self.child.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message = Vec::new();
            self.answers.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "Chromium has ended");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.calls {
                return message["result"].take();
            }
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"]
            .take()
    }

    /// Does something that leads to another page, and waits for that page.
    fn leave_by(&mut self, action: impl FnOnce(&mut Self)) {
        self.evaluate("window.isLeft = true");
        action(self);
        wait_until("the next page", || self.evaluate("!window.isLeft && document.readyState == 'complete'") == true);
    }

    pub fn open(&mut self, url: &str) {
        self.leave_by(|browser| drop(browser.call("Page.navigate", json!({"url": url}))));
    }

    pub fn reload(&mut self) {
        self.leave_by(|browser| drop(browser.call("Page.reload", json!({}))));
    }

    pub fn set_width(&mut self, width: u32) {
        let metrics = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn text(&mut self) -> String {
        text(&self.evaluate("document.body.innerText"))
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, words: &str) {
        wait_until(words, || self.text().contains(words));
    }

    fn press(&mut self, key: &str, code: u32, typed: &str) {
        for (kind, typed) in [("keyDown", typed), ("keyUp", "")] {
            let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": typed});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// The label or the words of the control that has the focus.
    pub fn focused(&mut self) -> String {
        text(&self.evaluate("(it => it.ariaLabel ?? (it.labels?.[0] ?? it).textContent)(document.activeElement)"))
    }

    #[track_caller]
    pub fn tab_to(&mut self, name: &str) -> &mut Self {
        let is_reached = (0..100).any(|_| {
            self.press("Tab", 9, "");
            self.focused().starts_with(name)
        });
        assert!(is_reached, "Tab does not reach {name:?} in: {}", self.text());
        self
    }

    pub fn type_in(&mut self, words: &str) -> &mut Self {
        self.call("Input.insertText", json!({"text": words}));
        self
    }

    pub fn press_space(&mut self) -> &mut Self {
        self.press(" ", 32, " ");
        self
    }

    /// Presses Enter, and waits for the page that it leads to.
    pub fn enter(&mut self) -> &mut Self {
        self.leave_by(|browser| browser.press("Enter", 13, "\r"));
        self
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
