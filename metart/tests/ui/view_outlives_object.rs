fn count(tree: metart::Object) -> metart::Result<i32> {
    let view = tree.as_ref();
    drop(tree);
    view.get("count_")
}

fn main() {
    let _ = count;
}
