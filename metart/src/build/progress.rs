//! Tells whoever sits at the terminal what a long wait is for.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);
/// The line is redrawn, so it must not wrap.
const MAX_SHOWN: usize = 56;
const CLEAR_LINE: &str = "\r\x1b[K";

pub type Terminal = Box<dyn Write + Send>;

pub fn standard_error() -> Option<Terminal> {
    std::io::stderr().is_terminal().then(|| Box::new(std::io::stderr()) as Terminal)
}

/// Both ends of a long text, where a call has its class and its function.
fn shortened(text: &str) -> String {
    let letters: Vec<_> = text.chars().collect();
    match letters.len() > MAX_SHOWN {
        true => {
            let (head, tail) =
                (&letters[..MAX_SHOWN / 2], &letters[letters.len() - MAX_SHOWN / 2..]);
            format!("{}…{}", String::from_iter(head), String::from_iter(tail))
        }
        false => text.to_owned(),
    }
}

/// Runs `work`, and shows `what` on the terminal once that has taken a second.
pub fn shown<T>(terminal: Option<Terminal>, what: &str, work: impl FnOnce() -> T) -> T {
    let Some(mut terminal) = terminal else { return work() };
    let (start, what, (sender, receiver)) = (Instant::now(), shortened(what), channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut is_shown = false;
            while receiver.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                let line =
                    format!("{CLEAR_LINE}compiling {what} ({} s)", start.elapsed().as_secs());
                is_shown = terminal.write_all(line.as_bytes()).is_ok();
            }
            _ = is_shown && terminal.write_all(CLEAR_LINE.as_bytes()).is_ok();
        });
        let _ends_the_thread = sender;
        work()
    })
}
