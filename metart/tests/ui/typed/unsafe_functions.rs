include!(env!("BINDINGS"));

use garden::{Border, Fence, Flags, Label, Place, Plant, Pole, Shed, Sign, Stake};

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

fn has_a_field_for_a_part_of_the_argument(label: &mut Label, plant: &Plant) {
    _ = label.copy_name(plant);
}

fn has_a_mutable_field_for_the_reference(label: &Label, place: &Place) {
    label.measure_from(place);
}

fn exchanges_what_two_objects_borrow(stake: &mut Stake, other: &mut Stake) {
    _ = stake.swap(other);
}

fn leaves_its_own_address_in_an_argument(fence: &mut Fence) {
    _ = Pole::new().join(fence);
    _ = Pole::new_fence(fence);
}

fn leaves_the_address_of_a_field(border: &Border, names: &mut std_::vector_string_view) {
    _ = border.names(names);
}

fn lets_a_struct_of_pointers_be_written(label: &mut Label) {
    label.word();
}

fn may_return_its_default_argument(border: &Border) {
    _ = border.name_or();
}

fn main() {}
