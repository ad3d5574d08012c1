//! The prompt, in a real terminal.

use crate::{eventually, zoo};
use metart_tests::{Run, Scratch, prefix};

/// A tmux server of its own, with `runclass` in its one window.
struct Terminal<'a>(&'a Scratch);

impl<'a> Terminal<'a> {
    fn open(scratch: &'a Scratch, options: &[&str]) -> Self {
        let terminal = Terminal(scratch);
        let start = terminal.tmux().args(["new-session", "-d", "-x", "100", "-y", "60"]);
        let start =
            start.args(["sh", "-c", r#"trap : INT; "$@"; echo "exit code $?"; read _"#, "sh"]);
        start.arg(prefix().join("bin/runclass")).arg(zoo()).args(options).succeeds();
        terminal.shows(">>>");
        terminal
    }

    fn tmux(&self) -> Run {
        let tmux = self.0.run("tmux").args(["-S", "tmux.sock", "-f", "/dev/null"]);
        tmux.env("XDG_STATE_HOME", self.0.path())
    }

    /// Each is text, or tmux's name for a key.
    fn types(&self, keys: &[&str]) -> &Self {
        self.tmux().arg("send-keys").args(keys).succeeds();
        self
    }

    /// Waits until the screen ends in `text`.
    #[track_caller]
    fn shows(&self, text: &str) -> String {
        eventually(|| {
            let screen = self.tmux().args(["capture-pane", "-p"]).succeeds().stdout;
            let screen = screen.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
            if screen.trim_end().ends_with(text) { Ok(screen) } else { Err(screen) }
        })
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux().arg("kill-server").output();
    }
}

#[test]
fn it_completes_hints_and_remembers() {
    let scratch = Scratch::new();
    let terminal = Terminal::open(&scratch, &[]);
    terminal.types(&["park = zoo::Pa", "Tab"]).shows("park = zoo::Park");
    terminal.types(&["()", "Enter"]).shows("}\n>>>");
    terminal.types(&["par", "Tab", ".addL", "Tab"]).shows("park.addLion");
    terminal.types(&["("]).shows("addLion(const std::string& name)");
    terminal.types(&["\"Leo\")->sou", "Tab"]).shows("->sound");
    terminal.types(&["()", "Enter"]).shows("\"roar\"\n>>>");
    let screen = terminal.types(&["park.visitor", "Enter"]).shows("^^^^^^^\n>>>");
    assert!(screen.contains("did you mean `visitors`?"), "{screen}");
    terminal.types(&["C-d"]).shows("exit code 0");

    let other = Scratch::new();
    other.write("metart/runclass-history", scratch.read("metart/runclass-history"));
    Terminal::open(&other, &[]).types(&["Up"]).shows(">>> park.visitor");
}

#[test]
fn a_crash_or_a_hang_loses_neither_the_objects_nor_the_log() {
    let scratch = Scratch::new();
    let terminal = Terminal::open(&scratch, &["--record", "test.log"]);
    terminal.types(&["leo = zoo::Lion(\"Leo\"); leo.feed(4)", "Enter"]).shows("4\n>>>");
    assert!(terminal.types(&["zoo::crash()", "Enter"]).shows("[Y/n]").contains("SIGSEGV"));
    terminal.types(&["Enter"]).shows("from 1 statement\n>>>");
    terminal.types(&["zoo::hang()", "Enter"]).shows("waiting");
    assert!(terminal.types(&["C-c"]).shows("[Y/n]").contains("interrupted"));
    terminal
        .types(&["leo.feed()", "Enter"])
        .shows("leo.feed()\nThe objects are gone. Rebuild them from the statements so far? [Y/n]");
    terminal.types(&["y", "Enter"]).shows("from 1 statement\n>>>");
    terminal.types(&["leo.feed()", "Enter"]).shows("5\n>>>");
    terminal.types(&["quit", "Enter"]).shows("exit code 0");
    assert!(scratch.read("test.log").contains("leo.meals_ = 5"));
    scratch.tool("runclass").args(["replay", "test.log"]).arg(zoo()).succeeds();
}
