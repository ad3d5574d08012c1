fn write(view: metart::Mut) {
    let _ = view;
}

fn clear(tree: &metart::Object) {
    write(tree.as_ref());
    let _ = unsafe { tree.as_ref().set("count_", 0) };
}

fn main() {
    let _ = clear;
}
