//! Drops a box onto the ground in Box2D. `build.rs` is all the binding there is.

mod box2d {
    include!(concat!(env!("OUT_DIR"), "/box2d.rs"));
}

use box2d::*;
use metart::Result;
use metart::typed::ThisMut;
use std::cell::Cell;

#[derive(Default)]
struct Landings(Cell<u32>);

impl b2ContactListenerImpl for Landings {
    fn begin_contact(
        &self,
        _: ThisMut<b2ContactListener>,
        _: Option<&mut b2Contact>,
    ) -> Result<()> {
        self.0.set(self.0.get() + 1);
        Ok(())
    }
}

fn main() -> Result<()> {
    let mut listener = b2ContactListener::subclass(Landings::default())?;
    let gravity = b2Vec2 { x: 0.0, y: -10.0 };
    let mut world = b2World::new(&gravity)?;
    // SAFETY: the world keeps this pointer, and is dropped before the listener.
    unsafe { world.set_contact_listener(&mut listener) }?;

    let mut definition = b2BodyDef::new();
    add_box(&mut world, &definition, 100.0, 2.0)?;
    definition.type_ = b2_dynamicBody;
    definition.position.y = 10.0;
    add_box(&mut world, &definition, 1.0, 1.0)?;

    for _ in 0..180 {
        world.step(1.0 / 60.0, 8, 3)?;
    }
    let body = world.get_body_list().expect("the newest body comes first");
    let height = body.get_position().y;
    let landings = listener.state::<Landings>().map_or(0, |it| it.0.get());
    println!("The box falls from 10.0, lands {landings} time and rests at {height:.1}");
    Ok(())
}

fn add_box(world: &mut b2World, definition: &b2BodyDef, width: f32, height: f32) -> Result<()> {
    let mut shape = b2PolygonShape::new();
    shape.set_as_box(width / 2.0, height / 2.0)?;
    let body = world.create_body(definition)?.expect("the world is not in a step");
    body.create_fixture_b2_shape_ptr_f32(&shape, 1.0)?;
    Ok(())
}
