include!(env!("BINDINGS"));

use garden::{Border, Packet, Peg, Place, Plant, Stake};
use metart::Owned;

fn lies_in_a_pimpl(packet: Owned<Packet>) -> &'static Place {
    garden::place_of(&packet).unwrap()
}

fn lies_in_a_shared_argument(plant: Owned<std_::shared_ptr_Plant>) -> &'static Plant {
    garden::inside(&plant).unwrap()
}

fn lies_in_a_moved_argument(mut plant: Owned<Plant>) -> &'static Plant {
    garden::passed_on(&mut plant)
}

fn has_a_destructor_and_points_to_a_field(border: Owned<Border>) -> Owned<Peg> {
    border.peg()
}

fn is_an_element_that_does(border: Owned<Border>) -> Owned<std_::vector_Peg> {
    border.pegs().unwrap()
}

fn is_a_closure_over_its_receiver(border: Owned<Border>) {
    let gauge = border.gauge().unwrap();
    drop(border);
    _ = gauge.call();
}

fn points_where_its_receiver_does(place: Place) -> Owned<Stake> {
    Stake::new(&place).twin()
}

fn is_a_step_of_an_iterator(mut packets: Owned<garden::Packets>) -> Owned<garden::Packets_iterator> {
    packets.begin().unwrap().op_post_inc(0).unwrap()
}

fn is_read_as_other_bytes(text: Owned<std_::string>) -> garden::Reader<'static> {
    garden::Reader::new(&text)
}

fn main() {}
