include!(env!("BINDINGS"));

fn copy_forgets_its_borrow(stake: &garden::Stake) -> metart::Owned<garden::Stake> {
    stake.as_view().value().unwrap()
}

fn main() {}
