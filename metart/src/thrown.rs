//! The object that the library threw, and a message for one that has no useful `what()`.

use crate::managed::{Handle, Kept};
use crate::model::{Access, Function};
use crate::module::registry;
use crate::print::Style;
use crate::value::is_text;
use crate::{Arg, Error, Klass, Live, Member, Permit, Type, itanium};
use std::cell::Cell;
use std::rc::Rc;

impl Error {
    /// What the library threw or, if that was a pointer to a class, what it points to. It has the nearest
    /// type that a module describes, and lasts as long as the error or a clone of it.
    pub fn thrown_value(&self) -> Option<Arg<'_>> {
        let held = self.held()?;
        let (object, mangled) = (held.object.cast::<u8>(), held.info.mangled());
        // SAFETY: the error keeps the object alive, and `info` is its type. Whoever catches a pointer
        // to an object owns that, so nothing else frees it.
        unsafe {
            if let Some(found) = itanium::described_part(held.info, object) {
                return Some(Arg::place(found.ty, found.address, false));
            }
            let Some(target) = mangled.strip_prefix('P') else {
                let ty = crate::find_type(&held.info.readable_name()).ok()??;
                return ty.storage_scalar().map(|_| Arg::place(ty, object, false));
            };
            let class =
                registry::by_mangled(target.trim_start_matches('K')).filter(|it| it.is_class())?;
            let address = Some(object.cast::<*mut u8>().read()).filter(|it| !it.is_null())?;
            Some(Arg::place(class, address, target.starts_with('K')).most_derived())
        }
    }

    /// [`Error::thrown_value`], as a handle that keeps it alive.
    pub fn thrown_handle(&self, permit: Permit) -> Option<Handle> {
        let (value, keeper) = (self.thrown_value()?, Rc::new(Kept(self.held_exception().cloned())));
        // SAFETY: the kept error keeps the object alive.
        Some(unsafe { Handle::lent(permit, value, value.ty().size().saturating_sub(1), keeper) })
    }

    /// The error that `throw object` would give, if its class is an exception class that can be copied.
    pub fn throwing(_: Permit, object: Arg) -> Option<Error> {
        let object = object.shape().is_place().then(|| object.most_derived())?;
        // SAFETY: the entry takes a live object of its class, and nothing else.
        unsafe { object.ty().class()?.throw?.call(object.address(), &[], std::ptr::null_mut()) }
            .err()
    }

    /// Finds a message, unless `what()` has given one. The guard calls it, from a lower layer.
    pub(crate) fn explained(self, permit: Permit) -> Error {
        thread_local!(static IS_EXPLAINING: Cell<bool> = const { Cell::new(false) });
        let Some(exception) = self.exception() else { return self };
        let names = || [&exception.type_name].into_iter().chain(&exception.bases);
        let says_nothing = |what: &str| {
            what.is_empty() || names().any(|it| it == what || crate::model::unqualified(it) == what)
        };
        // The method that gives the message may itself throw.
        if !exception.what.as_deref().is_none_or(says_nothing) || IS_EXPLAINING.replace(true) {
            return self;
        }
        let is_useful = |text: &String| !says_nothing(text.trim());
        let message = self.standard_string().or_else(|| {
            let value = self.thrown_value()?;
            let streamed = || Some(lossy(&permit.streamed(&value)?.ok()?));
            (texts_of_methods(permit, value).find(is_useful))
                .or_else(|| streamed().filter(is_useful))
                .or_else(|| contents(permit, value))
        });
        IS_EXPLAINING.set(false);
        match message {
            Some(number) if self.thrown_value().is_some_and(|it| it.number().is_some()) => {
                self.followed_by(&number)
            }
            Some(message) => self.with_what(message.trim_end().to_owned()),
            None => self,
        }
    }

    /// A thrown `std::string` is read by its layout, since no module need describe that class.
    fn standard_string(&self) -> Option<String> {
        let held = self.held()?;
        let (words, bytes) = (held.object.cast::<usize>(), held.object.cast::<u8>());
        // SAFETY: the type's name says which library's string the live object is.
        unsafe {
            let address = |index| words.add(index).cast::<*const u8>().read();
            let (first, len) = match held.info.mangled() {
                "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE" => {
                    (address(0), *words.add(1))
                }
                "Ss" => (address(0), *address(0).cast::<usize>().sub(3)),
                "NSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEE" => match *bytes {
                    short if short & 1 == 0 => (bytes.add(1).cast_const(), usize::from(short >> 1)),
                    _ => (address(2), *words.add(1)),
                },
                _ => return None,
            };
            Some(lossy(std::slice::from_raw_parts(first, len)))
        }
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// How the name of a method that gives the message ends, the likeliest first. A name only picks the
/// words of a message, and the fields stand in where none fits.
const MESSAGE_NAMES: [&str; 9] = [
    "what",
    "message",
    "msg",
    "messagestring",
    "description",
    "reason",
    "error",
    "text",
    "tostring",
];

fn texts_of_methods(permit: Permit, object: Arg) -> impl Iterator<Item = String> {
    let class = Klass::of(object.ty()).ok();
    let rank = |name: &str| {
        let name = name.replace('_', "").to_lowercase();
        MESSAGE_NAMES.iter().position(|it| name.ends_with(it))
    };
    let names = class.map(Klass::member_names).unwrap_or_default();
    let mut ranked: Vec<_> = names.into_iter().filter_map(|it| Some((rank(it)?, it))).collect();
    ranked.sort_by_key(|it| (it.0, it.1.len()));
    let gives_text = |it: &Function<Live>| {
        let result = crate::invoke::result_shape(it.result.ty);
        it.is_const && it.access == Access::Public && it.required() == 0 && is_text(result)
    };
    ranked.into_iter().filter_map(move |(_, name)| {
        let Member::Method(method) = class?.find_member(name).ok()?? else { return None };
        method.functions().find(|it| gives_text(it))?;
        let result = object.to_const().call_by_name(permit, name, &[]).ok()?;
        Some(lossy(&result.as_arg().to_text(permit).ok()?))
    })
}

/// The value itself, or its fields, on one line.
fn contents(permit: Permit, value: Arg) -> Option<String> {
    fn has_fields(ty: Type) -> bool {
        let own = |it: &crate::model::Class<Live>| {
            !it.fields.is_empty() || it.bases.iter().any(|base| has_fields(base.ty))
        };
        ty.class().is_none_or(|class| !ty.name().starts_with("std::") && own(class))
    }
    if let Ok(text) = value.to_text(permit) {
        return Some(lossy(&text));
    }
    let style = Style {
        depth: 3,
        values: 32,
        width: usize::MAX,
        follows_pointers: false,
        follows_text: true,
        shows_addresses: false,
        ..Style::default()
    };
    let text = has_fields(value.ty()).then(|| value.print_with(permit, style))?;
    let fields = text.strip_prefix(value.ty().name()).filter(|_| value.ty().is_class());
    Some(fields.unwrap_or(&text).trim_start().to_owned())
}
