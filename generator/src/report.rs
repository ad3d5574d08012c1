//! What a run did, for its caller and its user.

use crate::describe::{ShippedAdapter, Skipped};
use metart_model::{Access, Class, Function, FunctionKind, Library, Source};
use std::fmt;
use std::path::PathBuf;

/// What [`crate::Generator::run`] did. It displays as one line.
#[derive(Debug)]
pub struct Report {
    /// The model, as the outputs have it.
    pub library: Library,
    /// Every file that the outputs depend on: headers, libraries and the configuration.
    pub files_read: Vec<PathBuf>,
    /// Those whose classes were met.
    pub shipped_adapters: Vec<ShippedAdapter>,
    pub(crate) skipped: Vec<Skipped>,
}

/// Something that a user may expect to call or read, and cannot.
#[derive(Debug, PartialEq)]
pub struct Omission<'a> {
    /// A function's signature, or the name of a variable or a class.
    pub what: String,
    /// Worded to follow "because".
    pub reason: &'a str,
    pub source: &'a Source,
    /// It is a template that nobody instantiated, which is no fault.
    pub is_template: bool,
}

impl Report {
    fn classes(&self) -> impl Iterator<Item = (&str, &Class)> {
        let library = &self.library;
        library.ids().filter_map(|id| Some((library[id].name.as_str(), library.class(id)?)))
    }

    /// The functions that a user may expect to call: none that is implicit, deleted or private.
    fn public_functions(&self) -> impl Iterator<Item = &Function> {
        let members = self.classes().flat_map(|(_, class)| {
            let constructors = class.constructors.iter().filter(|_| !class.is_abstract);
            constructors.chain(&class.methods)
        });
        members.chain(&self.library.functions).filter(|function| {
            let is_special =
                function.kind == FunctionKind::Constructor || function.name == "operator=";
            let least = if is_special { Access::Public } else { Access::Protected };
            function.access <= least && !function.is_deleted && !function.is_implicit
        })
    }

    /// The classes whose constructors and methods are not described, each with its place and the cure.
    pub fn layout_only_classes(&self) -> impl Iterator<Item = (&str, &Source, &str)> {
        self.classes()
            .filter_map(|(name, class)| Some((name, &class.source, class.layout_only.as_deref()?)))
    }

    pub fn omissions(&self) -> Vec<Omission<'_>> {
        let functions = self.public_functions().filter_map(|function| {
            let (reason, what) = (function.call.as_ref().err()?, function.signature.clone());
            Some(Omission {
                what,
                reason,
                source: &function.source,
                is_template: function.is_template,
            })
        });
        let statics = self.classes().flat_map(|(name, class)| {
            class.statics.iter().map(move |it| (format!("{name}::"), it))
        });
        let globals = self.library.variables.iter().map(|variable| (String::new(), variable));
        let variables = statics.chain(globals).filter_map(|(scope, variable)| {
            let is_missed = variable.access == Access::Public && variable.constant.is_none();
            let reason = variable.address.as_ref().err().filter(|_| is_missed)?;
            Some(Omission {
                what: scope + &variable.name,
                reason,
                source: &variable.source,
                is_template: false,
            })
        });
        let skipped = self.skipped.iter().map(|Skipped { what, reason, source, is_template }| {
            Omission { what: what.clone(), reason, source, is_template: *is_template }
        });
        functions.chain(variables).chain(skipped).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: usize, one: &str, many: &str| {
            format!("{count} {}", if count == 1 { one } else { many })
        };
        let callable = self.public_functions().filter(|function| function.call.is_ok());
        let (free, methods): (Vec<_>, Vec<_>) =
            callable.partition(|it| it.kind == FunctionKind::Free);
        let classes = self.classes().filter(|(_, class)| class.is_own).count();
        write!(f, "{}: {}, ", self.library.name, counted(classes, "class", "classes"))?;
        write!(f, "{}, ", counted(methods.len(), "callable method", "callable methods"))?;
        if !free.is_empty() {
            write!(f, "{}, ", counted(free.len(), "function", "functions"))?;
        }
        write!(f, "{} left out", self.omissions().iter().filter(|it| !it.is_template).count())?;
        match self.layout_only_classes().count() {
            0 => Ok(()),
            count => {
                write!(f, "; only the layout of {}", counted(count, "more class", "more classes"))
            }
        }
    }
}

impl fmt::Display for Omission<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Omission { what, reason, source: Source { file, line, column, .. }, is_template } =
            self;
        // The summary does not count templates as left out.
        let verdict = if *is_template { "is not instantiated" } else { "is left out" };
        write!(f, "{file}:{line}:{column}: `{what}` {verdict}, because {reason}")
    }
}

impl fmt::Display for ShippedAdapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ShippedAdapter { class, file, withdrawn } = self;
        match withdrawn {
            None => write!(f, "adapters/{file}: `{class}` has its adapter"),
            Some(reason) => write!(
                f,
                "adapters/{file}: the adapter of `{class}` is withdrawn, because {reason}"
            ),
        }
    }
}
