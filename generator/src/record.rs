//! `metagen record`: runs a program, and writes the instances that it used as a `class.cfg`.

use crate::error::{Error, Result};
use clap::Parser;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

const HEADING: &str = "# Written by `metagen record`.";

/// Runs COMMAND, and lists the template instances that it and its children use, for one module that
/// needs no compiler.
#[derive(Parser)]
#[command(name = "metagen record", version, arg_required_else_help = true)]
pub struct Arguments {
    /// Write FILE, which --config then reads
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The module to list, if the program builds several
    #[arg(long)]
    name: Option<String>,
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

/// metagen's arguments for a module, and its requests by their key in `class.cfg`.
type Entry<'a> = (&'a str, BTreeMap<&'a str, BTreeSet<&'a str>>);
/// By a module's name.
type Used<'a> = BTreeMap<&'a str, Entry<'a>>;

impl Arguments {
    /// Gives what to tell the user.
    pub fn run(&self) -> Result<String> {
        let unwritable = |cause| Error::io("write", &self.output, cause);
        let is_earlier = |head: &[u8]| String::from_utf8_lossy(head).contains(HEADING);
        metart_support::output::check_kind(&self.output, "an earlier record", is_earlier)
            .map_err(unwritable)?;
        let log = self.run_command()?;
        let mut used = Used::new();
        for line in log.lines() {
            if let [name, arguments, key, request] = Vec::from_iter(line.splitn(4, '\t'))[..] {
                let requests = &mut used.entry(name).or_insert((arguments, BTreeMap::new())).1;
                if !key.is_empty() {
                    requests.entry(key).or_default().insert(request);
                }
            }
        }
        let (name, (arguments, requests)) = self.pick(&used)?;
        let mut text = format!("{HEADING}\n[module]\nlazy = true\n");
        for (key, list) in requests {
            let lines = list.iter().map(|it| format!("    {},\n", serde_json::Value::from(*it)));
            text += &format!("{key} = [\n{}]\n", String::from_iter(lines));
        }
        metart_support::file::replace(&self.output, text.as_bytes()).map_err(unwritable)?;
        let path = self.output.to_string_lossy();
        let path = shlex::try_quote(&path).unwrap_or_default();
        Ok(format!(
            "{name}: {} instances in {path}; make the module with\n  \
             metagen {arguments} --config {path} -o {name}.so",
            requests.get("instantiate").map_or(0, BTreeSet::len)
        ))
    }

    /// Gives the lines that its processes have logged.
    fn run_command(&self) -> Result<String> {
        let log = tempfile::NamedTempFile::with_prefix("metagen-");
        let log = log.map_err(|cause| Error::io("write in", &std::env::temp_dir(), cause))?;
        let mut command = Command::new(&self.command[0]);
        let status = command.args(&self.command[1..]).env("METART_RECORD", log.path()).status();
        let status = status.map_err(|cause| Error::io("run", self.command[0].as_ref(), cause))?;
        if !status.success() {
            let message = format!("the command failed ({status}), so its list may lack instances");
            return Err(Error::new(message));
        }
        std::fs::read_to_string(&log).map_err(|cause| Error::io("read", log.path(), cause))
    }

    fn pick<'a>(&self, used: &'a Used) -> Result<(&'a str, &'a Entry<'a>)> {
        let is_named = |name: &str| self.name.as_deref().is_none_or(|it| it == name);
        let mut found: Vec<_> = used.iter().filter(|it| is_named(it.0)).collect();
        if found.len() > 1 && found.iter().any(|it| !it.1.1.is_empty()) {
            found.retain(|it| !it.1.1.is_empty());
        }
        let names = used.keys().copied().collect::<Vec<_>>().join(", ");
        match found[..] {
            [(name, entry)] => Ok((name, entry)),
            _ if used.is_empty() => Err(Error::new("the command built no module from headers")),
            _ => Err(Error::new(format!("the command built {names}"))
                .help("choose one of these with --name")),
        }
    }
}
