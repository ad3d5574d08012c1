//! The committed log of each version opens, and gives the object that it was written from.

use crate::{PERMIT, load_depot};
use metart::{Arg, Result};
use metart_remote::replica;
use metart_tests::{Scratch, root};

#[test]
fn version_1() -> Result<()> {
    let ((_turn, class), scratch) = (load_depot(), Scratch::new());
    std::fs::copy(root().join("tests/replicas/version1.db"), scratch.join("depot.db")).unwrap();
    let depot = replica::open(PERMIT, scratch.join("depot.db"), class, ())?;
    let text = |depot: &replica::Reference, field: &str| {
        let style = metart::print::Style { width: usize::MAX, ..Default::default() };
        depot.get(field)?.handle.print(style)
    };
    for (field, expected) in [
        ("name", "\"north\""),
        ("total", "15"),
        ("attempts", "1"),
        ("grade", "Grade::high"),
        ("notes", "{\"first\", \"pear\", \"plum\"}"),
        ("weights", "{0.5, 2.5}"),
        ("codes", "{4}"),
        ("door", "Spot {x = 3, y = 4}"),
        ("places", "{[\"gate\"] = Spot {x = 6, y = 2}}"),
    ] {
        assert_eq!(text(&depot, field)?, expected);
    }
    let strap =
        depot.get("straps")?.into_reference()?.at(&Arg::from(0).into())?.into_reference()?;
    assert_eq!(text(&strap.get("first")?.into_reference()?, "weight")?, "12");
    assert_eq!(depot.call("add", (1,))?.get::<i32>()?, 16);
    Ok(())
}
