include!(env!("BINDINGS"));

use garden::{Flags, Place, Plant, Shed, Sign, Stake};

fn takes_a_raw_pointer() {
    _ = garden::sum(&[1]);
}

fn has_a_field_for_the_reference(stake: &mut Stake, place: &Place) {
    stake.move_(place);
}

fn has_a_field_for_the_text(sign: &mut Sign) {
    sign.write(c"keep off");
}

fn has_hidden_state(shed: &mut Shed, plant: &mut Plant) {
    _ = shed.store(plant);
}

fn sets_a_pointer_field(sign: &mut Sign) {
    sign.set_text(std::ptr::dangling());
}

fn reads_a_union(flags: &Flags) {
    flags.is_wet();
}

fn is_protected(plant: &Plant) {
    plant.secret();
}

fn has_a_rule() {
    _ = garden::poke(&mut 1);
}

fn main() {}
