//! Commands that run in the background.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::Run;

/// A server that runs until this is dropped.
pub struct Server {
    pub child: Child,
    /// The last word of the line with which it says that it is ready.
    pub address: String,
}

impl Server {
    pub fn start(run: Run) -> Server {
        let mut child = run.into_command().stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Server { child, address: line.split_whitespace().last().expect("it starts").to_owned() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            Run::new("bash").args(["-c", &format!("kill {}", self.child.id())]).output();
        }
        _ = self.child.wait();
    }
}
