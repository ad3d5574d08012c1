include!(env!("BINDINGS"));

use garden::Alarm;

fn lasting_closure_borrows(alarm: &mut Alarm) {
    let mut count = 0;
    _ = alarm.set(|_| count += 1);
}

fn argument_outlives_its_call(alarm: &mut Alarm) {
    let mut last = None;
    _ = alarm.set_scoped(|place| last = Some(place));
}

fn main() {}
