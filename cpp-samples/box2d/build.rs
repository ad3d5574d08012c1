fn main() {
    metagen::link(["box2d/box2d.h", "-lbox2d", "--trust", "--config", "class.cfg"]);
}
