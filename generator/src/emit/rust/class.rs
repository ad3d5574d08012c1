//! A class: its struct, its methods, its bases and its traits.

use super::function::{Binding, Member};
use super::members::{bind, is_listed, named};
use super::names::{ROOT, Taken, identifier, snake};
use super::types::{Kind, Types};
use super::{Emitter, docs, fields, indented, loops, standard, subclass};
use metart_model::{Access, Function, Scalar, Special, TypeId, TypeKind, measures, unqualified};
use std::collections::HashSet;

/// If it is a struct like `string_view`, which a text converts to: its constructor from a pointer and a length.
pub fn text_constructor(types: &Types, id: TypeId) -> Option<usize> {
    let all = &types.library.class(id).filter(|_| types.has_lifetime(id))?.constructors;
    let takes_text = |it: &Function| {
        let first = it.params.first().map(|it| types.kind(it.ty));
        it.call.is_ok()
            && it.access == Access::Public
            && it.is_safe != Some(false)
            && matches!(first, Some(Kind::Pointer(to)) if to.is_const && types.is_char(to.ty))
    };
    let takes_slice = |it: &Function| {
        matches!(&it.params[..], [text, length] if it.required() == 2
            && types.kind(length.ty) == Kind::Number(Scalar::UnsignedLong)
            && measures(&length.name, &text.name))
    };
    let points_to_text = types.pointers.contents(id).borrowed().all(|it| types.is_char(it.target));
    all.iter()
        .find(|it| points_to_text && takes_text(it) && it.params.len() == 1 && !it.is_explicit)?;
    all.iter().position(|it| takes_text(it) && takes_slice(it))
}

fn listed<'a>(types: &Types<'a>, id: TypeId) -> Vec<&'a Function> {
    let class = types.library.class(id).into_iter();
    let all = class.flat_map(|it| it.constructors.iter().chain(&it.methods));
    all.filter(|it| is_listed(types, it, Some(id))).collect()
}

impl<'a> Emitter<'a> {
    pub fn class(&mut self, id: TypeId) -> String {
        let (context, types) = (self.context, &self.context.types);
        let (def, class) = (&types.library[id], types.library.class(id));
        let (functions, mut taken) = (listed(types, id), Taken::default());
        let member = Some(Member { class: id, listed_in: id, is_for_subclass: false });
        let own = bind(context, named(types, &functions, &mut taken), member, &mut taken);
        let mut left_out = self.tally.add(&own, &functions);
        let mut bindings = own.bindings;
        bindings.extend(self.inherited(id, &mut taken));
        let called =
            def.callback.as_deref().map(|it| (&it.function, taken.unique("call".to_owned())));
        bindings.extend(bind(context, Vec::from_iter(called), member, &mut taken).bindings);
        let mut subclass = subclass::of(context, id, &mut taken).unwrap_or_else(|reason| {
            left_out.push(format!(
                "A trait for subclasses of {}, because {reason}",
                docs::code(&def.name)
            ));
            self.tally.left_out.extend(left_out.last().cloned());
            None
        });
        bindings.extend(subclass.iter_mut().flat_map(|it| it.constructors.drain(..)));

        let mut items: Vec<_> =
            bindings.iter().map(|it| it.render(context.options.is_trusted)).collect();
        items.extend(self.statics(id, &mut taken));
        items.extend(standard::methods(context, id, &mut taken));
        let layout = fields::Layout::of(types, id);
        items.extend(layout.accessors(&mut taken));
        let mut traits = self.bases(id, &mut items, &mut taken);
        traits += &loops::implement(context, id, &bindings, &mut items, &mut taken);
        traits += &self.operators.implement(context, &bindings);
        traits += &self.text_conversions(id, &bindings);

        if let Some(subclass) = subclass {
            items.push(subclass.dispatch);
            traits += &subclass.text;
        }

        let mut notes = vec![format!("C++: {}", docs::code(&def.name))];
        let reason = class.and_then(|it| it.layout_only.as_deref());
        notes
            .extend(reason.map(|it| format!("Its methods are not described: {}", docs::prose(it))));
        if !left_out.is_empty() {
            notes.extend(["# Left out".to_owned(), format!("- {}", left_out.join("\n- "))]);
        }
        let mut text = docs::comment(class.map_or("", |it| &it.source.doc), &notes);
        text += &docs::alias(unqualified(&def.name), &types.names.of(id).name);
        text += &layout.definition();
        if !items.is_empty() {
            let generics = if types.has_lifetime(id) { "<'a>" } else { "" };
            text += &format!(
                "\nimpl{generics} {} {{\n{}}}\n",
                types.spell(id, "'a"),
                indented(&items.join("\n"))
            );
        }
        text + "\n" + &self.common_traits(id) + &traits
    }

    /// The methods of the bases that `Deref` does not lead to, less those that C++ would not find.
    fn inherited(&self, id: TypeId, taken: &mut Taken) -> Vec<Binding<'a>> {
        let (context, types) = (self.context, &self.context.types);
        let declared = |id: TypeId| {
            types
                .library
                .class(id)
                .into_iter()
                .flat_map(|it| &it.methods)
                .map(|it| it.name.as_str())
        };
        let (repeated, mut all) = (types.repeated_bases(id), Vec::new());
        let mut hidden: HashSet<_> = declared(id).collect();
        for base in types.ancestors(id) {
            if repeated.contains(&base) {
                // Each has the name that it has in the base.
                let mut functions = named(types, &listed(types, base.id), &mut Taken::default());
                functions.retain(|(it, name)| {
                    it.needs_object()
                        && it.name != "operator="
                        && !hidden.contains(&*it.name)
                        && taken.take(name)
                });
                let member = Some(Member { class: id, listed_in: base.id, is_for_subclass: false });
                all.extend(bind(context, functions, member, taken).bindings);
            }
            hidden.extend(declared(base.id));
        }
        all
    }

    fn bases(&self, id: TypeId, items: &mut Vec<String>, taken: &mut Taken) -> String {
        let types = &self.context.types;
        let (this, fixed) = (types.spell(id, "'_"), |id| types.spell(id, "'static"));
        let mut text = format!("rt::inherits!({this}, {}, 0);\n", fixed(id));
        for base in types.ancestors(id).iter().filter(|it| it.is_public) {
            let place = base.fixed_offset().map_or("virtual".to_owned(), |it| it.to_string());
            text += &format!("rt::inherits!({this}, {}, {place});\n", fixed(base.id));
        }
        let (generics, this) =
            (if types.has_lifetime(id) { "<'a>" } else { "" }, types.spell(id, "'a"));
        let shared =
            |base| format!("unsafe {{ &*rt::base_address::<{}>(self).cast() }}", fixed(base));
        let exclusive = |base| {
            format!("unsafe {{ &mut *rt::base_address_mut::<{}>(self).cast() }}", fixed(base))
        };
        let implement = |name: &str, items: String| {
            format!("impl{generics} {name} for {this} {{\n{}}}\n", indented(&items))
        };
        if let Some(base) = types.deref_base(id).map(|it| it.id) {
            let target = types.spell(base, "'a");
            let method = format!(
                "type Target = {target};\n#[inline]\nfn deref(&self) -> &{target} {{ {} }}",
                shared(base)
            );
            text += &implement("rt::ops::Deref", method);
            if types.is_writable_base(base) {
                let method = format!(
                    "#[inline]\nfn deref_mut(&mut self) -> &mut {target} {{ {} }}",
                    exclusive(base)
                );
                text += &implement("rt::ops::DerefMut", method);
            }
        }
        for base in types.repeated_bases(id).iter().map(|it| it.id) {
            let target = types.spell(base, "'_");
            if types.has_lifetime(base) {
                let name =
                    taken.unique(identifier(&format!("as_{}", snake(&types.names.of(base).name))));
                items.push(format!(
                    "/// The object as this base.\npub fn {name}(&self) -> &{target} {{ {} }}\n",
                    shared(base)
                ));
                continue;
            }
            let method = format!("fn as_ref(&self) -> &{target} {{ {} }}", shared(base));
            text += &implement(&format!("rt::AsRef<{target}>"), method);
            if types.is_writable_base(base) {
                let method =
                    format!("fn as_mut(&mut self) -> &mut {target} {{ {} }}", exclusive(base));
                text += &implement(&format!("rt::AsMut<{target}>"), method);
            }
        }
        text
    }

    fn common_traits(&self, id: TypeId) -> String {
        let types = &self.context.types;
        let (def, this) = (&types.library[id], types.spell(id, "'_"));
        let is_plain = types.kind(id) == Kind::Plain;
        let kind = match is_plain {
            true => format!("plain {this}, {}, {}", def.size, def.align),
            false => format!("opaque {this}"),
        };
        let mut text = format!("rt::class!({ROOT}__BINDINGS, {:?}, {kind});\n", def.name);
        let has = |it: &Special| !matches!(it, Special::Unavailable(_));
        let constructors = listed(types, id);
        let is_unsafe =
            constructors.iter().any(|it| it.is_constructor() && it.is_safe == Some(false));
        let has_default =
            has(&def.lifecycle.default_construct) && has(&def.lifecycle.destroy) && !is_unsafe;
        let has_default = has_default && def.kind != TypeKind::Incomplete;
        let markers = [
            ("CopyConstruct", types.is_copyable(id)),
            ("SelfContained", types.is_copyable(id) && !types.borrows(id)),
            ("DefaultConstruct", has_default || types.shape(id).is_some()),
            (
                "VirtualDestructor",
                def.lifecycle.delete.is_some()
                    && types.library.class(id).is_some_and(|it| it.is_polymorphic),
            ),
        ];
        text.extend(
            markers
                .iter()
                .filter(|it| it.1)
                .map(|it| format!("unsafe impl rt::{} for {this} {{}}\n", it.0)),
        );
        if is_plain && has_default {
            text += &format!(
                "impl rt::Default for {this} {{\n    fn default() -> Self {{ unsafe {{ rt::default_struct() }} }}\n}}\n"
            );
        }
        if is_plain && !types.borrows(id) {
            text += &format!("rt::class!(value {this});\n");
        }
        if let Some(element) = types.plain_vector(id) {
            text += &format!("rt::vector!({this}, {});\n", types.spell(element, "'_"));
        }
        if types.is_string(id) {
            return text + &format!("rt::string!({this});\n");
        }
        let protocols = def.protocols.as_deref();
        if protocols.is_some_and(|it| it.print.is_some()) {
            text += &format!("rt::class!(display {this});\n");
        }
        if protocols.is_some_and(|it| it.hash.is_some()) {
            text += &format!("rt::class!(hash {this});\n");
        }
        text
    }

    /// `From` Rust's texts, for a struct like `string_view`.
    fn text_conversions(&self, id: TypeId, bindings: &[Binding]) -> String {
        let (context, types) = (self.context, &self.context.types);
        let constructor = context
            .text_constructor(id)
            .zip(types.library.class(id))
            .map(|(at, it)| &it.constructors[at]);
        let Some(binding) = bindings
            .iter()
            .find(|it| constructor.is_some_and(|its| std::ptr::eq(its, it.form.function)))
        else {
            return String::new();
        };
        let unwrap = if binding.has_result { ".or_panic()" } else { "" };
        let name = &types.names.of(id).name;
        format!(
            "rt::class!(text {name}, |__text| unsafe {{ {name}::{}(__text){unwrap} }});\n",
            binding.name
        )
    }
}
