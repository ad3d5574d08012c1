fn root(mut tree: metart::Object) -> metart::Result<metart::Value<'static>> {
    unsafe { tree.call("root", ()) }
}

fn main() {
    let _ = root;
}
