//! The reasons for which a value is refused. Each text follows "because" in the error message.

use metart::heap::Family;
use metart::layout::{Doubt, Pointee, Role};
use metart::{Static, Type};

pub const HIDDEN_ADDRESS: &str = "it holds an address, which would mean nothing in a copy";
pub const END_OR_NEIGHBOUR: &str = "it may point past the end of an array, or to an object that the allocator put right behind that";
pub const IN_CODEC: &str = "it points into an object that an adapter or a codec stores, so it would not point into that object's copy";
pub const OWNS_A_PART: &str = "what it owns lies inside another object of the graph";
pub const NO_SHARED_OWNER: &str = "no `shared_ptr` in the graph owns what it points to, so the copy's \
                                   would have expired: save the `shared_ptr` that does";
pub const SUBCLASS: &str =
    "it is of a subclass in another language, whose overrides and state a stream cannot hold";
pub const NOT_CONSTRUCTED: &str = "it was never constructed, or has been destroyed";
pub const OWNS_THE_ROOT: &str = "it owns the root, so the caller could not delete the copy: save the \
                                 root's owner instead, or its `shared_ptr`";

/// Why a target is not written as an entry.
pub enum Rejection {
    Doubt(Doubt),
    /// Its dynamic class is unknown, for this cause.
    UnknownClass(Box<str>),
    /// This static pointer leads to it too.
    Static(&'static Static),
}

impl From<Doubt> for Rejection {
    fn from(doubt: Doubt) -> Rejection {
        Rejection::Doubt(doubt)
    }
}

/// For an object of a class that derives from `base`, and has this name if RTTI gives one.
pub fn unknown_class(name: Option<String>, base: Type) -> String {
    match name {
        Some(name) if name.contains("(anonymous namespace)") => format!(
            "it is a `{name}`, which has no meta object: a class in an unnamed namespace belongs to \
             the one file that defines it"
        ),
        Some(name) => format!(
            "it is a `{name}`, which has no meta object: give metagen the header that defines it, or \
             add `--instantiate '{name}'`"
        ),
        None => format!("it is of an unknown class that derives from `{base}`"),
    }
}

pub fn root_inside(outer: Type) -> String {
    format!(
        "it lies inside a `{outer}` that it leads to, so the caller could not delete the copy: save \
         that owner instead"
    )
}

pub fn wrong_type(ty: Type) -> String {
    format!(
        "it points into memory of the graph that is not declared to hold so many `{ty}`, such as bytes \
         used as storage, the room to spare in another field's block, an object that a codec stores, \
         or elements that a load must move or that two containers share"
    )
}

pub fn known_to_static(found: &Static) -> String {
    format!(
        "the static pointer `{}` leads to the same object, and would not lead to its copy: if that does \
         no harm, `single = true` says so",
        found.name
    )
}

pub fn allocator_name(family: Family) -> &'static str {
    match family {
        Family::Malloc => "malloc",
        Family::New => "new",
        Family::NewArray => "new[]",
    }
}

/// `count` is how many elements a buffer should have room for.
pub fn of_doubt(doubt: Doubt, pointee: &Pointee, count: usize) -> String {
    let ty = pointee.layout.ty;
    let is_buffer = matches!(pointee.role, Role::Elements(it) if it.single.is_none());
    let wanted = match is_buffer {
        true => format!("the {count} `{ty}` that its rule gives"),
        false => format!("one `{ty}`"),
    };
    match doubt {
        Doubt::Wild => format!("it leads to no `{ty}`: it was never set, is stale, or carries a tag"),
        Doubt::Freed => "what it points to has been freed".into(),
        Doubt::Static => format!(
            "it points to a static `{ty}` that no module knows by name: give metagen a header that declares it"
        ),
        Doubt::NoBlock if matches!(pointee.role, Role::Elements(_)) => {
            "no block begins where it points, so its allocator could not free a copy's elements".into()
        }
        Doubt::NoBlock => format!(
            "the `{ty}` that it points to is no block of its own: it lies on the stack, in a pool, or in \
             an array or an object that the graph does not hold"
        ),
        Doubt::UnknownAllocator => {
            "this program's allocator cannot be asked whether it points to one object or to an array".into()
        }
        Doubt::TooSmall(block) => format!("its block, of {} bytes, is too small for {wanted}", block.size),
        Doubt::TooLarge(block) => format!("its block, of {} bytes, holds more than {wanted}", block.size),
        Doubt::OtherFamily(block) => format!(
            "its block comes from `{}`, and a copy's would not",
            block.family.map_or("", allocator_name)
        ),
        Doubt::NoCookie => "its block does not come from `new[]`, and a copy's would".into(),
        Doubt::Unmeasurable(_) => format!(
            "`{ty}` is so small that an allocator does not tell one from several, or from a derived class"
        ),
        Doubt::MayBeDerived => {
            format!("`{ty}` is not polymorphic and has derived classes, so its real class is unknown")
        }
        Doubt::TrailingArray => format!(
            "`{ty}` ends in an array that may run on past it: if it never does, give that field its own `type`"
        ),
        Doubt::Placement => format!("the `operator new` of `{ty}` cannot be called with a size alone"),
    }
}
