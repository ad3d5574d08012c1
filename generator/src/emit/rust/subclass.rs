//! A class's virtual methods as a trait, and the constructors that make an object from a value of it.

use super::callbacks::Incoming;
use super::function::{Binding, Member};
use super::members::bind;
use super::names::Taken;
use super::overloads::{copies, name_all};
use super::{Context, docs, indented};
use metart_model::{Access, Derivation, Function, TypeId, VirtualMethod};

pub struct Subclass<'a> {
    /// The trait.
    pub text: String,
    /// For the class's `impl`.
    pub dispatch: String,
    pub constructors: Vec<Binding<'a>>,
}

/// Those that a subclass may call, less the ones that copy.
fn constructors<'a>(
    context: &Context<'a>,
    id: TypeId,
    derivation: &'a Derivation,
) -> Vec<&'a Function> {
    let class = context.types.library.class(id).filter(|it| !it.is_abstract);
    let is_replaced =
        |it: &Function| derivation.constructors.iter().any(|own| own.signature == it.signature);
    let public = class
        .into_iter()
        .flat_map(|it| &it.constructors)
        .filter(|it| it.access == Access::Public && !is_replaced(it));
    let all = public.chain(&derivation.constructors);
    all.filter(|it| !it.is_template && !it.is_deleted && copies(&context.types, it).is_none())
        .collect()
}

/// `Ok(None)` for a class that has nothing to override. The error is why its trait is left out.
pub fn of<'a>(
    context: &'a Context<'a>,
    id: TypeId,
    taken: &mut Taken,
) -> Result<Option<Subclass<'a>>, String> {
    let types = &context.types;
    let (Some(derivation), Some(name)) =
        (types.library[id].derivation.as_deref(), types.names.trait_of(id))
    else {
        return Ok(None);
    };
    let declared = derivation
        .overriders
        .iter()
        .filter_map(|it| types.library[it.class].virtuals.get(it.index));
    let (methods, refused): (Vec<&VirtualMethod>, Vec<_>) =
        declared.partition(|it| it.enter.is_ok());
    if let Some((method, Err(reason))) =
        refused.iter().map(|it| (&it.function, &it.enter)).find(|it| it.0.is_pure)
    {
        return Err(format!(
            "{} cannot be overridden: {}",
            docs::code(&method.signature),
            docs::prose(reason)
        ));
    }
    if methods.is_empty() {
        return Ok(None);
    }
    let all = constructors(context, id, derivation);
    let names = name_all(types, &all, &mut Taken::default())
        .into_iter()
        .map(|it| taken.unique(it.replacen("new", "subclass", 1)));
    let functions = all.iter().copied().zip(names).collect();
    let member = Member { class: id, listed_in: id, is_for_subclass: true };
    let constructors = bind(context, functions, Some(member), taken).bindings;
    if constructors.is_empty() {
        return Err("a subclass can call none of its constructors".to_owned());
    }

    let functions: Vec<_> = methods.iter().map(|it| &it.function).collect();
    let (class, this) = (types.path(id), types.names.local("this"));
    let (mut items, mut arms) = (Vec::new(), String::new());
    for (index, (function, method)) in
        functions.iter().zip(name_all(types, &functions, &mut Taken::default())).enumerate()
    {
        let incoming = Incoming::of(context, function, "'r");
        let life = if incoming.result.contains("'r") { "'r " } else { "" };
        let receiver = format!(
            "&{life}self, {this}: rt::This{}<'_, {class}>",
            if function.is_const { "" } else { "Mut" }
        );
        let arguments = incoming.arguments.iter().map(|it| format!(", {}: {}", it.name, it.ty));
        items.push(format!(
            "{}{}fn {method}{}({receiver}{}) -> rt::Result<{}>{}\n",
            docs::comment(
                &function.source.doc,
                &[format!("C++: {}", docs::code(&function.signature))]
            ),
            docs::alias(&function.name, &method),
            if life.is_empty() { "" } else { "<'r>" },
            String::from_iter(arguments),
            incoming.result,
            if function.is_pure {
                ";".to_owned()
            } else {
                format!(" {{\n    {this}.not_overridden()\n}}")
            },
        ));
        let call = format!("{name}::{method}(__state, __virtual.this(), {})", incoming.values());
        arms += &format!("{index} => {{ let __result = {call}?; {} }}\n", incoming.finish);
    }
    let signatures: Vec<_> = functions.iter().map(|it| format!("{:?}", it.signature)).collect();
    let dispatch = format!(
        "const __VIRTUAL: &'static [&'static str] = &[{}];\n\n\
         unsafe fn __dispatch(__state: &impl {name}, __virtual: rt::VirtualCall<'_>) -> rt::Result<rt::Returned> {{\n    \
         let __call = __virtual.call;\n    unsafe {{\n        match __virtual.index {{\n{}            _ => unreachable!(),\n        }}\n    }}\n}}\n",
        signatures.join(", "),
        indented(&indented(&indented(&arms))),
    );
    let doc = format!(
        "The virtual methods of {}. Give a value of this trait to its `{}`.",
        docs::code(&types.names.of(id).name),
        constructors[0].name
    );
    let text = format!(
        "\n{}pub trait {name}: 'static {{\n{}}}\n",
        docs::comment("", &[doc]),
        indented(&items.join("\n"))
    );
    Ok(Some(Subclass { text, dispatch, constructors }))
}
