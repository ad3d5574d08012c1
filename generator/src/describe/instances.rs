//! Instances of templates: those that `instantiate` names, and the members that libclang hides.

use super::function::Site;
use super::types::DEPTH_WITH_METHODS;
use super::{Attempt, Builder, Gap, standard};
use crate::clang::{Cursor, Kind, Type, TypeKind};
use crate::headers::Origin;
use foldhash::HashSet;
use metart_model::{Access, Alias, unqualified};

/// The overloads of a function template are told apart by their number of parameters, up to this.
const MOST_PARAMETERS: usize = 6;

/// The length of the longest chain of instantiated bases, from 1. A method of a tall tower of
/// templates instantiates far more than one of a plain container.
fn layers(instance: Type) -> usize {
    let bases = instance.bases().into_iter().map(|base| base.ty().unqualified());
    let is_instance = |base: &Type| base.declaration().and_then(Cursor::pattern).is_some();
    1 + bases
        .filter(|base| is_instance(base) && !standard::claims(*base))
        .map(layers)
        .max()
        .unwrap_or(0)
}

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn instantiate(&mut self) {
        for written in &self.context.config.instantiate {
            let text = written.text.trim();
            if let Err(reason) = self.instantiate_one(text) {
                let reason = reason.trim_start_matches(crate::code::DOES_NOT_COMPILE);
                let error = written.error(format!("cannot instantiate `{text}`: {reason}"));
                self.errors.push(error.help(
                    "write it as C++ would outside any namespace, such as \
                     `geo::Grid<int>` or `geo::Node::as<int>`",
                ));
            }
        }
    }

    /// Fails for text that is no name, which might otherwise spill into the code around it.
    pub(super) fn check_spelling(text: &str) -> Attempt<()> {
        let is_balanced = |open, close| text.matches(open).count() == text.matches(close).count();
        let has_stray = text.contains([';', '{', '}', '#', '@', '"', '/', '\\', '\n', '\r']);
        match !text.is_empty() && !has_stray && is_balanced('(', ')') && is_balanced('[', ']') {
            true => Ok(()),
            false => Err("it is no C++ name".to_owned()),
        }
    }

    fn instantiate_one(&mut self, text: &str) -> Attempt<()> {
        Self::check_spelling(text)?;
        let not_a_type = match self.resolve(text) {
            Err(reason) => reason,
            Ok(None) => return Ok(()),
            Ok(Some(ty)) => {
                let (ty, id) = (ty.unqualified(), self.intern(ty));
                self.requested.insert(ty);
                if self.library[id].name != text {
                    self.library.aliases.push(Alias { name: text.to_owned(), ty: id });
                }
                let spelled = self.spell(ty)?;
                return match ty.kind() {
                    TypeKind::Record => self.resolve(&format!("char[sizeof({spelled})]")).map(drop),
                    _ => Ok(()),
                };
            }
        };
        // Whichever reading got further says more.
        let functions = self.overloads(text).map_err(|reason| {
            if reason.contains("expected") || reason.contains("does not refer to a value") {
                not_a_type
            } else {
                reason
            }
        })?;
        for function in functions.into_iter().filter(|function| function.is_function()) {
            let class =
                function.parent().filter(|scope| scope.is_record()).map(|it| it.ty().unqualified());
            if let Some(class) = class {
                self.intern(class);
            }
            let instances = self.instances.entry(class).or_default();
            if instances.iter().all(|(known, _)| *known != function) {
                instances.push((function, unqualified(text).to_owned()));
            }
        }
        Ok(())
    }

    /// The functions that `text` names; none until libclang has been asked.
    fn overloads(&mut self, text: &str) -> Attempt<Vec<Cursor<'tu>>> {
        let not_just_one = match self.ask_declaration(&format!("&{text}")) {
            Ok(found) => return Ok(found.into_iter().collect()),
            Err(reason) => reason,
        };
        let mut answers = Vec::new();
        for count in 0..=MOST_PARAMETERS {
            let types: Vec<_> = (0..count).map(|at| format!("A{at}")).collect();
            let declared: String = types.iter().map(|name| format!(", class {name}")).collect();
            for (class, qualifiers) in
                [("", ""), ("C::", ""), ("C::", " const"), ("C::", "&"), ("C::", " const&")]
            {
                let pointer = format!("R ({class}*)({}){qualifiers}", types.join(", "));
                let pick =
                    format!("template <class R, class C = void{declared}> void @({pointer});");
                let pick = self.declare("pick", &pick)?;
                answers.extend(self.ask_declaration(&format!("{pick}(&{text})")));
            }
        }
        if answers.is_empty() {
            Err(not_just_one)
        } else {
            Ok(answers.into_iter().flatten().collect())
        }
    }

    /// Whether an instantiation that the headers use gets its methods.
    pub(super) fn is_affordable(&mut self, instance: Type<'tu>, name: &str) -> bool {
        if self.depth > DEPTH_WITH_METHODS {
            return false;
        }
        let count = || {
            let methods = instance.methods();
            let types = methods
                .iter()
                .map(|it| it.ty().canonical())
                .flat_map(|it| it.parameters().into_iter().chain(it.result()));
            let new: HashSet<_> = types
                .map(Type::core)
                .filter(|it| it.size().is_none() && !self.ids.contains_key(it))
                .collect();
            (methods.len() * layers(instance).pow(2), new.len())
        };
        let is_granted = self.memory.budget.grants(name, self.depth == 0, count);
        if !is_granted {
            let source = instance.declaration().map(|it| self.source(it)).unwrap_or_default();
            let reason = "the library has too many instantiations: name this one in `instantiate`";
            self.gaps.push(Gap { what: format!("{name}::*"), reason, source, is_template: true });
        }
        is_granted
    }

    /// libclang lists no static member of an instantiation, so this finds one from its `pattern`.
    pub(super) fn static_of_instance(
        &mut self,
        ty: Type<'tu>,
        pattern: Cursor<'tu>,
    ) -> Option<Cursor<'tu>> {
        let class = self.spell(ty).ok().filter(|_| pattern.access() == Access::Public)?;
        self.ask_declaration(&format!("&{class}::{}", pattern.name())).ok()?
    }

    /// The `==` and `!=` that compare two of a class, where only templates declare them. Iterators
    /// are written so, to be compared with their `const` kind, and nothing can loop without them.
    pub(super) fn comparisons(
        &mut self,
        class: Type<'tu>,
        members: &[Cursor<'tu>],
    ) -> Vec<Site<'tu>> {
        let declares =
            |name: &str, kind| members.iter().any(|it| it.kind() == kind && it.name() == name);
        let mut sites = Vec::new();
        for sign in ["==", "!="] {
            let name = format!("operator{sign}");
            let is_likely =
                declares(&name, Kind::FunctionTemplate) || declares("operator++", Kind::Method);
            if !is_likely || declares(&name, Kind::Method) {
                continue;
            }
            let Ok(spelled) = self.spell(class) else { break };
            let operand = format!("*({spelled} const*)nullptr");
            let found = self.ask_declaration(&format!("{operand} {sign} {operand}")).ok().flatten();
            let Some(found) = found.filter(|&it| {
                it.name() == name
                    && it.pattern().is_some_and(|pattern| pattern.kind() == Kind::FunctionTemplate)
                    && self.origin(it) == Origin::Own
            }) else {
                continue;
            };
            let site = Site { instance: Some(name), ..Site::of(found, None) };
            if site.owner() == Some(class) {
                sites.push(Site { class: Some(class), ..site });
            } else if found.kind() == Kind::Function {
                let function = self.function(&Site { is_hidden_friend: true, ..site });
                if self.library.functions.iter().all(|it| it.signature != function.signature) {
                    self.library.functions.push(function);
                }
            }
        }
        sites
    }

    /// Adds a function that a template defines as a friend, which a call must find too.
    pub(super) fn friend_of_instance(
        &mut self,
        class: Type<'tu>,
        friend: Cursor<'tu>,
    ) -> Option<()> {
        let is_defined = |it: &Cursor| it.kind() == Kind::Function && it.is_inline();
        let pattern = friend.children().into_iter().find(is_defined)?;
        let template = pattern.lexical_parent()?;
        let mut arguments = Vec::new();
        for parameter in pattern.ty().canonical().parameters() {
            let written = parameter
                .pointee()
                .filter(|_| parameter.is_reference())
                .unwrap_or(parameter)
                .unqualified();
            let ty = match written.spelling().strip_prefix("type-parameter-0-") {
                Some(at) => (*class.template_arguments().get(at.parse::<usize>().ok()?)?)?,
                None if written
                    .declaration()
                    .is_some_and(|it| it.location().offset == template.location().offset) =>
                {
                    class
                }
                None => written,
            };
            arguments.push(format!("*({}*)nullptr", self.spell(ty).ok()?));
        }
        let call = format!("{}({})", pattern.name(), arguments.join(", "));
        let found = self.ask_declaration(&call).ok()??;
        let is_it = found.location().offset == pattern.location().offset;
        let function = is_it
            .then(|| self.function(&Site { is_hidden_friend: true, ..Site::of(found, None) }))?;
        self.library.functions.push(function);
        Some(())
    }
}
