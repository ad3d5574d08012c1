//! Prints any value, readably and within bounds.

mod children;

pub use children::{Child, Children, Trust, children_in};

use crate::heap::Heap;
use crate::model::{Enum, Repr, Scalar, TypeKind};
use crate::value::{recode, stored_text};
use crate::{Arg, Form, Number, Permit, Type, Value, container, literals};
use std::fmt::{self, Write};

/// How much to print.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Levels of objects within objects.
    pub depth: usize,
    /// Elements of one container.
    pub items: usize,
    /// Values in all.
    pub values: usize,
    /// Bytes of one string.
    pub text: usize,
    /// A longer object is spread over lines.
    pub width: usize,
    pub follows_pointers: bool,
    /// Reads any `char*` that leads to a readable C string, whatever is known of it.
    pub follows_text: bool,
    /// Without them, equal objects print alike in every run.
    pub shows_addresses: bool,
}

impl Default for Style {
    fn default() -> Style {
        Style {
            depth: 8,
            items: 50,
            values: 1000,
            text: 400,
            width: 100,
            follows_pointers: true,
            follows_text: false,
            shows_addresses: true,
        }
    }
}

struct Printer {
    style: Style,
    /// Without one, no pointer is followed.
    permit: Option<Permit>,
    heap: Heap,
    /// The objects that have been printed, and whether each is still open.
    seen: foldhash::HashMap<(usize, Type), bool>,
    budget: usize,
}

/// Text as a C++ literal, cut after `limit` bytes.
pub fn quoted(bytes: &[u8], quote: char, limit: usize) -> String {
    let mut out = String::with_capacity(bytes.len().min(limit) + 2);
    out.push(quote);
    for chunk in bytes[..bytes.len().min(limit)].utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                ' '..='~' if character != quote && character != '\\' => out.push(character),
                '\0'..' ' | '\x7f' if !"\t\n\r".contains(character) => {
                    _ = write!(out, "\\{:03o}", character as u8)
                }
                _ => out.extend(character.escape_debug()),
            }
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(out, "\\{byte:03o}"));
    }
    out.push(quote);
    if bytes.len() > limit {
        _ = write!(out, "... ({} bytes)", bytes.len());
    }
    out
}

/// An enumerator's name, or those of the single bits that make the value.
fn enumerators(ty: Type, def: &Enum, value: i128) -> Option<String> {
    let scope = if def.is_scoped { format!("{ty}::") } else { String::new() };
    if let Some(name) = def.name_of(value) {
        return Some(format!("{scope}{name}"));
    }
    let bits = (0..127).map(|bit| 1 << bit).filter(|bit| value & bit != 0);
    let flags: Option<Vec<_>> =
        bits.map(|bit| Some(format!("{scope}{}", def.name_of(bit)?))).collect();
    flags.filter(|_| value > 0).map(|flags| flags.join(" | "))
}

/// An enum's value by the names of its bits, even where the enum is no set of flags. RunClass's
/// logs hold that spelling.
pub fn as_flags(value: Arg) -> Option<String> {
    enumerators(value.ty(), value.ty().enumeration()?, value.number()?.to_integer()?)
}

/// A value of a scalar or an enum type, as C++ would spell it.
pub fn number(ty: Type, number: Number) -> String {
    match (ty.scalar(), ty.enumeration(), number) {
        (_, Some(def), Number::Integer(value)) => enumerators(ty, def, value)
            .filter(|_| def.name_of(value).is_some() || def.is_flags())
            .unwrap_or_else(|| format!("{ty}({value})")),
        (Some(scalar), _, Number::Integer(value)) if scalar.repr() == Repr::Bool => {
            (value != 0).to_string()
        }
        (Some(Scalar::Char), _, Number::Integer(value)) => quoted(&[value as u8], '\'', 1),
        (Some(Scalar::Float), _, Number::Float(value)) => format!("{:?}", value as f32),
        _ => number.to_string(),
    }
}

impl Printer {
    fn print(value: Arg, permit: Option<Permit>, style: Style) -> String {
        let permit = permit.filter(|_| style.follows_pointers || style.follows_text);
        let (heap, seen) = Default::default();
        let mut printer = Printer { style, permit, heap, seen, budget: style.values };
        printer.value(value.most_derived(), Trust::of_result(value.shape()), 0)
    }

    fn value(&mut self, value: Arg, trust: Trust, depth: usize) -> String {
        self.budget = self.budget.saturating_sub(1);
        let value = value.loaded();
        if let Some(found) = value.number() {
            return number(value.ty(), found);
        }
        let is_raw = value.form() == Form::Pointer;
        match value.form() {
            Form::Void => "void".to_owned(),
            _ if value.is_null() => "nullptr".to_owned(),
            _ if trust == Trust::Inactive
                && (value.ty().standard().is_some() || value.ty().class_adapter().is_some())
                && !is_raw =>
            {
                "<in a union>".to_owned()
            }
            _ if container::is_text(value.shape()) => self.text(value, trust),
            _ if is_raw => self.pointer(value, trust, depth),
            _ => match (container::smart_pointer(value), container::optional(value)) {
                (Some(pointer), _) if pointer.is_null() => "nullptr".to_owned(),
                (Some(pointer), _) => self.pointer(pointer, Trust::of_smart(value.ty()), depth),
                (_, Some(Some(held))) => self.value(held, Trust::of_element(held.ty()), depth),
                (_, Some(None)) => "nullopt".to_owned(),
                _ => self.object(value, trust, depth),
            },
        }
    }

    fn address(&self, pointer: Arg) -> String {
        match self.style.shows_addresses {
            true => format!("({}){:p}", pointer.shape(), pointer.address()),
            false => format!("({})...", pointer.shape()),
        }
    }

    /// A pointer is read only if it is known to lead to a C string, or leads to a literal.
    fn text(&mut self, value: Arg, trust: Trust) -> String {
        let first = value.address();
        let is_c_string = || {
            (trust == Trust::Single
                || (trust != Trust::Inactive
                    && (self.style.follows_text || literals::is_literal(first.addr()))))
                && Heap::new().text_len(first.addr(), value.ty().size()).is_some()
        };
        let text = match self.permit {
            _ if !children::is_readable(&mut self.heap, value) => {
                return format!("<invalid {}>", value.ty());
            }
            _ if value.form() != Form::Pointer => {
                stored_text(value).map(|(bytes, width)| recode(bytes, width, 1))
            }
            Some(permit) if is_c_string() => container::text(permit, value),
            _ => return self.address(value),
        };
        match text {
            Some(Ok(text)) => quoted(&text, '"', self.style.text),
            Some(Err(_)) => format!("<{} that is not Unicode>", value.shape()),
            None => format!("<{}>", value.ty()),
        }
    }

    fn pointer(&mut self, pointer: Arg, trust: Trust, depth: usize) -> String {
        let permit = self.permit.filter(|_| self.style.follows_pointers);
        match permit.and_then(|it| children::target(it, &mut self.heap, pointer, trust)) {
            Some(object) => {
                format!("&{}", self.value(object, Trust::of_element(object.ty()), depth))
            }
            None => self.address(pointer),
        }
    }

    fn object(&mut self, value: Arg, trust: Trust, depth: usize) -> String {
        let ty = value.ty();
        let may_be_array = trust != Trust::Inactive && ty.array_adapter().is_some();
        if let Some(array) = may_be_array.then(|| value.array().ok()).flatten() {
            let bytes = array.raw().extent();
            return match bytes.is_empty() || self.heap.can_read(bytes.start, bytes.len()) {
                true => format!("{ty} {}", self.subarray(&array, &mut Vec::new(), depth)),
                false => format!("<invalid {ty}>"),
            };
        }
        let is_named = value.form() != Form::List && children::has_fields(value);
        let key = (value.address().addr(), ty);
        match self.seen.get(&key).filter(|_| is_named) {
            Some(true) => return format!("<cycle: {ty}>"),
            Some(false) if ty.size() > 1 => return format!("<{ty} shown above>"),
            _ => {}
        }
        let limit = if depth < self.style.depth { self.budget } else { 0 };
        let limit = if is_named { limit } else { limit.min(self.style.items) };
        let children = children::children(&mut self.heap, value, trust, 0..limit);
        let Some(Children { listed, total }) = children else {
            return match ty.kind() {
                _ if value.is_empty_erased() => "nullptr".to_owned(),
                TypeKind::Standard(_) if container::contiguous(value).is_some() => {
                    format!("<invalid {ty}>")
                }
                _ => format!("<{ty}>"),
            };
        };
        if limit > 0 {
            self.seen.insert(key, true);
        }
        let mut shown = Vec::new();
        for child in listed {
            if self.budget == 0 {
                break;
            }
            let text = self.value(child.value, child.trust, depth + 1);
            let is_plain = child.label.starts_with('[') && container::is_map(value) != Some(true);
            shown.push(if is_plain { text } else { format!("{} = {text}", child.label) });
        }
        self.seen.entry(key).and_modify(|is_open| *is_open = false);
        match total - shown.len() {
            0 => {}
            _ if is_named => shown.push("...".to_owned()),
            more => shown.push(format!("... {more} more")),
        }
        self.braces(if is_named { format!("{ty} ") } else { String::new() }, &shown, depth)
    }

    /// The elements of an array whose indices begin with `indices`, in nested braces.
    fn subarray(
        &mut self,
        array: &container::Array,
        indices: &mut Vec<isize>,
        depth: usize,
    ) -> String {
        let Some(&extent) = array.raw().shape.get(indices.len()) else {
            let element = array.get(indices).unwrap_or(Arg::VOID);
            return self.value(element, Trust::of_element(element.ty()), depth);
        };
        let (total, mut shown) = (extent as usize, Vec::new());
        while shown.len() < total.min(self.style.items) && self.budget > 0 {
            indices.push(shown.len() as isize);
            shown.push(self.subarray(array, indices, depth + 1));
            indices.pop();
        }
        if shown.len() < total {
            shown.push(format!("... {} more", total - shown.len()));
        }
        self.braces(String::new(), &shown, depth)
    }

    fn braces(&self, head: String, items: &[String], depth: usize) -> String {
        let width = self.style.width.saturating_sub(2 * depth);
        let line = format!("{head}{{{}}}", items.join(", "));
        if line.len() <= width && !line.contains('\n') {
            return line;
        }
        // Short elements share their lines.
        let widest = items.iter().map(String::len).max().unwrap_or(0);
        let per_line =
            if head.is_empty() && widest < 24 { (width / (widest + 2)).max(1) } else { 1 };
        let lines: Vec<_> =
            items.chunks(per_line).map(|it| it.join(", ").replace('\n', "\n  ")).collect();
        format!("{head}{{\n  {}\n}}", lines.join(",\n  "))
    }
}

impl Arg<'_> {
    /// The value in the default [`Style`].
    pub fn print(self, permit: Permit) -> String {
        self.print_with(permit, Style::default())
    }

    /// The value as text. A pointer is followed only if it is known to lead to one object, and only
    /// into readable memory.
    pub fn print_with(self, permit: Permit, style: Style) -> String {
        Printer::print(self, Some(permit), style)
    }
}

/// It follows no pointer: see [`Arg::print`].
impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::print(*self, None, Style::default()))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_arg().fmt(f)
    }
}
