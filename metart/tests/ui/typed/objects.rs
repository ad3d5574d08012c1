include!(env!("BINDINGS"));

use garden::{Garden, Link, Plant};

fn is_moved(plant: &mut Plant) -> Plant {
    *plant
}

fn is_copied_out_of_its_list(link: &Link) -> Link {
    *link
}

fn is_changed_through_a_const_reference(plant: &Plant) {
    _ = plant.grow();
}

fn is_used_after_it_is_given_away(garden: &mut Garden, plant: metart::Owned<Plant>) {
    _ = garden.adopt(plant);
    plant.height();
}

fn main() {}
