//! Creates, calls, saves and loads a BSTree by name, as `main.cpp` does.

fn main() -> metart::Result<()> {
    let class = metart::get_class("BSTree")?;

    // SAFETY: metart checks each argument's type, these methods have no precondition, and the
    // stream is the one written here.
    unsafe {
        let mut tree = class.create(())?;
        tree.call("insert", ("Sinica",))?;
        tree.call("insert", ("Academia",))?;

        let bytes = ustream::dump(tree.as_ref())?;
        let mut copy = ustream::load(&bytes)?;
        let count: i32 = copy.get("count_")?;
        let words: String = copy.call("join", ())?.get()?;
        println!("The copy holds {count} words: {words}");

        if let Err(error) = tree.call("insert", (42,)) {
            println!("A wrong argument is refused: {error}");
        }
    }
    Ok(())
}
