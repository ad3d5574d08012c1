//! Drops a box onto the ground in Box2D. `build.rs` is all the binding there is.

use metart::{Object, Result, get_class, get_enumerator};

fn main() -> Result<()> {
    // SAFETY: metart checks each argument's type; the rest is Box2D's own contract. A world copies
    // the definitions and shapes that it is given, and outlives its bodies.
    unsafe {
        let gravity = get_class("b2Vec2")?.create((0.0, -10.0))?;
        let mut world = get_class("b2World")?.create((&gravity,))?;

        let mut definition = get_class("b2BodyDef")?.create(())?;
        let mut ground = world.call("CreateBody", (&definition,))?.detach();
        ground.call("CreateFixture", (&rectangle(100.0, 2.0)?, 0.0))?;

        definition.set("type", get_enumerator("b2_dynamicBody")?)?;
        definition.as_mut().field("position")?.set("y", 10.0)?;
        let mut body = world.call("CreateBody", (&definition,))?.detach();
        body.call("CreateFixture", (&rectangle(1.0, 1.0)?, 1.0))?;

        for _ in 0..180 {
            world.call("Step", (1.0f32 / 60.0, 8, 3))?;
        }
        let height: f32 = body.call("GetPosition", ())?.as_ref()?.get("y")?;
        println!("The box falls from 10.0 and rests at {height:.1}");
    }
    Ok(())
}

fn rectangle(width: f32, height: f32) -> Result<Object> {
    // SAFETY: neither call has a precondition.
    unsafe {
        let mut shape = get_class("b2PolygonShape")?.create(())?;
        shape.call("SetAsBox", (width / 2.0, height / 2.0))?;
        Ok(shape)
    }
}
