//! The cases of bench.cpp through the Rust API. Takes the modules.

#[path = "../calls/harness.rs"]
mod harness;

use harness::{report, timer};
use metart::{Arg, Mut, Permit, Result, get_class, get_enumerator, get_function};

fn main() -> Result<()> {
    // SAFETY: the modules are those of the libraries, and each object outlives what points to it.
    unsafe {
        for module in std::env::args_os().skip(1) {
            metart::load(module)?;
        }
        let mut document = get_class("pugi::xml_document")?.create(())?;
        let mut root = document.call("append_child", ("root",))?.into_object()?;
        root.call("append_child", ("leaf",))?;
        let mut attribute = root.call("append_attribute", ("width",))?.into_object()?;
        attribute.call("set_value", (7,))?;
        let mut word = get_class("Json::Value")?.create(("hello",))?;
        let mut builder = get_class("Json::StreamWriterBuilder")?.create(())?;
        let mut sphere = get_class("btSphereShape")?.create((1f32,))?;
        let mut body = get_class("btRigidBody")?.create((1f32, Arg::NULL, &mut sphere))?;
        let mut names = get_class("std::vector<std::string>")?.create((100, "name"))?;
        let [root, attribute, word, builder, sphere, body, names]: [Mut; 7] = [
            &mut root,
            &mut attribute,
            &mut word,
            &mut builder,
            &mut sphere,
            &mut body,
            &mut names,
        ]
        .map(|it| it.as_mut());

        let as_int = get_function("pugi::xml_attribute::as_int")?;
        let first_child = get_function("pugi::xml_node::first_child")?;
        let is_convertible = get_function("Json::Value::isConvertibleTo")?;
        let as_string = get_function("Json::Value::asString")?;
        let setting = get_function("Json::StreamWriterBuilder::operator[]")?;
        let set_friction = get_function("btRigidBody::setFriction")?;
        let set_shape = get_function("btRigidBody::setCollisionShape")?;
        let set_gravity = get_function("btRigidBody::setGravity")?;
        let (kind, gravity) =
            (get_enumerator("Json::stringValue")?, [0f32, -10.0, 0.0].map(Arg::from));
        let printed = |value: Mut| Ok(Arg::from(value).print(Permit::new()).len() > 300);
        let letters = || {
            let methods = metart::classes().into_iter().flat_map(|class| class.methods());
            methods.filter(|it| it.is_callable()).map(|it| it.signature().len()).sum::<usize>()
        };
        report(&[
            ("arg_default", timer(7, move || as_int.invoke(attribute, ())?.get())),
            ("arg_enum", timer(true, move || is_convertible.invoke(word, (kind,))?.get())),
            ("arg_int_to_float", timer((), move || set_friction.invoke(body, (2,)).map(drop))),
            (
                "arg_list",
                timer((), move || set_gravity.invoke(body, (Arg::list(&gravity),)).map(drop)),
            ),
            ("arg_to_base", timer((), move || set_shape.invoke(body, (sphere,)).map(drop))),
            ("arg_to_string", timer((), move || setting.invoke(builder, ("precision",)).map(drop))),
            (
                "error_argument",
                timer(true, move || Ok(body.call("setFriction", ("rough",)).is_err())),
            ),
            ("error_class", timer(true, || Ok(get_class("btRigidBdy").is_err()))),
            ("error_method", timer(true, move || Ok(body.call("setFrction", (2,)).is_err()))),
            ("field_by_name", timer(1f32, move || body.get("m_inverseMass"))),
            ("list_all_methods", timer(true, move || Ok(letters() > 100_000))),
            ("print_body", timer(true, move || printed(body))),
            ("print_vector_100", timer(true, move || printed(names))),
            (
                "result_chain",
                timer(true, move || {
                    body.call("getCollisionShape", ())?.call("isConvex", ())?.get()
                }),
            ),
            ("result_object", timer(true, move || Ok(first_child.invoke(root, ())?.is_owned()))),
            (
                "result_string",
                timer(5, move || Ok(as_string.invoke(word, ())?.get::<String>()?.len())),
            ),
            ("vector_index", timer((), move || names.at(50).map(drop))),
            (
                "vector_push_pop",
                timer((), move || {
                    names.call("push_back", ("name",)).and(names.call("pop_back", ())).map(drop)
                }),
            ),
            ("vector_walk_100", timer(100, move || Ok(names.elements()?.count()))),
        ]);
    }
    Ok(())
}
