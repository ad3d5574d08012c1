//! The replicas that a session is attached to, each of which is a variable.

use super::Engine;
use super::value::Value;
use crate::failure::{Failure, Result};
use crate::syntax::{is_keyword, is_word_character};
use metart_remote::Address;
use metart_remote::replica::{self, Reading, Reference};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub struct Attached {
    name: String,
    root: Reference,
    /// Of the object that the variables lead into.
    generation: u32,
    /// How many updates the page has been told of.
    followed: u64,
}

/// The variable and the address in `[NAME=]ADDRESS`. The name is otherwise made from the address.
pub fn parse_replica(text: &OsStr) -> Result<(String, Address)> {
    let name_len = text
        .as_bytes()
        .iter()
        .take_while(|&&it| it.is_ascii() && is_word_character(it.into()))
        .count();
    let (name, address) = match text.as_bytes().split_at(name_len) {
        (name @ [_, ..], [b'=', address @ ..]) => {
            (Some(OsStr::from_bytes(name)), OsStr::from_bytes(address))
        }
        _ => (None, text),
    };
    let address = Address::parse_argument(address)?;
    let stem = match &address {
        Address::Path(path) => path.file_stem().unwrap_or_default(),
        Address::Nats(address) => address.name.as_ref(),
    };
    let name = name.unwrap_or(stem).to_string_lossy().replace(|it| !is_word_character(it), "_");
    let is_usable = name.starts_with(char::is_alphabetic) && !is_keyword(&name);
    Ok((if is_usable { name } else { format!("replica_{name}") }, address))
}

impl Engine {
    pub fn attach(&mut self, text: &OsStr) -> Result<()> {
        let (name, address) = parse_replica(text)?;
        if self.variables.get(&name).is_some() {
            return Err(Failure::refused(format!(
                "two replicas would be `{name}`: write `--replica NAME=ADDRESS`"
            )));
        }
        let root = replica::open_with(self.permit, &address, None, replica::DEFAULT_TIMEOUT)?;
        let (generation, followed) = (root.generation(), root.update_count()?);
        self.replicas.push(Attached { name, root, generation, followed });
        self.bind_replicas()
    }

    pub(super) fn bind_replicas(&mut self) -> Result<()> {
        for Attached { name, root, .. } in &self.replicas {
            if self.variables.get(name).is_none() {
                self.variables.bind(name, Value::replicated(root)?, None);
            }
        }
        Ok(())
    }

    /// Brings the replicas up to date, and keeps them so for one statement.
    pub(super) fn read_replicas(&mut self) -> Result<Vec<Reading>> {
        let readings = self.replicas.iter().map(|it| it.root.read()).collect::<metart::Result<_>>();
        self.are_changes_current &= self.replicas.is_empty();
        self.renew_variables();
        Ok(readings?)
    }

    /// Keeps them as they are, for a query.
    pub fn hold_replicas(&self) -> Vec<Reading> {
        self.replicas.iter().filter_map(|it| it.root.hold().ok()).collect()
    }

    /// Applies the updates that have arrived, and tells whether there were any.
    pub fn follow_replicas(&mut self) -> Result<bool> {
        let mut outcome = Ok(false);
        for attached in &mut self.replicas {
            match attached.root.stale_reader().update_count() {
                Ok(count) if count == attached.followed => {}
                Ok(count) => (attached.followed, outcome) = (count, outcome.map(|_| true)),
                Err(error) => outcome = Err(error.into()),
            }
        }
        self.are_changes_current &= matches!(outcome, Ok(false));
        self.renew_variables();
        outcome
    }

    /// Finds the variables again after a snapshot has replaced their object, and drops those of a
    /// replica that has stopped.
    pub(super) fn renew_variables(&mut self) {
        let stopped =
            self.replicas.extract_if(.., |it| Value::replicated(&it.root).is_err()).count();
        let is_replaced = |it: &mut Attached| {
            std::mem::replace(&mut it.generation, it.root.generation()) != it.generation
        };
        if stopped + self.replicas.iter_mut().map(is_replaced).filter(|&it| it).count() > 0 {
            self.variables.renew(|value| {
                value.shared.as_ref().map_or(Some(value.clone()), |it| Value::replicated(it).ok())
            });
        }
    }
}
