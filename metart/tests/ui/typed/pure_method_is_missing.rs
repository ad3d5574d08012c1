include!(env!("BINDINGS"));

struct Idle;

impl garden::VisitorImpl for Idle {}

fn main() {}
