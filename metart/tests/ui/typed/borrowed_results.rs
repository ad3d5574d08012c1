include!(env!("BINDINGS"));

use garden::{Garden, Place, Plant, Stake, Word};

fn reference_outlives_its_receiver(garden: metart::Owned<Garden>) {
    let plant = garden.front().unwrap();
    drop(garden);
    plant.height();
}

fn receiver_changes_under_a_pointer(garden: &mut Garden) {
    let plant = garden.find("fern").unwrap().unwrap();
    _ = garden.pick();
    plant.height();
}

fn text_outlives_its_receiver(plant: metart::Owned<Plant>) {
    let label = plant.label();
    drop(plant);
    label.unwrap().count_bytes();
}

fn struct_of_pointers_outlives_its_receiver(garden: metart::Owned<Garden>) {
    let word = garden.first_name().unwrap();
    drop(garden);
    word.size();
}

fn struct_of_pointers_outlives_its_text(text: String) {
    let word = Word::from(&text);
    drop(text);
    word.size();
}

fn object_outlives_the_argument_of_its_constructor() -> metart::Owned<Stake> {
    let place = Place { x: 1.0, y: 2.0 };
    Stake::new(&place)
}

fn range_changes_in_its_loop(garden: &mut Garden) {
    for _ in garden.iter() {
        _ = garden.pick();
    }
}

fn main() {}
