//! The shell of someone who has installed metart and follows a page.
//!
//! Invariant: its folder and its exported variables carry over from one command to the next, and
//! its home is the scratch folder.

use std::fs;
use std::path::PathBuf;

use metart_tests::{Run, Scratch, venv};

const KEEP_STATE: &str = r#"
    [[ ! -e ~/.variables ]] || source ~/.variables
    trap 'export -p >~/.variables; printf %s "$PWD" >~/.folder' EXIT
    set -eo pipefail
    exec 2>&1
"#;

pub struct Shell<'a> {
    scratch: &'a Scratch,
}

impl<'a> Shell<'a> {
    pub fn new(scratch: &'a Scratch) -> Self {
        Self { scratch }
    }

    pub fn folder(&self) -> PathBuf {
        let folder = fs::read_to_string(self.scratch.join(".folder"));
        self.scratch.join(folder.unwrap_or_default())
    }

    pub fn run(&self, script: &str) -> Run {
        // The wheel is built only for a page that needs it. The prefix's commands stay first.
        let needs_python = ["python", "mypy"].iter().any(|word| script.contains(word));
        let python = needs_python
            .then(|| format!("PATH=${{PATH%%:*}}:'{}/bin':${{PATH#*:}}\n", venv().display()));
        let script = format!("{KEEP_STATE}{}{script}", python.unwrap_or_default());
        let bash = self.scratch.run("bash").dir(self.folder()).args(["-c", &script]);
        bash.with_prefix()
            .env("HOME", self.scratch.path())
            .env("METART_SAMPLES", metart_tests::root().join("cpp-samples"))
    }

    /// Runs the commands of a transcript, and compares what they print.
    pub fn replay(&self, transcript: &str, may_fail: bool) {
        let mut lines = transcript.lines().peekable();
        while let Some(line) = lines.next() {
            let Some(first) = line.strip_prefix("$ ") else { panic!("{line:?} follows no `$ `") };
            let command = whole_command(first, &mut lines);
            let shown = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("$ ")));
            let shown = tidy(shown);
            let outcome = self.run(&command).output();
            assert!(may_fail || outcome.status.success(), "a command failed: {outcome}");
            let printed = tidy(outcome.stdout.lines());
            assert!(
                shown.is_empty() || matches(&shown, &printed),
                "$ {command}\n--- the page shows\n{shown}\n--- it prints\n{printed}"
            );
        }
    }
}

/// Takes in continued lines and a here-document.
fn whole_command<'a>(first: &str, lines: &mut impl Iterator<Item = &'a str>) -> String {
    let mut command = first.to_owned();
    while command.ends_with('\\') {
        command = format!("{command}\n{}", lines.next().unwrap());
    }
    let marker = command.split_once("<<").and_then(|(_, rest)| rest.split_whitespace().next());
    if let Some(marker) = marker.filter(|marker| !marker.starts_with('<')) {
        let marker = marker.trim_matches(['\'', '"']).to_owned();
        let document: Vec<_> = lines.take_while(|line| *line != marker).collect();
        command = format!("{command}\n{}\n{marker}", document.join("\n"));
    }
    command
}

fn tidy<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(str::trim_end).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// `...` in the pattern matches anything, with the space around it.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once("...") else { return pattern == text };
    let (middle, end) = pattern.rsplit_once("...").unwrap_or(("", pattern));
    let inner = text.strip_prefix(start.trim()).and_then(|text| text.strip_suffix(end.trim()));
    let skip = |text, part: &str| str::split_once(text, part.trim()).map(|(_, rest)| rest);
    inner.and_then(|inner| middle.split("...").try_fold(inner, skip)).is_some()
}
