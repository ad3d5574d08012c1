fn send(_: impl Send) {}

fn hand_over(tree: metart::Object) {
    send(tree);
}

fn main() {
    let _ = hand_over;
}
