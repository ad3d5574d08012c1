//! What a client may do beyond calling public methods and reading fields.
//!
//! Invariant: each refusal rests on a type or an access specifier, never on a function's name.

use crate::error::error;
use metart::managed::may_point;
use metart::managed::parameters::bare;
use metart::model::{Access, Function};
use metart::{Error, Field, Klass, Live, Result, Type};
use serde::{Deserialize, Serialize};
use ustream::inspect::{Def, Graphs};

/// The default allows none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permissions {
    /// To change what is not public, which a stream with private fields does too.
    pub private_writes: bool,
    /// To call what takes a `std::filesystem::path`, or gives a `FILE*` or a file stream.
    pub files: bool,
    /// To see addresses, and to index a raw pointer.
    pub addresses: bool,
    pub casts: bool,
}

fn denied(what: impl std::fmt::Display, option: &str) -> Error {
    error!(Denied, "this server does not let its clients {what}: it needs `--allow {option}`")
}

/// The name of a class, whether it is passed by value, by reference or by pointer.
fn class_name(ty: Type) -> &'static str {
    bare(ty).pointee().map_or(bare(ty), |it| it.ty).name()
}

/// The type through which a call would name or open a file. To take one that is open is neither.
fn file_type(function: &Function<Live>, object: Option<Type>) -> Option<Type> {
    const STREAMS: [&str; 4] = ["fstream<", "ifstream<", "ofstream<", "filebuf<"];
    let is_stream = |&ty: &Type| {
        let name = class_name(ty).strip_prefix("std::basic_");
        name.is_some_and(|name| STREAMS.iter().any(|it| name.starts_with(it)))
    };
    let (mut params, result) = (function.params.iter().map(|it| it.ty), function.result.ty);
    (params.find(|&it| class_name(it).starts_with("std::filesystem::")))
        .or(object.into_iter().chain([result]).find(is_stream))
        .or(Some(result).filter(|&it| class_name(it) == "_IO_FILE"))
}

/// Whether C++ outside the class could call it on such an object.
fn is_public(function: &Function<Live>, object: Option<Type>) -> bool {
    let parts = object.map_or(&[][..], Type::subobjects);
    let declares = |ty: Type| {
        ty.class().is_some_and(|it| it.methods.iter().any(|it| std::ptr::eq(it, function)))
    };
    // The runtime supplies the methods of a standard class, so that declares none.
    let may_be_hidden = |ty: Type| ty.standard().is_some() || declares(ty);
    function.access == Access::Public
        && (parts.iter().all(|it| it.is_public || !may_be_hidden(it.ty))
            || parts.iter().any(|it| it.is_public && declares(it.ty)))
}

/// Whether it is a member of a union in which a write could forge a pointer.
fn overlays_pointer(field: Field) -> bool {
    let extent = |it: Field| it.offset().map(|start| start..start + it.ty().size());
    let (Some(ours), Some(Ok(class))) = (extent(field), field.scope().map(Klass::of)) else {
        return false;
    };
    let is_bit_field = |it: Field| it.def().is_some_and(|it| it.bits.is_some());
    let others = class.member_names().into_iter().filter(|&it| it != field.name());
    may_point(class.ty())
        && others.filter_map(|it| class.field(it).ok()).any(|other| {
            extent(other).is_some_and(|it| it.start < ours.end && ours.start < it.end)
                && [field, other].iter().any(|it| may_point(it.ty()))
                && [field, other].iter().all(|&it| !is_bit_field(it) && has_state(it.ty()))
        })
}

fn has_state(ty: Type) -> bool {
    ty.class().is_none_or(|it| !it.fields.is_empty() || it.bases.iter().any(|it| has_state(it.ty)))
}

/// A field of the class that no client could write by itself.
fn hidden_field(ty: Type) -> Option<String> {
    let parts = ty.subobjects().iter().filter(|it| has_state(it.ty));
    let hidden = |part: &metart::Subobject| {
        if !part.is_public {
            return Some(part.ty.name().to_owned());
        }
        let mut fields = Klass::of(part.ty).ok()?.fields();
        let field = fields.find(|&it| it.access() != Access::Public || overlays_pointer(it))?;
        Some(format!("{}::{}", part.ty, field.name()))
    };
    parts.into_iter().find_map(hidden)
}

impl Permissions {
    pub const ALL: Permissions =
        Permissions { private_writes: true, files: true, addresses: true, casts: true };

    /// `object` is the class of the object that it is called on.
    pub fn check_call(self, function: &Function<Live>, object: Option<Type>) -> Result<()> {
        if !self.private_writes && !is_public(function, object) {
            return Err(denied(
                format_args!("call `{}`, which is not public", function.name),
                "private-writes",
            ));
        }
        match (!self.files).then(|| file_type(function, object)).flatten() {
            Some(ty) => Err(denied(format_args!("reach files through a `{ty}`"), "files")),
            None => Ok(()),
        }
    }

    /// Whether what is read through this field, and all that that leads to, must not be changed.
    pub fn protects(self, field: Field) -> bool {
        !self.private_writes && !field.is_public()
    }

    /// The bytes of a pointer in a union may be another member's, which the client has chosen.
    pub fn check_read(self, field: Field) -> Result<()> {
        match !self.addresses && may_point(field.ty()) && overlays_pointer(field) {
            true => Err(denied(
                format_args!("read `{}`, a pointer in a union", field.name()),
                "addresses",
            )),
            false => Ok(()),
        }
    }

    pub fn check_write(self, field: Field) -> Result<()> {
        if self.protects(field) {
            Err(denied(
                format_args!("write `{}`, which is not public", field.name()),
                "private-writes",
            ))
        } else if !self.addresses && overlays_pointer(field) {
            Err(denied(
                format_args!("write `{}`, which shares a pointer's bytes", field.name()),
                "addresses",
            ))
        } else {
            Ok(())
        }
    }

    /// The error for a change to something that a field which [`Permissions::protects`] has led to.
    pub fn protected() -> Error {
        denied("change or hand on what a private field leads to", "private-writes")
    }

    pub fn check_addresses(self) -> Result<()> {
        self.addresses
            .then_some(())
            .ok_or_else(|| denied("use raw pointers or addresses", "addresses"))
    }

    pub fn check_casts(self) -> Result<()> {
        self.casts.then_some(()).ok_or_else(|| denied("cast", "casts"))
    }

    /// A load writes every field. What the stream says of their access is not believed.
    pub fn check_load(self, stream: &[u8]) -> Result<()> {
        if self.private_writes {
            return Ok(());
        }
        let mut graphs = Graphs::from_bytes(stream);
        while let Some(graph) = graphs.read()? {
            let stored = graph.types().iter();
            for stored in stored.filter(|it| matches!(it.def, Def::Record(_) | Def::Bytes { .. })) {
                let ty = metart::find_type(&stored.name)?
                    .or_else(|| metart::renamed_class(&stored.name));
                if let Some(field) = ty.filter(|it| it.class().is_some()).and_then(hidden_field) {
                    let what = format_args!("send an object by value that sets `{field}`");
                    return Err(denied(what, "private-writes"));
                }
            }
        }
        Ok(())
    }
}
