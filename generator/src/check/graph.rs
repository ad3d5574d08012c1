//! Follows each entry through the inline code that it would emit, to the symbols that it needs.
//!
//! Invariant: libclang shows no implicit call, so those are inferred from the classes, erring
//! towards too many.

use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::code::PieceId;
use crate::describe::{is_inherited, is_polymorphic, key_function, look_up, virtual_bases};
use crate::headers::{Headers, Origin};
use crate::symbols::Symbols;
use foldhash::{HashMap, HashSet};

/// What the generated code will be linked with.
pub struct Linker<'a> {
    /// `None` takes everything that is declared to be defined.
    pub symbols: Option<&'a Symbols>,
    pub headers: &'a Headers,
    pub has_rtti: bool,
}

#[derive(Default)]
pub struct Verdicts {
    pub faults: Vec<(PieceId, String)>,
    /// Entries that instantiate a template or define an implicit member.
    pub instantiating: HashSet<PieceId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'tu> {
    Function(Cursor<'tu>),
    Variable(Cursor<'tu>),
    Vtable(Type<'tu>),
    TypeInfo(Type<'tu>),
}

/// What a node needs, and what is wrong with it.
#[derive(Default)]
struct Needs<'tu> {
    nodes: Vec<Node<'tu>>,
    fault: Option<String>,
}

pub fn judge(entries: &[(PieceId, Cursor)], linker: &Linker) -> Verdicts {
    let mut nodes: Vec<_> = entries.iter().map(|&(_, cursor)| Node::Variable(cursor)).collect();
    let mut index: HashMap<_, _> = nodes.iter().copied().zip(0..).collect();
    let mut users: Vec<Vec<usize>> = vec![Vec::new(); nodes.len()];
    let probe = entries.first().map(|(_, cursor)| cursor.location().file);
    let is_generated =
        |node| matches!(node, Node::Function(it) if Some(it.location().file) == probe);
    let (mut faults, mut instances) = (Vec::new(), Vec::new());
    for at in 0.. {
        let Some(&node) = nodes.get(at) else { break };
        let needs = linker.needs(node);
        faults.extend(needs.fault.map(|fault| (at, fault)));
        if matches!(node, Node::Function(it) | Node::Variable(it) if it.pattern().is_some() || it.is_defaulted())
        {
            instances.extend(Some((at, ())).filter(|_| !is_generated(node)));
        }
        for needed in needs.nodes {
            let needed = *index.entry(needed).or_insert_with(|| {
                nodes.push(needed);
                users.push(Vec::new());
                nodes.len() - 1
            });
            users[needed].push(at);
        }
    }
    let (faults, instances) = (spread(faults, &users), spread(instances, &users));
    let mut verdicts = Verdicts::default();
    for (at, &(entry, _)) in entries.iter().enumerate() {
        verdicts.faults.extend(faults[at].clone().map(|fault| (entry, fault)));
        verdicts.instantiating.extend(instances[at].map(|()| entry));
    }
    verdicts
}

/// By node, the nearest mark among all that it needs.
fn spread<T: Clone>(marks: Vec<(usize, T)>, users: &[Vec<usize>]) -> Vec<Option<T>> {
    let mut reached = vec![None; users.len()];
    let mut pending = std::collections::VecDeque::from(marks);
    while let Some((node, mark)) = pending.pop_front() {
        if reached[node].is_none() {
            pending.extend(users[node].iter().map(|&user| (user, mark.clone())));
            reached[node] = Some(mark);
        }
    }
    reached
}

fn qualified_name(declaration: Cursor) -> String {
    let scopes =
        declaration.ancestors().filter(|it| it.is_record() || it.kind() == Kind::Namespace);
    let scopes = scopes.filter(|scope| !scope.is_unnamed() && !scope.is_inline_namespace());
    scopes.fold(declaration.name(), |name, scope| format!("{}::{name}", scope.name()))
}

fn class_of(ty: Type) -> Option<Type> {
    Some(ty.leaf()).filter(|leaf| leaf.kind() == TypeKind::Record)
}

impl Linker<'_> {
    fn needs<'tu>(&self, node: Node<'tu>) -> Needs<'tu> {
        let mut needs = Needs::default();
        match node {
            Node::Function(function) => self.function(function, &mut needs),
            Node::Variable(variable) => match variable.definition().unwrap_or(variable) {
                defined if defined.is_definition() || defined.initializer().is_some() => {
                    needs.code(defined, None)
                }
                _ => needs.fault = self.missing(variable),
            },
            Node::Vtable(class) => match key_function(class) {
                Some(key) => needs.fault = self.missing_table(key, "_ZTV", "the vtable"),
                None => {
                    needs.virtuals(class, &mut HashSet::default());
                    needs.nodes.push(Node::TypeInfo(class));
                }
            },
            Node::TypeInfo(_) if !self.has_rtti => {}
            Node::TypeInfo(class) => match key_function(class) {
                Some(key) => needs.fault = self.missing_table(key, "_ZTI", "the type information"),
                None => needs
                    .nodes
                    .extend(class.bases().iter().map(|it| Node::TypeInfo(it.ty().unqualified()))),
            },
        }
        needs
    }

    fn is_standard(&self, declaration: Cursor) -> bool {
        let header = declaration.location().file.and_then(|file| self.headers.find(&file.path()));
        header.is_none_or(|header| header.origin == Origin::Standard)
    }

    /// Why a function or a variable that has no definition here will not link.
    fn missing(&self, declaration: Cursor) -> Option<String> {
        let is_local = || declaration.is_inline() || !declaration.has_external_linkage();
        let is_builtin = || declaration.name().starts_with("__") || declaration.is_deleted();
        let place = match self.symbols {
            _ if is_builtin() || self.is_standard(declaration) => return None,
            Some(symbols) if symbols.defines(&declaration.symbol()) => return None,
            Some(_) => "none of the libraries defines",
            None if declaration.pattern().is_none() && is_local() => "no header defines",
            None => return None,
        };
        Some(format!("{place} `{}`", qualified_name(declaration)))
    }

    /// Why a table that is emitted with the `key` function will not link.
    fn missing_table(&self, key: Cursor, prefix: &str, what: &str) -> Option<String> {
        let (symbols, class) = (self.symbols.filter(|_| !self.is_standard(key))?, key.parent()?);
        let is_defined = match mangled_class(key) {
            Some(mangled) => {
                key.definition().is_some() || symbols.defines(&format!("{prefix}{mangled}"))
            }
            None => symbols.defines(&key.symbol()),
        };
        (!is_defined)
            .then(|| format!("none of the libraries exports {what} of `{}`", qualified_name(class)))
    }

    fn function<'tu>(&self, function: Cursor<'tu>, needs: &mut Needs<'tu>) {
        let definition = function.definition();
        if function.is_invalid() || definition.is_some_and(Cursor::is_invalid) {
            needs.fault =
                Some(format!("`{}` does not compile for these types", qualified_name(function)));
            return;
        }
        let Some(definition) = definition else {
            // A defaulted member with no body is trivial.
            needs.fault = self.missing(function).filter(|_| !function.is_defaulted());
            return;
        };
        let mut initialized = Vec::new();
        let mut is_initializer = false;
        for child in definition.children() {
            if child.is_statement() || (is_initializer && child.is_expression()) {
                needs.code(child, None);
            }
            is_initializer = function.kind() == Kind::Constructor
                && matches!(
                    child.kind(),
                    Kind::InitializedField | Kind::TypeName | Kind::TemplateName
                )
                || (is_initializer && !child.is_expression());
            match child.kind() {
                Kind::InitializedField => initialized.extend(child.referenced().map(Part::Field)),
                _ if child.is_expression() => {
                    initialized.push(Part::Base(child.ty().unqualified()))
                }
                _ => {}
            }
        }
        if let Some(class) = function.parent().filter(|scope| scope.is_record()) {
            needs.implicit_calls(function, class.ty().unqualified(), &initialized);
        }
    }
}

/// The mangled name of a method's class, for one that is no template: `N2ns1AE` or `1A`.
fn mangled_class(method: Cursor) -> Option<String> {
    let symbol = method.symbol();
    let nested = symbol.strip_prefix("_ZN")?.trim_start_matches(['K', 'V', 'R', 'O']);
    let depth =
        method.ancestors().filter(|it| it.is_record() || it.kind() == Kind::Namespace).count();
    let mut rest = nested;
    for _ in 0..depth {
        // A name is its length and its letters, and any ABI tags follow in the same way.
        loop {
            let letters = rest.trim_start_matches(|it: char| it.is_ascii_digit());
            rest = letters.get(rest[..rest.len() - letters.len()].parse().ok()?..)?;
            let Some(tag) = rest.strip_prefix('B') else { break };
            rest = tag;
        }
    }
    let name = &nested[..nested.len() - rest.len()];
    (!rest.starts_with('I')).then(|| if depth > 1 { format!("N{name}E") } else { name.to_owned() })
}

#[derive(PartialEq)]
enum Part<'tu> {
    Base(Type<'tu>),
    Field(Cursor<'tu>),
}

impl<'tu> Needs<'tu> {
    fn call(&mut self, function: Cursor<'tu>) {
        self.nodes.push(Node::Function(function.canonical()));
    }

    /// Adds the first of a class's methods that passes one of `tests`, which are tried in order.
    fn call_member(&mut self, ty: Type<'tu>, tests: &[&dyn Fn(Cursor<'tu>) -> bool]) {
        let methods = class_of(ty).map(Type::methods).unwrap_or_default();
        let found =
            tests.iter().find_map(|test| methods.iter().find(|&&it| test(it) && !it.is_deleted()));
        found.into_iter().for_each(|&method| self.call(method));
    }

    fn destroy(&mut self, ty: Type<'tu>) {
        self.call_member(ty, &[&|method| method.kind() == Kind::Destructor]);
    }

    fn operator(&mut self, ty: Option<Type<'tu>>, name: &str) {
        let operators = ty.and_then(class_of).map(|class| look_up(class, name)).unwrap_or_default();
        operators.into_iter().filter(|it| it.arguments().len() == 1).for_each(|it| self.call(it));
    }

    /// What a vtable that is emitted here holds: every virtual method that nothing overrides.
    fn virtuals(&mut self, class: Type<'tu>, overridden: &mut HashSet<Cursor<'tu>>) {
        for method in class.methods().into_iter().filter(|method| method.is_virtual()) {
            if !overridden.contains(&method.canonical())
                && !method.is_pure()
                && !method.is_deleted()
            {
                self.call(method);
            }
            overridden.extend(method.overridden().into_iter().map(Cursor::canonical));
        }
        class.bases().into_iter().for_each(|base| self.virtuals(base.ty(), overridden));
    }

    /// What a constructor or a destructor does to the parts of its class that it does not mention.
    fn implicit_calls(
        &mut self,
        function: Cursor<'tu>,
        class: Type<'tu>,
        initialized: &[Part<'tu>],
    ) {
        let is_constructor = function.kind() == Kind::Constructor;
        if !is_constructor && function.kind() != Kind::Destructor {
            return;
        }
        let shared = virtual_bases(class);
        if is_polymorphic(class) || !shared.is_empty() {
            self.nodes.push(Node::Vtable(class));
        }
        if function.is_virtual() {
            self.operator(Some(class), "operator delete");
        }
        let is_union = class.declaration().is_some_and(|it| it.kind() == Kind::Union);
        let is_copied = function.is_defaulted()
            && (function.is_copy_constructor() || function.is_move_constructor());
        let bases =
            class.bases().into_iter().chain(shared).map(|it| Part::Base(it.ty().unqualified()));
        for part in bases.chain(class.fields().into_iter().map(Part::Field)).filter(|_| !is_union) {
            let (ty, default) = match part {
                Part::Base(ty) => (ty, None),
                Part::Field(field) => {
                    (field.ty(), field.children().pop().filter(|it| it.is_expression()))
                }
            };
            self.destroy(ty);
            if !is_constructor
                || initialized.contains(&part)
                || initialized.contains(&Part::Base(class))
            {
                continue;
            }
            let parameters = function.ty().canonical().parameters();
            let is_passed_on = |it: Cursor| {
                it.kind() == Kind::Constructor
                    && is_inherited(function)
                    && it.ty().canonical().parameters() == parameters
            };
            if is_copied {
                self.call_member(
                    ty,
                    &[
                        &|it| function.is_move_constructor() && it.is_move_constructor(),
                        &Cursor::is_copy_constructor,
                    ],
                );
                continue;
            }
            default.into_iter().for_each(|value| self.code(value, None));
            // The expression may be only an array's length.
            if default.is_none_or(|value| class_of(value.ty()).is_none()) {
                self.call_member(ty, &[&is_passed_on, &Cursor::is_default_constructor]);
            }
        }
    }

    /// A statement, an expression or a local variable. `parent` is the kind of the node above it.
    fn code(&mut self, cursor: Cursor<'tu>, parent: Option<Kind>) {
        let mut pending = vec![(cursor, parent)];
        while let Some((cursor, parent)) = pending.pop() {
            let kind = cursor.kind();
            let mut children = match kind {
                Kind::Variable => cursor.initializer().into_iter().collect(),
                Kind::Name | Kind::Unevaluated | Kind::Alias | Kind::StaticAssert => Vec::new(),
                _ if cursor.is_record() => Vec::new(),
                _ => cursor.children(),
            };
            let target = || cursor.referenced();
            match kind {
                Kind::Variable => self.destroy(cursor.ty()),
                Kind::Name | Kind::Member => match target() {
                    Some(it) if it.kind() == Kind::Variable && it.is_global() => {
                        self.nodes.push(Node::Variable(it.canonical()))
                    }
                    Some(it) if it.is_function() && !it.is_virtual() => self.call(it),
                    _ => {}
                },
                Kind::Call => {
                    if let Some(callee) = target().filter(|it| it.is_function()) {
                        if !cursor.is_dynamic_call() {
                            self.call(callee);
                        }
                        // A default argument shows as an empty node, or as none.
                        let is_written =
                            |it: &&Cursor| it.kind() != Kind::Implicit || !it.children().is_empty();
                        let written = cursor.arguments().iter().take_while(is_written).count();
                        children.extend(
                            callee
                                .arguments()
                                .iter()
                                .skip(written)
                                .filter_map(|it| it.initializer()),
                        );
                    }
                    if parent != Some(Kind::New)
                        && target().is_none_or(|it| {
                            !it.ty().result().is_some_and(|it| it.canonical().is_reference())
                        })
                    {
                        self.destroy(cursor.ty());
                    }
                }
                Kind::New => self.operator(cursor.ty().canonical().pointee(), "operator new"),
                Kind::Delete => {
                    let object = children.last().and_then(|it| it.ty().canonical().pointee());
                    object.into_iter().for_each(|it| {
                        self.call_member(
                            it,
                            &[&|it| it.kind() == Kind::Destructor && !it.is_virtual()],
                        )
                    });
                    self.operator(object, "operator delete");
                }
                Kind::NeedsTypeInfo | Kind::Catch => {
                    let types =
                        children.iter().chain([&cursor]).filter_map(|it| class_of(it.ty().core()));
                    self.nodes
                        .extend(types.filter(|&class| is_polymorphic(class)).map(Node::TypeInfo));
                }
                _ => {}
            }
            let above = if kind == Kind::Implicit { parent } else { Some(kind) };
            pending.extend(children.into_iter().map(|child| (child, above)));
        }
    }
}
