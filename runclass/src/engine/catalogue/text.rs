//! Listings and descriptions, for a terminal.

use super::description::{Callable, Description};
use super::listing::{Listing, classes, first_sentence, globals};
use metart::model::Access;
use std::fmt;

/// A cell that is wider pushes only its own row.
const MAX_COLUMN: usize = 44;

/// A doc comment is cut to this in a list.
const MAX_BRIEF: usize = 100;

/// Lines with aligned columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .filter(|it| *it <= MAX_COLUMN)
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).filter(|(cell, width)| *width > 0 || !cell.is_empty());
        let cells: Vec<_> = cells.map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn brief(doc: &str) -> String {
    let sentence = first_sentence(doc);
    match sentence.char_indices().nth(MAX_BRIEF) {
        Some((end, _)) => format!("// {}...", &sentence[..end]),
        None if sentence.is_empty() => sentence,
        None => format!("// {sentence}"),
    }
}

impl Listing {
    pub fn table(listings: Vec<Listing>) -> String {
        table(listings.into_iter().map(|it| [it.kind.to_owned(), it.name, brief(&it.doc)]))
    }
}

/// The classes, enums, functions and globals.
pub fn overview() -> String {
    Listing::table(classes("").into_iter().chain(globals()).collect())
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, body: &str) -> fmt::Result {
    if !body.is_empty() {
        write!(f, "\n\n{title}")?;
    }
    body.lines().try_for_each(|line| write!(f, "\n  {line}"))
}

impl Description {
    fn callables<'a>(&self, callables: impl IntoIterator<Item = &'a Callable>) -> String {
        let lines = |it: &Callable| {
            let signature = it.signature.replacen(
                &format!("{}::{}(", it.owner, it.name),
                &format!("{}(", it.name),
                1,
            );
            let access = if it.access == Access::Public {
                String::new()
            } else {
                format!("{}: ", it.access)
            };
            let doc = match self.kind {
                "function" => it.doc.lines().map(|line| format!("// {line}")).collect(),
                _ => vec![brief(it.doc)],
            };
            let reason = it.unavailable.map(|reason| format!("// Not callable, because {reason}."));
            let notes = doc.into_iter().chain(reason).filter(|note| !note.is_empty());
            notes.fold(access + &signature, |text, note| format!("{text}\n    {}", note.trim_end()))
        };
        callables.into_iter().map(lines).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)?;
        if !self.bases.is_empty() {
            write!(f, " : {}", self.bases.join(", "))?;
        }
        if self.size > 0 {
            let place =
                if self.source.is_empty() { String::new() } else { format!(", {}", self.source) };
            write!(f, "  // {} bytes{place}", self.size)?;
        }
        self.doc.lines().try_for_each(|line| write!(f, "\n  {line}"))?;
        section(f, "constructors", &self.callables(&self.constructors))?;
        for methods in self.methods.chunk_by(|a, b| a.owner == b.owner) {
            let title = match methods[0].owner {
                _ if self.kind == "function" => "overloads".to_owned(),
                owner if owner == self.name => "methods".to_owned(),
                base => format!("methods from {base}"),
            };
            section(f, &title, &self.callables(methods))?;
        }
        let fields = self.fields.iter().map(|it| {
            let name = it
                .bits
                .map_or_else(|| it.name.to_owned(), |width| format!("{} : {width}", it.name));
            let access = it.access.map_or_else(String::new, |access| access.to_string());
            [it.offset.to_string(), access, it.r#type.clone(), name, brief(it.doc)]
        });
        section(f, "fields, by offset", &table(fields))?;
        let constants = self.constants.iter().map(|it| {
            let value = if it.value.is_empty() { String::new() } else { format!("= {}", it.value) };
            [it.r#type.clone(), it.name.to_owned(), value, brief(it.doc)]
        });
        section(f, "values", &table(constants))?;
        section(f, "derived classes", &self.derived.join("\n"))
    }
}
