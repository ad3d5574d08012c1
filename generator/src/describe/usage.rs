//! Reads how the headers' own code uses each pointer field: as an array or as one object, and with
//! which allocator. It also notes the classes that this code throws or catches.

use crate::clang::{Cursor, CursorKind, TypeClass, Unit};
use crate::headers::{Header, Headers, Origin};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PointerUse {
    One,
    /// With the evidence, worded to follow "because".
    Array(String),
}

/// A declaration's header, offset there and name, which its instantiations share with a template.
type Key = String;

#[derive(Default, Serialize, Deserialize)]
pub struct Usage {
    uses: HashMap<Key, PointerUse>,
    /// For a field or a class that the code allocates or frees: whether always by C's functions.
    is_from_malloc: HashMap<Key, bool>,
    thrown: HashSet<Key>,
}

struct Reader<'a, 'tu> {
    unit: &'tu Unit,
    headers: &'a Headers,
    usage: Usage,
}

impl Usage {
    pub fn read(unit: &Unit, headers: &Headers) -> Usage {
        let mut reader = Reader { unit, headers, usage: Usage::default() };
        let mut pending = unit.root().children();
        pending.retain(|&it| headers.origin(it) != Origin::Standard);
        while let Some(cursor) = pending.pop() {
            let children = cursor.children();
            reader.note(cursor, &children);
            pending.extend(children);
        }
        reader.usage
    }

    pub fn of(&self, field: Cursor, headers: &Headers) -> Option<PointerUse> {
        self.uses.get(&key(headers.of(field)?, field)).cloned()
    }

    pub fn is_thrown(&self, class: Cursor, headers: &Headers) -> bool {
        headers.of(class).is_some_and(|it| self.thrown.contains(&key(it, class)))
    }

    /// For a field or a class: `true` if the code uses only `malloc` and `free` on it, `false` if it
    /// uses `new` or `delete`, and `None` if it uses neither.
    pub fn is_from_malloc(&self, declaration: Cursor, headers: &Headers) -> Option<bool> {
        self.is_from_malloc.get(&key(headers.of(declaration)?, declaration)).copied()
    }
}

fn key(header: &Header, field: Cursor) -> Key {
    format!("{}:{}:{}", header.real.display(), field.location().offset, field.name())
}

/// An expression without its parentheses and casts.
fn bare(expression: Cursor) -> Cursor {
    match expression.kind() {
        CursorKind::Implicit | CursorKind::Cast => {
            expression.children().pop().map_or(expression, bare)
        }
        _ => expression,
    }
}

/// The field whose pointer, or one of whose array of pointers, an expression is.
fn pointer_field(expression: Cursor) -> Option<Cursor> {
    fn named(expression: Cursor) -> Option<Cursor> {
        match expression.kind() {
            CursorKind::Member | CursorKind::InitializedField => expression.referenced(),
            CursorKind::Subscript => {
                let array = bare(*expression.children().first()?);
                named(array).filter(|_| array.ty().canonical().kind() == TypeClass::Array)
            }
            _ => None,
        }
    }
    let expression = bare(expression);
    let field = named(expression).filter(|field| field.kind() == CursorKind::Field)?;
    let is_whole_array = expression.ty().canonical().kind() == TypeClass::Array;
    (field.ty().leaf().kind() == TypeClass::Pointer && !is_whole_array).then_some(field)
}

/// Whether an expression calls one of these functions of the C library.
fn calls(expression: Cursor, names: &[&str]) -> bool {
    let is_global = |it: Cursor| {
        it.kind() == CursorKind::Function
            && it.ancestors().all(|it| it.kind() != CursorKind::Namespace)
    };
    expression.kind() == CursorKind::Call
        && names.contains(&expression.name().as_str())
        && expression.referenced().is_some_and(is_global)
}

/// For a value that is newly allocated, whether `free` is what releases it.
fn is_from_malloc(value: Cursor) -> Option<bool> {
    let value = bare(value);
    match value.kind() {
        CursorKind::New => Some(false),
        CursorKind::Conditional | CursorKind::List => {
            value.children().into_iter().find_map(is_from_malloc)
        }
        _ => calls(value, &["malloc", "calloc", "realloc", "strdup", "strndup"]).then_some(true),
    }
}

/// Whether the `new` or `delete` that `source` begins with has brackets.
fn has_brackets(source: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&source[..source.len().min(400)]);
    let text = text.trim_start_matches([':', ' ']);
    if let Some(rest) = text.strip_prefix("delete") {
        return rest.trim_start().starts_with('[');
    }
    let mut depth = 0;
    let rest = text.trim_start_matches("new").trim_start();
    let mut outside = rest.char_indices().filter(|&(at, character)| {
        let opens = character == '<' || (character == '(' && (at == 0 || depth > 0));
        let closes = depth > 0 && matches!(character, '>' | ')');
        depth += i32::from(opens) - i32::from(closes);
        depth == 0 && !closes
    });
    outside.find(|(_, character)| "[({;,)}".contains(*character)).is_some_and(|it| it.1 == '[')
}

impl<'tu> Reader<'_, 'tu> {
    fn note(&mut self, cursor: Cursor<'tu>, children: &[Cursor<'tu>]) {
        let is_integer = |it: &Cursor| {
            matches!(it.ty().canonical().kind(), TypeClass::Scalar(_) | TypeClass::Enum)
        };
        match (cursor.kind(), children) {
            (CursorKind::Throw, [thrown]) | (CursorKind::Catch, [thrown, _]) => {
                let class = thrown.ty().canonical().core().declaration();
                self.usage.thrown.extend(class.and_then(|it| Some(key(self.headers.of(it)?, it))));
            }
            (CursorKind::New | CursorKind::Cast, _) => {
                self.record_class(cursor, is_from_malloc(cursor))
            }
            (CursorKind::Call, [_, pointer]) if calls(cursor, &["free"]) => {
                self.release(*pointer, true)
            }
            (CursorKind::Subscript, [pointer, _]) => {
                self.record(
                    pointer_field(*pointer),
                    Some(PointerUse::Array("the header indexes it".into())),
                );
            }
            (CursorKind::Delete, [.., pointer]) => {
                let usage = self.by_brackets(cursor, "the header frees it with delete[]");
                self.record(pointer_field(*pointer), Some(usage));
                self.release(*pointer, false);
            }
            (CursorKind::Operator, [left, rest @ ..]) => {
                let Some(field) = pointer_field(*left) else { return };
                let usage = match (cursor.operator().as_str(), rest) {
                    ("=", [value]) => return self.assign(Some(field), *value),
                    ("+" | "+=" | "-=" | "++" | "--", _) => {
                        Some(PointerUse::Array("the header steps through it".into()))
                    }
                    ("-", [step]) if is_integer(step) => {
                        Some(PointerUse::Array("the header steps through it".into()))
                    }
                    _ => None,
                };
                self.record(Some(field), usage);
            }
            (CursorKind::Constructor, _) => {
                for pair in
                    children.windows(2).filter(|it| it[0].kind() == CursorKind::InitializedField)
                {
                    self.assign(pointer_field(pair[0]), pair[1]);
                }
            }
            (CursorKind::Field, [.., value])
                if cursor.ty().canonical().kind() == TypeClass::Pointer =>
            {
                self.assign(Some(cursor), *value);
            }
            _ => {}
        }
    }

    fn assign(&mut self, field: Option<Cursor<'tu>>, value: Cursor<'tu>) {
        self.record(field, self.allocation(value));
        self.record_heap(field, is_from_malloc(value));
    }

    fn release(&mut self, pointer: Cursor<'tu>, is_by_free: bool) {
        self.record_heap(pointer_field(pointer), Some(is_by_free));
        self.record_class(bare(pointer), Some(is_by_free));
    }

    fn record_class(&mut self, pointer: Cursor<'tu>, is_from_malloc: Option<bool>) {
        let pointee = pointer.ty().canonical().pointee();
        self.record_heap(pointee.and_then(|it| it.declaration()), is_from_malloc);
    }

    fn record_heap(&mut self, declaration: Option<Cursor<'tu>>, is_from_malloc: Option<bool>) {
        let (Some(declaration), Some(is_from_malloc)) = (declaration, is_from_malloc) else {
            return;
        };
        let Some(header) = self.headers.of(declaration) else { return };
        *self.usage.is_from_malloc.entry(key(header, declaration)).or_insert(true) &=
            is_from_malloc;
    }

    /// What the `new`, or the call, that a value comes from makes.
    fn allocation(&self, value: Cursor<'tu>) -> Option<PointerUse> {
        let value = bare(value);
        match value.kind() {
            CursorKind::New => Some(self.by_brackets(value, "the header allocates it with new[]")),
            CursorKind::Call
                if calls(value, &["calloc"])
                    && value.arguments().first().and_then(|it| it.evaluate())
                        == Some(metart_model::Constant::Integer(1)) =>
            {
                None
            }
            CursorKind::Call if calls(value, &["calloc", "realloc"]) => {
                Some(PointerUse::Array("the header allocates it with calloc or realloc".into()))
            }
            CursorKind::Call if calls(value, &["malloc"]) => {
                let size = bare(value.children().pop()?);
                (size.kind() == CursorKind::Operator).then_some(PointerUse::Array(
                    "the header computes the size that it gives to malloc".into(),
                ))
            }
            CursorKind::Conditional | CursorKind::List => {
                value.children().into_iter().find_map(|it| self.allocation(it))
            }
            _ => None,
        }
    }

    fn by_brackets(&self, expression: Cursor<'tu>, evidence: &'static str) -> PointerUse {
        let start = expression.spelled_start();
        let source = start.file.and_then(|file| self.unit.contents(file).get(start.offset..));
        if source.is_some_and(has_brackets) {
            PointerUse::Array(evidence.into())
        } else {
            PointerUse::One
        }
    }

    /// Any use as an array outweighs uses as one object.
    fn record(&mut self, field: Option<Cursor<'tu>>, usage: Option<PointerUse>) {
        let (Some(field), Some(usage)) = (field, usage) else { return };
        let Some(header) = self.headers.of(field) else { return };
        let known = self.usage.uses.entry(key(header, field)).or_insert(PointerUse::One);
        if *known == PointerUse::One {
            *known = usage;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn brackets_are_those_of_the_expression_itself() {
        for array in ["delete [] p;", "::new T[n]", "new (std::nothrow) A<B(int)>[n]"] {
            assert!(super::has_brackets(array.as_bytes()), "{array}");
        }
        for single in ["delete p[0];", "new T(a[1])", "new A<int[2]>; b[0]", "new T{a[1]}"] {
            assert!(!super::has_brackets(single.as_bytes()), "{single}");
        }
    }
}
