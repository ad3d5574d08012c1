include!(env!("BINDINGS"));

fn send(_: impl Send) {}

fn owner_crosses_threads(plant: metart::Owned<garden::Plant>) {
    send(plant);
}

fn main() {}
