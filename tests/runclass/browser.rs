//! Drives headless Chromium through its DevTools pipe, with real key and mouse events.
//!
//! Invariant: every step waits for a condition, and a click reaches the element that it names.

use crate::eventually;
use metart_tests::Scratch;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

const FLAGS: &str = "--headless --remote-debugging-pipe --user-data-dir=profile --window-size=1400,900 \
    --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync";

/// Lets the next click through only if it is on `found`, the element that `sees` has last found.
/// The page may scroll, lay itself out or redraw between measuring an element and pressing on it.
const GUARD_CLICK: &str = "{
    window.guard = new AbortController();
    window.isClicked = false;
    let hasMissed = false;
    for (const type of ['pointerdown', 'mousedown', 'click']) {
        addEventListener(type, (event) => {
            hasMissed ||= !found.contains(event.target);
            if (hasMissed) event.preventDefault(), event.stopImmediatePropagation();
            else if (type === 'click') isClicked = true, guard.abort();
        }, { capture: true, signal: guard.signal });
    }
}";

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    /// Exceptions, and what the browser refused to load or run.
    pub complaints: Vec<Value>,
}

pub struct Tab(Option<Value>);

impl Browser {
    pub fn open(scratch: &Scratch, address: &str) -> Browser {
        let is_root = scratch.path().metadata().unwrap().uid() == 0;
        let launch = scratch.run("sh").args([
            "-c",
            r#"exec chromium "$@" 3<&0 4>&1 >chromium.log 2>&1"#,
            "sh",
        ]);
        let launch = launch.args(FLAGS.split_whitespace()).args(is_root.then_some("--no-sandbox"));
        let mut child =
            launch.into_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Browser { child, replies, session: None, complaints: Vec::new() };
        browser.send(
            "Browser.setDownloadBehavior",
            json!({"behavior": "allow", "downloadPath": scratch.path()}),
        );
        browser.opens_tab(address);
        browser
    }

    /// Opens a new tab, and returns the previous one.
    pub fn opens_tab(&mut self, address: &str) -> Tab {
        let left = Tab(self.session.take());
        let target =
            self.send("Target.createTarget", json!({"url": "about:blank", "newWindow": true}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        self.session = Some(self.send("Target.attachToTarget", attach)["sessionId"].take());
        self.send("Runtime.enable", json!({}));
        self.send("Log.enable", json!({}));
        self.send("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        self.send("Page.navigate", json!({"url": address}));
        self.sees("#classes .row", "");
        left
    }

    /// Switches to `tab`, and returns the previous one.
    pub fn goes_to(&mut self, tab: Tab) -> Tab {
        Tab(std::mem::replace(&mut self.session, tab.0))
    }

    pub fn reloads(&mut self) {
        self.evaluate("document.body.replaceChildren()");
        self.send("Page.reload", json!({}));
        self.sees("#classes .row", "");
    }

    pub fn resizes(&mut self, width: u32) {
        let metrics =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.send("Emulation.setDeviceMetricsOverride", metrics);
    }

    fn send(&mut self, method: &str, params: Value) -> Value {
        self.try_send(method, params).unwrap()
    }

    fn try_send(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.child.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "chromium has ended: see chromium.log");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == 1 {
                return match message["error"] {
                    Value::Null => Ok(message["result"].take()),
                    _ => Err(format!("{request}: {message}")),
                };
            }
            if message["method"] == "Runtime.exceptionThrown"
                || message["params"]["entry"]["level"] == "error"
            {
                self.complaints.push(message);
            }
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.try_evaluate(expression).unwrap()
    }

    /// Fails while one document replaces another.
    fn try_evaluate(&mut self, expression: &str) -> Result<Value, String> {
        let params = json!({"expression": expression, "returnByValue": true});
        Ok(self.try_send("Runtime.evaluate", params)?["result"]["value"].take())
    }

    /// Waits for a visible element that matches `selector` and holds `text`, and gives its middle.
    #[track_caller]
    pub fn sees(&mut self, selector: &str, text: &str) -> Value {
        let [selector, text] = [selector, text].map(Value::from);
        let find = format!(
            "{{ window.found = [...document.querySelectorAll({selector})]
                .find((it) => it.checkVisibility() && it.textContent.includes({text}));
              found?.scrollIntoView({{ block: 'nearest' }});
              const box = found?.getBoundingClientRect();
              box ? {{ x: box.x + box.width / 2, y: box.y + box.height / 2 }} : document.body?.innerText.replaceAll('\\n', ' ') }}"
        );
        eventually(|| match self.try_evaluate(&find)? {
            middle if middle.is_object() => Ok(middle),
            page => Err(format!(
                "{selector} with {text}; {:?}\n{}",
                self.complaints,
                page.as_str().unwrap_or("")
            )),
        })
    }

    /// Waits until the texts of the visible elements that match `selector` are these.
    #[track_caller]
    pub fn sees_only(&mut self, selector: &str, texts: &[&str]) {
        let selector = Value::from(selector);
        self.waits_for(
            &format!("[...document.querySelectorAll({selector})].filter((it) => it.checkVisibility()).map((it) => it.textContent)"),
            json!(texts),
        );
    }

    #[track_caller]
    pub fn waits_for(&mut self, expression: &str, expected: Value) {
        eventually(|| match self.evaluate(expression) {
            found if found == expected => Ok(()),
            found => {
                Err(format!("{expression} is {found}, and not {expected}; {:?}", self.complaints))
            }
        });
    }

    /// Clicks on what [`sees`](Self::sees) finds, and gives the point.
    #[track_caller]
    pub fn clicks(&mut self, selector: &str, text: &str) -> Value {
        eventually(|| {
            let middle = self.sees(selector, text);
            self.evaluate(GUARD_CLICK);
            self.clicks_at(&middle, 1);
            match self.evaluate("guard.abort(), isClicked") {
                Value::Bool(true) => Ok(middle),
                _ => Err(format!("a click on {selector} with {text:?}, at {middle}")),
            }
        })
    }

    /// A `count` of 2 makes it the second click of a double click.
    pub fn clicks_at(&mut self, point: &Value, count: u32) {
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            self.mouse(kind, point, count);
        }
    }

    pub fn mouse(&mut self, kind: &str, point: &Value, count: u32) {
        let button = if kind == "mouseMoved" { "none" } else { "left" };
        let event = json!({"type": kind, "x": point["x"], "y": point["y"], "button": button, "clickCount": count});
        self.send("Input.dispatchMouseEvent", event);
    }

    /// Types a statement at the prompt, and does not wait for it.
    pub fn enters(&mut self, statement: &str) {
        self.clicks("#statement", "");
        self.send("Input.insertText", json!({"text": statement}));
        self.types("\n");
    }

    /// Enters statements, and waits until each has ended.
    #[track_caller]
    pub fn runs(&mut self, statements: &str) {
        const ENDED: &str = "document.querySelectorAll('.entry:not(.waiting, .running)').length";
        for statement in statements.lines() {
            let ended = self.evaluate(ENDED).as_u64().unwrap();
            self.enters(statement.trim());
            let is_idle = "!document.querySelector('.entry:is(.waiting, .running)')";
            self.waits_for(&format!("{ENDED} > {ended} && {is_idle}"), json!(true));
        }
    }

    pub fn drops(&mut self, files: &[PathBuf]) {
        let data = json!({"items": [], "files": files, "dragOperationsMask": 1});
        for kind in ["dragEnter", "dragOver", "drop"] {
            self.send(
                "Input.dispatchDragEvent",
                json!({"type": kind, "x": 600, "y": 300, "data": data}),
            );
        }
    }

    /// Presses a key for each character. A newline is Enter, `⎋` is Escape, and arrows are arrows.
    pub fn types(&mut self, keys: &str) {
        for character in keys.chars() {
            let typed = character.to_string();
            let (key, code, text) = match character {
                '\n' => ("Enter", 13, "\r"),
                '\t' => ("Tab", 9, ""),
                '⎋' => ("Escape", 27, ""),
                '→' => ("ArrowRight", 39, ""),
                '↓' => ("ArrowDown", 40, ""),
                _ => (&*typed, 0, &*typed),
            };
            for kind in ["keyDown", "keyUp"] {
                let event =
                    json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
                self.send("Input.dispatchKeyEvent", event);
            }
        }
    }

    pub fn chooses_file(&mut self, input: &str, path: &Path) {
        let input = self.send(
            "Runtime.evaluate",
            json!({"expression": format!("document.getElementById('{input}')")}),
        );
        self.send(
            "DOM.setFileInputFiles",
            json!({"objectId": input["result"]["objectId"], "files": [path]}),
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It exits once its pipe closes, and `wait` closes it.
        _ = self.child.wait();
    }
}
